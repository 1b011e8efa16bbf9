"""`evaluate` says how it read the pictures, and can follow a textbook's protocol exactly."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eigenfaces import evaluate, figures
from eigenfaces.errors import DataError, EigenfacesWarning, OptionError

EIGEN = ("--method", "eigen", "--format", "json")


def test_the_suggested_options_give_what_numpy_gives_on_yale_a(data, cli):
    files = [io.BytesIO(path.read_bytes()) for path in sorted(data.glob("yalea/subject*"))]
    pixels = np.array([np.ravel(Image.open(file).convert("L")) for file in files], float)
    people, is_trained = np.arange(165) // 11, np.arange(165) % 11 < 5
    centred = pixels - pixels[is_trained].mean(axis=0)
    weights = centred @ np.linalg.svd(centred[is_trained], full_matrices=False)[2][:74].T
    nearest = np.linalg.norm(weights[~is_trained, None] - weights[is_trained], axis=2).argmin(axis=1)
    expected = (people[is_trained][nearest] == people[~is_trained]).sum()

    usual = cli("evaluate", data / "yalea", "--split", "first:5", *EIGEN)
    assert "Read 165 pictures of 15 people. Each face was detected, aligned and cropped to 80×96." in usual.stderr
    assert "trains on 75 pictures and tests on 82, and leaves out 8 duplicates" in usual.stderr
    assert "cropped to 80×96.\nAdd `--detect never`" in usual.stderr
    suggested = " ".join(re.findall("`(.*?)`", usual.stderr))
    textbook = cli("evaluate", data / "yalea", *suggested.split(), *EIGEN)
    assert (textbook.data[0]["correct"], textbook.data[0]["tested"]) == (expected, 90) == (82, 90)
    assert "used whole, resized from 320×243 to 256×194" in textbook.stderr and "textbook" not in textbook.stderr
    assert "tests on 8 duplicates of training pictures" in textbook.stderr
    assert (usual.data[0]["aligned"], textbook.data[0]["aligned"]) == (165, 0)


def test_cropped_faces_are_said_to_be_used_whole(workspace, cli):
    Path(min(Path("faces").glob("*/1.png"))).write_bytes(b"damaged")
    run = cli("evaluate", "faces", "--split", "first:2", *EIGEN)
    assert "Read 15 pictures of 4 people, and skipped 1." in run.stderr
    assert "Each picture was used whole, at the most common size, 40×48." in run.stderr
    assert "textbook" not in run.stderr
    assert list(run.data[0].items())[-2:] == [("aligned", 0), ("skipped", 1)]


def test_exactly_the_listed_pictures_are_trained_on(sample):
    train, test = sample.split("pictures:1,3,6")
    assert train.paths == [path for index, path in enumerate(sample.paths) if index % 6 in (0, 2, 5)]
    assert test.paths == [path for path in sample.paths if path not in train.paths]
    [result], [by_hand] = (
        evaluate(sample, "pictures:1,3,6", method="eigen"),
        evaluate(train, probe=test, method="eigen"),
    )
    assert result.split == "pictures:1,3,6" and result.predictions == by_hand.predictions


def test_the_chosen_pictures_and_the_written_files_are_named(workspace, cli):
    Path("faces/synthetic-01/1.png").rename("faces/synthetic-01/10.png")
    said = cli("evaluate", "faces", "--split", "pictures:1,4", "--plot", "roc.png", "--cmc", "cmc.csv", *EIGEN).stderr
    assert "For synthetic-01, pictures:1,4 trains on 2.png, 10.png." in said and "Wrote cmc.csv, roc.png." in said
    said = cli("evaluate", "faces", "--split", "first:2", *EIGEN).stderr
    assert "For synthetic-01, first:2 trains on 2.png, 3.png." in said and "Wrote" not in said


def test_listed_pictures_leave_no_duplicate_out(sample):
    with pytest.warns(EigenfacesWarning, match="tests on 1 duplicate of training pictures"):
        train, test = sample[[0, 0, 1, 0, 6, 7, 8, 9]].split("pictures:1-2")
    assert (len(train), len(test)) == (4, 4)


def test_an_unreadable_picture_keeps_its_number(workspace):
    min(Path("faces").glob("*/1.png")).write_bytes(b"damaged")
    with pytest.warns(EigenfacesWarning) as said:
        [result] = evaluate("faces", "pictures:1-2", method="eigen")
    assert [Path(each.path).stem for each in result.predictions] == ["3", "4"] * 4
    assert any("lack one or more of the training pictures" in str(each.message) for each in said)


def test_listed_pictures_that_cannot_work_are_refused(sample):
    with pytest.raises(DataError, match="Nobody has a picture number 7"):
        evaluate(sample, "pictures:1,7")
    with pytest.raises(DataError, match="none is left to test"):
        evaluate(sample, "pictures:1-6")
    with pytest.raises(OptionError, match="cannot be used with --groups"):
        evaluate(sample, "pictures:1", groups=r"(\d+)\.png")


def test_several_lists_of_pictures_are_drawn_as_bars(sample):
    [axes] = figures.accuracy(evaluate(sample, ["pictures:1", "pictures:2"], method="eigen", k=3)).axes
    assert [label.get_text().split(", ")[1] for label in axes.get_yticklabels()] == ["pictures:1", "pictures:2"]


def test_repeated_options_are_all_used(workspace, cli, monkeypatch):
    for number, folder in ((3, "a"), (4, "b")):
        for path in Path("faces").glob(f"*/{number}.png"):
            Path(folder, path.parent.name).mkdir(parents=True)
            shutil.move(path, Path(folder, path.parent.name))
    probes = "--probe", "a", "--probe", "b", "--probe", "a"
    [row] = cli("evaluate", "faces", *probes, *EIGEN).data
    assert (row["tested"], row["strangers"], row["probe"]) == (8, 0, "a, b")
    lists = ["--split", "first:1", "--split", "pictures:2", "--spoil", "none", "--spoil", "noise:10%"]
    assert len(cli("evaluate", "faces", *lists, *EIGEN).data) == 4
    rows = cli("evaluate", "faces", *probes, "--method", "fisher", *EIGEN, "-k", 1, "-k", 2).data
    assert [(row["method"], row["k"]) for row in rows] == [("fisher", 1), ("fisher", 2), ("eigen", 1), ("eigen", 2)]

    drawn, people = [], sorted(path.name for path in Path("faces").iterdir() if path.is_dir())
    monkeypatch.setattr(figures, "save", lambda figure, *_: drawn.append(figure))
    cli("plot", "model.npz", "reconstruction", *probes, "-k", 1, "-o", "r.png")
    assert [axes.get_title() for axes in drawn[0].axes].count("original") == 8
    cli("plot", "model.npz", "scatter", "--people", people[0], "--people", people[1], "-o", "s.png")
    assert [text.get_text() for text in drawn[1].axes[0].get_legend().texts] == people[:2]
    assert "one picture" in cli("plot", "model.npz", "facemap", *probes, "-o", "f.png", status=2).stderr
