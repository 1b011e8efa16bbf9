"""Work that all the folds of an experiment can share, although they train on different faces.

m faces span at most m directions, however many features they have. Turning the axes into those directions changes
no distance and no angle, so it tells a fold nothing about its test faces. But it leaves far fewer numbers.
"""

from abc import ABC

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.blocks import spans
from eigenfaces.pca.eigen import leading_eigenpairs
from eigenfaces.recognition.subspaces.base import Subspace

_COLUMNS_AT_ONCE = 2048


def condense(features: Array) -> FloatArray:
    """(m, m) rows that lie exactly as far from each other as the (m, n) `features` do."""
    gram = np.zeros((len(features),) * 2)
    for part in spans(features.shape[1], _COLUMNS_AT_ONCE):
        columns = features[:, part] - features[:, part].mean(axis=0, dtype=np.float64)
        gram += columns @ columns.T
    squares, vectors = leading_eigenpairs(gram, len(gram))
    return np.ascontiguousarray(vectors.T * np.sqrt(np.maximum(squares, 0)), np.float32)


class RotationInvariant(Subspace, ABC):
    """A subspace that gives the same coordinates, but for their signs, however the features are moved and turned."""

    def condensed(self, features: Array) -> FloatArray:
        """The (m, n) `features` as (m, m)."""
        return condense(features)
