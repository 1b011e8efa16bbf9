"""The main commands for a photo collection, as processes of their own, on real photographs with both networks."""

import csv
import io
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from eigenfaces import FaceModel

pytestmark = pytest.mark.windows

COMMAND = [sys.executable, "-m", "eigenfaces"]
PEOPLE = {"s01": "ann", "s02": "Zoë O'Neil", "s03": "李明"}
STRANGER = "s04"
ALBUM = "Été [2020] $100"


def run(*words):
    """What a command that must succeed prints."""
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def rows_of(*words):
    return list(csv.DictReader(io.StringIO(run(*words, "--format", "csv").decode("utf-8"))))


def photographs_in(folder):
    """The content of the photographs in each subfolder, whose name is in lower case."""
    found = defaultdict(list)
    for path in Path(folder).rglob("*.jpg"):
        found[path.parent.name.lower()].append(path.read_bytes())
    return {name: sorted(contents) for name, contents in found.items()}


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    for person, name in PEOPLE.items():
        (folder / "people" / name).mkdir(parents=True)
        for number in range(1, 5):
            shutil.copy(data / f"gt/{person}/0{number}.jpg", folder / "people" / name)
    run("train", folder / "people", "--detector", "yunet", "-o", folder / "family.npz")
    return folder / "family.npz"


@pytest.fixture
def album(data, trained, tmp_path, monkeypatch):
    """The current folder has `family.npz`, and an album of other photographs. This gives the person in each."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(trained, "family.npz")
    Path(ALBUM).mkdir()
    originals = [data / f"gt/{person}/0{number}.jpg" for number in (7, 8, 9) for person in (*PEOPLE, STRANGER)]
    return {Path(shutil.copy(path, f"{ALBUM}/IMG {at}.jpg")): path.parent.name for at, path in enumerate(originals)}


def test_training_on_photographs_chooses_sface(trained):
    model = FaceModel.load(trained)
    assert model.info()["method"] == "sface"
    assert sorted(model.people) == sorted(PEOPLE.values()) and len(model.faces) == 12


def test_sorting_again_after_a_name_changes_only_its_case(album):
    expected = {
        PEOPLE.get(person, "unknown").lower(): sorted(path.read_bytes() for path in album if album[path] == person)
        for person in (*PEOPLE, STRANGER)
    }
    answers = rows_of("identify", "family.npz", ALBUM, "--sort", "sorted")
    assert {Path(row["path"]): row["name"] for row in answers} == {p: PEOPLE.get(who, "") for p, who in album.items()}
    assert photographs_in("sorted") == expected

    run("rename", "family.npz", "ann", "Ann")
    answers = rows_of("identify", "family.npz", ALBUM, "--sort", "sorted")
    assert [row["name"] for row in answers].count("Ann") == 3
    assert photographs_in("sorted") == expected and all(path.exists() for path in album)


def test_grouping_finds_each_person(album):
    groups = defaultdict(list)
    for row in rows_of("group", ALBUM, "-o", "groups"):
        groups[row["group"]].append(album[Path(row["path"])])
    assert sorted(groups.values()) == [[person] * 3 for person in (*PEOPLE, STRANGER)]
    assert [len(contents) for contents in photographs_in("groups").values()] == [3] * 4
    assert Path("groups/groups.html").exists()


def test_a_reader_that_stops_early_is_no_error(album):
    """As in `eigenfaces identify ... | head -1`."""
    command = [*COMMAND, "identify", "family.npz", *[ALBUM] * 3, "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"path,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
