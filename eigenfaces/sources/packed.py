"""Face sets that are stored as numbers: in a .mat, .npz or .npy file, or in a text table of pixels."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import permutations
from pathlib import Path

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Grey, Size
from eigenfaces.errors import DataError, OptionError, listed
from eigenfaces.sources.entries import Entry, Listing, clean_labels, clean_name, natural_key
from eigenfaces.sources.folding import scale_set, unpack_faces
from eigenfaces.sources.levels import is_colour, to_grey
from eigenfaces.sources.manifests import label_heading
from eigenfaces.sources.people import compile_pattern, is_numbered_person, names_a_container, person_by_pattern
from eigenfaces.storage.delimited import read_delimited
from eigenfaces.storage.stored import read_arrays
from eigenfaces.tables.grid import read_grid
from eigenfaces.tables.headers import column_names, split_header
from eigenfaces.tables.measurements import numeric_columns
from eigenfaces.tables.reading import tabulate

_FEWEST_PIXELS = 16
_SHORTEST_ROW = 256  # A face of 16 × 16, the smallest in research sets. A 2-D array with shorter sides is one picture.
_PART_OF_A_SPLIT = re.compile("train|test|val|gallery|probe", re.IGNORECASE)
_ALL_THE_FACES = re.compile(r"(.*\.)?(x|fea|data|faces|images|imgs|pixels)", re.IGNORECASE)

_FEWEST_IN_A_ROW = 64  # A line of text with this many numbers in a row is taken for a face.
_RUN = rb"(?:[0-9.eE+-]+%b){%d}"
_ROW_OF_PIXELS = re.compile(_RUN % (rb"[,;\s]+", _FEWEST_IN_A_ROW))
_STRING_OF_PIXELS = re.compile(rb'[,;\t]["\[ ]*' + _RUN % (rb"\s+", _FEWEST_IN_A_ROW))
_SEPARATOR = re.compile(rb"[,;\t]")
_SAMPLED_BYTES = 2**16  # of each of the first lines
_NEIGHBOUR_CORRELATION = 0.5  # Neighbouring pixels correlate more than this over a set of faces.


def list_packed(path: str, size: Size | None, labels: str | None = None) -> Listing:
    """The faces in the array file at `path`. `size` is their shape, and `labels` names the people's array."""
    arrays = read_arrays(path)
    if "format_version" in arrays:
        raise DataError(f"{path} is a model, not a set of faces. Check the order of the arguments.")
    sizes = [*filter(None, [size]), *(each for each in _sizes_among(arrays) if each[::-1] != size)]
    keys, files = _face_keys(path, arrays), [path]
    vectors = {key: value for key, value in arrays.items() if key not in keys and _may_be_labels(value)}
    ambiguity = ""
    if len(keys) > 1 and not all(map(_PART_OF_A_SPLIT.search, keys)):
        # Each array may be one person. Or one has the faces, and the others have noisy copies or eigenfaces.
        named = list(filter(_ALL_THE_FACES.fullmatch, keys))
        if not (named or labels in vectors or any(each.size in arrays[keys[0]].shape for each in vectors.values())):
            if labels or all(map(_is_a_name, keys)):
                return _list_by_person(path, {key: arrays[key] for key in keys}, sizes, labels or ".+")
            advice = "If each array is one person, give --labels '.+'. Otherwise rename the right array to 'faces'."
            ambiguity = f"{path} has several arrays that could be faces: {listed(keys)}. {advice}"
        keys = (named or keys)[:1]
    if path.lower().endswith(".npy"):
        vectors = _labels_beside(Path(path))
        files += [str(Path(path).with_name(name)) for name in vectors]
    _require_labels_among(vectors, labels, path, "array")
    faces: list[Grey] = []
    names: list[str | None] = []
    layouts = []
    for key in [key for key in arrays if key in keys]:  # in the file's order
        part, groups = _unpack(path, arrays[key], sizes)
        candidates = {name: found for name, vector in vectors.items() if (found := _labels_in(vector, groups))}
        chosen = labels or _choose_labels(candidates, Path(path).name if path.lower().endswith(".npy") else key)
        if labels is not None and labels not in candidates:
            raise DataError(f"{path}: {labels} has {vectors[labels].size:,} values, but there are {len(part):,} faces.")
        if chosen:
            names += _look_up_names(candidates[chosen], arrays.get(f"{chosen}_names"))
            layouts.append(f"faces in the array '{key}', and names in '{chosen}'")
        else:
            by_axis = len(groups) < len(part)
            names += [str(n) if by_axis else None for n, count in enumerate(groups, 1) for _ in range(count)]
            people = "with an axis for the people" if by_axis else "without names"
            layouts.append(f"faces in the array '{key}', {people}")
            ambiguity = ambiguity or _why_no_labels(path, candidates, vectors, len(part))
        faces += part
    return Listing(_entries(path, faces, names), layout="; ".join(layouts), files=files, ambiguity=ambiguity)


def _why_no_labels(path: str, candidates: Collection[str], vectors: dict[str, Array], count: int) -> str:
    """An error message if the file seems to have labels for its `count` faces, although none were chosen."""
    if candidates:
        return f"In {path}, the names could be in any of the arrays {listed(candidates)}. Choose one with --labels."
    key = label_heading(vectors)
    return f"{path}: {key} has {vectors[key].size:,} values, but there are {count:,} faces." if key else ""


def _entries(path: str, faces: Sequence[Grey], names: Sequence[str | None]) -> list[Entry]:
    """Entries for the `faces` in the file at `path`, and the `names` of their people."""
    rows = enumerate(zip(faces, names, strict=True), 1)
    return [Entry(f"{path}#{number}", name, face, is_crop=True) for number, (face, name) in rows]


def _require_labels_among(names: Collection[str], labels: str | None, path: str, noun: str) -> None:
    if labels is not None and labels not in names:
        choice = f"Choose one of {listed(names)}." if names else f"The file has no suitable {noun}."
        raise OptionError(
            f"The faces in {path} have no paths, so --labels must name the {noun} that holds the people's names. "
            f"{choice}"
        )


def _face_keys(path: str, arrays: dict[str, Array]) -> list[str]:
    """The arrays that may hold faces, the largest first."""
    sizes = {key: size for key, value in arrays.items() if (size := _pixels_in(value)) >= _FEWEST_PIXELS}
    if not sizes:
        raise DataError(f"{path} holds no array of faces{f', only {listed(arrays)}' if arrays else ''}.")
    # scikit-learn stores the same faces as rows and as a stack. The stack is better, because it has their shape.
    first, *others = sorted(sizes, key=lambda key: (sizes[key], arrays[key].ndim), reverse=True)
    if 2 * sum(map(_is_a_name, sizes)) > len(sizes):
        return [first, *others]
    largest, shapes = arrays[first].shape, {key: arrays[key].shape for key in others if not _may_be_labels(arrays[key])}
    return [first, *(key for key, shape in shapes.items() if shape[1:] == largest[1:] or shape[:-1] == largest[:-1])]


def _is_a_name(key: str) -> bool:
    """Whether an array's name looks like a person's, such as `Ann` or `s01`, and not like a variable's."""
    is_capitalised = len(key) > 1 and not key[0].islower() and not (key.isupper() or names_a_container(key))
    return is_capitalised or key.isdecimal() or is_numbered_person(key)


def _list_by_person(path: str, arrays: dict[str, Array], sizes: Sequence[Size], labels: str) -> Listing:
    """Each of the `arrays` holds the faces of the person whom the expression `labels` finds in its name."""
    pattern, faces, names = compile_pattern(labels, "--labels"), [], []
    for key in sorted(arrays, key=natural_key):
        is_single = _is_one_picture(array := arrays[key]) and max(array.shape) < _SHORTEST_ROW
        part = [to_grey(array)] if is_single else _unpack(path, array, sizes)[0]
        faces += part
        names += [person_by_pattern(pattern, key)] * len(part)
    return Listing(_entries(path, faces, names), layout="an array for each person", files=[path])


def _pixels_in(array: Array) -> int:
    if array.dtype == object:
        return sum(map(_pixels_in, map(np.asarray, array.ravel())))
    return array.size if array.dtype.kind in "biuf" and array.size > max(array.shape, default=1) else 0


def _unpack(path: str, array: Array, sizes: Sequence[Size]) -> tuple[list[Grey], list[int]]:
    """The faces in `array`, and how many belong to each person. If the array does not show that, all are 1."""
    if array.dtype != object:
        try:
            faces, index = unpack_faces(array, sizes)
        except DataError as error:
            raise DataError(f"{path}: {error}") from error
        return list(faces), [len(faces) // index[0]] * index[0]
    # MATLAB's cells hold a picture each, perhaps with a row for each person, or else all of one person's pictures.
    rows = array.reshape(len(array) if array.size > max(array.shape) else array.size, -1)
    cells = [np.asarray(cell) for cell in array.ravel() if np.size(cell)]
    if all(map(_is_one_picture, cells)):
        levels = scale_set(np.concatenate([cell.ravel() for cell in cells]))  # together, to keep their brightness
        pieces = np.split(levels, np.cumsum([cell.size for cell in cells])[:-1])
        pictures = [to_grey(piece.reshape(cell.shape)) for piece, cell in zip(pieces, cells, strict=True)]
        return pictures, [sum(np.size(cell) > 0 for cell in row) for row in rows]
    parts = [_unpack(path, cell, sizes)[0] for cell in cells]
    return [face for part in parts for face in part], list(map(len, parts))


def _is_one_picture(cell: Array) -> bool:
    is_flat = cell.dtype != object and (cell.ndim == 2 or (cell.ndim == 3 and is_colour(cell)))
    return is_flat and max(cell.shape[:2]) <= 3 * min(cell.shape[:2])


def _sizes_among(arrays: dict[str, Array]) -> list[Size]:
    """Every width and height that can be made of two single numbers in the file."""
    small = [value for value in arrays.values() if value.size <= 2 and value.dtype.kind in "iuf"]
    return list(permutations([int(n) for value in small[:20] for n in value.ravel() if 1 < n < 2**12], 2))


def _may_be_labels(array: Array) -> bool:
    """Whether `array` is a list of names or whole numbers, or has a column of 0 and 1 for each person."""
    if array.size == max(array.shape, default=0):
        return array.size > 1 and not _pixels_in(array) and (array.dtype.kind != "f" or not (array % 1).any())
    return array.ndim == 2 and array.dtype.kind in "biuf" and (array.sum(axis=1) == 1).all() and array.max() == 1


def _labels_beside(path: Path) -> dict[str, Array]:
    """A .npy file holds one array, so the labels are in a small one beside it."""
    vectors = {}
    for other in sorted(path.parent.glob("*.npy")):
        with suppress(DataError, OSError):
            if 8 * other.stat().st_size < path.stat().st_size and _may_be_labels(array := read_arrays(other)["data"]):
                vectors[other.name] = array
    return vectors


def _labels_in(vector: Array, groups: list[int]) -> list[str | None] | None:
    """A label for each face. The `vector` may label each face, label each of the `groups`, or count the faces."""
    values = vector.ravel() if vector.size == max(vector.shape) else vector.argmax(axis=1)
    if len(values) == sum(groups):
        return _texts(values)
    if len(values) == len(groups):
        return [name for name, count in zip(_texts(values), groups, strict=True) for _ in range(count)]
    if values.dtype.kind in "iuf" and values.min() >= 0 and values.sum() == sum(groups):
        return [str(person) for person, count in enumerate(values.astype(int), 1) for _ in range(count)]
    return None


def _choose_labels(candidates: dict[str, list[str | None]], face_key: str) -> str | None:
    """The array with a usual name for labels, or else the only one with repeats, or the one named like the faces."""
    if heading := label_heading(candidates) or next((key for key in candidates if key.lower() in ("y", "gnd")), None):
        return heading
    repeating = [key for key, names in candidates.items() if len(set(names)) < len(names)] or list(candidates)
    if len(repeating) <= 1:
        return next(iter(repeating), None)
    shared = {key: SequenceMatcher(None, key, face_key).find_longest_match().size for key in repeating}
    first, second, *_ = sorted(repeating, key=shared.__getitem__, reverse=True)
    return first if shared[first] > max(shared[second], 3) else None


def _look_up_names(numbers: list[str | None], names: Array | None) -> list[str | None]:
    """scikit-learn keeps numbers in `target`, and what they stand for in `target_names`."""
    known = {} if names is None else {str(number): name for number, name in enumerate(_texts(names))}
    return [known[number] for number in numbers if number] if set(numbers) <= set(known) else numbers


def _texts(values: Array) -> list[str | None]:
    # A MATLAB cell array wraps each value in an array of its own.
    return [clean_name(np.ravel(value).tolist()[0]) if np.size(value) else None for value in values.ravel()]


def holds_pixels(path: str) -> bool:
    """Whether the text file at `path` has rows of very many numbers. A manifest has none."""
    return any(map(_ROW_OF_PIXELS.search, _first_lines(path)))


def list_pixel_table(path: str, size: Size | None, labels: str | None, encoding: str | None) -> Listing:
    """The faces in the table at `path`, of that `size` and `encoding`. `labels` names the column of their people."""
    is_string = any(_STRING_OF_PIXELS.search(b"," + line) and _SEPARATOR.search(line) for line in _first_lines(path))
    pixels, columns = (_from_strings if is_string else _from_columns)(path, encoding)
    faces, _ = _unpack(path, pixels, [size] if size else [])
    if len(faces) != len(pixels):  # Each column is a face, so no column can hold the labels.
        columns = {}
    _require_labels_among(columns, labels, path, "column")
    repeating = [name for name, cells in columns.items() if len(set(cells)) < len(cells)]
    chosen = labels or label_heading(repeating) or label_heading(columns) or (len(repeating) == 1 and repeating[0])
    names = clean_labels(columns[chosen]) if chosen else [None] * len(faces)
    ambiguity = f"In {path}, the names could be in any of the columns {listed(repeating)}. Choose one with --labels."
    return Listing(
        _entries(path, faces, names),
        layout=f"a table of pixels, with names in '{chosen}'" if chosen else "a table of pixels, without names",
        files=[path],
        ambiguity=ambiguity if repeating and not chosen else "",
    )


def _first_lines(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            return [file.readline(_SAMPLED_BYTES).replace(b"\0", b"") for _ in range(8)]
    except OSError:
        return []  # Labelling it as a manifest will say why.


def _from_columns(path: str, encoding: str | None) -> tuple[FloatArray, dict[str, list[str]]]:
    grid, headings = split_header(read_grid(path, encoding=encoding))
    values, names, is_pixel = grid.values, column_names(headings), numeric_columns(grid)
    stems = [name.rstrip("0123456789_x") for name in names]
    is_pixel &= np.array(stems) == Counter(stems).most_common(1)[0][0]
    pixels = np.flatnonzero(is_pixel)
    # If the headings do not show it, a first or last column is a label when it does not correlate with its neighbour.
    for end in (pixels[:3], pixels[:-4:-1]) if len(set(stems)) == 1 and len(pixels) > 2 else ():
        with np.errstate(all="ignore"):
            alike = np.atleast_2d(np.corrcoef(values[:, end], rowvar=False))
        is_pixel[end[0]] = not (
            alike[0, 1] < _NEIGHBOUR_CORRELATION < alike[1, 2] and not (values[:, end[0]] % 1).any()
        )
    others = {names[index]: list(grid.column(index)) for index in np.flatnonzero(~is_pixel).tolist()}
    return tabulate(grid, names, np.flatnonzero(is_pixel).tolist(), others, "error").values, others


def _from_strings(path: str, encoding: str | None) -> tuple[FloatArray, dict[str, list[str]]]:
    lines = read_delimited(path, encoding)[0]
    width, column = len(lines[-1].cells), int(np.argmax([len(cell) for cell in lines[-1].cells]))
    start = next(
        i for i, (_, cells) in enumerate(lines) if len("".join(cells[column:][:1]).split()) >= _FEWEST_IN_A_ROW
    )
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
