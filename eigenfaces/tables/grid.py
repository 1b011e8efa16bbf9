"""A file's cells, before anything is known about what they mean."""

from dataclasses import dataclass, replace
from pathlib import Path

from eigenfaces.delimited import read_delimited
from eigenfaces.errors import DataError, filtered_warnings
from eigenfaces.tables.numbers import Cell


@dataclass(frozen=True)
class Grid:
    """Rows of equal length, without the empty rows and columns, and where each stood in the file."""

    rows: list[list[Cell]]
    row_numbers: list[int]
    column_numbers: list[int]
    separator: str = ""
    transposed: bool = False

    def without_first(self, count: int) -> "Grid":
        """The grid without its first `count` rows."""
        return _compact(replace(self, rows=self.rows[count:], row_numbers=self.row_numbers[count:]))

    def transpose(self) -> "Grid":
        """The grid with rows and columns swapped."""
        rows = [list(column) for column in zip(*self.rows, strict=True)]
        return Grid(rows, self.column_numbers, self.row_numbers, self.separator, not self.transposed)

    def place(self, row: int, column: int) -> str:
        """Where the cell at `row` and `column` stands in the file, in words."""
        numbers = self.row_numbers[row], self.column_numbers[column]
        return "row {}, column {}".format(*(reversed(numbers) if self.transposed else numbers))


def read_grid(path: str, sheet: str | None) -> Grid:
    """The cells of the text file or workbook at `path`. `sheet` names a worksheet."""
    suffix = Path(path).suffix.lower()
    lines: list[tuple[int, list[Cell]]]
    if suffix in (".xls", ".ods", ".numbers"):
        raise DataError(f"{path}: {suffix} files cannot be read. Save the table as .xlsx or CSV.")
    if suffix in (".xlsx", ".xlsm"):
        lines, separator = _read_workbook(path, sheet), ""
    else:
        text_lines, separator = read_delimited(path)
        lines = [(number, list(cells)) for number, cells in text_lines if not _is_comment(cells)]
    if not lines:
        raise DataError(f"{path} is empty. A table needs at least two rows of numbers.")
    width = max(len(cells) for _, cells in lines)
    if width * len(lines) > 10**6 + 20 * sum(len(cells) for _, cells in lines):
        raise DataError(f"{path} is no table: one of its rows has {width:,} cells, and most have far fewer.")
    rows = [cells + [""] * (width - len(cells)) for _, cells in lines]
    return _compact(Grid(rows, [number for number, _ in lines], list(range(1, width + 1)), separator))


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def _compact(grid: Grid) -> Grid:
    used = [column for column in range(len(grid.column_numbers)) if any(row[column] != "" for row in grid.rows)]
    if len(used) == len(grid.column_numbers):
        return grid
    rows = [[row[column] for column in used] for row in grid.rows]
    return replace(grid, rows=rows, column_numbers=[grid.column_numbers[column] for column in used])


def _read_workbook(path: str, sheet: str | None) -> list[tuple[int, list[Cell]]]:
    """The rows of the named sheet, or else of the first that has numbers."""
    from openpyxl import load_workbook

    lines: list[tuple[int, list[Cell]]] = []
    try:
        # Its warnings are about styles and extensions, which play no part here.
        with Path(path).open("rb") as file, filtered_warnings("ignore", module="openpyxl"):
            workbook = load_workbook(file, read_only=True, data_only=True)
            if sheet is not None and sheet not in workbook.sheetnames:
                raise DataError(f"{path} has no sheet {sheet}. It has {', '.join(workbook.sheetnames)}.")
            for worksheet in workbook.worksheets if sheet is None else [workbook[sheet]]:
                worksheet.reset_dimensions()  # Some programs record them wrongly.
                rows = ([_cell(value) for value in row] for row in worksheet.iter_rows(values_only=True))
                found = [(number, row) for number, row in enumerate(rows, 1) if any(cell != "" for cell in row)]
                if sum(any(isinstance(cell, float) for cell in row) for _, row in found) > 1:
                    return found
                lines = lines or found
    except DataError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    except Exception as error:  # Damaged bytes make the parser fail in every possible way.
        raise DataError(f"{path} is damaged, or is no Excel workbook. Save it again as .xlsx.") from error
    return lines


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).strip()
