"""Figures of a model that was trained with shape."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from eigenfaces.errors import DataError, require_count
from eigenfaces.figures.panels import MOST_PANELS, draw_face, face_grid, faces_to_draw, label_rows, titled
from eigenfaces.images.reading import FaceSource
from eigenfaces.model import FaceModel
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.shape import ShapeSpace

_DEVIATIONS = (-3, 0, 3)
_COMPARED_FACES, _COMPARED_NUMBERS = 4, 50


def shapes(model: FaceModel, count: int = 6) -> Figure:
    """The mean face, moved each way along each of the first `count` shape components of a `model`."""
    space = _shaped(model)
    count = min(require_count("count", count), len(space.shapes.shares), MOST_PANELS // len(_DEVIATIONS))
    figure, grid = face_grid(model.size, len(_DEVIATIONS), count, titled("The components of shape", model))
    for (row, index), axes in np.ndenumerate(grid):
        shape = np.r_[np.zeros(index), _DEVIATIONS[row] * np.sqrt(space.shapes.eigenvalues[index])]
        draw_face(axes, space.draw(shape, np.zeros(0)), "" if row else f"{index + 1}: {space.shapes.shares[index]:.1%}")
    label_rows(grid, [f"{deviation:+} σ" if deviation else "mean" for deviation in _DEVIATIONS])
    figure.supxlabel("Above each: its number and its share of the shapes' variance.", fontsize=11)
    return figure


def plain_and_shape(model: FaceModel, pictures: FaceSource | None = None, **reading: Any) -> Figure:
    """What a `model` draws from plain eigenfaces, above the same from shape and texture, for the first `pictures`."""
    drawings = Drawing(model.drawing.plain), Drawing(model.drawing.plain, _shaped(model))
    faces = faces_to_draw(model, pictures, _COMPARED_FACES, reading)
    count = min(_COMPARED_NUMBERS, model.drawing.plain.count(None))
    figure, grid = face_grid(model.size, 3, len(faces) + 3, titled("Eigenfaces, without shape and with it", model))
    for axes, face in zip(grid[0], faces, strict=False):
        draw_face(axes, face, "")
    titles = [*[f"{count} numbers"] * len(faces), "half-way morph", "mean face", "random face"]
    for row, each in zip(grid[1:], drawings, strict=True):
        others = each.morph(faces[0], faces[-1], 3)[1], each.space.mean_face, each.space.sample(1, seed=0)[0]
        for axes, face, title in zip(row, [*each.redraw(faces, count), *others], titles, strict=True):
            draw_face(axes, face, title)
    label_rows(grid, ["original", "plain", "shape and texture"])
    return figure


def _shaped(model: FaceModel) -> ShapeSpace:
    if model.drawing.shaped is None:
        raise DataError("This model has no shapes. Train it with --shape.")
    return model.drawing.shaped
