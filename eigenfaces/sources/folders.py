"""The pictures in a folder, and whom each one shows."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

from eigenfaces.errors import DataError, warn
from eigenfaces.sources.entries import Entry, Listing, natural_key
from eigenfaces.sources.names import without_suffix
from eigenfaces.sources.opening import is_picture
from eigenfaces.sources.people import Parts, read_people
from eigenfaces.storage.marks import RECEIPTS, Mark, read_mark

KEEP_OUT = ".eigenfaces-output"
"""A folder that holds a file of this name is never read as part of a folder round it."""

_SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "__pycache__"}
_NEVER_PICTURES = (".txt", ".md", ".log", ".csv", ".json", ".xml", ".ini", ".db", ".npz", ".html", ".mp4", ".mov")


def list_folder(folder: str) -> Listing:
    """List the pictures in `folder` and in all the folders below it."""
    every, strays = _walk(folder)
    found = _without_results(folder, every)
    if every and not found:
        raise DataError(f"{folder} holds only pictures that eigenfaces wrote. To read those, give their own folder.")
    if not found:
        raise DataError(f"{folder} holds no pictures. Give a folder with a subfolder of pictures for each person.")
    paths = [os.path.join(folder, *parts) for parts in found]  # Path is slow by the 100,000
    return replace(list_tree(found, paths, paths), strays=strays, results=len(every) - len(found))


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
    return name.startswith(".") or name.casefold() in _SYSTEM_FOLDERS


def may_be_a_picture(name: str) -> bool:
    """Whether a file with this `name` is worth a look."""
    return not is_hidden(name) and not name.lower().endswith(_NEVER_PICTURES)


def in_natural_order(parts: Parts) -> tuple[Any, ...]:
    """A key that sorts paths by their `parts`."""
    return tuple(map(natural_key, parts))


def _without_results(root: str, pictures: list[Parts]) -> list[Parts]:
    """Leave out the pictures that we wrote, unless they are what the user is pointing at."""
    marks = [read_mark(os.path.join(root, *parts)) for parts in pictures]
    kinds = {mark and mark.kind for mark in marks}

    def stays(parts: Parts, mark: Mark | None) -> bool:
        if mark is None:
            return True
        in_their_own_folder = len(parts) - 1 <= mark.depth
        if mark.kind == "crop":  # These are true pictures of their people, which one may sort by hand or add to.
            return in_their_own_folder or kinds == {"crop"}
        return mark.kind == "result" and in_their_own_folder and None not in kinds

    return list(compress(pictures, map(stays, pictures, marks)))


def _walk(root: str) -> tuple[list[Parts], int]:
    """Each picture's path below `root`, in natural order, and the number of other files."""
    pictures: list[Parts] = []
    strays = 0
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
        if parts and any(child.name == KEEP_OUT for child in children):
            continue
        for child in children:
            if os.path.isdir(child):  # Unlike child.is_dir, it survives a link to itself
                if not is_hidden(child.name):
                    (linked if child.is_symlink() else plain).append((*parts, child.name))
            elif _counts_as_picture(child):
                pictures.append((*parts, child.name))
            elif child.name not in (KEEP_OUT, RECEIPTS):
                strays += 1
    return sorted(pictures, key=in_natural_order), strays


def _counts_as_picture(file: os.DirEntry[str]) -> bool:
    if not may_be_a_picture(file.name):
        return False
    # A file that is called a picture and is none deserves an error; any other is judged by its content.
    return without_suffix(file.name) != file.name or (Path(file).is_file() and is_picture(file.path))
