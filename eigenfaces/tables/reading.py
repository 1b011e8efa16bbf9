"""Reading a table: finding its header, choosing its rows and columns, and handling missing values."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from eigenfaces.errors import DataError, OptionError, counted, listed, require_choice, warn
from eigenfaces.storage.files import PathLike
from eigenfaces.tables.grid import Grid, read_grid
from eigenfaces.tables.headers import NO_NUMBERS_ADVICE, column_names, split_header
from eigenfaces.tables.measurements import count_samples, numeric_columns, serial_columns
from eigenfaces.tables.numbers import is_missing
from eigenfaces.tables.table import Table


def read_table(
    path: PathLike,
    *,
    samples: str = "rows",
    rows: str | int | Iterable[str | int] | None = None,
    columns: Sequence[str | int] | None = None,
    label_column: str | int | Iterable[str | int] | None = None,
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
        The file to read.
    samples : {"rows", "columns"}
        Whether each row or each column of the file is one sample.
    rows : "all", str, list or None
        The rows to use, counted from 1 below the header, such as "1-5,8" or [1, 2, "4-6"]. Empty rows are not counted.
        None uses all rows except totals and averages, and raises `DataError` if a row could be either.
    columns : list or None
        The columns to analyse, by name, by number from 1, or as a range such as "2-5". None uses all numeric columns.
    label_column : str, int, list or None
        Columns to treat as labels even if they hold numbers. They are given in the same ways as `columns`.
    header : bool or None
        Whether the first row holds the column names. None detects it.
    decimal : {".", ","} or None
        The decimal mark. None detects it.
    sheet : str or None
        The worksheet to read, or the array in a .mat or .npz file.
    missing : {"error", "drop", "mean"}
        What to do with an empty or NA cell: raise `DataError`, drop the sample, or fill in the column's mean.
    encoding : str or None
        The encoding of a text file. None detects it.

    Returns
    -------
    Table
        The (m, n) `values`, the names of the n `columns`, and the text columns as `labels`.
    """
    if samples not in ("rows", "columns") or decimal not in (None, ".", ","):
        raise OptionError("samples must be 'rows' or 'columns', and decimal must be '.' or ','.")
    require_choice("missing", missing, ("error", "drop", "mean"))
    grid, headings = split_header(read_grid(os.fspath(path), sheet, decimal, encoding), header, samples == "columns")
    if rows is not None:
        grid = grid.with_rows(_chosen_rows(grid, rows))
    names, numeric = column_names(headings), numeric_columns(grid)
    chosen = [index for column in _as_list(label_column) for index in _chosen_columns(grid, names, column)]
    numeric[chosen] = False
    texts = {index: list(grid.column(index)) for index in [*chosen, *np.flatnonzero(~numeric).tolist()]}
    if rows is None and grid.records:
        grid = grid.with_rows(range(count_samples(grid, numeric, list(texts.values()))))
    if columns:
        wanted = [index for column in columns for index in _chosen_columns(grid, names, column)]
        used = [index for index in dict.fromkeys(wanted) if index not in chosen]
    else:
        if grid.records:
            texts |= {index: list(grid.column(index)) for index in serial_columns(grid, headings, numeric)}
        used = [index for index in range(len(names)) if index not in texts]
    order = [index for index in dict.fromkeys([*chosen, *sorted(texts)]) if index not in used]
    return tabulate(grid, names, used, {names[index]: texts[index][: len(grid.values)] for index in order}, missing)


def tabulate(grid: Grid, names: list[str], used: list[int], labels: dict[str, list[str]], missing: str) -> Table:
    """The `used` columns of `grid`, under their `names` and with these `labels`. `missing` is as in `read_table`."""
    if not used:
        raise DataError(f"{grid.source} has no column of numbers. {NO_NUMBERS_ADVICE}")
    is_run = used == list(range(used[0], used[-1] + 1))  # Adjacent columns need no copy.
    values = grid.values[:, used[0] : used[-1] + 1] if is_run else grid.values[:, used]
    gaps = ~np.isfinite(values)
    is_empty, is_whole = np.asarray(gaps.all(axis=0)), np.asarray(~gaps.any(axis=1))
    for row in np.flatnonzero(~is_whole).tolist():
        cells = grid.row(row)
        for index in np.flatnonzero(gaps[row]).tolist():
            cell, place = cells[used[index]], f"{grid.place(row, used[index])} ({names[used[index]]})"
            if not is_missing(cell):
                hint = " If that row holds headings, give --header or --rows 2-." if row == 0 else ""
                raise DataError(
                    f"{place}: '{cell}' is not a number. Correct it, or leave it out with --columns or --rows.{hint}"
                )
            if is_empty[index]:
                raise DataError(f"{place}: every value in the column is missing. Choose the others with --columns.")
            if missing == "error":
                problem = f"the value is missing ('{cell}')" if cell else "the cell is empty"
                filling = "" if gaps[row].all() else " or --missing mean"  # Means cannot replace a whole sample.
                raise DataError(
                    f"{place}: {problem}. Give --missing drop{filling}, or leave it out with --columns or --rows."
                )
    if gaps.any() and missing == "mean":
        warn(f"Filled in {counted(int(gaps.sum()), 'missing value')} with the column's mean.")
        values = np.where(gaps, np.mean(values, axis=0, where=~gaps), values)
    elif gaps.any():
        warn(f"Left out {counted(int((~is_whole).sum()), 'sample')} with a missing value.")
        values, labels = values[is_whole], {name: list(compress(cells, is_whole)) for name, cells in labels.items()}
    return Table(values, [names[index] for index in used], labels)


def _as_list(value: str | int | Iterable[str | int] | None) -> list[str | int]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _chosen_rows(grid: Grid, rows: str | int | Iterable[str | int]) -> Sequence[int]:
    count, text = len(grid.values), ",".join(map(str, _as_list(rows)))
    if text.strip().lower() == "all":
        return range(count)
    spans = [_span(part, count) for part in text.split(",")]
    if not all(spans):
        raise OptionError(f"--rows must be all, or numbers from 1 to {count} such as 1-5,8, not '{text}'.")
    return sorted({row for span in spans for row in span})


def _chosen_columns(grid: Grid, names: list[str], column: str | int) -> list[int]:
    text = str(column).strip()
    for key, spelling in ((text, names), (text.casefold(), [name.casefold() for name in names])):
        if key in spelling:
            return [spelling.index(key)]
    if span := _span(text, len(names)):
        return list(span)
    raise DataError(
        f"{grid.source} has no column {text}. Give a number from 1 to {len(names)}, or one of {listed(names, 12)}."
    )


def _span(text: str, count: int) -> range:
    """The zero-based indices for a range such as "3", "2-5" or "2-" among `count` items. Empty if it is invalid."""
    if not (found := re.fullmatch(r"(\d{1,18})(-(\d{0,18}))?", text.replace(" ", ""))):
        return range(0)
    first, last = int(found[1]), int(found[3] or count) if found[2] else int(found[1])
    return range(first - 1, last) if first >= 1 and last <= count else range(0)
