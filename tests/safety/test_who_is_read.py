"""No person and no picture is lost, or invented, between a folder and its faces."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eigenfaces import load_faces
from eigenfaces.sources.people import read_people


def people(*folders):
    return read_people([(*folder.split("/"), f"{number}.png") for folder in folders for number in (1, 2)]).labels[::2]


@pytest.mark.parametrize(
    "folders",
    [
        ["Ann", "Bob Day", "Cam Lee", "Sam Day"],
        ["Val", "Dev", "Cam"],
        ["Cam Day", "Val Day", "Ann"],
        ["Val Kilmer", "Dev Patel", "Janet Frame"],
        ["Ann photos", "Bob photos", "Cy photos"],
        ["Boniface", "Bob New"],
        ["student1", "student2", "student3"],
        ["class_0", "class_1"],
        ["Bob Day"],
        ["Janet Frame"],
    ],
)
@pytest.mark.parametrize("place", ["{}", "train/{}", "{}/images", "{}/2024"])
def test_folders_are_people(folders, place):
    assert people(*map(place.format, folders)) == folders


@pytest.mark.parametrize(
    "parts", [["train", "val", "dev"], ["my_train", "my_test"], ["day1", "day2"], ["cam 1", "cam 2"], ["2023", "2024"]]
)
def test_the_parts_of_a_set_are_not_people(parts):
    assert people(*parts) == [None] * len(parts)
    assert people(*(f"{part}/{name}" for part in parts for name in ("Ann", "Bob"))) == ["Ann", "Bob"] * len(parts)


@pytest.mark.parametrize("kind", ["black", "noise", "slope"])
def test_a_blank_frame_is_skipped_but_a_dark_face_is_not(workspace, kind):
    noise = np.random.default_rng(0).integers(6, size=(48, 40))
    blank = {"black": 0 * noise, "noise": noise, "slope": 200 + np.indices((48, 40))[1] // 4}[kind]
    Image.fromarray(blank.astype(np.uint8)).save("faces/synthetic-01/5.png")
    with Image.open("faces/synthetic-01/1.png") as face:
        face.point(lambda level: level // 32).save("faces/synthetic-01/6.png")
    assert [(Path(path).name, why) for path, why in load_faces("faces").skipped] == [("5.png", "blank frame")]


@pytest.mark.parametrize("source", ["faces", "faces.zip"])
def test_raw_twins_backups_and_unsupported_formats_are_counted(workspace, cli, source):
    Path("faces/synthetic-01/1.DNG").write_bytes(b"II*\0\x10\0\0\0CR\2\0" + bytes(100))
    Path("faces/synthetic-01/5.jxl").write_bytes(b"\xff\x0a" + bytes(100))
    shutil.copy("faces/synthetic-01/2.png", "faces/synthetic-01/2.png.bak")
    shutil.make_archive("faces", "zip", "faces")
    result = cli("identify", "model.npz", source, "--format", "json")
    assert len(result.data) == 16
    assert all(words in result.stderr for words in ("1 raw camera file", "1 JPEG XL picture", "1 file with a second"))
    assert cli("train", source, "-o", "m.npz", "--format", "json").data["other_files"] == 3


def test_an_unsupported_picture_that_is_asked_for_names_its_format(workspace, cli):
    Path("a.jxl").write_bytes(b"\xff\x0a" + bytes(100))
    assert "JPEG XL" in cli("identify", "model.npz", "a.jxl", "--format", "json", status=1).data[0]["note"]


def test_no_repeated_option_loses_a_value(workspace, cli):
    assert "both a.npz and b.npz" in cli("train", "faces", "-o", "a.npz", "--output=b.npz", status=2).stderr
    assert "--name" in cli("enroll", "model.npz", "faces", "--name", "Ann", "--name", "Bob", status=2).stderr
    cli("identify", "model.npz", "faces", "--top", 2, "--top", 2, "--force", "--force")
    cli("reconstruct", "model.npz", "-k", 1, "-k2,3", "-o", "out", "--", "faces/synthetic-01")
    assert sorted(path.name for path in Path("out").iterdir()) == ["k1", "k2", "k3"]


def test_a_reader_that_stops_early_ends_the_command_quietly(workspace):
    command = [sys.executable, "-m", "eigenfaces", "identify", "model.npz", *["faces"] * 100]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
