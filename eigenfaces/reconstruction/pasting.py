"""Pasting a reconstructed face back into its photograph."""

import math

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, Size
from eigenfaces.detection.geometry import Pose, cut, resized
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.decode import WholePicture, open_picture
from eigenfaces.images.faces import Face
from eigenfaces.images.preparation import same_shape
from eigenfaces.images.saving import SCREEN, as_image, viewable
from eigenfaces.reconstruction.blending import (
    Light,
    agreement,
    blurred_beside,
    face_oval,
    filled_smoothly,
    lip_hues,
    painted_over,
)
from eigenfaces.reconstruction.drawing import hues, is_grey
from eigenfaces.reconstruction.in_place import FEWEST_PIXELS

_FADING = 0.2  # the share of a tight crop that fades out at each edge. More would let the original eyes show through.
_HOLE_FADING = 0.05  # the same for a filled hole that reaches beyond the crop
# A grey face keeps the photograph's hues where it is within about so many grey levels of it. Elsewhere they are blurred
# by this share of the crop's width, or the original lips would show as a red stain on the mean face.
_HUE_AGREEMENT, _HUE_BLUR = 20, 0.06
# Likewise for detail that is finer than the crop's pixels. At this level it brings back the grain of the skin, and adds
# less than 0.01 to the SFace similarity of an unseen person, so the likeness is still the work of the eigenfaces.
_DETAIL_AGREEMENT = 8
_MOST_DETAIL = 0.75  # With all of it, a training face would give back the very same pixels, as if nothing was pasted.


def paste(
    face: Array,
    record: Face,
    cropper: Cropper,
    hole: BoolArray | None = None,
    mask: Image.Image | None = None,
    keeps_detail: bool = True,
) -> WholePicture:
    """The whole picture of a `record`, with a reconstructed `face` where the `cropper` cut the real one out.

    The face fades out towards its edges, and a whole face takes on the light of the photograph. With `keeps_detail`,
    it also takes on the detail that is finer than the crop's pixels, but only where it has matched the photograph.

    If an (h, w) `hole` in the face was filled, only the hole is pasted. If there is a `mask` of the whole picture too,
    only its white areas change, and only those that touch the hole.
    """
    (source, found), plan = record.source, cropper.preparation
    with open_picture(source) as picture:
        whole = picture.whole()
        mode = "RGB" if whole.in_colour else "L"
        own = cropper.pixels(picture, found, mode)
        photograph = whole.pixels
        if photograph.dtype != np.uint8 or photograph.shape[2:] not in ((), (3,)):  # Layers are 8-bit and opaque.
            photograph = np.asarray(picture.colour() if whole.in_colour else picture.grey())
    if whole.in_colour and face.ndim == 2:  # Colour a grey face from the photograph, ignoring the hole.
        face = face[..., None] + (_hues_for(face, own) if hole is None else _hues_in_hole(face, own, hole, cropper))
    # Without detection, the crop was the middle of the picture or all of it.
    size = whole.size if plan.stretched and not found else plan.frame
    pose = found or Pose(complex(*whole.size) / 2, min(whole.size[0] / size[0], whole.size[1] / size[1]))
    framing = cropper.framing if found else Pose(complex(*size) / 2, 1)

    def placed(face: Array) -> Grey:
        return _laid_out(as_image(face).resize(size).convert(mode), framing, whole.size, pose, only_near=hole is None)

    def opacity_of(shown: Array) -> Grey:
        # `cut` repeats the edge pixels outwards, so a black border keeps the opacity at zero outside the face.
        bordered = as_image(np.pad(resized(as_image(255.0 * shown), size), 1))
        return _laid_out(bordered, framing.shifted(1 + 1j), whole.size, pose, only_near=True)

    is_all = found is None and same_shape(size, whole.size)
    if hole is not None:
        covered = opacity_of(hole) > 127
        if mask is None:
            return whole.with_layer(placed(face), np.uint8(255) * covered, fills_holes=True)
        hidden = np.asarray(mask.resize(whole.size, Image.Resampling.NEAREST)) > 0
        covered = _parts_touching(hidden, covered)
        if not is_all:  # The mask may reach beyond the crop, where sharp edge pixels would be repeated as stripes.
            face = blurred_beside(face, _window(plan.size, _HOLE_FADING))
        layer = placed(face) if is_all else painted_over(photograph, covered, hidden, placed(face))
        return whole.with_layer(layer, np.uint8(255) * covered, fills_holes=True)
    if is_all:
        return whole.with_layer(placed(face), np.full(whole.size[::-1], 255))
    if (oval := oval_for(record, cropper)) is None:
        return whole.with_layer(placed(face), opacity_of(_window(plan.size, _FADING)))
    face = Light(oval).matched(np.asarray(as_image(face).convert(mode), np.float32), own)
    layer, opacity = placed(face).copy(), opacity_of(oval)
    if keeps_detail:
        inside = np.nonzero(opacity)
        shares = opacity_of(_MOST_DETAIL * agreement(face, own, _DETAIL_AGREEMENT))[inside] / 255
        detail = photograph[inside] - placed(own)[inside].astype(np.float32)
        layer[inside] = np.rint(layer[inside] + (shares * detail.T).T).clip(0, 255)
    return whole.with_layer(layer, opacity)


def on_a_screen(record: Face, room: Size = SCREEN) -> Face:
    """The `record` of a face, with its picture in ordinary colours and shrunk to fit into `room`."""
    source, pose = record.source
    with open_picture(source, record.path) as picture:
        whole = picture.whole()
    small = viewable(*whole, room)
    return record._replace(picture=small, alignment=pose and pose.scaled(max(small.shape[:2]) / max(whole.size)))


def oval_for(record: Face, cropper: Cropper) -> FloatArray | None:
    """The (h, w) opacity for pasting the face of a `record`, if the `cropper` cut it whole from a photograph."""
    if not (cropper.whole_framing and record.source[1]):
        return None
    oval = face_oval(cropper.preparation.size, cropper.framing)
    return oval if np.count_nonzero(oval) >= FEWEST_PIXELS else None


def _laid_out(crop: Image.Image, framing: Pose, size: Size, pose: Pose, only_near: bool) -> Grey:
    """A picture of `size` in which the face at `framing` in a `crop` comes to lie at `pose`.

    With `only_near`, everything far from the crop is left black, which saves much time in a large photograph.
    """
    around = Pose(complex(*crop.size) / 2, 1.1 * math.hypot(*crop.size)).carried(framing, pose)
    left, top, width, height = around.box(size) if only_near else (0, 0, *size)
    picture = Image.new(crop.mode, size)
    part = cut(crop, framing, (width, height), pose.shifted(-complex(left, top)), crop.mode)
    picture.paste(Image.fromarray(part), (left, top))
    return np.asarray(picture)


def _hues_for(face: Array, own: Grey) -> FloatArray:
    """The (h, w, 3) hues for a grey `face`, taken from the `own` colours of the place where it goes."""
    from scipy.ndimage import gaussian_filter

    sharp = hues(own)
    blurred = gaussian_filter(sharp, _HUE_BLUR * face.shape[1], axes=(0, 1))
    return blurred + agreement(face, own, _HUE_AGREEMENT)[..., None] * (sharp - blurred)


def _hues_in_hole(face: Array, own: Grey, hole: BoolArray, cropper: Cropper) -> FloatArray:
    """The (h, w, 3) hues for a grey `face` with a filled `hole`. A mouth with only the skin's hues looks bruised."""
    size, framing = cropper.preparation.size, cropper.whole_framing
    is_coloured = not is_grey(own * ~hole[..., None])
    lips = lip_hues(size, framing) * face[..., None] if framing and is_coloured else 0
    return lips + filled_smoothly(hues(own) - lips, ~hole)


def _window(size: Size, fading: float) -> FloatArray:
    """The (h, w) opacity of a crop of this `size`, of which the share `fading` fades out at each edge."""
    from scipy.signal.windows import tukey

    return np.outer(*(tukey(side, 2 * fading) for side in size[::-1]))


def _parts_touching(hidden: BoolArray, seeds: BoolArray) -> BoolArray:
    """Those connected parts of the (H, W) mask `hidden` that hold any of the `seeds`."""
    from scipy.ndimage import label

    parts, _ = label(hidden)
    return np.isin(parts, np.unique(parts[seeds & hidden]))
