"""Using the labels: shrink the directions in which one person's pictures differ from each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError
from eigenfaces.pca.eigen import fix_signs
from eigenfaces.pca.projection import Components, project
from eigenfaces.recognition.subspaces import (
    NOBODY,
    Fit,
    Linear,
    RotationInvariant,
    TrainingSet,
    fit_after,
)
from eigenfaces.recognition.subspaces.principal import leaving_out, principal_components, principal_memory

# With one picture of each person the within-person scatter is 0, so this share of the total variance is used instead.
_LEAST_WITHIN = 1e-3
_ROUNDING = 1e-9  # An eigenvalue below this share of the largest is zero.
_NO_VARIATION = 1e-12  # The same for a scatter of float32 coordinates, whose rounding is squared.
_NO_SCATTER = (
    "Each person's pictures are too alike for the fisher method to learn how a face varies. "
    "Raise --ridge, or add different pictures."
)


@dataclass(frozen=True)
class Discriminant(RotationInvariant):
    """PCA to `kept` components, then linear discriminant analysis (LDA), made stable by a `ridge`."""

    kept: int
    ridge: float

    def fit(self, training: TrainingSet) -> Fit[Linear]:
        """The directions in `training` along which people differ most, compared with how each of them varies."""
        sizes = np.bincount(training.people[training.people != NOBODY])
        if np.count_nonzero(sizes) < 2 or sizes.max() < 2:
            raise DataError(
                "The fisher method needs at least 2 people, and 2 or more pictures of at least one of them. "
                "Add pictures, or use another method."
            )
        wanted = replace(
            self,
            kept=training.pca_components or self.kept,
            ridge=self.ridge if training.ridge is None else training.ridge,
        )
        principal = principal_components(training.features, training.drop_first + wanted.kept)
        step = partial(wanted._discriminate, training.drop_first)
        return fit_after([principal], step, training.people, exactly=training.pca_components and not training.ceiling)

    def memory_needed(self, m: int, n: int, components: Components) -> float:
        """About how many bytes (m, n) features take. Nearly all of that is the PCA."""
        return principal_memory(m, n, self.kept)

    def _discriminate(self, dropped: int, pca: Fit[Linear], people: IntArray, exactly: bool = False) -> Fit[Linear]:
        """LDA of the principal components. With `exactly`, it is an error if fewer than `kept` of them can be used."""
        pca = leaving_out(pca, dropped, self.kept)
        within, between = scatters(pca.coordinates, people)
        # LDA divides by the within-person scatter. m pictures of c people vary in at most m − c directions within the
        # people, so without a ridge LDA can use no more components than that.
        count = len(within) if self.ridge else int(np.linalg.matrix_rank(within, hermitian=True, rtol=_NO_VARIATION))
        if not count:
            raise DataError(_NO_SCATTER)
        if exactly and count < self.kept:
            why = "" if self.ridge else " without a ridge (the number of pictures minus the number of people)"
            raise DataError(f"--pca-components {self.kept} is too large. These pictures allow up to {count}{why}.")
        pca, within, between = leaving_out(pca, 0, count), within[:count, :count], between[:count, :count]
        projection, axes = best_ratio(pca.projection, between, within, ridge_for([pca], [within], self.ridge))
        return Fit(projection, project(pca.coordinates, axes))


class Scatters(NamedTuple):
    """Two (d, d) covariance matrices, which add up to that of all the named faces."""

    within: FloatArray  # of the pictures about their person's mean
    between: FloatArray  # of those means


def scatters(coordinates: FloatArray, people: IntArray) -> Scatters:
    """How the (m, d) `coordinates` vary within each of the (m,) `people`, and between them."""
    named = np.flatnonzero(people != NOBODY)
    within = np.zeros((coordinates.shape[1],) * 2)
    if not len(named):
        return Scatters(within, within)
    named = named[np.argsort(people[named], kind="stable")]
    _, starts, owner, sizes = np.unique(people[named], return_index=True, return_inverse=True, return_counts=True)
    rows = coordinates[named]
    means = np.add.reduceat(rows, starts, dtype=np.float64) / sizes[:, None]
    for part in spans(len(rows), 2**13):
        differences = rows[part] - means[owner[part]]
        within += differences.T @ differences
    weighted = (means - sizes @ means / len(rows)) * np.sqrt(sizes)[:, None]
    return Scatters(within / len(rows), weighted.T @ weighted / len(rows))


def ridge_for(fits: Sequence[Fit[Linear]], withins: Sequence[FloatArray], share: float) -> float:
    """The ridge: a `share` of the mean eigenvalue of the (d, d) within-person scatters `withins` of the `fits`.

    A few pictures cannot show every way in which a face varies. Adding this ridge in all directions allows for that.
    """
    least = _LEAST_WITHIN * sum(fit.projection.variances.sum() for fit in fits)
    return share * max(sum(within.trace() for within in withins), least) / sum(map(len, withins))


def best_ratio(principal: Linear, wanted: FloatArray, within: FloatArray, ridge: float) -> tuple[Linear, FloatArray]:
    """Rotate `principal` to the axes w with the largest ratio wᵀ·wanted·w / wᵀ·(within + ridge)·w.

    Both matrices are (d, d). The axes are scaled so that the divisor is 1. Returns the new map, and the (k, d) axes.
    """
    # Once the divisor's matrix is whitened, this is an ordinary eigenvalue problem.
    try:
        whitening = np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(len(within))))
    except np.linalg.LinAlgError as error:
        raise DataError(_NO_SCATTER) from error
    ratios, columns = np.linalg.eigh(whitening @ wanted @ whitening.T)
    columns = whitening.T @ columns
    real = np.flatnonzero(ratios > max(_ROUNDING * ratios[-1], 0))[::-1]
    if not len(real):
        raise DataError("Every person has the same pictures, so they cannot be told apart. Check the labels.")
    variances, axes = ratios[real], columns.T[real].astype(np.float32)
    basis = axes @ principal.basis  # The two steps, as one matrix.
    axes *= fix_signs(basis)[:, None]
    return Linear(principal.mean, variances, variances / variances.sum(), basis), axes
