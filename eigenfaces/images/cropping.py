"""Pictures in, faces out: a ready crop is only scaled, and a face in a photograph is found and aligned."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from PIL import Image

from eigenfaces.arrays import Array, Grey, Size
from eigenfaces.blocks import on_cluster, ordered_map, spans
from eigenfaces.detection.choice import DETECTORS, Detector, choose_detector
from eigenfaces.detection.finding import find_faces, find_in_box, place_in_crops, prominence
from eigenfaces.detection.geometry import Box, Pose, cut
from eigenfaces.errors import PictureError, require_choice
from eigenfaces.images.decode import Picture, open_picture
from eigenfaces.images.preparation import Preparation, photo_framing
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.opening import PictureLike

_DECODED_SIDE = 720  # A larger ready crop is decoded small, down to this short side.
_STANDING_OUT = 1.5  # times the prominence of the next; set by hand; the subjects of `lfw62p-train` all reach it
_PORTRAIT = 0.25  # A face of this share of the short side is what its picture is of.
_SIZED_PICTURES = 40  # enough to show what kind of pictures a set holds
_PHOTOGRAPHS_AT_ONCE = 16  # about a tenth of a second with YuNet
_EVEN_SHARES = 8  # Photographs come in a multiple of so many blocks, so that the cores finish together.


class Photograph(NamedTuple):
    """A `picture`, and the `pose` of one face in it. A ready crop has no pose."""

    picture: PictureLike
    pose: Pose | None


class Crop(NamedTuple):
    """An (h, w) face, and where it was in its picture."""

    pixels: Grey
    box: Box | None = None  # None for a ready crop
    pose: Pose | None = None  # in the pixels of the full-size picture
    photograph: Photograph | None = None  # from which it can be cut again, in colour or at another size


class Outcome(NamedTuple):
    """What became of one picture: its faces, the main one first, or why it could not be read."""

    crops: list[Crop]
    error: str = ""
    size: Size = (0, 0)
    has_more_frames: bool = False


class Crowd(NamedTuple):
    """The `crops` of a picture of several people, the main one first."""

    crops: list[Crop]
    has_a_main_face: bool  # one that the picture is plainly of

    @classmethod
    def of(cls, outcome: Outcome) -> "Crowd":
        """For an `outcome` with two faces or more."""
        first, second, *_ = (prominence(crop.pose, outcome.size) for crop in outcome.crops if crop.pose)
        return cls(outcome.crops, first >= _STANDING_OUT * second)


class Cropper:
    """Applies a `preparation`. It is sent to workers, so it remembers where relative paths start.

    Parameters
    ----------
    preparation : Preparation
    mean_face : (h, w) array or None
        The mean of the ready crops, which shows where the face of a photograph must go if there is no framing yet.
    every_face : bool
        Look for small faces too, even if there is a large one.
    detector, download, one_look
        As in `choose_detector`, which is not called until a picture needs searching.
    """

    def __init__(
        self,
        preparation: Preparation,
        mean_face: Array | None = None,
        every_face: bool = False,
        detector: str = "auto",
        download: bool = True,
        one_look: bool = False,
    ) -> None:
        require_choice("detector", detector, DETECTORS)
        self.preparation, self._mean_face, self.every_face = preparation, mean_face, every_face
        self._choice, self.one_look, self._folder = (detector, download), one_look, os.getcwd()
        self.close_up: tuple[Size, Pose] | None = None  # of a colour crop to keep in place of the photograph
        self.sees_crowds = False  # whether to look for small faces too, unless the picture is a portrait
        self._among_cut_outs = False

    def __call__(self, entries: Sequence[Entry]) -> list[Outcome]:
        """The outcome for each of the `entries`."""
        return [self._outcome(entry) for entry in entries]

    def each(self, entries: Sequence[Entry]) -> Iterator[tuple[Outcome, Entry]]:
        """Each of the `entries` with its outcome, in order, read in parallel."""
        outcomes = chain.from_iterable(ordered_map(self, self.blocks(entries), "Reading"))
        return zip(outcomes, entries, strict=True)

    def blocks(self, entries: Sequence[Entry], most: int = 64) -> list[Sequence[Entry]]:
        """The `entries` in batches of at `most` so many, and of a fraction of a second, so that rows appear soon.

        Their sizes also tell whether the thumbnails among them are ready crops or cut-outs.
        """
        sample = with_sizes(spread(entries, _SIZED_PICTURES))
        self._among_cut_outs = self.preparation.are_cut_outs([size for _, size in sample])
        # A cluster's workers may have no network, so they are sent the detector if any picture needs it.
        sized = with_sizes(entries) if on_cluster() else sample
        if any(
            each.box or self.preparation.needs_search(size, each.is_crop, self._among_cut_outs) for each, size in sized
        ):
            _ = self.detector
            count = _EVEN_SHARES * math.ceil(len(entries) / _EVEN_SHARES / _PHOTOGRAPHS_AT_ONCE)
            most = math.ceil(len(entries) / count)
        return [entries[part] for part in spans(len(entries), most)]

    def follow(self, image: Image.Image, crop: Crop, size: Size) -> Grey:
        """Cut `image` to (h, w) just as `crop` was cut from a picture of `size`."""
        if crop.pose:
            image = Image.fromarray(
                cut(image, crop.pose.scaled(image.width / size[0]), self.preparation.frame, self.framing)
            )
        return self.preparation.fitted(image)

    def origin(self, crop: Crop, entry: Entry) -> Photograph:
        """What the `crop` of an `entry` can be cut from again."""
        return crop.photograph or Photograph(entry.absolute(self._folder).picture, None)

    def face(self, crop: Crop, entry: Entry, colour: bool) -> Grey:
        """The (h, w) pixels of the `crop` of an `entry`, or its (h, w, 3) ones in `colour`."""
        return self.cut_again(self.origin(crop, entry), "RGB") if colour else crop.pixels

    def cut_again(self, origin: Photograph, mode: str) -> Grey:
        """The face in `origin`, in Pillow's `mode`."""
        with open_picture(origin.picture) as picture:
            return self._pixels(picture, origin.pose, mode)

    @cached_property
    def detector(self) -> Detector:
        """What finds the faces."""
        return choose_detector(*self._choice, self.one_look)

    @cached_property
    def framing(self) -> Pose:
        """Where the face of a photograph is to lie in its crop."""
        if self.preparation.framing is None and self._mean_face is not None:
            return place_in_crops(self.detector, self.preparation.unstretched(self._mean_face))
        return self.preparation.framing or photo_framing(self.preparation.frame)

    def _outcome(self, entry: Entry) -> Outcome:
        if entry.fault:
            return Outcome([], f"{entry.fault} ({entry.origin})" if entry.origin else entry.fault)
        try:
            with open_picture((entry := entry.absolute(self._folder)).picture, entry.path) as picture:
                has_more_frames = picture.has_more_frames()
                return Outcome(self._crops(picture, entry), "", picture.size, has_more_frames)
        except PictureError as error:
            return Outcome([], f"{error.reason} ({entry.origin})" if entry.origin else error.reason)

    def _crops(self, picture: Picture, entry: Entry) -> list[Crop]:
        plan = self.preparation
        if entry.box:
            return self._in_box(picture, entry, entry.box)
        if plan.needs_search(picture.size, entry.is_crop, self._among_cut_outs):
            faces = find_faces(self.detector, picture.at_least, picture.size, self.every_face)
            if self.sees_crowds and not self.every_face and faces and faces[0].side < _PORTRAIT * min(picture.size):
                faces = find_faces(self.detector, picture.at_least, picture.size, every=True)
            if not plan.stays_whole(picture.size, faces, self._among_cut_outs):
                return [self._aligned(picture, entry, face) for face in faces]
        return [Crop(self._pixels(picture, None), photograph=entry.photograph)]

    def _in_box(self, picture: Picture, entry: Entry, box: Box) -> list[Crop]:
        left, top, width, height = box
        if not (0 <= left + width / 2 <= picture.size[0] and 0 <= top + height / 2 <= picture.size[1]) or max(
            box[2:]
        ) > 2 * max(picture.size):
            raise PictureError(
                entry.path, "the `box` does not fit in the picture, which is {}×{} pixels".format(*picture.size)
            )
        if self.preparation.detect == "never":
            faces = [Pose(complex(left + width / 2, top + height / 2), max(width, height))]
        else:
            faces = find_in_box(self.detector, picture.at_least, picture.size, box)
        return [self._aligned(picture, entry, face)._replace(box=box) for face in faces]

    def _aligned(self, picture: Picture, entry: Entry, face: Pose) -> Crop:
        photograph = Photograph(entry.picture, face)
        pixels = self._pixels(picture, face)
        if self.close_up:
            photograph = Photograph(cut_face(picture, face, *self.close_up, "RGB"), self.close_up[1])
        return Crop(pixels, face.box(picture.size), face, photograph)

    def _pixels(self, picture: Picture, face: Pose | None, mode: str = "L") -> Grey:
        """The `face` in a `picture`, or else all of it, in Pillow's `mode`."""
        plan = self.preparation
        if face:
            return plan.fitted(Image.fromarray(cut_face(picture, face, plan.frame, self.framing, mode)))
        return plan.fitted(picture.colour() if mode == "RGB" else picture.grey(max(_DECODED_SIDE, *plan.size)))


def cut_face(picture: Picture, face: Pose, size: Size, framing: Pose, mode: str = "L") -> Grey:
    """The crop of `size` and `mode` in which the `face` in a `picture` lies at `framing`."""
    # A small face needs more of the picture's pixels than it took to find it.
    image = picture.at_least(round(max(picture.size) * framing.side / face.side))
    return cut(image, face.scaled(max(image.size) / max(picture.size)), size, framing, mode)


def with_sizes(entries: Sequence[Entry]) -> list[tuple[Entry, Size]]:
    """Those of the `entries` that can be opened, each with the size that its header gives."""
    sized = []
    for entry in entries:
        with suppress(PictureError), open_picture(entry.picture) as picture:
            sized.append((entry, picture.size))
    return sized


def spread(entries: Sequence[Entry], count: int) -> Sequence[Entry]:
    """Up to `count` of the `entries`, from all over the list."""
    if len(entries) <= count:
        return entries
    # By the golden ratio, since a fixed stride could land on the same picture of every person.
    return [entries[index] for index in sorted({int(step * 0.6180339887 % 1 * len(entries)) for step in range(count)})]
