"""Safe writing. A file is replaced atomically (completely or not at all), and by one writer at a time."""

import os
import re
import secrets
import shutil
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from eigenfaces.errors import OutputError
from eigenfaces.storage.paths import OPEN_TO_ALL, name_key, nearest_existing
from eigenfaces.storage.paths import PathLike as PathLike

_TEMPORARY_NAME = re.compile(r"\.(.+)\.[0-9a-f]{8}\.tmp", re.DOTALL)
INDEX_MARK = b"Face"  # the "application id" in the header of an SQLite file, which says whose file it is
_NAME_LENGTH = 40  # characters of the target's name, so that a temporary name fits in 255 bytes
_RENAME_SECONDS = 20  # far longer than another process needs to read a model of a gigabyte


@contextmanager
def replacing(path: PathLike, *, is_a_model: bool = False, widest: int = OPEN_TO_ALL) -> Iterator[BinaryIO]:
    """Open a hidden temporary file, which replaces `path` only when the block has finished.

    Missing folders are made. A file that is replaced keeps its permissions, but gets no more than `widest` allows.
    A model can only be replaced by another model. A model holds faces, so only its owner may read a new one.
    """
    target = Path(os.path.realpath(path))  # If `path` is a link, replace the file that it points to.
    try:
        require_replaceable(path, is_a_model)
        target.parent.mkdir(parents=True, exist_ok=True)
        with _temporary_file(target, 0o600 if is_a_model or target.exists() else widest) as file:
            yield file
            file.flush()
            if is_a_model:  # A model may be the only copy of its faces, so it must survive a power cut.
                os.fsync(file.fileno())
            _copy_permissions(target, file.name, widest)
            if os.name == "nt":  # Windows cannot rename an open file.
                file.close()
            _rename_with_retries(file.name, target)
    except OSError as error:
        raise cannot_write(path, error) from error


@contextmanager
def temporary_folder(home: Path) -> Iterator[Path]:
    """A hidden folder in `home`, in which to prepare several files. It is deleted after the block."""
    missing = [each for each in (home, *home.parents) if not each.exists()]
    try:
        home.mkdir(parents=True, exist_ok=True)
        # A folder cannot be locked, so a locked file beside it shows that its writer is still running.
        delete_stale_temporaries([home / "eigenfaces"])
        for stale in (each for each in home.glob(".eigenfaces.*.tmp.d") if not each.with_suffix("").exists()):
            shutil.rmtree(stale, ignore_errors=True)
        with _temporary_file(home / "eigenfaces", 0o600) as lock:
            (temporary := Path(f"{lock.name}.d")).mkdir()
            try:
                yield temporary
            finally:
                shutil.rmtree(temporary, ignore_errors=True)
    finally:
        with suppress(OSError):  # This removes only empty folders.
            for each in missing:
                each.rmdir()


def delete_stale_temporaries(paths: Iterable[PathLike]) -> None:
    """Delete the temporary files for `paths` that a killed process left behind.

    A writer holds a lock on its temporary file, and the system releases that lock when the writer ends.
    """
    from filelock import lock_descriptor

    names: defaultdict[Path, set[str]] = defaultdict(set)
    for target in map(Path, map(os.path.realpath, paths)):
        names[target.parent].add(name_key(target.name[:_NAME_LENGTH]))
    for folder, wanted in names.items():
        for temporary in folder.glob(".*.tmp"):
            found = _TEMPORARY_NAME.fullmatch(temporary.name)
            if found and name_key(found[1]) in wanted and temporary.is_file():
                with suppress(OSError), temporary.open("rb") as file:
                    if lock_descriptor(file.fileno(), blocking=False):
                        if os.name == "nt":  # Windows cannot delete an open file.
                            file.close()
                        temporary.unlink()


def holds(path: Path, content: bytes) -> bool:
    """Whether there is a file at `path` with exactly this `content`."""
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def is_model(path: PathLike) -> bool:
    """Whether the file at `path` has the members that a model of any format version has."""
    with suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {"format_version.npy", "header.npy"} <= set(archive.namelist())
    return False


def is_index(path: PathLike) -> bool:
    """Whether the file at `path` is an index of faces, or the journal that SQLite keeps beside one while it writes."""
    if os.path.isfile(path := os.fspath(path).removesuffix("-journal")):  # Opening a pipe would wait for ever.
        with suppress(OSError), open(path, "rb") as file:
            header = file.read(72)
            return header.startswith(b"SQLite format 3") and header[68:] == INDEX_MARK
    return False


def require_replaceable(path: PathLike, by_a_model: bool = False) -> None:
    """Raise if `path` is a folder or a device, or if it is a model and the new file is not one."""
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise OutputError(f"{path} is a folder or a device. Give the name of a file.")
    if not by_a_model and is_model(path):
        raise OutputError(f"{path} is a model, and only another model may replace it. Choose another output.")


def require_writable(folder: PathLike) -> None:
    """Raise unless a file can be created in `folder`, which need not exist yet."""
    probe = nearest_existing(folder) / f".{secrets.token_hex(4)}.tmp"
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise cannot_write(folder, error) from error


@contextmanager
def locked(path: PathLike, only_if_present: bool = False) -> Iterator[None]:
    """Wait until no other process is changing `path`, and keep them waiting until the block ends."""
    if only_if_present and not Path(path).exists():
        yield
        return
    from filelock import FileLock

    target = Path(os.path.realpath(path))
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire()
    except OSError as error:
        raise cannot_write(path, error) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _temporary_file(target: Path, mode: int) -> Iterator[BinaryIO]:
    """A new, locked file beside `target`. It is deleted after the block, unless the block has renamed it."""
    from filelock import lock_descriptor

    while True:
        temporary = target.with_name(f".{target.name[:_NAME_LENGTH]}.{secrets.token_hex(4)}.tmp")
        try:
            with open(temporary, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                with suppress(OSError):  # On a disk without locks, no other process can lock and delete it either.
                    lock_descriptor(file.fileno())
                if temporary.exists():  # Another writer may have deleted it just before it was locked.
                    yield file
                    return
        finally:
            with suppress(OSError):
                temporary.unlink()


def _copy_permissions(target: Path, temporary: str, widest: int) -> None:
    with suppress(OSError):  # There may be no earlier file, and some disks have no permissions.
        os.chmod(temporary, target.stat().st_mode & (widest | 0o111))
        if hasattr(os, "chown"):  # Not on Windows.
            os.chown(temporary, -1, target.stat().st_gid)
            os.chown(temporary, target.stat().st_uid, -1)


def _rename_with_retries(temporary: str, target: Path) -> None:
    """Windows refuses to replace a file while another process is reading it, so wait for that one."""
    deadline = time.monotonic() + _RENAME_SECONDS
    while True:
        try:
            os.replace(temporary, target)
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def cannot_write(path: PathLike, error: OSError) -> OutputError:
    """The message for an `error` that happened while `path` was written."""
    is_blocked = isinstance(error, FileExistsError | NotADirectoryError)
    cause = "one of the folders in its path is a file" if is_blocked else error.strerror or error
    return OutputError(f"{path} cannot be written: {cause}. Correct that, or choose another output.")
