"""A trained recogniser: who is nearest to a face, and whether that is near enough."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray
from eigenfaces.blocks import Rows
from eigenfaces.errors import OptionError
from eigenfaces.recognition.calibration import Calibration
from eigenfaces.recognition.gabor import gabor_features, unit_rows
from eigenfaces.recognition.gallery import Gallery
from eigenfaces.recognition.likeness import (
    NEAR_A_PICTURE,
    NEAR_SOMEBODY,
    FaceTest,
    Likeness,
    distance_at,
    stranger_rate,
)
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.search import Metric
from eigenfaces.recognition.space import Projection
from eigenfaces.recognition.standing import FeatureDistances, Standing, with_rivals

Threshold: TypeAlias = float | Literal["auto", "none"] | None
"""A distance; "auto" for the calibrated one; or None (also "none") to name the nearest person always."""


class Queries(NamedTuple):
    """All that the recogniser needs to know of q faces."""

    codes: FloatArray  # (q, k)
    squares: FloatArray  # (q,) the features' squared distances from the mean
    is_face: BoolArray  # (q,)
    likeness: FloatArray | None  # (q, people), if the recogniser has a `Likeness`


class Verdicts(NamedTuple):
    """For q faces, the r nearest people. Every array is (q, r)."""

    people: IntArray  # −1 in a gallery without names
    pictures: IntArray
    distances: FloatArray
    thresholds: FloatArray  # infinite when there is none, NaN without names
    stranger_rates: FloatArray
    accepted: BoolArray


class Comparison(NamedTuple):
    distance: float
    threshold: float
    stranger_rate: float


@dataclass(frozen=True)
class Recogniser:
    recipe: Recipe
    projection: Projection
    codes: FloatArray  # (m, k)
    people: IntArray  # (m,)
    face_test: FaceTest
    calibration: Calibration | None
    likeness: Likeness | None

    @cached_property
    def metric(self) -> Metric:
        return self.projection.metric(self.recipe.distance)

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery(self.codes, self.people, self.metric, self.recipe.steps.person_means)

    @cached_property
    def feature_distances(self) -> FeatureDistances:
        return FeatureDistances(self.projection, self.codes, self.people)

    @cached_property
    def threshold(self) -> float | None:
        """The one distance that comes nearest to the faces' own thresholds, or None if nobody is known."""
        rate = self.recipe.false_match_rate
        if self.calibration:
            return float(np.exp(self.calibration.nearest.score(rate)))
        if not self.likeness:
            return None
        codes = self.metric.prepare(self.codes[self.likeness.pictures])
        learnt = np.mean([self.metric.between(code, codes) for code in codes])
        limit = distance_at(rate, NEAR_SOMEBODY * self.likeness.strictness)
        return float(limit * learnt / self.likeness.between_pictures().mean())

    def coordinates(self, faces: Array) -> FloatArray:
        """The (q, k) codes of (q, h, w) faces."""
        return self.projection(self.recipe.features(faces))

    def encode(self, faces: Array) -> Queries:
        """(q, h, w) faces as queries."""
        plain = gabor_features(faces)
        features = plain if self.recipe.is_plain_gabor else self.recipe.features(faces)
        return Queries(self.projection(features), self.projection.squares(features), *self.plain_evidence(plain))

    def plain_evidence(self, plain: Rows) -> tuple[BoolArray, FloatArray | None]:
        """`Queries.is_face` and `Queries.likeness`, from plain Gabor features."""
        features = np.asarray(plain)
        return self.face_test.passes(features), self.likeness.distances(features) if self.likeness else None

    def judge(self, queries: Queries, top: int = 1, neighbors: int = 1, threshold: Threshold = "auto") -> Verdicts:
        codes = self.metric.prepare(queries.codes)
        if not len(self.gallery):
            pictures, distances = self.gallery.nearest_of_all(codes, top)
            unknown = np.full(pictures.shape, np.nan)
            return Verdicts(np.full_like(pictures, -1), pictures, distances, unknown, unknown, unknown > 0)
        ranked, shortlist = self.gallery.rank(codes, top, neighbors)
        people = ranked[:, :top]
        pictures, distances = self.gallery.nearest_pictures(codes, people)
        if (self.people < 0).any():  # A picture of nobody can still be the nearest picture.
            nearest = self.gallery.nearest_of_all(codes, 1)[0][:, 0]
            pictures[:, 0] = np.where(self.people[nearest] < 0, nearest, pictures[:, 0])
        limits, rates = self._calibrated(queries, distances, ranked, shortlist)
        if threshold != "auto":
            limits[:] = fixed_threshold(threshold)
        accepted = (distances <= limits) & (queries.is_face[:, None] | np.isinf(limits))
        return Verdicts(people, pictures, distances, limits, rates, accepted)

    def compare(self, first: Array, second: Array) -> Comparison:
        """One face against one face, whether or not either is known."""
        faces, rate = np.stack([first, second]), self.recipe.false_match_rate
        if self.calibration and (pairs := self.calibration.pairs) and pairs.score(rate) > 0:
            distance = self.metric.between(*self.metric.prepare(self.encode(faces).codes.astype(np.float64)))
            return Comparison(float(distance), pairs.score(rate), float(pairs.rate(distance)))
        one_percent = self.likeness.near_a_picture if self.likeness else NEAR_A_PICTURE
        distance = Metric("cosine").between(*unit_rows(gabor_features(faces).astype(np.float64)))
        return Comparison(float(distance), distance_at(rate, one_percent), float(stranger_rate(distance, one_percent)))

    def _calibrated(
        self, queries: Queries, distances: FloatArray, ranked: IntArray, shortlist: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The (q, r) thresholds and stranger rates. Where there are two kinds of evidence, either will do."""
        wanted, top = self.recipe.false_match_rate, distances.shape[1]
        people = ranked[:, :top]
        limits: FloatArray = np.full(people.shape, -np.inf)
        rates: FloatArray = np.ones(people.shape)
        if self.calibration:
            apart = self.feature_distances(queries.codes, queries.squares, with_rivals(ranked, top))
            standing = Standing.among(shortlist, apart, self.calibration.farthest).first(top)
            limits[:] = standing.distance(self.calibration.strangers.score(wanted))
            rates = self.calibration.strangers.rate(standing.score(distances))
        if self.likeness and queries.likeness is not None:
            plain = np.take_along_axis(queries.likeness, people, 1)
            one_percent = NEAR_SOMEBODY * self.likeness.strictness
            # In the units of `distances`, so that a match is always a distance within its threshold.
            room = np.minimum(distance_at(wanted, one_percent) / plain, 100)
            # A distance of 0 proves nothing by itself: in a space of one dimension it is common.
            limits = np.maximum(limits, np.where(distances > 0, distances * room, np.minimum(room - 1, 0)))
            rates = np.minimum(rates, stranger_rate(plain, one_percent))
        return np.where(distances > 0, np.maximum(limits, 0), limits), rates


def fixed_threshold(threshold: Threshold) -> float:
    if threshold is None or threshold == "none":
        return np.inf
    if not isinstance(threshold, Real) or not threshold >= 0:
        raise OptionError(f"The threshold must be a distance from 0, 'auto' or 'none', not {threshold!r}.")
    return float(threshold)
