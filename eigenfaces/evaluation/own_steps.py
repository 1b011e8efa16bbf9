"""Adapters that let the user's functions and scikit-learn objects act as the steps of a method."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray, Size
from eigenfaces.blocks import Rows, report_progress, spans
from eigenfaces.errors import DataError, EigenfacesError
from eigenfaces.recognition.classifiers import Classifier, Index
from eigenfaces.recognition.features import LIGHTINGS, Features
from eigenfaces.recognition.metrics import Metric
from eigenfaces.recognition.regression import EveryPerson
from eigenfaces.recognition.subspaces import NOBODY, Fit, Identity, Projection, Subspace, TrainingSet, fit_by

_FACES_AT_ONCE = 512


@contextmanager
def blamed_on(name: str, kind: type[EigenfacesError] = DataError) -> Iterator[None]:
    """Turn any error inside the block into an error of this `kind`, which gives the `name` of the user's code."""
    try:
        yield
    except (EigenfacesError, MemoryError):
        raise
    except Exception as error:
        raise kind(f"{name} failed with {type(error).__name__}: {' '.join(str(error).split())}") from error


@dataclass(frozen=True)
class OwnFeatures(Features):
    """Features from the user's `function`, which gets uint8 faces after the `lighting` step."""

    name: str
    function: Callable[[Array], Any]
    lighting: str = "none"

    def __call__(self, faces: Array) -> FloatArray:
        """The (m, n) features of (m, h, w) `faces`. The function gets a copy, which it may change."""
        correct_lighting = LIGHTINGS[self.lighting] or np.asarray
        with blamed_on(self.name):
            corrected = np.rint(correct_lighting(faces), dtype=np.float32).astype(np.uint8)
            return _as_rows(self.function(corrected), len(faces), self.name)

    def width(self, size: Size) -> int:
        """A guess at the number of features, for the memory check. Calling the function could be slow."""
        return size[0] * size[1]

    def rows(self, faces: Rows) -> Rows:
        """Compute all the (m, n) features now, in one thread, because many networks are not thread-safe."""
        blocks = []
        for part in spans(faces.shape[0], _FACES_AT_ONCE):
            report_progress(self.name, part.start, faces.shape[0])
            blocks.append(self(faces[part]))
        report_progress(self.name, faces.shape[0], faces.shape[0])
        with blamed_on(self.name):
            return np.concatenate(blocks)


@dataclass(frozen=True)
class _Transformed(Projection):
    transform: Callable[[Array], FloatArray]

    def project(self, centred: FloatArray) -> FloatArray:
        return self.transform(centred)[:, : len(self)]


@dataclass(frozen=True, eq=False)
class OwnSubspace(Subspace):
    """A scikit-learn `transformer`. Each fold fits its own copy."""

    name: str
    transformer: Any

    @property
    def has_components(self) -> bool:  # type: ignore[override]
        """Whether the transformer has a number of components that can be set."""
        return self._components_parameter is not None

    def fit(self, training: TrainingSet) -> Fit[Projection]:
        """Fit the transformer to the labelled faces in `training`."""
        return fit_by(self._learn, training)

    @property
    def _components_parameter(self) -> str | None:
        """The full name of the parameter `n_components`. In a pipeline, the last step that has one is used."""
        names = self.transformer.get_params() if hasattr(self.transformer, "get_params") else dir(self.transformer)
        return next((name for name in reversed(list(names)) if name.split("__")[-1] == "n_components"), None)

    def _learn(self, training: TrainingSet) -> Projection:
        named = training.people != NOBODY
        features = np.asarray(training.features, np.float64)[named]
        with blamed_on(self.name):
            fitted, count = deepcopy(self.transformer), training.components
            if count and (name := self._components_parameter):
                count += training.drop_first if isinstance(count, int) else 0
                if hasattr(fitted, "set_params"):
                    fitted.set_params(**{name: count})
                else:
                    fitted.n_components = count
            fitted.fit(features, training.people[named])
        transform = partial(_transform, self.name, fitted, training.drop_first)
        spread = Identity.of(transform(features))
        return _Transformed(np.zeros(features.shape[1], np.float32), spread.variances, spread.shares, transform)


class _OwnClassifier(EveryPerson):
    name: ClassVar[str]
    estimator: ClassVar[Any]

    def __init__(self, pictures: Index) -> None:
        super().__init__(pictures)
        numbers, coordinates = zip(*map(pictures.members, range(len(pictures))), strict=True)
        order = np.argsort(np.concatenate(numbers))  # as in the source, since some estimators depend on the order
        people = np.repeat(np.arange(len(pictures)), list(map(len, numbers)))
        with blamed_on(self.name):
            self._fitted = deepcopy(self.estimator)
            self._fitted.fit(np.concatenate(coordinates)[order].astype(np.float64), people[order])

    def distances(self, probes: FloatArray, people: IntArray) -> FloatArray:
        """One minus the probability of each of the `people`. The predicted person is always made the nearest."""
        with blamed_on(self.name):
            probes = probes.astype(np.float64)
            predicted = np.asarray(self._fitted.predict(probes), int)
            distances = np.maximum(1 - self._probabilities(probes, predicted), 1e-12)
            distances[np.arange(len(probes)), predicted] = distances.min(axis=1) * (1 - 1e-9)
            return distances[:, people]

    def _probabilities(self, probes: FloatArray, predicted: IntArray) -> FloatArray:
        from scipy.special import softmax

        if hasattr(self._fitted, "predict_proba"):
            return self._fitted.predict_proba(probes)
        if hasattr(self._fitted, "decision_function"):
            scores = self._fitted.decision_function(probes)
            return softmax(np.c_[-scores, scores] if scores.ndim == 1 else scores, axis=1)
        return (predicted[:, None] == np.arange(len(self.pictures))).astype(float)


class _OwnMetric(Metric):
    function: ClassVar[Callable[[Array, Array], float]]

    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        with blamed_on(self.name):
            distances = np.vectorize(type(self).function, [float], signature="(k),(k)->()")(first, second)
        if not np.isfinite(distances).all():
            raise DataError(f"The metric {self.name} returned NaN or infinity. It must return finite numbers.")
        return distances


def own_classifier(name: str, estimator: Any) -> type[Classifier]:
    """Make a classifier that fits a copy of a scikit-learn `estimator` to the gallery."""
    return type("OwnClassifier", (_OwnClassifier,), {"name": name, "estimator": estimator})


def own_metric(name: str, function: Callable[[Array, Array], float]) -> type[Metric]:
    """Make a metric from a `function` that returns the distance between two (k,) vectors."""
    return type("OwnMetric", (_OwnMetric,), {"name": name, "function": staticmethod(function)})


def _transform(name: str, fitted: Any, dropped: int, features: Array) -> FloatArray:
    with blamed_on(name):
        rows = _as_rows(fitted.transform(np.asarray(features, np.float64)), len(features), name)
    return _as_rows(rows[:, dropped:], len(features), name) if dropped else rows


def _as_rows(result: Any, count: int, name: str) -> FloatArray:
    rows = np.array(result.toarray() if hasattr(result, "toarray") else result, np.float32)
    if rows.ndim != 2 or len(rows) != count or not rows.size:
        raise DataError(
            f"{name} must return a row of numbers for each of the {count} faces, "
            f"but it returned an array of shape {rows.shape}."
        )
    if not np.isfinite(rows).all():
        raise DataError(f"{name} returned NaN or infinity. It must return finite numbers.")
    return rows
