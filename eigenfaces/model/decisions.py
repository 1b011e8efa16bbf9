"""What the user has decided about particular faces: the name that a face has, and the names that it must never get.

Two terms are used here and in the neighbouring modules:

- A *spot* identifies one face. It is an `Origin` that holds hashes of the picture and the face's box in that picture.
  It does not depend on the path, so a decision still applies after the file has been moved.
- A *refusal* records that the face at a spot is not a certain person, or that the user has left the face out.

`enrolling.py` and `editing.py` record the decisions in a model, and `identifying.py` obeys them.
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
    is_left_out: bool = False  # whether it was left out on the naming page, or its picture was removed

    def refuses(self, name: str) -> bool:
        """Whether this `name`, in any letter case, was taken away from the face."""
        return name.casefold() in map(str.casefold, self.refused)


class Refusal(NamedTuple):
    """The `names` that were taken away from the face at a `spot`. It holds no pixels, features or path."""

    spot: Origin
    names: tuple[str, ...]
    is_left_out: bool = False


def spot_of(face: Face) -> Origin:
    """The spot of a `face`: its picture and its box or, for a cropped face, a hash of its pixels."""
    if face.origin.box:
        return face.origin._replace(full_path="", tag="")
    return Origin(pixels=fingerprint(face.with_crop().crop).hex())


class Spots:
    """A list of `spots` that can be searched quickly. The methods return positions in that list."""

    def __init__(self, spots: Iterable[Origin]) -> None:
        self._spots = list(spots)
        self._by_picture: defaultdict[str, list[int]] = defaultdict(list)
        for place, spot in enumerate(self._spots):
            for key in filter(None, (spot.digest, spot.pixels)):
                self._by_picture[key].append(place)

    def in_picture(self, picture: Origin) -> list[int]:
        """The positions of the faces from a `picture`. They are found even if the file's metadata has changed."""
        return sorted({*self._by_picture.get(picture.digest, ()), *self._by_picture.get(picture.pixels, ())})

    def at(self, spot: Origin) -> list[int]:
        """The positions of the face at this `spot`. There are several if it is listed more than once."""
        return [place for place in self.in_picture(spot) if coincide(spot, self._spots[place])]


class Decisions:
    """Looks up the decisions in a model, given the `spots` and `labels` of its faces, and its `refusals`."""

    def __init__(self, spots: Sequence[Origin], labels: Sequence[str | None], refusals: Sequence[Refusal]) -> None:
        self._labels, self.refusals = labels, refusals
        self._named, self._refused = Spots(spots), Spots(refusal.spot for refusal in refusals)
        # The poses of the named faces in each picture, under both the hash of its file and the hash of its pixels.
        self.poses: dict[str, list[Pose]] = {}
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
        labels = (self._labels[place] for place in self._named.at(spot))
        name = next(filter(None, labels), None)
        refusals = [self.refusals[place] for place in self._refused.at(spot)]
        if not refusals:
            return Decision(name)
        refusal = _united(refusals)
        return Decision(name, refusal.names, refusal.is_left_out)


def merge_refusals(refusals: Sequence[Refusal], named: Sequence[tuple[Origin, str]]) -> list[Refusal]:
    """Merge the `refusals` into one for each face, and drop whatever contradicts the name that a face has now.

    `named` holds the spot and the name of each named face. Such a face is not refused its name, and is not left out.
    """
    spots = Spots(refusal.spot for refusal in refusals)
    named_spots = Spots(spot for spot, _ in named)
    by_face = defaultdict(list)
    for refusal in refusals:
        by_face[spots.at(refusal.spot)[0]].append(refusal)
    kept = []
    for refusal in map(_united, by_face.values()):
        given = {named[place][1].casefold() for place in named_spots.at(refusal.spot)}
        names = tuple(name for name in refusal.names if name.casefold() not in given)
        is_left_out = refusal.is_left_out and not given
        if names or is_left_out:
            kept.append(Refusal(refusal.spot, names, is_left_out))
    return kept


def renamed(refusals: Iterable[Refusal], new_names: Mapping[str, str]) -> list[Refusal]:
    """The `refusals`, with the `new_names` in place of the old ones."""
    return [each._replace(names=tuple(new_names.get(name, name) for name in each.names)) for each in refusals]


def forgetting(refusals: Iterable[Refusal], names: Iterable[str], faces: Iterable[Origin]) -> list[Refusal]:
    """The `refusals` without any mention of these `names`, or of the `faces` at these spots."""
    spots = Spots(faces)
    forgotten = {name.casefold() for name in names}
    kept = []
    for refusal in refusals:
        others = tuple(name for name in refusal.names if name.casefold() not in forgotten)
        if (others or not refusal.names) and not spots.at(refusal.spot):
            kept.append(refusal._replace(names=others))
    return kept


def _united(refusals: Sequence[Refusal]) -> Refusal:
    """One refusal that says everything that several `refusals` say about one face."""
    names = people_among(name for refusal in refusals for name in refusal.names)
    return Refusal(refusals[0].spot, tuple(names), any(refusal.is_left_out for refusal in refusals))


def coincide(first: Origin, second: Origin) -> bool:
    """Whether two spots in one picture are the same face."""
    if not (first.box and second.box):
        return first.box == second.box
    one, other = first.pose or Pose.around(first.box), second.pose or Pose.around(second.box)
    return first.box == second.box or (one.overlaps(other) and 1 / _SAME_SIZE < one.side / other.side < _SAME_SIZE)
