"""Faces into groups of one person each, without labels and without knowing how many people there are.

First, faces whose signatures are very near are joined. Those groups are small but pure. Taken for people, they show
how one person's face varies. With that variation whitened, as the `gabor` method does it, more faces can be joined, and
the larger groups show more of it.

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
# Beyond so many groups the limits narrow, by these powers. Without that, a third of LFW's rarely seen people were
# joined to strangers. In a background's space the strangers' distances vary far less.
_CROWD = 600
_NARROWING, _NARROWING_IN_BACKGROUND = 0.1, 0.02
_WHITENED_SHARE = 0.7  # of the distance, at the most
_GROUPS_FOR_HALF = 25  # A space that is centred on few people tears each of them apart, so it counts for less.
_DEVIATIONS = 2.6  # Faces are joined only if they are so much more alike than the album's usual two.
_USUAL_CONTRAST = 0.062  # Beyond it, walls fill the crops and all signatures lie nearer together.
_SURE_SIGNATURES, _WIDEST_SIGNATURES = 0.011, 0.019
_WIDENING = 2.6  # times the distance within the first groups, so that steady studio pictures keep a tight limit
_COMPONENTS, _WHITENED = 150, 0.6
# The same for the coordinates in a background's space, which tell people apart from much further away.
_SURE_IN_BACKGROUND, _WIDEST_IN_BACKGROUND = 0.7, 0.82
# Random cosines among d directions are about ±1/√d. In a narrower space, those limits joined half of ORL's people.
FEWEST_DIRECTIONS = 100
_COMPONENTS_OF_BACKGROUND, _WHITENED_BACKGROUND = 300, 0.85


class _Unlearnt(NamedTuple):
    """A distance that is not learnt from the album, and the limits for joining faces."""

    units: FloatArray  # (m, d), to be compared by cosine distance
    pairs: IntArray  # (e, 2) that are near by it
    sure: float  # the distance within which two faces are surely one person
    widest: float  # and the one to go to, once the album has shown that people come up again
    whitened: float  # the same limit in the whitened space
    narrowing: float


def cluster(signatures: Array, background: FloatArray | None = None) -> IntArray:
    """The (m,) groups of different faces with (m, LENGTH) `signatures`, and (m, k) coordinates in a `background`."""
    if len(signatures) < 2:
        return np.zeros(len(signatures), int)
    units = as_units(signatures)
    scale = min(1, _USUAL_CONTRAST / float(np.median(contrast(units[:: 1 + len(units) // 1000]))))
    points = _principal(units, _COMPONENTS)
    first = link(
        units,
        pairs := nearest_pairs(points, stage="Comparing"),
        1 - scale * _SURE_SIGNATURES * _crowding(len(units), _NARROWING),
    )
    widest = np.clip(_WIDENING * _distance_within(first, units) / scale, _SURE_SIGNATURES, _WIDEST_SIGNATURES)
    unlearnt = _Unlearnt(units, pairs, scale * _SURE_SIGNATURES, scale * float(widest), _WHITENED, _NARROWING)
    if background is not None:
        points = _principal(units := unit_rows(background), _COMPONENTS_OF_BACKGROUND)
        first = link(units, pairs := nearest_pairs(points, stage="Comparing"), 1 - _SURE_IN_BACKGROUND, first)
        unlearnt = _Unlearnt(
            units, pairs, _SURE_IN_BACKGROUND, _WIDEST_IN_BACKGROUND, _WHITENED_BACKGROUND, _NARROWING_IN_BACKGROUND
        )
    groups = first
    for done in range(_ROUNDS):
        report_progress("Grouping", done, _ROUNDS)
        groups = _regrouped(unlearnt, points, groups, first)
    report_progress("Grouping", _ROUNDS, _ROUNDS)
    return groups


def _regrouped(unlearnt: _Unlearnt, points: FloatArray, groups: IntArray, first: IntArray) -> IntArray:
    """Join the `first` groups anew, with the variation of the (m, d) `points` within the latest `groups` whitened."""
    within = scatters(points, groups).within
    ridge = within.diagonal().mean() + 1e-3 * points.var(axis=0).mean()
    variances, axes = np.linalg.eigh(within + ridge * np.eye(len(within)))
    whitened = unit_rows(points @ (axes / np.sqrt(variances)).astype(np.float32))
    sample = whitened[:: 1 + len(whitened) // 400]
    deviation = float(np.ptp(np.quantile(sample @ sample.T, [0.16, 0.84]))) / 2
    # Where hardly anybody has come up twice, a likeness is more probably chance.
    repeats, count = float(np.mean(np.bincount(groups)[groups] > 1)) ** 0.75, groups.max() + 1
    share = _WHITENED_SHARE * repeats * count / (count + _GROUPS_FOR_HALF)
    narrowed = _crowding(count, unlearnt.narrowing)
    limits = narrowed * np.array(
        [
            np.clip(1 - _DEVIATIONS * deviation, 0.3, unlearnt.whitened),
            unlearnt.sure + (unlearnt.widest - unlearnt.sure) * repeats,
        ]
    )
    # Each distance is divided by its limit, and the two are averaged. That is one dot product of longer vectors.
    weights = np.array([share, 1 - share]) / limits
    vectors = np.hstack([whitened, unlearnt.units])
    vectors *= np.repeat(np.sqrt(weights), [whitened.shape[1], unlearnt.units.shape[1]]).astype(np.float32)
    groups = link(vectors, pairs := nearest_pairs(whitened), weights.sum() - 1, first)
    # Among few people there are few look-alikes, so there the unlearnt distance alone may go further.
    alone = limits[1] - (limits[1] - narrowed * unlearnt.sure) * count / (count + _GROUPS_FOR_HALF)
    return link(unlearnt.units, np.r_[pairs, unlearnt.pairs], 1 - alone, groups)


def _crowding(count: int, power: float) -> float:
    """By how much to narrow the limits among `count` groups. The more there are, the nearer a stranger comes."""
    return min(1, _CROWD / count) ** power


def _principal(units: FloatArray, count: int) -> FloatArray:
    pca = PCA(count).fit_up_to(units)
    return np.concatenate([pca.transform(units[part]) for part in spans(len(units), 2**13)])


def _distance_within(groups: IntArray, units: FloatArray) -> float:
    """The mean cosine distance between two of the (m, d) `units` in one of the (m,) `groups`."""
    sizes, sums = np.bincount(groups), sums_by(groups, units)
    return float((sizes - np.vecdot(sums, sums) / sizes).sum() / max((sizes - 1).sum(), 1))
