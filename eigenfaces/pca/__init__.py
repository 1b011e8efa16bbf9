"""Principal component analysis: arrays in, arrays out."""

from eigenfaces.pca.estimator import PCA

__all__ = ["PCA"]
