"""A face has one record: it is found once, in one place whatever the command, and the model remembers where."""

import hashlib
import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, JpegImagePlugin

from eigenfaces import FaceModel, audit, evaluate, group, load_faces
from eigenfaces.detection.yunet import YuNet
from eigenfaces.images import cropping

pytestmark = pytest.mark.filterwarnings("ignore::eigenfaces.EigenfacesWarning")


@pytest.fixture
def photos(data, tmp_path, monkeypatch):
    """The current folder, with three photographs each of three people in `photos`, and all three in party.jpg."""
    monkeypatch.chdir(tmp_path)
    for person, name in enumerate(["Ann", "Bob", "Cy"], 1):
        shutil.copytree(data / f"gt/s0{person}", f"photos/{name}", ignore=shutil.ignore_patterns("1*", "0[4-9]*"))
    heads = [np.asarray(Image.open(data / f"gt/s0{person}/07.jpg"))[:, 170:470] for person in (1, 2, 3)]
    Image.fromarray(np.hstack(heads)).save("party.jpg", quality=92)


@pytest.fixture
def work(monkeypatch):
    """Counts the JPEG files that are decoded, and the pictures that are searched."""
    counts, load, find_faces = Counter(), JpegImagePlugin.JpegImageFile.load, cropping.find_faces
    monkeypatch.setattr(
        JpegImagePlugin.JpegImageFile, "load", lambda image: counts.update(decoded=bool(image.tile)) or load(image)
    )
    monkeypatch.setattr(cropping, "find_faces", lambda *given: counts.update(searched=1) or find_faces(*given))
    return counts


@pytest.mark.parametrize(
    "job",
    [
        lambda: FaceModel.train("photos"),
        lambda: FaceModel.train("photos", method="gabor", colour=True),
        lambda: group("photos"),
        lambda: evaluate("photos", "first:2", method=["auto", "gabor"]),
    ],
    ids=["train", "train in colour", "group", "evaluate"],
)
def test_each_photograph_is_decoded_and_searched_once(photos, work, job):
    job()
    assert work == {"decoded": 9, "searched": 9}


def test_a_photograph_is_decoded_once_however_many_faces_are_named_in_it(photos, work):
    lefts = {"Ann": 50, "Bob": 350, "Cy": 650}
    rows = [f"party.jpg,{left} 150 200 220,{name}\nphotos/{name}/01.jpg,,{name}" for name, left in lefts.items()]
    Path("names.csv").write_text("\n".join(["path,box,label", *rows]))
    model = FaceModel.train("names.csv")
    assert work["decoded"] == 4 and model.faces.labels == ["Ann", "Ann", "Bob", "Bob", "Cy", "Cy"]
    answers = sorted(model.identify("party.jpg", all_faces=True), key=lambda answer: answer.box)
    assert [answer.name for answer in answers] == ["Ann", "Bob", "Cy"] and work["decoded"] == 5


@pytest.mark.parametrize("method", ["sface", "gabor"])
def test_every_command_gives_a_face_the_same_box(photos, data, method):
    model, pictures = FaceModel.train("photos", method=method), ["party.jpg", str(data / "camera/Kate Rubins.jpg")]
    every = [(answer.path, answer.box) for answer in model.identify(pictures, all_faces=True)]
    assert [(row.path, row.box) for row in group(pictures)] == every
    assert [(row.path, row.box) for row in group([*pictures, "photos"], method="gabor")][: len(every)] == every
    assert {(answer.path, answer.box) for answer in model.identify(pictures)} <= set(every)
    assert [face.origin.box for face in model.faces.records()] == [answer.box for answer in model.identify("photos")]


def test_a_model_remembers_where_each_face_came_from(photos):
    FaceModel.train("photos").enroll("party.jpg", "Ann").save("m.npz")
    model = FaceModel.load("m.npz")
    face = model.faces.records()[-1]
    assert face.origin.digest == hashlib.sha256(Path("party.jpg").read_bytes()).hexdigest()
    assert Path(face.origin.full_path) == Path("party.jpg").absolute() and face.origin.box[0] < 300
    os.rename("party.jpg", "renamed.jpg")
    assert len(model.remove(picture="renamed.jpg").faces) == 9


def test_faces_that_were_loaded_first_give_the_same_model(photos):
    direct, loaded = FaceModel.train("photos"), FaceModel.train(load_faces("photos"))
    assert_array_equal(loaded.faces.images, direct.faces.images)
    assert_allclose(loaded.gallery.coordinates, direct.gallery.coordinates, atol=1e-5)
    shutil.rmtree("photos")
    assert_array_equal(FaceModel.train(direct.faces).gallery.coordinates, direct.gallery.coordinates)
    assert audit(loaded.faces) == []


def test_a_face_whose_pixels_are_changed_loses_its_history(photos):
    faces = FaceModel.train("photos").faces[:2]
    faces.images[0, :10] = 0
    assert [(face.embedding is None, face.is_in_photograph) for face in faces.records()] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.unshared
def test_the_cascade_is_used_for_cropped_faces_too(orl, monkeypatch):
    monkeypatch.delattr(YuNet, "search")
    model = FaceModel.train(orl[0].paths[:2], method="sface", detector="cascade")
    assert model.identify(orl[1].paths[0], detector="cascade")[0].distance < 0.5
    FaceModel.train(orl[0][:2], method="sface", detector="cascade")
