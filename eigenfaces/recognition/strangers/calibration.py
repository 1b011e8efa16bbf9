"""Finding out how close strangers come, by making strangers of some of the training people.

Distances between the people that a space was fitted to say nothing: it was fitted to push exactly them apart.
So people are held out, the space is learnt again without them, and they are looked up in it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray, IntArray
from eigenfaces.blocks import ordered_map
from eigenfaces.errors import DataError
from eigenfaces.recognition.gallery import Gallery
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.strangers.cohort import CohortNorm, FeatureDistances, usual_distance, with_rivals
from eigenfaces.recognition.strangers.distribution import ScoreDistribution
from eigenfaces.recognition.subspaces import Fit, Projection, RepeatableFit
from eigenfaces.stored import Stored, fields_of, prefixed

FEWEST_PEOPLE = 8
_FEWEST_PICTURES = 25
_FEWEST_FOR_PAIRS = 20
_MOST_FOLDS = 10
_STRANGER_PICTURES = 2000
_PAIRS = 12_000
# Two strangers come close more often than a stranger and a known face, but there are too few such pairs to count.
_BETWEEN_STRANGERS = 2.5


@dataclass(frozen=True)
class Calibration:
    """How near the held-out people came."""

    impostor: ScoreDistribution  # of a stranger's `CohortNorm.score`
    nearest: ScoreDistribution  # of the logarithm of their distance to the nearest person
    pairs: ScoreDistribution | None  # of the distance between two different people, given enough people
    farthest: float  # the largest of the strangers' usual distances

    @classmethod
    def restore(cls, stored: Stored) -> "Calibration":
        """The calibration whose `arrays` are in `stored`."""
        impostor, nearest = (ScoreDistribution.restore(stored.under(name)) for name in ("impostor", "nearest"))
        pairs = ScoreDistribution.restore(stored.under("pairs")) if "pairs_scores" in stored else None
        return cls(impostor, nearest, pairs, stored.number("farthest"))

    def arrays(self) -> dict[str, Any]:
        """What to store, by name."""
        arrays = {"farthest": self.farthest}
        for name in ("impostor", "nearest", "pairs"):
            arrays |= prefixed(name, fields_of(getattr(self, name)))
        return arrays


class _Fold(NamedTuple):
    held_out: BoolArray  # (m,) every picture of the people who play the strangers
    strangers: IntArray  # those of them that are looked up
    pairs: int


class _Seen(NamedTuple):
    scores: FloatArray
    nearest: FloatArray
    usual: FloatArray
    pairs: FloatArray
    people: IntArray


def calibrate(
    fit: RepeatableFit[Projection], people: IntArray, variants: Sequence[tuple[Recipe, int]]
) -> list[Calibration | None]:
    """A calibration of `fit` for each recipe and number of components in `variants`, given enough (m,) `people`."""
    each_fold = partial(_play_strangers, fit.without, people, variants)
    folds = [seen for seen in ordered_map(each_fold, _folds(people), "Calibrating") if seen]
    return [_calibration(seen) for seen in zip(*folds, strict=True)] if folds else [None] * len(variants)


def _folds(people: IntArray) -> list[_Fold]:
    """Seeded groups of held-out people, with a bounded number of pictures; none if there are too few."""
    count, pictures = people.max() + 1, np.count_nonzero(people >= 0)
    if count < FEWEST_PEOPLE or pictures < _FEWEST_PICTURES:
        return []
    random = np.random.default_rng(0)
    groups = np.array_split(random.permutation(count), min(_MOST_FOLDS, count))
    # Where a few groups give enough strangers, and enough different ones, the others are not needed.
    needed = math.ceil(len(groups) * max(_STRANGER_PICTURES / pictures, 200 / count))
    masks = [np.isin(people, group[:_STRANGER_PICTURES]) for group in groups[:needed]]
    return [
        _Fold(mask, random.permutation(np.flatnonzero(mask))[: _STRANGER_PICTURES // len(masks)], _PAIRS // len(masks))
        for mask in masks
    ]


def _play_strangers(without: Any, people: IntArray, variants: Sequence[tuple[Recipe, int]], fold: _Fold) -> list[_Seen]:
    try:
        fit = without(fold.held_out)
    except DataError:  # The others alone are too few or too alike to learn from.
        return []
    return [_look_up(fit, people, recipe, count, fold) for recipe, count in variants]


def _look_up(fit: Fit[Projection], people: IntArray, recipe: Recipe, count: int, fold: _Fold) -> _Seen:
    # Renumbered without gaps; the −1 that is put in front keeps nobody as −1.
    known = np.unique(np.r_[-1, np.where(fold.held_out, -1, people)], return_inverse=True)[1][1:] - 1
    projection, probes = fit.projection.first(count), fit.coordinates[fold.strangers]
    gallery = Gallery(recipe, projection, fit.coordinates, known)
    ranked, distances = gallery.rank(probes)
    apart = FeatureDistances(projection, gallery)(probes, fit.squares[fold.strangers], with_rivals(ranked))
    scores = CohortNorm.among(distances, apart).first(1).score(distances[:, :1])[:, 0]
    random = np.random.default_rng(0)
    first = random.choice(gallery.prepare(probes), fold.pairs)
    second = gallery.prepare(fit.coordinates[random.choice(np.flatnonzero(known >= 0), fold.pairs)])
    pairs = gallery.metric.between(first, second)
    return _Seen(scores, distances[:, 0], usual_distance(distances)[:, 0], pairs, people[fold.strangers])


def _calibration(folds: Sequence[_Seen]) -> Calibration:
    seen = _Seen(*(np.concatenate(column) for column in zip(*folds, strict=True)))
    people = len(np.unique(seen.people))
    return Calibration(
        ScoreDistribution.fit(seen.scores, people),
        ScoreDistribution.fit(np.log(np.maximum(seen.nearest, 1e-9)), people),
        ScoreDistribution.fit(seen.pairs, people**2, _BETWEEN_STRANGERS) if people >= _FEWEST_FOR_PAIRS else None,
        float(seen.usual.max()),
    )
