"""From distances to `match` or `unknown`. A `Judge` is given arrays, and knows nothing of faces or features.

A learnt space sees only what tells its own people apart, and its distances mean something else in every model. So
beside its coordinates every face has a *signature*: a vector in which nothing is learnt from the gallery.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.storage.stored import Stored

Grounds: TypeAlias = Callable[[int, int], str]
"""For a row and a column of a judgement, the quantities that decided it, in words."""

LEAST_RATIO = 0.1  # Nothing counts as nearer than this share of what is usual, so a copy gets a finite score.


class Known(NamedTuple):
    """The m pictures of a gallery."""

    signatures: Array  # (m, n)
    people: IntArray  # (m,) numbered from 0; a picture of nobody has −1
    rate: float  # the share of strangers who may be named
    background: int = 0  # how many other people the face space was learnt from
    are_photographs: bool = False


class Candidates(NamedTuple):
    """The c nearest people to each of q probes, nearest first. The first r of them are to be judged."""

    signatures: Array  # (q, n) of the probes
    people: IntArray  # (q, c)
    shortlist: FloatArray  # (q, c) their distances in the face space
    distances: FloatArray  # (q, r) the same for the first r, exactly
    chance: FloatArray  # some distances that random points in the face space have


class Pairs(NamedTuple):
    """q pairs of faces, neither of which need be known."""

    signatures: Array  # (2, q, n)
    distances: FloatArray  # (q, 1) in the face space
    shortlists: FloatArray  # (2, q, c) from each face to the nearest known people; c may be 0
    chance: FloatArray


class HeldOut(NamedTuple):
    """Some (q,) `pictures` of a gallery, as strangers in a space that was learnt without their people."""

    pictures: IntArray
    others: IntArray  # (m,) the gallery's people without those
    candidates: Candidates


class Judgement(NamedTuple):
    """For each distance, its threshold, the share of strangers who do as well, and the grounds for saying so."""

    thresholds: FloatArray
    rates: FloatArray
    grounds: Grounds

    @classmethod
    def of(cls, seen: Candidates | Pairs, room: FloatArray, rates: FloatArray, grounds: Grounds) -> Self:
        """For faces that could have been further away than was `seen`, by the share `room`, and still be named."""
        # A copy of a known picture has the distance 0, of which any share would be 0 too.
        thresholds = seen.distances + room * np.maximum(seen.distances, LEAST_RATIO * seen.chance.mean())
        return cls(thresholds, rates, grounds)


@dataclass(frozen=True)
class Judge(ABC):
    """Says how near a face must be to one of the `known` people, to be given their name."""

    known: Known
    usual_threshold: float | None = None  # a first guess for whoever wants a fixed one; no judgement uses it
    suspects: Sequence[int] = ()  # the pictures that passed for somebody else in calibration; they are not stored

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
