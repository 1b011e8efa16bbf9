"""Principal component analysis: arrays in, arrays out.

Read `projection.py`, `gram.py` and `covariance.py` first. They are the textbook, and `estimator.py` runs them on
data of ordinary size. Larger data goes to `large.py`, which computes the same in blocks.
"""

from eigenfaces.pca.estimator import PCA

__all__ = ["PCA"]
