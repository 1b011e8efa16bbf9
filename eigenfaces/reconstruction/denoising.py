"""Removing noise from a face, with a separate PCA for each small patch of it.

Eigenfaces of the whole face cannot reconstruct a new person's details, but the components of an eye or a cheek can.

Each patch is first split into waves of rising frequency by the discrete cosine transform (DCT). PCA is applied to the
low frequencies, which hold the facial features. Each high frequency is simply a component of its own.
"""

import math
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenfaces.arrays import Array, FloatArray, Grey
from eigenfaces.blocks import ordered_map, spans

# These settings were chosen on ORL and on photographs, with sizes from 20×24 to 320×384 and noise from σ = 8 to 50.
_PATCH_SHARE = 0.12  # the side of a patch, as a share of the face's size
_LOW = 8  # PCA is applied to the lowest 8×8 frequencies of a patch.
# The contrasts that are tried for a patch, as multiples of the variance that is usual at its place in the face.
_CONTRASTS = np.geomspace(1 / 30, 10, 8, dtype=np.float32)
_COLOUR_SHARE = 0.03  # Colour varies about this much in a face, compared with brightness.
_SMOOTH_SHARE = 0.3  # The smoothest patches, such as those on the cheeks, show the noise best.
_CLEAR_EXCESS = 2  # Smooth patches count as noisy if they vary this many times as much as those of the training faces.

_TRAINING_PIXELS = 30_000_000  # Learning from this many pixels takes about two seconds.
# Limits for the number of faces to learn from. A small set is repeated, with shifts and mirroring, because PCA of 8×8
# frequencies needs several times 64 samples.
_FEWEST_COPIES, _MOST_COPIES = 200, 1500
_LEAST_VARIANCE = 0.01  # This avoids a division by zero where all the training faces are the same.


class Grain(NamedTuple):
    """The noise in the picture that a face was cut from."""

    level: float  # its standard deviation, in grey levels
    zoom: float  # how many times the face was enlarged when it was cut out; below 1 if it was reduced

    @classmethod
    def of(cls, pixels: Array, zoom: float) -> "Grain":
        """Measure the noise in the (h, w) `pixels` of a picture, assuming that it is independent in each pixel."""
        if min(pixels.shape) < 3:
            return cls(0, zoom)
        # Second differences in both directions remove most of a face, and multiply the noise by 6.
        curvature = np.diff(np.diff(pixels.astype(np.float32), 2, axis=0), 2, axis=1)
        return cls(float(np.median(np.abs(curvature))) / 0.6745 / 6, zoom)  # The median of |noise| is 0.6745 σ.

    def variances(self, side: int) -> FloatArray:
        """The variance that this noise adds to each of the side² frequencies of a patch of the face."""
        # Resizing is a blur, which weakens the frequencies near the highest that the smaller picture can hold.
        relative = np.arange(side) / side * max(1, self.zoom)
        kept = np.ones(side) if self.zoom == 1 else 1 / (1 + 2 * relative**4)
        return (self.level * self.zoom) ** 2 * np.outer(kept, kept).ravel()


class _Patches:
    """The overlapping square patches that cover a face of this (h, w) `shape`."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        from scipy.fft import dct

        self.shape = shape
        self.side = side = min(max(_LOW, round(_PATCH_SHARE * math.sqrt(math.prod(shape)))), *shape)
        self.bands = np.maximum(*np.indices((side, side))).ravel()  # a frequency's band is its higher index
        self._waves = dct(np.eye(side, dtype=np.float32), norm="ortho", axis=0)
        self._tops, self._lefts = ([*range(0, length - side, max(1, side // 3)), length - side] for length in shape)
        self.count = len(self._tops) * len(self._lefts)

    def split(self, face: Array) -> FloatArray:
        """The (p, side²) frequencies of the p patches of an (h, w) `face`. The first is a patch's brightness."""
        windows = sliding_window_view(face.astype(np.float32), (self.side, self.side))
        patches = windows[np.ix_(self._tops, self._lefts)]
        return (self._waves @ patches @ self._waves.T).reshape(-1, self.side**2)

    def join(self, frequencies: FloatArray) -> FloatArray:
        """The inverse of `split`. Where patches overlap, they are averaged with most weight on their middles."""
        patches = self._waves.T @ frequencies.reshape(-1, self.side, self.side) @ self._waves
        taper = np.sqrt(np.hanning(self.side + 2)[1:-1])
        window = np.outer(taper, taper).astype(np.float32)
        total, weight = np.zeros((2, *self.shape), np.float32)
        for patch, (top, left) in zip(patches * window, product(self._tops, self._lefts), strict=True):
            place = np.s_[top : top + self.side, left : left + self.side]
            total[place] += patch
            weight[place] += window
        return total / weight

    def roughness(self, frequencies: FloatArray) -> FloatArray:
        """For each band of `frequencies`, the variance of noise that would make the smoothest patches this rough."""
        from scipy.special import chdtri

        energies = frequencies**2 @ np.eye(self.side, dtype=np.float32)[self.bands]
        of_unit_noise = chdtri(np.bincount(self.bands), 1 - _SMOOTH_SHARE)  # a quantile of the χ² distribution
        return np.quantile(energies, _SMOOTH_SHARE, axis=0) / of_unit_noise


class Denoiser:
    """Learns how each patch varies in the (m, h, w) training `faces`, and removes noise from other faces."""

    def __init__(self, faces: Grey) -> None:
        self._patches = patches = _Patches(faces.shape[1:])
        self._is_low = patches.bands < _LOW
        count = min(max(_TRAINING_PIXELS // faces[0].size, _FEWEST_COPIES), _MOST_COPIES)
        chosen = np.random.default_rng(0).permutation(np.arange(count) * len(faces) // count)
        blocks = [faces[chosen[block]] for block in spans(count, 100)]
        parts = ordered_map(self._sums, blocks, "Learning the parts of a face")
        sums = reduce(lambda first, second: tuple(map(np.add, first, second)), parts)
        means, squares, products = (total / count for total in sums)
        low_means, variances = means[:, self._is_low], squares - means**2
        # This is the PCA, for all patches at once. Its eigenvalues replace the variances of the low frequencies.
        covariances = products - low_means[:, :, None] * low_means[:, None]
        variances[:, self._is_low], components = np.linalg.eigh(covariances)
        self._means, self._components = means.astype(np.float32), components.astype(np.float32)
        self._variances = np.maximum(variances, _LEAST_VARIANCE).astype(np.float32)
        # Nine training faces in ten are smoother than this.
        self._usual_roughness = np.quantile([patches.roughness(patches.split(face)) for face in blocks[0]], 0.9, axis=0)

    def __call__(self, face: Array, grain: Grain) -> FloatArray:
        """Denoise an (h, w) or (h, w, 3) `face`, whose picture had this `grain`."""
        if face.ndim == 2:
            return self._denoised(face, grain)
        # These rows give the brightness, red against blue, and green against both. They get equal shares of the noise.
        mixes = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[9], [6], [18]])).astype(np.float32)
        brightness, *colours = np.moveaxis(face @ mixes.T, 2, 0)
        channels = [self._denoised(brightness, grain), *(self._denoised(each, grain, True) for each in colours)]
        return np.dstack(channels) @ np.linalg.inv(mixes.T)

    def _sums(self, faces: Grey) -> tuple[Array, ...]:
        """For each patch, the sums of its frequencies, of their squares, and of the products of the low ones."""
        random, reach = np.random.default_rng(int(faces.sum())), max(1, self._patches.side // 6)
        height, width = self._patches.shape
        total, squares = np.zeros((2, self._patches.count, self._patches.side**2))
        lows = []
        for face in faces:  # Mirroring and shifting the faces makes a small training set more varied.
            padded = np.pad(face[:, :: random.choice([1, -1])], reach, "reflect")
            top, left = random.integers(2 * reach + 1, size=2)
            frequencies = self._patches.split(padded[top : top + height, left : left + width]).astype(np.float64)
            total, squares = total + frequencies, squares + frequencies**2
            lows.append(frequencies[:, self._is_low])
        low = np.stack(lows, axis=2)
        return total, squares, low @ low.transpose(0, 2, 1)

    def _denoised(self, channel: Array, grain: Grain, is_colour: bool = False) -> FloatArray:
        """Denoise the (h, w) brightness of a face, or one of its colour differences."""
        frequencies, low = self._patches.split(channel), self._is_low
        share = _COLOUR_SHARE if is_colour else 1
        means = np.zeros_like(self._means) if is_colour else self._means.copy()
        means[:, 0] = frequencies[:, 0]  # A patch keeps its own brightness, since the light differs between pictures.
        noise = np.maximum(grain.variances(self._patches.side), self._coarse_noise(frequencies, share))

        # Project onto the components, shrink each coordinate according to its noise, and project back.
        # In the subscripts, p is a patch, f a frequency and c a component.
        coordinates, noises = frequencies - means, np.tile(noise.astype(np.float32), (len(means), 1))
        coordinates[:, low] = np.einsum("pf,pfc->pc", coordinates[:, low], self._components)
        noises[:, low] = np.einsum("pf,pfc->pc", noises[:, low], self._components**2)
        coordinates *= _shares_to_keep(coordinates, share * self._variances, noises)
        coordinates[:, low] = np.einsum("pc,pfc->pf", coordinates[:, low], self._components)
        return self._patches.join(coordinates + means)

    def _coarse_noise(self, frequencies: FloatArray, share: float) -> FloatArray:
        """The noise at each frequency, as the face itself shows it.

        Cameras and JPEG compression smear noise over several pixels, and `Grain` does not notice such noise.
        """
        roughness, usual = self._patches.roughness(frequencies), share * self._usual_roughness
        excess = np.where(roughness > _CLEAR_EXCESS * usual, roughness - usual, 0)
        excess[:2] = 0  # These bands show the light more than the noise.
        return np.maximum.accumulate(excess[::-1])[::-1][self._patches.bands]  # Noise is never weaker in a lower band.


def _shares_to_keep(coordinates: FloatArray, variances: FloatArray, noises: FloatArray) -> FloatArray:
    """The factor λ / (λ + σ²) for each of the (p, n) `coordinates`, where λ is its variance and σ² that of its noise.

    A patch may be plainer than usual, or have an unusual edge such as a spectacle frame. So the factors are worked out
    for several contrasts, and averaged with weights that say how well each contrast explains the patch.
    """
    from scipy.special import softmax

    signals = _CONTRASTS[:, None, None] * variances
    totals = signals + noises
    log_likelihoods = -0.5 * (coordinates**2 / totals + np.log(totals)).sum(axis=2, keepdims=True)
    return (softmax(log_likelihoods, axis=0) * signals / totals).sum(axis=0)
