"""Choosing the face that is meant, and correcting a model."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eigenfaces import FaceModel, audit, load_faces
from eigenfaces.errors import DataError
from eigenfaces.sources.listing import list_sources

pytestmark = pytest.mark.filterwarnings("ignore::eigenfaces.EigenfacesWarning")


def together(data, people, number, path):
    """The `people` of `gt` side by side, in a photograph at `path`."""
    parts = [np.asarray(Image.open(data / f"gt/s0{person}/{number:02}.jpg"))[:, 170:470] for person in people]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.hstack(parts)).save(path, quality=92)


@pytest.fixture
def family(data, tmp_path, monkeypatch):
    """The current folder, with three portraits each of Ann, Bob and Cy, and `m.npz` trained on them."""
    monkeypatch.chdir(tmp_path)
    for person, name in enumerate(["Ann", "Bob", "Cy"], 1):
        shutil.copytree(data / f"gt/s0{person}", f"people/{name}", ignore=shutil.ignore_patterns("1*", "0[4-9]*"))
    FaceModel.train("people").save("m.npz")


def who(faces):
    """Who the three first people of `gt` really are."""
    return [answer.nearest for answer in FaceModel.train("people").identify(faces)]


@pytest.mark.parametrize("command", ["identify m.npz new --all-faces --top 2", "group new"])
def test_our_own_table_with_its_names_corrected_is_a_manifest(family, data, cli, command):
    together(data, (4, 1, 5), 7, "new/party.jpg")
    Image.new("RGB", (640, 480), "skyblue").save("new/sky.jpg")
    rows = cli(*command.split(), "--format", "csv").data
    for row in rows:
        row["name"] = "'=Di" if row["box"] and int(row["box"].split()[0]) < 300 and row.get("rank", "1") == "1" else ""
    Path("elsewhere").mkdir()
    with open("elsewhere/names.csv", "w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([list(rows[0]), *(row.values() for row in rows)])
    assert "Added 1 face of =Di" in cli("enroll", "m.npz", "elsewhere/names.csv").stdout
    assert [each.name for each in FaceModel.load("m.npz").identify([data / f"gt/s0{n}/09.jpg" for n in (4, 5)])] == [
        "=Di",
        None,
    ]


def test_a_box_is_honoured_and_checked(family, data, cli):
    together(data, (1, 2, 3), 7, "party.jpg")
    Path("list.csv").write_text('path,box,label\nparty.jpg,"(650, 150, 200, 220)",Cy\nparty.jpg,50 150 200 220,Ann\n')
    assert [row["name"] for row in cli("identify", "m.npz", "list.csv", "--format", "csv").data] == ["Cy", "Ann"]
    assert who(load_faces("list.csv")) == ["Cy", "Ann"]
    for box, words in (("5000 10 50 50", "does not fit"), ("0 0 40 40", "no face found"), ("1 2 3", "a box is")):
        Path("list.csv").write_text(f"path,box,label\nparty.jpg,{box},Cy\n")
        with pytest.raises(DataError, match=words):
            load_faces("list.csv")


def test_a_picture_of_several_gives_the_face_of_its_person(family, data, cli):
    together(data, (1, 2, 3), 7, "sorted/Ann/party.jpg")
    cli("enroll", "m.npz", "sorted/Ann", "--name", "Ann")
    assert who(FaceModel.load("m.npz").faces[-1]) == ["Ann"]
    together(data, (1, 2), 8, "crowds/Ann/1.jpg")
    together(data, (3, 1), 9, "crowds/Ann/2.jpg")
    together(data, (2, 4), 10, "crowds/Bob/1.jpg")
    shutil.copytree("people/Cy", "crowds/Cy")
    together(data, (1, 2, 3), 11, "crowds/Cy/party.jpg")
    result = cli("train", "crowds", "-o", "crowds.npz")
    assert "Skipped 1 picture" in result.stderr and os.path.join("Bob", "1.jpg") in result.stderr
    faces = FaceModel.load("crowds.npz").faces
    assert who(faces) == faces.labels == ["Ann"] * 2 + ["Cy"] * 4
    cli("train", "crowds", "-o", "crowds.npz")


def test_rename_merges_and_train_does_not_undo_it(workspace, cli):
    assert "Renamed 4 pictures" in cli("rename", "model.npz", "synthetic-01", "Ann").stdout
    cli("rename", "model.npz", "synthetic-02", "Ann")
    model = FaceModel.load("model.npz")
    assert model.people == ["Ann", "synthetic-03", "synthetic-04"]
    assert [answer.name for answer in model.identify("faces")[:8]] == ["Ann"] * 8
    assert "does not know Bob" in cli("rename", "model.npz", "Bob", "Cy", status=1).stderr
    assert "rename" in cli("train", "faces", "-o", "model.npz", status=1).stderr


def test_a_picture_is_removed_by_its_content_or_its_path(workspace, cli):
    os.rename("faces/synthetic-01/1.png", "moved.png")
    os.remove("faces/synthetic-02/1.png")
    cli("remove", "model.npz", "--picture", "moved.png", "--picture", "./faces/synthetic-02/1.png")
    assert FaceModel.load("model.npz").paths == load_faces("faces").paths
    cli("remove", "model.npz", "--picture", "moved.png", status=1)
    cli("remove", "model.npz", "synthetic-04", "--picture", "faces/synthetic-03/1.png", status=1)
    cli("remove", "model.npz", status=2)


def test_audit_takes_a_model(family, data, cli):
    assert audit("m.npz") == []
    cli("enroll", "m.npz", shutil.copy(data / "gt/s02/09.jpg", "slip.jpg"), "--name", "Ann")
    os.remove("slip.jpg")
    [row] = cli("audit", "m.npz", "--format", "json").data
    assert (row["kind"], row["path"], row["other_label"]) == ("mislabelled", "slip.jpg", "Bob")


def test_enroll_takes_what_group_wrote(family, data, cli):
    paths = [
        data / f"gt/s0{person}/0{number}.jpg"
        for person, count in ((4, 3), (5, 2), (7, 1))
        for number in range(1, count + 1)
    ]
    cli("group", *paths, "-o", "out")
    assert "--name" in cli("enroll", "m.npz", "out", status=1).stderr
    os.rename("out/group-01", "out/Di")
    result = cli("enroll", "m.npz", "out")
    assert "Added 3 faces of Di" in result.stdout and "Ignored 3 pictures" in result.stderr


def test_a_box_is_never_a_name(workspace):
    (workspace / "boxes.csv").write_text("path,Box\nfaces/synthetic-01/1.png,2 3 30 30\n")
    assert [(entry.box, entry.label) for entry in list_sources("boxes.csv").entries] == [((2, 3, 30, 30), None)]
