"""Classifiers that reconstruct the probe from the known faces: CRC and LRC."""

from abc import abstractmethod

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray, unit_rows
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError
from eigenfaces.recognition.classifiers import Classifier, Index
from eigenfaces.recognition.metrics import Cosine

_PROBES_AT_ONCE = 512


class EveryPerson(Classifier):
    """A classifier with a distance of its own, which it works out for everybody instead of searching."""

    @abstractmethod
    def distances(self, probes: FloatArray, people: IntArray) -> FloatArray:
        """The (q, p) distances from the (q, k) `probes` to each of the (p,) `people`."""

    def shortlist(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The (q, count) people nearest to the (q, k) `probes`, and their distances."""
        everybody = np.arange(len(self.pictures))
        shape = len(probes), min(count, len(everybody))
        people, nearest = np.empty(shape, int), np.empty(shape)
        for part in spans(len(probes), _PROBES_AT_ONCE):
            distances = self.distances(probes[part], everybody)
            people[part] = np.argsort(distances, axis=1, kind="stable")[:, :count]
            nearest[part] = np.take_along_axis(distances, people[part], 1)
        return people, nearest

    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """The (q, r) pictures of the `people` that are nearest by the metric, and those people's own distances."""
        distances = np.empty(people.shape)
        for part in spans(len(probes), _PROBES_AT_ONCE):
            wanted, columns = np.unique(people[part], return_inverse=True)
            distances[part] = np.take_along_axis(self.distances(probes[part], wanted), columns, 1)
        return self.pictures.nearest_members(probes, people)[0], distances

    def unrelated(self, points: FloatArray) -> FloatArray:
        """The (p,) distances from (p, k) random `points` to their nearest person."""
        return self.shortlist(points, 1)[1][:, 0]


RIDGE_A_PICTURE = 0.001 / 700  # the paper's λ, for each picture in the gallery
_LEAST_WEIGHT = 1e-9  # Somebody who does none of the work is very far, but not infinitely.


class Collaborative(EveryPerson):
    """A person's distance is the error that their share of the drawing leaves, over the length of their weights."""

    def __init__(self, pictures: Index) -> None:
        super().__init__(pictures)
        self._own = [unit_rows(pictures.members(person)[1].astype(np.float64)) for person in range(len(pictures))]
        known = np.concatenate(self._own)
        (m, k), ridge = known.shape, RIDGE_A_PICTURE * len(known)
        # The weights w make |probe − w·known|² + λ|w|² least. Both forms give them, and the smaller matrix is quicker.
        if m <= k:
            solver = np.linalg.solve(known @ known.T + ridge * np.eye(m), known)
        else:
            solver = np.linalg.solve(known.T @ known + ridge * np.eye(k), known.T).T
        self._solvers = np.split(solver, np.cumsum([len(own) for own in self._own[:-1]], dtype=int))

    def distances(self, probes: FloatArray, people: IntArray) -> FloatArray:
        """The (q, p) distances from the (q, k) `probes` to each of the (p,) `people`."""
        probes, distances = unit_rows(probes.astype(np.float64)), np.empty((len(probes), len(people)))
        for column, person in enumerate(people):
            weights = probes @ self._solvers[person].T
            error = probes - weights @ self._own[person]
            distances[:, column] = np.sqrt(np.vecdot(error, error) / (np.vecdot(weights, weights) + _LEAST_WEIGHT))
        return distances


_ROUNDING = 1e-6  # A singular value below this share of the largest is rounding error in float32, as from a copy.


class NearestSubspace(EveryPerson):
    """A person's distance is that from the probe to the subspace which their pictures span."""

    def __init__(self, pictures: Index) -> None:
        from scipy.linalg import orth

        super().__init__(pictures)
        own = (pictures.members(person)[1].astype(np.float64) for person in range(len(pictures)))
        self._bases = [orth(rows.T, _ROUNDING) for rows in own]  # each (k, pictures), with orthonormal columns

    @classmethod
    def check(cls, most_pictures: int, width: int) -> None:
        """Raise an error if a person's `most_pictures` span all `width` coordinates, and so would match any probe."""
        if most_pictures >= width:
            raise DataError(
                f"The lrc classifier needs more components than anybody has pictures. One person has {most_pictures:,} "
                f"pictures, and the number of components is {width:,}. Raise -k or --size, or use another classifier."
            )

    def distances(self, probes: FloatArray, people: IntArray) -> FloatArray:
        """The (q, p) distances from the (q, k) `probes` to each of the (p,) `people`, by Pythagoras."""
        probes = probes.astype(np.float64)
        drawn = np.stack([np.square(probes @ self._bases[person]).sum(axis=1) for person in people], axis=1)
        if isinstance(self.pictures.metric, Cosine):  # The order is the same, and the units stay the metric's.
            return np.maximum(1 - np.sqrt(drawn), 0)
        return np.sqrt(np.maximum(np.vecdot(probes, probes)[:, None] - drawn, 0))
