"""From distances to `match` or `unknown`. A `Judge` is given arrays, and knows nothing of faces or features.

A learnt space sees only what tells its own people apart, and its distances mean something else in every model. So
beside its coordinates every face has a *signature*: a vector in which nothing is learnt from the gallery.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray
from eigenfaces.errors import OptionError
from eigenfaces.storage.stored import Stored

Threshold: TypeAlias = float | Literal["auto", "none"] | None
"""A distance; "auto" for the calibrated one; or None (also "none") to name the nearest person always."""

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
    """For each distance, its threshold, and the share of strangers who come as near."""

    thresholds: FloatArray
    rates: FloatArray

    @classmethod
    def of(cls, seen: Candidates | Pairs, room: FloatArray, rates: FloatArray) -> Self:
        """For faces that could have been further away than was `seen`, by the share `room`, and still be named."""
        # A copy of a known picture has the distance 0, of which any share would be 0 too.
        return cls(seen.distances + room * np.maximum(seen.distances, LEAST_RATIO * seen.chance.mean()), rates)


@dataclass(frozen=True)
class Judge(ABC):
    """Says how near a face must be to one of the `known` people, to be given their name."""

    known: Known
    usual_threshold: float | None = None  # the one distance that lets in about as many strangers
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


def statuses(distances: FloatArray, thresholds: FloatArray, is_face: BoolArray) -> Array:
    """The status for each of the `distances`, given `thresholds` and `is_face` of the same shape.

    A face within its threshold is a "match", and any other face is "unknown". What is not a face is "no_face",
    unless the threshold is infinite, which asks for the nearest person whatever the picture shows.
    """
    accepted = (distances <= thresholds) & (is_face | np.isinf(thresholds))
    return np.where(accepted, "match", np.where(is_face, "unknown", "no_face"))


def with_threshold(calibrated: FloatArray, threshold: Threshold) -> FloatArray:
    """The `calibrated` thresholds, of any shape, or in their place the fixed `threshold` that was asked for."""
    if isinstance(threshold, str) and threshold == "auto":
        return calibrated
    if threshold is None or (isinstance(threshold, str) and threshold == "none"):
        return np.full_like(calibrated, np.inf)
    if not isinstance(threshold, Real) or not threshold >= 0:
        raise OptionError(f"The threshold must be a distance from 0, 'auto' or 'none', not {threshold!r}.")
    return np.full_like(calibrated, threshold)
