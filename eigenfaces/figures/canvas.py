"""What all figures share: a look, a way to be shown, and a way to be saved."""

import io
import textwrap
from collections.abc import Iterable
from typing import Any

from matplotlib.figure import Figure

from eigenfaces.errors import filtered_warnings
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import FIGURE
from eigenfaces.storage.paths import widest_mode
from eigenfaces.storage.receipts import replacing_with_receipt

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
FAINT = "#b8bec6"
_LEGEND_LINE = 52  # letters; a longer line makes a legend wider than its panel
_LETTERS_PER_INCH = 11.5  # Ordinary text at 11 points has about 12.5, so this leaves a margin.


class NotebookFigure(Figure):
    """Shows itself as a cell's result. pyplot never hears of it, so it is not shown twice."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def new_figure(width: float, height: float, title: str = "") -> Figure:
    """An empty figure with this `title`, whose `width` and `height` are in inches."""
    figure = NotebookFigure((width, height), layout="constrained")
    if title:
        figure.suptitle(title, fontsize=15, parse_math=False)
    return figure


def add_caption(figure: Figure, text: str) -> None:
    """Write `text` below the `figure`, wrapped to its width."""
    letters = int(figure.get_figwidth() * _LETTERS_PER_INCH)
    lines = (textwrap.fill(line, letters) for line in text.split("\n"))
    figure.supxlabel("\n".join(lines), fontsize=11, parse_math=False)


def label_axes(axes: Any, x: str, y: str, title: str = "") -> None:
    """Give `axes` the labels `x` and `y`, a `title`, and the look that all figures share."""
    axes.set_xlabel(shown(x), fontsize=12, parse_math=False)
    axes.set_ylabel(shown(y), fontsize=12, parse_math=False)
    axes.set_title(title, fontsize=12, parse_math=False)
    if axes.name != "3d":
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.set_axisbelow(True)


def add_legend(axes: Any, handles: list[Any], labels: list[str], longest: int = 44, **options: Any) -> None:
    """A legend of users' text, which is neither mathematics nor hidden for starting with an underscore."""
    legend = axes.legend(handles, ["x"] * len(labels), frameon=False, **options)
    for handle in legend.legend_handles:
        if hasattr(handle, "set_sizes"):
            handle.set_sizes([40])  # However small the points themselves are.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=textwrap.fill(shown(label, longest), _LEGEND_LINE), parse_math=False)


def shown(text: str, longest: int = 44) -> str:
    """A user's `text` without control characters, cut to the `longest` that fits a figure."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def shown_number(value: float) -> str:
    """A distance to three digits, and never with an exponent for being large."""
    return f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}"


def save(figure: Figure, path: PathLike, made_from: Iterable[PathLike] = ()) -> None:
    """Write `figure` to `path` as PNG, SVG or PDF, depending on the file extension.

    The file will be no easier to read than the picture files that it is `made_from`.
    """
    suffix, widest = FIGURE.check(path), widest_mode(made_from, path)
    # matplotlib warns of every letter that the font lacks.
    with filtered_warnings("ignore", message="Glyph .* missing"), replacing_with_receipt(path, widest=widest) as file:
        figure.savefig(file, format=suffix[1:], dpi=150)
