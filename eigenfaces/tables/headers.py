"""What stands above a table's data: titles, and the row of headings."""

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.errors import DataError
from eigenfaces.tables.grid import Grid
from eigenfaces.tables.numbers import Cell, as_text, is_like_a_number, is_missing, parse_number

_LONGEST_PREAMBLE = 30
_FAR = 5  # A heading lies this many times a column's whole range away from it. Hardly any sample does.
_YEARS = range(1800, 2101)


def title_rows(grid: Grid, decimal: str) -> int:
    """How many rows at the top of `grid` hold no number, by this `decimal` mark, and fill at most half its width."""
    filled = [[cell for cell in row if cell != ""] for row in grid.rows[: 2 * _LONGEST_PREAMBLE]]
    width = np.median([len(row) for row in filled[len(filled) // 2 :]])
    for count, row in enumerate(filled):
        has_number = any(not np.isnan(parse_number(cell, decimal)) for cell in row)
        is_pandas_header = grid.rows[count][0] == "" and len(row) == width - 1
        if has_number or len(row) > width / 2 or is_pandas_header:
            return count
    return 0


def header_rows(grid: Grid, values: FloatArray, numeric: BoolArray, source: str) -> int:
    """How many rows of `grid` stand above the data. The last of them is the header.

    `values` are the (m, n) numbers in the cells, `numeric` marks the (n,) columns of numbers, and `source` is the file.
    """
    start, width = 0, _filled(grid.rows[-1])
    for index, row in enumerate(grid.rows[:_LONGEST_PREAMBLE]):
        is_number = ~np.isnan(values[index, numeric])
        cells = [cell for cell, wanted in zip(row, numeric, strict=True) if wanted]
        if not start and _are_headings(grid, index, values[index:, numeric], numeric, source):
            return index + 1
        if is_number.all():
            break
        is_sentence = grid.separator == " " and _filled(row) != width and np.isnan(values[index, 0])
        # Under a full header, the same word all along a row is a stand-in for values, such as "below limit".
        is_filler = (
            start and _filled(grid.rows[start - 1]) >= width == _filled(row) and len(set(cells)) == 1 < len(cells)
        )
        is_data = is_filler or all(is_missing(cell) or is_like_a_number(cell) for cell in cells)
        if is_sentence or not (is_number.any() or is_data):
            start = index + 1
    return start


def headings_of(grid: Grid, start: int) -> list[str]:
    """A heading, or "", for each column of a `grid` whose data begins at the row `start`."""
    if not start:
        return [""] * len(grid.column_numbers)
    headings = [as_text(cell) for cell in grid.rows[start - 1]]
    filled, width = _filled(headings), max(map(_filled, grid.rows[start:]), default=0)
    if grid.separator == " " and filled == width + 1 and headings[0] == "#":  # As numpy.savetxt writes it.
        return [*headings[1:], ""]
    first = [row[0] for row in grid.rows[start:]]
    are_row_names = grid.separator == " " or all(isinstance(cell, str) and "." not in cell for cell in first)
    if filled == width - 1 and all(headings[:filled]) and are_row_names and len(set(first)) == len(first):
        return ["", *headings[:-1]]  # R gives its row names no heading.
    return headings if grid.separator != " " or filled == width else [""] * len(headings)


def _are_headings(grid: Grid, row: int, values: FloatArray, numeric: BoolArray, source: str) -> bool:
    """Whether the first of these (m, n) `values` are headings, such as years, wavelengths, or pandas's 0, 1, 2."""
    corner = grid.rows[row][0]
    if not numeric.any():
        return False
    has_corner = not numeric[0] or np.isnan(values[0, 0])  # a heading for the names or the numbers of the rows
    if np.isnan(values[0, [0, -1]]).any():  # There may be a word above the labels, at either end.
        values = values[:, ~np.isnan(values[0])]
    first, rest = values[0], values[1:][~np.isnan(values[1:]).all(axis=1)]
    steps = np.diff(first)
    if not len(steps) or not len(rest) or not ((steps > 0).all() or (steps < 0).all()) or np.isnan(rest).all(0).any():
        return False
    are_whole, low, high = not (first % 1).any(), np.nanmin(rest, axis=0), np.nanmax(rest, axis=0)
    if corner == "" and grid.cell(row + 1, 0) != "":
        return True
    if are_whole and all(value in _YEARS for value in first[[0, -1]].astype(int)):
        return bool((high < _YEARS.start).any() or (low > _YEARS.stop).any())
    is_scale = len(steps) > 1 and np.ptp(steps) <= 1e-6 * abs(steps[0]) and np.ptp(np.diff(rest[:50]), axis=1).all()
    if is_scale and (len(steps) >= 5 or (are_whole and (rest % 1 != 0).any(axis=1).all())):
        return True
    if len(rest) < 2 or not (np.maximum(first - high, low - first) > _FAR * (high - low)).all():
        return False
    if has_corner or (are_whole and (rest % 1 != 0).any(axis=1).all()):
        return True
    if len(rest) < 3:
        return False
    raise DataError(
        f"{source}: the numbers in the first row are unlike all the others, so they may be headings. "
        "Give --header or --no-header."
    )


def _filled(row: list[Cell] | list[str]) -> int:
    return len(row) - row.count("")
