"""Delimited text: read as people and spreadsheets save it, and written so that text stays text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from eigenfaces.errors import DataError
from eigenfaces.files import PathLike
from eigenfaces.marks import replacing_with_receipt

LARGEST_FILE = 2**30
# Where two fit a file equally well the earlier wins: commas also stand in numbers and names, and spaces anywhere.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLED_LINES = 200
# Short files fit many code pages, so the guess is kept to those that Windows and spreadsheets write.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


class Line(NamedTuple):
    """One line of a file, cut into cells."""

    number: int  # counted from 1, as an editor shows it
    cells: list[str]


def read_text(path: PathLike) -> str:
    """The text in the file at `path`, whatever its encoding."""
    from charset_normalizer import from_bytes

    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise DataError(f"{path} is over the limit of 1 GiB for a text file. Split it, or save it as .npy.")
        readings = from_bytes(Path(path).read_bytes(), cp_isolation=_ENCODINGS, threshold=10)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    # Names are no prose, so their statistics can favour a code page even for valid UTF-8.
    text = min(readings, key=lambda reading: reading.encoding != "utf_8" or "\0" in str(reading), default=None)
    if text is None or "\0" in str(text):
        raise DataError(f"{path} is not text that can be read. Save it as CSV in UTF-8.")
    return str(text)


def read_delimited(path: PathLike) -> tuple[list[Line], str]:
    """The lines that hold something, cut into trimmed cells, and the separator that was found."""
    text = read_text(path).removesuffix("\x1a")
    lines = io.StringIO(text, newline=None).readlines()
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's own hint
        separator, lines[0] = declared[1], "\n"
    else:
        sample = [line for line in lines[: 10 * _SAMPLED_LINES] if line.strip()][:_SAMPLED_LINES]
        fits = {separator: _fit(sample, separator) for separator in _SEPARATORS}
        separator = next(s for s in _SEPARATORS if fits[s] >= 0.6 * max(fits.values()))
    try:
        return list(_cut(lines, separator)), separator
    except csv.Error as error:
        raise DataError(f"{path} cannot be read as a table ({error}). Look for a quote that is not closed.") from error


def _cut(lines: Iterable[str], separator: str) -> Iterator[Line]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield Line(reader.line_num, cells)


def _fit(lines: list[str], separator: str) -> int:
    """How many lines `separator` cuts into the same number of cells."""
    try:
        widths = Counter(len(line.cells) for line in _cut(lines, separator))
    except csv.Error:
        return 0
    if separator == "\t" and sum(line.rstrip().count("\t") for line in lines) == 0:
        return 0  # Tabs at the ends of lines are stray white space.
    return max((count for width, count in widths.items() if width > 1), default=0)


def spreadsheet_safe(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and value.lstrip(" ")[:1] in tuple("=+-@\t\r") and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def csv_line(values: Iterable[object]) -> str:
    """`values` as one line of CSV that is safe to open in a spreadsheet."""
    line = io.StringIO()
    csv.writer(line).writerow(map(spreadsheet_safe, values))
    return line.getvalue().removesuffix("\r\n") + "\n"


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a `header` and `rows` to `path`, in UTF-8."""
    with replacing_with_receipt(path) as file:
        file.write(csv_line(header).encode())
        file.writelines(csv_line(row).encode(errors="backslashreplace") for row in rows)
