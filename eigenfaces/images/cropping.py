"""From pictures to `Face` records. A cropped face is only resized, and a face in a photograph is found and aligned.

`Cropper` calls the detectors in `detection/`, and keeps their results in an index (`index.py`) if it has one. Its crops
are normally tight, for recognition. A "whole crop" shows the head from the hair to the chin, as `whole.py` explains.
"""

import math
import os
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Grey, Size
from eigenfaces.blocks import allocate, on_cluster, ordered_map
from eigenfaces.detection.finding import (
    DETECTORS,
    SEARCH_VERSION,
    Detector,
    choose_detector,
    find_faces,
    find_in_box,
    place_in_crops,
    prominence,
    smallest_face,
)
from eigenfaces.detection.geometry import Box, Found, Pose
from eigenfaces.errors import PictureError, require_choice
from eigenfaces.images.decode import Picture
from eigenfaces.images.embedding import close_up, outputs_for, pose_in_crop, reopened
from eigenfaces.images.faces import NO_PIXELS, Face, Faces, Origin, preparation_of
from eigenfaces.images.index import Index, Seen, Table, looking_at, with_sizes
from eigenfaces.images.preparation import Preparation, photo_framing
from eigenfaces.images.reframing import without_streaks
from eigenfaces.images.saving import data_url
from eigenfaces.images.sharpness import sharpness
from eigenfaces.networks.pretrained import SFace
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.remarks import Remarks

Result = TypeVar("Result")
NamedPoses: TypeAlias = Mapping[str, Sequence[Pose]]
"""The faces that the user has named, by their picture's digest or the hash of its pixels."""

NO_FACE = "no face found"
MISSED_TAG = "no face found where {} is tagged"
CHANGED = "the picture has changed since its faces were named; name them again on a new page"
FIRST_FRAME = "only the first of several frames was used"

_DECODED_SIDE = 720  # A large picture of a cropped face is decoded at a reduced size, down to this short side.
_PORTRAIT = 0.25  # A face that is this share of the short side is the subject of its picture.
_SIZED_PICTURES = 40  # enough to show what kind of pictures a set holds
_PHOTOGRAPHS_AT_ONCE = 16  # about a tenth of a second with YuNet
_EVEN_SHARES = 8  # Photographs are split into a multiple of this many blocks, so that the cores finish together.
_THUMBNAIL = 96  # pixels, as the naming page shows it
_IN_A_THUMBNAIL = Pose(complex(_THUMBNAIL, _THUMBNAIL) / 2, _THUMBNAIL / 1.6)  # with room for the hair and the chin
_POSE, _FOUND = struct.Struct("<4d"), struct.Struct("<7d")  # how an index stores a `Pose` and a `Found`
_NUMBER = struct.Struct("<d")


class Scan(NamedTuple):
    """What was found in the picture of one `entry`: its faces with the main one first, or why it could not be read."""

    entry: Entry
    faces: list[Face]
    error: str = ""
    size: Size = (0, 0)
    has_more_frames: bool = False
    digest: str = ""  # the SHA-256 of the picture, if it is in an index
    was_read: bool = True  # False if an index held everything, so that the picture was not even opened

    @property
    def problem(self) -> str:
        """Why the picture gave no face, or "" if it gave one."""
        if self.faces or self.error:
            return self.error
        if self.entry.taken:
            return "no face found, apart from those that are tagged as other people"
        return MISSED_TAG.format(self.entry.label) if self.entry.tag else NO_FACE


@dataclass(frozen=True, eq=False)
class Cropper:
    """Finds the faces in pictures, and cuts them out as a `preparation` says.

    The options decide how far it searches and what it adds to each record. They never move a face's box.
    """

    preparation: Preparation
    detector: str = "auto"
    download: bool = True  # whether the detector may be downloaded
    mean_face: Array | None = None  # shows where the face lies in the crops, if the preparation does not say
    every_face: bool = False  # also look for small faces when there is a large one
    checks_labels: bool = False  # look for them in labelled pictures that are not portraits; the label may mean any
    min_face: float | None = None  # the side of the smallest face to look for, in pixels; see `smallest_face`
    colour: bool = False  # add the crop in colour
    embeds: bool = False  # add the SFace embedding
    aligns_exactly: bool = True  # refine the detected pose before cropping; SFace needs that only in training
    folder: str = field(default_factory=os.getcwd)  # where relative paths start, since a worker may run elsewhere
    index: Index | None = None  # remembers what is seen in each picture
    needs_crops: bool = True  # If not, a face that has an embedding leaves its crop in the index.
    adds_whole: bool = False  # for photographs, also add each face's whole crop; `colour` then applies to that crop
    whole_framing: Pose | None = None  # if given, make whole crops instead of tight ones, with the face at this pose

    named: NamedPoses = field(default_factory=dict)  # These faces count even if the search misses them.

    def __post_init__(self) -> None:
        require_choice("detector", self.detector, DETECTORS)

    def __call__(self, entries: Sequence[Entry]) -> list[Scan]:
        """The scan of each of the `entries`."""
        return self.with_embeddings(self.scan(entries))

    def each(self, entries: Sequence[Entry], done: Mapping[int, Scan] = {}) -> Iterator[Scan]:
        """The scans of all the `entries` in order, made in parallel. Those at some places may be `done` already."""
        return self.map(self, entries, "Reading", dict(zip(done, self.with_embeddings([*done.values()]), strict=True)))

    def map(
        self,
        work: Callable[[list[Entry]], list[Result]],
        entries: Sequence[Entry],
        stage: str,
        done: Mapping[int, Result] = {},
        most: int = 64,
    ) -> Iterator[Result]:
        """The result of `work` for each of the `entries` in order, except for those that are `done` already.

        It runs in parallel on `blocks` of about `most`. A manifest may list the faces of one picture far apart, but
        they are always in one block, so that they can be compared and the picture is decoded only once.
        """
        by_picture: defaultdict[str | int, list[int]] = defaultdict(list)
        for index, entry in enumerate(entries):
            if index not in done:
                by_picture[entry.path if entry.is_part else index].append(index)
        order = list(chain.from_iterable(by_picture.values()))
        blocks = self.blocks([entries[index] for index in order], most, entries)

        def in_order(ready: dict[int, Result]) -> Iterator[Result]:
            coming = zip(order, chain.from_iterable(ordered_map(work, blocks, stage)), strict=True)
            for index in range(len(entries)):
                while index not in ready:
                    ready.update([next(coming)])
                yield ready.pop(index)
            next(coming, None)  # This lets the progress bar finish.
            if self.index and entries:
                self.index.tidy()

        return in_order(dict(done))  # The blocks are made first, so that a missing network is reported at once.

    def for_every_face(self) -> "Cropper":
        """This cropper with `every_face`. It shares the networks that are loaded already."""
        other = replace(self, every_face=True)
        vars(other).update(vars(self) | {"every_face": True})
        return other

    def blocks(self, entries: Sequence[Entry], most: int = 64, among: Sequence[Entry] = ()) -> list[list[Entry]]:
        """The `entries` in blocks of about `most` or fewer, each of which takes a fraction of a second.

        This is the only step that looks at the pictures as a set, or at the larger set that they are `among`. Small
        pictures of many different sizes were cropped one by one, so they are marked as needing alignment.
        """
        full_set = among or entries
        sample = with_sizes([full_set[index] for index in spread(len(full_set), _SIZED_PICTURES)], self.index)
        is_unaligned = self.preparation.are_unaligned_crops([size for _, size in sample])
        # A cluster's workers may be offline, so the networks are loaded here and sent along if any picture needs them.
        sized = with_sizes(entries, self.index) if on_cluster() else sample
        searched = (each.box or self.preparation.needs_search(size, each.is_crop, is_unaligned) for each, size in sized)
        if self._embeds_crops or any(searched):
            _ = self.finder, self.embeds and self.network
            count = _EVEN_SHARES * math.ceil(len(entries) / _EVEN_SHARES / _PHOTOGRAPHS_AT_ONCE)
            most = math.ceil(len(entries) / max(count, 1))
        blocks: list[list[Entry]] = []
        for entry in entries:
            if not blocks or (len(blocks[-1]) >= most and not (entry.is_part and entry.path == blocks[-1][-1].path)):
                blocks.append([])
            blocks[-1].append(entry._replace(is_unaligned=True) if is_unaligned else entry)
        return blocks

    def scan(self, entries: Sequence[Entry]) -> list[Scan]:
        """The scan of each of the `entries`, with close-ups in place of embeddings. This does not need SFace."""
        neighbours = groupby(entries, lambda entry: entry.path if entry.box and not entry.fault else object())
        by_picture, scans = [list(same_picture) for _, same_picture in neighbours], []
        with looking_at([first.absolute(self.folder) for first, *_ in by_picture], self.index) as pictures:
            for seen, same_picture in zip(pictures, by_picture, strict=True):
                with seen:
                    scans += [self._scan(seen, entry) for entry in same_picture]
        return scans

    def with_embeddings(self, scans: list[Scan]) -> list[Scan]:
        """The `scans`, in which the close-up of the main face, or of every face, has become its embedding."""
        wanted = [
            (scan, place)
            for scan in scans
            for place, face in enumerate(scan.faces[: None if self.every_face or scan.digest else 1])
            if self.embeds and face.close_up is not None
        ]
        if wanted:
            outputs = outputs_for(self.network, [scan.faces[place].close_up for scan, place in wanted])
            learnt: list[tuple[str, Table, str, bytes]] = []
            for (scan, place), output in zip(wanted, outputs, strict=True):
                face = scan.faces[place] = scan.faces[place].with_output(output)
                if scan.digest:
                    name = f"embedding {_key_of(face.alignment or face.pose_in_crop)}"
                    learnt.append((scan.digest, "findings", name, output.astype("<f4").tobytes()))
            if self.index:
                self.index.add(learnt)
        return scans

    def with_crops(self, faces: Sequence[Face]) -> list[Face]:
        """The `faces`, including the crops that were left in the index."""
        faces = list(faces)
        if missing := [place for place, face in enumerate(faces) if not face.crop.size]:
            entries = [Entry(faces[place].path, None, faces[place].source[0]) for place in missing]
            with looking_at(entries, self.index) as pictures:
                for place, seen in zip(missing, pictures, strict=True):
                    with seen:
                        if seen.digest != (face := faces[place]).origin.digest:
                            raise PictureError(face.path, "it has changed since it was searched; search it again")
                        faces[place] = face._replace(crop=self._crop(seen, face.alignment))
        return faces

    def pixels(self, picture: Picture, pose: Pose | None, mode: str = "L") -> Grey:
        """The crop of the face at `pose` in a `picture`, or without a pose of all of it, in Pillow's `mode`."""
        plan = self.preparation
        if pose:
            crop = picture.cut(pose, plan.frame, self.framing, mode)
            if self.whole_framing:
                crop = without_streaks(crop, picture.size, pose, self.whole_framing)
            return plan.fitted(Image.fromarray(crop))
        return plan.fitted(picture.colour() if mode == "RGB" else picture.grey(max(_DECODED_SIDE, *plan.size)))

    def faces_of(self, records: Sequence[Face]) -> Faces:
        """Some `records` that this cropper made, as a set."""
        return Faces.of(self.with_crops(records), self.preparation, self.detector)

    @cached_property
    def finder(self) -> Detector:
        """The detector itself, which is not loaded until a picture has to be searched."""
        return choose_detector(self.detector, self.download)

    @cached_property
    def network(self) -> SFace:
        """SFace, which is loaded on first use."""
        return SFace()

    @cached_property
    def framing(self) -> Pose:
        """Where the face of a photograph must lie in its crop."""
        if self.preparation.framing is None and self.mean_face is not None:
            return place_in_crops(self.finder, self.preparation.unstretched(self.mean_face))
        return self.whole_framing or self.preparation.framing or photo_framing(self.preparation.frame)

    @cached_property
    def _whole_cropper(self) -> "Cropper | None":
        """The second cropper that `adds_whole` needs, or None if no whole crops are added."""
        if not self.adds_whole or self.preparation.ready_size:
            return None
        return Cropper(self.preparation, whole_framing=photo_framing(self.preparation.size, whole=True))

    @property
    def _embeds_crops(self) -> bool:
        """Whether cropped faces get their embeddings while they are read. Grey ones get them later from their crops."""
        return self.embeds and self.preparation.in_colour

    @cached_property
    def _keeper(self) -> "Cropper":
        """A copy without the networks, which is small enough for every record to refer to."""
        return Cropper(self.preparation, self.detector, self.download, self.mean_face, index=self.index)

    def _scan(self, seen: Seen, entry: Entry) -> Scan:
        source = seen.entry.picture
        full_path = os.path.normpath(source) if isinstance(source, str) else ""
        try:
            if entry.fault:
                raise PictureError(entry.path, entry.fault)
            size, has_more_frames, _ = seen.header()
            if _has_changed(seen, entry.remarks):
                raise PictureError(entry.path, CHANGED)
            if (found := self._find(seen, size, entry)) is None:
                origin = Origin(full_path, tag=entry.tag)
                face = Face(entry.path, entry.label, self._crop(seen, None), origin, picture=source)
                if seen.is_indexed:
                    face = face._replace(kept_by=self._keeper)
                faces = [self._as_given(seen, face, entry.face)]
            else:
                faces = [self._aligned(seen, size, entry, full_path, each) for each in found]
            if seen.is_indexed and seen.was_opened:  # A naming page will then not have to open the picture again.
                for face in faces:
                    thumbnail(seen, face.origin.box)
        except PictureError as error:
            return _failed(entry, error)
        return Scan(entry, faces, "", size, has_more_frames, seen.digest if seen.is_indexed else "", seen.was_opened)

    def _find(self, seen: Seen, size: Size, entry: Entry) -> list[Found] | None:
        """The faces in a picture of this `size`, or None if the picture is to be used as it is, as a cropped face."""
        if entry.box:
            return self._find_in_box(seen, size, entry.box, is_confirmed=bool(entry.remarks.digest))
        if not self.preparation.needs_search(size, entry.is_crop, entry.is_unaligned):
            return None
        portrait = _PORTRAIT * min(size) if self.checks_labels and entry.label else 0
        found = self._search(seen, size, math.inf if self.every_face or entry.taken else portrait)
        # The boxes that are `taken` are tagged as other people.
        found = [face for face in found if not any(Pose.around(box).overlaps(face.pose) for box in entry.taken)]
        # Add the faces that the user has named but the search missed. With an index this runs even if none is named,
        # because it stores `pixel_digest`, so that a later model does not have to open the picture.
        if seen.is_indexed or self.named:
            for pose in [*self.named.get(seen.pixel_digest, ()), *self.named.get(seen.digest, ())]:
                if not any(pose.overlaps(face.pose) for face in found):
                    found.append(Found(pose, 0))
        poses = [face.pose for face in found]
        return None if self.preparation.is_crop_after_all(size, poses, entry.is_unaligned) else found

    def _search(self, seen: Seen, size: Size, large_enough: float) -> list[Found]:
        """What `find_faces` gives. A search that went further includes that result, so the index may have it."""
        smallest, kind = smallest_face(size, self.finder, self.min_face), f"search {self._finder_name} until "
        for name in seen.names(kind):
            went_on_until, went_down_to = map(float, name.removeprefix(kind).split(" down to "))
            if (went_on_until, went_down_to) == (large_enough, smallest):
                return _unpacked(seen.get("findings", name) or b"")
            if went_on_until == math.inf and went_down_to <= smallest:
                found, enough = _unpacked(seen.get("findings", name) or b""), max(large_enough, smallest)
                return [face for face in found if face.found_up_to >= smallest and face.found_after < enough]
        found = find_faces(self.finder, seen.picture.at_least, size, large_enough, self.min_face)
        seen.put("findings", f"{kind}{float(large_enough)} down to {float(smallest)}", _packed(found))
        return found

    @cached_property
    def _finder_name(self) -> str:
        """The detector that is really used, which for "auto" depends on whether YuNet could be loaded."""
        return f"{type(self.finder).__name__} {SEARCH_VERSION}"

    def _find_in_box(self, seen: Seen, size: Size, box: Box, is_confirmed: bool) -> list[Found]:
        """The face in a `box`. If it `is_confirmed` by the naming page, the box is used even if no face is found."""
        wanted, (across, down) = Pose.around(box), size
        centre, side = wanted.centre, wanted.side
        if not (0 <= centre.real <= across and 0 <= centre.imag <= down) or side > 2 * max(across, down):
            raise PictureError(
                seen.entry.path, f"the `box` does not fit in the picture, which is {across}×{down} pixels"
            )
        if self.preparation.detect == "never":
            return [Found(wanted, 0)]

        def search() -> bytes:
            return _packed([Found(pose, 0) for pose in find_in_box(self.finder, seen.picture.at_least, size, box)])

        found = _unpacked(seen.recall("findings", f"search {self._finder_name} in {box}", search))
        # A tiny or faint face may show only at the scale at which a search of the whole picture saw it.
        found = found or [face for face in self._search(seen, size, math.inf) if face.pose.overlaps(wanted)][:1]
        if not found and is_confirmed:
            return [Found(wanted, 0)]
        return found

    def _as_given(self, seen: Seen, face: Face, earlier: Face | None) -> Face:
        """The record of a `face` that fills its picture. If it was cut out `earlier`, its history is kept."""
        if earlier is None:
            face = self._located(seen, face) if self._embeds_crops else face
            return face._replace(colour=self._crop(seen, None, "RGB")) if self.colour else face
        face = earlier._replace(path=face.path, label=face.label, crop=face.crop)
        return face._replace(colour=self.colours([face])[0]) if self.colour else face

    def _located(self, seen: Seen, face: Face) -> Face:
        """Locate a cropped `face` in colour within its picture, and add its embedding or the close-up for one."""

        def search() -> bytes:
            pose = pose_in_crop(self.finder, seen.picture, self.preparation)
            return _packed([Found(pose, 0)] if pose else [])

        name = f"search {self._finder_name} in a crop among {'crops' if self.preparation.ready_size else 'photographs'}"
        if not (found := _unpacked(seen.recall("findings", name, search))):
            return face._replace(was_missed=True)
        pose = found[0].pose
        face = face._replace(pose_in_crop=pose)
        if (output := seen.get("findings", f"embedding {_key_of(pose)}")) is None:
            return face._replace(close_up=close_up(seen.picture, pose))
        return face.with_output(np.frombuffer(output, "<f4"))

    def _aligned(self, seen: Seen, size: Size, entry: Entry, full_path: str, found: Found) -> Face:
        """The record of a face that was `found` in a photograph, with the crops that the options ask for."""
        alignment = pose = found.pose
        if self.aligns_exactly and self.preparation.detect != "never":
            alignment = self._refined(seen, pose)
        output = seen.get("findings", f"embedding {_key_of(alignment)}") if self.embeds else None
        needs_crop = self.needs_crops or not (self.embeds and seen.is_indexed)
        crop = self._crop(seen, alignment) if needs_crop or output is None else NO_PIXELS
        whole_cropper, mode = self._whole_cropper, "RGB" if self.colour else "L"
        face = Face(
            entry.path,
            entry.label,
            crop if needs_crop else NO_PIXELS,
            Origin(full_path, seen.digest, entry.box or pose.box(size), pose, seen.pixel_digest, entry.tag),
            colour=self._crop(seen, alignment, "RGB") if self.colour and not whole_cropper else None,
            whole=whole_cropper._crop(seen, alignment, mode) if whole_cropper else None,
            close_up=close_up(seen.picture, alignment) if self.embeds and output is None else None,
            picture=seen.entry.picture,
            alignment=alignment,
            prominence=prominence(pose, size),
            found_up_to=found.found_up_to,
            kept_by=self._keeper if seen.is_indexed else None,
            sharpness=self._sharpness(seen, alignment, crop) if seen.is_indexed else None,
        )
        return face if output is None else face.with_output(np.frombuffer(output, "<f4"))

    def _sharpness(self, seen: Seen, pose: Pose, crop: Grey) -> float | None:
        """The sharpness of the `crop` at a `pose`. The index keeps it, so that later runs need not fetch the crop."""
        name = f"sharpness {self._crop_name(pose)}"
        if crop.size:
            seen.recall("findings", name, lambda: _NUMBER.pack(sharpness(crop)))
        stored = seen.get("findings", name)
        return None if stored is None else _NUMBER.unpack(stored)[0]

    def _refined(self, seen: Seen, pose: Pose) -> Pose:
        tight = self.preparation.framing or self.framing  # The tight and the whole crop must share one alignment.

        def look_again() -> bytes:
            image, zoom = seen.picture.sharp_enough(pose, tight)
            return _POSE.pack(*self.finder.refined(image, pose.scaled(zoom)).scaled(1 / zoom).numbers())

        name = f"alignment {self._finder_name} {_key_of(pose)} for {tight.side}"
        return Pose.of(*_POSE.unpack(seen.recall("findings", name, look_again)))

    def _crop(self, seen: Seen, pose: Pose | None, mode: str = "L") -> Grey:
        """What `pixels` gives, from the index if it is there."""
        if not seen.is_indexed:
            return self.pixels(seen.picture, pose, mode)
        name, shape = f"{mode} {self._crop_name(pose)}", self.preparation.size[::-1]
        stored = seen.recall("crops", name, lambda: self.pixels(seen.picture, pose, mode).tobytes())
        return np.frombuffer(bytearray(stored), np.uint8).reshape(*shape, *([3] if mode == "RGB" else []))

    def _crop_name(self, pose: Pose | None) -> str:
        """A text that holds everything on which the crop at a `pose` depends, to name it in an index."""
        plan = self.preparation
        where = f" {_key_of(pose)} at {_key_of(self.framing)} in {plan.frame}" if pose else ""
        return f"{plan.size} {'stretched' if plan.stretched else 'trimmed'}{where}"

    def colours(self, faces: Sequence[Face]) -> Grey:
        """The (m, h, w, 3) crops of `faces`. One without a colour crop is cut again, or else it stays grey."""
        colours = allocate((len(faces), *self.preparation.size[::-1], 3), np.uint8)
        for colour, face in zip(colours, faces, strict=True):
            known = face.crop if face.colour is None else face.colour
            colour[:] = np.atleast_3d(self.preparation.fitted(Image.fromarray(known)))
        missing = [index for index, face in enumerate(faces) if face.colour is None]
        for place, picture in reopened([faces[index] for index in missing]):
            colours[missing[place]] = self.pixels(picture, faces[missing[place]].alignment, "RGB")
        return colours


def colours_of(faces: Faces) -> Grey:
    """The (m, h, w, 3) crops of `faces`."""
    return Cropper(preparation_of(faces)).colours(faces.records())


def thumbnail(seen: Seen, box: Box | None) -> str:
    """A small colour picture of the face in a `box`, or else of the whole picture, as a URL that a page can embed."""

    def draw() -> bytes:
        if box is None:
            return data_url(np.asarray(seen.picture.at_least(_THUMBNAIL)), _THUMBNAIL).encode()
        left, top, width, height = box
        pose = Pose(complex(left + width / 2, top + height / 2), max(width, height))
        return data_url(seen.picture.cut(pose, (_THUMBNAIL, _THUMBNAIL), _IN_A_THUMBNAIL, "RGB"), _THUMBNAIL).encode()

    return seen.recall("thumbnails", f"face {box}", draw).decode()


def spread(length: int, count: int) -> list[int]:
    """Up to `count` places from all over a list of this `length`."""
    if length <= count:
        return list(range(length))
    # Steps of the golden ratio, since a fixed step could land on the same picture of every person.
    return sorted({int(step * 0.6180339887 % 1 * length) for step in range(count)})


def _has_changed(seen: Seen, remarks: Remarks) -> bool:
    """Whether a picture's pixels differ from those that a manifest's `remarks` were made about."""
    hashes = remarks.digest, remarks.pixels
    return any(hashes) and seen.digest not in hashes and seen.pixel_digest not in hashes


def _failed(entry: Entry, error: PictureError) -> Scan:
    if not entry.origin:
        return Scan(entry, [], error.reason)
    advice = ", or if the pictures have moved, give their folder as --library" * error.reason.startswith("no such file")
    return Scan(entry, [], f"{error.reason}{advice} ({entry.origin})")


def _key_of(pose: Pose | None) -> str:
    """A `pose` as text that loses no digit, for the name of something in an index."""
    return _POSE.pack(*pose.numbers()).hex() if pose else ""


def _packed(found: Sequence[Found]) -> bytes:
    return b"".join(_FOUND.pack(*face.pose.numbers(), *face[1:]) for face in found)


def _unpacked(stored: bytes) -> list[Found]:
    return [Found(Pose.of(*numbers[:4]), *numbers[4:]) for numbers in _FOUND.iter_unpack(stored)]
