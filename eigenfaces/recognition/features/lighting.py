"""Classic ways to even out the light. Each takes and returns (m, h, w) faces on the scale 0 to 255."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.recognition.features import Features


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
    """Other `features`, taken after the function `lighting`."""

    features: Features
    lighting: Callable[[Array], Array]

    def __call__(self, faces: Array) -> FloatArray:
        """The (m, n) features of (m, h, w) `faces`."""
        return self.features(self.lighting(faces))

    def as_pictures(self, weights: FloatArray, size: Size) -> FloatArray:
        """The (k, n) `weights`, as the other features draw them for faces of this `size`."""
        return self.features.as_pictures(weights, size)


def lit(features: Features, name: str) -> Features:
    """`features` after the lighting step that has this `name` in `LIGHTINGS`."""
    return Lit(features, lighting) if (lighting := LIGHTINGS[name]) else features
