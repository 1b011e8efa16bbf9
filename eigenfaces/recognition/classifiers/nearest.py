"""Nearest-neighbour classifiers."""

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.recognition.classifiers import Classifier
from eigenfaces.recognition.classifiers.search import Index


class NearestPicture(Classifier):
    """A person is as near as their nearest picture."""

    def shortlist(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The (q, count) nearest people and their distances, found by matrix products for all (q, k) `probes`."""
        return self.pictures.search(probes, count)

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
        people, to_picture = super().shortlist(probes, count)
        return people, self._combined(probes, people, to_picture)

    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """The (q, r) nearest pictures of the (q, r) `people`, and those people's distances from the `probes`."""
        pictures, to_picture = super().measure(probes, people)
        return pictures, self._combined(probes, people, to_picture)

    def _combined(self, probes: FloatArray, people: IntArray, to_picture: FloatArray) -> FloatArray:
        to_mean = np.empty(people.shape)
        for rank in range(people.shape[1]):
            to_mean[:, rank] = self.pictures.metric.between(probes, self._means[people[:, rank]])
        return 2 * to_picture * to_mean / np.maximum(to_picture + to_mean, 1e-30)
