"""From coordinates to a distance to each person."""

from abc import ABC, abstractmethod

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.blocks import spans
from eigenfaces.recognition.classifiers.search import Index

_PROBES_AT_ONCE = 512


class Classifier(ABC):
    """How far a probe is from a person, given the gallery's `pictures`, which are grouped by person.

    Probes are (q, k) coordinates, as the gallery's metric has prepared them.
    """

    def __init__(self, pictures: Index) -> None:
        self.pictures = pictures

    @classmethod  # noqa: B027 - most classifiers take any gallery
    def check(cls, most_pictures: int, width: int) -> None:
        """Raise `DataError` if it cannot serve people with up to `most_pictures`, which have `width` coordinates."""

    @abstractmethod
    def shortlist(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """For each of the `probes`, about the `count` nearest people and their distances. Nearest first, (q, count)."""

    @abstractmethod
    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """For the `probes` and their (q, r) `people`, each one's nearest picture and their distance in float64."""

    def unrelated(self, points: FloatArray) -> FloatArray:
        """The distances that arise by chance, found from (p, k) random `points`."""
        return self.pictures.metric.among(points)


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
