"""Testing one fold: the face space is fitted once, and then used with every classifier, metric, k and vote."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.blocks import Rows, ordered_map, spans
from eigenfaces.errors import DataError
from eigenfaces.evaluation.folds import Copies, Fold
from eigenfaces.evaluation.grid import Family
from eigenfaces.evaluation.measures import true_ranks
from eigenfaces.evaluation.results import FoldResult, Prediction
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.recogniser import SHORTLIST, Gallery, Probes, Ranking, Recogniser, number_people
from eigenfaces.recognition.training import Space, calibrate, learn
from eigenfaces.sources.entries import people_among

ResultsOrReasons: TypeAlias = list[FoldResult | str]
"""Each item is the result of one combination on one fold, or the reason why that could not be tested."""

_PROBES_AT_ONCE = 256
_IMPOSTORS = 10  # For the ROC curve, each test picture is compared with this many other people.
_RANKED_PEOPLE = 256  # Up to this many people, ranking them all is faster than measuring the ROC's distances singly.


@dataclass(frozen=True)
class Sweep:
    """Tests every combination in a `family` on whichever fold it is called with."""

    copies: Copies
    family: Family
    features: Rows  # a row for each face in `copies`
    signatures: Array | None  # what the stranger rule compares; None if no face is to be rejected
    background: Space | None = None

    def __call__(self, fold: Fold) -> ResultsOrReasons:
        """Train and test on one `fold`, and return an item for each combination."""
        faces, (shared, combinations) = self.copies.faces, self.family
        labels = [faces.labels[index] for index in fold.train]
        names = people_among(labels)
        people = number_people(labels, names)
        try:
            features = self.features[fold.train]
            space = self.background or learn(shared, features, people, faces.size)
        except DataError as error:
            return [str(error)] * len(combinations)
        outcomes: dict[int, FoldResult | str] = {}
        galleries: list[Gallery] = []
        known = space.coordinates(features)
        votes: list[dict[int, int]] = []  # for each gallery, the `neighbors` of its combinations, by their index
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
        recognisers = []
        if self.signatures is not None and galleries:
            recognisers = calibrate(space, galleries, self.signatures[fold.train], faces.are_photographs)
            probes = _probes(recognisers[0], coordinates, self.signatures[fold.test], faces, fold.test)
        while galleries:  # Each gallery is removed from the list, so that its search index is freed after use.
            gallery, recogniser = galleries.pop(), recognisers.pop() if recognisers else None
            # The stranger rule must see the same shortlist of people as it does in `identify`.
            count = len(names) if len(names) <= _RANKED_PEOPLE and not recogniser else 1
            for place, neighbors in votes.pop().items():
                if neighbors > len(fold.train):
                    outcomes[place] = f"There are only {len(fold.train)} training pictures to vote. Lower --neighbors."
                    continue
                ranking = _rank(gallery, coordinates, count, neighbors)
                statuses = recogniser.verdicts(probes, ranking).statuses[:, 0] if recogniser else None
                outcomes[place] = self._result(fold.test, names, gallery, coordinates, ranking, statuses)
        return [outcomes[place] for place in range(len(combinations))]

    def _result(
        self, test: IntArray, names: list[str], gallery: Gallery, probes: FloatArray, ranking: Ranking, statuses: Any
    ) -> FoldResult:
        """Check the `ranking` of the `test` faces against their labels, and collect distances for the ROC curve."""
        faces, originals, count = self.copies.faces, self.copies.originals[test], len(names)
        labels = [faces.labels[index] or "" for index in test.tolist()]
        truth = number_people(labels, names)
        known, ranks = truth >= 0, true_ranks(ranking.people[:, :SHORTLIST], truth)
        columns = (
            [faces.paths[index] for index in test.tolist()],
            labels,
            known.tolist(),
            [names[person] for person in ranking.people[:, 0].tolist()],
            [None] * len(test) if statuses is None else statuses.tolist(),
            gallery.measure(probes, ranking.people[:, :1])[1][:, 0].tolist(),
            np.where(known, ranks.astype(object), np.array(None)).tolist(),
        )
        predictions = [Prediction(*row) for row in zip(*columns, strict=True)]
        # A picture's impostors depend only on its position in the source, so they are the same in every run.
        offsets = (originals[:, None] * _IMPOSTORS + np.arange(min(_IMPOSTORS, count - 1))) % max(1, count - 1)
        distances = _distances(gallery, probes, ranking, np.c_[truth, truth[:, None] + 1 + offsets] % count)
        genuine, impostor = np.where(known, distances[:, 0], np.nan), distances[:, 1:]
        units = [self.copies.units[index] for index in originals]
        return FoldResult(len(gallery.projection), units, genuine, impostor, predictions)


def _rank(gallery: Gallery, probes: FloatArray, count: int, neighbors: int) -> Ranking:
    """Call `gallery.rank` on blocks of `probes` in parallel."""
    _ = gallery.classifier  # Build it now, or every thread would build its own.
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


def _distances(gallery: Gallery, probes: FloatArray, ranking: Ranking, people: IntArray) -> FloatArray:
    """The distances from the `probes` to the (q, r) `people`. A `ranking` of everybody already contains them."""
    if ranking.people.shape[1] < len(gallery):
        return gallery.measure(probes, people)[1]
    by_person = np.take_along_axis(ranking.distances, ranking.people.argsort(axis=1), 1)
    return np.take_along_axis(by_person, people, 1)
