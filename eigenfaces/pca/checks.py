"""Checks on what callers pass in. Some wordings are those that scikit-learn's checks look for."""

from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from eigenfaces.arrays import is_dask
from eigenfaces.blocks import MappedRows, Rows
from eigenfaces.errors import DataError, NotNumbersError, OptionError, counted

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


def as_rows(X: Any) -> Rows:
    """`X` as an (m, n) matrix of real numbers, neither copied nor loaded."""
    if hasattr(X, "toarray"):
        raise DataError("Sparse matrices are not supported. Pass X.toarray().")
    if np.ma.is_masked(X):
        raise DataError("The array has masked values. Fill them, or remove their rows.")
    if hasattr(X, "isna") and hasattr(X, "columns"):
        X = _frame_values(X)
    try:
        rows = X if isinstance(X, MappedRows | np.memmap) or is_dask(X) else np.asarray(X)
        if rows.dtype.kind in "OSU":
            rows = np.asarray(rows, np.float64)
    except (ValueError, TypeError) as error:
        raise NotNumbersError(f"The data is not a table of numbers: {error}") from error
    if rows.dtype.kind == "c":
        raise DataError("Complex data not supported.")
    if rows.dtype.kind not in "biuf":
        raise DataError(f"The data is not a table of numbers: its type is {rows.dtype}.")
    if len(rows.shape) != 2:
        raise DataError(f"Expected a 2-D array with a row for each sample, not shape {rows.shape}. Reshape your data.")
    if np.isnan(rows.shape).any():
        raise DataError("The Dask array's length is unknown. Call its compute_chunk_sizes() first.")
    if rows.shape[1] == 0:
        raise DataError(f"The data has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required.")
    return rows


def _frame_values(frame: Any) -> Any:
    """The numbers in a pandas data frame, or an error that names a column which has something else."""
    for (name, kind), has_gaps in zip(frame.dtypes.items(), frame.isna().any(), strict=True):
        if has_gaps:
            raise NotNumbersError(f"The column {name!r} has missing values (NaN or NA). Fill them, or drop their rows.")
        if kind.kind in "mM":
            raise NotNumbersError(f"The column {name!r} holds dates or times. Turn them into numbers, or drop it.")
    return frame.to_numpy()


def working_type(rows: Rows) -> np.dtype[Any]:
    """The type to compute in: float32 for `rows` of bytes or of float32, otherwise float64."""
    return np.dtype(np.float32 if rows.dtype.type in (np.uint8, np.float32) else np.float64)
