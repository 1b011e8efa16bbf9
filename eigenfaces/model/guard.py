"""Keeping `train` from replacing a model that its pictures cannot make again."""

import os
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from eigenfaces.errors import DataError, ModelError, OutputError, counted, listed
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import preparation_of
from eigenfaces.images.matching import same_pictures
from eigenfaces.images.reading import Reading
from eigenfaces.model.facemodel import FaceModel
from eigenfaces.sources.entries import Entry, Listing
from eigenfaces.storage.files import PathLike

_WAY_OUT = "Use another name, or --force."


def refuse_losing(path: PathLike, source: Listing, faces: Faces | None, reading: Reading) -> None:
    """Raise if a model of the `faces` in `source`, saved at `path`, would undo or lose something in the one there.

    Without the `faces`, it only checks what needs none. Pictures are known by their content, found by this `reading`.
    """
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    try:
        with FaceModel.open(path) as earlier:
            if earlier.info()["enrolled"]:
                raise OutputError(
                    f"{path} was changed by enroll or rename, and may hold the only copy of some faces. {_WAY_OUT}"
                )
            if earlier.info()["removed"]:
                raise OutputError(f"Somebody was removed from {path}, and training could bring them back. {_WAY_OUT}")
            if faces is not None and (gone := _only_copies(earlier, Path(path).parent, source, faces, reading)):
                raise OutputError(
                    f"{path} may hold the only copy of {counted(len(gone), 'picture')} that cannot be found any more: "
                    f"{listed(gone, 3)}. {_WAY_OUT}"
                )
    except ModelError as error:
        raise OutputError(f"{path} exists and is not a model that can be read. {_WAY_OUT}") from error


def _only_copies(model: FaceModel, folder: Path, source: Listing, faces: Faces, reading: Reading) -> list[str]:
    """The paths of the model's pictures that are neither in `source`, nor still where they came from."""
    missing = model.faces
    if is_cut_alike := preparation_of(faces) == model.preparation:
        missing = missing[same_pictures(missing, faces) < 0]
    places = {place for path in missing.paths for place in _files_behind(path, folder)}
    entries: list[Entry] = [] if is_cut_alike else list(source.entries)
    for place in sorted(places):
        with suppress(DataError):
            entries += reading.for_others().listing(place, model.preparation).entries
    outcomes = model.cropper(every_face=True, detector=reading.detector).each(entries) if entries else ()
    if crops := [crop.pixels for outcome, _ in outcomes for crop in outcome.crops]:
        missing = missing[same_pictures(missing, Faces(np.array(crops))) < 0]
    return missing.paths


def _files_behind(path: str, folder: Path) -> list[str]:
    # A face in a packed set is FILE#NUMBER, and one in an archive FILE/PATH.
    # A relative path may have started from the model's folder.
    spellings = {path, re.sub(r"#\d+$", "", path), *map(str, Path(path).parents)}
    return list(
        filter(os.path.isfile, {os.path.abspath(start / each) for start in (Path(), folder) for each in spellings})
    )
