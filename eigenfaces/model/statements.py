"""The first step of `enroll`: finding out which face each entry of the source is about.

An entry is a row of a manifest or a picture in a folder. Once its face has been found, it becomes a *statement*, such
as "the face at this spot is Ann" or "it is not Bob". `decisions.py` explains spots, and `enrolling.py` applies the
statements to the model.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from eigenfaces.errors import DataError, PictureError, warn
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Face, Faces, Origin
from eigenfaces.images.loading import NoUsablePictureError, read_faces, warn_skipped, warn_unreadable
from eigenfaces.images.matching import same_faces
from eigenfaces.images.reading import Plan
from eigenfaces.model.decisions import Spots, spot_of
from eigenfaces.sources.entries import Entry, Listing, Skipped
from eigenfaces.sources.remarks import Remarks


class Statement(NamedTuple):
    """What one row, or one picture in a folder, says about one face."""

    path: str
    label: str | None
    remarks: Remarks
    spot: Origin
    in_model: tuple[int, ...] = ()  # the face's positions among the model's faces; empty if it is not in the model
    in_new: int | None = None  # its position among the new faces that `statements_in` returns, if it is one of them
    tag: str = ""  # the name in the face tag that has chosen the face, if one has


def statements_in(
    listing: Listing, known: Faces, cropper: Cropper, choose: Callable[[Faces], Faces], strict: bool = False
) -> tuple[list[Statement], Faces | None]:
    """The statements in a `listing`, and the new faces: those that have a name and had to be read from their pictures.

    `known` holds the model's faces. `choose` picks the face that is meant in each picture of several people.
    """
    records = known.records()
    spots = list(map(spot_of, records))
    known_spots = Spots(spots)
    # Faces from format 3 or earlier can only be recognised by their pixels.
    has_old_faces = bool(cropper.preparation.framing) and any(face.origin == Origin() for face in records)
    statements, to_read = [], []
    for entry in listing.entries:
        spot = _written_spot(entry)
        places = known_spots.at(spot) if spot else []
        if spot and (places or not (entry.label or has_old_faces)):  # The picture is not needed, and may be gone.
            statements.append(Statement(entry.path, entry.label, entry.remarks, spot, tuple(places)))
        else:
            to_read.append(entry)
    named = [entry for entry in to_read if entry.label]
    unnamed = [entry for entry in to_read if not entry.label]

    def located_in_model(some: list[Statement], faces: Faces) -> list[Statement]:
        """Fill in `in_model` for `some` statements, by comparing their `faces` with the model's."""
        rows = zip(some, same_faces(faces, known), strict=True)
        return [each._replace(in_model=tuple(known_spots.at(spots[at]))) if at >= 0 else each for each, at in rows]

    if found := faces_meant(unnamed, cropper, strict):
        corrections = [Statement(entry.path, None, entry.remarks, spot_of(face)) for entry, face in found]
        statements += located_in_model(corrections, cropper.faces_of([face for _, face in found]))
    if not named:
        return statements, None
    try:
        new = read_faces(Plan(replace(listing, entries=named), cropper), strict)
        warn_skipped(new)
    except DataError as error:
        if strict or not statements:
            raise
        # No new face could be read, but the other statements can still be applied.
        if isinstance(error, NoUsablePictureError):  # Its message would not count the faces that are in the model.
            warn_unreadable(error.skipped, "`eigenfaces identify`")
        else:
            warn(str(error))
        return statements, None
    crowded = {face.path for face in new.records() if face.others}
    new = choose(new)
    return statements + located_in_model(_about(new, named, crowded), new), new


def faces_meant(entries: Sequence[Entry], cropper: Cropper, strict: bool = False) -> list[tuple[Entry, Face]]:
    """Pair each of the `entries` with the face in its box or, if it has no box, with every face in its picture."""
    found, skipped = [], []
    for scan in replace(cropper, embeds=False, colour=False).each(entries) if entries else ():
        if scan.error and strict:
            raise PictureError(scan.entry.path, scan.error)
        found += [(scan.entry, face) for face in scan.faces]
        if scan.error or (scan.problem and scan.entry.box):
            skipped.append(Skipped(scan.entry.path, scan.problem))
    warn_unreadable(skipped, "`eigenfaces identify`")
    return found


def spots_meant(entries: Sequence[Entry], cropper: Cropper) -> list[tuple[Entry, Origin]]:
    """Like `faces_meant`, but it returns spots. A picture is not read if its entry already gives the spot."""
    written = [(entry, spot) for entry in entries if (spot := _written_spot(entry))]
    found = faces_meant([entry for entry in entries if not _written_spot(entry)], cropper)
    return written + [(entry, spot_of(face)) for entry, face in found]


def _written_spot(entry: Entry) -> Origin | None:
    """The spot that an `entry` gives by its box and its picture's digest, as the naming page's rows do."""
    remarks = entry.remarks
    return Origin("", remarks.digest, entry.box, pixels=remarks.pixels) if entry.box and remarks.digest else None


def _about(faces: Faces, entries: Sequence[Entry], crowded: set[str]) -> list[Statement]:
    """The statements about the `faces` that were read from these `entries`.

    `crowded` holds the paths of the pictures that show several faces.
    """
    by_face: dict[tuple[object, ...], Remarks] = {}
    for entry in entries:
        # Without a box, we may have chosen the wrong one of several faces, so the name must not replace another.
        is_unsure = entry.path in crowded and not entry.box and entry.remarks.named_by == "user"
        remarks = entry.remarks._replace(named_by="unsure") if is_unsure else entry.remarks
        by_face[entry.path, entry.label, entry.box] = remarks
    statements = []
    for place, face in enumerate(faces.records()):
        without_box = by_face.get((face.path, face.label, None), Remarks())
        remarks = by_face.get((face.path, face.label, face.origin.box), without_box)
        statements.append(Statement(face.path, face.label, remarks, spot_of(face), in_new=place, tag=face.origin.tag))
    return statements
