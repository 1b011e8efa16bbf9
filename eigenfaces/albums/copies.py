"""Copying people's pictures into folders. An original is only ever read, and no different file is ever replaced."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import BinaryIO

import numpy as np

from eigenfaces.arrays import Grey
from eigenfaces.errors import OutputError, PictureError
from eigenfaces.images.decode import open_picture
from eigenfaces.images.saving import PictureFolder, encode_png
from eigenfaces.sources.entries import Entry, Listing
from eigenfaces.storage.files import PathLike, holds, replacing
from eigenfaces.storage.outputs import (
    CROP,
    FOLDER,
    Format,
    OutputRecords,
    add_records,
    file_digest,
    record_for,
    writing_output,
)
from eigenfaces.storage.paths import OPEN_TO_ALL, name_key, widest_mode

UNKNOWN = "unknown"
AMONG_OTHERS = "already holds other files. Choose a new or empty folder, or use --force to put the copies among them."
_LONGEST_NAME = 100  # bytes, which leaves room in the 255 that disks allow
# What some system forbids in a name, or would hide.
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]|^[.\s]|[.\s]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)


def safe_name(text: str) -> str:
    """`text` with everything replaced that some system does not allow in the name of a file or a folder."""
    return _UNSAFE.sub("_", os.fsencode(text)[:_LONGEST_NAME].decode(errors="ignore")) or "_"


def folders_for(names: Iterable[str], reserved: Iterable[str] = (UNKNOWN,)) -> dict[str, str]:
    """A folder name for each of the `names`. No disk takes two of them, or one and a `reserved` one, for the same."""
    taken, folders = set(map(name_key, reserved)), {}
    for name in names:
        choices = (safe_name(name) + (f"~{number}" if number > 1 else "") for number in count(1))
        folders[name] = next(choice for choice in choices if name_key(choice) not in taken)
        taken.add(name_key(folders[name]))
    return folders


def copy_name(entry: Entry) -> str:
    """A file name for a copy of the picture in `entry`. A picture in memory becomes a PNG."""
    path = Path(entry.path)
    if isinstance(entry.picture, bytes | str | os.PathLike):
        return safe_name(path.stem) + (path.suffix and f".{safe_name(path.suffix[1:])}")
    return f"{safe_name(path.name)}.png"


def content_of(entry: Entry) -> bytes:
    """The content of a file that holds the picture in `entry`."""
    if isinstance(entry.picture, bytes | str | os.PathLike):
        return entry.picture if isinstance(entry.picture, bytes) else Path(entry.picture).read_bytes()
    with open_picture(entry.picture) as picture:
        return encode_png(np.asarray(picture.colour()), picture.rgb_profile)


class Copier:
    """Puts copies into the subfolders of `folder`. With `link`, a copy of a whole file is a hard link to it."""

    def __init__(self, folder: Path, link: bool = False) -> None:
        self._folder, self._link = folder, link
        # Cameras give many pictures the same name. For each name, this has the numbered names that are not tried yet,
        # and the digests of the files that have the others. No file then has to be compared twice.
        self._names: dict[Path, tuple[Iterator[Path], dict[str | None, Path]]] = {}

    def put(self, subfolder: str, name: str, content: bytes, original: str = "", original_digest: str = "") -> Path:
        """Write `content` into a `subfolder`, as `name` or else as `name~2`, unless it is there already.

        Returns the path of the copy below the folder. `original` and `original_digest` go into its record. A copy of a
        whole file keeps that file's date.
        """
        wanted, digest = Path(subfolder, name), hashlib.sha256(content).hexdigest()
        untried, held = self._names.setdefault(wanted, (_numbered(wanted), {}))
        if digest in held and not holds(self._folder / held[digest], content):
            del held[digest]  # It has been deleted since.
        while digest not in held:
            if os.path.lexists(self._folder / (place := next(untried))):
                held.setdefault(file_digest(self._folder / place), place)
            else:
                self._write(place, content, original, original_digest)
                held[digest] = place
        return held[digest]

    def _write(self, place: Path, content: bytes, original: str, original_digest: str) -> None:
        folder, target = self._folder, self._folder / place
        is_whole, widest = not original_digest and os.path.isfile(original), widest_mode([original], target)

        def add_record(file: BinaryIO) -> None:
            record = record_for(file, place.as_posix(), "copy")
            record = record._replace(original=original, original_digest=original_digest or record.digest)
            add_records(folder, [record], widest)

        if self._link and is_whole:
            target.parent.mkdir(parents=True, exist_ok=True)
            with open(original, "rb") as linked:
                add_record(linked)
            try:
                os.link(os.path.realpath(original), target)
            except OSError as error:
                raise OutputError(
                    f"{original} cannot be linked into {folder}: {error.strerror}. Leave out --link."
                ) from error
            return
        with replacing(target, widest=widest) as file:
            file.write(content)
            file.flush()
            if is_whole:
                os.utime(file.name, ns=((dates := os.stat(original)).st_atime_ns, dates.st_mtime_ns))
            add_record(file)


class CropFolder:
    """The `folder` of `--save-crops`, for the faces in the pictures of a `listing`.

    Cameras reuse file names, and a crop may outlive its picture. So a crop replaces only a crop of the same picture,
    and is otherwise saved as `NAME~2.png`.
    """

    def __init__(self, folder: PathLike, listing: Listing) -> None:
        self._files, self._records = PictureFolder.for_inputs(folder, listing.present()), OutputRecords(folder)
        self._entries = {entry.path: entry for entry in listing.entries}
        self._saved: Counter[str] = Counter()

    def outputs(self) -> list[tuple[PathLike, Format]]:
        """The folder and every file in it that `save` might replace, for `outputs.claim`."""
        firsts = set(self._files.paths)
        found = (path for folder in {path.parent for path in firsts} for path in folder.glob("*.face[0-9]*.png"))
        later = [path for path in found if path.with_suffix("").with_suffix(".png") in firsts]
        return [(self._files.folder, FOLDER), *((path, CROP) for path in self._files.paths + later)]

    def save(self, path: str, face: Grey, digest: str = "") -> None:
        """Save a `face` from the picture at `path`, whose `digest` may be known. A second one is `NAME.face2.png`."""
        self._saved[path] += 1
        folder, wanted = self._records.folder, self._files.names[path]
        if self._saved[path] > 1:
            wanted = wanted.with_suffix(f".face{self._saved[path]}.png")
        content, digest = encode_png(face), digest or digest_of(self._entries[path])

        def is_free(name: Path) -> bool:
            if not os.path.lexists(folder / name) or holds(folder / name, content):
                return True
            if (earlier := self._records.of(name.as_posix())) and earlier.kind != "result":
                return earlier.original_digest == digest
            return name == wanted  # `claim` has allowed that one to be replaced.

        target = folder / next(filter(is_free, _numbered(wanted)))
        widest, earlier = widest_mode([path], target), self._records.of(target.relative_to(folder).as_posix(), True)
        is_saved = earlier and earlier.original_digest == digest and holds(target, content)
        if is_saved and not target.stat().st_mode & OPEN_TO_ALL & ~widest:
            return
        origin = {"original": os.path.abspath(path), "original_digest": digest}
        with writing_output(target, folder, "crop", widest=widest, **origin) as file:
            file.write(content)


def _numbered(path: Path) -> Iterator[Path]:
    """a.jpg, a~2.jpg, a~3.jpg and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}~{number}") for number in count(2))


def digest_of(entry: Entry) -> str:
    """The SHA-256 of the picture in `entry`, or "" if it cannot be read."""
    try:
        return hashlib.sha256(content_of(entry)).hexdigest()
    except (OSError, PictureError):
        return ""
