"""Distances between coordinates.

The method `between` is the definition of each distance. The others let an `Index` compare many faces at once.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from eigenfaces.arrays import FloatArray, unit_rows
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError

_TINY = np.float32(1e-30)  # With this in the divisor, two empty bins of a histogram give 0 instead of 0/0.
_VALUES_AT_ONCE = 2**16  # few enough to stay in the processor's cache
_FEW_PROBES = 8  # For fewer probes, transposing the table costs more than it saves.


class Metric(ABC):
    """A distance in a space whose training faces have the (k,) standard deviations `spreads`."""

    name: ClassVar[str]
    extra_columns: ClassVar[int] = 0
    """How many columns `tabulate` needs after the coordinates."""

    def __init__(self, spreads: FloatArray, components: int) -> None:
        self.spreads, self.components = spreads, components

    def check(self, coordinates: FloatArray) -> None:  # noqa: B027 - most metrics accept any coordinates
        """Raise `DataError` if this metric makes no sense for the (m, k) `coordinates`."""

    def prepare(self, coordinates: FloatArray) -> FloatArray:
        """(..., k) `coordinates` in the form that the other methods expect."""
        return coordinates

    @abstractmethod
    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """The (...) distances between prepared (..., k) coordinates, pair by pair."""

    def among(self, points: FloatArray) -> FloatArray:
        """The distances between each two of the (p, k) prepared `points`."""
        return np.concatenate([self.between(point, points[:count]) for count, point in enumerate(points)])

    def average(self, prepared: FloatArray) -> FloatArray:
        """The (g, k) prepared means of g groups of `prepared` coordinates, given as (g, members, k)."""
        return prepared.mean(axis=1)

    def tabulate(self, table: FloatArray) -> None:  # noqa: B027 - most metrics need nothing
        """Fill in the extra columns of an (m, k + extra) `table` of prepared coordinates."""

    def closeness(self, table: FloatArray, probes: FloatArray) -> FloatArray:
        """(m, q) numbers that rank the rows of `table` for each of the (q, k) `probes`. Higher is nearer."""
        return -np.stack([self.between(probe, table) for probe in probes], axis=1)

    def distances(self, closeness: FloatArray, probes: FloatArray) -> FloatArray:
        """Convert the (q, r) `closeness` of the (q, k) `probes` to distances."""
        return -closeness


class Euclidean(Metric):
    """The length of the straight line."""

    name = "euclidean"
    extra_columns = 1

    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """|a − b| for (..., k) coordinates."""
        difference = first - second
        return np.sqrt(np.vecdot(difference, difference))

    def tabulate(self, table: FloatArray) -> None:
        """Put −|x|²/2 into the last column of the (m, k + 1) `table`."""
        table[:, -1] = np.vecdot(table[:, :-1], table[:, :-1]) / -2

    def closeness(self, table: FloatArray, probes: FloatArray) -> FloatArray:
        """(m, q) values of p·x − |x|²/2 from one product. The x nearest to a probe p has the largest."""
        return table @ np.c_[probes, np.ones(len(probes), probes.dtype)].T

    def distances(self, closeness: FloatArray, probes: FloatArray) -> FloatArray:
        """The (q, r) distances. |p − x|² is |p|² minus twice the `closeness`."""
        return np.sqrt(np.maximum(np.vecdot(probes, probes)[:, None] - 2 * closeness, 0))


class Cosine(Metric):
    """One minus the cosine of the angle between two vectors. Their lengths do not matter."""

    name = "cosine"

    def prepare(self, coordinates: FloatArray) -> FloatArray:
        """(..., k) `coordinates` at unit length."""
        return unit_rows(coordinates)

    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """1 − a·b for (..., k) unit vectors."""
        distances = 1 - np.vecdot(first, second)
        # Their lengths are 1 only to the precision of float32, and a picture should be at 0 from itself.
        return np.where(distances < 8 * np.finfo(np.float32).eps, 0, distances)

    def average(self, prepared: FloatArray) -> FloatArray:
        """The (g, k) mean directions of (g, members, k) unit vectors."""
        return unit_rows(prepared.mean(axis=1))

    def closeness(self, table: FloatArray, probes: FloatArray) -> FloatArray:
        """The (m, q) cosines."""
        return table @ probes.T

    def distances(self, closeness: FloatArray, probes: FloatArray) -> FloatArray:
        """One minus the (q, r) cosines."""
        return np.maximum(1 - closeness, 0)


class MahalanobisCosine(Cosine):
    """The cosine distance, after dividing each coordinate by its standard deviation."""

    name = "mahalanobis-cosine"

    def prepare(self, coordinates: FloatArray) -> FloatArray:
        """(..., k) `coordinates` divided by their spreads, at unit length."""
        return unit_rows(coordinates / self.spreads.astype(coordinates.dtype))


class Manhattan(Metric):
    """The sum of the differences along each axis."""

    name = "manhattan"

    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """Σ|aᵢ − bᵢ| for (..., k) coordinates."""
        return np.abs(first - second).sum(axis=-1)

    def closeness(self, table: FloatArray, probes: FloatArray) -> FloatArray:
        """The (m, q) distances, negated."""
        from scipy.spatial.distance import cdist

        return -cdist(table, probes, "cityblock").astype(np.float32)


class ChiSquare(Metric):
    """The distance between histograms, in which a difference counts for more in a rare bin."""

    name = "chi-square"

    def check(self, coordinates: FloatArray) -> None:
        """Refuse `coordinates` that cannot be histograms."""
        if coordinates.min(initial=0) < 0:
            raise DataError(
                "The chi-square distance of the lbph method compares histograms, but these features have negative "
                "values. Choose another --metric, such as cosine, or use --method raw."
            )

    def prepare(self, coordinates: FloatArray) -> FloatArray:
        """The (..., k) `coordinates` without their signs, so that random points can stand for histograms too."""
        return np.abs(coordinates)

    def between(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """2 Σ (aᵢ − bᵢ)² / (aᵢ + bᵢ) for (..., k) histograms."""
        difference = first - second
        return 2 * np.vecdot(difference, difference / (first + (second + _TINY)))

    def closeness(self, table: FloatArray, probes: FloatArray) -> FloatArray:
        """The (m, q) distances, negated.

        (a − b)² / (a + b) is a + b − 4 / (1/a + 1/b). The last term is 0 where a probe's bin is empty, as most are.
        """
        if len(probes) < _FEW_PROBES:
            return super().closeness(table, probes)
        inverses = np.ascontiguousarray(1 / (table + _TINY).T)
        shared = np.zeros((len(probes), len(table)))
        for total, probe in zip(shared, probes, strict=True):
            filled = np.flatnonzero(probe)
            for part in spans(len(filled), _VALUES_AT_ONCE // len(table)):
                terms = inverses.take(filled[part], axis=0)
                terms += 1 / probe[filled[part], None]
                total += np.ones(len(terms), np.float32) @ np.divide(1, terms, out=terms)
        return np.minimum(8 * shared.T - 2 * (table.sum(axis=1)[:, None] + probes.sum(axis=1)), 0)


# Every method can use these. The chi-square distance is only for the lbph method.
METRICS: dict[str, type[Metric]] = {each.name: each for each in (Euclidean, Cosine, Manhattan, MahalanobisCosine)}
