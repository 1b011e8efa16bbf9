"""Copying people's pictures into folders. An original is only ever read, and no different file is ever replaced."""

import hashlib
import os
import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import BinaryIO

from eigenfaces.errors import OutputError, PictureError
from eigenfaces.images.decode import open_picture
from eigenfaces.images.saving import encode_png
from eigenfaces.sources.entries import Entry
from eigenfaces.storage.files import holds, replacing
from eigenfaces.storage.receipts import note, receipt_for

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
    folder: Path,
    subfolder: str,
    name: str,
    content: bytes,
    original: str = "",
    original_digest: str = "",
    link: bool = False,
) -> None:
    """Write `content` into a `subfolder` of `folder`, as `name` or else as `name~2`, unless it is there already.

    The `original` and the `original_digest` are as in its `Receipt`. A whole copy of a file keeps that file's date or,
    with `link`, is a hard link to it.
    """
    for number in count(1):
        place = Path(subfolder, name if number == 1 else Path(name).with_stem(f"{Path(name).stem}~{number}"))
        if not os.path.lexists(folder / place):
            break
        if holds(folder / place, content):
            return
    is_whole = not original_digest and os.path.isfile(original)

    def record(file: BinaryIO) -> None:
        receipt = receipt_for(file, place.as_posix(), "copy")
        note(folder, [receipt._replace(original=original, original_digest=original_digest or receipt.digest)])

    if link and is_whole:
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        with open(original, "rb") as linked:
            record(linked)
        try:
            os.link(os.path.realpath(original), folder / place)
        except OSError as error:
            raise OutputError(
                f"{original} cannot be linked into {folder}: {error.strerror}. Leave out --link."
            ) from error
        return
    with replacing(folder / place) as file:
        file.write(content)
        file.flush()
        if is_whole:
            os.utime(file.name, ns=((dates := os.stat(original)).st_atime_ns, dates.st_mtime_ns))
        record(file)


def digest_of(entry: Entry) -> str:
    """The SHA-256 of the picture in `entry`, or "" if it cannot be read."""
    try:
        return hashlib.sha256(original_of(entry)[1]).hexdigest()
    except (OSError, PictureError):
        return ""
