"""The person in a file name."""

import re

from eigenfaces.errors import OptionError
from eigenfaces.sources.entries import clean_name

PICTURE_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in [
        "avif",
        "bmp",
        "gif",
        "heic",
        "heif",
        "jfif",
        "jp2",
        "jpe",
        "jpeg",
        "jpg",
        "pbm",
        "pgm",
        "png",
        "pnm",
        "ppm",
        "tif",
        "tiff",
        "webp",
    ]
)

# What cameras, phones and programs call a picture, followed by a number or a date.
_NOBODY = re.compile(
    r"(_?(img|imag|image|dsc[fn]?|pxl|mvimg|pano|pict|pic|picture|photo|foto|frame|face|crop|scan|capture"
    r"|sample|file|snapshot|untitled|unknown|download|gopr|dji|cimg|sam(?=_\d{4}$(?<!_00\d\d))|win(?=_\d{8})"
    r"|fb_img|received|signal|screen ?shot|whatsapp image|test|query|probe|output)(?![^\W\d_])"
    r"(\W*$|[\W_]*e?\d.*)|p\d{7}|[\W\d_]*|[0-9a-f]{8}[0-9a-f-]{8,})",
    re.IGNORECASE,
)
_COPY_MARK = re.compile(r"(\s*\(\d+\)|( -)? copy( \d+)?)+$", re.IGNORECASE)
_COUNTER = re.compile(r"[\s_.-]+\d+$")
_SUBJECT = re.compile(r"(?:subject|person|user|s|p|id)[\s_.-]?\d+(?=[\s_.-]|$)", re.IGNORECASE)


def without_suffix(file_name: str) -> str:
    """`file_name` without its suffix, if that is a picture's."""
    stem, dot, suffix = file_name.rpartition(".")
    return stem if f"{dot}{suffix.lower()}" in PICTURE_SUFFIXES else file_name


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


def people_in(file_names: list[str]) -> list[str | None]:
    """The same for a whole folder, which shows whether `ann1` and `ann2` are one person's pictures."""
    people = [person_in(name) for name in file_names]
    named = [person for person in people if person]
    bare = {person: person.rstrip("0123456789") for person in named}
    numbers = {person.removeprefix(stem) for person, stem in bare.items()} - {""}
    # Several words that each count from the start are people; one word with many numbers is a list of them.
    counted = sum(person != stem for person, stem in bare.items())
    if len(bare) == len(named) and len(numbers) < counted and all(bare.values()):
        return [person and bare[person] for person in people]
    return people


def compile_labels(pattern: str) -> re.Pattern[str]:
    """The regular expression `pattern`, or an `OptionError` about --labels."""
    try:
        return re.compile(pattern)
    except re.error as error:
        raise OptionError(f"--labels {pattern} is not a regular expression: {error}.") from error


def person_by_pattern(pattern: re.Pattern[str], relative_path: str) -> str | None:
    """The first group, or else the whole match, in the file name or failing that in the path."""
    path = clean_name(relative_path) or ""
    found = None if "/" in pattern.pattern.replace("[^/]", "") else pattern.search(path.rpartition("/")[2])
    found = found or pattern.search(path)
    return clean_name(found[min(1, pattern.groups)]) if found else None
