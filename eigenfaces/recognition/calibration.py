"""Finding out how close strangers come, by making strangers of some of the training people.

Distances between the people that a space was fitted to say nothing: it was fitted to push exactly them apart.
So people are held out, the space is learnt again without them, and they are looked up in it.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray, IntArray
from eigenfaces.blocks import ordered_map
from eigenfaces.errors import DataError
from eigenfaces.recognition.gallery import Gallery
from eigenfaces.recognition.space import Analysis, Projection
from eigenfaces.recognition.standing import FeatureDistances, Standing, usual_distance, with_rivals
from eigenfaces.recognition.tail import Tail

FEWEST_PEOPLE = 8
_FEWEST_PICTURES = 25
_FEWEST_FOR_PAIRS = 20
_MOST_FOLDS = 10
_STRANGER_PICTURES = 2000
_PAIRS = 12_000
# Two strangers come close more often than a stranger and a known face, but there are too few such pairs to count.
_BETWEEN_STRANGERS = 2.5


@dataclass(frozen=True)
class Fold:
    held_out: BoolArray  # (m,) every picture of the people who play the strangers
    strangers: IntArray  # those of them that are looked up
    space: Projection


@dataclass(frozen=True)
class Calibration:
    strangers: Tail  # of a stranger's `Standing.score`
    nearest: Tail  # of the logarithm of their distance to the nearest person
    pairs: Tail | None  # of the distance between two different people, given enough people
    farthest: float  # the largest of the strangers' usual distances


class _Seen(NamedTuple):
    scores: FloatArray
    nearest: FloatArray
    usual: FloatArray
    pairs: FloatArray


def make_folds(analysis: Analysis) -> list[Fold]:
    """Seeded groups of held-out people, with a bounded number of pictures; none if there are too few."""
    people = analysis.people
    count, pictures = people.max() + 1, np.count_nonzero(people >= 0)
    if count < FEWEST_PEOPLE or pictures < _FEWEST_PICTURES:
        return []
    random = np.random.default_rng(0)
    groups = np.array_split(random.permutation(count), min(_MOST_FOLDS, count))
    # Where a few groups give enough strangers, and enough different ones, the others are not needed.
    needed = math.ceil(len(groups) * max(_STRANGER_PICTURES / pictures, 200 / count))
    masks = [np.isin(people, group[:_STRANGER_PICTURES]) for group in groups[:needed]]
    spaces = ordered_map(partial(_space_without, analysis), masks, "Calibrating")
    return [
        Fold(mask, random.permutation(np.flatnonzero(mask))[: _STRANGER_PICTURES // len(masks)], space)
        for mask, space in zip(masks, spaces, strict=True)
        if space is not None
    ]


def calibrate(analysis: Analysis, folds: list[Fold], components: int, metric: str) -> Calibration | None:
    if not folds:
        return None
    results = [_look_up(analysis, components, metric, fold, _PAIRS // len(folds)) for fold in folds]
    seen = _Seen(*(np.concatenate(column) for column in zip(*results, strict=True)))
    people = len(np.unique(np.concatenate([analysis.people[fold.strangers] for fold in folds])))
    return Calibration(
        Tail.fit(seen.scores, people),
        Tail.fit(np.log(np.maximum(seen.nearest, 1e-9)), people),
        Tail.fit(seen.pairs, people**2, _BETWEEN_STRANGERS) if people >= _FEWEST_FOR_PAIRS else None,
        float(seen.usual.max()),
    )


def _space_without(analysis: Analysis, held_out: BoolArray) -> Projection | None:
    try:
        return analysis.without(held_out)
    except DataError:  # The others alone are too few or too alike to learn from.
        return None


def _look_up(analysis: Analysis, components: int, metric_name: str, fold: Fold, pair_count: int) -> _Seen:
    space = fold.space.first(components)
    metric, codes = space.metric(metric_name), space.over(analysis.scores)
    # Renumbered without gaps; the −1 that is put in front keeps nobody as −1.
    known = np.unique(np.r_[-1, np.where(fold.held_out, -1, analysis.people)], return_inverse=True)[1][1:] - 1
    queries = metric.prepare(codes[fold.strangers])
    ranked, distances = Gallery(codes, known, metric, analysis.recipe.steps.person_means).rank(queries)
    squares = space.squares(analysis.scores[fold.strangers]) + analysis.outside[fold.strangers]
    apart = FeatureDistances(space, codes, known)(codes[fold.strangers], squares, with_rivals(ranked))
    standing = Standing.among(distances, apart).first(1)
    random = np.random.default_rng(0)
    first, second = (random.choice(queries, pair_count), codes[random.choice(np.flatnonzero(known >= 0), pair_count)])
    pairs = metric.between(first, metric.prepare(second))
    return _Seen(standing.score(distances[:, :1])[:, 0], distances[:, 0], usual_distance(distances)[:, 0], pairs)
