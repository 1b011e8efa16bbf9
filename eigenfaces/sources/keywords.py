"""The keywords in XMP that say who is in a picture. We add one for each guess, and take back only those that we added.

digiKam and Immich read only the first keyword list that they find. Starting a list would hide the user's keywords in
the others, so a picture that has keywords gets ours in the lists that it already has.
"""

from collections.abc import Collection, Iterable, Sequence

from eigenfaces.sources.regions import region_name
from eigenfaces.sources.xmp import Packet

_PLAIN = "dc:subject"
# Each list, with the character that separates the levels of a keyword in it, and the kind of list that it is.
_LISTS = {_PLAIN: ("", "rdf:Bag"), "lr:hierarchicalSubject": ("|", "rdf:Bag"), "digiKam:TagsList": ("/", "rdf:Seq")}
_PARENT = "People"  # as in digiKam
ADDED = "eigenfaces:Keywords"  # our own list, of the people whose keywords we added


def inherit_keywords(packet: Packet, others: Sequence[Packet], iptc: Iterable[str]) -> None:
    """Give a sidecar's `packet` the keywords that it would hide: those in `others`, or else the `iptc` keywords."""
    for other in () if _has_keywords(packet) else others:
        merge_keywords(packet, other)
    for keyword in () if _has_keywords(packet) else filter(None, map(region_name, iptc)):
        packet.ensure(_PLAIN).append(keyword)


def merge_keywords(packet: Packet, other: Packet) -> None:
    """Add the keywords of an `other` packet to a `packet`."""
    for field, (_, kind) in _LISTS.items():
        present = set(packet[field].texts())
        for keyword in (each for each in other[field].texts() if each not in present):
            packet.ensure(field).append(keyword, kind=kind)


def add_keyword(packet: Packet, name: str) -> None:
    """Add a keyword for the person with this `name` to a `packet`, unless it has one already."""
    if any(_is_for(name, keyword, field) for field in _LISTS for keyword in packet[field].texts()):
        return
    fields = [field for field in _LISTS if field == _PLAIN or packet[field].texts() or not _has_keywords(packet)]
    for field in fields:
        packet.ensure(field).append(_keyword(name, field), kind=_LISTS[field][1])
    if name not in packet[ADDED].texts():
        packet.ensure(ADDED).append(name)


def withdraw_keywords(packet: Packet, guessed: Collection[str], given: Collection[str]) -> None:
    """Remove the keywords that we added to a `packet`, except for the names that are still `guessed`.

    If somebody has `given` one of the names to a face since, its keyword becomes theirs.
    """
    for name in set(packet[ADDED].texts()) - set(guessed):
        packet.remove_from(ADDED, name)
        for field in () if name in given else _LISTS:
            packet.remove_from(field, _keyword(name, field))


def _has_keywords(packet: Packet) -> bool:
    return any(packet[field].texts() for field in _LISTS)


def _keyword(name: str, field: str) -> str:
    separator = _LISTS[field][0]
    return separator.join([_PARENT, name.replace(separator, "\\")]) if separator else name


def _is_for(name: str, keyword: str, field: str) -> bool:
    """Whether a `keyword` in the list `field`, such as Family/Ann, is for the person with this `name`."""
    separator = _LISTS[field][0]
    last, wanted = (each.split(separator or "\0")[-1] for each in (keyword, _keyword(name, field)))
    return region_name(last).casefold() == wanted.casefold()
