"""The pictures in a folder, and whom each one shows."""

import codecs
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress, starmap
from pathlib import Path
from typing import Any

from eigenfaces.errors import DataError, NoPicturesError, counted, inform, listed, warn
from eigenfaces.sources.entries import Entry, Listing, natural_key
from eigenfaces.sources.names import without_suffix
from eigenfaces.sources.opening import RAW_SUFFIXES, is_picture, unsupported_format
from eigenfaces.sources.people import Parts, read_people
from eigenfaces.storage.paths import folders_above, identity
from eigenfaces.storage.receipts import RECEIPTS, Receipts

# The bins, snapshots and thumbnails of systems and network drives. A person's folder may well be called @ann or #7.
_SYSTEM_FOLDER = re.compile(
    r"[#@$~_]+[\w.-]*(recycle|trash|snapshot|thumb|eadir|tmp|transcode|macosx|pycache)(\.bin|[\w -]*)"
    r"|recycle[rd]|recycle[ _]?bin|trash(box|es)?|network trash folder|lost\+found|system volume information",
    re.IGNORECASE,
)
_NEVER_PICTURES = (".txt", ".md", ".log", ".csv", ".json", ".xml", ".ini", ".db", ".npz", ".html", ".mp4", ".mov")


def list_folder(folder: str) -> Listing:
    """List the pictures in `folder` and in all the folders below it."""
    every, strays, written = _walk(folder)
    warn_of_unsupported(strays)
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
    paths = [os.path.join(folder, *parts) for parts in found]  # Path is slow by the 100,000
    return replace(list_tree(found, paths, paths, len(strays)), results=len(every) - len(found))


def list_standard_input() -> Listing:
    """List the pictures whose paths come on standard input, a line each or as from `find -print0`."""
    text = sys.stdin.buffer.read().removeprefix(codecs.BOM_UTF8)
    lines = [os.fsdecode(line) for line in (text.split(b"\0") if b"\0" in text else text.splitlines()) if line.strip()]
    # `find` gives each folder as well as its files.
    paths = [path for path in lines if may_be_a_picture(os.path.basename(path)) and not os.path.isdir(path)]
    unsupported = {path for path in paths if unsupported_format(path) and not is_picture(path)}
    warn_of_unsupported(sorted(unsupported))
    if not (paths := [path for path in paths if path not in unsupported]):
        raise NoPicturesError("Standard input lists no pictures. Give the path of one picture on each line.")
    return list_tree([Path(path).parts for path in paths], paths, paths, len(lines) - len(paths))


def list_tree(found: list[Parts], paths: list[str], pictures: Sequence[str | bytes], strays: int) -> Listing:
    """The listing of `pictures` that were `found` in a folder or an archive, among so many other files (`strays`).

    `paths` are the same pictures as they are shown to the user.
    """
    wanted = _are_wanted(found)
    labels, layout, doubt = read_people(found := list(compress(found, wanted)))
    rows = zip(compress(paths, wanted), labels, compress(pictures, wanted), found, strict=True)
    entries = [
        Entry(path, label, picture, gathered=True, below="/".join(parts)) for path, label, picture, parts in rows
    ]
    return Listing(entries, strays + wanted.count(False), layout, guessed=True, doubt=doubt)


def warn_of_unsupported(paths: Iterable[str]) -> None:
    """Warn about the pictures, among these ignored `paths`, whose format cannot be read."""
    by_format = defaultdict(list)
    for path in paths:
        if (kind := unsupported_format(path)) and not is_hidden(os.path.basename(path)):
            by_format[kind].append(path)
    for kind, files in by_format.items():
        warn(
            f"Ignored {counted(len(files), f'{kind} picture')}, because that format is not supported: "
            f"{listed(files, 3)}. Convert such files to JPEG or PNG to use them."
        )


def _are_wanted(found: list[Parts]) -> list[bool]:
    """False for a raw file that has a JPEG or the like beside it, and for a file that was renamed to set it aside."""
    is_ordinary = [without_suffix(parts[-1]) != parts[-1] for parts in found]
    if all(is_ordinary) or not any(is_ordinary):
        return [True] * len(found)
    shots = {(*parts[:-1], without_suffix(parts[-1]).casefold()) for parts in compress(found, is_ordinary)}
    wanted, raw_files, set_aside = [], 0, 0
    for (*folders, name), ordinary in zip(found, is_ordinary, strict=True):
        stem, suffix = os.path.splitext(name.casefold())
        is_raw_twin = suffix in RAW_SUFFIXES and (*folders, stem) in shots
        is_set_aside = not ordinary and suffix[1:].isalpha() and without_suffix(stem) != stem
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
    """Whether a file with this `name` is worth a look."""
    return not is_hidden(name) and not name.lower().endswith(_NEVER_PICTURES)


def in_natural_order(parts: Parts) -> tuple[Any, ...]:
    """A key that sorts paths by their `parts`."""
    return tuple(map(natural_key, parts))


def _without_results(pictures: list[Parts], written: dict[Parts, Receipts]) -> list[Parts]:
    """Leave out the `pictures` that we have `written`, unless they are what the user is pointing at."""

    def kind_of(parts: Parts) -> tuple[str | None, bool]:
        """The kind of its receipt, and whether that is in the very folder that was given."""
        for depth in reversed(range(len(parts))):
            receipts, name = written.get(parts[:depth]), "/".join(parts[depth:])
            if not (receipts and (receipt := receipts.of(name, trusting_dates=True))):
                continue
            # Under another name, it is ours only if ours has gone from its place. Otherwise it may be the original.
            if receipts.is_in_place(receipt, name) or not (receipts.folder / receipt.name).exists():
                return receipt.kind, depth == 0
        return None, True

    found = list(map(kind_of, pictures))
    kinds = {kind for kind, _ in found}

    def stays(kind: str | None, in_own_folder: bool) -> bool:
        if kind == "result":
            return in_own_folder and None not in kinds
        # Crops and copies are true pictures of their people, which one may sort by hand or add to.
        return in_own_folder or kinds == {kind}

    return list(compress(pictures, starmap(stays, found)))


def _walk(root: str) -> tuple[list[Parts], list[str], dict[Parts, Receipts]]:
    """Each picture's path below `root`, in natural order; the other files; and the folders that we wrote into."""
    pictures: list[Parts] = []
    strays, written = [], {}
    seen = folders_above(root)  # A link to one of these would lead round in a circle.
    plain: list[Parts] = [()]
    linked: list[Parts] = []
    while plain or linked:
        parts = plain.pop() if plain else linked.pop(0)  # Links last, so a folder goes by its real name.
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
            if os.path.isdir(child):  # Unlike child.is_dir, it survives a link to itself
                if not is_hidden(child.name):
                    (linked if child.is_symlink() else plain).append((*parts, child.name))
            elif _counts_as_picture(child):
                pictures.append((*parts, child.name))
            elif child.name == RECEIPTS:
                written[parts] = Receipts(folder)
            else:
                strays.append(child.path)
    return sorted(pictures, key=in_natural_order), strays, written


def _counts_as_picture(file: os.DirEntry[str]) -> bool:
    if not may_be_a_picture(file.name):
        return False
    # A file that is called a picture and is none deserves an error; any other is judged by its content.
    return without_suffix(file.name) != file.name or (Path(file).is_file() and is_picture(file.path))
