"""Face sets packed into a .mat, .npz or .npy file, in whichever layout their author liked."""

import math
from pathlib import Path

import numpy as np

from eigenfaces.arrayfiles import read_arrays
from eigenfaces.arrays import Array, Grey, Size
from eigenfaces.errors import DataError
from eigenfaces.levels import to_grey, to_levels
from eigenfaces.sources.entries import Entry, Listing, clean_name

_FACE_KEYS = ("images", "faces", "fea", "x", "data", "face", "imgs", "pixels", "features")
_LABEL_KEYS = ("labels", "label", "gnd", "y", "target", "targets", "names", "ids", "id", "classes", "person")
_SAMPLED_FACES = 200


def list_packed(path: str, size: Size | None) -> Listing:
    """The faces in the array file at `path`. `size` is their shape, if they are stored as vectors."""
    arrays = {name.lower(): value for name, value in read_arrays(path).items()}
    if "format_version" in arrays:
        raise DataError(f"{path} is a model, not a set of faces. Check the order of the arguments.")
    key = _face_key(path, arrays)
    labels = _labels(path, arrays, key)
    try:
        faces = unpack_faces(arrays[key], size, None if labels is None else len(labels))
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    entries = [
        Entry(f"{path}#{index + 1}", labels[index] if labels else None, face, is_crop=True)
        for index, face in enumerate(faces)
    ]
    return Listing(entries, layout=f"the array '{key}' in a {Path(path).suffix} file", files=[path])


def unpack_faces(array: Array, size: Size | None, count: int | None) -> Grey:
    """The upright (m, h, w) faces in an array of rows, columns or stacked pictures."""
    levels = to_grey(array) if array.ndim == 4 else to_levels(array)
    if levels.ndim == 3:
        stacks = [levels, np.moveaxis(levels, 2, 0)]
        stacks = [stack for stack in stacks if count in (None, len(stack)) and min(stack.shape[1:]) >= 4]
        stacks = [stack for stack in stacks if size and stack.shape[1:] == size[::-1]] or stacks
        if stacks:
            return np.ascontiguousarray(_upright_stack(min(stacks, key=_roughness)))
    elif levels.ndim == 2 and (tables := [table for table in (levels, levels.T) if count in (None, len(table))]):
        return np.ascontiguousarray(_fold(tables, size))
    labelled = f" for {count} labels" if count is not None else ""
    raise DataError(f"an array of shape {array.shape} does not hold faces{labelled}.")


def _fold(tables: list[Grey], size: Size | None) -> Grey:
    """Fold rows into pictures. The right row length is the one that puts similar pixels above each other."""
    folded = [
        table.reshape(len(table), -1, run)
        for table in tables
        for run in range(4, table.shape[1] // 4 + 1)
        if table.shape[1] % run == 0 and 1 / 3 <= run**2 / table.shape[1] <= 3
    ]
    if size and (sized := [stack for stack in folded if sorted(stack.shape[1:]) == sorted(size)]):
        best = min(sized, key=_roughness)
        if size[0] == size[1]:
            return _upright(best)
        return best if best.shape[1:] == size[::-1] else best.transpose(0, 2, 1)
    folded.sort(key=_roughness)
    square = bool(folded) and folded[0].shape[1] == folded[0].shape[2]
    if not square or _roughness(folded[0]) > 0.6:
        lengths = " or ".join(f"{table.shape[1]:,}" for table in tables)
        hint = ""
        if folded and _roughness(folded[0]) <= 0.6:
            _, height, width = _upright(folded[0]).shape
            hint = f"; it looks like --size {width}x{height}"
        raise DataError(f"the shape of a face of {lengths} pixels is not certain. Give it with --size WxH{hint}.")
    return _upright(folded[0])


def _upright_stack(stack: Grey) -> Grey:
    """A stack says which way is up, so it is turned only on strong evidence."""
    return stack.transpose(0, 2, 1) if _asymmetry(stack) > 3 * _asymmetry(stack.transpose(0, 2, 1)) else stack


def _upright(stack: Grey) -> Grey:
    """Row-major or column-major? A face mirrors left to right, not top to bottom."""
    return min(stack, stack.transpose(0, 2, 1), key=_asymmetry)


def _sample(stack: Grey) -> Array:
    return stack[:: math.ceil(len(stack) / _SAMPLED_FACES)].astype(np.float32)


def _asymmetry(stack: Grey) -> float:
    # Of the edges, since light from one side makes the brightness itself lopsided.
    edges = np.hypot(*np.gradient(np.sqrt(_sample(stack)), axis=(1, 2))).mean(axis=0)
    return float(np.square(edges - edges[:, ::-1]).mean())


def _roughness(stack: Grey) -> float:
    """How much neighbouring pixels differ: near 0 for pictures, near 1 for pixels in the wrong order."""
    sample = _sample(stack)
    steps = max(np.abs(np.diff(sample, axis=axis)).mean() for axis in (1, 2))
    return float(steps / (np.sqrt(2) * np.abs(sample - sample.mean(axis=(1, 2), keepdims=True)).mean() + 1e-9))


def _face_key(path: str, arrays: dict[str, Array]) -> str:
    matrices = [k for k, v in arrays.items() if v.dtype.kind in "biuf" and v.ndim >= 2 and v.size > max(v.shape)]
    keys = [key for key in _FACE_KEYS if key in matrices][:1] or matrices
    if len(keys) != 1:
        raise DataError(f"{path}: no one array holds the faces, among {', '.join(arrays)}. Call that array `faces`.")
    return keys[0]


def _labels(path: str, arrays: dict[str, Array], face_key: str) -> list[str | None] | None:
    key = next((key for key in _LABEL_KEYS if key in arrays and key != face_key), None)
    if key is None:
        return None
    values = arrays[key]
    if values.size != max(values.shape, default=1):
        raise DataError(f"{path}: '{key}' has shape {values.shape}. It needs one label for each face.")
    names = _texts(values)
    # scikit-learn keeps numbers in `target`, and what they stand for in `target_names`.
    if "target_names" in arrays and values.dtype.kind in "iu" and values.max() < arrays["target_names"].size:
        known = _texts(arrays["target_names"])
        return [known[index] for index in values.ravel()]
    return names


def _texts(values: Array) -> list[str | None]:
    # A MATLAB cell array wraps each value in an array of its own.
    return [clean_name(np.ravel(value)[0].item()) if np.size(value) else None for value in values.ravel()]
