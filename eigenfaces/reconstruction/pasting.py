"""Pasting a reconstructed face back into its photograph."""

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, BoolArray
from eigenfaces.detection.geometry import Pose, cut, resized
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.decode import WholePicture, open_picture
from eigenfaces.images.faces import Face
from eigenfaces.images.preparation import same_shape
from eigenfaces.images.saving import as_image
from eigenfaces.reconstruction.drawing import hues

_FADING = 0.2  # the share of the crop that fades out at each edge. More would let the original eyes show through.


def paste(
    face: Array, record: Face, cropper: Cropper, hole: BoolArray | None, mask: Image.Image | None
) -> WholePicture:
    """The whole picture of a `record`, with a reconstructed `face` where the `cropper` cut the real one out.

    The face fades out towards its edges. If an (h, w) `hole` in it was filled, only the hole is pasted. If there is a
    `mask` of the whole picture too, only its white pixels change.
    """
    from scipy.signal.windows import tukey
    from skimage.restoration import inpaint_biharmonic

    (source, found), plan = record.source, cropper.preparation
    with open_picture(source) as picture:
        whole = picture.whole()
        if whole.in_colour and face.ndim == 2:  # Colour a grey face from the photograph, ignoring the hole.
            own = hues(cropper.pixels(picture, found, "RGB"))
            face = face[..., None] + (own if hole is None else inpaint_biharmonic(own, hole, channel_axis=-1))
    # Without detection, the crop was the middle of the picture or all of it.
    size = whole.size if plan.stretched and not found else plan.frame
    pose = found or Pose(complex(*whole.size) / 2, min(whole.size[0] / size[0], whole.size[1] / size[1]))
    framing = cropper.framing if found else Pose(complex(*size) / 2, 1)
    placed = cut(as_image(face).resize(size), framing, whole.size, pose, "RGB" if whole.in_colour else "L")
    if hole is None and found is None and same_shape(size, whole.size):
        return whole.with_layer(placed, np.full(placed.shape[:2], 255))
    shown = np.outer(*(tukey(side, 2 * _FADING) for side in face.shape[:2])) if hole is None else hole
    # `cut` repeats the edge pixels outwards, so a black border keeps the opacity at zero outside the face.
    bordered = as_image(np.pad(resized(as_image(255.0 * shown), size), 1))
    opacity: Array = cut(bordered, framing.shifted(1 + 1j), whole.size, pose)
    if hole is not None:
        in_mask = mask is None or np.asarray(mask.resize(whole.size, Image.Resampling.NEAREST)) > 0
        opacity = np.uint8(255) * ((opacity > 127) & in_mask)
    return whole.with_layer(placed, opacity, fills_holes=hole is not None)
