"""The recognition methods, and the options that say how to train one."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.blocks import MappedRows, Rows
from eigenfaces.errors import OptionError, require_choice, require_count
from eigenfaces.pca.checks import Components, check_components
from eigenfaces.recognition.gabor import gabor_features
from eigenfaces.recognition.lighting import LIGHTINGS
from eigenfaces.recognition.search import METRICS


@dataclass(frozen=True)
class Method:
    """Features, PCA, and then perhaps a step that uses the labels."""

    features: Callable[[Array], FloatArray]
    metric: str
    parts: int = 1  # equal slices of the features, each with a PCA of its own
    kept: int = 400  # principal components of each part, unless more are asked for
    ridge: float | None = None  # if set, whiten the within-person scatter with this share of its mean added
    discriminant: bool = False  # keep only the directions in which people's means differ
    person_means: bool = False  # compare a query with each person's mean as well as their pictures


def pixel_features(faces: Array) -> FloatArray:
    return faces.reshape(len(faces), faces.shape[1] * faces.shape[2]).astype(np.float32)


METHODS = {
    # Learning the two mirror parts separately is like training on every face's mirror image too, but cheaper.
    "gabor": Method(gabor_features, "cosine", parts=2, kept=300, ridge=0.15, person_means=True),
    "eigen": Method(pixel_features, "euclidean"),
    "fisher": Method(pixel_features, "cosine", ridge=0.3, discriminant=True),
}


@dataclass(frozen=True)
class Recipe:
    method: str = "gabor"
    components: Components = None
    metric: str | None = None
    lighting: str = "none"
    drop_first: int = 0
    false_match_rate: float = 0.01

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        require_choice("lighting", self.lighting, LIGHTINGS)
        if self.metric is not None:
            require_choice("metric", self.metric, METRICS)
        if not isinstance(self.false_match_rate, Real) or not 0 < self.false_match_rate < 1:
            raise OptionError(f"The false match rate must lie between 0 and 1, not {self.false_match_rate!r}.")
        # As plain Python numbers, which JSON can hold.
        object.__setattr__(self, "components", check_components(self.components))
        object.__setattr__(self, "drop_first", require_count("drop_first", self.drop_first, least=0))
        object.__setattr__(self, "false_match_rate", float(self.false_match_rate))

    @property
    def steps(self) -> Method:
        return METHODS[self.method]

    @property
    def distance(self) -> str:
        return self.metric or self.steps.metric

    @property
    def is_plain_gabor(self) -> bool:
        return self.steps.features is gabor_features and self.lighting == "none"

    def features(self, faces: Array) -> FloatArray:
        """(m, h, w) faces as (m, n) features."""
        return self.steps.features(LIGHTINGS[self.lighting](faces))

    def feature_rows(self, faces: Array) -> Rows:
        """The same, without the work until they are read."""
        if self.steps.features is pixel_features and self.lighting == "none":
            return faces.reshape(len(faces), -1)
        return MappedRows(self.features, faces, self.features(faces[:0]).shape[1], step=64, stage="Features")
