"""Pasting a reconstructed face back into its photograph.

The face is scaled, turned and moved back to where it was cut out. That gives a layer of the photograph's size, which is
laid over the photograph with an opacity for each pixel. The opacity fades out towards the edge of the face, to hide the
seam. `blending.py` has the tools for matching the light and for filling gaps.
"""

import math
from typing import NamedTuple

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
# A grey face is coloured with the photograph's hues. They stay sharp where the face is within about this many grey
# levels of the photograph. Elsewhere they are blurred, or the original lips would show as a red stain on the mean face.
_HUE_AGREEMENT = 20
_HUE_BLUR = 0.06  # as a share of the crop's width
# The photograph's finest detail is added where the face is within about this many grey levels of it. That brings back
# the texture of the skin. It adds less than 0.01 to the SFace similarity of an unseen person, so the resemblance still
# comes from the eigenfaces.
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
    """The uncropped picture of a `record`, with a reconstructed `face` where the `cropper` cut the real one out.

    The face fades out towards its edges, and a whole face takes on the light of the photograph. With `keeps_detail`,
    it also takes on the detail that is finer than the crop's pixels, but only where it has matched the photograph.

    If an (h, w) `hole` in the face was filled, only the hole is pasted. If there is a `mask` of the picture too,
    only its white areas change, and only those that touch the hole.
    """
    source, pose = record.source
    with open_picture(source) as picture:
        host = picture.whole()
        place = _Place.of(pose, host, cropper)
        own = cropper.pixels(picture, pose, place.mode)  # the photograph's own face, which is to be replaced
        photograph = host.pixels
        if photograph.dtype != np.uint8 or photograph.shape[2:] not in ((), (3,)):  # Layers are 8-bit and opaque.
            photograph = np.asarray(picture.colour() if host.in_colour else picture.grey())
    if host.in_colour and face.ndim == 2:  # Colour a grey face from the photograph, ignoring the hole.
        face = face[..., None] + (_hues_for(face, own) if hole is None else _hues_in_hole(face, own, hole, cropper))
    fills_picture = pose is None and same_shape(place.crop_size, host.size)

    if hole is not None:
        covered = place.opacity(hole) > 127
        if mask is None:
            return host.with_layer(place.layer(face, only_near=False), np.uint8(255) * covered, fills_holes=True)
        hidden = np.asarray(mask.resize(host.size, Image.Resampling.NEAREST)) > 0
        covered = _parts_touching(hidden, covered)
        if fills_picture:
            layer = place.layer(face, only_near=False)
        else:  # The mask may reach beyond the crop, where sharp edge pixels would be repeated as stripes.
            face = blurred_beside(face, _window(cropper.preparation.size, _HOLE_FADING))
            layer = painted_over(photograph, covered, hidden, place.layer(face, only_near=False))
        return host.with_layer(layer, np.uint8(255) * covered, fills_holes=True)

    if fills_picture:
        return host.with_layer(place.layer(face), np.full(host.size[::-1], 255))
    oval = oval_for(record, cropper)
    if oval is None:  # A tight crop is pasted as a rectangle with soft edges.
        return host.with_layer(place.layer(face), place.opacity(_window(cropper.preparation.size, _FADING)))

    # A whole face is relit, and pasted within its oval.
    face = Light(oval).matched(np.asarray(as_image(face).convert(place.mode), np.float32), own)
    layer, opacity = place.layer(face).copy(), place.opacity(oval)
    if keeps_detail:  # The detail is what the photograph loses when its own face is cut out and put back.
        inside = np.nonzero(opacity)
        shares = place.opacity(_MOST_DETAIL * agreement(face, own, _DETAIL_AGREEMENT))[inside] / 255
        detail = photograph[inside] - place.layer(own)[inside].astype(np.float32)
        layer[inside] = np.rint(layer[inside] + (shares * detail.T).T).clip(0, 255)
    return host.with_layer(layer, opacity)


class _Place(NamedTuple):
    """Where a crop belongs in its picture: the face at `framing` in the crop is at `pose` in the picture."""

    crop_size: Size  # before any stretching to the model's size
    framing: Pose
    picture_size: Size
    pose: Pose
    mode: str  # Pillow's name for the picture's channels

    @classmethod
    def of(cls, pose: Pose | None, picture: WholePicture, cropper: Cropper) -> "_Place":
        """The place from which a `cropper` cut the face at `pose`. Without a pose, it took the middle or everything."""
        plan, mode = cropper.preparation, "RGB" if picture.in_colour else "L"
        if pose:
            return cls(plan.frame, cropper.framing, picture.size, pose, mode)
        size = picture.size if plan.stretched else plan.frame
        zoom = min(picture.size[0] / size[0], picture.size[1] / size[1])
        return cls(size, Pose(complex(*size) / 2, 1), picture.size, Pose(complex(*picture.size) / 2, zoom), mode)

    def layer(self, face: Array, only_near: bool = True) -> Grey:
        """A picture with the crop `face` in this place. See `_laid_out` for `only_near`."""
        crop = as_image(face).resize(self.crop_size).convert(self.mode)
        return _laid_out(crop, self.framing, self.picture_size, self.pose, only_near)

    def opacity(self, weights: Array) -> Grey:
        """A crop's (h, w) `weights`, from 0 to 1, as an opacity from 0 to 255 for each pixel of the picture."""
        # `cut` repeats the edge pixels outwards, so a black border keeps the opacity at zero outside the face.
        bordered = as_image(np.pad(resized(as_image(255.0 * weights), self.crop_size), 1))
        return _laid_out(bordered, self.framing.shifted(1 + 1j), self.picture_size, self.pose, only_near=True)


def on_a_screen(record: Face, room: Size = SCREEN) -> Face:
    """The `record` of a face, with its picture in ordinary colours and shrunk to fit into `room`."""
    source, pose = record.source
    with open_picture(source, record.path) as picture:
        whole = picture.whole()
    small = viewable(*whole, room)
    return record._replace(picture=small, alignment=pose and pose.scaled(max(small.shape[:2]) / max(whole.size)))


def oval_for(record: Face, cropper: Cropper) -> FloatArray | None:
    """The (h, w) opacity for pasting the face of a `record`, or None unless it is a whole crop of a photograph."""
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
    """The (h, w, 3) hues for a grey `face` with a filled `hole`, which takes on the hues around it.

    A whole face also gets the usual colour of lips, because a mouth with only the skin's hues looks bruised.
    """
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
