"""Samples as points, coloured by their label."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.figures.canvas import COLOURS, FAINT, add_legend, label_axes, new_figure
from eigenfaces.pca import PCA
from eigenfaces.recognition.gallery import number_people
from eigenfaces.tables import Table

_MARKERS = "os"
_MOST_POINTS = 20_000


def commonest(labels: Sequence[str | None], most: int) -> tuple[list[str], IntArray]:
    """At `most` so many of the commonest of the m `labels`, and each one's place among those, or −1."""
    names = [name for name, _ in Counter(filter(None, labels)).most_common(most)]
    return names, number_people(labels, names)


def draw_points(axes: Any, points: FloatArray, labels: Sequence[str | None]) -> tuple[list[Any], list[str]]:
    """Draw (m, 2) or (m, 3) points; the commonest labels get a colour. Returns the legend's entries."""
    coloured, groups = commonest(labels, len(COLOURS) * len(_MARKERS))
    style = {"s": float(np.clip(12_000 / len(points), 7, 40)), "linewidths": 0, "rasterized": len(points) > 3000}
    handles = []
    for index in [*range(len(coloured)), -1]:
        chosen = points[groups == index]
        if not len(chosen):
            continue
        colour = COLOURS[index % len(COLOURS)] if index >= 0 else FAINT if coloured else COLOURS[0]
        marker = _MARKERS[max(index, 0) // len(COLOURS)]
        thinned = chosen[:: 1 + len(points) // _MOST_POINTS]
        handles.append(
            axes.scatter(*thinned.T, color=colour, marker=marker, alpha=0.8, zorder=2 + (index >= 0), **style)
        )
    others = len(set(filter(None, labels))) - len(coloured)
    rest = f"{others:,} others" if others else "no label" if coloured else "samples"
    return handles, [*coloured, rest][: len(handles)]


def side_legend(axes: Any, handles: list[Any], labels: list[str]) -> None:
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
    names = [
        f"PC{index} ({share:.1%} of the variance)" for index, share in enumerate(pca.explained_variance_ratio_[:2], 1)
    ]
    if data.values.shape[1] != 2:
        if scores.shape[1] == 1:
            scores, names = np.c_[scores, np.arange(1, len(scores) + 1)], [*names, "sample"]
        side_legend(axes, *draw_points(axes, scores[:, :2], labels))
        label_axes(axes, names[0], names[1], "The samples along their principal components")
        return figure
    handles, entries = draw_points(axes, data.values, labels)
    # With both components the reconstruction is the data itself, so the one with the first alone is drawn.
    flattened = pca.inverse_transform(scores * (np.arange(scores.shape[1]) == 0))
    step = 1 + len(scores) // 1000
    axes.add_collection(
        LineCollection(list(np.stack([data.values, flattened], axis=1)[::step]), colors=FAINT, linewidths=0.6)
    )
    handles.append(
        axes.scatter(
            flattened[::step, 0], flattened[::step, 1], marker="x", s=22, linewidths=1, color="#444444", zorder=4
        )
    )
    entries.append("reconstructed from PC1")
    for index, (component, variance) in enumerate(zip(pca.components_, pca.explained_variance_, strict=True)):
        reach = 2 * np.sqrt(variance) * component * (1 if pca.scale_ is None else pca.scale_)
        ends = np.array([pca.mean_ - reach, pca.mean_ + reach])
        handles += axes.plot(*ends.T, color="#b2182b", linestyle=("-", "--")[index], linewidth=2, zorder=5)
        entries.append(names[index])
    if pca.scale_ is None:
        axes.set_aspect("equal", "datalim")  # Or the right angles would not look it.
    side_legend(axes, handles, entries)
    label_axes(axes, data.columns[0], data.columns[1], "The samples and their principal axes (±2 standard deviations)")
    return figure
