"""Face sets in .zip and .tar files. They are read into memory, so nothing in them can land on the disk."""

import io
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from eigenfaces.blocks.memory import GIB
from eigenfaces.errors import DataError, EigenfacesError
from eigenfaces.sources.entries import Listing
from eigenfaces.sources.folders import in_natural_order, is_hidden, list_tree, may_be_a_picture
from eigenfaces.sources.names import without_suffix
from eigenfaces.sources.opening import starts_as_picture
from eigenfaces.sources.people import Parts

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
LARGEST_UNPACKED = 2 * GIB
MOST_MEMBERS = 500_000


def list_archive(path: str) -> Listing:
    """The pictures in the archive at `path`, with their people as in a folder."""
    contents: dict[Parts, bytes] = {}
    files = 0
    try:
        for name, read in _zip_members(path) if path.lower().endswith(".zip") else _tar_members(path):
            # A path that points out of the archive is kept inside, since results are named after it.
            parts = tuple(part for part in re.split(r"[/\\]", name) if part.strip("."))
            files += not any(map(is_hidden, parts[:-1]))
            if parts and may_be_a_picture(parts[-1]) and not any(map(is_hidden, parts)):
                content = read()
                if without_suffix(parts[-1]) != parts[-1] or starts_as_picture(io.BytesIO(content)):
                    contents[parts] = content
    except EigenfacesError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    except NotImplementedError as error:
        raise DataError(f"{path} is packed in a way that cannot be read here ({error}). Unpack it first.") from error
    except Exception as error:  # Damaged bytes make the unpackers fail in every possible way.
        raise DataError(f"{path} is cut off or damaged, or is no archive. Get a fresh copy.") from error
    if not contents:
        raise DataError(f"{path} holds no pictures. If it holds a table or a packed set, unpack it first.")
    found = sorted(contents, key=in_natural_order)
    listing = list_tree(found, [os.path.join(path, *parts) for parts in found], [contents[parts] for parts in found])
    return replace(listing, strays=files - len(found), files=[path])


def _zip_members(path: str) -> Iterator[tuple[str, Callable[[], bytes]]]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        _require_room(path, len(members), sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise DataError(f"{path} is protected by a password. Unpack it first.")
        for member in members:
            yield _name_of(member), partial(_read_zipped, archive, member)


def _name_of(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without setting the flag that says so."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _read_zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        return file.read(member.file_size)  # and no more, whatever the stream would give


def _tar_members(path: str) -> Iterator[tuple[str, Callable[[], bytes]]]:
    size = 0
    with tarfile.open(path) as archive:
        for count, member in enumerate(archive, 1):
            _require_room(path, count, size := size + member.size)
            if member.isfile() and (file := archive.extractfile(member)):  # Links are not followed.
                yield member.name, file.read


def _require_room(path: str, members: int, size: int) -> None:
    if size > LARGEST_UNPACKED or members > MOST_MEMBERS:
        raise DataError(
            f"{path} is over the limit for an archive: {LARGEST_UNPACKED // GIB} GiB unpacked, "
            f"and {MOST_MEMBERS:,} files. Unpack it, and give the folder."
        )
