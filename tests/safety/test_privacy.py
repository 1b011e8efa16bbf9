"""What is made from a private picture is private too."""

import os
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.posix("Windows has no permission bits")

ONE, TWO = "faces/synthetic-01/1.png", "faces/synthetic-02/1.png"
COMMANDS = [
    "identify model.npz faces --sort out",
    "identify model.npz faces --save-crops out",
    "identify model.npz faces --annotate out",
    "identify model.npz faces -o out/a.csv",
    "train faces -o m.npz --save-crops out",
    "identify model.npz faces --page out/p.html",
    "group faces -o out",
    "group faces --page out/p.html",
    "reconstruct model.npz faces -o out --paste",
    f"morph model.npz {ONE} {TWO} -o out/m.gif",
    "report model.npz -o out/r.html",
    "plot model.npz average -o out/a.png",
]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(pattern="[!.]*"):
    files = [path for path in Path("out").rglob(pattern) if path.is_file()]
    return {path.stat().st_mode & 0o777 for path in files if path.suffix != ".sqlite" or pattern == "*.sqlite"}


def set_modes(mode):
    for path in Path("faces").rglob("*.png"):
        path.chmod(mode)


@pytest.mark.parametrize("command", COMMANDS)
def test_outputs_are_as_private_as_the_originals(workspace, cli, command):
    for mode in (0o644, 0o640, 0o600):
        set_modes(mode)
        shutil.rmtree("out", ignore_errors=True)
        cli(*command.split())
        assert modes() == {mode} and modes("*.sqlite") <= {0o600}  # An index is always private.


def test_a_replaced_output_and_the_hidden_records_become_private(workspace, cli):
    command = ["identify", "model.npz", "faces", "--save-crops", "out", "-o", "out/a.csv", "--top"]
    cli(*command, 1)
    set_modes(0o600)
    cli(*command, 2)
    assert modes() | modes(".eigenfaces") | modes("*.sqlite") == {0o600}


def test_one_private_picture_does_not_hide_the_others(workspace, cli):
    os.chmod(ONE, 0o600)
    cli("identify", "model.npz", "faces", "--sort", "out", "--page", "out/p.html")
    assert (modes("synthetic-01/1.png"), modes("*.html"), modes("synthetic-02/*")) == ({0o600}, {0o600}, {0o644})


@pytest.mark.parametrize("private", ["faces", "faces.zip"])
def test_a_private_folder_or_archive(workspace, cli, private):
    shutil.make_archive("faces", "zip", "faces")
    os.chmod(private, 0o700)
    cli("group", private, "-o", "out")
    assert modes() | modes(".eigenfaces") == {0o600}
