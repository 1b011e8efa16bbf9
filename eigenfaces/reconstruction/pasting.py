"""Putting a drawn face back into its photograph."""

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, BoolArray
from eigenfaces.detection.geometry import Pose, cut, resized
from eigenfaces.images.cropping import Cropper, Photograph
from eigenfaces.images.decode import open_picture
from eigenfaces.images.preparation import same_shape
from eigenfaces.images.saving import as_image
from eigenfaces.images.whole import WholePicture
from eigenfaces.reconstruction.colour import hues

_FADING = 0.2  # of the crop's width and height, at each edge. More would let the old eyes show through.


def paste(
    face: Array, origin: Photograph, cropper: Cropper, hole: BoolArray | None, mask: Image.Image | None
) -> WholePicture:
    """The whole picture of `origin`, with a drawn `face` where the `cropper` cut it out.

    The face fades out towards its edges. If an (h, w) `hole` in it was filled, only that is pasted, and of that only
    what is white in the `mask` of the whole picture, if there is one.
    """
    from scipy.signal.windows import tukey
    from skimage.restoration import inpaint_biharmonic

    with open_picture(origin.picture) as picture:
        whole, plan = picture.whole(), cropper.preparation
    # A ready crop was the middle of its picture, or all of it.
    size = whole.size if plan.stretched and not origin.pose else plan.frame
    pose = origin.pose or Pose(complex(*whole.size) / 2, min(whole.size[0] / size[0], whole.size[1] / size[1]))
    framing = cropper.framing if origin.pose else Pose(complex(*size) / 2, 1)
    if whole.in_colour and face.ndim == 2:  # A grey face borrows its hues, though not those of the damage.
        own = hues(cropper.cut_again(origin, "RGB"))
        face = face[..., None] + (own if hole is None else inpaint_biharmonic(own, hole, channel_axis=-1))
    placed = cut(as_image(face).resize(size), framing, whole.size, pose, "RGB" if whole.in_colour else "L")
    if hole is None and origin.pose is None and same_shape(size, whole.size):
        return whole.with_layer(placed, np.full(placed.shape[:2], 255))
    shown = np.outer(*(tukey(side, 2 * _FADING) for side in face.shape[:2])) if hole is None else hole
    # `cut` continues a picture as it ends, so this one gets a black rim.
    opacity: Array = cut(
        as_image(np.pad(resized(as_image(255.0 * shown), size), 1)), framing.shifted(1 + 1j), whole.size, pose
    )
    if hole is not None:
        in_mask = mask is None or np.asarray(mask.resize(whole.size, Image.Resampling.NEAREST)) > 0
        opacity = np.uint8(255) * ((opacity > 127) & in_mask)
    return whole.with_layer(placed, opacity, fills_holes=hole is not None)
