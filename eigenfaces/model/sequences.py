"""Reconstructions from more and more components, in one file: an animation, or a row for each picture.

This module calls `FaceModel.reconstruct_each` once for each number of components, and lays out the results.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from eigenfaces.arrays import Array, Size
from eigenfaces.errors import OptionError
from eigenfaces.images.cropping import Scan
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.images.saving import SCREEN, captioned, save_animation, save_picture, tiled, viewable
from eigenfaces.model.facemodel import FaceModel
from eigenfaces.model.restoring import Restoration
from eigenfaces.pca.projection import Components
from eigenfaces.reconstruction.pasting import on_a_screen
from eigenfaces.sources.entries import Entry
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import PICTURE

_MOST_PICTURES = 12  # More would be too small to see on one screen.
_ANIMATED_COLUMNS = 4  # An animation shows up to this many pictures side by side.
_MOST_STEPS = 50  # With more values of k, a row gets too wide, and pasted photographs take too much memory.
_USUAL_STEPS = 24
_STEP_GROWTH = 2.5  # In an animation, k grows with this power of the time.
_PICTURE_OPTIONS = ("mask", "original")  # These options give pictures that must line up with the photograph.
_BUILDING_MS = 4000  # An animation takes about this long.
_STEP_MS = (80, 500)  # the shortest and the longest time for one of its frames


def rising_counts(last: int, steps: int = _USUAL_STEPS) -> list[int]:
    """About `steps` numbers of components, from 0 to `last`. They rise slowly at first, where each matters most."""
    return sorted({math.ceil(last * (step / steps) ** _STEP_GROWTH) for step in range(steps + 1)})


def save_reconstruction(
    model: FaceModel, pictures: FaceSource, path: PathLike, k: Components | Iterable[Components] = None, **options: Any
) -> dict[int | None, list[Restoration]]:
    """Reconstruct up to 12 `pictures` from each number of components in `k`, and save them all in the file `path`.

    A .gif is an animation with a captioned frame for each k, in which the pictures stand side by side. If `k` is a
    single value or None, the animation rises from the mean face to that value. Any other picture file has a row for
    each picture and a column for each k. The `options` are those of `FaceModel.reconstruct_each`.

    Returns the results for each number of components. Pictures without a result are left out of the file, and no file
    is written if none is left.
    """
    animates, pastes = PICTURE.check(path) == ".gif", bool(options.get("paste"))
    reading = Reading.among(options)
    listing = shown = model.listing(pictures, **reading)
    counts = _counts(model, k, animates, options)
    number = len(listing.entries)
    if number > _MOST_PICTURES:
        raise OptionError(f"{path} has room for {_MOST_PICTURES} pictures, not {number:,}. Give fewer, or a folder.")
    if len(counts) > _MOST_STEPS and (pastes or not animates):
        raise OptionError(f"{path} has room for {_MOST_STEPS} values of -k, not {len(counts):,}. Give fewer.")
    columns = min(number, _ANIMATED_COLUMNS) if animates else len(counts)
    row_count = math.ceil(number / columns) if animates else number
    room = SCREEN[0] // columns, SCREEN[1] // row_count  # for each picture

    # Pasting into a photograph for every k is slow, so the photographs are shrunk first where that is possible.
    is_single = not animates and number == len(counts) == 1
    has_other_pictures = any(options.get(key) is not None for key in _PICTURE_OPTIONS)
    needs_full_size = is_single or options.get("denoise") or has_other_pictures
    if pastes and not needs_full_size and (cropper := model.drawing_cropper(**reading)).whole_framing:
        shown = replace(listing, entries=[_found_and_shrunk(scan, room) for scan in cropper.each(listing.entries)])
    results = {
        count: [each if is_single else _shrunk(each, room) for each in model.reconstruct_each(shown, count, **options)]
        for count in counts
    }
    # A picture must have a result for every k, or the others would change places.
    rows = [row for row in zip(*results.values(), strict=True) if all(each.picture is not None for each in row)]
    if not rows:
        return results
    cells: list[list[Any]] = [[each.picture for each in row] for row in rows]
    if animates:
        frames: list[Array] = [tiled(frame, columns) for frame in zip(*cells, strict=True)]
        if None not in counts:
            frames = [captioned(frame, f"k = {count}") for frame, count in zip(frames, counts, strict=True)]
        save_animation(frames, path, listing.inputs(), step_ms=int(np.clip(_BUILDING_MS / len(frames), *_STEP_MS)))
    else:
        sheet = tiled([cell for row in cells for cell in row], columns)
        save_picture(sheet, path, listing.inputs(), rows[0][0].profile)
    return results


def _counts(
    model: FaceModel, k: Components | Iterable[Components], animates: bool, options: dict[str, Any]
) -> list[int | None]:
    """The numbers of components to show, in order."""
    fills_in = options.get("mask") is not None
    if k is None and options.get("denoise") and not fills_in:  # Denoising chooses the number itself.
        return [None]
    wanted = list(k) if isinstance(k, Iterable) and not isinstance(k, str) else [k]
    if not wanted:
        raise OptionError("The list of values for k is empty.")
    space = model.drawing.plain if fills_in else model.drawing.space
    counts = list(dict.fromkeys(map(space.count, wanted)))  # without repeats
    if animates and len(wanted) == 1:
        counts = rising_counts(counts[0])
    return list(counts)


def _found_and_shrunk(scan: Scan, room: Size) -> Entry:
    """The entry of a `scan`, with its face and a copy that fits into `room`, so that no step has to search it again."""
    if not scan.faces or not scan.faces[0].is_in_photograph or scan.size == scan.faces[0].crop.shape[::-1]:
        return scan.entry
    face = scan.faces[0]
    face = on_a_screen(face, room)._replace(whole=face.crop if face.colour is None else face.colour)
    return Entry(face.path, face.label, face.crop, is_crop=True, face=face)


def _shrunk(result: Restoration, room: Size) -> Restoration:
    """The `result` with its whole picture, if it has one, in ordinary colours and no larger than `room`."""
    if result.pasted is None:
        return result
    return replace(result, pasted=viewable(result.pasted, result.profile, room), profile=None)
