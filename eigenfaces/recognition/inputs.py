"""What a method's features are taken from."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Size
from eigenfaces.blocks import Rows
from eigenfaces.detection.choice import choose_detector
from eigenfaces.detection.finding import find_in_crop, place_in_crops
from eigenfaces.detection.geometry import Pose, cut
from eigenfaces.errors import PictureError
from eigenfaces.images.cropping import Cropper, cut_face
from eigenfaces.images.decode import open_picture
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import preparation_of
from eigenfaces.images.preparation import Preparation


@dataclass(frozen=True)
class GreyCrop:
    """The grey face of the model's size, from which eigenfaces are made too."""

    def of(self, faces: Faces) -> Rows:
        """The (m, h, w) inputs for these `faces`."""
        return faces.images

    def framed(self, faces: Faces) -> Faces:
        """The training `faces`, with all that later ones need in their preparation."""
        return faces

    def for_probes(self, cropper: Cropper) -> Cropper:
        """The `cropper`, set to cut out this input while it has each picture open."""
        return cropper


@dataclass(frozen=True)
class ColourCrop(GreyCrop):
    """A crop of its own `size` and `framing`. It is cut from the photograph or, failing that, from the grey face."""

    size: Size
    framing: Pose

    def of(self, faces: Faces) -> Rows:
        """The (m, h, w, 3) inputs for these `faces`. Each is cut when it is read."""
        places = np.empty(len(faces), object)
        places[:] = [(np.asarray(image), origin) for image, origin in zip(faces.images, faces.cut_from(), strict=True)]
        return _Cuts(self, preparation_of(self.framed(faces)), places)

    def framed(self, faces: Faces) -> Faces:
        """The `faces`, with a preparation that says where the face lies even in ready crops."""
        if (preparation := preparation_of(faces)).framing is None:
            mean_face = preparation.unstretched(faces.images.mean(axis=0))
            framing = place_in_crops(choose_detector("auto", download=False), mean_face)
            (faces := copy(faces)).preparation = replace(preparation, framing=framing)
        return faces

    def for_probes(self, cropper: Cropper) -> Cropper:
        """The `cropper`, set to cut this crop too. A network forgives a rough alignment, so one look is enough."""
        cropper.close_up, cropper.one_look = (self.size, self.framing), True
        return cropper


@dataclass(frozen=True)
class _Cuts:
    crop: ColourCrop
    preparation: Preparation  # of the grey faces
    places: Array  # (m,) of a grey face and its photograph, if it has one
    dtype: np.dtype[Any] = np.dtype(np.uint8)  # noqa: RUF009 - immutable

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.places), *self.crop.size[::-1], 3

    def __getitem__(self, index: Any) -> "_Cuts":
        return replace(self, places=self.places[index])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array([self._cut(*place) for place in self.places], np.uint8).reshape(self.shape)

    def _cut(self, grey: Array, photograph: Any) -> Array:
        size, framing = self.crop.size, self.crop.framing
        if photograph and photograph.pose == framing:  # It was cut while its picture was open.
            return photograph.picture
        with suppress(PictureError):
            if photograph:
                with open_picture(photograph.picture) as picture:
                    return cut_face(picture, photograph.pose, size, framing, "RGB")
        # Somebody else may have framed it, and to a network all badly framed faces are alike.
        grey = self.preparation.unstretched(grey)
        pose = find_in_crop(choose_detector("auto", download=False, one_look=True), grey) or self.preparation.framing
        margin = max(grey.shape)  # of black, since streaks from the edges also make faces alike
        padded = Image.fromarray(np.pad(grey, margin))
        return cut(padded, (pose or framing).shifted(margin * (1 + 1j)), size, framing, "RGB")
