"""Principal component analysis (PCA) of arrays that have m samples as rows and n features as columns.

Start with `estimator.py`, which centres the data and finds its components with `gram.py` or `covariance.py`. Then read
`projection.py`, which uses the components. `large.py` computes the same result for large data.
"""

from eigenfaces.pca.estimator import PCA

__all__ = ["PCA"]
