"""Regions in XMP: named rectangles in a picture, as the Metadata Working Group (MWG) and Microsoft define them.

The MWG gives a region's centre and size, as fractions of the picture as it is stored, before its EXIF orientation is
applied. Microsoft gives the top left corner and the size.

This module reads and edits the regions in one packet (see `xmp.py`). `images/tags.py` combines the regions of all the
packets of a picture, and `model/tagging.py` decides which regions to write. A *guess* is a region that
`identify --xmp` has written for a face that it recognised.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from eigenfaces.arrays import Size
from eigenfaces.errors import XmpError
from eigenfaces.sources.entries import clean_name
from eigenfaces.sources.xmp import Node, Packet, writable

FACE = "Face"
LIVING = (FACE, "Pet")  # Regions of the other types, such as focus points, say nothing about who is there.
MWG_REGIONS, MICROSOFT_REGIONS = "mwg-rs:Regions", "MP:RegionInfo"
# Our own lists in a sidecar, of the regions that we have guessed, and those that we have copied from other XMP of the
# picture. An entry stays if somebody deletes its region, so that the region is not written again.
# A guess is also marked in its own description, because programs lose one or the other: digiKam drops the
# descriptions when it writes the regions again, and ExifTool drops our lists when it copies tags one by one.
GUESSES, COPIES = "eigenfaces:Guesses", "eigenfaces:Copies"

_MOST_REGIONS = 1000
_LONGEST_NAME = 500
_IGNORED = "ignored"
# What some photo managers write for a face that nobody has named.
_NOT_NAMES = {"unknown", "unconfirmed", _IGNORED, "_unknown_", "ffffffffffffffff"}
_GUESSED = "Written by eigenfaces: "
_ROUNDING = 0.005  # of the picture's side; a photo manager rounds a region to whole pixels when it saves it again
# What each EXIF orientation does: "s" swaps x and y, and after that "x" reverses x and "y" reverses y.
_TURNS = {1: "", 2: "x", 3: "xy", 4: "y", 5: "s", 6: "sx", 7: "sxy", 8: "sy"}
_INVERSE = {6: 8, 8: 6}  # The other orientations undo themselves.


class Area(NamedTuple):
    """A rectangle's centre and size, as fractions of the picture's width and height."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def of(cls, box: Sequence[float], size: Size) -> "Area":
        """The area of a `box` (left, top, width and height) in a picture of this `size`."""
        left, top, width, height = box
        return cls((left + width / 2) / size[0], (top + height / 2) / size[1], width / size[0], height / size[1])

    def box(self, size: Size) -> tuple[int, int, int, int]:
        """The left, top, width and height in pixels, as far as the area lies in a picture of this `size`."""
        left, top = round(max(0, self.x - self.w / 2) * size[0]), round(max(0, self.y - self.h / 2) * size[1])
        right, bottom = round(min(1, self.x + self.w / 2) * size[0]), round(min(1, self.y + self.h / 2) * size[1])
        return left, top, max(1, right - left), max(1, bottom - top)

    def upright(self, orientation: int) -> "Area":
        """Where this area of the stored picture comes to lie when an EXIF `orientation` is applied."""
        turn = _TURNS[orientation]
        x, y, w, h = (self.y, self.x, self.h, self.w) if "s" in turn else self
        return Area(1 - x if "x" in turn else x, 1 - y if "y" in turn else y, w, h)

    def stored(self, orientation: int) -> "Area":
        """The inverse of `upright`."""
        return self.upright(_INVERSE.get(orientation, orientation))

    def overlaps(self, other: "Area") -> bool:
        """Whether `other` lies so near that it marks the same face: one centre is within the larger rectangle."""
        return 2 * abs(self.x - other.x) < max(self.w, other.w) and 2 * abs(self.y - other.y) < max(self.h, other.h)


class Region(NamedTuple):
    """A named part of a picture. Its `kind` is "Face", or another of the MWG's types, such as "Pet"."""

    name: str
    area: Area
    kind: str = FACE
    is_guess: bool = False  # whether we wrote it, and nobody has changed it since

    def __str__(self) -> str:
        return f"{self.name} at {' '.join(map(_number, self.area))}"

    def equals(self, other: "Region") -> bool:
        """Whether `other` has the same name and, apart from rounding, the same area."""
        return self.name == other.name and math.dist(self.area, other.area) <= _ROUNDING

    def is_still(self, written: "Region") -> bool:
        """Whether this is a region that we have `written`, unchanged except that its picture may have been turned."""
        return self.name == written.name and math.dist(_unturned(self.area), _unturned(written.area)) <= _ROUNDING

    def repeats(self, other: "Region") -> bool:
        """Whether `other` gives the same name to the same face."""
        return self.name == other.name and self.area.overlaps(other.area)


@lru_cache(4 * _MOST_REGIONS)  # Each region in a packet may be compared with each of our guesses.
def _unturned(area: Area) -> tuple[float, ...]:
    """The properties of an `area` that turning or mirroring cannot change: its distances from the middle, and sides."""
    return *sorted([abs(area.x - 0.5), abs(area.y - 0.5)]), *sorted([area.w, area.h])


def region_name(text: str) -> str:
    """A name as a region can hold it."""
    return writable(clean_name(text[:_LONGEST_NAME]) or "")


def mwg_items(packet: Packet) -> list[Node]:
    """All the MWG regions in a `packet`, whether or not they have names."""
    return _limited(packet[MWG_REGIONS]["mwg-rs:RegionList"].items())


def mwg_regions(packet: Packet) -> tuple[list[tuple[Node, Region]], list[str]]:
    """The named MWG regions in a `packet`, each with its node, and the names of faces that have no valid area."""
    regions, faulty, size = [], [], applied_size(packet)
    guesses, copies = recorded(packet, GUESSES), recorded(packet, COPIES)
    for item in mwg_items(packet):
        name = region_name(item.text("mwg-rs:Name"))
        kind = region_name(item.text("mwg-rs:Type")).capitalize() or FACE
        region = Region(name, _mwg_area(item["mwg-rs:Area"], size), kind)
        is_listed = any(map(region.is_still, guesses)) and not any(map(region.equals, copies))
        if not _is_valid(region.area):
            faulty += [name] if kind == FACE and _is_a_name(name) else []
        elif is_listed or _is_described_as_a_guess(item, region):
            regions.append((item, region._replace(is_guess=True)))
        elif _is_a_name(name):
            regions.append((item, region))
    return regions, faulty


def ignored_areas(packet: Packet) -> list[Area]:
    """Where the faces are that somebody has marked in a `packet` as not to be named."""
    ignored = [item for item in mwg_items(packet) if item.text("mwg-rs:Name").casefold() == _IGNORED]
    return [_mwg_area(item["mwg-rs:Area"], applied_size(packet)) for item in ignored]


def _mwg_area(fields: Node, size: Size | None) -> Area:
    """The area that some `fields` give. If they are in pixels, they refer to a picture of this `size`."""
    width, height = size if size and fields.text("stArea:unit") == "pixel" else (1, 1)
    x, y, w, h = _numbers([fields.text(f"stArea:{letter}") for letter in "xywh"])
    return Area(x / width, y / height, w / width, h / height)


def _is_described_as_a_guess(item: Node, region: Region) -> bool:
    """Whether the description of an `item` marks it as a guess, with the name and area that its `region` still has."""
    description = item.text("mwg-rs:Description")
    guess = _parsed(description.removeprefix(_GUESSED)) if description.startswith(_GUESSED) else None
    return guess is not None and region.is_still(guess)


def microsoft_regions(packet: Packet) -> tuple[list[tuple[Node, Region]], list[str]]:
    """Like `mwg_regions`, for Microsoft's. They may have a name without a rectangle, which is left out."""
    regions, faulty, guesses = [], [], recorded(packet, GUESSES)
    for item in _limited(packet[MICROSOFT_REGIONS]["MPRI:Regions"].items()):
        name, rectangle = region_name(item.text("MPReg:PersonDisplayName")), item.text("MPReg:Rectangle")
        if _is_a_name(name) and rectangle:
            region = Region(name, Area.of(_numbers(rectangle.split(",", 4)), (1, 1)))
            if _is_valid(region.area):
                regions.append((item, region._replace(is_guess=any(map(region.is_still, guesses)))))
            else:
                faulty.append(name)
    return regions, faulty


def applied_size(packet: Packet) -> Size | None:
    """The size of the stored picture for which the MWG regions in a `packet` were made, if it says."""
    dimensions = packet[MWG_REGIONS]["mwg-rs:AppliedToDimensions"]
    width, height, *_ = _numbers([dimensions.text("stDim:w"), dimensions.text("stDim:h"), "0", "0"])
    return (round(width), round(height)) if 1 <= width < 2**31 and 1 <= height < 2**31 else None


def set_applied_size(packet: Packet, size: Size) -> None:
    """Say that the MWG regions in a `packet` are for a stored picture of this `size`. Immich ignores them otherwise."""
    fields = {"stDim:w": str(size[0]), "stDim:h": str(size[1]), "stDim:unit": "pixel"}
    packet.ensure(MWG_REGIONS).fill({"mwg-rs:AppliedToDimensions": fields})


def keep_own(packet: Packet, record: str, wanted: Sequence[Region]) -> int:
    """Add and remove our own regions in a `packet` until they are the `wanted` ones. Returns how many were added.

    `record` is `GUESSES` or `COPIES`, and says which of our regions are meant. A region that somebody has deleted or
    changed stays that way.
    """
    written = recorded(packet, record)
    present, _ = mwg_regions(packet)
    ours, unwanted, theirs = [], [], []
    for item, region in present:
        is_copy = not region.is_guess and any(map(region.equals, written))
        is_ours = region.is_guess if record == GUESSES else is_copy
        if not is_ours:
            theirs.append(region)
        elif any(map(region.equals, wanted)):
            ours.append(region)
        else:
            unwanted.append(region)
            item.remove()
    for item, twin in microsoft_regions(packet)[0]:  # digiKam repeats each region in Microsoft's convention.
        if any(map(twin.is_still, unwanted)):
            item.remove()
    outdated = [entry for entry in written if any(region.is_still(entry) for region in unwanted)]
    if record == GUESSES:  # Once somebody has named a face, any name that it has later is theirs, even our old guess.
        given = [region.area for region in theirs if region.kind == FACE]
        gone = [entry for entry in written if not any(map(entry.equals, ours))]
        outdated += [entry for entry in gone if any(map(entry.area.overlaps, given))]
    packet.remove_from(record, set(map(str, outdated)))
    known = [*ours, *recorded(packet, record)]
    new = [each for each in wanted if not any(map(each.repeats, known))]
    nameless = next((item for item in mwg_items(packet) if not item.text("mwg-rs:Name")), None)
    for region in new:  # digiKam stops reading at the first region without a name.
        _add_region(packet, region, before=nameless)
    packet.add_to(record, list(map(str, new)))
    return len(new)


def _add_region(packet: Packet, region: Region, before: Node | None) -> None:
    area = {f"stArea:{letter}": _number(value) for letter, value in region.area._asdict().items()}
    fields = {"mwg-rs:Name": region.name, "mwg-rs:Type": region.kind}
    if region.is_guess:
        fields["mwg-rs:Description"] = f"{_GUESSED}{region}"
    item = packet.ensure(MWG_REGIONS).ensure("mwg-rs:RegionList").append(before=before)
    item.fill(fields | {"mwg-rs:Area": area | {"stArea:unit": "normalized"}})


def recorded(packet: Packet, record: str) -> list[Region]:
    """The regions in one of our own lists in a `packet`. The `record` is `GUESSES` or `COPIES`."""
    return list(filter(None, (_parsed(item.text()) for item in _limited(packet[record].items()))))


def _parsed(text: str) -> Region | None:
    """The region whose `str` is this `text`."""
    name, _, numbers = text.rpartition(" at ")
    area = Area(*_numbers(numbers.split(maxsplit=4)))
    return Region(region_name(name), area) if _is_valid(area) else None


def _is_a_name(name: str) -> bool:
    return bool(name) and name.casefold() not in _NOT_NAMES


def _limited(items: list[Node]) -> list[Node]:
    if len(items) > _MOST_REGIONS:
        raise XmpError(f"it has more than {_MOST_REGIONS:,} regions")
    return items


def _numbers(texts: Sequence[str]) -> tuple[float, float, float, float]:
    """The four numbers in `texts`, or else four times NaN."""
    try:
        first, second, third, fourth = map(float, texts)
    except ValueError:
        return math.nan, math.nan, math.nan, math.nan
    return first, second, third, fourth


def _number(value: float) -> str:
    return f"{value:.6f}"


def _is_valid(area: Area) -> bool:
    """A face at the edge may stick out of the picture, but its centre must be inside."""
    return 0 <= area.x <= 1 and 0 <= area.y <= 1 and 0 < area.w <= 2 and 0 < area.h <= 2
