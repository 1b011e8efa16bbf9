"""The built-in sample: people who do not exist, drawn from a seed."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from eigenfaces.arrays import Grey, Size
from eigenfaces.blocks import ordered_map
from eigenfaces.errors import OptionError
from eigenfaces.files import PathLike
from eigenfaces.images.faces import Faces
from eigenfaces.images.saving import save_picture
from eigenfaces.samples.drawing import Moment, Person, draw

SAMPLE_SIZE = (80, 96)
_PREFIX = "synthetic-"


def sample_faces(people: int = 40, pictures: int = 10, *, size: Size = SAMPLE_SIZE, seed: int = 0) -> Faces:
    """`pictures` faces each of `people` synthetic people. A person looks the same whatever the counts."""
    names = _names(people, pictures, seed)
    drawn = ordered_map(partial(_portraits, pictures, size, seed), range(people), "Drawing")
    labels = [name for name in names for _ in range(pictures)]
    paths = [f"{name}/{number}.png" for name in names for number in range(1, pictures + 1)]
    faces = Faces(np.concatenate(list(drawn)), labels, paths)
    faces.layout = "the built-in sample of synthetic people"
    return faces


def write_sample(
    folder: PathLike, people: int = 40, pictures: int = 10, *, size: Size = SAMPLE_SIZE, seed: int = 0
) -> int:
    """Write the faces of `sample_faces` as a folder per person, and return their number."""
    names = _names(people, pictures, seed)
    drawn = ordered_map(partial(_portraits, pictures, size, seed), range(people), "Drawing")
    for portraits, name in zip(drawn, names, strict=True):
        for number, portrait in enumerate(portraits, 1):
            save_picture(portrait, Path(folder, name, f"{number}.png"))
    return people * pictures


def is_synthetic(people: Sequence[str]) -> bool:
    """Whether these are the sample's people, so that what shows them can say so."""
    return bool(people) and all(name.startswith(_PREFIX) for name in people)


def _names(people: int, pictures: int, seed: int) -> list[str]:
    if people < 1 or pictures < 1 or seed < 0:
        raise OptionError("The sample needs at least 1 person and 1 picture, and a seed from 0.")
    # The name is the label that follows these faces into every table and figure.
    return [f"{_PREFIX}{number:02d}" for number in range(1, people + 1)]


def _portraits(pictures: int, size: Size, seed: int, index: int) -> Grey:
    random = np.random.default_rng([seed, index])
    person = Person.random(random)
    return np.stack([draw(person, Moment.random(random), size, random) for _ in range(pictures)])
