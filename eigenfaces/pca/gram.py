"""Principal components by the Gram trick, for fewer samples than features.

M. Turk and A. Pentland, "Eigenfaces for recognition", Journal of Cognitive Neuroscience 3(1), 1991.
"""

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.pca.eigen import Eigenpairs, leading_eigenpairs


def by_gram(A: FloatArray, count: int) -> Eigenpairs:
    """The first `count` components of the centred (m, n) data `A`, from the small (m, m) matrix AAᵀ.

    If u is a unit eigenvector of AAᵀ with the eigenvalue μ, then uᵀA is an eigenvector of the large matrix AᵀA,
    with the same eigenvalue and the length √μ. So every eigenface is a weighted sum of the training faces.

    Returns the (k,) sums of squares along the components, and the (k, n) components.
    """
    squares, weights = leading_eigenpairs(A @ A.T, count)
    varies = squares > np.finfo(float).eps * squares[0]  # Avoid dividing by a zero eigenvalue below.
    squares, components = squares[varies], weights[varies] @ A
    components /= np.sqrt(squares).astype(components.dtype)[:, None]
    return squares, components
