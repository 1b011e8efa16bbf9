"""Principal components: the directions in which the training faces differ most, whoever they show."""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.blocks import Rows
from eigenfaces.errors import DataError
from eigenfaces.pca import PCA
from eigenfaces.pca.large import memory_needed
from eigenfaces.pca.projection import Components
from eigenfaces.recognition.subspaces import (
    ENOUGH_FACES_FOR_PCA,
    Fit,
    Linear,
    RotationInvariant,
    TrainingSet,
    fit_after,
)

KEPT = 400  # That is every component of a set of ORL's size, and it bounds the cost of a large set.
# Up to this many faces, all components cost hardly more than a few. Keeping them all lets calibration
# repeat the PCA exactly with some people left out.
_ALL_COMPONENTS_UP_TO = 1000


class Principal(RotationInvariant):
    """PCA. Unless a number of components is asked for, at most `KEPT` are used."""

    usual_components = KEPT

    def fit(self, training: TrainingSet) -> Fit[Linear]:
        """The principal components of the features in `training`."""
        wanted = training.components or KEPT
        if isinstance(wanted, int):
            wanted += training.drop_first
        elif training.drop_first:
            wanted = 1.0  # A share refers to the variance after dropping, which is not yet known, so learn them all.
        principal = principal_components(training.features, wanted)
        return fit_after([principal], partial(_dropping, training.drop_first), training.people)

    def memory_needed(self, m: int, n: int, components: Components) -> float:
        """About how many bytes `components` of (m, n) features take."""
        asked = components if isinstance(components, int) else n if components == 1 else KEPT
        return principal_memory(m, n, asked)


def principal_components(features: Rows, wanted: Components) -> Fit[Linear]:
    """At least the `wanted` principal components of (m, n) `features`, if there are that many."""
    projection = _learn(features, None if features.shape[0] <= _ALL_COMPONENTS_UP_TO else wanted)
    fit = Fit(projection, projection.over(features, "Projecting"))
    return fit if features.shape[0] > ENOUGH_FACES_FOR_PCA else replace(fit, refit=partial(_refit, fit.coordinates))


def leaving_out(fit: Fit[Linear], first: int, most: int | None = None) -> Fit[Linear]:
    """The principal components in `fit` without the `first` few. If `most` is given, no more than that are kept."""
    old = fit.projection
    if first >= len(old):
        raise DataError(f"--drop-first {first} would drop every component. Use a smaller number.")
    kept = slice(first, most and first + most)
    shares = old.shares[kept] / (1 - old.shares[:first].sum())
    projection = Linear(old.mean, old.variances[kept], shares, old.basis[kept])
    return Fit(projection, fit.coordinates[:, kept])


def principal_memory(m: int, n: int, count: int) -> float:
    """About how many bytes `count` principal components of (m, n) features take, with the faces' coordinates."""
    coordinates = 4.0 * m * (count := min(count, m, n))
    return coordinates + max(memory_needed(m, n, count), 3 * coordinates)


def _learn(features: Rows, wanted: Components) -> Linear:
    pca = PCA(wanted).fit_up_to(features)
    variances = pca.explained_variance_.astype(np.float64)
    return Linear(pca.mean_, variances, variances / pca.total_variance_, pca.components_)


def _dropping(count: int, fit: Fit[Linear], people: object) -> Fit[Linear]:
    return leaving_out(fit, count)


def _refit(coordinates: FloatArray, held_out: BoolArray) -> Fit[Linear]:
    """Repeat PCA on the `coordinates`. They are only a rotation of the features, and there are far fewer of them."""
    projection = _learn(coordinates[~held_out], None)
    return Fit(projection, projection.over(coordinates))
