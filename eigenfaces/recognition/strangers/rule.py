"""The stranger rule: how near a probe must be to a person, to be given their name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray, IntArray, unit_rows
from eigenfaces.blocks import Rows
from eigenfaces.recognition.features.gabor import Gabor
from eigenfaces.recognition.gallery import Gallery, Ranking
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.strangers.calibration import Calibration, calibrate
from eigenfaces.recognition.strangers.cohort import CohortNorm, FeatureDistances, with_rivals
from eigenfaces.recognition.strangers.face_test import FaceTest
from eigenfaces.recognition.strangers.fixed_distance import (
    NEAR_A_PICTURE,
    NEAR_SOMEBODY,
    FixedDistance,
    distance_at,
    stranger_rate,
)
from eigenfaces.recognition.subspaces import Projection, RepeatableFit
from eigenfaces.stored import Stored, fields_of, prefixed, require

PLAIN = Gabor()
"""The features that the rule looks at, whatever the method. Nothing in them is learnt from the gallery."""

# Up to either of these, calibration is too uncertain to be the only evidence.
_FEW_PEOPLE = 20
_FEW_PICTURES = 100


class Variant(NamedTuple):
    """One way to use a fit: with so many of its components, and some metric."""

    recipe: Recipe
    projection: Projection
    gallery: Gallery

    @classmethod
    def of(cls, recipe: Recipe, projection: Projection, coordinates: FloatArray, people: IntArray) -> "Variant":
        """With a gallery of (m,) `people` at (m, k) `coordinates`."""
        return cls(recipe, projection, Gallery(recipe, projection, coordinates, people))


class Appearance(NamedTuple):
    """What the plain features say of q probes."""

    is_face: BoolArray  # (q,)
    distances: FloatArray  # (q, people), or (q, 0) if the rule has no `FixedDistance`


@dataclass(frozen=True)
class StrangerRule:
    """The rule for one `gallery` in one `projection`, which names about `rate` of strangers."""

    rate: float
    projection: Projection
    gallery: Gallery
    face_test: FaceTest
    calibration: Calibration | None
    fixed: FixedDistance | None

    @classmethod
    def fit(cls, fit: RepeatableFit[Projection], plain: Rows, variants: Sequence[Variant]) -> list[Self]:
        """A rule for each of the `variants` of one `fit`, whose m faces have the (m, n) `plain` features."""
        people = variants[0].gallery.people
        face_test, fixed = FaceTest.fit(plain, people), FixedDistance.fit(plain, people) if is_small(people) else None
        calibrations = calibrate(fit, people, [(recipe, len(projection)) for recipe, projection, _ in variants])
        return [
            cls(recipe.false_match_rate, projection, gallery, face_test, calibration, fixed)
            for (recipe, projection, gallery), calibration in zip(variants, calibrations, strict=True)
        ]

    @classmethod
    def restore(cls, stored: Stored, rate: float, projection: Projection, gallery: Gallery) -> Self:
        """The rule whose `arrays` are in `stored`."""
        calibration = Calibration.restore(stored) if "farthest" in stored else None
        fixed = FixedDistance.restore(stored.under("fixed"), gallery.people) if is_small(gallery.people) else None
        require(calibration or fixed or not len(gallery), "the calibration is missing")
        return cls(rate, projection, gallery, FaceTest.restore(stored.under("face")), calibration, fixed)

    def arrays(self) -> dict[str, Any]:
        """What to store, by name."""
        calibration = self.calibration.arrays() if self.calibration else {}
        return prefixed("face", fields_of(self.face_test)) | prefixed("fixed", fields_of(self.fixed)) | calibration

    @cached_property
    def usual_threshold(self) -> float | None:
        """The one distance that comes nearest to the faces' own thresholds, or None if nobody is known."""
        if self.calibration:
            return float(np.exp(self.calibration.nearest.score(self.rate)))
        if not self.fixed:
            return None
        known = self.gallery.prepare(self.gallery.coordinates[self.fixed.pictures])
        learnt = np.mean([self.gallery.metric.between(each, known) for each in known])
        limit = distance_at(self.rate, NEAR_SOMEBODY * self.fixed.strictness)
        return float(limit * learnt / self.fixed.between_pictures().mean())

    def appearance(self, plain: Rows) -> Appearance:
        """What the (q, n) `plain` features say of their faces."""
        features = np.asarray(plain)
        return Appearance(
            self.face_test.passes(features), self.fixed.distances(features) if self.fixed else features[:, :0]
        )

    def thresholds(
        self,
        coordinates: FloatArray,
        squares: FloatArray,
        appearance: Appearance,
        ranking: Ranking,
        distances: FloatArray,
    ) -> tuple[FloatArray, FloatArray]:
        """The thresholds and stranger rates for the (q, r) `distances` of the first r people in the `ranking`."""
        top = distances.shape[1]
        limits: FloatArray = np.full(distances.shape, -np.inf)
        rates: FloatArray = np.ones(distances.shape)
        if self.calibration:
            apart = self._feature_distances(coordinates, squares, with_rivals(ranking.people, top))
            norm = CohortNorm.among(ranking.distances, apart, self.calibration.farthest).first(top)
            limits[:] = norm.distance(self.calibration.impostor.score(self.rate))
            rates = self.calibration.impostor.rate(norm.score(distances))
        if self.fixed:  # Where there are two kinds of evidence, either will do.
            plain = np.take_along_axis(appearance.distances, ranking.people[:, :top], 1)
            one_percent = NEAR_SOMEBODY * self.fixed.strictness
            # In the units of `distances`, so that a match is always a distance within its threshold.
            room = np.minimum(distance_at(self.rate, one_percent) / plain, 100)
            # A distance of 0 proves nothing by itself: in a space of one dimension it is common.
            limits = np.maximum(limits, np.where(distances > 0, distances * room, np.minimum(room - 1, 0)))
            rates = np.minimum(rates, stranger_rate(plain, one_percent))
        return np.where(distances > 0, np.maximum(limits, 0), limits), rates

    def compare(self, coordinates: FloatArray, plain: FloatArray) -> tuple[float, float, float]:
        """The distance, threshold and stranger rate of two faces with (2, k) `coordinates` and `plain` features."""
        if self.calibration and (pairs := self.calibration.pairs) and pairs.score(self.rate) > 0:
            distance = self.gallery.metric.between(*self.gallery.prepare(coordinates.astype(np.float64)))
            return float(distance), pairs.score(self.rate), float(pairs.rate(distance))
        one_percent = self.fixed.near_a_picture if self.fixed else NEAR_A_PICTURE
        distance = np.maximum(1 - np.vecdot(*unit_rows(plain.astype(np.float64))), 0)
        return float(distance), distance_at(self.rate, one_percent), float(stranger_rate(distance, one_percent))

    @cached_property
    def _feature_distances(self) -> FeatureDistances:
        return FeatureDistances(self.projection, self.gallery)


def is_small(people: IntArray) -> bool:
    """Whether a gallery of these (m,) `people` is too small to rely on calibration alone."""
    return bool(0 <= people.max() < _FEW_PEOPLE or 0 < np.count_nonzero(people >= 0) <= _FEW_PICTURES)
