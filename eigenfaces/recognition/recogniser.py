"""From a face's coordinates to a name: find the nearest known people, and decide whether they are near enough."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray
from eigenfaces.errors import OptionError
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.classifiers import Classifier, Index
from eigenfaces.recognition.recipe import NEAREST, Recipe, describe_in
from eigenfaces.recognition.rule import FaceTest
from eigenfaces.recognition.strangers import Candidates, Judge, Judgement, Known, Pairs, Scale, reasons
from eigenfaces.recognition.strangers.score import COHORT
from eigenfaces.recognition.subspaces import NOBODY, Projection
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


Threshold: TypeAlias = float | Literal["auto", "none"] | None
"""A distance; "auto" for the judge's own; or None (also "none") to name the nearest person always."""

_LOWEST_RATE = 1e-4  # No rule was tried on enough strangers to tell lower rates apart.


def fixed_distance(threshold: Threshold) -> float | None:
    """The one distance that a `threshold` stands for. It is infinite for "none", and None for "auto"."""
    if threshold is None or (isinstance(threshold, str) and threshold in ("auto", "none")):
        return None if threshold == "auto" else np.inf
    if not isinstance(threshold, Real) or not threshold >= 0:
        raise OptionError(f"The threshold must be 'auto', 'none' or a distance of 0 or more, not {threshold!r}.")
    return float(threshold)


@dataclass(frozen=True)
class Decisions:
    """The statuses of faces at (q, r) `distances`, by a `judgement` that aims to let in this `rate` of strangers."""

    distances: FloatArray
    judgement: Judgement
    scale: Scale
    rate: float
    is_face: BoolArray  # (q,)
    fixed: float | None = None  # a threshold that overrules the judgement

    @cached_property
    def thresholds(self) -> FloatArray:
        """(q, r), infinite where there is none."""
        return self.judgement.thresholds if self.fixed is None else np.full_like(self.distances, self.fixed)

    @cached_property
    def statuses(self) -> Array:
        """(q, r) "match" if a face's score reaches its limit, and otherwise "unknown".

        With a fixed threshold, the distance decides instead. A picture that is not a face gets "no_face", unless the
        threshold is "none", which asks for a name whatever the picture shows.
        """
        passes = self.judgement.scores >= self.judgement.limits if self.fixed is None else self.distances <= self.fixed
        accepted = passes & (self.is_face[:, None] | (self.fixed == np.inf))
        return np.where(accepted, "match", np.where(self.is_face[:, None], "unknown", "no_face"))

    @cached_property
    def stranger_rates(self) -> FloatArray:
        """(q, r) rounded up to two digits, because they are only estimates."""
        rates = np.maximum(self.judgement.rates, min(_LOWEST_RATE, self.rate))
        scale = 10 ** (1 - np.floor(np.log10(rates)))
        return np.ceil(np.round(rates * scale, 9)) / scale

    def score(self, row: int, rank: int) -> tuple[float | None, float | None]:
        """The score at this `row` and `rank` and its limit, or None for both if something else decided the status."""
        score, limit = float(self.judgement.scores[row, rank]), float(self.judgement.limits[row, rank])
        return (score, limit) if self.fixed is None and self.is_face[row] and not np.isnan(score) else (None, None)

    def reason(self, row: int, rank: int, opening: reasons.Opening, name: str = "") -> str:
        """The reason for the status at this `row` and `rank`. Its `opening` may mention the candidate's `name`."""
        status, (score, limit) = self.statuses[row, rank], self.score(row, rank)
        if status == "no_face":
            return reasons.NOT_A_FACE
        if self.fixed is not None:
            comparison = reasons.compare_distance(float(self.distances[row, rank]), self.fixed)
        elif score is not None and limit is not None:
            comparison = reasons.compare_score(score, limit, self.scale)
        else:
            return reasons.NO_NAMES
        return reasons.sentence(opening.recognised if status == "match" else opening.rejected, name, comparison)


class Probes(NamedTuple):
    """q faces that are to be identified."""

    coordinates: FloatArray  # (q, k)
    signatures: Array  # (q, s)
    is_face: BoolArray  # (q,)


class Verdicts(NamedTuple):
    """For q probes, the r nearest people. Every array is (q, r)."""

    people: IntArray  # `NOBODY` in a gallery without names
    pictures: IntArray
    decisions: Decisions


@dataclass(frozen=True)
class Recogniser:
    """The people who are known in a face space, and the judge that rejects strangers."""

    gallery: Gallery
    judge: Judge

    @classmethod
    def of(
        cls,
        gallery: Gallery,
        signatures: Array,
        background: int = 0,
        usual: float | None = None,
        photographs: bool = False,
    ) -> Self:
        """For a `gallery` with these `signatures`, not calibrated. The rest goes to its judge."""
        known = Known(signatures, gallery.people, gallery.recipe.false_match_rate, background, photographs)
        return cls(gallery, gallery.recipe.steps.strangers.judge(known, usual))

    @cached_property
    def face_test(self) -> FaceTest:
        """What tells faces like the known ones from other things."""
        return self.gallery.recipe.steps.strangers.face_test(self.judge.known.signatures, self.gallery.people)

    def at(self, rate: float | None) -> Self:
        """The same for another `rate` of strangers, if one is given."""
        if rate is None:
            return self
        known = self.judge.known._replace(rate=replace(self.gallery.recipe, false_match_rate=rate).false_match_rate)
        return replace(self, judge=replace(self.judge, known=known))

    def probes(self, faces: Faces) -> Probes:
        """Describe the `faces`."""
        coordinates, signatures = describe_in(self.gallery.projection, self.gallery.recipe, faces)
        return Probes(np.asarray(coordinates), signatures, self.face_test(signatures, faces))

    def identify(self, probes: Probes, top: int = 1, neighbors: int = 1, threshold: Threshold = "auto") -> Verdicts:
        """The verdicts on the `top` people for the `probes`. The options are those of `FaceModel.identify`."""
        if len(self.gallery):
            return self.verdicts(probes, self.gallery.rank(probes.coordinates, top, neighbors), top, threshold)
        pictures, distances = self.gallery.nearest_pictures(probes.coordinates, top)
        none = np.full(pictures.shape, np.nan)
        nameless = Judgement(none, none, none, none)
        return Verdicts(np.full_like(pictures, NOBODY), pictures, self._decide(distances, nameless, probes.is_face))

    def verdicts(self, probes: Probes, ranking: Ranking, top: int = 1, threshold: Threshold = "auto") -> Verdicts:
        """The same, given the `ranking` of the `probes`."""
        gallery, people = self.gallery, ranking.people[:, :top]
        pictures, distances = gallery.measure(probes.coordinates, people)
        judgement = self.judge.identify(Candidates(probes.signatures, *ranking, distances, gallery.chance))
        return Verdicts(people, pictures, self._decide(distances, judgement, probes.is_face, threshold))

    def verify(self, probes: Probes, pairs: IntArray, threshold: Threshold = "auto") -> Decisions:
        """The (q, 1) decisions on the (2, q) `pairs` of the `probes`. `threshold` is as in `identify`."""
        seen = self.pairs(probes.coordinates[pairs], probes.signatures[pairs])
        return self._decide(seen.distances, self.judge.verify(seen), np.logical_and(*probes.is_face[pairs]), threshold)

    def pairs(self, coordinates: FloatArray, signatures: Array) -> Pairs:
        """What the judge is told of pairs with (2, q, k) `coordinates` and (2, q, s) `signatures`."""
        gallery, shortlists = self.gallery, np.zeros((*coordinates.shape[:2], 0))
        if len(gallery) and self.judge.known.background:
            shortlists = np.stack([gallery.by_metric.rank(side).distances for side in coordinates])
        distances = gallery.metric.between(*(gallery.prepare(side.astype(np.float64)) for side in coordinates))
        return Pairs(signatures, distances[:, None], shortlists, gallery.chance_in_pairs)

    def _decide(
        self, distances: FloatArray, judgement: Judgement, is_face: BoolArray, threshold: Threshold = "auto"
    ) -> Decisions:
        return Decisions(
            distances, judgement, self.judge.scale, self.judge.known.rate, is_face, fixed_distance(threshold)
        )
