import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from eigenfaces import FaceModel, Faces, evaluate, load_faces, running, sample_faces
from eigenfaces.errors import DataError, EigenfacesWarning, OptionError
from eigenfaces.evaluation import runner
from eigenfaces.images.splits import Split, Splitter
from eigenfaces.recognition import METHODS
from eigenfaces.recognition.features import gabor
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.strangers.cohort import CohortJudge


@pytest.mark.filterwarnings("ignore::eigenfaces.errors.EigenfacesWarning")
@given(st.integers(0, 999), st.sampled_from(["first:2", "random:2", "kfold:3", "loo"]))
def test_identical_pictures_are_never_on_both_sides(seed, how):
    random = np.random.default_rng(seed)
    pictures, labels = random.integers(0, 40, 60), random.choice(["a", "b", "c", None], 60).tolist()
    masks = list(Splitter(Split.parse(how), labels, [bytes([picture]) for picture in pictures])(random))
    assert all(mask.any() and not set(pictures[mask]) & set(pictures[~mask]) for mask in masks)
    assert np.sum(masks, axis=0).max() == 1


def test_kfold_is_stratified_and_seeded(sample):
    def tested(seed):
        return [
            [p.path for p in fold.predictions]
            for fold in evaluate(sample, "kfold:3", method="eigen", seed=seed)[0].folds
        ]

    assert tested(1) == tested(1) != tested(2)
    assert all(set(Counter(path.split("/")[0] for path in fold).values()) == {2} for fold in tested(1))


def test_leave_one_out_is_scikit_learns():
    faces = sample_faces(8, 4, size=(20, 24))
    pipeline = make_pipeline(PCA(5, svd_solver="full"), KNeighborsClassifier(1))
    expected = cross_val_score(pipeline, faces.vectors / 1.0, faces.labels, cv=LeaveOneOut())
    [result] = evaluate(faces, "loo", method="eigen", k=5)
    assert [fold.accuracy for fold in result.folds] == expected.tolist()
    assert (result.accuracy, result.correct, result.std) == (expected.mean(), expected.sum(), None)


def test_a_sweep_equals_separate_trainings(sample):
    train, test = sample.split("first:3")
    train = train[:27]
    results = evaluate(
        train,
        probe=test,
        method=["gabor", "eigen", "fisher"],
        metric=["cosine", "manhattan"],
        k=[1, 4, 1.0],
        neighbors=[1, 3],
        false_match_rate=0.01,
    )
    assert len(results) == 36
    for result in results[2::5]:
        model = FaceModel.train(train, method=result.method, metric=result.metric, k=result.k)
        expected = [(answer.nearest, answer.status) for answer in model.identify(test, neighbors=result.neighbors)]
        assert [(p.nearest, p.status) for p in result.predictions] == expected
        assert result.components == model.info()["components"]


def test_a_sweep_extracts_once_and_fits_once_a_fold(sample, monkeypatch):
    extracted, fitted, cells, fit = [], [], gabor._cells, Recipe.learn
    monkeypatch.setattr(gabor, "_cells", lambda faces: extracted.append(len(faces)) or cells(faces))
    monkeypatch.setattr(Recipe, "learn", lambda *arguments: fitted.append(1) or fit(*arguments))
    evaluate(sample, "kfold:3", method=["gabor", "eigen"], k=[2, 5, 9], metric=["cosine", "euclidean"])
    assert (sum(extracted), len(fitted)) == (len(sample), 3 * 2)


def test_impossible_combinations_are_skipped_with_a_note(sample):
    with pytest.warns(EigenfacesWarning, match="Skipped fisher.*only 11"):
        results = evaluate(sample, "first:3", method=["fisher", "eigen"], k=[5, 20])
    assert [(result.method, result.components) for result in results] == [("fisher", 5), ("eigen", 5), ("eigen", 20)]
    with pytest.raises(DataError, match="only 11"):
        evaluate(sample, "first:3", method="fisher", k=20)
    with pytest.raises(OptionError):
        evaluate(sample, "half")


def test_each_cause_of_skipping_is_named(sample):
    with pytest.warns(EigenfacesWarning) as said:
        evaluate(sample, "first:1-2", method="fisher", k=[5, 20, 30])
    one_picture, too_many = (str(each.message) for each in said)
    assert "first:1" in one_picture and "and 2 more" in one_picture and "2 or more pictures" in one_picture
    assert "first:2" in too_many and "and 1 more" in too_many and "only 11" in too_many


def test_probe_pictures_that_were_trained_on_are_left_out(sample):
    with pytest.warns(EigenfacesWarning, match="36 probe pictures identical"):
        [result] = evaluate(sample.split("first:3")[0], probe=sample, method="eigen")
    assert len(result.predictions) == 36


def test_pairs_never_fit_on_the_people_that_they_test(sample, tmp_path, monkeypatch):
    lines = ["4\t2"]
    for a, b, c in np.reshape(sample.people, (4, 3)):
        lines += [f"{a}\t1\t2", f"{b}\t3\t4", f"{a}\t5\t{c}\t1", f"{b}\t5\t{c}\t2"]
    (tmp_path / "pairs.txt").write_text("\n".join(lines))
    fitted, start = [], Recipe.learn
    monkeypatch.setattr(Recipe, "learn", lambda self, X, y, r: fitted.append(set(y // 3)) or start(self, X, y, r))
    [result] = evaluate(sample, pairs=tmp_path / "pairs.txt")
    assert sorted(map(sorted, fitted)) == [[0, 1], [0, 3], [1, 2], [2, 3]]
    assert result.row()["tested"] == 16
    (tmp_path / "pairs.txt").write_text("\n".join([*lines, "nobody\t1\t2"]))
    with pytest.raises(DataError, match=r"line 18.*nobody"):
        evaluate(sample, pairs=tmp_path / "pairs.txt")


def test_the_command_and_its_files(workspace, cli):
    files = [
        "--predictions",
        "p.csv",
        "--per-person",
        "w.csv",
        "--confusion",
        "c.csv",
        "--cmc",
        "m.csv",
        "--plot",
        "e.png",
    ]
    rows = cli(
        "evaluate",
        "faces",
        "--split",
        "random:2",
        "--repeats",
        3,
        "--method",
        "eigen",
        "-k",
        "1-3:2,5",
        *files,
        "--format",
        "json",
    ).data
    assert [row["components"] for row in rows] == [1, 3, 5]
    predictions, people, confusion, cmc = (pd.read_csv(f"{name}.csv").query("components == 1") for name in "pwcm")
    by_fold = (predictions.label == predictions.nearest).groupby(predictions.fold).mean()
    assert (rows[0]["accuracy"], rows[0]["std"]) == pytest.approx((by_fold.mean(), by_fold.std(ddof=0)))
    right = confusion.query("label == nearest").pictures.sum()
    assert people.right.sum() == right == pytest.approx(24 * cmc.share.iloc[0])
    assert (workspace / "e.png").stat().st_size > 10_000


def test_leave_one_out_on_orl_gives_the_reference_counts(data):
    results = evaluate(data / "orl", "loo", method="eigen", k=[10, 40, 100])
    assert [(result.correct, result.tested) for result in results] == [(385, 400), (393, 400), (392, 400)]


def test_crc_on_yale_b_gives_the_reference_accuracy(data):
    faces = load_faces([data / "yaleb-train.csv", data / "yaleb-test.csv"])
    nearest, crc = evaluate(
        faces, "random:32", repeats=2, method="eigen", k=300, metric="cosine", classifier=["nearest", "crc"]
    )
    assert (nearest.accuracy, crc.accuracy) == (pytest.approx(0.697, abs=0.03), pytest.approx(0.962, abs=0.015))


@pytest.mark.filterwarnings("ignore:Found 9 duplicate pictures")
def test_accuracy_is_right_over_tested_when_folds_differ_in_size(sample):
    faces = sample[np.r_[np.arange(24), [0] * 9]]
    [result] = evaluate(faces, "loo", method="eigen", k=1)
    right = sum(each.nearest == each.label for each in result.predictions)
    assert result.accuracy == right / 33 != np.mean([fold.accuracy for fold in result.folds])


@pytest.mark.parametrize("method", [name for name in METHODS if name != "sface"])  # Its folds have nothing to fit.
def test_what_the_folds_share_changes_no_answer(sample, method, monkeypatch):
    [shared] = evaluate(sample, "kfold:6", method=method)
    monkeypatch.setattr(runner, "_MOST_CONDENSED", 0)
    [apart] = evaluate(sample, "kfold:6", method=method)
    assert [each.nearest for each in shared.predictions] == [each.nearest for each in apart.predictions]
    assert [each.distance for each in shared.predictions] == pytest.approx(
        [p.distance for p in apart.predictions], rel=2e-3
    )


def test_only_strangers_or_a_rate_call_for_thresholds(sample, monkeypatch):
    train, test = sample.split("first:3")
    assert evaluate(train[:30], probe=test, method="eigen")[0].strangers_named is not None
    assert evaluate(train, probe=test, method="eigen", false_match_rate=0.01)[0].known_named > 0.3
    monkeypatch.setattr(CohortJudge, "calibrated", None)
    assert evaluate(train, probe=test)[0].known_named is None


def test_a_long_run_says_so_after_its_first_fold(sample, monkeypatch):
    clock = iter(range(0, 10**6, 300))
    monkeypatch.setattr(runner, "monotonic", lambda: next(clock))
    with pytest.warns(EigenfacesWarning) as said, running(jobs=1):
        evaluate(sample[:24], "loo", method=["eigen", "fisher"])
    assert [str(each.message).split(".")[:2] for each in said] == [["The run will take about 3", "9 hours more"]]


def test_the_estimate_allows_for_steps_that_run_at_once():
    watched = runner.Pace()
    with pytest.warns(EigenfacesWarning) as said:
        for done in range(1, 1601):  # 100 rounds of 16, a minute each
            watched.judge(60 * -(-done // 16), done, 1600, at_once=16)
    assert len(said) == 1 and "about 1.6 hours" in str(said[0].message)


@pytest.mark.parametrize("slow", ["metric", "features"])
def test_a_single_slow_fold_says_so_before_it_is_half_done(slow, monkeypatch):
    seconds = [0]

    def metric(first, second):
        seconds[0] += 1
        return abs(first - second).sum()

    def features(faces):
        seconds[0] += 10 * len(faces)
        return faces.reshape(len(faces), -1)

    faces = Faces(
        np.random.default_rng(0).integers(0, 256, (2000, 8, 8), np.uint8), [f"p{n % 20}" for n in range(2000)]
    )
    said = []
    monkeypatch.setattr(runner, "monotonic", lambda: seconds[0])
    monkeypatch.setattr(runner, "warn", lambda message: said.append((seconds[0], message)))
    with running(jobs=1):
        evaluate(faces, "first:2", method="eigen", k=2, **{slow: {"metric": metric, "features": features}[slow]})
    ((when, message),) = said
    assert when < seconds[0] / 2
    assert float(re.search(r"about (.*) hours", message)[1]) == pytest.approx((seconds[0] - when) / 3600, rel=0.1)


def test_lists_of_settings_equal_separate_runs(sample):
    options = {"method": "eigen", "k": 4}
    results = evaluate(
        sample, "first:3", lighting=["none", "equalize"], drop_first=[0, 2], size=[(20, 24), "40x48"], **options
    )
    assert len({(result.lighting, result.drop_first, result.size) for result in results}) == len(results) == 8
    for result in results[1::3]:
        [alone] = evaluate(
            sample, "first:3", lighting=result.lighting, drop_first=result.drop_first, size=result.size, **options
        )
        assert alone.row() == result.row()


def test_a_method_without_components_gets_one_row(sample):
    with pytest.warns(EigenfacesWarning, match="lbph has no components"):
        results = evaluate(sample[:18], "first:3", method=["eigen", "lbph"], k=[2, 4], drop_first=[0, 1])
    assert [result.method for result in results] == ["eigen"] * 4 + ["lbph"]


def test_a_run_can_be_repeated_from_its_row(workspace, cli):
    options = "--split random:1-3 --repeats 2 --seed 7 --method eigen,2dpca -k 2,0.9 --spoil none,noise:40% --known 3"
    rows = cli("evaluate", "faces", *options.split(), "--labels", r"(\d+)/", "--format", "json").data
    assert len(rows) == 24
    names = "method metric neighbors classifier lighting drop_first size split spoil known repeats seed labels"
    for row in rows[5::6]:
        words = [
            word
            for name in names.split()
            if row[name] is not None
            for word in (f"--{name.replace('_', '-')}", row[name])
        ]
        [again] = cli("evaluate", row["source"], "-k", row["k"], *words, "--format", "json").data
        assert again == pytest.approx(row, abs=0.01)


def test_the_digest_follows_the_pixels_and_the_labels(sample):
    faces = sample[:12]
    changed = faces.images.copy()
    changed[5, 0, 0] ^= 1
    sets = [
        faces,
        Faces(faces.images, faces.labels),
        Faces(changed, faces.labels),
        Faces(faces.images, faces.labels[::-1]),
    ]
    first, same, *others = (evaluate(each, "first:2", method="eigen")[0].digest for each in sets)
    assert first == same and first not in others
