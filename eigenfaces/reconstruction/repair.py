"""Repairing a damaged face: filling in a missing part, and removing noise."""

import math
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey
from eigenfaces.blocks import ordered_map
from eigenfaces.pca.covariance import by_covariance
from eigenfaces.pca.projection import Components, centre, project, reconstruct
from eigenfaces.reconstruction.pixels import PixelSpace

# Neighbouring pixels have similar reconstruction errors, so a face counts as only this many independent measurements.
INDEPENDENT_PATCHES = 250
_UNEXPLAINED_SHARE = 0.15  # the share of a new face's variance that the eigenfaces are assumed to miss
_SEAM = 0.015  # the width of the blending at the edge of a hole, as a share of the face's size

# The denoiser's settings were chosen with scripts/benchmark_restoration.py.
_PATCH, _STRIDE = 12, 4  # the side of a patch and the distance between patches, in pixels
_TRAINING_FACES = 400
_KEPT_COMPONENTS = 64
_LEAST_VARIANCE = 0.1  # about the variance that rounding to whole grey levels adds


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


class Denoiser:
    """Removes noise with a separate PCA for each small patch of the (m, h, w) training `faces`.

    Eigenfaces of the whole face cannot reconstruct a new person's details, but components of an eye or a cheek can.
    """

    def __init__(self, faces: Grey) -> None:
        sample = np.asarray(faces[:: math.ceil(len(faces) / _TRAINING_FACES)])
        self._own_noise = float(np.median(_estimate_noise(sample)))
        self._side = min(_PATCH, *sample.shape[1:])
        # Mirrored and shifted copies enlarge the training set.
        shift = 2 if len(sample) > 50 else 4
        padding = ((0, 0), (shift, shift), (shift, shift))
        both = np.pad(np.concatenate([sample, sample[:, :, ::-1]]), padding, "reflect")
        self._corners = list(product(*(self._starts(length) for length in sample.shape[1:])))
        reach = self._side + 2 * shift
        regions = [both[:, top : top + reach, left : left + reach] for top, left in self._corners]
        self._spaces = list(ordered_map(self._patch_pca, regions, "Learning the parts of a face"))

    def noise_level(self, faces: Array) -> FloatArray:
        """The (m,) standard deviations of the noise in (m, h, w) `faces`, beyond the noise in the training faces."""
        return np.sqrt(np.maximum(_estimate_noise(faces) ** 2 - self._own_noise**2, 0))

    def __call__(self, faces: Array) -> FloatArray:
        """Denoise (m, h, w) or (m, h, w, 3) `faces` patch by patch, and average the patches where they overlap.

        A coordinate with the variance λ is multiplied by λ / (λ + σ²), where σ² is the variance of the noise.
        """
        if faces.ndim == 4:  # Each colour channel is denoised as a grey face.
            return np.stack([self(faces[..., channel]) for channel in range(3)], axis=-1)
        noise = (self.noise_level(faces) ** 2 + 1e-6).astype(np.float32)[:, None]
        total, weight = np.zeros(faces.shape, np.float32), np.zeros(faces.shape[1:], np.float32)
        taper = np.hanning(self._side + 2)[1:-1].astype(np.float32) ** 0.5
        window = np.outer(taper, taper)
        for (top, left), (mean, components, variances, rest) in zip(self._corners, self._spaces, strict=True):
            place = np.s_[..., top : top + self._side, left : left + self._side]
            patches = centre(faces[place].reshape(len(faces), -1), mean)
            rest_kept = rest / (rest + noise)  # the factor for everything outside the kept components
            coordinates = project(patches, components) * (variances / (variances + noise) - rest_kept)
            denoised = reconstruct(coordinates, components, mean) + rest_kept * patches
            total[place] += denoised.reshape(-1, *window.shape) * window
            weight[place] += window
        return total / weight

    def _starts(self, length: int) -> list[int]:
        return [*range(0, length - self._side, _STRIDE), length - self._side]

    def _patch_pca(self, region: Grey) -> tuple[FloatArray, FloatArray, FloatArray, float]:
        """The patch's mean, its leading components, their variances, and the mean variance of the other components."""
        shifted = sliding_window_view(region, (self._side,) * 2, axis=(1, 2))[:, ::2, ::2]
        patches = shifted.reshape(-1, self._side**2).astype(np.float32)
        mean = patches.mean(axis=0)
        squares, components = by_covariance(centre(patches, mean), len(mean))
        variances = np.maximum(squares / len(patches), _LEAST_VARIANCE).astype(np.float32)
        rest = float(variances[min(_KEPT_COMPONENTS, len(variances) - 1) :].mean())
        return mean, components[:_KEPT_COMPONENTS].copy(), variances[:_KEPT_COMPONENTS], rest


def _estimate_noise(faces: Array) -> FloatArray:
    """The (m,) standard deviations σ of white noise. Second differences remove most of a face, and leave 6σ."""
    if min(faces.shape[1:]) < 3:
        return np.zeros(len(faces), np.float32)
    curvature = np.diff(np.diff(faces.astype(np.float32), 2, axis=1), 2, axis=2)
    return np.abs(curvature).mean(axis=(1, 2)) * math.sqrt(math.pi / 2) / 6
