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


# These were chosen with scripts/benchmark_restoration.py.
PATCH = 12
STRIDE = 4
_TRAINING_FACES = 400
_KEPT_COMPONENTS = 64
_LEAST_VARIANCE = 0.1  # about what rounding to whole grey levels adds


class Denoiser:
    """A PCA for each patch of the (m, h, w) training `faces`.

    Eigenfaces of the whole face cannot draw a new person's details. Those of an eye or of a cheek can.
    """

    def __init__(self, faces: Grey) -> None:
        sample = np.asarray(faces[:: math.ceil(len(faces) / _TRAINING_FACES)])
        self._own_noise = float(np.median(_roughness(sample)))
        self._side = min(PATCH, *sample.shape[1:])
        # Mirrored and shifted copies stand in for the faces that were not photographed.
        self._shift = 2 if len(sample) > 50 else 4
        padding = ((0, 0), (self._shift,) * 2, (self._shift,) * 2)
        both = np.pad(np.concatenate([sample, sample[:, :, ::-1]]), padding, "reflect")
        self._corners = list(product(*(self._starts(length) for length in sample.shape[1:])))
        reach = self._side + 2 * self._shift
        regions = [both[:, top : top + reach, left : left + reach] for top, left in self._corners]
        self._spaces = list(ordered_map(self._patch_space, regions, "Learning the parts of a face"))

    def noise_level(self, faces: Array) -> FloatArray:
        """The (m,) standard deviations of the noise, beyond the grain that clean faces have."""
        return np.sqrt(np.maximum(_roughness(faces) ** 2 - self._own_noise**2, 0))

    def __call__(self, faces: Array) -> FloatArray:
        """Clean (m, h, w) faces: shrink each patch's coordinates by λ / (λ + σ²), and average the overlaps."""
        if faces.ndim == 4:  # Red, green and blue each look like a grey face.
            return np.stack([self(faces[..., channel]) for channel in range(3)], axis=-1)
        noise = (self.noise_level(faces) ** 2 + 1e-6).astype(np.float32)[:, None]
        total, weight = np.zeros(faces.shape, np.float32), np.zeros(faces.shape[1:], np.float32)
        taper = np.hanning(self._side + 2)[1:-1].astype(np.float32) ** 0.5
        window = np.outer(taper, taper)
        for (top, left), (mean, axes, variances, rest) in zip(self._corners, self._spaces, strict=True):
            place = np.s_[..., top : top + self._side, left : left + self._side]
            patches = centre(faces[place].reshape(len(faces), -1), mean)
            rest_kept = rest / (rest + noise)
            coordinates = project(patches, axes) * (variances / (variances + noise) - rest_kept)
            total[place] += (reconstruct(coordinates, axes, mean) + rest_kept * patches).reshape(
                -1, *window.shape
            ) * window
            weight[place] += window
        return total / weight

    def _starts(self, length: int) -> list[int]:
        return [*range(0, length - self._side, STRIDE), length - self._side]

    def _patch_space(self, region: Grey) -> tuple[FloatArray, FloatArray, FloatArray, float]:
        """The patch's mean, leading axes and their variances, and the mean variance along the other axes."""
        shifted = sliding_window_view(region, (self._side,) * 2, axis=(1, 2))[:, ::2, ::2]
        patches = shifted.reshape(-1, self._side**2).astype(np.float32)
        mean = patches.mean(axis=0)
        squares, axes = by_covariance(centre(patches, mean), len(mean))
        variances = np.maximum(squares / len(patches), _LEAST_VARIANCE).astype(np.float32)
        rest = float(variances[min(_KEPT_COMPONENTS, len(variances) - 1) :].mean())
        return mean, axes[:_KEPT_COMPONENTS].copy(), variances[:_KEPT_COMPONENTS], rest


def _roughness(faces: Array) -> FloatArray:
    """(m,) estimates of white noise. Second differences both ways leave little of a face, and 6σ of noise."""
    if min(faces.shape[1:]) < 3:
        return np.zeros(len(faces), np.float32)
    curvature = np.diff(np.diff(faces.astype(np.float32), 2, axis=1), 2, axis=2)
    return np.abs(curvature).mean(axis=(1, 2)) * math.sqrt(math.pi / 2) / 6
