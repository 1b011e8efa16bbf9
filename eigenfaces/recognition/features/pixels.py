"""The simplest features: the pixels themselves."""

from dataclasses import dataclass

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.blocks import Rows
from eigenfaces.recognition.features import Features


def flatten(faces: Array) -> Array:
    """(m, h, w) `faces` as (m, h·w) vectors: each face's rows of pixels, laid end to end."""
    count, height, width = faces.shape
    return faces.reshape(count, height * width)


@dataclass(frozen=True)
class Pixels(Features):
    """A feature for each pixel."""

    needs_shape = False

    def __call__(self, faces: Array) -> FloatArray:
        """The (m, h·w) grey levels of (m, h, w) `faces`."""
        return flatten(faces).astype(np.float32)

    def rows(self, faces: Rows) -> Rows:
        """The same as a view, which takes neither time nor memory."""
        return flatten(np.asanyarray(faces))
