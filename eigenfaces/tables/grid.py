"""A file's cells, before anything is known about what they mean."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.errors import DataError, OptionError
from eigenfaces.storage.delimited import cut_text, decoded, read_bytes
from eigenfaces.tables.bulk import Bulk, read_bulk
from eigenfaces.tables.numbers import Cell, parse_numbers
from eigenfaces.tables.workbook import NumberedRows, read_workbook

# The start of a large file, which shows its form, is at least so many bytes and lines.
_START_BYTES = 2**16
_START_LINES = 5
_LARGE_BYTES = 2**19  # Below this, starting Arrow takes longer than it saves.


@dataclass(frozen=True)
class Grid:
    """Rows of equal length, without the empty rows and columns, and where each stood in the file.

    Of a large file only the first are in `rows`, and the others in `bulk`.
    """

    rows: list[list[Cell]]
    row_numbers: Sequence[int]
    column_numbers: Sequence[int]
    separator: str = ""
    transposed: bool = False
    bulk: Bulk | None = None

    def without_first(self, count: int) -> "Grid":
        """The grid without its first `count` rows."""
        return _compact(replace(self, rows=self.rows[count:], row_numbers=self.row_numbers[count:]))

    def transpose(self) -> "Grid":
        """The grid with rows and columns swapped."""
        rows = [self.column(column) for column in range(len(self.column_numbers))]
        return Grid(rows, self.column_numbers, self.row_numbers, self.separator, not self.transposed)

    def cell(self, row: int, column: int) -> Cell:
        """The cell at `row` and `column`."""
        if self.bulk and row >= len(self.rows):
            return self.bulk.cell(row - len(self.rows), column)
        return self.rows[row][column]

    def column(self, column: int) -> list[Cell]:
        """The cells of one `column`."""
        return [row[column] for row in self.rows] + (self.bulk.cells(column) if self.bulk else [])

    def numbers(self, decimal: str) -> FloatArray:
        """The (rows, columns) values of the cells with this `decimal` mark, and NaN for those that are no numbers."""
        values = np.empty((len(self.row_numbers), len(self.column_numbers)), order="F")
        for index, row in enumerate(self.rows):
            values[index] = parse_numbers(row, decimal)
        if self.bulk:
            self.bulk.parse_into(values[len(self.rows) :], decimal)
        return values

    def place(self, row: int, column: int) -> str:
        """Where the cell at `row` and `column` stands in the file, in words."""
        numbers = self.row_numbers[row], self.column_numbers[column]
        return "row {}, column {}".format(*(reversed(numbers) if self.transposed else numbers))


def read_grid(path: str, sheet: str | None, encoding: str | None) -> Grid:
    """The cells of the text file or workbook at `path`. `sheet` names a worksheet, and `encoding` is that of text."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise DataError(f"{path}: {suffix} files cannot be read. Save the table as .xlsx or CSV.")
    if suffix in (".xlsx", ".xlsm"):
        return _compact(_grid(read_workbook(path, sheet), "", path))
    if sheet is not None:
        raise OptionError(f"{path} is text, and has no sheets. Leave out --sheet.")
    content = read_bytes(path)
    return _compact(_large_text(content, path, encoding) or _text(decoded(content, path, encoding)[0], path))


def _text(text: str, path: str) -> Grid:
    lines, separator = cut_text(text, path)
    is_comment = [cells[0].startswith("#") and not any(cells[1:]) for _, cells in lines]
    kept: NumberedRows = [(n, list(cells)) for (n, cells), skip in zip(lines, is_comment, strict=True) if not skip]
    return _grid(kept, separator, path)


def _large_text(content: bytes, path: str, encoding: str | None) -> Grid | None:
    """The grid of a large file whose later lines are all like its first, or else None."""
    file = io.BytesIO(content)
    first = file.readlines(_START_BYTES) + [file.readline() for _ in range(_START_LINES)]
    start, end = file.tell(), len(content) - 1024 + len(content[-1024:].rstrip(b"\r\n\x1a"))
    if end - start < _LARGE_BYTES or b"\0" in first[0]:  # In UTF-16 a line does not end at a byte.
        return None
    try:
        text, encoding = decoded(content[:start], path, encoding)
        grid = _text(text, path)
    except DataError:  # The start may have been cut inside a quoted cell.
        return None
    body, count = memoryview(content)[start:end], content.count(b"\n", start, end) + 1
    if grid.separator == " ":
        body = memoryview(b"\n".join(b" ".join(line.split()) for line in bytes(body).split(b"\n")))
    width = len(
        next(
            csv.reader(
                [text.rstrip("\r\n").rpartition("\n")[2].strip(" ")], delimiter=grid.separator, skipinitialspace=True
            ),
            [],
        )
    )
    bulk = read_bulk(body, count, width, grid.separator, encoding)
    if bulk is None or width > len(grid.column_numbers):
        return None
    bulk = replace(bulk, columns=bulk.columns + [None] * (len(grid.column_numbers) - width))
    return replace(grid, row_numbers=[*grid.row_numbers, *range(len(first) + 1, len(first) + 1 + count)], bulk=bulk)


def _grid(lines: NumberedRows, separator: str, path: str) -> Grid:
    if not lines:
        raise DataError(f"{path} is empty. A table needs at least two rows of numbers.")
    width = max(len(cells) for _, cells in lines)
    if width * len(lines) > 10**6 + 20 * sum(len(cells) for _, cells in lines):
        raise DataError(f"{path} is no table: one of its rows has {width:,} cells, and most have far fewer.")
    rows = [cells + [""] * (width - len(cells)) for _, cells in lines]
    return Grid(rows, [number for number, _ in lines], range(1, width + 1), separator)


def _compact(grid: Grid) -> Grid:
    columns = range(len(grid.column_numbers))
    used = [c for c in columns if any(row[c] != "" for row in grid.rows) or (grid.bulk and any(grid.bulk.cells(c)))]
    if len(used) == len(columns):
        return grid
    return replace(
        grid,
        rows=[[row[column] for column in used] for row in grid.rows],
        column_numbers=[grid.column_numbers[column] for column in used],
        bulk=grid.bulk and replace(grid.bulk, columns=[grid.bulk.columns[column] for column in used]),
    )
