"""Grouping faces by their Gabor features, without labels and without knowing how many people there are.

First, faces with very similar signatures are joined. Those groups are small, but each shows one person, so they show
how a person's face varies. With that variation whitened, as in the `gabor` method, more faces can be joined. The larger
groups give a better estimate of the variation, and the step is repeated.

The constants were chosen on the training halves of the splits and on synthetic people, for a precision of 0.95 or more.
"""

from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray, sums_by, unit_rows
from eigenfaces.blocks import report_progress, spans
from eigenfaces.pca import PCA
from eigenfaces.recognition.features.gabor import contrast
from eigenfaces.recognition.linkage import link, nearest_pairs
from eigenfaces.recognition.strangers.peers import as_units
from eigenfaces.recognition.subspaces.discriminant import scatters

_ROUNDS = 4
# With more groups than `_CROWD` the limits get stricter, by these powers. Without that, a third of LFW's rarely seen
# people were joined to strangers. In a background's space, the distances of strangers vary far less.
_CROWD = 600
_NARROWING, _NARROWING_IN_BACKGROUND = 0.1, 0.02
_WHITENED_SHARE = 0.7  # the largest weight of the whitened distance in the combined one
_GROUPS_FOR_HALF = 25  # With this many groups it has half that weight. Whitening a few people splits each of them up.
_DEVIATIONS = 2.6  # Joined faces must be this many standard deviations more similar than a random pair in the album.
_USUAL_CONTRAST = 0.062  # Above it, plain walls fill the crops and all signatures are nearer to each other.
# The limit on the cosine distance between signatures starts at the first value, and can grow to the second. It is set
# to a multiple of the distance within the first groups, so that uniform studio pictures keep a strict limit.
_SURE_SIGNATURES, _WIDEST_SIGNATURES, _WIDENING = 0.011, 0.019, 2.6
_COMPONENTS, _WHITENED = 150, 0.6  # the principal components that are whitened, and the largest limit in that space
# The same settings for the coordinates in a background's space, where the distances are much larger.
_SURE_IN_BACKGROUND, _WIDEST_IN_BACKGROUND = 0.7, 0.82
_COMPONENTS_OF_BACKGROUND, _WHITENED_BACKGROUND = 300, 0.85
# Random cosines in d dimensions are about ±1/√d. With fewer dimensions, those limits joined half of ORL's people.
FEWEST_DIRECTIONS = 100


class _FixedDistance(NamedTuple):
    """A distance that is not learnt from the album, and the limits for joining faces."""

    units: FloatArray  # (m, d) vectors of unit length, to be compared by their cosine distance
    pairs: IntArray  # (e, 2) the faces that are near each other
    sure: float  # the distance within which two faces are surely one person
    widest: float  # the limit for an album in which most people appear several times
    whitened: float  # the limit in the whitened space
    narrowing: float


def cluster(signatures: Array, background: FloatArray | None, shown_in: IntArray) -> IntArray:
    """Group faces by person, from their (m, LENGTH) `signatures` and any (m, k) coordinates in a `background`.

    `shown_in` is as in `link`.
    """
    if len(signatures) < 2:
        return np.zeros(len(signatures), int)
    units = as_units(signatures)
    scale = min(1, _USUAL_CONTRAST / float(np.median(contrast(units[:: 1 + len(units) // 1000]))))
    points = _principal(units, _COMPONENTS)
    pairs = nearest_pairs(points, stage="Comparing")
    first = link(units, pairs, 1 - scale * _SURE_SIGNATURES * _crowding(len(units), _NARROWING), shown_in=shown_in)
    widest = np.clip(_WIDENING * _distance_within(first, units) / scale, _SURE_SIGNATURES, _WIDEST_SIGNATURES)
    fixed = _FixedDistance(units, pairs, scale * _SURE_SIGNATURES, scale * float(widest), _WHITENED, _NARROWING)
    if background is not None:
        units = unit_rows(background)
        points = _principal(units, _COMPONENTS_OF_BACKGROUND)
        pairs = nearest_pairs(points, stage="Comparing")
        first = link(units, pairs, 1 - _SURE_IN_BACKGROUND, first, shown_in)
        fixed = _FixedDistance(
            units, pairs, _SURE_IN_BACKGROUND, _WIDEST_IN_BACKGROUND, _WHITENED_BACKGROUND, _NARROWING_IN_BACKGROUND
        )
    groups = first
    for done in range(_ROUNDS):
        report_progress("Grouping", done, _ROUNDS)
        groups = _regrouped(fixed, points, groups, first, shown_in)
    report_progress("Grouping", _ROUNDS, _ROUNDS)
    return groups


def _regrouped(
    fixed: _FixedDistance, points: FloatArray, groups: IntArray, first: IntArray, shown_in: IntArray
) -> IntArray:
    """Whiten the variation of the (m, d) `points` within the latest `groups`, and join the `first` groups again."""
    within = scatters(points, groups).within
    ridge = within.diagonal().mean() + 1e-3 * points.var(axis=0).mean()
    variances, axes = np.linalg.eigh(within + ridge * np.eye(len(within)))
    whitened = unit_rows(points @ (axes / np.sqrt(variances)).astype(np.float32))
    sample = whitened[:: 1 + len(whitened) // 400]
    deviation = float(np.ptp(np.quantile(sample @ sample.T, [0.16, 0.84]))) / 2
    # If hardly anybody appears twice in the album, a similarity is more likely to be chance.
    repeats, count = float(np.mean(np.bincount(groups)[groups] > 1)) ** 0.75, groups.max() + 1
    share = _WHITENED_SHARE * repeats * count / (count + _GROUPS_FOR_HALF)
    narrowed = _crowding(count, fixed.narrowing)
    whitened_limit = np.clip(1 - _DEVIATIONS * deviation, 0.3, fixed.whitened)
    limits = narrowed * np.array([whitened_limit, fixed.sure + (fixed.widest - fixed.sure) * repeats])
    # Each distance is divided by its limit, and the two are averaged. That is one dot product of longer vectors.
    weights = np.array([share, 1 - share]) / limits
    vectors = np.hstack([whitened, fixed.units])
    vectors *= np.repeat(np.sqrt(weights), [whitened.shape[1], fixed.units.shape[1]]).astype(np.float32)
    groups = link(vectors, pairs := nearest_pairs(whitened), weights.sum() - 1, first, shown_in)
    # Among few people there are few look-alikes, so the fixed distance alone may join more groups.
    alone = limits[1] - (limits[1] - narrowed * fixed.sure) * count / (count + _GROUPS_FOR_HALF)
    return link(fixed.units, np.r_[pairs, fixed.pairs], 1 - alone, groups, shown_in)


def _crowding(count: int, power: float) -> float:
    """The factor that makes the limits stricter for `count` groups. More groups include closer look-alikes."""
    return min(1, _CROWD / count) ** power


def _principal(units: FloatArray, count: int) -> FloatArray:
    pca = PCA(count).fit_up_to(units)
    return np.concatenate([pca.transform(units[part]) for part in spans(len(units), 2**13)])


def _distance_within(groups: IntArray, units: FloatArray) -> float:
    """The mean cosine distance between two of the (m, d) `units` in one of the (m,) `groups`."""
    sizes, sums = np.bincount(groups), sums_by(groups, units)
    return float((sizes - np.vecdot(sums, sums) / sizes).sum() / max((sizes - 1).sum(), 1))
