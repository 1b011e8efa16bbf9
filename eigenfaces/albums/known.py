"""The names and corrections that a naming page starts with.

They come from the model, from names files that earlier pages have saved, and from face tags. Each of those gives
*updates* for some faces, which are applied from the oldest to the newest. `naming.py` puts the result into the page.
`model/decisions.py` explains the terms "decision" and "spot".
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from eigenfaces.albums.grouping import Grouped
from eigenfaces.detection.geometry import Box, Pose
from eigenfaces.errors import OptionError, counted, warn
from eigenfaces.images.faces import Origin, fingerprint
from eigenfaces.model import FaceModel
from eigenfaces.model.decisions import Decision, Spots
from eigenfaces.sources.entries import Entry, people_among, with_one_spelling
from eigenfaces.sources.manifests import list_manifest
from eigenfaces.storage.files import PathLike

Names: TypeAlias = PathLike | Iterable[PathLike | Entry]
"""Names to start a page with: a file that a page has saved, or several such files and entries."""


class Start(NamedTuple):
    """The `decision` that a face starts with. The page prefers it to work that was saved before its `time`."""

    decision: Decision = Decision()
    time: float = 0  # when its newest source was changed, in seconds since 1970


class _Update(NamedTuple):
    """What one source, of this `time`, says about the face at position `place` on the page."""

    place: int
    decision: Decision
    time: float
    clears_name: bool = False
    clears_refusals: bool = False


def as_list(names: Names) -> list[PathLike | Entry]:
    """The files and entries in `names`."""
    listed: list[Any] = list(names) if isinstance(names, Iterable) and not isinstance(names, str | Entry) else [names]
    if wrong := [each for each in listed if not isinstance(each, str | os.PathLike | Entry)]:
        raise OptionError(f"`names` takes the paths of files that a naming page has saved, not {wrong[0]!r}.")
    return listed


def require_readable(files: Iterable[PathLike]) -> None:
    """Raise if one of the names `files` cannot be read. A command checks this before it searches any picture."""
    for file in files:
        list_manifest(os.fspath(file))


def starts_of(
    faces: Sequence[Grouped],
    spots: Sequence[Origin],
    names: Sequence[PathLike | Entry],
    model: FaceModel | None,
    model_time: float,
) -> dict[int, Start]:
    """The `Start` of each face that the `names` or the `model` say anything about, by its position in `faces`.

    `spots` has the spot of each face. If the sources disagree, the newer file wins. An entry has no date, so it gives
    way to the model and to every file.
    """
    updates = list(_updates_in(names, spots, model.people if model else []))
    if model:
        for place, decision in enumerate(_decisions_in(model, faces, spots)):
            if decision != Decision():
                updates.append(_Update(place, decision, model_time))
    starts: dict[int, Start] = {}
    for update in sorted(updates, key=lambda update: update.time):
        earlier = starts.get(update.place, Start()).decision
        starts[update.place] = Start(_after(earlier, update), update.time)
    return starts


def _decisions_in(model: FaceModel, faces: Sequence[Grouped], spots: Sequence[Origin]) -> Iterator[Decision]:
    """What the `model` has recorded about each of the `faces`, which are at these `spots`."""
    # A face that was cropped already has no box, and the model knows it only by its pixels.
    has_crops = not all(row.box for row in faces)
    labels = dict(zip(model.faces.fingerprints(), model.faces.labels, strict=True)) if has_crops else {}
    for row, spot in zip(faces, spots, strict=True):
        if row.box or row.face is None:
            yield model.decisions.at(spot)
        else:
            face = row.face.with_crop()
            yield model.decisions.on(face)._replace(name=labels.get(fingerprint(face.crop)))


def _after(earlier: Decision, update: _Update) -> Decision:
    """The decision on a face after applying an `update` to the `earlier` decision."""
    name, refused, is_left_out = update.decision
    refused = refused if update.clears_refusals else (*earlier.refused, *refused)
    if not (name or is_left_out or update.clears_name):
        name = None if earlier.name in refused else earlier.name
        is_left_out = earlier.is_left_out
    return Decision(name, tuple(each for each in people_among(refused) if each != name), is_left_out)


def _updates_in(names: Sequence[PathLike | Entry], spots: Sequence[Origin], people: Iterable[str]) -> Iterator[_Update]:
    """What the `names` say about the faces at these `spots`, spelt like the known `people`."""
    entries: list[Entry] = []
    sources: list[tuple[str, float]] = []  # the file of each entry, and its date
    for each in names:
        more = [each] if isinstance(each, Entry) else list_manifest(os.fspath(each)).entries
        entries += more
        sources += [("", 0) if isinstance(each, Entry) else (os.fspath(each), os.path.getmtime(each))] * len(more)
    if not entries:
        return
    finder = _Finder(spots)
    missing = dict.fromkeys((file for file, _ in sources), 0)  # for each file, its rows that match no face
    for entry, (file, time) in zip(with_one_spelling(entries, people), sources, strict=True):
        remarks = entry.remarks
        name = None if remarks.named_by == "model" else entry.label  # A table from `identify` holds guesses.
        if name or remarks.corrects:
            places = finder.places_of(entry)
            if not places:
                missing[file] += 1
            decision = Decision(name, remarks.refused, remarks.is_left_out)
            clears_name = remarks.is_cleared or remarks.is_undone
            yield from (_Update(place, decision, time, clears_name, remarks.is_undone) for place in places)
    for file, count in missing.items():
        if file and count:
            warn(
                f"{file} has {counted(count, 'row')} about faces that are not on this page, or whose pictures have "
                "changed. Keep that file, because the names that the page saves will not include them."
            )


class _Finder:
    """Finds the faces that entries are about, among those at some `spots`."""

    def __init__(self, spots: Sequence[Origin]) -> None:
        self._spots, self._by_content = spots, Spots(spots)
        self._by_path = {os.path.realpath(spot.full_path): spot for spot in spots}

    def places_of(self, entry: Entry) -> list[int]:
        """The places of the face that an `entry` is about. There are several if its picture has copies."""
        # The picture at a path can change, so the path counts only if the entry has no hash and no fault.
        picture = Origin(digest=entry.remarks.digest, pixels=entry.remarks.pixels)
        if not (picture.digest or picture.pixels or entry.fault):
            picture = self._by_path.get(os.path.realpath(entry.path), picture)
        places = self._by_content.in_picture(picture)
        boxes = {self._spots[place].box for place in places}
        if entry.box is None or boxes == {None}:
            return places if len(boxes) == 1 else []
        near = self._by_content.at(picture._replace(box=entry.box))
        nearest = min((self._spots[place].box for place in near), key=lambda box: _gap(box, entry.box), default=None)
        return [place for place in near if self._spots[place].box == nearest]


def _gap(first: Box | None, second: Box | None) -> float:
    """The distance between the centres of two boxes."""
    return abs(Pose.around(first).centre - Pose.around(second).centre) if first and second else 0
