"""Judgements on plain Gabor features. Nothing in them is learnt, so they hold however little was trained on."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray, unit_rows
from eigenfaces.blocks import Rows
from eigenfaces.recognition.features.gabor import WIDTH
from eigenfaces.stored import Stored, require

# About 1% of strangers come within these cosine distances: of any of a few known people, and of one picture.
NEAR_SOMEBODY = 0.022
NEAR_A_PICTURE = 0.028
_STEEPNESS = 14  # The share of strangers grows as this power of the distance.
_BELOW_THE_OTHERS = 0.6
_ENOUGH_FOR_PAIRS = 5
_KEPT_PICTURES = 600


def stranger_rate(distance: FloatArray, one_percent: float) -> FloatArray:
    """The share of strangers within each `distance`, if 1% come within `one_percent`."""
    return np.minimum(1, 0.01 * (distance / one_percent) ** _STEEPNESS)


def distance_at(rate: float, one_percent: float) -> float:
    """The inverse of `stranger_rate`."""
    return float(one_percent * (rate / 0.01) ** (1 / _STEEPNESS))


@dataclass(frozen=True)
class FixedDistance:
    """How like each known person a face is, for a gallery too small to learn what a stranger looks like."""

    features: Array  # (g, WIDTH) float16, sorted by person
    pictures: IntArray  # (g,) their places in the gallery
    people: IntArray  # (g,)
    strictness: float = 1.0  # below 1 where the known people are unusually alike
    near_a_picture: float = NEAR_A_PICTURE

    @classmethod
    def fit(cls, plain: Rows, people: IntArray) -> "FixedDistance":
        """Learn from the (m, n) `plain` features of faces, and their (m,) `people`."""
        count = people.max() + 1
        members = [np.flatnonzero(people == person) for person in range(count)]
        chosen = np.concatenate([rows[:: math.ceil(len(rows) * count / _KEPT_PICTURES)] for rows in members])
        fixed = cls(np.asarray(plain[chosen]).astype(np.float16), chosen, people[chosen])
        if count == 1:
            return fixed
        # The known people are strangers to each other. The same picture under two names is not.
        others = fixed.distances(fixed._units)[fixed.people[:, None] != np.arange(count)]
        logs = np.log(np.maximum(others, 0.5 * np.median(others) if (others < 1e-4).any() else 0))
        rare = min(np.exp(logs.mean() - 4 * logs.std()), _BELOW_THE_OTHERS * np.median(others))
        strictness = float(np.clip(rare / NEAR_SOMEBODY, 0.01, 1))
        near_a_picture = strictness * NEAR_A_PICTURE
        if count >= _ENOUGH_FOR_PAIRS:  # The 1% point of a log-normal, and a margin for its few people.
            logs = np.log(fixed.between_pictures()[fixed.people[:, None] != fixed.people])
            near_a_picture = float(np.exp(logs.mean() - (2.33 + 4 / count) * logs.std()))
        return replace(fixed, strictness=strictness, near_a_picture=near_a_picture)

    @classmethod
    def restore(cls, stored: Stored, everybody: IntArray) -> "FixedDistance":
        """What is in `stored`, for a gallery of (m,) people `everybody`."""
        pictures = stored.indices("pictures", None, range(len(everybody)))
        people = stored.indices("people", len(pictures), range(everybody.max() + 1))
        require(np.count_nonzero(np.diff(people, prepend=-1)) == everybody.max() + 1, "somebody has no plain features")
        numbers = stored.number("strictness"), stored.number("near_a_picture")
        return cls(stored.array("features", len(pictures), WIDTH), pictures, people, *numbers)

    def distances(self, features: FloatArray) -> FloatArray:
        """(q, people) cosine distances to each person's nearest picture."""
        starts = np.flatnonzero(np.diff(self.people, prepend=-1))
        nearest = np.maximum.reduceat(unit_rows(features) @ self._units.T, starts, axis=1)
        return np.maximum(1 - nearest.astype(np.float64), 1e-6)

    def between_pictures(self) -> FloatArray:
        """The (g, g) cosine distances."""
        return np.maximum(1 - self._units @ self._units.T, 1e-6)

    @cached_property
    def _units(self) -> FloatArray:
        return unit_rows(self.features.astype(np.float32))
