"""Classic ways to even out the light. Each takes and returns (m, h, w) faces on the scale 0 to 255."""

from collections.abc import Callable

import numpy as np

from eigenfaces.arrays import Array, FloatArray


def equalize(faces: Array) -> FloatArray:
    """Histogram equalisation: each grey level becomes the share of pixels that are no brighter."""
    result = np.empty(faces.shape, np.float32)
    for face, flattened in zip(np.rint(faces).clip(0, 255).astype(np.uint8), result, strict=True):
        flattened[:] = (np.bincount(face.ravel()).cumsum() * (255 / face.size))[face]
    return result


def tan_triggs(faces: Array) -> FloatArray:
    """Tan and Triggs's chain, with γ 0.2, σ 1 and 2, α 0.1 and τ 10."""
    from scipy.ndimage import gaussian_filter

    alpha, tau = 0.1, 10
    lifted = np.maximum(faces, 0).astype(np.float32) ** 0.2
    edges = gaussian_filter(lifted, (0, 1, 1)) - gaussian_filter(lifted, (0, 2, 2))
    for ceiling in (np.inf, tau):
        contrast = np.mean(np.minimum(np.abs(edges), ceiling) ** alpha, axis=(1, 2), keepdims=True) ** (1 / alpha)
        edges /= np.maximum(contrast, 1e-6)
    return 127.5 * (1 + np.tanh(edges / tau))


LIGHTINGS: dict[str, Callable[[Array], Array]] = {"none": np.asarray, "equalize": equalize, "tan-triggs": tan_triggs}
