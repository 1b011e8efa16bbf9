"""`find`: searching a collection for one face, or for people whom a model knows."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eigenfaces.detection.geometry import Box
from eigenfaces.errors import DataError, OptionError, PictureError, ResourceError, counted, listed, warn
from eigenfaces.images.cropping import NO_FACE
from eigenfaces.images.faces import Face, Faces
from eigenfaces.images.loading import warn_unreadable
from eigenfaces.images.preparation import PHOTO_CROP, Preparation, photo_framing
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.model import FaceModel
from eigenfaces.model.training import train_contents
from eigenfaces.networks.pretrained import SFace
from eigenfaces.recognition import FOR_PHOTOGRAPHS
from eigenfaces.recognition.recipe import Recipe, checked_rate, describe_in
from eigenfaces.recognition.subspaces import NOBODY
from eigenfaces.shell import quoted
from eigenfaces.sources.entries import Skipped, clean_name, spelt_as
from eigenfaces.sources.manifests import parse_box
from eigenfaces.sources.opening import PictureLike

_WANTED = "the wanted face"  # its name in the model that is made of it
_LISTED_BOXES = 20  # enough for a class or a team
_SMALLEST_CLEAR_FACE = 32  # pixels. SFace recognises nearly all sharp faces of this width, and few at half of it.


@dataclass(frozen=True)
class Found:
    """One face that `find` was looking for."""

    path: str
    box: Box | None  # None if the whole picture is the face
    similarity: float  # the `score` that `identify` would give. With sface, it is a cosine.
    name: str | None = None
    face: Face | None = field(default=None, repr=False, compare=False)


class Matches(list[Found]):
    """A list of the faces that were found, which also says how much was searched."""

    def __init__(self) -> None:
        super().__init__()
        self.pictures = self.faces = 0
        self.skipped: list[Skipped] = []  # the pictures that could not be read


def find(
    source: FaceSource,
    *,
    face: PictureLike | None = None,
    box: Box | str | None = None,
    name: str | None = None,
    model: FaceModel | None = None,
    person: str | Iterable[str] = (),
    false_match_rate: float | None = None,
    **reading: Any,
) -> Matches:
    """Find the pictures in a `source` that show a `face`, or a `person` whom a `model` knows.

    Parameters
    ----------
    source : any source
        The pictures to search. Every face in them is compared, and names in the paths are ignored.
    face : picture or None
        A photograph or a cropped face. It is compared by the method "sface", and needs no model.
    box : (left, top, width, height) or None
        Which face is meant, if that picture has several. None means the main one.
    name : str or None
        The name to put in the rows that are found for the `face`.
    model : FaceModel or None
    person : str, or several
        The name of somebody in the `model`. With several names, a picture must show all of these people.
    false_match_rate : float or None
        The share of strangers' faces that may be found by mistake. None means 0.01, or the model's own.
    **reading
        As in `load_faces`.

    Returns
    -------
    list of Found
        A row for each picture and person, with the best picture first. A picture of several people is ranked by the
        least similar of them. The list's attribute `skipped` has the pictures that could not be read.

    Examples
    --------
    >>> from eigenfaces import sample_faces
    >>> known, others = sample_faces(people=10, pictures=5).split("first:4")
    >>> [row.name for row in find(others, model=FaceModel.train(known), person="synthetic-01")]
    ['synthetic-01']
    """
    people = [person] if isinstance(person, str) else list(person)
    if false_match_rate is not None:
        checked_rate(false_match_rate)
    if face is not None and model is None and not people:
        box = None if box is None else parse_box(box)
        options = replace(Reading(**reading).for_others(), index=None)  # The picture is no part of the collection.
        model, names = _model_of(face, box, options), {_WANTED: clean_name(name)}
    elif face is None and model is not None and people:
        if box is not None or name is not None:
            raise OptionError("--box and --name only work together with --face.")
        names = {known: known for known in (_as_known(each, model.people) for each in people)}
    else:
        raise OptionError("Say whom to find: give either --face PICTURE, or --model MODEL with --person NAME.")

    matches, listing = Matches(), model.listing(source, keep_going=True, **reading)
    best: defaultdict[str, dict[str, Found]] = defaultdict(dict)  # by picture, and then by person
    for answers in model.identify_each(listing, all_faces=True, false_match_rate=false_match_rate, **reading):
        for answer in answers:
            matches.faces += answer.status in ("match", "unknown")
            if answer.status == "error":
                matches.skipped.append(Skipped(answer.path, answer.note or ""))
            elif answer.name in names and answer.score is not None:
                row = Found(answer.path, answer.box, answer.score, names[answer.name], answer.face)
                # A picture that is listed twice still gets one row for each person.
                if row.similarity > best[row.path].setdefault(answer.name, row).similarity:
                    best[row.path][answer.name] = row
    # A face is recognised as one person only, so the people in a picture are always different faces.
    complete = [[rows[each] for each in names] for rows in best.values() if len(rows) == len(names)]
    for rows in sorted(complete, key=lambda rows: -min(row.similarity for row in rows)):
        matches += rows
    matches.pictures = len({entry.path for entry in listing.entries} - {path for path, _ in matches.skipped})
    warn_unreadable(matches.skipped, "`eigenfaces identify`")
    return matches


def _as_known(name: str, people: Sequence[str]) -> str:
    """The one of a model's `people` whom a `name` means. Letter case matters only if it tells two of them apart."""
    if (wanted := spelt_as(clean_name(name) or "", people)) in people:
        return wanted
    if not people:
        raise DataError("The model knows no names. Search with --face PICTURE instead, or train it on named pictures.")
    containing = [each for each in people if wanted and wanted.casefold() in each.casefold()]
    similar = containing or difflib.get_close_matches(wanted, people)
    hint = f"Did you mean {' or '.join(similar[:3])}?" if similar else f"It knows {listed(people)}."
    raise DataError(f"The model does not know {name!r}. {hint} Give one --person for each name.")


def _model_of(picture: PictureLike, box: Box | None, reading: Reading) -> FaceModel:
    """A model that knows only the face in a `picture`, so that strangers are rejected by the usual rule."""
    try:
        SFace(download=reading.detector != "cascade")  # That option promises to stay offline.
    except ResourceError as error:
        raise ResourceError(
            f"{error} --face needs that network. --person works without it, if the model has the method gabor."
        ) from error
    recipe, faces = Recipe(FOR_PHOTOGRAPHS), _face_in(picture, box, reading)
    signatures = describe_in(None, recipe, faces).signatures
    if not recipe.steps.strangers.face_test(signatures, np.array([NOBODY]))(signatures, faces).all():
        raise _no_face(faces.paths[0], box)
    if (
        pose := (face := faces.records()[0]).origin.pose or face.pose_in_crop
    ) is None or pose.side < _SMALLEST_CLEAR_FACE:
        warn(
            f"The face in {faces.paths[0]} is {'very small' if pose else 'unclear or tightly cropped'}, so the search "
            "will make more mistakes than usual. A sharp picture of the whole head works best."
        )
    return FaceModel(train_contents(faces, recipe))


def _face_in(picture: PictureLike, box: Box | None, reading: Reading) -> Faces:
    """The main face in a `picture`, or the one in the `box`. It is cut out just as the faces in the collection are."""
    entries = reading.listing(picture).entries
    if len(entries) != 1:
        raise DataError(
            f"--face takes one picture, but was given {len(entries):,}. To search with several pictures of a person, "
            "train a model on them, and use --model and --person."
        )
    entry = entries[0]._replace(label=_WANTED, box=box or entries[0].box)
    preparation = Preparation(PHOTO_CROP, framing=photo_framing(PHOTO_CROP), in_colour=True)
    cropper = reading.cropper(preparation, every_face=True, embeds=True, aligns_exactly=False)
    [scan] = cropper([entry])
    if not scan.faces:
        raise PictureError(entry.path, scan.error) if scan.error else _no_face(entry.path, box)
    main, *others = [quoted(" ".join(map(str, each.origin.box or ()))) for each in scan.faces]
    if others:
        warn(
            f"{entry.path} shows {counted(len(scan.faces), 'face')}. The main one is used, whose box is {main}. "
            f"To search for another, add one of these: {listed([f'--box {each}' for each in others], _LISTED_BOXES)}."
        )
    return cropper.faces_of(scan.faces[:1])


def _no_face(path: str, box: Box | None) -> PictureError:
    where = " in that --box" if box else ""
    return PictureError(path, f"{NO_FACE}{where}. Give --face a picture in which the face is clear")
