"""From a face's coordinates to a name.

The *gallery* holds the known faces, and a *probe* is a face to be identified. `Recogniser.identify` asks the gallery
for the people nearest to a probe, lets a judge score each of them, and accepts a person whose score reaches its limit.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray
from eigenfaces.errors import OptionError
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.classifiers import Classifier, Index
from eigenfaces.recognition.recipe import NEAREST, Recipe, checked_rate, describe_in
from eigenfaces.recognition.rule import FaceTest
from eigenfaces.recognition.strangers import COHORT, CandidatePairs, Candidates, Judge, Judgement
from eigenfaces.recognition.subspaces import NOBODY, Projection
from eigenfaces.storage.stored import Stored, require

Threshold: TypeAlias = float | Literal["auto", "none"] | None
"""The largest distance that is a match; "auto" to let the judge decide; or None (also "none") to accept everybody."""

SHORTLIST = COHORT
"""Every search returns at least this many people, because a judge may compare the nearest person with the others."""
_RANDOM_POINTS = 48  # They make 1,128 pairs, which is enough to estimate the distances that occur by chance.
_LOWEST_RATE = 1e-4  # No judge was tested on enough strangers to tell lower rates apart.


class Probes(NamedTuple):
    """q faces that are to be identified."""

    coordinates: FloatArray  # (q, k) in the face space
    signatures: Array  # (q, s) what the judge compares
    is_face: BoolArray  # (q,) False for a picture of something else

    def at(self, rows: Any) -> "Probes":
        """The probes in some `rows`."""
        return Probes(self.coordinates[rows], self.signatures[rows], self.is_face[rows])


class Ranking(NamedTuple):
    """The r nearest people to each of q probes, nearest first."""

    people: IntArray  # (q, r)
    distances: FloatArray  # (q, r)


class Verdict(NamedTuple):
    """The answer about one person for one probe. The fields are as in `Verdicts`."""

    person: int
    picture: int
    status: str
    distance: float = np.nan
    threshold: float = np.nan
    stranger_rate: float = np.nan
    score: float = np.nan
    limit: float = np.nan


class Verdicts(NamedTuple):
    """The answers about the r nearest people to each of q probes. Every array is (q, r)."""

    people: IntArray  # `NOBODY` for a pair of probes, and in a gallery without names
    pictures: IntArray  # each person's nearest picture in the gallery
    distances: FloatArray
    statuses: Array  # "match", "unknown" or "no_face"
    thresholds: FloatArray  # the largest distance that would be a match
    stranger_rates: FloatArray
    scores: FloatArray  # NaN if the status was not decided by a score
    limits: FloatArray  # the scores that are needed, likewise

    def of(self, probe: int) -> list[Verdict]:
        """The r verdicts for one `probe`."""
        people, pictures, distances, statuses, *numbers = (array[probe].tolist() for array in self)
        return list(map(Verdict, people, pictures, statuses, distances, *numbers))


class Choices:
    """One probe's verdicts on all the known `people`, nearest first.

    Nearly always the `first` few are enough. Further ones are fetched when they are read, by `nearest(count)`.
    """

    def __init__(self, first: list[Verdict], people: int, nearest: Callable[[int], Verdicts]) -> None:
        self._verdicts, self._people, self._nearest = first, people, nearest

    def __iter__(self) -> Iterator[Verdict]:
        for rank in range(max(self._people, len(self._verdicts))):
            if rank == len(self._verdicts):
                known = {each.person for each in self._verdicts}
                self._verdicts += [each for each in self._nearest(4 * rank).of(0) if each.person not in known]
            yield self._verdicts[rank]


class Gallery:
    """The known faces: their (m, k) `coordinates` in a `projection`, and their (m,) `people`, numbered from 0.

    The `recipe` chooses the metric and the classifier. The methods take probes as (q, k) coordinates, and ignore any
    columns beyond the projection's width.
    """

    def __init__(self, recipe: Recipe, projection: Projection, coordinates: FloatArray, people: IntArray) -> None:
        self.recipe, self.projection = recipe, projection
        self.coordinates, self.people = coordinates[:, : projection.width], people
        self.metric = recipe.metric_for(projection, self.coordinates)
        recipe.classifier_type.check(np.bincount(people[people != NOBODY]).max(initial=0), projection.width)

    @classmethod
    def restore(cls, stored: Stored, recipe: Recipe, projection: Projection, pictures: int, names: int) -> Self:
        """The gallery whose `arrays` are in `stored`, with the given numbers of `pictures` and `names`."""
        people = stored.indices("people", pictures, range(NOBODY, names))
        named = np.unique(people[people != NOBODY])
        require(len(named) == names, "a person who is listed in its header has no picture")
        return cls(recipe, projection, stored.array("coordinates", pictures, projection.width), people)

    def arrays(self) -> dict[str, Any]:
        """The arrays to store, by name."""
        return {"coordinates": self.coordinates, "people": self.people}

    def __len__(self) -> int:
        """The number of known people."""
        return int(self.people.max()) + 1

    @cached_property
    def classifier(self) -> Classifier:
        """The classifier, which is set up on first use."""
        return self.recipe.classifier_type(Index(self.coordinates, self.people, self.metric))

    def prepare(self, probes: FloatArray) -> FloatArray:
        """The (q, k) `probes` in the form that the metric expects."""
        return self.metric.prepare(probes[:, : self.coordinates.shape[1]])

    def rank(self, probes: FloatArray, count: int = 1, neighbors: int = 1) -> Ranking:
        """At least the `count` people nearest to each of the `probes`.

        With several `neighbors`, that many nearest pictures vote, and the winner comes first.
        """
        self.recipe.check_vote(neighbors)
        probes = self.prepare(probes)
        people, distances = self.classifier.shortlist(probes, max(count, SHORTLIST, neighbors))
        if neighbors == 1:
            return Ranking(people, distances)
        ballots = self.people[self.people != NOBODY][self._labelled_pictures.search(probes, neighbors)[0]]
        # Among equal counts, Counter keeps the order of first appearance, so a tie goes to the nearest person.
        winners = np.array([Counter(ballot).most_common(1)[0][0] for ballot in ballots.tolist()], int)
        order = np.argsort(people != winners[:, None], axis=1, kind="stable")
        return Ranking(np.take_along_axis(people, order, 1), np.take_along_axis(distances, order, 1))

    def measure(self, probes: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
        """The nearest picture of each of the (q, r) `people`, and that person's exact distance from the `probes`."""
        return self.classifier.measure(self.prepare(probes), people)

    def nearest_pictures(self, probes: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
        """The (q, count) pictures nearest to the `probes`, whoever they show, and their distances."""
        probes = self.prepare(probes)
        return self._every_picture.nearest_members(probes, self._every_picture.search(probes, count)[0])

    @cached_property
    def by_metric(self) -> "Gallery":
        """The same faces with the method's own classifier, whose distances are on the scale of two faces'."""
        recipe = replace(self.recipe, classifier=NEAREST)
        return self if recipe == self.recipe else Gallery(recipe, self.projection, self.coordinates, self.people)

    @cached_property
    def chance(self) -> FloatArray:
        """A sample of the distances that the classifier gives to random points in the face space."""
        return self.classifier.unrelated(self._random_points())

    @cached_property
    def chance_in_pairs(self) -> FloatArray:
        """A sample of the distances between two random points in the face space."""
        return self.metric.among(self._random_points())

    def _random_points(self) -> FloatArray:
        spreads = self.metric.spreads
        return self.metric.prepare(np.random.default_rng(0).standard_normal((_RANDOM_POINTS, len(spreads))) * spreads)

    @cached_property
    def _every_picture(self) -> Index:
        return Index(self.coordinates, np.arange(len(self.people)), self.metric)

    @cached_property
    def _labelled_pictures(self) -> Index:
        if (labelled := self.people != NOBODY).all():
            return self._every_picture
        return Index(self.coordinates[labelled], np.arange(labelled.sum()), self.metric)


@dataclass(frozen=True)
class Recogniser:
    """A gallery, which finds the nearest people, and a judge, which rejects strangers."""

    gallery: Gallery
    judge: Judge

    @classmethod
    def of(cls, gallery: Gallery, signatures: Array, **fields: Any) -> Self:
        """A recogniser, not yet calibrated, for a `gallery` with these `signatures`. `fields` go to its `Judge`."""
        recipe = gallery.recipe
        return cls(gallery, recipe.steps.strangers.judge(signatures, gallery.people, recipe.false_match_rate, **fields))

    def at(self, rate: float | None) -> Self:
        """The same recogniser with another false match `rate`, if one is given."""
        return self if rate is None else replace(self, judge=replace(self.judge, rate=checked_rate(rate)))

    @cached_property
    def face_test(self) -> FaceTest:
        """The test that tells faces from pictures of other things."""
        return self.gallery.recipe.steps.strangers.face_test(self.judge.signatures, self.gallery.people)

    def probes(self, faces: Faces) -> Probes:
        """Compute the coordinates and the signatures of the `faces`."""
        coordinates, signatures = describe_in(self.gallery.projection, self.gallery.recipe, faces)
        return Probes(np.asarray(coordinates), signatures, self.face_test(signatures, faces))

    def identify(self, probes: Probes, top: int = 1, neighbors: int = 1, threshold: Threshold = "auto") -> Verdicts:
        """Find and judge the `top` nearest people to the `probes`. The options are those of `FaceModel.identify`."""
        if len(self.gallery):
            return self.verdicts(probes, self.gallery.rank(probes.coordinates, top, neighbors), top, threshold)
        # A gallery without names can still show the nearest pictures, but there is nobody to score.
        pictures, distances = self.gallery.nearest_pictures(probes.coordinates, top)
        nobody, nan = np.full_like(pictures, NOBODY), np.full(pictures.shape, np.nan)
        return self._decide(nobody, pictures, distances, Judgement(nan, nan, nan, nan), probes.is_face, "auto")

    def choices(self, probes: Probes, top: int = 1, neighbors: int = 1, threshold: Threshold = "auto") -> list[Choices]:
        """What `identify` gives for each of the `probes`, in a form that can be read beyond the `top` people."""

        def nearest(row: int, count: int) -> Verdicts:
            return self.identify(probes.at([row]), count, neighbors, threshold)

        first, people = self.identify(probes, top, neighbors, threshold), len(self.gallery)
        return [Choices(first.of(row), people, partial(nearest, row)) for row in range(len(first.people))]

    def verdicts(self, probes: Probes, ranking: Ranking, top: int = 1, threshold: Threshold = "auto") -> Verdicts:
        """Judge the `top` people in a `ranking` of the `probes`. `threshold` is as in `identify`."""
        people = ranking.people[:, :top]
        pictures, distances = self.gallery.measure(probes.coordinates, people)
        judgement = self.judge.identify(Candidates(probes.signatures, *ranking, distances, self.gallery.chance))
        return self._decide(people, pictures, distances, judgement, probes.is_face, threshold)

    def verify(self, probes: Probes, pairs: IntArray, threshold: Threshold = "auto") -> Verdicts:
        """Judge whether each of the (2, q) `pairs` of `probes` shows one person. `threshold` is as in `identify`."""
        compared = self.pairs(probes.coordinates[pairs], probes.signatures[pairs])
        nobody, are_faces = np.full(compared.distances.shape, NOBODY), np.logical_and(*probes.is_face[pairs])
        return self._decide(nobody, nobody, compared.distances, self.judge.verify(compared), are_faces, threshold)

    def pairs(self, coordinates: FloatArray, signatures: Array) -> CandidatePairs:
        """What the judge needs to know about pairs with (2, q, k) `coordinates` and (2, q, s) `signatures`."""
        gallery, shortlists = self.gallery, np.zeros((*coordinates.shape[:2], 0))
        if len(gallery) and self.judge.background:
            shortlists = np.stack([gallery.by_metric.rank(side).distances for side in coordinates])
        first, second = (gallery.prepare(side.astype(np.float64)) for side in coordinates)
        distances = gallery.metric.between(first, second)
        return CandidatePairs(signatures, distances[:, None], shortlists, gallery.chance_in_pairs)

    def _decide(
        self,
        people: IntArray,
        pictures: IntArray,
        distances: FloatArray,
        judgement: Judgement,
        is_face: BoolArray,
        threshold: Threshold,
    ) -> Verdicts:
        """Accept a person whose score reaches its limit or, with a fixed `threshold`, whose distance is within it."""
        scores, limits, thresholds, rates = judgement
        fixed, is_face = fixed_distance(threshold), is_face[:, None]
        if fixed is None:
            accepted = is_face & (scores >= limits)
        else:  # The threshold "none" asks for a name even if the picture does not show a face.
            accepted = (is_face | (fixed == np.inf)) & (distances <= fixed)
            thresholds = np.full_like(distances, fixed)
        statuses = np.where(accepted, "match", np.where(is_face, "unknown", "no_face"))
        scores, limits = np.where(is_face & (fixed is None), [scores, limits], np.nan)
        rates = _rounded_up(np.maximum(rates, min(_LOWEST_RATE, self.judge.rate)))
        return Verdicts(people, pictures, distances, statuses, thresholds, rates, scores, limits)


def fixed_distance(threshold: Threshold) -> float | None:
    """The distance that a `threshold` stands for. It is infinite for "none", and None for "auto"."""
    if threshold is None or (isinstance(threshold, str) and threshold in ("auto", "none")):
        return None if threshold == "auto" else np.inf
    if not isinstance(threshold, Real) or not threshold >= 0:
        raise OptionError(f"The threshold must be 'auto', 'none' or a distance of 0 or more, not {threshold!r}.")
    return float(threshold)


def number_people(labels: Sequence[str | None], names: Sequence[str]) -> IntArray:
    """The index in `names` of each of the (m,) `labels`, or `NOBODY` for a label that is not there."""
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(label, NOBODY) for label in labels], int)


def renumbered(people: IntArray, held_out: BoolArray) -> IntArray:
    """The (m,) `people` with the `held_out` pictures unlabelled, and the remaining people numbered without gaps."""
    # An extra −1 in front makes sure that −1 is the first distinct value, so that it is mapped to −1 again.
    return np.unique(np.r_[NOBODY, np.where(held_out, NOBODY, people)], return_inverse=True)[1][1:] - 1


def _rounded_up(rates: FloatArray) -> FloatArray:
    """The `rates` rounded up to two significant digits, because they are only estimates."""
    scale = 10 ** (1 - np.floor(np.log10(rates)))
    return np.ceil(np.round(rates * scale, 9)) / scale
