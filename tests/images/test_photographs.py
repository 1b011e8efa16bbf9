from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from skimage import data as pictures

from eigenfaces import FaceModel, group, load_faces
from eigenfaces.detection.yunet import YuNet
from eigenfaces.errors import EigenfacesWarning
from eigenfaces.images.cropping import Cropper


@pytest.fixture(scope="module")
def gt_models(data):
    """With Gabor features, which forgive a badly placed face far less than the network does."""
    faces = {name: load_faces(data / "gt-train.csv", detector=name) for name in ("yunet", "cascade")}
    return {name: FaceModel.train(faces[name], method="gabor") for name in faces}


@pytest.fixture(scope="module")
def gt_model(gt_models):
    return gt_models["yunet"]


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


@pytest.mark.parametrize(("detector", "as_taken", "moved"), [("yunet", 0.99, 0.98), ("cascade", 0.98, 0.97)])
def test_georgia_tech_as_taken_and_moved(data, gt_models, detector, as_taken, moved):
    model, random = gt_models[detector], np.random.default_rng(1)
    entries = model.listing(data / "gt-test.csv").entries
    labels, answers = [entry.label for entry in entries], model.identify(data / "gt-test.csv", detector=detector)
    assert accuracy(answers, labels) >= as_taken
    canvases = [on_canvas(grey(entry.path), random) for entry in entries[::2]]
    assert accuracy(model.identify(canvases, detector=detector), labels[::2]) >= moved
    other = "cascade" if detector == "yunet" else "yunet"
    assert accuracy(model.identify(data / "gt-test.csv", detector=other), labels) >= accuracy(answers, labels) - 0.03
    saved_crops = model.identify([answer.crop for answer in answers[:20]])
    assert [(answer.nearest, answer.box) for answer in saved_crops] == [(each.nearest, None) for each in answers[:20]]


@pytest.mark.filterwarnings("ignore:Used only the main face")
@pytest.mark.parametrize(("detector", "found", "right"), [("yunet", 0.995, 0.95), ("cascade", 0.95, 0.85)])
def test_lfw_photographs(data, detector, found, right):
    model = FaceModel.train(load_faces(data / "lfw62p-train.csv", detector=detector), method="gabor")
    listing = model.listing(data / "lfw62p-test.csv")
    answers = model.identify(listing, detector=detector)
    assert np.mean([answer.box is not None for answer in answers]) >= found
    assert accuracy(answers, [entry.label for entry in listing.entries]) >= right


@pytest.mark.parametrize(("detector", "most"), [("yunet", 3), ("cascade", 7)])
def test_objects_have_no_faces(data, gt_model, detector, most):
    assert sum(answer.box is not None for answer in gt_model.identify(data / "objects", detector=detector)) <= most


@pytest.mark.parametrize(("detector", "fewest"), [("yunet", 39), ("cascade", 37)])
@pytest.mark.parametrize("wall", [235, 30])
def test_dim_faces_before_any_wall(orl, gt_model, detector, fewest, wall):
    y, x = np.mgrid[:112, :92]
    head = np.clip(15 - 15 * np.hypot((x - 45.5) / 39, (y - 56) / 56), 0, 1)
    rooms = np.pad(
        0.4 * orl[0].images[::5] * head + wall * (1 - head), ((0, 0), (40, 48), (74, 74)), constant_values=wall
    )
    photographs = [Image.fromarray(room.astype(np.uint8)).resize((360, 300)) for room in rooms]
    assert sum(answer.box is not None for answer in gt_model.identify(photographs, detector=detector)) >= fewest


@pytest.mark.parametrize("detector", ["yunet", "cascade"])
@pytest.mark.parametrize("one_size", [False, True])
def test_portraits_are_aligned(data, gt_model, detector, one_size):
    random, sides = np.random.default_rng(0), []
    for side, count in (("train", 42), ("test", 48)):
        entries, portraits = gt_model.listing(data / f"gt-{side}.csv").entries[:count], []
        for entry, answer in zip(entries, gt_model.identify([entry.path for entry in entries]), strict=True):
            size = np.array([260, 300]) if one_size else random.integers((220, 260), (320, 360))
            corner = answer.box[:2] + np.array(answer.box[2:]) / 2 - size * random.uniform(0.42, 0.58, 2)
            portraits.append(grey(entry.path).crop(np.r_[corner.astype(int), corner.astype(int) + size].tolist()))
        sides.append((portraits, [entry.label for entry in entries]))
    model = FaceModel.train(load_faces(sides[0][0], labels=sides[0][1], detector=detector))
    assert model.info()["trained_on"] == "photographs"
    assert accuracy(model.identify(sides[1][0], detector=detector), sides[1][1]) >= 0.97


def test_research_crops_stay_whole_at_any_size(data, orl):
    for source, size in (("orl", (92, 112)), ("yaleb-train.csv", (168, 192)), ("lfw62-train.csv", (64, 64))):
        assert load_faces(data / source).preparation.ready_size == size
    enlarged = [Image.fromarray(face).resize((276, 336), Image.Resampling.BICUBIC) for face in orl[0].images[::10]]
    assert load_faces(enlarged).preparation.ready_size == (276, 336)


def test_train_names_those_who_lose_every_picture(data, cli, tmp_path):
    rows = [
        f"{data}/gt/s01/01.jpg,Ann",
        f"{data}/gt/s01/02.jpg,Ann",
        f"{tmp_path}/wall.png,Ann",
        "wall.png,Bob",
        "gone.png,Cy",
    ]
    (tmp_path / "list.csv").write_text("\n".join(rows))
    Image.new("L", (640, 480), 200).save(tmp_path / "wall.png")
    result = cli("train", tmp_path / "list.csv", "-o", tmp_path / "m.npz", "--format", "json")
    assert "Left out 2 people with no usable picture: Bob, Cy." in result.stderr
    assert result.data["lost_people"] == ["Bob", "Cy"]


def test_small_faces_in_a_large_group_photograph(data, gt_model, tmp_path):
    group, people = Image.new("L", (4000, 3000), 120), gt_model.people[:24]
    for place, person in enumerate(people):  # faces of about 50 pixels, and one of 600
        size = (2560, 1920) if place == 0 else (213, 160)
        corner = (700, 0) if place == 0 else (100 + 320 * (place % 12), 2100 + 400 * (place // 12))
        group.paste(grey(data / f"gt/{person}/09.jpg").resize(size, Image.Resampling.LANCZOS), corner)
    group.save(tmp_path / "group.jpg", quality=92)
    answers = gt_model.identify(tmp_path / "group.jpg", all_faces=True)
    assert len(answers) == 24 and answers[0].nearest == people[0]
    assert len({answer.nearest for answer in answers} & set(people)) >= 23
    assert len(gt_model.identify(group.crop((0, 2000, 4000, 3000)))[0].box) == 4


def test_the_main_face_is_the_large_one_near_the_middle(data, gt_model):
    for zoom, main in ((1.15, "s02"), (2.4, "s03")):
        pair = Image.new("L", (1600, 720))
        beside = grey(data / "gt/s03/08.jpg").crop((200, 90, 440, 390))
        pair.paste(grey(data / "gt/s02/08.jpg"), (480, 120))
        pair.paste(beside.resize((round(240 * zoom), round(300 * zoom))), (1020, round(360 - 150 * zoom)))
        assert gt_model.identify(pair)[0].nearest == main


@pytest.mark.parametrize("detector", ["yunet", "cascade"])
def test_a_model_of_crops_answers_photographs(orl, orl_model, detector):
    test, random = orl[1][::4], np.random.default_rng(0)
    answers = orl_model.identify(
        [on_canvas(Image.fromarray(face), random, (1.5, 2.5)) for face in test.images], detector=detector
    )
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


def test_slivers_are_searched_without_blowing_up(data, sample_model):
    random = np.random.default_rng(0)
    slivers = [random.integers(0, 256, shape, np.uint8) for shape in [(30, 40_000), (300, 9000), (3000, 3), (1, 1)]]
    for detect, detector in product(("auto", "always"), ("yunet", "cascade")):
        assert {answer.status for answer in sample_model.identify(slivers, detect=detect, detector=detector)} == {
            "no_face"
        }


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
    assert sorted(crop.name for crop in (tmp_path / "c").glob("[!.]*")) == ["group.face2.png", "group.png"]
    with pytest.warns(EigenfacesWarning, match="several faces"):
        load_faces([path, data / "gt/s03/01.jpg"])


def test_a_large_rotated_phone_picture(data, gt_model, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    grey(data / "gt/s04/09.jpg").resize((4000, 3000)).rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    small, large = gt_model.identify([data / "gt/s04/09.jpg", tmp_path / "a.jpg"])
    assert large.name == "s04"
    assert np.abs(np.array(large.box) / 6.25 - small.box).max() < 8


@pytest.mark.parametrize("detector", ["yunet", "cascade"])
@pytest.mark.parametrize("all_faces", [False, True])
def test_turned_photographs_are_named_and_boxed_in_their_own_pixels(data, gt_models, detector, all_faces):
    for person in ("s01", "s04", "s09"):
        photograph, model = grey(data / f"gt/{person}/03.jpg"), gt_models[detector]
        left, top, width, height = model.identify(photograph, detector=detector)[0].box
        mask = Image.new("1", photograph.size)
        mask.paste(1, (left, top, left + width, top + height))
        for turn in (90, 180, 270):
            [answer] = model.identify(photograph.rotate(turn, expand=True), detector=detector, all_faces=all_faces)
            left, top, right, bottom = mask.rotate(turn, expand=True).getbbox()
            assert answer.name == person
            assert answer.box == pytest.approx((left, top, right - left, bottom - top), abs=1)


@pytest.mark.unshared
@pytest.mark.parametrize(("exactly", "looks"), [(True, 3), (False, 1)])
def test_a_sure_upright_face_takes_one_search_and_its_close_looks(data, gt_model, monkeypatch, exactly, looks):
    runs, cells = [], YuNet.cells
    entries = gt_model.listing(data / "gt/s01/08.jpg").entries
    [usual] = gt_model.cropper()(entries)[0].faces
    monkeypatch.setattr(YuNet, "cells", lambda *arguments: runs.append(1) or cells(*arguments))
    [face] = Cropper(gt_model.preparation, aligns_exactly=exactly)(entries)[0].faces
    assert len(runs) == 1 + looks and face.origin == usual.origin


def test_cut_outs_of_many_sizes_are_aligned(data, orl_model, gt_model):
    faces = load_faces(data / "unposed-train.csv")
    assert (faces.preparation.ready_size, faces.aligned) == (None, 100)
    for model in (orl_model, gt_model):
        assert all(answer.box for answer in model.identify(faces.paths))
    assert all(face.box for face in group(faces.paths[::4]))


def test_a_small_cut_out_without_a_face_is_used_whole(data, orl_model):
    cut_outs = [
        grey(path).resize((90 + step, 95 + step)) for step, path in enumerate(sorted(data.glob("unposed/*/*"))[:8])
    ]
    cut_outs.append(Image.fromarray(pictures.brick()[:110, :100]))
    faces = load_faces(cut_outs)
    assert (len(faces), faces.aligned) == (9, 8)
    answers = orl_model.identify(cut_outs)
    assert [answer.box is None for answer in answers] == [False] * 8 + [True] and answers[-1].crop is not None
