"""Cropped faces in colour are recognised by SFace, and are otherwise left as they are."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from eigenfaces import FaceModel, Faces, evaluate, find, group, load_faces
from eigenfaces.images import index


@pytest.fixture
def few(data, tmp_path):
    """Three people, one of whom wears a mask that the detector can hardly see through."""
    for person in ("BenAffleck", "CharlieBaker", "AdrianDunbar"):
        shutil.copytree(data / "masked" / person, tmp_path / "few" / person)
    return tmp_path / "few"


def test_masked_faces_are_grouped(data):
    rows = group(data / "masked")
    assert len(rows) == 134 and all(row.face for row in rows)
    groups = np.array([row.group or -number for number, row in enumerate(rows, 1)])
    labels = np.array([row.face.label for row in rows])
    together, same = groups[:, None] == groups, labels[:, None] == labels
    precision, recall = (((together & same).sum(1) / each.sum(1)).mean() for each in (together, same))
    assert precision >= 0.99 and 2 * precision * recall / (precision + recall) >= 0.9


@pytest.mark.filterwarnings("ignore:Skipped")
def test_masked_faces_are_recognised_as_well_as_in_photographs(data):
    crops, photographs = (
        evaluate(data / "masked", split="first:1", known=20, repeats=10, detect=detect)[0]
        for detect in ("auto", "always")
    )
    assert crops.method == "sface" and crops.skipped == 0
    assert crops.known_named >= photographs.known_named - 0.03 and crops.strangers_named <= 0.02


def test_the_model_keeps_the_crops_whole_and_tells_faces_from_things(data, few, tmp_path):
    FaceModel.train(few / "BenAffleck").save(tmp_path / "m.npz")
    model, plain = FaceModel.load(tmp_path / "m.npz"), FaceModel.train(few / "BenAffleck", method="gabor")
    assert (model.info()["method"], model.size) == ("sface", (160, 160))
    assert_array_equal(model.reconstruct(few, 3), plain.reconstruct(few, 3))
    for source in (few, load_faces(few)):
        answers = model.identify(source)
        assert [each.status for each in answers] == ["match" if "Ben" in each.path else "unknown" for each in answers]
    things = [Image.open(path).convert("RGB").resize((160, 160)) for path in sorted(data.glob("objects/*"))[::4]]
    statuses = [answer.status for answer in model.identify(things)]
    assert "match" not in statuses and statuses.count("no_face") >= 0.95 * len(things)
    assert FaceModel.train(things).info()["method"] == "gabor"


def test_a_crop_that_the_search_of_photographs_misses_is_still_a_face(data):
    hard = data / "masked/GavinNewsom/GavinNewsom_0001.png"
    model = FaceModel.train(sorted(data.glob("gt/s0[12]/0[12].jpg")))
    answers = model.identify([hard, data / "masked/CharlieBaker/CharlieBaker_0007.png"])
    assert [answer.status for answer in answers] == ["unknown"] * 2
    matches = find([hard.parent, data / "masked/LadyGaga"], face=hard)
    assert len(matches) >= 4 and all("Newsom" in row.path for row in matches)


def test_files_arrays_and_the_index_give_the_same_embeddings(few, tmp_path, monkeypatch):
    expected, loaded = FaceModel.train(few).gallery.coordinates, load_faces(few)
    arrays = Faces(np.array([np.asarray(Image.open(path).convert("RGB")) for path in loaded.paths]), loaded.labels)
    for source in (loaded, arrays):
        assert_allclose(FaceModel.train(source).gallery.coordinates, expected, atol=0.005)
        assert [row.group for row in group(source)] == [row.group for row in group(few)]
    FaceModel.train(few, index=tmp_path / "i.sqlite")
    monkeypatch.setattr(index, "open_picture", None)
    assert_array_equal(FaceModel.train(few, index=tmp_path / "i.sqlite").gallery.coordinates, expected)


def test_grey_faces_that_are_stored_as_rgb_keep_gabor(data, tmp_path):
    for number, path in enumerate(sorted(data.glob("orl/s[12]/*.pgm"))):
        Image.open(path).convert("RGB").save(tmp_path / f"{path.parent.name}_{number}.jpg")
    assert FaceModel.train(tmp_path).info()["method"] == "gabor"


@pytest.mark.parametrize("options", [[], ["--detector", "cascade"]])
def test_without_the_network_gabor_is_used_with_one_warning(few, cli, tmp_path, monkeypatch, options):
    monkeypatch.setenv("EIGENFACES_CACHE", str(tmp_path / "cache"))
    result = cli("train", few, "-o", tmp_path / "m.npz", *options)
    assert "gabor, because sface is not available" in result.stdout
    assert result.stderr.count("in place of sface") == 1 and "cascade detector" not in result.stderr
