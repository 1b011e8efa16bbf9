"""Classifiers that reconstruct the probe as a weighted sum of known faces, and compare the errors."""

from abc import abstractmethod

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray, unit_rows
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError
from eigenfaces.recognition.classifiers import Classifier, Index
from eigenfaces.recognition.metrics import Cosine

_RIDGE_PER_PICTURE = 0.001 / 700  # the λ of the CRC paper, for each picture in the gallery
_LEAST_WEIGHT = 1e-9  # This keeps the distance finite for a person whose pictures get no weight.
_ROUNDING = 1e-6  # A singular value below this share of the largest is rounding error in float32, as from a copy.
_PROBES_AT_ONCE = 512


class EveryPerson(Classifier):
    """A classifier that defines its own distance, and computes it for every person instead of searching."""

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


class Collaborative(EveryPerson):
    """Collaborative representation (CRC): reconstruct the probe from all the known faces at once.

    A person's distance is the error that remains if only their pictures are used, divided by the norm of their weights.

    L. Zhang, M. Yang and X. Feng, "Sparse representation or collaborative representation: which helps face
    recognition?", IEEE International Conference on Computer Vision, 2011.
    """

    def __init__(self, pictures: Index) -> None:
        super().__init__(pictures)
        self._own = [unit_rows(pictures.members(person)[1].astype(np.float64)) for person in range(len(pictures))]
        known = np.concatenate(self._own)
        (m, k), ridge = known.shape, _RIDGE_PER_PICTURE * len(known)
        # The weights w minimise |probe − w·known|² + λ|w|². Both forms give them, and the smaller matrix is faster.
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


class NearestSubspace(EveryPerson):
    """Linear regression classification (LRC): the distance from the probe to the span of each person's pictures.

    I. Naseem, R. Togneri and M. Bennamoun, "Linear regression for face recognition", IEEE Transactions on Pattern
    Analysis and Machine Intelligence 32(11), 2010.
    """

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
        explained = np.stack([np.square(probes @ self._bases[person]).sum(axis=1) for person in people], axis=1)
        if isinstance(self.pictures.metric, Cosine):  # The same ranking, expressed as a cosine distance.
            return np.maximum(1 - np.sqrt(explained), 0)
        return np.sqrt(np.maximum(np.vecdot(probes, probes)[:, None] - explained, 0))
