"""Relatives in one photograph, collages, blurred bystanders and pets."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from sklearn.metrics import adjusted_rand_score

from eigenfaces import FaceModel, find, group, load_faces, sort_pictures
from eigenfaces.arrays import unit_rows
from eigenfaces.images.faces import Face
from eigenfaces.recognition.features.sface import SFaceRule
from eigenfaces.recognition.linkage import link, nearest_pairs

FATHER, SON = "Amitabh_Bachchan", "Abhishek_Bachchan"


@given(st.integers(0, 999), st.integers(2, 25), st.integers(1, 12))
def test_linkage_is_the_textbook_one_with_some_joins_forbidden(seed, count, photographs):
    random = np.random.default_rng(seed)
    units, taken_in = unit_rows(random.normal(size=(count, 3))), random.integers(photographs, size=count)
    groups = [[face] for face in range(count)]
    while joins := [
        (similarity, first, second)
        for first, one in enumerate(groups)
        for second, other in enumerate(groups[:first])
        if (similarity := (units[one] @ units[other].T).mean()) >= 0.3 and not {*taken_in[one]} & {*taken_in[other]}
    ]:
        _, first, second = max(joins)
        groups[second] += groups.pop(first)
    expected = [next(number for number, each in enumerate(groups) if face in each) for face in range(count)]
    found = link(units, nearest_pairs(units, count), 0.3, shown_in=np.c_[np.arange(count), taken_in])
    assert adjusted_rand_score(found, expected) == 1


def test_a_collage_costs_its_extra_faces_and_does_not_split_the_person():
    random = np.random.default_rng(0)
    faces = unit_rows(random.normal(size=128) + 0.6 * random.normal(size=(40, 128)))
    groups = SFaceRule().groups(faces, None, None, np.c_[np.arange(4), np.zeros(4, int)])
    assert len(set(groups[:4])) == 4 and sorted(np.bincount(groups)) == [1, 1, 1, 37]


def collage(path, *pictures):
    """Save the `pictures` side by side, with the first one in the middle of the sheet so that it is the main face."""
    sheet = Image.new("RGB", (300 * (2 * len(pictures) - 1), 400), (120, 125, 115))
    for place, picture in enumerate(pictures, len(pictures) - 1):
        sheet.paste(picture, (300 * place + 30, 40))
    Path(path).parent.mkdir(exist_ok=True)
    sheet.save(path)
    return path


@pytest.fixture
def portrait(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def opened(name, number, width=240):
        with Image.open(data / f"relatives/{name}/{number:02}.jpg") as picture:
            return picture.resize((width, width * picture.height // picture.width))

    return opened


def trained(data, *names, **options):
    paths = [data / f"relatives/{name}/{number:02}.jpg" for name in names for number in range(1, 11)]
    return FaceModel.train(paths, labels=[path.parent.name for path in paths], **options)


@pytest.fixture(scope="module")
def model(data):
    """It knows the father and not the son. The loose rate lets the son match his father in most pictures."""
    return trained(data, FATHER, "Sonia_Gandhi", false_match_rate=0.05)


@pytest.fixture
def both(portrait, model):
    """A photograph with the son as its main face, and his father beside him."""
    assert model.identify(collage("son.png", portrait(SON, 3)))[0].name == FATHER
    return collage("both.png", portrait(SON, 3), portrait(FATHER, 1))


def test_the_name_goes_to_the_better_face(model, both, cli):
    son, father = model.identify(both, all_faces=True)
    assert (son.status, son.nearest, son.ruled_out, father.name) == ("unknown", "Sonia_Gandhi", {FATHER}, FATHER)
    assert son.reason.startswith(f"Another face here is {FATHER}; next comes Sonia_Gandhi, but the similarity is 0.")
    assert [each.name for each in model.identify(both, all_faces=True, top=2)] == [None, FATHER, None]
    assert [each.name for each in model.identify(both, all_faces=True, threshold=0.7)] == [None, FATHER]
    assert [each.name for each in model.identify(both, all_faces=True, threshold=None)] == [FATHER, FATHER]
    assert [each.box for each in find(both, model=model, person=FATHER)] == [father.box]
    for index in (None, "faces.sqlite", "faces.sqlite"):
        assert [(each.box, each.name) for each in model.identify(both, index=index)] == [(son.box, None)]
    model.save("m.npz")
    cli("identify", "m.npz", both, "--sort", "sorted")
    assert sorted(path.name for path in Path("sorted").glob("*/")) == [FATHER, "unknown"]


def test_a_small_face_that_the_quick_search_skips_can_have_the_better_claim(model, portrait):
    sheet = Image.new("RGB", (3000, 2000), (120, 125, 115))
    sheet.paste(portrait(SON, 3, 900), (1000, 500))
    sheet.save("alone.png", compress_level=1)
    sheet.paste(portrait(FATHER, 1, 70), (2500, 900))
    sheet.save("both.png", compress_level=1)
    assert len(model.cropper()(model.listing("both.png").entries)[0].faces) == 1
    assert [each.name for each in model.identify(["alone.png", "both.png"])] == [FATHER, None]


def test_boxes_that_a_manifest_lists_far_apart_or_twice(model, both):
    son, father = (" ".join(map(str, each.box)) for each in model.identify(both, all_faces=True))
    rows = [f"{both},{son}", *["son.png,"] * 8, f"{both},{father}", f"{both},{father}"]
    Path("faces.csv").write_text("\n".join(["path,box", *rows]), encoding="utf-8")
    assert [each.name for each in model.identify("faces.csv")] == [None, *[FATHER] * 10]
    faces = load_faces("faces.csv", detect="always")
    assert [each.name for each in model.identify(faces[[0, -1]])] == [None, FATHER]


@pytest.mark.parametrize("method", ["sface", "gabor", "eigen"])
def test_one_person_twice_gets_one_name_and_is_in_two_groups(data, portrait, method):
    shutil.copytree(data / "gt/s01", "album/Ann")
    model = FaceModel.train("album", method=method)
    faces = [Image.fromarray(np.asarray(Image.open(f"album/Ann/0{number}.jpg"))[80:440, 200:470]) for number in (1, 2)]
    twice = collage("album/twice.png", *faces)
    names = [each.name for each in model.identify(twice, all_faces=True, threshold=1e9)]
    assert sorted(names, key=bool) == [None, "Ann"]
    if method != "eigen":
        first, second = (row for row in group("album", model=model) if row.path.endswith("twice.png"))
        assert first.group != second.group and (first.name, second.name) in [("Ann", None), (None, "Ann")]


def test_father_and_son_are_two_groups_even_if_both_match_the_father(model, portrait):
    for number in range(1, 6):
        collage(f"album/{number}.png", portrait(SON, number), portrait(FATHER, number))
    rows = group("album", model=model)
    assert [row.name for row in rows] == [None, FATHER] * 5
    assert sorted(len({row.group for row in side} - {None}) for side in (rows[::2], rows[1::2])) == [1, 1]


def test_group_keeps_to_what_the_user_has_said(data, portrait):
    shutil.copytree(data / "relatives" / FATHER, "album")
    model = FaceModel.train(sorted(Path("album").iterdir())[:6], labels=[FATHER] * 6)
    Path("names.csv").write_text(f"path,label,not\nalbum/09.jpg,Twin,\nalbum/10.jpg,,{FATHER}", encoding="utf-8")
    rows = group("album", model=model.enroll("names.csv"))
    assert [(row.name, row.group) for row in rows] == [*[(FATHER, 1)] * 8, ("Twin", 2), (None, None)]


@pytest.fixture
def blurred(data):
    """Thirty different people, out of focus."""
    heads = []
    for person in sorted((data / "lfw-photos").iterdir())[5::25][:30]:
        with Image.open(min(person.iterdir())) as picture:
            heads.append(picture.crop((35, 25, 215, 225)).filter(ImageFilter.GaussianBlur(5.5)))
    return heads


def test_blurred_strangers_and_pets_form_no_groups(data, portrait, blurred):
    for number, head in enumerate(blurred):
        collage(f"album/{number}.png", head)
    rows = [row for row in group("album") if row.face]
    assert len(rows) > 24 and all(row.group is None and row.is_unclear for row in rows)
    assert {row.group for row in group(data / "pets", method="sface")} == {None}


def test_profiles_still_join_their_person(data):
    rows = group(sorted((data / "profiles").iterdir())[:5])
    frontal = {Path(row.path).parent: row.group for row in rows if "frontal-01" in row.path}
    joined = [row.group == frontal[Path(row.path).parent] for row in rows if "profile-" in row.path and row.group]
    assert len(joined) >= 8 and all(joined)


def test_blurred_faces_are_described_in_one_way(model, portrait, blurred, cli):
    model.save("model.npz")
    collage("album/bystander.png", portrait(FATHER, 1), blurred[0])
    grouped = cli("group", "album", "--format", "json")
    assert "Found 2 faces: 1 alone, 1 too blurred to recognise." in grouped.stderr
    identified = cli("identify", "model.npz", "album", "--sort", "sorted", "--format", "json")
    assert grouped.data[1]["note"] == identified.data[1]["note"] == "too blurred to recognise"
    assert f"Sorted 1 picture into sorted: {FATHER} (1)." in identified.stderr


def test_a_blurred_bystander_does_not_make_a_photograph_unknown(data, model, portrait, blurred, monkeypatch):
    with Image.open(data / "profiles/p451/profile-01.jpg") as profile:
        collage("album/sharp.png", portrait(FATHER, 1), profile.resize((200, 200 * profile.height // profile.width)))
    collage("album/bystander.png", portrait(FATHER, 1), blurred[0])
    collage("album/only.png", blurred[0])
    for _ in range(2):
        answers = sort_pictures(model, "album", "sorted", index="faces.sqlite")
        assert [each.is_unclear for each in answers] == [False, True, True, False, False]
        copies = sorted(path.relative_to("sorted").as_posix() for path in Path("sorted").rglob("*.png"))
        assert copies == [f"{FATHER}/bystander.png", f"{FATHER}/sharp.png", "unclear/only.png", "unknown/sharp.png"]
        monkeypatch.setattr(Face, "with_crop", None)  # Fetching each crop from the index would slow later runs down.
