"""The options that say how to train, and the steps that they stand for."""

import math
from dataclasses import dataclass
from importlib import import_module
from numbers import Real
from typing import Any

from eigenfaces.arrays import IntArray, Size
from eigenfaces.blocks import Rows
from eigenfaces.errors import DataError, OptionError, require_choice, require_count, warn
from eigenfaces.pca.projection import Components, check_components, count_components
from eigenfaces.recognition.classifiers import Classifier, EveryPerson
from eigenfaces.recognition.classifiers.collaborative import Collaborative
from eigenfaces.recognition.classifiers.metrics import METRICS, Metric
from eigenfaces.recognition.classifiers.regression import NearestSubspace
from eigenfaces.recognition.features import Features, kept_if_small
from eigenfaces.recognition.features.lighting import LIGHTINGS, lit
from eigenfaces.recognition.features.pixels import Pixels
from eigenfaces.recognition.inputs import Embedding
from eigenfaces.recognition.methods import DEFAULT_METHOD, METHODS
from eigenfaces.recognition.methods.method import Method
from eigenfaces.recognition.subspaces import Projection, RepeatableFit, TrainingSet
from eigenfaces.recognition.subspaces.discriminant import Discriminant
from eigenfaces.recognition.subspaces.principal import Principal

NEAREST = "nearest"
"""The name of each method's own classifier."""
SHAPING = ("lighting", "drop_first", "pca_components", "ridge")
"""The options that change the face space itself, beside the method."""


@dataclass(frozen=True)
class Recipe:
    """The options of `FaceModel.train` that concern recognition, checked."""

    method: str = DEFAULT_METHOD
    components: Components = None
    metric: str | None = None
    lighting: str = "none"
    drop_first: int = 0
    false_match_rate: float = 0.01
    classifier: str = NEAREST
    pca_components: int | None = None
    ridge: float | None = None

    def __post_init__(self) -> None:
        require_choice("classifier", self.classifier, self._classifiers)
        require_choice("lighting", self.lighting, LIGHTINGS)
        if self.metric is not None:
            require_choice("metric", self.metric, self._metrics)
        if not isinstance(self.false_match_rate, Real) or not 0 < self.false_match_rate < 1:
            raise OptionError(f"The false match rate must be above 0 and below 1, not {self.false_match_rate!r}.")
        if self.ridge is not None and not (isinstance(self.ridge, Real) and 0 <= float(self.ridge) < math.inf):
            raise OptionError(f"The ridge must be a finite number from 0 upwards, not {self.ridge!r}.")
        kept = self.pca_components
        self._set(  # As plain Python numbers, which JSON can hold.
            components=check_components(self.components),
            drop_first=require_count("drop_first", self.drop_first, least=0),
            false_match_rate=float(self.false_match_rate),
            pca_components=None if kept is None else require_count("pca_components", kept),
            ridge=None if self.ridge is None else float(self.ridge),
        )
        if self.lighting != "none" and self.uses_embeddings:
            raise OptionError(f"The {self.method} method needs the colour picture as it is. Leave out --lighting.")
        if not self.steps.subspace.has_components and (self.components or self.drop_first):
            warn(f"{self.method} has no components, so -k and --drop-first do not apply and are ignored.")
            self._set(components=None, drop_first=0)
        if not isinstance(self.steps.subspace, Discriminant) and (self.pca_components, self.ridge) != (None, None):
            warn(f"--pca-components and --ridge only apply to --method fisher. They are ignored for {self.method}.")
            self._set(pca_components=None, ridge=None)

    def _set(self, **values: Any) -> None:
        vars(self).update(values)  # It is frozen for everybody else.

    @property
    def steps(self) -> Method:
        """The steps of the method."""
        require_choice("method", self.method, METHODS)
        return import_module(f"eigenfaces.recognition.methods.{METHODS[self.method]}").METHOD

    @property
    def features(self) -> Features:
        """The method's features, after the lighting step."""
        return lit(self.steps.features, self.lighting)

    @property
    def metric_name(self) -> str:
        """The metric that was asked for, or else the method's own."""
        return self.metric or self.steps.metric.name

    @property
    def classifier_type(self) -> type[Classifier]:
        """The classifier that was asked for."""
        return self._classifiers[self.classifier]

    @property
    def goes_by_nearest(self) -> bool:
        """Whether the nearest picture decides, and not a classifier with a distance of its own."""
        return not issubclass(self.classifier_type, EveryPerson)

    @property
    def uses_eigenfaces(self) -> bool:
        """Whether the face space is that of the pixels' own eigenfaces, from which faces are drawn too."""
        return self.features == Pixels() and isinstance(self.steps.subspace, Principal) and not self.drop_first

    @property
    def uses_embeddings(self) -> bool:
        """Whether the features come from the SFace network, and not from the grey crop."""
        return isinstance(self.steps.input, Embedding)

    def check_vote(self, neighbors: int) -> None:
        """Refuse a vote of several `neighbors` where it would overrule the classifier that was asked for."""
        if neighbors > 1 and not self.goes_by_nearest:
            name = self.method if self.classifier == NEAREST else self.classifier
            raise OptionError(
                f"{name} decides by itself, not by a vote of the nearest pictures. Leave out --neighbors."
            )

    def metric_in(self, projection: Projection) -> Metric:
        """The metric for the coordinates that `projection` gives."""
        return self._metrics[self.metric_name](projection.spreads, len(projection))

    def learn(self, features: Rows, people: IntArray, size: Size, ceiling: bool = False) -> RepeatableFit[Projection]:
        """Learn the method's subspace from the (m, n) `features` and (m,) `people` of faces of this `size`.

        With `ceiling`, fewer principal components than were asked for will do.
        """
        if len(people) < 2:
            raise DataError(f"Training needs at least 2 pictures, but got {len(people)}. Add more pictures.")
        wanted = self.components, self.drop_first, self.pca_components, self.ridge, ceiling
        return self.steps.subspace.fit(TrainingSet(kept_if_small(features), people, size, *wanted))

    def shortened(self, projection: Projection, ceiling: bool = False) -> Projection:
        """As many components of `projection` as were asked for. With `ceiling`, fewer will do."""
        wanted = self.components or self.steps.subspace.usual_components
        holder = f"the {self.method} space of these pictures"
        return projection.first(
            count_components(wanted, projection.shares, holder, ceiling=ceiling or not self.components)
        )

    @property
    def _metrics(self) -> dict[str, type[Metric]]:
        return METRICS | {self.steps.metric.name: self.steps.metric}

    @property
    def _classifiers(self) -> dict[str, type[Classifier]]:
        return {NEAREST: self.steps.classifier, "crc": Collaborative, "lrc": NearestSubspace}
