"""The cells of an Excel workbook."""

from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from eigenfaces.errors import DataError, filtered_warnings

NumberedRows: TypeAlias = dict[int, list[str | float]]


def read_workbook(path: str, sheet: str | None) -> NumberedRows:
    """The rows of the named `sheet` in the workbook at `path`, or else of the first visible one that has numbers."""
    try:
        # Its warnings are about styles and extensions, which play no part here.
        with Path(path).open("rb") as file, filtered_warnings("ignore", module="openpyxl"):
            return _read(file, path, sheet)
    except DataError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    except Exception as error:  # Damaged bytes make the parser fail in every possible way.
        raise DataError(f"{path} is damaged, or is not an Excel workbook. Save it again as .xlsx.") from error


def _read(file: BinaryIO, path: str, sheet: str | None) -> NumberedRows:
    from openpyxl import load_workbook

    workbook = load_workbook(file, read_only=True)
    if sheet is not None and sheet not in workbook.sheetnames:
        raise DataError(f"{path} has no sheet {sheet}. Its sheets are {', '.join(workbook.sheetnames)}.")
    visible = [worksheet for worksheet in workbook.worksheets if worksheet.sheet_state == "visible"]
    first: NumberedRows = {}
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
    worksheet.reset_dimensions()  # Some programs record them wrongly.
    return list(worksheet.iter_rows())


def _cell(value: object) -> str | float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).strip()
