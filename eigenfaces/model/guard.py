"""Keeping `train` from replacing a model that holds the only copy of a picture, a name or a correction.

`cli/train.py` calls `refuse_losing` unless --force is given. The error says what would be lost, and what to do instead.
"""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.arrays import BoolArray
from eigenfaces.errors import DataError, EigenfacesError, EigenfacesWarning, ModelError, OutputError, counted, listed
from eigenfaces.images.faces import Face, Faces, preparation_of
from eigenfaces.images.matching import same_faces
from eigenfaces.images.reading import Reading
from eigenfaces.model.decisions import Spots, spot_of
from eigenfaces.model.editing import named_spots
from eigenfaces.model.facemodel import FaceModel
from eigenfaces.model.statements import spots_meant
from eigenfaces.shell import quoted
from eigenfaces.sources.entries import Entry, Listing, clean_name, people_among, spelt_as
from eigenfaces.sources.remarks import Remarks
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.paths import shared_depth

_FORCE = "With --force, the file would be replaced, and what it holds would be lost."
_WAY_OUT = f"Choose another output. {_FORCE}"


def refuse_losing(path: PathLike, source: Listing, faces: Faces | None, reading: Reading) -> None:
    """Raise if saving a model of the `faces` in `source` at `path` would lose something in the model that is there.

    Without `faces`, only the quick checks are made. Pictures are compared by their content, read as `reading` says.
    """
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    try:
        with FaceModel.open(path) as earlier:
            if earlier.info()["enrolled"] or earlier.info()["removed"]:
                cause = f"{path} was changed by `enroll`, `rename` or `remove`, and training again would undo that."
                raise OutputError(f"{cause} {_way_out(path, source, reading)}")
            if faces is not None:
                _refuse_losing_faces(path, earlier, source, faces, reading)
    except ModelError as error:
        raise OutputError(f"{path} already exists, and is not a model that can be read. {_WAY_OUT}") from error


def _refuse_losing_faces(path: PathLike, model: FaceModel, source: Listing, faces: Faces, reading: Reading) -> None:
    """Raise if the old `model` has corrections, pictures or names that the new `faces` and their `source` lack."""
    corrected = [entry for entry in source.entries if _is_correction(entry.remarks)]
    cropper = model.cropper(every_face=True, detector=reading.detector)
    corrected_spots = [spot for _, spot in spots_meant(corrected, cropper)]
    mentioned = Spots(corrected_spots + [spot for spot, _ in named_spots(faces)])
    old = model.faces
    if lost_corrections := sum(not mentioned.at(refusal.spot) for refusal in model.decisions.refusals):
        raise OutputError(
            f"{path} holds your corrections to {counted(lost_corrections, 'face')} that this source does not mention, "
            f"and training again would lose them. {_way_out(path, source, reading)}"
        )
    files = [_files_behind(face, Path(path).parent) for face in old.records()]
    if preparation_of(faces) == model.preparation:
        places = same_faces(old, faces)
        is_kept = places >= 0
        is_named = np.array([at >= 0 and faces.labels[at] is not None for at in places])
    else:  # The new faces were cut out differently, so they are cut again as the old model would cut them.
        is_named = _are_among(old, [entry for entry in source.entries if entry.label], model, reading)
        is_kept = is_named | _are_among(old, [entry for entry in source.entries if not entry.label], model, reading)
    # A face that the new model lacks is not lost if it can still be read from its original file.
    elsewhere: list[Entry] = []
    for file in sorted({file for index in np.flatnonzero(~is_kept) for file in files[index]}):
        with suppress(DataError):
            elsewhere += reading.for_others().listing(file, model.preparation).entries
    missing = old[~is_kept]
    if gone := missing[~_are_among(missing, elsewhere, model, reading)].paths:
        raise OutputError(
            f"{path} may hold the only copy of {counted(len(gone), old.noun)} that cannot be found any more: "
            f"{listed(gone, 3)}. {_WAY_OUT}"
        )
    # Leaving out a few faces, or giving them another name, is a correction. Leaving out most of a person is a loss.
    is_mentioned = [bool(mentioned.at(spot_of(face))) for face in old.records()]
    is_safe = is_named | _are_named_on_disk(old, files) | is_mentioned
    pictures, safe = Counter(old.labels), Counter(np.array(old.labels, object)[is_safe])
    if lost := [name for name in old.people if 2 * safe[name] < pictures[name]]:
        raise OutputError(
            f"{path} holds named faces of {listed(lost, 3)} that are not named in this source, "
            f"and training again would lose those names. {_way_out(path, source, reading)}"
        )


def _is_correction(remarks: Remarks) -> bool:
    """Whether the user has taken a face away on purpose. A name that is merely empty may be an oversight."""
    return bool(remarks.refused) or remarks.is_left_out or remarks.is_undone


def _way_out(path: PathLike, source: Listing, reading: Reading) -> str:
    """What the user can do instead of replacing the model at `path` with one of the `source`."""
    advice = ["A model needs no new training when its pictures are moved."] if reading.library else []
    if any(entry.label for entry in source.entries):
        with suppress(EigenfacesError):  # If `enroll` would fail, it is no way out.
            advice.append(_about_enrolling(path, source, reading))
    return " ".join([*advice, f"To train a separate model, choose another output. {_FORCE}"])


def _about_enrolling(path: PathLike, source: Listing, reading: Reading) -> str:
    """Advice on enrolling the `source` into the model at `path`: the command to run, or why that would do harm.

    The model may be newer than the source, and then enrolling could undo the user's later changes.
    """
    # `enroll` needs the reading options that differ from the defaults, apart from the size, which it cannot change.
    given = {name: value for name, value in vars(reading).items() if value != getattr(Reading, name) and name != "size"}
    model = FaceModel.load(path)
    if model.info()["removed"]:  # The model keeps no trace of a removed person, so any new name could be theirs.
        names = people_among(entry.label for entry in source.entries)
        if new := [name for name in names if spelt_as(name, model.people) not in model.people]:
            return f"Enrolling this source would add {listed(new, 3)}, whom you may have removed."
    # The names of folders never overrule the user, so a large folder need not be read to find that out.
    if not source.guessed and _is_overruled(model, source, given):
        return (
            "Enrolling this source would change some of the model's names or corrections too. "
            "To keep them, make any further changes on a new naming page."
        )
    words = ["eigenfaces enroll", quoted(path), quoted(source.name or "SOURCE")]
    for name, value in given.items():
        words.append(f"--{name.replace('_', '-')}")
        if value is not True:
            words.append(quoted("{}x{}".format(*value) if isinstance(value, tuple) else value))
    return f"To add this source's faces and keep your corrections, run `{' '.join(words)}`."


def _is_overruled(model: FaceModel, source: Listing, reading: dict[str, Any]) -> bool:
    """Whether enrolling the `source` changes any name or correction in a `model`. It is tried, and not saved."""
    refusals = model.decisions.refusals
    with warnings.catch_warnings(action="ignore", category=EigenfacesWarning):
        changes = model.enroll(source, **reading).changes
    for spot, names, is_left_out in refusals:
        now = model.decisions.at(spot)
        if set(names) - set(now.refused) or (is_left_out and not now.is_left_out):
            return True
    return bool(changes.removed) or any(old for old, _ in changes.relabelled)


def _are_among(faces: Faces, entries: Sequence[Entry], model: FaceModel, reading: Reading) -> BoolArray:
    """Which of the m `faces` of a `model` are in the pictures of these `entries`."""
    cropper = model.cropper(every_face=True, detector=reading.detector)
    found = [face for scan in cropper.each(entries) for face in scan.faces]
    return same_faces(faces, cropper.faces_of(found)) >= 0 if found else np.zeros(len(faces), bool)


def _are_named_on_disk(faces: Faces, files: Iterable[list[str]]) -> BoolArray:
    """Which of the m `faces` could get their names again from the `files` that they were read from."""
    # A folder that every picture shares, such as the user's home, does not say who is in them.
    parts = [Path(path).parts for path in faces.paths]
    shared = shared_depth(each[:-1] for each in parts) if len(faces.people) > 1 else 0
    named = []
    for label, (*folders, name), found in zip(faces.labels, parts, files, strict=True):
        is_packed = any(Path(file).name != name for file in found)  # An archive or an array file holds its names.
        in_file_name = label and re.search(rf"(?<![^\W_]){re.escape(label)}(?![^\W\d_])", clean_name(name) or "")
        named.append(bool(found and (is_packed or in_file_name or label in map(clean_name, folders[shared:]))))
    return np.array(named)


def _files_behind(face: Face, folder: Path) -> list[str]:
    # A face in a packed set is FILE#NUMBER, and one in an archive FILE/PATH.
    # A relative path may have started from the model's folder.
    starts = {os.path.abspath(start / face.path) for start in (Path(), folder)} | {face.origin.full_path}
    if files := list(filter(os.path.isfile, starts)):
        return files
    containers = {each for whole in starts for each in (re.sub(r"#\d+$", "", whole), *map(str, Path(whole).parents))}
    return list(filter(os.path.isfile, containers))
