"""A set of grey faces of one size, with their people."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from eigenfaces.arrays import Grey, Size
from eigenfaces.blocks import allocate
from eigenfaces.errors import DataError, OptionError, counted
from eigenfaces.images.entries import Entry, Listing, Skipped, clean_labels, people_among
from eigenfaces.images.levels import to_grey, to_levels
from eigenfaces.images.preparation import Preparation
from eigenfaces.images.splits import Split, Splitter


class Faces:
    """`images` is (m, h, w), from 0 to 255 or from 0 to 1. A label is a person's name, or None.

    A set that was loaded also has `skipped`, the pictures left out and why; `strays`, the number of other
    files; `layout`, how the people were read; and `preparation`, how the pictures were cropped.
    """

    def __init__(
        self, images: Any, labels: Iterable[object] | None = None, paths: Iterable[object] | None = None
    ) -> None:
        self.images = _as_stack(images)
        count = len(self.images)
        self.labels = [None] * count if labels is None else clean_labels(labels)
        self.paths = [f"#{number}" for number in range(1, count + 1)] if paths is None else list(map(str, paths))
        if not count == len(self.labels) == len(self.paths):
            raise DataError(f"There are {count} images, {len(self.labels)} labels and {len(self.paths)} paths.")
        self.skipped: list[Skipped] = []
        self.strays = 0
        self.layout = "arrays"
        self.preparation: Preparation | None = None

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: Any) -> "Faces":
        """The faces at a slice, at some positions, or under a mask."""
        if isinstance(index, bool | np.bool_ | str):
            raise DataError(
                f"Faces are chosen by a slice, positions or a mask, not by {index!r}. The labels are a list, "
                "so one person's faces are faces[np.array(faces.labels) == name]."
            )
        chosen = np.atleast_1d(np.arange(len(self))[index])
        part = Faces(self.images[chosen], [self.labels[i] for i in chosen], [self.paths[i] for i in chosen])
        part.layout, part.preparation = self.layout, self.preparation
        return part

    def __repr__(self) -> str:
        return f"<Faces: {self.summary()}>"

    @property
    def vectors(self) -> Grey:
        """(m, h·w), row by row."""
        return self.images.reshape(len(self), self.size[0] * self.size[1])

    @property
    def size(self) -> Size:
        return self.images.shape[2], self.images.shape[1]

    @property
    def people(self) -> list[str]:
        return people_among(self.labels)

    def copy(self) -> "Faces":
        """The same faces in an array of their own, which goes to disk if it is large."""
        twin = Faces(allocate(self.images.shape, np.uint8), self.labels, self.paths)
        twin.images[:] = self.images
        twin.layout, twin.preparation = self.layout, self.preparation
        return twin

    def summary(self) -> str:
        people = counted(len(self.people), "person", "people")
        return f"{counted(len(self), 'picture')} of {people}, {self.size[0]}×{self.size[1]}"

    def fingerprints(self) -> list[bytes]:
        """Equal for identical faces."""
        return [fingerprint(image) for image in self.images]

    def listing(self) -> Listing:
        rows = zip(self.paths, self.labels, self.images, strict=True)
        entries = [Entry(path, label, image, is_crop=self.preparation is not None) for path, label, image in rows]
        return Listing(entries, self.strays, self.layout)

    def split(self, how: str, seed: int = 0) -> tuple["Faces", "Faces"]:
        """Training and test faces. "first:N" and "random:N" take N pictures of each person to train on."""
        split = Split.parse(how)
        if split.kind not in ("first", "random"):
            raise OptionError(f"{how} gives many folds. Pass it to evaluate(), or use first:N or random:N.")
        [held_back] = Splitter(split, self.labels, self.fingerprints())(np.random.default_rng(seed))
        return self[~held_back], self[held_back]


def fingerprint(face: Grey) -> bytes:
    """A short digest of an (h, w) face, equal for identical ones."""
    return hashlib.sha256(np.ascontiguousarray(face).data).digest()[:16]


def _as_stack(images: Any) -> Grey:
    try:
        stack = np.asanyarray(images)
    except ValueError as error:
        raise DataError("The images differ in size. Pass them to load_faces(), which brings them to one.") from error
    if stack.ndim != 3 and not (stack.ndim == 4 and stack.shape[3] in (1, 3, 4)):
        raise DataError(f"Images must have shape (m, h, w), not {stack.shape}. Reshape vectors first.")
    return to_levels(stack) if stack.ndim == 3 else to_grey(stack)
