"""The person in a file name."""

import re
from collections import Counter
from itertools import compress

from eigenfaces.errors import OptionError
from eigenfaces.sources.entries import clean_name

_PICTURE_SUFFIX = re.compile(r"\.(avif|bmp|gif|hei[cf]|jfif|jp2|jpe|jpe?g|p[bgnp]m|png|tiff?|webp)$", re.IGNORECASE)

# What cameras, phones and programs call a picture, followed by a number or a date.
_NOBODY = re.compile(
    r"(_?(img|imag|image|dsc[fn]?|pxl|mvimg|pano|pict|pic|picture|photo|foto|frame|face|crop|scan|capture"
    r"|sample|file|snapshot|untitled|unknown|download|gopr|dji|cimg|sam(?=_\d{4}$(?<!_00\d\d))|win(?=_\d{8})"
    r"|fb_img|received|signal|screen ?shot|whatsapp image|test|query|probe|output)(?![^\W\d_])"
    r"(\W*$|[\W_]*e?\d.*)|p\d{7}|[\W\d_]*|[0-9a-f]{8}[0-9a-f-]{8,})",
    re.IGNORECASE,
)
_STARTS_WITH_A_TIME = re.compile(r"(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|.*\d{12}")
_FIELD_END = re.compile(r"(?<=[^\s_.-])(?=[\s_.-])")
_LONGEST_NAME = 3  # fields
_NEARLY_ALL = 0.8  # chosen so that one picture in five may be of a kind that the other people lack
_COPY_MARK = re.compile(r"(\s*\(\d+\)|~\d+|( -)? copy( \d+)?)+$", re.IGNORECASE)
_COUNTER = re.compile(r"[\s_.-]+\d+$")
_SUBJECT = re.compile(r"(?:subject|person|user|s|p|id)[\s_.-]?\d+(?=[\s_.-]|$)", re.IGNORECASE)


def without_suffix(file_name: str) -> str:
    """`file_name` without its suffix, if that is a picture's."""
    return _PICTURE_SUFFIX.sub("", file_name)


def person_in(file_name: str) -> str | None:
    """`Ann_Lee_0001.jpg`, `Ann (2).jpg` and `subject01.happy` name somebody; `IMG_0001.jpg` does not."""
    stem = _COPY_MARK.sub("", without_suffix(file_name))
    if _NOBODY.fullmatch(stem):
        return None
    if subject := _SUBJECT.match(stem):  # Here the number is the person.
        return subject[0]
    if file_name == without_suffix(file_name):  # A made-up extension tells pictures apart, not people.
        stem = _COPY_MARK.sub("", stem.rpartition(".")[0] or stem)
    # Only a counter that is set apart goes: "ann1" may be Ann's first picture, but "emp1" is not "emp2".
    return clean_name(_COUNTER.sub("", stem))


def is_numbered_person(name: str) -> bool:
    """Whether `name` is the kind of number that research sets give their people, such as `subject01`."""
    return bool(_SUBJECT.fullmatch(name))


def people_in(file_names: list[str]) -> list[list[str | None]]:
    """The same for a whole folder, whose names show which of their parts is the person: one reading, or two."""
    people = [person_in(name) for name in file_names]
    stems = [_COPY_MARK.sub("", without_suffix(name)) for name in file_names]
    leading, is_sure = _leading_fields(stems, people)
    # Where both ways make the same groups, the longer names stay.
    if leading and (None in people or len(set(leading)) < len(set(people))):
        return [leading] if is_sure else [leading, people]
    named = [person for person in people if person]
    bare = {person: person.rstrip("0123456789") for person in named}
    numbers = {person.removeprefix(stem) for person, stem in bare.items()} - {""}
    # Several words that each count from the start are people; one word with many numbers is a list of them.
    counted = sum(person != stem for person, stem in bare.items())
    if len(bare) == len(named) and len(numbers) < counted and all(bare.values()):
        return [[person and bare[person] for person in people]]
    return [people]


def _leading_fields(stems: list[str], people: list[str | None]) -> tuple[list[str | None], bool]:
    """The shortest start of the file names that behaves like a person, if any does, and whether that is sure.

    Files share it. And either it holds a number (`yaleB01_P00A`), or the same words follow nearly all (`Ann_sad`).
    """
    is_usable = [
        bool(person) or (stem[:1].isdigit() and not _STARTS_WITH_A_TIME.match(stem))
        for stem, person in zip(stems, people, strict=True)
    ]
    fields = [_FIELD_END.split(stem) for stem in compress(stems, is_usable)]
    for length in range(1, _LONGEST_NAME + 1):
        pairs = [("".join(each[:length]), each[length][1:]) for each in fields if len(each) > length]
        starts = Counter(start for start, _ in pairs)
        if 2 * len(pairs) <= len(stems) or 2 * len(starts) > len(pairs) + 1:
            break
        is_numbered = all(start[-1].isdigit() for start in starts) and (len(starts) > 1 or pairs[0][0][0].isalpha())
        followed = Counter(word for _, word in set(pairs) if not word.isdigit())
        shared = [word for _, word in pairs if followed[word] >= max(2, len(starts) / 2)]
        is_crossed = len(shared) >= _NEARLY_ALL * len(pairs) and len(followed) > 1
        if len(shared) < len(pairs) and all(" " in stem and stem.istitle() for stem in stems):
            is_crossed = False  # Written as full names are, and not all of them share a word.
        if is_crossed or (is_numbered and length == 1):
            cut = iter(clean_name("".join(each[:length])) for each in fields)
            # Surnames repeat as moods do. But a surname is written as the first name is: Ann_Lee, or ann_lee.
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
    """The first group, or else the whole match, in the file name or failing that in the path."""
    path = clean_name(relative_path) or ""
    found = None if "/" in pattern.pattern.replace("[^/]", "") else pattern.search(path.rpartition("/")[2])
    found = found or pattern.search(path)
    return clean_name(found[min(1, pattern.groups)]) if found else None
