"""What all figures share: their look, grids of faces, and saving."""

import io
import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eigenfaces.arrays import Array, Size
from eigenfaces.errors import filtered_warnings
from eigenfaces.images.saving import as_image
from eigenfaces.model import FaceModel
from eigenfaces.samples.synthetic import is_synthetic
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import FIGURE, writing_output
from eigenfaces.storage.paths import widest_mode

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
FAINT = "#b8bec6"
_LEGEND_LINE = 52  # letters; a longer line makes a legend wider than its panel
_LETTERS_PER_INCH = 11.5  # Ordinary text at 11 points has about 12.5, so this leaves a margin.
MOST_PANELS = 100


class NotebookFigure(Figure):
    """A figure that a notebook shows as a cell's result. pyplot does not know it, so it is not shown twice."""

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
    """Add a legend with the `labels` as plain text. matplotlib would parse "$", and hide labels starting with "_"."""
    legend = axes.legend(handles, ["x"] * len(labels), frameon=False, **options)
    for handle in legend.legend_handles:
        if hasattr(handle, "set_sizes"):
            handle.set_sizes([40])  # The markers stay readable even if the plotted points are tiny.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=textwrap.fill(shown(label, longest), _LEGEND_LINE), parse_math=False)


def shown(text: str, longest: int = 44) -> str:
    """A user's `text` with control characters replaced, and shortened to at most `longest` letters."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def shown_number(value: float) -> str:
    """Format a distance with three significant digits, or as a whole number if it is 1,000 or more."""
    return f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}"


def save(figure: Figure, path: PathLike, made_from: Iterable[PathLike] = ()) -> None:
    """Write `figure` to `path` as PNG, SVG or PDF, depending on the file extension.

    The file's permissions are no wider than those of the picture files that it is `made_from`.
    """
    suffix, widest = FIGURE.check(path), widest_mode(made_from, path)
    # matplotlib warns of every letter that the font lacks.
    with filtered_warnings("ignore", message="Glyph .* missing"), writing_output(path, widest=widest) as file:
        figure.savefig(file, format=suffix[1:], dpi=150)


def titled(title: str, model: FaceModel) -> str:
    """The `title` of a figure of `model`, with a note if the model's people are synthetic."""
    return f"{title} (synthetic people)" if is_synthetic(model.people) else title


def face_grid(size: Size, rows: int, columns: int, title: str) -> tuple[Figure, Array]:
    """A figure with this `title`, and its (rows, columns) empty axes for faces of this `size`."""
    shape = float(np.clip(size[1] / size[0], 0.5, 2))
    figure = new_figure(max(7.5, 1.55 * columns + 0.8), rows * (1.45 * shape + 0.3) + 1, title)
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    return figure, grid


def grid_for(count: int, size: Size, title: str) -> tuple[Figure, Array]:
    """A `face_grid` for `count` faces, with about twice as many columns as rows."""
    columns = min(count, max(6, math.ceil(math.sqrt(2 * count))))
    return face_grid(size, math.ceil(count / columns), columns, title)


def draw_face(
    axes: Any, pixels: Array, title: str, colours: str = "gray", limits: tuple[float, float] = (0, 255)
) -> Any:
    """Draw (h, w) `pixels` with the colour map `colours` between the `limits`, or (h, w, 3) pixels as they are."""
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_axis_off()
    return axes.imshow(as_image(pixels) if pixels.ndim == 3 else pixels, cmap=colours, vmin=limits[0], vmax=limits[1])
