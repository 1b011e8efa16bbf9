"""Typed names and saved crops are never replaced unasked, and `remove --picture` takes out the faces that are meant."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from eigenfaces import FaceModel, load_faces
from eigenfaces.errors import DataError
from eigenfaces.samples.fetching import write_sample

TRAIN = ["train", "names.csv", "-o", "f.npz"]


def name(people, pictures=4):
    """Write names.csv, which calls each numbered person in `people` by the name that is given."""
    lines = [f"faces/synthetic-0{n}/{i + 1}.png,{who}" for n, who in people.items() for i in range(pictures)]
    Path("names.csv").write_text("\n".join(["path,label", *lines]))


@pytest.mark.parametrize("size", [[], ["--size", "20x24"]])
def test_training_on_other_people_keeps_the_first_names(workspace, cli, size):
    name({1: "Ann", 2: "Bob"})
    cli(*TRAIN)
    name({3: "Cy", 4: "Dee"})
    refusal = cli(*TRAIN, *size, status=1).stderr
    assert all(word in refusal for word in ("Ann, Bob", "eigenfaces enroll f.npz names.csv", "--force"))
    assert FaceModel.load("f.npz").people == ["Ann", "Bob"]
    cli(*TRAIN, *size, "--force")


@pytest.mark.parametrize("size", [[], ["--size", "20x24"]])
def test_correcting_and_adding_names_needs_no_force(workspace, cli, size):
    name({1: "Ann", 2: "Bob"})
    cli(*TRAIN)
    name({1: "Ann", 2: "Robert", 3: "Cy"}, pictures=3)
    cli(*TRAIN, *size)


def test_the_same_names_on_other_pictures_or_the_same_faces_without_names(workspace, cli):
    name({1: "Ann", 2: "Bob"})
    cli(*TRAIN)
    for people in ({3: "Ann", 4: "Bob"}, {1: "", 2: ""}):
        name(people)
        refusal = cli(*TRAIN, status=1).stderr
        assert "Ann, Bob" in refusal and ("enroll" in refusal) == any(people.values())


def test_names_that_are_still_in_the_paths_are_not_lost(workspace, cli):
    write_sample("others", 2, 2, size=(40, 48), seed=1)
    shutil.make_archive("packed", "zip", "faces")
    for source in ("others", "packed.zip", "others"):
        cli("train", source, "-o", "model.npz")


@pytest.mark.parametrize("command", ["identify model.npz card", "train card -o m.npz --force"])
def test_a_card_that_reuses_a_file_name(workspace, cli, command):
    for person in (1, 2, 2):
        shutil.copytree(f"faces/synthetic-0{person}", "card", dirs_exist_ok=True)
        cli(*command.split(), "--save-crops", "crops")
    assert len(list(Path("crops").glob("*.png"))) == 8
    for person, crop in ((1, "crops/1.png"), (2, "crops/1~2.png")):
        assert_array_equal(load_faces(crop).images, load_faces(f"faces/synthetic-0{person}/1.png").images)
    assert "--force" in cli("reconstruct", "model.npz", "card", "-o", "crops", status=1).stderr


def test_a_crop_of_the_same_picture_is_replaced(workspace, cli):
    for size in ("40x48", "20x24"):
        cli("train", "faces", "-o", "m.npz", "--size", size, "--save-crops", "crops")
    assert load_faces("crops").images.shape == (16, 24, 20)


def test_two_faces_of_one_picture_get_a_crop_each(workspace, cli):
    boxes = "faces/synthetic-01/1.png,0 0 20 20,Ann\nfaces/synthetic-01/1.png,15 20 20 20,Bob"
    Path("names.csv").write_text(f"path,box,label\n{boxes}")
    cli(*TRAIN, "--detect", "never", "--detector", "cascade", "--method", "eigen", "--save-crops", "crops")
    assert sorted(path.name for path in Path("crops").glob("*.png")) == ["1.face2.png", "1.png"]


@pytest.fixture
def two_folders(workspace, monkeypatch, sample):
    """A model with a picture called two.png from each of the folders a and b. Folder c has a third of that name."""
    model = FaceModel.load("model.npz")
    for folder, face in zip("abc", sample.images[40::6], strict=False):
        (workspace / folder).mkdir()
        monkeypatch.chdir(workspace / folder)
        Image.fromarray(face).save("two.png")
        if folder != "c":
            model.enroll("two.png", folder)
    model.save("../model.npz")
    return FaceModel.load("../model.npz")


def test_a_namesake_in_another_folder_is_not_the_picture(two_folders):
    with pytest.raises(DataError, match="no face from two"):
        two_folders.remove(picture="two.png")
    assert two_folders.remove(picture="../a/two.png").people[0] == "b"


def test_a_deleted_namesake_needs_its_full_path(two_folders):
    for folder in "abc":
        os.remove(f"../{folder}/two.png")
    with pytest.raises(DataError, match="full path"):
        two_folders.remove(picture="two.png")
    assert two_folders.remove(picture="../a/two.png").people[0] == "b"


def test_another_picture_in_the_same_place_is_not_the_picture(two_folders):
    os.replace("two.png", "../a/two.png")
    with pytest.raises(DataError, match="earlier picture with that path"):
        two_folders.remove(picture="../a/two.png")


@pytest.mark.parametrize("painted", [np.s_[:, 300:], np.s_[:]], ids=["one", "both"])
@pytest.mark.parametrize("is_old", [False, True], ids=["model", "format 3"])
def test_a_face_that_was_painted_out_goes_too(data, tmp_path, monkeypatch, painted, is_old):
    monkeypatch.chdir(tmp_path)
    pair = np.hstack([np.asarray(Image.open(data / f"gt/s0{n}/07.jpg"))[:, 170:470] for n in (1, 2)])
    Image.fromarray(pair).save("two.png")
    others = [f"{data}/gt/s0{n}/01.jpg,,{who}" for n, who in ((1, "Ann"), (3, "Cy"))]
    lines = ["path,box,label", "two.png,50 150 200 220,Ann", "two.png,350 150 200 220,Bob", *others]
    Path("names.csv").write_text("\n".join(lines))
    FaceModel.train("names.csv").save("new.npz")
    with np.load("new.npz") as members:  # Format 3 differs only in that it has no origins.
        np.savez("m.npz", **dict(members) | ({"format_version": 3} if is_old else {}))
    pair[painted] = 128
    Image.fromarray(pair).save("two.png")
    assert FaceModel.load("m.npz").remove(picture="two.png").faces.labels == ["Ann", "Cy"]
