"""Grids of small pictures of faces."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eigenfaces.arrays import Array, Size
from eigenfaces.figures.canvas import new_figure
from eigenfaces.images.reading import FaceSource
from eigenfaces.images.saving import as_image
from eigenfaces.model import FaceModel
from eigenfaces.samples.synthetic import is_synthetic
from eigenfaces.sources.entries import Listing

MOST_PANELS = 100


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
