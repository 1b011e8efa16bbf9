"""Keeping `train` from replacing a model that its pictures cannot make again."""

import os
import re
from pathlib import Path

from eigenfaces.errors import ModelError, OutputError, counted, listed
from eigenfaces.images.faces import fingerprint
from eigenfaces.model.facemodel import FaceModel
from eigenfaces.sources.entries import Listing
from eigenfaces.storage.files import PathLike

_WAY_OUT = "Use another name, or --force."


def refuse_losing(path: PathLike, source: Listing, detector: str) -> None:
    """Raise if a model trained on `source`, and saved at `path`, would undo or lose something in the one there.

    Pictures that have moved are recognised by their faces, which `detector` finds.
    """
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    try:
        with FaceModel.open(path) as earlier:
            if earlier.info()["enrolled"]:
                raise OutputError(f"{path} was changed by enroll, and may hold the only copy of some faces. {_WAY_OUT}")
            if earlier.info()["removed"]:
                raise OutputError(f"Somebody was removed from {path}, and training could bring them back. {_WAY_OUT}")
            if gone := _only_copies(earlier, Path(path).parent, source, detector):
                raise OutputError(
                    f"{path} may hold the only copy of {counted(len(gone), 'picture')} that cannot be found any more: "
                    f"{listed(gone, 3)}. {_WAY_OUT}"
                )
    except ModelError as error:
        raise OutputError(f"{path} exists and is not a model that can be read. {_WAY_OUT}") from error


def _only_copies(model: FaceModel, folder: Path, source: Listing, detector: str) -> list[str]:
    """The paths of the model's pictures that are neither where they were, nor in `source` under another path."""
    missing = [index for index, path in enumerate(model.paths) if not _is_there(path, folder)]
    if not missing:
        return []
    outcomes = model.cropper(detector=detector).each(source.entries)
    kept = {fingerprint(crop.pixels) for outcome, _ in outcomes for crop in outcome.crops}
    faces = model.faces
    return [faces.paths[index] for index in missing if fingerprint(faces.images[index]) not in kept]


def _is_there(path: str, folder: Path) -> bool:
    # A face in a packed set is FILE#NUMBER, and one in an archive FILE/PATH.
    # A relative path may have started from the model's folder.
    spellings = {path, re.sub(r"#\d+$", "", path), *map(str, Path(path).parents)}
    return any(os.path.isfile(os.path.join(start, each)) for start in ("", folder) for each in spellings)
