"""Changing the framing of a crop, and tidying the parts of a crop that lie outside its picture.

A framing is the pose that a face has within its crop. Going from a tight framing to a wide one needs pixels that the
crop does not have, and so does a face at the edge of a photograph. `cut` repeats the edge pixels there, which gives
streaks, and this module blurs them.
"""

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Grey, Size
from eigenfaces.detection.geometry import Pose, cut
from eigenfaces.images.saving import as_image

_EDGE_BLUR = 0.08  # as a share of the face's side; enough to turn streaks of hair into a plain background


def reframed(crop: Array, framing: Pose, wanted: Pose) -> Grey:
    """An (h, w) or (h, w, 3) `crop` whose face lies at `framing`, cut again so that the face lies at `wanted`."""
    image = as_image(crop)
    return without_streaks(cut(image, framing, image.size, wanted, image.mode), image.size, framing, wanted)


def beyond_picture(size: Size, picture_size: Size, pose: Pose, framing: Pose) -> FloatArray:
    """How far each pixel of a crop of `size` lies outside its picture, as an (h, w) share of the face's side.

    The face is at `pose` in the picture, and at `framing` in the crop.
    """
    rows, columns = np.ogrid[: size[1], : size[0]]
    # Where the centre of each pixel lies in the picture, as x + iy, and the nearest point that is inside the picture.
    places = pose.centre + (columns + 0.5 + 1j * (rows + 0.5) - framing.centre) * pose.axis / framing.axis
    nearest = places.real.clip(0, picture_size[0]) + 1j * places.imag.clip(0, picture_size[1])
    return np.abs(places - nearest) / pose.side


def without_streaks(crop: Grey, picture_size: Size, pose: Pose, framing: Pose) -> Grey:
    """The `crop`, blurred where it lies outside its picture. The blur fades in from the picture's edge."""
    distances = beyond_picture((crop.shape[1], crop.shape[0]), picture_size, pose, framing)
    if not distances.any():
        return crop
    from scipy.ndimage import gaussian_filter

    weight = np.minimum(2 * distances / _EDGE_BLUR, 1).reshape(*distances.shape, *[1] * (crop.ndim - 2))
    blurred = gaussian_filter(crop.astype(np.float32), _EDGE_BLUR * framing.side, axes=(0, 1))
    return np.asarray(as_image(crop + weight * (blurred - crop)))
