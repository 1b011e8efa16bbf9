"""No subspace at all: the features themselves are the coordinates."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray, Size
from eigenfaces.blocks import spans
from eigenfaces.pca.projection import Components
from eigenfaces.recognition.subspaces.base import Fit, Projection, RepeatableFit, Subspace, TrainingSet
from eigenfaces.storage.stored import Stored

_LEAST_VARIANCE = 1e-3  # of the mean variance. A feature that never varies in training must not be divided by 0.


@dataclass(frozen=True)
class Identity(Projection):
    """The map that changes nothing. Its mean is zero, since a histogram must keep its zero."""

    @classmethod
    def of(cls, features: FloatArray) -> Self:
        """The map for (m, n) training `features`, with their variances."""
        mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        blocks = (features[part] - mean for part in spans(len(features), 256))
        variances = np.sum([np.einsum("ij,ij->j", block, block) for block in blocks], axis=0) / len(features)
        variances = np.maximum(variances, _LEAST_VARIANCE * variances.mean() or 1, dtype=np.float64)
        return cls(np.zeros_like(mean), variances, variances / variances.sum())

    def project(self, centred: FloatArray) -> FloatArray:
        """The first k of the (m, n) `centred` features."""
        return centred[:, : len(self)]


class Unprojected(Subspace):
    """Learns nothing."""

    has_components = False

    def fit(self, training: TrainingSet) -> RepeatableFit[Projection]:
        """The features in `training`, as they are."""
        features = np.asarray(training.features)
        fit = Fit(Identity.of(features), features.astype(np.float32, copy=False))
        return RepeatableFit(fit.projection, fit.coordinates, partial(_unchanged, fit))

    def restore(self, stored: Stored, size: Size, n: int, k: int) -> Identity:
        """The map of `n` features in `stored`."""
        return Identity(*Identity.stored_fields(stored, n, k))

    def memory_needed(self, m: int, n: int, components: Components) -> float:
        """About how many bytes (m, n) features take: in float32, in the gallery, its index and the calibration's."""
        return 20.0 * m * n


def _unchanged(fit: Fit[Identity], held_out: BoolArray) -> Fit[Identity]:
    return fit
