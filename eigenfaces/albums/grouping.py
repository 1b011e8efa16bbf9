"""`group`: every face in an album, and which of them are one person."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eigenfaces.albums.clustering import cluster
from eigenfaces.arrays import BoolArray, Grey, IntArray
from eigenfaces.blocks import allocate, ordered_map, spans
from eigenfaces.detection.cascade import shows_a_face
from eigenfaces.detection.geometry import Box, Pose
from eigenfaces.errors import OptionError
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import FIRST_FRAME, NO_FACE, FaceSource, as_listing
from eigenfaces.images.planning import plan_cropping
from eigenfaces.model import FaceModel
from eigenfaces.model.background import BackgroundSource, Origin, origin_of
from eigenfaces.recognition.strangers import PLAIN
from eigenfaces.recognition.strangers.face_test import FaceTest
from eigenfaces.recognition.strangers.rule import all_signatures
from eigenfaces.sources.entries import Entry

# A group takes a name if the model gives it to this share of the group's faces, and hardly any other name.
_NAMED_SHARE = 0.3
_AGREEING_SHARE = 0.8
_SAMPLED_CROPS = 20
_FACES_AT_ONCE = 256


@dataclass(frozen=True)
class Grouped:
    """One face, or a picture without any. `group` counts from 1, largest first, and is None for a lone face."""

    path: str
    box: Box | None = None
    group: int | None = None
    note: str | None = None
    name: str | None = None  # from a model
    crop: Grey | None = field(default=None, repr=False, compare=False)
    entry: Entry | None = field(default=None, repr=False, compare=False)
    pose: Pose | None = field(default=None, repr=False, compare=False)  # only in a photograph of several people
    is_error: bool = False


def group(
    source: FaceSource,
    *,
    model: FaceModel | None = None,
    background: BackgroundSource | None = None,
    detect: str = "auto",
    detector: str = "auto",
    encoding: str | None = None,
) -> list[Grouped]:
    """Put the faces of each person together. Names in the paths play no part.

    Parameters
    ----------
    source : any source
    model : FaceModel or None
        The groups of its people take their names. If it has a background, that is used too.
    background : source, FaceModel, a model's path, or None
        Other people, whose face space finds far more of each person in unposed photographs.
    detect, detector, encoding
        As in `load_faces`.

    Returns
    -------
    list of Grouped
        A row for each face, in the order of the pictures. `save_groups` writes them as folders.

    Examples
    --------
    >>> from eigenfaces import sample_faces
    >>> [face.group for face in group(sample_faces(1, 3).images)]
    [1, 1, 1]
    """
    if model is not None and background is not None:
        raise OptionError("Give --model or --background. To have both, train the model with that background.")
    origin = origin_of(model if model and model.info()["background"] is not None else background)
    entries = as_listing(source, encoding=encoding, keep_going=True).entries
    cropper = model.cropper(detect=None if detect == "auto" else detect, detector=detector) if model else None
    cropper = cropper or origin.cropper(None, detect, detector) or plan_cropping(entries, None, detect, detector)
    cropper.every_face = True
    rows, places, faces = _every_face(entries, cropper)
    if not len(faces):
        return rows
    # In the order of their content, so that the order of the files plays no part, and each only once.
    _, distinct, copy_of = np.unique(np.array(faces.fingerprints()), return_index=True, return_inverse=True)
    groups = _groups(faces, distinct, origin, detector, encoding)[copy_of]
    names = _names(model, faces, groups) if model else {}
    numbers = _numbers(groups, names)
    for place, label, crop in zip(places, groups.tolist(), faces.images, strict=True):
        if label < 0:
            rows[place] = replace(rows[place], note=NO_FACE)
        else:
            number = numbers.get(label)
            note = rows[place].note or (None if number else "like nobody else")
            rows[place] = replace(rows[place], group=number, name=names.get(label), note=note, crop=crop)
    return rows


def _every_face(entries: list[Entry], cropper: Cropper) -> tuple[list[Grouped], list[int], Faces]:
    """A row for each face or faceless picture, the places of the faces among those rows, and the faces."""
    rows: list[Grouped] = []
    places, crops = [], []
    for outcome, entry in cropper.each(entries):
        if not outcome.crops:
            rows.append(Grouped(entry.path, note=outcome.error or NO_FACE, entry=entry, is_error=bool(outcome.error)))
        for crop in outcome.crops:
            note = FIRST_FRAME if outcome.has_more_frames else None
            places.append(len(rows))
            crops.append(crop.pixels)
            rows.append(
                Grouped(entry.path, crop.box, note=note, entry=entry, pose=crop.pose if outcome.crops[1:] else None)
            )
    images = allocate((len(crops), *cropper.preparation.size[::-1]), np.uint8)
    while crops:  # One at a time, so that they are never held twice.
        images[len(crops) - 1] = crops[-1]
        crops.pop()
    faces = Faces(images)
    faces.preparation, faces.aligned = cropper.preparation, sum(rows[place].box is not None for place in places)
    return rows, places, faces


def _groups(faces: Faces, distinct: IntArray, origin: Origin, detector: str, encoding: str | None) -> IntArray:
    """A label for each of the `distinct` ones among the `faces`, or −1 for what is no face."""
    recipe = origin.recipe(None)
    origin.meet(faces, [recipe], detector, encoding)
    background = origin.space(recipe)
    is_face = _are_faces(faces, distinct) if faces.aligned < len(faces) else np.ones(len(distinct), bool)
    coordinates = None
    if background:
        coordinates = background.projection.over(recipe.features.rows(faces.images), "Projecting")[distinct[is_face]]
    labels = np.full(len(distinct), -1)
    labels[is_face] = cluster(all_signatures(PLAIN.rows(faces.images))[distinct[is_face]], coordinates)
    return labels


def _are_faces(faces: Faces, chosen: IntArray) -> BoolArray:
    """No detector has seen the ready crops. They are faces if they are like those that the cascade accepts."""
    sample = [index for index in chosen[:_SAMPLED_CROPS] if shows_a_face(faces.images[index])]
    is_mostly_faces = len(sample) >= max(2, len(chosen[:_SAMPLED_CROPS]) / 4)
    typical = faces.images[chosen[:_FACES_AT_ONCE] if len(sample) > _SAMPLED_CROPS / 2 else sample]
    test = FaceTest.fit(PLAIN(typical), np.full(len(typical), -1)) if is_mostly_faces else None

    def check(part: slice) -> BoolArray:
        crops = faces.images[chosen[part]]
        passes = test.passes(PLAIN(crops)) if test else np.zeros(len(crops), bool)
        return np.array([passed or shows_a_face(crop) for passed, crop in zip(passes, crops, strict=True)])

    return np.concatenate(list(ordered_map(check, spans(len(chosen), _FACES_AT_ONCE), "Checking")))


def _names(model: FaceModel, faces: Faces, groups: IntArray) -> dict[int, str]:
    """The name that `model` gives to each of the (m,) `groups` of `faces`, where it gives one."""
    votes: defaultdict[int, Counter[Any]] = defaultdict(Counter)
    for label, answers in zip(groups.tolist(), model.identify_each(faces, detect="never"), strict=True):
        votes[label][answers[0].name] += 1
    names = {}
    for label, counts in votes.items():
        size, _ = counts.total(), counts.pop(None, 0)
        for name, count in counts.most_common(1):
            if label >= 0 and count >= max(_NAMED_SHARE * size, _AGREEING_SHARE * counts.total()):
                names[label] = name
    return names


def _numbers(groups: IntArray, names: dict[int, str]) -> dict[int, int]:
    """The number of each label in `groups`, the largest first. Those with one name become one group."""
    sizes: Counter[int | str] = Counter()
    for label, size in sorted(Counter(groups[groups >= 0].tolist()).items()):
        sizes[names.get(label, label)] += size
    kept = [key for key, size in sizes.most_common() if size > 1 or isinstance(key, str)]
    numbers = {key: number for number, key in enumerate(kept, 1)}
    return {label: numbers[key] for label in set(groups.tolist()) if (key := names.get(label, label)) in numbers}
