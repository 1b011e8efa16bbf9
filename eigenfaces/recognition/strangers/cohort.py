"""How clearly a probe's nearest person stands out from the other people.

A badly lit face is far from everybody, so a distance is judged against the probe's distances to the other
people. A look-alike can stand out in the learnt space, which sees only what tells the known people apart, so
the same is asked of the distances between the features themselves, which include the distance from face space.
"""

from dataclasses import dataclass

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.blocks import spans
from eigenfaces.recognition.gallery import SHORTLIST, Gallery
from eigenfaces.recognition.subspaces import Projection

_RIVALS = 4
_FEATURE_WEIGHT = 4
_PICTURES = 12  # of each person at most, evenly spread


class FeatureDistances:
    """Squared distances between a probe's features and those of a person's nearest picture, from coordinates alone."""

    def __init__(self, projection: Projection, gallery: Gallery) -> None:
        self._coordinates = coordinates = gallery.coordinates
        self._unstretch, people = projection.unstretch(), gallery.people
        blocks = (coordinates[part] for part in spans(len(coordinates), 2**13))
        self._squares = np.concatenate([np.vecdot(block @ self._unstretch, block) for block in blocks])
        named = np.flatnonzero(people >= 0)
        sizes = np.bincount(people[named])
        slots = min(sizes.max(), _PICTURES)
        places = (np.cumsum(sizes) - sizes)[:, None] + np.arange(slots) * sizes[:, None] // slots
        self._pictures = named[np.argsort(people[named], kind="stable")][places]  # (people, slots)

    def __call__(self, coordinates: FloatArray, squares: FloatArray, people: IntArray) -> FloatArray:
        """(q, r) for each probe's `people`. `squares` are the probes' squared distances from the mean."""
        pictures, duals = self._pictures[people], coordinates[:, : len(self._unstretch)] @ self._unstretch
        distances = self._squares[pictures]
        for row, dual in enumerate(duals):
            distances[row] -= 2 * (self._coordinates[pictures[row]] @ dual)
        return np.maximum(squares[:, None] + distances.min(axis=2), 1e-12)


@dataclass(frozen=True)
class CohortNorm:
    """A distance's score is (distance − baseline) / scale. Known people score far below strangers."""

    baseline: FloatArray  # (q, r)
    scale: FloatArray  # (q, 1)

    @classmethod
    def among(cls, distances: FloatArray, feature_distances: FloatArray, farthest: float = np.inf) -> "CohortNorm":
        """From the distances to each probe's nearest people, the candidate first.

        A probe gains nothing by lying beyond `farthest` from the others, where calibration saw no stranger.
        """
        usual = usual_distance(distances)
        scale = distances[:, 1:SHORTLIST].std(axis=1, keepdims=True) + 1e-6 * usual + 1e-12
        lead = feature_distances / feature_distances[:, 1 : 1 + _RIVALS].mean(axis=1, keepdims=True) - 1
        return cls(np.minimum(usual, farthest) - _FEATURE_WEIGHT * scale * lead, scale)

    def first(self, count: int) -> "CohortNorm":
        """The same for only the first `count` people."""
        return CohortNorm(self.baseline[:, :count], self.scale)

    def score(self, distances: FloatArray) -> FloatArray:
        """The scores of (q, r) `distances`."""
        return (distances - self.baseline) / self.scale

    def distance(self, score: float) -> FloatArray:
        """The (q, r) distances that have this `score`."""
        return self.baseline + score * self.scale


def with_rivals(ranked: IntArray, top: int = 1) -> IntArray:
    """The part of a (q, r) ranking that `CohortNorm` needs feature distances for."""
    return ranked[:, : max(top, 1 + _RIVALS)]


def usual_distance(distances: FloatArray) -> FloatArray:
    """(q, 1) the mean distance to the people behind the first."""
    return distances[:, 1:SHORTLIST].mean(axis=1, keepdims=True)
