"""The library as people call it, slips included."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from eigenfaces import PCA, EigenfacesError, FaceModel, FaceSpace, evaluate, load_faces
from eigenfaces.errors import DataError


@pytest.fixture
def frame():
    return pd.DataFrame(np.random.default_rng(0).uniform(0, 255, (20, 4)), range(5, 25), list("abcd"))


def test_a_face_space_after_a_scaler_is_scikit_learns_pca(orl):
    train, test = orl
    ours, theirs = (
        make_pipeline(StandardScaler(), space, KNeighborsClassifier(1)).fit(train.vectors, train.labels)
        for space in (FaceSpace("eigen", 50), decomposition.PCA(50, svd_solver="full"))
    )
    expected = theirs.predict(test.vectors)
    assert_array_equal(ours.predict(test.vectors), expected)
    assert [ours.predict([row])[0] for row in test.vectors] == list(expected)


@pytest.mark.parametrize("method", ["gabor", "eigen"])
def test_a_dark_face_has_the_same_coordinates_alone(sample, method):
    faces = sample.images * np.geomspace(0.004, 1, len(sample))[:, None, None]
    space = FaceSpace(method, 5).fit(faces, sample.labels)
    assert_allclose(space.transform(faces[:1]), space.transform(faces)[:1], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("transformer", [PCA(2), FaceSpace("eigen", 2)])
def test_data_frames(frame, transformer):
    transformer = sklearn.clone(sklearn.clone(transformer).set_output(transform="pandas")).fit(frame)
    scores = transformer.transform(frame)
    assert list(scores.index) == list(frame.index) and list(scores) == list(transformer.get_feature_names_out())
    for other, words in [
        (frame[list("bacd")], "same order"),
        (frame.rename(columns={"a": "z"}), "unseen at fit time"),
        (frame.astype("Float64").mask(frame > 200), "missing values"),
        (frame.assign(d=pd.date_range("2020-01-01", periods=20)), "'d' holds dates"),
    ]:
        with pytest.raises(DataError, match=words):
            transformer.transform(other)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "check", ["check_set_output_transform_pandas", "check_global_output_transform_pandas", "check_set_output_transform"]
)
def test_scikit_learns_checks_on_data_frames(check):
    getattr(estimator_checks, check)("PCA", PCA())


def test_a_model_shares_no_array_with_its_caller(workspace):
    faces = load_faces("faces")
    model = FaceModel.train(faces)
    before = model.faces.images.copy(), model.reconstruct("faces")
    faces.images[:], model.mean_face[:], model.eigenfaces[:] = 0, 0, 0
    with pytest.raises(ValueError, match="read-only"):
        model.faces.images[:] = 0
    assert_array_equal((model.faces.images, model.reconstruct("faces")), before)


def test_labels_may_be_a_name_for_each_picture(sample):
    faces = sample[:12]
    for labels in (faces.labels, np.array(faces.labels), pd.Series(faces.labels), np.c_[faces.labels]):
        assert FaceModel.train(faces.images, labels=labels).faces.labels == faces.labels
    assert FaceModel.train(faces.vectors, labels=np.arange(12) // 6, size=faces.size).people == ["0", "1"]
    assert FaceModel.train(faces, labels=r"-(\d+)/").people == ["01", "02"]


@pytest.mark.parametrize(
    "slip",
    [
        lambda faces, model: faces[faces.labels == "synthetic-01"],
        lambda faces, model: faces["synthetic-01"],
        lambda faces, model: FaceModel.train(faces.vectors, labels=faces.labels),
        lambda faces, model: FaceModel.train(faces.images, labels=faces.labels[1:]),
        lambda faces, model: FaceModel.train(faces.images, labels=3),
        lambda faces, model: FaceModel.train([]),
        lambda faces, model: FaceModel.train(None),
        lambda faces, model: model.verify([], faces.images[0]),
        lambda faces, model: model.morph(faces.images, faces.images[0]),
        lambda faces, model: model.identify([None]),
        lambda faces, model: model.identify([faces, faces]),
        lambda faces, model: model.enroll(faces.images, faces.labels),
        lambda faces, model: evaluate(faces.images, np.array(faces.labels)),
        lambda faces, model: FaceSpace().fit(faces.paths),
    ],
)
def test_natural_slips_get_an_error_of_ours(sample, sample_model, slip):
    with pytest.raises(EigenfacesError):
        slip(sample, sample_model)
