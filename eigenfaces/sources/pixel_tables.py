"""Faces as the rows of a text table: a pixel in each column, or all of them in one cell."""

import re
from collections import Counter

import numpy as np

from eigenfaces.arrays import FloatArray, Size
from eigenfaces.errors import DataError, OptionError, listed
from eigenfaces.sources.entries import Listing, clean_labels
from eigenfaces.sources.folding import unpack_faces
from eigenfaces.sources.manifests import label_heading
from eigenfaces.sources.packed import packed_entries
from eigenfaces.storage.delimited import read_delimited
from eigenfaces.tables.columns import numeric_columns
from eigenfaces.tables.grid import read_grid
from eigenfaces.tables.headers import column_names, split_header
from eigenfaces.tables.reading import tabulate

_FEWEST_PIXELS = 64
_RUN = rb"(?:[0-9.eE+-]+%b){%d}"
_ROW_OF_PIXELS = re.compile(_RUN % (rb"[,;\s]+", _FEWEST_PIXELS))
_STRING_OF_PIXELS = re.compile(rb'[,;\t]["\[ ]*' + _RUN % (rb"\s+", _FEWEST_PIXELS))
_MARK = re.compile(rb"[,;\t]")
_GLANCE = 2**16  # bytes of each of the first lines
_NEIGHBOURS = 0.5  # Neighbouring pixels correlate more than this over a set of faces.


def holds_pixels(path: str) -> bool:
    """Whether the text file at `path` has rows of very many numbers. A manifest has none."""
    return any(map(_ROW_OF_PIXELS.search, _first_lines(path)))


def list_pixel_table(path: str, size: Size | None, labels: str | None, encoding: str | None) -> Listing:
    """The faces in the table at `path`, of that `size` and `encoding`. `labels` names the column of their people."""
    is_string = any(_STRING_OF_PIXELS.search(b"," + line) and _MARK.search(line) for line in _first_lines(path))
    pixels, columns = (_from_strings if is_string else _from_columns)(path, encoding)
    try:
        faces, _ = unpack_faces(pixels, [size] if size else [])
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    if len(faces) != len(pixels):  # It has a face in each column, so the other columns say nothing of them.
        columns = {}
    if labels is not None and labels not in columns:
        choice = f"Choose one of {listed(columns)}." if columns else "The file has no suitable column."
        raise OptionError(
            f"The faces in {path} have no paths, so --labels must name the column that holds the people's names. "
            f"{choice}"
        )
    repeating = [name for name, cells in columns.items() if len(set(cells)) < len(cells)]
    chosen = labels or label_heading(repeating) or label_heading(columns) or (len(repeating) == 1 and repeating[0])
    names = clean_labels(columns[chosen]) if chosen else [None] * len(faces)
    doubt = f"In {path}, the names could be in any of the columns {listed(repeating)}. Choose one with --labels."
    return Listing(
        packed_entries(path, faces, names),
        layout=f"a table of pixels, with names in '{chosen}'" if chosen else "a table of pixels, without names",
        files=[path],
        doubt=doubt if repeating and not chosen else "",
    )


def _first_lines(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            return [file.readline(_GLANCE).replace(b"\0", b"") for _ in range(8)]
    except OSError:
        return []  # Reading it as a manifest will say why.


def _from_columns(path: str, encoding: str | None) -> tuple[FloatArray, dict[str, list[str]]]:
    grid, headings = split_header(read_grid(path, encoding=encoding))
    values, names, is_pixel = grid.values, column_names(headings), numeric_columns(grid)
    stems = [name.rstrip("0123456789_x") for name in names]
    is_pixel &= np.array(stems) == Counter(stems).most_common(1)[0][0]
    pixels = np.flatnonzero(is_pixel)
    # Where the headings do not set it apart, a label at either end is not like the pixel next to it.
    for end in (pixels[:3], pixels[:-4:-1]) if len(set(stems)) == 1 and len(pixels) > 2 else ():
        with np.errstate(all="ignore"):
            alike = np.atleast_2d(np.corrcoef(values[:, end], rowvar=False))
        is_pixel[end[0]] = not (alike[0, 1] < _NEIGHBOURS < alike[1, 2] and not (values[:, end[0]] % 1).any())
    others = {names[index]: list(grid.column(index)) for index in np.flatnonzero(~is_pixel).tolist()}
    return tabulate(grid, names, np.flatnonzero(is_pixel).tolist(), others, "error").values, others


def _from_strings(path: str, encoding: str | None) -> tuple[FloatArray, dict[str, list[str]]]:
    lines = read_delimited(path, encoding)[0]
    width, column = len(lines[-1].cells), int(np.argmax([len(cell) for cell in lines[-1].cells]))
    start = next(i for i, (_, cells) in enumerate(lines) if len("".join(cells[column:][:1]).split()) >= _FEWEST_PIXELS)
    header = lines[start - 1].cells if start and len(lines[start - 1].cells) == width else [""] * width
    pixels = np.empty((len(lines) - start, len(lines[start].cells[column].strip("[ ]").split())), np.float32)
    for row, (number, cells) in enumerate(lines[start:]):
        try:
            if len(cells) != width or len(numbers := cells[column].strip("[ ]").split()) != pixels.shape[1]:
                raise ValueError
            pixels[row] = numbers
        except ValueError as error:
            raise DataError(
                f"{path}, line {number}: expected {width} cells, one of which holds the {pixels.shape[1]:,} pixels."
            ) from error
    others = [index for index in range(width) if index != column]
    return pixels, {header[i] or f"column{i + 1}": [cells[i] for _, cells in lines[start:]] for i in others}
