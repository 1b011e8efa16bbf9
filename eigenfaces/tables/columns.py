"""Which of a table's columns are measurements, and which are labels."""

import re

import numpy as np

from eigenfaces.arrays import BoolArray
from eigenfaces.errors import DataError, warn
from eigenfaces.tables.grid import Grid
from eigenfaces.tables.numbers import is_missing, is_word

_SERIAL = re.compile(r"(?i:(.*[ _.])?(id|no|nr|index)\.?|#|row|run|obs|case|sample|subject|unnamed: 0)|.*[a-z]I[dD]")
YEARS = range(1800, 2101)


def numeric_columns(grid: Grid) -> BoolArray:
    """Which (n,) columns are meant to be numbers, so that any other cell in them is an error and not a label.

    What stands in for a value repeats, as "absent" does. Names differ, and only a few of them are numbers.
    """
    numbers = np.count_nonzero(~np.isnan(grid.values), axis=0)
    numeric = (2 * numbers >= max(len(grid.values), 1)) | (not grid.records)  # An array has no labels.
    for column in np.flatnonzero(~numeric).tolist():
        if numbers[column]:
            words = {cell for cell in set(grid.column(column)) if is_word(cell) and any(map(str.isalpha, cell))}
            numeric[column] = len(words) <= 2 * numbers[column]
        elif not any(map(is_word, grid.column(column))):
            numeric[column] = not all(map(is_missing, grid.column(column)))  # all below a limit
    return numeric


def serial_columns(grid: Grid, headings: list[str], numeric: BoolArray) -> list[int]:
    """Those of the `numeric` columns that only number the rows. Where the `headings` leave that open, ask."""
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
    # Beside one other it is the x of a plot, and several such are made-up data. Nobody numbers rows from 5.
    elif len(counting) == 1 and numeric.sum() > 2 and len(values) > 3:
        column, start = counting[0], int(values[0, counting[0]])
        if start % 100 <= 1 or start in YEARS:
            raise DataError(
                f"{grid.source}: column {headings[column] or column + 1} rises by 1, so it may only number the rows. "
                f"If so, give --label-column {column + 1}. "
                "If it is a measurement, list all the columns to analyse in --columns."
            )
    return named
