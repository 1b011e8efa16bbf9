"""Error bars and paired tests, from counts.

One person's pictures tend to fail together, so 200 pictures of 40 people say less than 200 of 200 people would. Here
the person is the unit that is taken to be drawn at random, and every function takes one count for each unit.
"""

from statistics import NormalDist

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray

CONFIDENCE = 0.95

# A few mistakes cannot show how much they go together, so this is assumed until there are more. With these two, the
# intervals hold their level in the simulation of tests/evaluation/test_uncertainty.py.
USUAL_CORRELATION = 0.4
_WORTH_OF_THE_ASSUMPTION = 6  # units with a mistake


def accuracy_interval(
    right: IntArray, tested: IntArray, pictures: IntArray, correlation: float = USUAL_CORRELATION
) -> tuple[float, float]:
    """The interval for the accuracy of g units, who had (g,) `right` in (g,) `tested` tests of (g,) `pictures`.

    It is Wilson's interval for the number of independent pictures that would be worth as much. See E. Korn and
    B. Graubard, "Confidence intervals for proportions with small expected number of positive counts estimated from
    survey data", Survey Methodology 24(2), 1998.
    """
    if len(right) < 2:
        return 0.0, 1.0
    accuracy, count = right.sum() / tested.sum(), pictures.sum()
    effect = _design_effect(pictures, correlation)
    if informative := int(min((right < tested).sum(), (right > 0).sum())):
        seen = _variance_of_ratio(right, tested) / (accuracy * (1 - accuracy) / count)
        effect *= (max(seen, 1) / effect) ** (informative / (informative + _WORTH_OF_THE_ASSUMPTION))
    pull = _t_quantile(tested) ** 2 * effect / count
    margin = np.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4)
    low, high = (accuracy + pull / 2 + np.array([-margin, margin])) / (1 + pull)
    return float(np.clip(low, 0, accuracy)), float(np.clip(high, accuracy, 1))


def difference_interval(
    gains: IntArray, tested: IntArray, repeats: float = 1, correlation: float = USUAL_CORRELATION
) -> tuple[float, float]:
    """The interval for a difference in accuracy. Each unit had (g,) `gains` more right, in (g,) `tested` tests.

    Each picture was tested `repeats` times.
    """
    if len(gains) < 2:
        return -1.0, 1.0
    difference, pictures = gains.sum() / tested.sum(), tested / repeats
    # Much of a difference can come from a few people, whom a small sample misses. So one more person is allowed for
    # each way, with one picture on which the methods differ, and the share of the others that goes with it.
    unseen = _design_effect(pictures, correlation) / pictures.sum()
    seen = _t_quantile(tested) ** 2 * _variance_of_ratio(gains, tested)
    margin = np.sqrt(seen + 2 * (NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * unseen) ** 2)
    return float(max(difference - margin, -1)), float(min(difference + margin, 1))


def sign_flip_test(gains: IntArray) -> float:
    """The two-sided p-value: the chance of so large a total if each of the (g,) `gains` were as likely to be a loss.

    It is exact. With one picture a unit, it is McNemar's exact test.
    """
    sizes = np.abs(gains[gains != 0])
    chances = np.zeros(sizes.sum() + 1)  # of each total of those sizes that come out as gains
    chances[0] = 1
    for size in sizes:
        chances[size:] += chances[:-size].copy()
        chances /= 2
    return float(min(1, 2 * chances[: (sizes.sum() - abs(gains.sum())) // 2 + 1].sum()))


def standard_error(accuracies: FloatArray) -> float:
    """That of the mean of the folds' (f,) `accuracies`, as LFW's protocol defines it."""
    return float(accuracies.std(ddof=1) / np.sqrt(len(accuracies)))


def _design_effect(pictures: Array, correlation: float) -> float:
    """How many times the variance exceeds that of independent pictures, for units with so many (g,) `pictures`."""
    return 1 + correlation * (pictures @ pictures / pictures.sum() - 1)


def _variance_of_ratio(counts: IntArray, tested: IntArray) -> float:
    """Of Σ counts / Σ tested, if the g units are drawn anew."""
    residuals = counts - counts.sum() / tested.sum() * tested
    # A large unit pulls the ratio towards itself, so its residual looks smaller than it is.
    return (residuals**2 / (1 - tested / tested.sum())).sum() / tested.sum() ** 2


def _t_quantile(tested: IntArray) -> float:
    """Student's t for units with (g,) `tested` tests. If their sizes differ, they count as fewer than g."""
    from scipy.special import stdtrit

    units = tested.sum() ** 2 / (tested @ tested)
    return float(stdtrit(max(units - 1, 1), (1 + CONFIDENCE) / 2))
