"""Numbers as people write them: 1,5 and 1.234,5 as well as 1,234.5, −3 and 12%."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.errors import DataError

Cell: TypeAlias = str | float

_MISSING = {"", "-", "--", "?", ".", "na", "n/a", "nan", "null", "none", "inf", "-inf", "#n/a", "#div/0!", "#value!"}
_DRESSING = str.maketrans(
    {"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'"} | dict.fromkeys("$€£¥")
)


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = re.compile(r"[0-9.eE+-]*")
_ENOUGH_VOTES = 1000


def as_text(cell: Cell) -> str:
    """The `cell` as a label or a heading."""
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def is_missing(cell: Cell) -> bool:
    """Whether `cell` is empty, or holds a usual sign for a missing value."""
    return isinstance(cell, str) and cell.casefold() in _MISSING


def parse_number(cell: Cell, decimal: str) -> float:
    """The cell's value, or NaN if it is no number with that decimal mark."""
    if not isinstance(cell, str):
        return cell
    if not _PATTERNS[decimal].fullmatch(cell):
        plain = cell.translate(_DRESSING).strip().removeprefix("'")
        if plain.endswith("%") and plain.count("%") == 1:
            return parse_number(plain[:-1].strip(), decimal) / 100
        if negative := re.fullmatch(r"\(([\d., ]+)\)|([\d., ]+)-", plain):  # As accountants write it.
            return -parse_number(negative[1] or negative[2], decimal)
        if not _PATTERNS[decimal].fullmatch(cell := plain):
            return math.nan
    for mark in ("," if decimal == "." else ".", " ", "'"):
        cell = cell.replace(mark, "")
    return float(cell.replace(",", "."))


def parse_numbers(cells: Sequence[Cell], decimal: str) -> FloatArray:
    """The (n,) values of n `cells`, as `parse_number` finds them. It is quick where they are plain, or repeat."""
    if decimal == "." and all(isinstance(cell, str) for cell in cells) and _PLAIN.fullmatch("".join(map(str, cells))):
        with suppress(ValueError):
            return np.array(cells, float)
    values = {cell: parse_number(cell, decimal) for cell in set(cells)}
    return np.array([values[cell] for cell in cells], float)


def is_like_a_number(cell: Cell) -> bool:
    """Whether `cell` is meant for a value, though it may be none that can be used, such as <0.1 or 3-4."""
    return not isinstance(cell, str) or (any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell)))


def find_decimal_mark(rows: Sequence[Sequence[Cell]], separator: str, source: str) -> str:
    """The mark that more of the cells in `rows` need. Where 1,234 or 1.234 could be either, ask."""
    votes = {".": 0, ",": 0}
    either: dict[str, tuple[str, int]] = {}  # for each mark, a cell that it leaves in doubt, and its column
    marked = ((c, cell) for row in rows for c, cell in enumerate(row) if isinstance(cell, str) and {*".,"} & {*cell})
    for column, cell in marked:
        fitting = [mark for mark in votes if not math.isnan(parse_number(cell, mark))]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
        elif fitting:
            either.setdefault("," if "," in cell else ".", (cell, column))
        if sum(votes.values()) > _ENOUGH_VOTES:
            break
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # Spreadsheets separate by semicolons where the comma is their decimal mark, and by commas where the point is.
    usual = "," if separator == ";" else "."
    for mark, (cell, column) in either.items():
        beside_whole = separator != "," and any(str(row[column]).isdecimal() for row in rows[1:])  # 12.345 over 987
        if mark != usual or (mark == "." and beside_whole):
            raise DataError(
                f"{source}: the mark in {cell} may be a decimal one or not. Give --decimal , or --decimal ."
            )
    return usual if either else "."
