"""From pictures to answers: crop the faces, ask the recogniser about them, and put its verdicts into words."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import Array, Grey
from eigenfaces.blocks import ordered_map
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import PictureError, require_count
from eigenfaces.images.cropping import FIRST_FRAME, NO_FACE, Cropper, Scan
from eigenfaces.images.faces import Face
from eigenfaces.recognition.recogniser import Probes, Recogniser, Threshold, Verdicts, fixed_distance
from eigenfaces.recognition.strangers import Scale
from eigenfaces.sources.entries import Entry

NOT_A_FACE = "does not look like a face"

LONGEST_REASON = 130  # characters, so that a reason fits in a table's row and on a card
_DISTANCE_DIGITS = 3
_ALL_DIGITS = 17  # This many digits tell any two floating-point numbers apart.
_MAIN_FACE = "the main one of {} faces; see --all-faces"
_NO_FACE_FOUND = "No face was found in the picture."


class Opening(NamedTuple):
    """How a reason starts if the face is recognised, and if it is rejected. A name replaces the `{}`."""

    recognised: str
    rejected: str


CLOSEST = Opening("Recognised as {}: ", "Closest to {}, but ")
VOTED = Opening("Recognised as {} by the vote: ", "The vote chose {}, but ")
NEXT = Opening("Also matches {}: ", "Next comes {}, but ")
PAIR = Opening("Recognised as the same person: ", "Not recognised as the same person: ")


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
    digest: str = field(default="", repr=False, compare=False)  # the picture's SHA-256, if it is in an index
    was_read: bool = field(default=True, repr=False, compare=False)  # False if an index held all that was needed

    @property
    def crop(self) -> Grey | None:
        """The (h, w) face as the model saw it."""
        return self.face.with_crop().crop if self.face else None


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
    """Turns entries into answers. It is one callable object, so that a thread or a worker can run it on a block."""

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
        cropper = replace(self.cropper, needs_crops=False) if self.cropper.index else self.cropper
        return replace(self, cropper=cropper)._answers(cropper.blocks(entries, probe_block(len(self.paths))))

    def _answers(self, blocks: list[list[Entry]]) -> Iterator[list[Answer]]:
        yield from chain.from_iterable(ordered_map(self, blocks, "Identifying"))
        if self.cropper.index and blocks:
            self.cropper.index.tidy()

    def __call__(self, entries: Sequence[Entry]) -> list[list[Answer]]:
        """The answers for each of one block of `entries`."""
        scans = self.cropper(entries)
        shown = [scan.faces[: None if self.cropper.every_face else 1] for scan in scans]
        answers = [[] if scan.faces else [_faceless(scan)] for scan in scans]
        faces = [(place, face) for place, some in enumerate(shown) for face in some]
        if not faces:
            return answers
        probes = self._probes([face for _, face in faces])
        verdicts = self.recogniser.identify(probes, self.top, self.neighbors, self.threshold)
        for (row, rank), person in np.ndenumerate(verdicts.people):
            (place, face), status = faces[row], str(verdicts.statuses[row, rank])
            name = self.people[person] if person >= 0 else None
            note = _note(scans[place], len(shown[place])) if name else "the model knows no names"
            opening = NEXT if rank else VOTED if self.neighbors > 1 else CLOSEST
            answer = Answer(
                face.path,
                status,
                name=name if status == "match" else None,
                nearest=name,
                nearest_path=self.paths[verdicts.pictures[row, rank]],
                rank=rank + 1,
                box=face.origin.box,
                note=NOT_A_FACE if status == "no_face" else note,
                face=face,
                signature=probes.signatures[row],
                faces_found=len(scans[place].faces),
                digest=scans[place].digest,
                was_read=scans[place].was_read,
                **_explained(verdicts, (row, rank), self.recogniser.judge.scale, opening, name or ""),
            )
            answers[place].append(answer)
        return answers

    def _probes(self, faces: list[Face]) -> Probes:
        """Detected faces that have embeddings need no crops, which may have been left in an index."""
        if not (self.cropper.embeds and all(face.is_described for face in faces)):
            return self.recogniser.probes(self.cropper.faces_of(faces))
        embeddings = np.array([face.embedding for face in faces], np.float32)
        return Probes(np.asarray(self.recogniser.gallery.projection(embeddings)), embeddings, np.ones(len(faces), bool))


def for_main_face(answers: list[Answer]) -> list[Answer]:
    """Those of the `answers` for all the faces in a picture that are about the main one, with a note on the others."""
    main = [answer for answer in answers if answer.face is answers[0].face]
    if len(main) == len(answers):
        return answers
    names = dict.fromkeys(answer.name for answer in answers[len(main) :] if answer.name and answer.rank == 1)
    notes = [_MAIN_FACE.format(answers[0].faces_found), f"also recognised: {', '.join(names)}" if names else ""]
    return [replace(answer, note="; ".join(filter(None, [*notes, answer.note]))) for answer in main]


def probe_block(gallery_size: int) -> int:
    """The number of probes in a block. Each block reads the whole gallery, so it grows with the `gallery_size`."""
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
            return Verification(first, second, "no_face", False, note=note, reason=_NO_FACE_FOUND)
    probes = recogniser.probes(cropper.faces_of([scan.faces[0] for scan in scans]))
    verdicts = recogniser.verify(probes, np.array([[0], [1]]), threshold)
    status = verdicts.statuses.item().replace("unknown", "different")
    cause = f"{paths[int(probes.is_face.argmin())]}: {NOT_A_FACE}" if status == "no_face" else None
    explained = _explained(verdicts, (0, 0), recogniser.judge.scale, PAIR)
    return Verification(first, second, status, status == "match", note=cause, **explained)


def _faceless(scan: Scan) -> Answer:
    reason = "The picture cannot be read." if scan.error else _NO_FACE_FOUND
    status = "error" if scan.error else "no_face"
    return Answer(scan.entry.path, status, note=scan.problem, reason=reason, digest=scan.digest, was_read=scan.was_read)


def _note(scan: Scan, shown: int) -> str | None:
    """A note on the faces and frames of a picture that were left out. `shown` faces were answered for."""
    notes = [_MAIN_FACE.format(len(scan.faces))] if len(scan.faces) > shown else []
    if scan.has_more_frames:
        notes.append(FIRST_FRAME)
    return "; ".join(notes) or None


def _explained(
    verdicts: Verdicts, at: tuple[int, int], scale: Scale, opening: Opening, name: str = ""
) -> dict[str, Any]:
    """The numbers of one verdict, and its reason: a sentence that compares one number with one limit."""
    numbers = {
        "distance": float(verdicts.distances[at]),
        "threshold": float(verdicts.thresholds[at]),
        "stranger_rate": float(verdicts.stranger_rates[at]),
        "score": float(verdicts.scores[at]),
        "score_limit": float(verdicts.limits[at]),
    }
    start = opening.recognised if verdicts.statuses[at] == "match" else opening.rejected
    if verdicts.statuses[at] == "no_face":
        reason = "The picture does not look like a face."
    elif math.isnan(numbers["threshold"]):
        reason = "The model knows no names."
    elif math.isnan(numbers["score"]):
        reason = sentence(start, name, compare_distance(numbers["distance"], numbers["threshold"]))
    else:
        reason = sentence(start, name, compare_score(numbers["score"], numbers["score_limit"], scale))
    return {key: value for key, value in numbers.items() if math.isfinite(value)} | {"reason": reason}


def sentence(opening: str, name: str, comparison: str) -> str:
    """Join an `opening` and a `comparison`. The `name` is shortened if the reason would be too long."""
    room = LONGEST_REASON - len(f"{opening.format('')}{comparison}.")
    return f"{opening.format(name if len(name) <= room else name[: room - 1] + '…')}{comparison}."


def compare_score(score: float, limit: float, scale: Scale) -> str:
    """Compare a `score` with the `limit` that it must reach."""
    shown, needed = _rounded(score, limit, operator.ge, scale.decimals, "f")
    return f"the {scale.name} is {shown} and {needed} is needed"


def compare_distance(distance: float, threshold: float) -> str:
    """Compare a `distance` with the fixed `threshold` that it must not exceed, which may be infinite."""
    digits = max(_DISTANCE_DIGITS, len(f"{distance:.0f}"))  # A large distance is written out, without an exponent.
    shown, allowed = _rounded(distance, threshold, operator.le, min(digits, _ALL_DIGITS), "g")
    limit = "there is no limit" if threshold == float("inf") else f"at most {allowed} is allowed"
    return f"the distance is {shown} and {limit}"


def _rounded(value: float, limit: float, passes: Callable[[float, float], bool], digits: int, style: str) -> list[str]:
    """The `value` and the `limit` as text, with more `digits` if rounding would change whether the value `passes`."""
    for precision in range(digits, _ALL_DIGITS + 1):
        texts = [f"{number:z.{precision}{style}}" for number in (value, limit)]
        if passes(*map(float, texts)) == passes(value, limit):
            break
    return texts
