"""Changing a trained model: `rename`, `remove`, and choosing the names for `enroll`.

The rest of `enroll` is in `enrolling.py`. All three end in `trained_again`, which fits the model to the changed faces.
`decisions.py` explains the terms "spot" and "refusal".
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray, IntArray
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import DataError, OptionError, counted, listed, warn
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Face, Faces, Origin
from eigenfaces.images.matching import same_faces
from eigenfaces.images.reading import Reading
from eigenfaces.model.contents import Contents
from eigenfaces.model.decisions import Refusal, Spots, coincide, forgetting, merge_refusals, renamed, spot_of
from eigenfaces.model.identifying import Answer
from eigenfaces.model.pipeline import require_room
from eigenfaces.model.training import train_contents
from eigenfaces.recognition.recipe import Descriptions, describe_in
from eigenfaces.shell import quoted
from eigenfaces.sources.entries import Entry, Listing, clean_name, people_among, spelt_as, with_one_spelling
from eigenfaces.sources.manifests import parse_box
from eigenfaces.sources.people import BY_FILE_NAME, is_numbered_person, names_a_container
from eigenfaces.sources.remarks import Remarks
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.paths import identity, name_key

_UNNAMED = re.compile(r"(group-\d+(~\d+)?)?")


class NotEnrolledError(DataError):
    """The model holds no such face from a `picture`. It may still guess a name for it."""

    def __init__(self, message: str, picture: str = "") -> None:
        super().__init__(message)
        self.picture = picture


class Changes(NamedTuple):
    """What one call of `enroll`, `remove` or `rename` did to a model. The counters count faces."""

    added: Counter[str | None]  # by name
    removed: Counter[str | None]  # by name, which is None for unlabelled faces
    relabelled: Counter[tuple[str | None, str | None]]  # by old and new name
    gone: list[str]  # the people who have lost their last face
    noted: int = 0  # the faces outside the model that were refused a name, or left out
    unchanged: int = 0  # the faces that were in the model already, under the name that they were given
    given_back: Sequence[tuple[str, str]] = ()  # the path and name of each face that got back a name it had lost

    @classmethod
    def between(
        cls, before: Sequence[str | None], after: Sequence[str | None], leaving: Iterable[int], added: Sequence[str]
    ) -> "Changes":
        """Count the changes, given the labels of the model's m faces `before` and `after` them.

        `leaving` holds the positions of the faces that are removed, and `added` has the name of each new face.
        """
        places = set(leaving)
        pairs = [pair for place, pair in enumerate(zip(before, after, strict=True)) if place not in places]
        removed = Counter(before[place] for place in sorted(places))
        relabelled = Counter((old, new) for old, new in pairs if old != new)
        gone = people_among(set(before) - {label for _, label in pairs} - set(added))
        return cls(Counter(added), removed, relabelled, gone)


def with_names(
    listing: Listing, name: str | None, box: Box | str | None, reading: Reading, known: Collection[str]
) -> Listing:
    """The `listing` with the names to enroll: `name` for every picture, or else each picture's own label.

    `box` and the `reading` options are as in `enroll`, and `known` holds the names that the model has already.
    """
    if isinstance(name, Iterable) and not isinstance(name, str | bytes):
        raise OptionError("`name` is one person's name. Pass a name for each picture as labels=.")
    if box is not None:
        if len(listing.entries) != 1:
            raise OptionError(f"--box chooses a face in one picture, but {len(listing.entries):,} were given.")
        listing = replace(listing, entries=[listing.entries[0]._replace(box=parse_box(box))])
    if name is None:
        listing = reading.tagged(listing)
        entries = _with_own_names(listing, known)
    elif reading.labels is not None:
        raise OptionError("Give --name or --labels, not both.")
    elif (label := clean_name(name)) is None:
        raise OptionError("The name is empty.")
    else:
        entries = [each if each.remarks.is_left_out else _called(each, label) for each in listing.entries]
        entries = reading.tagged(replace(listing, entries=entries, guessed=False)).entries
    return replace(listing, entries=with_one_spelling(entries, known))


def _called(entry: Entry, name: str) -> Entry:
    """The `entry`, with a `name` that the user has typed in place of any guess."""
    remarks = entry.remarks._replace(named_by="user") if entry.remarks.named_by == "model" else entry.remarks
    return entry._replace(label=name, remarks=remarks)


def _with_own_names(listing: Listing, known: Collection[str]) -> list[Entry]:
    """The entries of a `listing` that give a face a name, or that correct it."""
    listing.require_clear_labels()
    entries = [each for each in listing.entries if each.label or each.remarks.corrects or "box" not in listing.columns]
    if not entries:
        raise DataError(f"No name has been filled in, in {listed(listing.files)}. Nothing was changed.")
    # `group -o` puts some faces into no folder, and the user may not have renamed all its folders, such as group-3.
    named = [each for each in entries if not each.gathered or not _UNNAMED.fullmatch(each.label or "")]
    if listing.layout != BY_FILE_NAME and 0 < len(named) < len(entries):
        warn(f"Ignored {counted(len(entries) - len(named), 'picture')} that no folder gives a person's name to.")
        entries = named
    if nameless := [
        each.path for each in entries if _UNNAMED.fullmatch(each.label or "") and not each.remarks.corrects
    ]:
        raise DataError(
            f"The path does not say who is in {listed(nameless, 3)}. "
            "If they all show one person, give --name. If not, name the faces with `eigenfaces group --page`."
        )
    if listing.layout == BY_FILE_NAME:
        _refuse_occasions([each for each in entries if each.label], set(known))
    # A folder or a face tag may be older than a correction, and a file's name may not be a person's at all.
    from_path = Remarks(named_by="unsure")
    if not listing.guessed:
        return entries
    return [each._replace(remarks=from_path) if _is_named_by_path_or_tag(each) else each for each in entries]


def _is_named_by_path_or_tag(entry: Entry) -> bool:
    """Whether the `entry` has its name from a path or a face tag, and not from a manifest or with --box."""
    return not entry.origin and bool(entry.tag or not entry.box)


def _refuse_occasions(entries: list[Entry], known: set[str]) -> None:
    """Raise if file names such as `Carol/beach.jpg` would be taken for people. `Trip/Ann_1.jpg` is fine."""
    folders: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for entry in entries:
        folders[Path(entry.path).parent.name][entry.label or ""] += 1
    for folder, names in folders.items():
        is_sure = any(spelt_as(name, known) in known or is_numbered_person(name) or name in folder for name in names)
        is_sure |= max(names.values()) > 1 and not any(map(str.islower, names))
        if folder and not is_sure and not names_a_container(folder) and (len(names) > 1 or entries[0].gathered):
            raise DataError(
                f"The pictures in {folder} could show one person, or several people called {listed(names, 3)}. "
                f"If it is one person, give --name {quoted(folder)}. "
                "If the file names are people's names, give --labels '([^/]+)\\.\\w+$'."
            )


def renaming(old: Contents, name: str, new: str) -> tuple[Contents, Changes]:
    """The `old` model, in which the person with this `name` has the `new` one, and what was changed."""
    if (typed := clean_name(new)) is None:
        raise OptionError("The new name is empty.")
    [name] = _as_known([name], old.header.people)
    faces = old.faces
    new = spelt_as(typed, set(faces.people) - {name})  # The person's own name may differ only in letter case.
    before = faces.labels
    faces.labels = [new if label == name else label for label in before]
    refusals = merge_refusals(renamed(old.refusals, {name: new}), named_spots(faces))
    changes = Changes.between(before, faces.labels, (), ())
    return trained_again(old, faces, np.arange(len(faces)), refusals, enrolled=True), changes


def removing(
    old: Contents,
    names: Sequence[str],
    pictures: Sequence[PathLike],
    box: Box | str | None,
    cropper: Cropper,
    identify: Callable[..., list[Answer]],
) -> tuple[Contents, Changes]:
    """The `old` model without some faces, and what was changed.

    `identify` is that model's method of this name. The other arguments are as in `FaceModel.remove`.
    """
    if box is not None and len(pictures) != 1:
        raise OptionError("--box chooses a face in one picture. Give that picture, and no other, as --picture.")
    known = old.faces
    removable = list(known.people)
    if not pictures:  # A name that is left only in refusals can be removed too.
        removable += {name for refusal in old.refusals for name in refusal.names} - set(known.people)
    names = _as_known(names, removable)
    is_meant = np.array([label in names or not names for label in known.labels])
    is_leaving = np.zeros(len(known), bool) if pictures else is_meant
    guesses: list[Refusal] = []  # for faces that the model has not learnt under these names, but may guess them for
    for picture in pictures:
        try:
            is_here = faces_from(old, picture, box, cropper)
        except NotEnrolledError:
            if not names:
                raise
            is_here = np.zeros(len(known), bool)
        is_leaving |= is_here & is_meant
        if not (is_here & is_meant).any():
            answers = answers_for(os.fspath(picture), box, identify)
            if is_here.any() and len(answers) == 1:  # The user has given that face another name.
                raise DataError(f"The model has no face of {listed(names)} from that picture, so nothing was changed.")
            guesses += _wrong_guesses(names, answers)
    leaving = list(compress(known.records(), is_leaving))
    if pictures:
        spots = _spots_now(known[is_leaving], pictures, cropper) if leaving else []
        # A name or a box says that a face was mistaken for somebody. Otherwise it is merely left out.
        is_correction = bool(names) or box is not None
        wrong = [
            Refusal(spot, (face.label,)) if is_correction else Refusal(spot, (), is_left_out=True)
            for face, spot in zip(leaving, spots, strict=True)
            if face.label
        ]
        refusals = merge_refusals([*old.refusals, *wrong, *guesses], named_spots(known[~is_leaving]))
    else:
        refusals = forgetting(old.refusals, names, map(spot_of, leaving))
    changes = Changes.between(known.labels, known.labels, np.flatnonzero(is_leaving), ())._replace(noted=len(guesses))
    if pictures and not leaving:
        return old.changed(refusals=refusals, header=replace(old.header, enrolled=True)), changes
    return trained_again(old, known[~is_leaving], np.flatnonzero(~is_leaving), refusals, removed=True), changes


def _wrong_guesses(names: Sequence[str], answers: Sequence[Answer]) -> list[Refusal]:
    """The refusals that rule out some `names` in a picture, given the model's `answers` for its faces.

    If the picture shows several faces, only those that were recognised under one of the names are meant.
    """
    path = answers[0].path
    if answers[0].face is None:
        raise DataError(f"Nothing was changed, because no face can be read from {path}: {answers[0].note}.")
    if len(answers) == 1:
        return [Refusal(spot_of(answers[0].face), tuple(names))]
    named = [(each.face, each.name) for each in answers if each.face and each.name]
    if found := [Refusal(spot_of(face), (name,)) for face, name in named if name in names]:
        return found
    choices = [f"{box_option(each.box)} ({each.name or 'unknown'})" for each in answers if each.box]
    raise DataError(
        f"No face in {path} is recognised as {listed(names)}, so nothing was changed. "
        f"To rule that name out for one of its faces, add one of these: {listed(choices, 20)}."
    )


def answers_for(path: str, box: Box | str | None, identify: Callable[..., list[Answer]]) -> list[Answer]:
    """What a model's `identify` says about each face in the picture at a `path`, or only about the one in a `box`."""
    entry = Entry(path, None, path, box=None if box is None else parse_box(box))
    return identify(Listing([entry]), all_faces=True)


def _spots_now(faces: Faces, pictures: Sequence[PathLike], cropper: Cropper) -> list[Origin]:
    """The spots of some of a model's `faces`. Format 3 and earlier did not record them, so the `pictures` are read."""
    records = faces.records()
    if any(face.origin == Origin() for face in records):
        scans = cropper([Entry(os.fspath(path), None, os.fspath(path)) for path in pictures])
        if seen := [face for scan in scans for face in scan.faces]:
            places = same_faces(faces, cropper.faces_of(seen))
            records = [seen[at] if at >= 0 else face for face, at in zip(records, places, strict=True)]
    return list(map(spot_of, records))


def named_spots(faces: Faces) -> list[tuple[Origin, str]]:
    """The spot and the name of each of the `faces` that has a name."""
    return [(spot_of(face), face.label) for face in faces.records() if face.label]


def pictures_of(known: Faces, names: Iterable[str]) -> BoolArray:
    """Which of the m `known` faces are of the people with these `names`."""
    wanted = _as_known(names, known.people)
    return np.array([label in wanted for label in known.labels])


def _as_known(names: Iterable[str], people: Collection[str]) -> list[str]:
    """The `people` whom these `names` mean."""
    wanted = [spelt_as(clean_name(name) or "", people) for name in names]
    if unknown := sorted(set(wanted) - set(people)):
        raise DataError(f"The model does not know {listed(unknown)}. `eigenfaces info` lists its people.")
    return wanted


def faces_from(model: Contents, picture: PathLike, box: Box | str | None, cropper: Cropper) -> BoolArray:
    """Which of a `model`'s m faces are from a `picture`, and in the `box` if one is given.

    The faces that `cropper` finds in the picture show which file is meant, and every face from that file counts, even
    one that has been painted out since. The path decides only if the picture is gone or shows no face.
    """
    path, known = os.fspath(picture), model.faces
    [scan], records = cropper([Entry(path, None, path)]), known.records()
    places = [face.origin.full_path or face.path for face in records]
    is_at_path = _are_at(places, path)
    if scan.faces:
        seen = cropper.faces_of(scan.faces)
        found = np.isin(np.arange(len(known)), same_faces(seen, known))
        found |= np.isin(np.array(known.fingerprints()), np.array(seen.fingerprints()))  # It may be there twice.
        found[Spots(model.origins).in_picture(scan.faces[0].origin)] = True  # The search may miss a tiny face.
    elif is_at_path.any() or os.path.exists(path):
        found = is_at_path
    else:  # It may be a path as the model shows it, which started from another folder.
        found = _are_at(known.paths, path)
        if len(names := sorted(set(compress(places, found)))) > 1:
            raise DataError(f"{path} could be {listed(names, 3)}. Give the full path of the one that is meant.")
    if not found.any() and is_at_path.any():
        raise DataError(
            f"The model has no face from {path} as it is now, only from an earlier picture with that path. "
            "To remove the faces of the earlier picture, give this file another name and run the command again."
        )
    if not found.any():
        raise NotEnrolledError(f"The model has no face from {path}, so nothing was changed.", path)
    pictures = [_picture_of(face, model) for face in records]
    found |= np.isin(pictures, list(set(compress(pictures, found)) - {""}))
    return found if box is None else _in_box(known, found, Entry(path, None, path, box=parse_box(box)), cropper)


def _in_box(known: Faces, are_in_picture: BoolArray, entry: Entry, cropper: Cropper) -> BoolArray:
    """Which of the m `known` faces is in the box of an `entry`. Some of them `are_in_picture`."""
    records = known.records()
    found = np.array([coincide(Origin(box=entry.box), face.origin) for face in records])
    boxes = {face.origin.box: face.label or "no name" for face in compress(records, are_in_picture)}
    if None in boxes and (faces := cropper([entry])[0].faces):  # Format 3 and earlier did not record the boxes.
        found |= np.isin(np.arange(len(known)), same_faces(cropper.faces_of(faces), known))
    if not (found & are_in_picture).any():
        choices = [f"{box_option(box)} ({name})" for box, name in boxes.items() if box]
        hint = f" It has {listed(choices, 20)}." if choices else ""
        message = f"The model has no face in that box of {entry.path}, so nothing was changed.{hint}"
        raise NotEnrolledError(message, entry.path)
    return found & are_in_picture


def box_option(box: Box) -> str:
    """The option that chooses the face in this `box`, as the user would type it."""
    return f"--box {quoted(' '.join(map(str, box)))}"


def _picture_of(face: Face, model: Contents) -> str:
    """A key that the faces from one photograph share, or "" if this `face` of the `model` has no known photograph."""
    is_unrecorded = face.origin == Origin() and model.header.preparation.framing  # It came from format 3 or earlier.
    return face.path if is_unrecorded and not face.path.startswith("#") else face.origin.digest


def _are_at(paths: list[str], wanted: str) -> BoolArray:
    """Which of the m `paths` lead to the `wanted` file, or did so before it was deleted."""
    if (file := identity(wanted)) is not None:
        return np.array([identity(path) == file for path in paths])
    name, folder = name_key(os.path.basename(wanted)), name_key(os.path.realpath(os.path.dirname(wanted)))
    return np.array(
        [
            name_key(os.path.basename(path)) == name
            and name_key(os.path.realpath(os.path.dirname(path))) == folder
            and not os.path.exists(path)
            for path in paths
        ]
    )


def trained_again(old: Contents, faces: Faces, kept: IntArray, refusals: list[Refusal], **changes: Any) -> Contents:
    """The `old` model, trained again on `faces`: first those that it had at the places `kept`, then any new ones.

    It gets these `refusals`, and the `changes` are made to the header.
    """
    if not len(faces):
        raise DataError("Nothing was changed, because no face would be left, and a model needs at least one.")
    recipe = old.header.recipe
    background = None if old.header.background is None else old
    described = None
    if background:  # The face space stays the same, so the faces that are kept need not be described again.
        parts = [Descriptions(old.recogniser.gallery.coordinates[kept], old.recogniser.judge.signatures[kept])]
        parts += [describe_in(old.projection, recipe, faces[len(kept) :])] if len(faces) > len(kept) else []
        described = Descriptions(*map(np.concatenate, zip(*parts, strict=True)))
    else:
        require_room(recipe, len(faces), faces.size)
    try:
        new = train_contents(
            faces,
            recipe,
            background,
            described,
            ceiling=True,
            shape=old.header.shape,
            colour=old.header.colour,
            whole=old.header.whole_framing is not None,
        )
    except DataError as error:
        raise DataError(
            f"Nothing was changed, because the model could not be trained after that change. {error}"
        ) from error
    history: dict[str, Any] = {"enrolled": old.header.enrolled, "removed": old.header.removed} | changes
    return replace(new, header=replace(new.header, **history), refusals=refusals)
