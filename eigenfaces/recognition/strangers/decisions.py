"""From a judgement to a status, and to the reason for it."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray
from eigenfaces.errors import OptionError
from eigenfaces.recognition.strangers import Judgement, Scale, reasons

Threshold: TypeAlias = float | Literal["auto", "none"] | None
"""A distance; "auto" for the judge's own; or None (also "none") to name the nearest person always."""

_LOWEST_RATE = 1e-4  # No rule was tried on enough strangers to tell lower rates apart.


def fixed_distance(threshold: Threshold) -> float | None:
    """The one distance that a `threshold` stands for. It is infinite for "none", and None for "auto"."""
    if threshold is None or (isinstance(threshold, str) and threshold in ("auto", "none")):
        return None if threshold == "auto" else np.inf
    if not isinstance(threshold, Real) or not threshold >= 0:
        raise OptionError(f"The threshold must be 'auto', 'none' or a distance of 0 or more, not {threshold!r}.")
    return float(threshold)


@dataclass(frozen=True)
class Decisions:
    """The statuses of faces at (q, r) `distances`, by a `judgement` that aims to let in this `rate` of strangers."""

    distances: FloatArray
    judgement: Judgement
    scale: Scale
    rate: float
    is_face: BoolArray  # (q,)
    fixed: float | None = None  # a threshold that overrules the judgement

    @cached_property
    def thresholds(self) -> FloatArray:
        """(q, r), infinite where there is none."""
        return self.judgement.thresholds if self.fixed is None else np.full_like(self.distances, self.fixed)

    @cached_property
    def statuses(self) -> Array:
        """(q, r) "match" if a face's score reaches its limit, and otherwise "unknown".

        With a fixed threshold, the distance decides instead. A picture that is not a face gets "no_face", unless the
        threshold is "none", which asks for a name whatever the picture shows.
        """
        passes = self.judgement.scores >= self.judgement.limits if self.fixed is None else self.distances <= self.fixed
        accepted = passes & (self.is_face[:, None] | (self.fixed == np.inf))
        return np.where(accepted, "match", np.where(self.is_face[:, None], "unknown", "no_face"))

    @cached_property
    def stranger_rates(self) -> FloatArray:
        """(q, r) rounded up to two digits, because they are only estimates."""
        rates = np.maximum(self.judgement.rates, min(_LOWEST_RATE, self.rate))
        scale = 10 ** (1 - np.floor(np.log10(rates)))
        return np.ceil(np.round(rates * scale, 9)) / scale

    def score(self, row: int, rank: int) -> tuple[float | None, float | None]:
        """The score at this `row` and `rank` and its limit, or None for both if something else decided the status."""
        score, limit = float(self.judgement.scores[row, rank]), float(self.judgement.limits[row, rank])
        return (score, limit) if self.fixed is None and self.is_face[row] and not np.isnan(score) else (None, None)

    def reason(self, row: int, rank: int, opening: reasons.Opening, name: str = "") -> str:
        """The reason for the status at this `row` and `rank`. Its `opening` may mention the candidate's `name`."""
        status, (score, limit) = self.statuses[row, rank], self.score(row, rank)
        if status == "no_face":
            return reasons.NOT_A_FACE
        if self.fixed is not None:
            comparison = reasons.compare_distance(float(self.distances[row, rank]), self.fixed)
        elif score is not None and limit is not None:
            comparison = reasons.compare_score(score, limit, self.scale)
        else:
            return reasons.NO_NAMES
        return reasons.sentence(opening.recognised if status == "match" else opening.rejected, name, comparison)
