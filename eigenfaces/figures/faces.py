"""Figures of a model's face space."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenfaces.arrays import Array
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError, require_count
from eigenfaces.figures.canvas import COLOURS, label_axes, new_figure
from eigenfaces.figures.points import draw_points, side_legend
from eigenfaces.files import PathLike
from eigenfaces.images.loading import FaceSource
from eigenfaces.images.saving import PictureFolder, signed_levels
from eigenfaces.model import FaceModel
from eigenfaces.model.facemodel import Finding
from eigenfaces.outputs import claim
from eigenfaces.samples.synthetic import is_synthetic

_MOST_PANELS = 100
_LADDER_ROWS = 8


def mean_face(model: FaceModel) -> Figure:
    """The mean of the faces that `model` was trained on."""
    figure = new_figure(4.8, 5.2, _title("The mean face", model))
    _draw_face(figure.add_subplot(), model.mean_face, f"of {model.info()['images']:,} pictures")
    return figure


def eigenfaces(model: FaceModel, count: int = 17) -> Figure:
    """The mean face and the first `count` eigenfaces, on one scale that is symmetric about zero."""
    shown = model.eigenfaces[: min(require_count("count", count), _MOST_PANELS - 1)]
    columns = min(len(shown) + 1, max(6, math.ceil(math.sqrt(2 * (len(shown) + 1)))))
    figure, grid = _grid(model, math.ceil((len(shown) + 1) / columns), columns, "The mean face and the eigenfaces")
    _draw_face(grid.flat[0], model.mean_face, "mean")
    limit = float(np.quantile(np.abs(shown), 0.999)) or 1.0
    for number, (axes, eigenface, share) in enumerate(zip(grid.flat[1:], shown, model.pixels.shares, strict=False), 1):
        image = _draw_face(axes, eigenface, f"{number}: {share:.1%}", "RdBu_r", (-limit, limit))
    figure.colorbar(image, ax=grid, shrink=0.7, pad=0.015, label="weight of the pixel")
    figure.supxlabel("Above each eigenface: its number and its share of the variance", fontsize=11)
    return figure


def spectrum(model: FaceModel) -> Figure:
    """The eigenvalues, and the share of the variance that the first k eigenfaces keep."""
    figure = new_figure(10, 4.4, _title("The spectrum of face space", model))
    left, right = figure.subplots(1, 2)
    numbers, kept = np.arange(1, len(model.eigenvalues) + 1), np.cumsum(model.pixels.shares)
    marker = "o" if len(numbers) < 40 else ""
    left.semilogy(numbers, model.eigenvalues, color=COLOURS[0], marker=marker, linewidth=2)
    label_axes(left, "eigenface", "eigenvalue (grey levels²)")
    right.plot(numbers, kept, color=COLOURS[0], marker=marker, linewidth=2)
    for count in sorted({int(np.searchsorted(kept, share)) + 1 for share in (0.5, 0.8, 0.95) if share <= kept[-1]}):
        right.plot(count, kept[count - 1], "o", color=COLOURS[1])
        right.annotate(
            f"{kept[count - 1]:.0%} with {count}", (count, kept[count - 1]), (8, -14), textcoords="offset points"
        )
    right.set_ylim(0, 1.03)
    right.yaxis.set_major_formatter(PercentFormatter(1))
    label_axes(right, "number of eigenfaces", "cumulative share of the variance")
    for axes in (left, right):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def reconstruction(
    model: FaceModel,
    pictures: FaceSource | None = None,
    counts: Sequence[int] | None = None,
    **finding: Unpack[Finding],
) -> Figure:
    """Faces drawn with more and more eigenfaces, each with its error. By default, some of the model's own."""
    if pictures is None:
        own = model.faces.images
        faces = own[np.unique(np.linspace(0, len(own) - 1, 3).astype(int))]
    else:
        listing = model.listing(pictures)
        faces = model.crop([entry.picture for entry in listing.entries[:_LADDER_ROWS]], **finding)
    steps = counts or np.unique(np.rint(np.geomspace(1, len(model.eigenvalues), 6)).astype(int)).tolist()
    figure, grid = _grid(model, len(faces), len(steps) + 1, "Reconstruction from k eigenfaces")
    for column, count in enumerate(steps):
        drawn = model.inverse_transform(model.pixels.transform(faces, count))
        for row, (face, restored) in enumerate(zip(faces, drawn, strict=True)):
            error = np.sqrt(np.mean(np.square(restored - face)))
            _draw_face(grid[row, column], restored, f"k = {count}, error {error:.1f}")
    for axes, face in zip(grid[:, -1], faces, strict=True):
        _draw_face(axes, face, "original")
    figure.supxlabel("Error: root mean square, in grey levels from 0 to 255", fontsize=11)
    return figure


def scatter(model: FaceModel, dimensions: int = 2) -> Figure:
    """Every training picture as a point along the first 2 or 3 eigenfaces, coloured by person."""
    if dimensions not in (2, 3) or dimensions > len(model.eigenvalues):
        raise DataError(
            f"A scatter needs 2 or 3 dimensions, and as many eigenfaces; the model has {len(model.eigenvalues)}."
        )
    faces = model.faces
    points = np.concatenate([model.transform(faces.images[part], dimensions) for part in spans(len(faces), 512)])
    figure = new_figure(9.5, 6.4, _title("People in face space", model))
    axes: Any = figure.add_subplot(projection="3d" if dimensions == 3 else None)
    side_legend(axes, *draw_points(axes, points, faces.labels))
    names = [f"eigenface {number} ({share:.1%})" for number, share in enumerate(model.pixels.shares[:3], 1)]
    label_axes(axes, names[0], names[1])
    if dimensions == 3:
        axes.set_zlabel(names[2], fontsize=12)
        axes.locator_params(nbins=4)
    return figure


def save_eigenfaces(model: FaceModel, folder: PathLike, count: int | None = None, *, force: bool = False) -> list[Path]:
    """Write the mean face and the first `count` eigenfaces into `folder`, and return the files' paths.

    Each is a PNG of the faces' size, in which zero is middle grey. `force` replaces files that we did not write.
    """
    pictures = {"mean": model.mean_face}
    pictures |= {f"eigenface-{n:03d}": signed_levels(face) for n, face in enumerate(model.eigenfaces[:count], 1)}
    files = PictureFolder.of(folder, list(pictures))
    claim(files.outputs(), force=force)
    return [files.save(name, pixels) for name, pixels in pictures.items()]


def _title(title: str, model: FaceModel) -> str:
    return f"{title} (synthetic people)" if is_synthetic(model.people) else title


def _grid(model: FaceModel, rows: int, columns: int, title: str) -> tuple[Figure, Array]:
    shape = float(np.clip(model.size[1] / model.size[0], 0.5, 2))
    figure = new_figure(max(6.5, 1.55 * columns + 0.8), rows * (1.45 * shape + 0.3) + 0.8, _title(title, model))
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    return figure, grid


def _draw_face(
    axes: Any, pixels: Array, title: str, colours: str = "gray", limits: tuple[float, float] = (0, 255)
) -> Any:
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()
    return axes.imshow(pixels, cmap=colours, vmin=limits[0], vmax=limits[1])
