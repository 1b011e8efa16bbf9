"""The body of a large text table, cut and parsed by Apache Arrow once its first lines have shown its form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.blocks import ordered_map, spans
from eigenfaces.tables.numbers import Cell, parse_numbers

_LINES_A_BLOCK = 256  # Each block has a cost for every column, so a wide table needs large ones.
_COLUMNS_AT_ONCE = 8


@dataclass(frozen=True)
class Bulk:
    """`length` rows of text, as an Arrow array for each of the `columns`. None stands for an empty column."""

    columns: list[Any]
    length: int

    def cells(self, column: int) -> list[Cell]:
        """The cells of one `column`."""
        if self.columns[column] is None:
            return [""] * self.length
        return [cell.strip() for cell in self.columns[column].to_pylist()]

    def cell(self, row: int, column: int) -> Cell:
        """The cell at `row` and `column`."""
        return "" if self.columns[column] is None else self.columns[column][row].as_py().strip()

    def parse_into(self, values: FloatArray, decimal: str) -> None:
        """Fill the (length, n) `values` with the numbers, or NaN, for this `decimal` mark."""

        def parse(columns: slice) -> None:
            for column in range(columns.start, columns.stop):
                values[:, column] = self._numbers(column, decimal)

        list(ordered_map(parse, spans(len(self.columns), max(_COLUMNS_AT_ONCE, len(self.columns) // 64))))

    def _numbers(self, column: int, decimal: str) -> FloatArray:
        import pyarrow as pa

        if (texts := self.columns[column]) is not None:
            if decimal == ",":  # Arrow knows only the point. One that was there marks thousands, and must stop it.
                import pyarrow.compute as pc

                texts = pc.replace_substring(pc.replace_substring(texts, ".", "_"), ",", ".")
            try:
                return np.concatenate([np.from_dlpack(chunk) for chunk in texts.cast(pa.float64()).chunks])
            except pa.ArrowInvalid:
                pass  # Something in it is not a plain number, so it is read as any small table's cells are.
        return parse_numbers(self.cells(column), decimal)


def read_bulk(content: memoryview, lines: int, width: int, separator: str, encoding: str) -> Bulk | None:
    """So many `lines` of `content`, or None unless each of them has `width` cells."""
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(width)))
    block_size = int(np.clip(_LINES_A_BLOCK * len(content) // lines, 2**22, 2**28))
    try:
        table = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(column_names=names, encoding=encoding, block_size=block_size),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    return Bulk(table.columns, lines) if table.num_rows == lines else None
