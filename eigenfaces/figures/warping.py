"""Figures of a model that was trained with shape."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eigenfaces.errors import DataError, counted, require_count
from eigenfaces.figures.canvas import add_caption
from eigenfaces.figures.panels import MOST_PANELS, draw_face, face_grid, faces_to_draw, label_rows, titled
from eigenfaces.images.reading import FaceSource
from eigenfaces.model import FaceModel
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.shape import ShapeSpace

_DEVIATIONS = (-3, 0, 3)
_COMPARED_FACES, _COMPARED_NUMBERS = 4, 50


def shapes(model: FaceModel, count: int = 6) -> Figure:
    """Plot how each of the first `count` shape components changes the mean face. The `model` needs `shape=True`."""
    space = _shaped(model)
    count = min(require_count("count", count), len(space.shapes.shares), MOST_PANELS // len(_DEVIATIONS))
    figure, grid = face_grid(model.size, len(_DEVIATIONS), count, titled("Shape components", model))
    for (row, index), axes in np.ndenumerate(grid):
        shape = np.r_[np.zeros(index), _DEVIATIONS[row] * np.sqrt(space.shapes.eigenvalues[index])]
        draw_face(axes, space.draw(shape, np.zeros(0)), "" if row else f"{index + 1}: {space.shapes.shares[index]:.1%}")
    label_rows(grid, [f"{deviation:+} σ" if deviation else "mean" for deviation in _DEVIATIONS])
    add_caption(
        figure,
        "Each column moves the mean face 3 standard deviations (σ) each way along one shape component. "
        "It is labelled with the component's number and its share of the variance in shape.",
    )
    return figure


def plain_and_shape(model: FaceModel, pictures: FaceSource | None = None, **reading: Any) -> Figure:
    """Plot the first `pictures` as a `model` reconstructs them from plain eigenfaces, and from shape and texture."""
    drawings = Drawing(model.drawing.plain), Drawing(model.drawing.plain, _shaped(model))
    faces = faces_to_draw(model, pictures, _COMPARED_FACES, reading)
    count = min(_COMPARED_NUMBERS, model.drawing.plain.count(None))
    figure, grid = face_grid(
        model.size, 3, len(faces) + 3, titled("Reconstruction with and without a shape model", model)
    )
    for axes, face in zip(grid[0], faces, strict=False):
        draw_face(axes, face, "")
    titles = [*[counted(count, "component")] * len(faces), "half-way morph", "mean face", "random face"]
    for row, each in zip(grid[1:], drawings, strict=True):
        others = each.morph(faces[0], faces[-1], 3)[1], each.space.mean_face, each.space.sample(1, seed=0)[0]
        for axes, face, title in zip(row, [*each.redraw(faces, count), *others], titles, strict=True):
            draw_face(axes, face, title)
    label_rows(grid, ["original", "eigenfaces", "shape and texture"])
    return figure


def _shaped(model: FaceModel) -> ShapeSpace:
    if model.drawing.shaped is None:
        raise DataError("This model has no shape components. To get them, train it again with --shape.")
    return model.drawing.shaped
