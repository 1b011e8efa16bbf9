"""Deciding, from a sample of a set, how all of its pictures are prepared."""

import statistics
from collections.abc import Sequence

import numpy as np

from eigenfaces.arrays import Size
from eigenfaces.errors import require_choice, warn
from eigenfaces.images.cropping import Cropper, size_of, spread
from eigenfaces.images.preparation import (
    DETECT_MODES,
    LONGEST_SIDE,
    PHOTO_CROP,
    Preparation,
    check_size,
    fills,
    is_thumbnail,
    photo_framing,
    same_shape,
)
from eigenfaces.sources.entries import Entry

# Samples that are large enough to show what is usual, and take a fraction of a second.
_SIZED_PICTURES = 1000
_SEARCHED_PICTURES = 15
_AVERAGED_CROPS = 100


def plan_cropping(entries: Sequence[Entry], size: Size | None, detect: str, detector: str) -> Cropper:
    """The cropper for a set of `entries`: as photographs or as ready crops. The options are those of `load_faces`."""
    require_choice("detect", detect, DETECT_MODES)
    size = check_size(size)
    sized = [(entry, found) for entry in spread(entries, _SIZED_PICTURES) if (found := size_of(entry))]
    usual = _most_common([found for _, found in sized] or [PHOTO_CROP])
    large = [entry for entry, found in sized if not entry.is_crop and not is_thumbnail(found)]
    mostly_large = len(large) > len(sized) / 2
    if detect == "always" or (detect == "auto" and mostly_large and _are_photographs(large, usual, detector)):
        return Cropper(
            Preparation(size or PHOTO_CROP, detect, None, photo_framing(size or PHOTO_CROP)), detector=detector
        )
    shrink = min(1, LONGEST_SIDE / max(usual))
    plan = Preparation(size or (max(1, round(usual[0] * shrink)), max(1, round(usual[1] * shrink))), detect, usual)
    ready = [entry for entry, found in sized if not plan.needs_search(found, entry.is_crop)]
    may_hold_photographs = len(ready) < len(entries) and detect == "auto"
    outcomes = Cropper(plan)(spread(ready, _AVERAGED_CROPS)) if may_hold_photographs else []
    crops = [crop.pixels for outcome in outcomes for crop in outcome.crops]
    # A few odd pictures among ready crops are no reason to go to the network.
    return Cropper(plan, np.mean(crops, axis=0) if crops else None, detector=detector, download=False)


def _are_photographs(entries: Sequence[Entry], usual: Size, detector: str) -> bool:
    """Whether most of these large pictures have real background in them, or shapes of their own."""
    searching = Cropper(Preparation(PHOTO_CROP, "always"), detector=detector)
    are_crops = [
        same_shape(outcome.size, usual) and fills(crop.pose, outcome.size)
        for outcome, _ in searching.each(spread(entries, _SEARCHED_PICTURES))
        for crop in outcome.crops[:1]
        if crop.pose
    ]
    if not are_crops:
        warn("No face was found in a sample of the pictures, so they are used whole.")
    return sum(are_crops) < len(are_crops) * 3 / 4


def _most_common(sizes: list[Size]) -> Size:
    """Of equally common sizes, the middle one."""
    tied = sorted(statistics.multimode(sizes), key=lambda size: (size[0] * size[1], size))
    return tied[len(tied) // 2]
