"""Numbers as people write them: 1,5 and 1.234,5 as well as 1,234.5, −3 and 12%."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from eigenfaces.errors import DataError
from eigenfaces.storage.delimited import MASK, cells_of

_MISSING = {"", "-", "--", "?", ".", "na", "n/a", "nan", "null", "none", "inf", "-inf", "#n/a", "#div/0!", "#value!"}
_DRESSING = str.maketrans(
    {"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'"} | dict.fromkeys("$€£¥")
)


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_BOUND = re.compile(r"[<>≤≥]=? ?[+-]?[\d.,]+")
_SHAPE = str.maketrans("23456789", "11111111")  # Which marks fit a number depends only on where its digits and 0s are.
_ENOUGH_VOTES = 1000  # far more than the titles, dates and version numbers that may vote wrongly


def as_text(number: float) -> str:
    """The `number` as a label or a heading."""
    return repr(number).removesuffix(".0")


def is_missing(cell: str) -> bool:
    """Whether `cell` is empty, or holds a usual sign for a missing value."""
    return cell.casefold() in _MISSING


def is_word(cell: str) -> bool:
    """Whether a `cell` that holds no number could be a name. NA and <0.1 stand for values."""
    return not is_missing(cell) and not _BOUND.fullmatch(cell)


def parse_number(cell: str, decimal: str) -> float:
    """The cell's value, or NaN if it is no number with that decimal mark."""
    if cell[:1].isalpha():
        return math.nan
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


def find_decimal_mark(records: list[str], separator: str, source: str) -> str:
    """The mark that more of the cells in the `records` need. Where 1,234 or 1.234 could be either, ask."""
    fitting = cache(lambda shape: [mark for mark in ".," if not math.isnan(parse_number(shape, mark))])
    votes: Counter[str] = Counter()
    either: dict[tuple[str, int], str] = {}  # for a mark and a column, a record in which it could be either

    def shapes(record: str) -> Iterable[tuple[int, str]]:
        return enumerate(cells_of(record.translate(_SHAPE), separator))

    if separator == "," and not any(MASK in record for record in records):  # No cell holds a comma.
        return "."
    for record in records:
        for column, shape in shapes(record) if "." in record or "," in record or MASK in record else ():
            if len(marks := fitting(shape)) == 1:
                votes[marks[0]] += 1
            elif marks and ("." in shape or "," in shape):
                either.setdefault(("," if "," in shape else ".", column), record)
        if votes.total() > _ENOUGH_VOTES:
            break
    if votes:
        return max(".,", key=votes.__getitem__)
    # Spreadsheets separate by semicolons where the comma is their decimal mark, and by commas where the point is.
    usual = "," if separator == ";" else "."
    whole = {c for record in records[1:] for c, shape in shapes(record) if shape.isdecimal()} if either else ()
    for (mark, column), record in either.items():
        if mark != usual or (mark == "." and separator != "," and column in whole):  # 12.345 over 987
            cell = cells_of(record, separator)[column]
            raise DataError(
                f"{source}: the mark in {cell} may be a decimal mark or a thousands separator. "
                'Say which mark is the decimal one, with --decimal "," or --decimal ".".'
            )
    return usual if either else "."
