"""From a file to a table: which row is the header, which columns are numbers, and which are labels."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray, IntArray
from eigenfaces.errors import DataError, OptionError, counted, listed, require_choice, warn
from eigenfaces.storage.arrayfiles import ARRAY_SUFFIXES, read_arrays
from eigenfaces.storage.files import PathLike
from eigenfaces.tables.grid import Grid, read_grid
from eigenfaces.tables.headers import header_rows, headings_of, title_rows
from eigenfaces.tables.numbers import Cell, as_text, find_decimal_mark, is_missing
from eigenfaces.tables.summaries import closing_rows, counts_rows
from eigenfaces.tables.table import Table

MISSING = ("error", "drop", "mean")
_SAMPLED_ROWS = 500


def read_table(
    path: PathLike,
    *,
    samples: str = "rows",
    columns: Sequence[str | int] | None = None,
    label_column: str | int | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    missing: str = "error",
    encoding: str | None = None,
) -> Table:
    """Read a table of m samples: CSV, TSV, whitespace-separated text, .xlsx, .npy, .npz or .mat.

    Parameters
    ----------
    path : path
    samples : {"rows", "columns"}
        Which way the samples run in the file.
    columns, label_column
        The columns to analyse, and one of labels: by name, by number from 1, or as a range such as "2-5".
    header : bool or None
        Whether the first row holds names. None finds it out.
    decimal : {".", ","} or None
        The decimal mark. None finds it out.
    sheet : str or None
        A worksheet, or an array in a .mat or .npz file.
    missing : {"error", "drop", "mean"}
        What to do about a cell that is empty or says NA: raise, leave out its sample, or put in its column's mean.
    encoding : str or None
        That of a text file. None finds it out.

    Returns
    -------
    Table
        With (m, n) `values`, n `columns`, and the text columns as `labels`.
    """
    if samples not in ("rows", "columns") or decimal not in (None, ".", ","):
        raise OptionError("samples must be 'rows' or 'columns', and decimal must be '.' or ','.")
    require_choice("missing", missing, MISSING)
    source = os.fspath(path)
    if Path(source).suffix.lower() in ARRAY_SUFFIXES:
        values = _read_matrix(source, sheet)
        return _matrix_table(source, values if samples == "rows" else values.T, columns, label_column, missing)
    grid = read_grid(source, sheet, encoding)
    decimal = decimal or find_decimal_mark(_sampled_rows(grid), grid.separator, source)
    grid = grid.without_first(title_rows(grid, decimal))
    if samples == "columns":
        grid = grid.transpose()
    values = grid.numbers(decimal)
    numeric = _numeric_columns(grid, values)
    start = header_rows(grid, values, numeric, source) if header is None else int(header)
    rows = _sample_rows(grid, values, numeric, start)

    # A preamble may reach further to the right than the table does.
    kept = [i for i in range(len(numeric)) if not np.isnan(values[-1, i]) or set(grid.column(i)[start:]) - {""}]
    headings = headings_of(grid, start)
    names = unique_names([headings[index] or f"column{position}" for position, index in enumerate(kept, 1)])
    values, numeric = _part(values, rows, kept), numeric[kept]
    if columns is None and len(rows):
        numeric &= ~_row_numbers(values, numeric, names, is_unnamed=bool(start and not headings[kept[0]]))
    used, labelling = _choose(source, names, numeric, columns, label_column)
    labels = {names[index]: list(map(as_text, np.array(grid.column(kept[index]), object)[rows])) for index in labelling}

    def find(row: int, column: int) -> tuple[Cell, str]:
        at = int(rows[row]), kept[used[column]]
        return grid.cell(*at), f"{source}, {grid.place(*at)} ({names[used[column]]})"

    table = Table(_part(values, np.arange(len(rows)), used), [names[index] for index in used], labels)
    return _without_gaps(table, missing, find)


def _sampled_rows(grid: Grid) -> list[list[Cell]]:
    """The first rows, and of a large table that is not wide, some from all over it."""
    count, width = len(grid.row_numbers), len(grid.column_numbers)
    later = np.linspace(len(grid.rows), count - 1, _SAMPLED_ROWS * 10 // width if grid.bulk else 0).astype(int)
    return grid.rows + [[grid.cell(row, column) for column in range(width)] for row in later.tolist()]


def _numeric_columns(grid: Grid, values: FloatArray) -> BoolArray:
    """Mostly numbers means numbers, so that a slip in one cell is an error and not a label."""
    is_number = ~np.isnan(values)
    first, numbers = int(np.argmax(is_number.any(axis=1))), is_number.sum(axis=0)
    numeric = numbers > 0
    for column in np.flatnonzero(numeric & (2 * numbers < len(values) - first)).tolist():
        cells = zip(grid.column(column)[first:], is_number[first:, column], strict=True)
        numeric[column] = numbers[column] >= sum(not (number or is_missing(cell)) for cell, number in cells)
    return numeric


def _sample_rows(grid: Grid, values: FloatArray, numeric: BoolArray, start: int) -> IntArray:
    """The rows from `start` on, without the empty ones and a spreadsheet's closing rows."""
    columns = range(len(numeric))
    suspects = start + np.flatnonzero(np.isnan(values[start:]).all(axis=1))
    empty = [row for row in suspects.tolist() if all(grid.cell(row, column) == "" for column in columns)]
    rows = np.setdiff1d(np.arange(start, len(values)), empty, assume_unique=True)

    @cache
    def stems(column: int) -> Counter[str]:
        cells = grid.column(column)[start:] if not numeric[column] else []
        return Counter(as_text(cell).rstrip("0123456789") for cell in cells)

    def is_marked(index: int) -> bool | None:
        """A closing row has a word in a column of numbers, or a label that is not one of a series, or none."""
        row = int(rows[index])
        marks = []
        for column in np.flatnonzero(~numeric | np.isnan(values[row])).tolist():
            label = as_text(grid.cell(row, column))
            if not numeric[column] or not is_missing(label) or column == 0:
                is_letter = len(label) == 1 and label.isascii()
                marks.append(not label or (stems(column)[label.rstrip("0123456789")] <= 1 and not is_letter))
        return any(marks) if marks else None

    count = closing_rows(_part(values, rows, np.flatnonzero(numeric).tolist()), is_marked)
    if count:
        lines = listed([str(grid.row_numbers[row]) for row in rows[-count:]], count)
        kind = "column" if grid.transposed else "row"
        warn(f"Left out {kind}{'s' * (count > 1)} {lines}, with the total or the average of the others.")
    return rows[: len(rows) - count]


def _row_numbers(values: FloatArray, numeric: BoolArray, names: list[str], is_unnamed: bool) -> BoolArray:
    """Which of the columns of (m, n) `values` only number the rows. The first may have no heading: it `is_unnamed`."""
    counting = np.zeros(len(names), bool)
    if len(values) >= 4 or (len(values) == 3 and not names[0].startswith("column")):
        suspects = np.flatnonzero(numeric & (values[-1] - values[0] == len(values) - 1))
        counting[suspects] = [counts_rows(values[:, column]) for column in suspects]
    # With fewer than two others, it is more likely the x of a plot. With several such, they are made-up data.
    if counting.sum() == 1 and numeric.sum() > 2 and not (is_unnamed and counting[0]):
        name = names[int(counting.argmax())]
        warn(f"The column {name} only counts the rows, so it is a label. To analyse it, give --columns.")
    else:
        counting[:] = False
    first = values[:, 0]
    counting[0] |= is_unnamed and (first % 1 == 0).all() and len(np.unique(first)) == len(first)  # as pandas and R do
    return counting


def _part(values: FloatArray, rows: IntArray, columns: list[int]) -> FloatArray:
    """Those `rows` and `columns` of the `values`, without a copy where they are runs."""
    is_run = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    values = values[rows[0] : rows[-1] + 1] if is_run else values[rows]
    is_run = columns and columns == list(range(columns[0], columns[-1] + 1))
    return values[:, columns[0] : columns[-1] + 1] if is_run else values[:, columns]


def _without_gaps(table: Table, missing: str, find: Callable[[int, int], tuple[Cell, str]]) -> Table:
    """The `table` with its missing values dealt with. `find(row, column)` gives a value's cell, and its place."""
    gaps = ~np.isfinite(table.values)
    is_empty = np.asarray(gaps.all(axis=0))
    for row, column in np.argwhere(gaps).tolist() if gaps.any() else ():
        cell, place = find(row, column)
        if not is_missing(cell):
            header = " If that row holds headings, give --header." if row == 0 else ""
            raise DataError(f"{place}: '{cell}' is not a number. Correct it, or choose other --columns.{header}")
        if missing == "error" or is_empty[column]:
            problem = "the cell is empty" if cell == "" else f"the value is missing ('{cell}')"
            raise DataError(f"{place}: {problem}. Give --missing drop or --missing mean, or choose other --columns.")
    if not gaps.any():
        return table
    if missing == "mean":
        warn(f"Put its column's mean in the place of {counted(int(gaps.sum()), 'missing value')}.")
        means = np.mean(table.values, axis=0, where=~gaps)
        return Table(np.where(gaps, means, table.values), table.columns, table.labels)
    whole = np.asarray(~gaps.any(axis=1))
    warn(f"Left out {counted(int((~whole).sum()), 'sample')} with a missing value.")
    labels = {name: list(compress(cells, whole)) for name, cells in table.labels.items()}
    return Table(table.values[whole], table.columns, labels)


def _choose(
    source: str, names: list[str], numeric: BoolArray, columns: Sequence[str | int] | None, label: str | int | None
) -> tuple[list[int], list[int]]:
    """The positions of the columns to analyse, and of the labels, the chosen one first."""
    chosen = [] if label is None else _positions(source, names, label)
    wanted = [index for column in columns or () for index in _positions(source, names, column)]
    used = [index for index in dict.fromkeys(wanted or np.flatnonzero(numeric).tolist()) if index not in chosen]
    if not used:
        raise DataError(f"{source} has no column of numbers. Check its separator, and --samples.")
    return used, chosen + [index for index in np.flatnonzero(~numeric).tolist() if index not in chosen + used]


def _positions(source: str, names: list[str], column: str | int) -> list[int]:
    text = str(column).strip()
    for spelling in (names, [name.casefold() for name in names]):
        if (key := text if spelling is names else text.casefold()) in spelling:
            return [spelling.index(key)]
    first, _, last = text.partition("-")
    if first.isdecimal() and (last or first).isdecimal() and 1 <= int(first) <= int(last or first) <= len(names):
        return list(range(int(first) - 1, int(last or first)))
    shown = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    raise DataError(f"{source} has no column {text}. Give a number from 1 to {len(names)}, or one of {shown}.")


def _read_matrix(source: str, name: str | None) -> FloatArray:
    arrays = {
        key: value for key, value in read_arrays(source).items() if value.dtype.kind in "biuf" and value.ndim == 2
    }
    wide = [key for key, value in arrays.items() if min(value.shape) > 1] or list(arrays)
    keys = [name] if name else [key for key in wide if key.lower() in ("x", "data", "fea")] or wide
    if len(keys) != 1 or keys[0] not in arrays:
        choice = f"Choose one of {', '.join(arrays)} with --sheet." if arrays else "Save a 2-D array of numbers."
        raise DataError(f"{source} does not hold one table of numbers. {choice}")
    return arrays[keys[0]].astype(np.float64)


def _matrix_table(
    source: str, values: FloatArray, columns: Sequence[str | int] | None, label: str | int | None, missing: str
) -> Table:
    names = [f"column{number}" for number in range(1, values.shape[1] + 1)]
    used, labelling = _choose(source, names, np.ones(len(names), bool), columns, label)
    labels = {names[index]: [as_text(cell) for cell in values[:, index].tolist()] for index in labelling}
    table = Table(values[:, used], [names[index] for index in used], labels)
    return _without_gaps(
        table,
        missing,
        lambda row, column: (str(table.values[row, column]), f"{source}, row {row + 1}, column {used[column] + 1}"),
    )


def unique_names(names: list[str]) -> list[str]:
    """`names`, with its position added to each one that repeats an earlier one."""
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    return [name if first[name] == index else f"{name} ({index + 1})" for index, name in enumerate(names)]
