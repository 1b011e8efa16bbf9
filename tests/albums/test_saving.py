"""`group -o` never loses the last copy of a picture, and a run that fails changes nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from eigenfaces import load_faces
from eigenfaces.samples.fetching import write_sample


def snapshot(pattern="*"):
    return {path: path.is_file() and path.read_bytes() for path in Path("out").rglob(pattern)}


def test_a_camera_that_uses_its_names_again(workspace, cli):
    cli("group", "faces", "-o", "out")
    before = snapshot()
    shutil.rmtree("faces")
    write_sample("faces", 4, 4, size=(40, 48), seed=1)
    assert "only copy of 16 pictures" in cli("group", "faces", "-o", "out", status=1).stderr
    assert snapshot() == before


def test_an_archive_that_has_been_deleted(workspace, cli):
    shutil.make_archive("card", "zip", "faces/synthetic-01")
    for _ in range(2):
        cli("group", "card.zip", "-o", "out")
    os.remove("card.zip")
    assert "only copy of 4 pictures" in cli("group", "faces/synthetic-02", "-o", "out", status=1).stderr
    cli("group", "faces", "-o", "out")  # It has those four too.
    cli("group", "faces/synthetic-02", "-o", "out")  # The others are still where they were.
    assert len(load_faces("out")) == 4


@pytest.mark.parametrize("sources", [["typo"], ["faces", "typo"], ["typo.zip"]])
def test_a_failed_run_changes_nothing(workspace, cli, sources):
    cli("group", *sources, "-o", "out", status=1)
    assert not Path("out").exists()
    cli("group", "faces", "-o", "out")
    before = snapshot()
    cli("group", *sources, "-o", "out", status=1)
    assert snapshot() == before


def test_pictures_that_the_user_adds_are_theirs(workspace, cli):
    cli("group", "faces/synthetic-01", "-o", "faces/out")
    os.rename("faces/synthetic-04/1.png", "faces/out/group-01/mine.png")
    assert os.path.join("faces", "out", "group-01", "mine.png") in load_faces("faces").paths
    assert len(load_faces("faces")) == 16
    assert "mine.png" in cli("group", "faces/synthetic-02", "-o", "faces/out", status=1).stderr
    cli("group", "faces/synthetic-02", "-o", "faces/out", "--force")
    assert os.listdir("faces/out/group-01") == ["mine.png"]


@pytest.mark.parametrize(("victim", "is_untouched"), [("Copier.put", True), ("os.rename", False)])
def test_after_a_kill_the_next_run_is_as_a_first_one(workspace, cli, victim, is_untouched):
    cli("group", "faces", "-o", "out")
    whole = snapshot("[!.]*")
    cli("group", "faces/synthetic-02", "-o", "out")
    before = snapshot("[!.]*")
    dying = f"""
import itertools, os
from eigenfaces.albums import saving
from eigenfaces.cli import main
real, calls = saving.{victim}, itertools.count()
saving.{victim} = lambda *arguments: os._exit(9) if next(calls) == 5 else real(*arguments)
main("group faces -o out".split())
"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == 9
    visible = {path: content for path, content in snapshot().items() if "/." not in path.as_posix()}
    assert (visible == before) == is_untouched
    cli("group", "faces", "-o", "out")
    assert snapshot("[!.]*") == whole
