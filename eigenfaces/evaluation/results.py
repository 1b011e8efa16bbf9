"""What an experiment found for one combination of options."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray, IntArray
from eigenfaces.evaluation.measures import Roc, confusion_matrix, cumulative_match
from eigenfaces.evaluation.settings import RECOGNISER, TASK, Settings
from eigenfaces.evaluation.uncertainty import USUAL_CORRELATION, accuracy_interval, standard_error
from eigenfaces.recognition.gallery import SHORTLIST
from eigenfaces.sources.entries import natural_key

_FIGURES = (
    *("method", "metric", "components", "neighbors", "accuracy", "std"),
    *("known_named", "wrongly_named", "strangers_named", "eer", "auc", "folds", "tested"),
    *("correct", "ci_low", "ci_high", "condition", "strangers", "standard_error"),
)
_LAST = ("false_accepts", "false_rejects", "aligned", "skipped")  # New fields go last, so no CSV column moves.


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


class Trial(NamedTuple):
    """One test that counts towards the accuracy."""

    subject: str  # the picture or the pair
    unit: str  # Trials of one unit are not independent: a person, a group, or a fold of pairs.
    right: bool


@dataclass(frozen=True)
class FoldResult:
    """What one combination gave on the q tests of one fold."""

    components: int
    units: list[str]  # (q,) as in `Trial`
    genuine: FloatArray  # (q,) distances within a person; NaN where a test has none
    impostor: FloatArray  # (q, i) distances between people; NaN likewise
    predictions: list[Prediction] = field(default_factory=list)
    pairs: list[PairPrediction] = field(default_factory=list)

    @property
    def trials(self) -> list[Trial]:
        """The pairs, or the pictures of known people."""
        if self.pairs:
            tests = zip(self.pairs, self.units, strict=True)
            return [Trial(f"{p.first}\n{p.second}", unit, p.same == p.predicted) for p, unit in tests]
        answers = zip(self.predictions, self.units, strict=True)
        return [Trial(p.path, unit, p.nearest == p.label) for p, unit in answers if p.known]

    @property
    def accuracy(self) -> float | None:
        """None if only strangers were tested."""
        return _share([trial.right for trial in self.trials])

    def at(self, threshold: float) -> "FoldResult":
        """The same tests, decided by whether the distance is within this `threshold`."""
        statuses = ["match" if each.distance <= threshold else "unknown" for each in self.predictions]
        predictions = [each._replace(status=status) for each, status in zip(self.predictions, statuses, strict=True)]
        pairs = [each._replace(predicted=each.distance <= threshold) for each in self.pairs]
        return replace(self, predictions=predictions, pairs=pairs)

    def where(self, chosen: BoolArray) -> "FoldResult":
        """Only the predictions under the (q,) mask `chosen`."""
        units, predictions = list(compress(self.units, chosen)), list(compress(self.predictions, chosen))
        return replace(
            self, units=units, genuine=self.genuine[chosen], impostor=self.impostor[chosen], predictions=predictions
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Settings):
    """One combination of `Settings`, over all `folds`. Rates are from 0 to 1, and None where there is none to give."""

    folds: list[FoldResult]
    condition: str | None = None  # None for all the test pictures

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in (*RECOGNISER, *TASK, "accuracy", "ci_low", "ci_high")}
        return f"Result({', '.join(f'{name}={value!r}' for name, value in shown.items() if value is not None)})"

    def row(self) -> dict[str, Any]:
        """The figures and every setting, as `eigenfaces evaluate` prints them."""
        names = (*_FIGURES, *(each.name for each in fields(Settings) if each.name not in _LAST), *_LAST)
        return {name: len(self.folds) if name == "folds" else getattr(self, name) for name in names}

    def at(self, fixed: float | None) -> "Result":
        """The same experiment, had one `fixed` threshold decided every test. None leaves that to the method's rule."""
        if fixed is None:
            return replace(self, threshold="auto")
        folds = [fold.at(fixed) for fold in self.folds]
        return replace(self, threshold=fixed if fixed < np.inf else "none", false_match_rate=None, folds=folds)

    @property
    def components(self) -> int:
        """How many were used, in most folds."""
        return statistics.mode(fold.components for fold in self.folds)

    @cached_property
    def predictions(self) -> list[Prediction]:
        """The answers in all folds."""
        return [prediction for fold in self.folds for prediction in fold.predictions]

    @cached_property
    def trials(self) -> list[Trial]:
        """All the tests but those of strangers."""
        return [trial for fold in self.folds for trial in fold.trials]

    @property
    def tested(self) -> int:
        """The number of tests, those of `strangers` included."""
        return sum(len(fold.units) for fold in self.folds)

    @property
    def strangers(self) -> int:
        """The number of tests of people who were not trained on."""
        return self.tested - len(self.trials)

    @property
    def correct(self) -> int:
        """The number of tests in which the right person came first, or the pair was decided rightly."""
        return sum(trial.right for trial in self.trials)

    @property
    def accuracy(self) -> float | None:
        """`correct` over the tests that are not of strangers."""
        return self.correct / len(self.trials) if self.trials else None

    @property
    def ci_low(self) -> float | None:
        """The lower end of the 95% interval for the accuracy."""
        return self._interval[0]

    @property
    def ci_high(self) -> float | None:
        """Its upper end."""
        return self._interval[1]

    @property
    def correlation(self) -> float:
        """What is assumed between two trials of one unit. A fold of pairs is many people, so it has none."""
        return 0 if self.folds[0].pairs else USUAL_CORRELATION

    @property
    def std(self) -> float | None:
        """The standard deviation of the folds' accuracies. One fold has none, nor have those of leave-one-out."""
        return float(self._accuracies.std()) if len(self._accuracies) > 1 and self.split != "loo" else None

    @property
    def standard_error(self) -> float | None:
        """That of the accuracy on pairs. Other folds share their people, so theirs would be too small."""
        return standard_error(self._accuracies) if self.folds[0].pairs else None

    @property
    def known_named(self) -> float | None:
        """The share of known people's pictures that get the right name."""
        return _share([p.status == "match" and p.nearest == p.label for p in self._known if p.status])

    @property
    def wrongly_named(self) -> float | None:
        """The share of them that get a wrong one."""
        return _share([p.status == "match" and p.nearest != p.label for p in self._known if p.status])

    @property
    def strangers_named(self) -> float | None:
        """The share of strangers' pictures that get a name."""
        return _share([p.status == "match" for p in self.predictions if p.status and not p.known])

    @property
    def false_accepts(self) -> int | None:
        """How many pictures got a name that is not theirs, strangers' or not; or pairs of two people matched."""
        decided = [p.status == "match" and p.nearest != p.label for p in self.predictions if p.status]
        decided += [pair.predicted and not pair.same for fold in self.folds for pair in fold.pairs]
        return sum(decided) if decided else None

    @property
    def false_rejects(self) -> int | None:
        """How many pictures of known people got no name; or pairs of one person did not match."""
        decided = [p.status != "match" for p in self._known if p.status]
        decided += [pair.same and not pair.predicted for fold in self.folds for pair in fold.pairs]
        return sum(decided) if decided else None

    @cached_property
    def roc(self) -> Roc | None:
        """Of the distances to the right person and to others; for pairs, of the two kinds of pair."""
        genuine = np.concatenate([fold.genuine[~np.isnan(fold.genuine)] for fold in self.folds])
        impostor = np.concatenate([fold.impostor[~np.isnan(fold.impostor)] for fold in self.folds])
        return Roc.of(genuine, impostor) if len(genuine) and len(impostor) else None

    @property
    def eer(self) -> float | None:
        """The equal error rate."""
        return self.roc.equal_error_rate if self.roc else None

    @property
    def auc(self) -> float | None:
        """The area under the ROC."""
        return self.roc.area if self.roc else None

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

    @cached_property
    def _known(self) -> list[Prediction]:
        return [prediction for prediction in self.predictions if prediction.known]

    @cached_property
    def _accuracies(self) -> FloatArray:
        return np.array([accuracy for fold in self.folds if (accuracy := fold.accuracy) is not None])

    @cached_property
    def _interval(self) -> tuple[float, float] | tuple[None, None]:
        if not self.trials:
            return None, None
        tested = Counter(trial.unit for trial in self.trials)
        right = Counter(trial.unit for trial in self.trials if trial.right)
        pictures = Counter(unit for unit, _ in {(trial.unit, trial.subject) for trial in self.trials})
        counts = np.array([(right[unit], tested[unit], pictures[unit]) for unit in tested]).T
        return accuracy_interval(counts[0], counts[1], counts[2], self.correlation)


def varying(results: Sequence[Result], names: Sequence[str]) -> list[str]:
    """Those of the settings with these `names` in which the `results` differ."""
    return [name for name in names if len({repr(getattr(result, name)) for result in results}) > 1]


def _share(outcomes: list[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None
