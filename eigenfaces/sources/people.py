"""Working out who is in each picture from the names of its folders and of its file."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple, TypeAlias

from eigenfaces.errors import OptionError, listed
from eigenfaces.sources.entries import clean_name, people_among
from eigenfaces.storage.paths import shared_depth

Parts: TypeAlias = tuple[str, ...]
"""A picture's path below the source: its folders, and then its file name."""

BY_FOLDER = "a folder per person"
BY_FILE_NAME = "the person in the file name"
BY_TAGS = "the face tags"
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
_MANY_PEOPLE = 10  # This many recurring subfolders are more likely to be people than kinds of picture.
_PATTERNS_FOR_FOLDERS = "'^([^/]+)/' for the first folder or '([^/]+)/[^/]+$' for the last"
_PATTERNS_FOR_FILES = "'^[^ _.-]+' for the first word or '^[^ _.-]+.[^ _.-]+' for the first two"

_PICTURE_SUFFIX = re.compile(r"\.(avif|bmp|gif|hei[cf]|jfif|jp2|jpe|jpe?g|p[bgnp]m|png|tiff?|webp)$", re.IGNORECASE)

# What cameras, phones and programs call a picture, followed by a number or a date.
_NOT_A_NAME = re.compile(
    r"(_?(img|imag|image|dsc[fn]?|pxl|mvimg|pano|pict|pic|picture|photo|foto|frame|face|crop|scan|capture"
    r"|sample|file|snapshot|untitled|unknown|download|gopr|dji|cimg|sam(?=_\d{4}$(?<!_00\d\d))|win(?=_\d{8})"
    r"|fb_img|received|signal|screen ?shot|whatsapp image|test|query|probe|output)(?![^\W\d_])"
    r"(\W*$|[\W_]*e?\d.*)|p\d{7}|[\W\d_]*|[0-9a-f]{8}[0-9a-f-]{8,})",
    re.IGNORECASE,
)
_STARTS_WITH_A_TIME = re.compile(r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|.*\d{12}")
_FIELD_END = re.compile(r"(?<=[^\s_.-])(?=[\s_.-])")
_MOST_FIELDS_IN_A_NAME = 3
_NEARLY_ALL = 0.8  # chosen so that one picture in five may be of a kind that the other people lack
_COPY_MARK = re.compile(r"(\s*\(\d+\)|~\d+|( -)? copy( \d+)?)+$", re.IGNORECASE)
_COUNTER = re.compile(r"[\s_.-]+\d+$")
_SUBJECT = re.compile(r"(?:subject|person|user|s|p|id)[\s_.-]?\d+(?=[\s_.-]|$)", re.IGNORECASE)


class Labelling(NamedTuple):
    """Each picture's label, and the rule that found the labels, in words. `ambiguity` is as in `Listing`."""

    labels: list[str | None]
    layout: str
    ambiguity: str = ""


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


def read_people(pictures: Sequence[Parts]) -> Labelling:
    """Find the labels of the `pictures`, in one level of their folders or else in their file names."""
    # Folders that all the pictures share cannot tell people apart.
    depth = shared_depth(parts[:-1] for parts in pictures)
    folders = _without_containers([parts[depth:-1] for parts in pictures])
    if not any(folders):
        return _by_file_name(pictures, [name for name in pictures[0][:depth] if not names_a_container(name)])
    level = Counter(len(path) - 1 for path in folders if path).most_common(1)[0][0]
    first_choice = level
    # If the same names recur under several folders, as in Ann/sad and Bob/sad, the people may be one level up.
    while level > 0 and _recurs_across(outer := _names_at(folders, level - 1), inner := _names_at(folders, level)):
        outside, inside = len(people_among(outer)), len(people_among(inner))
        if inside >= max(_MANY_PEOPLE, 3 * outside):  # The outer level only divides the set into parts.
            break
        if inside >= outside:
            return _ambiguous(outer, inner, _PATTERNS_FOR_FOLDERS)
        level -= 1
    # Subfolders belong to the person. But a folder that has no pictures itself is a group of people's folders.
    holding = set(folders)
    cut = {
        path: path[: level + 1] if level < first_choice or path[: level + 1] in holding else path for path in holding
    }
    labels = _names_at([cut[path] for path in folders], -1)
    # The folders may instead be kinds of picture, with the person in the file name, as in sad/subject01.png.
    numbered = people_in([parts[-1] for parts in pictures[:1000]])[0]
    if all(name and is_numbered_person(name) for name in numbered) and _recurs_across(labels[:1000], numbered):
        if any(is_numbered_person(name or "") for name in labels):
            return _ambiguous(labels, numbered, _PATTERNS_FOR_FOLDERS)
        return _by_file_name(pictures, [])
    is_own = all(label in (None, clean_name(parts[-2:][0])) for label, parts in zip(labels, pictures, strict=True))
    example = next(index for index, label in enumerate(labels) if label)
    return Labelling(
        labels, BY_FOLDER if is_own else f"{BY_FOLDER}, such as {labels[example]} in {'/'.join(pictures[example])}"
    )


def _by_file_name(pictures: Sequence[Parts], shared_folders: list[str]) -> Labelling:
    """Labels from the file names. If those name nobody else, the last of the shared folders is the person."""
    labels, *others = people_in([parts[-1] for parts in pictures])
    if others:
        return _ambiguous(labels, others[0], _PATTERNS_FOR_FILES)
    if shared_folders and all(
        label is None or label.casefold().startswith(shared_folders[-1].casefold()) for label in labels
    ):
        return Labelling([clean_name(shared_folders[-1])] * len(labels), BY_FOLDER)
    return Labelling(labels, BY_FILE_NAME if any(labels) else BY_NOTHING)


def _without_containers(folders: list[Parts]) -> list[Parts]:
    """Remove the containers from each level that consists mostly of them. A Val among Ann and Bob is a person."""
    distinct = set(folders)
    levels: defaultdict[int, set[str]] = defaultdict(set)
    for path in distinct:
        for level, name in enumerate(path):
            levels[level].add(name)
    containers = {level: _containers_among(names) for level, names in levels.items()}
    # Numbered people can look like years, so a single level of many folders is never taken for containers.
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


def _recurs_across(outer: Sequence[str | None], inner: Sequence[str | None]) -> bool:
    """Whether most pictures have an `inner` name that comes up under several `outer` ones."""
    parents = Counter(child for parent, child in set(zip(outer, inner, strict=True)) if parent and child)
    return 2 * sum(parents[child] > 1 for child in inner if child) > len(inner)


def _ambiguous(outer: list[str | None], inner: list[str | None], patterns: str) -> Labelling:
    one, other = (listed(people_among(names), 3) for names in (outer, inner))
    ambiguity = (
        f"The paths do not show clearly who is in the pictures. The people could be {one}, or {other}. "
        f"Choose with --labels, for example {patterns}."
    )
    return Labelling([None] * len(outer), BY_NOTHING, ambiguity)


def without_suffix(file_name: str) -> str:
    """`file_name` without its suffix, if that is a picture's."""
    return _PICTURE_SUFFIX.sub("", file_name)


def has_picture_suffix(file_name: str) -> bool:
    """Whether `file_name` ends in .jpg, .png or the like."""
    return bool(_PICTURE_SUFFIX.search(file_name))


def person_in(file_name: str) -> str | None:
    """The person in a file name such as `Ann_0001.jpg`, `Ann (2).jpg` or `subject01.happy`. `IMG_01.jpg` has none."""
    stem = _COPY_MARK.sub("", without_suffix(file_name))
    if _NOT_A_NAME.fullmatch(stem):
        return None
    if subject := _SUBJECT.match(stem):  # Here the number is the person.
        return subject[0]
    if not has_picture_suffix(file_name):  # An extension such as .happy describes the picture, not the person.
        stem = _COPY_MARK.sub("", stem.rpartition(".")[0] or stem)
    # A number is removed only after a separator, because "emp1" and "emp2" may be different people.
    return clean_name(_COUNTER.sub("", stem))


def is_numbered_person(name: str) -> bool:
    """Whether `name` is the kind of number that research sets give their people, such as `subject01`."""
    return bool(_SUBJECT.fullmatch(name))


def people_in(file_names: list[str]) -> list[list[str | None]]:
    """The person in each of the `file_names`, judged together. Returns one list of labels, or two if both fit."""
    people = [person_in(name) for name in file_names]
    stems = [_COPY_MARK.sub("", without_suffix(name)) for name in file_names]
    leading, is_sure = _leading_fields(stems, people)
    # If both rules group the files in the same way, the longer names are kept.
    if leading and (None in people or len(set(leading)) < len(set(people))):
        return [leading] if is_sure else [leading, people]
    named = [person for person in people if person]
    bare = {person: person.rstrip("0123456789") for person in named}
    numbers = {person.removeprefix(stem) for person, stem in bare.items()} - {""}
    # In ann1, ann2, bob1, bob2 the numbers repeat, so they count pictures. In emp1, emp2, emp3 they count people.
    counted = sum(person != stem for person, stem in bare.items())
    if len(bare) == len(named) and len(numbers) < counted and all(bare.values()):
        return [[person and bare[person] for person in people]]
    return [people]


def _leading_fields(stems: list[str], people: list[str | None]) -> tuple[list[str | None], bool]:
    """The shortest start of the file names that looks like a person, if there is one, and whether that is certain.

    Several files must share it. It must also end in a number (`yaleB01_P00A`), or be followed by words that nearly
    all the people share (`Ann_sad`, `Bob_sad`).
    """
    is_usable = [
        bool(person) or (stem[:1].isdigit() and not _STARTS_WITH_A_TIME.match(stem))
        for stem, person in zip(stems, people, strict=True)
    ]
    fields = [_FIELD_END.split(stem) for stem in compress(stems, is_usable)]
    for length in range(1, _MOST_FIELDS_IN_A_NAME + 1):
        pairs = [("".join(each[:length]), each[length][1:]) for each in fields if len(each) > length]
        starts = Counter(start for start, _ in pairs)
        if 2 * len(pairs) <= len(stems) or 2 * len(starts) > len(pairs) + 1:
            break
        is_numbered = all(start[-1].isdigit() for start in starts) and (len(starts) > 1 or pairs[0][0][0].isalpha())
        followed = Counter(word for _, word in set(pairs) if not word.isdigit())
        shared = [word for _, word in pairs if followed[word] >= max(2, len(starts) / 2)]
        has_shared_words = len(shared) >= _NEARLY_ALL * len(pairs) and len(followed) > 1
        if len(shared) < len(pairs) and all(" " in stem and stem.istitle() for stem in stems):
            has_shared_words = False  # These look like full names, such as Ann Lee.
        if has_shared_words or (is_numbered and length == 1):
            cut = iter(clean_name("".join(each[:length])) for each in fields)
            # A shared word could be a surname, unless its case differs from that of the name, as in Ann_sad.
            is_sure = is_numbered or (all(map(str.islower, shared)) and not any(map(str.islower, starts)))
            return [next(cut) if usable else None for usable in is_usable], is_sure
    return [], False


def compile_pattern(pattern: str, option: str) -> re.Pattern[str]:
    """The regular expression `pattern`, or an `OptionError` about the `option` that gave it."""
    try:
        return re.compile(pattern)
    except re.error as error:
        raise OptionError(f"{option} {pattern} is not a regular expression: {error}.") from error


def person_by_pattern(pattern: re.Pattern[str], relative_path: str) -> str | None:
    """What the `pattern` finds in the file name, or else in the path: its first group, or the whole match."""
    path = clean_name(relative_path) or ""
    found = None if "/" in pattern.pattern.replace("[^/]", "") else pattern.search(path.rpartition("/")[2])
    found = found or pattern.search(path)
    return clean_name(found[min(1, pattern.groups)]) if found else None
