"""The keywords in XMP that say who is in a picture. We add one for each guess, and take back only those that we added.

digiKam and Immich read only the first keyword list that they find. Starting a list would hide the user's keywords in
the others, so a picture that has keywords gets ours in the lists that it already has.
"""

from collections.abc import Collection, Sequence

from eigenfaces.sources.regions import region_name
from eigenfaces.sources.xmp import Packet

_PLAIN = "dc:subject"
# Each list, with the character that separates the levels of a keyword in it.
_LISTS = {_PLAIN: "", "lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}
_PARENT = "People"  # as in digiKam
_ADDED = "eigenfaces:Keywords"  # our own list, of the people whose keywords we added


def inherit_keywords(packet: Packet, others: Sequence[Packet], iptc: Sequence[str]) -> None:
    """Give a sidecar's `packet` the keywords that it would hide: those in `others`, or else the `iptc` keywords."""
    for other in () if _has_keywords(packet) else others:
        merge_keywords(packet, other)
    if not _has_keywords(packet):
        packet.add_to(_PLAIN, iptc)


def merge_keywords(packet: Packet, other: Packet) -> None:
    """Add the keywords of an `other` packet to a `packet`."""
    for field in _LISTS:
        present = set(packet[field].texts())
        packet.add_to(field, [keyword for keyword in other[field].texts() if keyword not in present])


def add_keyword(packet: Packet, name: str) -> None:
    """Add a keyword for the person with this `name` to a `packet`, unless it has one already."""
    if any(_is_for(name, keyword, field) for field in _LISTS for keyword in packet[field].texts()):
        return
    fields = [field for field in _LISTS if field == _PLAIN or packet[field].texts() or not _has_keywords(packet)]
    for field in fields:
        packet.add_to(field, [_keyword(name, field)])
    if name not in packet[_ADDED].texts():
        packet.add_to(_ADDED, [name])


def withdraw_keywords(packet: Packet, guessed: Collection[str], given: Collection[str]) -> None:
    """Remove the keywords that we added to a `packet`, except for the names that are still `guessed`.

    If somebody has `given` one of the names to a face since, its keyword becomes theirs.
    """
    for name in set(packet[_ADDED].texts()) - set(guessed):
        packet.remove_from(_ADDED, name)
        for field in () if name in given else _LISTS:
            packet.remove_from(field, _keyword(name, field))


def _has_keywords(packet: Packet) -> bool:
    return any(packet[field].texts() for field in _LISTS)


def _keyword(name: str, field: str) -> str:
    separator = _LISTS[field]
    return separator.join([_PARENT, name.replace(separator, "\\")]) if separator else name


def _is_for(name: str, keyword: str, field: str) -> bool:
    """Whether a `keyword` in the list `field`, such as Family/Ann, is for the person with this `name`."""
    separator = _LISTS[field]
    last, wanted = (each.split(separator or "\0")[-1] for each in (keyword, _keyword(name, field)))
    return region_name(last).casefold() == wanted.casefold()
