"""The reason for an answer: one sentence that compares one number with one limit."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from eigenfaces.recognition.strangers import Scale

LONGEST = 130
"""The most characters in a reason, so that it fits in a table's row and on a card."""

NOT_A_FACE = "The picture does not look like a face."
NO_FACE_FOUND = "No face was found in the picture."
UNREADABLE = "The picture cannot be read."
NO_NAMES = "The model knows no names."

_DISTANCE_DIGITS = 3
_ALL_DIGITS = 17  # This many digits tell any two floating-point numbers apart.


class Opening(NamedTuple):
    """How a reason starts if the face is recognised, and if it is rejected. A name replaces the `{}`."""

    recognised: str
    rejected: str


CLOSEST = Opening("Recognised as {}: ", "Closest to {}, but ")
VOTED = Opening("Recognised as {} by the vote: ", "The vote chose {}, but ")
NEXT = Opening("Also matches {}: ", "Next comes {}, but ")
PAIR = Opening("Recognised as the same person: ", "Not recognised as the same person: ")


def sentence(opening: str, name: str, comparison: str) -> str:
    """Join an `opening` and a `comparison`. The `name` is shortened if the reason would be too long."""
    room = LONGEST - len(f"{opening.format('')}{comparison}.")
    return f"{opening.format(name if len(name) <= room else name[: room - 1] + '…')}{comparison}."


def compare_score(score: float, limit: float, scale: Scale) -> str:
    """Compare a `score` with the `limit` that it must reach."""
    shown, needed = _rounded(score, limit, operator.ge, scale.decimals, "f")
    return f"the {scale.name} is {shown} and {needed} is needed"


def compare_distance(distance: float, threshold: float) -> str:
    """Compare a `distance` with the fixed `threshold` that it must not exceed, which may be infinite."""
    digits = max(_DISTANCE_DIGITS, len(f"{distance:.0f}"))  # A large distance is written out, without an exponent.
    shown, allowed = _rounded(distance, threshold, operator.le, min(digits, _ALL_DIGITS), "g")
    limit = "there is no limit" if threshold == float("inf") else f"at most {allowed} is allowed"
    return f"the distance is {shown} and {limit}"


def _rounded(value: float, limit: float, passes: Callable[[float, float], bool], digits: int, style: str) -> list[str]:
    """The `value` and the `limit` as text, with more `digits` if rounding would change whether the value `passes`."""
    for precision in range(digits, _ALL_DIGITS + 1):
        texts = [f"{number:z.{precision}{style}}" for number in (value, limit)]
        if passes(*map(float, texts)) == passes(value, limit):
            break
    return texts
