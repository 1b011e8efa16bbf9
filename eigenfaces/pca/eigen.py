"""The linear algebra under PCA: eigenvectors, and the singular value decomposition."""

from typing import NamedTuple, TypeAlias

import numpy as np

from eigenfaces.arrays import FloatArray

Eigenpairs: TypeAlias = tuple[FloatArray, FloatArray]
"""(k,) eigenvalues in float64, largest first, and (k, d) unit eigenvectors, a row each."""


class Decomposition(NamedTuple):
    """What PCA found. Null directions are left out, and sums of squares are not yet divided by m − 1."""

    mean: FloatArray  # (n,)
    scale: FloatArray | None  # (n,) what each feature was divided by
    total: float  # the sum of squares in all directions
    squares: FloatArray  # (k,) the sum of squares along each component, largest first
    components: FloatArray  # (k, n) orthonormal rows


def leading_eigenpairs(matrix: FloatArray, count: int) -> Eigenpairs:
    """The `count` largest eigenvalues of a symmetric (d, d) `matrix`, and their eigenvectors."""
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


def by_svd(A: FloatArray, count: int) -> Eigenpairs:
    """The first `count` components of the centred (m, n) data `A`: the rows of Vᵀ in A = USVᵀ.

    It never multiplies A by itself, which would drown a column of tiny numbers in rounding error.

    Returns the (k,) sums of squares along the components, and the (k, n) components.
    """
    if len(A) > 2 * A.shape[1]:
        A = np.asarray(np.linalg.qr(A, mode="r"))  # This triangle has the same S and V, and far fewer rows.
    _, singular_values, components = np.linalg.svd(A, full_matrices=False)
    return singular_values[:count] ** 2, components[:count]
