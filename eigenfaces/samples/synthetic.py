"""The built-in sample: people who do not exist, drawn from a seed."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from eigenfaces.arrays import Grey, Size
from eigenfaces.blocks import ordered_map
from eigenfaces.errors import OptionError
from eigenfaces.images.faces import Faces
from eigenfaces.samples.drawing import Moment, Person, draw

SAMPLE_SIZE = (80, 96)
_PREFIX = "synthetic-"  # of every name, so that tables and figures show that these people are not real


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
    labels, paths, images = zip(*sample_pictures(people, pictures, size, seed), strict=True)
    faces = Faces(np.stack(images), list(labels), list(paths))
    faces.layout = "the built-in sample of synthetic people"
    return faces


def sample_pictures(people: int, pictures: int, size: Size, seed: int) -> Iterator[tuple[str, str, Grey]]:
    """Yield the person's name, the relative path and the (h, w) pixels of each picture of `sample_faces`."""
    if people < 1 or pictures < 1 or seed < 0:
        raise OptionError("The sample needs at least 1 person and 1 picture, and its seed must be 0 or more.")
    drawn = ordered_map(partial(_portraits, pictures, size, seed), range(people), "Drawing")
    for person, portraits in enumerate(drawn, 1):
        name = f"{_PREFIX}{person:02d}"
        for number, portrait in enumerate(portraits, 1):
            yield name, f"{name}/{number}.png", portrait


def is_synthetic(people: Sequence[str]) -> bool:
    """Whether these are the sample's people, so that figures can say that they are synthetic."""
    return bool(people) and all(name.startswith(_PREFIX) for name in people)


def _portraits(pictures: int, size: Size, seed: int, index: int) -> Grey:
    random = np.random.default_rng([seed, index])
    person = Person(random)
    return np.stack([draw(person, Moment(random), size, random) for _ in range(pictures)])
