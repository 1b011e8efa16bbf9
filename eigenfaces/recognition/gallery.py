"""The known faces, and which of their people lie nearest to a query."""

from collections import Counter
from functools import cached_property

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.recognition.search import Index, Metric

SHORTLIST = 30
"""The nearest people that every search returns. A match is judged against the others on this list."""


class Gallery:
    """(m, k) `codes`, and (m,) `people` numbered from 0, with −1 for a picture of nobody in particular."""

    def __init__(self, codes: FloatArray, people: IntArray, metric: Metric, person_means: bool) -> None:
        self.codes, self.people, self.metric = codes, people, metric
        self._index = Index(codes, people, metric)
        self._means = self._index.means() if person_means else None

    def __len__(self) -> int:
        return len(self._index)

    def rank(self, queries: FloatArray, count: int = SHORTLIST, neighbors: int = 1) -> tuple[IntArray, FloatArray]:
        """For (q, k) prepared queries, at least the `count` nearest people and their distances.

        With several `neighbors`, the winner of their vote comes first.
        """
        people, distances = self._index.search(queries, max(count, SHORTLIST, neighbors))
        distances = self._with_means(queries, people, distances)
        order = np.argsort(distances, axis=1, kind="stable")
        if neighbors > 1:
            loses = np.take_along_axis(people, order, 1) != self._vote(queries, neighbors)[:, None]
            order = np.take_along_axis(order, np.argsort(loses, axis=1, kind="stable"), 1)
        return np.take_along_axis(people, order, 1), np.take_along_axis(distances, order, 1)

    def nearest_pictures(self, queries: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """For (q, r) `people`, each one's nearest picture, and the person's distance in full precision."""
        pictures, distances = self._index.nearest_members(queries, people)
        return pictures, self._with_means(queries, people, distances)

    def nearest_of_all(self, queries: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The `count` nearest pictures, whoever they show, and their distances."""
        return self._every_picture.nearest_members(queries, self._every_picture.search(queries, count)[0])

    @cached_property
    def _every_picture(self) -> Index:
        return Index(self.codes, np.arange(len(self.codes)), self.metric)

    @cached_property
    def _voters(self) -> Index:
        named = self.people >= 0
        return self._every_picture if named.all() else Index(self.codes[named], np.arange(named.sum()), self.metric)

    def _vote(self, queries: FloatArray, neighbors: int) -> IntArray:
        ballots = self.people[self.people >= 0][self._voters.search(queries, neighbors)[0]]
        # Among equal counts, Counter keeps the order of first appearance, so a tie goes to the nearest.
        return np.array([Counter(ballot).most_common(1)[0][0] for ballot in ballots.tolist()], int)

    def _with_means(self, queries: FloatArray, people: IntArray, distances: FloatArray) -> FloatArray:
        """The harmonic mean of the distances to the nearest picture and to the person's mean."""
        if self._means is None:
            return distances
        to_mean = np.empty(people.shape)
        for rank in range(people.shape[1]):
            to_mean[:, rank] = self.metric.between(queries, self._means[people[:, rank]])
        return 2 * distances * to_mean / np.maximum(distances + to_mean, 1e-30)
