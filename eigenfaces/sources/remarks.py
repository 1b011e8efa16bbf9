"""Reading the columns of a manifest that correct a face, such as `not` and `left_out`.

The *remarks* of a row are everything that it says about its face apart from the path, the box and the name. They also
record who gave the name, which decides how far it can be trusted. `manifests.py` puts them into each `Entry`, and
`model/enrolling.py` acts on them.
"""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from eigenfaces.errors import DataError

COLUMNS = ("not", "left_out", "sha256", "pixels", "guess")
"""The columns that hold remarks. The naming page writes the first four, and `group` writes the last."""

Author: TypeAlias = Literal["user", "model", "unsure"]
"""Who gave a name. It is "unsure" if the user may never have checked it, as with the name of a folder.

Only a name from the user can replace the name that a face has in a model.
"""

_YES, _NO, _UNDONE = ("yes", "y", "true", "1", "x"), ("", "no", "n", "false", "0"), "undone"


class Remarks(NamedTuple):
    """What is said about one face, apart from its name."""

    refused: tuple[str, ...] = ()  # the names that the user has taken away from it
    is_left_out: bool = False
    is_cleared: bool = False  # whether its name is empty on purpose, so that it must not stay in a model
    is_undone: bool = False  # whether this replaces what was said earlier, because the user has undone that
    named_by: Author = "user"
    digest: str = ""  # the SHA-256 that its picture's file had when it was named
    pixels: str = ""  # the hash that the picture's pixels had then

    @property
    def corrects(self) -> bool:
        """Whether the remarks can change a model even without a name."""
        return bool(self.refused) or self.is_left_out or self.is_cleared or self.is_undone


def read_remarks(
    row: Mapping[str, str], label: str | None, has_labels: bool, origin: str
) -> tuple[str | None, Remarks]:
    """The label to use for a `row` whose cell of names holds this `label`, and the row's remarks.

    The `row` maps headings to cells. `has_labels` says whether the manifest has a column of names. `origin` names the
    row in errors.
    """
    state = row.get("left_out", "").lower()
    digest = row.get("sha256", "").lower()
    if state not in (*_YES, *_NO, _UNDONE):
        raise DataError(f"{origin}: `left_out` must be `yes` or empty, not '{row['left_out']}'.")
    if digest and not re.fullmatch("[0-9a-f]{64}", digest):
        raise DataError(f"{origin}: `sha256` must be 64 hexadecimal digits or empty, not '{row['sha256']}'.")
    refused = row.get("not", "").splitlines()
    guess = _guess_in(row)
    author = _author_of(row)
    if guess and has_labels and (label or "").casefold() != guess.casefold():  # The user has corrected the guess.
        refused.append(guess)
    elif guess:
        author = "model"
        if row.get("rank", "1") not in ("", "1"):  # The row is only about one of the next-nearest people.
            label = None
    if state in _YES:  # A face that is left out loses its name.
        refused.append(label or "")
        label = None
    refused = [name for name in dict.fromkeys(refused) if name and name.casefold() != (label or "").casefold()]
    is_cleared = has_labels and not (label or refused or state in _YES or _is_our_table(row))
    pixels = row.get("pixels", "").lower() if digest else ""
    return label, Remarks(tuple(refused), state in _YES, is_cleared, state == _UNDONE, author, digest, pixels)


def _guess_in(row: Mapping[str, str]) -> str:
    """The name that a model put into this `row` of a table from `identify` or `group`, if it did."""
    return row.get("nearest", "") if row.get("status") == "match" else row.get("guess", "")


def _is_our_table(row: Mapping[str, str]) -> bool:
    """Whether the `row` is from `identify`, `group` or `find`. There, an empty name is one that was not filled in."""
    return any(row.keys() >= kind for kind in ({"status", "nearest"}, {"box", "group", "note"}, {"box", "similarity"}))


def _author_of(row: Mapping[str, str]) -> Author:
    """Who gave the name, unless it is a guess. The tables of `find`, and older ones of `group`, do not show that."""
    return "unsure" if _is_our_table(row) and not row.keys() & {"nearest", "guess"} else "user"
