"""Using principal components: centring, projecting, reconstructing, and choosing how many components to use."""

from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.errors import DataError, OptionError, counted

Components: TypeAlias = int | float | None
"""How many components to use: a number, a share of the variance (1.0 is all of it), or None for the default."""


def centre(rows: Array, mean: FloatArray, dtype: Any = np.float32) -> FloatArray:
    """Subtract the (n,) `mean` from each of the (m, n) `rows`, and return a new array of type `dtype`."""
    return np.subtract(rows, mean, dtype=dtype, casting="unsafe")


def project(centred: FloatArray, components: FloatArray) -> FloatArray:
    """The (m, k) coordinates, or scores, of (m, n) `centred` rows: their dot products with the (k, n) `components`."""
    return centred @ components.T


def reconstruct(coordinates: FloatArray, components: FloatArray, mean: FloatArray) -> FloatArray:
    """Reconstruct (m, n) rows as the (n,) `mean` plus the (k, n) `components` weighted by the (m, k) `coordinates`."""
    rows = coordinates @ components
    rows += mean
    return rows


def check_components(value: object) -> Components:
    """Return `value` as an int, a float or None. Raises `OptionError` if it is not a valid `Components`."""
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
    """The number of components that `wanted` asks for, given the (k,) `shares` of the variance that they explain.

    Asking for more than k is an error that names the `holder` of the components. With `ceiling`, it gives k instead.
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
