"""Which of the faces in a picture of several people is the person whom it is filed under."""

from collections import defaultdict

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.errors import DataError, counted, listed, warn
from eigenfaces.images.cropping import Crop
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import faces_of, preparation_of
from eigenfaces.recognition.describing import describe_in
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.strangers.peers import as_units
from eigenfaces.sources.entries import Skipped

IN_DOUBT = "several faces, and it is not clear which one is this person's"
_COMPARED_PICTURES = 8  # of each person
_CLEAR_LEAD = 0.8  # of the next face's distance, at the most; set by hand. In `lfw62p-train`, 41 of 42 are under 0.5.


def with_own_faces(
    faces: Faces, recipe: Recipe, known: Recogniser | None = None, people: list[str] | None = None
) -> Faces:
    """The `faces`, with each picture of several giving the face that is like its person's other pictures.

    They are compared as `recipe` does, also with those that are `known` of these `people`. Where that leaves doubt,
    a main face that stands out stays, and any other picture is skipped.
    """
    crowds = [faces.crowds.get(each) for each in faces.fingerprints()] if faces.crowds else []
    crowded: defaultdict[str, list[int]] = defaultdict(list)
    for index, (crowd, label) in enumerate(zip(crowds, faces.labels, strict=False)):
        if crowd and label is not None:
            crowded[label].append(index)
    if not crowded:
        return faces
    chosen, doubtful, labels = faces[:], [], np.array(faces.labels, object)
    chosen.photographs = dict(faces.photographs)

    def units(some: Faces) -> FloatArray:
        return as_units(describe_in(None, recipe, some).signatures)

    for name, places in crowded.items():
        candidates: list[list[Crop]] = [crowd.crops for place in places if (crowd := crowds[place])]
        seen = [units(faces_of(crops, preparation_of(faces))) for crops in candidates]
        alone = np.setdiff1d(np.flatnonzero(labels == name), places)[:_COMPARED_PICTURES]
        others = list(units(faces[alone])[:, None]) if len(alone) else []
        if known and name in (people or ()):
            own = known.judge.known.signatures[known.gallery.people == (people or []).index(name)]
            others += list(as_units(own[:_COMPARED_PICTURES])[:, None])
        for turn, (place, crops) in enumerate(zip(places, candidates, strict=True)):
            # Without a picture of them alone, the person is the one who comes up again in the other pictures.
            best = _likest(seen[turn], others or (seen[:turn] + seen[turn + 1 :])[:_COMPARED_PICTURES])
            if best is not None:
                chosen.images[place] = crops[best].pixels
                chosen.photographs |= faces_of([crops[best]], preparation_of(faces)).photographs
            elif not ((crowd := crowds[place]) and crowd.has_a_main_face):
                doubtful.append(place)
    paths = [faces.paths[place] for place in sorted(doubtful)]
    advice = (
        f"{listed(paths, 20)}. You can choose the faces on the naming page (`group --page`), "
        "or with a manifest's `box`."
    )
    if len(paths) == len(faces):
        raise DataError(f"Every picture has {IN_DOUBT}: {advice}")
    if paths:
        warn(f"Skipped {counted(len(paths), 'picture')} ({IN_DOUBT}): {advice}")
        chosen = chosen[np.setdiff1d(np.arange(len(faces)), doubtful)]
    chosen.skipped = faces.skipped + [Skipped(path, IN_DOUBT) for path in paths]
    chosen.lost_people = faces.lost_people + [name for name in faces.people if name not in chosen.labels]
    chosen.strays, chosen.crowds = faces.strays, {}
    return chosen


def _likest(faces: FloatArray, pictures: list[FloatArray]) -> int | None:
    """Which of the (f, s) `faces` is clearly the most like somebody in each of the other `pictures`, if one is."""
    if not pictures:
        return None
    distances = np.mean([1 - (faces @ others.T).max(axis=1) for others in pictures], axis=0)
    best, second = np.argsort(distances)[:2]
    return int(best) if distances[best] < _CLEAR_LEAD * distances[second] else None
