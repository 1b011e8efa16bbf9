import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.base import is_classifier
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from eigenfaces import EigenfacesError, FaceClassifier, FaceModel, FaceSpace, evaluate, load_faces, sample_faces
from eigenfaces.errors import DataError, EigenfacesWarning, NotFittedError, OptionError
from eigenfaces.recognition.features.lbp import PatternHistograms
from eigenfaces.recognition.metrics import ChiSquare
from eigenfaces.recognition.subspaces import condense, kernel


def test_kernel_is_scikit_learns_kernel_pca(orl):
    known, probes = (faces.vectors / 1.0 for faces in orl)
    theirs = KernelPCA(40, kernel="rbf", gamma=1 / (2 * known.var(axis=0).sum()), eigen_solver="dense").fit(known)
    ours = FaceSpace("kernel", 40).fit(orl[0].images)
    assert_allclose(ours.transform(orl[1].images), theirs.transform(probes), atol=2e-4)


def test_kernel_refuses_more_pictures_than_it_can_do(sample, monkeypatch):
    monkeypatch.setattr(kernel, "MOST_PICTURES", 50)
    with pytest.raises(DataError, match="at most 50 pictures"):
        FaceModel.train(sample, method="kernel")


@pytest.mark.parametrize(("name", "step"), [("orl", 1), ("yaleb", 5)])
def test_lbph_is_within_two_points_of_opencvs(data, name, step):
    train, test = load_faces(data / f"{name}-train.csv"), load_faces(data / f"{name}-test.csv")[::step]
    theirs = cv2.face.LBPHFaceRecognizer_create()
    theirs.train(list(train.images), np.array([train.people.index(label) for label in train.labels]))
    expected = np.mean(np.array(train.people)[[theirs.predict(face)[0] for face in test.images]] == test.labels)
    assert evaluate(train, probe=test, method="lbph")[0].accuracy == pytest.approx(expected, abs=0.02)
    # They differ only where a neighbour is as bright as the centre, which OpenCV leaves to rounding.
    difference = PatternHistograms()(train.images) - np.concatenate(theirs.getHistograms())
    assert np.abs(difference).sum(axis=1).mean() / 64 < 0.05


@given(st.integers(0, 999), st.sampled_from([1, 12]))
def test_chi_square_is_opencvs(seed, probes):
    counts = np.random.default_rng(seed).poisson(0.7, (5 + probes, 40)).astype(np.float32)
    expected = [[cv2.compareHist(a, b, cv2.HISTCMP_CHISQR_ALT) for b in counts[5:]] for a in counts[:5]]
    assert_allclose(-ChiSquare(np.ones(40), 40).closeness(counts[:5], counts[5:]), expected, rtol=1e-5)


def test_lbph_has_no_components_and_needs_room_for_its_cells(sample):
    with pytest.warns(EigenfacesWarning, match="do not apply"):
        assert FaceModel.train(sample[:12], method="lbph", k=5).info()["components"] == 8 * 8 * 256
    with pytest.raises(DataError, match="at least 10×10"):
        FaceModel.train(sample[:12], method="lbph", size=(8, 8))


@pytest.mark.parametrize("k", [10, 47])
def test_crc_is_ridge_regression_and_the_papers_residual(sample, k):
    train, test = sample.split("first:4")
    model = FaceModel.train(train, method="eigen", k=k, classifier="crc")
    known, probes = (normalize(model.project(faces).coordinates.astype(float)) for faces in (train, test))
    weights = Ridge(0.001 * 48 / 700, fit_intercept=False, solver="svd").fit(known.T, probes.T).coef_
    shares = [weights * (np.array(train.labels) == person) for person in train.people]
    expected = np.transpose([np.linalg.norm(probes - w @ known, axis=1) / np.linalg.norm(w, axis=1) for w in shares])
    answers = model.identify(test)
    assert [answer.nearest for answer in answers] == [train.people[index] for index in expected.argmin(axis=1)]
    assert_allclose([answer.distance for answer in answers], expected.min(axis=1), rtol=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"method": "kernel"}, {"method": "lbph"}, {"classifier": "crc"}, {"method": "eigen", "classifier": "crc"}],
    ids=str,
)
def test_baselines_are_saved_and_turn_strangers_away(orl, options, tmp_path):
    for known in (30, 3):
        [result] = evaluate(orl[0], probe=orl[1], known=known, repeats=8, **options)
        assert result.strangers_named <= 0.03 and result.known_named > 0.45
    model = FaceModel.train(orl[0][:150], **options)
    model.save(tmp_path / "model.npz")
    assert FaceModel.load(tmp_path / "model.npz").identify(orl[1]) == model.identify(orl[1])


def test_verify_does_not_depend_on_the_classifier(sample):
    models = [FaceModel.train(sample[:18], background=sample[18:], classifier=each) for each in ("nearest", "crc")]
    nearest, crc = (model.verify(sample.images[0], sample.images[7]) for model in models)
    assert nearest.distance == crc.distance and not crc.same


def test_a_vote_never_overrules_crc(sample):
    model = FaceModel.train(sample, method="eigen", classifier="crc")
    for attempt in (
        lambda: model.identify(sample[:2], neighbors=3),
        lambda: FaceClassifier("eigen", classifier="crc", neighbors=3).fit(sample.images, sample.labels),
        lambda: evaluate(sample, method="eigen", classifier="crc", neighbors=3),
    ):
        with pytest.raises(OptionError, match="crc decides by itself"):
            attempt()


@given(st.integers(0, 999))
def test_condensing_keeps_every_distance(seed):
    features = np.random.default_rng(seed).integers(0, 256, (9, 3000), np.uint8)
    assert_allclose(pdist(condense(features)), pdist(features), rtol=1e-6)


def test_the_classifier_equals_scikit_learns_pipeline(sample):
    theirs = make_pipeline(PCA(8, svd_solver="full"), KNeighborsClassifier(1))
    ours = FaceClassifier("eigen", 8)
    assert is_classifier(ours)
    assert_array_equal(*(cross_val_score(each, sample.vectors, sample.labels, cv=3) for each in (ours, theirs)))
    ours.fit(sample.images[::2], np.arange(36) // 3)
    assert_array_equal(ours.decision_function(sample.images).argmax(axis=1), ours.predict(sample.images))


def test_the_classifier_in_a_grid_search(sample):
    grid = {"method": ["eigen", "gabor"], "n_components": [1, 20], "classifier": ["nearest", "crc"]}
    search = GridSearchCV(FaceClassifier(), grid, cv=3, error_score="raise").fit(sample.images, sample.labels)
    assert search.best_params_["n_components"] == 20 and search.best_score_ > 0.9
    assert (
        cross_val_score(FaceClassifier(), sample.images[:12], sample.labels[:12], cv=2, scoring="roc_auc").min() > 0.9
    )
    with pytest.raises(NotFittedError):
        FaceClassifier().predict(sample.images)


@pytest.mark.parametrize(("count", "right"), [(40, 177), (60, 176), (100, 171), (140, 161)])
def test_textbook_fisherfaces_are_scikit_learns_pca_and_lda(orl, count, right):
    train, test = orl
    peer = make_pipeline(PCA(count, svd_solver="full"), LinearDiscriminantAnalysis(), KNeighborsClassifier(1))
    expected = peer.fit(train.vectors, train.labels).predict(test.vectors).tolist()
    model = FaceModel.train(train, method="fisher", metric="euclidean", pca_components=count, ridge=0)
    assert [answer.nearest for answer in model.identify(test)] == expected
    assert np.equal(expected, test.labels).sum() == right


def test_without_a_ridge_fisher_overfits_at_the_pictures_less_the_people(data):
    with pytest.warns(EigenfacesWarning, match="up to 160 without a ridge"):
        rows = evaluate(data / "orl", "first:5", method="fisher", pca_components=[None, 160, 161], ridge=[0, 0.3])
    found = {(row.pca_components, row.ridge): row.accuracy for row in rows}
    assert found.pop((None, 0)) == found.pop((160, 0)) < 0.6
    assert len(found) == 3 and min(found.values()) > 0.9


def test_fishers_options_are_stored_and_become_a_ceiling(workspace, cli):
    train = ["train", "faces", "-o", "model.npz", "--method", "fisher", "--ridge", "0", "--pca-components"]
    assert "up to 12" in cli(*train, 13, status=1).stderr
    cli(*train, 12)
    after = cli("remove", "model.npz", "synthetic-01", "--format", "json").data
    assert (after["pca_components"], after["ridge"], after["components"]) == (12, 0, 2)
    assert FaceModel.load("model.npz").space.get_params()["ridge"] == 0
    assert "apply to --method fisher" in cli("train", "faces", "-o", "other.npz", "--ridge", 0).stderr
    assert "number from 0" in cli(*train[:3], "new.npz", *train[4:6], "--ridge", "nan", status=2).stderr


@pytest.mark.parametrize(("size", "least", "most"), [("5x10", 183, 186), (None, 174, 174)])
def test_lrc_gives_the_reference_values(data, size, least, most):
    [result] = evaluate(data / "orl", "first:5", method="raw", classifier="lrc", size=size)
    assert least <= result.correct <= most


def test_lrcs_distance_is_what_least_squares_leaves(sample, tmp_path):
    train, test = sample.split("first:4")
    FaceModel.train(train[np.r_[0, :48]], method="eigen", classifier="lrc").save(tmp_path / "model.npz")  # with a copy
    model = FaceModel.load(tmp_path / "model.npz")
    known, [probe] = model.project(train).coordinates.astype(float), model.project(test[0]).coordinates
    for answer in model.identify(test[0], top=12):
        own = known[np.array(train.labels) == answer.nearest].T
        assert answer.distance == pytest.approx(np.sqrt(np.linalg.lstsq(own, probe)[1][0]), rel=1e-4)


def test_lrc_refuses_a_space_that_one_person_fills(sample):
    with pytest.raises(DataError, match="more components than anybody has pictures"):
        FaceModel.train(sample, method="eigen", k=6, classifier="lrc")


@pytest.mark.parametrize("method", ["gabor", "eigen"])
def test_lrc_names_known_people_and_few_strangers(data, method):
    [result] = evaluate(data / "orl", "random:5", known=30, repeats=10, method=method, classifier="lrc")
    assert result.strangers_named <= 0.02 and result.known_named >= (0.9 if method == "gabor" else 0.6)


def test_a_classifier_that_cannot_be_calibrated_leaves_the_other_rows_alone():
    options = {"split": "first:8", "known": 10, "method": "fisher", "false_match_rate": 0.2}
    both = evaluate(faces := sample_faces(16, 12, size=(40, 48)), classifier=["nearest", "lrc"], **options)
    assert len(both) == 2 and both[0].predictions == evaluate(faces, **options)[0].predictions


def test_chi_square_refuses_features_that_are_not_histograms(sample):
    def run(features, **options):
        return evaluate(sample, "first:3", method="lbph", features=features, **options)

    def brightness(faces):
        return faces[:, ::8, ::8].reshape(len(faces), -1).astype(float)

    def centred(faces):
        return brightness(faces) - 128

    with pytest.raises(EigenfacesError, match=r"chi-square .* negative values. Choose another --metric"):
        run(centred)
    assert run(brightness)[0].accuracy > 0.5 and run(centred, metric="cosine")[0].accuracy > 0.5
