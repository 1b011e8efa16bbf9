"""Two-dimensional PCA: a face stays a matrix, and each of its rows of pixels is projected on the same few axes.

J. Yang, D. Zhang, A. Frangi and J. Yang, "Two-dimensional PCA: a new approach to appearance-based face
representation and recognition", IEEE Transactions on Pattern Analysis and Machine Intelligence 26(1), 2004.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenfaces.arrays import FloatArray, Size
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError
from eigenfaces.pca.eigen import fix_signs, leading_eigenpairs
from eigenfaces.pca.projection import centre, project
from eigenfaces.recognition.metrics import Metric
from eigenfaces.recognition.subspaces import NO_COMPONENTS, Fit, Projection, Subspace, TrainingSet, fit_by
from eigenfaces.storage.stored import Stored

USUAL_AXES = 7  # the setting of the reference result on ORL
_ROUNDING = 1e-7  # An eigenvalue below this share of the largest is rounding error in float32.


@dataclass(frozen=True)
class RowProjection(Projection):
    """Each of the k `axes` turns an (h, w) face into a column of h coordinates."""

    axes: FloatArray  # (k, w)

    def project(self, centred: FloatArray) -> FloatArray:
        """The (m, k·h) coordinates of (m, h·w) `centred` faces, column after column."""
        faces = centred.reshape(len(centred), self._height, self.axes.shape[1])
        return project(faces, self.axes).transpose(0, 2, 1).reshape(len(centred), self.width)

    def directions(self) -> FloatArray:
        """The (k, h·w) weights: each axis, repeated for every row of pixels."""
        return np.tile(self.axes, self._height)

    def first(self, count: int) -> Self:
        """The same map with only its first `count` axes."""
        return replace(super().first(count), axes=self.axes[:count])

    @property
    def spreads(self) -> FloatArray:
        """The (k·h,) standard deviations, with each axis's variance divided equally among its h coordinates."""
        return np.repeat(np.sqrt(self.variances / self._height), self._height)

    @property
    def _height(self) -> int:
        return len(self.mean) // self.axes.shape[1]


class RowComponents(Subspace):
    """The eigenvectors of the (w, w) image covariance matrix: the mean of AᵀA over the centred (h, w) faces A."""

    needs_shape = True
    usual_components = USUAL_AXES

    def fit(self, training: TrainingSet) -> Fit[RowProjection]:
        """The axes of the faces in `training`."""
        return fit_by(_learn, training)

    def restore(self, stored: Stored, size: Size, n: int, k: int) -> RowProjection:
        """The `k` axes in `stored`, for faces of this `size`."""
        return RowProjection(*RowProjection.stored_fields(stored, n, k), stored.array("axes", k, size[0]))


def _learn(training: TrainingSet) -> RowProjection:
    faces, width, count = training.features, training.size[0], len(training.people)
    blocks = [faces[part] for part in spans(count, 256)]
    mean = np.sum([np.asarray(block).sum(axis=0, dtype=np.float64) for block in blocks], axis=0) / count
    covariance = np.zeros((width, width))
    for block in blocks:
        rows = centre(np.asarray(block), mean).reshape(-1, width)
        covariance += rows.T @ rows / count
    variances, axes = leading_eigenpairs(covariance, width)
    kept = slice(training.drop_first, np.count_nonzero(variances > _ROUNDING * variances[0]))
    variances, axes = variances[kept], axes[kept].astype(np.float32)
    if not len(variances):
        raise DataError(NO_COMPONENTS)
    fix_signs(axes)
    projection = RowProjection(mean.astype(np.float32), variances, variances / variances.sum(), axes)
    # Every axis costs h coordinates for each face, so no more are kept than can be used.
    wanted = training.components or USUAL_AXES
    return projection.first(wanted) if isinstance(wanted, int) else projection


class ColumnDistance(Metric):
    """The paper's distance: the sum of the Euclidean distances between the columns."""

    name = "columns"

    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """The (...) distances between (..., k·h) coordinates."""
        columns = self._columns(first - second)
        return np.sqrt(np.vecdot(columns, columns)).sum(axis=-1)

    def closeness(self, table: FloatArray, probes: FloatArray) -> FloatArray:
        """The (m, q) distances, negated, from one matrix product for each column."""
        known, asked = (self._columns(each).transpose(1, 0, 2) for each in (table, probes))
        squares = np.vecdot(known, known)[:, :, None] + np.vecdot(asked, asked)[:, None] - 2 * known @ asked.mT
        return -np.sqrt(np.maximum(squares, 0)).sum(axis=0)

    def _columns(self, coordinates: FloatArray) -> FloatArray:
        return coordinates.reshape(*coordinates.shape[:-1], self.components, len(self.spreads) // self.components)
