"""Figures of faces: averaged, reconstructed, changed in shape, and searched for in a photograph."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from eigenfaces.arrays import Array, brightness
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError, OptionError, counted, require_count
from eigenfaces.figures.canvas import (
    COLOURS,
    MOST_PANELS,
    add_caption,
    draw_face,
    face_grid,
    grid_for,
    label_axes,
    new_figure,
    shown,
    titled,
)
from eigenfaces.images.faces import Faces, fingerprint
from eigenfaces.images.loading import read_like
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.model import FaceModel
from eigenfaces.pca.projection import Components
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.flow import edges, flow_to, warp
from eigenfaces.reconstruction.pixels import limit_note
from eigenfaces.reconstruction.shape import ShapeSpace
from eigenfaces.sources.entries import Listing, people_among
from eigenfaces.sources.opening import PictureLike

_MOST_ROWS, _MOST_COLUMNS = 8, 12  # the faces and the values of k that fit in `reconstruction`
_MEASURED_STEPS = 16  # the values of k at which `error` measures
_SHOWN_SIDE = 1200  # pixels; a photograph is drawn no larger
_DEVIATIONS = (-3, 0, 3)
_COMPARED_FACES, _COMPARED_COMPONENTS = 4, 50


def mean_face(model: FaceModel) -> Figure:
    """Plot the mean of the faces that `model` was trained on."""
    figure = new_figure(4.8, 5.2, titled("The mean face", model))
    pictures = counted(model.info()["images"], "picture")
    draw_face(figure.add_subplot(), model.drawing.space.mean_face, f"the average of {pictures}")
    return figure


def average(model: FaceModel, pictures: FaceSource | None = None, count: int = 48, **reading: Any) -> Figure:
    """Plot the mean face of each person in `model`, or in `pictures` if they are given.

    Pass `labels` to average over other classes, such as "glasses". If there are more than `count` people or classes,
    those with the most pictures are shown. The `reading` options are those of `load_faces`.
    """
    faces, drawn = model.faces, model.drawn_faces
    if pictures is not None or reading.get("labels") is not None:
        faces, drawn = _read(model, faces if pictures is None else pictures, reading)
    if not (sizes := Counter(label for label in faces.labels if label)):
        raise DataError(
            "`plot average` needs labelled pictures, and these have no labels. "
            "Use `plot mean` for the mean of all the faces."
        )
    chosen = people_among(name for name, _ in sizes.most_common(min(require_count("count", count), MOST_PANELS)))
    figure, grid = grid_for(len(chosen), model.size, titled("Average faces", model))
    for axes, name in zip(grid.flat, chosen, strict=False):
        mean = model.drawing.space.average(drawn[np.array(faces.labels, object) == name])
        draw_face(axes, mean, f"{shown(name, 15)} ({sizes[name]:,})")
    others = f" Of {len(sizes):,} labels, the {len(chosen)} with the most pictures are shown."
    note = "The number of pictures in each average is in brackets."
    add_caption(figure, note + others if len(chosen) < len(sizes) else note)
    return figure


def reconstruction(
    model: FaceModel, pictures: FaceSource | None = None, counts: Sequence[Components] | None = None, **reading: Any
) -> Figure:
    """Plot faces reconstructed from each of the `counts` of eigenfaces, with the error of each reconstruction.

    The faces are the first eight `pictures`, or three of the training faces of `model` if none are given. The
    `reading` options are those of `load_faces`. Each row says whether the model was learnt from that picture.
    """
    faces, drawing = _faces_to_draw(model, pictures, _MOST_ROWS, reading), model.drawing
    usual = [0, *np.unique(np.rint(np.geomspace(1, drawing.space.count(None), 6)).astype(int)).tolist()]
    steps = [drawing.space.count(count) for count in counts or usual]
    if len(steps) > _MOST_COLUMNS:
        raise OptionError(
            f"The figure has room for at most {_MOST_COLUMNS} values of -k, not {len(steps)}. Give fewer."
        )
    title = f"Reconstruction from k {'shape and texture components' if drawing.shaped else 'eigenfaces'}"
    figure, grid = face_grid(model.size, len(faces), len(steps) + 1, titled(title, model))
    for column, count in enumerate(steps):
        for row, (face, restored) in enumerate(zip(faces, drawing.redraw(faces, count), strict=True)):
            error = np.sqrt(np.mean(np.square(restored - face)))
            draw_face(grid[row, column], restored, f"k = {count}, error {error:.1f}")
    for axes, face in zip(grid[:, -1], faces, strict=True):
        draw_face(axes, face, "original")
    note = "The error is the root mean square difference from the original, in grey levels."
    if model.info()["background"] is None:  # Otherwise, the model does not hold the pictures that it was learnt from.
        trained = set(map(fingerprint, model.drawn_faces))
        _label_rows(grid, ["training picture" if fingerprint(face) in trained else "new picture" for face in faces])
        note = f"The model was learnt from the training pictures, and not from the new ones.\n{note}"
    add_caption(figure, note)
    return figure


def error(model: FaceModel, pictures: FaceSource | None = None, **reading: Any) -> Figure:
    """Plot the reconstruction error against the number of eigenfaces, for `model`'s faces and any other `pictures`."""
    plain, own = model.drawing.plain, model.drawn_faces
    sets = {"training faces" if model.info()["background"] is None else "enrolled faces": own}
    if pictures is not None:
        _, sets["probe faces"] = _read(model, pictures, reading)
    figure = new_figure(8.5, 5.4, titled("Reconstruction error", model))
    axes, roots = figure.add_subplot(), np.linspace(0, np.sqrt(len(plain.shares)), _MEASURED_STEPS)
    steps = np.unique(np.rint(roots**2).astype(int))  # Denser for small k, where the error falls fastest.
    for (name, faces), colour in zip(sets.items(), COLOURS, strict=False):
        axes.plot(steps, [_squared_error(Drawing(plain), faces, k) for k in steps], "o-", color=colour, label=name)
    dropped = plain.total_variance * (1 - np.cumsum(np.r_[0, plain.shares])) / plain.mean_face.size
    axes.plot(dropped, "k--", linewidth=1, label="theory: sum of the unused eigenvalues, per pixel")
    label_axes(axes, "number of eigenfaces (k)", "mean squared error (grey levels²)")
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    add_caption(figure, limit_note(plain.shares))
    return figure


def _squared_error(drawing: Drawing, faces: Array, count: int) -> float:
    blocks = (faces[part] for part in spans(len(faces), 256))
    return sum(np.square(drawing.redraw(block, count) - block).sum(dtype=float) for block in blocks) / faces.size


def facemap(
    model: FaceModel, picture: PictureLike, k: Components = None, *, window: float | None = None, detector: str = "auto"
) -> Figure:
    """Plot a `picture` beside its distance from face space at every position. See `FaceModel.face_map`."""
    found = model.face_map(picture, k, window=window, detector=detector)
    (width, height), (left, top, across, down), (rows, columns) = found.picture.size, found.box, found.distances.shape
    figure = new_figure(11.5, 1.3 + 5 * float(np.clip(height / width, 0.3, 1.5)), "Distance from face space")
    photograph, distances = figure.subplots(1, 2, sharex=True, sharey=True)
    small = found.picture.copy()
    small.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE))
    # Each distance is drawn at the middle of its window.
    x, y = (across - found.step) / 2, (down - found.step) / 2
    extent = x, x + columns * found.step, y + rows * found.step, y
    image = distances.imshow(found.distances, cmap="gray", extent=extent)
    photograph.imshow(small, cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
    photograph.add_patch(Rectangle((left, top), across, down, fill=False, color=COLOURS[4], linewidth=2.5))
    distances.plot(left + across / 2, top + down / 2, "o", color=COLOURS[4], fillstyle="none", markersize=18, mew=2)
    photograph.set(title=f"The most face-like window ({across}×{down} pixels)", xticks=[], yticks=[])
    distances.set(title=f"Darker is more face-like ({counted(found.components, 'eigenface')})", facecolor="#e8edf3")
    figure.colorbar(image, ax=distances, shrink=0.8, label="RMS error (grey levels)")
    return figure


def shapes(model: FaceModel, count: int = 6) -> Figure:
    """Plot how each of the first `count` shape components changes the mean face. The `model` needs `shape=True`."""
    space = _shape_space(model)
    count = min(require_count("count", count), len(space.shapes.shares), MOST_PANELS // len(_DEVIATIONS))
    figure, grid = face_grid(model.size, len(_DEVIATIONS), count, titled("Shape components", model))
    for (row, index), axes in np.ndenumerate(grid):
        shape = np.r_[np.zeros(index), _DEVIATIONS[row] * np.sqrt(space.shapes.eigenvalues[index])]
        draw_face(axes, space.draw(shape, np.zeros(0)), "" if row else f"{index + 1}: {space.shapes.shares[index]:.1%}")
    _label_rows(grid, [f"{deviation:+} σ" if deviation else "mean" for deviation in _DEVIATIONS])
    add_caption(
        figure,
        "Each column moves the mean face 3 standard deviations (σ) each way along one shape component. "
        "It is labelled with the component's number and its share of the variance in shape.",
    )
    return figure


def plain_and_shape(model: FaceModel, pictures: FaceSource | None = None, **reading: Any) -> Figure:
    """Plot the first `pictures` as a `model` reconstructs them from plain eigenfaces, and from shape and texture."""
    drawings = Drawing(model.drawing.plain), Drawing(model.drawing.plain, _shape_space(model))
    faces = _faces_to_draw(model, pictures, _COMPARED_FACES, reading)
    count = min(_COMPARED_COMPONENTS, model.drawing.plain.count(None))
    heading = titled("Reconstruction with and without a shape model", model)
    figure, grid = face_grid(model.size, 3, len(faces) + 3, heading)
    for number, (axes, face) in enumerate(zip(grid[0], faces, strict=False), 1):
        draw_face(axes, face, f"face {number}")
    first, last = pair_to_morph(_shape_space(model), faces)
    titles = [counted(count, "component")] * len(faces)
    titles += [f"morph of {first + 1} and {last + 1}", "mean face", "random face"]
    for row, each in zip(grid[1:], drawings, strict=True):
        others = each.morph(faces[first], faces[last], 3)[1], each.space.mean_face, each.space.sample(1, seed=0)[0]
        for axes, face, title in zip(row, [*each.redraw(faces, count), *others], titles, strict=True):
            draw_face(axes, face, title)
    _label_rows(grid, ["original", "eigenfaces", "shape and texture"])
    return figure


def pair_to_morph(space: ShapeSpace, faces: Array) -> tuple[int, int]:
    """The places of the two `faces` that line up best. Where the flow misses a mouth, a morph shows two."""
    greys = map(brightness, faces)
    aligned = [edges(warp(grey, flow_to(grey, space.template))) for grey in greys]
    pairs = combinations(range(len(faces)), 2)
    return min(pairs, key=lambda pair: np.square(aligned[pair[0]] - aligned[pair[1]]).sum(), default=(0, 0))


def _shape_space(model: FaceModel) -> ShapeSpace:
    if model.drawing.shaped is None:
        raise DataError("This model has no shape components. To get them, train a new model with --shape.")
    return model.drawing.shaped


def _read(model: FaceModel, pictures: FaceSource, reading: dict[str, Any]) -> tuple[Faces, Array]:
    """The usable faces in `pictures`, and their crops in the form that `model` reconstructs."""
    faces = read_like(pictures, Reading(**reading), model.preparation, model.mean_face)
    detect = "never" if reading.get("detect") == "never" else "auto"  # The faces have been found already.
    return faces, model.crop(faces, colour=model.drawing.in_colour, detect=detect)


def _faces_to_draw(model: FaceModel, pictures: FaceSource | None, most: int, reading: dict[str, Any]) -> Array:
    """The faces in the first `most` of the `pictures`, or three of the model's own faces if none are given."""
    if pictures is None:
        return model.drawn_faces[np.unique(np.linspace(0, len(model.drawn_faces) - 1, 3).astype(int))]
    first = Listing(model.listing(pictures, **reading).entries[:most])
    return model.crop(first, colour=model.drawing.in_colour, **reading | {"labels": None})


def _label_rows(grid: Array, labels: list[str]) -> None:
    """Write one of the `labels` to the left of each row of the `grid`."""
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.text(-0.05, 0.5, label, transform=axes.transAxes, rotation=90, ha="right", va="center", fontsize=11)
