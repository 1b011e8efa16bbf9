import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from eigenfaces import PCA, load_faces
from eigenfaces.errors import DataError, NotFittedError, OptionError, ResourceError
from eigenfaces.pca import blockwise, large
from eigenfaces.pca.covariance import by_covariance
from eigenfaces.pca.eigen import by_svd
from eigenfaces.pca.gram import by_gram
from eigenfaces.pca.lanczos import quick_eigenpairs

SOLVERS = ["gram", "covariance", "svd"]
TEN_POINTS = np.array(
    [[2.5, 0.5, 2.2, 1.9, 3.1, 2.3, 2.0, 1.0, 1.5, 1.1], [2.4, 0.7, 2.9, 2.2, 3.0, 2.7, 1.6, 1.1, 1.6, 0.9]]
).T


def cloud(m, n, seed=0, decay=0.7):
    """Correlated data whose spectrum falls like that of pictures."""
    random = np.random.default_rng(seed)
    rank = min(m, n)
    return (random.normal(size=(m, rank)) / np.arange(1, rank + 1) ** decay) @ random.normal(size=(rank, n))


def true_eigenvalues(X):
    X = X.astype(np.float64)
    return np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2 / (len(X) - 1)


@pytest.mark.parametrize("solver", SOLVERS)
def test_ten_points_to_all_published_digits(solver):
    pca = PCA(solver=solver).fit(TEN_POINTS)
    assert_allclose(pca.mean_, [1.81, 1.91], atol=1e-14)
    assert pca.explained_variance_[0] == pytest.approx(1.28402771, abs=5e-9)
    assert pca.explained_variance_[1] == pytest.approx(0.0490833989, abs=5e-11)
    assert_allclose(pca.components_[0], [0.677873399, 0.735178656], atol=5e-10, rtol=0)
    assert pca.transform(TEN_POINTS)[0, 0] == pytest.approx(0.827970186, abs=5e-10)


@pytest.mark.parametrize("solver", SOLVERS)
def test_harringtons_table_to_all_published_digits(data, solver):
    pca = PCA(solver=solver).fit(np.loadtxt(data / "tables/testSet.txt"))
    assert_allclose(pca.mean_, [9.06393644, 9.09600218], atol=5e-9, rtol=0)
    assert_allclose(pca.explained_variance_, [2.89713496, 0.36651371], atol=5e-9, rtol=0)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(30, 80), (80, 30), (40, 40)])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("scale", [False, True])
def test_every_solver_agrees_with_scikit_learn(solver, shape, whiten, scale):
    X = cloud(*shape) + 3
    ours = PCA(12, solver=solver, whiten=whiten, scale=scale).fit(X)
    seen = X / X.std(axis=0, ddof=1) if scale else X
    theirs = decomposition.PCA(12, whiten=whiten, svd_solver="full").fit(seen)
    assert_allclose(ours.components_, theirs.components_, atol=1e-9)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-10)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_, rtol=1e-10)
    assert_allclose(ours.transform(X), theirs.transform(seen), atol=1e-8)
    restored = theirs.inverse_transform(theirs.transform(seen)) * (X.std(axis=0, ddof=1) if scale else 1)
    assert_allclose(ours.inverse_transform(ours.transform(X)), restored, atol=1e-8)


@pytest.mark.parametrize("route", [by_gram, by_covariance, by_svd])
@pytest.mark.parametrize("shape", [(30, 80), (80, 30)])
def test_the_textbook_routes_work_on_plain_arrays(route, shape):
    X = cloud(*shape)
    theirs, (squares, components) = decomposition.PCA(5).fit(X), route(X - X.mean(axis=0), 5)
    assert_allclose(squares / (len(X) - 1), theirs.explained_variance_)
    assert_allclose(abs(components @ theirs.components_.T), np.eye(5), atol=1e-9)


@given(st.integers(3, 40), st.integers(2, 40), st.integers(0, 99), st.sampled_from(SOLVERS), st.sampled_from([0, 1]))
def test_scores_are_uncorrelated_and_the_error_is_the_dropped_variance(m, n, seed, solver, ddof):
    X = cloud(m, n, seed)
    before = X.copy()
    full = PCA(solver=solver, ddof=ddof).fit(X)
    covariance = np.cov(full.transform(X), rowvar=False, ddof=ddof)
    assert_allclose(covariance, np.diag(full.explained_variance_), atol=1e-9)
    kept = 1 + seed % full.n_components_
    pca = PCA(kept, solver=solver, ddof=ddof).fit(X)
    error = np.sum((X - pca.inverse_transform(pca.transform(X))) ** 2) / (m - ddof)
    assert error == pytest.approx(full.explained_variance_[kept:].sum(), abs=1e-9)
    assert_array_equal(X, before)


@given(st.integers(1, 6), st.integers(0, 99), st.sampled_from(SOLVERS), st.sampled_from(["f4", "f8"]), st.booleans())
@example(1, 1, "gram", "f4", False)  # An eigenvalue of 1e-59 must not be divided by.
@example(5, 2, "svd", "f8", True)  # The SVD's own error grows with the number of rows.
def test_only_null_directions_are_dropped(rank, seed, solver, dtype, tall):
    distinct = np.random.default_rng(seed).integers(0, 256, (rank + 1, 20 if tall else 300))
    X = np.tile(distinct, (150 if tall else 6, 1)).astype(dtype)
    assert PCA(solver=solver).fit(X).n_components_ == rank


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("dtype", "offset", "tolerance"), [("f8", 1e6, 1e-9), ("f4", 1e3, 1e-4)])
def test_exact_when_the_mean_dwarfs_the_spread(solver, dtype, offset, tolerance):
    X = cloud(300, 200)
    X = (X / X.std() + offset).astype(dtype)
    pca = PCA(100, solver=solver).fit(X)
    assert_allclose(pca.explained_variance_, true_eigenvalues(X)[:100], rtol=tolerance)


@pytest.mark.parametrize("shape", [(1200, 1300), (1300, 1200)])
@pytest.mark.parametrize("count", [5, 60])
@pytest.mark.parametrize("decay", [0, 0.7])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-9), ("f4", 1e-4)])
@pytest.mark.slow
def test_iteration_is_exact(shape, count, decay, dtype, tolerance):
    X = (cloud(*shape, decay=decay) + 50).astype(dtype)
    pca = PCA(count).fit(X)
    assert_allclose(pca.explained_variance_, true_eigenvalues(X)[:count], rtol=tolerance)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(count), atol=100 * tolerance)
    assert_allclose(pca.mean_, X.mean(axis=0, dtype=float), rtol=1e-6)
    assert_array_equal(pca.components_, PCA(count).fit(X).components_)


@pytest.mark.parametrize("spectrum", [np.r_[np.full(50, 9.0), 1 / np.arange(1, 751)], np.r_[3.0, 2, np.zeros(798)]])
def test_iteration_finds_repeated_and_zero_eigenvalues(spectrum):
    values, _ = quick_eigenpairs(np.diag(spectrum), 60)
    assert_allclose(values, spectrum[:60], atol=1e-9)


@pytest.mark.parametrize("shape", [(900, 2500), (2500, 900)])
@pytest.mark.parametrize("square_bytes", [2**30, 2**10])
def test_memory_maps_are_streamed(tmp_path, monkeypatch, shape, square_bytes):
    X = cloud(*shape).astype(np.float32) + 9
    np.save(tmp_path / "x.npy", X)
    monkeypatch.setattr(blockwise, "BLOCK_BYTES", 2**18)
    monkeypatch.setattr(large, "SQUARE_BYTES", square_bytes)
    tracemalloc.start()
    pca = PCA(10, scale=True).fit(np.load(tmp_path / "x.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(pca.explained_variance_, true_eigenvalues(X / X.std(axis=0, ddof=1))[:10], rtol=1e-4)
    if square_bytes == 2**10:
        assert peak < X.nbytes


def test_share_of_variance():
    X = cloud(700, 600, decay=1)
    for share in (0.5, 0.95, 0.999):
        assert PCA(share).fit(X).n_components_ == decomposition.PCA(share).fit(X).n_components_
    assert PCA(1).fit(X).n_components_ == 1
    assert PCA(1.0).fit(X[:50]).n_components_ == 49


def test_auto_takes_the_smaller_matrix_or_svd_for_a_tiny_table():
    assert [PCA().fit(cloud(*shape)).solver_ for shape in [(50, 400), (400, 50), (20, 3)]] == SOLVERS
    for mixed_units in (cloud(m, 3) * [1e9, 1, 1e-3] for m in (20, 9000)):
        assert_allclose(PCA().fit(mixed_units).explained_variance_, true_eigenvalues(mixed_units), rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_float32_iteration_in_extreme_units(unit):
    X = (cloud(500, 600) * unit).astype(np.float32)
    assert_allclose(PCA(3).fit(X).explained_variance_, true_eigenvalues(X)[:3], rtol=1e-4)


def test_real_faces_in_float32(data):
    assert PCA().fit(load_faces(data / "yaleb-train.csv").vectors).n_components_ == 262
    for source in (data / "yaleb-test.csv", data / "orl", data / "lfw62-train.csv"):
        X = load_faces(source).vectors
        exact = X - X.mean(axis=0)
        expected = np.linalg.eigvalsh(exact @ exact.T)[::-1][:150] / (len(X) - 1)
        for each in (X, X.astype(np.float32)):
            assert_allclose(PCA(150).fit(each).explained_variance_, expected, rtol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_constant_feature_stays_finite_when_scaled(solver):
    X = np.c_[cloud(50, 3), np.full(50, 0.1)]
    pca = PCA(scale=True, whiten=True, ddof=0, solver=solver).fit(X)
    assert pca.n_components_ == 3
    assert_allclose(pca.scale_, StandardScaler().fit(X).scale_)
    assert_allclose(pca.inverse_transform(pca.transform(X)), X, atol=1e-12)


def test_solvers_agree_on_signs_when_entries_tie():
    for solver in SOLVERS:
        assert (PCA(scale=True, solver=solver).fit(TEN_POINTS).components_[:, 0] > 0).all()


@pytest.mark.parametrize(("given_type", "used"), [("u1", "f4"), ("f4", "f4"), ("i8", "f8"), ("f8", "f8")])
def test_working_precision(given_type, used):
    X = np.abs(cloud(20, 9) * 20).astype(given_type)
    assert PCA(2).fit_transform(X).dtype == used


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("X", "count", "words"),
    [
        (np.ones((1, 4)), None, "at least 2"),
        (np.full((5, 4), 0.1), None, "identical"),
        ([[1, np.nan], [2, 3], [0, 1]], None, "NaN"),
        ([[1, np.inf], [2, 3], [0, 1]], None, "infinity"),
        (cloud(5, 9), 7, "only 4"),
        (np.ones(5), None, "2-D"),
    ],
)
def test_bad_data(X, count, words, solver):
    with pytest.raises(DataError, match=words):
        PCA(count, solver=solver).fit(X)


@pytest.mark.parametrize("options", [{"n_components": 0}, {"n_components": 1.5}, {"solver": "x"}, {"ddof": 2}])
def test_bad_options(options):
    with pytest.raises(OptionError):
        PCA(**options).fit(TEN_POINTS)


def test_use_before_fit():
    with pytest.raises(NotFittedError):
        PCA().transform(TEN_POINTS)


def test_a_job_too_large_for_memory_is_refused():
    with pytest.raises(ResourceError, match="fewer components"):
        PCA().fit(np.broadcast_to(np.float32(0), (400_000, 400_000)))


def test_check_estimator():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It remarks that PCA does not inherit from scikit-learn.
        results = check_estimator(PCA())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_fitting_imports_no_heavy_library():
    program = (
        "import sys, numpy, eigenfaces; eigenfaces.PCA(1).fit(numpy.eye(3));"
        "print({'sklearn', 'matplotlib', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
