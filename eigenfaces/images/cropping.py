"""From pictures to `Face` records. A cropped face is only resized, and a face in a photograph is found and aligned."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Grey, Size
from eigenfaces.blocks import allocate, on_cluster, ordered_map
from eigenfaces.detection.finding import (
    DETECTORS,
    Detector,
    choose_detector,
    find_faces,
    find_in_box,
    place_in_crops,
    prominence,
)
from eigenfaces.detection.geometry import Box, Pose
from eigenfaces.errors import PictureError, require_choice
from eigenfaces.images.decode import Picture, open_picture
from eigenfaces.images.embedding import close_up, embed, reopened
from eigenfaces.images.faces import Face, Faces, Origin, preparation_of
from eigenfaces.images.preparation import Preparation, photo_framing
from eigenfaces.networks.pretrained import SFace
from eigenfaces.sources.entries import Entry

NO_FACE = "no face found"
FIRST_FRAME = "only the first of several frames was used"

_DECODED_SIDE = 720  # A large picture of a cropped face is decoded at a reduced size, down to this short side.
_PORTRAIT = 0.25  # A face that is this share of the short side is the subject of its picture.
_SIZED_PICTURES = 40  # enough to show what kind of pictures a set holds
_PHOTOGRAPHS_AT_ONCE = 16  # about a tenth of a second with YuNet
_EVEN_SHARES = 8  # Photographs are split into a multiple of this many blocks, so that the cores finish together.


class Scan(NamedTuple):
    """What was found in the picture of one `entry`: its faces with the main one first, or why it could not be read."""

    entry: Entry
    faces: list[Face]
    error: str = ""
    size: Size = (0, 0)
    has_more_frames: bool = False

    @property
    def problem(self) -> str:
        """Why the picture gave no face, or "" if it gave one."""
        return "" if self.faces else self.error or NO_FACE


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
    colour: bool = False  # add the crop in colour
    embeds: bool = False  # add the SFace embedding
    aligns_exactly: bool = True  # refine the detected pose before cropping; SFace needs that only in training
    folder: str = field(default_factory=os.getcwd)  # where relative paths start, since a worker may run elsewhere

    def __post_init__(self) -> None:
        require_choice("detector", self.detector, DETECTORS)

    def __call__(self, entries: Sequence[Entry]) -> list[Scan]:
        """The scan of each of the `entries`."""
        return self.with_embeddings(self.scan(entries))

    def each(self, entries: Sequence[Entry], done: Mapping[int, Scan] = {}) -> Iterator[Scan]:
        """The scans of all the `entries` in order, made in parallel. Those at some places may be `done` already."""
        # A manifest may list the faces of one picture far apart. Reading them together saves decoding it again.
        by_picture: defaultdict[str | int, list[int]] = defaultdict(list)
        for index, entry in enumerate(entries):
            if index not in done:
                by_picture[entry.path if entry.box else index].append(index)
        order = list(chain.from_iterable(by_picture.values()))
        ready = dict(zip(done, self.with_embeddings(list(done.values())), strict=True))
        blocks = self.blocks([entries[index] for index in order], among=entries)
        coming = zip(order, chain.from_iterable(ordered_map(self, blocks, "Reading")), strict=True)
        for index in range(len(entries)):
            while index not in ready:
                ready.update([next(coming)])
            yield ready.pop(index)
        next(coming, None)  # This lets the progress bar finish.

    def blocks(self, entries: Sequence[Entry], most: int = 64, among: Sequence[Entry] = ()) -> list[list[Entry]]:
        """The `entries` in blocks of about `most` or fewer, each of which takes a fraction of a second.

        This is the only step that looks at the pictures as a set, or at the larger set that they are `among`. Small
        pictures of many different sizes were cropped one by one, so they are marked as needing alignment.
        """
        sample = with_sizes([(among or entries)[index] for index in spread(len(among or entries), _SIZED_PICTURES)])
        is_unaligned = self.preparation.are_unaligned_crops([size for _, size in sample])
        # A cluster's workers may be offline, so the networks are loaded here and sent along if any picture needs them.
        sized = with_sizes(entries) if on_cluster() else sample
        if any(each.box or self.preparation.needs_search(size, each.is_crop, is_unaligned) for each, size in sized):
            _ = self.finder, self.embeds and self.network
            count = _EVEN_SHARES * math.ceil(len(entries) / _EVEN_SHARES / _PHOTOGRAPHS_AT_ONCE)
            most = math.ceil(len(entries) / max(count, 1))
        blocks: list[list[Entry]] = []
        for entry in entries:
            if not blocks or (len(blocks[-1]) >= most and not (entry.box and entry.path == blocks[-1][-1].path)):
                blocks.append([])
            blocks[-1].append(entry._replace(is_unaligned=True) if is_unaligned else entry)
        return blocks

    def scan(self, entries: Sequence[Entry]) -> list[Scan]:
        """The scan of each of the `entries`, with close-ups in place of embeddings. This does not need SFace."""
        scans: list[Scan] = []
        for _, neighbours in groupby(entries, lambda entry: entry.path if entry.box and not entry.fault else object()):
            first, *_ = same_picture = list(neighbours)
            try:
                if first.fault:
                    raise PictureError(first.path, first.fault)
                with open_picture(first.absolute(self.folder).picture, first.path) as picture:
                    scans += [self._scan(picture, entry) for entry in same_picture]
            except PictureError as error:
                scans += [_failed(entry, error) for entry in same_picture]
        return scans

    def with_embeddings(self, scans: list[Scan]) -> list[Scan]:
        """The `scans`, in which the close-up of the main face, or of every face, has become its embedding."""
        wanted = [
            (scan.faces, place)
            for scan in scans
            for place, face in enumerate(scan.faces[: None if self.every_face else 1])
            if self.embeds and face.close_up is not None
        ]
        if wanted:
            embeddings = embed(self.network, np.array([faces[place].close_up for faces, place in wanted]))
            for (faces, place), embedding in zip(wanted, embeddings, strict=True):
                faces[place] = faces[place]._replace(embedding=embedding, close_up=None)
        return scans

    def pixels(self, picture: Picture, pose: Pose | None, mode: str = "L") -> Grey:
        """The crop of the face at `pose` in a `picture`, or without a pose of all of it, in Pillow's `mode`."""
        plan = self.preparation
        if pose:
            return plan.fitted(Image.fromarray(picture.cut(pose, plan.frame, self.framing, mode)))
        return plan.fitted(picture.colour() if mode == "RGB" else picture.grey(max(_DECODED_SIDE, *plan.size)))

    def faces_of(self, records: Sequence[Face]) -> Faces:
        """Some `records` that this cropper made, as a set."""
        return Faces.of(records, self.preparation, self.detector)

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
        return self.preparation.framing or photo_framing(self.preparation.frame)

    def _scan(self, picture: Picture, entry: Entry) -> Scan:
        has_more_frames, source = picture.has_more_frames(), entry.absolute(self.folder).picture
        full_path = os.path.normpath(source) if isinstance(source, str) else ""
        try:
            if (poses := self._find(picture, entry)) is None:
                face = Face(entry.path, entry.label, self.pixels(picture, None), Origin(full_path), picture=source)
                faces = [self._whole(picture, face, entry.face)]
            else:
                origin = Origin(full_path, picture.digest if poses else "", entry.box)
                faces = [self._aligned(picture, entry, origin, pose)._replace(picture=source) for pose in poses]
        except PictureError as error:
            return _failed(entry, error)
        return Scan(entry, faces, "", picture.size, has_more_frames)

    def _find(self, picture: Picture, entry: Entry) -> list[Pose] | None:
        """The poses of the faces in a `picture`, or None if the whole picture is to be used as the face."""
        if entry.box:
            return self._find_in_box(picture, entry.box)
        if not self.preparation.needs_search(picture.size, entry.is_crop, entry.is_unaligned):
            return None
        portrait = _PORTRAIT * min(picture.size) if self.checks_labels and entry.label else 0
        poses = find_faces(self.finder, picture.at_least, picture.size, math.inf if self.every_face else portrait)
        return None if self.preparation.stays_whole(picture.size, poses, entry.is_unaligned) else poses

    def _find_in_box(self, picture: Picture, box: Box) -> list[Pose]:
        (left, top, width, height), (across, down) = box, picture.size
        centre, side = complex(left + width / 2, top + height / 2), max(width, height)
        if not (0 <= centre.real <= across and 0 <= centre.imag <= down) or side > 2 * max(across, down):
            raise PictureError(picture.name, f"the `box` does not fit in the picture, which is {across}×{down} pixels")
        if self.preparation.detect == "never":
            return [Pose(centre, side)]
        return find_in_box(self.finder, picture.at_least, picture.size, box)

    def _whole(self, picture: Picture, face: Face, earlier: Face | None) -> Face:
        """The record of a `face` that fills its `picture`. If it was cut out `earlier`, its history is kept."""
        if earlier is None:
            return face._replace(colour=self.pixels(picture, None, "RGB")) if self.colour else face
        face = earlier._replace(path=face.path, label=face.label, crop=face.crop)
        return face._replace(colour=self.colours([face])[0]) if self.colour else face

    def _aligned(self, picture: Picture, entry: Entry, origin: Origin, pose: Pose) -> Face:
        alignment = pose
        if self.aligns_exactly and self.preparation.detect != "never":
            image, zoom = picture.sharp_enough(pose, self.framing)
            alignment = self.finder.refined(image, pose.scaled(zoom)).scaled(1 / zoom)
        return Face(
            entry.path,
            entry.label,
            self.pixels(picture, alignment),
            origin._replace(box=origin.box or pose.box(picture.size), pose=pose),
            colour=self.pixels(picture, alignment, "RGB") if self.colour else None,
            close_up=close_up(picture, alignment) if self.embeds else None,
            alignment=alignment,
            prominence=prominence(pose, picture.size),
        )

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


def with_sizes(entries: Sequence[Entry]) -> list[tuple[Entry, Size]]:
    """Those of the `entries` that can be opened, each with the size that its file's header gives."""
    sized = []
    for entry in entries:
        with suppress(PictureError), open_picture(entry.picture) as picture:
            sized.append((entry, picture.size))
    return sized


def spread(length: int, count: int) -> list[int]:
    """Up to `count` places from all over a list of this `length`."""
    if length <= count:
        return list(range(length))
    # Steps of the golden ratio, since a fixed step could land on the same picture of every person.
    return sorted({int(step * 0.6180339887 % 1 * length) for step in range(count)})


def _failed(entry: Entry, error: PictureError) -> Scan:
    return Scan(entry, [], f"{error.reason} ({entry.origin})" if entry.origin else error.reason)
