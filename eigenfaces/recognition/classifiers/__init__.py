"""From coordinates to a distance to each person."""

from abc import ABC, abstractmethod

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.recognition.classifiers.search import Index


class Classifier(ABC):
    """How far a probe is from a person, given the gallery's `pictures`, which are grouped by person.

    Probes are (q, k) coordinates, as the gallery's metric has prepared them.
    """

    def __init__(self, pictures: Index) -> None:
        self.pictures = pictures

    @abstractmethod
    def shortlist(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """For each of the `probes`, about the `count` nearest people and their distances. Both are (q, count)."""

    @abstractmethod
    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """For the `probes` and their (q, r) `people`, each one's nearest picture and their distance in float64."""
