import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import chebyshev
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import SVC

from eigenfaces import FaceModel, evaluate
from eigenfaces.errors import DataError, EigenfacesWarning, OptionError


def row_means(faces):
    assert faces.dtype == np.uint8 and len(faces)
    return faces.mean(axis=2)


def exact_pca(count):
    return PCA(count, svd_solver="full")


NEAREST = KNeighborsClassifier(1)
OF_ROWS = FunctionTransformer(lambda X: X.reshape(len(X), 96, 80).mean(axis=2))


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"features": row_means}, [OF_ROWS, NEAREST]),
        ({"features": row_means, "k": 3}, [OF_ROWS, exact_pca(3), NEAREST]),
        ({"method": exact_pca(4)}, [exact_pca(4), NEAREST]),
        ({"method": "eigen", "k": 6, "classifier": SVC()}, [exact_pca(6), SVC()]),
        (
            {"method": exact_pca(3), "classifier": RandomForestClassifier(5, random_state=0)},
            [exact_pca(3), RandomForestClassifier(5, random_state=0)],
        ),
        (
            {"method": make_pipeline(exact_pca(3), StandardScaler(), LogisticRegression())},
            [exact_pca(3), StandardScaler(), LogisticRegression()],
        ),
        ({"method": "eigen", "k": 5, "metric": chebyshev}, [exact_pca(5), KNeighborsClassifier(1, metric="chebyshev")]),
    ],
)
def test_own_steps_give_what_scikit_learns_pipeline_gives(sample, options, steps):
    train, test = sample.split("first:3")
    expected = make_pipeline(*steps).fit(train.vectors / 1.0, train.labels).predict(test.vectors / 1.0)
    [result] = evaluate(sample, "first:3", **options)
    assert [each.nearest for each in result.predictions] == expected.tolist()
    assert result.auc > 0.7


def test_own_features_are_computed_once_and_share_the_table(sample):
    seen = []
    results = evaluate(sample, "kfold:3", features=[None, lambda faces: seen.append(len(faces)) or row_means(faces)])
    assert [result.method for result in results] == ["gabor", "raw"] and sum(seen) == len(sample)
    assert [trial.subject for trial in results[0].trials] == [trial.subject for trial in results[1].trials]
    with pytest.warns(EigenfacesWarning, match="Skipped.*2dpca works only on its own"):
        evaluate(sample, "first:3", features=row_means, method=["2dpca", "fisher"], lighting="equalize")


def test_an_own_transformer_is_copied_and_sees_no_test_picture(sample):
    sizes = []

    class Watched(PCA):
        def fit(self, X, y=None):
            sizes.append(X.shape)
            return super().fit(X, y)

    evaluate(sample, "kfold:6", method=(own := Watched(3)))
    assert sizes == [(60, 96 * 80)] * 6 and not hasattr(own, "components_")


@pytest.mark.parametrize(
    ("steps", "option", "usual", "other"),
    [
        ({"method": DummyClassifier()}, "neighbors", 1, 3),
        ({"method": "eigen", "classifier": DummyClassifier()}, "neighbors", 1, 3),
        ({"method": DummyClassifier()}, "classifier", "nearest", "crc"),
        ({"method": DummyClassifier()}, "classifier", "nearest", SVC()),
    ],
)
def test_no_row_credits_a_classifier_with_the_work_of_another(sample, steps, option, usual, other):
    cause = f"DummyClassifier.*Leave out --{option}"
    with pytest.warns(EigenfacesWarning, match=cause):
        [result] = evaluate(sample, "first:3", **steps, **{option: [usual, other]})
    assert result.accuracy == 1 / len(sample.people)
    with pytest.raises(OptionError, match=cause):
        evaluate(sample, "first:3", **steps, **{option: other})


@pytest.mark.parametrize("steps", [{"method": SVC()}, {"classifier": SVC()}, {"classifier": "crc"}])
def test_pairs_take_no_classifier(sample, steps):
    with pytest.raises(OptionError, match=r"--pairs cannot be used with a classifier"):
        evaluate(sample, pairs="pairs.txt", **steps)


def test_own_steps_turn_strangers_away(sample):
    [result] = evaluate(sample, "first:4", known=9, repeats=3, method=exact_pca(12), classifier=SVC())
    assert result.strangers_named < 0.1 < result.known_named


def test_a_module_may_be_a_file_in_the_current_folder(workspace, cli):
    Path("helper.py").write_text("STEP = 2\n")
    Path("Test.py").write_text(
        "from helper import STEP\n"
        "def Thin(faces): return faces[:, ::STEP].reshape(len(faces), -1)\n"
        "def widest(a, b): return abs(a - b).max()\n"
        "def broken(faces): return 1 / 0\n"
    )
    path = list(sys.path)
    options = "--split first:2 --features Test:Thin,Test.py:Thin --metric cosine,Test:widest --format json"
    rows = cli("evaluate", "faces", *options.split(), "--classifier", "nearest,sklearn.svm:SVC").data
    assert len(rows) == 8 and [row["correct"] for row in rows[:4]] == [row["correct"] for row in rows[4:]]
    assert (rows[3]["features"], rows[3]["metric"], rows[3]["classifier"]) == (
        "Test:Thin",
        "Test:widest",
        "sklearn.svm:SVC",
    )
    assert sys.path == path
    assert (
        "Test:broken failed with ZeroDivisionError"
        in cli("evaluate", "faces", "--features", "Test:broken", status=1).stderr
    )
    for wrong, cause in [("Test:absent", "no attribute"), ("absent:f", "No module named"), ("Test", "MODULE:NAME")]:
        assert cause in cli("evaluate", "faces", "--features", wrong, status=2).stderr


@pytest.mark.parametrize(
    "function",
    [lambda faces: faces, lambda faces: faces[1:, 0], lambda faces: faces[:, 0] * np.nan, lambda faces: None],
)
def test_features_of_the_wrong_kind_are_refused(sample, function):
    with pytest.raises(DataError, match="<lambda>"):
        evaluate(sample, features=function)


@pytest.mark.parametrize("option", ["method", "metric", "classifier"])
def test_a_model_never_takes_code(sample, option):
    for value in ("sklearn.svm:SVC", SVC()):
        with pytest.raises(OptionError, match="must be one of"):
            FaceModel.train(sample, **{option: value})


@pytest.mark.parametrize("wrap", [lambda step: step, lambda step: make_pipeline(StandardScaler(), step)])
def test_k_fits_a_transformer_anew_for_each_count(sample, wrap):
    def projection(count):  # Its first few components are not those of a smaller one.
        return wrap(GaussianRandomProjection(count, random_state=0))

    swept = evaluate(sample, "first:3", method=projection(3), k=[2, 9, 30])
    alone = [evaluate(sample, "first:3", method=projection(count))[0] for count in (2, 9, 30)]
    assert [(result.k, result.components) for result in swept] == [(2, 2), (9, 9), (30, 30)]
    assert [result.predictions for result in swept] == [result.predictions for result in alone]


def test_a_transformer_takes_a_share_and_drops_components_as_eigen_does(sample):
    for options in ({"k": 0.8}, {"k": 5, "drop_first": 2}):
        ours, theirs = evaluate(sample, "first:3", method=["eigen", PCA(svd_solver="full")], **options)
        assert (ours.components, ours.correct) == (theirs.components, theirs.correct)
