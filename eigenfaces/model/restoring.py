"""From pictures to their reconstructions, a block at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from PIL import Image, ImageFilter

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, Size
from eigenfaces.blocks import ordered_map
from eigenfaces.errors import DataError, OptionError, PictureError
from eigenfaces.images.cropping import Crop, Cropper, Outcome, Photograph
from eigenfaces.images.decode import open_picture
from eigenfaces.images.loading import NO_FACE
from eigenfaces.images.saving import as_image
from eigenfaces.model.originals import paired
from eigenfaces.reconstruction.colour import brightness
from eigenfaces.reconstruction.denoise import Denoiser
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pasting import paste
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.opening import PictureLike

_MOST_EXAGGERATION = 10  # Long before that, nothing of a face is left.


@dataclass(frozen=True)
class Restoration:
    """One picture, and the (h, w) or (h, w, 3) face that was drawn for it."""

    path: str
    status: str  # ok, no_face or error
    note: str | None = None
    face: Grey | None = field(default=None, repr=False)  # the picture, as the model saw it
    restored: FloatArray | None = field(default=None, repr=False)
    truth: Grey | None = field(default=None, repr=False)  # what it should be; unknown for a repair without an original
    pasted: Array | None = field(default=None, repr=False)  # the whole picture, with its own channels and bit depth
    profile: bytes | None = field(default=None, repr=False)  # the ICC colour profile of `pasted`

    @property
    def picture(self) -> Array | None:
        """What was asked for: the whole picture, or only the face."""
        return self.restored if self.pasted is None else self.pasted

    def errors(self) -> dict[str, float | None]:
        """How far the drawn face, as it is saved, lies from the truth: RMSE, PSNR in dB, and SSIM."""
        from skimage.metrics import mean_squared_error, peak_signal_noise_ratio, structural_similarity

        if self.truth is None or self.restored is None:
            return dict.fromkeys(["rmse", "psnr", "ssim"])
        truth, saved = np.atleast_3d(self.truth, np.asarray(as_image(self.restored)))
        squared = float(mean_squared_error(truth, saved))
        return {
            "rmse": math.sqrt(squared),
            "psnr": float(peak_signal_noise_ratio(truth, saved)) if squared else math.inf,
            "ssim": float(structural_similarity(truth, saved, channel_axis=2)) if min(saved.shape[:2]) >= 7 else None,
        }


@dataclass(frozen=True)
class Restorer:
    """Redraws faces; or fills in what `mask` marks, or denoises, or both. See `FaceModel.reconstruct_each`."""

    cropper: Cropper
    drawing: Drawing
    count: int
    mask: Image.Image | None
    denoiser: Denoiser | None
    exaggerate: float
    pastes: bool

    def __post_init__(self) -> None:
        if not (isinstance(self.exaggerate, int | float | np.number) and abs(self.exaggerate) <= _MOST_EXAGGERATION):
            raise OptionError(f"--exaggerate takes a factor of up to {_MOST_EXAGGERATION}, such as 2.")
        if self.exaggerate != 1 and (self.mask or self.denoiser):
            raise OptionError(
                "--exaggerate cannot be used with --mask or --denoise. Run the two steps one after the other."
            )

    def stream(self, entries: Sequence[Entry], originals: Sequence[Entry] | None) -> Iterator[Restoration]:
        """The result for each of the `entries`, in order, to be compared with one of the `originals`."""
        truths = iter([None] * len(entries) if originals is None else paired(entries, originals))
        blocks = [[(entry, next(truths)) for entry in block] for block in self.cropper.blocks(entries)]
        if self.pastes:  # Whole photographs are too large to hold many at once.
            blocks = [[pair] for block in blocks for pair in block]
        return chain.from_iterable(ordered_map(self._block, blocks, "Reconstructing"))

    def _block(self, pairs: list[tuple[Entry, Entry | None]]) -> list[Restoration]:
        outcomes = self.cropper([entry for entry, _ in pairs])
        found = [(each.crops[0], entry) for each, (entry, _) in zip(outcomes, pairs, strict=True) if each.crops]
        faces = np.array([self._with_channels(self.cropper.face(*each, self.drawing.knows_colours)) for each in found])
        drawn, results = zip(faces, self._draw(faces) if found else (), strict=True), []
        for (entry, original), outcome in zip(pairs, outcomes, strict=True):
            try:
                if not outcome.crops:
                    raise PictureError(entry.path, outcome.error or NO_FACE)
                results.append(self._finish(entry, original, outcome, *next(drawn)))
            except PictureError as error:
                results.append(Restoration(entry.path, "no_face" if error.reason == NO_FACE else "error", error.reason))
        return results

    def _with_channels(self, face: Grey) -> Grey:
        """A grey `face` as (h, w, 3), if the model draws faces in that shape."""
        return np.dstack([face] * 3) if self.drawing.in_colour and face.ndim == 2 else face

    def _draw(self, faces: Grey) -> Array:
        if self.denoiser:
            return self.denoiser(faces)
        return faces if self.mask else self.drawing.redraw(faces, self.count, self.exaggerate)

    def _finish(self, entry: Entry, original: Entry | None, outcome: Outcome, face: Grey, drawn: Array) -> Restoration:
        crop, hole, mask = outcome.crops[0], None, self.mask
        if mask and mask.size == self.cropper.preparation.size and (mask.size != outcome.size or crop.pose is None):
            hole, mask = np.asarray(mask) > 0, None  # It is a mask of the face, and not of the whole picture.
        elif mask:
            hole = self._hole(mask, crop, outcome.size)
        if hole is not None:
            drawn = self.drawing.fill_in(drawn, hole, self.count)
        pasted, profile = None, None
        if self.pastes:
            layer = drawn if self.drawing.knows_colours else brightness(drawn)
            pasted, profile = paste(layer, self.cropper.origin(crop, entry), self.cropper, hole, mask)
        if (self.mask or self.denoiser) and not original:
            return Restoration(
                entry.path, "ok", "give --original to measure the errors", face, drawn, None, pasted, profile
            )
        truth = self._truth(original, crop, outcome.size) if original else face
        return Restoration(entry.path, "ok", None, face, drawn, truth, pasted, profile)

    def _hole(self, mask: Image.Image, crop: Crop, size: Size) -> BoolArray:
        """Which pixels of the `crop` are under the `mask` of its picture, which has this `size`."""
        _require_alike("mask", mask.size, size)
        # Scaling smears the hidden pixels into their neighbours, so those count as missing too.
        hole = np.asarray(Image.fromarray(self.cropper.follow(mask, crop, size)).filter(ImageFilter.MaxFilter(3))) > 0
        if hole.all():
            raise PictureError("mask", "the mask hides the whole face; leave some of it black")
        return hole

    def _truth(self, original: Entry, crop: Crop, size: Size) -> Grey:
        """The `original`, cut just as the `crop` was cut from the damaged picture of this `size`."""
        try:
            with open_picture(original.picture, original.path) as picture:
                found, pose = picture.size, crop.pose and crop.pose.scaled(picture.size[0] / size[0])
        except PictureError as error:
            raise PictureError(original.path, f"its original, {original.path}: {error.reason}") from error
        _require_alike("original", found, size)
        origin = Photograph(original.picture, pose)
        if self.drawing.knows_colours:  # One of `Faces` is grey, but knows where its colours are.
            return self.cropper.cut_again(original.photograph or origin, "RGB")
        return self._with_channels(self.cropper.cut_again(origin, "L"))


def _require_alike(what: str, found: Size, size: Size) -> None:
    if not math.isclose(found[0] * size[1], found[1] * size[0], rel_tol=0.02):
        sizes = "{}×{}, but the picture is {}×{}".format(*found, *size)
        raise PictureError(what, f"the {what} is {sizes}; they must have the same proportions")


def read_mask(mask: PictureLike) -> Image.Image:
    """The `mask` in black and white alone."""
    with open_picture(mask) as picture:
        levels = np.asarray(picture.grey())
    missing = levels > (0 if levels.max() == 1 else 127)
    if missing.all():
        raise DataError(f"The mask {picture.name} is all white, which hides everything. Paint the visible part black.")
    return Image.fromarray(missing.astype(np.uint8) * 255)
