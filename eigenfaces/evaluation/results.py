"""What an experiment found for one combination of options."""

import statistics
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.evaluation.measures import Roc, confusion_matrix, cumulative_match
from eigenfaces.pca.checks import Components
from eigenfaces.recognition.gallery import SHORTLIST
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.sources.entries import natural_key


class Combination(NamedTuple):
    """One choice of each option that an experiment can vary."""

    method: str
    metric: str
    k: Components
    neighbors: int

    def applied_to(self, recipe: Recipe) -> Recipe:
        """`recipe` with this combination's metric and number of components."""
        return replace(recipe, components=self.k, metric=self.metric)


class Prediction(NamedTuple):
    """The answer for one test picture."""

    path: str
    label: str
    known: bool  # False for a stranger
    nearest: str
    status: str | None  # None where no threshold was calibrated
    distance: float
    true_rank: int | None


class PairPrediction(NamedTuple):
    """The answer for one pair of pictures."""

    first: str
    second: str
    same: bool
    predicted: bool
    distance: float


@dataclass(frozen=True)
class FoldResult:
    """What one combination gave on one fold."""

    components: int
    accuracy: float | None  # None if only strangers were tested
    genuine: FloatArray
    impostor: FloatArray
    predictions: list[Prediction] = field(default_factory=list)
    pairs: list[PairPrediction] = field(default_factory=list)


class Result:
    """One combination over all folds. Rates are from 0 to 1, and None where the experiment cannot give them."""

    def __init__(self, combination: Combination, folds: list[FoldResult]) -> None:
        self.method, self.metric, self.k, self.neighbors = combination
        self.folds = folds
        self.components = statistics.mode(fold.components for fold in folds)
        accuracies = [fold.accuracy for fold in folds if fold.accuracy is not None]
        self.accuracy = statistics.fmean(accuracies) if accuracies else None
        self.std = statistics.pstdev(accuracies) if accuracies else None
        self.predictions = [prediction for fold in folds for prediction in fold.predictions]
        self._known = [prediction for prediction in self.predictions if prediction.known]
        judged = [prediction for prediction in self.predictions if prediction.status]
        self.known_named = _share([p.status == "match" and p.nearest == p.label for p in judged if p.known])
        self.wrongly_named = _share([p.status == "match" and p.nearest != p.label for p in judged if p.known])
        self.strangers_named = _share([p.status == "match" for p in judged if not p.known])

    def __repr__(self) -> str:
        return f"Result({', '.join(f'{name}={value!r}' for name, value in self.row().items())})"

    def row(self) -> dict[str, Any]:
        """The settings and figures, as `eigenfaces evaluate` prints them."""
        names = "method metric components neighbors accuracy std known_named wrongly_named strangers_named"
        return {name: getattr(self, name) for name in names.split()} | {
            "eer": self.roc.equal_error_rate if self.roc else None,
            "auc": self.roc.area if self.roc else None,
            "folds": len(self.folds),
            "tested": sum(len(fold.predictions) + len(fold.pairs) for fold in self.folds),
        }

    @cached_property
    def roc(self) -> Roc | None:
        """Of the distances to the right person and to others; for pairs, of the two kinds of pair."""
        genuine = np.concatenate([fold.genuine for fold in self.folds])
        impostor = np.concatenate([fold.impostor for fold in self.folds])
        return Roc.of(genuine, impostor) if len(genuine) and len(impostor) else None

    @property
    def cmc(self) -> FloatArray:
        """The share of known people's pictures whose person is among the nearest 1, 2, ... 30."""
        ranks = np.array([prediction.true_rank for prediction in self._known], int)
        return cumulative_match(ranks, SHORTLIST) if len(ranks) else np.empty(0)

    def per_person(self) -> list[dict[str, Any]]:
        """For each known person, how many pictures were tested and right, and whom they were most taken for."""
        answers: dict[str, Counter[str]] = {}
        for prediction in self._known:
            answers.setdefault(prediction.label, Counter())[prediction.nearest] += 1
        return [
            {
                "person": person,
                "tested": counts.total(),
                "right": counts[person],
                "accuracy": counts[person] / counts.total(),
                "taken_for": next((name for name, _ in counts.most_common() if name != person), None),
            }
            for person, counts in sorted(answers.items(), key=lambda item: natural_key(item[0]))
        ]

    def confusion(self) -> tuple[list[str], IntArray]:
        """The people, and counts with a row for each true person and a column for each nearest one."""
        people = sorted({name for p in self._known for name in (p.label, p.nearest)}, key=natural_key)
        number = {name: index for index, name in enumerate(people)}
        truth, answers = (
            np.array([number[getattr(p, side)] for p in self._known], int) for side in ("label", "nearest")
        )
        return people, confusion_matrix(truth, answers, len(people))


def _share(outcomes: list[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None
