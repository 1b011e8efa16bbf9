"""The known people's signatures: how near a probe is to each person, and who that person's peers are."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray, unit_rows
from eigenfaces.recognition.strangers.score import NEIGHBOURS, Traits

_COMPARED_PEOPLE = 256  # This bounds the cost of finding somebody's peers in a large gallery.
# A neighbour is a peer up to about this many times the usual distance. People from the gallery's own camera lie at
# 0.8 to 1.2 times that, and nearly all from another camera beyond 1.3.
_PEER_LIMIT = 1.2
_SHARPNESS = 30  # so that a neighbour counts 0.9 at 1.1 times the usual distance, and 0.1 at 1.3


def as_units(signatures: Array) -> FloatArray:
    """(..., n) `signatures` at unit length, so that their cosine distance is 1 − a·b."""
    return unit_rows(signatures.astype(np.float32))


class KnownSignatures:
    """The (m, n) `signatures` of a gallery's (m,) `people`. The function `backdrop` computes that trait."""

    def __init__(self, signatures: Array, people: IntArray, backdrop: Callable[[Array], FloatArray]) -> None:
        self._backdrop, self._length = backdrop, signatures.shape[1]
        self.signatures, named = signatures, np.flatnonzero(people >= 0)
        self._pictures = named[np.argsort(people[named], kind="stable")]
        self._counts = np.bincount(people[named])
        self._starts = np.cumsum(self._counts) - self._counts

    def compare(self, probes: FloatArray, people: IntArray) -> tuple[FloatArray, Traits]:
        """The (q, r) distances from the (q, n) unit `probes` to their (q, r) `people`, and those people's traits.

        A person's distance is the geometric mean of two: to their nearest picture, and to their mean.
        """
        distinct, places = np.unique(people, return_inverse=True)
        distances, means = np.empty(people.shape), np.empty((len(distinct), self._length), np.float32)
        for place, person in enumerate(distinct):
            own, (rows, ranks) = self._units(person), np.nonzero(people == person)
            means[place] = own.mean(axis=0)
            cosines = probes[rows] @ np.vstack([unit_rows(means[place]), own]).T
            distances[rows, ranks] = np.sqrt(np.maximum((1 - cosines[:, 0]) * (1 - cosines[:, 1:].max(axis=1)), 0))
        return distances, self.describe(means, self._counts[distinct]).at(places)

    def describe(self, means: FloatArray, counts: IntArray) -> Traits:
        """The (p,) traits of people whose (p,) `counts` of unit signatures have the (p, n) `means`.

        A person's peers are the known people who lie no further from them than is usual. The nearest neighbour is
        compared with everybody else's nearest neighbour, the second nearest with their second nearest, and so on.
        """
        ratios = self._neighbours(means, counts) / self._usual_neighbours
        peers = (1 / (1 + np.minimum(ratios / _PEER_LIMIT, 2) ** _SHARPNESS)).sum(axis=1)
        return Traits(counts.astype(float), 1 - np.vecdot(means, means), self._backdrop(means), peers)

    @cached_property
    def _usual_neighbours(self) -> FloatArray:
        """How far a known person usually is from their first neighbour, their second, and so on."""
        neighbours = self._neighbours(*self._compared)
        return np.median(neighbours, axis=0) if neighbours.size else np.zeros(0)

    def _units(self, person: int) -> FloatArray:
        return as_units(self.signatures[self._pictures[self._starts[person] :][: self._counts[person]]])

    def _neighbours(self, means: FloatArray, counts: IntArray) -> FloatArray:
        """Each person's mean distances to their neighbours. The nearest is skipped, since it may be that person."""
        distances = np.sort(1 - means @ self._compared[0].T, axis=1)[:, 1 : 1 + NEIGHBOURS]
        # Studio portraits vary so little that they lie near everybody. Increasing their distances corrects that.
        steadier = np.fmax(self._usual_variation - _variation(means, counts), 0)
        return np.maximum(distances + steadier[:, None] / 2, 1e-6)

    @cached_property
    def _compared(self) -> tuple[FloatArray, IntArray]:
        people = np.arange(0, len(self._counts), 1 + len(self._counts) // _COMPARED_PEOPLE)
        means = np.array([self._units(person).mean(axis=0) for person in people.tolist()], np.float32)
        return means.reshape(-1, self._length), self._counts[people]

    @cached_property
    def _usual_variation(self) -> float:
        variations = _variation(*self._compared)
        return 0.0 if np.isnan(variations).all() else float(np.nanmedian(variations))


def _variation(means: FloatArray, counts: IntArray) -> FloatArray:
    """(p,) the mean distance between two pictures of each person, or NaN for somebody with one picture."""
    return (1 - np.vecdot(means, means)) * counts / np.where(counts > 1, counts - 1, np.nan)
