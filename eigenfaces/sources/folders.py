"""Listing the pictures in a folder, in a zip or tar archive, or on standard input."""

import codecs
import os
import posixpath
import re
import sys
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, starmap
from pathlib import Path
from typing import Any

from eigenfaces.blocks.machine import GIB
from eigenfaces.errors import DataError, EigenfacesError, NoPicturesError, counted, inform, listed, warn
from eigenfaces.sources.entries import Entry, Listing, natural_key
from eigenfaces.sources.opening import RAW_SUFFIXES, is_picture, unsupported_format
from eigenfaces.sources.people import Parts, has_picture_suffix, read_people, without_suffix
from eigenfaces.sources.sidecars import SidecarFinder, is_sidecar
from eigenfaces.storage.delimited import require_encoding
from eigenfaces.storage.files import is_index
from eigenfaces.storage.outputs import RECORDS_FILE, OutputRecords
from eigenfaces.storage.paths import folders_above, identity

# The bins, snapshots and thumbnails of systems and network drives. A person's folder may well be called @ann or #7.
_SYSTEM_FOLDER = re.compile(
    r"[#@$~_]+[\w.-]*(recycle|trash|snapshot|thumb|eadir|tmp|transcode|macosx|pycache)(\.bin|[\w -]*)"
    r"|recycle[rd]|recycle[ _]?bin|trash(box|es)?|network trash folder|lost\+found|system volume information",
    re.IGNORECASE,
)
_NEVER_PICTURES = (".txt", ".md", ".log", ".csv", ".json", ".xml", ".ini", ".db", ".npz", ".html", ".mp4", ".mov")

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
LARGEST_UNPACKED = 2 * GIB
MOST_MEMBERS = 500_000
_UNDECODED = re.compile("[\udc80-\udcff]")  # what errors="surrogateescape" leaves for bytes that it cannot decode
_UTF_8_FLAG = 0x800


def list_folder(folder: str) -> Listing:
    """List the pictures in `folder` and in all the folders below it."""
    every, other_files, written = _walk(folder)
    _warn_of_unsupported(other_files)
    found = _without_results(every, written) if written else every
    if every and not found:
        raise DataError(
            f"{folder} holds only pictures that eigenfaces wrote, which are normally ignored. To read them, "
            "give the subfolder that they were written to."
        )
    if not found:
        raise NoPicturesError(
            f"{folder} holds no pictures. Give a folder with a subfolder of pictures for each person."
        )
    paths = [os.path.join(folder, *parts) for parts in found]  # Path would be slow for 100,000 files.
    return replace(_list_tree(found, paths, paths, len(other_files)), results=len(every) - len(found))


def list_standard_input() -> Listing:
    """List the pictures whose paths come on standard input, a line each or as from `find -print0`."""
    text = sys.stdin.buffer.read().removeprefix(codecs.BOM_UTF8)
    lines = [os.fsdecode(line) for line in (text.split(b"\0") if b"\0" in text else text.splitlines()) if line.strip()]
    # `find` gives each folder as well as its files.
    paths = [path for path in lines if may_be_a_picture(os.path.basename(path)) and not os.path.isdir(path)]
    paths = [path for path in paths if has_picture_suffix(path) or not is_index(path)]
    unsupported = {path for path in paths if unsupported_format(path) and not is_picture(path)}
    _warn_of_unsupported(sorted(unsupported))
    if not (paths := [path for path in paths if path not in unsupported]):
        raise NoPicturesError("Standard input lists no pictures. Give the path of one picture on each line.")
    other_files = len(lines) - len(paths) - sum(map(is_sidecar, lines))
    return _list_tree([Path(path).parts for path in paths], paths, paths, other_files)


def _list_tree(found: list[Parts], paths: list[str], pictures: Sequence[str | bytes], other_files: int) -> Listing:
    """The listing of `pictures` whose relative paths were `found` in a folder or an archive.

    `paths` are the same pictures as they are shown to the user, and `other_files` counts the files that were ignored.
    """
    wanted = _are_wanted(found)
    labels, layout, ambiguity = read_people(found := list(compress(found, wanted)))
    rows = zip(compress(paths, wanted), labels, compress(pictures, wanted), found, strict=True)
    entries = [
        Entry(path, label, picture, gathered=True, below="/".join(parts)) for path, label, picture, parts in rows
    ]
    return Listing(entries, other_files + wanted.count(False), layout, guessed=True, ambiguity=ambiguity)


def _warn_of_unsupported(paths: Iterable[str]) -> None:
    """Warn about the pictures, among these ignored `paths`, whose format cannot be read."""
    by_format = defaultdict(list)
    for path in paths:
        if (kind := unsupported_format(path)) and not is_hidden(os.path.basename(path)):
            by_format[kind].append(path)
    for kind, files in by_format.items():
        warn(
            f"Ignored {counted(len(files), f'{kind} picture')}, because that format is not supported: "
            f"{listed(files, 3)}. To use them, make copies in JPEG or PNG."
        )


def _are_wanted(found: list[Parts]) -> list[bool]:
    """False for a raw file that has a JPEG or the like beside it, and for a file that was renamed to set it aside."""
    is_ordinary = [has_picture_suffix(parts[-1]) for parts in found]
    if all(is_ordinary) or not any(is_ordinary):
        return [True] * len(found)
    stems = {(*parts[:-1], without_suffix(parts[-1]).casefold()) for parts in compress(found, is_ordinary)}
    wanted, raw_files, set_aside = [], 0, 0
    for (*folders, name), ordinary in zip(found, is_ordinary, strict=True):
        stem, suffix = os.path.splitext(name.casefold())
        is_raw_twin = suffix in RAW_SUFFIXES and (*folders, stem) in stems
        is_set_aside = not ordinary and suffix[1:].isalpha() and has_picture_suffix(stem)
        wanted.append(not is_raw_twin and not is_set_aside)
        raw_files, set_aside = raw_files + is_raw_twin, set_aside + is_set_aside
    if raw_files:
        inform(f"Ignored {counted(raw_files, 'raw camera file')} with an ordinary picture of the same name.")
    if set_aside:
        inform(f"Ignored {counted(set_aside, 'file')} with a second extension, as in photo.jpg.bak.")
    return wanted


def is_hidden(name: str) -> bool:
    """Whether a file or a folder with this `name` belongs to the system."""
    return name.startswith(".") or bool(_SYSTEM_FOLDER.fullmatch(name))


def may_be_a_picture(name: str) -> bool:
    """Whether a file with this `name` could be a picture."""
    return not is_hidden(name) and not name.lower().endswith(_NEVER_PICTURES) and not is_sidecar(name)


def _in_natural_order(parts: Parts) -> tuple[Any, ...]:
    return tuple(map(natural_key, parts))


def _without_results(pictures: list[Parts], written: dict[Parts, OutputRecords]) -> list[Parts]:
    """Leave out the `pictures` that we have `written`, unless the user clearly means to read them."""

    def kind_of(parts: Parts) -> tuple[str | None, bool]:
        """The kind of the picture's record, if any, and whether that record is in the folder that was given."""
        for depth in reversed(range(len(parts))):
            records, name = written.get(parts[:depth]), "/".join(parts[depth:])
            if not (records and (record := records.of(name, trusting_dates=True))):
                continue
            # A file with another name may be the original of our copy, unless our copy has gone from its place.
            if records.is_in_place(record, name) or not (records.folder / record.name).exists():
                return record.kind, depth == 0
        return None, True

    found = list(map(kind_of, pictures))
    kinds = {kind for kind, _ in found}

    def stays(kind: str | None, in_own_folder: bool) -> bool:
        if kind == "result":
            return in_own_folder and None not in kinds
        # Crops and copies are real pictures of people, so the user may have sorted them or added to them.
        return in_own_folder or kinds == {kind}

    return list(compress(pictures, starmap(stays, found)))


def _walk(root: str) -> tuple[list[Parts], list[str], dict[Parts, OutputRecords]]:
    """Each picture's path below `root`, in natural order; the other files; and the folders that we wrote into."""
    pictures: list[Parts] = []
    other_files, written = [], {}
    seen = folders_above(root)  # A link to one of these would lead round in a circle.
    plain: list[Parts] = [()]
    linked: list[Parts] = []
    while plain or linked:
        parts = plain.pop() if plain else linked.pop(0)  # Links come last, so a folder keeps its real name.
        folder = Path(root, *parts)
        if parts and identity(folder) in seen:
            continue
        seen.add(identity(folder))
        try:
            with os.scandir(folder) as scan:
                children = sorted(scan, key=lambda child: child.name)
        except OSError as error:
            warn(f"{folder} cannot be read: {error.strerror}.")
            continue
        for child in children:
            if os.path.isdir(child):  # child.is_dir would raise for a link to itself.
                if not is_hidden(child.name):
                    (linked if child.is_symlink() else plain).append((*parts, child.name))
            elif _counts_as_picture(child):
                pictures.append((*parts, child.name))
            elif child.name == RECORDS_FILE:
                written[parts] = OutputRecords(folder)
            elif not is_sidecar(child.name) and not is_index(child.path):
                other_files.append(child.path)
    return sorted(pictures, key=_in_natural_order), other_files, written


def _counts_as_picture(file: os.DirEntry[str]) -> bool:
    if not may_be_a_picture(file.name):
        return False
    # A file with a picture's suffix always counts, so that damage is reported. Others are judged by their content.
    return has_picture_suffix(file.name) or (Path(file).is_file() and is_picture(file.path))


def list_archive(path: str, encoding: str | None = None) -> Listing:
    """List a zip or tar archive as if it were a folder. It is read into memory, and never unpacked to the disk."""
    contents: dict[Parts, bytes] = {}
    sidecars: dict[Parts, bytes] = {}
    other_files: list[str] = []
    members = _zip_members if path.lower().endswith(".zip") else _tar_members
    try:
        for name, content in members(path, require_encoding(encoding or "utf-8")):
            # A path that points out of the archive is kept inside, since results are named after it.
            parts = tuple(part for part in re.split(r"[/\\]", name) if part.strip("."))
            is_candidate = parts and may_be_a_picture(parts[-1]) and not any(map(is_hidden, parts))
            if is_candidate and (has_picture_suffix(parts[-1]) or is_picture(content)):
                if _UNDECODED.search(name):
                    raise DataError(
                        f"The names in {path} are not in {encoding or 'UTF-8'}. Give their --encoding, such as cp850 "
                        "(Western), cp852 (Central European), cp866 (Russian), cp932 (Japanese) or gbk (Chinese)."
                    )
                contents[parts] = content
            elif is_sidecar(name):
                sidecars[parts] = content
            elif not any(map(is_hidden, parts[:-1])):
                other_files.append(name)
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
    _warn_of_unsupported(other_files)
    if not contents:
        raise DataError(f"{path} holds no pictures. If it holds a table or a .mat or .npz file, unpack it first.")
    found = sorted(contents, key=_in_natural_order)
    paths = [os.path.join(path, *parts) for parts in found]
    listing = _list_tree(found, paths, [contents[parts] for parts in found], len(other_files))
    if sidecars:
        finder = SidecarFinder({os.path.join(path, *parts): each for parts, each in (contents | sidecars).items()})
        listing.entries = [entry._replace(sidecars=finder.of(entry.path)) for entry in listing.entries]
    return replace(listing, files=[path])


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
                yield name, file.read(member.file_size)  # never more than the size that was checked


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
