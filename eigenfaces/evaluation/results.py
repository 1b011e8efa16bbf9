"""The result of an experiment for one combination of options: its settings, its answers and its measures."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray, IntArray
from eigenfaces.evaluation.measures import Roc, confusion_matrix, cumulative_match
from eigenfaces.evaluation.uncertainty import USUAL_CORRELATION, accuracy_interval
from eigenfaces.pca.projection import Components
from eigenfaces.recognition.recogniser import SHORTLIST, number_people
from eigenfaces.sources.entries import natural_key

_FIRST_FIELDS = (
    *("method", "metric", "components", "neighbors", "accuracy", "std"),
    *("known_named", "wrongly_named", "strangers_named", "eer", "auc", "folds", "tested"),
    *("correct", "ci_low", "ci_high", "condition", "strangers", "standard_error"),
)
_LAST_FIELDS = ("false_accepts", "false_rejects", "aligned", "skipped")  # Add new fields here, so no column moves.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Settings:
    """The options of `evaluate`, with one value each, and a description of the data that they were applied to."""

    method: str = ""
    metric: str = ""
    neighbors: int = 1
    classifier: str = ""
    features: str | None = None
    k: Components = None
    lighting: str = "none"
    drop_first: int = 0
    size: str = ""
    split: str | None = None
    spoil: str | None = None
    known: int | None = None
    repeats: int = 1
    seed: int = 0
    false_match_rate: float | None = None  # None if no thresholds were set
    by: str | None = None
    groups: str | None = None
    labels: str | None = None
    detect: str = "auto"
    detector: str = "auto"
    encoding: str | None = None
    source: str | None = None  # Each of these four is None unless it was given as a path.
    probe: str | None = None
    pairs: str | None = None
    background: str | None = None
    version: str = ""  # the version of eigenfaces
    digest: str = ""  # a hash of the faces as they were read, and of their labels
    stored_size: str | None = None
    pca_components: int | None = None
    ridge: float | None = None
    threshold: float | str | None = None
    aligned: int = 0  # how many faces were cut out of their pictures; the other pictures were used whole
    skipped: int = 0  # how many pictures could not be used


RECOGNISER = (
    *("method", "features", "classifier", "metric", "k", "neighbors", "lighting", "drop_first", "size"),
    *("pca_components", "ridge", "threshold"),
)
"""The settings of the recogniser in which the rows of one run can differ."""
TASK = ("split", "spoil", "condition")
"""The settings of the test in which the rows of one run can differ."""


class Prediction(NamedTuple):
    """The answer for one test picture."""

    path: str
    label: str
    known: bool  # False for a stranger
    nearest: str
    status: str | None  # None if no decision between recognised and rejected was asked for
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
    unit: str  # a person, a group, or a fold of pairs; trials of one unit are not independent
    right: bool


@dataclass(frozen=True)
class FoldResult:
    """The result of one combination of options on the q tests of one fold."""

    components: int
    units: list[str]  # (q,) as in `Trial`
    genuine: FloatArray  # (q,) same-person distances, with NaN where a test has none
    impostor: FloatArray  # (q, i) different-person distances, with NaN where a test has none
    predictions: list[Prediction] = field(default_factory=list)
    pairs: list[PairPrediction] = field(default_factory=list)

    @property
    def trials(self) -> list[Trial]:
        """The tests that count towards the accuracy: the pairs, or the pictures of known people."""
        if self.pairs:
            tests = zip(self.pairs, self.units, strict=True)
            return [Trial(f"{p.first}\n{p.second}", unit, p.same == p.predicted) for p, unit in tests]
        answers = zip(self.predictions, self.units, strict=True)
        return [Trial(p.path, unit, p.nearest == p.label) for p, unit in answers if p.known]

    @property
    def accuracy(self) -> float | None:
        """The share of correct trials, or None if only strangers were tested."""
        return _share([trial.right for trial in self.trials])

    def at(self, threshold: float) -> "FoldResult":
        """The same tests, decided by whether the distance is within this `threshold`."""
        statuses = ["match" if each.distance <= threshold else "unknown" for each in self.predictions]
        predictions = [each._replace(status=status) for each, status in zip(self.predictions, statuses, strict=True)]
        pairs = [each._replace(predicted=each.distance <= threshold) for each in self.pairs]
        return replace(self, predictions=predictions, pairs=pairs)

    def where(self, chosen: BoolArray) -> "FoldResult":
        """Select the tests for which the (q,) mask `chosen` is true."""
        units, predictions = list(compress(self.units, chosen)), list(compress(self.predictions, chosen))
        return replace(
            self, units=units, genuine=self.genuine[chosen], impostor=self.impostor[chosen], predictions=predictions
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Settings):
    """The result of `evaluate` for one combination of options, pooled over all the folds.

    Each option of `evaluate` is an attribute of the same name. Rates are between 0 and 1. A measure that does not
    apply to the experiment is None. A stranger is a person who was tested but not trained on.
    """

    folds: list[FoldResult]
    condition: str | None = None  # None for all the test pictures
    original: "Result | None" = None  # the result that `at` made this one from, whose ROC curve and interval it reuses

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in (*RECOGNISER, *TASK, "accuracy", "ci_low", "ci_high")}
        return f"Result({', '.join(f'{name}={value!r}' for name, value in shown.items() if value is not None)})"

    def row(self) -> dict[str, Any]:
        """The measures and the settings as a dictionary, as `eigenfaces evaluate --format json` prints them."""
        names = (
            *_FIRST_FIELDS,
            *(each.name for each in fields(Settings) if each.name not in _LAST_FIELDS),
            *_LAST_FIELDS,
        )
        return {name: len(self.folds) if name == "folds" else getattr(self, name) for name in names}

    def at(self, fixed: float | None) -> "Result":
        """The same result with every test decided by a `fixed` distance threshold. None keeps the method's rule."""
        if fixed is None:
            return replace(self, threshold="auto", original=self)
        folds = [fold.at(fixed) for fold in self.folds]
        threshold = fixed if fixed < np.inf else "none"
        return replace(self, threshold=threshold, false_match_rate=None, folds=folds, original=self)

    @property
    def components(self) -> int:
        """The number of components. If the folds differ, this is the most common number."""
        return statistics.mode(fold.components for fold in self.folds)

    @cached_property
    def predictions(self) -> list[Prediction]:
        """The answer for each test picture, in all the folds."""
        return [prediction for fold in self.folds for prediction in fold.predictions]

    @cached_property
    def trials(self) -> list[Trial]:
        """The tests that count towards the accuracy. Tests of strangers do not."""
        return [trial for fold in self.folds for trial in fold.trials]

    @property
    def tested(self) -> int:
        """The number of tests, including the tests of strangers."""
        return sum(len(fold.units) for fold in self.folds)

    @property
    def strangers(self) -> int:
        """The number of tests of people who were not trained on."""
        return self.tested - len(self.trials)

    @property
    def correct(self) -> int:
        """The number of tests in which the nearest person was the right one, or the pair was decided correctly."""
        return sum(trial.right for trial in self.trials)

    @property
    def accuracy(self) -> float | None:
        """The share of the tests that were `correct`, not counting the tests of strangers."""
        return _share([trial.right for trial in self.trials])

    @property
    def ci_low(self) -> float | None:
        """The lower end of the 95% confidence interval of the accuracy."""
        return self._interval[0]

    @property
    def ci_high(self) -> float | None:
        """The upper end of the 95% confidence interval of the accuracy."""
        return self._interval[1]

    @property
    def correlation(self) -> float:
        """The correlation that the interval assumes between two tests of one person. It is 0 for pairs."""
        return 0 if self.folds[0].pairs else USUAL_CORRELATION

    @property
    def std(self) -> float | None:
        """The standard deviation of the folds' accuracies. It is None for one fold and for leave-one-out."""
        return float(self._accuracies.std()) if len(self._accuracies) > 1 and self.split != "loo" else None

    @property
    def standard_error(self) -> float | None:
        """The standard error of the accuracy, for pairs only. Other folds share people, so it would be too small."""
        return float(self._accuracies.std(ddof=1) / np.sqrt(len(self.folds))) if self.folds[0].pairs else None

    @property
    def known_named(self) -> float | None:
        """The share of known people's pictures that get the right name."""
        return _share([p.status == "match" and p.nearest == p.label for p in self._known if p.status])

    @property
    def wrongly_named(self) -> float | None:
        """The share of known people's pictures that get a wrong name."""
        return _share([p.status == "match" and p.nearest != p.label for p in self._known if p.status])

    @property
    def strangers_named(self) -> float | None:
        """The share of strangers' pictures that get a name."""
        return _share([p.status == "match" for p in self.predictions if p.status and not p.known])

    @property
    def false_accepts(self) -> int | None:
        """The number of pictures that got a wrong name, or of different-person pairs that were accepted."""
        decided = [p.status == "match" and p.nearest != p.label for p in self.predictions if p.status]
        decided += [pair.predicted and not pair.same for fold in self.folds for pair in fold.pairs]
        return sum(decided) if decided else None

    @property
    def false_rejects(self) -> int | None:
        """The number of known people's pictures, or of same-person pairs, that were rejected."""
        decided = [p.status != "match" for p in self._known if p.status]
        decided += [pair.same and not pair.predicted for fold in self.folds for pair in fold.pairs]
        return sum(decided) if decided else None

    @cached_property
    def roc(self) -> Roc | None:
        """The ROC curve, from the same-person distances and the different-person distances."""
        if self.original:
            return self.original.roc
        genuine = np.concatenate([fold.genuine[~np.isnan(fold.genuine)] for fold in self.folds])
        impostor = np.concatenate([fold.impostor[~np.isnan(fold.impostor)] for fold in self.folds])
        return Roc.of(genuine, impostor) if len(genuine) and len(impostor) else None

    @property
    def eer(self) -> float | None:
        """The equal error rate: the point on the ROC curve where false accepts and rejects are equally likely."""
        return self.roc.equal_error_rate if self.roc else None

    @property
    def auc(self) -> float | None:
        """The area under the ROC curve."""
        return self.roc.area if self.roc else None

    @property
    def cmc(self) -> FloatArray:
        """The cumulative match curve: how often the right person is among the nearest 1, 2, ... 30 people."""
        ranks = np.array([prediction.true_rank for prediction in self._known], int)
        return cumulative_match(ranks, SHORTLIST) if len(ranks) else np.empty(0)

    def per_person(self) -> list[dict[str, Any]]:
        """For each known person: the tests, the correct answers, and whom they were most often mistaken for."""
        answers: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for prediction in self._known:
            answers[prediction.label][prediction.nearest] += 1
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
        """The names, and the confusion matrix with a row for each true person and a column for each answer."""
        people = sorted({name for p in self._known for name in (p.label, p.nearest)}, key=natural_key)
        truth = number_people([prediction.label for prediction in self._known], people)
        answers = number_people([prediction.nearest for prediction in self._known], people)
        return people, confusion_matrix(truth, answers, len(people))

    @cached_property
    def _known(self) -> list[Prediction]:
        return [prediction for prediction in self.predictions if prediction.known]

    @cached_property
    def _accuracies(self) -> FloatArray:
        return np.array([accuracy for fold in self.folds if (accuracy := fold.accuracy) is not None])

    @cached_property
    def _interval(self) -> tuple[float, float] | tuple[None, None]:
        if self.original and self.predictions:  # A threshold changes the accuracy only for pairs.
            return self.original._interval
        if not self.trials:
            return None, None
        tested = Counter(trial.unit for trial in self.trials)
        right = Counter(trial.unit for trial in self.trials if trial.right)
        pictures = Counter(unit for unit, _ in {(trial.unit, trial.subject) for trial in self.trials})
        counts = np.array([(right[unit], tested[unit], pictures[unit]) for unit in tested]).T
        return accuracy_interval(counts[0], counts[1], counts[2], self.correlation)


def varying(results: Sequence[Result], names: Sequence[str]) -> list[str]:
    """The `names` of the settings that are not the same in all the `results`."""
    return [name for name in names if len({repr(getattr(result, name)) for result in results}) > 1]


def _share(outcomes: list[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None
