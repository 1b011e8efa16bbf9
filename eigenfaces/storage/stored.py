"""Reading arrays from files, without trusting what the files claim to hold."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.blocks import allocate, spans
from eigenfaces.errors import DataError, filtered_warnings
from eigenfaces.storage.files import PathLike

ARRAY_SUFFIXES = (".mat", ".npz", ".npy")

_BEST_COMPRESSION = 1032  # No deflate stream unpacks to more than this many times its size.
_ROWS_AT_ONCE = 1024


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
            f"{path} is a MATLAB 7.3 file, which is not supported. Save a copy in MATLAB with save(..., '-v7')."
        ) from error
    except Exception as error:  # Damaged bytes make these parsers fail in every possible way.
        if "Object arrays" in str(error):
            raise DataError(
                f"{path} holds pickled objects, which are unsafe to open. Save plain arrays instead."
            ) from error
        raise DataError(f"{path} {_why_unreadable(Path(path))}.") from error


def _why_unreadable(path: Path) -> str:
    """Explain from its first bytes why a file cannot be read."""
    with path.open("rb") as file:
        start = file.read(512)
    known = {
        (b"# Created by Octave", b"# name:", b"Octave-1-"): "is in Octave's own format. Save a copy with save -v7",
        (b"\x89HDF",): "is an HDF5 file. Save a copy with save(..., '-v7'), or with numpy",
        (b"version https://git-lfs",): "is a Git LFS pointer, not the data. Run `git lfs pull`",
        (b"\x80",): "is a pickle, which is unsafe to open. Save plain arrays with numpy.savez instead",
        (b"<",): "is a web page, not the data. Download the file itself",
    }
    for signatures, reason in known.items():
        if start.lstrip().startswith(signatures):
            return reason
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
        for key in value.dtype.names:
            yield from _flattened(f"{name}.{key}", value[key].item() if value.size == 1 else value[key])
    elif isinstance(value, np.ndarray):
        yield name, value


class Damage(Exception):
    """A stored array cannot be used. The message says which, and why."""


def require(consistent: object, otherwise: str) -> None:
    """Raise `Damage`, with the message `otherwise`, unless `consistent` is true."""
    if not consistent:
        raise Damage(otherwise)


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The `arrays` under the names by which `Stored.under(prefix)` finds them."""
    return {f"{prefix}_{name}": array for name, array in arrays.items()}


def fields_of(record: Any) -> dict[str, Any]:
    """The fields of the dataclass `record` by name, without copying their values. None has no fields."""
    return {} if record is None else {each.name: getattr(record, each.name) for each in fields(record)}


def as_json(value: object) -> Array:
    """`value` as the bytes of JSON. numpy's own strings would pad every text to the length of the longest."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


@dataclass(frozen=True)
class Stored:
    """The arrays of a model's .npz `archive` whose names start with `prefix`.

    An array is read only if it has the shape that the caller expects. `aliases` maps names to those of an older format.
    """

    archive: zipfile.ZipFile
    prefix: str = ""
    aliases: Mapping[str, str] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return f"{self._member(name)}.npy" in self.archive.namelist()

    def under(self, prefix: str) -> "Stored":
        """The members that one part of a model stored under `prefix`."""
        return replace(self, prefix=f"{self.prefix}{prefix}_")

    def array(self, name: str, *shape: int | None, kinds: str = "f") -> Array:
        """The array `name`, which must have this `shape` and one of numpy's `kinds`. None stands for any length."""
        with self._open(name, shape, kinds) as (member, _):
            member.seek(0)
            array = np.lib.format.read_array(member, allow_pickle=False)
        require(kinds != "f" or np.isfinite(array).all(), f"{self._member(name)} holds NaN or infinity")
        return array

    def number(self, name: str) -> float:
        """The single number `name`."""
        value = float(self.array(name, kinds="fiu"))
        require(math.isfinite(value), f"{self._member(name)} is not a number")
        return value

    def indices(self, name: str, length: int | None, within: range) -> Array:
        """The (length,) whole numbers `name`, which must all lie `within` a range."""
        array = self.array(name, length, kinds="iu").astype(int)
        require(((within.start <= array) & (array < within.stop)).all(), f"{self._member(name)} is out of range")
        return array

    def json(self, name: str) -> Any:
        """The value that `as_json` stored as `name`."""
        try:
            return json.loads(self.array(name, None, kinds="u").tobytes())
        except (ValueError, RecursionError) as error:
            raise Damage(f"{self._member(name)} is not whole JSON") from error

    def pictures(self, name: str, *shape: int) -> Array:
        """The uint8 array `name`, of this (m, h, w) `shape`. A large one goes to disk, a block at a time."""
        with self._open(name, shape, "u") as (member, is_plain_bytes):
            if not is_plain_bytes:
                return np.ascontiguousarray(self.array(name, *shape, kinds="u"), np.uint8)
            pictures = allocate(shape, np.uint8)
            for part in spans(len(pictures), _ROWS_AT_ONCE):
                pictures[part].reshape(-1)[:] = np.frombuffer(member.read(pictures[part].size), np.uint8)
            return pictures

    def _member(self, name: str) -> str:
        return self.aliases.get(self.prefix + name, self.prefix + name)

    @contextmanager
    def _open(self, name: str, wanted: tuple[int | None, ...], kinds: str) -> Iterator[tuple[IO[bytes], bool]]:
        """Open a member after checking its header. Also yields whether its data are uint8 in C order."""
        require(name in self, f"{self._member(name)} is missing")
        name = self._member(name)
        entry = self.archive.getinfo(f"{name}.npy")
        try:
            with self.archive.open(entry) as member:
                is_first_version = np.lib.format.read_magic(member) == (1, 0)
                read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
                shape, is_fortran, dtype = read(member)
                whole_file = os.fstat(self.archive.fp.fileno()).st_size  # type: ignore[union-attr]
                held = min(entry.file_size - member.tell(), _BEST_COMPRESSION * whole_file)
                require(dtype.kind in kinds, f"{name} holds values of the type {dtype}")
                require(math.prod(shape) * dtype.itemsize == held, f"{name} claims the shape {shape} in {held:,} bytes")
                fits = len(shape) == len(wanted) and all(w in (None, s) for w, s in zip(wanted, shape, strict=True))
                require(fits, f"{name} has the shape {shape}, where the rest needs {wanted}".replace("None", "any"))
                yield member, dtype == np.uint8 and not is_fortran
        except (OSError, ValueError, EOFError, RuntimeError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
            raise Damage(f"{name} cannot be read") from error
