"""Saving groups as folders, which the user can rename and train on, together with a page for naming them."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.albums.copies import (
    AMONG_OTHERS,
    UNKNOWN,
    Copier,
    content_of,
    copy_name,
    digest_of,
    folders_for,
    safe_name,
)
from eigenfaces.albums.grouping import Grouped
from eigenfaces.albums.naming import save_page
from eigenfaces.blocks import ordered_map
from eigenfaces.detection.geometry import Pose
from eigenfaces.errors import DataError, OutputError, counted, listed
from eigenfaces.images.decode import open_picture
from eigenfaces.images.saving import encode_png
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.folders import is_hidden, may_be_a_picture
from eigenfaces.storage.files import PathLike, is_index, temporary_folder
from eigenfaces.storage.outputs import (
    FOLDER,
    PAGE,
    OutputRecord,
    OutputRecords,
    add_records,
    claim,
    file_digest,
    replace_records,
)
from eigenfaces.storage.paths import is_inside, widest_mode

PAGE_NAME = "groups.html"
# A cut-out has its face in the middle, with room around it, and is too large to be taken for a cropped face.
_CUT_OUT_SPAN = 2.1  # times the face's side
_CUT_OUT_SIDES = (256, 768)


def earlier_copies(folder: PathLike, entries: Sequence[Entry], force: bool = False) -> list[OutputRecord]:
    """The copies that an earlier run left in `folder`, which a run on these `entries` will delete.

    Without `force`, it raises if the user has sorted them by hand, or if one may be the only copy of its picture.
    """
    claim([(folder, FOLDER), (Path(folder, PAGE_NAME), PAGE)], force=force)
    if os.path.isdir(folder) and any(is_inside(entry.path, folder) for entry in entries):
        raise OutputError(
            f"{folder} holds pictures that are being grouped, so it cannot be the output too. Choose another output."
        )
    records = OutputRecords(folder)
    found = {name: records.of(name) for name in _files_in(Path(folder))}
    copies = {name: each for name, each in found.items() if each and each.kind == "copy"}
    earlier = [each._replace(name=name) for name, each in copies.items() if records.is_in_place(each, name)]
    if force:
        return earlier
    if others := found.keys() - {each.name for each in earlier}:
        if not records.all:
            raise OutputError(f"{folder} {AMONG_OTHERS}")
        if pictures := sorted(name for name in others if may_be_a_picture(Path(name).name)):
            raise OutputError(
                f"Pictures in {folder} were moved, renamed or added by hand: {listed(pictures, 3)}. "
                "Choose another output. With --force, that work could be lost."
            )
    in_hand = set(ordered_map(digest_of, entries, "Comparing")) if earlier else set()
    gone = [each for each in earlier if each.original_digest not in in_hand]
    if last := [each.name for each in gone if not _has_original(each, folder)]:
        raise OutputError(
            f"{folder} may hold the only copy of {counted(len(last), 'picture')}: {listed(last, 3)}. "
            "Choose another output. With --force, such pictures would be deleted."
        )
    return earlier


def save_groups(faces: Sequence[Grouped], folder: PathLike, *, force: bool = False, **page: Any) -> Path:
    """Write a subfolder of `folder` for each group among the `faces`, and a naming page, whose path is returned.

    A picture of one person is copied, and each face in a picture of several is cut out. Faces that are in no group go
    directly into `folder`, so `train` gives them no name. `force` replaces an earlier output even if it has been
    changed. `page` takes the `model`, `model_path` and `names` of `save_page`.
    """
    found = sorted((face for face in faces if face.face), key=lambda face: face.group or len(faces) + 1)
    if not found:
        raise DataError(f"No face was found, so nothing was written to {folder}. Check the paths.")
    home = Path(folder)
    earlier = earlier_copies(folder, [face.entry for face in faces if face.entry], force)
    staying = set(_files_in(home)) - {each.name for each in earlier}
    digits = max(2, len(str(max(face.group or 0 for face in found))))
    titles = {face.group: face.name or f"group-{face.group:0{digits}}" for face in found if face.group}
    # A folder that still holds a picture of the user's must not be reused for another person.
    folders = folders_for(titles.values(), [UNKNOWN, *(name.partition("/")[0] for name in staying)])
    digests: dict[int, str] = {}  # of the copies whose originals are not files of their own
    with temporary_folder(home) as staging:
        copier = Copier(staging)
        for face, file in zip(found, ordered_map(_file_for, found, "Copying"), strict=True):
            if face.entry and not isinstance(face.entry.picture, str | os.PathLike):
                digests[id(face)] = hashlib.sha256(file[1]).hexdigest()
            copier.put(folders[titles[face.group]] if face.group else "", *file)
        _swap(home, earlier, staging)
    return save_page(_on_disk(faces, digests, home), home / PAGE_NAME, **page)


def _swap(home: Path, earlier: list[OutputRecord], staging: Path) -> None:
    """Replace the `earlier` copies with the new ones. Every copy is on record at every moment, even after a crash."""
    new, leaving = OutputRecords(staging).all, set(earlier)
    add_records(home, new, widest_mode([each.original for each in new], staging))
    for each in earlier:
        (home / each.name).unlink(missing_ok=True)
        if "/" in each.name:
            with suppress(OSError):  # Only an empty folder goes.
                (home / each.name).parent.rmdir()
    for each in new:
        (home / each.name).parent.mkdir(exist_ok=True)
        if os.path.lexists(home / each.name):  # A loose picture of the user's has that name.
            Copier(home).put("", each.name, (staging / each.name).read_bytes(), each.original, each.original_digest)
        else:
            (staging / each.name).rename(home / each.name)
    replace_records(home, [each for each in OutputRecords(home).all if each not in leaving] + new)


def _files_in(folder: Path) -> list[str]:
    """The path of each file below `folder`, except hidden ones. Links to other folders are not followed."""
    names = []
    for parent, subfolders, files in os.walk(folder):
        links = [name for name in subfolders if os.path.islink(os.path.join(parent, name))]
        subfolders[:] = filterfalse(is_hidden, subfolders)
        names += [Path(parent, name).relative_to(folder).as_posix() for name in filterfalse(is_hidden, files + links)]
    return [name for name in names if not is_index(folder / name)]


def _has_original(copy: OutputRecord, output: PathLike) -> bool:
    """Whether the picture that this is a `copy` of is still where it was, outside the `output` folder."""
    return not is_inside(copy.original, output) and file_digest(copy.original) == copy.original_digest


def _file_for(row: Grouped) -> tuple[str, bytes, str, str]:
    """The arguments of `Copier.put` for the face in this `row`: its whole picture, or a cut-out if there are others."""
    assert row.entry is not None and row.face is not None
    if row.faces_found == 1 or (pose := row.face.origin.pose) is None or row.box is None:
        return copy_name(row.entry), content_of(row.entry), os.path.abspath(row.path), ""
    side = int(np.clip(_CUT_OUT_SPAN * pose.side, *_CUT_OUT_SIDES))
    framing = Pose(complex(side, side) / 2, side / _CUT_OUT_SPAN)
    with open_picture(row.entry.picture, row.path) as picture:
        content = encode_png(picture.cut(pose, (side, side), framing, "RGB"), picture.rgb_profile)
    name = f"{safe_name(Path(row.path).stem)}.face-{row.box[0]}-{row.box[1]}.png"
    return name, content, os.path.abspath(row.path), digest_of(row.entry)


def _on_disk(faces: Sequence[Grouped], digests: dict[int, str], home: Path) -> Iterator[Grouped]:
    """The `faces`, for the page. One whose `id` is among the `digests` is replaced by its copy in `home`."""
    records = OutputRecords(home)
    copies = {each.digest: home / name for name in _files_in(home) if (each := records.of(name, trusting_dates=True))}
    for face in faces:
        if face.entry and id(face) in digests:
            is_cut_out = face.faces_found > 1 or face.entry.face is not None
            face = replace(face, path=str(copies[digests[id(face)]]), box=None if is_cut_out else face.box)
        yield face
