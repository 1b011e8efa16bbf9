"""The network's method: how many it names, when it is chosen, and what happens without it."""

import shutil
from functools import cache
from itertools import combinations

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image

from eigenfaces import FaceClassifier, FaceModel, audit, evaluate, group, load_faces
from eigenfaces.errors import OptionError, ResourceError
from eigenfaces.images.faces import joined
from eigenfaces.networks.pretrained import SFACE_WEIGHTS, SFace
from eigenfaces.networks.pretrained import YUNET_WEIGHTS as YUNET

pytestmark = pytest.mark.filterwarnings("ignore::eigenfaces.EigenfacesWarning")


@pytest.fixture(scope="module")
def halves(data):
    return cache(lambda name: [load_faces(data / f"{name}-{half}.csv") for half in ("train", "test")])


def first(faces, count):
    return faces[np.array([faces.labels[:index].count(label) < count for index, label in enumerate(faces.labels)])]


def both(faces):
    return joined([(each, np.arange(len(each))) for each in faces])


@pytest.mark.parametrize(
    ("name", "known", "pictures", "named"),
    [
        ("unposed", 7, 10, 0.985),
        ("unposed", 7, 1, 0.9),
        ("unposed", 1, 10, 0.98),
        ("lfw62p", 46, 10, 0.995),
        ("lfw62p", 46, 1, 0.96),
        ("lookalikes", 11, 10, 0.68),
    ],
)
def test_the_share_named(halves, name, known, pictures, named):
    train, test = halves(name)
    [result] = evaluate(first(train, pictures), probe=test, known=known, repeats=40)
    assert result.method == "sface" and result.strangers_named <= 0.01
    assert result.known_named * len(test) / (len(test) + len(test.skipped)) >= named


def test_mixed_cameras_and_a_slip(halves):
    (lfw, _), (gt, gt_test), (unposed, unposed_test) = map(halves, ("lfw62p", "gt", "unposed"))
    gallery = both([lfw[:200], gt[:14], unposed[:20]])
    gallery.labels[200], gallery.labels[-1] = gallery.labels[-1], gallery.labels[0]
    model = FaceModel.train(gallery)
    for test, count in ((gt_test, 16), (unposed_test, 20)):
        names = [answer.name for answer in model.identify(test)]
        assert np.mean(np.equal(names[:count], np.array(test.labels[:count], object))) >= 0.95
        assert np.mean([bool(name) for name in names[count:]]) <= 0.01


@pytest.mark.parametrize("name", ["unposed", "lfw62p", "gt"])
def test_grouping(halves, name):
    faces = both(halves(name))
    groups = np.array([row.group or -number for number, row in enumerate(group(faces), 1)])
    together, same = groups[:, None] == groups, np.array(faces.labels)[:, None] == faces.labels
    precision, recall = (((together & same).sum(1) / each.sum(1)).mean() for each in (together, same))
    assert precision >= 0.99 and 2 * precision * recall / (precision + recall) >= 0.98


def test_verify(halves):
    model, test = FaceModel.train(halves("unposed")[0]), halves("lfw62p")[1]
    same = [model.verify(test[start], test[start + 1]).same for start in range(0, 620, 2)]
    others = [model.verify(test[one], test[other]).same for one, other in combinations(range(0, 250, 10), 2)]
    assert np.mean(same) >= 0.97 and np.mean(others) <= 0.01


def test_verify_tells_apart_strangers_from_another_camera(halves, orl):
    model, firsts = FaceModel.train(halves("unposed")[0]), orl[0].images[:100:5]
    assert np.mean([model.verify(*pair).same for pair in combinations(firsts, 2)]) <= 0.01


def test_a_clean_set_has_no_slips_and_a_planted_one_is_found(halves):
    faces = both(halves("unposed"))
    assert audit(faces) == []
    faces.labels[0] = faces.labels[-1]
    assert [(slip.kind, slip.path) for slip in audit(faces)] == [("mislabelled", faces.paths[0])]


def test_our_crop_and_features_are_opencvs(data, halves, tmp_path):
    model, path = FaceModel.train(halves("unposed")[0]), str(data / "gt/s01/01.jpg")
    network = onnx.load(data / "models" / SFACE_WEIGHTS.name)
    del network.graph.input[1:]  # OpenCV would ask for the weights.
    onnx.save(network, tmp_path / "sface.onnx")
    theirs = cv2.FaceRecognizerSF.create(str(tmp_path / "sface.onnx"), "")
    finder = cv2.FaceDetectorYN.create(str(data / "models" / YUNET.name), "", (640, 480))
    expected = theirs.feature(theirs.alignCrop(picture := cv2.imread(path), finder.detect(picture)[1][0]))[0]
    for source in (path, picture[..., ::-1], load_faces(path)):
        assert model.project(source).coordinates[0] @ expected / np.linalg.norm(expected) > 0.93


def test_objects_blanks_and_copies(data, halves, tmp_path):
    model = FaceModel.train(halves("unposed")[0])
    things = [np.full((96, 80), level, np.uint8) for level in (0, 128, 255)]
    answers = model.identify(things) + model.identify(data / "objects", detect="never")
    assert {answer.status for answer in answers[:3]} == {"no_face"} and not any(answer.name for answer in answers)
    with Image.open(shutil.copy(data / "gt/s01/01.jpg", tmp_path)) as picture:
        picture.resize((480, 360)).save(tmp_path / "small.jpg")
    shutil.copy(data / "gt/s02/02.jpg", tmp_path)
    assert [row.group for row in group(tmp_path)] == [None] * 3


def test_changes_describe_only_new_faces(halves, tmp_path, monkeypatch):
    train, test = halves("unposed")
    FaceModel.train(train[:50]).save(tmp_path / "model.npz")
    model, counts, describe = FaceModel.load(tmp_path / "model.npz"), [], SFace.__call__
    monkeypatch.setattr(SFace, "__call__", lambda self, crops: counts.append(len(crops)) or describe(self, crops))
    model.enroll(train[50:53]).remove(train.labels[0])
    assert sum(counts) == 3
    assert [answer.name for answer in model.identify(test[:60:10])] == [None, *test.labels[10:60:10]]
    assert model.reconstruct(test[:2], 5).shape == (2, 96, 80)


def test_which_method_auto_is(data, cli, tmp_path, workspace):
    for person in ("s01", "s02"):
        shutil.copytree(data / "gt" / person, f"photos/{person}", ignore=shutil.ignore_patterns("1*", "0[4-9]*"))
    for words, summary in [
        ("photos", "(--method sface), because these are photographs"),
        ("photos --detector cascade", "(--method sface), because these are photographs"),
        ("photos -k 3", "gabor, because -k"),
        ("photos --lighting equalize", "gabor, because -k"),
        ("faces", "gabor, because these are cropped faces"),
    ]:
        result = cli("train", *words.split(), "-o", "m.npz", "--force")
        assert summary in result.stdout and ("--method sface" in result.stderr) == ("gabor" in summary)
    assert all("--method sface" in cli(command, "photos").stderr for command in ("group", "audit", "evaluate"))
    with pytest.raises(OptionError, match="--lighting"):
        FaceModel.train("photos", method="sface", lighting="equalize")


def test_without_the_network(data, cli, halves, tmp_path, monkeypatch):
    train, test = halves("unposed")
    FaceModel.train(train).save(tmp_path / "model.npz")
    shutil.copy(data / "models" / YUNET.name, tmp_path)
    monkeypatch.setenv("EIGENFACES_CACHE", str(tmp_path))
    result = cli("train", data / "unposed-train.csv", "-o", tmp_path / "other.npz", status=1)
    assert result.stderr.count("`--method gabor` works") == 1 and not (tmp_path / "other.npz").exists()
    result = cli("identify", tmp_path / "model.npz", test.paths[0], status=1)
    assert SFACE_WEIGHTS.name in result.stderr and "To get it" in result.stderr and not result.stdout
    with pytest.raises(ResourceError, match="To get it"):
        FaceModel.train(train, method="sface")
    cli("remove", tmp_path / "model.npz", train.labels[0])


def test_ready_crops_and_the_subspace_methods(orl, halves):
    train, test = orl[0][:50], orl[1][:50]
    assert FaceClassifier("sface").fit(train.images, train.labels).score(test.images, test.labels) >= 0.94
    train, test = halves("unposed")
    results = evaluate(train, probe=test, features="sface", method=["eigen", "fisher"], known=7, repeats=5)
    assert all(each.accuracy >= 0.98 and each.strangers_named <= 0.01 < 0.95 < each.known_named for each in results)
