"""From coordinates to a distance to each person, by the nearest neighbour.

`nearest_neighbour` is the textbook definition. The classifiers use an `Index`, which finds the same answers for many
probes at once by matrix products.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.blocks import spans
from eigenfaces.recognition.metrics import Metric

# Pictures × coordinates, as in 400 faces. For this many, `nearest_neighbour` takes about 0.1 ms for each probe.
_SMALL_GALLERY = 2**18
_TILE_VALUES = 2**18  # Distances are computed in tiles of this size, which stay in the processor's cache.
_SHORT_COORDINATES = 75  # With more coordinates the matrix product takes most of the time, and larger tiles are faster.
_PROBES_AT_ONCE = 512
_ROWS_AT_ONCE = 2**14


def nearest_neighbour(probe: FloatArray, known: FloatArray, metric: Metric) -> tuple[int, float]:
    """Which of the (m, k) `known` faces is nearest to the (k,) `probe` by `metric`, and how near it is."""
    distances = metric.between(probe, known)
    nearest = int(distances.argmin())
    return nearest, float(distances[nearest])


class Classifier(ABC):
    """Measures how far a probe is from each person. `pictures` has the gallery's faces, grouped by person.

    Probes are (q, k) coordinates, as the gallery's metric has prepared them.
    """

    def __init__(self, pictures: "Index") -> None:
        self.pictures = pictures

    @classmethod  # noqa: B027 - most classifiers take any gallery
    def check(cls, most_pictures: int, width: int) -> None:
        """Raise `DataError` if it cannot work with `width` coordinates and up to `most_pictures` of one person."""

    @abstractmethod
    def shortlist(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The `count` nearest people to each of the `probes`, nearest first, and their approximate distances."""

    @abstractmethod
    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """For the `probes` and their (q, r) `people`, each one's nearest picture and their distance in float64."""

    def unrelated(self, points: FloatArray) -> FloatArray:
        """A sample of the distances that occur by chance, computed from (p, k) random `points`."""
        return self.pictures.metric.among(points)


class NearestPicture(Classifier):
    """A person is as near as their nearest picture."""

    def shortlist(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The (q, count) nearest people to the (q, k) `probes`, and their distances.

        The index is quick, but has more rounding error than direct comparison. So in a small gallery,
        `nearest_neighbour` chooses the first.
        """
        people, distances = self.pictures.search(probes, count)
        if self.pictures.known.size > _SMALL_GALLERY:
            return people, distances
        for row, probe in enumerate(probes):
            picture, distance = nearest_neighbour(probe, self.pictures.known, self.pictures.metric)
            if (person := self.pictures.owners[picture]) != people[row, 0]:
                others = np.flatnonzero(people[row] != person)[: people.shape[1] - 1]
                people[row] = np.r_[person, people[row, others]]
                distances[row] = np.r_[distance, distances[row, others]]
        return people, distances

    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """The (q, r) nearest pictures of the (q, r) `people`, and their distances from the (q, k) `probes`."""
        return self.pictures.nearest_members(probes, people)


class NearestPictureAndMean(NearestPicture):
    """The harmonic mean of two distances: to the person's nearest picture, and to the mean of their pictures.

    The mean is the steadier of the two. The nearest picture helps when a person has several different looks.
    """

    def __init__(self, pictures: "Index") -> None:
        super().__init__(pictures)
        self._means = pictures.means()

    def shortlist(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The (q, count) people with the pictures nearest to the (q, k) `probes`, and their distances."""
        people, to_picture = self.pictures.search(probes, count)
        distances = self._combined(probes, people, to_picture)
        order = np.argsort(distances, axis=1, kind="stable")
        return np.take_along_axis(people, order, 1), np.take_along_axis(distances, order, 1)

    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """The (q, r) nearest pictures of the (q, r) `people`, and those people's distances from the `probes`."""
        pictures, to_picture = super().measure(probes, people)
        return pictures, self._combined(probes, people, to_picture)

    def _combined(self, probes: FloatArray, people: IntArray, to_picture: FloatArray) -> FloatArray:
        to_mean = np.empty(people.shape)
        for rank in range(people.shape[1]):
            to_mean[:, rank] = self.pictures.metric.between(probes, self._means[people[:, rank]])
        return self._blended(to_picture, to_mean)

    def _blended(self, to_picture: FloatArray, to_mean: FloatArray) -> FloatArray:
        return 2 * to_picture * to_mean / np.maximum(to_picture + to_mean, 1e-30)


class NearestMean(NearestPictureAndMean):
    """A person is as near as the mean of their pictures, which one wrong picture among them hardly moves."""

    def _blended(self, to_picture: FloatArray, to_mean: FloatArray) -> FloatArray:
        return to_mean


class Index:
    """An exact search of (m, k) `coordinates` by a `metric`, for the nearest of their (m,) `groups` other than −1."""

    def __init__(self, coordinates: FloatArray, groups: IntArray, metric: Metric) -> None:
        self.metric = metric
        members, width = np.flatnonzero(groups >= 0), coordinates.shape[1]
        self._sizes = np.bincount(groups[members])
        # The rows are sorted by group size, so that one reshape and one max find the best row of many groups.
        self._rows = members[np.lexsort((groups[members], self._sizes[groups[members]]))]
        self._order = np.argsort(self._sizes, kind="stable")
        self._starts = np.empty_like(self._sizes)
        self._starts[self._order] = np.cumsum(self._sizes[self._order]) - self._sizes[self._order]
        self._table = np.empty((len(self._rows), width + metric.extra_columns), np.float32)
        self._width = width
        for part in spans(len(self._rows), _ROWS_AT_ONCE):
            self._table[part, :width] = metric.prepare(coordinates[self._rows[part]])
        metric.tabulate(self._table)
        self.known, self.owners = self._table[:, :width], groups[self._rows]  # prepared coordinates, and their groups

    def __len__(self) -> int:
        return len(self._sizes)

    def search(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """For (q, k) prepared `probes`, the (q, count) nearest groups and their distances, nearest first."""
        count = min(count, len(self))
        groups, distances = np.empty((len(probes), count), int), np.empty((len(probes), count))
        for part in spans(len(probes), _PROBES_AT_ONCE):
            block = probes[part].astype(np.float32, copy=False)
            groups[part], closeness = self._best(block, count)
            distances[part] = self.metric.distances(closeness, block)
        return groups, distances

    def members(self, group: int) -> tuple[IntArray, FloatArray]:
        """The (s,) row numbers of the members of `group`, and their (s, k) prepared coordinates."""
        own = slice(self._starts[group], self._starts[group] + self._sizes[group])
        return self._rows[own], self.known[own]

    def nearest_members(self, probes: FloatArray, groups: IntArray) -> tuple[IntArray, FloatArray]:
        """For (q, k) `probes` and their (q, r) `groups`, each group's nearest row and its distance in float64."""
        nearest, least = np.empty(groups.shape, int), np.empty(groups.shape)
        for (row, rank), group in np.ndenumerate(groups):
            numbers, members = self.members(int(group))
            member, least[row, rank] = nearest_neighbour(probes[row].astype(np.float64), members, self.metric)
            nearest[row, rank] = numbers[member]
        return nearest, least

    def means(self) -> FloatArray:
        """The (groups, k) prepared mean of each group."""
        means = np.empty((len(self), self._width), np.float32)
        for groups, rows in self._tiles(_ROWS_AT_ONCE):
            means[groups] = self.metric.average(self.known[rows].reshape(len(groups), -1, self._width))
        return means

    def _best(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        leaders = _Leaders(len(probes), count)
        tile = _TILE_VALUES * max(1, self._width // _SHORT_COORDINATES)
        for groups, rows in self._tiles(max(tile // len(probes), 2 * count)):
            closeness = self.metric.closeness(self._table[rows], probes)
            if len(closeness) > len(groups):
                closeness = closeness.reshape(len(groups), -1, len(probes)).max(axis=1)
            leaders.offer(groups, closeness)
        return leaders.result()

    def _tiles(self, most_rows: int) -> Iterator[tuple[IntArray, slice]]:
        """Split the table into tiles of groups that have the same size. Yields each tile's groups and its rows."""
        sizes = self._sizes[self._order]
        first = 0
        while first < len(sizes):
            size = int(sizes[first])
            last = min(first + max(1, most_rows // size), int(np.searchsorted(sizes, size, "right")))
            start = int(self._starts[self._order[first]])
            yield self._order[first:last], slice(start, start + (last - first) * size)
            first = last


class _Leaders:
    """Each probe's closest groups so far. A new group is held only if it passes the worst of them, the `_bar`."""

    def __init__(self, probes: int, count: int) -> None:
        self._count = count
        self._bar = np.full(probes, -np.inf, np.float32)
        self._held: list[tuple[Array, Array, Array]] = []
        self._waiting = 0

    def offer(self, groups: IntArray, closeness: FloatArray) -> None:
        if not self._held and len(groups) > self._count:
            self._bar = np.partition(closeness, -self._count, axis=0)[-self._count]
        places = np.flatnonzero(closeness >= self._bar)
        rows, probes = np.divmod(places, closeness.shape[1])
        self._held.append((probes, groups[rows], closeness.ravel()[places]))
        self._waiting += len(places)
        if self._waiting >= 2 * self._count * len(self._bar) and len(self._held) > 1:
            self._prune()

    def result(self) -> tuple[IntArray, FloatArray]:
        self._prune()
        _, groups, closeness = self._held[0]
        return groups.reshape(-1, self._count), closeness.reshape(-1, self._count)

    def _prune(self) -> None:
        probes, groups, closeness = (np.concatenate(column) for column in zip(*self._held, strict=True))
        order = np.lexsort((-closeness, probes.astype(np.uint16)))
        starts = np.searchsorted(probes[order], np.arange(len(self._bar)))
        kept = order[(np.arange(len(order)) - starts[probes[order]]) < self._count]
        self._held, self._waiting = [(probes[kept], groups[kept], closeness[kept])], 0
        if len(kept) == self._count * len(self._bar):
            self._bar = closeness[kept[self._count - 1 :: self._count]]
