"""Writing files so that nothing is lost or left behind: whole or not at all, and one writer at a time."""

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

_DRAFT = re.compile(r"\.(.+)\.[0-9a-f]{8}\.tmp", re.DOTALL)
_NAME_IN_A_DRAFT = 40  # letters, so that the draft's name stays within the 255 bytes that disks allow
_PATIENCE = 20  # seconds; far longer than it takes to read a model of a gigabyte


@contextmanager
def replacing(path: PathLike, *, is_a_model: bool = False, widest: int = OPEN_TO_ALL) -> Iterator[BinaryIO]:
    """Open a hidden temporary file (the draft), which replaces `path` only when the block has finished.

    Missing folders are made. A file that is replaced keeps its permissions, but gets no more than `widest` allows.
    A model can only be replaced by another model. A model holds faces, so only its owner may read a new one.
    """
    target = Path(os.path.realpath(path))  # Through a link, so that the link survives.
    try:
        require_replaceable(path, is_a_model)
        target.parent.mkdir(parents=True, exist_ok=True)
        with _draft_for(target, 0o600 if is_a_model or target.exists() else widest) as file:
            yield file
            file.flush()
            if is_a_model:  # A model may be the only copy of its faces, so it must survive a power cut.
                os.fsync(file.fileno())
            _copy_permissions(target, file.name, widest)
            if os.name == "nt":  # Windows cannot rename an open file.
                file.close()
            _rename_patiently(file.name, target)
    except OSError as error:
        raise cannot_write(path, error) from error


@contextmanager
def temporary_folder(home: Path) -> Iterator[Path]:
    """A hidden folder in `home`, for files that are to appear all at once. If none do, no trace is left."""
    missing = [each for each in (home, *home.parents) if not each.exists()]
    try:
        home.mkdir(parents=True, exist_ok=True)
        # A folder cannot be locked, so a draft file beside it shows whether its writer is alive.
        delete_stale_temporaries([home / "eigenfaces"])
        for dead in (each for each in home.glob(".eigenfaces.*.tmp.d") if not each.with_suffix("").exists()):
            shutil.rmtree(dead, ignore_errors=True)
        with _draft_for(home / "eigenfaces", 0o600) as lock:
            (draft := Path(f"{lock.name}.d")).mkdir()
            try:
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    finally:
        with suppress(OSError):  # Only empty folders go.
            for each in missing:
                each.rmdir()


def delete_stale_temporaries(paths: Iterable[PathLike]) -> None:
    """Delete the drafts of `paths` that a killed process left behind.

    A writer holds a lock on its draft, and the system lifts that lock when the writer dies.
    """
    from filelock import lock_descriptor

    names: defaultdict[Path, set[str]] = defaultdict(set)
    for target in map(Path, map(os.path.realpath, paths)):
        names[target.parent].add(name_key(target.name[:_NAME_IN_A_DRAFT]))
    for folder, wanted in names.items():
        for draft in folder.glob(".*.tmp"):
            if (found := _DRAFT.fullmatch(draft.name)) and name_key(found[1]) in wanted and draft.is_file():
                with suppress(OSError), draft.open("rb") as file:
                    if lock_descriptor(file.fileno(), blocking=False):
                        if os.name == "nt":  # Nor can Windows delete one.
                            file.close()
                        draft.unlink()


def holds(path: Path, content: bytes) -> bool:
    """Whether there is a file at `path` with exactly this `content`."""
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def is_model(path: PathLike) -> bool:
    """Whether the file at `path` has the members that a model of any format version has."""
    with suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {"format_version.npy", "header.npy"} <= set(archive.namelist())
    return False


def require_replaceable(path: PathLike, by_a_model: bool = False) -> None:
    """Raise if `path` names something that a file cannot take the place of. Only a model replaces a model."""
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise OutputError(f"{path} is a folder or a device. Give the name of a file.")
    if not by_a_model and is_model(path):
        raise OutputError(f"{path} is a model, and only another model may replace it. Choose another output.")


def require_writable(folder: PathLike) -> None:
    """Fail before long work rather than after it if no file can be put into `folder`, which need not exist yet."""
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
def _draft_for(target: Path, mode: int) -> Iterator[BinaryIO]:
    """A new, locked file beside `target`. It is deleted after the block, unless the block has renamed it."""
    from filelock import lock_descriptor

    while True:
        draft = target.with_name(f".{target.name[:_NAME_IN_A_DRAFT]}.{secrets.token_hex(4)}.tmp")
        try:
            with open(draft, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                with suppress(OSError):  # On a disk without locks, nobody can take the draft for dead either.
                    lock_descriptor(file.fileno())
                if draft.exists():  # Another writer may have cleared it in the instant before the lock.
                    yield file
                    return
        finally:
            with suppress(OSError):
                draft.unlink()


def _copy_permissions(target: Path, draft: str, widest: int) -> None:
    with suppress(OSError):  # There may be no earlier file, and some disks have no permissions.
        os.chmod(draft, target.stat().st_mode & (widest | 0o111))
        if hasattr(os, "chown"):  # Not on Windows.
            os.chown(draft, -1, target.stat().st_gid)
            os.chown(draft, target.stat().st_uid, -1)


def _rename_patiently(draft: str, target: Path) -> None:
    """Windows refuses to replace a file while another process is reading it, so wait for that one."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            os.replace(draft, target)
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def cannot_write(path: PathLike, error: OSError) -> OutputError:
    """The message for an `error` that happened while `path` was written."""
    in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
    cause = "one of the folders in its path is a file" if in_the_way else error.strerror or error
    return OutputError(f"{path} cannot be written: {cause}. Correct that, or choose another output.")
