"""Whether one row of an experiment is really better than another."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from eigenfaces.errors import OptionError
from eigenfaces.evaluation.naming import names_of
from eigenfaces.evaluation.results import Result, Trial, varying
from eigenfaces.evaluation.uncertainty import difference_interval, sign_flip_test

MOST_ROWS = 300  # They make 44,850 comparisons.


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
        # A threshold decides the accuracy on pairs, but not who is nearest.
        alike = ("condition", "threshold") if results[first].predictions else ("condition",)
        if varying([results[first], results[second]], alike):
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
    """The `trials` by their picture, and by how often that has been tested before."""
    seen: Counter[str] = Counter()
    keyed = {}
    for trial in trials:
        keyed[trial.subject, seen[trial.subject]] = trial
        seen[trial.subject] += 1
    return keyed
