"""Rejecting strangers, and pictures that are not faces, by their Gabor features."""

import math

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray, unit_rows
from eigenfaces.detection.cascade import shows_a_face
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.features import Features
from eigenfaces.recognition.features.gabor import (
    CELLS,
    CHANNELS,
    STEPS,
    Gabor,
    clustering,
    contrast,
    signatures_of,
    weights,
)
from eigenfaces.recognition.linkage import ALL_ALONE
from eigenfaces.recognition.rule import FaceTest, StrangerRule
from eigenfaces.recognition.strangers import CandidatePairs, Judgement
from eigenfaces.recognition.strangers.cohort import CohortJudge
from eigenfaces.recognition.strangers.peers import as_units
from eigenfaces.recognition.strangers.score import NEAR, lead
from eigenfaces.recognition.subspaces import Projection

_USUAL_CONTRAST = 0.06  # of real faces
_CHANCE_SHARE = 0.1  # A pair must be among this nearest share of random pairs. Set by hand, so that it seldom applies.

# The face test's limits pass nearly all training faces, and reject blanks, noise and scikit-image's sample pictures.
_LEAST_LAYOUT = 0.39  # as a share of the correlation that the known faces reach
_USUAL_LAYOUT = 0.7  # the most that this correlation is taken to be
_FARTHEST_FACE = 0.033  # the cosine distance from the mean signature
_TYPICAL_PICTURES = 128  # At most this many known pictures set the limits.
_STRIDE = 160  # Comparing values this far apart is enough to show that nearly any two signatures differ.


class GaborJudge(CohortJudge):
    """The cohort judge, with the weights that were derived for Gabor signatures."""

    for_people, for_pairs, usual_distance = weights.IDENTIFY, weights.VERIFY, 0.016
    # On new sets of photographs, 2 to 4 times too many strangers were accepted. This divides their number by 4.
    caution_in_photographs = 1.6

    def backdrop(self, means: Array) -> FloatArray:
        """The logarithm of how much more contrast than usual each of the (p, LENGTH) `means` has."""
        return np.log(np.maximum(contrast(means) / _USUAL_CONTRAST, 1))


class GaborRule(StrangerRule):
    """The rule of the `gabor` method, whose own features give the signatures."""

    judge = GaborJudge
    least_plausible_cosine = 0.975  # Below it, fewer than one suggestion in ten was right on the training halves.

    def looks_at(self, own: Features) -> Features:
        """Gabor features without any lighting step, whatever the method's `own` are."""
        return Gabor()

    def signatures(self, features: Array) -> Array:
        """The (m, LENGTH) signatures of faces with these `features`."""
        return signatures_of(features)

    def face_test(self, known: Array, people: IntArray) -> FaceTest:
        """A test for faces, given the `known` signatures of the gallery's `people`."""
        return LikeKnownFaces(known, people)

    def groups(
        self,
        signatures: Array,
        coordinates: FloatArray | None,
        qualities: FloatArray | None = None,
        shown_in: IntArray = ALL_ALONE,
    ) -> IntArray:
        """Group m faces by person, from their `signatures` and any `coordinates` in a background's space."""
        return clustering.cluster(signatures, coordinates, shown_in)

    def groups_better_in(self, background: Projection) -> bool:
        """Whether the `background` has enough effective dimensions that strangers are seldom joined by chance."""
        return background.variances.sum() ** 2 / np.sum(background.variances**2) >= clustering.FEWEST_DIRECTIONS


class _AgreeingJudge(GaborJudge):
    def verify(self, pairs: CandidatePairs) -> Judgement:
        """The usual judgement, but the score stays below its limit if the method's own distance is too large."""
        scores, limits, thresholds, rates = super().verify(pairs)
        furthest = float(np.quantile(pairs.chance, max(_CHANCE_SHARE, self.rate)))
        ceiling = limits + self.for_pairs.weights[NEAR] * lead(pairs.distances, furthest)
        by_chance = np.where(pairs.distances > furthest, (pairs.chance <= pairs.distances).mean(axis=1)[:, None], 0)
        return Judgement(
            np.minimum(scores, ceiling), limits, np.minimum(thresholds, furthest), np.maximum(rates, by_chance)
        )


class BorrowedGaborRule(GaborRule):
    """The rule of the classic methods, whose own distances vary too much with camera and light to reveal a stranger.

    The method's own distance still chooses the person and ranks the cohort. It must also agree that a pair matches.
    """

    judge = _AgreeingJudge

    def groups_better_in(self, background: Projection) -> bool:
        """False, because the limits for grouping in a `background` are tuned to the `gabor` method's space."""
        return False


class LikeKnownFaces:
    """Tests whether a picture resembles the faces of the (m,) `people`, who have the (m, LENGTH) `known` signatures.

    A picture must pass two tests. Noise has its edges in the wrong places, and a cup has the wrong overall texture.
    """

    def __init__(self, known: Array, people: IntArray) -> None:
        step = math.ceil(len(people) / _TYPICAL_PICTURES)
        units, layouts = as_units(known[::step]), _layout(known[::step])
        self._mean, total = unit_rows(units.sum(axis=0)), layouts.sum(axis=0)
        usual = float(np.median(np.vecdot(layouts, unit_rows(total - layouts))))
        # The mean of a few people is further from a stranger than the mean of many.
        slack = 1 + 0.5 / (len(np.unique(people[::step])) if people.min() >= 0 else len(units))
        self._farthest = slack * max(_FARTHEST_FACE, 1.4 * float(np.quantile(1 - units @ self._mean, 0.9)))
        # If the known faces have no layout in common, every picture passes that test.
        self._least = _LEAST_LAYOUT * min(usual, _USUAL_LAYOUT) / slack if usual > 0.15 else -1
        self._layout, self._known, self._is_named = unit_rows(total), known, people >= 0

    def __call__(self, signatures: Array, faces: Faces) -> BoolArray:
        """Which of the q `faces`, with these `signatures`, really are faces."""
        is_face = 1 - as_units(signatures) @ self._mean <= self._farthest
        is_face &= _layout(signatures) @ self._layout >= self._least
        # A face from another camera can be unlike all the known ones, so the cascade detector gets a say.
        for row in np.flatnonzero(~is_face):
            is_face[row] = self._is_enrolled(signatures[row].astype(int)) or shows_a_face(faces.images[row])
        return is_face

    def _is_enrolled(self, signature: IntArray) -> bool:
        alike = self._is_named & (np.abs(self._known[:, ::_STRIDE] - signature[::_STRIDE]) <= 1).all(axis=1)
        return bool((np.abs(self._known[alike] - signature) <= 1).all(axis=1).any())


def _layout(signatures: Array) -> FloatArray:
    """Where in the face each kind of stripe lies, with the overall texture subtracted, at unit length."""
    inner = signatures.reshape(-1, CHANNELS, CELLS // 2, CELLS // 4)[..., 1:-1, 1:]  # All borders look alike.
    cells = inner.reshape(len(signatures), CHANNELS, -1) / np.float32(STEPS)
    cells -= cells.mean(axis=1, keepdims=True)
    rows = (cells - cells.mean(axis=2, keepdims=True)).reshape(len(signatures), -1)
    # In a blank picture there is only rounding error, which must not be scaled up.
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 4)
