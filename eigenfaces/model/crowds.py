"""Choosing which face, in a labelled picture of several people, is the person that the label names."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.errors import DataError, counted, listed, warn
from eigenfaces.images.faces import Face, Faces, preparation_of
from eigenfaces.recognition.recipe import Recipe, describe_in
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.strangers.peers import as_units
from eigenfaces.sources.entries import Skipped

IN_DOUBT = "several faces, and it is not clear which one is this person's"
_COMPARED_PICTURES = 8  # of each person
# The best face's distance may be at most this share of the next one's. In `lfw62p-train`, 41 of 42 are below 0.5.
_CLEAR_LEAD = 0.8
# A main face stands out if it is this many times as prominent as the next. All the subjects of `lfw62p-train` are.
_STANDING_OUT = 1.5


def with_own_faces(faces: Faces, recipe: Recipe, known: Recogniser | None = None, people: Sequence[str] = ()) -> Faces:
    """The `faces`, where each picture of several people gives the face that resembles its person's other pictures.

    Faces are compared as `recipe` says, also with the `people` who are `known` already. If that leaves doubt, a main
    face that stands out is kept, and any other picture is skipped.
    """
    records = faces.records() if preparation_of(faces).framing else []
    crowded: defaultdict[str, list[int]] = defaultdict(list)
    alone: defaultdict[str, list[int]] = defaultdict(list)
    for index, face in enumerate(records):
        if face.label is not None:
            (crowded if face.others else alone)[face.label].append(index)
    if not crowded:
        return faces

    def signatures_of(some: Sequence[Face]) -> FloatArray:
        return as_units(describe_in(None, recipe, Faces.of(some, preparation_of(faces), faces.detector)).signatures)

    doubtful = set()
    for name, places in crowded.items():
        candidates = [(records[place], *records[place].others) for place in places]
        seen, portraits = list(map(signatures_of, candidates)), alone[name][:_COMPARED_PICTURES]
        others = list(signatures_of([records[index] for index in portraits])[:, None]) if portraits else []
        if known and name in people:
            own = known.judge.signatures[known.gallery.people == people.index(name)]
            others += list(as_units(own[:_COMPARED_PICTURES])[:, None])
        for turn, (place, (main, second, *_)) in enumerate(zip(places, candidates, strict=True)):
            # If there is no picture of the person alone, they are the one who appears again in the other pictures.
            best = _most_similar(seen[turn], others or (seen[:turn] + seen[turn + 1 :])[:_COMPARED_PICTURES])
            if best is None and main.prominence < _STANDING_OUT * second.prominence:
                doubtful.add(place)
            records[place] = candidates[turn][best or 0]._replace(path=main.path, label=name, others=())
    paths = [faces.paths[place] for place in sorted(doubtful)]
    advice = "You can choose the faces on the naming page (`group --page`), or with a manifest's `box`."
    if len(paths) == len(faces):
        raise DataError(f"Every picture has {IN_DOUBT}: {listed(paths, 20)}. {advice}")
    if paths:
        warn(f"Skipped {counted(len(paths), 'picture')} ({IN_DOUBT}): {listed(paths, 20)}. {advice}")
    kept = [face for place, face in enumerate(records) if place not in doubtful]
    chosen = Faces.of(kept, preparation_of(faces), faces.detector)
    chosen.skipped = faces.skipped + [Skipped(path, IN_DOUBT) for path in paths]
    chosen.lost_people = faces.lost_people + [name for name in faces.people if name not in chosen.labels]
    chosen.strays, chosen.layout = faces.strays, faces.layout
    return chosen


def _most_similar(faces: FloatArray, pictures: list[FloatArray]) -> int | None:
    """Which of the (f, s) `faces` is clearly the most like somebody in each of the other `pictures`, if any is."""
    if not pictures:
        return None
    distances = np.mean([1 - (faces @ others.T).max(axis=1) for others in pictures], axis=0)
    best, second = np.argsort(distances)[:2]
    return int(best) if distances[best] < _CLEAR_LEAD * distances[second] else None
