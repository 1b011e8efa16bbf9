"""The keywords in XMP that say who is in a picture. We add one for each guess, and take back only those that we added.

digiKam and Immich read only the first keyword list that they find. Starting a list would hide the user's keywords in
the others, so a picture that has keywords gets ours in the lists that it already has.
"""

from collections.abc import Collection, Iterable, Sequence

from eigenfaces.sources.regions import region_name
from eigenfaces.sources.xmp import Packet

_PLAIN = "dc:subject"
# Each list, with the character that separates the levels of a keyword in it.
_LISTS = {_PLAIN: "", "lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}
_PARENT = "People"  # as in digiKam
_ADDED = "eigenfaces:Keywords"  # our own list, of the people whose keywords we added


def inherit_keywords(packet: Packet, others: Sequence[Packet], iptc: Sequence[str]) -> None:
    """Copy a picture's keywords into a sidecar's `packet` that has none, since the sidecar would hide them.

    They come from the picture's `others` packets or, if those have none either, from its `iptc` keywords.
    """
    if _has_keywords(packet):
        return
    for other in others:
        merge_keywords(packet, other)
    if not _has_keywords(packet):
        packet.add_to(_PLAIN, iptc)


def merge_keywords(packet: Packet, other: Packet) -> None:
    """Add the keywords of an `other` packet to a `packet`."""
    for field in _LISTS:
        present = set(packet[field].texts())
        packet.add_to(field, [keyword for keyword in other[field].texts() if keyword not in present])


def add_keywords(packet: Packet, names: Iterable[str]) -> None:
    """Add a keyword to a `packet` for each person with one of these `names` who has none yet."""
    present = {field: {_last_level(keyword, field) for keyword in packet[field].texts()} for field in _LISTS}
    new = [
        name
        for name in dict.fromkeys(names)
        if not any(_last_level(_keyword(name, field), field) in present[field] for field in _LISTS)
    ]
    for field in _LISTS:
        if field == _PLAIN or present[field] or not any(present.values()):
            packet.add_to(field, [_keyword(name, field) for name in new])
    packet.add_to(_ADDED, sorted(set(new) - set(packet[_ADDED].texts())))


def withdraw_keywords(packet: Packet, guessed: Collection[str], given: Collection[str]) -> None:
    """Remove the keywords that we added to a `packet`, except for the names that are still `guessed`.

    If somebody has `given` one of the names to a face since, its keyword becomes theirs.
    """
    packet.remove_from(_ADDED, names := set(packet[_ADDED].texts()) - set(guessed))
    for field in _LISTS:
        packet.remove_from(field, {_keyword(name, field) for name in names if name not in given})


def _has_keywords(packet: Packet) -> bool:
    return any(packet[field].texts() for field in _LISTS)


def _keyword(name: str, field: str) -> str:
    separator = _LISTS[field]
    return separator.join([_PARENT, name.replace(separator, "\\")]) if separator else name


def _last_level(keyword: str, field: str) -> str:
    """What a `keyword` in the list `field` is compared by. Both Family/Ann and People/ann are keywords for Ann."""
    return region_name(keyword.rpartition(_LISTS[field])[2] if _LISTS[field] else keyword).casefold()
