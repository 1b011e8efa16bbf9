"""Average linkage on a graph of nearest neighbours, so that it needs no (m, m) matrix.

The mean of the dot products between two groups is the dot product of their means. And two groups that are each
other's nearest can be joined at once, whatever happens elsewhere: B. Sumengen and others, "Scaling hierarchical
agglomerative clustering to billion-sized datasets", 2021.
"""

from functools import partial

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray, sums_by
from eigenfaces.blocks import ordered_map, spans
from eigenfaces.recognition.classifiers import Index
from eigenfaces.recognition.metrics import Euclidean

NEIGHBOURS = 12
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


def link(vectors: FloatArray, pairs: IntArray, least: float, groups: IntArray | None = None) -> IntArray:
    """Group the (m, d) `vectors`. Two groups are joined if the mean of their dot products reaches `least`.

    Two groups are compared only if one of the (e, 2) `pairs` connects them. `groups` gives the initial groups.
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
        kept, gone = pairs[(best[pairs] == places[:, None]).all(axis=1)].T
        sums[kept] += sums[gone]
        sizes[kept] += sizes[gone]
        renamed = np.arange(len(sizes))
        renamed[gone] = kept
        # The pairs that involve a joined group need new products.
        is_stale = np.isin(pairs, np.r_[kept, gone]).any(axis=1)
        groups, fresh = renamed[groups], _distinct(renamed[pairs[is_stale]])
        pairs, products = np.r_[pairs[~is_stale], fresh], np.r_[products[~is_stale], _mean_products(sums, sizes, fresh)]
    return np.unique(groups, return_inverse=True)[1]


def _mean_products(sums: FloatArray, sizes: FloatArray, pairs: IntArray) -> FloatArray:
    products = [np.vecdot(*sums[pairs[part].T]) for part in spans(len(pairs), _VALUES_AT_ONCE // sums.shape[1])]
    return np.concatenate([[], *products]) / sizes[pairs].prod(axis=1)


def _distinct(pairs: IntArray) -> IntArray:
    low, high = np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1).T
    return np.stack(np.divmod(np.unique(low << 32 | high), 2**32), axis=1)
