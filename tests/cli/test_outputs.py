"""Nothing of the user's is replaced, and nothing that a command wrote comes back as a person."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from PIL import Image

from eigenfaces import FaceModel, figures, load_faces, read_table
from eigenfaces.errors import DataError, OutputError

ONE, TWO = "faces/synthetic-01/1.png", "faces/synthetic-02/1.png"
# Every way to write, and one file that it writes.
WRITERS = {
    "train faces -o m.npz": "m.npz",
    "train faces -o m.npz --save-crops out": "out/synthetic-01/1.png",
    f"identify model.npz {ONE} --annotate out": "out/1.png",
    f"identify model.npz {ONE} --save-crops out": "out/1.png",
    f"reconstruct model.npz {ONE} -o out": "out/1.png",
    "project model.npz faces -o p.csv": "p.csv",
    "project model.npz faces -o p.npz": "p.npz",
    **{f"morph model.npz {ONE} {TWO} -o m.{end}": f"m.{end}" for end in ("gif", "png", "jpg", "pgm", "tif", "bmp")},
    "sample model.npz -o out -n 2": "out/sample-2.png",
    **{f"plot model.npz mean -o f.{end}": f"f.{end}" for end in ("png", "svg", "pdf")},
    "plot model.npz images -o out": "out/mean.png",
    "report model.npz -o r.html": "r.html",
    "evaluate faces --split first:2 --method eigen --predictions p.csv": "p.csv",
    "evaluate faces --split first:2 --method eigen --plot e.png": "e.png",
    "pca table.csv --scores s.npy": "s.npy",
    "pca table.csv --reconstruction r.csv": "r.csv",
    "demo faces -o out": "out/report.html",
    "fetch sample out": "out/synthetic-40/1.png",
}


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(("command", "output"), WRITERS.items())
@pytest.mark.slow
def test_only_our_own_files_are_replaced(workspace, cli, command, output):
    Path("table.csv").write_text("a,b\n1,2\n4,5\n2,9\n")
    (output := Path(output)).parent.mkdir(parents=True, exist_ok=True)
    output.write_text("a,b\n1,2\n")
    output.chmod(0o640)
    before, mode = snapshot(), output.stat().st_mode
    assert "--force" in cli(*command.split(), status=1).stderr
    assert snapshot() == before
    cli(*command.split(), "--force")
    cli(*command.split())
    assert output.read_bytes() != before[output] and output.stat().st_mode == mode
    if not command.endswith("m.npz"):  # Notes at the end leave every format readable, with all its metadata.
        output.write_bytes(output.read_bytes() + b"<!-- my notes -->")
        before = snapshot()
        assert "--force" in cli(*command.split(), status=1).stderr and snapshot() == before


def test_a_table_that_the_user_has_changed_is_theirs(workspace, cli):
    cli("project", "model.npz", "faces", "-o", "p.csv")
    cli("project", "model.npz", "faces", "-o", "p.csv", "-k", 2)
    Path("p.csv").write_text(Path("p.csv").read_text().replace(",synthetic-01,", ",Ann,"))
    cli("project", "model.npz", "faces", "-o", "p.csv", status=1)


def test_other_programs_read_our_pictures(workspace, cli):
    for end in ("gif", "png", "jpg", "pgm", "tif", "bmp"):
        cli("morph", "model.npz", ONE, TWO, "-o", f"m.{end}", "--steps", 3)
        assert cv2.imread(f"m.{end}", 0).shape == (48, 40 if end == "gif" else 120)
    with Image.open("m.gif") as animation:
        assert animation.n_frames == 4
    cli("plot", "model.npz", "mean", "-o", "f.svg")
    assert ElementTree.parse("f.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    "words",
    [
        "report model.npz -o thesis.docx",
        "train faces -o list.csv",
        "train faces -o m.PNG",
        "evaluate faces --predictions p.xlsx",
        "pca table.csv --scores s.json",
        "reconstruct model.npz faces -o out.png",
        "identify model.npz faces --annotate an --save-crops ./an",
        "identify model.npz faces --annotate an --save-crops an/",
        "evaluate faces --predictions a.csv --cmc faces/../A.csv",
        "train faces -o m --save-crops m/crops",
        "reconstruct model.npz faces -o=",
        "identify model.npz faces --annotate=",
        "evaluate faces --plot=",
        "evaluate faces --cmc=",
        "pca table.csv --scores=",
        "train faces -o=",
        "fetch sample =",
    ],
)
def test_names_that_even_force_does_not_allow(workspace, cli, words):
    before = sorted(Path().rglob("*"))
    words = [part for word in words.split() for part in ([word[:-1], ""] if word.endswith("=") else [word])]
    cli(*(words[:2] + words[3:] if words[0] == "fetch" else words), "--force", status=2)
    assert sorted(Path().rglob("*")) == before


def test_force_never_replaces_an_input(workspace, cli):
    os.link(ONE, "link.png")
    Path("list.csv").write_text(f"path,label\n{ONE},a\n")
    for words in (f"morph model.npz {ONE} {TWO} -o link.png", "project model.npz list.csv -o ./list.csv"):
        assert "is an input" in cli(*words.split(), "--force", status=1).stderr


def test_the_name_of_a_second_face_is_guarded_too(workspace, cli):
    Path("out").mkdir()
    shutil.copy(TWO, "out/1.face2.png")
    assert "1.face2.png" in cli("identify", "model.npz", ONE, "--all-faces", "--save-crops", "out", status=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        f"reconstruct model.npz {ONE} -o faces/out",
        f"reconstruct model.npz {ONE} -o faces",
        "reconstruct model.npz faces/synthetic-01 -o faces/synthetic-02/out",
        f"identify model.npz {ONE} --annotate faces/a --save-crops faces/c",
        "train faces -o m.npz --save-crops faces/crops",
        "sample model.npz -o faces/synthetic-01",
        f"morph model.npz {ONE} {TWO} -o faces/synthetic-01/m.gif",
        "plot model.npz images -o faces/basis",
        "plot model.npz spectrum -o faces/spectrum.png",
        "demo faces -o faces/demo",
    ],
)
def test_results_are_no_part_of_a_folder_round_them(workspace, cli, words):
    before = load_faces("faces").paths
    cli(*words.split())
    assert load_faces("faces").paths == before
    assert "that eigenfaces wrote" in cli("train", "faces", "-o", "model.npz").stdout


def test_results_load_as_the_source_itself(workspace, cli):
    cli("identify", "model.npz", "faces", "--save-crops", "all/crops")
    cli("reconstruct", "model.npz", "faces", "-o", "all/drawn")
    assert load_faces("all/crops").labels == load_faces("all/drawn").labels == load_faces("faces").labels
    assert len(load_faces("all/drawn/synthetic-01")) == 4
    with pytest.raises(DataError, match="only pictures that eigenfaces wrote"):
        load_faces("all")
    shutil.copytree("faces/synthetic-01", "all/crops/Ann")
    assert len(load_faces("all/crops")) == 20


def test_saved_crops_can_be_sorted_by_hand(workspace, cli):
    cli("identify", "model.npz", "faces/synthetic-01", "--save-crops", "crops")
    for number, name in enumerate(["Ann", "Ann", "Bob", "Bob"], 1):
        os.renames(f"crops/{number}.png", f"people/{name}/{number}.png")
    assert load_faces("people").people == ["Ann", "Bob"]


def test_train_does_not_undo_remove(workspace, cli):
    cli("remove", "model.npz", "synthetic-02")
    assert "whom you may have removed" in cli("train", "faces", "-o", "model.npz", status=1).stderr
    assert "synthetic-02" not in FaceModel.load("model.npz").people
    cli("train", "faces", "-o", "model.npz", "--force")
    cli("train", "faces", "-o", "model.npz")


def test_train_keeps_the_only_copy_of_a_picture(workspace, cli, sample):
    os.rename("faces", "moved")
    cli("train", "moved", "-o", "model.npz", "--size", "20x24")
    shutil.rmtree("moved/synthetic-03")
    assert "only copy of 4 pictures" in cli("train", "moved", "-o", "model.npz", status=1).stderr
    FaceModel.train(sample.images[:4]).save("arrays.npz")
    assert "only copy" in cli("train", "moved", "-o", "arrays.npz", status=1).stderr
    np.savez("packed.npz", faces=sample.images[:4])
    cli("train", "packed.npz", "-o", "other.npz")
    cli("train", "moved", "-o", "other.npz")


def test_train_goes_by_the_pictures_and_not_by_their_paths(workspace, cli, sample):
    shutil.make_archive("f", "zip", "faces")
    for _ in range(2):
        cli("train", "f.zip", "-o", "m.npz")
    shutil.move("faces/synthetic-03", "kept")
    shutil.make_archive("f", "zip", "faces")
    before = snapshot()
    assert "only copy of 4 pictures" in cli("train", "f.zip", "-o", "m.npz", "--save-crops", "c", status=1).stderr
    assert snapshot().items() >= before.items() and not Path("c").exists()
    shutil.move("kept", "faces/synthetic-03")
    Image.fromarray(sample.images[-1]).resize((40, 48)).save(ONE)
    assert "only copy of 1 picture" in cli("train", "faces", "-o", "model.npz", status=1).stderr


def test_no_call_replaces_a_model_with_something_else(workspace, cli):
    model, before = FaceModel.load("model.npz"), Path("model.npz").read_bytes()
    shutil.copy("model.npz", "model.png")
    Path("t.csv").write_text("a,b\n1,2\n4,5\n2,9\n")
    for write in (
        lambda: figures.report(model, "model.npz"),
        lambda: model.project("faces").save("model.npz"),
        lambda: figures.save(figures.mean_face(model), "model.png"),
        lambda: read_table("t.csv").save("model.npz"),
    ):
        with pytest.raises(OutputError, match="is a model"):
            write()
    assert "is a model" in cli("plot", "model.npz", "mean", "-o", "model.png", "--force", status=1).stderr
    assert Path("model.npz").read_bytes() == Path("model.png").read_bytes() == before


def test_a_drive_that_numbers_no_files(workspace, cli, monkeypatch):
    def without_inodes(*arguments, stat=os.stat, **options):
        status = stat(*arguments, **options)
        return os.stat_result((status[0], 0, *status[2:]), {"st_mtime_ns": status.st_mtime_ns})

    Path("list.csv").write_text(f"path,label\n{ONE},a\n")
    cli("project", "model.npz", "list.csv", "-o", "p.csv")
    monkeypatch.setattr(os, "stat", without_inodes)
    cli("project", "model.npz", "list.csv", "-o", "p.csv")
    assert "is an input" in cli("project", "model.npz", "list.csv", "-o", "./list.csv", "--force", status=1).stderr


@pytest.mark.parametrize("name", ["#recycle", "@Recycle", "#snapshot", "$RECYCLE.BIN", "@eaDir", "lost+found"])
def test_a_drives_bin_is_nobody(workspace, name):
    Path("faces", name).mkdir()
    os.rename("faces/synthetic-04", Path("faces", name, "Cy"))
    os.rename("faces/synthetic-03", "faces/@ann")
    assert load_faces("faces").people == ["@ann", "synthetic-01", "synthetic-02"]


@pytest.mark.posix("sends Unix signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_killed_save_leaves_no_faces_behind(workspace, cli, name):
    stalling = (
        "import os, signal, time; from eigenfaces.cli import main; signal.signal(signal.SIGHUP, signal.SIG_DFL);"
        "os.fsync = lambda _: print(flush=True) or time.sleep(60); main('train faces -o model.npz'.split())"
    )
    with subprocess.Popen([sys.executable, "-c", stalling], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        [temporary] = Path().glob(".*.tmp")
        FaceModel.load("model.npz").save("model.npz")
        assert temporary.exists()
        writer.send_signal(getattr(signal, name))
    assert temporary.exists() == (name == "SIGKILL")
    cli("remove", "model.npz", "synthetic-02")
    assert not temporary.exists()


def test_a_reader_on_windows_only_delays_a_change(workspace, cli, monkeypatch):
    refusals, replace = [PermissionError(13, "in use")] * 3, os.replace

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_on_windows)
    cli("remove", "model.npz", "synthetic-02")
    assert not refusals and len(FaceModel.load("model.npz").people) == 3
