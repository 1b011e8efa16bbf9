"""Deciding which face in a photograph gets which name. `identify` and `group` both do this with `settle`.

Each face takes the nearest person who is not ruled out for it. A person is ruled out if the user has said so, or if
another face in the photograph matches that person better, because nobody is in a photograph twice.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

from eigenfaces.images.faces import Face
from eigenfaces.recognition.recogniser import Verdict
from eigenfaces.recognition.subspaces import NOBODY


class Told(NamedTuple):
    """What the user has told the model about one face, by naming or correcting it.

    This is a `Decision` from `model/decisions.py`, with people given by their numbers in the gallery.
    """

    person: int | None = None  # The face shows this person, whatever it looks like.
    not_people: frozenset[int] = frozenset()  # The face shows none of these people.
    is_left_out: bool = False  # The user left it out, which ruled out the name that it had.


class Settled(NamedTuple):
    """The result of `settle` for one face: whom it shows, and who was ruled out on the way."""

    verdicts: list[Verdict]  # on the nearest people who are not ruled out, or a single one on `NOBODY` if all are
    ruled_out: frozenset[int]
    passed_over: int | None  # the nearest person of all, if that person is ruled out


def settle(
    choices: Sequence[Iterable[Verdict]], told: Sequence[Told], are_apart: Callable[[int, int], bool], top: int = 1
) -> list[Settled]:
    """Give each name to at most one of the faces in a photograph, unless the user has given it to several.

    Parameters
    ----------
    choices : for each face, its verdicts on all the known people, nearest first
        They are read more than once, but only as far as necessary.
    told : for each face, what the user has said about it
    are_apart : function
        Whether the faces at two places must be different people.
    top : int
        The number of verdicts to return for each face.
    """
    if all(said.person is None and not said.not_people for said in told):
        nearest = [list(islice(each, top)) for each in choices]
        if len(nearest) == 1 or all(first.status != "match" for first, *_ in nearest):  # There is nothing to settle.
            return [Settled(verdicts, frozenset(), None) for verdicts in nearest]
    ruled_out = [said.not_people - {said.person} for said in told]
    while True:
        # Each face claims its nearest remaining person. This is repeated until no face loses its claim to another.
        firsts = [_settled(*each, 1).verdicts[0] for each in zip(choices, told, ruled_out, strict=True)]
        owners: dict[int, int] = {}  # for each person, the face with the best claim
        for face in sorted(range(len(told)), key=lambda face: -_claim(firsts[face], told[face])):
            if firsts[face].status == "match":
                owners.setdefault(firsts[face].person, face)
        # For each face, the people who belong to other faces.
        taken = [
            {person for person, owner in owners.items() if owner != face and are_apart(face, owner)} - {said.person}
            for face, said in enumerate(told)
        ]
        if not (losers := [face for face, first in enumerate(firsts) if first.person in taken[face]]):
            return [
                _settled(choices[face], told[face], ruled_out[face] | taken[face], top) for face in range(len(told))
            ]
        for face in losers:  # It moves on to the next person, whom it may take from a third face.
            ruled_out[face] |= {firsts[face].person}


def in_two_places(faces: Sequence[Face], first: int, second: int) -> bool:
    """Whether two of one photograph's `faces` are not the same face, which a manifest may list twice."""
    one, other = faces[first].origin.pose, faces[second].origin.pose
    return not (one and other and one.overlaps(other))


def _claim(verdict: Verdict, told: Told) -> float:
    """How strong a face's claim to a name is. With a fixed threshold there is no score, so the distance decides."""
    if told.person is not None:
        return math.inf
    return -verdict.distance if math.isnan(verdict.score) else verdict.score


def _settled(choices: Iterable[Verdict], told: Told, ruled_out: frozenset[int], top: int) -> Settled:
    """The `top` verdicts among a face's `choices`: any person whom the user named, and then those not `ruled_out`."""
    nearest = next(iter(choices))
    given = islice((each for each in choices if each.person == told.person), 0 if told.person is None else 1)
    # A name from the user is a match even if its score is too low, and then no limit is reported.
    named = (each if each.status == "match" else each._replace(status="match", limit=math.nan) for each in given)
    others = (each for each in choices if each.person != told.person and each.person not in ruled_out)
    nobody = Verdict(NOBODY, NOBODY, "no_face" if nearest.status == "no_face" else "unknown")
    verdicts = list(islice(chain(named, others), top)) or [nobody]
    return Settled(verdicts, ruled_out, nearest.person if nearest.person in ruled_out else None)
