import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from eigenfaces import FaceModel, Faces, figures
from eigenfaces.cli import main, options
from eigenfaces.cli.demo import _seen_and_new
from eigenfaces.detection.finding import DETECTORS
from eigenfaces.images.preparation import DETECT_MODES
from eigenfaces.recognition import METHODS
from eigenfaces.recognition.features import LIGHTINGS
from eigenfaces.recognition.metrics import METRICS

PROGRAM = [sys.executable, "-m", "eigenfaces"]
ONE = "faces/synthetic-01/1.png"


def test_the_spine_on_orl(data, cli, tmp_path):
    model = tmp_path / "orl.npz"
    assert (
        "200 pictures of 40 people"
        in cli("train", data / "orl-train.csv", "-o", model, "--method", "eigen", "-k", 100).stdout
    )
    rows = cli("identify", model, data / "orl-test.csv", "--format", "csv").data
    # scikit-learn's exact PCA and OpenCV's Eigen recogniser give 175 with 100 components, and 180 with all.
    assert sum(row["nearest"] == Path(row["path"]).parent.name for row in rows) == 175
    cli("reconstruct", model, data / "orl/s1/6.pgm", "-o", tmp_path / "out", "-k", 50)
    assert sorted(os.listdir(tmp_path / "out")) == [".eigenfaces", "6.png"]
    eigen, gabor = cli("demo", data / "orl", "-o", tmp_path / "demo", "--format", "json").data
    assert eigen["right"] == 180 and gabor["right"] >= 197


@pytest.fixture
def saved_figures(monkeypatch):
    """The figures that are saved, by the stems of their files."""
    saved, save = {}, figures.save

    def keep(figure, path, *more):
        saved[path.stem] = figure
        save(figure, path, *more)

    monkeypatch.setattr(figures, "save", keep)
    return saved


def last_errors(figure):
    """The error with all the eigenfaces, for each labelled row of a reconstruction figure."""
    rows = np.reshape(figure.axes, (2, -1))
    return {row[0].texts[0].get_text(): float(row[-2].get_title().split()[-1]) for row in rows}


@pytest.mark.parametrize(("trained", "tested"), [(5, 0), (450, 1)])
def test_the_demo_always_shows_an_exact_and_a_new_picture(trained, tested):
    faces = Faces(np.random.default_rng(0).integers(0, 256, (trained + tested, 24, 24), np.uint8))
    model = FaceModel.train(faces[:trained], method="eigen", k=2)
    errors = last_errors(figures.reconstruction(*_seen_and_new(model, faces[:trained], faces[trained:])))
    assert errors["training picture"] == 0 < errors["new picture"]


@pytest.mark.slow
def test_demo_offline(cli, tmp_path, saved_figures):
    printed = cli("demo", "-o", tmp_path).stdout
    assert {axes.images[0].get_cmap().name for axes in saved_figures["eigenfaces"].axes} == {"gray"}
    assert last_errors(saved_figures["reconstruction"]) == {
        "training picture": 0,
        "new picture": pytest.approx(10, abs=1),
    }
    # The first face's mouth is as low as the others' chins, so a morph with it has two mouths.
    assert "morph of 2 and 3" in [axes.get_title() for axes in saved_figures["shape"].axes]
    assert "recognise" not in saved_figures["eigenfaces"].get_supxlabel()
    assert "160 pictures of 32 people" in printed
    assert "160 pictures of 32" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "synthetic" in printed and str(tmp_path / "report.html") in printed
    assert {"mean_face.png", "eigenfaces.png", "spectrum.png", "reconstruction.png", "report.html"} < set(
        os.listdir(tmp_path)
    )


def test_help_imports_no_numeric_library():
    for words in ([], ["train"]):
        imports = subprocess.run(
            [sys.executable, "-X", "importtime", *PROGRAM[1:], *words, "--help"], capture_output=True, text=True
        )
        assert "Usage" in imports.stdout
        assert not {"numpy", "scipy", "PIL", "matplotlib", "skimage"} & set(imports.stderr.split())


def test_the_choices_are_the_librarys():
    assert (tuple(METHODS), tuple(METRICS), tuple(LIGHTINGS), DETECT_MODES) == (
        options.METHODS,
        options.METRICS,
        options.LIGHTINGS,
        options.DETECT_MODES,
    )
    assert DETECTORS == options.DETECTORS
    assert all(
        "--format" in [name for each in command.params for name in each.opts] for command in main.commands.values()
    )


def test_identify_fields_and_formats(workspace, cli):
    rows = cli("identify", "model.npz", ONE, "--top", 3, "--format", "json").data
    fields = "path status name nearest nearest_path distance threshold stranger_rate rank box note reason"
    assert list(rows[0]) == [*fields.split(), "score", "score_limit", "full_path", "file_bytes", "pixels"]
    assert [(row["rank"], row["status"]) for row in rows] == [(1, "match"), (2, "unknown"), (3, "unknown")]
    assert len({row["nearest"] for row in rows}) == 3 and Path(rows[0]["nearest_path"]) == Path(ONE)
    assert (
        float(cli("identify", "model.npz", ONE, "--top", 3, "--format", "csv").data[2]["distance"])
        == rows[2]["distance"]
    )
    for threshold, names in (("none", 3), ((rows[1]["distance"] + rows[2]["distance"]) / 2, 2)):
        answers = cli("identify", "model.npz", ONE, "--top", 3, "--threshold", threshold, "--format", "json").data
        assert sum(row["name"] is not None for row in answers) == names


def test_info_and_verify(workspace, cli):
    for k, count in (("1", 1), ("1.0", 15)):
        cli("train", "faces", "-o", "e.npz", "--method", "eigen", "-k", k)
        facts = cli("info", "e.npz", "--format", "json").data
        assert [facts[key] for key in ("format_version", "size", "images", "components", "eigenfaces")] == [
            5,
            [40, 48],
            16,
            count,
            15,
        ]
    assert cli("verify", "model.npz", ONE, ONE, "--format", "json").data["same"] is True
    assert cli("verify", "model.npz", ONE, "faces/synthetic-02/1.png", "--format", "json").data["status"] == "different"


def test_project(workspace, cli):
    cli("project", "model.npz", "faces", "-o", "p.csv")
    cli("project", "model.npz", "faces", "-o", "p.npz", "--space", "pixels", "-k", 4)
    model, table = FaceModel.load("model.npz"), pd.read_csv("p.csv")
    assert table.label.tolist() == model.faces.labels
    assert_allclose(table.iloc[:, 2:], model.gallery.coordinates, atol=1e-3)
    with np.load("p.npz") as arrays:
        assert_allclose(arrays["coordinates"], model.transform("faces", 4), atol=1e-2)


@pytest.mark.parametrize("command", [["identify"], ["reconstruct", "-o", "out"]])
def test_one_bad_file_never_stops_a_batch(workspace, cli, command):
    Path("cut.png").write_bytes(Path(ONE).read_bytes()[:200])
    Path("empty").mkdir()
    result = cli(*command, "model.npz", "cut.png", "gone.jpg", "gone.csv", "empty", ONE, "--format", "json", status=1)
    assert [row["status"] == "error" for row in result.data] == [True] * 3 + [False]  # An empty folder is no error.
    assert result.stderr.count("\n") == 1 and "cut.png" in result.stderr


def test_train_skips_or_stops(workspace, cli):
    Path("faces/synthetic-01/bad.png").write_text("no")
    for name in ("notes.txt", ".DS_Store"):
        Path("faces", name).write_text("no")
    result = cli("train", "faces", "-o", "model.npz")
    assert "bad.png" in result.stderr and "notes.txt" not in result.output and "2 other files" in result.stdout
    assert "It helps to add pictures" in result.stderr
    assert "bad.png" in cli("train", "faces", "-o", "other.npz", "--strict", status=1).stderr
    assert not Path("other.npz").exists()


def test_train_guards_what_it_cannot_make_again(workspace, cli, sample):
    Path("thesis").write_text("years of work")
    np.savez("new.npz", faces=sample.images[-2:])
    cli("enroll", "model.npz", "new.npz", "--name", "Ann")
    for path in ("thesis", "model.npz"):
        before = Path(path).read_bytes()
        assert "--force" in cli("train", "faces", "-o", path, status=1).stderr
        assert Path(path).read_bytes() == before
        cli("train", "faces", "-o", path, "--force")
    assert "is an input" in cli("train", "new.npz", "-o", "new.npz", "--force", status=1).stderr


@pytest.mark.parametrize(
    "words",
    [
        f"reconstruct model.npz {ONE} -o faces/synthetic-01",
        "reconstruct model.npz faces -o faces",
        f"reconstruct model.npz {ONE} -o model.npz/out",
        f"identify model.npz {ONE} --annotate faces/synthetic-01",
        f"morph model.npz {ONE} {ONE} -o {ONE}",
        "project model.npz faces -o model.npz",
        "report model.npz -o model.npz",
        f"evaluate faces --plot {ONE}",
        "evaluate faces --predictions model.npz",
        "train faces -o model.npz -k 900",
        "train faces -o model.npz/inside.npz",
        "train nowhere -o model.npz",
        f"train {ONE} -o model.npz",
        "train model.npz -o new.npz",
        f"verify model.npz {ONE} faces",
        "enroll gone.npz faces",
        "info faces",
    ],
)
def test_failures_are_one_line_and_lose_nothing(workspace, cli, words):
    def snapshot():
        return {path: path.read_bytes() for path in workspace.rglob("*") if path.is_file()}

    before, result = snapshot(), cli(*words.split(), status=1)
    assert result.stderr.startswith("Error: ") and result.stderr.count("\n") == 1
    assert snapshot() == before


@pytest.mark.parametrize(
    "words",
    [
        "train faces -o m.npz -k 0",
        "train faces -o m.npz -k 1.5",
        "train faces -o m.npz --size 3",
        "train faces -o m.npz --size 0x9",
        "train faces -o m.npz --labels (",
        "train faces -o m.npz --false-match-rate nan",
        "identify model.npz faces --threshold nan",
        "evaluate faces --split kfold:1",
        "evaluate faces -k 9-1",
        "evaluate faces --method eigen,deep",
        "evaluate faces --split loo --probe faces",
        "plot model.npz spectrum -o a.doc",
        "project model.npz faces -o a.doc",
    ],
)
def test_wrong_usage(workspace, cli, words):
    assert "Error: " in cli(*words.split(), status=2).stderr


def test_results_inside_the_source_never_come_back(workspace, cli):
    for _ in range(2):
        assert len(cli("reconstruct", "model.npz", "faces", "-o", "faces/out", "--format", "json").data) == 16
    assert cli("train", "faces", "-o", "model.npz", "--format", "json").data["images"] == 16


def test_names_stay_text(workspace, cli):
    names = ["=SUM(A1)", "[red]x\x1b[2J", "../x", "李"]
    lines = [f"faces/synthetic-0{person}/{n}.png,{name}" for person, name in enumerate(names, 1) for n in (1, 2)]
    Path("list.csv").write_text("\n".join(["path,label", *lines]), encoding="utf-8")
    cli("train", "list.csv", "-o", "model.npz", "--save-crops", "deep/crops")
    assert os.listdir("deep") == ["crops"]
    assert [row["name"] for row in cli("identify", "model.npz", "list.csv", "--format", "json").data[::2]] == names
    assert cli("identify", "model.npz", "list.csv", "--format", "csv").data[0]["name"] == "'=SUM(A1)"
    assert "[red]x\\x1b[2J" in cli("identify", "model.npz", "list.csv").stdout
    on_old_console = {**os.environ, "PYTHONIOENCODING": "cp437"}
    for style, expected in (("csv", "李".encode()), ("table", rb"\u674e")):
        assert expected in subprocess.check_output(
            [*PROGRAM, "identify", "model.npz", "list.csv", "--format", style], env=on_old_console
        )


@pytest.mark.parametrize("stop", ["head", pytest.param("ctrl-c", marks=pytest.mark.posix("sends a Unix signal"))])
def test_rows_stream_and_stopping_early_is_quiet(workspace, stop):
    Path("many.csv").write_text(f"{ONE},a\n" * 20_000)
    command = [*PROGRAM, "identify", "model.npz", "many.csv", "--format", "csv"]
    # A background job ignores SIGINT, and its children would inherit that. A handler is not inherited.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, inherited)
        assert process.stdout.readline().startswith("path,")
        if stop == "head":
            process.stdout.close()
            assert (process.wait(), process.stderr.read()) == (0, "")
        else:
            process.send_signal(signal.SIGINT)
            assert len(process.stdout.readlines()) < 10_000
            assert (process.wait(), process.stderr.read()) == (130, "Interrupted.\n")


def test_enroll_does_not_take_occasions_for_people_and_says_whom_it_added(workspace, cli, sample):
    for folder, names in (("Carol", ["beach", "party"]), ("Trip", ["Dan_1", "Dan_2", "Eve_1"])):
        Path(folder).mkdir()
        for name, face in zip(names, sample.images[30 + 10 * len(names) :], strict=False):
            Image.fromarray(face).save(f"{folder}/{name}.png")
    for sources in (["Carol"], ["Carol/beach.png", "Carol/party.png"]):
        assert "--name Carol" in cli("enroll", "model.npz", *sources, status=1).stderr
    assert "Added 2 pictures of Carol to the model." in cli("enroll", "model.npz", "Carol", "--name", "Carol").stdout
    assert cli("enroll", "model.npz", "Trip", "--format", "json").data["added_people"] == ["Dan", "Eve"]
    FaceModel.train(sample.images[:6]).save("nameless.npz")
    Image.fromarray(sample.images[0]).save("Ann.png")
    assert "Gave a name to 1 face" in cli("enroll", "nameless.npz", "Ann.png").stderr


def test_pictures_without_names_are_no_failure(workspace, cli):
    for number, path in enumerate(sorted(Path("faces").rglob("*.png"))):
        os.renames(path, f"mine/IMG_{number}.png")
    result = cli("train", "mine", "-o", "mine.npz")
    assert "16 pictures without names" in result.stdout and "can reconstruct faces" in result.stdout
    assert "0 people" not in result.stdout and not result.stderr


def test_the_help_groups_every_command_by_use(cli):
    sections = cli("--help").stdout.split("\n\n")[-4:]
    assert [each.split()[0] for each in sections] == ["Start", "Demonstrations", "Experiments", "Photo"]
    assert re.findall(r"(?m)^  (\w+)", "\n".join(sections)) == list(main.commands)
