"""Filling in the missing part of a face."""

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray
from eigenfaces.pca.checks import Components
from eigenfaces.reconstruction.pixels import PixelSpace

# What the eigenfaces miss is alike over whole patches, so the pixels are worth fewer independent ones.
INDEPENDENT_PATCHES = 250
_UNEXPLAINED_SHARE = 0.15
_SEAM = 0.015  # of the face's size


def fill_in(space: PixelSpace, face: Array, missing: BoolArray, k: Components = None) -> FloatArray:
    """The (h, w) or (h, w, 3) face with its (h, w) `missing` pixels replaced by the likeliest ones.

    Least squares on the visible pixels, with the eigenvalues as a prior on the coordinates.
    """
    from scipy.ndimage import gaussian_filter

    count, visible = space.count(k), np.dstack([~missing] * 3) if face.ndim == 3 else ~missing
    basis = space.basis(count)[:, visible.ravel()]
    noise = _UNEXPLAINED_SHARE * space.total_variance / INDEPENDENT_PATCHES
    normal = basis @ basis.T + np.diag(noise / space.eigenvalues[:count].astype(np.float64))
    guess = space.inverse_transform(np.linalg.solve(normal, basis @ (face - space.mean_face)[visible]))[0]
    # The guess is a little off at the hole's edge. Carrying that error inwards hides the seam.
    reach = _SEAM * np.sqrt(missing.size)
    error = gaussian_filter(np.where(visible, face - guess, 0), reach, axes=(0, 1))
    guess += error / (gaussian_filter(visible.astype(np.float32), reach, axes=(0, 1)) + 0.1)
    return np.where(visible, face, guess).astype(np.float32)
