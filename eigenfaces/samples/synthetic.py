"""The built-in sample: people who do not exist, drawn from a seed."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from eigenfaces.arrays import Grey, Size
from eigenfaces.blocks import ordered_map
from eigenfaces.errors import OptionError
from eigenfaces.images.faces import Faces
from eigenfaces.images.saving import encode_png
from eigenfaces.samples.drawing import Moment, Person, draw

SAMPLE_SIZE = (80, 96)
_PREFIX = "synthetic-"


def sample_faces(people: int = 40, pictures: int = 10, *, size: Size = SAMPLE_SIZE, seed: int = 0) -> Faces:
    """Draw faces of people who do not exist. Each person looks the same however many are drawn.

    Parameters
    ----------
    people, pictures : int
        How many people, and how many pictures of each.
    size : (width, height)
    seed : int
        Another seed gives other people.

    Examples
    --------
    >>> sample_faces(2, 3).images.shape
    (6, 96, 80)
    """
    names = _names(people, pictures, seed)
    drawn = ordered_map(partial(_portraits, pictures, size, seed), range(people), "Drawing")
    labels = [name for name in names for _ in range(pictures)]
    paths = [f"{name}/{number}.png" for name in names for number in range(1, pictures + 1)]
    faces = Faces(np.concatenate(list(drawn)), labels, paths)
    faces.layout = "the built-in sample of synthetic people"
    return faces


def sample_files(
    people: int = 40, pictures: int = 10, *, size: Size = SAMPLE_SIZE, seed: int = 0
) -> Iterator[tuple[str, bytes]]:
    """The path and the PNG bytes of each of the faces that `sample_faces` gives for the same arguments."""
    names = _names(people, pictures, seed)
    drawn = ordered_map(partial(_portraits, pictures, size, seed), range(people), "Drawing")
    for portraits, name in zip(drawn, names, strict=True):
        for number, portrait in enumerate(portraits, 1):
            yield f"{name}/{number}.png", encode_png(portrait)


def is_synthetic(people: Sequence[str]) -> bool:
    """Whether these are the sample's people, so that figures can say that they are synthetic."""
    return bool(people) and all(name.startswith(_PREFIX) for name in people)


def _names(people: int, pictures: int, seed: int) -> list[str]:
    if people < 1 or pictures < 1 or seed < 0:
        raise OptionError("The sample needs at least 1 person and 1 picture, and its seed must be 0 or more.")
    # The prefix shows in every table and figure that these people are not real.
    return [f"{_PREFIX}{number:02d}" for number in range(1, people + 1)]


def _portraits(pictures: int, size: Size, seed: int, index: int) -> Grey:
    random = np.random.default_rng([seed, index])
    person = Person.random(random)
    return np.stack([draw(person, Moment.random(random), size, random) for _ in range(pictures)])
