"""A file is the same file under every spelling of its path: another letter case, another Unicode form, or a link."""

import os
import shutil
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenfaces import FaceModel, load_faces
from eigenfaces.albums.copies import folders_for
from eigenfaces.storage.paths import is_inside, location, name_key, same_file


@pytest.fixture
def respelt(symlink):
    """Give a folder's name in upper case. Where the disk heeds letter case, a link makes that the same folder."""

    def respell(folder):
        other = Path(folder).with_name(Path(folder).name.upper())
        if not other.exists():
            symlink(Path(folder).name, other)
        return other

    return respell


def pictures(folder):
    return sorted(path.name for path in Path(folder).glob("*.png"))


def test_the_file_system_decides(tmp_path, respelt):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/1").touch()
    (tmp_path / "2").hardlink_to(tmp_path / "a/1")
    other = respelt(tmp_path / "a")
    assert same_file(other / "1", tmp_path / "2") and not same_file(tmp_path / "none", tmp_path / "none")
    assert location(other / "1") == location(tmp_path / "a/1") != location(tmp_path / "2")
    assert is_inside(other / "new/file", tmp_path / "a") and not is_inside(tmp_path / "2", other)


@pytest.mark.parametrize("source", ["faces", "s/synthetic-01"])
@pytest.mark.parametrize("link", [[], ["--link"]])
def test_sorting_after_a_rename_that_leads_to_the_same_folder(workspace, cli, respelt, source, link):
    cli("identify", "model.npz", "faces", "--sort", "s", *link)
    cli("rename", "model.npz", "synthetic-01", respelt("s/synthetic-01").name)
    cli("identify", "model.npz", source, "--sort", "s", *link)
    assert pictures("s/SYNTHETIC-01") == ["1.png", "2.png", "3.png", "4.png"]


def test_sorting_never_deletes_one_of_its_inputs(workspace, cli, respelt):
    cli("identify", "model.npz", "faces", "--sort", "s")
    cli("rename", "model.npz", "synthetic-01", "Ann")
    cli("identify", "model.npz", "faces", respelt("s") / "synthetic-01", "--sort", "s")
    assert len(pictures("s/synthetic-01")) == len(pictures("s/Ann")) == 4


def test_sorting_keeps_the_file_that_a_link_leads_to(workspace, cli, symlink):
    cli("identify", "model.npz", "faces", "--sort", "s")
    os.mkdir("s/Ann")
    symlink(Path("..", "synthetic-01", "1.png"), "s/Ann/1.png")
    cli("rename", "model.npz", "synthetic-01", "Ann")
    cli("identify", "model.npz", "faces", "--sort", "s")
    assert Path("s/Ann/1.png").read_bytes() == Path("faces/synthetic-01/1.png").read_bytes()


def test_group_refuses_to_replace_the_pictures_that_it_reads(workspace, cli, respelt):
    cli("group", "faces", "-o", "out")
    shutil.rmtree("faces")
    for force in ([], ["--force"]):
        refusal = cli("group", respelt("out") / "group-01", "-o", "out", *force, status=1)
        assert "being grouped" in refusal.stderr and len(list(Path("out").rglob("*.png"))) == 16


def test_a_deleted_picture_is_removed_under_another_spelling(workspace, cli, respelt):
    os.remove("faces/synthetic-01/1.png")
    cli("remove", "model.npz", "--picture", respelt("faces") / "synthetic-01/1.png")
    assert FaceModel.load("model.npz").paths == load_faces("faces").paths


def test_an_input_is_no_output_under_another_spelling(workspace, cli, respelt):
    one, output = "faces/synthetic-01/1.png", respelt("faces") / "synthetic-01/1.png"
    assert "is an input" in cli("morph", "model.npz", one, one, "-o", output, "--force", status=1).stderr


def test_two_new_outputs_that_some_disk_would_take_for_one(workspace, cli):
    composed, decomposed = (unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD"))
    cli("identify", "model.npz", "faces", "--annotate", composed, "--save-crops", decomposed.upper(), status=2)


@given(st.lists(st.text("aAéÉe\u0301ßs", min_size=1, max_size=3), unique=True))
def test_every_person_gets_a_folder_of_their_own_on_any_disk(names):
    assert len(set(map(name_key, folders_for(names).values()))) == len(names)
