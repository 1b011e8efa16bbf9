"""A set of grey faces of one size, with their people."""

import hashlib
from collections import ChainMap
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from eigenfaces.arrays import Grey, IntArray, Size
from eigenfaces.blocks import allocate, spans
from eigenfaces.errors import DataError, OptionError, PictureError, counted
from eigenfaces.images.cropping import Cropper, Crowd, Photograph
from eigenfaces.images.preparation import Preparation
from eigenfaces.images.splits import Split, Splitter
from eigenfaces.sources.entries import Entry, Listing, Skipped, clean_labels, people_among
from eigenfaces.sources.levels import to_grey, to_levels

FINGERPRINT_BYTES = 16


class Faces:
    """Grey faces of one size, with their people.

    Parameters
    ----------
    images : (m, h, w) or (m, h, w, 3) array
        From 0 to 255, or from 0 to 1.
    labels : m names, or None
        A label of None is a picture of nobody in particular.
    paths : m strings, or None
        Where each face came from.

    Attributes
    ----------
    images : (m, h, w) uint8 array
    labels, paths : lists of m
    skipped : list of (path, reason)
        The pictures that loading left out.
    lost_people : list of names
        The people who were left without a picture by that.
    strays, layout, preparation, aligned
        How many other files loading met, how it read the people, how it cropped the pictures, and in how many of
        them it had to find the face.

    Examples
    --------
    >>> Faces(np.zeros((2, 112, 92)), ["Ann", "Bob"])
    <Faces: 2 pictures of 2 people, 92×112>
    """

    def __init__(
        self, images: Any, labels: Iterable[object] | None = None, paths: Iterable[object] | None = None
    ) -> None:
        self.images = _as_stack(images)
        count = len(self.images)
        self.labels = [None] * count if labels is None else clean_labels(labels)
        self.paths = [f"#{number}" for number in range(1, count + 1)] if paths is None else list(map(str, paths))
        if not count == len(self.labels) == len(self.paths):
            raise DataError(
                f"There are {count} images, {len(self.labels)} labels and {len(self.paths)} paths, "
                "but these must be equal."
            )
        self.skipped: list[Skipped] = []
        self.lost_people: list[str] = []
        self.strays = self.aligned = 0
        self.layout = "arrays"
        self.preparation: Preparation | None = None
        self.photographs: dict[bytes, Photograph] = {}  # by fingerprint, so that a face that is changed has none
        self.crowds: dict[bytes, Crowd] = {}  # likewise, for the main face in a picture of several
        if np.shape(images)[3:] == (3,):
            self.keep_colours(to_levels(np.asarray(images)))

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: Any) -> "Faces":
        """The faces at a slice, at some positions, or under a mask."""
        if isinstance(index, bool | np.bool_ | str):
            raise DataError(
                f"Faces can be indexed with a slice, positions or a Boolean mask, but not with {index!r}. "
                "To select one person's faces, use faces[np.array(faces.labels) == name]."
            )
        return joined([(self, np.atleast_1d(np.arange(len(self))[index]))])

    def __repr__(self) -> str:
        return f"<Faces: {self.summary()}>"

    @property
    def vectors(self) -> Grey:
        """(m, h·w), row by row."""
        return self.images.reshape(len(self), self.size[0] * self.size[1])

    @property
    def size(self) -> Size:
        """The width and height of a face."""
        return self.images.shape[2], self.images.shape[1]

    @property
    def people(self) -> list[str]:
        """The different names, in natural order."""
        return people_among(self.labels)

    @property
    def are_photographs(self) -> bool:
        """Whether the faces were cut from photographs, and were not a set of ready crops."""
        return self.preparation is not None and self.preparation.ready_size is None

    def cut_from(self) -> list[Photograph | None]:
        """For each of the m faces, the photograph that it was found in, as far as that is known."""
        return [origin if origin and origin.pose else None for origin in self._origins()]

    def in_colour(self) -> Grey:
        """The (m, h, w, 3) faces, cut from their pictures again. One whose picture is not to be had stays grey."""
        cropper, colours = Cropper(self.preparation or Preparation(self.size)), allocate((*self.images.shape, 3), "u1")
        for index, origin in enumerate(self._origins()):
            colours[index] = self.images[index, ..., None]
            if origin:
                with suppress(PictureError):
                    colours[index] = cropper.cut_again(origin, "RGB")
        return colours

    def keep_colours(self, colours: Grey) -> None:
        """Take these (m, h, w, 3) `colours` as the pictures that the faces are from."""
        self.photographs = {key: Photograph(each, None) for key, each in zip(self.fingerprints(), colours, strict=True)}

    def summary(self) -> str:
        """The numbers of pictures and of people, and the size, in words."""
        whose = f"of {counted(len(self.people), 'person', 'people')}" if self.people else "without names"
        return f"{counted(len(self), 'picture')} {whose}, {self.size[0]}×{self.size[1]}"

    def fingerprints(self) -> list[bytes]:
        """A digest of each of the m faces, equal for identical ones."""
        return [fingerprint(image) for image in self.images]

    def listing(self) -> Listing:
        """The faces as entries, to be read like any other source."""
        is_crop = self.preparation is not None
        rows = zip(self.paths, self.labels, self.images, self._origins(), strict=True)
        entries = [Entry(path, label, image, is_crop=is_crop, photograph=origin) for path, label, image, origin in rows]
        return Listing(entries, self.strays, self.layout)

    def split(self, how: str, seed: int = 0) -> tuple["Faces", "Faces"]:
        """Training and test faces. "first:N" and "random:N" train on N pictures of each person, or a share."""
        split = Split.parse(how)
        if not split.has_one_fold:
            raise OptionError(
                f"{how} gives more than one training set. Pass it to evaluate(), or use first:N or random:N here."
            )
        splitter = Splitter(split, self.labels, self.fingerprints())
        [held_back] = splitter(np.random.default_rng(seed))
        return self[~held_back & ~splitter.spare], self[held_back]

    def _origins(self) -> list[Photograph | None]:
        return list(map(self.photographs.get, self.fingerprints())) if self.photographs else [None] * len(self)


def joined(parts: Sequence[tuple[Faces, IntArray]]) -> Faces:
    """The faces at the given positions in each of the `parts`, copied in blocks since they may not fit in memory."""
    first = parts[0][0]
    images = allocate((sum(len(chosen) for _, chosen in parts), *first.images.shape[1:]), np.uint8)
    start = 0
    for faces, chosen in parts:
        for block in spans(len(chosen), 1024):
            images[start + block.start : start + block.stop] = faces.images[chosen[block]]
        start += len(chosen)
    labels = [faces.labels[index] for faces, chosen in parts for index in chosen]
    whole = Faces(images, labels, [faces.paths[index] for faces, chosen in parts for index in chosen])
    whole.layout, whole.preparation = first.layout, first.preparation
    known = [faces.photographs for faces, _ in parts]
    whole.photographs = known[0] if len(known) == 1 else dict(ChainMap(*known))
    whole.crowds = first.crowds
    return whole


def fingerprint(face: Grey) -> bytes:
    """A short digest of an (h, w) face, equal for identical ones."""
    return hashlib.sha256(np.ascontiguousarray(face).data).digest()[:FINGERPRINT_BYTES]


def _as_stack(images: Any) -> Grey:
    try:
        stack = np.asanyarray(images)
    except ValueError as error:
        raise DataError("The images differ in size. Pass them to load_faces(), which resizes them.") from error
    if stack.ndim != 3 and not (stack.ndim == 4 and stack.shape[3] in (1, 3, 4)):
        raise DataError(
            f"Images must have shape (m, h, w), not {stack.shape}. If each face is one row of pixels, "
            "reshape the array first."
        )
    return to_levels(stack) if stack.ndim == 3 else to_grey(stack)
