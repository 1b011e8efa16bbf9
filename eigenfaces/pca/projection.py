"""Into a space and back: centre, project, reconstruct."""

from typing import Any

import numpy as np

from eigenfaces.arrays import Array, FloatArray


def centre(rows: Array, mean: FloatArray, dtype: Any = np.float32) -> FloatArray:
    """Subtract the (n,) `mean` from each of the (m, n) `rows`. The result is a new array of type `dtype`."""
    return np.subtract(rows, mean, dtype=dtype, casting="unsafe")


def project(centred: FloatArray, components: FloatArray) -> FloatArray:
    """The (m, k) coordinates of (m, n) `centred` rows: their dot products with the (k, n) `components`."""
    return centred @ components.T


def reconstruct(coordinates: FloatArray, components: FloatArray, mean: FloatArray) -> FloatArray:
    """The (m, n) rows at (m, k) `coordinates`: the (n,) `mean` plus so much of each of the (k, n) `components`."""
    rows = coordinates @ components
    rows += mean
    return rows
