"""Principal component analysis: arrays in, arrays out.

Read `projection.py`, `gram.py` and `covariance.py` first. They are the textbook, and they are what runs.
`tuning/` makes the same formulas quick and exact on data of any size.
"""

from eigenfaces.pca.estimator import PCA

__all__ = ["PCA"]
