"""Pictures in, faces out: a ready crop is only scaled, and a photograph is searched."""

import math
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from PIL import Image

from eigenfaces.arrays import Array, Grey, Size
from eigenfaces.blocks import ordered_map, spans
from eigenfaces.detection.cascade import Found, find_faces
from eigenfaces.detection.geometry import Box, Pose, cut, fit_whole
from eigenfaces.detection.sketch import LIKE_THE_SKETCH, fit_sketch, resemblance
from eigenfaces.errors import PictureError
from eigenfaces.images.decode import Picture, open_picture
from eigenfaces.images.preparation import (
    DETECTION_SIDE,
    LONGEST_SIDE,
    Preparation,
    is_photograph,
    is_thumbnail,
    photo_framing,
)
from eigenfaces.sources.entries import Entry


class Crop(NamedTuple):
    """An (h, w) face, and where it was in its picture."""

    pixels: Grey
    box: Box | None = None  # None for a ready crop
    pose: Pose | None = None  # in the pixels of the full-size picture


class Outcome(NamedTuple):
    """What became of one picture: its faces, the main one first, or why it could not be read."""

    crops: list[Crop]
    error: str = ""
    size: Size = (0, 0)


class Cropper:
    """Applies a `Preparation`. It is sent to workers, so it remembers where relative paths start."""

    def __init__(self, preparation: Preparation, mean_face: Array | None = None, every_face: bool = False) -> None:
        self.preparation, self._mean_face, self._every_face = preparation, mean_face, every_face
        self._folder = os.getcwd()

    def __call__(self, entries: Sequence[Entry]) -> list[Outcome]:
        """The outcome for each of the `entries`."""
        return [self._outcome(entry) for entry in entries]

    def each(self, entries: Sequence[Entry]) -> Iterator[tuple[Outcome, Entry]]:
        """Every entry with its outcome, in order, read in parallel."""
        outcomes = chain.from_iterable(ordered_map(self, self.blocks(entries), "Reading"))
        return zip(outcomes, entries, strict=True)

    def blocks(self, entries: Sequence[Entry], most: int = 64) -> list[Sequence[Entry]]:
        """Batches of a fraction of a second each, so that rows appear soon and Ctrl-C is obeyed soon."""
        ready = self.preparation.detect != "always" and all(map(self._plainly_ready, spread(entries, 3)))
        return [entries[part] for part in spans(len(entries), most if ready else most // 16)]

    def follow(self, image: Image.Image, crop: Crop, size: Size) -> Grey:
        """Cut `image` just as `crop` was cut from a picture of `size`."""
        if crop.pose is None:
            return fit_whole(image, self.preparation.size)
        return cut(image, crop.pose.scaled(image.width / size[0]), self.preparation.size, self._framing)

    @cached_property
    def _framing(self) -> Pose:
        known = self.preparation if self._mean_face is None else self.preparation.with_framing(self._mean_face)
        return known.framing or photo_framing(known.size)

    def _plainly_ready(self, entry: Entry) -> bool:
        size = size_of(entry)
        return size is None or self.needs_no_search(size, entry.is_crop)

    def _outcome(self, entry: Entry) -> Outcome:
        if entry.fault:
            return Outcome([], entry.fault)
        try:
            with open_picture(entry.absolute(self._folder).picture, entry.path) as picture:
                return Outcome(self._crops(picture, entry.is_crop), size=picture.size)
        except PictureError as error:
            return Outcome([], f"{error.reason} ({entry.origin})" if entry.origin else error.reason)

    def _crops(self, picture: Picture, is_crop: bool) -> list[Crop]:
        size = self.preparation.size
        image = picture.grey(max(DETECTION_SIDE, *size))
        poses = None if self.needs_no_search(picture.size, is_crop) else self._poses(image, picture.size)
        if poses is None:
            return [Crop(fit_whole(image, size))]
        full_size = [pose.scaled(picture.size[0] / image.width) for pose in poses]
        return [
            Crop(cut(image, pose, size, self._framing), full.box(picture.size), full)
            for pose, full in zip(poses, full_size, strict=True)
        ]

    def needs_no_search(self, size: Size, is_crop: bool) -> bool:
        """Whether a picture of this `size` is used whole. `is_crop` is as in `Entry`."""
        plan = self.preparation
        if plan.detect != "auto":
            return plan.detect == "never"
        if plan.ready_size is None:
            return size == plan.size
        as_small = is_thumbnail(size) and (max(size) <= 128 or min(size) <= 1.3 * min(plan.ready_size))
        return is_crop or as_small or size in (plan.size, plan.ready_size)

    def _poses(self, image: Image.Image, size: Size) -> list[Pose] | None:
        """The faces in a photograph, or None if the picture turns out to be a ready crop."""
        if self.preparation.detect == "always":
            return [face.pose for face in self._faces(image, could_be_crop=False)]
        if self.preparation.ready_size:
            return self._poses_among_crops(image, size, self.preparation.ready_size)
        if faces := self._faces(image, is_thumbnail(size)):
            return [face.pose for face in faces]
        if max(size) <= LONGEST_SIDE and resemblance(image, pose := fit_sketch(image)) >= LIKE_THE_SKETCH:
            return [pose]  # A crop too tight for the cascade.
        return None if is_thumbnail(size) else []

    def _poses_among_crops(self, image: Image.Image, size: Size, ready_size: Size) -> list[Pose] | None:
        same_shape = _same_shape(size, self.preparation.size) or _same_shape(size, ready_size)
        whole = Image.fromarray(fit_whole(image, self.preparation.size))
        looks_ready = resemblance(whole, self._framing) >= LIKE_THE_SKETCH
        if same_shape and looks_ready:
            return None
        could_be_crop = same_shape or max(size) <= LONGEST_SIDE
        if faces := self._faces(image, could_be_crop):
            return [face.pose for face in faces] if is_photograph(size, faces[0].span) else None
        return None if could_be_crop or looks_ready else []

    def _faces(self, image: Image.Image, could_be_crop: bool) -> list[Found]:
        # The cascade sees small false faces in the eyes and shadows of a close-up.
        faces = find_faces(image, self._every_face)
        return [face for face in faces if not could_be_crop or face.is_certain or face.span > 0.5]


def _same_shape(first: Size, second: Size) -> bool:
    return math.isclose(first[0] * second[1], first[1] * second[0], rel_tol=0.008)


def size_of(entry: Entry) -> Size | None:
    """The size of the picture in `entry`, from its header, or None if it cannot be read."""
    try:
        with open_picture(entry.picture) as picture:
            return picture.size
    except PictureError:
        return None


def spread(entries: Sequence[Entry], count: int) -> Sequence[Entry]:
    """Up to `count` of the `entries`, from all over the list."""
    if len(entries) <= count:
        return entries
    # By the golden ratio, since a fixed stride could land on the same picture of every person.
    return [entries[index] for index in sorted({int(step * 0.6180339887 % 1 * len(entries)) for step in range(count)})]
