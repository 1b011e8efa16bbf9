"""Face sets in .zip and .tar files. They are read into memory, so nothing in them can land on the disk."""

import io
import os
import posixpath
import re
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace

from eigenfaces.blocks.memory import GIB
from eigenfaces.errors import DataError, EigenfacesError
from eigenfaces.sources.entries import Listing
from eigenfaces.sources.folders import in_natural_order, is_hidden, list_tree, may_be_a_picture, warn_of_unsupported
from eigenfaces.sources.names import without_suffix
from eigenfaces.sources.opening import starts_as_picture
from eigenfaces.sources.people import Parts
from eigenfaces.storage.delimited import require_encoding

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
LARGEST_UNPACKED = 2 * GIB
MOST_MEMBERS = 500_000
_UNDECODED = re.compile("[\udc80-\udcff]")  # what errors="surrogateescape" leaves for bytes that it cannot decode
_UTF_8_FLAG = 0x800


def list_archive(path: str, encoding: str | None = None) -> Listing:
    """The pictures in the archive at `path`, with their people as in a folder. `encoding` is that of their names."""
    contents: dict[Parts, bytes] = {}
    strays: list[str] = []
    members = _zip_members if path.lower().endswith(".zip") else _tar_members
    try:
        for name, content in members(path, require_encoding(encoding or "utf-8")):
            # A path that points out of the archive is kept inside, since results are named after it.
            parts = tuple(part for part in re.split(r"[/\\]", name) if part.strip("."))
            is_worth_a_look = parts and may_be_a_picture(parts[-1]) and not any(map(is_hidden, parts))
            if is_worth_a_look and (without_suffix(parts[-1]) != parts[-1] or starts_as_picture(io.BytesIO(content))):
                if _UNDECODED.search(name):
                    raise DataError(
                        f"The names in {path} are not in {encoding or 'UTF-8'}. Give their --encoding, such as cp850 "
                        "(Western), cp852 (Central European), cp866 (Russian), cp932 (Japanese) or gbk (Chinese)."
                    )
                contents[parts] = content
            elif not any(map(is_hidden, parts[:-1])):
                strays.append(name)
    except EigenfacesError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    except NotImplementedError as error:
        raise DataError(
            f"{path} uses a kind of compression that is not supported ({error}). Unpack it first."
        ) from error
    except Exception as error:  # Damaged bytes make the unpackers fail in every possible way.
        raise DataError(f"{path} is cut off or damaged, or is not an archive. Get a fresh copy.") from error
    warn_of_unsupported(strays)
    if not contents:
        raise DataError(f"{path} holds no pictures. If it holds a table or a .mat or .npz file, unpack it first.")
    found = sorted(contents, key=in_natural_order)
    paths = [os.path.join(path, *parts) for parts in found]
    return replace(list_tree(found, paths, [contents[parts] for parts in found], len(strays)), files=[path])


def _zip_members(path: str, encoding: str) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        _require_room(path, len(members), sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise DataError(f"{path} is protected by a password. Unpack it first.")
        for member in members:
            name = member.orig_filename
            if not member.flag_bits & _UTF_8_FLAG:  # Then zipfile has assumed code page 437.
                name = name.encode("cp437").decode(encoding, "surrogateescape")
            with archive.open(member) as file:
                yield name, file.read(member.file_size)  # and no more, whatever the stream would give


def _tar_members(path: str, encoding: str) -> Iterator[tuple[str, bytes]]:
    files: dict[str, bytes] = {}
    links: dict[str, str] = {}
    size = 0
    with tarfile.open(path, encoding=encoding) as archive:
        for count, member in enumerate(archive, 1):
            _require_room(path, count, size := size + member.size)
            name = posixpath.normpath(member.name)
            if member.islnk() or member.issym():
                start = posixpath.dirname(name) if member.issym() else ""
                links[name] = posixpath.normpath(posixpath.join(start, member.linkname))
            elif member.isfile() and (file := archive.extractfile(member)):
                files[name] = file.read()
        # tarfile takes a cut or damaged header for the end. The true end is a whole block, with only zeros after it.
        is_whole = archive.fileobj.tell() == archive.offset + tarfile.BLOCKSIZE
        while is_whole and (rest := archive.fileobj.read(tarfile.RECORDSIZE)):
            _require_room(path, 0, size := size + len(rest))
            is_whole = not any(rest)
    if not is_whole:
        raise tarfile.ReadError
    yield from files.items()
    # A link to what is not in the archive is an empty file, so that it is reported like any unreadable picture.
    yield from ((name, files.get(target, b"")) for name, target in links.items())


def _require_room(path: str, members: int, size: int) -> None:
    if size > LARGEST_UNPACKED or members > MOST_MEMBERS:
        raise DataError(
            f"{path} is over the limit for an archive: {LARGEST_UNPACKED // GIB} GiB unpacked, "
            f"and {MOST_MEMBERS:,} files. Unpack it, and give the folder."
        )
