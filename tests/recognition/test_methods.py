import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from scipy.stats import sem
from skimage.exposure import equalize_hist
from sklearn import decomposition, metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from eigenfaces import FaceModel, Faces, FaceSpace, evaluate, load_faces
from eigenfaces.errors import DataError
from eigenfaces.evaluation.measures import Roc, confusion_matrix, cumulative_match, true_ranks
from eigenfaces.recognition import METHODS, classifiers, features
from eigenfaces.recognition.classifiers import Index, NearestPicture
from eigenfaces.recognition.features import equalize
from eigenfaces.recognition.features.gabor import WIDTH, Gabor
from eigenfaces.recognition.methods import DEFINITIONS
from eigenfaces.recognition.metrics import METRICS
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.subspaces.discriminant import Discriminant


@pytest.mark.parametrize(("name", "target"), [("orl", 0.985), ("yaleb", 0.96), ("lfw62", 0.8)])
def test_default_accuracy(data, name, target):
    [result] = evaluate(data / f"{name}-train.csv", probe=data / f"{name}-test.csv")
    assert result.accuracy >= target


def test_lfw_pairs(data):
    [result] = evaluate(data / "lfw", pairs=data / "lfw/pairs.txt")
    assert (result.row()["folds"], result.row()["tested"]) == (10, 6000)
    assert result.accuracy >= 0.76
    assert result.standard_error == pytest.approx(sem([fold.accuracy for fold in result.folds]))


def test_tan_triggs_rescues_plain_pixels(data):
    options = {"probe": data / "yaleb-test.csv", "method": "eigen", "metric": "cosine", "size": "64x64"}
    plain, lit = (
        evaluate(data / "yaleb-train.csv", lighting=each, **options)[0].accuracy for each in ("none", "tan-triggs")
    )
    assert plain < 0.4 and lit > 0.85


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("k", [20, 100])
def test_eigen_is_scikit_learns_pca_and_nearest_neighbour(orl, metric, k):
    train, test = orl
    pca = decomposition.PCA(k, svd_solver="full", whiten=metric.startswith("maha"))
    known, queries = pca.fit_transform(train.vectors / 1.0), pca.transform(test.vectors / 1.0)
    classifier = KNeighborsClassifier(metric=metric.removeprefix("mahalanobis-")).fit(known, train.labels)
    distances, nearest = classifier.kneighbors(queries, 5)
    model = FaceModel.train(train, method="eigen", k=k, metric=metric)
    answers = model.identify(test)
    assert [answer.nearest_path for answer in answers] == [train.paths[index] for index in nearest[:, 0]]
    assert_allclose([answer.distance for answer in answers], distances[:, 0], rtol=2e-3)
    shares = classifier.predict_proba(queries)
    for answer, share, neighbours in zip(model.identify(test, neighbors=5), shares, nearest, strict=True):
        winners = set(classifier.classes_[share == share.max()])
        assert answer.nearest == next(train.labels[index] for index in neighbours if train.labels[index] in winners)


def test_eigenfaces_by_hand_equal_the_eigen_method(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = Path(__file__).parents[2] / "scripts/examples/by_hand.py"
    hand = runpy.run_path(str(script))
    model = FaceModel.train(hand["train"], method="eigen", k=hand["k"])
    answers = model.identify(hand["test"])
    assert len(script.read_text(encoding="utf-8").splitlines()) <= 40
    assert_allclose(abs(hand["eigenfaces"] @ model.space.projection_.basis.T), np.eye(hand["k"]), atol=1e-3)
    assert [answer.nearest for answer in answers] == list(hand["names"])
    assert_allclose([answer.distance for answer in answers], hand["distances"].min(axis=1), rtol=1e-4)
    assert_allclose(model.reconstruct(hand["test"], hand["k"]), hand["drawn"], atol=0.05)


@pytest.mark.filterwarnings("ignore:(lbph|sface) has no components")
@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_saves_projects_and_turns_strangers_away(method, workspace, cli, sample, request):
    if method == "sface":  # To the network, drawn faces are all alike.
        faces = load_faces(request.getfixturevalue("data") / "orl")
        sample = faces[[10 * person + picture for person in range(12) for picture in range(6)]]
    train, test = sample.split("first:4")
    FaceModel.train(train[:40], method=method, k=3).save("m.npz")
    model, space = FaceModel.load("m.npz"), FaceSpace(method, 3).fit(train.images[:40], train.labels[:40])
    assert_allclose(model.project(test).coordinates, space.transform(test.images), rtol=1e-3, atol=1e-2)
    assert [answer.name for answer in model.identify(train[:40])] == train.labels[:40]
    assert sum(answer.name is not None for answer in model.identify(sample[60:])) <= 1
    assert (
        cli("evaluate", "faces", "--split", "first:2", "--method", method, "--format", "json").data[0]["method"]
        == method
    )


@pytest.mark.parametrize("method", [name for name in METHODS if name != "sface"])  # That one fits nothing.
def test_a_fit_without_some_people_is_the_fit_that_never_saw_them(method, sample):
    recipe, people = Recipe(method), np.repeat(np.arange(12), 6)
    rows, held_out = np.asarray(recipe.features.rows(sample.images)), people >= 10
    quick = recipe.learn(rows, people, sample.size).without(held_out)
    coordinates = recipe.learn(rows[~held_out], people[~held_out], sample.size).projection.over(rows)
    assert_allclose(abs(quick.coordinates[:, :5]), abs(coordinates[:, :5]), atol=2e-3 * coordinates[:, :5].std())


def test_no_gabor_features_are_computed_that_go_unused(sample, monkeypatch):
    model = FaceModel.train(sample, method="eigen")
    monkeypatch.setattr("eigenfaces.recognition.features.gabor._cells", None)
    assert len(model.project(sample).coordinates) == len(model.reconstruct(sample)) == len(sample)
    assert evaluate(sample[:12], "loo", method="eigen")[0].accuracy > 0.5


def test_dropping_the_first_components(sample):
    expected = decomposition.PCA(13, svd_solver="full").fit_transform(sample.vectors / 1.0)[:, 3:]
    assert_allclose(FaceSpace("eigen", 10, drop_first=3).fit_transform(sample.images), expected, atol=0.5)


def test_fisher_spans_scikit_learns_lda_when_barely_regularised(monkeypatch):
    monkeypatch.setitem(DEFINITIONS, "fisher", replace(DEFINITIONS["fisher"], subspace=Discriminant(400, ridge=1e-9)))
    random, labels = np.random.default_rng(0), np.arange(200) % 4
    X = (random.integers(0, 99, (200, 16)) + random.integers(0, 99, (4, 16))[labels]).astype(np.uint8)
    ours, theirs = (FaceSpace("fisher").fit_transform(X, labels), LinearDiscriminantAnalysis().fit_transform(X, labels))
    assert ours.shape == (200, 3)
    assert subspace_angles(ours, theirs).max() < 1e-4


def test_one_picture_each(sample):
    train, test = sample.split("first:1")
    for method in ("gabor", "eigen"):
        assert evaluate(train, probe=test, method=method)[0].accuracy > 0.5
    with pytest.raises(DataError, match="2 or more pictures"):
        FaceModel.train(train, method="fisher")


@pytest.mark.parametrize("method", ["gabor", "fisher", "eigen"])
def test_face_space_in_a_grid_search(sample, method):
    pipeline = make_pipeline(FaceSpace(method, size=sample.size), KNeighborsClassifier(1, metric="cosine"))
    grid = GridSearchCV(pipeline, {"facespace__n_components": [1, 11]}, cv=3).fit(sample.vectors, sample.labels)
    assert grid.best_params_ == {"facespace__n_components": 11} and grid.best_score_ > 0.75


def test_face_space_imports_no_heavy_library():
    program = (
        "import sys, eigenfaces; f = eigenfaces.sample_faces(2, 2); eigenfaces.FaceSpace().fit(f.images, f.labels);"
        "print({'sklearn', 'matplotlib', 'skimage'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize("method", ["gabor", "fisher"])
def test_streaming_the_features_changes_nothing(sample, monkeypatch, method):
    whole = FaceSpace(method, 8, lighting="equalize").fit_transform(sample.images, sample.labels)
    monkeypatch.setattr(features, "FEATURE_BYTES", 0)
    assert_allclose(
        FaceSpace(method, 8, lighting="equalize").fit_transform(sample.images, sample.labels), whole, atol=5e-3
    )


def test_a_mirror_negates_exactly_the_second_half_of_the_features(sample):
    straight, mirrored = Gabor()(sample.images[:3]), Gabor()(sample.images[:3, :, ::-1])
    assert_allclose(mirrored * np.repeat([1, -1], WIDTH // 2), straight, atol=2e-3)


def test_gabor_channels_answer_to_their_own_stripes():
    across = 128 + 60 * np.cos(2 * np.pi * np.arange(64) / 6) * np.ones((64, 1))
    strengths = Gabor()(np.stack([across, across.T]))[:, : WIDTH // 2].reshape(2, 40, -1).mean(axis=2)
    assert strengths.argmax(axis=1).tolist() == [16, 23]  # The third wavelength, at 0° and at 90°.


def test_equalize_is_scikit_images(sample):
    assert_allclose(equalize(sample.images[:1])[0], 255 * equalize_hist(sample.images[0]), atol=1e-3)


@given(
    st.integers(0, 999),
    st.sampled_from(["euclidean", "cosine", "manhattan"]),
    st.integers(1, 40),
    st.sampled_from([50, 2**18]),
)
def test_search_is_exact(seed, name, count, tile):
    random, metric = np.random.default_rng(seed), METRICS[name](np.ones(6), 6)
    codes, queries = random.normal(size=(300, 6)).astype("f4"), random.normal(size=(7, 6)).astype("f4")
    groups = np.unique(random.integers(0, 1 + seed % 200, 300), return_inverse=True)[1]
    true = cdist(queries, codes, name.replace("manhattan", "cityblock"))
    by_group = np.stack([true[:, groups == group].min(axis=1) for group in range(groups.max() + 1)], axis=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(classifiers, "_TILE_VALUES", tile)
        index = Index(codes, groups, metric)
        found, distances = index.search(metric.prepare(queries), count)
    assert_allclose(distances, np.sort(by_group, axis=1)[:, :count], atol=1e-4)
    assert_allclose(np.take_along_axis(by_group, found, 1), distances, atol=1e-4)
    assert_array_equal(
        NearestPicture(index).measure(metric.prepare(queries), found[:, :1])[0][:, 0], true.argmin(axis=1)
    )


@given(st.integers(0, 999))
def test_measures_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    truth = random.permutation(np.arange(60) % 6)
    right = np.arange(6) == truth[:, None]
    distances = random.normal(size=(60, 6)) - right
    tied = distances.round(1)
    curve, (false, true, _) = (
        Roc.of(tied[right], tied[~right]),
        metrics.roc_curve(right.ravel(), -tied.ravel(), drop_intermediate=False),
    )
    assert_allclose(curve[:2], (false, true))
    assert curve.area == pytest.approx(metrics.roc_auc_score(right.ravel(), -tied.ravel()))
    assert (
        np.maximum(false, 1 - true).min() >= curve.equal_error_rate - 1e-12 >= np.minimum(false, 1 - true).max() - 1e-9
    )
    ranked = distances.argsort(axis=1)
    expected = [metrics.top_k_accuracy_score(truth, -distances, k=k) for k in (1, 2, 3)]
    assert_allclose(cumulative_match(true_ranks(ranked[:, :3], truth), 3), expected)
    assert_array_equal(confusion_matrix(truth, ranked[:, 0], 6), metrics.confusion_matrix(truth, ranked[:, 0]))


def test_arrays_from_0_to_1_give_the_same_answers(sample, sample_model):
    assert sample_model.identify(sample.images / 255) == sample_model.identify(sample.images)
    assert FaceModel.train(Faces(sample.images / 255, sample.labels)).threshold == FaceModel.train(sample).threshold
