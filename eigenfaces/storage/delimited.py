"""Delimited text: read as people and spreadsheets save it, and written so that text stays text."""

import csv
import io
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from eigenfaces.errors import DataError, OptionError, warn
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.receipts import replacing_with_receipt

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

LARGEST_FILE = 2**30
# Where two fit a file equally well the earlier wins: commas also stand in numbers and names, and spaces anywhere.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLED_LINES = 200
_SAMPLED_CHARACTERS = 2**18  # The lines of a wide table are long.
# Short files fit many code pages, so the guess is kept to those that Windows and spreadsheets write.
_UNICODE = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949"]
_SPLIT_NUMBERS = re.compile(r"\d,\d+ +[+-]?\d+,\d")  # as in 1,5 2,5
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


class Line(NamedTuple):
    """One line of a file, cut into cells."""

    number: int  # counted from 1, as an editor shows it
    cells: list[str]


def read_bytes(path: PathLike) -> bytes:
    """The content of the text file at `path`."""
    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise DataError(f"{path} is over the limit of 1 GiB for a text file. Split it, or save it as .npy.")
        return Path(path).read_bytes()
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error


def decoded(content: bytes, path: PathLike, encoding: str | None) -> tuple[str, str]:
    """The `content` of the file at `path` as text, and its `encoding`, which is guessed if it is None."""
    from charset_normalizer import from_bytes

    if encoding is not None:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), encoding
        except LookupError as error:
            raise OptionError(f"There is no encoding {encoding!r}. Give a name such as utf-8 or cp1250.") from error
        except UnicodeError as error:
            raise DataError(f"{path} is not in {encoding} ({error}). Check --encoding.") from error
    text = min(from_bytes(content, cp_isolation=_UNICODE + _CODE_PAGES, threshold=10), key=_doubt, default=None)
    if text is None or "\0" in str(text):
        raise DataError(f"{path} is not text that can be read. Save it as CSV in UTF-8, or give --encoding.")
    encoding = next(name for name in _UNICODE + _CODE_PAGES if name in text.could_be_from_charset)
    if encoding in _CODE_PAGES:
        warn(f"{path} is not in UTF-8, so {encoding} was guessed. If names look wrong, give --encoding.")
    return str(text), encoding


def _doubt(reading: "CharsetMatch") -> tuple[bool, float, bool]:
    """Names are no prose, so their letters say little. Valid UTF-8 always wins, and the Western code page a tie."""
    is_utf_8 = reading.encoding == "utf_8" and "\0" not in str(reading)
    return not is_utf_8, round(reading.chaos, 2), "cp1252" not in reading.could_be_from_charset


def read_delimited(path: PathLike, encoding: str | None = None) -> tuple[list[Line], str]:
    """The lines of the file at `path` that hold something, cut into trimmed cells, and their separator."""
    return cut_text(decoded(read_bytes(path), path, encoding)[0], path)


def cut_text(text: str, path: PathLike) -> tuple[list[Line], str]:
    """As `read_delimited`, for the `text` of the file at `path`."""
    lines = io.StringIO(text.removesuffix("\x1a"), newline=None).readlines()
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's own hint
        separator, lines[0] = declared[1], "\n"
    else:
        separator = _separator_of(lines)
    try:
        return list(_cut(lines, separator, strict=True)), separator
    except _OpenQuote as error:
        raise DataError(
            f"{path}, line {error.line}: a quote is not closed where its cell ends. Close it, or take it out."
        ) from error


class _OpenQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def _separator_of(lines: list[str]) -> str:
    sample = [line for line in lines[: 10 * _SAMPLED_LINES] if line.strip()][:_SAMPLED_LINES]
    sample = sample[: max(4, bisect(list(accumulate(map(len, sample))), _SAMPLED_CHARACTERS))]
    fits = {separator: _fit(sample, separator) for separator in _SEPARATORS}
    if fits[" "] >= fits[","] and any(map(_SPLIT_NUMBERS.search, sample)):
        fits[","] = 0
    return next(separator for separator in _SEPARATORS if fits[separator] >= 0.6 * max(fits.values()))


def _cut(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Line]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    else:  # Typed files have spaces after a closing quote.
        padding = re.compile(rf'(?<=") +(?={re.escape(separator)}|$)')
        lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield Line(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise _OpenQuote(start) from error


def _fit(lines: list[str], separator: str) -> int:
    """How many lines `separator` cuts into the same number of cells. One bad quote must not spoil the later lines."""
    if separator == "\t" and sum(line.rstrip().count("\t") for line in lines) == 0:
        return 0  # Tabs at the ends of lines are stray white space.
    widths: Counter[int] = Counter()
    for line in lines:
        with suppress(_OpenQuote):  # Without `strict`, that is a cell past the csv module's limit.
            widths.update(len(cut.cells) for cut in _cut([line], separator, strict=False))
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
