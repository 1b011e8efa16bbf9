"""Principal component analysis: arrays in, arrays out.

Read `projection.py`, `gram.py` and `covariance.py` first. They are the textbook, and `decomposition.py` runs them on
data of ordinary size. Larger data goes to `tuning/`, which computes the same in blocks.
"""

from eigenfaces.pca.estimator import PCA

__all__ = ["PCA"]
