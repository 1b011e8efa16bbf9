"""Telling the files that we wrote from the user's own.

Each folder that we write into has a hidden list of receipts, with the digest of every file. A file is ours for as
long as its bytes match a receipt. Once somebody has changed it, it is theirs.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, TypeAlias

from eigenfaces.errors import OutputError
from eigenfaces.storage.files import PathLike, replacing
from eigenfaces.storage.paths import OPEN_TO_ALL, location, version_of

RECEIPTS = ".eigenfaces"

Kind: TypeAlias = Literal["result", "crop", "copy"]
"""Something that we drew or worked out; a face as a model saw it; or a copy of a picture, or of a part of one."""

# The version that each output had when the running command checked it. See `noticing_edits`.
_checked_versions: ContextVar[dict[str, object] | None] = ContextVar("checked_versions", default=None)


class Receipt(NamedTuple):
    """One file, as we wrote it."""

    name: str  # its path below the folder
    kind: Kind
    digest: str
    size: int
    modified: int  # nanoseconds
    original: str = ""  # for a copy or a crop, the path of the picture that it was made from
    original_digest: str = ""


class Receipts:
    """Those of one `folder`, and of the folders below it that the same command wrote."""

    def __init__(self, folder: PathLike) -> None:
        self.folder, self.all = Path(folder), _read(Path(folder))
        self._by_name = {each.name: each for each in self.all}
        self._by_digest = {each.digest: each for each in self.all}
        self._sizes = {each.size for each in self.all}

    def of(self, name: str, trusting_dates: bool = False) -> Receipt | None:
        """The receipt for the bytes of the file that has this `name` now, or None if they are not ours.

        `trusting_dates` saves reading a file that looks untouched. That is never enough to replace or delete it.
        """
        path, expected = self.folder / name, self._by_name.get(name)
        with suppress(OSError):
            status = path.stat()
            if trusting_dates and expected and (status.st_size, status.st_mtime_ns) == expected[3:5]:
                return expected
            if status.st_size in self._sizes and (digest := file_digest(path)):
                return expected if expected and expected.digest == digest else self._by_digest.get(digest)
        return None

    def is_in_place(self, receipt: Receipt, name: str) -> bool:
        """Whether the file called `name` is the one that `receipt` was written for, and not a moved one or a copy."""
        return receipt.name == name or location(self.folder / receipt.name) == location(self.folder / name)


@contextmanager
def noticing_edits() -> Iterator[None]:
    """Within the block, refuse to replace an output that somebody has edited since `remember_versions` saw it.

    A command checks its outputs before it starts, and may write them hours later.
    """
    token = _checked_versions.set({})
    try:
        yield
    finally:
        _checked_versions.reset(token)


def remember_versions(paths: Iterable[PathLike]) -> None:
    """Record the present version of each of the `paths`, if `noticing_edits` is in force."""
    if (versions := _checked_versions.get()) is not None:
        versions.update({os.path.abspath(path): version_of(path) for path in paths})


@contextmanager
def replacing_with_receipt(
    path: PathLike,
    folder: PathLike | None = None,
    kind: Kind = "result",
    *,
    widest: int = OPEN_TO_ALL,
    **origin: str,
) -> Iterator[BinaryIO]:
    """Like `files.replacing`, but also write a receipt of this `kind` beside the file, or in a `folder` above it.

    `origin` holds the receipt's `original` and `original_digest`, if it has them.
    """
    target = Path(os.path.realpath(path)) if folder is None else Path(path)
    home = target.parent if folder is None else Path(folder)
    name = target.relative_to(home).as_posix()
    with replacing(path, widest=widest) as file:
        yield file
        now = version_of(path)
        before = (_checked_versions.get() or {}).pop(os.path.abspath(path), now)
        if now not in (None, before) and not Receipts(home).of(name):
            raise edited_meanwhile(path)
        # The receipt comes first, so that no file of ours is ever without one, even if we are killed.
        receipt = receipt_for(file, name, kind)._replace(**origin)  # type: ignore[arg-type]
        note(home, [receipt], OPEN_TO_ALL if folder is None else widest)


def edited_meanwhile(path: PathLike) -> OutputError:
    """The error for an output that somebody changed while the command was running."""
    return OutputError(
        f"{path} was edited while this command was running, so the edited version was kept. "
        "To get the new results, rename that file and run the command again."
    )


def receipt_for(file: BinaryIO, name: str, kind: Kind) -> Receipt:
    """The receipt of this `kind` for an open `file`, which is whole and is to get this `name`."""
    file.flush()
    file.seek(0)
    status = os.fstat(file.fileno())
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    return Receipt(name, kind, digest, status.st_size, status.st_mtime_ns)


def note(folder: Path, receipts: Iterable[Receipt], widest: int = OPEN_TO_ALL) -> None:
    """Add `receipts` to those of `folder`. They name people and pictures, so `widest` limits who may read them."""
    # In a shared folder the list may belong to another user. Replacing our file will then need --force.
    with suppress(PermissionError):
        _tidy_once(folder.absolute())
        with (folder / RECEIPTS).open("ab") as file:
            if widest != OPEN_TO_ALL:
                os.chmod(file.name, os.stat(file.name).st_mode & widest)
            file.write(_lines(receipts))


def keep_only(folder: Path, receipts: Iterable[Receipt]) -> None:
    """Make these all the `receipts` of `folder`."""
    with replacing(folder / RECEIPTS) as file:
        file.write(_lines(receipts))


def file_digest(path: PathLike) -> str | None:
    """The SHA-256 of the file at `path`, or None if there is none to read."""
    if os.path.isfile(path):  # Opening a pipe would wait for ever.
        with suppress(OSError), open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@cache
def _tidy_once(folder: Path) -> None:
    """Keep a nightly job's list from growing for ever."""
    receipts = _read(folder)
    if len(receipts) > 100 + 2 * len(latest := {each.name: each for each in receipts}):
        keep_only(folder, latest.values())


def _lines(receipts: Iterable[Receipt]) -> bytes:
    return "".join(f"\n{json.dumps(each)}" for each in receipts).encode()


def _read(folder: Path) -> list[Receipt]:
    receipts = []
    with suppress(OSError):
        for line in (folder / RECEIPTS).read_bytes().split(b"\n"):
            with suppress(ValueError, TypeError):  # A power cut can leave half a line.
                hash(receipt := Receipt(*json.loads(line)))
                receipts.append(receipt)
    return receipts
