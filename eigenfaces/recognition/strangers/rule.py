"""The stranger rule: how near a probe must be to a person, to be given their name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray
from eigenfaces.blocks import MappedRows, Rows
from eigenfaces.detection.cascade import shows_a_face
from eigenfaces.recognition.features.gabor import Gabor
from eigenfaces.recognition.gallery import Gallery, Ranking
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.strangers.calibration import Calibration, hold_out, suspects
from eigenfaces.recognition.strangers.constants import IDENTIFY, VERIFY
from eigenfaces.recognition.strangers.evidence import Known
from eigenfaces.recognition.strangers.face_test import FaceTest
from eigenfaces.recognition.strangers.score import LEAST_RATIO, Evidence, Scoring
from eigenfaces.recognition.strangers.signatures import LENGTH, signatures_of
from eigenfaces.recognition.subspaces import Projection, RepeatableFit
from eigenfaces.storage.stored import Stored, fields_of, prefixed

PLAIN = Gabor()
"""The features that the rule looks at, whatever the method. Nothing in them is learnt from the gallery."""

_MARGIN = 0.7  # One distance for all faces must allow for look-alikes that the held-out people did not include.
_LOWEST_RATE = 1e-4  # The weights were derived from too few strangers to tell lower rates apart.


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
    signatures: Array  # (q, LENGTH)


@dataclass(frozen=True)
class StrangerRule:
    """The rule for the `known` people, which names about `rate` of strangers."""

    rate: float
    known: Known
    face_test: FaceTest
    calibration: Calibration
    usual_threshold: float | None  # the one distance that lets in about as many; None if nobody is known
    suspects: Sequence[int] = ()  # the pictures that passed for somebody else in training; they are not stored

    @classmethod
    def fit(
        cls, fit: RepeatableFit[Projection], plain: Rows, variants: Sequence[Variant], background: int = 0
    ) -> list[Self]:
        """A rule for each of the `variants` of one `fit`, whose m faces have the (m, n) `plain` features.

        `background` is as in `Known`.
        """
        people, rules = variants[0].gallery.people, []
        face_test, signatures = FaceTest.fit(plain, people), all_signatures(plain)
        counts = [(recipe, len(projection)) for recipe, projection, _ in variants]
        for variant, folds in zip(variants, hold_out(fit, people, signatures, background, counts), strict=True):
            known, rate = Known(variant.gallery, signatures, background), variant.recipe.false_match_rate
            # Strangers come no less near than random points do, however few of them were seen.
            seen = [np.concatenate([fold.evidence.distances for fold in folds])] if folds else []
            usual = _MARGIN * min(float(np.quantile(distances, rate)) for distances in (known.unrelated, *seen))
            calibration = Calibration.fit(IDENTIFY, folds, people)
            threshold = usual if len(variant.gallery) else None
            rules.append(
                cls(rate, known, face_test, calibration, threshold, suspects(IDENTIFY, folds, people, signatures))
            )
        return rules

    @classmethod
    def restore(cls, stored: Stored, rate: float, gallery: Gallery, background: int, usual: float | None) -> Self:
        """The rule whose `arrays` are in `stored`. `usual` is its usual threshold."""
        known = Known(gallery, stored.pictures("signatures", len(gallery.people), LENGTH), background)
        return cls(
            rate, known, FaceTest.restore(stored.under("face")), Calibration.restore(stored.under("calibration")), usual
        )

    def arrays(self) -> dict[str, Any]:
        """What to store, by name."""
        fitted = prefixed("face", fields_of(self.face_test)) | prefixed("calibration", fields_of(self.calibration))
        return fitted | {"signatures": self.known.signatures}

    def appearance(self, faces: Array, plain: Rows) -> Appearance:
        """What the rule sees in (q, h, w) `faces`, which have the (q, n) `plain` features."""
        features = np.asarray(plain)
        is_face, signatures = self.face_test.passes(features), signatures_of(features)
        # A face from another camera can be unlike all the known ones, so those pictures get a second opinion.
        for row in np.flatnonzero(~is_face):
            is_face[row] = self.known.holds(signatures[row]) or shows_a_face(faces[row])
        return Appearance(is_face, signatures)

    def thresholds(self, signatures: Array, ranking: Ranking, distances: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The thresholds and stranger rates for the (q, r) `distances` of the first r people in the `ranking`."""
        return self._judge(IDENTIFY, self.known.evidence(signatures, ranking, distances), self.known.unrelated)

    def compare(self, coordinates: FloatArray, signatures: Array) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The (q,) distances, thresholds and stranger rates of pairs with (2, q, k) `coordinates` and `signatures`."""
        evidence = self.known.pair_evidence(coordinates, signatures)
        thresholds, rates = self._judge(VERIFY, evidence, self.known.unrelated_pairs)
        return evidence.distances[:, 0], thresholds[:, 0], rates[:, 0]

    def _judge(self, scoring: Scoring, evidence: Evidence, unrelated: FloatArray) -> tuple[FloatArray, FloatArray]:
        scores, distances = self.calibration.applied(scoring.score(evidence), evidence.trust), evidence.distances
        # By about this share the face could have been further from the person in every way, and still be named.
        room = np.expm1((scores - scoring.limit(self.rate)) / scoring.weights["signature"])
        # A copy of a known picture has the distance 0, of which any share would be 0 too.
        thresholds = distances + room * np.maximum(distances, LEAST_RATIO * unrelated.mean())
        return thresholds, _rounded_up(np.maximum(scoring.rate(scores), min(_LOWEST_RATE, self.rate)))


def all_signatures(plain: Rows) -> Array:
    """The (m, LENGTH) signatures for (m, n) `plain` features, a block at a time."""
    return np.asarray(MappedRows(signatures_of, plain, LENGTH, np.dtype(np.uint8), stage="Signatures"))


def _rounded_up(rates: FloatArray) -> FloatArray:
    """To two digits, which is all that the evidence is good for."""
    scale = 10 ** (1 - np.floor(np.log10(rates)))
    return np.ceil(np.round(rates * scale, 9)) / scale
