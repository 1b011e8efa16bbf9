"""The list of a source's pictures and labels, before any picture is decoded."""

import os
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.errors import DataError
from eigenfaces.sources.opening import PictureLike
from eigenfaces.sources.remarks import Remarks


class Sidecar(NamedTuple):
    """An XMP file beside a picture."""

    path: str
    content: bytes | None = None  # if it is in an archive
    shared_with: tuple[str, ...] = ()  # the suffixes of other pictures that it could belong to, such as ".cr2"


class Entry(NamedTuple):
    """One picture, and whom it shows."""

    path: str  # as shown to the user
    label: str | None
    picture: PictureLike
    origin: str = ""  # the manifest and line that named it
    gathered: bool = False  # whether it was found in a folder, and not named by the user
    is_crop: bool = False  # whether it is from a file of arrays, and so is known to be a cropped face
    fault: str = ""  # why this source could not be listed
    below: str = ""  # its path relative to the source, which --labels searches
    face: Any = None  # if the picture is a face that was cut out earlier, its record (a `Face`)
    is_unaligned: bool = False  # whether it is one of a set of small pictures that were cropped one by one
    box: tuple[int, int, int, int] | None = None  # left, top, width and height of the face that is meant
    remarks: Remarks = Remarks()  # what else its manifest says about that face
    sidecars: tuple[Sidecar, ...] = ()  # those in an archive; sidecars on the disk are looked for when they are needed
    tag: str = ""  # the name in the face tag that has chosen the face, if one has
    taken: tuple[tuple[int, int, int, int], ...] = ()  # the boxes of the faces that are tagged as other people

    @property
    def is_part(self) -> bool:
        """Whether this is one face in a photograph, so that other entries with the same `path` may be its others."""
        return bool(self.box or (self.face and self.face.is_in_photograph))

    def absolute(self, folder: str) -> "Entry":
        """This entry with its relative path resolved in `folder`, for a worker with another working directory."""
        if isinstance(self.picture, str):
            return self._replace(picture=os.path.join(folder, self.picture))
        return self


class Skipped(NamedTuple):
    """A picture that was left out, and why."""

    path: str
    reason: str


@dataclass
class Listing:
    """The entries of one source or of several."""

    entries: list[Entry] = field(default_factory=list)
    other_files: int = 0  # the number of files that are not pictures
    layout: str = ""  # how the labels were found, in words
    files: list[str] = field(default_factory=list)  # the manifests and array files that were read
    results: int = 0  # the number of pictures that were ignored because eigenfaces wrote them
    guessed: bool = False  # whether the labels were guessed from the names of folders and files
    ambiguity: str = ""  # an error message, if the labels could be read in several ways
    columns: dict[str, dict[str, str]] = field(default_factory=dict)  # a manifest's cells, by heading and then by path
    asked: list[str] = field(default_factory=list)  # the sources, as the user gave them
    empty: list[str] = field(default_factory=list)  # the sources that held no pictures, if that was allowed
    name: str | None = None  # the path that was listed, if it was one
    pattern: str | None = None  # the --labels that it was listed with
    has_read_tags: bool = False  # whether the face tags in the pictures have been applied to the entries

    def inputs(self) -> list[str]:
        """Every file that this listing refers to."""
        return [*self.files, *(entry.path for entry in self.entries if isinstance(entry.picture, str))]

    def present(self) -> list[str]:
        """The paths of the pictures that exist. Outputs are named after these, so a mistyped path has no effect."""
        return [e.path for e in self.entries if not isinstance(e.picture, str) or os.path.isfile(e.path)]

    def for_learning(self) -> "Listing":
        """The entries to train on. If a manifest has a `box` column, its faces without a name are left out."""
        self.require_clear_labels()
        wanted = [entry for entry in self.entries if not entry.remarks.is_left_out]
        if "box" in self.columns:
            wanted = [entry for entry in wanted if entry.label is not None] or wanted
        return self if len(wanted) == len(self.entries) else replace(self, entries=wanted)

    def require_clear_labels(self) -> None:
        """Raise if the labels are ambiguous. Only the commands that use labels call this."""
        if self.ambiguity:
            raise DataError(self.ambiguity)


def clean_name(name: object) -> str | None:
    """A person's name with normalised Unicode and spaces, or None for an empty or missing value."""
    if isinstance(name, bytes):
        name = name.decode(errors="replace")
    if isinstance(name, float | np.floating) and (float(name).is_integer() or np.isnan(name)):
        name = None if np.isnan(name) else int(name)
    if repr(name) in ("<NA>", "NaT"):  # pandas's missing values
        name = None
    return None if name is None else " ".join(unicodedata.normalize("NFC", str(name)).split()) or None


def spelt_as(name: str, people: Collection[str]) -> str:
    """The one of the `people` whom a `name` means, or else that name. Letter case matters only if it tells two apart.

    >>> spelt_as("margot", ["Ann", "Margot"])
    'Margot'
    """
    same = [] if name in people else [each for each in people if each.casefold() == name.casefold()]
    return same[0] if len(same) == 1 else name


def with_one_spelling(entries: Sequence[Entry], people: Iterable[str] = ()) -> list[Entry]:
    """The `entries`, with each name spelt as it is among the known `people`, or else in the most common way."""
    known, spelling = set(people), {}
    names = Counter(name for entry in entries for name in (entry.label, *entry.remarks.refused) if name)
    for name in sorted(names, key=lambda name: (-names[name], name.islower())):
        spelling[name] = spelt_as(name, known)
        known.add(spelling[name])
    return [
        entry._replace(
            label=entry.label and spelling[entry.label],
            remarks=entry.remarks._replace(refused=tuple(spelling[name] for name in entry.remarks.refused)),
        )
        for entry in entries
    ]


def clean_labels(labels: Any) -> list[str | None]:
    """The names in a list, an array or a column that has a label for each picture."""
    is_plain = isinstance(labels, Iterable) and not hasattr(labels, "__array__")
    values = np.asarray(list(labels) if is_plain else labels, object)
    if values.ndim == 0 or values.size != len(values):
        raise DataError(f"Labels are a list with one name for each picture, not {reprlib.repr(labels)}.")
    return [clean_name(label) for label in values.ravel()]


def of_many_people(labels: Sequence[str | None], count: int) -> list[int]:
    """The places of up to `count` of the `labels`: one for each person, then a second for each, and so on.

    Within a turn the choice is random, but always the same.
    """
    taken: Counter[str | None] = Counter()
    turns = {}
    for place in np.random.default_rng(0).permutation(len(labels)).tolist():
        taken[labels[place]] += 1
        turns[place] = taken[labels[place]]
    return sorted(sorted(turns, key=turns.__getitem__)[:count])


def people_among(labels: Iterable[str | None]) -> list[str]:
    """The different names, in natural order."""
    return sorted({label for label in labels if label is not None}, key=natural_key)


@lru_cache(2**12)  # The same few file names come up in every person's folder.
def natural_key(text: str) -> tuple[Any, ...]:
    """A key that sorts `text` with 2 before 10, whatever the case, and the same on every system."""
    text = unicodedata.normalize("NFC", text)
    stem, suffix = os.path.splitext(text)  # These are compared separately, so that Ann.jpg comes before Ann2.jpg
    return _numbers_in_order()(stem), _numbers_in_order()(suffix), text


@cache
def _numbers_in_order() -> Callable[[str], Any]:
    from natsort import natsort_keygen, ns

    return natsort_keygen(alg=ns.IGNORECASE)
