"""Figures of what `evaluate` found. None of them chooses a setting by how well it did on the test pictures."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from eigenfaces.errors import DataError, OptionError, require_choice
from eigenfaces.evaluation import Result
from eigenfaces.evaluation.comparison import names_of
from eigenfaces.evaluation.results import RECOGNISER, TASK, varying
from eigenfaces.figures.canvas import COLOURS, add_legend, label_axes, new_figure, shown
from eigenfaces.recognition import METHODS
from eigenfaces.recognition.recipe import Recipe

_MOST_PEOPLE = 60
_LONGEST_LEGEND = 90  # letters; enough for a shortened name with its k and its error rate
_MOST_BARS_IN_A_PANEL = 18  # With more bars, the figure is made taller.
_BAR_LINE = 34  # letters in a line of a bar's label; longer lines squeeze the panels
_NUMERIC_SETTINGS = {
    "k": "number of components (k)",
    "pca_components": "principal components before LDA",
    "ridge": "ridge (strength of the regularisation)",
}


def evaluation(results: Sequence[Result], panel: str | None = None) -> Figure:
    """Plot the `results` of `evaluate`, with every panel that applies to them.

    To draw one panel alone, give its name as `panel`: "accuracy", "errors", "roc", "cmc" or "confusion".
    """
    distinct = _accuracy_rows(_with_accuracy(results))
    first, curves = distinct[0], [result.cmc for _, result in _one_of_each(distinct)]
    thresholds = {result.threshold for result in results if isinstance(result.threshold, float)}
    # If the right person always comes first or second, the cumulative match curve only repeats the accuracy.
    has_late_matches = any((curve[1:] < 1).any() for curve in curves)
    identification = "an identification test, not pairs"
    panels = {
        "accuracy": _Panel(_accuracy, is_useful=len(distinct) > 1),
        "errors": _Panel(_errors, "" if len(thresholds) > 1 else "several thresholds, such as --threshold 2000,3000"),
        "roc": _Panel(_roc, "" if first.roc else "comparisons both with the right person and with other people"),
        "cmc": _Panel(_cmc, "" if first.predictions else identification, is_useful=has_late_matches),
        "confusion": _Panel(_confusion, "" if first.predictions else identification),
    }
    if panel is not None:
        require_choice("panel", panel, panels)
        if panels[panel].lacks:
            raise OptionError(f"The panel {panel} cannot be drawn, because it needs {panels[panel].lacks}.")
        return _figure(results, panels[panel].draw)
    figure = _figure(results, *(each.draw for each in panels.values() if each.is_useful and not each.lacks))
    if len(distinct) == 1:
        interval = f"95% interval {first.ci_low:.1%} to {first.ci_high:.1%}"
        title = f"{_with_k(first.method, distinct)}: accuracy {first.accuracy:.1%} ({interval})"
        figure.suptitle(title, fontsize=13, parse_math=False)
    return figure


def accuracy(results: Sequence[Result]) -> Figure:
    """Plot the accuracy of the `results` of `evaluate`.

    If the results differ in the training size, `spoil`, `k`, `pca_components` or `ridge`, the accuracy is a curve
    against that setting. Otherwise each result gets a bar.
    """
    return evaluation(results, "accuracy")


def cmc(results: Sequence[Result]) -> Figure:
    """Plot cumulative match curves of the `results`: how often the right person is among the nearest 1, 2, 3..."""
    return evaluation(results, "cmc")


def roc(results: Sequence[Result]) -> Figure:
    """Plot ROC curves of the `results`: true accepts against false accepts, as the threshold rises."""
    return evaluation(results, "roc")


def confusion(results: Sequence[Result]) -> Figure:
    """Plot the confusion matrix of the first recogniser in the `results`."""
    return evaluation(results, "confusion")


class _Panel(NamedTuple):
    """One of the plots that `evaluation` can `draw`."""

    draw: Callable[[Any, Sequence[Result]], None]
    lacks: str = ""  # what it needs that the results do not have, for an error message; "" if it can be drawn
    is_useful: bool = True  # whether it is drawn without being asked for


class _Axis(NamedTuple):
    """A numeric `setting` that the accuracy can be plotted against."""

    setting: str
    label: str
    values: list[float]  # for each result


def _with_accuracy(results: Sequence[Result]) -> list[Result]:
    """The `results` in which some known person was tested."""
    if not (plottable := [result for result in results if result.accuracy is not None]):
        raise DataError("Only strangers were tested, so there is no accuracy to plot.")
    return plottable


def _at_first_threshold(results: Sequence[Result]) -> list[Result]:
    """Leave out the other thresholds, which have the same curves."""
    return [result for result in results if result.threshold == results[0].threshold]


def _accuracy_rows(results: Sequence[Result]) -> Sequence[Result]:
    """The `results` whose accuracies can differ. A threshold changes the accuracy only for pairs."""
    return _at_first_threshold(results) if results[0].predictions else results


def _figure(results: Sequence[Result], *panels: Callable[[Any, Sequence[Result]], None]) -> Figure:
    """A figure in which each of the `panels` draws the `results` on its own axes."""
    columns = 2 if len(panels) == 4 else min(3, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = new_figure(6.8 * columns, 5 * rows)
    for place, panel in enumerate(panels, 1):
        panel(figure.add_subplot(rows, columns, place), _with_accuracy(results))
    return figure


def _axis_of(results: Sequence[Result]) -> _Axis | None:
    """The first numeric setting in which the `results` differ: the training size, the spoiling, or another."""
    for setting in varying(results, ("split", "spoil")):
        kinds, _, amounts = zip(*((getattr(result, setting) or ":0").partition(":") for result in results), strict=True)
        if len(set(kinds) - {""}) == 1 and max(kinds) not in ("kfold", "pictures"):
            shares = {"." in amount for amount in amounts if amount != "0"}
            label = "of training pictures per person" if setting == "split" else f"of pixels spoilt ({max(kinds)})"
            if len(shares) == 1:
                return _Axis(setting, f"{'share' if shares.pop() else 'number'} {label}", list(map(float, amounts)))
    for setting, label in _NUMERIC_SETTINGS.items():
        if len({getattr(result, setting) for result in results} - {None}) > 1:
            values = [result.components if setting == "k" else getattr(result, setting) or 0 for result in results]
            return _Axis(setting, label, values)
    return None


def _series(results: Sequence[Result], axis: _Axis | None) -> dict[str, list[tuple[float, Result]]]:
    """Group the `results` into named curves of (position on the `axis`, result)."""
    settings = [name for name in (*RECOGNISER, *TASK) if not axis or name != axis.setting]
    series: dict[str, list[tuple[float, Result]]] = {}
    for index, (name, result) in enumerate(zip(names_of(results, settings), results, strict=True)):
        series.setdefault(name, []).append((axis.values[index] if axis else 0, result))
    return {name: sorted(points, key=lambda point: point[0]) for name, points in series.items()}


def _one_of_each(results: Sequence[Result]) -> list[tuple[str, Result]]:
    """The last result of each curve, with a name for it. Results for single conditions are left out."""
    results = _at_first_threshold([result for result in results if result.condition is None] or results)
    chosen = [points[-1][1] for points in _series(results, _axis_of(results)).values()]
    names = dict(zip(results, names_of(results), strict=True))
    return [(_with_k(names[result], [result]), result) for result in chosen]


def _with_k(name: str, results: Sequence[Result]) -> str:
    """Add the number of components of the `results` to their `name`, if their method has components."""
    counts, first, name = [result.components for result in results], results[0], shown(name, 60)
    count = f"k = {counts[0]}" if len(set(counts)) == 1 else f"k = {min(counts)}–{max(counts)}"
    has_components = first.k or (first.method in METHODS and Recipe(first.method).steps.subspace.has_components)
    return f"{name}, {count}" if has_components and count not in name.split(", ") else name


def _style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": ("-", "--", ":")[index // len(COLOURS) % 3]}


def _accuracy(axes: Any, results: Sequence[Result]) -> None:
    results = _accuracy_rows(results)
    if not (axis := _axis_of(results)):
        _bars(axes, results)
        return
    names = []
    for index, (name, points) in enumerate(_series(results, axis).items()):
        places, means, lows, highs = np.array([(place, r.accuracy, r.ci_low, r.ci_high) for place, r in points]).T
        if is_flat := axis.setting in _NUMERIC_SETTINGS and all(getattr(r, axis.setting) is None for _, r in points):
            axes.axhline(means[0], **_style(index))  # The setting does not apply to this method.
        else:
            axes.plot(places, means, marker="o" if len(points) < 25 else "", **_style(index))
            axes.fill_between(places, lows, highs, color=_style(index)["color"], alpha=0.12, lw=0)
        names.append(name if axis.setting == "k" and not is_flat else _with_k(name, [r for _, r in points]))
    _finish(axes, names, axis.label, "accuracy", "Accuracy, with its 95% interval")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if axis.setting == "ridge":  # Ridges are tried in powers of ten, and from 0.
        axes.set_xscale("symlog", linthresh=min(filter(None, axis.values)))
        axes.set_xlim(min(axis.values), max(axis.values))


def _bars(axes: Any, results: Sequence[Result]) -> None:
    means, lows, highs = np.array([(result.accuracy, result.ci_low, result.ci_high) for result in results]).T
    axes.figure.set_figheight(axes.figure.get_figheight() * np.clip(len(results) / _MOST_BARS_IN_A_PANEL, 1, 4))
    recognisers = names_of(results, RECOGNISER)
    colours = [_style(list(dict.fromkeys(recognisers)).index(name))["color"] for name in recognisers]
    bars = axes.barh(range(len(results)), means, 0.6, xerr=(means - lows, highs - means), color=colours)
    axes.bar_label(bars, [f"{mean:.1%}" for mean in means], padding=4)
    names = [textwrap.fill(_with_k(name, [r]), _BAR_LINE) for name, r in zip(names_of(results), results, strict=True)]
    axes.set_yticks(range(len(results)), names, parse_math=False)
    spare = max(1, (7 - len(results)) / 2)  # Empty space keeps the bars thin when there are only a few.
    axes.set(xlim=(0, 1.2), xticks=np.linspace(0, 1, 6), ylim=(len(results) - 1 + spare, -spare))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    label_axes(axes, "accuracy", "", "Accuracy, with its 95% interval")


def _errors(axes: Any, results: Sequence[Result]) -> None:
    """Plot the errors against the threshold. Only the first recogniser is shown, as others have other units."""
    name, first = _one_of_each(results)[0]
    same = (result for result in results if varying([first, result], RECOGNISER + TASK) in ([], ["threshold"]))
    own = (result for result in same if isinstance(result.threshold, float))
    thresholds, *counts = zip(*sorted((r.threshold, r.false_accepts, r.false_rejects) for r in own), strict=True)
    for index, each in enumerate(counts):
        axes.plot(thresholds, each, marker="o" if len(each) < 25 else "", **_style(index))
    add_legend(axes, list(axes.lines), ["false accepts", "false rejects"])
    label_axes(axes, "distance threshold", f"errors in {first.tested:,} tests", f"Errors: {name}")


def _cmc(axes: Any, results: Sequence[Result]) -> None:
    chosen = _one_of_each(results)
    longest = max(np.count_nonzero(result.cmc < 1) for _, result in chosen) + 1  # Beyond that, all are at 100%.
    for index, (_, result) in enumerate(chosen):
        shares = result.cmc[:longest]
        axes.plot(np.arange(1, len(shares) + 1), shares, marker=".", **_style(index))
    _finish(axes, [name for name, _ in chosen], "rank r", "right person among the r nearest people", "Cumulative match")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _roc(axes: Any, results: Sequence[Result]) -> None:
    names: list[str] = []
    for name, result in _one_of_each(results):
        if curve := result.roc:
            axes.semilogx(np.maximum(curve.false_match, 1e-3), curve.true_match, **_style(len(names)))
            names.append(f"{name} (EER {curve.equal_error_rate:.1%})")
    axes.set_xlim(1e-3, 1)
    axes.set_xticks([1e-3, 1e-2, 1e-1, 1], ["0.1%", "1%", "10%", "100%"])
    _finish(axes, names, "false accept rate (wrong person accepted)", "true accept rate (right person accepted)", "ROC")


def _confusion(axes: Any, results: Sequence[Result]) -> None:
    name, first = _one_of_each(results)[0]
    people, counts = first.confusion()
    title = f"Confusion: {name}"
    if len(people) > _MOST_PEOPLE:
        mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        worst = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_PEOPLE])
        people, counts = [people[index] for index in worst], counts[np.ix_(worst, worst)]
        title += f"\n(the {_MOST_PEOPLE} people with the most mistakes)"
    bar = axes.figure.colorbar(axes.imshow(counts, cmap="Blues"), ax=axes, shrink=0.8, label="test pictures")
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
