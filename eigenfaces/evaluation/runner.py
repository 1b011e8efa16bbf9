"""Running every family of recognisers on every fold, with progress reports and an estimate of the time left."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache
from itertools import product
from time import monotonic
from typing import TypeVar

import numpy as np

from eigenfaces.blocks import Rows, ordered_map, report_progress, watching, workers
from eigenfaces.errors import DataError, counted, warn
from eigenfaces.evaluation.dataset import Dataset
from eigenfaces.evaluation.folds import Copies, Fold, Protocol, Spoiling
from eigenfaces.evaluation.grid import Combination, Family
from eigenfaces.evaluation.pairs import Pairs, PairSweep
from eigenfaces.evaluation.results import FoldResult, Result, Settings
from eigenfaces.evaluation.sweep import Outcomes, Sweep
from eigenfaces.images.faces import Faces
from eigenfaces.model.background import space_of
from eigenfaces.recognition.describing import sign
from eigenfaces.recognition.features import Features, kept_if_small
from eigenfaces.recognition.inputs import GreyCrop
from eigenfaces.sources.entries import people_among

Item = TypeVar("Item")

_SIDE_BY_SIDE_PICTURES = 1000  # Folds of so few pictures are too small to fill the cores one at a time.
_MOST_CONDENSED = 5000  # faces; it needs the eigenvectors of a matrix with so many rows
_KEPT_FEATURES = 3  # kinds at a time, each of at most `FEATURE_BYTES`
_LONG_RUN = 600  # seconds; about as long as anybody waits without wondering
_SETTLED = 2  # seconds; the very first steps are slow, and say little of the pace


class Runner:
    """Tests the `families` on data sets of so many `sizes`, and remembers what proved impossible."""

    def __init__(self, families: list[Family], sizes: int) -> None:
        self._families = families
        self._sweeps_left, self._pace = len(families) * sizes, Pace()
        self._impossible: dict[tuple[str, str], tuple[list[str], str]] = {}

    def on_folds(
        self, data: Dataset, protocols: list[Protocol], spoilings: list[Spoiling | None], settings: Settings
    ) -> Iterator[Result]:
        """The results for the folds of the `protocols`. They get thresholds if the `settings` have a rate."""
        copies = Copies.of(data.faces, [f for each in protocols for f in each.folds], spoilings, settings.seed)
        folds = [copies.widened(fold) for protocol in protocols for fold in protocol.folds]
        features_of = self._computing_once(copies.faces)
        for family in self._families:
            recipe, rule, signatures = family.recipe, family.recipe.steps.strangers, None
            background = space_of(data.background, recipe) if data.background else None
            features = features_of(recipe.steps.input, recipe.features)
            if settings.false_match_rate:
                signatures = sign(rule, features_of(recipe.steps.input, rule.looks_at(recipe.features)))
            if not background and isinstance(features, np.ndarray) and _pays_to_condense(features.shape, folds):
                features = recipe.steps.subspace.condensed(features)
            sweep = Sweep(copies.faces, copies.originals, data.units, family, features, signatures, background)
            outcomes = self._run(sweep, family, folds, max(len(fold.train) for fold in folds))
            for place, combination in enumerate(family.combinations):
                remaining = (outcome[place] for outcome in outcomes)
                for split, repeats, own in protocols:
                    about = replace(settings, split=split and str(split), repeats=repeats)
                    for result in self._result(about, combination, [next(remaining) for _ in own]):
                        yield from _parts_of(result, own, spoilings, data.conditions)

    def on_pairs(self, data: Dataset, pairs: Pairs, settings: Settings) -> Iterator[Result]:
        """The results for the `pairs` in the `data`."""
        used, places = np.unique(pairs.pictures, return_inverse=True)
        faces, pairs = data.faces[used], pairs._replace(pictures=places.reshape(-1, 2))
        features_of = self._computing_once(faces)
        for family in self._families:
            features = features_of(family.recipe.steps.input, family.recipe.features)
            background = space_of(data.background, family.recipe) if data.background else None
            sweep = PairSweep(faces, family, features, pairs, background)
            outcomes = self._run(sweep, family, range(pairs.fold.max() + 1), len(faces))
            for place, combination in enumerate(family.combinations):
                yield from self._result(settings, combination, [outcome[place] for outcome in outcomes])

    def report_impossible(self, is_all: bool) -> None:
        """Warn about the combinations that were skipped, or raise if that `is_all` there were."""
        for (name, _), (skipped, reason) in self._impossible.items():
            if is_all:
                raise DataError(reason)
            more = f" and {counted(len(skipped) - 1, 'more combination')}" if len(skipped) > 1 else ""
            warn(f"Skipped {name} ({skipped[0]}){more}: {reason}")

    def _run(
        self, sweep: Callable[[Item], Outcomes], family: Family, folds: Sequence[Item], pictures: int
    ) -> list[Outcomes]:
        stage, start, outcomes = f"Evaluating {family.recipe.method}", monotonic(), []
        side_by_side = pictures <= _SIDE_BY_SIDE_PICTURES and len(folds) > 1
        at_once = min(workers(), len(folds)) if side_by_side else 1
        report_progress(stage, 0, len(folds))
        for outcome in ordered_map(sweep, folds) if side_by_side else self._in_turn(sweep, folds):
            outcomes.append(outcome)
            report_progress(stage, len(outcomes), len(folds))
            self._pace.judge(monotonic() - start, len(outcomes), len(folds) * self._sweeps_left, at_once)
        self._sweeps_left -= 1
        return outcomes

    def _in_turn(self, sweep: Callable[[Item], Outcomes], folds: Sequence[Item]) -> Iterator[Outcomes]:
        for done, fold in enumerate(folds):
            with self._pace.of_stages(times=len(folds) * self._sweeps_left - done):
                outcome = sweep(fold)
            yield outcome

    def _computing_once(self, faces: Faces) -> Callable[[GreyCrop, Features], Rows]:
        @lru_cache(_KEPT_FEATURES)
        def features_of(kind: GreyCrop, features: Features) -> Rows:
            with self._pace.of_stages():
                return kept_if_small(features.rows(kind.of(faces)))

        return features_of

    def _result(self, settings: Settings, combination: Combination, folds: Outcomes) -> Iterator[Result]:
        """The result, unless the `combination` was impossible in one of the `folds`."""
        about = vars(settings) | combination.settings()
        if reason := next((fold for fold in folds if isinstance(fold, str)), None):
            cause = re.sub(r"\d+", "", reason)  # Reasons that differ only in their numbers share a warning.
            skipped, _ = self._impossible.setdefault((about["method"], cause), ([], reason))
            named = {name: about[name] for name in ("split", "metric", "k", "neighbors", "pca_components")}
            skipped.append(", ".join(f"{name} {value}" for name, value in named.items() if value))
        else:
            yield Result(**about, folds=[fold for fold in folds if isinstance(fold, FoldResult)])


def _pays_to_condense(shape: tuple[int, ...], folds: list[Fold]) -> bool:
    """Condensing costs about two fits of all m faces, and the cost of a fit grows with the square of its faces."""
    m, n = shape
    return m <= min(_MOST_CONDENSED, n / 4) and sum(len(fold.train) ** 2 for fold in folds) > 2 * m**2


def _parts_of(
    result: Result, folds: list[Fold], spoilings: list[Spoiling | None], conditions: list[str | None]
) -> Iterator[Result]:
    """A result for each of the `spoilings`: for all the test faces of the `folds`, and for each of their conditions."""
    tags = [np.array([conditions[index] for index in fold.test], object) for fold in folds]
    names = [None, *people_among(tag for each in tags for tag in each)]
    for (level, spoiling), condition in product(enumerate(spoilings), names):
        parts = []
        for whole, own in zip(result.folds, tags, strict=True):
            chosen = np.zeros((len(spoilings), len(own)), bool)  # `Copies.widened` put them in this order.
            chosen[level] = condition is None or own == condition
            parts += [whole.where(chosen.ravel())] if chosen.any() else []
        yield replace(result, spoil=spoiling and str(spoiling), condition=condition, folds=parts)


class Pace:
    """Warns as soon as the steps so far show that a run will be long, and again if the estimate doubles."""

    def __init__(self) -> None:
        self._announced = _LONG_RUN / 2

    def judge(self, seconds: float, done: int, total: int, at_once: int) -> None:
        """Take note that `done` of `total` like steps, so many `at_once`, took so many `seconds`."""
        if done % at_once:  # The others that started with this step are nearly done, and would not be counted.
            return
        left = seconds / done * (total - done)
        if seconds >= _SETTLED and left > 2 * self._announced:
            self._announced = left
            length = f"{left / 3600:.1f} hours" if left > 5400 else f"{left / 60:.0f} minutes"
            warn(f"The run will take about {length} more. To shorten it, use fewer pictures, folds or options.")

    def of_stages(self, times: int = 1) -> AbstractContextManager[None]:
        """Judge by each stage inside the block, whose work is to be done so many `times` in all.

        One fold alone can take hours, and then its end is too late to say so.
        """
        starts: dict[str, float] = {}
        at_once = workers()

        def watch(stage: str, done: int, total: int) -> None:
            if done == 0:
                starts[stage] = monotonic()
            elif stage in starts:
                self.judge(monotonic() - starts[stage], done, total * times, at_once)

        return watching(watch)
