"""Copying people's pictures into folders. An original is only ever read, and no different file is ever replaced."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from eigenfaces.errors import OutputError
from eigenfaces.images.decode import open_picture
from eigenfaces.images.loading import FaceSource
from eigenfaces.images.saving import encode_png
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.folders import KEEP_OUT, is_hidden
from eigenfaces.storage.files import PathLike, holds, replacing
from eigenfaces.storage.outputs import FOLDER, claim

UNKNOWN = "unknown"
_LONGEST_NAME = 100  # bytes, which leaves room in the 255 that disks allow
# What some system forbids in a name, or would hide.
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]|^[.\s]|[.\s]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)


def safe_name(text: str) -> str:
    """`text` as the name of one file or folder, on any system."""
    return _UNSAFE.sub("_", os.fsencode(text)[:_LONGEST_NAME].decode(errors="ignore")) or "_"


def folders_for(names: Iterable[str]) -> dict[str, str]:
    """A folder for each of the `names`. They differ from each other, and from `UNKNOWN`, even where case is ignored."""
    taken, folders = {UNKNOWN}, {}
    for name in names:
        choices = (safe_name(name) + (f"~{number}" if number > 1 else "") for number in count(1))
        folders[name] = next(choice for choice in choices if choice.casefold() not in taken)
        taken.add(folders[name].casefold())
    return folders


def original_of(entry: Entry) -> tuple[str, bytes]:
    """A file name for the picture in `entry`, and its content. Pixels that had no file become a PNG."""
    path = Path(entry.path)
    if isinstance(entry.picture, bytes | str | os.PathLike):
        content = entry.picture if isinstance(entry.picture, bytes) else Path(entry.picture).read_bytes()
        return safe_name(path.stem) + (path.suffix and f".{safe_name(path.suffix[1:])}"), content
    with open_picture(entry.picture) as picture:
        return f"{safe_name(path.name)}.png", encode_png(picture.colour())


def put_copy(folder: PathLike, name: str, content: bytes) -> tuple[Path, bool]:
    """Write `content` into `folder`, as `name` or else as `name~2`. Give its path, and whether it was not there yet."""
    for number in count(1):
        path = Path(folder, name) if number == 1 else Path(folder, name).with_stem(f"{Path(name).stem}~{number}")
        if not os.path.lexists(path):
            with replacing(path) as file:
                file.write(content)
            return path, True
        if holds(path, content):
            break
    return path, False


def digest_of(content: bytes) -> str:
    """What tells later whether a copy with this `content` has been changed."""
    return hashlib.sha256(content).hexdigest()


def make_ready(folder: PathLike, force: bool) -> None:
    """Make `folder` a place for copies. It must be empty, or one already, unless `force` says otherwise.

    Exact copies can carry no mark, so a hidden file keeps the whole folder from being read as part of one round it.
    """
    claim([(folder, FOLDER)])
    if not force and not Path(folder, KEEP_OUT).exists() and not all(map(is_hidden, os.listdir(folder))):
        raise OutputError(
            f"{folder} holds other files, among which copies would get lost. Choose a new folder, or use --force."
        )
    Path(folder, KEEP_OUT).touch()


class Sorter:
    """Copies pictures into `folder`: under each of the `people` who is named in them, or else under `UNKNOWN`.

    `force` is as in `make_ready`.
    """

    def __init__(self, folder: PathLike, people: Iterable[str], force: bool = False) -> None:
        make_ready(folder, force)
        self._folder, self._folders = folder, folders_for(people)

    def add(self, entry: Entry, answers: Sequence[Answer]) -> None:
        """Copy the picture in `entry`, for which `identify` gave these `answers`, unless it could not be read."""
        if answers[0].status == "error":
            return
        for subfolder in {self._folders[each.name] for each in answers if each.name and each.rank == 1} or {UNKNOWN}:
            put_copy(Path(self._folder, subfolder), *original_of(entry))


def sort_pictures(
    model: FaceModel, pictures: FaceSource, folder: PathLike, *, force: bool = False, **options: Any
) -> list[Answer]:
    """Copy each of the `pictures` into a subfolder of `folder` for each person whom `model` names in it, or `unknown`.

    Returns the answers for all their faces. The `options` are those of `identify`, and `force` allows a `folder` that
    holds other files.
    """
    listing, sorter, every = model.listing(pictures), Sorter(folder, model.people, force), []
    for answers, entry in zip(model.identify_each(listing, all_faces=True, **options), listing.entries, strict=True):
        sorter.add(entry, answers)
        every += answers
    return every
