"""From a source to `Faces`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eigenfaces.arrays import Array, Size
from eigenfaces.blocks import allocate
from eigenfaces.errors import DataError, PictureError, counted, listed, warn
from eigenfaces.images.blank import are_blank
from eigenfaces.images.cropping import Crop, Cropper, Crowd, Photograph
from eigenfaces.images.faces import Faces, fingerprint
from eigenfaces.images.preparation import LONGEST_SIDE, Preparation
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.sources.entries import Entry, Listing, Skipped, people_among

NO_FACE = "no face found"
BLANK = "blank frame"
FIRST_FRAME = "only the first of several frames was used"
_LISTED_FAULTS = 20


def load_faces(source: FaceSource, **reading: Any) -> Faces:
    """Read pictures as grey faces of one size.

    Parameters
    ----------
    source : path, Faces, (m, h, w) array, or a list of pictures
        A path may be a picture, a folder, an archive, a manifest or a packed set.
    size : (width, height), "WxH" or None
        The faces' size, to which ready crops are resized whole. None is the most common one.
    stored_size : the same
        That of faces that are stored as vectors, if it is not `size`.
    detect : {"auto", "always", "never"}
        Whether to look for the face in each picture, or to use the picture whole. A model does as it was trained.
    detector : {"auto", "yunet", "cascade"}
        What finds the faces. "auto" is YuNet, which is downloaded once, or else the cascade.
    labels : str, m names or None
        A regular expression for the person in each path, or a name for each picture.
    encoding : str or None
        That of a manifest or a table of pixels. None finds it out.
    strict : bool
        Raise at an unreadable picture, rather than list it in `.skipped`.

    Returns
    -------
    Faces
    """
    warn_of_crowds(faces := read_source(source, Reading(**reading)))
    return faces


def read_source(source: FaceSource, reading: Reading, check: Callable[[int, Size], None] = lambda *_: None) -> Faces:
    """`load_faces` by this `reading`. `check` is told the pictures' number and size first, and may raise."""
    kept = source if isinstance(source, Faces) and _can_stay(source, reading) else None
    if kept is not None and reading.labels is None:
        check(len(kept), kept.size)
        return kept
    listing = reading.listing(source).for_learning()
    cropper = Cropper(kept.preparation) if kept and kept.preparation else reading.planned(listing)
    check(len(listing.entries), cropper.preparation.size)
    return read_faces(listing, cropper, reading.strict)


def read_like(source: FaceSource, reading: Reading, preparation: Preparation, mean_face: Array) -> Faces:
    """The faces in `source`, by this `reading`, cut to fit others that have that `preparation` and `mean_face`.

    What is skipped gets a warning.
    """
    listing = reading.listing(source, preparation).for_learning()
    warn_skipped(faces := read_faces(listing, reading.following(preparation, mean_face), reading.strict))
    return faces


def preparation_of(faces: Faces) -> Preparation:
    """How other pictures must be prepared to be compared with `faces`."""
    return faces.preparation or Preparation(faces.size, ready_size=faces.size)


def read_faces(listing: Listing, cropper: Cropper, strict: bool = False) -> Faces:
    """The main face of every usable picture in `listing`."""
    width, height = cropper.preparation.size
    images = allocate((len(listing.entries), height, width), np.uint8)
    kept: list[Entry] = []
    photographs: dict[bytes, Photograph] = {}
    skipped, crowds, animated, aligned = [], {}, [], 0
    cropper.sees_crowds = any(entry.label for entry in listing.entries)
    for outcome, entry in cropper.each(listing.entries):
        if outcome.error and strict:
            raise PictureError(entry.path, outcome.error)
        if not outcome.crops:
            skipped.append(Skipped(entry.path, outcome.error or NO_FACE))
            continue
        if len(outcome.crops) > 1:
            crowds[fingerprint(outcome.crops[0].pixels)] = Crowd.of(outcome)
        if outcome.has_more_frames:
            animated.append(entry.path)
        aligned += outcome.crops[0].pose is not None
        images[len(kept)] = outcome.crops[0].pixels
        origin = cropper.origin(outcome.crops[0], entry)
        if origin.pose or getattr(origin.picture, "ndim", 3) == 3:  # A grey array has nothing more to give.
            photographs[fingerprint(outcome.crops[0].pixels)] = origin
        kept.append(entry)
    if not kept:
        cause = f" {skipped[0].path}: {skipped[0].reason}." if skipped else ""
        raise DataError(f"There is no usable picture among the {len(skipped):,} given.{cause}")
    if animated:
        warn(f"Used only the first of several frames in {counted(len(animated), 'file')}: {listed(animated)}.")
    # A picture that was asked for by name stays, however dark.
    blank = are_blank(images[: len(kept)], [entry.path for entry in kept]) & np.array(
        [entry.gathered for entry in kept]
    )
    skipped += [Skipped(kept[index].path, BLANK) for index in np.flatnonzero(blank)]
    used = np.flatnonzero(~blank)
    for place in np.flatnonzero(used != np.arange(len(used))):
        images[place] = images[used[place]]
    faces = Faces(images[: len(used)], [kept[i].label for i in used], [kept[i].path for i in used])
    faces.skipped, faces.strays, faces.layout = skipped, listing.strays, listing.layout
    faces.preparation, faces.aligned, faces.photographs = cropper.preparation, aligned, photographs
    faces.crowds = crowds
    if aligned:  # Later photographs must be framed as these were.
        faces.preparation = replace(cropper.preparation, framing=cropper.framing)
    remaining = set(faces.labels)
    faces.lost_people = people_among(entry.label for entry in listing.entries if entry.label not in remaining)
    return faces


def faces_of(crops: Sequence[Crop], preparation: Preparation) -> Faces:
    """The `crops` that were cut out with this `preparation`, as faces of nobody."""
    faces = Faces(allocate((len(crops), *preparation.size[::-1]), np.uint8))
    np.stack([crop.pixels for crop in crops], out=faces.images)
    faces.photographs = {fingerprint(crop.pixels): crop.photograph for crop in crops if crop.photograph}
    faces.preparation, faces.aligned = preparation, sum(crop.pose is not None for crop in crops)
    return faces


def warn_of_crowds(faces: Faces) -> None:
    """Say which of the `faces` are only the main one in a picture of several."""
    pairs = zip(faces.paths, faces.fingerprints(), strict=True) if faces.crowds else ()
    if paths := [path for path, each in pairs if each in faces.crowds]:
        warn(f"Used only the main face in {counted(len(paths), 'picture')} with several faces: {listed(paths)}.")


def warn_skipped(faces: Faces) -> None:
    """Warn about each unreadable picture, up to a screenful, and about the other kinds in a line each."""
    for reason in (BLANK, NO_FACE):
        if paths := [path for path, why in faces.skipped if why == reason]:
            warn(f"Skipped {counted(len(paths), 'picture')} ({reason}): {listed(paths, 3)}.")
    unreadable = [skip for skip in faces.skipped if skip.reason not in (BLANK, NO_FACE)]
    for path, reason in unreadable[:_LISTED_FAULTS]:
        warn(f"Skipped {path}: {reason}.")
    if len(unreadable) > _LISTED_FAULTS:
        warn(
            f"Skipped {len(unreadable) - _LISTED_FAULTS:,} more unreadable pictures. "
            "`train --format json` lists them all."
        )
    if lost := faces.lost_people:
        warn(f"Left out {counted(len(lost), 'person', 'people')} with no usable picture: {', '.join(lost)}.")


def _can_stay(faces: Faces, reading: Reading) -> bool:
    is_ready = faces.preparation or (reading.detect in (None, "auto") and max(faces.size) <= LONGEST_SIDE)
    return bool(is_ready) and reading.size in (None, faces.size)
