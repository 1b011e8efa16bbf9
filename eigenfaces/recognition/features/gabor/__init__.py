"""Gabor features: how strong the stripes of each width and direction are, in each part of a face.

They hardly change with the light, or with a shift of a pixel or two. Every filter is separable, so all of
the work is small matrix products.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.recognition.features import Features

# The filter bank has Liu and Wechsler's five scales, √2 apart, and eight directions.
# The other settings were chosen with scripts/benchmark_accuracy.py.
SIDE = 64  # Faces are resized to this many pixels each way.
WAVELENGTHS = (3, 4.2, 6, 8.5, 12)  # pixels
DIRECTIONS = 8
CELLS = 16  # The responses are averaged in a grid of this many cells each way.
CHANNELS = len(WAVELENGTHS) * DIRECTIONS
WIDTH = CHANNELS * CELLS**2  # the number of features
LENGTH = WIDTH // 8  # the number of values in a signature
STEPS = 255 / 8  # Each of those is the sum of 8 features of at most 1. This factor makes it fill one byte.

_GAMMA = 0.2  # This power lifts shadows, as in Tan and Triggs's chain.
_POOLING = 2.2  # pixels; the standard deviation of a cell's Gaussian window
_FAINT = 0.008  # A cell with less contrast than this is mostly noise, and is not scaled up.
_BATCH = 32  # faces whose responses fit in the processor's cache
# Directions come as 0°, 22.5°, −22.5°, ..., 90°; a mirror swaps each pair.
_MIRRORED = [scale + direction for scale in range(0, CHANNELS, DIRECTIONS) for direction in (0, 2, 1, 4, 3, 6, 5, 7)]


class _Scale(NamedTuple):
    blur: FloatArray  # (SIDE, SIDE)
    filters: list[tuple[FloatArray, FloatArray]]  # for each direction, (2, SIDE, p) across and (2p, SIDE) down
    pool: FloatArray  # (CELLS, p)


@dataclass(frozen=True)
class Gabor(Features):
    """The strength of 40 kinds of stripe in each of 16×16 cells."""

    def __call__(self, faces: Array) -> FloatArray:
        """The (m, WIDTH) features of (m, h, w) `faces`.

        Each cell on the left is paired with its mirror image on the right. The first half of the features holds
        their sums, which a mirror leaves alone. The second half holds their differences, which a mirror negates.
        """
        features = np.empty((len(faces), 2, CHANNELS, CELLS, CELLS // 2), np.float32)
        for start in range(0, len(faces), _BATCH):
            cells = _cells(faces[start : start + _BATCH]).transpose(2, 0, 1, 3)
            left, mirrored = cells[..., : CELLS // 2], cells[..., : CELLS // 2 - 1 : -1][:, _MIRRORED]
            np.add(left, mirrored, out=features[start : start + _BATCH, 0])
            np.subtract(left, mirrored, out=features[start : start + _BATCH, 1])
        return features.reshape(len(faces), WIDTH)

    def as_pictures(self, weights: FloatArray, size: Size) -> FloatArray:
        """(k, h, w) pictures of this `size`, which show the combined strength of the 40 `weights` in each cell."""
        left = np.sqrt(np.square(weights).reshape(len(weights), -1, CELLS, CELLS // 2).sum(axis=1))
        columns, rows = (np.arange(side) * CELLS // side for side in size)
        return np.dstack([left, left[..., ::-1]])[:, rows[:, None], columns]


def _cells(faces: Array) -> FloatArray:
    """The (CHANNELS, CELLS, m, CELLS) filter responses. In this layout, each filter pass is one matrix product."""
    count, height, width = faces.shape
    small = _resampler(height) @ (faces.astype(np.float32) @ _resampler(width).T)
    pixels = np.ascontiguousarray((np.maximum(small, 0) / 255).transpose(1, 0, 2)) ** np.float32(_GAMMA)
    cells = np.empty((CHANNELS, CELLS, count, CELLS), np.float32)
    channels = iter(cells)
    for scale in _scales():
        positions = scale.pool.shape[1]
        blurred = (scale.blur @ pixels.reshape(SIDE, -1)).reshape(-1, SIDE) @ scale.blur.T
        detail = pixels.reshape(-1, SIDE) - blurred
        for across, down in scale.filters:
            parts = (down @ (detail @ across).reshape(len(across), SIDE, -1)).reshape(-1, positions, count * positions)
            responses = [(parts[0], parts[1])]
            if len(parts) == 4:  # A slanting direction and its mirror image share these four products.
                cos_cos, sin_cos, cos_sin, sin_sin = parts
                responses = [(cos_cos - sin_sin, sin_cos + cos_sin), (cos_cos + sin_sin, sin_cos - cos_sin)]
            for real, imaginary in responses:
                real *= real
                imaginary *= imaginary
                real += imaginary
                pooled = (scale.pool @ np.sqrt(real, out=real)).reshape(-1, positions)
                np.matmul(pooled, scale.pool.T, out=next(channels).reshape(-1, CELLS))
    cells /= np.sqrt(np.einsum("c...,c...->...", cells, cells)) + np.float32(_FAINT)
    return np.sqrt(cells, out=cells)


@cache
def _scales() -> list[_Scale]:
    pixels = np.arange(SIDE)
    angles = np.pi * np.arange(DIRECTIONS // 2 + 1)[:, None, None, None] / DIRECTIONS
    phases = np.array([0, np.pi / 2])[:, None, None]
    scales = []
    for wavelength in WAVELENGTHS:
        positions = _centres(SIDE // (2 if wavelength < 8 else 4))  # The magnitude of a long wave varies slowly.
        envelope = _gaussian(positions, pixels, wavelength / 2)
        travel = 2 * np.pi / wavelength * (positions[:, None] - pixels)
        across, down = (envelope * np.cos(travel * way(angles) - phases) for way in (np.cos, np.sin))
        # Each has a cosine and a sine filter, at p positions. Along straight stripes the sine is zero, and is left out.
        pairs = [(across[0], down[0, :1]), *zip(across[1:-1], down[1:-1], strict=True), (across[-1, :1], down[-1])]
        filters = [(_tidied(each.mT), _tidied(other.reshape(-1, SIDE))) for each, other in pairs]
        blur, pool = _gaussian(pixels, pixels, wavelength / 2), _gaussian(_centres(CELLS), positions, _POOLING)
        scales.append(_Scale(_tidied(blur), filters, _tidied(pool)))
    return scales


def _tidied(weights: FloatArray) -> FloatArray:
    """The `weights` with tiny values set to zero. Those would lead to denormal numbers, which are very slow."""
    return np.ascontiguousarray(np.where(abs(weights) < 1e-7, 0, weights), np.float32)


def _centres(count: int) -> FloatArray:
    return (np.arange(count) + 0.5) * SIDE / count - 0.5


def _gaussian(at: Array, over: Array, sigma: float) -> FloatArray:
    weights: FloatArray = np.exp(-0.5 * ((at[:, None] - over) / sigma) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


@lru_cache(16)
def _resampler(length: int) -> FloatArray:
    """The (SIDE, length) matrix that resizes one axis, with a triangle filter as wide as the step."""
    step = length / SIDE
    distance = np.abs((np.arange(SIDE)[:, None] + 0.5) * step - 0.5 - np.arange(length))
    weights = np.maximum(0, 1 - distance / max(step, 1))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def signatures_of(features: FloatArray) -> Array:
    """The (m, LENGTH) uint8 signatures of faces with (m, WIDTH) Gabor `features`.

    They are the half of the features that a mirror leaves alone, added up over 2×2 cells. The other half is mostly
    the direction of the light and the turn of the head.
    """
    cells = features[:, : WIDTH // 2].reshape(len(features), CHANNELS, CELLS, CELLS // 2)
    rows = cells[:, :, ::2] + cells[:, :, 1::2]
    return np.rint((rows[..., ::2] + rows[..., 1::2]) * STEPS).astype(np.uint8).reshape(len(features), LENGTH)


def contrast(units: FloatArray) -> FloatArray:
    """How much each of the (m, LENGTH) unit-length signatures `units` varies between the parts of the picture.

    It is high where a plain wall fills much of the crop. Walls match each other, so strangers then come nearer.
    """
    return units.reshape(len(units), CHANNELS, -1).var(axis=2).sum(axis=1) * (LENGTH // CHANNELS)
