"""An explicit size resizes ready crops whole, and everything else still lines up with them."""

import numpy as np
import pytest
from PIL import Image

from eigenfaces import FaceModel, evaluate, load_faces
from eigenfaces.errors import DataError


def resized(images, size):
    return np.array([Image.fromarray(image).resize(size, Image.Resampling.LANCZOS) for image in images])


def test_orl_at_32_by_32_gives_the_papers_figure(data):
    [result] = evaluate(data / "orl", "first:5", method="raw", size="32x32")
    assert 181 <= result.correct <= 183


def test_a_stored_model_prepares_its_probes_as_it_did_its_pictures(sample, tmp_path):
    FaceModel.train(sample, size=(32, 32), method="eigen").save(tmp_path / "model.npz")
    model, expected = FaceModel.load(tmp_path / "model.npz"), resized(sample.images, (32, 32))
    assert np.array_equal(model.faces.images, expected) and np.array_equal(model.crop(sample.images), expected)
    assert np.array_equal(model.crop(expected), expected)


def test_a_model_of_an_earlier_release_still_trims_them(request):
    model = FaceModel.load(request.path.parents[1] / "model/format-2/eigen.model")
    face = model.faces.images[0]
    assert np.array_equal(model.crop(np.pad(face, ((0, 0), (5, 5))))[0], face)


@pytest.mark.parametrize("size", [(64, 64), (40, 80)])
def test_a_photograph_is_stretched_as_the_crops_were(orl, orl_model, size):
    model = FaceModel.train(orl[0], size=size)
    photographs = [np.pad(face, 150, constant_values=40) for face in orl[1].images[::10]]
    assert np.abs(model.crop(photographs) - resized(orl_model.crop(photographs), size).astype(int)).mean() < 5
    assert model.face_map(photographs[0], window=92).box[2:] == pytest.approx((92, 112), abs=3)


def test_a_stretched_face_is_pasted_back_in_its_true_shape(orl):
    model, face = FaceModel.train(orl[0][:20], size=(92, 56)), orl[0].images[0]
    [whole] = model.reconstruct(face, paste=True)
    assert np.abs(whole - face.astype(int)).mean() < 4
    photograph = np.pad(orl[1].images[100], 150, constant_values=40)
    [whole] = model.enroll(photograph, "Ann").reconstruct(photograph, paste=True)
    assert 0 < np.abs(whole - photograph.astype(int))[150:-150, 150:-150].mean() < 4


def test_a_packed_set_has_a_stored_size_and_a_wanted_one(sample, tmp_path, cli):
    np.savez(path := tmp_path / "rows.npz", faces=sample.vectors, labels=sample.labels)
    assert np.array_equal(load_faces(path, size="40x48").images, resized(sample.images, (40, 48)))
    with pytest.raises(DataError, match="looks like --stored-size 80x96"):
        load_faces(path, size="32x32")
    for source in (path, sample.vectors):
        assert np.array_equal(
            load_faces(source, size="32x32", stored_size="80x96").images, resized(sample.images, (32, 32))
        )
    options = "--size 32x32,40x40 --stored-size 80x96 --split first:3 --method eigen --format json"
    expected = evaluate(sample, "first:3", method="eigen", size=["32x32", "40x40"])
    assert [row["correct"] for row in cli("evaluate", path, *options.split()).data] == [r.correct for r in expected]
    cli("train", path, "-o", tmp_path / "model.npz", "--size", "32x32", "--stored-size", "80x96")
    assert {row["distance"] for row in cli("identify", tmp_path / "model.npz", path, "--format", "json").data} == {0}
