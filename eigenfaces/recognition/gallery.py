"""The gallery: the known faces as coordinates, and which of their people lie nearest to a probe."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray, IntArray
from eigenfaces.recognition.classifiers import Classifier
from eigenfaces.recognition.classifiers.search import Index
from eigenfaces.recognition.recipe import NEAREST, Recipe
from eigenfaces.recognition.strangers.score import COHORT
from eigenfaces.recognition.subspaces import Projection
from eigenfaces.recognition.subspaces.base import NOBODY
from eigenfaces.storage.stored import Stored, require

SHORTLIST = COHORT
"""The nearest people that every search returns."""
_RANDOM_POINTS = 48  # They make 1,128 pairs.


class Ranking(NamedTuple):
    """The r nearest people to each of q probes, nearest first."""

    people: IntArray  # (q, r)
    distances: FloatArray  # (q, r)


def number_people(labels: Sequence[str | None], names: Sequence[str]) -> IntArray:
    """For each of the (m,) `labels`, its place in `names`, or `NOBODY`."""
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(label, NOBODY) for label in labels], int)


def renumbered(people: IntArray, held_out: BoolArray) -> IntArray:
    """The (m,) `people` without gaps in their numbers, once the `held_out` pictures are of nobody."""
    # Unlabelled pictures have the number −1, and must keep it, so one is put in front.
    return np.unique(np.r_[NOBODY, np.where(held_out, NOBODY, people)], return_inverse=True)[1][1:] - 1


class Gallery:
    """The (m,) `people` whose pictures have these `coordinates` in `projection`, compared as `recipe` says.

    The methods take probes as (q, k) coordinates. Columns beyond the projection's width are ignored.
    """

    def __init__(self, recipe: Recipe, projection: Projection, coordinates: FloatArray, people: IntArray) -> None:
        self.coordinates, self.people = coordinates[:, : projection.width], people
        self.metric, self._classifier_type = recipe.metric_in(projection), recipe.classifier_type
        self.recipe, self.projection = recipe, projection
        self._classifier_type.check(np.bincount(people[people != NOBODY]).max(initial=0), projection.width)

    @classmethod
    def restore(cls, stored: Stored, recipe: Recipe, projection: Projection, pictures: int, names: int) -> Self:
        """The gallery whose `arrays` are in `stored`, with so many `pictures` and `names`."""
        people = stored.indices("people", pictures, range(NOBODY, names))
        require(
            len(np.unique(people[people != NOBODY])) == names, "a person who is listed in its header has no picture"
        )
        return cls(recipe, projection, stored.array("coordinates", pictures, projection.width), people)

    def arrays(self) -> dict[str, Any]:
        """What to store, by name."""
        return {"coordinates": self.coordinates, "people": self.people}

    def __len__(self) -> int:
        return int(self.people.max()) + 1

    @cached_property
    def classifier(self) -> Classifier:
        """The classifier, which is set up on first use."""
        return self._classifier_type(Index(self.coordinates, self.people, self.metric))

    @cached_property
    def by_metric(self) -> "Gallery":
        """The same faces with the method's own classifier, whose distances can be held against those of a pair."""
        recipe = replace(self.recipe, classifier=NEAREST)
        return self if recipe == self.recipe else Gallery(recipe, self.projection, self.coordinates, self.people)

    @cached_property
    def chance(self) -> FloatArray:
        """Some distances that the classifier gives by chance, to random points in the face space."""
        return self.classifier.unrelated(self._random_points())

    @cached_property
    def chance_in_pairs(self) -> FloatArray:
        """The distances between pairs of such points."""
        return self.metric.among(self._random_points())

    def prepare(self, probes: FloatArray) -> FloatArray:
        """The (q, k) `probes` as the metric expects them."""
        return self.metric.prepare(probes[:, : self.coordinates.shape[1]])

    def rank(self, probes: FloatArray, count: int = 1, neighbors: int = 1) -> Ranking:
        """The `count` people nearest to the `probes`, and more to fill the shortlist.

        With several `neighbors`, the person who has most of so many nearest pictures comes first.
        """
        self.recipe.check_vote(neighbors)
        probes = self.prepare(probes)
        people, distances = self.classifier.shortlist(probes, max(count, SHORTLIST, neighbors))
        if neighbors == 1:
            return Ranking(people, distances)
        order = np.argsort(people != self._vote(probes, neighbors)[:, None], axis=1, kind="stable")
        return Ranking(np.take_along_axis(people, order, 1), np.take_along_axis(distances, order, 1))

    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """For the `probes` and their (q, r) `people`, each one's nearest picture, and the person's exact distance."""
        return self.classifier.measure(self.prepare(probes), people)

    def nearest_pictures(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The (q, count) pictures nearest to the `probes`, whoever they show, and their distances."""
        probes = self.prepare(probes)
        return self._every_picture.nearest_members(probes, self._every_picture.search(probes, count)[0])

    @cached_property
    def _every_picture(self) -> Index:
        return Index(self.coordinates, np.arange(len(self.people)), self.metric)

    @cached_property
    def _voters(self) -> Index:
        named = self.people != NOBODY
        return (
            self._every_picture if named.all() else Index(self.coordinates[named], np.arange(named.sum()), self.metric)
        )

    def _random_points(self) -> FloatArray:
        spreads = self.metric.spreads
        return self.metric.prepare(np.random.default_rng(0).standard_normal((_RANDOM_POINTS, len(spreads))) * spreads)

    def _vote(self, probes: FloatArray, neighbors: int) -> IntArray:
        ballots = self.people[self.people != NOBODY][self._voters.search(probes, neighbors)[0]]
        # Among equal counts, Counter keeps the order of first appearance, so a tie goes to the nearest.
        return np.array([Counter(ballot).most_common(1)[0][0] for ballot in ballots.tolist()], int)
