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

RANKS = 3  # how many of the nearest people a card shows
THUMBNAIL = 96  # pixels
WHOLE_PICTURE = 240  # pixels; large enough to see why no face was found
_TEXT_COLUMNS = 2  # the width of a card's text, in panels
_LINE, _NAME = 41, 17  # the most letters in a line of that text, and in a name
_RIGHT, _WRONG = COLOURS[2], COLOURS[1]

GROUPS = ("known", "confused", "strangers", "unlabelled")
"""The groups of probes. A known person is "confused" if the closest person is somebody else."""


class ProbeOutcome(NamedTuple):
    """One way in which the identification of a probe can turn out."""

    title: str
    kind: str  # "mistake" (a wrong name), "miss" (no name for somebody who should get one), or "fine"


# The outcomes, worst first. The key is a failed status, or else the probe's group and whether it was given a name.
_OUTCOMES: dict[str | tuple[str, bool], ProbeOutcome] = {
    ("confused", True): ProbeOutcome("wrong name", "mistake"),
    ("strangers", True): ProbeOutcome("stranger given a name", "mistake"),
    ("confused", False): ProbeOutcome("rejected, wrong person closest", "miss"),
    ("known", False): ProbeOutcome("rejected, right person closest", "miss"),
    "no_face": ProbeOutcome("no face", "miss"),
    "error": ProbeOutcome("unreadable", "miss"),
    ("strangers", False): ProbeOutcome("stranger rejected correctly", "fine"),
    ("unlabelled", False): ProbeOutcome("rejected", "fine"),
    ("unlabelled", True): ProbeOutcome("recognised", "fine"),
    ("known", True): ProbeOutcome("recognised correctly", "fine"),
}


class Probe(NamedTuple):
    """A picture, the `answers` of `identify` for its nearest people, and the `outcome` of the first."""

    entry: Entry  # Its label is None unless it is likely to be a person's name.
    group: str  # one of `GROUPS`
    outcome: ProbeOutcome
    answers: list[Answer]

    @property
    def shown_path(self) -> str:
        """The path to show, without the folders above the source."""
        return self.entry.below if self.entry.gathered else short_path(self.entry.path, self.entry.label)

    @property
    def note(self) -> str:
        """The note of the first answer, without the path of the manifest."""
        return (self.answers[0].note or "").replace(f" ({self.entry.origin})", "")

    @property
    def margin(self) -> float:
        """The score minus its limit. This is negative for a rejected face, and 0 if there is no score."""
        return (self.answers[0].score or 0) - (self.answers[0].score_limit or 0)


class Card(NamedTuple):
    """A `probe` with its face, and the `nearest` pictures in the model."""

    probe: Probe
    face: Grey | None  # as the recogniser saw it
    drawn: Grey | None  # the face to show, in colour if the model has colour; the whole picture if there is no face
    nearest: list[tuple[Answer, Grey]]


def identify_probes(model: FaceModel, listing: Listing, reading: dict[str, Any]) -> list[Probe]:
    """Identify the pictures in `listing`. The worst outcomes come first, then the scores nearest their limit."""
    people, probes = set(model.people), []
    answered = model.identify_each(listing, top=RANKS, **reading)
    for answers, entry, label in zip(answered, listing.entries, _trusted_labels(listing, people), strict=True):
        first = answers[0]
        if label in people:
            group = "known" if first.nearest == label else "confused"
        else:
            group = "unlabelled" if label is None else "strangers"
        outcome = _OUTCOMES.get(first.status) or _OUTCOMES[group, bool(first.name)]
        kept = [replace(answer, face=None) for answer in answers]  # This saves memory. `cards_for` crops faces again.
        probes.append(Probe(entry._replace(label=label), group, outcome, kept))
    worst_first = list(_OUTCOMES.values())
    return sorted(probes, key=lambda probe: (worst_first.index(probe.outcome), abs(probe.margin)))


def choose_for_cards(probes: Sequence[Probe], cards: int) -> tuple[list[Probe], list[Probe]]:
    """Share a number of `cards` evenly among the outcomes. Return the chosen `probes`, and the failures left over."""
    seen: Counter[ProbeOutcome] = Counter()
    turns = []
    for probe in probes:
        turns.append(seen[probe.outcome])
        seen[probe.outcome] += 1
    chosen = set(sorted(range(len(probes)), key=turns.__getitem__)[:cards])
    others = (probe for index, probe in enumerate(probes) if index not in chosen)
    return [probes[index] for index in sorted(chosen)], [probe for probe in others if probe.outcome.kind != "fine"]


def cards_for(model: FaceModel, probes: Sequence[Probe], reading: dict[str, Any]) -> list[Card]:
    """Make a card for each of the `probes`, by reading and cropping its picture again."""
    gallery, cropper, cards = model.faces, model.drawing_cropper(colour=model.drawing.in_colour, **reading), []
    # The key includes the label, because one photograph can show several known people.
    known = dict(zip(zip(gallery.paths, gallery.labels, strict=True), model.drawn_faces, strict=True))
    for scan, probe in zip(cropper.each([probe.entry for probe in probes]), probes, strict=True):
        if not scan.faces or probe.answers[0].status == "no_face":
            cards.append(Card(probe, None, _whole_picture(scan.entry), []))
            continue
        face, drawn = scan.faces[0].crop, scan.faces[0].colour if cropper.colour else scan.faces[0].crop
        nearest = [(each, known[each.nearest_path, each.nearest]) for each in probe.answers if each.nearest_path]
        cards.append(Card(probe, face, drawn, nearest))
    return cards


def short_path(path: str, label: str | None) -> str:
    """The file's name, with its folder if that is named after the `label`. The rest of a path may be private."""
    *folders, name = re.split(r"[/\\]", path)
    return f"{folders[-1]}/{name}" if label and folders and clean_name(folders[-1]) == label else name


def _whole_picture(entry: Entry) -> Grey | None:
    """A small copy of the picture in `entry`, if it can be read."""
    with suppress(PictureError), open_picture(entry.picture) as picture:
        image = picture.at_least(WHOLE_PICTURE).copy()
        image.thumbnail((WHOLE_PICTURE, WHOLE_PICTURE))
        return np.asarray(image)
    return None


def _trusted_labels(listing: Listing, people: Collection[str]) -> list[str | None]:
    """The labels, with None for each one that may not be a name. `holiday/` and `who.pgm` are not strangers.

    Labels that were guessed from paths count only if the model knows at least one of them. An unknown label that is the
    whole name of a single file does not count.
    """
    labels, by_file_name = [entry.label for entry in listing.entries], listing.layout == BY_FILE_NAME
    if not listing.guessed and not by_file_name:
        return labels
    if not any(label in people for label in labels):
        return [None] * len(labels)
    counts = Counter(labels)
    stems = [clean_name(without_suffix(short_path(entry.path, None))) for entry in listing.entries]
    doubtful = {label for label, stem in zip(labels, stems, strict=True) if label == stem and counts[label] == 1}
    return [None if label in doubtful and label not in people else label for label in labels]


def matches(model: FaceModel, pictures: FaceSource, count: int = 6, **reading: Any) -> Figure:
    """Plot `count` of the `pictures`, mistakes first, each beside the pictures of the nearest people in `model`.

    If a picture has a label, that person's name is green. If somebody else is nearest, their name is red.
    """
    count = min(require_count("count", count), MOST_PANELS // (1 + RANKS))
    probes = identify_probes(model, model.listing(pictures, **reading), reading)
    cards = cards_for(model, probes[:count], reading)
    title = titled("Test pictures and the closest known people", model)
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
