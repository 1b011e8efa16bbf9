"""Copying people's pictures into folders. An original is only ever read, and no different file is ever replaced."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from eigenfaces.errors import OutputError, PictureError
from eigenfaces.images.decode import open_picture
from eigenfaces.images.reading import FaceSource
from eigenfaces.images.saving import encode_png
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.folders import is_hidden
from eigenfaces.storage.files import PathLike, holds, replacing
from eigenfaces.storage.outputs import FOLDER, claim
from eigenfaces.storage.receipts import RECEIPTS, Receipt, note, receipt_for

UNKNOWN = "unknown"
AMONG_OTHERS = "holds other files, among which copies would get lost. Choose a new folder, or use --force."
_LONGEST_NAME = 100  # bytes, which leaves room in the 255 that disks allow
# What some system forbids in a name, or would hide.
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]|^[.\s]|[.\s]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)


def safe_name(text: str) -> str:
    """`text` as the name of one file or folder, on any system."""
    return _UNSAFE.sub("_", os.fsencode(text)[:_LONGEST_NAME].decode(errors="ignore")) or "_"


def folders_for(names: Iterable[str], reserved: Iterable[str] = (UNKNOWN,)) -> dict[str, str]:
    """A folder for each of the `names`. They differ from each other and from the `reserved` ones, even without case."""
    taken, folders = {name.casefold() for name in reserved}, {}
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


def put_copy(
    folder: Path, subfolder: str, name: str, content: bytes, original: str = "", original_digest: str = ""
) -> Receipt | None:
    """Write `content` into a `subfolder` of `folder`, as `name` or else as `name~2`, unless it is there already.

    Returns the receipt that it gets. The `original` and the `original_digest` are as in that.
    """
    for number in count(1):
        place = Path(subfolder, name if number == 1 else Path(name).with_stem(f"{Path(name).stem}~{number}"))
        if not os.path.lexists(folder / place):
            break
        if holds(folder / place, content):
            return None
    with replacing(folder / place) as file:
        file.write(content)
        receipt = receipt_for(file, place.as_posix(), "copy")
        receipt = receipt._replace(original=original, original_digest=original_digest or receipt.digest)
        note(folder, [receipt])
    return receipt


def digest_of(entry: Entry) -> str:
    """The SHA-256 of the picture in `entry`, or "" if it cannot be read."""
    try:
        return hashlib.sha256(original_of(entry)[1]).hexdigest()
    except (OSError, PictureError):
        return ""


class Sorter:
    """Copies pictures into `folder`: under each of the `people` who is named in them, or else under `UNKNOWN`.

    The folder must be empty, or an earlier output, unless `force` says otherwise.
    """

    def __init__(self, folder: PathLike, people: Iterable[str], force: bool = False) -> None:
        claim([(folder, FOLDER)])
        others = [path for path in Path(folder).glob("*") if not is_hidden(path.name)]
        if others and not force and not Path(folder, RECEIPTS).exists():
            raise OutputError(f"{folder} {AMONG_OTHERS}")
        self._folder, self._folders = Path(folder), folders_for(people)

    def add(self, entry: Entry, answers: Sequence[Answer]) -> None:
        """Copy the picture in `entry`, for which `identify` gave these `answers`, unless it could not be read."""
        if answers[0].status == "error":
            return
        for subfolder in {self._folders[each.name] for each in answers if each.name and each.rank == 1} or {UNKNOWN}:
            put_copy(self._folder, subfolder, *original_of(entry))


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
