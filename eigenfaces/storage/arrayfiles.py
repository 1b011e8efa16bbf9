"""The named arrays in a .mat, .npz or .npy file."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.errors import DataError, filtered_warnings
from eigenfaces.storage.files import PathLike

ARRAY_SUFFIXES = (".mat", ".npz", ".npy")


def read_arrays(path: PathLike) -> dict[str, Array]:
    """Every array in the file, by name. Nothing is unpickled, so a file cannot run code."""
    try:
        if Path(path).suffix.lower() == ".mat":
            return _read_matlab(path)
        with Path(path).open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return {"data": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    except NotImplementedError as error:
        raise DataError(
            f"{path} is a MATLAB 7.3 file, which is not supported. Save it again in MATLAB with save(..., '-v7')."
        ) from error
    except Exception as error:  # Damaged bytes make these parsers fail in every possible way.
        if "Object arrays" in str(error):
            raise DataError(
                f"{path} holds pickled objects, which are unsafe to open. Save plain arrays instead."
            ) from error
        raise DataError(f"{path} {_obstacle(Path(path))}.") from error


def _obstacle(path: Path) -> str:
    """What the start of an unreadable file shows to be wrong."""
    with path.open("rb") as file:
        start = file.read(512)
    known = {
        (b"# Created by Octave", b"# name:", b"Octave-1-"): "is in Octave's own format. Save it again with save -v7",
        (b"\x89HDF",): "is an HDF5 file. Save it again with save(..., '-v7'), or with numpy",
        (b"version https://git-lfs",): "is a Git LFS pointer, not the data. Run `git lfs pull`",
        (b"\x80",): "is a pickle, which is unsafe to open. Save plain arrays with numpy.savez instead",
        (b"<",): "is a web page, not the data. Download the file itself",
    }
    for signatures, obstacle in known.items():
        if start.lstrip().startswith(signatures):
            return obstacle
    if start.isascii() and start.strip() and b"\0" not in start and not start.startswith(b"MATLAB"):
        return "is text. If it is a table of numbers, give it the suffix .txt"
    return (
        f"is damaged, or is not a {path.suffix} file. Get a fresh copy, and transfer it as binary data and not as text"
    )


def _read_matlab(path: PathLike) -> dict[str, Array]:
    from scipy.io import loadmat

    # scipy only warns about a variable that it cannot read.
    with Path(path).open("rb") as file, filtered_warnings("error", module=r"scipy\.io|eigenfaces\.storage"):
        contents = loadmat(file)
    return dict(chain.from_iterable(_flattened(name, value) for name, value in contents.items() if name[0] != "_"))


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    """A MATLAB variable as plain arrays. Each field of a struct becomes one, and a cell array holds objects."""
    value = value.toarray() if hasattr(value, "toarray") else value
    if isinstance(value, np.ndarray) and value.dtype.names:
        for field in value.dtype.names:
            yield from _flattened(f"{name}.{field}", value[field].item() if value.size == 1 else value[field])
    elif isinstance(value, np.ndarray):
        yield name, value
