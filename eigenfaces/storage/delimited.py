"""Reading CSV and similar files with any separator and encoding, and writing CSV that is safe in a spreadsheet."""

import csv
import io
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate, chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from eigenfaces.errors import DataError, OptionError, warn
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import writing_output

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

LARGEST_FILE = 2**30
# If several fit a file, the first one wins, because commas and spaces also occur inside numbers and names.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLED_LINES = 200
_SAMPLED_CHARACTERS = 2**18  # The lines of a wide table are long.
# Short files fit many code pages, so the guess is limited to those that Windows and spreadsheets write.
_UNICODE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949"]
_SPLIT_NUMBERS = re.compile(r"\d,\d+ +[+-]?\d+,\d")  # as in 1,5 2,5
_QUOTED_CELL = re.compile(r'(?<![^\t;|, ])"[^"]+(""[^"]*)*"(?![^\t;|, ])')  # Its content cannot be a separator.
MASK = "\0"  # Replaces a separator inside a cell. Text files never contain this character.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


class Line(NamedTuple):
    """One line of a file, cut into cells."""

    number: int  # counted from 1, as an editor shows it
    cells: list[str]


def read_delimited(path: PathLike, encoding: str | None = None) -> tuple[list[Line], str]:
    """The non-empty lines of the file at `path`, split into trimmed cells, and the separator that was found."""
    records, separator = read_records(path, encoding)
    return [Line(number, cells_of(record, separator)) for number, record in records.items()], separator


def read_records(path: PathLike, encoding: str | None = None) -> tuple[dict[int, str], str]:
    """Like `read_delimited`, but each line is a record: one string without quotes, under its line number.

    Millions of cells take far less time and memory in that form. `cells_of` splits a record when it is needed.
    """
    lines = _read_lines(path, encoding)
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's own hint
        separator, lines[0] = declared[1], ""
    else:
        separator = _separator_of(lines)
    mark = re.escape(separator)
    blank, quoted_word = f"{separator} \t\f\xa0\u3000", re.compile(rf'"(?<![^{mark}]")([^"\t{mark}]+)"(?![^{mark}])')
    records, numbered = {}, enumerate(lines, 1)
    for number, line in numbered:
        record = quoted_word.sub(lambda word: word[1], line) if '"' in line else line
        if '"' in record:  # The cell may hold separators, and may go on in the next lines.
            try:
                cells = _split_row(chain([line], (later for _, later in numbered)), separator)
            except csv.Error as error:
                raise DataError(
                    f"{path}, line {number}: a quote is not closed where its cell ends. Add the closing quote, "
                    "or remove the opening one."
                ) from error
            record = record_of(cells, separator)
        elif separator == " ":
            record = " ".join(filter(None, record.replace("\t", " ").split(" ")))
        if record.lstrip(blank):
            records[number] = record
    return records, separator


def record_of(cells: Iterable[str], separator: str) -> str:
    """The `cells` as one string, which holds the `separator` only between them."""
    return separator.join(cell.replace(separator, MASK) for cell in cells)


def cells_of(record: str, separator: str) -> list[str]:
    """The trimmed cells of a `record`."""
    return [cell.replace(MASK, separator).strip() for cell in record.split(separator)]


def require_encoding(encoding: str) -> str:
    """Return `encoding`, or raise `OptionError` if there is no text encoding of that name."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise OptionError(f"There is no encoding {encoding!r}. Give a name such as utf-8 or cp1250.") from error
    return encoding


def _read_lines(path: PathLike, encoding: str | None) -> list[str]:
    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise DataError(f"{path} is over the limit of 1 GiB for a text file. Split it, or save it as .npy.")
        with Path(path).open(encoding=require_encoding(encoding or "utf-8")) as file:
            lines = [line.strip("\n\x1a\ufeff") for line in file]  # also DOS's end mark and a byte order mark
        if not any(MASK in line for line in lines):
            return lines
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeError:
        pass
    if encoding:
        raise DataError(f"{path} is not in {encoding}. Give its real character encoding with --encoding.")
    return _read_lines(path, _guess_encoding(path))


def _guess_encoding(path: PathLike) -> str:
    from charset_normalizer import from_path

    text = min(from_path(path, cp_isolation=_UNICODE + _CODE_PAGES, threshold=10), key=_implausibility, default=None)
    if text is None or "\0" in str(text):
        raise DataError(f"{path} is not text that can be read. Save it as CSV in UTF-8, or give --encoding.")
    encoding = next(name for name in _UNICODE + _CODE_PAGES if name in text.could_be_from_charset)
    if encoding in _CODE_PAGES:
        warn(f"{path} is not in UTF-8, so {encoding} was guessed. If names look wrong, give --encoding.")
    return encoding


def _implausibility(decoding: "CharsetMatch") -> tuple[float, bool]:
    """A key that ranks a `decoding` by its garbled text. It ignores language, which lists of names do not show."""
    return round(decoding.chaos, 2), "cp1252" not in decoding.could_be_from_charset  # cp1252 wins a tie.


def _separator_of(lines: list[str]) -> str:
    sample = [line for line in lines[: 10 * _SAMPLED_LINES] if line.strip()][:_SAMPLED_LINES]
    sample = sample[: max(4, bisect(list(accumulate(map(len, sample))), _SAMPLED_CHARACTERS))]
    fits = {separator: _lines_that_fit(sample, separator) for separator in _SEPARATORS}
    if fits[" "] >= fits[","] and any(map(_SPLIT_NUMBERS.search, sample)):
        fits[","] = 0
    return next(separator for separator in _SEPARATORS if fits[separator] >= 0.6 * max(fits.values()))


def _split_row(lines: Iterable[str], separator: str) -> list[str]:
    """The cells of the row that begins with the first of the `lines`."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    else:  # Files that were typed by hand may have spaces after a closing quote.
        lines = (re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line) for line in lines)
    return next(csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True))


def _lines_that_fit(lines: list[str], separator: str) -> int:
    """How many `lines` the `separator` splits into the same number of cells. Each line is parsed on its own."""
    if separator == "\t" and sum(line.rstrip().count("\t") for line in lines) == 0:
        return 0  # Tabs at the ends of lines are only white space.
    widths: Counter[int] = Counter()
    for line in lines:
        with suppress(csv.Error):  # Such as a quote that does not end at this separator.
            if any(map(str.strip, cells := _split_row([_QUOTED_CELL.sub('"text"', line)], separator))):
                widths[len(cells)] += 1
    return max((count for width, count in widths.items() if width > 1), default=0)


def spreadsheet_safe(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and value.lstrip(" ")[:1] in tuple("=+-@\t\r") and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def unescaped(cell: str) -> str:
    """The text that `spreadsheet_safe` has turned into this `cell`."""
    return cell[1:] if cell[:1] == "'" and spreadsheet_safe(cell[1:]) == cell else cell


def csv_line(values: Iterable[object]) -> str:
    """`values` as one line of CSV that is safe to open in a spreadsheet."""
    line = io.StringIO()
    cells = (" ".join(map(str, each)) if isinstance(each, tuple) else each for each in values)  # such as a box
    csv.writer(line).writerow(map(spreadsheet_safe, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a `header` and `rows` to `path`, in UTF-8."""
    with writing_output(path) as file:
        file.write(csv_line(header).encode())
        file.writelines(csv_line(row).encode(errors="backslashreplace") for row in rows)
