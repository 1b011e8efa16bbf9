"""From faces to vectors. Nothing here is learnt."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.blocks import MappedRows, Rows

FACES_AT_ONCE = 64
FEATURE_BYTES = 600 * 2**20
"""Features up to this size are computed once and kept. Larger ones are computed again in each pass."""


class Features(ABC):
    """A way to describe each face by n numbers."""

    needs_shape: ClassVar[bool] = True
    """Whether it matters which pixels are neighbours."""

    @abstractmethod
    def __call__(self, faces: Array) -> FloatArray:
        """The (m, n) float32 features of (m, h, w) `faces`, whose grey levels run from 0 to 255."""

    def width(self, size: Size) -> int:
        """n, for faces of this `size`."""
        return self(np.zeros((0, size[1], size[0]), np.uint8)).shape[1]

    def as_pictures(self, weights: FloatArray, size: Size) -> FloatArray:
        """(k, n) `weights` of the features as k pictures of faces of this `size`. This is for one feature a pixel."""
        return weights.reshape(len(weights), size[1], size[0])

    def rows(self, faces: Rows) -> Rows:
        """The (m, n) features of (m, h, w) `faces`, computed only when they are read."""
        return MappedRows(self, faces, self(np.asarray(faces[:0])).shape[1], step=FACES_AT_ONCE, stage="Features")


def kept_if_small(features: Rows) -> Rows:
    """The (m, n) `features`, computed now if they fit in `FEATURE_BYTES`."""
    small = isinstance(features, MappedRows) and 4 * features.shape[0] * features.shape[1] <= FEATURE_BYTES
    return np.asarray(features) if small else features
