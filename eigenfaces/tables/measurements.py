"""Telling a table's measurements from its labels, row numbers, totals and averages."""

import re

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.errors import DataError, filtered_warnings, warn
from eigenfaces.tables.grid import Grid
from eigenfaces.tables.numbers import is_missing, is_word

_SERIAL = re.compile(r"(?i:(.*[ _.])?(id|no|nr|index)\.?|#|row|run|obs|case|sample|subject|unnamed: 0)|.*[a-z]I[dD]")
YEARS = range(1800, 2101)
_MOST_CLOSING_ROWS = 6  # a total, a mean, a median, a deviation and both extremes
_COINCIDENCE = 0.01  # the largest accepted chance that an ordinary last sample is mistaken for a total
# A sample can happen to equal the average of the others, so the row's label is checked too.
_TOTAL = re.compile(r"(?i)\b((sub)?total(s|e|es)?|totaal|sum|summe|suma|somme|gesamt|razem|итого|всего|合計|合计)\b")
_AVERAGE = re.compile(
    r"(?i)(average|avg|mean|median|std|mittelwert|durchschnitt|moyenne|media|promedio|среднее|平均值?)\W*"
)


def numeric_columns(grid: Grid) -> BoolArray:
    """An (n,) mask of the columns that are meant to hold numbers. Text in such a column is an error, not a label.

    Such a column has few different words, because a placeholder like "absent" repeats. A column of names has many.
    """
    numbers = np.count_nonzero(~np.isnan(grid.values), axis=0)
    numeric = (2 * numbers >= max(len(grid.values), 1)) | (not grid.records)  # An array has no labels.
    for column in np.flatnonzero(~numeric).tolist():
        if numbers[column]:
            words = {cell for cell in set(grid.column(column)) if is_word(cell) and any(map(str.isalpha, cell))}
            numeric[column] = len(words) <= 2 * numbers[column]
        elif not any(map(is_word, grid.column(column))):
            numeric[column] = not all(map(is_missing, grid.column(column)))  # Every cell is like <0.1.
    return numeric


def serial_columns(grid: Grid, headings: list[str], numeric: BoolArray) -> list[int]:
    """The `numeric` columns that only number the rows. Raises `DataError` if the `headings` leave that unclear."""
    values, first = grid.values, grid.values[:, 0]
    # pandas and R give their index no heading.
    if any(headings) and not headings[0] and (first % 1 == 0).all() and len(np.unique(first)) == len(first):
        return [0]
    offsets = np.array(grid.row_numbers) - grid.row_numbers[0]  # --rows may have left gaps
    suspects = np.flatnonzero(numeric & (values[0] % 1 == 0) & (values[-1] - values[0] >= max(len(values) - 1, 2)))
    steps = (offsets, np.arange(len(values)))
    counting = [c for c in suspects.tolist() if any((values[:, c] - values[0, c] == each).all() for each in steps)]
    if named := [column for column in counting if _SERIAL.fullmatch(headings[column])]:
        warn(
            f"The column {headings[named[0]]} only counts the rows, so it is treated as a label. "
            "To analyse it, include it in --columns."
        )
    # It is data if there is only one other column, if several columns count, or if it starts at a number like 5.
    elif len(counting) == 1 and numeric.sum() > 2 and len(values) > 3:
        column, start = counting[0], int(values[0, counting[0]])
        if start % 100 <= 1 or start in YEARS:
            raise DataError(
                f"{grid.source}: column {headings[column] or column + 1} rises by 1, so it may only number the rows. "
                f"If so, give --label-column {column + 1}. "
                "If it is a measurement, list all the columns to analyse in --columns."
            )
    return named


def count_samples(grid: Grid, numeric: BoolArray, labels: list[list[str]]) -> int:
    """The number of rows above any closing totals or averages. Raises `DataError` if a row is unclear.

    `numeric` is the (n,) mask of the numeric columns, and `labels` holds the cells of the other columns.
    """
    values, length = grid.values, len(grid.values)
    if length < 3:
        return length
    end, first, doubtful = length, max(length - _MOST_CLOSING_ROWS, 2), []
    is_measured = numeric & ~(np.diff(values[-4:], axis=0) == 1).all(axis=0)  # Skip an index, where 3 = 0 + 1 + 2.
    measured = {row: np.where(is_measured, values[row], np.nan) for row in (0, *range(first - 1, length))}
    # NumPy warns about a column without numbers, which is reported later.
    with filtered_warnings("ignore", module=r"numpy\.|eigenfaces\.tables"):
        is_known = np.isfinite(values)
        sums, counts = values.sum(axis=0, where=is_known), is_known.sum(axis=0)
        # Each of the last rows is compared with the rows above it, and then the first with those below.
        for row in [*range(first, length), 0]:
            body, outside = (values[:row], np.s_[row:]) if row else (values[1:], np.s_[:1])
            total = sums - np.nansum(values[outside], axis=0)
            mean = total / (counts - is_known[outside].sum(axis=0))
            words = [cell for cell in grid.row(row) if _TOTAL.search(cell) or _AVERAGE.fullmatch(cell)]
            # A word that repeats in the labels is a category, and not the name of a total.
            is_named = any(sum(cells.count(word) for cells in labels) <= 1 for word in words)
            is_sure, is_possible = _sums_up(measured[row], body, total, mean, is_named)
            if is_sure and row and all(_holds_statistics(measured[later], body) for later in range(row + 1, length)):
                end = row
                doubtful += [row - 1] if row > 3 and _holds_statistics(measured[row - 1], body[:-1]) else []
                break
            if is_sure or (row == length - 1 and (is_possible or is_named)):
                doubtful.append(row)
    doubtful += [cells.index(cell) for cells in labels for cell in set(cells[:end]) if _TOTAL.search(cell)]
    kind = "column" if grid.transposed else "row"
    if doubtful:
        row = min(doubtful)
        raise DataError(
            f"{grid.source}, {kind} {grid.row_numbers[row]}: this may be a sample, or the total or the average of "
            f"others. Give --rows all to keep it, or list the samples, "
            f"as in --rows {f'1-{row}' if row else f'2-{end}'}."
        )
    if lines := list(map(str, grid.row_numbers[end:])):
        kind += "s" * (len(lines) > 1)
        warn(
            f"Left out {kind} {', '.join(lines)} as the total or the average of the others. "
            "To keep everything, give --rows all."
        )
    return end


def _sums_up(row: FloatArray, body: FloatArray, total: FloatArray, mean: FloatArray, named: bool) -> tuple[bool, bool]:
    """Whether the (n,) `row` is surely the `total` or the `mean` of the (m, n) `body`, and whether it may be."""
    rounding, is_filled = _rounding(row), ~np.isnan(row)
    # A total of rounded values may be off by more than its own rounding.
    is_total = np.abs(row - total) <= rounding * np.where(total % 1 == 0, 1, 1 + np.sqrt(len(body)))
    agrees = is_total | (np.abs(row - mean) <= rounding)
    if not is_total.any() and agrees.sum() <= is_filled.sum() / 2:
        return False, False
    low, high = np.fmin.reduce(body), np.fmax.reduce(body)
    is_inside = (low - rounding <= row) & (row <= high + rounding)  # true of a sample, or a ratio of totals
    beyond = np.sum(is_total & ~is_inside)
    has_many_totals = len(body) > 2 and beyond >= max(2, is_filled.sum() / 2)
    if has_many_totals or (named and (beyond or agrees[is_filled].mean() > 0.5)):
        return True, True
    is_centre = np.allclose(row[is_filled], (low + high)[is_filled] / 2)
    fits = (agrees[is_filled].all() and not is_centre) or (beyond and (agrees | is_inside)[is_filled].mean() > 0.5)
    # The mean of m rounded numbers has m times as many possible values, so an exact match is less likely by chance.
    is_exact = np.isclose(row, total) | np.isclose(row, mean)
    chances = 2 * rounding / (np.fmax(high, row) - np.fmin(low, row)) / np.where(is_exact, len(body), 1)
    return False, bool(fits and len(body) > 2 and np.fmin(chances, 1)[agrees].prod() < _COINCIDENCE)


def _holds_statistics(row: FloatArray, body: FloatArray) -> bool:
    """Whether each number in the (n,) `row` is one of the usual statistics of its column in the (m, n) `body`."""
    usual = [each(body, axis=0) for each in (np.nansum, np.nanmean, np.nanmedian, np.nanmin, np.nanmax, np.nanstd)]
    usual += [np.nanstd(body, axis=0, ddof=1), np.isfinite(body).sum(axis=0)]
    return bool(((np.abs(row - usual) <= _rounding(row)).any(axis=0) | np.isnan(row)).all())


def _rounding(row: FloatArray) -> FloatArray:
    """Half a unit in the last decimal place of each of the (n,) numbers."""
    places = np.sum([np.abs(row.round(place) - row) > 1e-12 * np.abs(row) for place in range(12)], axis=0)
    return 0.5 * 10.0**-places + 1e-12 * np.abs(row)
