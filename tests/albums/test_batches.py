"""A nightly job: a table that is kept up, paths on standard input, and sorting again."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from eigenfaces import FaceModel, Faces, identify_into, sort_pictures
from eigenfaces.albums.sorting import Sorter
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry

EIGENFACES = [sys.executable, "-m", "eigenfaces"]
NIGHT = ["identify", "model.npz", "faces", "-o", "out.csv"]


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("[!.]*") if path.is_file())


def is_as_printed(cli, *options):
    printed = cli(*NIGHT[:3], *options, "--format", "csv").stdout.splitlines()
    return [line.split(",")[:5] for line in Path("out.csv").read_text().splitlines()] == [
        line.split(",")[:5] for line in printed
    ]


def test_only_new_and_changed_files_are_read(workspace, cli):
    assert "16 are new" in cli(*NIGHT).stdout and "; 0 are new" in cli(*NIGHT).stdout
    Image.open("faces/synthetic-04/1.png").rotate(2).save("faces/synthetic-01/0.png")
    Image.open("faces/synthetic-03/1.png").rotate(2).save("faces/synthetic-02/1.png")
    os.remove("faces/synthetic-03/2.png")
    assert "; 2 are new" in cli(*NIGHT).stdout and is_as_printed(cli)
    assert "; 0 are new" in cli(*NIGHT, "--top", 2).stdout and is_as_printed(cli, "--top", 2)
    cli("rename", "model.npz", "synthetic-01", "Ann")
    assert "; 0 are new" in cli(*NIGHT, "--top", 2).stdout and ",Ann," in Path("out.csv").read_text()
    assert [len(identify_into("model.npz", "faces", "other.csv")) for _ in range(2)] == [16, 0]


def test_a_corrected_table_and_a_mistyped_source_lose_nothing(workspace, cli):
    cli(*NIGHT)
    before = Path("out.csv").read_text()
    cli("identify", "model.npz", "typo", "-o", "out.csv", status=1)
    assert Path("out.csv").read_text() == before
    Path("out.csv").write_text(before.replace("match,synthetic-01", "match,Ann"))
    assert "--force" in cli(*NIGHT, status=1).stderr and ",Ann," in Path("out.csv").read_text()


def test_a_half_copied_file_is_tried_again(workspace, cli):
    Path("faces/late.png").write_bytes(b"\x89PNG")
    for _ in range(2):
        assert "1 file failed" in cli(*NIGHT, status=1).stderr
    assert sum("late.png" in line for line in Path("out.csv").read_text().splitlines()) == 1


def test_after_a_kill_it_goes_on(workspace, cli):
    cli(*NIGHT)
    before = Path("out.csv").read_bytes()
    for number in range(150):
        Image.open("faces/synthetic-01/1.png").rotate(number + 1).save(f"faces/{number}.png")
    # It dies in the middle of storing the second block of pictures, when part of that is in the file already.
    dying = f"""
import itertools, os
from eigenfaces.cli import main
from eigenfaces.images import index
add, calls = index._add_values, itertools.count()
def add_and_die(database, values):
    database.execute("PRAGMA cache_size = 1")
    add(database, values)
    if any(table == "crops" for _, table, _, _ in values) and next(calls):
        os._exit(9)
index._add_values = add_and_die
main({[*NIGHT, "--jobs", "1"]})
"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == 9
    assert Path("out.csv").read_bytes() == before and Path("out.index.sqlite-journal").exists()
    assert "found: 166; 22 are new" in cli(*NIGHT).stdout and is_as_printed(cli)


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\0"])
def test_paths_on_standard_input(workspace, separator):
    paths = separator.join(map(str, sorted(Path("faces").rglob("*"))))
    done = subprocess.run([*EIGENFACES, "train", "-", "-o", "m.npz"], input=paths.encode(), capture_output=True)
    assert b"Read 16 pictures of 4 people" in done.stdout


def test_nothing_to_do_is_no_failure(workspace, cli):
    Path("empty").mkdir()
    assert cli("identify", "model.npz", "empty", "--format", "csv").stdout.startswith("path,status,")
    assert cli("identify", "model.npz", "empty", "--format", "json").data == []
    assert len(cli("identify", "model.npz", "empty", "faces", "empty", "--format", "json").data) == 16
    assert subprocess.check_output([*EIGENFACES, "identify", "model.npz", "-", "--format=json"], input=b"") == b"[]\n"


@pytest.mark.posix("sends Unix signals")
def test_json_is_whole_after_sigterm(workspace):
    command = [*EIGENFACES, "identify", "model.npz", *["faces"] * 500, "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        start = process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert 0 < len(json.loads(start + process.stdout.read())) < 8000


def test_a_rate_for_one_run_is_that_of_a_model_trained_for_it(sample, sample_model):
    trained = FaceModel.train(sample.split("first:4")[0], false_match_rate=0.3)
    assert (
        sample_model.identify(sample, false_match_rate=0.3) == trained.identify(sample) != sample_model.identify(sample)
    )


def test_nearest_path_is_a_picture_of_nearest(sample):
    model = FaceModel.train(Faces(sample.images[:18], [*sample.labels[:12], *[None] * 6], sample.paths[:18]))
    assert all(answer.nearest_path.startswith(answer.nearest) for answer in model.identify(sample))


@pytest.mark.parametrize("link", [False, True])
def test_sorting_again_moves_only_our_own_unchanged_copies(workspace, link):
    os.utime("faces/synthetic-01/1.png", (1e9, 1e9))
    model = FaceModel.load("model.npz")
    sort_pictures(model, "faces", "out", link=link)
    assert os.path.getmtime("out/synthetic-01/1.png") == 1e9
    assert os.path.samefile("out/synthetic-01/1.png", "faces/synthetic-01/1.png") == link
    os.remove("out/synthetic-01/2.png")
    Path("out/synthetic-01/2.png").write_bytes(b"retouched")
    os.remove("faces/synthetic-01/3.png")
    sort_pictures(model.rename("synthetic-01", "Ann").rename("synthetic-02", "Bob"), "faces", "out", link=link)
    assert files("out/Ann") == ["1.png", "2.png", "4.png"] and files("out/synthetic-01") == ["2.png", "3.png"]
    assert not Path("out/synthetic-02").exists()


def test_the_copy_of_a_deleted_picture_stays_and_is_mentioned(workspace, cli):
    assert "original is gone" not in cli("identify", "model.npz", "faces", "--sort", "out").stderr
    os.remove("faces/synthetic-01/3.png")
    assert "Kept 1 sorted copy" in cli("identify", "model.npz", "faces", "--sort", "out").stderr
    assert len(files("out")) == 16


def test_where_each_kind_of_answer_goes(tmp_path):
    sorter = Sorter(tmp_path, ["Ann", "maybe"])
    named, near, far = (
        Answer("", status, name, "Ann", stranger_rate=rate, rank=1)
        for status, name, rate in (("match", "Ann", 0.001), ("unknown", None, 0.03), ("unknown", None, 0.6))
    )
    namesake = Answer("", "match", "maybe", rank=1)
    for number, answers in enumerate([[named, far], [near], [Answer("", "no_face")], [namesake]]):
        sorter.add(Entry(f"{number}.jpg", None, bytes([number])), answers)
    assert files(tmp_path) == ["Ann/0.jpg", "maybe/Ann/1.jpg", "maybe~2/3.jpg", "no_face/2.jpg", "unknown/0.jpg"]


def test_an_annotated_jpeg_is_a_jpeg(workspace, cli):
    Image.open("faces/synthetic-01/1.png").save("faces/synthetic-01/5.JPG")
    for _ in range(2):
        cli("identify", "model.npz", "faces/synthetic-01", "--annotate", "out")
    with Image.open("out/5.JPG") as picture, Image.open("out/1.png") as other:
        assert (picture.format, other.format) == ("JPEG", "PNG")
