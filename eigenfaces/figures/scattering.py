"""The figure of a model's pictures as points in face space."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eigenfaces.arrays import FloatArray, Grey, IntArray
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError, NoBasisError, OptionError, counted, require_choice, require_count
from eigenfaces.figures.canvas import COLOURS, FAINT, label_axes, new_figure
from eigenfaces.figures.panels import titled
from eigenfaces.figures.points import commonest, draw_points, side_legend
from eigenfaces.figures.spaces import has_basis
from eigenfaces.model import FaceModel
from eigenfaces.model.editing import pictures_of

_BINS = 30


def scatter(
    model: FaceModel,
    dimensions: int | None = None,
    *,
    space: str = "pixels",
    axes: Sequence[int] | None = None,
    people: Iterable[str] | None = None,
) -> Figure:
    """Plot the training pictures of `model` as points, coloured by person. One component gives a histogram.

    Parameters
    ----------
    model : FaceModel
    dimensions : 1, 2, 3 or None
        How many of the first components to draw. None means 2, or 1 if the space has only one.
    space : {"pixels", "recogniser"}
        Plot along the eigenfaces, or along the components that the model uses to recognise people.
    axes : numbers from 1, or None
        The components to plot, instead of the first ones.
    people : names or None
        The people to show. None shows everybody.
    """
    require_choice("space", space, ("pixels", "recogniser"))
    available = len(model.pixels.shares if space == "pixels" else model.gallery.projection)
    wanted = range(1, 1 + (dimensions or min(2, available))) if axes is None else axes
    numbers = [require_count("an axis", number) for number in wanted]
    if not 1 <= len(set(numbers)) == len(numbers) <= 3 or dimensions not in (None, len(numbers)):
        raise OptionError("A scatter plot needs 1, 2 or 3 different axes, such as --axes 1,2. With --3d it needs 3.")
    if max(numbers) > available:
        raise DataError(f"This space has {counted(available, 'component')}, so there is no axis {max(numbers)}.")
    faces = model.faces
    points, names = _along(model, faces.images, space, np.array(numbers) - 1)
    labels = np.array(faces.labels, object)
    if people is not None:
        chosen = pictures_of(faces, [people] if isinstance(people, str) else people)
        points, labels = points[chosen], labels[chosen]
    figure = new_figure(9.5, 6.4, titled("Training pictures in face space", model))
    panel: Any = figure.add_subplot(projection="3d" if len(numbers) == 3 else None)
    side_legend(panel, *(_draw_histogram if len(numbers) == 1 else draw_points)(panel, points, labels.tolist()))
    label_axes(panel, names[0], [*names, "number of pictures"][1])
    if len(numbers) == 3:
        panel.set_zlabel(names[2], fontsize=12)
        panel.locator_params(nbins=4)
        panel.xaxis.labelpad = panel.yaxis.labelpad = panel.zaxis.labelpad = 12  # clear of the tick labels
        panel.set_box_aspect(None, zoom=0.92)
    return figure


def _along(model: FaceModel, images: Grey, space: str, columns: IntArray) -> tuple[FloatArray, list[str]]:
    """The (m, d) coordinates of the model's `images` in these (d,) `columns` of a `space`, and their names."""
    if space == "pixels":
        count = int(columns.max()) + 1
        blocks = [model.pixels.transform(images[part], count)[:, columns] for part in spans(len(images), 512)]
        return np.concatenate(blocks), [
            f"eigenface {n + 1} ({model.pixels.shares[n]:.1%} of variance)" for n in columns
        ]
    projection = model.gallery.projection
    if not has_basis(model.space):
        raise NoBasisError(f"The method {model.space.method} learns no basis to plot along. Use `--space pixels`.")
    each = projection.width // len(projection)  # Where a component has several coordinates, the middle one is drawn.
    points = model.gallery.coordinates[:, columns * each + each // 2]
    return points, [f"{model.space.method} component {n + 1}" for n in columns]


def _draw_histogram(axes: Any, points: FloatArray, labels: Sequence[str | None]) -> tuple[list[Any], list[str]]:
    """Draw (m, 1) `points` as stacked bars; the commonest `labels` get a colour. Returns the legend's entries."""
    names, groups = commonest(labels, len(COLOURS))
    values = [own for group in [*range(len(names)), -1] if len(own := points[groups == group, 0])]
    axes.hist(values, _BINS, stacked=True, color=[*COLOURS[: len(names)], FAINT][: len(values)])
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return list(axes.containers), [*names, "others"][: len(values)]
