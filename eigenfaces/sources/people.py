"""Who is in each picture of a tree of folders: the level of the paths, or the file name, that behaves like a person."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from eigenfaces.errors import listed
from eigenfaces.sources.entries import clean_name, people_among
from eigenfaces.sources.names import is_numbered_person, people_in
from eigenfaces.storage.paths import shared_depth

Parts: TypeAlias = tuple[str, ...]
"""A picture's path below the source: its folders, and then its file name."""

BY_FOLDER = "a folder per person"
BY_FILE_NAME = "the person in the file name"
BY_NOTHING = "no person in the paths"

# A container is a folder that is named after what it holds, or after a part of a data set, and not after a person.
# `train/Ann` and `Ann/2023` have the same shape, so only the words can tell which level holds the people.
_WORD_FOR_PICTURES = re.compile(
    r"\w*faces|\w*images|(image|img|photo|foto|picture|pic|thumb|thumbnail|crop|dataset)s?|cropped|aligned|data|dcim"
)
_WORD_FOR_A_PART = re.compile(
    r"(face|frame|align|raw|original|all|new|known|set|input|camera|cam|people|person|student|class|classes|day|session"
    r"|part|batch|fold|train|training|test|testing|val|valid|validation|dev|eval|gallery|probe|query)s?"
)
_ALSO_A_NAME = {"cam", "day", "dev", "val"}
_NUMBERED_PERSON = re.compile(r"(face|student|class)[\W_]*\d+", re.IGNORECASE)
_DATE = re.compile(r"(19|20)\d\d([-_. ]?[01]\d([-_. ]?[0-3]\d)?)?(\W.*)?|\d{3}[A-Z_]{5}")  # or 100CANON
_MANY_PEOPLE = 10  # More kinds of picture than this, for only two or three people, are rare.
_PATTERNS_FOR_FOLDERS = "'^([^/]+)/' for the first folder or '([^/]+)/[^/]+$' for the last"
_PATTERNS_FOR_FILES = "'^[^ _.-]+' for the first word or '^[^ _.-]+.[^ _.-]+' for the first two"


class Reading(NamedTuple):
    """Each picture's person, and the rule that found them, in words. Or why it is in `doubt`."""

    labels: list[str | None]
    layout: str
    doubt: str = ""


def names_a_container(folder: str) -> bool:
    """Whether a `folder` that has no others beside it is named after its content or a date, and not after a person."""
    return any(map(_WORD_FOR_PICTURES.fullmatch, _words(folder))) or bool(_containers_among({folder}))


def _containers_among(folders: set[str]) -> set[str]:
    """Which of the `folders` at one level are containers. Every word that tells them apart must say so.

    `my_train` and `my_test` are containers, but `Ann photos` and `Bob photos` are people, and so is `Bob Day`.
    """
    shared = set.intersection(*map(_words, folders))
    containers: set[str] = set()
    maybe_people: set[str] = set()
    for folder in folders:
        words = _words(folder) - shared or _words(folder)
        if is_numbered_person(folder) or _NUMBERED_PERSON.fullmatch(folder):
            continue
        if _DATE.fullmatch(folder):
            containers.add(folder)
        elif words and all(_WORD_FOR_PICTURES.fullmatch(word) or _WORD_FOR_A_PART.fullmatch(word) for word in words):
            is_name = words <= _ALSO_A_NAME and not any(map(str.isdigit, folder))
            (maybe_people if is_name else containers).add(folder)
    # `val` beside `train` is a part of a data set, but Val, Dev and Cam on their own are people.
    return containers | maybe_people if containers else set()


def _words(folder: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", folder.casefold()))


def read_people(pictures: Sequence[Parts]) -> Reading:
    """The people in these `pictures`."""
    # Folders that every picture shares only wrap the set.
    depth = shared_depth(parts[:-1] for parts in pictures)
    folders = _without_containers([parts[depth:-1] for parts in pictures])
    if not any(folders):
        return _by_file_name(pictures, [name for name in pictures[0][:depth] if not names_a_container(name)])
    level = Counter(len(path) - 1 for path in folders if path).most_common(1)[0][0]
    first_choice = level
    while level > 0 and _is_crossed(outer := _names_at(folders, level - 1), inner := _names_at(folders, level)):
        outside, inside = len(people_among(outer)), len(people_among(inner))
        if inside >= max(_MANY_PEOPLE, 3 * outside):  # The outer level splits the set.
            break
        if inside >= outside:
            return _in_doubt(outer, inner, _PATTERNS_FOR_FOLDERS)
        level -= 1
    # A deeper folder is the person's own, unless the one at that level holds no pictures: then it groups people.
    holding = set(folders)
    cut = {
        path: path[: level + 1] if level < first_choice or path[: level + 1] in holding else path for path in holding
    }
    labels = _names_at([cut[path] for path in folders], -1)
    # Or the folders are kinds of picture, and the file names number the people.
    numbered = people_in([parts[-1] for parts in pictures[:1000]])[0]
    if all(name and is_numbered_person(name) for name in numbered) and _is_crossed(labels[:1000], numbered):
        if any(is_numbered_person(name or "") for name in labels):
            return _in_doubt(labels, numbered, _PATTERNS_FOR_FOLDERS)
        return _by_file_name(pictures, [])
    is_own = all(label in (None, clean_name(parts[-2:][0])) for label, parts in zip(labels, pictures, strict=True))
    example = next(index for index, label in enumerate(labels) if label)
    return Reading(
        labels, BY_FOLDER if is_own else f"{BY_FOLDER}, such as {labels[example]} in {'/'.join(pictures[example])}"
    )


def _by_file_name(pictures: Sequence[Parts], wrappers: list[str]) -> Reading:
    """The last of the `wrappers` is the person after all, if the files name nobody else."""
    labels, *others = people_in([parts[-1] for parts in pictures])
    if others:
        return _in_doubt(labels, others[0], _PATTERNS_FOR_FILES)
    if wrappers and all(label is None or label.casefold().startswith(wrappers[-1].casefold()) for label in labels):
        return Reading([clean_name(wrappers[-1])] * len(labels), BY_FOLDER)
    return Reading(labels, BY_FILE_NAME if any(labels) else BY_NOTHING)


def _without_containers(folders: list[Parts]) -> list[Parts]:
    """Leave out the containers of each level that is mostly such. A lone Val among Ann and Bob is a person."""
    distinct = set(folders)
    levels: defaultdict[int, set[str]] = defaultdict(set)
    for path in distinct:
        for level, name in enumerate(path):
            levels[level].add(name)
    containers = {level: _containers_among(names) for level, names in levels.items()}
    # So many folders are no parts of a set. Numbered people can look like years.
    dropped = {
        level: names
        for level, names in containers.items()
        if 2 * len(names) > len(levels[level]) and (len(levels) > 1 or len(names) < _MANY_PEOPLE)
    }
    kept = {path: tuple(n for level, n in enumerate(path) if n not in dropped.get(level, ())) for path in distinct}
    return [kept[path] for path in folders]


def _names_at(folders: list[Parts], level: int) -> list[str | None]:
    names = {path: clean_name(path[level]) if path[level:] else None for path in set(folders)}
    return [names[path] for path in folders]


def _is_crossed(outer: Sequence[str | None], inner: Sequence[str | None]) -> bool:
    """Whether most pictures have an `inner` name that comes up under several `outer` ones."""
    parents = Counter(child for parent, child in set(zip(outer, inner, strict=True)) if parent and child)
    return 2 * sum(parents[child] > 1 for child in inner if child) > len(inner)


def _in_doubt(outer: list[str | None], inner: list[str | None], patterns: str) -> Reading:
    one, other = (listed(people_among(names), 3) for names in (outer, inner))
    doubt = (
        f"The paths do not show clearly who is in the pictures. The people could be {one}, or {other}. "
        f"Choose with --labels, for example {patterns}."
    )
    return Reading([None] * len(outer), BY_NOTHING, doubt)
