"""Local binary pattern histograms, compared by the chi-square distance. There is no face space, and nothing to learn.

T. Ahonen, A. Hadid and M. Pietikäinen, "Face description with local binary patterns: application to face
recognition", IEEE Transactions on Pattern Analysis and Machine Intelligence 28(12), 2006.
"""

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.blocks import spans
from eigenfaces.recognition.classifiers.metrics import Metric
from eigenfaces.recognition.classifiers.nearest import NearestPicture
from eigenfaces.recognition.features.gabor.rule import BorrowedGaborRule
from eigenfaces.recognition.features.lbp import PatternHistograms
from eigenfaces.recognition.inputs import GreyCrop
from eigenfaces.recognition.methods.method import Method
from eigenfaces.recognition.subspaces.unprojected import Unprojected

_TINY = np.float32(1e-30)  # Two empty bins give 0 / _TINY, which is 0.
_VALUES_AT_ONCE = 2**16  # few enough to stay in the processor's cache
_FEW_PROBES = 8  # For fewer, turning the table round costs more than it saves.


class ChiSquare(Metric):
    """The distance between histograms, in which a difference counts for more in a rare bin."""

    name = "chi-square"

    def prepare(self, coordinates: FloatArray) -> FloatArray:
        """The (..., k) `coordinates` as counts, which cannot be negative."""
        return np.abs(coordinates)

    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """2 Σ (aᵢ − bᵢ)² / (aᵢ + bᵢ) for (..., k) histograms."""
        difference = first - second
        return 2 * np.vecdot(difference, difference / (first + (second + _TINY)))

    def closeness(self, table: FloatArray, probes: FloatArray) -> FloatArray:
        """The (m, q) distances, negated.

        (a − b)² / (a + b) is a + b − 4 / (1/a + 1/b). The last term is 0 in a probe's empty bins, which are most.
        """
        if len(probes) < _FEW_PROBES:
            return super().closeness(table, probes)
        inverses = np.ascontiguousarray(1 / (table + _TINY).T)
        shared = np.zeros((len(probes), len(table)))
        for total, probe in zip(shared, probes, strict=True):
            filled = np.flatnonzero(probe)
            for part in spans(len(filled), _VALUES_AT_ONCE // len(table)):
                terms = inverses.take(filled[part], axis=0)
                terms += 1 / probe[filled[part], None]
                total += np.ones(len(terms), np.float32) @ np.divide(1, terms, out=terms)
        return np.minimum(8 * shared.T - 2 * (table.sum(axis=1)[:, None] + probes.sum(axis=1)), 0)


METHOD = Method(GreyCrop(), PatternHistograms(), Unprojected(), NearestPicture, ChiSquare, BorrowedGaborRule())
