"""Running every family of recognisers on every fold, with progress reports and an estimate of the time left."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from time import monotonic
from typing import Any, TypeAlias

import numpy as np

from eigenfaces.blocks import Rows, ordered_map, report_progress, watching, workers
from eigenfaces.errors import DataError, counted, warn
from eigenfaces.evaluation.dataset import Dataset
from eigenfaces.evaluation.folds import Copies, Fold, SplitFolds, Spoiling
from eigenfaces.evaluation.grid import Combination, Family
from eigenfaces.evaluation.pairs import PairList, sweep_pairs
from eigenfaces.evaluation.results import FoldResult, Result, Settings
from eigenfaces.evaluation.sweep import ResultsOrReasons, Sweep
from eigenfaces.images.faces import Faces
from eigenfaces.model.background import space_of
from eigenfaces.recognition.features import Features, kept_if_small
from eigenfaces.recognition.recipe import sign
from eigenfaces.sources.entries import people_among

_FoldTest: TypeAlias = Callable[[Any], ResultsOrReasons]

_PARALLEL_FOLD_PICTURES = 1000  # A fold this small cannot keep all the cores busy, so several run at once.
_MOST_CONDENSED = 5000  # faces; condensing the features of m faces needs the eigenvectors of an m × m matrix
_KEPT_FEATURES = 3  # how many kinds of features stay in memory for later families
_LONG_RUN = 600  # seconds; a run that will take longer than this gets a warning
_WARM_UP = 2  # seconds; the first steps are slower than the rest, so no estimate is made before this


class Runner:
    """Tests the `families` on one data set for each of the `sizes`, and records the combinations that fail."""

    def __init__(self, families: list[Family], sizes: int) -> None:
        self._families = families
        self._sweeps_left, self._pace = len(families) * sizes, Pace()
        # For each method and cause: the combinations that were skipped, and the reason to show.
        self._impossible: dict[tuple[str, str], tuple[list[str], str]] = {}

    def on_folds(
        self, data: Dataset, splits: list[SplitFolds], spoilings: list[Spoiling | None], settings: Settings
    ) -> Iterator[Result]:
        """Test on the folds of the `splits`. Faces are rejected only if the `settings` have a false match rate."""
        folds = [fold for each in splits for fold in each.folds]
        copies = Copies.of(data, folds, spoilings, settings.seed)
        # Each fold tests its faces once for every spoiling, so that one fit serves them all.
        folds = [Fold(train, copies.positions[:, test].ravel()) for train, test in folds]
        features_of = self._feature_cache(copies.faces)
        for family in self._families:
            recipe, rule, signatures = family.recipe, family.recipe.steps.strangers, None
            background = space_of(data.background, recipe) if data.background else None
            features = features_of(recipe.features)
            if settings.false_match_rate:
                signatures = sign(rule, features_of(rule.looks_at(recipe.features)))
            if not background and isinstance(features, np.ndarray) and _pays_to_condense(features.shape, folds):
                features = recipe.steps.subspace.condensed(features)
            sweep = Sweep(copies, family, features, signatures, background)
            for combination, outcomes in self._run(sweep, family, folds, max(len(fold.train) for fold in folds)):
                remaining = iter(outcomes)
                for split, repeats, own in splits:
                    about = replace(settings, split=split and str(split), repeats=repeats)
                    if result := self._result(about, combination, [next(remaining) for _ in own]):
                        yield from _split_by_test(result, own, spoilings, data.conditions)

    def on_pairs(self, data: Dataset, pairs: PairList, settings: Settings) -> Iterator[Result]:
        """Test on the `pairs` of faces in `data`."""
        used, places = np.unique(pairs.pictures, return_inverse=True)
        faces, pairs = data.faces[used], pairs._replace(pictures=places.reshape(-1, 2))
        features_of = self._feature_cache(faces)
        for family in self._families:
            features = features_of(family.recipe.features)
            background = space_of(data.background, family.recipe) if data.background else None
            sweep = partial(sweep_pairs, faces, family, features, pairs, background)
            for combination, outcomes in self._run(sweep, family, range(pairs.fold.max() + 1), len(faces)):
                if result := self._result(settings, combination, outcomes):
                    yield result

    def report_impossible(self, is_all: bool) -> None:
        """Warn about the combinations that were skipped. If all of them were (`is_all`), raise an error instead."""
        for (name, _), (skipped, reason) in self._impossible.items():
            if is_all:
                raise DataError(reason)
            more = f" and {counted(len(skipped) - 1, 'more combination')}" if len(skipped) > 1 else ""
            warn(f"Skipped {name} ({skipped[0]}){more}: {reason}")

    def _run(
        self, sweep: _FoldTest, family: Family, folds: Sequence[Any], pictures: int
    ) -> Iterator[tuple[Combination, ResultsOrReasons]]:
        """Call `sweep` on all the `folds`, and return each combination with its outcome in each fold."""
        stage, start, outcomes = f"Evaluating {family.recipe.method}", monotonic(), []
        in_parallel = pictures <= _PARALLEL_FOLD_PICTURES and len(folds) > 1
        at_once = min(workers(), len(folds)) if in_parallel else 1
        report_progress(stage, 0, len(folds))
        for outcome in ordered_map(sweep, folds) if in_parallel else self._one_by_one(sweep, folds):
            outcomes.append(outcome)
            report_progress(stage, len(outcomes), len(folds))
            self._pace.judge(monotonic() - start, len(outcomes), len(folds) * self._sweeps_left, at_once)
        self._sweeps_left -= 1
        return zip(family.combinations, map(list, zip(*outcomes, strict=True)), strict=True)

    def _one_by_one(self, sweep: _FoldTest, folds: Sequence[Any]) -> Iterator[ResultsOrReasons]:
        for done, fold in enumerate(folds):
            with self._pace.watching_stages(times=len(folds) * self._sweeps_left - done):
                outcome = sweep(fold)
            yield outcome

    def _feature_cache(self, faces: Faces) -> Callable[[Features], Rows]:
        @lru_cache(_KEPT_FEATURES)
        def features_of(features: Features) -> Rows:
            with self._pace.watching_stages():
                return kept_if_small(features.of(faces))

        return features_of

    def _result(self, settings: Settings, combination: Combination, folds: ResultsOrReasons) -> Result | None:
        """Pool the `folds` into a result. If the `combination` failed in any of them, record why and return None."""
        about = vars(settings) | combination.settings()
        if reason := next((fold for fold in folds if isinstance(fold, str)), None):
            cause = re.sub(r"\d+", "", reason)  # Reasons that differ only in their numbers share a warning.
            skipped, _ = self._impossible.setdefault((about["method"], cause), ([], reason))
            named = {name: about[name] for name in ("split", "metric", "k", "neighbors", "pca_components")}
            skipped.append(", ".join(f"{name} {value}" for name, value in named.items() if value))
            return None
        return Result(**about, folds=[fold for fold in folds if isinstance(fold, FoldResult)])


def _pays_to_condense(shape: tuple[int, ...], folds: list[Fold]) -> bool:
    """Whether to shorten the (m, n) features first. That costs two fits, and a fit's cost grows with m squared."""
    m, n = shape
    return m <= min(_MOST_CONDENSED, n / 4) and sum(len(fold.train) ** 2 for fold in folds) > 2 * m**2


def _split_by_test(
    result: Result, folds: list[Fold], spoilings: list[Spoiling | None], conditions: list[str | None]
) -> Iterator[Result]:
    """Divide a `result` by spoiling, and then into a row for all the test faces and a row for each condition."""
    tags = [np.array([conditions[index] for index in fold.test], object) for fold in folds]
    names = [None, *people_among(tag for each in tags for tag in each)]
    for (level, spoiling), condition in product(enumerate(spoilings), names):
        parts = []
        for whole, own in zip(result.folds, tags, strict=True):
            chosen = np.zeros((len(spoilings), len(own)), bool)  # The tests are in order of spoiling.
            chosen[level] = condition is None or own == condition
            if chosen.any():
                parts.append(whole.where(chosen.ravel()))
        yield replace(result, spoil=spoiling and str(spoiling), condition=condition, folds=parts)


class Pace:
    """Warns as soon as the steps so far show that a run will be long, and again if the estimate doubles."""

    def __init__(self) -> None:
        self._announced = _LONG_RUN / 2

    def judge(self, seconds: float, done: int, total: int, at_once: int) -> None:
        """Estimate the time left, given that `done` of `total` equal steps took `seconds`, running `at_once`."""
        if done % at_once:  # Wait for the steps that started together with this one, or the estimate would be too long.
            return
        left = seconds / done * (total - done)
        if seconds >= _WARM_UP and left > 2 * self._announced:
            self._announced = left
            length = f"{left / 3600:.1f} hours" if left > 5400 else f"{left / 60:.0f} minutes"
            warn(f"The run will take about {length} more. To shorten it, use fewer pictures, folds or options.")

    def watching_stages(self, times: int = 1) -> AbstractContextManager[None]:
        """Estimate from the progress reports inside the block, whose work will be done `times` times in all.

        A single fold can take hours, so the warning must not wait for the fold to end.
        """
        starts: dict[str, float] = {}
        at_once = workers()

        def watch(stage: str, done: int, total: int) -> None:
            if done == 0:
                starts[stage] = monotonic()
            elif stage in starts:
                self.judge(monotonic() - starts[stage], done, total * times, at_once)

        return watching(watch)
