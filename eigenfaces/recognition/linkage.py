"""Average linkage on a graph of nearest neighbours, so that it needs no (m, m) matrix.

The mean of the dot products between two groups is the dot product of their means. And two groups that are each
other's nearest can be joined at once, whatever happens elsewhere: B. Sumengen and others, "Scaling hierarchical
agglomerative clustering to billion-sized datasets", 2021.
"""

from collections import defaultdict
from functools import partial

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray, IntArray, sums_by
from eigenfaces.blocks import ordered_map, spans
from eigenfaces.recognition.classifiers import Index
from eigenfaces.recognition.metrics import Euclidean

NEIGHBOURS = 12
ALL_ALONE = np.zeros((0, 2), int)
"""The value of `shown_in` for faces that share no photograph."""
_PROBES_AT_ONCE = 512
_VALUES_AT_ONCE = 2**16  # few enough to stay in the processor's cache


def nearest_pairs(points: FloatArray, count: int = NEIGHBOURS, stage: str = "") -> IntArray:
    """The (e, 2) pairs of the (m, d) `points` in which one is among the other's `count` nearest. Each comes once."""
    index = Index(points, np.arange(len(points)), Euclidean(np.ones(points.shape[1]), points.shape[1]))
    blocks = [points[part] for part in spans(len(points), _PROBES_AT_ONCE)]
    found = np.concatenate(
        [nearest for nearest, _ in ordered_map(partial(index.search, count=count + 1), blocks, stage)]
    )
    return _distinct(np.c_[np.repeat(np.arange(len(points)), found.shape[1]), found.ravel()])


def link(
    vectors: FloatArray, pairs: IntArray, least: float, groups: IntArray | None = None, shown_in: IntArray = ALL_ALONE
) -> IntArray:
    """Group the (m, d) `vectors`. Two groups are joined if the mean of their dot products reaches `least`.

    Two groups are compared only if one of the (e, 2) `pairs` connects them. `groups` gives the initial groups.
    `shown_in` has a row (face, photograph) for each face that is not alone in its photograph. Two groups that have a
    photograph in common are two people, so they are never joined.
    """
    groups = np.arange(len(vectors)) if groups is None else groups
    sums, sizes = sums_by(groups, vectors), np.bincount(groups).astype(np.float32)
    pairs = _distinct(groups[pairs])
    products = _mean_products(sums, sizes, pairs)
    while (close := products >= least).any():
        pairs, products = pairs[close], products[close]
        # Rank the pairs, and join those that are the best pair of both their groups.
        places = np.argsort(np.argsort(-products, kind="stable"))
        best = np.full(len(sizes), len(pairs))
        np.minimum.at(best, pairs, places[:, None])
        chosen = np.flatnonzero((best[pairs] == places[:, None]).all(axis=1))
        is_barred = _share_a_photograph(pairs[chosen], groups[shown_in[:, 0]], shown_in[:, 1], len(sizes))
        products[chosen[is_barred]] = -np.inf
        kept, gone = pairs[chosen[~is_barred]].T
        sums[kept] += sums[gone]
        sizes[kept] += sizes[gone]
        renamed = np.arange(len(sizes))
        renamed[gone] = kept
        # The pairs that involve a joined group need new products.
        is_stale = np.isin(pairs, np.r_[kept, gone]).any(axis=1)
        groups, fresh = renamed[groups], _distinct(renamed[pairs[is_stale]])
        pairs, products = np.r_[pairs[~is_stale], fresh], np.r_[products[~is_stale], _mean_products(sums, sizes, fresh)]
    return np.unique(groups, return_inverse=True)[1]


def reunited(vectors: FloatArray, pairs: IntArray, least: float, groups: IntArray, shown_in: IntArray) -> IntArray:
    """The `groups`, after mending those that a mirror or a collage has split. The arguments are as in `link`.

    If one photograph shows a person twice, each of the two faces can gather a part of that person's other faces. So if
    a group is very similar to a larger one, and most of its faces share no photograph with that one, those faces move.
    """
    if not len(shown_in):
        return groups
    alike = link(vectors, pairs, least, groups)  # the groups that there would be if shared photographs did not matter
    groups, sizes = groups.copy(), np.bincount(groups)
    photographs = defaultdict[int, set[int]](set)  # by face
    parts = defaultdict[int, dict[int, list[int]]](dict)  # the faces, by their group in `alike` and then in `groups`
    is_split = np.bincount(alike)[alike] > sizes[groups]
    for face, photograph in shown_in[is_split[shown_in[:, 0]]].tolist():
        photographs[face].add(photograph)
    for face in np.flatnonzero(is_split).tolist():
        parts[alike[face]].setdefault(groups[face], []).append(face)
    for members in parts.values():
        largest, *others = sorted(members.values(), key=len, reverse=True)
        taken = set[int]().union(*(photographs[face] for face in largest))
        for other in others:
            free = [face for face in other if taken.isdisjoint(photographs[face])]
            if 2 * len(free) >= len(other):
                groups[free] = groups[largest[0]]
                taken.update(*(photographs[face] for face in free))
    return np.unique(groups, return_inverse=True)[1]


def _share_a_photograph(pairs: IntArray, groups: IntArray, photographs: IntArray, count: int) -> BoolArray:
    """Which of the (e, 2) `pairs` of `count` groups share a photograph. No group may be in two of the pairs.

    `groups` and `photographs` have an element for each face that is not alone in its photograph.
    """
    pair_of = np.full(count, -1)
    pair_of[pairs] = np.arange(len(pairs))[:, None]
    involved = pair_of[groups] >= 0
    # Each key packs a pair and a photograph into one integer. A key that occurs twice is a shared photograph.
    keys = np.sort(pair_of[groups[involved]] << 32 | photographs[involved])
    return np.isin(np.arange(len(pairs)), keys[1:][np.diff(keys) == 0] >> 32)


def _mean_products(sums: FloatArray, sizes: FloatArray, pairs: IntArray) -> FloatArray:
    products = [np.vecdot(*sums[pairs[part].T]) for part in spans(len(pairs), _VALUES_AT_ONCE // sums.shape[1])]
    return np.concatenate([[], *products]) / sizes[pairs].prod(axis=1)


def _distinct(pairs: IntArray) -> IntArray:
    low, high = np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1).T
    return np.stack(np.divmod(np.unique(low << 32 | high), 2**32), axis=1)
