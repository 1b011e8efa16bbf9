"""Enrolling a file of names makes the model agree with it, and the user's corrections last."""

import csv
import hashlib
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from eigenfaces import FaceModel, find, sample_faces
from eigenfaces.errors import DataError, OptionError
from eigenfaces.sources.listing import list_sources

pytestmark = pytest.mark.filterwarnings("ignore::eigenfaces.EigenfacesWarning")

COLUMNS = ["path", "box", "label", "not", "left_out", "sha256", "pixels"]
ONE, TWO = "synthetic-01", "synthetic-02"
FIRST = os.path.join("faces", ONE, "1.png")


def write(rows, path="names.csv", columns=None):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns or COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
    return path


def names_in(path="model.npz"):
    faces = FaceModel.load(path).faces
    return dict(zip(faces.paths, faces.labels, strict=True))


def offered(picture, path="model.npz"):
    """Every name that the model would consider for the main face in a picture."""
    return [answer.nearest for answer in FaceModel.load(path).identify(picture, top=9)]


def test_a_file_relabels_removes_and_says_so(workspace, cli):
    rows = [{"path": FIRST, "label": "Dee"}, {"path": f"faces/{TWO}/1.png", "left_out": "yes"}]
    said = cli("enroll", "model.npz", write(rows)).stdout
    assert f"Relabelled 1 picture of {ONE} as Dee. Removed 1 picture of {TWO}" in said
    assert names_in()[FIRST] == "Dee" and len(names_in()) == 15
    assert offered(FIRST)[0] == "Dee" and ONE not in offered(FIRST) and TWO not in offered(f"faces/{TWO}/1.png")
    before = Path("model.npz").read_bytes()
    assert "No face was added" in cli("enroll", "model.npz", "names.csv").stdout
    assert Path("model.npz").read_bytes() == before


def test_an_empty_name_takes_a_face_out_but_a_no_to_somebody_else_does_not(workspace, cli):
    cli("enroll", "model.npz", write([{"path": FIRST, "not": TWO}]))
    assert names_in()[FIRST] == ONE and TWO not in offered(FIRST)
    Path("mine.csv").write_text(f"path,name\n{FIRST},\n")
    assert cli("enroll", "model.npz", "mine.csv", "--format", "json").data["taken_out"] == 1
    assert FIRST not in names_in() and not {ONE, TWO} & {*offered(FIRST)}


def test_a_person_loses_their_last_face_but_the_model_is_never_emptied(workspace, cli):
    rows = [{"path": path, "left_out": "yes"} for path in names_in()]
    before = Path("model.npz").read_bytes()
    assert "no face would be left" in cli("enroll", "model.npz", write(rows), status=1).stderr
    assert Path("model.npz").read_bytes() == before
    assert f"no longer knows {ONE}" in cli("enroll", "model.npz", write(rows[:4])).stdout
    cli("enroll", "model.npz", f"faces/{ONE}/2.png", "--name", ONE)
    assert ONE not in offered(FIRST) and offered(f"faces/{ONE}/2.png")[0] == ONE


@pytest.mark.parametrize(
    "command", ["identify model.npz faces --top 2", "group faces", "group faces --model model.npz"]
)
def test_a_stale_table_changes_nothing(workspace, cli, command):
    Path("old.csv").write_text(cli(*command.split(), "--format", "csv").stdout, encoding="utf-8")
    cli("enroll", "model.npz", FIRST, "--name", "Dee")
    cli("remove", "model.npz", "--picture", f"faces/{ONE}/2.png")
    cli("rename", "model.npz", TWO, "Bob")
    cli("remove", "model.npz", "synthetic-03")
    before = names_in()
    cli("enroll", "model.npz", "old.csv", status=int("model" not in command))
    assert names_in() == before


@pytest.mark.parametrize("command", ["identify model.npz faces", "group faces --model model.npz"])
def test_an_edited_guess_is_a_correction(workspace, cli, command):
    rows = cli(*command.split(), "--format", "csv").data
    assert rows[0]["name"] == rows[1]["name"] == ONE
    rows[0]["name"], rows[1]["name"] = "Dee", ""
    cli("enroll", "model.npz", write(rows, columns=list(rows[0])))
    assert names_in()[FIRST] == "Dee" and rows[1]["path"] not in names_in() and len(names_in()) == 15


def test_a_row_that_said_unknown_removes_nothing(workspace, cli):
    rows = cli("identify", "model.npz", "faces", "--format", "csv").data
    rows[0] |= {"status": "unknown", "name": ""}
    cli("enroll", "model.npz", write(rows, columns=list(rows[0])))
    assert names_in()[FIRST] == ONE


def test_an_old_folder_does_not_undo_a_correction(workspace, cli):
    cli("enroll", "model.npz", FIRST, "--name", "Dee")
    cli("remove", "model.npz", TWO, "--picture", f"faces/{TWO}/1.png")
    before = names_in()
    assert "already known as Dee" in cli("enroll", "model.npz", "faces").stderr
    assert names_in() == before


@pytest.mark.parametrize("folder", ["Dee", "dee"])
def test_a_folder_does_not_bring_back_a_person_who_lost_their_only_face(workspace, cli, folder):
    cli("enroll", "model.npz", FIRST, "--name", "Dee")
    cli("remove", "model.npz", "Dee", "--picture", FIRST)
    Path("more", folder).mkdir(parents=True)
    shutil.copy(FIRST, Path("more", folder))
    cli("enroll", "model.npz", "more")
    assert folder not in FaceModel.load("model.npz").people


def test_one_face_under_two_names_in_one_file(workspace, cli):
    rows = [{"path": FIRST, "label": "Dee"}, {"path": shutil.copy(FIRST, "copy.png"), "label": "Eve"}]
    assert "two names" in cli("enroll", "model.npz", write(rows), status=1).stderr
    rows[1]["not"] = "Dee"
    cli("enroll", "model.npz", write(rows))
    assert names_in()[FIRST] == "Eve"


def test_a_picture_that_is_removed_without_a_name_is_still_recognised(workspace, cli):
    cli("remove", "model.npz", "--picture", FIRST)
    assert FIRST not in names_in() and offered(FIRST)[0] == ONE


def test_a_refusal_follows_rename_and_is_lifted_by_the_name(workspace, cli):
    cli("remove", "model.npz", ONE, "--picture", FIRST)
    cli("rename", "model.npz", ONE.upper(), "Ann")
    os.rename(FIRST, "moved.png")
    assert "Ann" not in offered("moved.png")
    cli("enroll", "model.npz", write([{"path": f"faces/{ONE}/{n}.png", "label": "Anna"} for n in (2, 3, 4)]))
    assert "Anna" not in offered("moved.png")
    assert not find("moved.png", model=FaceModel.load("model.npz"), person="Anna")
    cli("identify", "model.npz", "moved.png", "--sort", "sorted")
    assert not list(Path("sorted").rglob("Anna"))
    cli("enroll", "model.npz", "moved.png", "--name", "anna")
    assert offered("moved.png")[0] == "Anna"


def test_an_undone_row_replaces_what_was_said(workspace, cli):
    cli("enroll", "model.npz", write([{"path": FIRST, "label": "Dee", "not": TWO}]))
    cli("enroll", "model.npz", write([{"path": FIRST, "left_out": "undone"}]))
    assert FIRST not in names_in() and offered(FIRST)[0] == ONE and TWO in offered(FIRST)


def test_train_keeps_the_refusals(workspace, cli):
    rows = [{"path": path, "label": name} for path, name in names_in().items()]
    rows[0] = {"path": FIRST, "not": f"{ONE.upper()}\n{TWO}", "left_out": "yes"}
    cli("enroll", "new.npz", write(rows), "--create")
    assert len(names_in("new.npz")) == 15 and set(offered(FIRST, "new.npz")) == {"synthetic-03", "synthetic-04"}
    assert FaceModel.train("names.csv").decisions.on(FaceModel.load("model.npz").faces.records()[0]).is_left_out


def test_remove_leaves_no_refusal_about_the_person(workspace, cli):
    clean = FaceModel.load("model.npz").remove(picture=FIRST).remove(ONE)
    rows = [{"path": FIRST, "label": "Zelda"}, {"path": f"faces/{TWO}/1.png", "label": TWO, "not": "Zelda\nYorick"}]
    cli("enroll", "model.npz", write(rows))
    assert b"Yorick" in Path("model.npz").read_bytes()
    cli("remove", "model.npz", "zelda", "Yorick")
    assert np.load("model.npz")["refusals"].tobytes() == b"[]" and b"Zelda" not in Path("model.npz").read_bytes()
    clean.save("clean.npz")
    assert ONE.encode() not in Path("clean.npz").read_bytes()


def test_letter_case_does_not_make_a_second_person(workspace, cli):
    cli("rename", "model.npz", ONE, "margot")
    cli("rename", "model.npz", "margot", "Margot")
    cli("rename", "model.npz", TWO, "MARGOT")
    cli("enroll", "model.npz", write([{"path": "faces/synthetic-03/1.png", "label": "margot"}]))
    assert list(names_in().values()).count("Margot") == 9
    write([{"path": f"faces/{ONE}/{n}.png", "label": name} for n, name in enumerate(["bob", "Bob", "Cy"], 1)])
    assert [entry.label for entry in list_sources("names.csv").entries] == ["Bob", "Bob", "Cy"]


@pytest.mark.parametrize(("column", "cell"), [("left_out", "perhaps"), ("sha256", "1.2E+61")])
def test_a_cell_that_makes_no_sense_is_refused(workspace, column, cell):
    with pytest.raises(DataError, match=f"line 2 of names.csv: `{column}`"):
        list_sources(write([{"path": FIRST, "label": "Ann", column: cell}]))


def test_a_moved_library(workspace, cli):
    digests = {path: hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in names_in()}
    write([{"path": os.path.abspath(p), "label": name, "sha256": digests[p]} for p, name in names_in().items()])
    os.renames("faces", "disk/photos")
    os.rename(f"disk/photos/{ONE}", "disk/photos/swap")
    os.rename(f"disk/photos/{TWO}", f"disk/photos/{ONE}")
    assert "--library" in cli("train", "names.csv", "-o", "new.npz", status=1).stderr
    cli("train", "names.csv", "-o", "new.npz", "--library", "disk/photos", "--strict")
    old, new = (FaceModel.load(path).faces for path in ("model.npz", "new.npz"))
    assert (old.labels, old.fingerprints()) == (new.labels, new.fingerprints())
    with pytest.raises(OptionError, match="no folder"):
        FaceModel.train("names.csv", library="nowhere")


STEPS = st.tuples(st.integers(0, 2), st.sampled_from(["label", "not", "left_out"]), st.sampled_from([ONE, TWO, "Dee"]))


@settings(max_examples=12)
@given(st.lists(STEPS, min_size=1, max_size=5))
def test_the_last_word_about_each_face_counts(tmp_path_factory, steps):
    folder, faces = tmp_path_factory.mktemp("steps"), sample_faces(2, 4, size=(24, 28))
    model, labels, refused = FaceModel.train(faces, method="eigen"), [ONE] * 3, [set(), set(), set()]
    for face, column, name in steps:
        Image.fromarray(faces.images[face]).save(folder / f"{face}.png")
        model.enroll(
            write([{"path": f"{face}.png", column: "yes" if column == "left_out" else name}], folder / "n.csv")
        )
        refused[face] |= {name if column == "not" else labels[face]} - {None}
        refused[face] -= {name} if column == "label" else set()
        labels[face] = name if column == "label" else None if labels[face] in refused[face] else labels[face]
    held = dict(zip(model.faces.fingerprints(), model.faces.labels, strict=True))
    assert [held.get(each) for each in faces.fingerprints()[:3]] == labels
    for face in range(3):
        nearest = {each.nearest for each in model.identify(faces[face], top=3)} - {None}
        assert nearest == set(model.people) - refused[face]


def test_training_again_never_drops_a_correction_unasked(workspace, cli):
    rows = [{"path": path, "label": name} for path, name in names_in().items()]
    shutil.move(os.path.join("faces", ONE), "others")  # Their folder no longer gives these faces a name.
    left_out = [{"path": f"others/{number}.png", "not": ONE, "left_out": "yes"} for number in (1, 2, 3, 4)]
    cli("train", write(left_out + rows[4:]), "-o", "second.npz")
    refusal = cli("train", write(rows[4:]), "-o", "second.npz", status=1).stderr
    assert "corrections to 4 faces" in refusal and "eigenfaces enroll second.npz names.csv" in refusal
    cli(
        "train",
        write([row | {"label": ONE, "not": "", "left_out": ""} for row in left_out] + rows[4:]),
        "-o",
        "second.npz",
    )
    cli("train", write(left_out + rows[4:]), "-o", "second.npz")


@pytest.mark.parametrize(
    "change",
    [["remove", "--picture", FIRST], ["remove", ONE], ["rename", ONE, "Ann"], ["enroll", FIRST, "--name", "Cy"]],
)
def test_train_never_advises_enrolling_a_file_that_would_undo_a_change(workspace, cli, change):
    write([{"path": path, "label": name} for path, name in names_in().items()])
    cli(change[0], "model.npz", *change[1:])
    before = Path("model.npz").read_bytes()
    refusal = cli("train", "names.csv", "-o", "model.npz", status=1).stderr
    assert "`remove`" in refusal and "eigenfaces enroll" not in refusal and Path("model.npz").read_bytes() == before


def test_the_advised_command_keeps_the_options_and_the_corrections(workspace, cli):
    rows = [{"path": os.path.abspath(path), "label": name} for path, name in names_in().items() if path != FIRST]
    cli("remove", "model.npz", "--picture", FIRST)
    os.rename("faces", "moved")
    refusal = cli("train", write(rows), "-o", "model.npz", "--library", "moved", "--strict", status=1).stderr
    command = "enroll model.npz names.csv --strict --library moved"
    assert f"`eigenfaces {command}`" in refusal and "15 pictures are unchanged" in cli(*command.split()).stdout


def test_enroll_says_when_it_gives_a_name_back(workspace, cli):
    cli("remove", "model.npz", "--picture", FIRST)
    said = cli("enroll", "model.npz", write([{"path": FIRST, "label": ONE}])).stdout
    assert f"gives the name {ONE} back to 1 picture" in said and "1.png" in said
    assert cli("enroll", "model.npz", "names.csv", "--format", "json").data["given_back"] == 0


def test_no_advice_to_delete_another_programs_database(workspace, cli):
    with closing(sqlite3.connect("digikam4.db")) as database:
        database.execute("CREATE TABLE tags (name)")
    for content in (whole := Path("digikam4.db").read_bytes(), whole[:100] + bytes(len(whole) - 100)):
        Path("digikam4.db").write_bytes(content)
        assert "delete" not in cli("identify", "model.npz", FIRST, "--index", "digikam4.db", status=1).stderr.lower()


def test_several_names_on_one_line_are_reported(workspace, cli):
    assert "its own line" in cli("enroll", "model.npz", write([{"path": FIRST, "not": f"{TWO}; synthetic-03"}])).stderr
