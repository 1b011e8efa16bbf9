"""The pictures in a folder, and whom each one shows."""

import os
from itertools import compress
from pathlib import Path

from eigenfaces.errors import DataError, warn
from eigenfaces.marks import RECEIPTS, Mark, read_mark
from eigenfaces.sources.entries import Entry, Listing, clean_name, natural_key
from eigenfaces.sources.names import people_in, without_suffix
from eigenfaces.sources.opening import is_picture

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
    # Folders that every picture shares only wrap the set.
    depth = len(os.path.commonprefix([parts[:-1] for parts in found]))
    if any(len(parts) > depth + 1 for parts in found):
        layout = "a folder per person"
        labels = [clean_name(parts[-2]) if len(parts) > depth + 1 else None for parts in found]
    else:
        layout = "the person in the file name"
        labels = people_in([parts[-1] for parts in found])
        if depth and _is_one_person(found[0][-2], labels):
            layout, labels = "a folder per person", [clean_name(found[0][-2])] * len(found)
    paths = [os.path.join(folder, *parts) for parts in found]  # Path is slow by the 100,000
    entries = [Entry(path, label, path, gathered=True) for path, label in zip(paths, labels, strict=True)]
    return Listing(entries, strays, layout, results=len(every) - len(found))


def _without_results(root: str, pictures: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Leave out the pictures that we wrote, unless they are what the user is pointing at."""
    marks = [read_mark(os.path.join(root, *parts)) for parts in pictures]
    kinds = {mark and mark.kind for mark in marks}

    def stays(parts: tuple[str, ...], mark: Mark | None) -> bool:
        if mark is None:
            return True
        in_their_own_folder = len(parts) - 1 <= mark.depth
        if mark.kind == "crop":  # These are true pictures of their people, which one may sort by hand or add to.
            return in_their_own_folder or kinds == {"crop"}
        return mark.kind == "result" and in_their_own_folder and None not in kinds

    return list(compress(pictures, map(stays, pictures, marks)))


def _is_one_person(folder_name: str, labels: list[str | None]) -> bool:
    """Whether a lone subfolder is somebody's (`Ann/1.jpg`) rather than a wrapper (`faces/Ann_1.jpg`)."""
    wrapper = folder_name.casefold().rstrip("s0123456789_- ")
    generic = {"face", "image", "img", "photo", "picture", "pic", "data", "dataset", "crop", "train", "test"}
    if wrapper in generic | {"dcim", "camera", "all", "raw", "cropped", "aligned", "input", "training"}:
        return False
    if folder_name[:3].isdigit() and len(folder_name) == 8:  # A camera's own folder, such as 100CANON.
        return False
    return all(label is None or label.casefold().startswith(folder_name.casefold()) for label in labels)


def _walk(root: str) -> tuple[list[tuple[str, ...]], int]:
    """Each picture's path below `root`, in natural order, and the number of other files."""
    pictures: list[tuple[str, ...]] = []
    strays = 0
    top = os.path.realpath(root)
    seen = {top}
    plain: list[tuple[str, ...]] = [()]
    linked: list[tuple[str, ...]] = []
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
                if not child.name.startswith(".") and child.name.casefold() not in _SYSTEM_FOLDERS:
                    (linked if child.is_symlink() else plain).append((*parts, child.name))
            elif _counts_as_picture(child):
                pictures.append((*parts, child.name))
            elif child.name not in (KEEP_OUT, RECEIPTS):
                strays += 1
    return sorted(pictures, key=lambda parts: tuple(map(natural_key, parts))), strays


def _counts_as_picture(file: os.DirEntry[str]) -> bool:
    if file.name.startswith(".") or file.name.lower().endswith(_NEVER_PICTURES):
        return False
    # A file that is called a picture and is none deserves an error; any other is judged by its content.
    return without_suffix(file.name) != file.name or (Path(file).is_file() and is_picture(file.path))
