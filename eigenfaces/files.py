"""Writing files so that nothing is lost: whole or not at all, never over an input, one writer at a time."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from eigenfaces.errors import OutputError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once the block has finished.

    Missing folders are made. A `private` file is for its owner alone, and is flushed to the disk first.
    """
    target = Path(os.path.realpath(path))  # Through a link, so that the link survives.
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    mode = 0o600 if private else 0o666
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise OutputError(f"{path} is a folder or a device. Give the name of a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if private:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def require_writable(folder: PathLike) -> None:
    """Make `folder`, and fail before long work rather than after it if no file can be put there."""
    probe = Path(folder, f".{secrets.token_hex(4)}.tmp")
    try:
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise _cannot_write(folder, error) from error


def refuse_overwriting(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Raise if an output is one of the inputs, under whatever name or link."""
    existing = {_identity(path): path for path in outputs if path is not None}
    existing.pop(None, None)
    if not existing:
        return
    for path in inputs:
        if path is not None and (output := existing.get(_identity(path))) is not None:
            raise OutputError(f"{output} is an input of this command, so it stays. Choose another output.")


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
        raise _cannot_write(path, error) from error
    try:
        yield
    finally:
        lock.release()


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _cannot_write(path: PathLike, error: OSError) -> OutputError:
    in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
    cause = "a file stands where its folder should be" if in_the_way else error.strerror or error
    return OutputError(f"{path} cannot be written: {cause}. Free that place or choose another.")
