"""Rejecting strangers by their Gabor features."""

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.recognition.features import Features
from eigenfaces.recognition.features.gabor import Gabor, clustering, weights
from eigenfaces.recognition.features.gabor.face_test import LikeKnownFaces
from eigenfaces.recognition.features.gabor.signatures import contrast, signatures_of
from eigenfaces.recognition.rule import FaceTest, StrangerRule
from eigenfaces.recognition.strangers import Judgement, Pairs
from eigenfaces.recognition.strangers.cohort import CohortJudge
from eigenfaces.recognition.strangers.score import NEAR, lead
from eigenfaces.recognition.subspaces import Projection

_USUAL_CONTRAST = 0.06  # of real faces
_CHANCE_SHARE = 0.1  # Set by hand: a loose limit that seldom applies in a good face space.


class GaborJudge(CohortJudge):
    """The cohort rule, with the weights that were derived for Gabor signatures."""

    for_people, for_pairs, usual_distance = weights.IDENTIFY, weights.VERIFY, 0.016
    # Sets of photographs that the weights had not seen let in 2 to 4 times the rate. This divides it by 4.
    caution_in_photographs = 1.6

    def backdrop(self, means: Array) -> FloatArray:
        """(p,) by how much more contrast than usual the (p, LENGTH) `means` have, as a logarithm."""
        return np.log(np.maximum(contrast(means) / _USUAL_CONTRAST, 1))


class GaborRule(StrangerRule):
    """For the `gabor` method, whose features give the signatures."""

    judge = GaborJudge

    def looks_at(self, own: Features) -> Features:
        """Gabor features without any lighting step, whatever the method's `own` are."""
        return Gabor()

    def signatures(self, features: Array) -> Array:
        """The (m, LENGTH) signatures of faces with these `features`."""
        return signatures_of(features)

    def face_test(self, typical: Array, people: IntArray) -> FaceTest:
        """A test for what is like the faces with `typical` signatures, of these `people`."""
        return LikeKnownFaces(typical, people)

    def groups(self, signatures: Array, coordinates: FloatArray | None) -> IntArray:
        """The (m,) groups of different faces, from their `signatures` and any `coordinates` in a background's space."""
        return clustering.cluster(signatures, coordinates)

    def groups_better_in(self, background: Projection) -> bool:
        """Whether the `background` has so many directions that chance keeps strangers beyond the limits."""
        return background.variances.sum() ** 2 / np.sum(background.variances**2) >= clustering.FEWEST_DIRECTIONS


class _AgreeingJudge(GaborJudge):
    def verify(self, pairs: Pairs) -> Judgement:
        """The usual judgement, but the score stays below its limit if the method's own distance is too large."""
        scores, limits, thresholds, rates = super().verify(pairs)
        furthest = float(np.quantile(pairs.chance, max(_CHANCE_SHARE, self.known.rate)))
        ceiling = limits + self.for_pairs.weights[NEAR] * lead(pairs.distances, furthest)
        by_chance = np.where(pairs.distances > furthest, (pairs.chance <= pairs.distances).mean(axis=1)[:, None], 0)
        return Judgement(
            np.minimum(scores, ceiling), limits, np.minimum(thresholds, furthest), np.maximum(rates, by_chance)
        )


class BorrowedGaborRule(GaborRule):
    """For the baselines, whose own distances change too much with the camera and the light to tell a stranger.

    They choose the person and rank the cohort. A pair is one person only if their own distance agrees.
    """

    judge = _AgreeingJudge

    def groups_better_in(self, background: Projection) -> bool:
        """No: the limits in a `background` are for the `gabor` method's."""
        return False
