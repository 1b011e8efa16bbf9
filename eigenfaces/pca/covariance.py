"""Principal components as the eigenvectors of the covariance matrix, for more samples than features.

H. Hotelling, "Analysis of a complex of statistical variables into principal components", Journal of
Educational Psychology 24, 1933.
"""

from eigenfaces.arrays import FloatArray
from eigenfaces.pca.eigen import Eigenpairs, leading_eigenpairs


def by_covariance(A: FloatArray, count: int) -> Eigenpairs:
    """The first `count` components of the centred (m, n) data `A`, from the (n, n) matrix AᵀA.

    That matrix is m − 1 times the covariance matrix, so the two have the same eigenvectors.

    Returns the (k,) sums of squares along the components, and the (k, n) components.
    """
    return leading_eigenpairs(A.T @ A, count)
