"""Reading the face tags of a picture: the names that people have given to its faces in a photo manager.

A face tag is stored as an XMP region (see `sources/regions.py`). A picture can have regions in its own file and in two
sidecars, and each of those can use the MWG's convention, Microsoft's, or both. The regions of one convention in one
file are a *layer*. If two layers disagree about a face or a name, the one that a photo manager would show wins.

`labelling.py` turns the tags into labels.
"""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

from eigenfaces.arrays import Size
from eigenfaces.blocks import ordered_map, spans
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import PictureError, XmpError, listed, warn
from eigenfaces.images.embedded import WITHOUT_XMP, Embedded, may_hold_tags, read_embedded
from eigenfaces.images.index import Index, Seen, looking_at
from eigenfaces.sources.entries import Entry, Sidecar
from eigenfaces.sources.opening import RAW_SUFFIXES
from eigenfaces.sources.regions import (
    COPIES,
    FACE,
    Area,
    Region,
    applied_size,
    microsoft_regions,
    mwg_regions,
    recorded,
)
from eigenfaces.sources.sidecars import SidecarFinder, content_of
from eigenfaces.sources.xmp import Packet

_SAME_SHAPE = 0.02  # A camera's JPEG lacks a few rows and columns of its raw file, and resizing rounds the sides.
_PICTURES_AT_ONCE = 256
_LISTED_FAULTS = 20
# The key under which an index notes that a picture has no tags, so that the picture need not be opened again.
_PLAIN = "no face tags"


class Layer(NamedTuple):
    """The named `regions` of one convention in the file at `path`."""

    path: str
    regions: list[Region]
    # The one or two EXIF orientations that may turn the regions upright. If the picture has been cropped since
    # they were made, there are none.
    orientations: tuple[int, ...]
    trusts_first: bool = False  # whether to take the first orientation if both fit the faces equally well

    def orientation(self, faces: Sequence[Area]) -> int | None:
        """The orientation that puts the most regions on the `faces` of the upright picture, if there is one."""
        if len(self.orientations) < 2:
            return next(iter(self.orientations), None)
        first, second = (
            sum(any(map(region.area.upright(each).overlaps, faces)) for region in self.regions)
            for each in self.orientations
        )
        if first == second > 0 and not self.trusts_first:
            warn(f"Ignored the face tags in {self.path}, because it is not clear which way up they are.")
            return None
        return self.orientations[second > first]


@dataclass
class Tags:
    """The regions that other programs have written for one `picture`. Our own guesses are not among them."""

    picture: Embedded
    layers: list[Layer] = field(default_factory=list)  # in order of precedence
    deleted: list[Region] = field(default_factory=list)  # regions that we copied to a sidecar and the user deleted
    faults: dict[str, str] = field(default_factory=dict)  # by file, why its XMP cannot be read
    flaws: list[str] = field(default_factory=list)  # a message for each file of which only some regions can be used
    has_guesses: bool = False  # whether any of the files also holds regions that we have guessed

    @property
    def has_names(self) -> bool:
        """Whether somebody has named a face in the picture, even if the region no longer fits."""
        return any(region.kind == FACE for layer in self.layers for region in layer.regions)

    @property
    def needs_faces(self) -> bool:
        """Whether the metadata leaves it open which way up some regions are, so that the faces must decide."""
        return any(len(layer.orientations) > 1 for layer in self.layers)

    def regions(self, faces: Sequence[Box] = ()) -> list[Region]:
        """The regions in the upright picture, including those of pets. `faces` are the boxes of the detected faces."""
        areas, kept = [Area.of(box, self.picture.size) for box in faces], list[Region]()
        for layer in self.layers:
            if (orientation := layer.orientation(areas)) is None:
                continue
            names = {region.name for region in kept}
            upright = [region._replace(area=region.area.upright(orientation)) for region in layer.regions]
            taken = [region.area for region in kept if region.kind == FACE]
            for region in upright:
                is_overruled = region.name in names or any(map(region.area.overlaps, taken))
                if not is_overruled and not any(map(region.repeats, chain(self.deleted, kept))):
                    kept.append(region)
        return kept

    def faces(self, detected: Sequence[Box] = ()) -> list[Region]:
        """Like `regions`, but only those of faces."""
        return [region for region in self.regions(detected) if region.kind == FACE]

    def add(self, content: bytes | Sidecar, path: str) -> None:
        """Add the layers of a sidecar, or of the `content` of an embedded packet, for the picture at `path`."""
        file = content.path if isinstance(content, Sidecar) else path
        try:
            packet = Packet(content_of(content) if isinstance(content, Sidecar) else content)
            if not isinstance(content, Sidecar) or belongs(content, packet, path, self.picture):
                self._add_layers(packet, file)
        except XmpError as error:
            self.faults[file] = str(error)

    def _add_layers(self, packet: Packet, file: str) -> None:
        nodes, faulty = mwg_regions(packet)
        microsoft_nodes, more_faulty = microsoft_regions(packet)
        every = [region for _, region in nodes]
        copies = recorded(packet, COPIES)
        self.has_guesses |= any(region.is_guess for region in every)
        # Skip the regions that we copied here. Their originals are in a later layer, and may have been changed since.
        given = [region for region in every if not region.is_guess and not any(map(region.equals, copies))]
        deleted = [copy for copy in copies if not any(map(copy.repeats, every))]
        self.deleted += [copy._replace(area=copy.area.upright(self.picture.orientation)) for copy in deleted]
        if given:
            self.layers.append(Layer(file, given, orientations_for(applied_size(packet), self.picture)))
            if not self.layers[-1].orientations:
                self.flaws.append(f"Ignored the face tags in {file}, which were made for a picture of another shape.")
        # digiKam writes every name in both conventions. Programs differ on which way up Microsoft's regions are.
        names = {region.name for region in every}
        if microsoft := [each for _, each in microsoft_nodes if not (each.is_guess or each.name in names)]:
            orientations = tuple(dict.fromkeys([1, self.picture.orientation]))
            self.layers.append(Layer(file, microsoft, orientations, trusts_first=True))
        if faulty := faulty + more_faulty:
            self.flaws.append(f"Ignored the face tags of {listed(faulty, 3)} in {file}, which have no valid area.")


def orientations_for(applied: Size | None, picture: Embedded) -> tuple[int, ...]:
    """The EXIF orientations that may turn a `picture`'s MWG regions upright, as in `Layer.orientations`.

    `applied` is the size of the stored picture for which the regions say that they were made.
    """
    width, height = picture.stored_size
    if applied is None or math.isclose(applied[0] * height, applied[1] * width, rel_tol=_SAME_SHAPE):
        return (picture.orientation,)
    if math.isclose(applied[0] * width, applied[1] * height, rel_tol=_SAME_SHAPE):
        # Either a program has measured the upright picture, or the pixels have been turned since.
        return (1, picture.orientation) if picture.orientation >= 5 else (6, 8)
    return ()


def belongs(sidecar: Sidecar, packet: Packet, path: str, picture: Embedded) -> bool:
    """Whether a `sidecar`, which holds this `packet`, describes the `picture` at `path`.

    A raw file with the same name is the same shot. Another picture may not be, so then the sidecar must show which.
    """
    if all(suffix in RAW_SUFFIXES for suffix in sidecar.shared_with):
        return True
    if (meant := f".{packet.text('photoshop:SidecarForExtension').lower()}") in sidecar.shared_with:
        return meant in RAW_SUFFIXES
    return path.lower().endswith(meant) or applied_size(packet) == picture.stored_size


def read_tags(seen: Seen, sidecars: Sequence[Sidecar]) -> Tags:
    """The tags of the picture that is `seen`, which has these `sidecars`. Raises `PictureError` if it is unreadable."""
    path, picture = seen.entry.path, embedded_in(seen)
    tags = Tags(picture)
    # A shared sidecar comes last, because it was probably written for the other file if the picture has its own tags.
    own = [each for each in sidecars if not each.shared_with]
    shared = [each for each in sidecars if each.shared_with]
    contents: list[bytes | Sidecar] = [*own, *picture.packets, *shared]
    for content in contents:
        tags.add(content, path)
    return tags


def embedded_in(seen: Seen) -> Embedded:
    """The metadata of the picture that is `seen`. If an index knows that it has no tags, its XMP is left out."""
    if stored := seen.get("findings", _PLAIN):
        width, height, orientation = map(int, stored.split())
        return Embedded((width, height), orientation)
    assert isinstance(seen.entry.picture, str | bytes)
    picture = read_embedded(seen.entry.picture, seen.entry.path)
    if seen.is_indexed:
        tags = Tags(picture)
        for packet in picture.packets:
            tags.add(packet, seen.entry.path)
        if tags == Tags(picture):  # The packets added nothing.
            seen.put("findings", _PLAIN, b"%d %d %d" % (*picture.size, picture.orientation))
    return picture


def tags_of(entries: Sequence[Entry], index: Index | None = None) -> dict[str, Tags]:
    """The tags of those `entries` that have named faces or our guesses, by path. Unusable XMP gets a warning."""
    candidates = list({entry.path: entry for entry in _candidates(entries, index is None)}.values())
    blocks = [candidates[part] for part in spans(len(candidates), _PICTURES_AT_ONCE)]
    found = dict(chain.from_iterable(ordered_map(partial(_read_block, index, os.getcwd()), blocks, "Reading tags")))
    faults = [(file, why) for tags in found.values() for file, why in tags.faults.items()]
    messages = [
        f"The XMP in {file} cannot be read, so any face tags in it were ignored: {why}." for file, why in faults
    ]
    messages = list(dict.fromkeys(chain(messages, *(tags.flaws for tags in found.values()))))
    for message in messages[:_LISTED_FAULTS]:
        warn(message)
    if len(messages) > _LISTED_FAULTS:
        warn(f"Ignored unusable face tags in {len(messages) - _LISTED_FAULTS:,} more files.")
    return {path: tags for path, tags in found.items() if tags.has_names or tags.has_guesses}


def _candidates(entries: Sequence[Entry], may_open: bool) -> Iterator[Entry]:
    """The `entries` that may have tags, with their sidecars. This quick test rules out most pictures without tags."""
    finder = SidecarFinder()
    for entry in entries:
        if entry.fault or not isinstance(picture := entry.picture, str | bytes):
            continue
        if isinstance(picture, str) and finder.any_in(os.path.dirname(picture)):
            entry = entry._replace(sidecars=finder.of(picture))
        if entry.sidecars or (may_hold_tags(picture) if may_open else not entry.path.lower().endswith(WITHOUT_XMP)):
            yield entry


def _read_block(index: Index | None, folder: str, entries: Sequence[Entry]) -> list[tuple[str, Tags]]:
    found = []
    with looking_at([entry.absolute(folder) for entry in entries], index) as pictures:
        for seen in pictures:
            with suppress(PictureError):  # The picture is reported when it is read.
                tags = read_tags(seen, seen.entry.sidecars)
                if tags.layers or tags.has_guesses or tags.faults or tags.flaws:
                    tags.picture = tags.picture._replace(packets=())
                    found.append((seen.entry.path, tags))
    return found
