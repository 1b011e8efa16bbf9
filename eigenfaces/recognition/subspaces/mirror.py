"""A whitened space for features in two halves: one that a mirror leaves alone, and one that it negates.

If every face's mirror image were trained on too, the two halves would be uncorrelated. So learning each half by
itself gives the same space, from half as many pictures and with matrices of half the size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray, Size
from eigenfaces.blocks import MappedRows, Rows, spans
from eigenfaces.pca.projection import Components, project
from eigenfaces.recognition.subspaces import (
    Fit,
    Linear,
    Projection,
    Subspace,
    TrainingSet,
    condense,
    fit_after,
)
from eigenfaces.recognition.subspaces.discriminant import best_ratio, ridge_for, scatters
from eigenfaces.recognition.subspaces.principal import leaving_out, principal_components, principal_memory
from eigenfaces.storage.stored import Stored


@dataclass(frozen=True)
class Halves(Projection):
    """Two linear maps, one for each half of the features, with their coordinates merged in the order of variance."""

    half: IntArray  # (k,) 0 for a coordinate of the even half, and 1 for one of the odd half
    even: FloatArray  # (k₀, n/2)
    odd: FloatArray  # (k₁, n/2)

    def project(self, centred: FloatArray) -> FloatArray:
        """The (m, k) coordinates of (m, n) `centred` features."""
        even, odd = np.hsplit(centred, 2)
        return _merged(project(even, self.even), project(odd, self.odd), self.half)

    def directions(self) -> FloatArray:
        """The (k, n) basis, in which each row is zero in one half."""
        basis = np.zeros((len(self), 2, self.even.shape[1]), np.float32)
        basis[self.half == 0, 0], basis[self.half == 1, 1] = self.even, self.odd
        return basis.reshape(len(self), -1)

    def first(self, count: int) -> Self:
        """The same map with only its first `count` components."""
        half = self.half[:count]
        odd = int(half.sum())
        return replace(super().first(count), half=half, even=self.even[: len(half) - odd], odd=self.odd[:odd])


@dataclass(frozen=True)
class MirrorWhitening(Subspace):
    """For each half, PCA to `kept` components, and then whitening of the within-person scatter, with a `ridge`."""

    needs_shape = True

    kept: int
    ridge: float

    def fit(self, training: TrainingSet) -> Fit[Halves]:
        """Learn both halves from `training`."""
        n, wanted = training.features.shape[1], training.drop_first + self.kept
        halves = [principal_components(_columns(training.features, part), wanted) for part in spans(n, n // 2)]
        return fit_after(halves, partial(self._whiten, training.drop_first), training.people)

    def restore(self, stored: Stored, size: Size, n: int, k: int) -> Halves:
        """The `k` components of `n` features in `stored`."""
        half = stored.indices("half", k, range(2))
        even, odd = stored.array("even", k - int(half.sum()), n // 2), stored.array("odd", int(half.sum()), n // 2)
        return Halves(*Halves.stored_fields(stored, n, k), half, even, odd)

    def condensed(self, features: Array) -> Array:
        """The (m, n) `features` as (m, 2m), a half at a time."""
        return np.hstack([condense(half) for half in np.hsplit(features, 2)])

    def memory_needed(self, m: int, n: int, components: Components) -> float:
        """About how many bytes (m, n) features take."""
        return 2 * principal_memory(m, n // 2, self.kept)

    def _whiten(self, drop_first: int, even: Fit[Linear], odd: Fit[Linear], people: IntArray) -> Fit[Halves]:
        halves = [leaving_out(half, drop_first, self.kept) for half in (even, odd)]
        withins = [scatters(half.coordinates, people).within for half in halves]
        ridge = ridge_for(halves, withins, self.ridge)
        # Unlike LDA, this keeps the directions in which the known people happen not to differ. Strangers may.
        (first, even_axes), (second, odd_axes) = (
            best_ratio(half.projection, np.diag(half.projection.variances), within, ridge)
            for half, within in zip(halves, withins, strict=True)
        )
        projection = _side_by_side(first, second)
        coordinates = np.empty((len(people), len(projection)), np.float32)
        for part in spans(len(people), 2**13):  # All at once would hold a large gallery twice.
            of_even, of_odd = (half.coordinates[part] for half in halves)
            coordinates[part] = _merged(project(of_even, even_axes), project(of_odd, odd_axes), projection.half)
        return Fit(projection, coordinates)


def _side_by_side(even: Linear, odd: Linear) -> Halves:
    variances = np.r_[even.variances, odd.variances]
    order = np.argsort(-variances, kind="stable")
    half, variances = (order >= len(even)).astype(int), variances[order]
    return Halves(np.r_[even.mean, odd.mean], variances, variances / variances.sum(), half, even.basis, odd.basis)


def _merged(even: FloatArray, odd: FloatArray, half: IntArray) -> FloatArray:
    coordinates = np.empty((len(even), len(half)), np.float32)
    coordinates[:, half == 0], coordinates[:, half == 1] = even, odd
    return coordinates


def _columns(rows: Rows, part: slice) -> Rows:
    if isinstance(rows, MappedRows):
        return replace(rows, function=partial(_sliced, rows.function, part), width=part.stop - part.start, stage="")
    return rows[:, part]


def _sliced(function: Callable[[Array], Array], part: slice, block: Array) -> Array:
    return function(block)[:, part]
