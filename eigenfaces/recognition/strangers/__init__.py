"""Deciding whether a face is a known person or a stranger. A `Judge` works on arrays and never sees a picture.

A judge gives each match a score and a limit, and the face is recognised if the score reaches the limit.

The distance in face space makes a poor score, because that space is fitted to the known people and its distances
mean something different in every model. So every face also has a *signature*: features that do not depend on the
gallery, such as its Gabor features or its SFace embedding.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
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
