"""Deciding, from a sample of a set, how all of its pictures are prepared."""

import statistics
from collections.abc import Sequence

import numpy as np

from eigenfaces.arrays import Size
from eigenfaces.errors import require_choice, warn
from eigenfaces.images.cropping import Cropper, spread, with_sizes
from eigenfaces.images.preparation import (
    DETECT_MODES,
    LONGEST_SIDE,
    PHOTO_CROP,
    Preparation,
    are_of_many_sizes,
    check_size,
    fills,
    is_thumbnail,
    photo_framing,
    same_shape,
)
from eigenfaces.sources.entries import Entry

# Samples that are large enough to show what is usual, and take a fraction of a second.
_SIZED_PICTURES = 200
_SEARCHED_PICTURES = 15
_AVERAGED_CROPS = 100


def plan_cropping(entries: Sequence[Entry], size: Size | None, detect: str, detector: str) -> Cropper:
    """The cropper for a set of `entries`: as photographs or as ready crops. The options are those of `load_faces`."""
    require_choice("detect", detect, DETECT_MODES)
    size = check_size(size)
    sized = with_sizes(spread(entries, _SIZED_PICTURES))
    usual = _most_common([found for _, found in sized] or [PHOTO_CROP])
    if (
        detect == "always"
        or any(entry.box for entry in entries)
        or (detect == "auto" and _need_aligning(sized, usual, detector))
    ):
        return Cropper(
            Preparation(size or PHOTO_CROP, detect, None, photo_framing(size or PHOTO_CROP)), detector=detector
        )
    shrink = min(1, LONGEST_SIDE / max(usual))
    natural = max(1, round(usual[0] * shrink)), max(1, round(usual[1] * shrink))
    plan = Preparation(size or natural, detect, usual, stretched=size is not None)  # Papers resize their crops whole.
    ready = [entry for entry, found in sized if not plan.needs_search(found, entry.is_crop)]
    may_hold_photographs = len(ready) < len(entries) and detect == "auto"
    outcomes = Cropper(plan)(spread(ready, _AVERAGED_CROPS)) if may_hold_photographs else []
    crops = [crop.pixels for outcome in outcomes for crop in outcome.crops]
    # A few odd pictures among ready crops are no reason to go to the network.
    return Cropper(plan, np.mean(crops, axis=0) if crops else None, detector=detector, download=False)


def _need_aligning(sized: list[tuple[Entry, Size]], usual: Size, detector: str) -> bool:
    """Whether these pictures are photographs, with real background in them, or cut-outs of many sizes."""
    large = [entry for entry, size in sized if not entry.is_crop and not is_thumbnail(size)]
    mostly_large = len(large) > len(sized) / 2
    many_sizes = are_of_many_sizes([size for entry, size in sized if not entry.is_crop])
    if not (mostly_large or many_sizes):
        return False
    sample = spread(large if mostly_large else [entry for entry, _ in sized], _SEARCHED_PICTURES)
    outcomes = Cropper(Preparation(PHOTO_CROP, "always"), detector=detector).each(sample)
    faces = [(crop.pose, outcome.size) for outcome, _ in outcomes for crop in outcome.crops[:1] if crop.pose]
    if not mostly_large:  # Thumbnails without a face are used whole, and would not go with a few aligned ones.
        return len(faces) > len(sample) / 2
    if not faces:
        warn("No face was found in a sample of the pictures, so each whole picture is used as a face.")
        return False
    return many_sizes or sum(same_shape(size, usual) and fills(face, size) for face, size in faces) < len(faces) * 3 / 4


def _most_common(sizes: list[Size]) -> Size:
    """Of equally common sizes, the middle one."""
    tied = sorted(statistics.multimode(sizes), key=lambda size: (size[0] * size[1], size))
    return tied[len(tied) // 2]
