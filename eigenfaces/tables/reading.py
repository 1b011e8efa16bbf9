"""From a file to a table: which row is the header, which columns are numbers, and which are labels."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eigenfaces.arrayfiles import ARRAY_SUFFIXES, read_arrays
from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.errors import DataError, OptionError, warn
from eigenfaces.files import PathLike
from eigenfaces.tables.grid import Grid, read_grid
from eigenfaces.tables.numbers import Cell, find_decimal_mark, is_missing, parse_number
from eigenfaces.tables.table import Table

_LONGEST_PREAMBLE = 30


def read_table(
    path: PathLike,
    *,
    samples: str = "rows",
    columns: Sequence[str | int] | None = None,
    label_column: str | int | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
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

    Returns
    -------
    Table
        With (m, n) `values`, n `columns`, and the text columns as `labels`.
    """
    if samples not in ("rows", "columns") or decimal not in (None, ".", ","):
        raise OptionError("samples must be 'rows' or 'columns', and decimal must be '.' or ','.")
    source = os.fspath(path)
    if Path(source).suffix.lower() in ARRAY_SUFFIXES:
        values = _read_matrix(source, sheet)
        return _matrix_table(source, values if samples == "rows" else values.T, columns, label_column)
    grid = read_grid(source, sheet)
    decimal = decimal or find_decimal_mark((cell for row in grid.rows for cell in row), grid.separator, source)
    grid = grid.without_first(_title_rows(grid, decimal))
    if samples == "columns":
        grid = grid.transpose()
    values = np.array([[parse_number(cell, decimal) for cell in row] for row in grid.rows])
    numeric = _numeric_columns(grid, values)
    start = _header_rows(grid, values, numeric) if header is None else int(header)
    # A preamble may reach further to the right than the table does.
    kept = [index for index in range(values.shape[1]) if any(row[index] != "" for row in grid.rows[start:])]
    headings = _headings(grid, start, numeric)
    names = unique_names([headings[index] or f"column{position}" for position, index in enumerate(kept, 1)])
    values, numeric = values[start:, kept], numeric[kept]
    if start and kept and not headings[kept[0]] and _counts_rows(values[:, 0]):
        numeric[0] = False  # The index that pandas and R write.
    used, labelling = _choose(source, names, numeric, columns, label_column)
    labels = {names[index]: [_text(row[kept[index]]) for row in grid.rows[start:]] for index in labelling}
    for row, index in np.argwhere(~np.isfinite(values[:, used]))[:1]:
        cell, name = grid.rows[start + row][kept[used[index]]], names[used[index]]
        problem = "the cell is empty" if cell == "" else f"'{cell}' is not a number"
        raise DataError(
            f"{source}, {grid.place(start + row, kept[used[index]])} ({name}): {problem}. "
            "Correct it, or leave that column out with --columns."
        )
    return _without_total(Table(values[:, used], [names[index] for index in used], labels))


def _title_rows(grid: Grid, decimal: str) -> int:
    """How many rows at the top hold no number and fill at most half of the table's width."""
    filled = [[cell for cell in row if cell != ""] for row in grid.rows[: 2 * _LONGEST_PREAMBLE]]
    width = np.median([len(row) for row in filled[len(filled) // 2 :]])
    for count, row in enumerate(filled):
        has_number = any(not np.isnan(parse_number(cell, decimal)) for cell in row)
        is_pandas_header = grid.rows[count][0] == "" and len(row) == width - 1
        if has_number or len(row) > width / 2 or is_pandas_header:
            return count
    return 0


def _numeric_columns(grid: Grid, values: FloatArray) -> BoolArray:
    is_number = ~np.isnan(values)
    first = int(np.argmax(is_number.any(axis=1)))
    numbers = is_number.sum(axis=0)
    words = [
        sum(not is_missing(grid.rows[row][column]) for row in np.flatnonzero(~is_number[:, column]) if row >= first)
        for column in range(values.shape[1])
    ]
    # Mostly numbers means numbers, so that a slip in one cell is an error and not a label.
    return (numbers > 0) & (numbers >= words)


def _header_rows(grid: Grid, values: FloatArray, numeric: BoolArray) -> int:
    """How many rows stand above the data. The last of them is the header."""
    start = 0
    for index, row in enumerate(grid.rows[:_LONGEST_PREAMBLE]):
        is_number = ~np.isnan(values[index, numeric])
        if is_number.all():
            if not start and _numbers_as_header(row[0], values[index, numeric], values[index + 1 :, numeric]):
                return index + 1
            break
        cells = [cell for cell, wanted in zip(row, numeric, strict=True) if wanted]
        is_sentence = grid.separator == " " and sum(cell != "" for cell in row) != sum(c != "" for c in grid.rows[-1])
        if (not is_number.any() and not all(map(is_missing, cells))) or (is_sentence and np.isnan(values[index, 0])):
            start = index + 1
    return start


def _numbers_as_header(corner: Cell, first: FloatArray, rest: FloatArray) -> bool:
    """Years, and the 0, 1, 2 that pandas writes, are headings if the data below is of another kind."""
    if len(first) < 2 or not len(rest) or (first % 1).any() or (np.diff(first) <= 0).any():
        return False
    if first[0] >= 1800 and first[-1] <= 2100:
        return bool(corner == "" or not ((rest >= 1700) & (rest <= 2200)).all(axis=1).any())
    counts = np.array_equal(first, np.arange(len(first)))
    return bool(counts and len(first) > 2 and (rest % 1 != 0).any(axis=1).all())


def _headings(grid: Grid, start: int, numeric: BoolArray) -> list[str]:
    headings = [_text(cell) for cell in grid.rows[start - 1]] if start else [""] * len(numeric)
    filled, width = sum(map(bool, headings)), sum(cell != "" for cell in grid.rows[-1])
    if grid.separator == " " and filled == width + 1 and headings[0] == "#":  # As numpy.savetxt writes it.
        return [*headings[1:], ""]
    if filled == width - 1 and not headings[width - 1] and not numeric[0]:  # R gives row names no heading.
        return ["", *headings[:-1]]
    return headings if grid.separator != " " or filled == width else [""] * len(headings)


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
    source: str, values: FloatArray, columns: Sequence[str | int] | None, label: str | int | None
) -> Table:
    names = [f"column{number}" for number in range(1, values.shape[1] + 1)]
    used, labelling = _choose(source, names, np.ones(len(names), bool), columns, label)
    for row, index in np.argwhere(~np.isfinite(values[:, used]))[:1]:
        raise DataError(
            f"{source}, row {row + 1}, column {used[index] + 1}: NaN or infinity. Replace it with a number."
        )
    labels = {names[index]: [_text(cell) for cell in values[:, index].tolist()] for index in labelling}
    return Table(values[:, used], [names[index] for index in used], labels)


def _without_total(table: Table) -> Table:
    """A spreadsheet's closing row of sums is no sample."""
    last = [cells[-1].casefold().rstrip(":") for cells in table.labels.values()]
    if len(table.values) < 3 or not {"total", "totals", "sum", "grand total"} & set(last):
        return table
    if not np.allclose(table.values[:-1].sum(axis=0), table.values[-1], rtol=0.01):
        return table
    warn("The last row is the total of the others, and was left out.")
    return Table(table.values[:-1], table.columns, {name: cells[:-1] for name, cells in table.labels.items()})


def _counts_rows(column: FloatArray) -> bool:
    return bool((column % 1 == 0).all() and len(np.unique(column)) == len(column))


def unique_names(names: list[str]) -> list[str]:
    """`names`, with its position added to each one that repeats an earlier one."""
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    return [name if first[name] == index else f"{name} ({index + 1})" for index, name in enumerate(names)]


def _text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")
