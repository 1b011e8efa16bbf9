"""From pictures to edited faces: the steps of `FaceModel.edit`.

This module reads the pictures. `reconstruction/arithmetic.py` works out how each face should change, and
`reconstruction/retouching.py` applies that change to the pixels.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, FloatArray, Grey, Size
from eigenfaces.blocks import ordered_map
from eigenfaces.detection.geometry import Pose, resized
from eigenfaces.errors import DataError, OptionError, PictureError, counted, inform, listed, warn
from eigenfaces.images.cropping import NO_FACE, Cropper, spread
from eigenfaces.images.decode import Picture, WholePicture, open_picture
from eigenfaces.images.faces import Face
from eigenfaces.images.preparation import same_shape
from eigenfaces.model.restoring import Restoration
from eigenfaces.reconstruction.arithmetic import Difference, Retouch, working_size
from eigenfaces.reconstruction.retouching import faded, filling_oval, oval, retouched, spilled
from eigenfaces.sources.entries import Entry

_MOST_AMOUNT = 5  # A face is torn apart well before this.
_MOST_EXAMPLES = 200  # in each set. More would hardly change the mean.


@dataclass(frozen=True)
class Editor:
    """Adds an `amount` of the difference between two sets of pictures to faces. See `FaceModel.edit_each`."""

    cropper: Cropper
    template: FloatArray | None  # the edges of the shape model's mean face, to which faces are aligned, if there is one
    amount: float
    pastes: bool

    def __post_init__(self) -> None:
        if not (isinstance(self.amount, Real) and abs(self.amount) <= _MOST_AMOUNT):
            raise OptionError(f"--amount takes a number from -{_MOST_AMOUNT} to {_MOST_AMOUNT}, such as 0.5.")

    def stream(
        self, entries: Sequence[Entry], add: Sequence[Entry], subtract: Sequence[Entry]
    ) -> Iterator[Restoration]:
        """The result for each of the `entries`, in order."""
        sets = [self._examples(add, "--add"), self._examples(subtract, "--subtract")]
        to_add, to_subtract = (counted(len(each), "face") for each in sets)
        inform(f"Measuring the difference between {to_add} in --add and {to_subtract} in --subtract.")
        added, subtracted = sets if self.amount >= 0 else sets[::-1]
        difference = Difference.between(added, subtracted, self._weights, self.template)
        # Whole photographs are too large to hold many at once, so each is a task of its own.
        in_order = [entry for block in self.cropper.blocks(entries) for entry in block]
        return ordered_map(lambda entry: self._edit(entry, difference), in_order, "Editing")

    @cached_property
    def _size(self) -> Size:
        return working_size(self.cropper.preparation.size)

    @cached_property
    def _weights(self) -> FloatArray:
        """Where the face is in a crop. Faces that came cropped are taken to be in the middle."""
        return filling_oval(self._size) if self.cropper.preparation.ready_size else self._oval

    @cached_property
    def _oval(self) -> FloatArray:
        return oval(self._size, self.cropper.preparation.frame, self.cropper.framing)

    def _examples(self, entries: Sequence[Entry], option: str) -> Grey:
        """The (m, h, w) faces in the `entries` of this `option`, at the working size."""
        faces, faults = [], []
        for scan in self.cropper.each([entries[index] for index in spread(len(entries), _MOST_EXAMPLES)]):
            try:
                if not scan.faces:
                    raise PictureError(scan.entry.path, scan.problem)
                with open_picture(scan.faces[0].source[0]) as picture:
                    faces.append(self._enlarged(scan.faces[0], picture))
            except PictureError as error:
                faults.append(f"{scan.entry.path} ({error.reason})")
        if not faces:
            raise DataError(f"{option} has no usable picture: {listed(faults, 3) or 'it is empty'}.")
        if faults:
            warn(f"Skipped {counted(len(faults), 'picture')} of {option}: {listed(faults, 3)}.")
        return np.array(faces)

    def _enlarged(self, face: Face, picture: Picture) -> Grey:
        """The grey crop of a `face` at the working size, with as much detail as its `picture` has."""
        frame, crop = self.cropper.preparation.frame, face.crop
        if pose := face.source[1]:
            zoom = math.ceil(self._size[0] / frame[0])
            crop = picture.cut(pose, (zoom * frame[0], zoom * frame[1]), self.cropper.framing.scaled(zoom))
        return resized(Image.fromarray(crop), self._size)

    def _edit(self, entry: Entry, difference: Difference) -> Restoration:
        [scan] = self.cropper([entry])
        try:
            if not scan.faces:
                raise PictureError(entry.path, scan.problem)
            face = scan.faces[0]
            with open_picture(face.source[0], entry.path) as picture:
                grey, pose = self._enlarged(face, picture), face.source[1]
                retouch = difference.retouch(grey, abs(self.amount))
                pasted, profile = None, None
                if self.pastes:
                    in_place = difference.with_still_head().retouch(grey, abs(self.amount)) if pose else retouch
                    relights = difference.same_light < 1
                    pasted, profile = self._pasted(picture.whole(), pose, in_place, relights)
        except PictureError as error:
            return Restoration(entry.path, "no_face" if error.reason == NO_FACE else "error", error.reason)
        # The result is in colour only if the channels of some pixel differ.
        crop = face.crop if face.colour is None or not np.ptp(face.colour, axis=2).any() else face.colour
        edited = retouched(WholePicture(crop), retouch, self.cropper.preparation.size, Pose(0, 1)).pixels
        return Restoration(entry.path, "ok", None, crop, edited.astype(np.float32), None, pasted, profile)

    def _pasted(self, whole: WholePicture, pose: Pose | None, retouch: Retouch, relights: bool) -> WholePicture:
        """The `whole` picture after the `retouch` of its face, which is at `pose` or else in its middle.

        If the edit `relights` the face, the new light is continued over the hair and the neck.
        """
        plan = self.cropper.preparation
        if pose and relights:
            place = Pose(-complex(*plan.frame) / 2, 1).carried(self.cropper.framing, pose)
            wider = 2 * plan.frame[0], 2 * plan.frame[1]
            return retouched(whole, spilled(retouch, plan.frame, self.cropper.framing), wider, place)
        if pose:
            place = Pose(0, 1).carried(self.cropper.framing, pose)
            return retouched(whole, faded(retouch, self._oval), plan.frame, place)
        if plan.stretched or same_shape(plan.size, whole.size):
            return retouched(whole, retouch, whole.size, Pose(0, 1))
        zoom = min(whole.size[0] / plan.size[0], whole.size[1] / plan.size[1])
        place = Pose((complex(*whole.size) - zoom * complex(*plan.size)) / 2, zoom)
        return retouched(whole, faded(retouch, np.ones_like(self._weights)), plan.size, place)


def as_one_array(faces: Sequence[Array], size: Size) -> FloatArray:
    """Edited `faces` of this `size` as (m, h, w), or as (m, h, w, 3) if any of them has colour."""
    if any(face.ndim == 3 for face in faces):
        return np.array([face if face.ndim == 3 else np.dstack([face] * 3) for face in faces], np.float32)
    return np.array(faces, np.float32).reshape(-1, *size[::-1])
