"""The largest eigenvalues of a symmetric matrix, with their eigenvectors."""

from typing import Any, TypeAlias

import numpy as np

from eigenfaces.arrays import FloatArray

Matrix: TypeAlias = Any
"""A numpy array, or a matrix from `tuning/matrix.py`, which multiplies like one but a block at a time."""

Eigenpairs: TypeAlias = tuple[FloatArray, FloatArray]
"""(k,) eigenvalues in float64, largest first, and (k, d) unit eigenvectors, a row each."""


def leading_eigenpairs(matrix: Matrix, count: int) -> Eigenpairs:
    """The `count` largest eigenvalues of a symmetric (d, d) `matrix`, and their eigenvectors."""
    if not isinstance(matrix, np.ndarray):
        return matrix.leading_eigenpairs(count)
    values, vectors = np.linalg.eigh(matrix.astype(np.float64, copy=False))  # smallest first, a column each
    return values[::-1][:count], np.ascontiguousarray(vectors.T[::-1][:count], matrix.dtype)


def fix_signs(components: FloatArray) -> FloatArray:
    """Flip rows of the (k, n) `components` in place, so that each one's largest entry is positive.

    An eigenvector's sign is arbitrary, and differs between machines. Returns the (k,) signs that were applied.
    """
    highest, lowest = components.max(axis=1), -components.min(axis=1)
    flip = lowest > highest
    # Where only rounding tells the largest entries apart, as in (0.707, −0.707), the first one decides.
    close = 1 - 64 * np.finfo(components.dtype).eps
    for row in np.flatnonzero(np.minimum(highest, lowest) >= close * np.maximum(highest, lowest)):
        flip[row] = components[row, np.argmax(np.abs(components[row]) >= close * max(highest[row], lowest[row]))] < 0
    signs = np.where(flip, -1, 1).astype(components.dtype)
    components *= signs[:, None]
    return signs
