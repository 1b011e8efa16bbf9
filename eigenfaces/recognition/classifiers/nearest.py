"""Nearest-neighbour classifiers."""

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.recognition.classifiers import Classifier
from eigenfaces.recognition.classifiers.search import Index, nearest_neighbour

_ORDINARY_VALUES = 2**18  # 400 faces with all their coordinates have fewer, and take a tenth of a millisecond a probe.


class NearestPicture(Classifier):
    """A person is as near as their nearest picture."""

    def shortlist(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The (q, count) nearest people to the (q, k) `probes`, and their distances.

        Matrix products rank them quickly. In a gallery of ordinary size, the definition itself chooses the first.
        """
        people, distances = self.pictures.search(probes, count)
        for row in range(len(probes)) if self.pictures.known.size <= _ORDINARY_VALUES else ():
            picture, distance = nearest_neighbour(probes[row], self.pictures.known, self.pictures.metric)
            if (person := self.pictures.owners[picture]) != people[row, 0]:
                others = np.flatnonzero(people[row] != person)[: people.shape[1] - 1]
                people[row], distances[row] = (
                    np.r_[person, people[row, others]],
                    np.r_[distance, distances[row, others]],
                )
        return people, distances

    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """The (q, r) nearest pictures of the (q, r) `people`, and their distances from the (q, k) `probes`."""
        return self.pictures.nearest_members(probes, people)


class NearestPictureAndMean(NearestPicture):
    """The harmonic mean of two distances: to the person's nearest picture, and to the mean of their pictures.

    The mean is the steadier of the two. The nearest picture helps when a person has several different looks.
    """

    def __init__(self, pictures: Index) -> None:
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
