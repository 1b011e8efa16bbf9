"""Sorting pictures into a folder for each person."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from eigenfaces.albums.copies import AMONG_OTHERS, UNKNOWN, folders_for, original_of, put_copy
from eigenfaces.errors import OutputError
from eigenfaces.images.reading import FaceSource
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.folders import is_hidden
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import FOLDER, claim
from eigenfaces.storage.receipts import Receipts

MAYBE, NO_FACE = "maybe", "no_face"
_NEAR_MISS = 0.1  # the share of strangers who come as near; a folder with more would not be worth looking through


class Sorter:
    """Copies pictures into `folder`, under each of the `people` who is in them. The rest is as in `sort_pictures`."""

    def __init__(self, folder: PathLike, people: Iterable[str], force: bool = False, link: bool = False) -> None:
        claim([(folder, FOLDER)])
        self._folder, self._link, self._receipts = Path(folder), link, Receipts(folder)
        self._folders = folders_for(people, (UNKNOWN, MAYBE, NO_FACE))
        self._earlier: defaultdict[str, set[str]] = defaultdict(set)  # the names of each picture's copies
        for receipt in (each for each in self._receipts.all if each.kind == "copy"):
            self._earlier[receipt.digest].add(receipt.name)
        if not (force or self._earlier or all(is_hidden(path.name) for path in self._folder.glob("*"))):
            raise OutputError(f"{folder} {AMONG_OTHERS}")

    def add(self, entry: Entry, answers: Sequence[Answer]) -> None:
        """Copy the picture in `entry`, for which `identify` gave these `answers`, unless it could not be read."""
        if answers[0].status == "error":
            return
        places = set(map(self._place, (answer for answer in answers if answer.rank in (None, 1))))
        places, (name, content) = places - {NO_FACE} or places, original_of(entry)
        for place in places:
            put_copy(self._folder, place, name, content, os.path.abspath(entry.path), link=self._link)
        # Its earlier copies go from where they no longer belong, unless they have been changed or are being read.
        for copy in self._earlier.get(digest := sha256(content).hexdigest(), ()) if entry.box is None else ():
            is_stale = (
                copy.rpartition("/")[0] not in places and (now := self._receipts.of(copy)) and now.digest == digest
            )
            if is_stale and os.path.realpath(self._folder / copy) != os.path.realpath(entry.path):
                (self._folder / copy).unlink()
                with suppress(OSError):  # Only empty folders go, and the receipts keep the outermost.
                    os.removedirs((self._folder / copy).parent)

    def _place(self, answer: Answer) -> str:
        if answer.name:
            return self._folders[answer.name]
        if answer.status == "no_face":
            return NO_FACE
        is_near = answer.nearest and (answer.stranger_rate or 1) <= _NEAR_MISS
        return f"{MAYBE}/{self._folders[answer.nearest or '']}" if is_near else UNKNOWN


def sort_pictures(
    model: FaceModel, pictures: FaceSource, folder: PathLike, *, force: bool = False, link: bool = False, **options: Any
) -> list[Answer]:
    """Copy each of the `pictures` into a subfolder of `folder` for each face in it.

    That is the name that `model` gives it; `maybe/NAME` for a near miss; `unknown`; or `no_face`. Returns the answers
    for all the faces. The `options` are those of `identify`. `link` makes hard links in place of copies, and `force`
    allows a `folder` that holds other files.
    """
    listing, sorter, every = model.listing(pictures), Sorter(folder, model.people, force, link), []
    for answers, entry in zip(model.identify_each(listing, all_faces=True, **options), listing.entries, strict=True):
        sorter.add(entry, answers)
        every += answers
    return every
