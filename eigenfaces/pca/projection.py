"""Using principal components: centring, projecting, reconstructing, and choosing how many components to use."""

from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.errors import DataError, OptionError, counted


def centre(rows: Array, mean: FloatArray, dtype: Any = np.float32) -> FloatArray:
    """Subtract the (n,) `mean` from each of the (m, n) `rows`. The result is a new array of type `dtype`."""
    return np.subtract(rows, mean, dtype=dtype, casting="unsafe")


def project(centred: FloatArray, components: FloatArray) -> FloatArray:
    """The (m, k) coordinates of (m, n) `centred` rows: their dot products with the (k, n) `components`."""
    return centred @ components.T


def reconstruct(coordinates: FloatArray, components: FloatArray, mean: FloatArray) -> FloatArray:
    """The (m, n) rows at (m, k) `coordinates`: the (n,) `mean` plus so much of each of the (k, n) `components`."""
    rows = coordinates @ components
    rows += mean
    return rows


Components: TypeAlias = int | float | None
"""A count; a share of the variance, where 1.0 is all; or None for the default."""


def check_components(value: object) -> Components:
    """`value` as a count, a share or None. Raises `OptionError` if it is none of those."""
    if value is None:
        return None
    if isinstance(value, Integral):
        if not isinstance(value, bool) and int(value) >= 1:
            return int(value)
    elif isinstance(value, Real) and 0 < float(value) <= 1:
        return float(value)
    raise OptionError(
        f"The number of components must be a whole number of at least 1, "
        f"or a share of the variance up to 1.0, not {value!r}."
    )


def count_components(wanted: Components, shares: Any, holder: str = "the data", *, ceiling: bool = False) -> int:
    """How many components `wanted` stands for, given their (k,) `shares` of the variance.

    A count above k is an error that names the `holder`, unless it is only a `ceiling`.
    """
    if isinstance(wanted, int):
        if wanted > len(shares) and not ceiling:
            raise DataError(
                f"{counted(wanted, 'component')} requested, but {holder} has only {len(shares):,}. "
                f"Ask for at most {len(shares)}."
            )
        return min(wanted, len(shares))
    if wanted is None or wanted == 1:
        return len(shares)
    return min(len(shares), int(np.searchsorted(np.cumsum(shares, dtype=np.float64), wanted - 1e-12)) + 1)
