"""Parsing numbers as people write them, such as 1,5 or 1.234,5 or 1,234.5 or −3 or 12%."""

import io
import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import compress, groupby

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.errors import DataError
from eigenfaces.storage.delimited import MASK, cells_of

_MISSING = {"", "-", "--", "?", ".", "na", "n/a", "nan", "null", "none", "inf", "-inf", "#n/a", "#div/0!", "#value!"}
_PLAIN_CHARACTERS = str.maketrans(
    {"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'"} | dict.fromkeys("$€£¥")
)


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_BOUND = re.compile(r"[<>≤≥]=? ?[+-]?[\d.,]+")
_SHAPE = str.maketrans("23456789", "11111111")  # Numbers with the same pattern of digits allow the same decimal marks.
_ENOUGH_VOTES = 1000  # far more than the titles, dates and version numbers that may vote wrongly
_FEWEST_CELLS = 100_000  # Fewer cells are parsed one by one, which is faster than importing SciPy.
_BLOCK_CELLS = 100_000  # the fastest block size from 30,000 to 720,000, on a table of 200,000 × 30


def as_text(number: float) -> str:
    """The `number` as a label or a heading."""
    return repr(number).removesuffix(".0")


def is_missing(cell: str) -> bool:
    """Whether `cell` is empty, or holds a usual sign for a missing value."""
    return cell.casefold() in _MISSING


def is_word(cell: str) -> bool:
    """Whether a `cell` that is not a number could be a name. Cells such as NA and <0.1 are values, not names."""
    return not is_missing(cell) and not _BOUND.fullmatch(cell)


def parse_number(cell: str, decimal: str) -> float:
    """The value of the `cell`, or NaN if it is not a number with this `decimal` mark."""
    if cell[:1].isalpha():
        return math.nan
    if not _PATTERNS[decimal].fullmatch(cell):
        plain = cell.translate(_PLAIN_CHARACTERS).strip().removeprefix("'")
        if plain.endswith("%") and plain.count("%") == 1:
            return parse_number(plain[:-1].strip(), decimal) / 100
        if negative := re.fullmatch(r"\(([\d., ]+)\)|([\d., ]+)-", plain):  # Accountants write −5 as (5) or 5-.
            return -parse_number(negative[1] or negative[2], decimal)
        if not _PATTERNS[decimal].fullmatch(cell := plain):
            return math.nan
    for mark in ("," if decimal == "." else ".", " ", "'"):
        cell = cell.replace(mark, "")
    return float(cell.replace(",", "."))


def find_decimal_mark(records: list[str], separator: str, source: str) -> str:
    """The decimal mark that most cells in the `records` need. Raises `DataError` if cells like 1,234 leave it open."""
    fitting = cache(lambda shape: [mark for mark in ".," if not math.isnan(parse_number(shape, mark))])
    votes: Counter[str] = Counter()
    ambiguous: dict[tuple[str, int], str] = {}  # an ambiguous record for each mark and column

    def shapes(record: str) -> Iterable[tuple[int, str]]:
        return enumerate(cells_of(record.translate(_SHAPE), separator))

    if separator == "," and not any(MASK in record for record in records):  # No cell holds a comma.
        return "."
    for record in records:
        for column, shape in shapes(record) if "." in record or "," in record or MASK in record else ():
            if len(marks := fitting(shape)) == 1:
                votes[marks[0]] += 1
            elif marks and ("." in shape or "," in shape):
                ambiguous.setdefault(("," if "," in shape else ".", column), record)
        if votes.total() > _ENOUGH_VOTES:
            break
    if votes:
        return max(".,", key=votes.__getitem__)
    # Spreadsheets separate by semicolons where the comma is their decimal mark, and by commas where the point is.
    usual = "," if separator == ";" else "."
    whole = {c for record in records[1:] for c, shape in shapes(record) if shape.isdecimal()} if ambiguous else ()
    for (mark, column), record in ambiguous.items():
        if mark != usual or (mark == "." and separator != "," and column in whole):  # 12.345 near 987
            cell = cells_of(record, separator)[column]
            raise DataError(
                f"{source}: the mark in {cell} may be a decimal mark or a thousands separator. "
                'Say which mark is the decimal one, with --decimal "," or --decimal ".".'
            )
    return usual if ambiguous else "."


def parse_records(records: list[str], separator: str, decimal: str) -> FloatArray:
    """The (m, n) values of m `records`, or NaN where there is none. Plain numbers are parsed in bulk, for speed."""
    width = records[0].count(separator) + 1
    values, step = np.empty((len(records), width)), max(1, _BLOCK_CELLS // width)
    run = _longest_run(records, separator, decimal) if values.size >= _FEWEST_CELLS else []
    for start in range(0, len(records), step):
        block, texts = values[start : start + step], records[start : start + step]
        is_unparsed = ~_fill_in_bulk(block, texts, run, separator, decimal) if run else np.ones(len(texts), bool)
        cells = [cell for text in compress(texts, is_unparsed.tolist()) for cell in text.split(separator)]
        block[is_unparsed] = _one_by_one(cells, separator, decimal).reshape(-1, width)
    return values


def _one_by_one(cells: list[str], separator: str, decimal: str) -> FloatArray:
    values = {cell: parse_number(cells_of(cell, separator)[0], decimal) for cell in set(cells)}
    return np.fromiter(map(values.get, cells), float)


def _longest_run(records: list[str], separator: str, decimal: str) -> list[int]:
    """The longest run of adjacent numeric columns. Two `records` are checked, since one may have gaps."""
    rows = [_one_by_one(records[at].split(separator), separator, decimal) for at in (len(records) // 2, -1)]
    is_number = np.asarray(np.isfinite(rows).any(axis=0))
    runs = [list(run) for numeric, run in groupby(range(len(is_number)), is_number.item) if numeric]
    return max(runs, key=len, default=[])


def _fill_in_bulk(values: FloatArray, records: list[str], run: list[int], separator: str, decimal: str) -> BoolArray:
    """Fill the rows of `values` whose `records` have only plain numbers in the `run`, and return a mask of them."""
    left, right = run[0], values.shape[1] - run[-1] - 1
    if left:
        sides = [cell for record in records for cell in record.split(separator, left)]
        records = sides[left :: left + 1]
        del sides[left :: left + 1]
        values[:, :left] = _one_by_one(sides, separator, decimal).reshape(-1, left)
    if right:
        sides = [cell for record in records for cell in record.rsplit(separator, right)]
        records = sides[:: right + 1]
        del sides[:: right + 1]
        values[:, -right:] = _one_by_one(sides, separator, decimal).reshape(-1, right)
    if (numbers := _parse_plain(records, separator, decimal)) is not None:
        values[:, left : left + len(run)] = numbers
        return np.ones(len(records), bool)
    plain = re.compile(rf"(?: ?-?[0-9]++(?:[{decimal}][0-9]*+)?+(?:[eE][+-]?[0-9]++)?+{re.escape(separator)})++")
    is_plain = np.array([bool(plain.fullmatch(record + separator)) for record in records])
    if (numbers := _parse_plain(list(compress(records, is_plain)), separator, decimal)) is None:
        return np.zeros(len(records), bool)
    values[is_plain, left : left + len(run)] = numbers
    return is_plain


def _parse_plain(records: list[str], separator: str, decimal: str) -> FloatArray | None:
    """The (m, n) numbers in the `records`, or None unless every cell is a plain number.

    SciPy's reader for Matrix Market files is exact, and four times as fast as `numpy.loadtxt`. But it would read 3-4
    as 3. To detect that, each cell is passed as a complex number with the imaginary part NaN. That part is read as NaN
    only if the real part used up the whole cell.
    """
    from scipy.io import mmread

    text = separator.join([*records, ""]).encode()
    if not records or text.translate(None, f"0123456789eE+- {decimal}{separator}".encode()):
        return None
    header = f"%%MatrixMarket matrix array complex general\n{records[0].count(separator) + 1} {len(records)}\n"
    try:
        numbers = mmread(io.BytesIO(header.encode() + text.replace(separator.encode(), b" nan\n").replace(b",", b".")))
    except ValueError:
        return None
    return numbers.real.T if np.isnan(numbers.imag).all() else None
