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
from eigenfaces.images.reading import FaceSource
from eigenfaces.images.saving import as_image
from eigenfaces.model import FaceModel
from eigenfaces.samples.synthetic import is_synthetic
from eigenfaces.sources.entries import Listing
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import FIGURE, writing_output
from eigenfaces.storage.paths import widest_mode

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
FAINT = "#b8bec6"
_LEGEND_LINE = 52  # letters; a longer line makes a legend wider than its panel
_LETTERS_PER_INCH = 11.5  # Ordinary text at 11 points has about 12.5, so this leaves a margin.
MOST_PANELS = 100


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
    with filtered_warnings("ignore", message="Glyph .* missing"), writing_output(path, widest=widest) as file:
        figure.savefig(file, format=suffix[1:], dpi=150)


def titled(title: str, model: FaceModel) -> str:
    """The `title` of a figure of `model`, which says so if its people are not real."""
    return f"{title} (synthetic people)" if is_synthetic(model.people) else title


def faces_to_draw(model: FaceModel, pictures: FaceSource | None, most: int, reading: dict[str, Any]) -> Array:
    """The faces in at `most` so many of the first `pictures`, by this `reading`; or else three of the `model`'s own."""
    if pictures is None:
        return model.drawn_faces[np.unique(np.linspace(0, len(model.drawn_faces) - 1, 3).astype(int))]
    first = Listing(model.listing(pictures, **reading).entries[:most])
    return model.crop(first, colour=model.drawing.in_colour, **reading | {"labels": None})


def face_grid(size: Size, rows: int, columns: int, title: str) -> tuple[Figure, Array]:
    """A figure with this `title`, and its (rows, columns) empty axes for faces of this `size`."""
    shape = float(np.clip(size[1] / size[0], 0.5, 2))
    figure = new_figure(max(7.5, 1.55 * columns + 0.8), rows * (1.45 * shape + 0.3) + 1, title)
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    return figure, grid


def grid_for(count: int, size: Size, title: str) -> tuple[Figure, Array]:
    """`face_grid` for so many faces, about twice as wide as high."""
    columns = min(count, max(6, math.ceil(math.sqrt(2 * count))))
    return face_grid(size, math.ceil(count / columns), columns, title)


def label_rows(grid: Array, labels: list[str]) -> None:
    """Write one of the `labels` to the left of each row of the `grid`."""
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.text(-0.05, 0.5, label, transform=axes.transAxes, rotation=90, ha="right", va="center", fontsize=11)


def draw_face(
    axes: Any, pixels: Array, title: str, colours: str = "gray", limits: tuple[float, float] = (0, 255)
) -> Any:
    """Draw (h, w) `pixels` under a `title`, in the `colours` between the `limits`; or (h, w, 3) as they are."""
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_axis_off()
    return axes.imshow(as_image(pixels) if pixels.ndim == 3 else pixels, cmap=colours, vmin=limits[0], vmax=limits[1])
