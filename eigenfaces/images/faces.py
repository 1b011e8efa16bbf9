"""One face (`Face`), and a set of faces of one size (`Faces`)."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Grey, IntArray, Size
from eigenfaces.blocks import allocate, spans
from eigenfaces.detection.geometry import Box, Pose
from eigenfaces.errors import DataError, OptionError, counted
from eigenfaces.images.preparation import Preparation, are_in_colour
from eigenfaces.images.splits import Split, Splitter
from eigenfaces.sources.entries import Entry, Listing, Skipped, clean_labels, people_among
from eigenfaces.sources.levels import to_grey, to_levels
from eigenfaces.sources.opening import PictureLike

FINGERPRINT_BYTES = 16
NO_PIXELS = np.zeros((0, 0), np.uint8)
_SAMPLED_COLOURS = 15  # faces, which are enough to show whether a set is in colour


class Origin(NamedTuple):
    """Which picture a face came from, and where it is in that picture. A model stores this for each face.

    For a face that was cropped already, only `full_path` and `tag` are set. Its own pixels identify it.
    """

    full_path: str = ""  # empty if the picture was not a file
    digest: str = ""  # the SHA-256 of the picture, which stays the same when the file is moved or renamed
    box: Box | None = None
    pose: Pose | None = None  # as the detector found it, in the pixels of the upright picture
    pixels: str = ""  # a hash of the picture's pixels, which also stays the same when a program changes its tags
    tag: str = ""  # the name in the face tag from which it has its label, if it has


class Face(NamedTuple):
    """Everything that is known about one face. Every step, from detection to output, passes this record on."""

    path: str  # as it is shown to the user
    label: str | None
    crop: Grey  # (h, w), aligned and at the model's size; `NO_PIXELS` if it was left in an index
    origin: Origin = Origin()
    colour: Grey | None = None  # the same crop as (h, w, 3), if colour was asked for
    embedding: FloatArray | None = None  # the (128,) features from SFace, if the method uses them
    close_up: Grey | None = None  # the input for SFace, which is kept only until there is an `embedding`
    picture: PictureLike | None = None  # the whole picture, from which the face can be cut again
    alignment: Pose | None = None  # the pose that it was cut at, which may be more exact than the origin's
    prominence: float = 0  # how much it stands out in its picture, by its size and its place
    others: tuple["Face", ...] = ()  # for the main face in a picture, the other faces
    found_up_to: float = math.inf  # the largest `min_face` with which a search of its picture finds it
    kept_by: Any = None  # if the face is in an index, a `Cropper` that can get its pixels from there
    quality: float | None = None  # with an `embedding`, its length before scaling: about 12 if sharp, 9 if blurred
    pose_in_crop: Pose | None = None  # for a cropped face in colour, where it was found in its picture for SFace
    was_missed: bool = False  # whether it was looked for in that way and not found, which is slow to repeat
    whole: Grey | None = None  # for a training face, the wider crop that is reconstructed, in grey or in colour
    sharpness: float | None = None  # of its `crop`, if an index holds that number; see `images/sharpness.py`

    @property
    def is_in_photograph(self) -> bool:
        """Whether the face was found inside a larger picture, and was not a cropped face already."""
        return self.origin.pose is not None

    @property
    def is_detected(self) -> bool:
        """Whether a detector has found the face, in a photograph or in its own crop."""
        return self.is_in_photograph or self.pose_in_crop is not None

    @property
    def is_described(self) -> bool:
        """Whether a detector has found the face and SFace has embedded it, so that recognising it needs no pixels."""
        return self.embedding is not None and self.is_detected

    def with_output(self, output: FloatArray) -> "Face":
        """This face with the `embedding` and the `quality` that SFace's (128,) raw `output` gives."""
        length = math.sqrt(np.vecdot(output, output))
        return self._replace(embedding=output / (length or 1), quality=length, close_up=None)

    def with_crop(self) -> "Face":
        """This face with its `crop`, even if that was left in an index."""
        return self.kept_by.with_crops([self])[0] if self.kept_by and not self.crop.size else self

    @property
    def source(self) -> tuple[PictureLike, Pose | None]:
        """The best pixels that there are of this face, and its pose in them. None means that it fills them."""
        if self.picture is not None:
            return self.picture, self.alignment
        return self.crop if self.colour is None else self.colour, None


class Faces:
    """Grey faces of one size, with the names of their people.

    It holds the pixels of all the faces in one array. `records` gives each face as a `Face`.

    Parameters
    ----------
    images : (m, h, w) or (m, h, w, 3) array
        Grey levels or colours from 0 to 255, or from 0 to 1.
    labels : m names, or None
        The person in each picture. A picture without a name has the label None.
    paths : m strings, or None
        Where each face came from.

    Attributes
    ----------
    images : (m, h, w) uint8 array
    labels, paths : lists of m
    skipped : list of (path, reason)
        The pictures that `load_faces` could not use.
    lost_people : list of names
        The people whose pictures were all skipped.
    strays : int
        The number of other files that were ignored.
    layout : str
        How the names were found, such as "a folder per person".
    preparation : Preparation or None
        How the pictures were cropped.
    aligned : int
        The number of pictures in which the face had to be found.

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
        self.detector = "auto"  # the one to use if a face has to be looked for again
        # For each face, its record. The fingerprint of the pixels may stand in for the crop, to save memory.
        self._details: list[tuple[bytes, Face]] = []
        if np.shape(images)[3:] == (3,):
            self.attach(Face("", None, NO_PIXELS, colour=each) for each in to_levels(np.asarray(images)))

    @classmethod
    def of(cls, records: Sequence[Face], preparation: Preparation, detector: str = "auto") -> "Faces":
        """The set of these `records`, which were cut out with this `preparation` and `detector`."""
        images = allocate((len(records), *preparation.size[::-1]), np.uint8)
        for image, face in zip(images, records, strict=True):
            image[:] = face.crop
        faces = cls(images, None, [face.path for face in records])
        faces.labels, faces.preparation, faces.detector = [face.label for face in records], preparation, detector
        faces._details = [(b"", face) for face in records]
        return faces

    def attach(self, records: Iterable[Face]) -> None:
        """Keep what the m `records` know about these faces, apart from their crops, labels and paths."""
        rows = zip(self.images, records, strict=True)
        self._details = [(fingerprint(image), face._replace(crop=NO_PIXELS)) for image, face in rows]

    def records(self) -> list[Face]:
        """The m faces as records. If a face's pixels have been changed, nothing else is known about it any more."""
        records = list(map(Face, self.paths, self.labels, self.images))
        for index, (pixels_then, details) in enumerate(self._details):
            face = records[index]
            if pixels_then == fingerprint(face.crop) if pixels_then else np.array_equal(details.crop, face.crop):
                records[index] = details._replace(path=face.path, label=face.label, crop=face.crop)
        return records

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
        """Whether the faces were cut from photographs, and were not cropped faces already."""
        return self.preparation is not None and self.preparation.ready_size is None

    @property
    def noun(self) -> str:
        """What messages call one of these faces. A cropped face is a whole picture, but a photograph can have many."""
        return "face" if self.preparation is not None and self.preparation.framing else "picture"

    def counts(self) -> str:
        """The numbers of faces and of people, in words."""
        whose = f"of {counted(len(self.people), 'person', 'people')}" if self.people else "without names"
        return f"{counted(len(self), self.noun)} {whose}"

    def summary(self) -> str:
        """The `counts` and the size, in words."""
        return f"{self.counts()}, {self.size[0]}×{self.size[1]}"

    def fingerprints(self) -> list[bytes]:
        """A hash of each of the m faces, which is equal for identical faces."""
        return [fingerprint(image) for image in self.images]

    def listing(self) -> Listing:
        """The faces as entries, to be read like any other source."""
        is_crop = self.preparation is not None
        entries = [Entry(each.path, each.label, each.crop, is_crop=is_crop, face=each) for each in self.records()]
        return Listing(entries, self.strays, self.layout)

    def split(self, how: str, seed: int = 0) -> tuple["Faces", "Faces"]:
        """Split into training and test faces.

        `how` is "first:N" or "random:N" to train on N pictures of each person (or a share of them), or "pictures:1,3,5"
        to train on exactly those. `seed` is for the random choice.
        """
        split = Split.parse(how)
        if not split.has_one_fold:
            raise OptionError(
                f"{how} gives more than one training set. Pass it to evaluate(), or use first:N, "
                "random:N or pictures:LIST."
            )
        splitter = Splitter(split, self.labels, self.fingerprints())
        [held_back] = splitter(np.random.default_rng(seed))
        return self[~held_back & ~splitter.spare], self[held_back]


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
    whole.layout, whole.preparation, whole.detector = first.layout, first.preparation, first.detector
    if any(faces._details for faces, _ in parts):
        nothing = b"", Face("", None, NO_PIXELS)
        whole._details = [faces._details[at] if faces._details else nothing for faces, chosen in parts for at in chosen]
    return whole


def preparation_of(faces: Faces) -> Preparation:
    """How other pictures must be prepared before they can be compared with `faces`."""
    if faces.preparation:
        return faces.preparation
    colours = [face.colour for _, face in faces._details[:: 1 + len(faces) // _SAMPLED_COLOURS]]
    return Preparation(faces.size, ready_size=faces.size, in_colour=are_in_colour(colours))


def fingerprint(face: Array) -> bytes:
    """A short hash of an (h, w) face or of its embedding, which is equal for identical faces."""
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
