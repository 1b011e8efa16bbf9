"""Manifests: text files with a picture's path, and its person, on each line."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.errors import DataError
from eigenfaces.sources.entries import Entry, Listing, clean_name, with_one_spelling
from eigenfaces.sources.moved import Library
from eigenfaces.sources.people import has_picture_suffix
from eigenfaces.sources.remarks import COLUMNS, read_remarks
from eigenfaces.storage.delimited import Line, read_delimited, unescaped
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.paths import same_file

FILE_FIELDS = ("full_path", "file_bytes", "pixels")
"""The last columns of the tables of `identify`, `group` and `find`. They identify the files that were read."""

# If a manifest has several of these headings, the first one in this list wins.
_LABEL_HEADINGS = ("label", "person", "name", "personname", "identity", "subject", "class", "target", "who", "id")
_NEVER_LABELS = ("box", "similarity", *FILE_FIELDS, *COLUMNS)  # columns of our own tables
_SAMPLED_LINES = 50
_COMMENT_MARKS = ("#", "```")  # the start of a comment, or of a code block that was copied from Markdown


def list_manifest(
    manifest: str, encoding: str | None = None, needs_names: bool = True, library: PathLike | None = None
) -> Listing:
    """List the pictures in the file `manifest`. Without `needs_names`, no column is read as the labels.

    `library` is the folder to look in first, if the pictures have been moved.
    """
    lines, separator = read_delimited(manifest, encoding)
    lines = [line for line in lines if not _is_comment(manifest, line.cells[0])]
    if separator == " ":
        lines = [_rejoined(line, manifest) for line in lines]
    path_column = _path_column(manifest, lines[:_SAMPLED_LINES])
    first = next(i for i, line in enumerate(lines) if _is_entry(manifest, line, path_column))
    above, rows = lines[:first], lines[first:]
    header = next((line for line in reversed(above) if _cell(line, path_column) and any(line.cells[1:])), None)
    label_column = _label_column(manifest, header, rows, path_column) if needs_names else None
    headings = {name: at for at, cell in enumerate(header.cells if header else ()) if (name := heading_key(cell))}
    full_path_column, size_column = headings.get("full_path"), headings.get("file_bytes")
    sample = [_cell(line, path_column) for line in rows[:_SAMPLED_LINES]]
    folder = Path(manifest).parent if full_path_column or library else _folder_of(manifest, sample)
    moved = None if library is None else Library(library)
    columns: dict[str, dict[str, str]] = {name: {} for name, at in headings.items() if at != path_column}
    entries = []
    for line in rows:
        if header and line.cells == header.cells:  # Two manifests were joined.
            continue
        origin = f"line {line.number} of {manifest}"
        if header and any(line.cells[len(header.cells) :]):
            raise DataError(
                f"{origin} has more cells than the header. Put quotes around any name that contains '{separator}'."
            )
        written = _cell(line, path_column)
        row, label = _cells(line, headings), clean_name(_cell(line, label_column))
        label, remarks = read_remarks(row, label, label_column is not None, origin)
        box = parse_box(row["box"], origin) if row.get("box") else None
        path, fault = _locate(folder, written) if written else "(no path)", ""
        full_path, size = _cell(line, full_path_column), _cell(line, size_column)
        if moved and written and (found := moved.find(full_path or written, remarks.digest)):
            path, fault = found, _size_fault(found, size)
        elif written and full_path:
            path, fault = _file_that_was_read(folder, written, full_path, size)
        if fault and row.get("pixels"):  # Perhaps only a tag has changed. The pixels will show that.
            fault, remarks = "", remarks._replace(pixels=row["pixels"].lower())
        below = written.replace("\\", "/")
        entries.append(Entry(path, label, path, origin, fault=fault, below=below, box=box, remarks=remarks))
        for name, cells in columns.items():
            cells[path] = _cell(line, headings[name])
    if "box" in headings:  # Such names were typed one by one. In a research set, `a` and `A` may be two classes.
        entries = with_one_spelling(entries)
    return Listing(entries, layout="a manifest", files=[manifest], columns=columns)


def with_file_fields(row: Mapping[str, Any]) -> dict[str, Any]:
    """The `row` of a table with the `FILE_FIELDS` of its path and its face. Those that do not apply are None."""
    path, face, full_path, size = row["path"], row.get("face"), None, None
    with suppress(OSError, ValueError):
        size = os.path.getsize(path)
        # `abspath` would drop "link/..", which is not where the file system goes.
        full_path = os.path.join(os.getcwd(), path) if os.pardir in path else os.path.abspath(path)
    pixels = face.origin.pixels if face and full_path else ""
    return {**row, "full_path": full_path, "file_bytes": size, "pixels": pixels or None}


def heading_key(heading: str) -> str:
    """A column's `heading` as it is compared with what the user types."""
    return (clean_name(heading) or "").casefold()


def label_heading(headings: Iterable[str]) -> str | None:
    """Which of the `headings` of a table, or names of arrays, is a word for the labels, such as `person`."""
    words = {re.sub(r"[\W_]|(?<!s)s$", "", heading.rpartition(".")[2].casefold()): heading for heading in headings}
    return next((words[word] for word in _LABEL_HEADINGS if word in words), None)


def _folder_of(manifest: str, sample: list[str]) -> Path:
    """The folder that the `sample` of paths is relative to: the manifest's, one beside it, or the current one."""
    beside = Path(manifest).parent

    def holds(folder: Path) -> bool:
        return any(os.path.isfile(_locate(folder, written)) for written in sample)

    if holds(beside):
        return beside
    folders = [folder for folder in sorted(beside.glob("*/")) if holds(folder)]
    if holds(Path()) and not any(same_file(folder, Path()) for folder in folders):
        folders.append(Path())
    if len(folders) > 1:
        raise DataError(
            f"The pictures that {manifest} lists are not beside it, and could be those in {folders[0]} or "
            f"{folders[1].absolute()}. Give the folder that is meant as --library."
        )
    return folders[0] if folders else beside


def _file_that_was_read(beside: Path, written: str, full_path: str, size: str) -> tuple[str, str]:
    """The file for a row of one of our own tables, and why it cannot be used, if it cannot.

    The pictures may have been moved since, so a file at the `written` path will do too if it has the right `size`.
    """
    candidates = [_locate(beside, written), _locate(Path(), written)]
    if Path(full_path).name.strip(" '") == Path(written).name.strip(" '"):  # Otherwise the user has changed the path.
        candidates.insert(0, _locate(Path(), full_path))
    else:
        size = ""
    found = [(path, _size_fault(path, size)) for path in candidates if os.path.isfile(path)]
    return min(found, key=lambda each: bool(each[1]), default=(candidates[0], ""))


def _size_fault(path: str, size: str) -> str:
    """Why the file at `path` cannot be used, if it does not have the `size` that a table gives."""
    if not size.isdecimal() or os.path.getsize(path) == int(size):
        return ""
    return "its size differs from that of the file in the table; if it is the same picture, clear `file_bytes`"


def _path_column(manifest: str, lines: list[Line]) -> int:
    """Among the columns that name pictures, the one with the heading `path`, or else the one that names the most."""
    votes = Counter(at for line in lines for at, cell in enumerate(line.cells) if _names_picture(manifest, cell))
    if not votes:
        raise DataError(
            f"{manifest} lists no pictures. It should have a line for each picture, such as `faces/1.jpg,Ann`."
        )
    headed = (at for line in lines for at in votes if heading_key(_cell(line, at)) == "path")
    return next(headed, votes.most_common(1)[0][0])


def _label_column(manifest: str, header: Line | None, rows: list[Line], path_column: int) -> int | None:
    filled = sorted({column for line in rows for column, cell in enumerate(line.cells) if cell} - {path_column})
    headings = ["" if column == path_column else cell for column, cell in enumerate(header.cells if header else ())]
    if (heading := label_heading(headings)) is not None:
        return headings.index(heading)
    filled = [column for column in filled if heading_key(_cell(header, column) if header else "") not in _NEVER_LABELS]
    if len(filled) > 1:
        raise DataError(
            f"{manifest} has several columns that could hold the names. "
            "Add a header line that calls one of them `label`, "
            "and put quotes around any name that contains the separator."
        )
    return filled[0] if filled else None


def _is_comment(manifest: str, cell: str) -> bool:
    return cell.startswith(_COMMENT_MARKS) and not _names_picture(manifest, cell)


def _is_entry(manifest: str, line: Line, path_column: int) -> bool:
    cell = _cell(line, path_column)
    return _names_picture(manifest, cell) or bool(re.fullmatch(r"[^\s:]+[/\\][^\s]*[^\W\d][^\s]*", cell))


def _names_picture(manifest: str, cell: str) -> bool:
    return bool(cell) and (has_picture_suffix(cell) or os.path.isfile(_locate(Path(manifest).parent, cell)))


def _rejoined(line: Line, manifest: str) -> Line:
    """Split a space-separated `line` into a path and a name, both of which may contain spaces."""
    for end in range(1, len(line.cells) + 1):
        path = " ".join(line.cells[:end])
        if _names_picture(manifest, path) and (end == 1 or os.path.isfile(_locate(Path(manifest).parent, path))):
            return Line(line.number, [path, " ".join(line.cells[end:])])
    return line


def _locate(folder: Path, written: str) -> str:
    """The file that is meant, whichever system's slashes and Unicode form the manifest uses."""
    if os.path.isfile(as_written := str(folder / os.path.expanduser(written))):
        return as_written
    composed, decomposed = (unicodedata.normalize(form, written.replace("\\", "/")) for form in ("NFC", "NFD"))
    # Cells are trimmed, but a file name can start or end with a space.
    spellings = dict.fromkeys([composed, decomposed, f" {written}", f"{written} "])
    paths = (str(folder / os.path.expanduser(spelling)) for spelling in spellings)
    return next(filter(os.path.exists, paths), None) or str(folder / os.path.expanduser(composed))


def _cell(line: Line, column: int | None) -> str:
    return unescaped(line.cells[column]) if column is not None and column < len(line.cells) else ""


def _cells(line: Line, headings: Mapping[str, int]) -> dict[str, str]:
    """The cells of a `line` by their `headings`, with the names in them cleaned as labels are."""
    cells = {re.sub("[ -]", "_", heading): _cell(line, column) for heading, column in headings.items()}
    for heading in cells.keys() & {"not", "nearest", "guess"}:
        cells[heading] = "\n".join(clean_name(unescaped(name.strip())) or "" for name in cells[heading].splitlines())
    return cells


def parse_box(box: Iterable[float] | str, origin: str = "--box") -> tuple[int, int, int, int]:
    """The left, top, width and height in a `box`: four numbers, or a text with them. `origin` names it in errors."""
    text = box if isinstance(box, str) else str(np.asarray(box).tolist())
    try:
        left, top, width, height = (round(float(each)) for each in re.split(r"[\s,;]+", text.strip("()[] ")))
    except (ValueError, OverflowError):
        width = height = 0
    if min(width, height) < 1:
        raise DataError(f"{origin}: a box is left, top, width and height, such as 120 80 64 64, not '{text}'.")
    return left, top, width, height
