"""Telling faces from other things."""

import math
from dataclasses import dataclass

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray, unit_rows
from eigenfaces.blocks import Rows
from eigenfaces.recognition.features.gabor import WIDTH, layout
from eigenfaces.storage.stored import Stored

_TYPICAL_PICTURES = 128
# These let nearly all faces of the training sets through, and stop blanks, noise and scikit-image's sample pictures.
_LEAST_LAYOUT = 0.4  # of the correlation that the known faces reach
_FARTHEST_FACE = 0.05


@dataclass(frozen=True)
class FaceTest:
    """Whether a picture is like the known faces.

    Two tests are needed. Noise fails the one on where the edges lie; a cup passes that, and fails on texture.
    """

    mean: FloatArray  # (WIDTH,) of the training faces' features, as a unit vector
    farthest: float  # cosine distance from it
    layout: FloatArray  # their mean layout
    least: float  # correlation with it

    @classmethod
    def fit(cls, plain: Rows, people: IntArray) -> "FaceTest":
        """Learn from the (m, n) `plain` features of faces, and their (m,) `people`."""
        chosen = np.arange(0, len(people), math.ceil(len(people) / _TYPICAL_PICTURES))
        sample = np.asarray(plain[chosen])
        units, layouts = unit_rows(sample), layout(sample)
        mean, total = unit_rows(units.sum(axis=0)), layouts.sum(axis=0)
        usual = float(np.median(np.vecdot(layouts, unit_rows(total - layouts))))
        # The mean of a few people is further from a stranger than the mean of many.
        slack = 1 + 0.5 / (len(np.unique(people[chosen])) if people.min() >= 0 else len(chosen))
        farthest = max(_FARTHEST_FACE, 1.4 * float(np.quantile(1 - units @ mean, 0.9)))
        least = _LEAST_LAYOUT * min(usual, 0.65) / slack if usual > 0.15 else -1  # Or they share no layout to test.
        return cls(mean, slack * farthest, unit_rows(total), least)

    @classmethod
    def restore(cls, stored: Stored) -> "FaceTest":
        """The test in `stored`."""
        typical = stored.array("layout", layout(np.zeros((1, WIDTH))).size)
        return cls(stored.array("mean", WIDTH), stored.number("farthest"), typical, stored.number("least"))

    def passes(self, features: FloatArray) -> Array:
        """(q,) whether each of the (q, n) plain `features` is a face."""
        near = features @ self.mean >= (1 - self.farthest) * np.sqrt(np.vecdot(features, features))
        return near & (layout(features) @ self.layout >= self.least)
