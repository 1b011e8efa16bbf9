"""Judgements on plain Gabor features. Nothing in them is learnt, so they hold however little was trained on."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.blocks import Rows
from eigenfaces.recognition.gabor import layout, unit_rows

# About 1% of strangers come within these cosine distances: of any of a few known people, and of one picture.
NEAR_SOMEBODY = 0.022
NEAR_A_PICTURE = 0.028
_STEEPNESS = 14  # The share of strangers grows as this power of the distance.
_BELOW_THE_OTHERS = 0.6
_ENOUGH_FOR_PAIRS = 5
_KEPT_PICTURES = 600
_TYPICAL_PICTURES = 128
_LEAST_LAYOUT = 0.4
_FARTHEST_FACE = 0.05


def stranger_rate(distance: FloatArray, one_percent: float) -> FloatArray:
    return np.minimum(1, 0.01 * (distance / one_percent) ** _STEEPNESS)


def distance_at(rate: float, one_percent: float) -> float:
    return float(one_percent * (rate / 0.01) ** (1 / _STEEPNESS))


@dataclass(frozen=True)
class FaceTest:
    """Tells faces from other things. Noise has no layout, and a round object has a head's but not its texture."""

    mean: FloatArray  # (WIDTH,) of the training faces' features, as a unit vector
    farthest: float  # cosine distance from it
    layout: FloatArray  # their mean layout
    least: float  # correlation with it

    @classmethod
    def fit(cls, plain: Rows, people: IntArray) -> "FaceTest":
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

    def passes(self, features: FloatArray) -> Array:
        near = features @ self.mean >= (1 - self.farthest) * np.sqrt(np.vecdot(features, features))
        return near & (layout(features) @ self.layout >= self.least)


@dataclass(frozen=True)
class Likeness:
    """How like each known person a face is, for a gallery too small to learn what a stranger looks like."""

    features: Array  # (g, WIDTH) float16, sorted by person
    pictures: IntArray  # (g,) their places in the gallery
    people: IntArray  # (g,)
    strictness: float = 1.0  # below 1 where the known people are unusually alike
    near_a_picture: float = NEAR_A_PICTURE

    @classmethod
    def fit(cls, plain: Rows, people: IntArray) -> "Likeness":
        count = people.max() + 1
        members = [np.flatnonzero(people == person) for person in range(count)]
        chosen = np.concatenate([rows[:: math.ceil(len(rows) * count / _KEPT_PICTURES)] for rows in members])
        likeness = cls(np.asarray(plain[chosen]).astype(np.float16), chosen, people[chosen])
        if count == 1:
            return likeness
        # The known people are strangers to each other. The same picture under two names is not.
        others = likeness.distances(likeness._units)[likeness.people[:, None] != np.arange(count)]
        logs = np.log(np.maximum(others, 0.5 * np.median(others) if (others < 1e-4).any() else 0))
        rare = min(np.exp(logs.mean() - 4 * logs.std()), _BELOW_THE_OTHERS * np.median(others))
        strictness = float(np.clip(rare / NEAR_SOMEBODY, 0.01, 1))
        near_a_picture = strictness * NEAR_A_PICTURE
        if count >= _ENOUGH_FOR_PAIRS:  # The 1% point of a log-normal, and a margin for its few people.
            logs = np.log(likeness.between_pictures()[likeness.people[:, None] != likeness.people])
            near_a_picture = float(np.exp(logs.mean() - (2.33 + 4 / count) * logs.std()))
        return replace(likeness, strictness=strictness, near_a_picture=near_a_picture)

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
