"""`FaceSpace` and `FaceClassifier` as scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from eigenfaces import EigenfacesError, FaceClassifier, FaceSpace
from eigenfaces.errors import DataError

CANNOT_APPLY = {
    "check_methods_subset_invariance": "It allows an error of 1e-7, and distances are found in float32.",
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [FaceSpace("eigen"), FaceClassifier("eigen")], ids=repr)
def test_scikit_learns_checks_pass(estimator):
    excused = CANNOT_APPLY if isinstance(estimator, FaceClassifier) else {}
    results = estimator_checks.check_estimator(estimator, expected_failed_checks=excused)
    assert sum(result["status"] == "passed" for result in results) >= 45
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [FaceSpace(), FaceClassifier()], ids=repr)
def test_with_the_default_method_they_fail_only_where_their_rows_are_no_pictures(estimator):
    """Gabor features need to know which pixels are neighbours, and most checks have rows of 2, 3 or 10 numbers."""
    for result in estimator_checks.check_estimator(estimator, on_fail=None):
        if result["status"] == "failed" and result["check_name"] not in CANNOT_APPLY:
            error = result["exception"]
            assert "vectors with size=(w, h)" in f"{error} {error.__cause__}", result["check_name"]


@pytest.fixture(scope="module")
def fitted(sample):
    return FaceClassifier("eigen").fit(pd.DataFrame(sample.vectors), sample.labels)


def test_the_distances_of_some_faces_are_those_of_all_to_float32s_precision(fitted, sample):
    faces = sample.vectors[::9] // 2
    assert np.vstack([fitted.decision_function([face]) for face in faces]) == pytest.approx(
        fitted.decision_function(faces), rel=1e-5
    )


@pytest.mark.parametrize("form", [list, pd.Series, pd.DataFrame, lambda labels: np.c_[labels]])
def test_labels_score_the_same_in_any_form(fitted, sample, form):
    assert fitted.score(sample.vectors, form(sample.labels)) == 1
    with pytest.raises(DataError, match="72 faces and 1 labels"):
        fitted.score(sample.vectors, form(sample.labels[:1]))


def test_columns_in_another_order_are_refused(fitted, sample):
    with pytest.raises(DataError, match="same order"):
        fitted.score(pd.DataFrame(sample.vectors).iloc[:, ::-1], sample.labels)


def test_metadata_routing_changes_no_score_and_passes_weights_on(sample):
    X, y, pipeline = sample.vectors, sample.labels, make_pipeline(FaceClassifier("eigen", 3))
    plain, weights = cross_val_score(pipeline, X, y, cv=2), np.arange(72.0)
    with sklearn.config_context(enable_metadata_routing=True):
        assert np.array_equal(cross_val_score(pipeline, X, y, cv=2), plain)
        pipeline[0].set_score_request(sample_weight=True)
        model = sklearn.clone(pipeline).fit(X[::2], y[::2])
        expected = np.average(model.predict(X) == y, weights=weights)
        assert model.score(X, y, sample_weight=weights) == expected != model.score(X, y)


def test_the_error_before_fit_is_ours_and_scikit_learns():
    with pytest.raises(NotFittedError) as caught:
        FaceClassifier().predict(np.zeros((1, 16)))
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), EigenfacesError)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_label_is_refused(sample, missing):
    with pytest.raises(DataError, match="none may be missing"):
        FaceClassifier("eigen").fit(sample.images[:3], pd.Series(["Ann", "Bob", missing], dtype=object))
