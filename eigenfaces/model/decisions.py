"""What the user has decided about particular faces: the name that one has, and the names that it must never get.

A face is known by its picture's content and its place in that picture, so a decision survives when the file is moved.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from eigenfaces.detection.geometry import Pose
from eigenfaces.images.faces import Face, Origin, fingerprint
from eigenfaces.recognition.settling import Told
from eigenfaces.sources.entries import people_among, spelt_as

# Two boxes round one face differ in size by less than this factor, even if one of them was drawn by hand.
_SAME_SIZE = 2.5


class Decision(NamedTuple):
    """What the user has said about one face."""

    name: str | None = None  # the name under which it is enrolled
    refused: tuple[str, ...] = ()  # the names that were taken away from it
    is_left_out: bool = False  # whether it was left out on the naming page


class Refusal(NamedTuple):
    """The `names` that were taken away from the face at a `spot`. It holds no pixels, features or path."""

    spot: Origin
    names: tuple[str, ...]
    is_left_out: bool = False


def spot_of(face: Face) -> Origin:
    """What identifies a `face`: its picture and its place there or, for a cropped face, a hash of its pixels."""
    if face.origin.box:
        return face.origin._replace(full_path="", tag="")
    return Origin(pixels=fingerprint(face.with_crop().crop).hex())


class Spots:
    """A list of `spots`, in which a face can be looked up quickly."""

    def __init__(self, spots: Iterable[Origin]) -> None:
        self._spots = list(spots)
        self._by_picture: defaultdict[str, list[int]] = defaultdict(list)
        for place, spot in enumerate(self._spots):
            for key in filter(None, (spot.digest, spot.pixels)):
                self._by_picture[key].append(place)

    def in_picture(self, picture: Origin) -> list[int]:
        """The places of the faces from a `picture`, even if its file has had its tags changed."""
        return sorted({*self._by_picture.get(picture.digest, ()), *self._by_picture.get(picture.pixels, ())})

    def at(self, spot: Origin) -> list[int]:
        """The places of the face at this `spot`. There are several if it is listed more than once."""
        return [place for place in self.in_picture(spot) if coincide(spot, self._spots[place])]


class Decisions:
    """The decisions in a model: its faces' `spots` and `labels`, and its `refusals`."""

    def __init__(self, spots: Sequence[Origin], labels: Sequence[str | None], refusals: Sequence[Refusal]) -> None:
        self._labels, self.refusals = labels, refusals
        self._named, self._refused = Spots(spots), Spots(refusal.spot for refusal in refusals)
        self.poses: dict[str, list[Pose]] = {}  # of the named faces, by each of their picture's two hashes
        for spot, label in zip(spots, labels, strict=True):
            for key in (spot.digest, spot.pixels):
                if key and label and spot.pose:
                    self.poses.setdefault(key, []).append(spot.pose)

    def on(self, face: Face) -> Decision:
        """What the user has said about a `face`."""
        return self.at(spot_of(face)) if self._labels or self.refusals else Decision()

    def told(self, numbers: Mapping[str, int], face: Face) -> Told:
        """The decision on a `face`, with the known people's `numbers` in place of their names."""
        name, refused, is_left_out = self.on(face)
        meant = {spelt_as(each, numbers) for each in refused}
        not_people = frozenset(numbers[each] for each in meant if each in numbers)
        return Told(numbers.get(name or ""), not_people, is_left_out)

    def at(self, spot: Origin) -> Decision:
        """What the user has said about the face at a `spot`."""
        name = next(filter(None, (self._labels[place] for place in self._named.at(spot))), None)
        refusals = [self.refusals[place] for place in self._refused.at(spot)]
        return Decision(name, *_united(refusals)[1:]) if refusals else Decision(name)


def settled(refusals: Sequence[Refusal], named: Sequence[tuple[Origin, str]]) -> list[Refusal]:
    """One refusal for each face in the `refusals`. A face that is `named` is not refused that name, nor left out."""
    spots, named_spots = Spots(refusal.spot for refusal in refusals), Spots(spot for spot, _ in named)
    by_face = defaultdict(list)
    for refusal in refusals:
        by_face[spots.at(refusal.spot)[0]].append(refusal)
    kept = []
    for spot, names, is_left_out in map(_united, by_face.values()):
        given = {named[place][1].casefold() for place in named_spots.at(spot)}
        names, is_left_out = tuple(name for name in names if name.casefold() not in given), is_left_out and not given
        if names or is_left_out:
            kept.append(Refusal(spot, names, is_left_out))
    return kept


def renamed(refusals: Iterable[Refusal], new_names: Mapping[str, str]) -> list[Refusal]:
    """The `refusals`, with the `new_names` in place of the old ones."""
    return [each._replace(names=tuple(new_names.get(name, name) for name in each.names)) for each in refusals]


def forgetting(refusals: Iterable[Refusal], names: Iterable[str], faces: Iterable[Origin]) -> list[Refusal]:
    """The `refusals` without any trace of some `names`, or of the `faces` at some spots."""
    spots, keys, kept = Spots(faces), {name.casefold() for name in names}, []
    for refusal in refusals:
        others = tuple(name for name in refusal.names if name.casefold() not in keys)
        if (others or not refusal.names) and not spots.at(refusal.spot):
            kept.append(refusal._replace(names=others))
    return kept


def _united(refusals: Sequence[Refusal]) -> Refusal:
    names = people_among(name for refusal in refusals for name in refusal.names)
    return Refusal(refusals[0].spot, tuple(names), any(refusal.is_left_out for refusal in refusals))


def coincide(first: Origin, second: Origin) -> bool:
    """Whether two spots in one picture are the same face."""
    if not (first.box and second.box):
        return first.box == second.box
    one, other = first.pose or Pose.around(first.box), second.pose or Pose.around(second.box)
    return first.box == second.box or (one.overlaps(other) and 1 / _SAME_SIZE < one.side / other.side < _SAME_SIZE)
