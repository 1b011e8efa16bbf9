"""Comparing the results of an experiment: with paired tests, or side by side in a table for a paper."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from eigenfaces.errors import OptionError, require_choice
from eigenfaces.evaluation.results import RECOGNISER, TASK, Result, Trial, varying
from eigenfaces.evaluation.uncertainty import difference_interval, sign_flip_test

MOST_ROWS = 300  # The number of comparisons grows with the square of the rows. 300 rows give 44,850.
_LATEX_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_RATES = {"known people recognised": "known_named", "strangers accepted": "strangers_named"}
_WORDING = {"k": "k = {}", "neighbors": "{} neighbours", "drop_first": "first {} dropped"}
_WORDING |= {"pca_components": "PCA to {}", "ridge": "ridge {:g}", "threshold": "threshold {}"}
_DEFAULTS = {"lighting": "none", "drop_first": 0, "neighbors": 1, "classifier": "nearest"}
_NAMES_FOR_NONE = {"spoil": "unspoilt", "condition": "all"}


class Comparison(NamedTuple):
    """A comparison of two results on the test pictures that they share.

    Attributes
    ----------
    first, second : str
        Short names of the two results.
    difference, ci_low, ci_high : float
        The first accuracy minus the second, and the 95% confidence interval of that difference.
    p_value : float
        The probability of a difference at least this large if the two were equally good.
    tested, only_first, only_second : int
        The number of shared tests, and how many of them only the first or only the second got right.
    first_row, second_row : int
        The positions of the two results in the list, counted from 1.
    """

    first: str
    second: str
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    tested: int
    only_first: int
    only_second: int
    first_row: int
    second_row: int


def compare(results: Sequence[Result]) -> list[Comparison]:
    """Compare every two `results` of `evaluate` that are for the same condition and share test pictures.

    The interval and the p-value take into account that pictures of one person are not independent. They are not
    corrected for multiple comparisons: in twenty comparisons of equally good methods, expect one p-value below 0.05.

    Examples
    --------
    >>> from eigenfaces import evaluate, sample_faces
    >>> [found] = compare(evaluate(sample_faces(8, 4), "first:2", method="eigen", k=[10, 1]))
    >>> found.first, found.second, found.difference > 0
    ('eigen, k = 10', 'eigen, k = 1', True)
    """
    if len(results) > MOST_ROWS:
        raise OptionError(f"At most {MOST_ROWS} rows can be compared, not {len(results):,}. Test fewer combinations.")
    names, trials, comparisons = names_of(results), [_by_subject(result.trials) for result in results], []
    for first, second in combinations(range(len(results)), 2):
        # Comparing two thresholds makes sense only for pairs. For pictures, they give the same accuracy.
        must_match = ("condition", "threshold") if results[first].predictions else ("condition",)
        if varying([results[first], results[second]], must_match):
            continue
        shared = [(one, trials[second][key]) for key, one in trials[first].items() if key in trials[second]]
        if not shared:
            continue
        units = np.unique([one.unit for one, _ in shared], return_inverse=True)[1]
        changes = np.array([one.right - other.right for one, other in shared])
        gains = np.bincount(units, changes).astype(int)
        repeats = len(shared) / len({one.subject for one, _ in shared})
        comparisons.append(
            Comparison(
                names[first],
                names[second],
                float(changes.mean()),
                *difference_interval(gains, np.bincount(units), repeats, results[first].correlation),
                sign_flip_test(gains),
                len(shared),
                int((changes > 0).sum()),
                int((changes < 0).sum()),
                first + 1,
                second + 1,
            )
        )
    return comparisons


def _by_subject(trials: list[Trial]) -> dict[tuple[str, int], Trial]:
    """Index the `trials` by their picture, and by how many times that picture was tested before."""
    seen: Counter[str] = Counter()
    keyed = {}
    for trial in trials:
        keyed[trial.subject, seen[trial.subject]] = trial
        seen[trial.subject] += 1
    return keyed


def typeset(results: Sequence[Result], style: str = "markdown") -> str:
    """Format the `results` of `evaluate` as a table, in the `style` "markdown" or "latex".

    The table has a row for each recogniser, and a column for each split, `spoil` value and condition. A cell holds the
    accuracy with its 95% confidence interval or, for pairs, with its standard error.

    Examples
    --------
    >>> from eigenfaces import evaluate, sample_faces
    >>> typeset(evaluate(sample_faces(4, 4), "first:1-2", method="eigen")).splitlines()[0]
    '| accuracy in % (95% interval) | first:1 | first:2 |'
    """
    require_choice("style", style, ("markdown", "latex"))
    table: dict[str, dict[str, str]] = {}
    for result, row, column in zip(results, names_of(results, RECOGNISER), names_of(results, TASK), strict=True):
        cells = table.setdefault(row, {})
        if (heading := column or result.split or "accuracy") in cells:
            raise OptionError(
                f"Two results would share the cell for {row}. Make a separate table for each data set or seed."
            )
        cells[heading] = _accuracy(result)
        for title, name in _RATES.items():
            if (rate := getattr(result, name)) is not None:
                cells[f"{column}, {title}" if column else title] = f"{100 * rate:.1f}"
        if result.threshold is not None:
            title = "false accepts / rejects"
            cells[f"{column}, {title}" if column else title] = f"{result.false_accepts} / {result.false_rejects}"
    columns = list(dict.fromkeys(column for cells in sorted(table.values(), key=len, reverse=True) for column in cells))
    spread = "(95% interval)" if results[0].standard_error is None else "± standard error"
    lines = [[f"accuracy in % {spread}", *columns]]
    lines += [[row, *(cells.get(column, "") for column in columns)] for row, cells in table.items()]
    return "\n".join(_markdown(lines) if style == "markdown" else _latex(lines))


def _accuracy(result: Result) -> str:
    if result.accuracy is None or result.ci_low is None or result.ci_high is None:
        return ""
    if result.standard_error is not None:
        return f"{100 * result.accuracy:.1f} ± {100 * result.standard_error:.1f}"
    return f"{100 * result.accuracy:.1f} ({100 * result.ci_low:.1f}–{100 * result.ci_high:.1f})"


def _markdown(lines: list[list[str]]) -> list[str]:
    header, *rows = (" | ".join(re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", cell) for cell in line) for line in lines)
    return [f"| {header} |", "|---" + "|---:" * (len(lines[0]) - 1) + "|", *(f"| {row} |" for row in rows)]


def _latex(lines: list[list[str]]) -> list[str]:
    header, *rows = (" & ".join(map(_latex_text, line)) + r" \\" for line in lines)
    start = rf"\begin{{tabular}}{{l{'r' * (len(lines[0]) - 1)}}}"
    return [start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]


def _latex_text(text: str) -> str:
    special = {sign: rf"\text{word}{{}}" for sign, word in _LATEX_WORDS.items()} | {s: rf"\{s}" for s in "&%$#_{}"}
    return text.translate(str.maketrans(special | {"–": "--", "±": r"$\pm$", "[": "{[}", "*": "{*}"}))


def names_of(results: Sequence[Result], settings: Sequence[str] = (*RECOGNISER, *TASK)) -> list[str]:
    """A short name for each of the `results`, made of its method and the `settings` in which the results differ."""
    differing = {"method", *varying(results, settings)}
    # If each method has only one metric, the method's name is enough.
    if len({(result.method, result.metric) for result in results}) == len({result.method for result in results}):
        differing.discard("metric")
    return [", ".join(filter(None, (_describe(r, name) for name in settings if name in differing))) for r in results]


def _describe(result: Result, name: str) -> str:
    value = getattr(result, name)
    if value is None or (name in _DEFAULTS and value == _DEFAULTS[name]):
        return _NAMES_FOR_NONE.get(name, "")
    return _WORDING.get(name, "{}").format(str(value).removesuffix(".0") if name == "threshold" else value)
