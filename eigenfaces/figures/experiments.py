"""Figures of what `evaluate` found."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenfaces.errors import DataError
from eigenfaces.evaluation import Result
from eigenfaces.evaluation.naming import names_of
from eigenfaces.evaluation.results import varying
from eigenfaces.evaluation.settings import RECOGNISER, TASK
from eigenfaces.figures.canvas import COLOURS, add_legend, label_axes, new_figure, shown

_MOST_PEOPLE = 60
_LONGEST_LEGEND = 90  # a name that is already cut short, and what is added to it
_MOST_BARS_IN_A_PANEL = 18


def evaluation(results: Sequence[Result]) -> Figure:
    """Those of the four figures below that the experiment can give, as one."""
    panels: list[Callable[[Any, Sequence[Result]], None]] = [_accuracy]
    panels += [_roc] if results[0].roc else []
    panels += [_cmc, _confusion] if len(results[0].cmc) else []
    return _figure(results, *panels)


def accuracy(results: Sequence[Result]) -> Figure:
    """Accuracy against the training size, the spoiling or the number of components; else a bar for each result."""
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


class _Axis(NamedTuple):
    """A `setting` that has a number, so that accuracy can be drawn against it."""

    setting: str
    label: str
    values: list[float]  # for each result


def _figure(results: Sequence[Result], *panels: Callable[[Any, Sequence[Result]], None]) -> Figure:
    if not (results := [result for result in results if result.accuracy is not None]):
        raise DataError("Only strangers were tested, so there is no accuracy to plot.")
    rows, columns = (len(panels) + 1) // 2, min(2, len(panels))
    bars = len(results) if _accuracy in panels and not _axis_of(results) else 0
    figure = new_figure(6.8 * columns, 5 * rows * float(np.clip(bars / _MOST_BARS_IN_A_PANEL, 1, 4)))
    for place, panel in enumerate(panels, 1):
        panel(figure.add_subplot(rows, columns, place), results)
    return figure


def _axis_of(results: Sequence[Result]) -> _Axis | None:
    """The first of the training size, the spoiling and the components that the `results` differ in, as numbers."""
    differing = varying(results, ("split", "spoil", "k"))
    for setting in (each for each in differing if each != "k"):
        kinds, _, amounts = zip(*((getattr(result, setting) or ":0").partition(":") for result in results), strict=True)
        if len(set(kinds) - {""}) == 1 and max(kinds) != "kfold":
            shares = {"." in amount for amount in amounts if amount != "0"}
            label = (
                "of each person's pictures trained on" if setting == "split" else f"of the pixels lost to {max(kinds)}"
            )
            if len(shares) == 1:
                return _Axis(setting, f"{'share' if shares.pop() else 'number'} {label}", list(map(float, amounts)))
    return _Axis("k", "components", [result.components for result in results]) if "k" in differing else None


def _series(results: Sequence[Result], axis: _Axis | None) -> dict[str, list[tuple[float, Result]]]:
    """The `results` by what they differ in, other than along the `axis`, and with their places on it."""
    settings = [name for name in (*RECOGNISER, *TASK) if not axis or name != axis.setting]
    series: dict[str, list[tuple[float, Result]]] = {}
    for index, (name, result) in enumerate(zip(names_of(results, settings), results, strict=True)):
        series.setdefault(name, []).append((axis.values[index] if axis else 0, result))
    return {name: sorted(points, key=lambda point: point[0]) for name, points in series.items()}


def _one_of_each(results: Sequence[Result]) -> list[tuple[str, Result]]:
    """From each series for all the pictures, the best k or else the end of the axis, and a name that says which."""
    results = [result for result in results if result.condition is None] or results
    axis, chosen = _axis_of(results), []
    for name, points in _series(results, axis).items():
        if axis and axis.setting != "k":
            result = points[-1][1]
            chosen.append((_with_k(f"{name}, {getattr(result, axis.setting)}", [result]), result))
        else:
            result = max((result for _, result in points), key=lambda result: result.accuracy or 0)
            chosen.append((_with_k(name, [result]), result))
    return chosen


def _with_k(name: str, results: Sequence[Result]) -> str:
    """A legend's `name` for these `results`, with the number of components that they have."""
    fewest, most = (extreme(result.components for result in results) for extreme in (min, max))
    count = f"k = {most}" if fewest == most else f"k = {fewest}–{most}"
    name = shown(name)
    return name if count in name.split(", ") else f"{name}, {count}"


def _style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": ("-", "--", ":")[index // len(COLOURS) % 3]}


def _accuracy(axes: Any, results: Sequence[Result]) -> None:
    if not (axis := _axis_of(results)):
        _bars(axes, results)
        return
    names = []
    for index, (name, points) in enumerate(_series(results, axis).items()):
        places, means, lows, highs = np.array([(place, r.accuracy, r.ci_low, r.ci_high) for place, r in points]).T
        if axis.setting == "k" and all(result.k is None for _, result in points):  # It has no components to vary.
            axes.axhline(means[0], **_style(index))
        else:
            axes.plot(places, means, marker="o" if len(points) < 25 else "", **_style(index))
            axes.fill_between(places, lows, highs, color=_style(index)["color"], alpha=0.12, lw=0)
        names.append(name if axis.setting == "k" else _with_k(name, [result for _, result in points]))
    _finish(axes, names, axis.label, "accuracy", "Accuracy, with its 95% interval")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _bars(axes: Any, results: Sequence[Result]) -> None:
    means, lows, highs = np.array([(result.accuracy, result.ci_low, result.ci_high) for result in results]).T
    recognisers = names_of(results, RECOGNISER)
    colours = [_style(list(dict.fromkeys(recognisers)).index(name))["color"] for name in recognisers]
    bars = axes.barh(range(len(results)), means, 0.6, xerr=(means - lows, highs - means), color=colours)
    axes.bar_label(bars, [f"{mean:.1%}" for mean in means], padding=4)
    names = [_with_k(name, [r]) for name, r in zip(names_of(results), results, strict=True)]
    axes.set_yticks(range(len(results)), names, parse_math=False)
    axes.set(xlim=(0, 1.2), xticks=np.linspace(0, 1, 6), ylim=(len(results), -1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    label_axes(axes, "accuracy", "", "Accuracy, with its 95% interval")


def _cmc(axes: Any, results: Sequence[Result]) -> None:
    chosen = _one_of_each(results)
    for index, (_, result) in enumerate(chosen):
        axes.plot(np.arange(1, len(result.cmc) + 1), result.cmc, marker=".", **_style(index))
    _finish(axes, [name for name, _ in chosen], "rank", "right person within that rank", "Cumulative match")


def _roc(axes: Any, results: Sequence[Result]) -> None:
    names: list[str] = []
    for name, result in _one_of_each(results):
        if curve := result.roc:
            axes.semilogx(np.maximum(curve.false_match, 1e-3), curve.true_match, **_style(len(names)))
            names.append(f"{name} (equal error {curve.equal_error_rate:.1%})")
    axes.set_xlim(1e-3, 1)
    axes.set_xticks([1e-3, 1e-2, 1e-1, 1], ["0.1%", "1%", "10%", "100%"])
    _finish(axes, names, "other people accepted", "right person accepted", "ROC")


def _confusion(axes: Any, results: Sequence[Result]) -> None:
    name, best = max(_one_of_each(results), key=lambda each: each[1].accuracy or 0)
    people, counts = best.confusion()
    title = f"Confusion: {name}"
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


def _finish(axes: Any, names: list[str], x: str, y: str, title: str) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if names:
        add_legend(axes, list(axes.lines), names, longest=_LONGEST_LEGEND, loc="best")
    label_axes(axes, x, y, title)
