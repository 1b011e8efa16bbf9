"""Finding out how high strangers score in one gallery, by making strangers of some of its people.

Distances between the people that a space was fitted to say nothing: it was fitted to push exactly them apart.
So people are held out, the space is learnt again without them, and they are looked up in it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray
from eigenfaces.blocks import ordered_map
from eigenfaces.errors import DataError
from eigenfaces.recognition.gallery import Gallery
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.strangers.evidence import Known
from eigenfaces.recognition.strangers.score import Evidence, Scoring
from eigenfaces.recognition.subspaces import Fit, Projection, RepeatableFit
from eigenfaces.stored import Stored, require

_FOLDS = 10
_FEWEST_PEOPLE = 8  # Fewer would show next to nothing.
_STRANGER_PICTURES = 2000  # These two bound the cost in a large gallery.
_STRANGER_PEOPLE = 200

# The rest were set by hand, on the galleries of scripts/derive_stranger_rule.py and benchmark_strangers.py.
_UNDERSTATED = 1.4  # True strangers pass about this much more often than held-out people.
_COMPARED_RATES = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
# So many held-out people count as much as what is known from other galleries.
_PEOPLE_FOR_LEVEL = 4
_PEOPLE_FOR_STRETCH = 20
# Held-out people can miss a look-alike, but they cannot invent one. So a reason for more care is overstated, and a
# reason for less is believed only as the people become many.
_CAUTION = 1.75
_PEOPLE_FOR_LENIENCY = 18
_SLIP_RATE = 1e-6  # Whoever passes at this rate is a slip in the labels rather than a stranger.


class HeldOut(NamedTuple):
    """The `evidence` for those (q,) `pictures` of a gallery that played the strangers in one fold."""

    pictures: IntArray
    evidence: Evidence


class _Fold(NamedTuple):
    held_out: BoolArray  # (m,) every picture of the people who play the strangers
    strangers: IntArray  # those of them that are looked up


def hold_out(
    fit: RepeatableFit[Projection],
    people: IntArray,
    signatures: Array,
    background: int,
    variants: Sequence[tuple[Recipe, int]],
) -> list[Sequence[HeldOut]]:
    """For each recipe and number of components in `variants`, what the (m,) `people` of `fit` do as strangers.

    `signatures` and `background` are as in `Known`.
    """
    each_fold = partial(_play_strangers, fit.without, people, signatures, background, variants)
    folds = [seen for seen in ordered_map(each_fold, _folds(people), "Calibrating") if seen]
    return list(zip(*folds, strict=True)) if folds else [[] for _ in variants]


@dataclass(frozen=True)
class Calibration:
    """How the strangers' scores in one gallery differ from the usual ones: they are `stretch` × those + `shift`."""

    shift: float = 0.0
    stretch: float = 1.0
    people: float = 0  # how many were held out to find that

    @classmethod
    def fit(cls, scoring: Scoring, folds: Sequence[HeldOut], people: IntArray) -> "Calibration":
        """From the scores of the held-out pictures in the `folds`, for a gallery of (m,) `people`."""
        # The calibration is applied where there is trust, so that is where it is measured.
        trusted = (scoring.score(seen)[seen.trust >= 0.8 * seen.trust.max()] for _, seen in folds)
        scores = np.concatenate([[], *trusted])
        if not len(scores := scores[scores < scoring.limit(_SLIP_RATE)]):
            return cls()
        usual = [scoring.limit(_UNDERSTATED * rate) for rate in _COMPARED_RATES]
        found = np.quantile(scores, 1 - np.array(_COMPARED_RATES))
        count = len(np.unique(people[np.concatenate([fold.pictures for fold in folds])]))
        stretch = np.clip(np.polyfit(usual, found, 1)[0], 0.5, 2) ** (count / (count + _PEOPLE_FOR_STRETCH))
        level = np.mean(usual) + (np.mean(found) - np.mean(usual)) * count / (count + _PEOPLE_FOR_LEVEL)
        return cls(float(level - stretch * np.mean(usual)), float(stretch), count)

    @classmethod
    def restore(cls, stored: Stored) -> "Calibration":
        """The calibration whose fields are in `stored`."""
        require(stored.number("stretch") > 0, "the calibration's stretch is not positive")
        return cls(stored.number("shift"), stored.number("stretch"), stored.number("people"))

    def applied(self, scores: FloatArray, trust: FloatArray) -> FloatArray:
        """The (q, r) `scores` on the usual scale. What the held-out people showed holds as far as there is `trust`."""
        change = (scores - self.shift) / self.stretch - scores
        leniency = 1 - math.exp(-((self.people / _PEOPLE_FOR_LENIENCY) ** 2))
        return scores + trust * np.where(change > 0, leniency * change, _CAUTION * change)


def _folds(people: IntArray) -> list[_Fold]:
    """Seeded groups of held-out people, with a bounded number of pictures; none if there are too few."""
    count, pictures = people.max() + 1, np.count_nonzero(people >= 0)
    if count < _FEWEST_PEOPLE:
        return []
    random = np.random.default_rng(0)
    groups = np.array_split(random.permutation(count), min(_FOLDS, count))
    # Where a few groups give enough strangers, and enough different ones, the others are not needed.
    needed = math.ceil(_FOLDS * max(_STRANGER_PICTURES / pictures, _STRANGER_PEOPLE / count))
    masks = [np.isin(people, group[:_STRANGER_PICTURES]) for group in groups[:needed]]
    return [_Fold(mask, random.permutation(np.flatnonzero(mask))[: _STRANGER_PICTURES // len(masks)]) for mask in masks]


def _play_strangers(
    without: Callable[[BoolArray], Fit[Projection]],
    people: IntArray,
    signatures: Array,
    background: int,
    variants: Sequence[tuple[Recipe, int]],
    fold: _Fold,
) -> list[HeldOut]:
    try:
        fit = without(fold.held_out)
    except DataError:  # The others alone are too few or too alike to learn from.
        return []
    # Renumbered without gaps; the −1 that is put in front keeps nobody as −1.
    others = np.unique(np.r_[-1, np.where(fold.held_out, -1, people)], return_inverse=True)[1][1:] - 1
    seen = []
    for recipe, count in variants:
        gallery = Gallery(recipe, fit.projection.first(count), fit.coordinates, others)
        ranking = gallery.rank(fit.coordinates[fold.strangers])
        nearest: FloatArray = ranking.distances[:, :1]
        evidence = Known(gallery, signatures, background).evidence(signatures[fold.strangers], ranking, nearest)
        seen.append(HeldOut(fold.strangers, evidence))
    return seen
