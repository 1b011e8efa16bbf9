"""PCA of data of ordinary size, as in the textbook: centre it, and take one of the three routes."""

import numpy as np

from eigenfaces.blocks import Rows, require_memory
from eigenfaces.pca.checks import working_type
from eigenfaces.pca.covariance import by_covariance
from eigenfaces.pca.eigen import Decomposition
from eigenfaces.pca.gram import by_gram
from eigenfaces.pca.projection import centre
from eigenfaces.pca.svd import by_svd
from eigenfaces.pca.tuning.blocks import Blocks, require_finite
from eigenfaces.pca.tuning.rounding import mend_covariance, mend_gram, mend_svd

SOLVERS = ("gram", "covariance", "svd")


def decompose(rows: Rows, solver: str, count: int, divisor: int | None = None) -> Decomposition:
    """The first `count` components of (m, n) `rows`, if it has so many, by the route that `solver` names.

    With a `divisor`, each feature is first scaled so that its sum of squares over that divisor is 1.
    """
    (m, n), dtype = rows.shape, working_type(rows)
    if solver == "svd":
        require_memory(8 * (4 * m * n + 4 * min(m, n) ** 2), f"The SVD of {m:,} × {n:,} numbers", "Use solver='auto'.")
    X = np.asarray(rows)
    mean = X.mean(axis=0, dtype=np.float64).astype(dtype)
    A = centre(X, mean, np.float64 if solver == "svd" else dtype)
    A -= (rounding := A.mean(axis=0))  # What rounding the mean has left could pass for a component.
    column_squares, scale = np.einsum("ij,ij->j", A, A).astype(np.float64), None
    require_finite(column_squares)
    if divisor:
        scale = np.where(column_squares > 0, np.sqrt(column_squares / divisor), 1).astype(dtype)
        A /= scale
        column_squares /= np.square(scale, dtype=np.float64)
    # Each route is followed by a check on which of its components are more than rounding error.
    if solver == "gram":
        squares, components = mend_gram(*by_gram(A, min(count, m - 1)))
    elif solver == "covariance":
        squares, components = mend_covariance(*by_covariance(A, count), column_squares, Blocks(A, dtype), 0 * mean)
    else:
        squares, components = mend_svd(*by_svd(A, min(m, n)), m, mean / (1 if scale is None else scale), column_squares)
    return Decomposition((mean + rounding).astype(dtype), scale, float(column_squares.sum()), squares, components)
