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

from eigenfaces import FaceModel, evaluate, sample_faces
from eigenfaces.errors import DataError, EigenfacesWarning, OptionError
from eigenfaces.images.splits import Split, Splitter
from eigenfaces.recognition.features import gabor
from eigenfaces.recognition.recipe import Recipe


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
    assert (result.accuracy, result.std) == pytest.approx((expected.mean(), expected.std()))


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
