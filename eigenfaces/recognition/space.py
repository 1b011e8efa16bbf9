"""Learning the space in which faces are compared: PCA of the features, then what the labels teach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.blocks import MappedRows, Rows, spans
from eigenfaces.errors import DataError
from eigenfaces.pca import PCA
from eigenfaces.pca.checks import Components, count_components
from eigenfaces.pca.eigen import Eigenpairs
from eigenfaces.pca.solvers import fix_signs
from eigenfaces.recognition.recipe import Method, Recipe
from eigenfaces.recognition.search import Metric

FEATURE_BYTES = 600 * 2**20
"""Features up to this size are computed once and kept. Larger ones are computed again in each pass."""

# Up to this many pictures every component is kept at first, so that a refit without some of them is exact.
_LOSSLESS_PICTURES = 1000


@dataclass(frozen=True)
class Projection:
    """A linear map from n features to k coordinates. Each coordinate sees one part of the features."""

    mean: FloatArray  # (n,)
    bases: tuple[FloatArray, ...]  # (kᵢ, nᵢ) for each part
    part: IntArray  # (k,) the part that each coordinate comes from
    variances: FloatArray  # (k,) of the training faces' coordinates
    shares: FloatArray  # (k,) the same, as shares of all the variance

    def __len__(self) -> int:
        return len(self.part)

    def __call__(self, features: Array) -> FloatArray:
        centred = np.subtract(features, self.mean, dtype=np.float32)
        codes = np.empty((len(features), len(self)), np.float32)
        for index, (basis, columns) in enumerate(zip(self.bases, self.columns, strict=True)):
            codes[:, self.part == index] = centred[:, columns] @ basis.T
        return codes

    def squares(self, features: Array) -> FloatArray:
        """The (m,) squared distances from the mean, in all directions."""
        centred = np.subtract(features, self.mean, dtype=np.float32)
        return np.vecdot(centred, centred)

    @property
    def columns(self) -> list[slice]:
        return _slices([basis.shape[1] for basis in self.bases])

    def first(self, count: int) -> "Projection":
        part = self.part[:count]
        bases = tuple(basis[: np.count_nonzero(part == index)] for index, basis in enumerate(self.bases))
        return Projection(self.mean, bases, part, self.variances[:count], self.shares[:count])

    def metric(self, name: str) -> Metric:
        return Metric(name, np.sqrt(self.variances))

    def over(self, rows: Rows, stage: str = "") -> FloatArray:
        """The coordinates of any number of rows, a block at a time."""
        return np.asarray(MappedRows(self, rows, len(self), step=256, stage=stage))

    def over_with_squares(self, rows: Rows, stage: str = "") -> tuple[FloatArray, FloatArray]:
        """`over` and `squares` in one pass."""
        both = np.asarray(MappedRows(self._with_squares, rows, len(self) + 1, step=256, stage=stage))
        return both[:, :-1], both[:, -1]

    def _with_squares(self, features: Array) -> FloatArray:
        return np.c_[self(features), self.squares(features)]


class Analysis:
    """The principal components of (m, n) features, from which spaces are learnt without the features."""

    def __init__(self, features: Rows, people: IntArray, recipe: Recipe) -> None:
        self.people, self.recipe = people, recipe
        count, width = features.shape
        if count < 2:
            raise DataError(f"A face space needs at least 2 pictures, not {count}. Add more.")
        if recipe.steps.discriminant:
            _require_classes(people)
        features = kept_if_small(features)
        wanted = None if count <= _LOSSLESS_PICTURES else _principal_components(recipe)
        fits = [PCA(wanted).fit_up_to(_columns(features, part)) for part in spans(width, width // recipe.steps.parts)]
        variances = np.concatenate([fit.explained_variance_ for fit in fits]).astype(np.float64)
        self._total_variance = sum(fit.total_variance_ for fit in fits)
        self._principal = Projection(
            np.concatenate([fit.mean_ for fit in fits]),
            tuple(fit.components_ for fit in fits),
            np.repeat(np.arange(len(fits)), [fit.n_components_ for fit in fits]),
            variances,
            variances / self._total_variance,
        )
        self.scores, squares = self._principal.over_with_squares(features, "Projecting")
        self.outside = np.maximum(squares - np.vecdot(self.scores, self.scores), 0)  # what the scores miss

    @cached_property
    def whole(self) -> Projection:
        """From scores to the space that all of the pictures teach."""
        principal = self._principal
        axes: list[Eigenpairs] = [(principal.variances[part], np.eye(part.stop - part.start)) for part in self._parts]
        return _learn(self.scores, self.people, axes, self._parts, self.recipe, self._total_variance)

    def without(self, held_out: Array) -> Projection:
        """From scores to the space that is learnt when the pictures in the (m,) mask are never seen."""
        scores = self.scores[~held_out]
        axes = [_axes(_covariance(scores[:, part])) for part in self._parts]
        return _learn(scores, self.people[~held_out], axes, self._parts, self.recipe, self._total_variance)

    def count(self, components: Components, ceiling: bool = False) -> int:
        """How many coordinates of the whole space `components` stands for."""
        if components is None and self.recipe.steps.ridge is None:
            components, ceiling = self.recipe.steps.kept, True
        if ceiling and isinstance(components, int):
            components = min(components, len(self.whole))
        return count_components(components, self.whole.shares, f"the {self.recipe.method} space of these pictures")

    def projection(self, count: int) -> tuple[Projection, FloatArray]:
        """From features to the first `count` coordinates of the whole space, and the training faces' codes."""
        learnt = self.whole.first(count)
        bases = tuple(mix @ basis for mix, basis in zip(learnt.bases, self._principal.bases, strict=True))
        codes = learnt.over(self.scores)
        for index, basis in enumerate(bases):
            codes[:, learnt.part == index] *= fix_signs(basis)
        mean = self._principal.mean + np.concatenate(
            [learnt.mean[part] @ basis for part, basis in zip(self._parts, self._principal.bases, strict=True)]
        )
        return replace(learnt, mean=mean, bases=bases), codes

    @property
    def _parts(self) -> list[slice]:
        return _slices([len(basis) for basis in self._principal.bases])


def kept_if_small(features: Rows) -> Rows:
    small = isinstance(features, MappedRows) and 4 * features.shape[0] * features.shape[1] <= FEATURE_BYTES
    return np.asarray(features) if small else features


def number_people(labels: Sequence[str | None], names: Sequence[str]) -> IntArray:
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(label, -1) for label in labels], int)


def _principal_components(recipe: Recipe) -> Components:
    """How many principal components of each part the recipe can use."""
    wanted = recipe.components
    if recipe.steps.ridge is not None or wanted is None:
        return recipe.steps.kept + recipe.drop_first
    if isinstance(wanted, int):
        return wanted + recipe.drop_first
    return None if recipe.drop_first else wanted


def _slices(lengths: list[int]) -> list[slice]:
    return [slice(start, end) for start, end in pairwise(accumulate(lengths, initial=0))]


def _columns(rows: Rows, part: slice) -> Rows:
    if isinstance(rows, MappedRows):
        return replace(rows, function=partial(_sliced, rows.function, part), width=part.stop - part.start, stage="")
    return rows[:, part]


def _sliced(function: Callable[[Array], Array], part: slice, block: Array) -> Array:
    return function(block)[:, part]


def _require_classes(people: IntArray) -> None:
    sizes = np.bincount(people[people >= 0])
    if np.count_nonzero(sizes) < 2 or sizes.max() < 2:
        raise DataError(
            "The fisher method needs at least 2 people, and 2 or more pictures of somebody, to learn how a face "
            "varies. Add pictures, or use gabor or eigen."
        )


def _learn(
    scores: FloatArray,
    people: IntArray,
    axes: list[Eigenpairs],
    parts: list[slice],
    recipe: Recipe,
    total_variance: float,
) -> Projection:
    """The space that (m, d) scores teach, given each part's variances and principal axes."""
    method, dropped = recipe.steps, recipe.drop_first
    chosen = slice(dropped, None if method.ridge is None else dropped + method.kept)
    total_variance -= sum(variances[:dropped].sum() for variances, _ in axes)
    axes = [(variances[chosen], basis[chosen]) for variances, basis in axes]
    if not all(len(variances) for variances, _ in axes):
        raise DataError(f"Nothing is left after dropping the first {dropped} components. Drop fewer.")
    if method.ridge is not None:
        axes = _discriminate([scores[:, part] for part in parts], people, axes, method)
        total_variance = sum(variances.sum() for variances, _ in axes)
    variances = np.concatenate([variances for variances, _ in axes])
    part = np.repeat(np.arange(len(axes)), [len(variances) for variances, _ in axes])
    order = np.argsort(-variances, kind="stable")
    mean = scores.mean(axis=0, dtype=np.float64).astype(np.float32)
    bases = tuple(basis.astype(np.float32) for _, basis in axes)
    return Projection(mean, bases, part[order], variances[order], variances[order] / total_variance)


def _discriminate(
    scores: list[FloatArray], people: IntArray, axes: list[Eigenpairs], method: Method
) -> list[Eigenpairs]:
    """Shrink the directions in which one person's pictures differ, then sort by what variance is left."""
    scatters = [_scatters(part, people) for part in scores]
    withins = [basis @ within @ basis.T for (_, basis), (within, _) in zip(axes, scatters, strict=True)]
    dimensions = sum(len(within) for within in withins)
    # With one picture each there is no scatter; the floor then leaves the principal components as they are.
    floor = 1e-3 * sum(variances.sum() for variances, _ in axes)
    ridge = (method.ridge or 0) * max(sum(within.trace() for within in withins), floor) / dimensions
    result = []
    for (variances, basis), within, (_, between) in zip(axes, withins, scatters, strict=True):
        whiten = np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(len(within))))
        spread = basis @ between @ basis.T if method.discriminant else np.diag(variances)
        spreads, turn = _axes(whiten @ spread @ whiten.T)
        if not len(spreads):
            raise DataError("These people's pictures are the same, so nothing tells them apart. Check the names.")
        result.append((spreads, turn @ whiten @ basis))
    return result


def _scatters(scores: FloatArray, people: IntArray) -> tuple[FloatArray, FloatArray]:
    """The (d, d) covariances of the pictures about their person's mean, and of those means."""
    named = np.flatnonzero(people >= 0)
    width = scores.shape[1]
    within = np.zeros((width, width))
    if not len(named):
        return within, within
    named = named[np.argsort(people[named], kind="stable")]
    _, starts, owner, sizes = np.unique(people[named], return_index=True, return_inverse=True, return_counts=True)
    rows = scores[named]
    means = np.add.reduceat(rows, starts, dtype=np.float64) / sizes[:, None]
    for part in spans(len(rows), 2**13):
        residuals = rows[part] - means[owner[part]]
        within += residuals.T @ residuals
    weighted = (means - sizes @ means / len(rows)) * np.sqrt(sizes)[:, None]
    return within / len(rows), weighted.T @ weighted / len(rows)


def _covariance(scores: FloatArray) -> FloatArray:
    mean = scores.mean(axis=0, dtype=np.float64)
    blocks = (scores[part] - mean for part in spans(len(scores), 2**13))
    return sum(block.T @ block for block in blocks) / max(1, len(scores) - 1)  # type: ignore[return-value]


def _axes(covariance: FloatArray) -> Eigenpairs:
    """The variances that are not zero, largest first, and their axes as rows."""
    variances, axes = np.linalg.eigh(covariance)
    real = np.flatnonzero(variances > max(1e-9 * variances[-1], 0))[::-1]
    return variances[real], axes.T[real]
