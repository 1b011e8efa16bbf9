"""The linear algebra under PCA: eigenvectors, and the singular value decomposition."""

from typing import NamedTuple, TypeAlias

import numpy as np

from eigenfaces.arrays import FloatArray

Eigenpairs: TypeAlias = tuple[FloatArray, FloatArray]
"""(k,) eigenvalues in float64, largest first, and (k, d) unit eigenvectors as rows."""


class Decomposition(NamedTuple):
    """The k components whose variance is not zero. Dividing a sum of squares by m − 1 gives a variance."""

    mean: FloatArray  # (n,)
    scale: FloatArray | None  # (n,) the standard deviations of the features, if they were scaled
    total: float  # the sum of squares in all directions
    squares: FloatArray  # (k,) the sum of squares along each component, largest first
    components: FloatArray  # (k, n) orthonormal rows


def leading_eigenpairs(matrix: FloatArray, count: int) -> Eigenpairs:
    """The `count` largest eigenvalues of a symmetric (d, d) `matrix`, and their eigenvectors."""
    values, vectors = np.linalg.eigh(matrix.astype(np.float64, copy=False))  # smallest first, with vectors as columns
    return values[::-1][:count], np.ascontiguousarray(vectors.T[::-1][:count], matrix.dtype)


def fix_signs(components: FloatArray) -> FloatArray:
    """Flip rows of the (k, n) `components` in place, so that each one's largest entry is positive.

    An eigenvector's sign is arbitrary, and differs between machines. Returns the (k,) signs that were applied.
    """
    highest, lowest = components.max(axis=1), -components.min(axis=1)
    flip = lowest > highest
    # If the largest entries differ only by rounding, as in (0.707, −0.707), the first of them is made positive.
    close = 1 - 64 * np.finfo(components.dtype).eps
    for row in np.flatnonzero(np.minimum(highest, lowest) >= close * np.maximum(highest, lowest)):
        flip[row] = components[row, np.argmax(np.abs(components[row]) >= close * max(highest[row], lowest[row]))] < 0
    signs = np.where(flip, -1, 1).astype(components.dtype)
    components *= signs[:, None]
    return signs


def by_svd(A: FloatArray, count: int) -> Eigenpairs:
    """The first `count` components of the centred (m, n) data `A`: the rows of Vᵀ in A = USVᵀ.

    This is the slowest solver and the most accurate, because forming AᵀA or AAᵀ loses precision in small features.

    Returns the (k,) sums of squares along the components, and the (k, n) components.
    """
    if len(A) > 2 * A.shape[1]:
        A = np.asarray(np.linalg.qr(A, mode="r"))  # The triangular factor has the same S and V, and fewer rows.
    _, singular_values, components = np.linalg.svd(A, full_matrices=False)
    return singular_values[:count] ** 2, components[:count]
