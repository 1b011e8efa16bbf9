"""Finding the face that each row of a list of names is about, and where the model holds that face."""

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
    held: tuple[int, ...] = ()  # the face's places in the model
    read: int | None = None  # its place among the named faces that were read
    tag: str = ""  # the name in the face tag that has chosen the face, if one has


def statements_in(
    listing: Listing, known: Faces, cropper: Cropper, choose: Callable[[Faces], Faces], strict: bool = False
) -> tuple[list[Statement], Faces | None]:
    """The statements in a `listing` about faces that may be `known`, and the named faces that had to be read.

    `choose` picks the face that is meant in each picture of several people.
    """
    records = known.records()
    spots = list(map(spot_of, records))
    held, statements, to_read = Spots(spots), [], []
    # Faces from format 3 or earlier can only be recognised by their pixels.
    has_old_faces = bool(cropper.preparation.framing) and any(face.origin == Origin() for face in records)
    for entry in listing.entries:
        spot = _written_spot(entry)
        places = held.at(spot) if spot else []
        if spot and (places or not (entry.label or has_old_faces)):  # The picture is not needed, and may be gone.
            statements.append(Statement(entry.path, entry.label, entry.remarks, spot, tuple(places)))
        else:
            to_read.append(entry)
    named, unnamed = [each for each in to_read if each.label], [each for each in to_read if not each.label]

    def with_places(some: list[Statement], faces: Faces) -> list[Statement]:
        rows = zip(some, same_faces(faces, known), strict=True)
        return [each._replace(held=tuple(held.at(spots[at]))) if at >= 0 else each for each, at in rows]

    if found := faces_meant(unnamed, cropper, strict):
        about = [Statement(entry.path, None, entry.remarks, spot_of(face)) for entry, face in found]
        statements += with_places(about, cropper.faces_of([face for _, face in found]))
    if not named:
        return statements, None
    try:
        warn_skipped(new := read_faces(Plan(replace(listing, entries=named), cropper), strict))
    except DataError as error:
        if strict or not statements:
            raise
        # The corrections can be made all the same.
        if isinstance(error, NoUsablePictureError):  # Its count would leave out the faces that the model holds.
            warn_unreadable(error.skipped, "`eigenfaces identify`")
        else:
            warn(str(error))
        return statements, None
    crowded = {face.path for face in new.records() if face.others}
    return statements + with_places(_about(new := choose(new), named, crowded), new), new


def faces_meant(entries: Sequence[Entry], cropper: Cropper, strict: bool = False) -> list[tuple[Entry, Face]]:
    """The face in the box of each of the `entries`, or else all the faces in its picture, with that entry."""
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
    """Like `faces_meant`, but it gives spots, and reads no picture for an entry that identifies its face itself."""
    written = [(entry, spot) for entry in entries if (spot := _written_spot(entry))]
    found = faces_meant([entry for entry in entries if not _written_spot(entry)], cropper)
    return written + [(entry, spot_of(face)) for entry, face in found]


def _written_spot(entry: Entry) -> Origin | None:
    """The spot that an `entry` gives by its box and its picture's digest, as the naming page's rows do."""
    remarks = entry.remarks
    return Origin("", remarks.digest, entry.box, pixels=remarks.pixels) if entry.box and remarks.digest else None


def _about(faces: Faces, entries: Sequence[Entry], crowded: set[str]) -> list[Statement]:
    """The statements about the `faces` that were read from these `entries`. Some paths show a `crowded` picture."""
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
        statements.append(Statement(face.path, face.label, remarks, spot_of(face), read=place, tag=face.origin.tag))
    return statements
