"""From pictures to answers: crop the faces, ask the recogniser about them, and put its verdicts into words."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import Array, Grey
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import PictureError, require_count
from eigenfaces.images.cropping import FIRST_FRAME, NO_FACE, Cropper, Scan
from eigenfaces.images.faces import Face
from eigenfaces.images.sharpness import TOO_BLURRED, is_blurred
from eigenfaces.recognition.recogniser import Probes, Recogniser, Threshold, Verdict, fixed_distance
from eigenfaces.recognition.settling import Settled, Told, in_two_places, settle
from eigenfaces.recognition.strangers import Scale
from eigenfaces.recognition.subspaces import NOBODY
from eigenfaces.sources.entries import Entry

NOT_A_FACE = "does not look like a face"

LONGEST_REASON = 130  # characters, so that a reason fits in a table's row and on a card
_LONGEST_OTHER_NAME = 24  # characters, which leaves room in a reason for a second name
_DISTANCE_DIGITS = 3
_ALL_DIGITS = 17  # This many digits tell any two floating-point numbers apart.
_MAIN_FACE = "the main one of {} faces; see --all-faces"
_NO_FACE_FOUND = "No face was found in the picture."


class Opening(NamedTuple):
    """How a reason starts if the face is recognised, and if it is rejected. A name replaces the `{}`."""

    recognised: str
    rejected: str
    before: str = ""  # words that come first, to say why a nearer person was ruled out


CLOSEST = Opening("Recognised as {}: ", "Closest to {}, but ")
VOTED = Opening("Recognised as {} by the vote: ", "The vote chose {}, but ")
NEXT = Opening("Also matches {}: ", "Next comes {}, but ")
INSTEAD = Opening("recognised as {}: ", "next comes {}, but ")
BLURRED = CLOSEST._replace(rejected=f"{TOO_BLURRED.capitalize()}: ")
PAIR = Opening("Recognised as the same person: ", "Not recognised as the same person: ")


@dataclass(frozen=True)
class Answer:
    """Who one face is. `name` is None unless `status` is "match"; `nearest` is the nearest person anyway.

    The people who are `ruled_out` do not count as near: another face in the photograph has their name, or the user has
    taken it away from this face.

    The face is recognised if `score` reaches `score_limit`. Both are None if the status was decided in another way,
    such as by a fixed threshold on the distance. A face that the user has named needs no score, so its `score_limit` is
    None if the score is too low.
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
    ruled_out: frozenset[str] = field(default=frozenset(), repr=False, compare=False)

    @property
    def crop(self) -> Grey | None:
        """The (h, w) face as the model saw it."""
        return self.face.with_crop().crop if self.face else None

    @property
    def is_unclear(self) -> bool:
        """Whether this face has no name and is too blurred to be worth asking the user about."""
        return self.status == "unknown" and is_blurred(self.face)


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
    told: Callable[[Face], Told] | None = None  # what the user has said about a face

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
        return cropper.map(replace(self, cropper=cropper), entries, "Identifying", most=probe_block(len(self.paths)))

    def __call__(self, entries: Sequence[Entry]) -> list[list[Answer]]:
        """The answers for each of one block of `entries`."""
        thorough = self.cropper.for_every_face()
        answers = self._answers(thorough.with_embeddings(self.cropper.scan(entries)))
        if self.cropper.every_face:
            return answers
        # The search for the main face skips the small faces, which take most of the time. They matter only if one of
        # them could have a better claim to the main face's name.
        doubtful = [place for place, entry in enumerate(entries) if self._is_in_doubt(entry, answers[place][0])]
        for place, every in zip(doubtful, self._answers(thorough([entries[at] for at in doubtful])), strict=True):
            answers[place] = every
        return [for_main_face(each, names_others=False) for each in answers]

    def _is_in_doubt(self, entry: Entry, main: Answer) -> bool:
        """Whether the `main` face's match is weak enough that another face in the photograph might match better."""
        if not (main.name and main.box) or entry.is_part or self._names_everybody:
            return False
        return main.score is None or main.score < self.recogniser.judge.scale.beyond_doubt

    @property
    def _names_everybody(self) -> bool:
        """Whether the threshold is "none", which gives every face the nearest name."""
        return fixed_distance(self.threshold) == math.inf

    def _answers(self, scans: list[Scan]) -> list[list[Answer]]:
        """The answers for every face in each of the `scans`."""
        answers = [[] if scan.faces else [_faceless(scan)] for scan in scans]
        if not (faces := [face for scan in scans for face in scan.faces]):
            return answers
        places = [place for place, scan in enumerate(scans) for _ in scan.faces]  # of each face's scan
        # Faces in one photograph compete for names, even if a manifest lists them as separate entries.
        photographs: defaultdict[str | int, list[int]] = defaultdict(list)
        for row, place in enumerate(places):
            entry = scans[place].entry
            photographs[entry.path if entry.is_part else place].append(row)
        probes = self._probes(faces)
        choices = self.recogniser.choices(probes, self.top, self.neighbors, self.threshold)
        for rows in photographs.values():
            told = [self.told(faces[row]) if self.told else Told() for row in rows]
            are_apart = partial(self._are_apart, [faces[row] for row in rows])
            settled = settle([choices[row] for row in rows], told, are_apart, self.top)
            for row, said, each in zip(rows, told, settled, strict=True):
                answers[places[row]] += self._in_words(
                    scans[places[row]], faces[row], probes.signatures[row], said, each
                )
        return answers

    def _are_apart(self, faces: list[Face], first: int, second: int) -> bool:
        """Whether two of a photograph's `faces` must get different names."""
        return not self._names_everybody and in_two_places(faces, first, second)

    def _in_words(self, scan: Scan, face: Face, signature: Array, told: Told, settled: Settled) -> Iterator[Answer]:
        """The answers for one `face` in a `scan`, from the verdicts that `settle` has chosen for it."""
        note = (FIRST_FRAME if scan.has_more_frames else None) if self.people else "the model knows no names"
        is_unclear = settled.verdicts[0].status == "unknown" and is_blurred(face)
        if is_unclear:
            note = "; ".join(filter(None, [TOO_BLURRED, note]))
        ruled_out = frozenset(self.people[person] for person in settled.ruled_out)
        for rank, verdict in enumerate(settled.verdicts, 1):
            name = None if verdict.person == NOBODY else self.people[verdict.person]
            opening = NEXT if rank > 1 else self._opening(told, settled.passed_over, is_unclear)
            explained = _explained(verdict, self.recogniser.judge.scale, opening, name or "")
            if verdict.person == told.person:
                explained["reason"] = sentence("Recognised as {}, ", name or "", "because you named this face")
            yield Answer(
                face.path,
                verdict.status,
                name=name if verdict.status == "match" else None,
                nearest=name,
                nearest_path=None if verdict.picture == NOBODY else self.paths[verdict.picture],
                rank=rank,
                box=face.origin.box,
                note=NOT_A_FACE if verdict.status == "no_face" else note,
                face=face,
                signature=signature,
                faces_found=len(scan.faces),
                digest=scan.digest,
                was_read=scan.was_read,
                ruled_out=ruled_out,
                **explained,
            )

    def _opening(self, told: Told, passed_over: int | None, is_unclear: bool) -> Opening:
        """How the reason for a face's first answer starts."""
        if passed_over is None and is_unclear:
            return BLURRED
        if passed_over is None:
            return VOTED if self.neighbors > 1 else CLOSEST
        if passed_over not in told.not_people:
            why = "Another face here is"
        else:
            why = "You left this face out, which rules out" if told.is_left_out else "Your correction rules out"
        return INSTEAD._replace(before=f"{why} {_shortened(self.people[passed_over], _LONGEST_OTHER_NAME)}; ")

    def _probes(self, faces: list[Face]) -> Probes:
        """The `faces` as probes. If they all have embeddings, their crops are not fetched from an index."""
        if not (self.cropper.embeds and all(face.is_described for face in faces)):
            return self.recogniser.probes(self.cropper.faces_of(faces))
        embeddings = np.array([face.embedding for face in faces], np.float32)
        return Probes(np.asarray(self.recogniser.gallery.projection(embeddings)), embeddings, np.ones(len(faces), bool))


def for_main_face(answers: list[Answer], names_others: bool = True) -> list[Answer]:
    """Keep only the `answers` for a picture's main face, and add a note that the picture has other faces.

    With `names_others`, the note lists who else was recognised. A quick search may not have seen them all.
    """
    main = [answer for answer in answers if answer.face is answers[0].face]
    if len(main) == len(answers):
        return answers
    names = dict.fromkeys(answer.name for answer in answers[len(main) :] if answer.name and answer.rank == 1)
    others = f"also recognised: {', '.join(names)}" if names and names_others else ""
    notes = [_MAIN_FACE.format(answers[0].faces_found), others]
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
    [verdict] = recogniser.verify(probes, np.array([[0], [1]]), threshold).of(0)
    status = verdict.status.replace("unknown", "different")
    cause = f"{paths[int(probes.is_face.argmin())]}: {NOT_A_FACE}" if status == "no_face" else None
    explained = _explained(verdict, recogniser.judge.scale, PAIR)
    return Verification(first, second, status, status == "match", note=cause, **explained)


def _faceless(scan: Scan) -> Answer:
    reason = "The picture cannot be read." if scan.error else _NO_FACE_FOUND
    status = "error" if scan.error else "no_face"
    return Answer(scan.entry.path, status, note=scan.problem, reason=reason, digest=scan.digest, was_read=scan.was_read)


def _explained(verdict: Verdict, scale: Scale, opening: Opening, name: str = "") -> dict[str, Any]:
    """The numbers of a `verdict`, and its reason: a sentence that compares one number with one limit."""
    numbers = {
        "distance": verdict.distance,
        "threshold": verdict.threshold,
        "stranger_rate": verdict.stranger_rate,
        "score": verdict.score,
        "score_limit": verdict.limit,
    }
    start = opening.recognised if verdict.status == "match" else opening.rejected
    if verdict.status == "no_face":
        reason = "The picture does not look like a face."
    elif math.isnan(verdict.threshold):
        reason = f"{opening.before}nobody else is left." if opening.before else "The model knows no names."
    elif math.isnan(verdict.limit):
        reason = sentence(start, name, compare_distance(verdict.distance, verdict.threshold), opening.before)
    else:
        reason = sentence(start, name, compare_score(verdict.score, verdict.limit, scale), opening.before)
    return {key: value for key, value in numbers.items() if math.isfinite(value)} | {"reason": reason}


def sentence(opening: str, name: str, comparison: str, before: str = "") -> str:
    """Join an `opening` and a `comparison`, after any words `before` them. A `name` that is too long is shortened."""
    room = LONGEST_REASON - len(f"{before}{opening.format('')}{comparison}.")
    return f"{before}{opening.format(_shortened(name, room))}{comparison}."


def _shortened(name: str, room: int) -> str:
    return name if len(name) <= room else name[: max(room - 1, 1)] + "…"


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
