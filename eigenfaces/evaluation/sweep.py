"""One face space on one fold: fitted once, then tested with every classifier, metric, number of components and vote."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.blocks import Rows, ordered_map, spans
from eigenfaces.errors import DataError
from eigenfaces.evaluation.folds import Fold
from eigenfaces.evaluation.grid import Family
from eigenfaces.evaluation.measures import true_ranks
from eigenfaces.evaluation.results import FoldResult, Prediction
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.gallery import SHORTLIST, Gallery, Ranking, number_people
from eigenfaces.recognition.recogniser import Probes, Recogniser
from eigenfaces.recognition.training import Space, calibrate, learn
from eigenfaces.sources.entries import people_among

Outcomes: TypeAlias = list[FoldResult | str]
"""For each combination in turn, its result or why it is impossible."""

_PROBES_AT_ONCE = 256
_IMPOSTORS = 10  # other people that each picture is compared with, for the ROC
_RANKED_PEOPLE = 256  # Ranking up to so many is quicker than measuring the distances for the ROC one by one.


@dataclass(frozen=True)
class Sweep:
    """Tests the combinations of one `family` on any fold of `faces`."""

    faces: Faces
    originals: IntArray  # as in `Copies`
    units: list[str]  # as in `Trial`, for each original
    family: Family
    features: Rows  # of all the faces, for this method
    signatures: Array | None  # None to leave out thresholds
    background: Space | None = None

    def __call__(self, fold: Fold) -> Outcomes:
        """The outcomes on one `fold`."""
        labels, (shared, combinations) = [self.faces.labels[index] for index in fold.train], self.family
        names = people_among(labels)
        people = number_people(labels, names)
        try:
            features = self.features[fold.train]
            space = self.background or learn(shared, features, people, self.faces.size)
        except DataError as error:
            return [str(error)] * len(combinations)
        outcomes: dict[int, FoldResult | str] = {}
        galleries: list[Gallery] = []
        known = space.coordinates(features)
        votes: list[dict[int, int]] = []  # for each gallery, its combinations' places and their neighbours
        # Combinations that differ only in their vote share a gallery.
        for _, group in groupby(enumerate(combinations), lambda each: id(each[1].recipe)):
            places = dict(group)
            recipe = combinations[min(places)].recipe
            try:
                galleries.append(Gallery(recipe, recipe.shortened(space.projection), known, people))
                votes.append({place: combination.neighbors for place, combination in places.items()})
            except DataError as error:
                outcomes |= dict.fromkeys(places, str(error))
        coordinates = space.projection.over(self.features[fold.test])
        tested, recognisers = _Tested(self, fold.test, names, coordinates), []
        if self.signatures is not None and galleries:
            recognisers = calibrate(space, galleries, self.signatures[fold.train], self.faces.are_photographs)
            probes = _probes(recognisers[0], coordinates, self.signatures[fold.test], self.faces, fold.test)
        while galleries:  # Each is dropped when it is done, with the index that it has built.
            gallery, recogniser = galleries.pop(), recognisers.pop() if recognisers else None
            # A rule must see the same shortlist as in `identify`.
            count = len(names) if len(names) <= _RANKED_PEOPLE and not recogniser else 1
            for place, neighbors in votes.pop().items():
                if neighbors > len(fold.train):
                    outcomes[place] = f"There are only {len(fold.train)} training pictures to vote. Lower --neighbors."
                    continue
                ranking = _rank(gallery, coordinates, count, neighbors)
                statuses = recogniser.verdicts(probes, ranking).decisions.statuses[:, 0] if recogniser else None
                outcomes[place] = tested.result(len(gallery.projection), gallery, ranking, statuses)
        return [outcomes[place] for place in range(len(combinations))]


def _rank(gallery: Gallery, probes: FloatArray, count: int, neighbors: int) -> Ranking:
    """`gallery.rank`, on every core that the folds leave free."""
    _ = gallery.classifier  # Set up once here, and not by every thread at once.
    blocks = [probes[part] for part in spans(len(probes), _PROBES_AT_ONCE)]
    rankings = ordered_map(partial(gallery.rank, count=count, neighbors=neighbors), blocks, "Comparing faces")
    return Ranking(*map(np.concatenate, zip(*rankings, strict=True)))


def _probes(
    recogniser: Recogniser, coordinates: FloatArray, signatures: Array, faces: Faces, chosen: IntArray
) -> Probes:
    tests = (
        recogniser.face_test(signatures[part], faces[chosen[part]]) for part in spans(len(chosen), _PROBES_AT_ONCE)
    )
    return Probes(coordinates, signatures, np.concatenate(list(tests)))


class _Tested(NamedTuple):
    sweep: Sweep
    test: IntArray
    names: list[str]
    coordinates: FloatArray

    def result(self, components: int, gallery: Gallery, ranking: Ranking, statuses: Array | None) -> FoldResult:
        faces, test, count = self.sweep.faces, self.test.tolist(), len(self.names)
        labels = [faces.labels[index] or "" for index in test]
        truth = number_people(labels, self.names)
        known, ranks = truth >= 0, true_ranks(ranking.people[:, :SHORTLIST], truth)
        columns = (
            [faces.paths[index] for index in test],
            labels,
            known.tolist(),
            [self.names[person] for person in ranking.people[:, 0].tolist()],
            [None] * len(test) if statuses is None else statuses.tolist(),
            gallery.measure(self.coordinates, ranking.people[:, :1])[1][:, 0].tolist(),
            np.where(known, ranks.astype(object), np.array(None)).tolist(),
        )
        # Each picture's others depend only on its place in the source, so a row is the same whatever else is run.
        starts = self.sweep.originals[self.test, None] * _IMPOSTORS
        others = truth[:, None] + 1 + (starts + np.arange(min(_IMPOSTORS, count - 1))) % max(1, count - 1)
        distances = self._distances(gallery, ranking, np.c_[truth, others] % count)
        return FoldResult(
            components,
            [self.sweep.units[index] for index in self.sweep.originals[test]],
            np.where(known, distances[:, 0], np.nan),
            distances[:, 1:],
            [Prediction(*row) for row in zip(*columns, strict=True)],
        )

    def _distances(self, gallery: Gallery, ranking: Ranking, people: IntArray) -> FloatArray:
        """The distances to the (q, r) `people`: from the `ranking` if it has everybody, or else measured."""
        if ranking.people.shape[1] < len(gallery):
            return gallery.measure(self.coordinates, people)[1]
        by_person = np.take_along_axis(ranking.distances, ranking.people.argsort(axis=1), 1)
        return np.take_along_axis(by_person, people, 1)
