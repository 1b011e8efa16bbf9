"""From a source to `Faces`: reading every picture, and leaving out those that cannot be used."""

import os
import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from eigenfaces.arrays import Array, BoolArray, Grey
from eigenfaces.blocks import allocate, spans
from eigenfaces.errors import DataError, PictureError, counted, listed, warn
from eigenfaces.images.cropping import MISSED_TAG, NO_FACE
from eigenfaces.images.faces import Face, Faces
from eigenfaces.images.matching import edge_sketches
from eigenfaces.images.preparation import LONGEST_SIDE, Preparation
from eigenfaces.images.reading import FaceSource, Plan, Reading
from eigenfaces.sources.entries import Skipped, people_among

BLANK = "blank frame"
_LISTED_FAULTS = 20
_FLAT_RANGE = 12  # grey levels; so little contrast looks blank on a screen
_NEIGHBOURS = 32  # pictures on each side in the listing, which usually include others of the same person
# Correlation of edges. The darkest faces of Extended Yale B reach 0.51 to 0.80, noise 0.1, and a vignetted wall 0.47.
_SHOWS_A_FACE = 0.5


class NoUsablePictureError(DataError):
    """All the pictures had to be `skipped`."""

    def __init__(self, skipped: list[Skipped]) -> None:
        super().__init__(skipped)
        self.skipped = skipped

    def __str__(self) -> str:
        cause = "".join(f" {path}: {reason}." for path, reason in self.skipped[:1])
        return f"There is no usable picture among the {len(self.skipped):,} given.{cause}"


def load_faces(source: FaceSource, **reading: Any) -> Faces:
    """Read pictures as grey faces of one size.

    Parameters
    ----------
    source : path, Faces, (m, h, w) array, or a list of pictures
        A path may be a picture, a folder, an archive, a manifest, or a .mat or .npz file of faces.
    size : (width, height), "WxH" or None
        The faces' size, to which cropped faces are stretched. None means the most common size.
    stored_size : (width, height), "WxH" or None
        The size of faces that are stored as rows of pixels, if it differs from `size`.
    detect : {"auto", "always", "never"}
        Whether to look for the face in each picture, or to use the picture whole. A model has its own default.
    detector : {"auto", "yunet", "cascade"}
        The face detector. "auto" is YuNet, which is downloaded once, or the cascade if YuNet is not available.
    min_face : number or None
        The width, in pixels, of the smallest face to look for. None means about 1% of the picture's long side.
    labels : str, m names or None
        A regular expression for the person in each path, or a name for each picture.
    encoding : str or None
        The character encoding of a manifest or a table of pixels. None detects it.
    index : path or None
        A file that remembers the faces in each picture, so that none is searched twice. It is created if necessary.
    library : path or None
        The folder that holds the pictures of a manifest, if they have been moved since it was written.
    strict : bool
        Raise an error for an unreadable picture, instead of listing it in `.skipped`.

    Returns
    -------
    Faces
    """
    options = Reading(**reading)
    if (faces := as_they_are(source, options)) is None:
        faces = read_faces(plan_for(source, options, checks_labels=True), options.strict)
    warn_of_crowds(faces)
    return faces


def as_they_are(source: FaceSource, reading: Reading) -> Faces | None:
    """The `source`, if it is a set of `Faces` whose crops and labels this `reading` would not change."""
    if not (isinstance(source, Faces) and _keeps_its_crops(source, reading) and reading.labels is None):
        return None
    if reading.detector not in ("auto", source.detector):
        (source := copy(source)).detector = reading.detector
    return source


def plan_for(source: FaceSource, reading: Reading, **options: Any) -> Plan:
    """How to read a `source` that has no other faces to fit in with. The `options` are those of `Cropper`."""
    listing = reading.listing(source)
    listing = listing if options.get("every_face") else reading.tagged(listing).for_learning()
    if isinstance(source, Faces) and source.preparation and _keeps_its_crops(source, reading):
        return Plan(listing, reading.cropper(source.preparation, **options))
    return reading.plan(listing, **options)


def read_like(
    source: FaceSource, reading: Reading, preparation: Preparation, mean_face: Array, **options: Any
) -> Faces:
    """The faces in `source`, cropped to fit others that have this `preparation` and `mean_face`.

    The `options` are those of `Cropper`. Any picture that is skipped gets a warning.
    """
    listing = reading.listing(source, preparation).for_learning()
    cropper = reading.following(preparation, mean_face, checks_labels=True, **options)
    warn_skipped(faces := read_faces(Plan(listing, cropper), reading.strict))
    return faces


def read_faces(plan: Plan, strict: bool = False) -> Faces:
    """The main face of every usable picture in a `plan`. With `strict`, an unreadable picture is an error."""
    listing, cropper = plan.listing, plan.cropper
    # A large set may not fit in memory, so each crop goes straight into an array that can be on disk.
    images = allocate((len(listing.entries), *cropper.preparation.size[::-1]), np.uint8)
    has_wholes = cropper.adds_whole and plan.is_of_photographs
    wholes = allocate((*images.shape, *[3] * cropper.colour) if has_wholes else (0,), np.uint8)
    records: list[Face] = []
    skipped, animated, was_gathered, aligned = [], [], [], 0
    for scan in plan.scans():
        if scan.error and strict:
            raise PictureError(scan.entry.path, scan.error)
        if scan.problem:
            skipped.append(Skipped(scan.entry.path, scan.problem))
            continue
        if scan.has_more_frames:
            animated.append(scan.entry.path)
        face, *others = scan.faces
        aligned += face.is_in_photograph and scan.entry.face is None
        images[len(records)] = face.crop
        if face.whole is not None and face.whole.shape == wholes.shape[1:]:
            wholes[len(records)] = face.whole
            face = face._replace(whole=wholes[len(records)])
        has_more_to_give = face.is_in_photograph or getattr(face.picture, "ndim", 3) == 3  # A grey array has not.
        picture = face.picture if has_more_to_give else None
        records.append(face._replace(crop=images[len(records)], picture=picture, others=tuple(others) or face.others))
        was_gathered.append(scan.entry.gathered)
    if not records:
        raise NoUsablePictureError(skipped)
    if animated:
        warn(f"Used only the first of several frames in {counted(len(animated), 'file')}: {listed(animated)}.")
    # A picture that was asked for by name is used, however dark it is.
    blank = are_blank(images[: len(records)], [face.path for face in records]) & was_gathered
    skipped += [Skipped(records[index].path, BLANK) for index in np.flatnonzero(blank)]
    used = np.flatnonzero(~blank)
    for place in np.flatnonzero(used != np.arange(len(used))):
        images[place] = images[used[place]]
    records = [records[index] for index in used]
    faces = Faces(images[: len(used)], [face.label for face in records], [face.path for face in records])
    faces.attach(records)
    faces.skipped, faces.strays, faces.layout, faces.aligned = skipped, listing.other_files, listing.layout, aligned
    faces.preparation, faces.detector = cropper.preparation, cropper.detector
    if aligned:  # Later photographs must be framed as these were.
        faces.preparation = replace(cropper.preparation, framing=cropper.framing)
    remaining = set(faces.labels)
    faces.lost_people = people_among(entry.label for entry in listing.entries if entry.label not in remaining)
    return faces


def warn_of_crowds(faces: Faces) -> None:
    """Warn about the `faces` that came from pictures of several people."""
    if paths := [face.path for face in faces.records() if face.others] if faces.aligned else []:
        warn(f"Used only the main face in {counted(len(paths), 'picture')} with several faces: {listed(paths)}.")


def warn_skipped(faces: Faces) -> None:
    """Warn about the pictures that were skipped: each unreadable one, up to a screenful, and the others in a line."""
    for reason in (BLANK, NO_FACE):
        if paths := [path for path, why in faces.skipped if why == reason]:
            warn(f"Skipped {counted(len(paths), 'picture')} ({reason}): {listed(paths, 3)}.")
    start, end = MISSED_TAG.split("{}")
    missed = [skip for skip in faces.skipped if skip.reason.startswith(start)]
    if places := [f"{why.removeprefix(start).removesuffix(end)} in {path}" for path, why in missed]:
        warn(
            f"Skipped {counted(len(missed), 'face tag')} in which no face was found: {listed(places, _LISTED_FAULTS)}."
        )
    unreadable = [
        skip for skip in faces.skipped if not skip.reason.startswith((BLANK, start)) and skip.reason != NO_FACE
    ]
    warn_unreadable(unreadable, "`train --format json`")
    if lost := faces.lost_people:
        warn(f"Left out {counted(len(lost), 'person', 'people')} with no usable picture: {', '.join(lost)}.")


def warn_unreadable(unreadable: Sequence[Skipped], command: str) -> None:
    """Warn about each `unreadable` picture, up to a screenful. If there are more, name a `command` that lists them."""
    for path, reason in unreadable[:_LISTED_FAULTS]:
        warn(f"Skipped {path}: {reason}.")
    if len(unreadable) > _LISTED_FAULTS:
        warn(f"Skipped {len(unreadable) - _LISTED_FAULTS:,} more unreadable pictures. {command} lists them all.")


def _keeps_its_crops(faces: Faces, reading: Reading) -> bool:
    is_ready = faces.preparation or (reading.detect in (None, "auto") and max(faces.size) <= LONGEST_SIDE)
    return bool(is_ready) and reading.size in (None, faces.size)


def are_blank(images: Grey, paths: Sequence[str]) -> BoolArray:
    """Which of the (m, h, w) `images`, read from these `paths`, are blank.

    A frame is suspect if it is nearly one grey all over, in a set where that is unusual. It is still kept if it
    belongs with the pictures around it: its file is named in the same way, and its faint edges are like theirs.
    """
    ranges = np.concatenate([_grey_range(images[part]) for part in spans(len(images), 1024)])
    is_flat = (ranges <= _FLAT_RANGE) & (ranges < np.median(ranges) / 8)
    is_blank = is_flat.copy()
    for index in np.flatnonzero(is_flat).tolist():
        nearby = range(max(0, index - _NEIGHBOURS), min(len(images), index + _NEIGHBOURS + 1))
        pattern = _name_pattern(paths[index])
        if alike := [at for at in nearby if not is_flat[at] and _name_pattern(paths[at]) == pattern]:
            sketches = edge_sketches(images[[index, *alike]])
            is_blank[index] = (sketches[1:] @ sketches[0]).max() < _SHOWS_A_FACE
    return is_blank


def _grey_range(images: Grey) -> Array:
    """The (m,) differences between light and dark, leaving out the most extreme 1% of pixels at each end."""
    step = 1 + max(images.shape[1:]) // 32
    pixels = np.sort(images[:, ::step, ::step].reshape(len(images), -1), kind="stable")
    outliers = pixels.shape[1] // 100
    return pixels[:, -1 - outliers] - pixels[:, outliers]


def _name_pattern(path: str) -> str:
    """The shape of a file name, which is "a_0.a" for both Ann_1.jpg and Bob_27.png."""
    return re.sub(r"[+-]?\d+", "0", re.sub(r"[^\W\d_]+", "a", os.path.basename(path)))
