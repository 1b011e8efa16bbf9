"""Numbers as people write them: 1,5 and 1.234,5 as well as 1,234.5, −3 and 12%."""

import math
import re
from collections.abc import Iterable
from typing import TypeAlias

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


def find_decimal_mark(cells: Iterable[Cell], separator: str, source: str) -> str:
    """The mark that more cells need. Where 1,234 could be either, ask."""
    votes = {".": 0, ",": 0}
    either = ""
    for cell in cells:
        if isinstance(cell, str) and ("," in cell or "." in cell):
            fitting = [mark for mark in votes if not math.isnan(parse_number(cell, mark))]
            if len(fitting) == 1:
                votes[fitting[0]] += 1
            elif fitting and "," in cell:
                either = either or cell
        if sum(votes.values()) > 1000:
            break
    if either and not any(votes.values()):
        if separator == ";":  # Spreadsheets use semicolons because the comma is their decimal mark.
            return ","
        raise DataError(
            f"{source}: the comma in {either} may be a decimal mark or not. Give --decimal , or --decimal ."
        )
    return max(votes, key=votes.__getitem__)
