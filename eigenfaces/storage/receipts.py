"""Telling the files that we wrote from the user's own.

A picture, a figure, a page or an archive carries a mark: a few words of metadata near its start or its end.
A table has no room for one, so its digest is noted in a hidden list beside it.
"""

import hashlib
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from eigenfaces.storage.files import PathLike, replacing

RECEIPTS = ".eigenfaces-tables"

# Only the very ends of a file count, so that a document with one of our figures in it is not taken for ours.
_END_BYTES = 256
_PATTERN = re.compile(rb"eigenfaces-output:(crop|result|figure):(\d+)")


class Mark(NamedTuple):
    """What a file is, and how many folders deep it lies in the folder that its command was given.

    The `kind` is "crop" for a face as a model saw it, "result" for any other picture in a folder of results,
    and "figure" for a file that stands alone.
    """

    kind: str = "figure"
    depth: int = 0

    def __str__(self) -> str:
        return f"eigenfaces-output:{self.kind}:{self.depth}"


def read_mark(path: PathLike) -> Mark | None:
    """The mark in the file at `path`, or None if it has none or cannot be read."""
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        return None
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.read(_END_BYTES)
            file.seek(max(0, file.seek(0, os.SEEK_END) - _END_BYTES))
            found = _PATTERN.search(start + file.read())
    except OSError:
        return None
    return Mark(found[1].decode(), int(found[2])) if found else None


@contextmanager
def replacing_with_receipt(path: PathLike) -> Iterator[BinaryIO]:
    """As `files.replacing`, for a format that has no room for a mark."""
    with replacing(path) as file:
        yield file
        file.seek(0)
        if (digest := _digest(file)) not in _receipts(path):
            # Without its receipt the table is still good; replacing it will only need --force.
            with suppress(OSError), _receipts_beside(path).open("ab") as receipts:
                receipts.write(digest + b"\n")


def is_ours(path: PathLike) -> bool:
    """Whether the file at `path` has a mark, or is an unchanged table of ours."""
    if read_mark(path):
        return True
    with suppress(OSError), Path(path).open("rb") as file:
        receipts = _receipts(path)
        return bool(receipts) and _digest(file) in receipts
    return False


def is_model(path: PathLike) -> bool:
    """Whether the file at `path` has the members that a model of any format version has."""
    with suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {"format_version.npy", "header.npy"} <= set(archive.namelist())
    return False


def _digest(file: BinaryIO) -> bytes:
    return hashlib.file_digest(file, "sha256").hexdigest().encode()  # type: ignore[call-overload]


def _receipts_beside(path: PathLike) -> Path:
    return Path(os.path.realpath(path)).with_name(RECEIPTS)


def _receipts(path: PathLike) -> list[bytes]:
    try:
        return _receipts_beside(path).read_bytes().split()
    except OSError:
        return []
