"""The one place that turns a distance and a threshold into a status."""

from numbers import Real
from typing import Literal, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray
from eigenfaces.errors import OptionError

Threshold: TypeAlias = float | Literal["auto", "none"] | None
"""A distance; "auto" for the calibrated one; or None (also "none") to name the nearest person always."""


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
