"""Scatter plots of a model's pictures or a table's samples, coloured by label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError, NoBasisError, OptionError, counted, require_choice, require_count
from eigenfaces.figures.canvas import COLOURS, FAINT, add_legend, label_axes, new_figure, titled
from eigenfaces.figures.spaces import has_basis
from eigenfaces.model import FaceModel
from eigenfaces.model.editing import pictures_of
from eigenfaces.pca import PCA
from eigenfaces.recognition.recogniser import number_people
from eigenfaces.tables import Table

_BINS = 30
# Labels beyond the usual colours are drawn as squares, in eight of Paul Tol's "muted" colours.
_MORE_COLOURS = ("#332288", "#999933", "#882255", "#44aa99", "#ddcc77", "#aa4499", "#117733", "#cc6677")
_LOOKS = [("o", colour) for colour in COLOURS] + [("s", colour) for colour in _MORE_COLOURS]
_MOST_POINTS, _MOST_SEGMENTS = 20_000, 1000  # Larger sets are thinned out.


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
    points, names = _coordinates(model, space, np.array(numbers) - 1)
    labels = np.array(faces.labels, object)
    if people is not None:
        chosen = pictures_of(faces, [people] if isinstance(people, str) else people)
        points, labels = points[chosen], labels[chosen]
    figure = new_figure(9.5, 6.4, titled("Training pictures in face space", model))
    panel: Any = figure.add_subplot(projection="3d" if len(numbers) == 3 else None)
    _side_legend(panel, *(_draw_histogram if len(numbers) == 1 else _draw_points)(panel, points, labels.tolist()))
    label_axes(panel, names[0], [*names, "number of pictures"][1])
    if len(numbers) == 3:
        panel.set_zlabel(names[2], fontsize=12)
        panel.locator_params(nbins=4)
        panel.xaxis.labelpad = panel.yaxis.labelpad = panel.zaxis.labelpad = 12  # clear of the tick labels
        panel.set_box_aspect(None, zoom=0.92)
    return figure


def _coordinates(model: FaceModel, space: str, columns: IntArray) -> tuple[FloatArray, list[str]]:
    """The (m, d) coordinates of the model's faces along the (d,) `columns` of a `space`, and the axes' names."""
    if space == "pixels":
        count, images = int(columns.max()) + 1, model.drawn_greys
        blocks = [model.pixels.transform(images[part], count)[:, columns] for part in spans(len(images), 512)]
        names = [f"eigenface {n + 1} ({model.pixels.shares[n]:.1%} of variance)" for n in columns]
        return np.concatenate(blocks), names
    projection = model.gallery.projection
    if not has_basis(model.space):
        raise NoBasisError(f"The method {model.space.method} learns no basis to plot along. Use `--space pixels`.")
    each = projection.width // len(projection)  # Where a component has several coordinates, the middle one is drawn.
    points = model.gallery.coordinates[:, columns * each + each // 2]
    return points, [f"{model.space.method} component {n + 1}" for n in columns]


def _draw_histogram(axes: Any, points: FloatArray, labels: Sequence[str | None]) -> tuple[list[Any], list[str]]:
    """Draw (m, 1) `points` as stacked bars; the commonest `labels` get a colour. Returns the legend's entries."""
    names, groups = _commonest(labels, len(COLOURS))
    values = [own for group in [*range(len(names)), -1] if len(own := points[groups == group, 0])]
    axes.hist(values, _BINS, stacked=True, color=[*COLOURS[: len(names)], FAINT][: len(values)])
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return list(axes.containers), [*names, "others"][: len(values)]


def _commonest(labels: Sequence[str | None], most: int) -> tuple[list[str], IntArray]:
    """Up to `most` of the commonest `labels`, and the index of each label among them (−1 if it is not one)."""
    names = [name for name, _ in Counter(filter(None, labels)).most_common(most)]
    return names, number_people(labels, names)


def _draw_points(axes: Any, points: FloatArray, labels: Sequence[str | None]) -> tuple[list[Any], list[str]]:
    """Draw (m, 2) or (m, 3) points; the commonest labels get a colour. Returns the legend's entries."""
    named = len(set(filter(None, labels)))
    # If not every label can have a colour of its own, a few clear colours show more than many similar ones.
    coloured, groups = _commonest(labels, len(_LOOKS if named <= len(_LOOKS) else COLOURS))
    style = {"s": float(np.clip(12_000 / len(points), 7, 40)), "linewidths": 0, "rasterized": len(points) > 3000}
    handles = []
    for index in [*range(len(coloured)), -1]:
        chosen = points[groups == index]
        if not len(chosen):
            continue
        marker, colour = _LOOKS[max(index, 0)]
        look = {"marker": marker, "color": FAINT if coloured and index < 0 else colour}
        thinned = chosen[:: 1 + len(points) // _MOST_POINTS]
        handles.append(axes.scatter(*thinned.T, alpha=0.8, zorder=2 + (index >= 0), **look, **style))
    others = named - len(coloured)
    rest = f"{others:,} others" if others else "no label" if coloured else "samples"
    return handles, [*coloured, rest][: len(handles)]


def _side_legend(axes: Any, handles: list[Any], labels: list[str]) -> None:
    """Put a legend of `handles` and `labels` beside `axes`, if there is more than one entry."""
    if len(handles) > 1:
        add_legend(axes, handles, labels, loc="center left", bbox_to_anchor=(1.12 if axes.name == "3d" else 1.01, 0.5))


def table(data: Table, pca: PCA) -> Figure:
    """Plot the samples in `data` along the first two components of a fitted `pca`.

    A table with two columns is plotted in its own coordinates instead, with the principal axes and the reconstruction
    from the first component.
    """
    figure = new_figure(8.5, 6)
    axes = figure.add_subplot()
    labels = next(iter(data.labels.values()), [""] * len(data.values))
    scores = pca.transform(data.values)
    names = [f"PC{n} ({share:.1%} of the variance)" for n, share in enumerate(pca.explained_variance_ratio_[:2], 1)]
    if data.values.shape[1] != 2:
        if scores.shape[1] == 1:
            scores, names = np.c_[scores, np.arange(1, len(scores) + 1)], [*names, "sample"]
        _side_legend(axes, *_draw_points(axes, scores[:, :2], labels))
        label_axes(axes, names[0], names[1], "The samples along their principal components")
        return figure
    handles, entries = _draw_points(axes, data.values, labels)
    # Reconstruct from the first component only, because both together would give back the data.
    flattened = pca.inverse_transform(scores * (np.arange(scores.shape[1]) == 0))
    segments = np.stack([data.values, flattened], axis=1)[:: 1 + len(scores) // _MOST_SEGMENTS]
    axes.add_collection(LineCollection(list(segments), colors=FAINT, linewidths=0.6))
    x, y = segments[:, 1].T
    handles.append(axes.scatter(x, y, marker="x", s=22, linewidths=1, color="#444444", zorder=4))
    entries.append("reconstructed from PC1")
    for index, (component, variance) in enumerate(zip(pca.components_, pca.explained_variance_, strict=True)):
        reach = 2 * np.sqrt(variance) * component * (1 if pca.scale_ is None else pca.scale_)
        ends = np.array([pca.mean_ - reach, pca.mean_ + reach])
        handles += axes.plot(*ends.T, color="#b2182b", linestyle=("-", "--")[index], linewidth=2, zorder=5)
        entries.append(names[index])
    if pca.scale_ is None:
        axes.set_aspect("equal", "datalim")  # With equal scales, the principal axes appear at right angles.
    _side_legend(axes, handles, entries)
    label_axes(axes, data.columns[0], data.columns[1], "The samples and their principal axes (±2 standard deviations)")
    return figure
