import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from skimage import data as pictures

from eigenfaces import FaceModel, load_faces
from eigenfaces.errors import EigenfacesWarning


@pytest.fixture(scope="module")
def gt_model(data):
    faces = load_faces(data / "gt-train.csv")
    assert len(faces.skipped) <= 1
    return FaceModel.train(faces)


def on_canvas(image, random, zoom=(0.6, 2)):
    image = image.resize((np.array(image.size) * random.uniform(*zoom)).astype(int).tolist(), Image.Resampling.BICUBIC)
    image = image.rotate(random.uniform(-15, 15), Image.Resampling.BICUBIC, expand=True, fillcolor=90)
    canvas = Image.new("L", (image.width + 420, image.height + 260), 90)
    canvas.paste(image, (int(random.integers(420)), int(random.integers(260))))
    return canvas


def grey(path):
    with Image.open(path) as image:
        return image.convert("L")


def accuracy(answers, labels):
    return np.mean([answer.nearest == label for answer, label in zip(answers, labels, strict=True)])


def test_georgia_tech_as_taken_and_moved(data, gt_model):
    entries, random = gt_model.listing(data / "gt-test.csv").entries, np.random.default_rng(1)
    labels, answers = [entry.label for entry in entries], gt_model.identify(data / "gt-test.csv")
    assert accuracy(answers, labels) >= 0.96
    assert np.mean([answer.box is not None for answer in answers]) >= 0.99
    assert (
        accuracy(gt_model.identify([on_canvas(grey(entry.path), random) for entry in entries[::3]]), labels[::3])
        >= 0.93
    )
    saved_crops = gt_model.identify([answer.crop for answer in answers[:20]])
    assert [(answer.nearest, answer.box) for answer in saved_crops] == [
        (answer.nearest, None) for answer in answers[:20]
    ]


def test_a_model_of_crops_answers_photographs(orl, orl_model):
    test, random = orl[1][::4], np.random.default_rng(0)
    answers = orl_model.identify([on_canvas(Image.fromarray(face), random, (1.5, 2.5)) for face in test.images])
    assert accuracy(answers, test.labels) >= 0.85


def test_a_model_of_photographs_answers_crops(data, gt_model):
    entries = gt_model.listing(data / "gt-test.csv").entries[::5]
    crops = []
    for entry, answer in zip(entries, gt_model.identify([entry.path for entry in entries]), strict=True):
        left, top, side, _ = answer.box
        crops.append(grey(entry.path).crop((left, top - side // 4, left + side, top + side)).resize((92, 115)))
    assert accuracy(gt_model.identify(crops), [entry.label for entry in entries]) >= 0.9


def test_ready_crops_are_never_realigned_or_refused(orl, orl_model):
    face = orl[1].images[0]
    covered = face.copy()
    covered[20:90] = 0
    spoilt = [face, face // 30, covered, np.random.default_rng(0).integers(0, 256, face.shape, np.uint8)]
    assert_array_equal(orl_model.crop(spoilt), spoilt)
    enlarged = [Image.fromarray(each).resize((368, 448), Image.Resampling.BICUBIC) for each in spoilt]
    assert [answer.box for answer in orl_model.identify(enlarged)] == [None] * 4
    assert len(orl_model.reconstruct(enlarged)) == 4


def test_no_guess_from_the_background(data, gt_model, orl_model):
    room = grey(data / "gt/s01/08.jpg")
    room.paste(110, (190, 40, 450, 380))
    for model in (gt_model, orl_model):
        answers = model.identify([room, pictures.coffee(), pictures.rocket(), np.zeros((480, 640))])
        assert {(answer.status, answer.nearest) for answer in answers} == {("no_face", None)}


def test_slivers_are_searched_without_blowing_up(sample_model):
    random = np.random.default_rng(0)
    slivers = [random.integers(0, 256, shape, np.uint8) for shape in [(30, 40_000), (300, 9000), (3000, 3), (1, 1)]]
    for detect in ("auto", "always"):
        assert {answer.status for answer in sample_model.identify(slivers, detect=detect)} == {"no_face"}


def test_several_faces(data, gt_model, cli, tmp_path):
    group = Image.new("L", (1280, 480))
    group.paste(grey(data / "gt/s01/08.jpg"), (0, 0))
    group.paste(grey(data / "gt/s02/08.jpg").resize((512, 384)), (700, 50))
    group.save(path := tmp_path / "group.png")
    gt_model.save(model := tmp_path / "model.npz")
    [main] = cli("identify", model, path, "--format", "json").data
    rows = cli(
        "identify",
        model,
        path,
        "--all-faces",
        "--annotate",
        tmp_path / "a",
        "--save-crops",
        tmp_path / "c",
        "--format",
        "json",
    ).data
    assert [(row["nearest"], row["box"][0] < 640) for row in rows] == [("s01", True), ("s02", False)]
    assert (main["nearest"], main["note"]) == ("s01", "the main one of 2 faces; see --all-faces")
    with Image.open(tmp_path / "a/group.png") as annotated:
        assert len(set(annotated.getpixel(tuple(rows[0]["box"][:2])))) > 1
    assert sorted(crop.name for crop in (tmp_path / "c").iterdir()) == ["group.face2.png", "group.png"]
    with pytest.warns(EigenfacesWarning, match="several faces"):
        load_faces([path, data / "gt/s03/01.jpg"])


def test_a_large_rotated_phone_picture(data, gt_model, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    grey(data / "gt/s04/09.jpg").resize((4000, 3000)).rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    small, large = gt_model.identify([data / "gt/s04/09.jpg", tmp_path / "a.jpg"])
    assert large.name == "s04"
    assert np.abs(np.array(large.box) / 6.25 - small.box).max() < 8
