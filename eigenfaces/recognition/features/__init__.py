"""From faces to vectors of features: the pixels themselves, and ways to even out the light. Nothing is learnt."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.blocks import MappedRows, Rows
from eigenfaces.images.faces import Faces

FACES_AT_ONCE = 64
FEATURE_BYTES = 600 * 2**20
"""Features up to this size are computed once and kept. Larger ones are computed again in each pass."""


class Features(ABC):
    """A way to describe each face by n numbers."""

    needs_shape: ClassVar[bool] = True
    """Whether it matters which pixels are neighbours."""

    @abstractmethod
    def __call__(self, faces: Array) -> FloatArray:
        """The (m, n) float32 features of (m, h, w) `faces`, whose grey levels run from 0 to 255."""

    def of(self, faces: Faces) -> Rows:
        """The (m, n) features of `faces`. Most features need only their grey crops."""
        return self.rows(faces.images)

    def framed(self, faces: Faces) -> Faces:
        """The training `faces`, with everything in their preparation that these features will need for later faces."""
        return faces

    def width(self, size: Size) -> int:
        """n, for faces of this `size`."""
        return self(np.zeros((0, size[1], size[0]), np.uint8)).shape[1]

    def as_pictures(self, weights: FloatArray, size: Size) -> FloatArray:
        """Show (k, n) `weights` of the features as k pictures of this `size`. By default each feature is a pixel."""
        return weights.reshape(len(weights), size[1], size[0])

    def rows(self, faces: Rows) -> Rows:
        """The (m, n) features of (m, h, w) `faces`, computed only when they are read."""
        return MappedRows(self, faces, self(np.asarray(faces[:0])).shape[1], step=FACES_AT_ONCE, stage="Features")


def kept_if_small(features: Rows) -> Rows:
    """The (m, n) `features`, computed now if they fit in `FEATURE_BYTES`."""
    small = isinstance(features, MappedRows) and 4 * features.shape[0] * features.shape[1] <= FEATURE_BYTES
    return np.asarray(features) if small else features


def flatten(faces: Array) -> Array:
    """(m, h, w) `faces` as (m, h·w) vectors: each face's rows of pixels, laid end to end."""
    count, height, width = faces.shape
    return faces.reshape(count, height * width)


@dataclass(frozen=True)
class Pixels(Features):
    """The simplest features: the grey level of each pixel."""

    needs_shape = False

    def __call__(self, faces: Array) -> FloatArray:
        """The (m, h·w) grey levels of (m, h, w) `faces`."""
        return flatten(faces).astype(np.float32)

    def rows(self, faces: Rows) -> Rows:
        """The same features as a view of the `faces`, which costs neither time nor memory."""
        return flatten(np.asanyarray(faces))


def equalize(faces: Array) -> FloatArray:
    """Histogram equalisation of (m, h, w) `faces`: each grey level becomes the share of pixels no brighter than it."""
    from skimage.exposure import equalize_hist

    levels = np.rint(faces).clip(0, 255).astype(np.uint8)
    return np.array([255 * equalize_hist(face) for face in levels], np.float32).reshape(faces.shape)


def tan_triggs(faces: Array) -> FloatArray:
    """Lift the shadows of (m, h, w) `faces`, keep only their edges, and even out the contrast.

    The constants are those of X. Tan and B. Triggs, "Enhanced local texture feature sets for face recognition
    under difficult lighting conditions", IEEE Transactions on Image Processing 19(6), 2010.
    """
    from scipy.ndimage import gaussian_filter

    alpha, tau = 0.1, 10
    lifted = np.maximum(faces, 0).astype(np.float32) ** 0.2
    edges = gaussian_filter(lifted, (0, 1, 1)) - gaussian_filter(lifted, (0, 2, 2))
    for ceiling in (np.inf, tau):
        contrast = np.mean(np.minimum(np.abs(edges), ceiling) ** alpha, axis=(1, 2), keepdims=True) ** (1 / alpha)
        edges /= np.maximum(contrast, 1e-6)
    return 127.5 * (1 + np.tanh(edges / tau))


LIGHTINGS: dict[str, Callable[[Array], Array] | None] = {"none": None, "equalize": equalize, "tan-triggs": tan_triggs}


@dataclass(frozen=True)
class Lit(Features):
    """Other `features`, computed after a `lighting` function, which takes and returns grey levels from 0 to 255."""

    features: Features
    lighting: Callable[[Array], Array]

    def __call__(self, faces: Array) -> FloatArray:
        """The (m, n) features of (m, h, w) `faces`."""
        return self.features(self.lighting(faces))

    def as_pictures(self, weights: FloatArray, size: Size) -> FloatArray:
        """The (k, n) `weights`, shown as the other features show them, for faces of this `size`."""
        return self.features.as_pictures(weights, size)
