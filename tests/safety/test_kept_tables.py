"""The table of `identify -o` survives an absent disk, an edit and a full disk, and leads back to its files."""

import csv
import errno
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from eigenfaces import FaceModel, identify_into, load_faces
from eigenfaces.albums import batches
from eigenfaces.errors import DataError
from eigenfaces.samples.fetching import write_sample
from eigenfaces.storage import outputs

NIGHT = ["identify", "model.npz", "faces", "-o", "a.csv"]


def rows(table="a.csv"):
    with open(table, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def unmount(folder):
    os.rename(folder, "disk")
    os.mkdir(folder)


@pytest.mark.parametrize("sources", [["faces/synthetic-01"], ["faces/synthetic-02", "faces/synthetic-01"]])
def test_a_source_that_has_become_empty(workspace, cli, sources):
    command = ["identify", "model.npz", *sources, "-o", "a.csv"]
    cli(*command)
    before = rows()
    unmount("faces/synthetic-01")
    assert "disk is connected" in cli(*command, status=1).stderr
    with pytest.raises(DataError):
        identify_into("model.npz", sources, "a.csv")
    assert rows() == before
    cli(*command, "--force")
    assert len(rows()) == len(before) - 4


def test_a_source_that_was_always_empty_is_no_failure(workspace, cli):
    os.mkdir("inbox")
    cli(*NIGHT, "inbox")
    os.remove("faces/synthetic-01/1.png")
    cli(*NIGHT, "inbox")
    assert len(rows()) == 15


def test_a_failed_find(workspace, cli):
    cli(*NIGHT)
    command = [sys.executable, "-m", "eigenfaces", "identify", "model.npz", "-", "-o", "a.csv"]
    done = subprocess.run(command, input=b"", capture_output=True)
    assert (done.returncode, len(rows())) == (1, 16) and b"standard input" in done.stderr


def test_an_empty_mount_point_below_the_source(workspace, cli):
    cli(*NIGHT)
    unmount("faces/synthetic-01")
    assert "Kept the rows of 4 pictures" in cli(*NIGHT).stderr and len(rows()) == 16
    os.rmdir("faces/synthetic-01")
    cli(*NIGHT)
    assert len(rows()) == 12


@pytest.mark.parametrize("after", [3, 16])
@pytest.mark.parametrize("by_renaming", [False, True])
def test_an_edit_during_the_run_is_kept(workspace, cli, monkeypatch, after, by_renaming):
    cli(*NIGHT)
    add, edited, added = batches.Batch.add, [], itertools.count(1)

    def add_and_edit(batch, answers):
        add(batch, answers)
        if next(added) == after:
            edited.append(Path("a.csv").read_bytes().replace(b"match,synthetic-01", b"match,Synthetic-01"))
            Path("b.csv" if by_renaming else "a.csv").write_bytes(edited[0])
            if by_renaming:
                os.replace("b.csv", "a.csv")

    monkeypatch.setattr(batches.Batch, "add", add_and_edit)
    assert "edited while" in cli(*NIGHT, status=1).stderr
    assert "has been edited since" in cli(*NIGHT, status=1).stderr
    assert Path("a.csv").read_bytes().startswith(edited[0])


@pytest.mark.parametrize("exists", [False, True])
def test_any_output_that_is_edited_during_the_run_is_kept(workspace, cli, monkeypatch, exists):
    command, project = ["project", "model.npz", "faces", "-o", "p.csv"], FaceModel.project
    if exists:
        cli(*command)

    def edit_and_project(*arguments, **options):
        Path("p.csv").write_text("my notes")
        return project(*arguments, **options)

    monkeypatch.setattr(FaceModel, "project", edit_and_project)
    assert "edited while" in cli(*command, status=1).stderr and Path("p.csv").read_text() == "my notes"


@pytest.mark.posix("limits the size of files")
@pytest.mark.slow
@pytest.mark.parametrize("room", [100, 1500, 3000, 70_000])
def test_after_a_full_disk_it_resumes(workspace, cli, room):
    limited = (
        "import resource; from eigenfaces.cli import main; "
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room})); main({NIGHT})"
    )
    done = subprocess.run([sys.executable, "-B", "-c", limited], capture_output=True, text=True)
    assert done.returncode == 1 and "cannot be written" in done.stderr and "Traceback" not in done.stderr
    cli(*NIGHT)
    assert [row["name"] for row in rows()] == load_faces("faces").labels


@pytest.mark.parametrize("failing", range(4))
def test_a_full_disk_at_any_step_of_rewriting(workspace, cli, monkeypatch, failing):
    cli(*NIGHT)
    cli("rename", "model.npz", "synthetic-01", "Ann")
    os.remove(".eigenfaces")
    calls = iter(range(100))

    def or_full(step):
        def call(*arguments):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return step(*arguments)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(batches.Index, "note_outputs", or_full(batches.Index.note_outputs))
        patch.setattr(outputs, "record_for", or_full(outputs.record_for))
        patch.setattr(os, "replace", or_full(os.replace))
        patch.setattr("eigenfaces.storage.outputs._lines", or_full(lambda records: b""))
        assert "No space" in cli(*NIGHT, status=1).stderr
    cli(*NIGHT)
    assert (len(rows()), rows()[0]["name"]) == (16, "Ann")


@pytest.mark.parametrize(
    "command", ["identify ../model.npz . -o ../home/a.csv", "identify ../model.npz . --format csv"]
)
@pytest.mark.parametrize("namesakes", ["home", "home/older"])
def test_our_table_leads_to_the_files_that_were_read(workspace, cli, monkeypatch, command, namesakes):
    write_sample(namesakes, 4, 4, size=(40, 48), seed=1)
    monkeypatch.chdir("faces")
    printed = cli(*command.split()).stdout
    monkeypatch.chdir("../home")
    if "-o" not in command:
        Path("a.csv").write_text(printed, encoding="utf-8")
    assert_array_equal(load_faces("a.csv").images, load_faces("../faces").images)
    os.rename("../faces", "../unplugged")
    with pytest.raises(DataError, match="no usable picture"):
        load_faces("a.csv")


def test_the_table_of_group_does_too(workspace, cli, monkeypatch):
    write_sample("home/faces", 4, 4, size=(40, 48), seed=1)
    Path("home/a.csv").write_text(cli("group", "faces", "--format", "csv").stdout, encoding="utf-8")
    assert_array_equal(load_faces("home/a.csv").images, load_faces("faces").images)


def test_a_table_can_move_with_its_pictures(workspace, cli):
    cli(*NIGHT)
    for name in ("faces", "a.csv"):
        os.renames(name, f"moved/{name}")
    assert load_faces("moved/a.csv").labels == load_faces("moved/faces").labels


def test_a_typed_manifest_with_two_possible_folders_is_refused(workspace):
    write_sample("home/older/faces", 4, 4, size=(40, 48), seed=1)
    Path("home/list.csv").write_text("path,label\nfaces/synthetic-01/1.png,Ann\n")
    with pytest.raises(DataError, match="could be those in"):
        load_faces("home/list.csv")


@pytest.mark.parametrize(
    "name", [" 1.png", "  1.png", "#1.png", "=1.png", "'=1.png", "~1.png", "a, b; c.png", " Zoë.png"]
)
def test_an_odd_file_name_in_our_table(workspace, cli, name):
    shutil.copy("faces/synthetic-01/1.png", name)
    shutil.copy("faces/synthetic-02/1.png", "1.png")
    cli("identify", "model.npz", name, "1.png", "-o", "a.csv")
    faces = load_faces("a.csv")
    assert (faces.labels, faces.skipped) == (["synthetic-01", "synthetic-02"], [])
    assert_array_equal(faces.images, load_faces([name, "1.png"]).images)


def test_a_typed_file_name_that_starts_with_a_space(workspace):
    shutil.copy("faces/synthetic-01/1.png", " 1.png")
    Path("list.csv").write_text('path,label\n" 1.png",Ann\n')
    assert load_faces("list.csv").labels == ["Ann"]
