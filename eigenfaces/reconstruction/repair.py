"""Filling in a missing part of a face."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey
from eigenfaces.images.saving import as_image
from eigenfaces.pca.projection import Components
from eigenfaces.reconstruction.pixels import PixelSpace

# Neighbouring pixels have similar reconstruction errors, so a face counts as only this many independent measurements.
INDEPENDENT_PATCHES = 250
_UNEXPLAINED_SHARE = 0.15  # the share of a new face's variance that the eigenfaces are assumed to miss
_SEAM = 0.015  # the width of the blending at the edge of a hole, as a share of the face's size
# A variance in grey levels². With more, a training face is not recovered; with less, a new face's surroundings go wild.
_EXTENDING_NOISE = 400


def fill_in(space: PixelSpace, face: Array, missing: BoolArray, k: Components = None) -> FloatArray:
    """Replace the pixels of an (h, w) or (h, w, 3) `face` that the (h, w) mask `missing` marks with likely ones.

    The coordinates are fitted to the visible pixels by least squares, with the eigenvalues as their prior variances.
    """
    from scipy.ndimage import gaussian_filter

    count, visible = space.count(k), np.dstack([~missing] * 3) if face.ndim == 3 else ~missing
    basis = space.basis(count)[:, visible.ravel()]
    noise = _UNEXPLAINED_SHARE * space.total_variance / INDEPENDENT_PATCHES
    normal = basis @ basis.T + np.diag(noise / space.eigenvalues[:count].astype(np.float64))
    guess = space.inverse_transform(np.linalg.solve(normal, basis @ (face - space.mean_face)[visible]))[0]
    # The reconstruction differs from the face at the edge of the hole. Blurring that error inwards hides the seam.
    reach = _SEAM * np.sqrt(missing.size)
    error = gaussian_filter(np.where(visible, face - guess, 0), reach, axes=(0, 1))
    guess += error / (gaussian_filter(visible.astype(np.float32), reach, axes=(0, 1)) + 0.1)
    return np.where(visible, face, guess).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Extender:
    """Guesses the same (h, w) `missing` pixels in many grey faces, as `fill_in` does, but solves the equations once."""

    space: PixelSpace
    missing: BoolArray

    def __call__(self, face: Grey) -> Grey:
        """The (h, w) `face` with those pixels filled in."""
        visible = np.where(self.missing, 0, face - self.space.mean_face)
        [guess] = self.space.inverse_transform(self._inverse @ (self.space.basis() @ visible.ravel()))
        return np.asarray(as_image(np.where(self.missing, guess, face)))

    @cached_property
    def _inverse(self) -> FloatArray:
        basis = self.space.basis()[:, ~self.missing.ravel()]
        return np.linalg.inv(basis @ basis.T + np.diag(_EXTENDING_NOISE / self.space.eigenvalues.astype(np.float64)))
