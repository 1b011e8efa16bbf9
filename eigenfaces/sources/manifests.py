"""Manifests: text files with a picture's path, and its person, on each line."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from eigenfaces.errors import DataError
from eigenfaces.sources.entries import Entry, Listing, clean_name
from eigenfaces.sources.people import without_suffix
from eigenfaces.storage.delimited import Line, read_delimited, spreadsheet_safe
from eigenfaces.storage.paths import same_file

FILE_FIELDS = ("full_path", "file_bytes")
"""The last columns of the tables of `identify` and `group`. They lead back to the very files that were read."""

# Best first, for a manifest that has several.
_LABEL_HEADINGS = ("label", "person", "name", "personname", "identity", "subject", "class", "target", "who", "id")
_SAMPLED_LINES = 50
_REMARKS = ("#", "```")  # a comment, and the fence round a list that was copied from Markdown


def list_manifest(manifest: str, encoding: str | None = None, needs_names: bool = True) -> Listing:
    """The pictures in the file `manifest`, which has that `encoding`. Unless it `needs_names`, only their paths."""
    lines, separator = read_delimited(manifest, encoding)
    lines = [
        line for line in lines if not line.cells[0].startswith(_REMARKS) or _names_picture(manifest, line.cells[0])
    ]
    if separator == " ":
        lines = [_rejoined(line, manifest) for line in lines]
    votes = Counter(
        column
        for line in lines[:_SAMPLED_LINES]
        for column, cell in enumerate(line.cells)
        if _names_picture(manifest, cell)
    )
    if not votes:
        raise DataError(
            f"{manifest} lists no pictures. It should have a line for each picture, such as `faces/1.jpg,Ann`."
        )
    # A table may have other pictures too, such as `nearest_path`.
    headed = (at for line in lines[:_SAMPLED_LINES] for at in votes if heading_key(_cell(line, at)) == "path")
    path_column = next(headed, votes.most_common(1)[0][0])
    first = next(i for i, line in enumerate(lines) if _is_entry(manifest, line, path_column))
    above, rows = lines[:first], lines[first:]
    header = next((line for line in reversed(above) if _cell(line, path_column) and any(line.cells[1:])), None)
    label_column = _label_column(manifest, header, rows, path_column) if needs_names else None
    headings = {name: at for at, cell in enumerate(header.cells if header else ()) if (name := heading_key(cell))}
    full_path_column, size_column = map(headings.get, FILE_FIELDS)
    sample = [_cell(line, path_column) for line in rows[:_SAMPLED_LINES]]
    folder, entries = Path(manifest).parent if full_path_column else _folder_of(manifest, sample), []
    columns: dict[str, dict[str, str]] = {name: {} for name, at in headings.items() if at != path_column}
    box_column = headings.get("box")
    for line in rows:
        if header and line.cells == header.cells:  # Two manifests were joined.
            continue
        origin = f"line {line.number} of {manifest}"
        if header and any(line.cells[len(header.cells) :]):
            raise DataError(
                f"{origin} has more cells than the header. Put quotes around any name that contains '{separator}'."
            )
        written = _cell(line, path_column)
        path, fault = _locate(folder, written) if written else "(no path)", ""
        if written and (full_path := _cell(line, full_path_column)):
            path, fault = _file_that_was_read(folder, written, full_path, _cell(line, size_column))
        label, box = clean_name(_cell(line, label_column)), _box(_cell(line, box_column), origin)
        entries.append(Entry(path, label, path, origin, fault=fault, below=written.replace("\\", "/"), box=box))
        for name, cells in columns.items():
            cells[path] = _cell(line, headings[name])
    return Listing(entries, layout="a manifest", files=[manifest], columns=columns)


def with_file_fields(row: Mapping[str, Any]) -> dict[str, Any]:
    """The `row` of a table with the `FILE_FIELDS` of its path. They are None for a picture that is not a file."""
    is_file = os.path.isfile(path := row["path"])
    values = (os.path.join(os.getcwd(), Path(path)), os.path.getsize(path)) if is_file else (None, None)
    return {**row, **dict(zip(FILE_FIELDS, values, strict=True))}


def heading_key(heading: str) -> str:
    """A column's `heading` as it is compared with what the user types."""
    return (clean_name(heading) or "").casefold()


def label_heading(headings: Iterable[str]) -> str | None:
    """The one among the `headings` of a table, or the names of some arrays, that says that it holds the people."""
    words = {re.sub(r"[\W_]|(?<!s)s$", "", heading.rpartition(".")[2].casefold()): heading for heading in headings}
    return next((words[word] for word in _LABEL_HEADINGS if word in words), None)


def _folder_of(manifest: str, sample: list[str]) -> Path:
    """Where the paths start: beside the manifest, in the one folder there that holds the `sample`, or here."""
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
            f"{folders[1].absolute()}. Move the file into the folder that is meant."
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
    found = list(filter(os.path.isfile, candidates))
    for path in found:
        if not size.isdecimal() or os.path.getsize(path) == int(size):
            return path, ""
    if not found:
        return candidates[0], ""
    return found[
        0
    ], "its size differs from that of the file in the table; if it is the same picture, clear `file_bytes`"


def _label_column(manifest: str, header: Line | None, rows: list[Line], path_column: int) -> int | None:
    filled = sorted({column for line in rows for column, cell in enumerate(line.cells) if cell} - {path_column})
    headings = ["" if column == path_column else cell for column, cell in enumerate(header.cells if header else ())]
    if (heading := label_heading(headings)) is not None:
        return headings.index(heading)
    filled = [column for column in filled if heading_key(_cell(header, column) if header else "") != "box"]
    if len(filled) > 1:
        raise DataError(
            f"{manifest} has several columns that could hold the names. "
            "Add a header line that calls one of them `label`, "
            "and put quotes around any name that contains the separator."
        )
    return filled[0] if filled else None


def _is_entry(manifest: str, line: Line, path_column: int) -> bool:
    cell = _cell(line, path_column)
    return _names_picture(manifest, cell) or bool(re.fullmatch(r"[^\s:]+[/\\][^\s]*[^\W\d][^\s]*", cell))


def _names_picture(manifest: str, cell: str) -> bool:
    return bool(cell) and (without_suffix(cell) != cell or os.path.isfile(_locate(Path(manifest).parent, cell)))


def _rejoined(line: Line, manifest: str) -> Line:
    """Where spaces separate the cells, they may also stand inside the path and the name."""
    for end in range(1, len(line.cells) + 1):
        path = " ".join(line.cells[:end])
        if _names_picture(manifest, path) and (end == 1 or os.path.isfile(_locate(Path(manifest).parent, path))):
            return Line(line.number, [path, " ".join(line.cells[end:])])
    return line


def _locate(folder: Path, written: str) -> str:
    """The file that is meant, whichever system's slashes and Unicode form the manifest uses."""
    composed, decomposed = (unicodedata.normalize(form, written.replace("\\", "/")) for form in ("NFC", "NFD"))
    # Cells are trimmed, but a file name can start or end with a space.
    spellings = dict.fromkeys([written, composed, decomposed, f" {written}", f"{written} "])
    paths = (str(folder / os.path.expanduser(spelling)) for spelling in spellings)
    return next(filter(os.path.exists, paths), None) or str(folder / os.path.expanduser(composed))


def _cell(line: Line, column: int | None) -> str:
    cell = line.cells[column] if column is not None and column < len(line.cells) else ""
    # We write an apostrophe before text that looks like a formula.
    return cell[1:] if cell and cell == spreadsheet_safe(cell[1:]) else cell


def _box(cell: str, origin: str) -> tuple[int, int, int, int] | None:
    if not cell:
        return None
    try:
        left, top, width, height = (round(float(each)) for each in re.split(r"[\s,;]+", cell.strip("()[] ")))
    except (ValueError, OverflowError):
        width = height = 0
    if min(width, height) < 1:
        raise DataError(f"{origin}: a box is left, top, width and height, such as 120 80 64 64, not '{cell}'.")
    return left, top, width, height
