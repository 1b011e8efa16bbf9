"""Confidence intervals and a paired significance test.

Pictures of one person tend to fail together, so 200 pictures of 40 people tell us less than 200 pictures of 200 people.
The unit of sampling is therefore the person, and every array here has one count for each of g units.
"""

from statistics import NormalDist

import numpy as np

from eigenfaces.arrays import Array, IntArray

CONFIDENCE = 0.95

# The assumed correlation between two tests of one person, and the weight of that assumption against the data. Both
# were chosen so that the intervals reach their confidence level in tests/evaluation/test_uncertainty.py.
USUAL_CORRELATION = 0.4
_PRIOR_WEIGHT = 6  # as a number of people with a mistake


def accuracy_interval(
    right: IntArray, tested: IntArray, pictures: IntArray, correlation: float = USUAL_CORRELATION
) -> tuple[float, float]:
    """The confidence interval of an accuracy, from each unit's `right` answers, `tested` tests and `pictures`.

    This is Wilson's interval, with the effective sample size in place of the number of pictures. See E. Korn and
    B. Graubard, "Confidence intervals for proportions with small expected number of positive counts estimated from
    survey data", Survey Methodology 24(2), 1998.
    """
    if len(right) < 2:
        return 0.0, 1.0
    accuracy, count = right.sum() / tested.sum(), pictures.sum()
    effect = _design_effect(pictures, correlation)
    if informative := int(min((right < tested).sum(), (right > 0).sum())):
        observed = _variance_of_ratio(right, tested) / (accuracy * (1 - accuracy) / count)
        effect *= (max(observed, 1) / effect) ** (informative / (informative + _PRIOR_WEIGHT))
    shrinkage = _t_quantile(tested) ** 2 * effect / count
    margin = np.sqrt(shrinkage * accuracy * (1 - accuracy) + shrinkage**2 / 4)
    low, high = (accuracy + shrinkage / 2 + np.array([-margin, margin])) / (1 + shrinkage)
    return float(np.clip(low, 0, accuracy)), float(np.clip(high, accuracy, 1))


def difference_interval(
    gains: IntArray, tested: IntArray, repeats: float = 1, correlation: float = USUAL_CORRELATION
) -> tuple[float, float]:
    """The confidence interval of the difference between two methods' accuracies.

    For each unit, `gains` is how many more of its `tested` tests the first method got right. Each picture was tested
    `repeats` times.
    """
    if len(gains) < 2:
        return -1.0, 1.0
    difference, pictures = gains.sum() / tested.sum(), tested / repeats
    # Much of a difference can come from a few people, whom a small sample may miss. So the margin allows for one more
    # person in each direction, on whose pictures the two methods differ.
    unseen = _design_effect(pictures, correlation) / pictures.sum()
    observed = _t_quantile(tested) ** 2 * _variance_of_ratio(gains, tested)
    margin = np.sqrt(observed + 2 * (NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * unseen) ** 2)
    return float(max(difference - margin, -1)), float(min(difference + margin, 1))


def sign_flip_test(gains: IntArray) -> float:
    """The exact two-sided p-value of the sum of the `gains`, if each gain were equally likely to be a loss.

    With one picture for each unit, this is McNemar's exact test.
    """
    sizes = np.abs(gains[gains != 0])
    probabilities = np.zeros(sizes.sum() + 1)  # of each possible sum of the sizes that get a plus sign
    probabilities[0] = 1
    for size in sizes:
        probabilities[size:] += probabilities[:-size].copy()
        probabilities /= 2
    return float(min(1, 2 * probabilities[: (sizes.sum() - abs(gains.sum())) // 2 + 1].sum()))


def _design_effect(pictures: Array, correlation: float) -> float:
    """The factor by which the variance exceeds that of independent pictures, given each unit's `pictures`."""
    return 1 + correlation * (pictures @ pictures / pictures.sum() - 1)


def _variance_of_ratio(counts: IntArray, tested: IntArray) -> float:
    """The variance of Σ counts / Σ tested over repeated samples of g units."""
    residuals = counts - counts.sum() / tested.sum() * tested
    # A large unit pulls the ratio towards itself, so its residual looks smaller than it is.
    return (residuals**2 / (1 - tested / tested.sum())).sum() / tested.sum() ** 2


def _t_quantile(tested: IntArray) -> float:
    """The quantile of Student's t distribution. Units of unequal size give fewer degrees of freedom."""
    from scipy.special import stdtrit

    units = tested.sum() ** 2 / (tested @ tested)
    return float(stdtrit(max(units - 1, 1), (1 + CONFIDENCE) / 2))
