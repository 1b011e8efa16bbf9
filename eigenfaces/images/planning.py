"""Deciding, from a sample of a set, how all of its pictures are prepared."""

import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from eigenfaces.arrays import Size
from eigenfaces.blocks import ordered_map
from eigenfaces.detection.cascade import find_faces
from eigenfaces.detection.sketch import LIKE_THE_SKETCH, fit_sketch, resemblance
from eigenfaces.errors import PictureError, require_choice, warn
from eigenfaces.images.cropping import Cropper, size_of, spread
from eigenfaces.images.decode import open_picture
from eigenfaces.images.preparation import (
    DETECT_MODES,
    DETECTION_SIDE,
    LONGEST_SIDE,
    PHOTO_CROP,
    Preparation,
    check_size,
    is_photograph,
    is_thumbnail,
    photo_framing,
)
from eigenfaces.sources.entries import Entry

_SIZED_PICTURES = 1000
_SEARCHED_PICTURES = 9


def plan_preparation(entries: Sequence[Entry], size: Size | None = None, detect: str = "auto") -> Preparation:
    """Decide from a sample of a set whether it holds photographs or ready crops, and the faces' size."""
    require_choice("detect", detect, DETECT_MODES)
    size = check_size(size)
    sized = [(entry, found) for entry in spread(entries, _SIZED_PICTURES) if (found := size_of(entry))]
    usual = _most_common([found for _, found in sized] or [PHOTO_CROP])
    large = [entry for entry, found in sized if not entry.is_crop and not is_thumbnail(found)]
    if detect == "always" or (detect == "auto" and len(large) > len(sized) / 2 and _are_photographs(large)):
        return Preparation(size or PHOTO_CROP, detect, None, photo_framing(size or PHOTO_CROP))
    shrink = min(1, LONGEST_SIDE / max(usual))
    plan = Preparation(size or (max(1, round(usual[0] * shrink)), max(1, round(usual[1] * shrink))), detect, usual)
    cropper = Cropper(plan)
    ready = [entry for entry, found in sized if cropper.needs_no_search(found, entry.is_crop)]
    if len(ready) < len(entries) and (len(ready) < len(sized) or len(entries) > _SIZED_PICTURES):
        crops = [crop.pixels for outcome in cropper(spread(ready, 100)) for crop in outcome.crops]
        return plan.with_framing(np.mean(crops, axis=0)) if crops else plan
    return plan


def _are_photographs(entries: Sequence[Entry]) -> bool:
    kinds = Counter(
        ordered_map(_kind, [entry.absolute(str(Path.cwd())) for entry in spread(entries, _SEARCHED_PICTURES)])
    )
    if not kinds["photograph"] and not kinds["crop"]:
        warn("No face was found in a sample of the pictures, so they are used whole.")
    return kinds["photograph"] > kinds["crop"]


def _kind(entry: Entry) -> str:
    try:
        with open_picture(entry.picture) as picture:
            image = picture.grey(DETECTION_SIDE)
    except PictureError:
        return "unknown"
    faces = find_faces(image)
    if not (faces and faces[0].is_certain):
        pose = fit_sketch(image)
        if pose.side > 0.9 * min(image.size) and resemblance(image, pose) >= LIKE_THE_SKETCH:
            return "crop"
    if not faces:
        return "unknown"
    return "photograph" if is_photograph(picture.size, faces[0].span) else "crop"


def _most_common(sizes: list[Size]) -> Size:
    """Of equally common sizes, the middle one."""
    tied = sorted(statistics.multimode(sizes), key=lambda size: (size[0] * size[1], size))
    return tied[len(tied) // 2]
