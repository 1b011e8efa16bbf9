"""The formula of the match score, and the share of strangers who reach each score.

The score is a weighted sum of two kinds of evidence:

1. The face's signature is near the person's. This needs no other people.
2. The face is much nearer to the person than to the other known people. This also works in poor light, where a face is
   far from everybody.

The second kind is fair only if the other people were photographed in a similar way. For example, any stranger from a
second camera is nearest to the one person who was enrolled with that camera. People with similar pictures are called
*peers*. The more peers a person has, the more the second kind counts, and its share is called the *trust*.
`scripts/derive_stranger_rule.py` finds the weights.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.recognition.strangers import LEAST_RATIO

NEAR = "near by signature"
RIVALS = 4
"""The number of next-nearest people who count as a candidate's rivals."""
NEIGHBOURS = 12
"""With this many peers, only the comparison with other people counts."""

_PEOPLE_FOR_BREADTH = 100  # A background of this many people gets 63% of the full weight.
_MOST_DEVIATIONS = 12  # Beyond this the evidence is as strong as it can be.


class Traits(NamedTuple):
    """Facts about some known people, from the signatures of their pictures. The arrays have the same shape."""

    pictures: FloatArray  # how many each has
    spread: FloatArray  # the mean distance between those pictures, counting each picture's 0 from itself
    backdrop: FloatArray  # 0 or more: how much of the pictures is a plain wall, which matches any other wall
    peers: FloatArray  # how many of the person's neighbours have similar pictures

    def at(self, index: Any) -> "Traits":
        """The same `index` of every array."""
        return Traits(*(trait[index] for trait in self))


@dataclass(frozen=True)
class Evidence:
    """What is known about q probes, and about r candidates for each."""

    distances: FloatArray  # (q, r) in the face space
    others: FloatArray  # (q, c) the same for the next nearest people, nearest first; c may be 0
    signature_distances: FloatArray  # (q, r)
    signature_others: FloatArray  # (q, up to RIVALS)
    candidates: Traits  # (q, r)
    trust: FloatArray  # (q, r) from 0 to 1: how much the comparison with other people counts
    people: int  # in the gallery
    background: int  # how many other people the space was learnt from
    usual_distance: float  # the reference distance between two signatures, at which the terms for nearness are 0

    @cached_property
    def support(self) -> FloatArray:
        """(q, r) from 0 to 1: extra weight for the lead over others, if the face space is from a background.

        Its space was not fitted to the known people, so a comparison with even one or two peers is fair.
        """
        breadth = 1 - np.exp(-self.background / _PEOPLE_FOR_BREADTH)
        return (1 - self.trust) * breadth * (self.candidates.peers / np.clip(self.people - 1, 1, NEIGHBOURS)) ** 2


def closeness_terms(evidence: Evidence) -> dict[str, FloatArray]:
    """The (q, r) parts of the score that grow as a probe comes nearer to its candidate, by name."""
    distances, others, trust = evidence.distances, evidence.others, evidence.trust
    signature, rivals = evidence.signature_distances, _geometric_mean(evidence.signature_others)
    return {
        # The first kind of evidence compares with a fixed distance.
        NEAR: (1 - trust) * lead(signature, evidence.usual_distance),
        # The second kind compares with the other people. With few pictures, the signatures count for more.
        "standard deviations ahead of the cohort": trust**2 * _deviations(distances, others),
        "lead over the rivals": trust * lead(distances, _mean(others[:, :RIVALS])),
        "lead over the rivals by signature": trust * lead(signature, rivals) / evidence.candidates.pictures,
        "lead in a background": evidence.support * np.maximum(1 - distances / (_mean(others) + 1e-9), -1),
    }


def correction_terms(evidence: Evidence) -> dict[str, FloatArray]:
    """The (q, r) parts of the score that correct for conditions in which strangers come nearer too, by name."""
    trust = evidence.trust
    return {
        "without peers": 1 - trust,
        "few pictures, without peers": (1 - trust) / evidence.candidates.pictures,
        "varied pictures, without peers": (1 - trust) * evidence.candidates.spread / evidence.usual_distance,
        "plain backdrop, without peers": (1 - trust) * evidence.candidates.backdrop,
        "share of peers": trust,
        "share of peers, squared": trust**2,
        "few pictures, among peers": trust / evidence.candidates.pictures,
        "with a background": evidence.support,
    }


def terms(evidence: Evidence) -> dict[str, FloatArray]:
    """All the (q, r) parts of the score, by name."""
    return closeness_terms(evidence) | correction_terms(evidence)


@dataclass(frozen=True)
class Scoring:
    """The `weights` of the terms, and the `scores` that strangers reach at each of the rising `rates`."""

    weights: Mapping[str, float]
    rates: Sequence[float]
    scores: Sequence[float]

    def score(self, evidence: Evidence) -> FloatArray:
        """The (q, r) scores. Higher is a better match."""
        return np.sum([self.weights.get(name, 0) * term for name, term in terms(evidence).items()], axis=0)

    def rate(self, scores: FloatArray) -> FloatArray:
        """The share of strangers who reach each of the `scores`."""
        log_odds = _along(-scores, -np.array(self.scores), _log_odds(self.rates))
        return 1 / (1 + np.exp(-np.clip(log_odds, -700, 700)))

    def limit(self, rate: float) -> float:
        """The score that this `rate` of strangers reach."""
        return float(_along(_log_odds(rate), _log_odds(self.rates), np.array(self.scores)))


def lead(distances: FloatArray, usual: FloatArray | float) -> FloatArray:
    """The logarithm of how many times nearer than `usual` the `distances` are."""
    return -np.log(np.clip((distances + 1e-9) / (usual + 1e-9), LEAST_RATIO, 1 / LEAST_RATIO))


def _deviations(distances: FloatArray, others: FloatArray) -> FloatArray:
    """By how many standard deviations the (q, r) `distances` lie below those of the (q, c) `others`."""
    deviation = np.sqrt(_mean((others - _mean(others)) ** 2))
    return np.clip((_mean(others) - distances) / (deviation + 1e-9), -_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def _mean(rows: FloatArray) -> FloatArray:
    """The (q, 1) means of the `rows`. Empty rows give 0, which is never used, because the trust is then 0."""
    return rows.sum(axis=1, keepdims=True) / max(rows.shape[1], 1)


def _geometric_mean(rows: FloatArray) -> FloatArray:
    return np.exp(_mean(np.log(np.maximum(rows, 1e-9))))


def _log_odds(rates: Sequence[float] | float) -> FloatArray:
    return np.log(rates) - np.log1p(-np.asarray(rates))


def _along(x: Array, xs: Array, ys: Array) -> FloatArray:
    """Interpolate linearly between the points (`xs`, `ys`) at `x`, and extrapolate beyond both ends."""
    after = np.clip(np.searchsorted(xs, x), 1, len(xs) - 1)
    return ys[after] + (x - xs[after]) * (ys[after] - ys[after - 1]) / (xs[after] - xs[after - 1])
