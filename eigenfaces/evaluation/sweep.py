"""One method on one fold: fitted once, then scored for every metric, number of components and vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, IntArray
from eigenfaces.blocks import Rows, ordered_map, spans
from eigenfaces.errors import DataError
from eigenfaces.evaluation.results import Combination, FoldResult, Prediction
from eigenfaces.images.entries import people_among
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Queries, Recogniser
from eigenfaces.recognition.scores import true_ranks
from eigenfaces.recognition.space import Projection, number_people
from eigenfaces.recognition.training import Training

Outcomes: TypeAlias = list[FoldResult | str]
"""For each combination in turn, its result or why it is impossible."""

_IMPOSTORS = 10  # other people that each picture is compared with, for the ROC


class Fold(NamedTuple):
    train: IntArray
    test: IntArray


@dataclass(frozen=True)
class Sweep:
    faces: Faces
    recipe: Recipe  # with the largest number of components that is asked for
    combinations: Sequence[Combination]
    features: Rows  # of all the faces, for this method
    plain: Rows | None  # their plain Gabor features; None to leave out thresholds

    def __call__(self, fold: Fold) -> Outcomes:
        labels = [self.faces.labels[index] for index in fold.train]
        names = people_among(labels)
        try:
            plain = None if self.plain is None or self.plain is self.features else self.plain[fold.train]
            training = Training(
                self.faces.images[fold.train],
                number_people(labels, names),
                self.recipe,
                self.features[fold.train],
                plain,
            )
            whole = training.analysis.projection(len(training.analysis.whole))[0]
        except DataError as error:
            return [str(error)] * len(self.combinations)
        outcomes: Outcomes = []
        queries = None
        for combination in self.combinations:
            try:
                recogniser = training.recogniser(combination.k, combination.metric, calibrated=self.plain is not None)
                if combination.neighbors > len(fold.train):
                    raise DataError(f"there are only {len(fold.train)} training pictures to vote.")
            except DataError as error:
                outcomes.append(str(error))
                continue
            queries = queries or self._queries(recogniser, whole, fold.test)
            shortened = queries._replace(codes=queries.codes[:, : len(recogniser.projection)])
            outcomes.append(self._score(recogniser, shortened, names, fold.test, combination.neighbors))
        return outcomes

    def _queries(self, recogniser: Recogniser, whole: Projection, test: IntArray) -> Queries:
        codes, squares = whole.over_with_squares(self.features[test], "Testing")
        if self.plain is None:
            return Queries(codes, squares, np.ones(len(test), bool), None)
        blocks = [self.plain[test[part]] for part in spans(len(test), 256)]
        is_face, likeness = zip(*ordered_map(recogniser.plain_evidence, blocks), strict=True)
        return Queries(
            codes, squares, np.concatenate(is_face), np.concatenate(likeness) if recogniser.likeness else None
        )

    def _score(
        self, recogniser: Recogniser, queries: Queries, names: list[str], test: IntArray, neighbors: int
    ) -> FoldResult:
        labels = [self.faces.labels[index] or "" for index in test]
        truth = number_people(labels, names)
        known = truth >= 0
        verdicts = recogniser.judge(queries, 1, neighbors)
        codes, gallery = recogniser.metric.prepare(queries.codes), recogniser.gallery
        ranks = true_ranks(gallery.rank(codes, neighbors=neighbors)[0], truth)
        statuses: Array = np.where(verdicts.accepted[:, 0], "match", np.where(queries.is_face, "unknown", "no_face"))
        predictions = [
            Prediction(
                self.faces.paths[index],
                labels[row],
                bool(known[row]),
                names[verdicts.people[row, 0]],
                None if self.plain is None else str(statuses[row]),
                float(verdicts.distances[row, 0]),
                int(ranks[row]) if known[row] else None,
            )
            for row, index in enumerate(test)
        ]
        others = min(_IMPOSTORS, len(names) - 1)
        steps = 1 + (np.random.default_rng(0).integers(len(names), size=(len(test), 1)) + np.arange(others)) % max(
            1, len(names) - 1
        )
        return FoldResult(
            len(recogniser.projection),
            float(np.mean(ranks[known] == 1)) if known.any() else None,
            gallery.nearest_pictures(codes[known], truth[known, None])[1].ravel(),
            gallery.nearest_pictures(codes, (truth[:, None] + steps) % len(names))[1].ravel(),
            predictions,
        )
