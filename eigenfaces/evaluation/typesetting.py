"""An experiment's accuracies as a table to paste into a paper."""

import re
from collections.abc import Sequence

from eigenfaces.errors import OptionError, require_choice
from eigenfaces.evaluation.naming import names_of
from eigenfaces.evaluation.results import Result
from eigenfaces.evaluation.settings import RECOGNISER, TASK

_LATEX_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_RATES = {"known people recognised": "known_named", "strangers accepted": "strangers_named"}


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
            cells[f"{column}, false accepts / rejects".lstrip(", ")] = (
                f"{result.false_accepts} / {result.false_rejects}"
            )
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
