"""Figures of what `evaluate` found."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenfaces.errors import DataError
from eigenfaces.evaluation import Result
from eigenfaces.figures.canvas import COLOURS, label_axes, new_figure, shown

_MOST_PEOPLE = 60


def evaluation(results: Sequence[Result]) -> Figure:
    """Those of the four figures below that the experiment can give, as one."""
    panels: list[Callable[[Any, Sequence[Result]], None]] = [_accuracy]
    panels += [_roc] if results[0].roc else []
    panels += [_cmc, _confusion] if len(results[0].cmc) else []
    return _figure(results, *panels)


def accuracy(results: Sequence[Result]) -> Figure:
    """Accuracy against the number of components, or a bar for each combination if that is not varied."""
    return _figure(results, _accuracy)


def cmc(results: Sequence[Result]) -> Figure:
    """For each of the `results`, how often the right person is among the nearest 1, 2, 3 and so on."""
    return _figure(results, _cmc)


def roc(results: Sequence[Result]) -> Figure:
    """For each of the `results`, the right people accepted against the wrong ones, as the threshold rises."""
    return _figure(results, _roc)


def confusion(results: Sequence[Result]) -> Figure:
    """The confusion matrix of the best combination."""
    return _figure(results, _confusion)


def _figure(results: Sequence[Result], *panels: Callable[[Any, Sequence[Result]], None]) -> Figure:
    if results[0].accuracy is None:
        raise DataError("Only strangers were tested, so there is no accuracy to plot.")
    rows, columns = (len(panels) + 1) // 2, min(2, len(panels))
    figure = new_figure(6.2 * columns, 5 * rows)
    for place, panel in enumerate(panels, 1):
        panel(figure.add_subplot(rows, columns, place), results)
    return figure


def _series(results: Sequence[Result]) -> dict[str, list[Result]]:
    series: dict[str, list[Result]] = {}
    for result in sorted(results, key=lambda result: result.components):
        vote = f", {result.neighbors} neighbours" if result.neighbors > 1 else ""
        series.setdefault(f"{result.method}, {result.metric}{vote}", []).append(result)
    return dict(sorted(series.items()))


def _best(results: Sequence[Result]) -> Result:
    return max(results, key=lambda result: result.accuracy or 0)


def _style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": ("-", "--", ":")[index // len(COLOURS) % 3]}


def _accuracy(axes: Any, results: Sequence[Result]) -> None:
    series = _series(results)
    if len(series) == len(results):
        for index, (name, [result]) in enumerate(series.items()):
            bars = axes.barh(name, result.accuracy, 0.6, xerr=result.std, color=_style(index)["color"])
            axes.bar_label(bars, [f"{result.accuracy:.1%}"], padding=4)
        axes.set(xlim=(0, 1.15), xticks=np.linspace(0, 1, 6), ylim=(len(series), -1))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        label_axes(axes, "accuracy", "", "Accuracy, with its spread over folds")
        return
    for index, (name, group) in enumerate(series.items()):
        counts, means, spreads = np.array([(result.components, result.accuracy, result.std) for result in group]).T
        axes.plot(counts, means, marker="o" if len(group) < 25 else "", label=name, **_style(index))
        axes.fill_between(
            counts, means - spreads, np.minimum(means + spreads, 1), color=_style(index)["color"], alpha=0.15, lw=0
        )
    _finish(axes, "components", "accuracy", "Accuracy against components")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _cmc(axes: Any, results: Sequence[Result]) -> None:
    for index, (name, group) in enumerate(_series(results).items()):
        curve = _best(group).cmc
        axes.plot(np.arange(1, len(curve) + 1), curve, marker=".", label=name, **_style(index))
    _finish(axes, "rank", "right person within that rank", "Cumulative match")


def _roc(axes: Any, results: Sequence[Result]) -> None:
    for index, (name, group) in enumerate(_series(results).items()):
        if curve := _best(group).roc:
            label = f"{name} (equal error {curve.equal_error_rate:.1%})"
            axes.semilogx(np.maximum(curve.false_match, 1e-3), curve.true_match, label=label, **_style(index))
    axes.set_xlim(1e-3, 1)
    axes.set_xticks([1e-3, 1e-2, 1e-1, 1], ["0.1%", "1%", "10%", "100%"])
    _finish(axes, "other people accepted", "right person accepted", "ROC")


def _confusion(axes: Any, results: Sequence[Result]) -> None:
    best = _best(results)
    people, counts = best.confusion()
    title = f"Confusion: {best.method}, {best.metric}, {best.components} components"
    if len(people) > _MOST_PEOPLE:
        mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        worst = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_PEOPLE])
        people, counts = [people[index] for index in worst], counts[np.ix_(worst, worst)]
        title += f"\n(the {_MOST_PEOPLE} people with most mistakes)"
    bar = axes.figure.colorbar(axes.imshow(counts, cmap="Blues"), ax=axes, shrink=0.8, label="pictures")
    bar.locator = MaxNLocator(integer=True)
    names, size = [shown(name, 16) for name in people], min(10, 230 / len(people))
    axes.set_xticks(range(len(names)), names, fontsize=size, rotation=90, parse_math=False)
    axes.set_yticks(range(len(names)), names, fontsize=size, parse_math=False)
    label_axes(axes, "nearest person", "true person", title)
    axes.grid(False)


def _finish(axes: Any, x: str, y: str, title: str) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, loc="lower right")
    label_axes(axes, x, y, title)
