"""The options that say how to train, the steps that they choose, and describing faces with those steps."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray, Size
from eigenfaces.blocks import MappedRows, Rows, ordered_map, spans
from eigenfaces.errors import DataError, OptionError, counted, require_choice, require_count, warn
from eigenfaces.images.faces import Faces
from eigenfaces.pca.projection import Components, check_components, count_components
from eigenfaces.recognition import DEFAULT_METHOD
from eigenfaces.recognition.classifiers import Classifier
from eigenfaces.recognition.features import FACES_AT_ONCE, LIGHTINGS, Features, Lit, Pixels, kept_if_small
from eigenfaces.recognition.features.sface import Embeddings
from eigenfaces.recognition.methods import DEFINITIONS, Method
from eigenfaces.recognition.metrics import METRICS, Metric
from eigenfaces.recognition.regression import Collaborative, EveryPerson, NearestSubspace
from eigenfaces.recognition.rule import StrangerRule
from eigenfaces.recognition.subspaces import Fit, Projection, TrainingSet
from eigenfaces.recognition.subspaces.discriminant import Discriminant
from eigenfaces.recognition.subspaces.principal import Principal

NEAREST = "nearest"
"""The name of each method's own classifier."""
SHAPING = ("lighting", "drop_first", "pca_components", "ridge")
"""The options, other than the method, that change the face space itself."""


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
        if self.ridge is not None and not (isinstance(self.ridge, Real) and 0 <= float(self.ridge) < math.inf):
            raise OptionError(f"The ridge must be a finite number from 0 upwards, not {self.ridge!r}.")
        kept = self.pca_components
        self._set(  # As plain Python numbers, which JSON can hold.
            components=check_components(self.components),
            drop_first=require_count("drop_first", self.drop_first, least=0),
            false_match_rate=checked_rate(self.false_match_rate),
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
        vars(self).update(values)  # A frozen dataclass allows no ordinary assignment.

    @property
    def steps(self) -> Method:
        """The steps of the method."""
        require_choice("method", self.method, DEFINITIONS)
        return DEFINITIONS[self.method]

    @property
    def features(self) -> Features:
        """The method's features, after the lighting step."""
        lighting = LIGHTINGS[self.lighting]
        return Lit(self.steps.features, lighting) if lighting else self.steps.features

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
        """Whether the face space is that of the pixels' own eigenfaces, which also reconstruct faces."""
        return self.features == Pixels() and isinstance(self.steps.subspace, Principal) and not self.drop_first

    @property
    def uses_embeddings(self) -> bool:
        """Whether the features come from the SFace network, and not from the grey crop."""
        return isinstance(self.steps.features, Embeddings)

    def check_vote(self, neighbors: int) -> None:
        """Refuse a vote of several `neighbors` where it would overrule the classifier that was asked for."""
        if neighbors > 1 and not self.goes_by_nearest:
            name = self.method if self.classifier == NEAREST else self.classifier
            raise OptionError(
                f"{name} decides by itself, not by a vote of the nearest pictures. Leave out --neighbors."
            )

    def metric_for(self, projection: Projection, coordinates: FloatArray) -> Metric:
        """The metric for comparing these (m, k) `coordinates`, and others that the `projection` gives."""
        metric = self._metrics[self.metric_name](projection.spreads, len(projection))
        metric.check(coordinates)
        return metric

    def learn(self, features: Rows, people: IntArray, size: Size, ceiling: bool = False) -> Fit[Projection]:
        """Learn the method's subspace from the (m, n) `features` and (m,) `people` of faces of this `size`.

        With `ceiling`, the requested number of principal components is an upper limit, and fewer are no error.
        """
        if not self.uses_embeddings:  # The network has learnt its space already.
            require_two(len(people), "picture")
        wanted = self.components, self.drop_first, self.pca_components, self.ridge, ceiling
        return self.steps.subspace.fit(TrainingSet(kept_if_small(features), people, size, *wanted))

    def shortened(self, projection: Projection, ceiling: bool = False) -> Projection:
        """The `projection`, cut to the requested number of components. With `ceiling`, fewer are no error."""
        wanted = self.components or self.steps.subspace.usual_components
        holder = f"the {self.method} space of these pictures"
        count = count_components(wanted, projection.shares, holder, ceiling=ceiling or not self.components)
        return projection.first(count)

    @property
    def _metrics(self) -> dict[str, type[Metric]]:
        return METRICS | {self.steps.metric.name: self.steps.metric}

    @property
    def _classifiers(self) -> dict[str, type[Classifier]]:
        return {NEAREST: self.steps.classifier, "crc": Collaborative, "lrc": NearestSubspace}


def checked_rate(rate: float) -> float:
    """A false match `rate` as a plain number, if it is a possible one."""
    if not isinstance(rate, Real) or not 0 < rate < 1:
        raise OptionError(f"The false match rate must be above 0 and below 1, not {rate!r}.")
    return float(rate)


def require_two(count: int, noun: str) -> None:
    """Refuse to train on a `count` of fewer than two faces. The message calls them by this `noun`."""
    if count < 2:
        raise DataError(f"Training needs at least 2 pictures, but got {counted(count, noun)}. Add more pictures.")


class Descriptions(NamedTuple):
    """Everything that a method needs to know about m faces. The later steps never look at pixels."""

    vectors: Rows  # (m, n) their features or, once there is a space, their coordinates
    signatures: Array  # (m, s) what the judge of strangers compares


def describe(recipe: Recipe, faces: Faces) -> Descriptions:
    """The features and signatures of `faces`, by `recipe`. Features too large to keep are computed when read."""
    features, rule = kept_if_small(recipe.features.of(faces)), recipe.steps.strangers
    looked_at = rule.looks_at(recipe.features)
    return Descriptions(features, sign(rule, features if looked_at == recipe.features else looked_at.of(faces)))


def describe_in(projection: Projection | None, recipe: Recipe, faces: Faces) -> Descriptions:
    """The coordinates of `faces` in a `projection`, and their signatures. Without a projection, only the signatures."""
    if recipe.uses_embeddings:  # An embedding serves as both the coordinates and the signature.
        embeddings = np.asarray(recipe.features.of(faces))
        return Descriptions(embeddings[:, :0] if projection is None else projection(embeddings), embeddings)
    # Other features are large, so they are computed for a block of faces at a time and are not kept.
    blocks = [faces.images[part] for part in spans(len(faces), FACES_AT_ONCE)]
    described = ordered_map(partial(_describe_block, projection, recipe), blocks, "Features" if len(blocks) > 1 else "")
    return Descriptions(*map(np.concatenate, zip(*described, strict=True)))


def sign(rule: StrangerRule, features: Rows) -> Array:
    """The (m, s) signatures that a `rule` makes from (m, n) `features`, a block at a time."""
    empty = rule.signatures(np.zeros((0, features.shape[1]), np.float32))
    return np.asarray(MappedRows(rule.signatures, features, empty.shape[1], empty.dtype, stage="Preparing"))


def _describe_block(projection: Projection | None, recipe: Recipe, block: Rows) -> tuple[Array, Array]:
    crops, rule = np.asarray(block), recipe.steps.strangers
    looked_at = rule.looks_at(recipe.features)
    features = looked_at(crops)
    signatures = rule.signatures(features)
    if projection is None:
        return np.empty((len(crops), 0), np.float32), signatures
    return projection(features if looked_at == recipe.features else recipe.features(crops)), signatures
