"""The textbook's one fixed threshold."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from eigenfaces import FaceModel, evaluate, figures, typeset
from eigenfaces.errors import OptionError


def test_the_errors_at_each_threshold_are_those_of_the_distances(sample):
    train, test = sample.split("first:3")
    known, truth = train[:27], np.array(test.labels)
    distances = cdist(test.vectors, known.vectors)
    nearest, least = np.array(known.labels)[distances.argmin(axis=1)], distances.min(axis=1)
    thresholds = [0, *np.quantile(least, [0.3, 0.7]), "none"]
    results = evaluate(known, probe=test, method="raw", threshold=thresholds)
    for result, threshold in zip(results, thresholds, strict=True):
        named = least <= (np.inf if threshold == "none" else threshold)
        assert (result.threshold, result.false_match_rate) == (threshold, None)
        assert (result.false_accepts, result.false_rejects) == ((named & (nearest != truth)).sum(), (~named[:27]).sum())
        assert result.strangers_named == named[27:].mean()
    assert results[0].roc is results[-1].roc is not None  # It is computed once for all the thresholds.
    assert "| raw, threshold 0 |" in typeset(results) and "| 0 / 27 |" in typeset(results)
    titles = [axes.get_title() for axes in figures.evaluation(results).axes]
    assert titles[0] == "Errors: raw" and not any("Accuracy" in title for title in titles)


def test_auto_is_the_models_own_rule_and_a_number_is_that_of_identify(sample):
    train, test = sample.split("first:3")
    model = FaceModel.train(train[:27])
    for result in evaluate(train[:27], probe=test, threshold=["auto", 0.3]):
        expected = model.identify(test, threshold=result.threshold)
        assert [each.status for each in result.predictions] == [answer.status for answer in expected]


def test_on_the_command_line(workspace, cli):
    words = [
        "evaluate",
        "faces",
        "--split",
        "first:2",
        "--known",
        "3",
        "--method",
        "eigen",
        "--threshold",
        "0-9000:3000,auto",
    ]
    rows = cli(*words, "--format", "json").data
    assert [row["threshold"] for row in rows] == [0, 3000, 6000, 9000, "auto"]
    assert (rows[0]["false_rejects"], rows[3]["false_rejects"], rows[3]["strangers_named"]) == (6, 0, 1)
    assert "false_accepts  false_rejects" in cli(*words).stdout
    assert "a list of distances" in cli(*words, "--threshold", "1,-2", status=2).stderr
    with pytest.raises(OptionError):
        evaluate("faces", threshold=[1, "high"])


def test_for_pairs_it_replaces_the_tuned_one(sample, tmp_path):
    lines = [f"{one} 1 2\n{one} 3 {other} 4" for one, other in np.reshape(sample.people, (-1, 2))]
    Path(pairs := tmp_path / "pairs.txt").write_text("\n".join(["6 1", *lines]))
    results = evaluate(sample, pairs=pairs, method="eigen", threshold=[0, 1e9])
    assert [(each.false_accepts, each.false_rejects, each.accuracy) for each in results] == [(0, 6, 0.5), (6, 0, 0.5)]
    assert len(figures.evaluation(results).axes) == 3
