"""The last steps joined up: from described probes to the nearest people, and whether those are near enough."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.describing import describe_in
from eigenfaces.recognition.gallery import Gallery, Ranking
from eigenfaces.recognition.rule import FaceTest
from eigenfaces.recognition.strangers import Candidates, Judge, Judgement, Known, Pairs
from eigenfaces.recognition.strangers.decisions import Decisions, Threshold, fixed_distance
from eigenfaces.recognition.subspaces.base import NOBODY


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
