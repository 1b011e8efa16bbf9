"""The pictures in a folder, and whom each one shows."""

import codecs
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, starmap
from pathlib import Path
from typing import Any

from eigenfaces.errors import DataError, NoPicturesError, warn
from eigenfaces.sources.entries import Entry, Listing, natural_key
from eigenfaces.sources.names import without_suffix
from eigenfaces.sources.opening import is_picture
from eigenfaces.sources.people import Parts, read_people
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
    found = _without_results(every, written) if written else every
    if every and not found:
        raise DataError(f"{folder} holds only pictures that eigenfaces wrote. To read those, give their own folder.")
    if not found:
        raise NoPicturesError(
            f"{folder} holds no pictures. Give a folder with a subfolder of pictures for each person."
        )
    paths = [os.path.join(folder, *parts) for parts in found]  # Path is slow by the 100,000
    return replace(list_tree(found, paths, paths), strays=strays, results=len(every) - len(found))


def list_standard_input() -> Listing:
    """List the pictures whose paths come on standard input, a line each or as from `find -print0`."""
    text = sys.stdin.buffer.read().removeprefix(codecs.BOM_UTF8)
    lines = [os.fsdecode(line) for line in (text.split(b"\0") if b"\0" in text else text.splitlines()) if line.strip()]
    # `find` gives each folder as well as its files.
    paths = [path for path in lines if may_be_a_picture(os.path.basename(path)) and not os.path.isdir(path)]
    if not paths:
        raise NoPicturesError("There are no pictures' paths on standard input. Give one on each line.")
    listing = list_tree([Path(path).parts for path in paths], paths, paths)
    return replace(listing, strays=len(lines) - len(paths))


def list_tree(found: list[Parts], paths: list[str], pictures: Sequence[str | bytes]) -> Listing:
    """The listing of `pictures` that were `found` in a folder or an archive, and are shown as `paths`."""
    labels, layout, doubt = read_people(found)
    rows = zip(paths, labels, pictures, found, strict=True)
    entries = [
        Entry(path, label, picture, gathered=True, below="/".join(parts)) for path, label, picture, parts in rows
    ]
    return Listing(entries, layout=layout, guessed=True, doubt=doubt)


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
            if receipt.name == name or not (receipts.folder / receipt.name).exists():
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


def _walk(root: str) -> tuple[list[Parts], int, dict[Parts, Receipts]]:
    """Each picture's path below `root`, in natural order; the number of other files; and the folders of our own."""
    pictures: list[Parts] = []
    strays, written = 0, {}
    top = os.path.realpath(root)
    seen = {top}
    plain: list[Parts] = [()]
    linked: list[Parts] = []
    while plain or linked:
        parts = plain.pop() if plain else linked.pop(0)  # Links last, so a folder goes by its real name.
        folder = Path(root, *parts)
        real = os.path.realpath(folder)
        if parts and (real in seen or Path(top).is_relative_to(real)):
            continue
        seen.add(real)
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
                strays += 1
    return sorted(pictures, key=in_natural_order), strays, written


def _counts_as_picture(file: os.DirEntry[str]) -> bool:
    if not may_be_a_picture(file.name):
        return False
    # A file that is called a picture and is none deserves an error; any other is judged by its content.
    return without_suffix(file.name) != file.name or (Path(file).is_file() and is_picture(file.path))
