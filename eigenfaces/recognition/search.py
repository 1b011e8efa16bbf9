"""Exact nearest-neighbour search by blocked matrix products, over pictures that are grouped by person."""

from collections.abc import Iterator

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.blocks import spans
from eigenfaces.recognition.gabor import unit_rows

METRICS = ("euclidean", "cosine", "manhattan", "mahalanobis-cosine")
_TILE_SCORES = 2**18  # Scores in one tile: few enough to stay in the cache between the passes over them.
_QUERY_BLOCK = 512


class Metric:
    """A distance between codes. `spread` is the (k,) standard deviation of the training codes."""

    def __init__(self, name: str, spread: FloatArray | None = None) -> None:
        self.name = name
        self._spread = spread if name == "mahalanobis-cosine" else None

    def prepare(self, codes: FloatArray) -> FloatArray:
        """Codes as the other methods expect them."""
        if self._spread is not None:
            codes = codes / self._spread.astype(codes.dtype)
        return unit_rows(codes) if self.name.endswith("cosine") else codes

    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """The distances between prepared (..., k) codes, pair by pair."""
        if self.name.endswith("cosine"):
            return np.maximum(1 - np.vecdot(first, second), 0)
        difference = first - second
        if self.name == "manhattan":
            return np.abs(difference).sum(axis=-1)
        return np.sqrt(np.vecdot(difference, difference))


class Index:
    """(m, k) codes, each in a group numbered from 0, or in none if its number is negative."""

    def __init__(self, codes: FloatArray, groups: IntArray, metric: Metric) -> None:
        self.metric = metric
        members = np.flatnonzero(groups >= 0)
        self._sizes = np.bincount(groups[members])
        # Groups of one size lie together, so that the best of each is a reshape and a max.
        self._rows = members[np.lexsort((groups[members], self._sizes[groups[members]]))]
        self._order = np.argsort(self._sizes, kind="stable")
        self._starts = np.empty_like(self._sizes)
        self._starts[self._order] = np.cumsum(self._sizes[self._order]) - self._sizes[self._order]
        # The nearest x has the largest q·x − |x|²/2. With that term as one more column, one product gives it.
        self._table = np.empty((len(self._rows), codes.shape[1] + (metric.name == "euclidean")), np.float32)
        self._codes = self._table[:, : codes.shape[1]]
        for part in spans(len(self._rows), 2**14):
            self._codes[part] = metric.prepare(codes[self._rows[part]])
        if metric.name == "euclidean":
            self._table[:, -1] = np.vecdot(self._codes, self._codes) / -2

    def __len__(self) -> int:
        return len(self._sizes)

    def search(self, queries: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """For (q, k) prepared queries, the `count` nearest groups and their distances, nearest first."""
        count = min(count, len(self))
        groups, distances = np.empty((len(queries), count), int), np.empty((len(queries), count))
        for part in spans(len(queries), _QUERY_BLOCK):
            block = queries[part].astype(np.float32, copy=False)
            groups[part], scores = self._best(block, count)
            if self.metric.name == "euclidean":
                distances[part] = np.sqrt(np.maximum(np.vecdot(block, block)[:, None] - 2 * scores, 0))
            else:
                distances[part] = -scores if self.metric.name == "manhattan" else np.maximum(1 - scores, 0)
        return groups, distances

    def nearest_members(self, queries: FloatArray, groups: IntArray) -> tuple[IntArray, FloatArray]:
        """For each query and each of its (q, r) `groups`, the nearest row and its distance in full precision."""
        rows, distances = np.empty(groups.shape, int), np.empty(groups.shape)
        for index in np.ndindex(groups.shape):
            start = self._starts[groups[index]]
            members = self._codes[start : start + self._sizes[groups[index]]]
            found = self.metric.between(queries[index[0]].astype(np.float64), members)
            rows[index], distances[index] = self._rows[start + found.argmin()], found.min()
        return rows, distances

    def means(self) -> FloatArray:
        """The (groups, k) mean of each group's prepared codes."""
        means = np.empty((len(self), self._codes.shape[1]), np.float32)
        for groups, rows in self._tiles(2**14):
            means[groups] = self._codes[rows].reshape(len(groups), -1, means.shape[1]).mean(axis=1)
        return unit_rows(means) if self.metric.name.endswith("cosine") else means

    def _best(self, queries: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        leaders = _Leaders(len(queries), count)
        if self.metric.name == "euclidean":
            queries = np.c_[queries, np.ones(len(queries), np.float32)]
        # With long codes the product outweighs the passes over its scores, and it runs better on large tiles.
        tile = _TILE_SCORES * max(1, queries.shape[1] // 75)
        for groups, rows in self._tiles(max(tile // len(queries), 2 * count)):
            scores = self._scores(rows, queries)
            if len(scores) > len(groups):
                scores = scores.reshape(len(groups), -1, len(queries)).max(axis=1)
            leaders.offer(groups, scores)
        return leaders.result()

    def _scores(self, rows: slice, queries: FloatArray) -> FloatArray:
        """(rows, q) scores, in which higher is nearer."""
        if self.metric.name == "manhattan":
            from scipy.spatial.distance import cdist

            return -cdist(self._codes[rows], queries, "cityblock").astype(np.float32)
        return self._table[rows] @ queries.T

    def _tiles(self, most_rows: int) -> Iterator[tuple[IntArray, slice]]:
        """Runs of groups of one size, and their rows."""
        sizes = self._sizes[self._order]
        first = 0
        while first < len(sizes):
            size = int(sizes[first])
            last = min(first + max(1, most_rows // size), int(np.searchsorted(sizes, size, "right")))
            start = int(self._starts[self._order[first]])
            yield self._order[first:last], slice(start, start + (last - first) * size)
            first = last


class _Leaders:
    """Each query's highest scores so far. Most tiles hold few that beat them, so few are ever sorted."""

    def __init__(self, queries: int, count: int) -> None:
        self._count = count
        self._bar = np.full(queries, -np.inf, np.float32)
        self._held: list[tuple[Array, Array, Array]] = []
        self._waiting = 0

    def offer(self, groups: IntArray, scores: FloatArray) -> None:
        if not self._held and len(groups) > self._count:
            self._bar = np.partition(scores, -self._count, axis=0)[-self._count]
        places = np.flatnonzero(scores >= self._bar)
        rows, queries = np.divmod(places, scores.shape[1])
        self._held.append((queries, groups[rows], scores.ravel()[places]))
        self._waiting += len(places)
        if self._waiting >= 2 * self._count * len(self._bar) and len(self._held) > 1:
            self._prune()

    def result(self) -> tuple[IntArray, FloatArray]:
        self._prune()
        _, groups, scores = self._held[0]
        return groups.reshape(-1, self._count), scores.reshape(-1, self._count)

    def _prune(self) -> None:
        queries, groups, scores = (np.concatenate(column) for column in zip(*self._held, strict=True))
        order = np.lexsort((-scores, queries.astype(np.uint16)))
        starts = np.searchsorted(queries[order], np.arange(len(self._bar)))
        kept = order[(np.arange(len(order)) - starts[queries[order]]) < self._count]
        self._held, self._waiting = [(queries[kept], groups[kept], scores[kept])], 0
        if len(kept) == self._count * len(self._bar):
            self._bar = scores[kept[self._count - 1 :: self._count]]
