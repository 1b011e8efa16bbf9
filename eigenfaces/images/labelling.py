"""Using the face tags of photo managers, which `tags.py` reads, as labels.

A picture's path may suggest a name too, so there are two cases. If the user gave the labels, or the folders are named
after people, the labels stay and the tags only show which face is meant (`_chosen_by_tags`). Otherwise the tags replace
the labels that were guessed from the paths (`_named_by_tags`).
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

from eigenfaces.detection.finding import choose_detector, find_faces
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import DataError, PictureError, counted, inform, listed, warn
from eigenfaces.images.decode import open_picture
from eigenfaces.images.index import Index
from eigenfaces.images.preparation import is_thumbnail
from eigenfaces.images.tags import Tags, tags_of
from eigenfaces.sources.entries import Entry, Listing
from eigenfaces.sources.people import BY_FOLDER, BY_TAGS, is_numbered_person
from eigenfaces.sources.regions import Area

_WHOLE = 0.9  # A region that covers this share of its picture's area says that the picture is a cropped face.


class Tag(NamedTuple):
    """A named face. It has no `box` if its picture is a cropped face."""

    name: str
    box: Box | None


_Tagged: TypeAlias = dict[str, list[Tag]]  # by path; the list is empty if the picture's tags no longer fit it


def with_tags(listing: Listing, detector: str = "auto", index: Index | None = None) -> Listing:
    """The `listing`, with an entry for each face that is tagged in its pictures.

    A label that the user has given, or the name of a person's folder, stays. Then the tags only choose that person's
    face. The `detector` is used if the faces have to show which way up some tags are.
    """
    if listing.has_read_tags:
        return listing
    listing = replace(listing, has_read_tags=True)
    candidates = [entry for entry in listing.entries if not (entry.box or (entry.origin and "box" in listing.columns))]
    found = tags_of(candidates, index)
    has_given_names = not listing.guessed and all(entry.label for entry in candidates)
    if not has_given_names and (count := sum(tags.has_guesses for tags in found.values())):
        inform(
            f"Ignored the face tags that `identify --xmp` wrote for {counted(count, 'picture')}, because a model must "
            "not learn its own guesses. To teach it those faces, confirm them on the naming page (`identify --page`)."
        )
    if not (found := {path: tags for path, tags in found.items() if tags.has_names}):
        return listing
    pictures = {entry.path: entry for entry in candidates if entry.path in found}
    finder = cache(lambda: choose_detector(detector))

    def detected(entry: Entry) -> list[Box]:
        try:
            with open_picture(entry.picture, entry.path) as picture:
                faces = find_faces(finder(), picture.at_least, picture.size, float("inf"))
                return [face.pose.box(picture.size) for face in faces]
        except PictureError:  # It is reported when the picture is read.
            return []

    tagged = {path: _tags(tags, detected(pictures[path]) if tags.needs_faces else []) for path, tags in found.items()}
    guessed = [entry for entry in candidates if listing.guessed and not entry.origin]
    if listing.layout.startswith(BY_FOLDER) and _are_peoples_folders(guessed, tagged):
        guessed = [entry for entry in guessed if entry.label is None]
    elif any(entry.path in tagged for entry in guessed):
        return _named_by_tags(listing, candidates, guessed, tagged)
    return _chosen_by_tags(listing, candidates, tagged)


def names_in_tags(faces: Sequence[Entry], faceless: Sequence[Entry], index: Index | None = None) -> list[str | None]:
    """The name that a face tag gives to each of the `faces`, which are entries with the boxes that were detected.

    There is a warning about the tags that lie on none of them, including any in the `faceless` pictures.
    """
    names: list[str | None] = [None] * len(faces)
    places, missed = defaultdict(list), []
    for place, face in enumerate(faces):
        places[face.path].append(place)
    for path, tags in tags_of([*faces, *faceless], index).items():
        size, boxes = tags.picture.size, {place: faces[place].box for place in places[path]}
        free = {place: Area.of(box or (0, 0, *size), size) for place, box in boxes.items()}
        for region in tags.faces(list(filter(None, boxes.values()))):
            gaps = {place: math.dist(area, region.area) for place, area in free.items() if area.overlaps(region.area)}
            if gaps:
                nearest = min(gaps, key=gaps.__getitem__)
                names[nearest] = region.name
                del free[nearest]
            else:
                missed.append(f"{region.name} in {path}")
    if missed:
        warn(f"No face was found for {counted(len(missed), 'face tag')}: {listed(missed)}.")
    if count := len(names) - names.count(None):
        inform(f"Took the names of {counted(count, 'face')} from the face tags (XMP regions).")
    return names


def _tags(tags: Tags, detected: list[Box]) -> list[Tag]:
    regions, size = tags.faces(detected), tags.picture.size
    if len(regions) == 1 and (is_thumbnail(size) or regions[0].area.w * regions[0].area.h >= _WHOLE):
        return [Tag(regions[0].name, None)]
    return [Tag(region.name, region.area.box(size)) for region in regions]


def _are_peoples_folders(entries: Sequence[Entry], tagged: _Tagged) -> bool:
    """Whether the folders that label the `entries` are named after people, and not after years, places or occasions."""
    folders: defaultdict[str, list[set[str]]] = defaultdict(list)
    for entry in entries:
        if entry.label and tagged.get(entry.path):
            folders[entry.label].append({tag.name for tag in tagged[entry.path]})
    names = {folder: set[str]().union(*pictures) for folder, pictures in folders.items()}
    if 2 * sum(_meant_by(folder, names[folder]) is not None for folder in folders) >= len(folders):
        return True
    # The folders may use other names than the tags do, such as Mum. Then no tagged name may be spread over several
    # folders, and the tagged pictures in each folder must have a name in common.
    is_spread = max(Counter(name for each in names.values() for name in each).values()) > 1
    is_mixed = not all(set.intersection(*pictures) for pictures in folders.values())
    # A tag always names a person and a folder may not, so such folders are believed only if few pictures have tags.
    in_few_pictures = 2 * sum(map(len, folders.values())) <= len(entries)
    in_few_folders = 2 * len(folders) <= len({entry.label for entry in entries if entry.label})
    return in_few_pictures and in_few_folders and not (is_spread or is_mixed)


def _chosen_by_tags(listing: Listing, candidates: Sequence[Entry], tagged: _Tagged) -> Listing:
    """The `listing` with its own labels. The tags of the `candidates` choose the face, or name unlabelled pictures."""
    candidate_ids = set(map(id, candidates))
    spelling = _spelling(candidates, tagged)
    people = set(spelling.values())
    entries = []
    used = 0  # the number of pictures whose tags were used
    unused: list[str] = []
    labels = {_words(entry.label) for entry in listing.entries if entry.label}
    may_name = listing.guessed or not labels  # A picture that --labels does not match is meant to have no name.
    for entry in listing.entries:
        tags = tagged.get(entry.path, []) if id(entry) in candidate_ids else []
        name = _meant_by(entry.label, [tag.name for tag in tags]) if entry.label and tags else None
        if name or (tags and may_name and entry.label is None):
            entries += [_entry(entry, tag, entry.label or tag.name) for tag in tags if name in (None, tag.name)]
            used += 1
            continue
        # A tag with another name may be a nickname, unless the tags elsewhere show that it is somebody else's.
        others = [tag for tag in tags if entry.label in spelling or tag.name in people or _words(tag.name) in labels]
        taken = tuple(tag.box for tag in others if tag.box)
        entries.append(entry._replace(taken=taken) if taken else entry)
        used += bool(taken)
        unused += [entry.path] if tags and not taken and not entry.origin else []
    if unused and listing.guessed:
        warn(
            f"The folders were taken for people, so the face tags in {counted(len(unused), 'picture')} were not used: "
            f"{listed(unused, 3)}. If the folders are not people, enroll each folder that has face tags by itself."
        )
    if used:
        inform(f"The face tags (XMP regions) of {counted(used, 'picture')} were used to choose the faces.")
    return replace(listing, entries=entries)


def _named_by_tags(listing: Listing, candidates: list[Entry], guessed: list[Entry], tagged: _Tagged) -> Listing:
    """The `listing`, in which the tags replace the labels that were `guessed` from paths."""
    by_folder = listing.layout.startswith(BY_FOLDER)
    guessed_ids = set(map(id, guessed))
    people = {} if by_folder else _people_in_file_names(guessed, tagged)
    entries, left_out = [], []
    for entry in listing.entries:
        if id(entry) not in guessed_ids:
            entries.append(entry)
        elif entry.path in tagged:
            entries += [_entry(entry, tag, tag.name) for tag in tagged[entry.path]]
        elif entry.label in people:
            entries.append(entry._replace(label=people[entry.label]))
        else:
            left_out.append(entry.path)
    if not entries:
        raise DataError("None of the face tags fits its picture any more. Tag the faces again, or give --labels.")
    pictures = {entry.path for entry in entries if entry.tag}
    faces = counted(sum(bool(entry.tag) for entry in entries), "face")
    message = f"Took the names of {faces} in {counted(len(pictures), 'picture')} from the face tags (XMP regions)."
    if left_out:
        message += f" Left out {counted(len(left_out), 'picture')} without them: {listed(left_out, 3)}."
    if by_folder:
        message += " If the folders are people, give --labels '([^/]+)/[^/]+$'."
    inform(message)
    has_file_names = any(not (entry.tag or entry.origin) for entry in entries)
    layout = f"{BY_TAGS} and the file names" if has_file_names else BY_TAGS
    named = replace(listing, entries=entries, layout=layout, ambiguity="")
    return _chosen_by_tags(named, [entry for entry in candidates if id(entry) not in guessed_ids], tagged)


def _people_in_file_names(entries: Sequence[Entry], tagged: _Tagged) -> dict[str | None, str]:
    """Of the labels that the `entries` have from their file names, those that mean a person, with that person's name.

    In a tagged collection, `Ann_1.jpg` may show Ann even if it has no tags, but `beach.jpg` shows nobody called beach.
    """
    pictures = Counter(entry.label for entry in entries if entry.label)
    checked = Counter(entry.label for entry in entries if entry.label and tagged.get(entry.path))
    spelling = _spelling(entries, tagged)
    names = {_words(tag.name): tag.name for tags in tagged.values() for tag in tags}
    tags_agree = bool(spelling) and 2 * len(spelling) >= len(checked)
    people: dict[str | None, str] = {}
    for label, count in pictures.items():
        is_mostly_tagged = 2 * checked[label] >= count  # If the label were a name, those tags would have shown it.
        is_repeated = count > 1
        has_capital = label != label.lower()
        if tags_agree:
            is_likely = is_repeated or has_capital
        else:
            is_likely = is_repeated and (has_capital or is_numbered_person(label)) and 2 * len(tagged) < len(entries)
        if name := spelling.get(label) or names.get(_words(label)):
            people[label] = name
        elif is_likely and not is_mostly_tagged:
            people[label] = label
    return people


def _spelling(entries: Iterable[Entry], tagged: _Tagged) -> dict[str | None, str]:
    """For each label that means one of the tags in its pictures, the name in that tag."""
    pairs = ((entry.label, tagged[entry.path]) for entry in entries if entry.label and entry.path in tagged)
    return {label: name for label, tags in pairs if (name := _meant_by(label, [tag.name for tag in tags]))}


def _meant_by(label: str, names: Collection[str]) -> str | None:
    """Which of the `names` a `label` from a path means, if only one does.

    >>> _meant_by("marie", ["Marie Curie", "Pierre Curie"]), _meant_by("Curie", ["Marie Curie", "Pierre Curie"])
    ('Marie Curie', None)
    """
    words = _words(label)
    equal = {name for name in names if _words(name) == words}
    found = equal or {name for name in names if words < _words(name)}
    return found.pop() if len(found) == 1 else None


@lru_cache(2**12)
def _words(name: str) -> frozenset[str]:
    """The words in a `name`, without the letter case and the accents that file names often lose."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name).casefold())
    return frozenset(re.findall(r"[^\s_.,'’-]+", plain) or [plain])


def _entry(picture: Entry, tag: Tag, label: str) -> Entry:
    return picture._replace(label=label, box=tag.box, tag=tag.name)
