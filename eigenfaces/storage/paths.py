"""Questions about paths that only the file system can answer.

Two different strings can name one file: Windows and macOS ignore letter case, macOS also ignores Unicode normalisation,
and every system has links. So paths of existing files are never compared as strings.
"""

import os
import stat
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

OPEN_TO_ALL = 0o666  # the permissions of an ordinary new file, before the umask is applied


def identity(path: PathLike) -> Hashable | None:
    """A value that is equal for all names of one file or folder, or None if there is nothing at `path`."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    # Some network drives give every file the number 0. There, only the names can be compared.
    return (status.st_dev, status.st_ino) if status.st_ino else name_key(os.path.realpath(path))


def same_file(first: PathLike, second: PathLike) -> bool:
    """Whether both paths lead to one existing file or folder."""
    return (found := identity(first)) is not None and found == identity(second)


def location(path: PathLike) -> tuple[Hashable | None, Hashable | None]:
    """The identities of a file's folder and of the file. Unlike `identity`, it differs for a hard link elsewhere."""
    return identity(os.path.dirname(os.path.realpath(path))), identity(path)


def folders_above(path: PathLike) -> set[Hashable]:
    """The identities of `path` and of every folder that contains it. `path` itself need not exist."""
    real = Path(os.path.realpath(path))
    return set(map(identity, (real, *real.parents))) - {None}


def is_inside(path: PathLike, folder: PathLike) -> bool:
    """Whether `path` is `folder` or lies anywhere below it."""
    return identity(folder) in folders_above(path)


def nearest_existing(path: PathLike) -> Path:
    """`path` if something is there, or else the closest of its parents that exists."""
    place = Path(path).absolute()
    return next(filter(os.path.lexists, (place, *place.parents)), place)


def name_key(name: str) -> str:
    """A form of `name` that is equal for names that any common disk would treat as one.

    It is for files that do not exist yet, about which the file system cannot be asked.
    """
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def version_of(path: PathLike) -> tuple[int, int, int] | None:
    """A value that changes whenever the file at `path` is edited or replaced, or None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def widest_mode(originals: Iterable[PathLike], destination: PathLike) -> int:
    """The permissions that a file at `destination` may have without being easier to read than any of the `originals`.

    An original is also private if it lies in a private folder, unless the destination lies in that folder too.
    """
    files = set(map(file_holding, originals)) - {""}
    if os.name == "nt" or not files:  # On Windows, a new file inherits the access rights of its folder.
        return OPEN_TO_ALL
    home, shared = nearest_existing(os.path.dirname(os.path.realpath(destination))).stat(), folders_above(destination)
    # The group's permissions can only be passed on if the new file is sure to belong to the same group.
    new_group = home.st_gid if home.st_mode & stat.S_ISGID or home.st_gid == os.getegid() else None
    folders = {Path(os.path.realpath(folder)) for folder in set(map(os.path.dirname, files))}
    folders = {each for folder in folders for each in (folder, *folder.parents) if identity(each) not in shared}
    mode = OPEN_TO_ALL
    for path in [*files, *map(str, folders)]:
        with suppress(OSError):
            status = os.stat(path)
            needed = stat.S_IXOTH if stat.S_ISDIR(status.st_mode) else stat.S_IROTH
            if not status.st_mode & needed:
                mode &= 0o660 if status.st_gid == new_group and status.st_mode & needed << 3 else 0o600
    return mode


def file_holding(path: PathLike) -> str:
    """The file that holds a picture, or "". A picture in an archive is FILE/NAME, and one in an array file FILE#N."""
    for candidate in (path, os.fspath(path).rpartition("#")[0]):
        if os.path.isfile(candidate):
            return os.path.realpath(candidate) if os.path.islink(candidate) else os.fspath(candidate)
    return str(archive) if (archive := nearest_existing(path)).is_file() else ""


def shared_depth(paths: Iterable[Sequence[str]]) -> int:
    """How many leading parts all the `paths` have in common. Each path is given as its parts.

    >>> shared_depth([("faces", "Ann", "old"), ("faces", "Bob", "old")])
    1
    """
    return len(list(takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))))
