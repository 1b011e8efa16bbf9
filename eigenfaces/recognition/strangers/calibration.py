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
from eigenfaces.recognition.gallery import Gallery, renumbered
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.strangers.evidence import Known
from eigenfaces.recognition.strangers.score import Evidence, Scoring
from eigenfaces.recognition.strangers.signatures import as_units
from eigenfaces.recognition.subspaces import Fit, Projection, RepeatableFit
from eigenfaces.storage.stored import Stored, require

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
_PICTURES_A_PERSON = 3  # With fewer, a held-out person counts for less there.
_CHANCE_SUSPECTS = 0.3  # in a gallery without slips, at the most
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
    people: float = 0  # how many held-out people that is worth

    @classmethod
    def fit(cls, scoring: Scoring, folds: Sequence[HeldOut], people: IntArray) -> "Calibration":
        """From the scores of the held-out pictures in the `folds`, for a gallery of (m,) `people`."""
        # The calibration is applied where there is trust, so that is where it is measured.
        trusted = (scoring.score(seen)[seen.trust >= 0.8 * seen.trust.max()] for _, seen in folds)
        scores = np.concatenate([[], *trusted])
        if len(scores := scores[scores < scoring.limit(_SLIP_RATE)]) < _FEWEST_PEOPLE / 2:
            return cls()
        rates = np.maximum(_COMPARED_RATES, 1 / (len(scores) + 1))  # which is the rate of the highest of them
        usual = [scoring.limit(_UNDERSTATED * min(rate, 0.5)) for rate in rates]
        found = np.quantile(scores, 1 - rates, method="weibull")
        count = len(np.unique(people[np.concatenate([fold.pictures for fold in folds])]))
        stretch = np.clip(np.polyfit(usual, found, 1)[0], 0.5, 2) ** (count / (count + _PEOPLE_FOR_STRETCH))
        level = np.mean(usual) + (np.mean(found) - np.mean(usual)) * count / (count + _PEOPLE_FOR_LEVEL)
        return cls(
            float(level - stretch * np.mean(usual)), float(stretch), min(count, len(scores) / _PICTURES_A_PERSON)
        )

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


def suspects(scoring: Scoring, folds: Sequence[HeldOut], people: IntArray, signatures: Array) -> list[int]:
    """The held-out pictures in the `folds` that pass for somebody else beyond chance, and are less like their own.

    `people` and `signatures` are those of the gallery's m pictures.
    """
    limit, found = scoring.limit(_CHANCE_SUSPECTS / max(1, sum(len(fold.pictures) for fold in folds))), []
    for pictures, seen in folds:
        for row in np.flatnonzero(scoring.score(seen) > max(limit, 0)):
            own = np.setdiff1d(np.flatnonzero(people == people[pictures[row]]), pictures[row])
            cosines = as_units(signatures[own]) @ as_units(signatures[pictures[row]])
            if 1 - cosines.max(initial=0) > seen.signature_distances[row, 0]:
                found.append(int(pictures[row]))
    return found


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
    others, seen = renumbered(people, fold.held_out), []
    for recipe, count in variants:
        gallery = Gallery(recipe, fit.projection.first(count), fit.coordinates, others)
        ranking = gallery.rank(fit.coordinates[fold.strangers])
        nearest: FloatArray = ranking.distances[:, :1]
        evidence = Known(gallery, signatures, background).evidence(signatures[fold.strangers], ranking, nearest)
        seen.append(HeldOut(fold.strangers, evidence))
    return seen
