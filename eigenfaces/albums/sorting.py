"""Sorting pictures into a folder for each person."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from eigenfaces.albums.copies import AMONG_OTHERS, UNKNOWN, folders_for, original_of, put_copy
from eigenfaces.errors import OutputError
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.folders import is_hidden
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import FOLDER, OutputRecords, claim
from eigenfaces.storage.paths import identity, location

MAYBE, NO_FACE = "maybe", "no_face"
# The highest stranger rate that still counts as a near miss. With more, the folder would not be worth looking through.
_NEAR_MISS = 0.1


class Sorter:
    """Copies pictures into a subfolder of `folder` for each of the `people` in them.

    It never deletes one of the command's `inputs`. `force` and `link` are as in `sort_pictures`.
    """

    def __init__(
        self,
        folder: PathLike,
        people: Iterable[str],
        force: bool = False,
        link: bool = False,
        inputs: Sequence[str] = (),
    ) -> None:
        claim([(folder, FOLDER)])
        self._inputs = inputs
        self._folder, self._link, self._records = Path(folder), link, OutputRecords(folder)
        self._folders = folders_for(people, (UNKNOWN, MAYBE, NO_FACE))
        self._earlier: defaultdict[str, set[str]] = defaultdict(set)  # the names of each picture's copies
        for record in (each for each in self._records.all if each.kind == "copy"):
            self._earlier[record.digest].add(record.name)
        if not (force or self._earlier or all(is_hidden(path.name) for path in self._folder.glob("*"))):
            raise OutputError(f"{folder} {AMONG_OTHERS}")

    def add(self, entry: Entry, answers: Sequence[Answer]) -> None:
        """Copy the picture in `entry`, for which `identify` gave these `answers`, unless it could not be read."""
        if answers[0].status == "error":
            return
        places = set(map(self._place, (answer for answer in answers if answer.rank in (None, 1))))
        places, (name, content) = places - {NO_FACE} or places, original_of(entry)
        original = os.path.abspath(entry.path)
        copies = [put_copy(self._folder, place, name, content, original, link=self._link) for place in places]
        if entry.box is None:  # A box is about one face, and other faces may belong in other folders.
            self._delete_misplaced(sha256(content).hexdigest(), copies)

    def _delete_misplaced(self, digest: str, copies: Sequence[Path]) -> None:
        """Delete our earlier copies of the picture with this `digest` from every folder but those of its `copies`."""
        earlier = self._earlier.get(digest, ())
        right_folders = {location(copy)[0] for copy in copies} if earlier else set()
        for name in earlier:
            path = self._folder / name
            if identity(path.parent) in right_folders or path.is_symlink():
                continue
            is_unchanged = (record := self._records.of(name)) and record.digest == digest
            if is_unchanged and location(path) not in self._input_locations:
                path.unlink()
                with suppress(OSError):  # This removes only empty folders.
                    os.removedirs(path.parent)

    @cached_property
    def _input_locations(self) -> set[object]:
        return set(map(location, self._inputs))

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
    """Copy each of the `pictures` into a subfolder of `folder` for each face in it, and return the answers.

    The subfolder is the name that `model` gives the face, `maybe/NAME` for a near miss, `unknown` or `no_face`. The
    `options` are those of `identify`. `link` makes hard links instead of copies, and `force` allows a `folder` that
    holds other files.
    """
    listing = model.listing(pictures, **Reading.among(options))
    sorter, every = Sorter(folder, model.people, force, link, listing.inputs()), []
    for answers, entry in zip(model.identify_each(listing, all_faces=True, **options), listing.entries, strict=True):
        sorter.add(entry, answers)
        every += answers
    return every
