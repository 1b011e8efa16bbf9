"""Reading the cells of a text file, a workbook or an array file, before deciding what they mean."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.errors import DataError, OptionError, filtered_warnings
from eigenfaces.storage.delimited import MASK, cells_of, read_records, record_of
from eigenfaces.storage.stored import ARRAY_SUFFIXES, read_arrays
from eigenfaces.tables.numbers import as_text, find_decimal_mark, parse_records

_NumberedRows: TypeAlias = dict[int, list[str | float]]  # the cells of a worksheet, by row number


@dataclass(frozen=True)
class Grid:
    """The (m, n) cells of the file `source`, with their row and column numbers in that file."""

    source: str
    values: FloatArray  # (m, n), with NaN for the cells that are not numbers
    row_numbers: Sequence[int]
    column_numbers: Sequence[int]
    records: Sequence[str] = ()  # the text of each row; an array file has none
    separator: str = "\t"
    fields: Sequence[int] = ()  # the position of each column within a record
    transposed: bool = False

    def row(self, row: int) -> list[str]:
        """The cells of one `row`."""
        if not self.records:
            return list(map(as_text, self.values[row].tolist()))
        cells = cells_of(self.records[row], self.separator)
        return [cells[field] for field in self.fields]

    def column(self, column: int) -> Iterator[str]:
        """The cells of one `column`. For speed, each record is split only as far as needed, from its nearer end."""
        if not self.records:
            return map(as_text, self.values[:, column].tolist())
        mark, before = self.separator, self.fields[column]
        if before < (after := self.records[0].count(mark) - before):
            return (record.split(mark, before + 1)[before].replace(MASK, mark).strip() for record in self.records)
        return (record.rsplit(mark, after + 1)[-1 - after].replace(MASK, mark).strip() for record in self.records)

    def with_rows(self, rows: Sequence[int]) -> "Grid":
        """The grid with only these `rows`."""
        if isinstance(rows, range):  # A slice needs no copy of the numbers.
            run = slice(rows.start, rows.stop)
            return replace(self, values=self.values[run], row_numbers=self.row_numbers[run], records=self.records[run])
        numbers, records = [self.row_numbers[row] for row in rows], [self.records[row] for row in rows if self.records]
        return replace(self, values=self.values[list(rows)], row_numbers=numbers, records=records)

    def filled_columns(self) -> list[int]:
        """The indices of the columns that are not empty."""
        return [c for c in range(self.values.shape[1]) if np.isfinite(self.values[-1:, c]).any() or any(self.column(c))]

    def with_columns(self, columns: list[int]) -> "Grid":
        """The grid with only these `columns`."""
        if len(columns) == len(self.column_numbers):
            return self
        numbers, fields = ([each[column] for column in columns] for each in (self.column_numbers, self.fields))
        return replace(self, values=self.values[:, columns], column_numbers=numbers, fields=fields)

    def transpose(self) -> "Grid":
        """The grid with rows and columns swapped."""
        columns = zip(*map(self.row, range(len(self.records))), strict=True)
        records = [record_of(cells, "\t") for cells in columns]
        fields = range(len(self.values))
        return Grid(self.source, self.values.T, self.column_numbers, self.row_numbers, records, "\t", fields, True)

    def place(self, row: int, column: int) -> str:
        """The position in the file of the cell at `row` and `column`, for an error message."""
        numbers = self.row_numbers[row], self.column_numbers[column]
        return "{}, row {}, column {}".format(self.source, *(reversed(numbers) if self.transposed else numbers))


def read_grid(path: str, sheet: str | None = None, decimal: str | None = None, encoding: str | None = None) -> Grid:
    """The cells of the text file, workbook or array file at `path`. The options are those of `read_table`."""
    suffix = Path(path).suffix.lower()
    if suffix in ARRAY_SUFFIXES:
        return _read_matrix(path, sheet)
    if suffix in (".xlsx", ".xlsm"):
        rows, separator = _read_workbook(path, sheet), "\t"
        texts = [record_of((cell if isinstance(cell, str) else "" for cell in row), "\t") for row in rows.values()]
        mark = decimal = decimal or find_decimal_mark(texts, separator, path)
        records = {
            number: record_of((c if isinstance(c, str) else as_text(c).replace(".", mark) for c in row), separator)
            for number, row in rows.items()
        }
    else:
        if suffix in (".xls", ".ods", ".numbers") and not _is_plain_text(path):
            raise DataError(f"{path}: {suffix} workbooks cannot be read. Save the table as .xlsx or CSV.")
        if sheet is not None:
            raise OptionError(f"{path} is a text file, so it has no sheets. Leave out --sheet.")
        records, separator = read_records(path, encoding)
        for number in [number for number, text in records.items() if text[0] == "#"]:
            if not any(cells_of(records[number], separator)[1:]):  # The line is a comment.
                del records[number]
    if not records:
        raise DataError(f"{path} is empty. A table needs at least two rows of numbers.")
    widths = [record.count(separator) + 1 for record in records.values()]
    width = max(widths)
    if width * len(widths) > 10**6 + 20 * sum(widths):  # Padding the short rows would take all the memory.
        raise DataError(f"{path} is not a table: one of its rows has {width:,} cells, and most have far fewer.")
    padded = list(records.values())
    if min(widths) < width:
        padded = [record + separator * (width - own) for record, own in zip(padded, widths, strict=True)]
    values = parse_records(padded, separator, decimal or find_decimal_mark(padded, separator, path))
    return Grid(path, values, list(records), range(1, width + 1), padded, separator, range(width))


def _is_plain_text(path: str) -> bool:
    """Whether the file is text. Many programs give the suffix .xls to text files, and some to web pages."""
    with suppress(OSError), Path(path).open("rb") as file:
        return not file.read(64).lstrip(b"\xef\xbb\xbf \r\n").startswith((b"\xd0\xcf\x11\xe0", b"PK\3\4", b"<"))
    return True  # Reading it will say what is wrong.


def _read_matrix(path: str, name: str | None) -> Grid:
    arrays = {key: value for key, value in read_arrays(path).items() if value.dtype.kind in "biuf" and value.ndim == 2}
    wide = [key for key, value in arrays.items() if min(value.shape) > 1] or list(arrays)
    keys = [name] if name else [key for key in wide if key.lower() in ("x", "data", "fea")] or wide
    if len(keys) != 1 or keys[0] not in arrays:
        choice = f"Choose one of {', '.join(arrays)} with --sheet." if arrays else "Save a 2-D array of numbers."
        raise DataError(f"{path} does not hold exactly one table of numbers. {choice}")
    values = arrays[keys[0]].astype(np.float64)
    return Grid(path, values, range(1, len(values) + 1), range(1, values.shape[1] + 1))


def _read_workbook(path: str, sheet: str | None) -> _NumberedRows:
    """The rows of the named `sheet` in the workbook at `path`, or else of the first visible one that has numbers."""
    try:
        # openpyxl warns about styles and extensions, which do not affect the values.
        with Path(path).open("rb") as file, filtered_warnings("ignore", module="openpyxl"):
            return _read_sheet(file, path, sheet)
    except DataError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    except Exception as error:  # Damaged bytes make the parser fail in every possible way.
        raise DataError(f"{path} is damaged, or is not an Excel workbook. Save it again as .xlsx.") from error


def _read_sheet(file: BinaryIO, path: str, sheet: str | None) -> _NumberedRows:
    from openpyxl import load_workbook

    workbook = load_workbook(file, read_only=True)
    if sheet is not None and sheet not in workbook.sheetnames:
        raise DataError(f"{path} has no sheet {sheet}. Its sheets are {', '.join(workbook.sheetnames)}.")
    visible = [worksheet for worksheet in workbook.worksheets if worksheet.sheet_state == "visible"]
    first: _NumberedRows = {}
    for worksheet in visible if sheet is None else [workbook[sheet]]:
        rows = _rows(worksheet)
        if formulas := [cell for row in rows for cell in row if cell.data_type == "f"]:
            rows = _rows(load_workbook(file, read_only=True, data_only=True)[worksheet.title])
        for formula in formulas:
            if (result := rows[formula.row - 1][formula.column - 1]).value is None and result.data_type != "str":
                raise DataError(
                    f"{path}, cell {formula.coordinate}: the formula has no stored value. "
                    "Open the workbook in a spreadsheet program, and save it again."
                )
        cells = ([_cell(cell.value) for cell in row] for row in rows)
        found = {number: row for number, row in enumerate(cells, 1) if any(cell != "" for cell in row)}
        if sum(any(isinstance(cell, float) for cell in row) for row in found.values()) > 1:
            return found
        first = first or found
    return first


def _rows(worksheet: Any) -> list[Any]:
    worksheet.reset_dimensions()  # Some programs store the wrong size for a sheet.
    return list(worksheet.iter_rows())


def _cell(value: object) -> str | float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).strip()
