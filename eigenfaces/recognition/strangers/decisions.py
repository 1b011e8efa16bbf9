"""From a judgement to a status, and to the reason for it in words."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray
from eigenfaces.errors import OptionError
from eigenfaces.recognition.strangers import Judgement

Threshold: TypeAlias = float | Literal["auto", "none"] | None
"""A distance; "auto" for the judge's own; or None (also "none") to name the nearest person always."""

_LOWEST_RATE = 1e-4  # No rule was tried on enough strangers to tell lower rates apart.


def fixed_distance(threshold: Threshold) -> float | None:
    """The one distance that a `threshold` stands for. It is infinite for "none", and None for "auto"."""
    if threshold is None or (isinstance(threshold, str) and threshold in ("auto", "none")):
        return None if threshold == "auto" else np.inf
    if not isinstance(threshold, Real) or not threshold >= 0:
        raise OptionError(f"The threshold must be a distance from 0, 'auto' or 'none', not {threshold!r}.")
    return float(threshold)


@dataclass(frozen=True)
class Decisions:
    """What becomes of (q, r) `distances`, by a `judgement` that aims at this `rate` of strangers."""

    distances: FloatArray
    judgement: Judgement
    rate: float
    is_face: BoolArray  # (q,)
    fixed: float | None = None  # a threshold that overrules the judgement

    @cached_property
    def thresholds(self) -> FloatArray:
        """(q, r), infinite where there is none."""
        return self.judgement.thresholds if self.fixed is None else np.full_like(self.distances, self.fixed)

    @cached_property
    def statuses(self) -> Array:
        """(q, r): "match" for a face within its threshold, and "unknown" for any other face.

        What is not a face is "no_face", unless no threshold was wanted: that asks for a name whatever it shows.
        """
        accepted = (self.distances <= self.thresholds) & (self.is_face[:, None] | np.isinf(self.thresholds))
        return np.where(accepted, "match", np.where(self.is_face[:, None], "unknown", "no_face"))

    @cached_property
    def stranger_rates(self) -> FloatArray:
        """(q, r) rounded up to two digits, which is all that the evidence is good for."""
        rates = np.maximum(self.judgement.rates, min(_LOWEST_RATE, self.rate))
        scale = 10 ** (1 - np.floor(np.log10(rates)))
        return np.ceil(np.round(rates * scale, 9)) / scale

    def reason(self, row: int, rank: int) -> str:
        """Why the status at this `row` and `rank` is what it is."""
        status, rate = self.statuses[row, rank], self.stranger_rates[row, rank]
        if status == "no_face":
            return "the picture does not look like a face"
        if self.fixed == np.inf:
            return "no threshold was wanted, so any distance will do"
        if self.fixed is not None:
            side = "within" if status == "match" else "beyond"
            return f"the distance of {self.distances[row, rank]:.5g} is {side} the fixed threshold of {self.fixed:g}"
        grounds = self.judgement.grounds(row, rank)
        if np.isnan(rate):
            return grounds
        # Rounding up could carry the rate of a match over a limit that has more digits.
        share = f"at most {100 * min(rate, self.rate):g}%" if status == "match" else f"about {100 * rate:g}%"
        return f"{grounds}; {share} of strangers do as well, and the limit is {100 * self.rate:g}%"
