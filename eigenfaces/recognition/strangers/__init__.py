"""Deciding whether a face is a known person or a stranger. A `Judge` works on arrays and never sees a picture.

A judge gives each match a score and a limit, and the face is recognised if the score reaches the limit. The simplest
is `SimilarityJudge`, below. `cohort.py` has the judge for Gabor features, and `spread.py` one for any features.

The distance in face space makes a poor score, because that space is fitted to the known people and its distances
mean something different in every model. So every face also has a *signature*: features that do not depend on the
gallery, such as its Gabor features or its SFace embedding.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray, sums_by, unit_rows
from eigenfaces.storage.stored import Stored

COHORT = 30
"""The number of nearest people with whom a judge may compare a match, including the match itself."""
USUAL_LIMIT = 10.0
"""The match score that 1% of strangers reach. The value is arbitrary: it keeps most scores above zero."""
LEAST_RATIO = 0.1
"""A distance never counts as less than this share of a typical one, so that an exact copy gets a finite score."""


class Scale(NamedTuple):
    """What a kind of score is called, how many decimals of it are shown, and which scores leave no doubt."""

    name: str
    decimals: int
    beyond_doubt: float  # Even relatives and look-alikes hardly ever reach this score.


MATCH_SCORE = Scale("match score", 1, 15.0)  # About one stranger in 10,000 reaches 15.
SIMILARITY = Scale("similarity", 2, 0.7)  # A son reaches about 0.6 with his father.


class Candidates(NamedTuple):
    """The c nearest people to each of q probes, nearest first. The first r of them get a score."""

    signatures: Array  # (q, n) of the probes
    people: IntArray  # (q, c)
    shortlist: FloatArray  # (q, c) their distances in the face space
    distances: FloatArray  # (q, r) the first r of those distances, computed exactly
    chance: FloatArray  # a sample of the distances of random points in the face space


class CandidatePairs(NamedTuple):
    """q pairs of faces that may each show one person, who need not be known."""

    signatures: Array  # (2, q, n)
    distances: FloatArray  # (q, 1) in the face space
    shortlists: FloatArray  # (2, q, c) the distances from each face to the nearest known people; c may be 0
    chance: FloatArray


class HeldOut(NamedTuple):
    """Some (q,) `pictures` of a gallery that act as strangers, in a space that was learnt without their people."""

    pictures: IntArray
    others: IntArray  # (m,) the gallery's people, with the held-out ones unlabelled
    candidates: Candidates


class Judgement(NamedTuple):
    """The scores of r candidates for each of q faces. Every array is (q, r)."""

    scores: FloatArray  # Higher is a better match.
    limits: FloatArray  # A face is recognised if its score reaches this.
    thresholds: FloatArray  # the same limits, expressed as distances in the face space
    rates: FloatArray  # the estimated share of strangers who reach each score

    @classmethod
    def of(
        cls, seen: Candidates | CandidatePairs, scores: FloatArray, limit: float, rates: FloatArray, weight: float
    ) -> Self:
        """The judgement for raw `scores` and their `limit`, to which `USUAL_LIMIT` is added, and stranger `rates`.

        A score falls by `weight` when the logarithm of the distance that was `seen` rises by 1.
        """
        room = np.expm1((scores - limit) / weight)  # The face could be further away by this share and still match.
        # A copy of a known picture has the distance 0, and any share of that would be 0 too.
        thresholds = seen.distances + room * np.maximum(seen.distances, LEAST_RATIO * seen.chance.mean())
        return cls(USUAL_LIMIT + scores, np.full(scores.shape, USUAL_LIMIT + limit), thresholds, rates)


@dataclass(frozen=True)
class Judge(ABC):
    """Scores how well a face matches each person in a gallery of m pictures, and sets the limit for that score."""

    scale: ClassVar[Scale] = MATCH_SCORE

    signatures: Array  # (m, n)
    people: IntArray  # (m,) numbered from 0; an unlabelled picture has −1
    rate: float  # the share of strangers who may be accepted
    background: int = 0  # how many other people the face space was learnt from
    are_photographs: bool = False
    usual_threshold: float | None = None  # a suggestion for a fixed threshold; no judgement uses it
    suspects: Sequence[int] = ()  # pictures that matched somebody else in calibration; this is not stored

    @abstractmethod
    def identify(self, candidates: Candidates) -> Judgement:
        """The (q, r) judgement of the `candidates`."""

    @abstractmethod
    def verify(self, pairs: CandidatePairs) -> Judgement:
        """The (q, 1) judgement of the `pairs`."""

    def calibrated(self, hold_out: Callable[[], Sequence[HeldOut]], chance: FloatArray) -> Self:
        """This judge, fitted to its gallery. `hold_out` provides strangers. `chance` is as in `Candidates`."""
        return self

    def arrays(self) -> dict[str, Any]:
        """The results of calibration that are to be stored, by name."""
        return {}

    def restored(self, stored: Stored) -> Self:
        """This judge with the `arrays` that are in `stored`."""
        return self


# The constants of `SimilarityJudge` were chosen on the training halves of the splits.
_MARGIN = 0.5  # in standard deviations, because look-alikes are more common than the normal distribution predicts
# Weights of the priors, as numbers of people: for the gallery's mean, for one person's mean, and for the deviation.
# Small galleries stay close to the priors.
_PEOPLE_FOR_MEAN, _PEOPLE_FOR_OWN_MEAN, _PEOPLE_FOR_DEVIATION = 3, 10, 7
_MISLABELLED = 0.3  # A picture that is less similar than this to its person's other pictures is probably mislabelled.
# If a person's own pictures are very similar, a much less similar face may be a relative. So a face must reach a share
# of that similarity. There is a cap, because pictures taken seconds apart are more similar than any new picture can be.
_SHARE_OF_OWN_SIMILARITY, _MOST_DEMANDED = 0.62, 0.58
_COMPARED = 1000  # At most this many pictures and people are compared, to bound the cost in a large gallery.


class _Statistics(NamedTuple):
    directions: FloatArray  # (p, n) each person's mean signature, at unit length
    limits: FloatArray  # (p,) the similarity with that direction that a face must reach
    mean: float  # of the similarities between the pictures of different people
    deviation: float


class SimilarityJudge(Judge):
    """The score is the cosine similarity between a face's signature and the mean of the person's signatures.

    The similarities between different people follow roughly a normal distribution, which is estimated from the gallery.
    The limit is placed in the tail of that distribution, so that only the allowed share of strangers reach it.
    """

    scale = SIMILARITY
    # The prior for that distribution. A subclass gives the values for its kind of signature.
    usual_mean: ClassVar[float]
    usual_deviation: ClassVar[float]

    def identify(self, candidates: Candidates) -> Judgement:
        """The (q, r) judgement of the `candidates`. A stranger has one chance of a match per known person."""
        known, people = self._statistics, candidates.people[:, : candidates.distances.shape[1]]
        cosines = np.vecdot(candidates.signatures[:, None], known.directions[people])
        return self._judge(candidates.distances, cosines, known.limits[people], chances=len(known.limits))

    def verify(self, pairs: CandidatePairs) -> Judgement:
        """The (q, 1) judgement of the `pairs`."""
        known, cosines = self._statistics, np.vecdot(*pairs.signatures)[:, None]
        limit = max(known.mean, self.usual_mean) + known.deviation * (self._z_score(1) + _MARGIN)
        return self._judge(pairs.distances, cosines, np.full(cosines.shape, limit), chances=1)

    def calibrated(self, hold_out: Callable[[], Sequence[HeldOut]], chance: FloatArray) -> Self:
        """This judge, with its usual threshold. Nothing is fitted to the people, so it need not `hold_out` any."""
        return replace(self, usual_threshold=1 - float(np.median(self._statistics.limits)))

    def _judge(self, distances: FloatArray, cosines: FloatArray, limits: FloatArray, chances: int) -> Judgement:
        z_scores = self._z_score(chances) + (cosines - limits) / self._statistics.deviation
        rates = 1 - np.vectorize(NormalDist().cdf)(z_scores) ** chances
        # The threshold on the cosine distance is 1 − limit. The model may use another metric, so the threshold is
        # multiplied by the ratio of the two distances. For a copy of a known picture that ratio would be 0/0, so it is
        # replaced by a factor that puts the threshold above the copy's distance.
        ratios = np.where(cosines < 0.999, distances / np.maximum(1 - cosines, 0.001), 1 + 100 * distances)
        return Judgement(cosines, limits, (1 - limits) * ratios, rates)

    def _z_score(self, chances: int) -> float:
        """The z-score that the best of a stranger's `chances` exceeds at the allowed rate."""
        rate_per_chance = -np.expm1(np.log1p(-self.rate) / chances)
        return -NormalDist().inv_cdf(float(rate_per_chance))

    @cached_property
    def _statistics(self) -> _Statistics:
        signatures, people = _without_mislabelled(self.signatures, self.people)
        sizes = np.bincount(people)
        means = sums_by(people, signatures.astype(np.float64)) / sizes[:, None]
        others, lengths = max(len(sizes) - 1, 0), np.maximum(np.linalg.norm(means, axis=1), 0.1)
        # A stranger's mean similarity to the whole gallery, and then to each person's direction.
        to_others = np.vecdot(means, means.sum(axis=0) - means) / max(others, 1)
        observed = to_others.sum() / (others + 1)
        mean = self.usual_mean + (observed - self.usual_mean) * others / (others + _PEOPLE_FOR_MEAN)
        expected = (mean + (to_others - observed) * others / (others + _PEOPLE_FOR_OWN_MEAN)) / lengths
        # The standard deviation about that mean. To be safe, the gallery can raise it above the prior but not lower it.
        rows, columns = (np.arange(0, count, 1 + count // _COMPARED) for count in (len(people), len(sizes)))
        offsets = signatures[rows] @ unit_rows(means[columns]).T - expected[columns]
        excess = offsets[people[rows, None] != columns].std() - self.usual_deviation if others > 1 else 0
        deviation = self.usual_deviation + max(excess, 0) * (others - 1) / (others - 1 + _PEOPLE_FOR_DEVIATION)
        against_strangers = expected + deviation * (self._z_score(others + 1) + _MARGIN)
        # The similarity to expect from a new picture of the person, estimated from the pairs of their known pictures.
        own_similarity = (sizes * lengths**2 - 1) / np.maximum(sizes - 1, 1) / lengths
        against_relatives = np.minimum(_SHARE_OF_OWN_SIMILARITY * own_similarity, _MOST_DEMANDED)
        limits = np.minimum(np.maximum(against_strangers, against_relatives), 0.99)
        return _Statistics(unit_rows(means), limits, float(mean), float(deviation))


def _without_mislabelled(signatures: FloatArray, people: IntArray) -> tuple[FloatArray, IntArray]:
    """The labelled (m, n) `signatures` and their `people`, without those that are probably mislabelled."""
    signatures, people = signatures[people >= 0], people[people >= 0]
    other_pictures = sums_by(people, signatures.astype(np.float64))[people] - signatures
    agrees = np.vecdot(signatures, unit_rows(other_pictures)) > _MISLABELLED
    kept = agrees | (np.bincount(people, agrees) < 3)[people]  # It takes three pictures that agree to overrule another.
    return signatures[kept], people[kept]
