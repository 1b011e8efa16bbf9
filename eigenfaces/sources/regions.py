"""Regions in XMP: named rectangles in a picture, as the Metadata Working Group (MWG) and Microsoft define them.

The MWG gives a region's centre and size, as fractions of the picture as it is stored, before its EXIF orientation is
applied. Microsoft gives the top left corner and the size.
"""

import math
from collections.abc import Sequence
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
GUESSES, COPIES = "eigenfaces:Guesses", "eigenfaces:Copies"

_MOST_REGIONS = 1000
_LONGEST_NAME = 500
# What some photo managers write for a face that nobody has named.
_NOT_NAMES = {"unknown", "unconfirmed", "ignored", "_unknown_", "ffffffffffffffff"}
_GUESSED = "Guessed by eigenfaces: "
_ROUNDING = 0.005  # of the picture's side; a photo manager rounds a region to whole pixels when it saves it again
# For each EXIF orientation: whether x and y are swapped, and then whether x is reversed, and whether y is.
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

    def repeats(self, other: "Region") -> bool:
        """Whether `other` gives the same name to the same face."""
        return self.name == other.name and self.area.overlaps(other.area)


def region_name(text: str) -> str:
    """A name as a region can hold it."""
    return writable(clean_name(text[:_LONGEST_NAME]) or "")


def mwg_items(packet: Packet) -> list[Node]:
    """All the MWG regions in a `packet`, whether or not they have names."""
    return _limited(packet[MWG_REGIONS]["mwg-rs:RegionList"].items())


def mwg_regions(packet: Packet) -> tuple[list[tuple[Node, Region]], list[str]]:
    """The named MWG regions in a `packet`, each with its node, and the names of faces that have no valid area."""
    regions, faulty, size = [], [], applied_size(packet)
    for item in mwg_items(packet):
        text, mark = item.text("mwg-rs:Name"), item.text("mwg-rs:Description")
        if not (name := region_name(text) if mark.startswith(_GUESSED) else _given_name(text)):
            continue
        fields, kind = item["mwg-rs:Area"], region_name(item.text("mwg-rs:Type")).capitalize() or FACE
        scale = size if size and fields.text("stArea:unit") == "pixel" else (1, 1)
        x, y, w, h = _numbers([fields.text(f"stArea:{letter}") for letter in "xywh"])
        if _is_valid(area := Area(x / scale[0], y / scale[1], w / scale[0], h / scale[1])):
            # The mark repeats the name and the area, so a guess that somebody has edited no longer counts as ours.
            guess = _parsed(mark.removeprefix(_GUESSED)) if mark.startswith(_GUESSED) else None
            is_guess = guess is not None and guess.equals(Region(name, area))
            if is_guess or _given_name(name):
                regions.append((item, Region(name, area, kind, is_guess)))
        elif kind == FACE:
            faulty.append(name)
    return regions, faulty


def microsoft_regions(packet: Packet) -> tuple[list[Region], list[str]]:
    """Like `mwg_regions`, without the nodes. Microsoft allows a name without a rectangle, which is left out."""
    regions, faulty = [], []
    for item in _limited(packet[MICROSOFT_REGIONS]["MPRI:Regions"].items()):
        name, rectangle = _given_name(item.text("MPReg:PersonDisplayName")), item.text("MPReg:Rectangle")
        if name and rectangle:
            if _is_valid(area := Area.of(_numbers(rectangle.split(",", 4)), (1, 1))):
                regions.append(Region(name, area))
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
    """Make the `wanted` regions our only ones of a kind in a `packet`, and return how many had to be added.

    The `record`, `GUESSES` or `COPIES`, gives the kind. A region that somebody has deleted or changed stays that way.
    """
    written, (present, _) = recorded(packet, record), mwg_regions(packet)
    ours, withdrawn = [], set[str]()
    for item, region in present:
        if region.is_guess if record == GUESSES else not region.is_guess and any(map(region.equals, written)):
            if any(map(region.equals, wanted)):
                ours.append(region)
                continue
            item.remove()
            withdrawn.update(map(str, filter(region.equals, written)))
    packet.remove_from(record, withdrawn)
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


def _given_name(text: str) -> str:
    return "" if (name := region_name(text)).casefold() in _NOT_NAMES else name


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
