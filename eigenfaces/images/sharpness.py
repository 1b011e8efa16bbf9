"""Telling whether a face is too blurred to be recognised, by a model or by the user."""

import numpy as np
from PIL import Image

from eigenfaces.arrays import Grey
from eigenfaces.images.faces import Face

TOO_BLURRED = "too blurred to recognise"

# The middle of a crop is measured at this size, so that the background and the model's size play no part.
_SIZE, _MIDDLE = (80, 96), np.s_[20:84, 12:68]
_FINE, _COARSE = 2, 6  # pixels at that size
# A sharp face in profile or behind sunglasses has a low quality too, so the pixels must confirm that a face is blurred.
# The lower its quality, the sharper it must be to pass: the least sharpness is interpolated between these two points.
# They were set by eye, between the sharp faces of low quality in the photograph sets and blurred copies of other faces.
_QUALITIES, _LEAST_SHARPNESS = (8, 11), (0.4, 0.22)


def is_blurred(face: Face | None) -> bool:
    """Whether a `face` in a photograph is too blurred, or too small, to be recognised."""
    if face is None or not face.is_in_photograph or (face.quality or 0) > _QUALITIES[-1]:
        return False
    least = np.interp(face.quality or _QUALITIES[-1], _QUALITIES, _LEAST_SHARPNESS)
    measured = face.sharpness if face.sharpness is not None and not face.crop.size else sharpness(face.with_crop().crop)
    return bool(measured < least)


def sharpness(crop: Grey) -> float:
    """The fine detail in an (h, w) `crop` relative to its coarse detail: about 0.45 if sharp, and 0.17 if blurred.

    Detail is measured by second differences. The worse of the two directions counts, since movement blurs only one.
    """
    middle = np.asarray(Image.fromarray(crop).resize(_SIZE, Image.Resampling.BICUBIC), float)[_MIDDLE]

    def detail(rows: Grey, step: int) -> float:
        return float(np.sqrt(np.mean((rows[2 * step :] - 2 * rows[step:-step] + rows[: -2 * step]) ** 2)))

    return min(detail(rows, _FINE) / (detail(rows, _COARSE) + 1e-9) for rows in (middle, middle.T))
