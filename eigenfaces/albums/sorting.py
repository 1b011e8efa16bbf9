"""Sorting pictures into a folder for each person."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageChops, ImageStat

from eigenfaces.albums.copies import AMONG_OTHERS, UNKNOWN, Copier, content_of, copy_name, folders_for
from eigenfaces.errors import OutputError, PictureError, counted, inform, listed
from eigenfaces.images.decode import open_picture
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.folders import is_hidden
from eigenfaces.sources.opening import PictureLike
from eigenfaces.storage.files import PathLike, is_index
from eigenfaces.storage.outputs import FOLDER, OutputRecord, OutputRecords, add_records, claim, file_digest
from eigenfaces.storage.paths import file_holding, identity, location, name_key, same_file, widest_mode

MAYBE, UNCLEAR, NO_FACE = "maybe", "unclear", "no_face"
# The highest stranger rate that still counts as a near miss. With more, the folder would not be worth looking through.
_NEAR_MISS = 0.1
# Saving a JPEG again at the usual qualities changes its pixels by fewer levels than this on average. The same is true
# of the mean of each of the blocks that JPEG compresses, whereas retouching changes some of those by more.
_COMPRESSION_ERROR, _JPEG_BLOCK = 5, 16
_LISTED_FOLDERS = 10  # so that the summary fits on a line or two
_NUMBER = re.compile(r"~\d+(?=(\.[^./]*)?$)")  # as in photo~2.jpg


class Sorter:
    """Copies pictures into a subfolder of `folder` for each of the `people` in them. `add` each, and then `finish`.

    It deletes a copy of its own that is outdated, but only if the same picture has a current copy. It never deletes a
    copy that was changed, or one of the command's `inputs`. `force` and `link` are as in `sort_pictures`.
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
        self._inputs, self._folder, self._records = inputs, Path(folder), OutputRecords(folder)
        self._folders = folders_for(people, (UNKNOWN, MAYBE, UNCLEAR, NO_FACE))
        self._copier = Copier(Path(folder), link)
        latest = {record.name: record for record in self._records.all}
        self._earlier = {name: record for name, record in latest.items() if record.kind == "copy"}
        others = (path for path in self._folder.glob("*") if not (is_hidden(path.name) or is_index(path)))
        if not (force or self._earlier) and any(others):
            raise OutputError(f"{folder} {AMONG_OTHERS}")
        self._by_digest: defaultdict[str, list[OutputRecord]] = defaultdict(list)
        self._by_original: defaultdict[str, list[OutputRecord]] = defaultdict(list)
        for record in self._earlier.values():
            self._by_digest[record.digest].append(record)
            self._by_original[record.original].append(record)
        self._current: set[str] = set()  # the names of the copies that this run wants
        self._added: set[str] = set()  # the paths of the pictures that it has been given
        self._sorted: dict[str, str] = {}  # the digest of each original that it has sorted

    def add(self, entry: Entry, answers: Sequence[Answer]) -> None:
        """Copy the picture in `entry`, for which `identify` gave these `answers`, unless it could not be read."""
        if answers[0].status == "error":
            return
        places = set(map(self._place, (answer for answer in answers if answer.rank in (None, 1))))
        content = cache(partial(content_of, entry))  # It is not read if an index knows it and its copies are there.
        name, original = copy_name(entry), os.path.abspath(entry.path)
        self._added.add(original)
        digest = answers[0].digest or sha256(content()).hexdigest()
        if entry.box is None:  # A box is about one face, and other faces may belong in other folders.
            self._sorted[original] = digest
            for record in self._by_original.get(original, ()):
                # The new version of the picture takes over the name of the old one's copy.
                if record.digest != digest and record.name not in self._current and self._is_replaced(record, entry):
                    self._delete(record.name)
        for place in places - {UNCLEAR, NO_FACE} or places - {NO_FACE} or places:
            copy = (
                self._earlier_copy(digest, place, name) or self._copier.put(place, name, content(), original).as_posix()
            )
            self._current.add(copy)
            self._note_move(copy, original, digest)

    def finish(self) -> None:
        """Say what was sorted, and delete earlier copies that are now in the wrong folder or under an old name."""
        copies = Counter(map(posixpath.dirname, sorted(self._current)))
        places = listed([f"{place} ({count:,})" for place, count in copies.most_common()], _LISTED_FOLDERS)
        inform(f"Sorted {counted(len(self._added), 'picture')} into {self._folder}{f': {places}' if places else ''}.")
        digests, namesakes = set(self._sorted.values()), defaultdict(list)
        for name in self._current:
            namesakes[name_key(posixpath.basename(name))].append(self._folder / name)
        locations = cache(lambda name: set(map(location, namesakes.get(name_key(name), ()))))
        originals = cache(lambda: set(map(identity, self._sorted)))
        folders = cache(lambda: {(self._digest_at(name), posixpath.dirname(name)) for name in self._current})
        orphans = 0
        for name, record in self._earlier.items():
            # On a disk that ignores letter case, or through a link, a current copy can have another spelling.
            if (
                name in self._current
                or not (path := self._folder / name).is_file()
                or location(path) in locations(path.name)
            ):
                continue
            # Another run may have sorted an identical picture from another source.
            is_anothers = record.original not in self._sorted and file_digest(record.original) == record.digest
            if is_anothers and (record.digest, posixpath.dirname(name)) in folders():
                continue
            # A hard link is the original itself, whatever has been written to that since.
            if (record.digest in digests and file_digest(path) == record.digest) or identity(path) in originals():
                self._delete(name)
            elif not file_holding(record.original):
                orphans += 1
        if orphans:
            inform(
                f"Kept {counted(orphans, 'sorted copy', 'sorted copies')} whose original is gone. "
                "Such a copy may be the last one, so it is never moved or deleted."
            )

    def _digest_at(self, name: str) -> str | None:
        record = self._records.of(name, trusting_dates=True)
        return record.digest if record else file_digest(self._folder / name)

    def _earlier_copy(self, digest: str, place: str, name: str) -> str | None:
        """Our unchanged copy of the picture with this `digest`, if it has the right `place` and `name`."""
        for record in self._by_digest.get(digest, ()):
            is_right = f"{place}/{name}" in (record.name, _NUMBER.sub("", record.name))
            if is_right and self._records.of(record.name, trusting_dates=True) == record:
                return record.name
        return None

    def _note_move(self, copy: str, original: str, digest: str) -> None:
        """If the `original` of an earlier `copy` has been moved, record its new path, to follow its edits."""
        record = self._earlier.get(copy)
        if record and record.original != original and record.digest == digest and not os.path.exists(record.original):
            add_records(
                self._folder, [record._replace(original=original)], widest_mode([original], self._folder / copy)
            )

    def _is_replaced(self, record: OutputRecord, entry: Entry) -> bool:
        """Whether nothing is lost with the copy in `record`, although the file in `entry` has changed since.

        If that file now holds another picture, as when a camera reuses a name, the copy may be all that is left.
        """
        path = self._folder / record.name
        if same_file(path, entry.path):
            return True
        return file_digest(path) == record.digest and _look_the_same(path, entry.picture)

    def _delete(self, name: str) -> None:
        path = self._folder / name
        if not path.is_symlink() and location(path) not in self._input_locations:
            path.unlink(missing_ok=True)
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
        if answer.nearest and (answer.stranger_rate or 1) <= _NEAR_MISS:
            return f"{MAYBE}/{self._folders[answer.nearest]}"
        return UNCLEAR if answer.is_unclear else UNKNOWN


def sort_pictures(
    model: FaceModel, pictures: FaceSource, folder: PathLike, *, force: bool = False, link: bool = False, **options: Any
) -> list[Answer]:
    """Copy each of the `pictures` into a subfolder of `folder` for each face in it, and return the answers.

    The subfolder is the name that `model` gives the face, `maybe/NAME` for a near miss, or `unknown`. A face that is
    too blurred to recognise is passed over. A picture that has only such faces goes into `unclear`, and one that has
    none into `no_face`.

    The `options` are those of `identify`. `link` makes hard links instead of copies, and `force` allows a `folder` that
    holds other files.
    """
    listing = model.listing(pictures, **Reading.among(options))
    sorter, every = Sorter(folder, model.people, force, link, listing.inputs()), []
    for answers, entry in zip(model.identify_each(listing, all_faces=True, **options), listing.entries, strict=True):
        sorter.add(entry, answers)
        every += answers
    sorter.finish()
    return every


def _look_the_same(first: PictureLike, second: PictureLike) -> bool:
    """Whether two files show the same pixels, although their tags may differ and one may be compressed again."""
    with suppress(PictureError), open_picture(first) as one, open_picture(second) as other:
        if one.size == other.size:
            pair = one.colour(), other.colour()
            blocks = ImageChops.difference(*(image.reduce(_JPEG_BLOCK) for image in pair))
            errors = [np.asarray(blocks).max(), *ImageStat.Stat(ImageChops.difference(*pair)).mean]
            return bool(max(errors) <= _COMPRESSION_ERROR)
    return False
