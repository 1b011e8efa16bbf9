"""Adding faces to a model and taking them out."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.arrays import BoolArray, IntArray
from eigenfaces.errors import DataError, OptionError, counted, listed, warn
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Face, Faces, Origin, joined
from eigenfaces.images.matching import same_faces
from eigenfaces.model.contents import Contents
from eigenfaces.model.pipeline import require_room
from eigenfaces.model.training import train_contents
from eigenfaces.recognition.recipe import Descriptions, describe_in
from eigenfaces.shell import quoted
from eigenfaces.sources.entries import Entry, Listing, clean_name, people_among
from eigenfaces.sources.listing import Labels
from eigenfaces.sources.people import BY_FILE_NAME, is_numbered_person, names_a_container
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.paths import identity, name_key

_UNNAMED = re.compile(r"(group-\d+(~\d+)?)?")


def with_names(listing: Listing, name: str | None, labels: Labels, known: Collection[str]) -> Listing:
    """The `listing` with the names to enroll: `name` for every picture, or else each picture's own label.

    `labels` is the option of that name, and `known` holds the names that the model has already.
    """
    if isinstance(name, Iterable) and not isinstance(name, str | bytes):
        raise OptionError("`name` is one person's name. Pass a name for each picture as labels=.")
    if name is not None:
        if labels is not None:
            raise OptionError("Give --name or --labels, not both.")
        if (label := clean_name(name)) is None:
            raise OptionError("The name is empty.")
        return replace(listing, entries=[entry._replace(label=label) for entry in listing.entries])
    listing = listing.for_learning()
    # `group` leaves some faces loose, and the user may leave some of its folders as they are.
    named = [each for each in listing.entries if not each.gathered or not _UNNAMED.fullmatch(each.label or "")]
    if listing.layout != BY_FILE_NAME and 0 < len(named) < len(listing.entries):
        warn(
            f"Ignored {counted(len(listing.entries) - len(named), 'picture')} that no folder gives a person's name to."
        )
        listing = replace(listing, entries=named)
    if nameless := [entry.path for entry in listing.entries if _UNNAMED.fullmatch(entry.label or "")]:
        raise DataError(
            f"The path does not say who is in {listed(nameless, 3)}. "
            "If they all show one person, give --name. If not, name the faces with `eigenfaces group --page`."
        )
    if listing.layout == BY_FILE_NAME:
        _refuse_occasions(listing.entries, set(known))
    return listing


def _refuse_occasions(entries: list[Entry], known: set[str]) -> None:
    """Raise if file names such as `Carol/beach.jpg` would be taken for people. `Trip/Ann_1.jpg` is fine."""
    folders: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for entry in entries:
        folders[Path(entry.path).parent.name][entry.label or ""] += 1
    for folder, names in folders.items():
        is_sure = any(name in known or is_numbered_person(name) or name in folder for name in names)
        is_sure |= max(names.values()) > 1 and not any(map(str.islower, names))
        if folder and not is_sure and not names_a_container(folder) and (len(names) > 1 or entries[0].gathered):
            raise DataError(
                f"The pictures in {folder} could show one person, or several people called {listed(names, 3)}. "
                f"If it is one person, give --name {quoted(folder)}. "
                "If the file names are people's names, give --labels '([^/]+)\\.\\w+$'."
            )


def adding(known: Faces, new: Faces) -> Faces | None:
    """The `known` faces followed by those `new` ones that are not among them, or None if that changes nothing."""
    places: dict[bytes, int] = {}
    labels = list(known.labels)
    added, clashes = [], []
    for index, (fingerprint, held) in enumerate(zip(new.fingerprints(), same_faces(new, known), strict=True)):
        place = held if held >= 0 else places.setdefault(fingerprint, len(labels))
        if place == len(labels):
            added.append(index)
            labels.append(new.labels[index])
        elif labels[place] is None:
            labels[place] = new.labels[index]
        elif labels[place] != new.labels[index]:
            clashes.append(f"{new.paths[index]} ({new.labels[index]}) is already known as {labels[place]}")
    if clashes:
        raise DataError(
            f"Nothing was changed, because the same picture would be under two names: {listed(clashes, 3)}. "
            "If the model has the wrong name for this picture, take it out with `remove --picture`, "
            "and enroll it again."
        )
    if named := [now for before, now in zip(known.labels, labels, strict=False) if before != now]:
        whom = listed(people_among(named))
        warn(f"Gave a name to {counted(len(named), 'picture')} that the model already held without one: {whom}.")
    if repeats := len(new) - len(added) - len(named):
        warn(f"{counted(repeats, 'picture is', 'pictures are')} already in the model.")
    if labels == known.labels:
        return None
    faces = joined([(known, np.arange(len(known))), (new, np.array(added, int))])
    faces.labels = labels
    return faces


def pictures_of(known: Faces, names: Iterable[str]) -> BoolArray:
    """Which of the m `known` faces are of the people with these `names`."""
    wanted = {clean_name(name) or "" for name in names}
    if unknown := sorted(wanted - set(known.people)):
        raise DataError(f"The model does not know {listed(unknown)}. `eigenfaces info` lists its people.")
    return np.array([label in wanted for label in known.labels])


def faces_from(model: Contents, picture: PathLike, cropper: Cropper) -> BoolArray:
    """Which of a `model`'s m faces are from a `picture`.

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
    elif is_at_path.any() or os.path.exists(path):
        found = is_at_path
    else:  # It may be a path as the model shows it, which started from another folder.
        found = _are_at(known.paths, path)
        if len(names := sorted(set(compress(places, found)))) > 1:
            raise DataError(f"{path} could be {listed(names, 3)}. Give the full path of the one that is meant.")
    if not found.any() and is_at_path.any():
        raise DataError(
            f"The model has no face from {path} as it is now, only from an earlier picture with that path. "
            "To remove the faces of the earlier picture, move this file away and run the command again."
        )
    if not found.any():
        raise DataError(f"The model has no face from {path}, so nothing was changed.")
    pictures = [_picture_of(face, model) for face in records]
    return found | np.isin(pictures, list(set(compress(pictures, found)) - {""}))


def _picture_of(face: Face, model: Contents) -> str:
    """A text that is equal for the faces of one photograph, or "" if a `face` of the `model` can have no others."""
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


def trained_again(old: Contents, faces: Faces, kept: IntArray, **changes: Any) -> Contents:
    """The `old` model, trained again on `faces`: first those that it had at the places `kept`, then any new ones.

    The `changes` are made to the header.
    """
    recipe, background, described = old.header.recipe, None if old.header.background is None else old, None
    if background:  # The face space stays the same, so the faces that are kept need not be described again.
        parts = [Descriptions(old.recogniser.gallery.coordinates[kept], old.recogniser.judge.signatures[kept])]
        parts += [describe_in(old.projection, recipe, faces[len(kept) :])] if len(faces) > len(kept) else []
        described = Descriptions(*map(np.concatenate, zip(*parts, strict=True)))
    else:
        require_room(recipe, len(faces), faces.size)
    try:
        new = train_contents(
            faces, recipe, background, described, ceiling=True, shape=old.header.shape, colour=old.header.colour
        )
    except DataError as error:
        raise DataError(
            f"Nothing was changed, because the model could not be trained after that change. {error}"
        ) from error
    history: dict[str, Any] = {"enrolled": old.header.enrolled, "removed": old.header.removed} | changes
    return replace(new, header=replace(new.header, **history))
