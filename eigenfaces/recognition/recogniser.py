"""The steps joined up: from probe faces to the nearest people, and whether those are near enough."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray
from eigenfaces.recognition.background import Background
from eigenfaces.recognition.features import kept_if_small
from eigenfaces.recognition.gallery import Gallery, Ranking
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.space import FaceSpace
from eigenfaces.recognition.strangers import PLAIN, StrangerRule
from eigenfaces.recognition.strangers.rule import Appearance, Variant
from eigenfaces.recognition.strangers.status import Threshold, statuses, with_threshold
from eigenfaces.recognition.subspaces.base import NOBODY


class Probes(NamedTuple):
    """All that a recogniser needs to know of q faces."""

    coordinates: FloatArray  # (q, k)
    appearance: Appearance  # what the stranger rule sees in them


class Verdicts(NamedTuple):
    """For q probes, the r nearest people. Every array is (q, r)."""

    people: IntArray  # `NOBODY` in a gallery without names
    pictures: IntArray
    distances: FloatArray
    thresholds: FloatArray  # infinite when there is none, NaN without names
    stranger_rates: FloatArray
    statuses: Array  # "match", "unknown" or "no_face"


@dataclass(frozen=True)
class Recogniser:
    """A face space, the people who are known in it, and the rule that turns others away."""

    space: FaceSpace
    gallery: Gallery
    strangers: StrangerRule

    @classmethod
    def train(
        cls, faces: Array, people: IntArray, recipe: Recipe, ceiling: bool = False, background: Background | None = None
    ) -> "Recogniser":
        """Learn a space from (m, h, w) `faces`, enrol their (m,) `people` in it, and calibrate.

        With `ceiling`, fewer components than the `recipe` asks for will do. With a `background`, its space is used.
        """
        size, features = (faces.shape[2], faces.shape[1]), kept_if_small(recipe.features.rows(faces))
        fit = background.fit(features) if background else recipe.learn(features, people, size)
        variant = Variant.of(recipe, recipe.shortened(fit.projection, ceiling), fit.coordinates, people)
        plain = features if recipe.features == PLAIN else PLAIN.rows(faces)
        [strangers] = StrangerRule.fit(fit, plain, [variant], background.people if background else 0)
        return cls(FaceSpace.of(recipe, size, variant.projection), variant.gallery, strangers)

    def probes(self, faces: Array) -> Probes:
        """What `judge` needs to know of (q, h, w) `faces`."""
        features = self.space.features_(faces)
        plain = features if self.space.features_ == PLAIN else PLAIN(faces)
        return Probes(self.space.projection_(features), self.strangers.appearance(faces, plain))

    def judge(self, probes: Probes, ranking: Ranking | None, top: int = 1, threshold: Threshold = "auto") -> Verdicts:
        """The verdicts on the `top` people in the `ranking` of the `probes`. A gallery without names has none."""
        if ranking is None:
            pictures, distances = self.gallery.nearest_pictures(probes.coordinates, top)
            people, thresholds = np.full_like(pictures, NOBODY), np.full(pictures.shape, np.nan)
            rates = thresholds
        else:
            people = ranking.people[:, :top]
            pictures, distances = self.gallery.measure(probes.coordinates, people)
            if (self.gallery.people == NOBODY).any():  # A picture of nobody can still be the nearest picture.
                nearest = self.gallery.nearest_pictures(probes.coordinates, 1)[0][:, 0]
                pictures[:, 0] = np.where(self.gallery.people[nearest] == NOBODY, nearest, pictures[:, 0])
            thresholds, rates = self.strangers.thresholds(probes.appearance.signatures, ranking, distances)
            thresholds = with_threshold(thresholds, threshold)
        is_face = probes.appearance.is_face[:, None]
        return Verdicts(people, pictures, distances, thresholds, rates, statuses(distances, thresholds, is_face))

    def identify(self, faces: Array, top: int = 1, neighbors: int = 1, threshold: Threshold = "auto") -> Verdicts:
        """The verdicts on the `top` people for (q, h, w) `faces`. The options are those of `FaceModel.identify`."""
        probes = self.probes(faces)
        ranking = self.gallery.rank(probes.coordinates, top, neighbors) if len(self.gallery) else None
        return self.judge(probes, ranking, top, threshold)

    def compare(self, faces: Array) -> tuple[float, float, float, BoolArray]:
        """The distance, threshold and stranger rate of (2, h, w) `faces`, and whether each of them is a face."""
        coordinates, (is_face, signatures) = self.probes(faces)
        distances, thresholds, rates = self.strangers.compare(coordinates[:, None], signatures[:, None])
        return distances.item(), thresholds.item(), rates.item(), is_face
