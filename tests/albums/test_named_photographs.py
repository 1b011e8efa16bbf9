"""The user's word about faces in real photographs, which may be blurred, tiny, mirrored, moved or changed."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFilter

from eigenfaces import FaceModel, find, group
from eigenfaces.images import cropping
from tests.albums.test_final_word import names_in, write

pytestmark = pytest.mark.filterwarnings("ignore::eigenfaces.EigenfacesWarning")


@pytest.fixture
def person(data, tmp_path, monkeypatch):
    """A function that gives a picture of one of `gt`'s people. `model.npz` knows the first two as Ann and Bob."""
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["Ann", "Bob"], 1):
        shutil.copytree(data / f"gt/s0{number}", f"people/{name}", ignore=shutil.ignore_patterns("1*", "0[3-9]*"))
    FaceModel.train("people").save("model.npz")
    return lambda who, number: Image.open(data / f"gt/s0{who}/{number:02}.jpg").crop((170, 0, 470, 480))


def beside(path, *pictures):
    Image.fromarray(np.hstack(pictures)).save(path, quality=92)


def rows_for(path, **reading):
    """A row for each face in a picture, from left to right, as the naming page writes it before it has a name."""
    answers = FaceModel.load("model.npz").identify(path, all_faces=True, **reading)
    origins = sorted((answer.face.origin for answer in answers), key=lambda origin: origin.box)
    return [
        {"path": os.path.abspath(path), "box": " ".join(map(str, box)), "sha256": digest, "pixels": pixels}
        for _, digest, box, _, pixels, _ in origins
    ]


def names_of(path):
    answers = FaceModel.load("model.npz").identify(path, all_faces=True)
    return [answer.name for answer in sorted(answers, key=lambda answer: answer.box)]


def rate(path):
    """Add a rating to a JPEG file without touching its pixels, as a photo manager does."""
    exif = Image.Exif()
    exif[ExifTags.Base.Rating] = 5
    content, tags = Path(path).read_bytes(), exif.tobytes()
    Path(path).write_bytes(content[:2] + b"\xff\xe1" + (len(tags) + 2).to_bytes(2) + tags + content[2:])


def test_a_mirror_image_keeps_its_name_and_can_be_removed_alone(person, cli):
    beside("mirror.jpg", person(1, 7), np.fliplr(person(1, 7).filter(ImageFilter.GaussianBlur(5))))
    assert names_of("mirror.jpg") == ["Ann", None]
    rows = rows_for("mirror.jpg")
    cli("enroll", "model.npz", write([row | {"label": "ann"} for row in rows]))
    rate(shutil.move("mirror.jpg", "moved.jpg"))
    assert names_of("moved.jpg") == ["Ann", "Ann"]
    assert [row.name for row in group("moved.jpg", model=FaceModel.load("model.npz"))] == ["Ann", "Ann"]
    assert [row.path for row in find("moved.jpg", model=FaceModel.load("model.npz"), person="ann")] == ["moved.jpg"]
    hint = cli("remove", "model.npz", "--picture", "moved.jpg", "--box", "0 0 30 30", status=1).stderr
    assert all(row["box"] in hint for row in rows)
    assert "Removed 1 face" in cli("remove", "model.npz", "--picture", "moved.jpg", "--box", rows[0]["box"]).stdout
    assert names_of("moved.jpg") == [None, "Ann"]


def test_remove_corrects_a_guess(person, cli):
    person(1, 7).save("alone.jpg")
    error = cli("remove", "model.npz", "--picture", "alone.jpg", status=1).stderr
    assert "no face from alone.jpg" in error and "`eigenfaces remove model.npz Ann --picture alone.jpg`" in error
    assert "1 face is not Ann" in cli("remove", "model.npz", "Ann", "--picture", "alone.jpg").stdout
    assert names_of("alone.jpg") == [None] and len(names_in()) == 4

    beside("pair.jpg", person(1, 8), person(2, 8))
    left, right = (row["box"] for row in rows_for("pair.jpg"))
    cli("remove", "model.npz", "bob", "--picture", "pair.jpg")
    assert names_of("pair.jpg") == ["Ann", None]
    choices = cli("remove", "model.npz", "Bob", "--picture", "pair.jpg", status=1).stderr
    assert left in choices and right in choices
    cli("remove", "model.npz", "Ann", "--picture", "pair.jpg", "--box", "0 400 60 60", status=1)
    cli("remove", "model.npz", "Ann", "--picture", "pair.jpg", "--box", left)
    assert names_of("pair.jpg") == [None, None]


def test_faces_are_not_called_pictures_and_an_unusable_one_is_named(person, cli):
    beside("pair.jpg", person(1, 8), person(2, 8))
    person(1, 9).save("gone.jpg")
    rows = [row | {"label": name} for row, name in zip(rows_for("pair.jpg"), ["Ann", "Bob"], strict=True)]
    assert "Read 2 faces of 2 people from 1 photograph." in cli("train", write(rows), "-o", "pair.npz").stdout
    write([*rows, rows_for("gone.jpg")[0] | {"label": "Ann"}])
    os.remove("gone.jpg")
    result = cli("enroll", "pair.npz", "names.csv")
    assert "2 faces are unchanged. pair.npz now holds 2 faces of 2 people." in result.stdout
    assert "Skipped" in result.stderr and "gone.jpg" in result.stderr and "among" not in result.stderr


def test_a_no_holds_in_every_command_without_the_picture_being_enrolled(person, cli):
    os.mkdir("new")
    for number in (7, 8, 9):
        person(1, number).save(f"new/{number}.jpg")
    write([rows_for("new/7.jpg")[0] | {"not": "Ann"}])
    os.rename("new/7.jpg", "new/0.jpg")  # The row identifies the face without its file.
    assert "Noted your corrections to 1 other face" in cli("enroll", "model.npz", "names.csv").stdout
    rate("new/0.jpg")
    model = FaceModel.load("model.npz")
    assert [row.name for row in group("new", model=model)] == [None, "Ann", "Ann"]
    assert sorted(Path(row.path).name for row in find("new", model=model, person="Ann")) == ["8.jpg", "9.jpg"]
    cli("identify", "model.npz", "new", "--sort", "sorted", "-o", "answers.csv")
    assert [path.parent.name for path in Path("sorted").rglob("0.jpg")] == ["unknown"]


def test_a_face_without_a_box_does_not_take_another_persons_place(person, cli):
    beside("two.jpg", person(1, 7), person(3, 7).resize((150, 240)).crop((0, 0, 150, 480)))
    cli("enroll", "model.npz", "two.jpg", "--name", "Ann")
    assert "--box" in cli("enroll", "model.npz", "two.jpg", "--name", "Cy").stderr
    cli("enroll", "model.npz", "two.jpg", "--name", "Cy", "--box", rows_for("two.jpg")[1]["box"])
    assert names_of("two.jpg") == ["Ann", "Cy"]


def test_a_tiny_face_is_learnt_and_keeps_its_name(person, cli):
    wall = Image.new("RGB", (4000, 1200), "gray")
    wall.paste(person(2, 7), (200, 200))
    wall.paste(person(3, 7).resize((27, 43)), (1000, 500))
    wall.save("wall.png")
    assert names_of("wall.png") == ["Bob"]
    rows = rows_for("wall.png", min_face=10)
    assert int(rows[1]["box"].split()[2]) <= 18
    cli("train", write([rows[0] | {"label": "Bob"}, rows[1] | {"label": "Cy"}]), "-o", "model.npz", "--strict")
    assert names_of("wall.png") == ["Bob", "Cy"]
    assert [row.name for row in group("wall.png", model=FaceModel.load("model.npz"))] == ["Bob", "Cy"]


def test_a_face_that_the_page_showed_is_used_even_if_no_detector_finds_it_again(person, monkeypatch):
    person(3, 7).save("cy.jpg")
    [row] = rows_for("cy.jpg")
    monkeypatch.setattr(cropping, "find_in_box", lambda *_: [])
    for cells in ({"sha256": ""}, {}):  # The whole picture is searched, and failing that the box itself is used.
        assert FaceModel.load("model.npz").enroll(write([row | {"label": "Cy"} | cells])).people[-1] == "Cy"
        monkeypatch.setattr(cropping, "find_faces", lambda *_: [])


@pytest.mark.parametrize("change", ["crop", "replace", "rate"])
def test_a_changed_photograph_is_refused_but_a_rated_one_is_not(person, cli, change):
    beside("two.jpg", person(3, 7), person(4, 7))
    write([rows_for("two.jpg")[0] | {"label": "Cy"}, rows_for("people/Ann/01.jpg")[0] | {"label": "Ann"}])
    if change == "rate":
        rate("two.jpg")
    else:
        beside("two.jpg", person(4, 7), *[person(3, 7)] * (change == "replace"))
    for command in (["train", "names.csv", "-o", "new.npz"], ["enroll", "model.npz", "names.csv"]):
        assert ("has changed" in cli(*command).stderr) == (change != "rate")
    assert ("Cy" in names_in().values()) == ("Cy" in names_in("new.npz").values()) == (change == "rate")


def test_a_blurred_cropped_face_keeps_its_name(orl):
    blurred = np.asarray(Image.fromarray(orl[0].images[0]).filter(ImageFilter.GaussianBlur(6)))
    model = FaceModel.train(orl[0][:10], method="sface")
    assert model.identify(blurred)[0].name is None
    assert model.enroll(blurred, "s2").identify(blurred)[0].name == "s2"


def test_a_face_that_is_removed_from_a_model_of_format_3_is_not_offered_again(person):
    with np.load("model.npz") as members:
        np.savez("old.npz", **dict(members) | {"format_version": 3})
    model = FaceModel.load("old.npz").remove("Ann", picture="people/Ann/01.jpg")
    assert model.identify("people/Ann/01.jpg")[0].nearest == "Bob"


def test_a_face_that_is_relabelled_in_a_model_of_format_3_keeps_its_new_name(person, cli):
    with np.load("model.npz") as members:
        np.savez("old.npz", **dict(members) | {"format_version": 3})
    cli("enroll", "old.npz", "people/Ann/01.jpg", "--name", "Cy")
    [answer] = FaceModel.load("old.npz").identify("people/Ann/01.jpg", threshold=0)
    assert answer.name == "Cy" and "you named this face" in answer.reason


@pytest.mark.parametrize(
    "command",
    ["group a.jpg b.jpg", "identify model.npz a.jpg b.jpg", "find a.jpg b.jpg --model model.npz --person Ann"],
)
def test_our_tables_accept_a_rated_photograph_but_not_a_replaced_one(person, cli, command):
    beside("a.jpg", person(1, 7))
    beside("b.jpg", person(1, 8))
    table = cli(*command.split(), "--format", "csv").stdout
    Path("table.csv").write_text(table.replace(",1,,,", ",1,,Ann,"), encoding="utf-8")  # This names group 1.
    rate("a.jpg")
    beside("b.jpg", person(3, 8))
    assert "has changed" in cli("enroll", "model.npz", "table.csv").stderr
    assert [Path(path).name for path in names_in() if "people" not in Path(path).parts] == ["a.jpg"]


def test_every_box_of_a_manifest_is_annotated(person, cli):
    beside("two.jpg", person(1, 7), person(2, 7))
    left, right = rows_for("two.jpg")
    rows = [left, *rows_for("people/Ann/01.jpg"), right]
    cli("identify", "model.npz", write(rows), "--annotate", "from-boxes")
    drawn = np.asarray(Image.open(next(Path("from-boxes").rglob("two.jpg"))), int)
    for row in (left, right):
        x, y, width, _ = map(int, row["box"].split())
        red, green, _ = drawn[y + 1, x : x + width].mean(axis=0)
        assert green > red + 80
