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
from eigenfaces.images.cropping import FIRST_FRAME, NO_FACE, Cropper, Scan
from eigenfaces.images.faces import Face
from eigenfaces.recognition.recogniser import Decisions, Recogniser, Threshold, fixed_distance
from eigenfaces.recognition.strangers import reasons
from eigenfaces.sources.entries import Entry

NOT_A_FACE = "does not look like a face"


@dataclass(frozen=True)
class Answer:
    """Who one face is. `name` is None unless `status` is "match"; `nearest` is the nearest person anyway.

    The face is recognised if `score` reaches `score_limit`. Both are None if the status was decided in another way,
    such as by a fixed threshold on the distance.
    """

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
    reason: str = ""  # one sentence that explains the status
    score: float | None = None
    score_limit: float | None = None
    face: Face | None = field(default=None, repr=False, compare=False)
    signature: Array | None = field(default=None, repr=False, compare=False)
    faces_found: int = field(default=0, repr=False, compare=False)  # in the whole picture

    @property
    def crop(self) -> Grey | None:
        """The (h, w) face as the model saw it."""
        return self.face.crop if self.face else None


FIELDS = tuple(each.name for each in fields(Answer) if each.repr)
"""The fields of an answer that are printed."""


@dataclass(frozen=True)
class Verification:
    """Whether two pictures show one person. `score` and `score_limit` are as in `Answer`."""

    first: str
    second: str
    status: str  # match, different or no_face
    same: bool
    distance: float | None = None
    threshold: float | None = None
    stranger_rate: float | None = None
    note: str | None = None
    reason: str = ""  # one sentence that explains the status
    score: float | None = None
    score_limit: float | None = None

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

    def __post_init__(self) -> None:
        require_count("top", self.top)
        require_count("neighbors", self.neighbors)
        fixed_distance(self.threshold)  # Reject a bad threshold before any picture is read.

    def stream(self, entries: Sequence[Entry]) -> Iterator[list[Answer]]:
        """The answers for each entry, in order."""
        self.recogniser.gallery.recipe.check_vote(self.neighbors)
        if len(self.recogniser.gallery):
            _ = self.recogniser.gallery.chance, self.recogniser.face_test  # Set up once here, and not by every thread.
        blocks = self.cropper.blocks(entries, probe_block(len(self.paths)))
        return chain.from_iterable(ordered_map(self, blocks, "Identifying"))

    def __call__(self, entries: Sequence[Entry]) -> list[list[Answer]]:
        """The answers for each of one block of `entries`."""
        scans = self.cropper(entries)
        shown = [scan.faces[: None if self.cropper.every_face else 1] for scan in scans]
        answers = [[] if scan.faces else [_faceless(scan)] for scan in scans]
        faces = [(place, face) for place, some in enumerate(shown) for face in some]
        if not faces:
            return answers
        probes = self.recogniser.probes(self.cropper.faces_of([face for _, face in faces]))
        people, pictures, decisions = self.recogniser.identify(probes, self.top, self.neighbors, self.threshold)
        for (row, rank), person in np.ndenumerate(people):
            (place, face), status = faces[row], str(decisions.statuses[row, rank])
            name = self.people[person] if person >= 0 else None
            note = _note(scans[place], len(shown[place])) if name else "the model knows no names"
            opening = reasons.NEXT if rank else reasons.VOTED if self.neighbors > 1 else reasons.CLOSEST
            answers[place].append(
                Answer(
                    face.path,
                    status,
                    name if status == "match" else None,
                    name,
                    self.paths[pictures[row, rank]],
                    *_figures(decisions, row, rank),
                    rank + 1,
                    face.origin.box,
                    NOT_A_FACE if status == "no_face" else note,
                    decisions.reason(row, rank, opening, name or ""),
                    *decisions.score(row, rank),
                    face,
                    probes.signatures[row],
                    len(scans[place].faces),
                )
            )
        return answers


def probe_block(gallery_size: int) -> int:
    """How many probes go together. Every block reads the whole gallery, so a large `gallery_size` wants many."""
    return 128 if gallery_size < 200_000 else 512


def verify_pair(recogniser: Recogniser, cropper: Cropper, entries: list[Entry], threshold: Threshold) -> Verification:
    """Compare the main faces that `cropper` finds in two `entries`."""
    first, second = paths = [entry.path for entry in entries]
    scans = cropper(entries)
    for scan in sorted(scans, key=lambda each: not each.error):
        if scan.error:
            raise PictureError(scan.entry.path, scan.error)
        if not scan.faces:
            note = f"{scan.entry.path}: {NO_FACE}"
            return Verification(first, second, "no_face", False, note=note, reason=reasons.NO_FACE_FOUND)
    probes = recogniser.probes(cropper.faces_of([scan.faces[0] for scan in scans]))
    decisions = recogniser.verify(probes, np.array([[0], [1]]), threshold)
    status = decisions.statuses.item().replace("unknown", "different")
    cause = f"{paths[int(probes.is_face.argmin())]}: {NOT_A_FACE}" if status == "no_face" else None
    figures, reason = _figures(decisions, 0, 0), decisions.reason(0, 0, reasons.PAIR)
    return Verification(first, second, status, status == "match", *figures, cause, reason, *decisions.score(0, 0))


def _faceless(scan: Scan) -> Answer:
    reason = reasons.UNREADABLE if scan.error else reasons.NO_FACE_FOUND
    return Answer(scan.entry.path, "error" if scan.error else "no_face", note=scan.problem, reason=reason)


def _note(scan: Scan, shown: int) -> str | None:
    """A note on the faces and frames of a picture that were left out. `shown` faces were answered for."""
    notes = [f"the main one of {len(scan.faces)} faces; see --all-faces"] * (len(scan.faces) > shown)
    return "; ".join(notes + [FIRST_FRAME] * scan.has_more_frames) or None


def _figures(decisions: Decisions, row: int, rank: int) -> tuple[float | None, float | None, float | None]:
    """The distance, the threshold and the stranger rate, where there are any."""

    def finite(values: Array) -> float | None:
        return value if math.isfinite(value := float(values[row, rank])) else None

    return finite(decisions.distances), finite(decisions.thresholds), finite(decisions.stranger_rates)
