"""Gabor signatures: a short description of a face whose distances mean the same whoever is known."""

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.recognition.features.gabor import CELLS, CHANNELS, WIDTH

LENGTH = WIDTH // 8
STEPS = 255 / 8  # A value is the sum of 8 features of at most 1, and is kept as one byte.


def signatures_of(features: FloatArray) -> Array:
    """The (m, LENGTH) uint8 signatures of faces with (m, WIDTH) Gabor `features`.

    They are the half of the features that a mirror leaves alone, added up over 2×2 cells. The other half is mostly
    the direction of the light and the turn of the head.
    """
    cells = features[:, : WIDTH // 2].reshape(len(features), CHANNELS, CELLS, CELLS // 2)
    rows = cells[:, :, ::2] + cells[:, :, 1::2]
    return np.rint((rows[..., ::2] + rows[..., 1::2]) * STEPS).astype(np.uint8).reshape(len(features), LENGTH)


def contrast(units: FloatArray) -> FloatArray:
    """(m,) how much of each of the (m, LENGTH) `units` lies in differences between the parts of the picture.

    It is high where a plain wall fills much of the crop. Walls match each other, so strangers then come nearer.
    """
    return units.reshape(len(units), CHANNELS, -1).var(axis=2).sum(axis=1) * (LENGTH // CHANNELS)
