"""Principal components by the singular value decomposition: the slowest route, and the most exact."""

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.pca.eigen import Eigenpairs


def by_svd(A: FloatArray, count: int) -> Eigenpairs:
    """The first `count` components of the centred (m, n) data `A`: the rows of Vᵀ in A = USVᵀ.

    It never multiplies A by itself, which would drown a column of tiny numbers in rounding error.

    Returns the (k,) sums of squares along the components, and the (k, n) components.
    """
    if len(A) > 2 * A.shape[1]:
        A = np.asarray(np.linalg.qr(A, mode="r"))  # This triangle has the same S and V, and far fewer rows.
    _, singular_values, components = np.linalg.svd(A, full_matrices=False)
    return singular_values[:count] ** 2, components[:count]
