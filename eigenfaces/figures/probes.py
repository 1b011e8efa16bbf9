"""How a model did on each probe (a test picture), and the cards that show a probe beside its nearest pictures."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from eigenfaces.arrays import Array, Grey
from eigenfaces.errors import PictureError, require_count
from eigenfaces.figures.canvas import COLOURS, MOST_PANELS, draw_face, face_grid, shown, shown_number, titled
from eigenfaces.images.decode import open_picture
from eigenfaces.images.reading import FaceSource
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry, Listing, clean_name
from eigenfaces.sources.people import BY_FILE_NAME, without_suffix

RANKS = 3
THUMBNAIL = 96  # pixels
WHOLE_PICTURE = 240  # pixels; large enough to see why no face was found
_TEXT_COLUMNS = 2  # So many panels' width is left for the words.
_LINE, _NAME = 41, 17  # letters
_RIGHT, _WRONG = COLOURS[2], COLOURS[1]


class Outcome(NamedTuple):
    """One way that an identification can go."""

    title: str
    kind: str  # "mistake" (a wrong name), "miss" (no name where one was due), or "fine"


# Worst first.
WRONG_NAME = Outcome("wrong name", "mistake")
STRANGER_NAMED = Outcome("stranger given a name", "mistake")
WRONG_NEAREST = Outcome("rejected, wrong person closest", "miss")
NOT_NAMED = Outcome("rejected, right person closest", "miss")
NO_FACE = Outcome("no face", "miss")
ERROR = Outcome("unreadable", "miss")
STRANGER_REFUSED = Outcome("stranger rejected correctly", "fine")
REFUSED = Outcome("rejected", "fine")
NAMED = Outcome("recognised", "fine")
RIGHT = Outcome("recognised correctly", "fine")
_FAILURES = WRONG_NAME, STRANGER_NAMED, WRONG_NEAREST, NOT_NAMED, NO_FACE, ERROR
OUTCOMES = (*_FAILURES, STRANGER_REFUSED, REFUSED, NAMED, RIGHT)


class Probe(NamedTuple):
    """A picture, the `answers` of `identify` for its nearest people, and the `outcome` of the first."""

    entry: Entry  # with the label only if that is to be trusted
    group: str  # "known", "strangers" or "unlabelled"
    outcome: Outcome
    answers: list[Answer]

    @property
    def shown_path(self) -> str:
        """Its path, without anything above the source's folder."""
        return self.entry.below if self.entry.gathered else short_path(self.entry.path, self.entry.label)

    @property
    def note(self) -> str:
        """The note of its answer, without the manifest's path."""
        return (self.answers[0].note or "").replace(f" ({self.entry.origin})", "")

    @property
    def margin(self) -> float:
        """How far its score lies above its limit. This is negative for a rejected face, and 0 without a score."""
        return (self.answers[0].score or 0) - (self.answers[0].score_limit or 0)


class Card(NamedTuple):
    """A `probe` with its pictures."""

    probe: Probe
    face: Grey | None  # as the recogniser saw it
    drawn: Grey | None  # the same, in colour if the model draws so. Without a face, it is the whole picture.
    nearest: list[tuple[Answer, Grey]]


def ask(model: FaceModel, listing: Listing, reading: dict[str, Any]) -> list[Probe]:
    """Identify the pictures in `listing`. The worst outcomes come first, then the scores nearest their limit."""
    people, probes = set(model.people), []
    answered = model.identify_each(listing, top=RANKS, **reading)
    for answers, entry, label in zip(answered, listing.entries, _trusted_labels(listing, people), strict=True):
        group = "unlabelled" if label is None else "known" if label in people else "strangers"
        kept = [replace(answer, face=None) for answer in answers]  # To save memory. The cards crop theirs again.
        probes.append(Probe(entry._replace(label=label), group, _outcome(answers[0], label, group), kept))
    return sorted(probes, key=lambda probe: (OUTCOMES.index(probe.outcome), abs(probe.margin)))


def share_out(probes: Sequence[Probe], cards: int) -> tuple[list[Probe], list[Probe]]:
    """The `probes` that get one of the `cards`, shared evenly among the outcomes, and the other failures."""
    seen: Counter[Outcome] = Counter()
    turns = []
    for probe in probes:
        turns.append(seen[probe.outcome])
        seen[probe.outcome] += 1
    chosen = set(sorted(range(len(probes)), key=turns.__getitem__)[:cards])
    others = (probe for index, probe in enumerate(probes) if index not in chosen)
    return [probes[index] for index in sorted(chosen)], [probe for probe in others if probe.outcome.kind != "fine"]


def cards_for(model: FaceModel, probes: Sequence[Probe], reading: dict[str, Any]) -> list[Card]:
    """The cards of the `probes`, whose faces are cropped again."""
    gallery, cropper, cards = model.faces, replace(model.cropper(**reading), colour=model.drawing.in_colour), []
    # Several people may be from one photograph, so a path alone would not do.
    known = dict(zip(zip(gallery.paths, gallery.labels, strict=True), model.drawn_faces, strict=True))
    for scan, probe in zip(cropper.each([probe.entry for probe in probes]), probes, strict=True):
        if not scan.faces or probe.outcome == NO_FACE:
            cards.append(Card(probe, None, _whole(scan.entry), []))
            continue
        face, drawn = scan.faces[0].crop, scan.faces[0].colour if cropper.colour else scan.faces[0].crop
        nearest = [(each, known[each.nearest_path, each.nearest]) for each in probe.answers if each.nearest_path]
        cards.append(Card(probe, face, drawn, nearest))
    return cards


def short_path(path: str, label: str | None) -> str:
    """The file's name, and its folder if that is called after its `label`. The rest of the path may be private."""
    *folders, name = re.split(r"[/\\]", path)
    return f"{folders[-1]}/{name}" if label and folders and clean_name(folders[-1]) == label else name


def _whole(entry: Entry) -> Grey | None:
    """A small copy of the picture in `entry`, if it can be read."""
    with suppress(PictureError), open_picture(entry.picture) as picture:
        image = picture.at_least(WHOLE_PICTURE).copy()
        image.thumbnail((WHOLE_PICTURE, WHOLE_PICTURE))
        return np.asarray(image)
    return None


def _trusted_labels(listing: Listing, people: Collection[str]) -> list[str | None]:
    """The labels, without those that may be no person's name: `holiday/` and `who.pgm` are not strangers.

    Names that were read from paths are people if the model knows one of them. A file's name must also be numbered, or
    be shared with another.
    """
    labels, by_file_name = [entry.label for entry in listing.entries], listing.layout == BY_FILE_NAME
    if not listing.guessed and not by_file_name:
        return labels
    if not any(label in people for label in labels):
        return [None] * len(labels)
    counts = Counter(labels)
    return [
        None if counts[label] == 1 and label not in people and label == _stem(entry.path) else label
        for entry, label in zip(listing.entries, labels, strict=True)
    ]


def _stem(path: str) -> str | None:
    return clean_name(without_suffix(short_path(path, None)))


def _outcome(answer: Answer, label: str | None, group: str) -> Outcome:
    if answer.status in ("error", "no_face"):
        return ERROR if answer.status == "error" else NO_FACE
    if group == "unlabelled":
        return NAMED if answer.name else REFUSED
    if group == "strangers":
        return STRANGER_NAMED if answer.name else STRANGER_REFUSED
    if answer.name:
        return RIGHT if answer.name == label else WRONG_NAME
    return NOT_NAMED if answer.nearest == label else WRONG_NEAREST


def matches(model: FaceModel, pictures: FaceSource, count: int = 6, **reading: Any) -> Figure:
    """`count` of the `pictures`, mistakes first, each beside the pictures of the nearest people in `model`.

    Where a picture has a label, the name of that person is green, and a wrong first one is red.
    """
    count = min(require_count("count", count), MOST_PANELS // (1 + RANKS))
    probes = ask(model, model.listing(pictures, **reading), reading)
    cards, title = (
        cards_for(model, probes[:count], reading),
        titled("Test pictures and the closest known people", model),
    )
    figure, grid = face_grid(model.size, len(cards), 1 + RANKS + _TEXT_COLUMNS, title)
    for row, card in zip(grid, cards, strict=True):
        _draw_card(row, card)
    tally = "; ".join(f"{outcome.title} ({total:,})" for outcome, total in Counter(p.outcome for p in probes).items())
    note = f"The number under each name is the distance to that person. Results for all test pictures: {tally}."
    figure.supxlabel(textwrap.fill(note, 110), fontsize=10)
    return figure


def _draw_card(row: Array, card: Card) -> None:
    probe, label = card.probe, card.probe.entry.label
    if card.drawn is not None:
        draw_face(row[0], card.drawn, f"{shown(label or '', _NAME)}\n(test picture)")
    for axes, (answer, picture) in zip(row[1:], card.nearest, strict=False):
        draw_face(axes, picture, f"{shown(answer.nearest or 'no name', _NAME)}\n{shown_number(answer.distance or 0)}")
        if label and (answer.rank == 1 or answer.nearest == label):
            axes.title.set(color=_RIGHT if answer.nearest == label else _WRONG, weight="bold")
    words = probe.outcome.title.upper(), shown(probe.shown_path, _LINE), textwrap.fill(probe.answers[0].reason, _LINE)
    row[1 + RANKS].text(0, 0.5, "\n".join(words), va="center", fontsize=10, parse_math=False, in_layout=False)
