"""From pictures to answers, a block at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain

import numpy as np

from eigenfaces.arrays import Array, Grey
from eigenfaces.blocks import ordered_map
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import PictureError, require_count
from eigenfaces.images.cropping import Cropper, Outcome, Photograph
from eigenfaces.images.loading import FIRST_FRAME, NO_FACE, faces_of
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.strangers import Threshold, statuses, with_threshold
from eigenfaces.sources.entries import Entry

NOT_A_FACE = "too far from face space"


@dataclass(frozen=True)
class Answer:
    """Who one face is. `name` is None unless `status` is "match"; `nearest` is the nearest person anyway."""

    path: str
    status: str  # match, unknown, no_face or error
    name: str | None = None
    nearest: str | None = None
    nearest_path: str | None = None
    distance: float | None = None
    threshold: float | None = None
    stranger_rate: float | None = None
    rank: int | None = None
    box: Box | None = None
    note: str | None = None
    crop: Grey | None = field(default=None, repr=False, compare=False)  # what the model saw
    photograph: Photograph | None = field(default=None, repr=False, compare=False)  # and where, for the page
    signature: Array | None = field(default=None, repr=False, compare=False)


FIELDS = tuple(each.name for each in fields(Answer) if each.repr)
"""Those of an answer that are printed."""


@dataclass(frozen=True)
class Verification:
    """Whether two pictures show one person."""

    first: str
    second: str
    status: str  # match, different or no_face
    same: bool
    distance: float | None = None
    threshold: float | None = None
    stranger_rate: float | None = None
    note: str | None = None

    def __bool__(self) -> bool:
        return self.same


@dataclass(frozen=True)
class Identifier:
    """The whole way from entries to answers, as one function that a thread or a worker can run."""

    cropper: Cropper
    recogniser: Recogniser
    people: list[str]
    paths: list[str]
    top: int = 1
    neighbors: int = 1
    threshold: Threshold = "auto"
    all_faces: bool = False

    def __post_init__(self) -> None:
        require_count("top", self.top)
        require_count("neighbors", self.neighbors)
        with_threshold(np.zeros(()), self.threshold)  # A wrong one is an error now, and not in the first block.

    def stream(self, entries: Sequence[Entry]) -> Iterator[list[Answer]]:
        """The answers for each entry, in order."""
        self.recogniser.gallery.recipe.check_vote(self.neighbors)
        if len(self.recogniser.gallery):
            _ = (
                self.recogniser.gallery.chance,
                self.recogniser.face_test,
            )  # Set up once here, and not by every thread at once.
        blocks = self.cropper.blocks(entries, probe_block(len(self.paths)))
        return chain.from_iterable(ordered_map(self, blocks, "Identifying"))

    def __call__(self, entries: Sequence[Entry]) -> list[list[Answer]]:
        """The answers for each of one block of `entries`."""
        outcomes = self.cropper(entries)
        shown = [outcome.crops[: None if self.all_faces else 1] for outcome in outcomes]
        answers = [[] if o.crops else [_faceless(entry, o)] for entry, o in zip(entries, outcomes, strict=True)]
        faces = [(place, crop) for place, crops in enumerate(shown) for crop in crops]
        if not faces:
            return answers
        probes = self.recogniser.probes(faces_of([crop for _, crop in faces], self.cropper.preparation))
        verdicts = self.recogniser.identify(probes, self.top, self.neighbors, self.threshold)
        for row, (place, crop) in enumerate(faces):
            others = len(outcomes[place].crops) - len(shown[place])
            notes = [f"the main one of {others + 1} faces; see --all-faces"] if others else []
            note = "; ".join(notes + [FIRST_FRAME] * outcomes[place].has_more_frames) or None
            for rank in range(verdicts.people.shape[1]):
                person, picture, distance, limit, rate, status = (column[row, rank].item() for column in verdicts)
                name = self.people[person] if person >= 0 else None
                answers[place].append(
                    Answer(
                        entries[place].path,
                        status,
                        name if status == "match" else None,
                        name,
                        self.paths[picture],
                        distance,
                        _finite(limit),
                        _finite(rate),
                        rank + 1,
                        crop.box,
                        NOT_A_FACE if status == "no_face" else note if name else "the model knows no names",
                        crop.pixels,
                        Photograph(entries[place].picture, crop.pose) if crop.pose else entries[place].photograph,
                        probes.signatures[row],
                    )
                )
        return answers


def probe_block(gallery_size: int) -> int:
    """How many probes go together. Every block reads the whole gallery, so a large `gallery_size` wants many."""
    return 128 if gallery_size < 200_000 else 512


def verify_pair(recogniser: Recogniser, cropper: Cropper, entries: list[Entry], threshold: Threshold) -> Verification:
    """Compare the main faces that `cropper` finds in two `entries`."""
    first, second = paths = [entry.path for entry in entries]
    outcomes = cropper(entries)
    for path, outcome in sorted(zip(paths, outcomes, strict=True), key=lambda each: not each[1].error):
        if outcome.error:
            raise PictureError(path, outcome.error)
        if not outcome.crops:
            return Verification(first, second, "no_face", False, note=f"{path}: {NO_FACE}")
    coordinates, signatures, are_faces = recogniser.probes(
        faces_of([each.crops[0] for each in outcomes], cropper.preparation)
    )
    distance, limit, rate = (each.item() for each in recogniser.verify(coordinates[:, None], signatures[:, None]))
    limit = float(with_threshold(np.array(limit), threshold))
    status = str(statuses(np.array(distance), np.array(limit), np.array(are_faces.all())))
    note = f"{paths[int(are_faces.argmin())]}: {NOT_A_FACE}" if status == "no_face" else None
    status = "different" if status == "unknown" else status
    return Verification(first, second, status, status == "match", distance, _finite(limit), rate, note)


def _faceless(entry: Entry, outcome: Outcome) -> Answer:
    return Answer(entry.path, "error" if outcome.error else "no_face", note=outcome.error or NO_FACE)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
