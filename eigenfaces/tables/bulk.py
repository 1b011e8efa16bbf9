"""The numbers in all the records of a table. Plain ones are parsed in bulk, to the same values, since it is quicker."""

import io
import re
from itertools import compress, groupby

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.storage.delimited import cells_of
from eigenfaces.tables.numbers import parse_number

_FEWEST_CELLS = 100_000  # Fewer are parsed one by one in the time that it takes to import SciPy.
_BLOCK_CELLS = 100_000  # the quickest of 30,000 to 720,000 on a table of 200,000 × 30


def parse_records(records: list[str], separator: str, decimal: str) -> FloatArray:
    """The (m, n) values of m `records` of n cells each, with NaN for the cells that are no numbers."""
    width = records[0].count(separator) + 1
    values, step = np.empty((len(records), width)), max(1, _BLOCK_CELLS // width)
    run = _longest_run(records, separator, decimal) if values.size >= _FEWEST_CELLS else []
    for start in range(0, len(records), step):
        block, texts = values[start : start + step], records[start : start + step]
        is_left = ~_fill(block, texts, run, separator, decimal) if run else np.ones(len(texts), bool)
        cells = [cell for text in compress(texts, is_left.tolist()) for cell in text.split(separator)]
        block[is_left] = _one_by_one(cells, separator, decimal).reshape(-1, width)
    return values


def _one_by_one(cells: list[str], separator: str, decimal: str) -> FloatArray:
    values = {cell: parse_number(cells_of(cell, separator)[0], decimal) for cell in set(cells)}
    return np.fromiter(map(values.get, cells), float)


def _longest_run(records: list[str], separator: str, decimal: str) -> list[int]:
    """The most columns in a row that hold numbers, judged by two of the `records`, since one may have gaps."""
    rows = [_one_by_one(records[at].split(separator), separator, decimal) for at in (len(records) // 2, -1)]
    is_number = np.asarray(np.isfinite(rows).any(axis=0))
    runs = [list(run) for numeric, run in groupby(range(len(is_number)), is_number.item) if numeric]
    return max(runs, key=len, default=[])


def _fill(values: FloatArray, records: list[str], run: list[int], separator: str, decimal: str) -> BoolArray:
    """Fill the rows of `values` whose `records` have only plain numbers in that `run` of columns, and say which."""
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
    as 3. So each cell goes in as a complex number with the imaginary part NaN, which comes out as NaN only if nothing
    stands between the real part and the end of the cell.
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
