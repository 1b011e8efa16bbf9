"""From pictures to their reconstructions, a block at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from PIL import Image, ImageFilter

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, Size
from eigenfaces.blocks import ordered_map
from eigenfaces.errors import DataError, OptionError
from eigenfaces.images.cropping import Crop, Cropper, Outcome
from eigenfaces.images.decode import open_picture
from eigenfaces.images.loading import NO_FACE
from eigenfaces.images.saving import as_image
from eigenfaces.pca.checks import Components
from eigenfaces.reconstruction.denoise import Denoiser
from eigenfaces.reconstruction.fill import fill_in
from eigenfaces.reconstruction.pixels import PixelSpace
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.opening import PictureLike


@dataclass(frozen=True)
class Restoration:
    """One picture, and the (h, w) face that was drawn for it."""

    path: str
    status: str  # ok, no_face or error
    note: str | None = None
    face: Grey | None = field(default=None, repr=False)  # the picture, as the model saw it
    restored: FloatArray | None = field(default=None, repr=False)

    def errors(self) -> dict[str, float | None]:
        """How far the result, as it is saved, lies from the picture: RMSE, PSNR in dB, and SSIM."""
        from skimage.metrics import mean_squared_error, peak_signal_noise_ratio, structural_similarity

        if self.face is None or self.restored is None:
            return dict.fromkeys(["rmse", "psnr", "ssim"])
        saved = np.asarray(as_image(self.restored))
        squared = float(mean_squared_error(self.face, saved))
        return {
            "rmse": math.sqrt(squared),
            "psnr": float(peak_signal_noise_ratio(self.face, saved)) if squared else math.inf,
            "ssim": float(structural_similarity(self.face, saved)) if min(saved.shape) >= 7 else None,
        }


class Restorer:
    """Projects faces on `k` eigenfaces; or fills in what `mask` marks, or denoises, or both."""

    def __init__(
        self, cropper: Cropper, pixels: PixelSpace, k: Components, mask: PictureLike | None, denoiser: Denoiser | None
    ) -> None:
        if denoiser and k is not None and mask is None:
            raise OptionError("Denoising chooses its own components. Leave out -k.")
        self.count = pixels.count(k)
        self._cropper, self._pixels, self._denoiser = cropper, pixels, denoiser
        self._mask = None if mask is None else _read_mask(mask)

    def stream(self, entries: Sequence[Entry]) -> Iterator[Restoration]:
        """The result for each of the `entries`, in order."""
        return chain.from_iterable(ordered_map(self._block, self._cropper.blocks(entries), "Reconstructing"))

    def _block(self, entries: Sequence[Entry]) -> list[Restoration]:
        outcomes = self._cropper(entries)
        faces = [outcome.crops[0].pixels for outcome in outcomes if outcome.crops]
        drawn = iter(self._draw(np.stack(faces)) if faces else ())
        return [
            self._finish(entry.path, outcome, next(drawn))
            if outcome.crops
            else Restoration(entry.path, "error" if outcome.error else "no_face", outcome.error or NO_FACE)
            for entry, outcome in zip(entries, outcomes, strict=True)
        ]

    def _draw(self, faces: Grey) -> Array:
        if self._denoiser:
            return self._denoiser(faces)
        return faces if self._mask else self._pixels.inverse_transform(self._pixels.transform(faces, self.count))

    def _finish(self, path: str, outcome: Outcome, drawn: Array) -> Restoration:
        crop = outcome.crops[0]
        if self._mask:
            missing = self._missing(self._mask, crop, outcome.size)
            if missing is None:
                sizes = "{}×{}, and the picture {}×{}".format(*self._mask.size, *outcome.size)
                return Restoration(path, "error", f"the mask is {sizes}; give a mask of the picture's shape")
            drawn = fill_in(self._pixels, drawn, missing, self.count)
        return Restoration(path, "ok", None, crop.pixels, drawn)

    def _missing(self, mask: Image.Image, crop: Crop, size: Size) -> BoolArray | None:
        if mask.size == self._cropper.preparation.size and (mask.size != size or crop.pose is None):
            return np.asarray(mask) > 0
        if not math.isclose(mask.width * size[1], mask.height * size[0], rel_tol=0.02):
            return None
        # Scaling smears the hidden pixels into their neighbours, so those count as missing too.
        touched = Image.fromarray(self._cropper.follow(mask, crop, size))
        return np.asarray(touched.filter(ImageFilter.MaxFilter(3))) > 0


def _read_mask(mask: PictureLike) -> Image.Image:
    with open_picture(mask) as picture:
        levels = np.asarray(picture.grey())
    missing = levels > (0 if levels.max() == 1 else 127)
    if missing.all():
        raise DataError(f"The mask {picture.name} is all white, which hides everything. Paint the visible part black.")
    return Image.fromarray(missing.astype(np.uint8) * 255)
