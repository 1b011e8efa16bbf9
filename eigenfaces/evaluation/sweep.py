"""One method on one fold: fitted once, then tested for every metric, number of components and vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.blocks import Rows, spans
from eigenfaces.errors import DataError
from eigenfaces.evaluation.measures import true_ranks
from eigenfaces.evaluation.results import Combination, FoldResult, Prediction
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.background import Background
from eigenfaces.recognition.gallery import Gallery, Ranking, number_people
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Probes, Recogniser
from eigenfaces.recognition.space import FaceSpace
from eigenfaces.recognition.strangers import StrangerRule
from eigenfaces.recognition.strangers.rule import Appearance, Variant
from eigenfaces.sources.entries import people_among

Outcomes: TypeAlias = list[FoldResult | str]
"""For each combination in turn, its result or why it is impossible."""

_IMPOSTORS = 10  # other people that each picture is compared with, for the ROC


class Fold(NamedTuple):
    """The positions of the faces to train on, and of those to test."""

    train: IntArray
    test: IntArray


@dataclass(frozen=True)
class Sweep:
    """Tests the `combinations` of one method on any fold of `faces`."""

    faces: Faces
    recipe: Recipe  # with the largest number of components that is asked for
    combinations: Sequence[Combination]
    features: Rows  # of all the faces, for this method
    plain: Rows | None  # those that the stranger rule looks at; None to leave out thresholds
    background: Background | None = None

    def __call__(self, fold: Fold) -> Outcomes:
        """The outcomes on one `fold`."""
        labels = [self.faces.labels[index] for index in fold.train]
        names = people_among(labels)
        people = number_people(labels, names)
        try:
            features = self.features[fold.train]
            fit = (
                self.background.fit(features)
                if self.background
                else self.recipe.learn(features, people, self.faces.size)
            )
        except DataError as error:
            return [str(error)] * len(self.combinations)
        outcomes: dict[int, FoldResult | str] = {}
        variants: list[Variant] = []
        votes: list[dict[int, int]] = []  # for each variant, its combinations' places and their neighbours
        # Combinations that differ only in their vote share a variant. Keyed by repr, since the count 1 equals 1.0.
        for _, group in groupby(enumerate(self.combinations), lambda each: repr(each[1]._replace(neighbors=0))):
            places = dict(group)
            recipe = self.combinations[min(places)].applied_to(self.recipe)
            try:
                variants.append(Variant.of(recipe, recipe.shortened(fit.projection), fit.coordinates, people))
                votes.append({place: combination.neighbors for place, combination in places.items()})
            except DataError as error:
                outcomes |= dict.fromkeys(places, str(error))
        coordinates = fit.projection.over(self.features[fold.test], "Testing")
        tested, rules = _Tested(self.faces, fold.test, names, coordinates), []
        if self.plain is not None and variants:
            rules = StrangerRule.fit(
                fit, self.plain[fold.train], variants, self.background.people if self.background else 0
            )
            probes = Probes(coordinates, _appearance(rules[0], self.faces.images, self.plain, fold.test))
        while variants:  # Each is dropped when it is done, with the index that it has built.
            (recipe, projection, gallery), rule = variants.pop(), rules.pop() if rules else None
            for place, neighbors in votes.pop().items():
                if neighbors > len(fold.train):
                    outcomes[place] = f"there are only {len(fold.train)} training pictures to vote."
                    continue
                ranking, statuses = gallery.rank(coordinates, neighbors=neighbors), None
                if rule:
                    recogniser = Recogniser(FaceSpace.of(recipe, self.faces.size, projection), gallery, rule)
                    statuses = recogniser.judge(probes, ranking).statuses[:, 0]
                outcomes[place] = tested.result(len(projection), gallery, ranking, statuses)
        return [outcomes[place] for place in range(len(self.combinations))]


def _appearance(rule: StrangerRule, faces: Array, plain: Rows, chosen: IntArray) -> Appearance:
    blocks = (rule.appearance(faces[chosen[part]], plain[chosen[part]]) for part in spans(len(chosen), 256))
    return Appearance(*map(np.concatenate, zip(*blocks, strict=True)))


class _Tested(NamedTuple):
    faces: Faces
    test: IntArray
    names: list[str]
    coordinates: FloatArray

    def result(self, components: int, gallery: Gallery, ranking: Ranking, statuses: Array | None) -> FoldResult:
        labels = [self.faces.labels[index] or "" for index in self.test]
        truth, count = number_people(labels, self.names), len(self.names)
        known, ranks = truth >= 0, true_ranks(ranking.people, truth)
        distances = gallery.measure(self.coordinates, ranking.people[:, :1])[1][:, 0]
        predictions = [
            Prediction(
                self.faces.paths[index],
                labels[row],
                bool(known[row]),
                self.names[ranking.people[row, 0]],
                None if statuses is None else str(statuses[row]),
                float(distances[row]),
                int(ranks[row]) if known[row] else None,
            )
            for row, index in enumerate(self.test)
        ]
        starts = np.random.default_rng(0).integers(count, size=(len(self.test), 1))
        others = truth[:, None] + 1 + (starts + np.arange(min(_IMPOSTORS, count - 1))) % max(1, count - 1)
        return FoldResult(
            components,
            float(np.mean(ranks[known] == 1)) if known.any() else None,
            gallery.measure(self.coordinates[known], truth[known, None])[1].ravel(),
            gallery.measure(self.coordinates, others % count)[1].ravel(),
            predictions,
        )
