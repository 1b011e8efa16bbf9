"""Deciding whether a face is a known person or a stranger. A `Judge` works on arrays and never sees a picture.

A judge gives each match a score and a limit, and the face is recognised if the score reaches the limit.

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

from eigenfaces.arrays import Array, FloatArray, IntArray, unit_rows
from eigenfaces.storage.stored import Stored

# A distance never counts as less than this share of a typical one, so that an exact copy gets a finite score.
LEAST_RATIO = 0.1

USUAL_LIMIT = 10.0
"""The match score that 1% of strangers reach. The value is arbitrary: it keeps most scores above zero."""


class Scale(NamedTuple):
    """What a kind of score is called, and how many decimals of it are shown."""

    name: str
    decimals: int


MATCH_SCORE = Scale("match score", 1)
SIMILARITY = Scale("similarity", 2)


class Known(NamedTuple):
    """The m pictures of a gallery."""

    signatures: Array  # (m, n)
    people: IntArray  # (m,) numbered from 0; an unlabelled picture has −1
    rate: float  # the share of strangers who may be given a name
    background: int = 0  # how many other people the face space was learnt from
    are_photographs: bool = False


class Candidates(NamedTuple):
    """The c nearest people to each of q probes, nearest first. The first r of them get a score."""

    signatures: Array  # (q, n) of the probes
    people: IntArray  # (q, c)
    shortlist: FloatArray  # (q, c) their distances in the face space
    distances: FloatArray  # (q, r) the same for the first r, exactly
    chance: FloatArray  # some distances that random points in the face space have


class Pairs(NamedTuple):
    """q pairs of faces, which need not show known people."""

    signatures: Array  # (2, q, n)
    distances: FloatArray  # (q, 1) in the face space
    shortlists: FloatArray  # (2, q, c) from each face to the nearest known people; c may be 0
    chance: FloatArray


class HeldOut(NamedTuple):
    """Some (q,) `pictures` of a gallery that act as strangers, in a space that was learnt without their people."""

    pictures: IntArray
    others: IntArray  # (m,) the gallery's people without those
    candidates: Candidates


class Judgement(NamedTuple):
    """The scores of r candidates for each of q faces. Every array is (q, r)."""

    scores: FloatArray  # Higher is a better match.
    limits: FloatArray  # A face is recognised if its score reaches this.
    thresholds: FloatArray  # the same limits, expressed as distances in the face space
    rates: FloatArray  # the estimated share of strangers who reach each score

    @classmethod
    def of(cls, seen: Candidates | Pairs, scores: FloatArray, limit: float, rates: FloatArray, weight: float) -> Self:
        """The judgement for `scores` and a `limit` that are measured from `USUAL_LIMIT`.

        A score falls by `weight` when the logarithm of the distance that was `seen` rises by 1.
        """
        room = np.expm1((scores - limit) / weight)  # The face could be further away by this share and still match.
        # A copy of a known picture has the distance 0, and any share of that would be 0 too.
        thresholds = seen.distances + room * np.maximum(seen.distances, LEAST_RATIO * seen.chance.mean())
        return cls(USUAL_LIMIT + scores, np.full(scores.shape, USUAL_LIMIT + limit), thresholds, rates)


@dataclass(frozen=True)
class Judge(ABC):
    """Scores how well a face matches each of the `known` people, and sets the limit that the score must reach."""

    scale: ClassVar[Scale] = MATCH_SCORE

    known: Known
    usual_threshold: float | None = None  # a suggestion for a fixed threshold; no judgement uses it
    suspects: Sequence[int] = ()  # pictures that matched somebody else in calibration; this is not stored

    @abstractmethod
    def identify(self, candidates: Candidates) -> Judgement:
        """The (q, r) judgement of the `candidates`."""

    @abstractmethod
    def verify(self, pairs: Pairs) -> Judgement:
        """The (q, 1) judgement of the `pairs`."""

    @abstractmethod
    def calibrated(self, hold_out: Callable[[], Sequence[HeldOut]], chance: FloatArray) -> Self:
        """This judge, fitted to its gallery. It may `hold_out` people, and `chance` is as in `Candidates`."""

    def arrays(self) -> dict[str, Any]:
        """What calibration found, to be stored, by name."""
        return {}

    def restored(self, stored: Stored) -> Self:
        """This judge with the `arrays` that are in `stored`."""
        return self


# These were chosen on the training halves of the splits.
_MARGIN = 0.5  # in standard deviations, because look-alikes are more common than the normal distribution predicts
# Weights of the priors, as numbers of people: for the gallery's mean, for one person's mean, and for the deviation.
# Small galleries stay close to the priors.
_PEOPLE_FOR_MEAN, _PEOPLE_FOR_OWN_MEAN, _PEOPLE_FOR_DEVIATION = 3, 10, 7
_SLIP = 0.3  # A picture that is less similar than this to its person's other pictures is probably mislabelled.
# If a person's own pictures are very similar, a much less similar face may be a relative. So a face must reach a share
# of that similarity. There is a cap, because no other picture is as similar as those of one burst.
_SHARE_OF_AGREEMENT, _MOST_DEMANDED = 0.62, 0.58
_COMPARED = 1000  # At most this many pictures and people are compared, to bound the cost in a large gallery.


class _People(NamedTuple):
    directions: FloatArray  # (p, n) of the mean of each person's signatures
    usual: FloatArray  # (p,) a stranger's mean cosine with that direction
    demanded: FloatArray  # (p,) the least cosine with it, by how well their own pictures agree
    mean: float  # of the cosines between the pictures of different people
    deviation: float


class NormalJudge(Judge):
    """The features are not fitted to the gallery, so its pairs of different people show what strangers score."""

    scale = SIMILARITY
    usual_mean: ClassVar[float]
    usual_deviation: ClassVar[float]

    def identify(self, candidates: Candidates) -> Judgement:
        """The (q, r) judgement of the `candidates`. A stranger has one chance of a match per known person."""
        known, people = self._people, candidates.people[:, : candidates.distances.shape[1]]
        cosines = np.vecdot(candidates.signatures[:, None], known.directions[people])
        return self._judge(candidates, cosines, self._least_cosines[people], len(known.usual))

    def verify(self, pairs: Pairs) -> Judgement:
        """The (q, 1) judgement of the `pairs`."""
        least = max(self._people.mean, self.usual_mean) + self._people.deviation * (self._quantile(1) + _MARGIN)
        cosines = np.vecdot(*pairs.signatures)[:, None]
        return self._judge(pairs, cosines, np.full(cosines.shape, least), 1)

    def calibrated(self, hold_out: Callable[[], Sequence[HeldOut]], chance: FloatArray) -> Self:
        """This judge, with its usual threshold. There is no need to `hold_out` anybody."""
        return replace(self, usual_threshold=1 - float(np.median(self._least_cosines)))

    def _judge(self, seen: Candidates | Pairs, cosines: FloatArray, least: FloatArray, tries: int) -> Judgement:
        """The judgement of `cosines` that must reach the `least` ones, where a stranger has `tries` chances."""
        below = np.vectorize(NormalDist().cdf)(self._quantile(tries) + (cosines - least) / self._people.deviation)
        # The threshold on the cosine distance is 1 − least. Other distances are scaled to match, and a copy passes.
        scale = np.where(cosines < 0.999, seen.distances / np.maximum(1 - cosines, 0.001), 1 + 100 * seen.distances)
        return Judgement(cosines, least, (1 - least) * scale, 1 - below**tries)

    def _quantile(self, tries: int) -> float:
        """The z-score that the best of a stranger's `tries` exceeds at the allowed rate."""
        return -NormalDist().inv_cdf(float(-np.expm1(np.log1p(-self.known.rate) / tries)))

    @cached_property
    def _least_cosines(self) -> FloatArray:
        """(p,) the limit for each known person."""
        known = self._people
        by_chance = known.usual + known.deviation * (self._quantile(len(known.usual)) + _MARGIN)
        return np.minimum(np.maximum(by_chance, known.demanded), 0.99)

    @cached_property
    def _people(self) -> _People:
        signatures, people = _without_slips(self.known.signatures, self.known.people)
        sizes = np.bincount(people)
        means = _sums(signatures, people) / sizes[:, None]
        others, lengths = max(len(sizes) - 1, 0), np.maximum(np.linalg.norm(means, axis=1), 0.1)
        to_others = np.vecdot(means, means.sum(axis=0) - means) / max(others, 1)
        seen = to_others.sum() / (others + 1)
        mean = self.usual_mean + (seen - self.usual_mean) * others / (others + _PEOPLE_FOR_MEAN)
        usual = (mean + (to_others - seen) * others / (others + _PEOPLE_FOR_OWN_MEAN)) / lengths
        # To be safe, the gallery can widen the usual spread but never narrow it.
        rows, columns = (np.arange(0, count, 1 + count // _COMPARED) for count in (len(people), len(sizes)))
        offsets = signatures[rows] @ unit_rows(means[columns]).T - usual[columns]
        excess = offsets[people[rows, None] != columns].std() - self.usual_deviation if others > 1 else 0
        deviation = self.usual_deviation + max(excess, 0) * (others - 1) / (others - 1 + _PEOPLE_FOR_DEVIATION)
        # The mean cosine between two of a person's pictures, and from that, between a new one and their direction.
        agreement = (sizes * lengths**2 - 1) / np.maximum(sizes - 1, 1) / lengths
        demanded = np.minimum(_SHARE_OF_AGREEMENT * agreement, _MOST_DEMANDED)
        return _People(unit_rows(means), usual, demanded, float(mean), float(deviation))


def _without_slips(signatures: FloatArray, people: IntArray) -> tuple[FloatArray, IntArray]:
    """The labelled (m, n) `signatures` and their `people`, without those that are probably mislabelled."""
    signatures, people = signatures[people >= 0], people[people >= 0]
    fits = np.vecdot(signatures, unit_rows(_sums(signatures, people)[people] - signatures)) > _SLIP
    kept = fits | (np.bincount(people, fits) < 3)[people]  # Two pictures cannot outvote a third.
    return signatures[kept], people[kept]


def _sums(signatures: FloatArray, people: IntArray) -> FloatArray:
    sums = np.zeros((people.max(initial=-1) + 1, signatures.shape[1]))
    np.add.at(sums, people, signatures)
    return sums
