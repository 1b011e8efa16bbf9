"""What the design promises: each face is described once, a method owns its rule, and the textbook is what runs."""

import sys
from dataclasses import dataclass

import numpy as np
import pytest

from eigenfaces import PCA, FaceModel, audit, evaluate, group
from eigenfaces.arrays import sums_by
from eigenfaces.recognition import METHODS
from eigenfaces.recognition.classifiers import NearestPicture
from eigenfaces.recognition.features import Features, gabor
from eigenfaces.recognition.methods import DEFINITIONS, Method
from eigenfaces.recognition.metrics import Euclidean
from eigenfaces.recognition.rule import StrangerRule
from eigenfaces.recognition.subspaces import Unprojected


@pytest.fixture
def count(monkeypatch):
    """Call it with a job: it says how many faces got Gabor features meanwhile."""
    counts, cells = [], gabor._cells
    monkeypatch.setattr(gabor, "_cells", lambda faces: counts.append(len(faces)) or cells(faces))

    def during(job, *arguments, **options):
        counts.clear()
        job(*arguments, **options)
        return sum(counts)

    return during


@pytest.mark.filterwarnings("ignore:The background was not used")
@pytest.mark.parametrize("method", ["gabor", "eigen"])
def test_each_face_is_described_once(sample, count, method):
    model = FaceModel.train(sample[:60], method=method)
    assert count(FaceModel.train, sample, method=method) == count(model.identify, sample) == len(sample)
    assert count(model.verify, *sample.images[:2]) == 2
    assert count(evaluate, sample, "kfold:3", method=["gabor", method], known=9) == len(sample)
    assert count(group, sample) == count(group, sample, model=model) == count(audit, sample) == len(sample)
    assert count(group, sample[60:], background=model) == 12
    on_a_background = FaceModel.train(sample[60:70], background=model)
    assert count(on_a_background.enroll, sample[70:]) == 2 and count(on_a_background.remove, "synthetic-11") == 0


def test_eigen_fits_and_stores_one_pca(orl, monkeypatch, tmp_path):
    widths, fit = [], PCA.fit_up_to
    monkeypatch.setattr(PCA, "fit_up_to", lambda self, X: widths.append(X.shape[1]) or fit(self, X))
    FaceModel.train(orl[0], method="eigen").save(tmp_path / "model.npz")
    assert widths.count(92 * 112) == 1 and (tmp_path / "model.npz").stat().st_size < 11.5e6


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_method_with_perfect_features_names_a_lone_person(sample, monkeypatch, noise):
    random = np.random.default_rng(0)
    vectors = np.repeat(random.normal(size=(12, 64)), 6, axis=0) / 8 + noise * random.normal(size=(72, 64))
    table = {face.tobytes(): vector for face, vector in zip(sample.images, vectors, strict=True)}

    @dataclass(frozen=True)
    class Perfect(Features):
        def __call__(self, faces):
            return np.array([table[face.tobytes()] for face in faces], np.float32).reshape(-1, 64)

    method = Method(Perfect(), Unprojected(), NearestPicture, Euclidean, StrangerRule())
    monkeypatch.setitem(DEFINITIONS, "perfect", method)
    for options in ({"method": "perfect"}, {"features": Perfect()}):
        for known in (1, 2, 9):
            [result] = evaluate(sample, "first:3", known=known, repeats=20, **options)
            assert result.known_named >= 0.95 and result.strangers_named == 0


def test_every_listed_method_has_a_definition():
    assert sorted(METHODS) == sorted(DEFINITIONS)


@pytest.mark.parametrize("width", [3, 2**16])
def test_small_and_large_arrays_are_summed_alike(width):
    vectors, groups = np.random.default_rng(0).random((40, width), np.float32), np.arange(40) % 7
    sums = sums_by(groups, vectors)
    assert sums.dtype == np.float32
    np.testing.assert_allclose(sums, [vectors[groups == each].sum(axis=0) for each in range(7)], rtol=1e-6)


def test_verify_heeds_the_method(orl):
    def matches(**options):
        model, faces = FaceModel.train(orl[0][:100], **options), orl[1].images[100:]
        return sum(model.verify(faces[first], faces[first + 1]).same for first in range(100) if first % 5 < 4)

    assert matches(method="eigen", k=1) < 0.9 * matches(method="eigen")


@pytest.mark.parametrize(
    ("name", "broken", "solver"),
    [
        ("flatten", lambda real: lambda faces: real(faces[:, ::-1, ::-1] // 16), None),
        ("centre", lambda real: lambda rows, mean, *more: real(rows, 0 * mean, *more), None),
        ("by_gram", lambda real: lambda A, count: real(A[:, ::-1], count), None),
        ("by_covariance", lambda real: lambda A, count: real(A[:, ::-1], count), "covariance"),
        ("by_svd", lambda real: lambda A, count: real(A[:, ::-1], count), "svd"),
        ("project", lambda real: lambda centred, components: real(centred, components) ** 2, None),
        ("nearest_neighbour", lambda real: lambda probe, known, metric: real(-probe, known, metric), None),
        ("reconstruct", lambda real: lambda coordinates, *more: real(-coordinates, *more), None),
    ],
)
def test_the_results_depend_on_each_function_of_the_textbook(sample, monkeypatch, name, broken, solver):
    def results():
        if solver:
            return [PCA(2, solver=solver).fit(sample.vectors[:, ::200]).components_.round(2).tolist()]
        model = FaceModel.train(sample[::2], method="eigen", k=10)
        return [[each.nearest for each in model.identify(sample)], model.reconstruct(sample[1:2], 5).round().tolist()]

    before = results()
    for module in [each for title, each in sys.modules.items() if title.startswith("eigenfaces")]:
        if real := vars(module).get(name):
            monkeypatch.setattr(module, name, broken(real) if callable(real) else real)
    assert results() != before
