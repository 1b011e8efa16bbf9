import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from eigenfaces import compare, evaluate, typeset
from eigenfaces.evaluation.uncertainty import accuracy_interval, difference_interval, sign_flip_test

DRAWS = 1500


def abilities(random, accuracy, correlation, people):
    """Each person's own accuracy, such that two of their pictures have this correlation."""
    scale = 1 / max(correlation, 1e-6) - 1
    return random.beta(accuracy * scale, (1 - accuracy) * scale, (DRAWS, people))


@pytest.mark.parametrize("correlation", [0, 0.1, 0.4])
@pytest.mark.parametrize("accuracy", [0.5, 0.9, 0.98])
@pytest.mark.parametrize(
    "pictures", [[5] * 40, [11] * 15, [57] * 38, [1, 2, 3, 5, 30] * 8], ids=["orl", "yale", "yaleb", "uneven"]
)
def test_the_interval_covers_the_true_accuracy(pictures, accuracy, correlation):
    random, pictures = np.random.default_rng(0), np.array(pictures)
    rights = random.binomial(pictures, abilities(random, accuracy, correlation, len(pictures)))
    low, high = np.transpose([accuracy_interval(right, pictures, pictures) for right in rights])
    assert np.mean((low <= accuracy) & (accuracy <= high)) >= 0.935
    if accuracy == 0.5:  # It must not do so by being wide.
        assert np.mean(high - low) < 1.5 * 2 * 1.96 * (rights.sum(axis=1) / pictures.sum()).std()


def test_testing_the_same_faces_again_does_not_narrow_the_interval():
    right, pictures = np.array([5, 4, 5, 2, 5, 3]), np.full(6, 5)
    assert accuracy_interval(20 * right, 20 * pictures, pictures) == pytest.approx(
        accuracy_interval(right, pictures, pictures)
    )


def test_with_one_picture_each_it_is_wilsons_interval():
    right, ones = (np.arange(2000) < 1700).astype(int), np.ones(2000, int)
    assert accuracy_interval(right, ones, ones) == pytest.approx(
        stats.binomtest(1700, 2000).proportion_ci(method="wilson"), abs=1e-4
    )


@pytest.mark.parametrize("accuracies", [(0.8, 0.8), (0.9, 0.8), (0.99, 0.98)])
def test_the_interval_of_a_difference_covers_it_and_the_test_keeps_its_level(accuracies):
    random, pictures = np.random.default_rng(0), np.full(40, 5)
    first, second = (random.binomial(pictures, abilities(random, each, 0.3, 40)) for each in accuracies)
    low, high = np.transpose([difference_interval(gains, pictures) for gains in first - second])
    truth = accuracies[0] - accuracies[1]
    assert np.mean((low <= truth) & (truth <= high)) >= 0.935
    if not truth:
        assert 0.02 < np.mean([sign_flip_test(gains) < 0.05 for gains in first - second]) <= 0.055


@pytest.mark.parametrize("correlation", [0, 0.1, 0.4])
@pytest.mark.parametrize("accuracies", [(0.8, 0.8), (0.95, 0.6), (0.98, 0.9), (0.999, 0.8), (0.99999, 0.97)])
@pytest.mark.parametrize("pictures", [[1] * 5, [10] * 5, [1, 2, 3, 5, 30], [11] * 15, [57] * 15, [5] * 40], ids=str)
def test_the_interval_of_a_difference_holds_from_five_people_up(pictures, accuracies, correlation):
    random, pictures = np.random.default_rng(0), np.array(pictures)
    first, second = (random.binomial(pictures, abilities(random, a, correlation, len(pictures))) for a in accuracies)
    low, high = np.transpose([difference_interval(gains, pictures) for gains in first - second])
    truth = accuracies[0] - accuracies[1]
    assert np.mean((low <= truth) & (truth <= high)) >= 0.935
    if len(pictures) == 40 and accuracies == (0.8, 0.8):  # It must not do so by being wide.
        assert np.mean(high - low) < 1.2 * 2 * 1.96 * ((first - second).sum(axis=1) / pictures.sum()).std()


@given(st.lists(st.integers(-4, 4), min_size=2, max_size=10))
def test_the_paired_test_is_scipys_exact_permutation_test(gains):
    expected = stats.permutation_test([gains], np.sum, permutation_type="samples").pvalue
    assert sign_flip_test(np.array(gains)) == pytest.approx(expected)


def test_comparing_rows(workspace, cli):
    options = "--split random:2 --repeats 3 --method eigen -k 1,7 --compare c.csv --predictions p.csv --format json"
    one, seven = cli("evaluate", "faces", *options.split()).data
    [found], answers = pd.read_csv("c.csv").itertuples(), pd.read_csv("p.csv")
    right = answers.assign(right=answers.label == answers.nearest).pivot(
        index=["fold", "path"], columns="components", values="right"
    )
    assert (found.first, found.second, found.tested) == ("eigen, k = 1", "eigen, k = 7", 24)
    assert (found.only_first, found.only_second) == ((right[1] & ~right[7]).sum(), (right[7] & ~right[1]).sum())
    assert found.ci_low < found.difference == pytest.approx(one["accuracy"] - seven["accuracy"])
    assert one["ci_low"] < one["accuracy"] == one["correct"] / one["tested"] < one["ci_high"]


def test_other_splits_are_compared_on_the_pictures_that_both_test(sample):
    [found] = compare(evaluate(sample, "first:1,4", method="eigen"))
    assert (found.first, found.tested) == ("eigen, first:1", 24)


def test_tables_to_paste_keep_names_as_text(sample):
    conditions = ["a|b_&%", r"\input{x}"] * 36
    results = evaluate(sample, "first:2", method=["eigen", "fisher"], by=conditions)
    markdown, latex = (typeset(results, style).splitlines() for style in ("markdown", "latex"))
    assert markdown[0] == r"| accuracy in % (95% interval) | all | \\input{x} | a\|b\_\&% |"
    assert markdown[2].startswith(f"| eigen | {100 * results[0].accuracy:.1f} ({100 * results[0].ci_low:.1f}–")
    assert latex[2] == r"accuracy in \% (95\% interval) & all & \textbackslash{}input\{x\} & a\textbar{}b\_\&\% \\"
    assert (len(markdown), latex[0], latex[-1]) == (4, r"\begin{tabular}{lrrr}", r"\end{tabular}")
    with pytest.raises(ValueError, match="share the cell"):
        typeset(results + results)
