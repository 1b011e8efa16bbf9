"""From pictures to their reconstructions, one block of pictures at a time.

These are the steps behind `FaceModel.reconstruct_each`. A `Cropper` cuts out each face, and a `Drawing` reconstructs
it or fills in its masked part, or else a `Denoiser` removes its noise. The result may then be pasted back into the
picture, and compared with an undamaged original. The mathematics is in the package `reconstruction`.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import PurePath

import numpy as np
from PIL import Image, ImageFilter

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, Size, brightness
from eigenfaces.blocks import ordered_map
from eigenfaces.detection.geometry import Pose
from eigenfaces.errors import DataError, OptionError, PictureError
from eigenfaces.images.cropping import NO_FACE, Cropper, Scan
from eigenfaces.images.decode import open_picture
from eigenfaces.images.faces import Face
from eigenfaces.images.preparation import same_shape
from eigenfaces.images.reframing import reframed
from eigenfaces.images.saving import as_image
from eigenfaces.images.whole import beyond_tight_crop, is_tight_crop
from eigenfaces.model.caricatures import caricatured
from eigenfaces.reconstruction.blending import painted_over, per_channel
from eigenfaces.reconstruction.denoising import Denoiser, Grain
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pasting import oval_for, paste
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.opening import PictureLike

_MOST_EXAGGERATION = 10  # A face is unrecognisable long before this factor.


@dataclass(frozen=True)
class Restoration:
    """One picture, and the (h, w) or (h, w, 3) face that was reconstructed for it."""

    path: str
    status: str  # ok, no_face or error
    note: str | None = None
    face: Grey | None = field(default=None, repr=False)  # the picture, as the model saw it
    restored: FloatArray | None = field(default=None, repr=False)
    truth: Grey | None = field(default=None, repr=False)  # the right result; None for a repair without an original
    pasted: Array | None = field(default=None, repr=False)  # the whole picture, with its own channels and bit depth
    profile: bytes | None = field(default=None, repr=False)  # the ICC colour profile of `pasted`

    @property
    def picture(self) -> Array | None:
        """What was asked for: the whole picture, or only the face."""
        return self.restored if self.pasted is None else self.pasted

    def errors(self) -> dict[str, float | None]:
        """How far the reconstruction, as it is saved, is from the `truth`: RMSE, PSNR in dB, and SSIM."""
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
    """Reconstructs faces, fills in what `mask` marks, or removes noise. See `FaceModel.reconstruct_each`."""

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
        scans = [self._found_under_mask(scan) for scan in self.cropper([entry for entry, _ in pairs])]
        records = [scan.faces[0] for scan in scans if scan.faces]
        faces = np.array([as_drawn(record, self.drawing) for record in records])
        drawn = zip(faces, self._draw(faces, records) if len(faces) else (), strict=True)
        results = []
        for (entry, original), scan in zip(pairs, scans, strict=True):
            try:
                if not scan.faces:
                    raise PictureError(entry.path, scan.problem)
                results.append(self._finish(scan, original, *next(drawn)))
            except PictureError as error:
                results.append(Restoration(entry.path, "no_face" if error.reason == NO_FACE else "error", error.reason))
        return results

    def _found_under_mask(self, scan: Scan) -> Scan:
        """The `scan` of a picture, made again with the mask painted over if the damage may have hidden its face."""
        mask, entry = self.mask, scan.entry.absolute(self.cropper.folder)
        is_found = scan.faces and not is_tight_crop(scan.faces[0], self.cropper)
        if mask is None or is_found or scan.error or not same_shape(mask.size, scan.size):
            return scan
        with open_picture(entry.picture, entry.path) as picture:
            pixels = np.asarray(picture.colour())
        hidden = _hidden(mask, scan.size)
        [again] = self.cropper([entry._replace(picture=painted_over(pixels, hidden, hidden))])
        if not again.faces:
            return scan
        with open_picture(entry.picture, entry.path) as picture:
            crop, colour = (self.cropper.pixels(picture, again.faces[0].alignment, mode) for mode in ("L", "RGB"))
        return scan._replace(faces=[again.faces[0]._replace(picture=entry.picture, crop=crop, colour=colour)])

    def _stretches(self, record: Face) -> bool:
        """Whether to make a caricature of a photograph's own pixels, which are sharper than any reconstruction."""
        wanted = self.pastes and self.exaggerate != 1 and self.count == self.drawing.space.count(None)
        return wanted and oval_for(record, self.cropper) is not None and not is_tight_crop(record, self.cropper)

    def _draw(self, faces: Grey, records: list[Face]) -> Array:
        """The reconstructions of a block of `faces`. Those to be repaired or stretched are left for `_finish`."""
        if self.mask or self.denoiser or self._stretches(records[0]):
            return faces
        if self.pastes and self.exaggerate == 1 and (oval := oval_for(records[0], self.cropper)) is not None:
            return np.array([self.drawing.redraw_in_place(face, self.count, oval) for face in faces])
        return self.drawing.redraw(faces, self.count, self.exaggerate)

    def _finish(self, scan: Scan, original: Entry | None, face: Grey, drawn: Array) -> Restoration:
        """The result for one `face`, which has been `drawn`: repair it, paste it, and find what to compare it with."""
        record, cropper = scan.faces[0], self.cropper
        earlier = scan.entry.face  # If the input is a crop that was cut from a photograph earlier, it is used as it is.
        pose = None if earlier and earlier.is_in_photograph else record.alignment
        is_tight = is_tight_crop(record, cropper)
        if self.denoiser:
            drawn = self.denoiser(face, Grain.of(record.crop, 1) if earlier and not pose else self._grain(record))
        hole, picture_mask = self._masks(pose, scan.size)
        if hole is not None:
            oval = oval_for(record, cropper)
            if oval is not None and pose and is_tight:  # Outside the tight crop, the face is only a guess.
                oval = oval * ~beyond_tight_crop(scan.size, pose, cropper.framing)
            drawn = self.drawing.fill_in(drawn, hole, self.count, oval)
        pasted, profile = None, None
        if self._stretches(record):
            mean_face = self.drawing.space.mean_face
            drawn, (pasted, profile) = caricatured(face, record, cropper, mean_face, self.exaggerate)
        elif self.pastes:
            layer = drawn if self.drawing.knows_colours else brightness(drawn)
            pasted, profile = paste(layer, record, cropper, hole, picture_mask, keeps_detail=not self.denoiser)
        if is_tight:  # The input was a tight crop, so the result is cut to match, and the two can be compared.
            cropper, pose = Cropper(cropper.preparation, colour=cropper.colour), None
            face = self._face_in(scan.entry.absolute(self.cropper.folder), cropper, None, scan.size)
            drawn = reframed(drawn, self.cropper.framing, cropper.framing).astype(np.float32)
            if picture_mask and not self.denoiser:  # Only the masked pixels may change.
                drawn = np.where(per_channel(_hidden(picture_mask, scan.size), face), drawn, face)
        if (self.mask or self.denoiser) and not original:
            note = "repaired; its quality can only be measured with --original"
            return Restoration(record.path, "ok", note, face, drawn, None, pasted, profile)
        truth = self._face_in(original, cropper, pose, scan.size) if original else face
        return Restoration(record.path, "ok", None, face, drawn, truth, pasted, profile)

    def _masks(self, pose: Pose | None, size: Size) -> tuple[BoolArray | None, Image.Image | None]:
        """The (h, w) hole to fill in the face at `pose`, and the mask of its picture, which has this `size`.

        The user's mask may have been drawn on the cropped face. Then it is the hole, and the picture has no mask.
        """
        mask = self.mask
        if mask is None:
            return None, None
        is_of_the_crop = mask.size == self.cropper.preparation.size and (mask.size != size or pose is None)
        if is_of_the_crop:
            return np.asarray(mask) > 0, None
        return self._hole(mask, pose, size), mask

    def _grain(self, face: Face) -> Grain:
        """The noise around a `face` in its own picture, where resizing has not yet smeared or weakened it."""
        source, pose = face.source
        with open_picture(source, face.path) as picture:
            grey, size = picture.grey(), self.cropper.preparation.size
        if pose is None:
            return Grain.of(np.asarray(grey), math.sqrt(math.prod(size) / math.prod(grey.size)))
        left, top, width, height = pose.box(grey.size)
        around = grey.crop((left, top, left + width, top + height))
        return Grain.of(np.asarray(around), self.cropper.framing.side / pose.side)

    def _hole(self, mask: Image.Image, pose: Pose | None, size: Size) -> BoolArray:
        """Which pixels of the face at `pose` are under the `mask` of its picture, which has this `size`."""
        _require_alike("mask", mask.size, size)
        with open_picture(mask) as picture:
            covered = self.cropper.pixels(picture, pose and pose.scaled(mask.width / size[0]))
        # Scaling smears the hidden pixels into their neighbours, so those count as missing too.
        hole = np.asarray(Image.fromarray(covered).filter(ImageFilter.MaxFilter(3))) > 0
        if hole.all():
            raise PictureError("mask", "the mask hides the whole face; leave some of it black")
        return hole

    def _face_in(self, original: Entry, cropper: Cropper, pose: Pose | None, size: Size) -> Grey:
        """The face in the `original` of a picture of this `size`, cut by the picture's `cropper` and at its `pose`."""
        if cropper.whole_framing and pose is None and original.face and original.face.is_in_photograph:
            return as_drawn(cropper([original])[0].faces[0], self.drawing)  # The entry's picture is the tight crop.
        try:
            with open_picture(original.picture, original.path) as picture:
                found, pose = picture.size, pose and pose.scaled(picture.size[0] / size[0])
                crop = cropper.pixels(picture, pose)
                colour = cropper.pixels(picture, pose, "RGB") if cropper.colour else None
        except PictureError as error:
            raise PictureError(original.path, f"its original, {original.path}: {error.reason}") from error
        _require_alike("original", found, size)
        if cropper.colour and original.face:  # Its crop is grey, but its record has the colours.
            [colour] = cropper.colours([original.face])
        return as_drawn(Face(original.path, None, crop, colour=colour), self.drawing)


def as_drawn(face: Face, drawing: Drawing) -> Grey:
    """The crop of a `face`, with as many channels as the reconstructions of a `drawing` have."""
    if drawing.knows_colours and face.colour is not None:
        return face.colour
    return np.dstack([face.crop] * 3) if drawing.in_colour else face.crop


def _hidden(mask: Image.Image, size: Size) -> BoolArray:
    """The white pixels of a `mask` that is laid over a picture of this `size`."""
    return np.asarray(mask.resize(size, Image.Resampling.NEAREST)) > 0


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


def paired(entries: Sequence[Entry], originals: Sequence[Entry]) -> list[Entry]:
    """For each of the `entries`, the original whose path has the most similar ending, or else the next in order."""
    if len(originals) == 1:
        return list(originals) * len(entries)
    by_ending = defaultdict(list)
    for original in originals:
        for ending in _endings(original.path):
            by_ending[ending].append(original)
    likest = [next((by_ending[end] for end in _endings(entry.path) if end in by_ending), []) for entry in entries]
    if not any(likest) and len(entries) == len(originals):
        return list(originals)
    for entry, candidates in zip(entries, likest, strict=True):
        if len(candidates) != 1:
            raise DataError(
                f"{len(candidates)} originals have the same file name as {entry.path}, but there must be exactly one."
            )
    return [candidates[0] for candidates in likest]


def _endings(path: str) -> list[tuple[str, ...]]:
    """For "a/b.png": ("a", "b"), and then ("b",)."""
    parts = (*PurePath(path).parent.parts, PurePath(path).stem)
    return [parts[start:] for start in range(len(parts))]
