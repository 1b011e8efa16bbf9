"""From features to coordinates. A `Subspace` says how to learn that map, and a `Projection` is the map learnt."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray, Size
from eigenfaces.blocks import MappedRows, Rows, spans
from eigenfaces.errors import NoBasisError
from eigenfaces.pca.eigen import leading_eigenpairs
from eigenfaces.pca.projection import Components, centre, project
from eigenfaces.storage.stored import Stored, fields_of, require

NOBODY = -1
"""The person in a picture that has no name. People are numbered from 0."""

NO_COMPONENTS = "No component is left in which these pictures differ. Add different pictures, or lower --drop-first."

# Calibration repeats a fit without a tenth of the people. In a large gallery that changes little and is costly,
# so each of the two stages of a fit is skipped once it has enough data. PCA needs only many faces. A stage that uses
# the labels needs many people with several pictures: 50,000 give about 80 differences for each of 600 coordinates.
ENOUGH_FACES_FOR_PCA = 20_000
ENOUGH_PEOPLE, ENOUGH_SECOND_PICTURES = 1000, 50_000

_LEAST_VARIANCE = 1e-3  # as a share of the mean, so that a feature that never varies causes no division by 0
_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 256, 2048


class TrainingSet(NamedTuple):
    """The faces that a subspace learns from, and the user's options for it."""

    features: Rows  # (m, n)
    people: IntArray  # (m,)
    size: Size  # of the faces
    components: Components = None  # A subspace may learn more than these.
    drop_first: int = 0  # principal components to leave out
    pca_components: int | None = None  # how many to keep before LDA; None is the method's own number
    ridge: float | None = None  # None is the method's own ridge
    ceiling: bool = False  # whether `pca_components` is only an upper limit


@dataclass(frozen=True)
class Projection(ABC):
    """A learnt map from n features to k components, the most important first. Its fields are what is stored."""

    mean: FloatArray  # (n,) of the training features
    variances: FloatArray  # (k,) of the training faces, along each component
    shares: FloatArray  # (k,) the same, as shares of all their variance

    @abstractmethod
    def project(self, centred: FloatArray) -> FloatArray:
        """The (m, width) coordinates of (m, n) `centred` features."""

    def __len__(self) -> int:
        return len(self.variances)

    def __call__(self, features: Array) -> FloatArray:
        """The (m, width) coordinates of (m, n) `features`."""
        return self.project(centre(features, self.mean))

    @property
    def spreads(self) -> FloatArray:
        """The (width,) standard deviations of the training faces' coordinates."""
        return np.sqrt(self.variances)

    @property
    def width(self) -> int:
        """The number of coordinates: k, unless a component has several."""
        return len(self.spreads)

    def directions(self) -> FloatArray:
        """(k, n) the weight of each feature in each component."""
        raise NoBasisError("This method learns no basis, so it has no components to show.")

    def first(self, count: int) -> Self:
        """The same map with only its first `count` components. A subclass also shortens its own arrays."""
        return replace(self, variances=self.variances[:count], shares=self.shares[:count])

    def over(self, features: Rows, stage: str = "") -> FloatArray:
        """The (m, width) coordinates of (m, n) `features`, a block at a time. `stage` names the progress."""
        return np.asarray(MappedRows(self, features, self.width, step=_ROWS_AT_ONCE, stage=stage))

    def arrays(self) -> dict[str, Any]:
        """The arrays to store, by name."""
        return fields_of(self)

    @staticmethod
    def stored_fields(stored: Stored, n: int, k: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The three fields that every projection has, read from `stored`, for `n` features and `k` components."""
        variances = stored.array("variances", k)
        require((variances > 0).all(), "a variance of the face space is not positive")
        return stored.array("mean", n), variances, stored.array("shares", k)


@dataclass(frozen=True)
class Linear(Projection):
    """The usual projection. Each coordinate is the dot product of the centred features with a row of `basis`."""

    basis: FloatArray  # (k, n)

    def project(self, centred: FloatArray) -> FloatArray:
        """The (m, k) coordinates of (m, n) `centred` features."""
        return project(centred, self.basis)

    def directions(self) -> FloatArray:
        """The (k, n) basis."""
        return self.basis

    def first(self, count: int) -> Self:
        """The same map with only its first `count` components."""
        return replace(super().first(count), basis=self.basis[:count])


Learnt = TypeVar("Learnt", bound=Projection, covariant=True)


@dataclass(frozen=True)
class Fit(Generic[Learnt]):
    """A projection, and where the m training faces lie in it."""

    projection: Learnt
    coordinates: FloatArray  # (m, width)
    refit: Callable[[BoolArray], "Fit[Learnt]"] | None = None  # None if leaving out some faces would change little

    def without(self, held_out: BoolArray) -> "Fit[Learnt]":
        """The fit as if the faces in the (m,) mask `held_out` had never been seen. They still get coordinates.

        This shows a model how strangers behave in its face space.
        """
        return self.refit(held_out) if self.refit else self


def fit_by(learn: Callable[[TrainingSet], Learnt], training: TrainingSet) -> Fit[Learnt]:
    """Apply the function `learn` to `training`. To leave faces out, it is simply applied again."""
    projection = learn(training)
    return Fit(projection, projection.over(training.features), partial(_learn_again, learn, training))


def fit_after(
    earlier: Sequence[Fit[Any]], step: Callable[..., Fit[Learnt]], people: IntArray, **first_time: Any
) -> Fit[Learnt]:
    """Run `step(*earlier, people, **first_time)`. To leave faces out, the `earlier` fits and the step are repeated."""
    return replace(step(*earlier, people, **first_time), refit=partial(_step_again, earlier, step, people))


class Subspace(ABC):
    """A way to learn a `Projection`."""

    needs_shape: ClassVar[bool] = False
    """Whether it relies on how the features are laid out, such as in the rows and columns of a picture."""
    has_components: ClassVar[bool] = True
    """Whether its coordinates come in an order of importance, so that one can keep or drop the first few."""
    usual_components: ClassVar[int | None] = None
    """The most components to use if no number is asked for. None is all that were learnt."""

    @abstractmethod
    def fit(self, training: TrainingSet) -> Fit[Projection]:
        """Learn from `training`."""

    def restore(self, stored: Stored, size: Size, n: int, k: int) -> Projection:
        """The projection in `stored`, from the `n` features of faces of `size` to `k` components. Most are linear."""
        return Linear(*Linear.stored_fields(stored, n, k), stored.array("basis", k, n))

    def condensed(self, features: Array) -> Array:
        """A smaller array that gives the same fit as the (m, n) `features`, for any subset of them, if there is one."""
        return features

    def memory_needed(self, m: int, n: int, components: Components) -> float:
        """About how many bytes learning `components` from (m, n) features takes, beside the features."""
        return 12.0 * m * n  # three float32 copies of coordinates that are as long as the features


def _learn_again(learn: Callable[[TrainingSet], Learnt], training: TrainingSet, held_out: BoolArray) -> Fit[Learnt]:
    seen = np.flatnonzero(~held_out)
    projection = learn(training._replace(features=training.features[seen], people=training.people[seen]))
    return Fit(projection, projection.over(training.features))


def _step_again(
    earlier: Sequence[Fit[Any]], step: Callable[..., Fit[Learnt]], people: IntArray, held_out: BoolArray
) -> Fit[Learnt]:
    return step(*(fit.without(held_out) for fit in earlier), np.where(held_out, NOBODY, people))


def condense(features: Array) -> FloatArray:
    """(m, m) rows that lie exactly as far from each other as the (m, n) `features` do.

    m faces span at most m directions, however many features they have. Rotating the axes into those directions changes
    no distance, so all the folds of an experiment can share the result without learning about their test faces.
    """
    gram = np.zeros((len(features),) * 2)
    for part in spans(features.shape[1], _COLUMNS_AT_ONCE):
        columns = features[:, part] - features[:, part].mean(axis=0, dtype=np.float64)
        gram += columns @ columns.T
    squares, vectors = leading_eigenpairs(gram, len(gram))
    return np.ascontiguousarray(vectors.T * np.sqrt(np.maximum(squares, 0)), np.float32)


class RotationInvariant(Subspace, ABC):
    """A subspace whose coordinates stay the same, apart from their signs, if the features are shifted or rotated."""

    def condensed(self, features: Array) -> FloatArray:
        """The (m, n) `features` as (m, m)."""
        return condense(features)


@dataclass(frozen=True)
class Identity(Projection):
    """The map that changes nothing. It only records the variances, which some metrics need."""

    @classmethod
    def of(cls, features: FloatArray) -> Self:
        """The map for (m, n) training `features`, with their variances."""
        mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        blocks = (features[part] - mean for part in spans(len(features), 256))
        variances = np.sum([np.einsum("ij,ij->j", block, block) for block in blocks], axis=0) / len(features)
        variances = np.maximum(variances, _LEAST_VARIANCE * variances.mean() or 1, dtype=np.float64)
        return cls(np.zeros_like(mean), variances, variances / variances.sum())

    def project(self, centred: FloatArray) -> FloatArray:
        """The first k of the (m, n) `centred` features, without copying them."""
        return centred[:, : len(self)].astype(np.float32, copy=False)

    def __call__(self, features: Array) -> FloatArray:
        """The same for any `features`, because there is no mean to subtract."""
        return self.project(features)


class Unprojected(Subspace):
    """No subspace at all: the features themselves are the coordinates."""

    has_components = False

    def fit(self, training: TrainingSet) -> Fit[Projection]:
        """The features in `training`, as they are."""
        features = np.asarray(training.features)
        return Fit(Identity.of(features), features.astype(np.float32, copy=False))

    def restore(self, stored: Stored, size: Size, n: int, k: int) -> Identity:
        """The map of `n` features in `stored`."""
        return Identity(*Identity.stored_fields(stored, n, k))

    def memory_needed(self, m: int, n: int, components: Components) -> float:
        """About how many bytes (m, n) features take, as five copies in float32 for the gallery and its indexes."""
        return 20.0 * m * n
