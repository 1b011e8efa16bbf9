"""Rows and columns that a spreadsheet holds beside its samples: totals, averages, and running numbers."""

import math
from collections.abc import Callable

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.errors import filtered_warnings

_MOST_CLOSING_ROWS = 6
_COINCIDENCE = 0.01  # At most so often may a true sample agree as well with the others' totals or averages.
_BEYOND = 0.005  # the chance that one number is larger than all the others, and their total


def closing_rows(values: FloatArray, is_marked: Callable[[int], bool | None]) -> int:
    """How many rows at the end of the (m, n) `values` only sum up those above. One must be a total or an average.

    `is_marked(row)` says whether a row's label sets it apart, in whatever language. It is None without labels.
    """
    for count in range(min(_MOST_CLOSING_ROWS, (len(values) - 1) // 2), 0, -1):
        marks = list(map(is_marked, range(len(values) - count, len(values))))
        # numpy remarks on a column without numbers, which is reported later.
        with filtered_warnings("ignore", module=r"numpy\.|eigenfaces\.tables"):
            if False not in marks and _sum_up(values[:-count], values[-count:], unlabelled=None in marks):
                return count
    return 0


def _sum_up(body: FloatArray, rows: FloatArray, unlabelled: bool) -> bool:
    """Whether each of the closing `rows` holds statistics of the `body`, and one of them totals or averages."""
    places = np.sum([np.abs(rows.round(place) - rows) > 1e-12 * np.abs(rows) for place in range(12)], axis=0)
    rounding = np.where(np.isnan(rows), np.inf, 0.5 * 10.0**-places + 1e-12 * np.abs(rows))
    rows, sums = np.nan_to_num(rows), body.sum(axis=0)
    sums, counts = (sums, len(body)) if np.isfinite(sums).all() else (np.nansum(body, 0), np.isfinite(body).sum(0))
    # A total of rounded values may be off by more than its own rounding.
    is_total = np.abs(rows - sums) <= rounding * np.where(sums % 1 == 0, 1, 1 + math.sqrt(len(body)))
    is_central = is_total | (np.abs(rows - sums / counts) <= rounding)
    if not is_central.all(axis=1).any():
        return False

    spread = np.nanstd(body, axis=0)
    is_exact = (np.isclose(rows, sums) | np.isclose(rows, sums / counts)) & (spread > 0)
    is_beyond = is_total & (np.abs(rows) > np.nanmax(np.abs(body), axis=0) + rounding)  # where no sample is
    # An exact agreement is rarer than one within rounding, since a mean of m numbers can take m times as many values.
    chances = np.where(is_beyond, _BEYOND, np.fmin(rounding / spread / np.where(is_exact, len(body), 1), 1))
    is_sure = is_central.all(axis=1) & (chances.prod(axis=1) < _COINCIDENCE)
    is_sure &= [
        not (np.abs(body - row) <= within).all(axis=1).any() for row, within in zip(rows, rounding, strict=True)
    ]
    if unlabelled:  # In small whole numbers a sample can well be the mean of the others, or the sum of two.
        is_sure &= (is_beyond.all(axis=1) & (min(len(body) - 1, body.shape[1]) > 1)) | ((places > 1).sum(axis=1) > 1)
    others = [np.nanmedian(body, 0), np.nanmin(body, 0), np.nanmax(body, 0), spread, np.nanstd(body, 0, ddof=1), counts]
    is_other = np.any([np.abs(rows - statistic) <= rounding for statistic in others], axis=0)
    return bool(is_sure.any() and (is_central | is_other).all())


def counts_rows(column: FloatArray) -> bool:
    """Whether the (m,) `column` rises by 1 from row to row."""
    return bool(column[0] % 1 == 0 and column[-1] - column[0] == len(column) - 1 and (np.diff(column) == 1).all())
