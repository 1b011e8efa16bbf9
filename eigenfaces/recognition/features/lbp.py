"""Local binary patterns: each pixel is described by which of its neighbours are at least as bright as it is.

Only the order of the grey levels matters, so the patterns stay the same when the light gets stronger or weaker.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError
from eigenfaces.recognition.features import Features

# These are the defaults of OpenCV's LBPH recogniser, the baseline that papers compare with.
NEIGHBOURS = 8  # on a circle with a radius of one pixel
CELLS = 8  # The patterns are counted in a grid of this many cells each way.
PATTERNS = 2**NEIGHBOURS

_PIXELS_AT_ONCE = 2**17  # few enough to stay in the processor's cache
_TIE = 1e-3  # grey levels. An interpolated neighbour of the same brightness must not lose by rounding.


@dataclass(frozen=True)
class PatternHistograms(Features):
    """How common each of 256 patterns is, in each of 8×8 cells."""

    def __call__(self, faces: Array) -> FloatArray:
        """The (m, 8·8·256) histograms of (m, h, w) `faces`. Each cell's shares add up to 1."""
        height, width = (faces.shape[1] - 2) // CELLS, (faces.shape[2] - 2) // CELLS
        if min(height, width) < 1:
            raise DataError(f"The lbph method needs faces of at least {CELLS + 2}×{CELLS + 2} pixels. Raise --size.")
        # Every cell has 256 bins of its own, so that one call counts them all.
        first_bins = PATTERNS * np.arange(CELLS**2).reshape(CELLS, 1, CELLS, 1)
        histograms = np.empty((len(faces), CELLS**2 * PATTERNS), np.float32)
        for part in spans(len(faces), _PIXELS_AT_ONCE // (faces.shape[1] * faces.shape[2])):
            for histogram, found in zip(histograms[part], patterns(faces[part]), strict=True):
                cells = found[: CELLS * height, : CELLS * width].reshape(CELLS, height, CELLS, width)
                histogram[:] = np.bincount((cells + first_bins).ravel(), minlength=len(histogram))
        return histograms / np.float32(height * width)


def patterns(faces: Array) -> Array:
    """The (m, h − 2, w − 2) patterns of (m, h, w) `faces`: a byte for each pixel, with a bit for each neighbour."""
    levels = faces.astype(np.float32)
    centre = _shifted(levels, 0, 0) - np.float32(_TIE)
    found = np.zeros(centre.shape, np.uint8)
    for bit in range(NEIGHBOURS):
        angle = 2 * np.pi * bit / NEIGHBOURS
        neighbour = _shifted(levels, round(-np.sin(angle), 9), round(np.cos(angle), 9))
        found |= (neighbour >= centre).view(np.uint8) << bit
    return found


def _shifted(levels: FloatArray, down: float, right: float) -> FloatArray:
    """For each inner pixel, the interpolated grey level at the offset (`down`, `right`) from it."""
    _, height, width = levels.shape
    weights = {
        (y, x): (1 - abs(y - down)) * (1 - abs(x - right))
        for y in {int(np.floor(down)), int(np.ceil(down))}
        for x in {int(np.floor(right)), int(np.ceil(right))}
    }
    parts = (np.float32(w) * levels[:, 1 + y : height - 1 + y, 1 + x : width - 1 + x] for (y, x), w in weights.items())
    return reduce(np.add, parts)
