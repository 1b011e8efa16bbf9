"""Finding the titles and the headings above a table's samples."""

import re

import numpy as np

from eigenfaces.arrays import BoolArray
from eigenfaces.errors import DataError
from eigenfaces.tables.grid import Grid
from eigenfaces.tables.measurements import YEARS, numeric_columns
from eigenfaces.tables.numbers import is_word

NO_NUMBERS_ADVICE = "Check the separator between its cells. If each column is a sample, give --samples columns."
_LONGEST_PREAMBLE = 30  # rows; instruments write a screenful of settings above their data
_FAR = 5  # A number is an outlier if it lies this many times the column's range away from the others.
_LONG_SCALE = 6  # This many numbers are not evenly spaced by chance.
_CORNER = re.compile(r"|(sample|name|id|label|wavelength)s?([ _](id|name))?", re.IGNORECASE)  # a first heading


def split_header(grid: Grid, header: bool | None = None, transpose: bool = False) -> tuple[Grid, list[str]]:
    """The rows of `grid` below its header, and a heading or "" for each column. The options are `read_table`'s."""
    if not grid.records:
        grid = grid.transpose() if transpose else grid
        return grid, [""] * len(grid.column_numbers)
    grid = _below(grid, _title_rows(grid))
    grid = grid.with_columns(grid.filled_columns())
    grid = grid.transpose() if transpose else grid
    rows = _header_rows(grid) if header is None else range(int(header))
    body = _below(grid, rows.stop)
    columns = body.filled_columns()  # A preamble may reach further to the right than the table does.
    if not columns:
        raise DataError(f"{grid.source} has no column of numbers. {NO_NUMBERS_ADVICE}")
    levels = [_aligned(grid.row(row), body, len(columns)) for row in rows]
    return body.with_columns(columns), [" ".join(level[c] for level in levels if level[c]) for c in columns]


def column_names(headings: list[str]) -> list[str]:
    """A unique name for each column. A column with an empty heading is named after its position."""
    return unique_names([heading or f"column{position}" for position, heading in enumerate(headings, 1)])


def unique_names(names: list[str]) -> list[str]:
    """`names`, with its position added to each one that repeats an earlier one."""
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    return [name if first[name] == index else f"{name} ({index + 1})" for index, name in enumerate(names)]


def _title_rows(grid: Grid) -> int:
    """The number of title rows at the top. A title is short and has no numbers, or is a sentence split at spaces."""
    rows = [grid.row(row) for row in range(min(len(grid.values), 2 * _LONGEST_PREAMBLE))]
    width = np.median([_filled(row) for row in rows[len(rows) // 2 :]])
    for count, row in enumerate(rows):
        has_number, is_pandas_header = not np.isnan(grid.values[count]).all(), not row[0] and _filled(row) == width - 1
        is_short = _filled(row) <= width / 2 and not has_number and not is_pandas_header
        is_comment = row[0] == "#" and _filled(row) not in (width, width + 1)
        is_sentence = grid.separator == " " and (
            is_comment or (row[0] != "#" and _filled(row) > width and not has_number)
        )
        if not (is_short or is_sentence):
            return count
    return 0


def _header_rows(grid: Grid) -> range:
    """The rows of the header. It starts at the first row with a word above every numeric column, if there is one."""
    is_number = ~np.isnan(grid.values[:_LONGEST_PREAMBLE])
    numeric = numeric_columns(_below(grid, int(is_number.any(axis=1).argmax())))
    rows = [grid.row(row) for row in range(len(is_number))]
    numeric[0] &= bool(rows[0][0])  # An index needs no heading.
    over_numbers = [[cell for cell, wanted in zip(row, numeric, strict=True) if wanted] for row in rows]
    is_wordy = [any(map(is_word, cells)) and not is_number[i, numeric].any() for i, cells in enumerate(over_numbers)]
    top = next((row for row in range(len(rows)) if is_number[row, numeric].all()), len(rows))
    candidates = [row for row in range(top) if is_wordy[row]]
    if not candidates and not _has_numbers_for_headings(grid, numeric):
        return range(0)
    first = candidates[0] if candidates else 0
    for later in candidates[1:]:
        is_set_apart = grid.row_numbers[later] - grid.row_numbers[first] > later - first  # by an empty row
        is_note = is_set_apart and (_filled(rows[first]) <= 2 or grid.separator == " ")  # such as "Made by, Ann"
        first = later if is_note or not all(over_numbers[first]) else first

    # The header continues with subheadings under repeated headings, or with a row of units whose first cell is empty.
    end, repeats = first + 1, len(set(over_numbers[first])) < numeric.sum()
    for row in range(end, len(rows) - 1):
        is_unnamed, is_cycle = not rows[row][0] and bool(rows[-1][0]), 1 < len(set(rows[row][1:])) <= numeric.sum() / 2
        if row > first + 1 and not any(rows[row][1:]):  # pandas ends with a row for the name of its index.
            return range(first, row + 1)
        if not ((repeats and (is_wordy[row] or is_cycle or is_unnamed)) or (is_unnamed and is_wordy[row])):
            break
        end += 1
    return range(first, end)


def _has_numbers_for_headings(grid: Grid, numeric: BoolArray) -> bool:
    """Whether the first row holds headings such as years or wavelengths. Raises `DataError` if that is unclear."""
    columns = numeric & ~np.isnan(grid.values[0])
    first, rest = grid.values[0, columns], grid.values[1:, columns]
    steps = np.diff(first)
    if not len(steps) or not len(rest) or not ((steps > 0).all() or (steps < 0).all()):
        return False
    if _CORNER.fullmatch(grid.row(0)[0]) and grid.row(1)[0]:
        return True
    low, high, are_whole = np.fmin.reduce(rest), np.fmax.reduce(rest), not (first % 1).any()
    is_far = (np.maximum(first - high, low - first) > _FAR * (high - low)).all() and len(rest) > 1 + numeric[0]
    is_rounder = are_whole and (rest % 1 != 0).any(axis=1).all()
    are_years = are_whole and all(int(value) in YEARS for value in first)
    is_even = np.ptp(np.diff(np.vstack([first, rest[:_LONGEST_PREAMBLE]])), axis=1) <= 1e-6 * abs(steps[0])
    is_scale = len(first) > 2 and is_even[0] and is_even[1:].mean() < 0.5
    if are_years and ((high < YEARS.start) | (low > YEARS.stop)).any():
        return True
    if is_scale and (is_far or is_rounder or are_years or len(first) >= _LONG_SCALE):
        return True
    is_count = (steps == 1).all() and (are_years or (first[0] == 0 and (is_scale or is_rounder)))
    if is_far or is_count or (is_scale and len(first) > 3):
        raise DataError(
            f"{grid.source}: the numbers in the first row are unlike the others, so they may be headings. "
            "Give --header if they are, or --no-header if they are data."
        )
    return False


def _aligned(headings: list[str], body: Grid, width: int) -> list[str]:
    """Shift the `headings` so that each is above its own column of the `body`, which has `width` columns."""
    filled, is_spaced = _filled(headings), body.separator == " "
    if is_spaced and filled == width + 1 and headings[0] == "#":  # As numpy.savetxt writes it.
        return [*headings[1:], ""]
    if filled == width - 1 and all(headings[:filled]):  # R gives its row names no heading.
        names = list(body.column(0))
        if len(set(names)) == len(names) and (is_spaced or not any("." in name for name in names)):
            return ["", *headings[:-1]]
    return headings if not is_spaced or filled == width else [""] * len(headings)


def _below(grid: Grid, count: int) -> Grid:
    return grid.with_rows(range(count, len(grid.values))) if count else grid


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")
