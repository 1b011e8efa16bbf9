"""The figure of probes beside their nearest pictures."""

import textwrap
from collections import Counter
from typing import Any

from matplotlib.figure import Figure

from eigenfaces.arrays import Array
from eigenfaces.errors import require_count
from eigenfaces.figures.canvas import COLOURS, shown, shown_number
from eigenfaces.figures.panels import MOST_PANELS, draw_face, face_grid, titled
from eigenfaces.figures.probes import RANKS, Card, ask, cards_for
from eigenfaces.images.reading import FaceSource
from eigenfaces.model import FaceModel

_TEXT_COLUMNS = 2  # So many panels' width is left for the words.
_LINE, _NAME = 41, 17  # letters
_RIGHT, _WRONG = COLOURS[2], COLOURS[1]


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
