"""The index: it changes no result, saves every second look, and keeps nothing of a picture that is gone."""

import json
import logging
import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageFilter

from eigenfaces import FaceModel, group, load_faces, save_page
from eigenfaces.errors import DataError, OptionError, OutputError
from eigenfaces.images import cropping, index
from eigenfaces.storage.outputs import writing_output

INDEXED = ["identify", "model.npz", "faces", "--index", "i.sqlite", "--format", "csv"]


@pytest.fixture
def work(monkeypatch):
    """Counts the pictures that are searched, opened and hashed, and the crops that are loaded."""
    counts = Counter()

    def count(owner, name, key):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: counts.update([key]) or real(*arguments))

    count(cropping, "find_faces", "searched")
    count(index, "open_picture", "opened")
    count(index, "file_digest", "hashed")
    count(cropping.Cropper, "_crop", "crops")
    return counts


@pytest.fixture(scope="session")
def models(data, tmp_path_factory):
    """A folder with a model of Ann, Bob and Cy for each of two methods, and one that was trained on cropped faces."""
    folder = tmp_path_factory.mktemp("models")
    paths = [data / f"gt/s0{person}/0{number}.jpg" for person in (1, 2, 3) for number in range(1, 5)]
    for method in ("sface", "gabor"):
        FaceModel.train(paths, labels=np.repeat(["Ann", "Bob", "Cy"], 4), method=method).save(folder / f"{method}.npz")
    FaceModel.train([data / f"orl/s{person}" for person in (1, 2, 3)], method="eigen").save(folder / "eigen.npz")
    return folder


@pytest.fixture
def photos(data, models, tmp_path, monkeypatch):
    """The current folder, with `m.npz` and `photos/`: Ann and Bob together, Cy, two of a stranger, and the sky."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(models / "sface.npz", "m.npz")
    Path("photos").mkdir()
    for name, source in {"cy": "s03/08", "stranger1": "s04/01", "stranger2": "s04/02"}.items():
        shutil.copy(data / f"gt/{source}.jpg", f"photos/{name}.jpg")
    pair = [np.asarray(Image.open(data / f"gt/s0{person}/07.jpg"))[:, 170:470] for person in (1, 2)]
    Image.fromarray(np.hstack(pair)).save("photos/ab.jpg", quality=92)
    Image.new("RGB", (640, 480), "skyblue").save("photos/sky.jpg")


def stored(query, path="i.sqlite"):
    with closing(sqlite3.connect(path)) as database:
        return [value for (value,) in database.execute(query)]


def pictures(path="i.sqlite"):
    return len(stored("SELECT id FROM pictures", path))


@pytest.mark.parametrize("method", ["sface", "gabor", "eigen"])
def test_answers_are_the_same_with_and_without_it(photos, models, work, method):
    Image.open("photos/cy.jpg").crop((240, 150, 420, 370)).resize((92, 112)).save("photos/cropped.png")
    Path("photos/cut.jpg").write_bytes(Path("photos/cy.jpg").read_bytes()[:9000])
    model = FaceModel.load(models / f"{method}.npz")
    for options in ({}, {"all_faces": True, "top": 2}, {"all_faces": True, "min_face": 170}):
        plain = model.identify("photos", **options)
        for _ in range(2):
            work.clear()
            indexed = model.identify("photos", index="i.sqlite", **options)
            assert indexed == plain
        assert (work["opened"], work["searched"]) == (1, 1)  # The damaged file is tried again.
        for one, other in zip(plain, indexed, strict=True):
            assert_array_equal(one.crop, other.crop)


@pytest.mark.parametrize("method", ["sface", "gabor"])
def test_groups_pages_and_models_are_the_same_too(photos, work, method):
    Image.open("photos/stranger1.jpg").rotate(3).save("photos/stranger3.tif")  # Browsers need a preview of this one.
    labels = ["Ann", "Cy", None, "Dee", "Dee", "Dee"]

    def results(**options):
        groups = group("photos", method=method, **options)
        model = FaceModel.train("photos", labels=labels, method=method, colour=True, **options)
        arrays = model.gallery.coordinates.tobytes(), model.drawn_faces.tobytes()
        return groups, save_page(groups, "p.html").read_bytes(), arrays

    with pytest.warns(UserWarning):
        plain, first = results(), results(index="i.sqlite")
        work.clear()
        assert results(index="i.sqlite") == first == plain
    assert work.keys() == {"crops"}


def test_the_quality_of_a_face_is_kept(photos, work):
    Image.open("photos/cy.jpg").filter(ImageFilter.GaussianBlur(6)).save("photos/blurred.jpg")

    def qualities(**options):
        return {Path(row.path).stem: row.face.quality for row in group("photos", **options) if row.face}

    plain, first = qualities(), qualities(index="i.sqlite")
    work.clear()
    assert qualities(index="i.sqlite") == first == plain
    assert not work["opened"]
    assert 5 < plain["blurred"] < plain["cy"] - 1 < 15


def test_an_index_of_an_earlier_release_is_emptied_and_the_batch_goes_on(photos, cli, work, caplog):
    batch = ["identify", "m.npz", "photos", "-o", "a.csv", "--index", "i.sqlite"]
    cli(*batch)
    table = Path("a.csv").read_bytes()
    with closing(sqlite3.connect("i.sqlite")) as database:
        database.executescript("PRAGMA user_version = 1; UPDATE findings SET value = x'00'")
    for searches in (5, 0):
        work.clear()
        cli(*batch)
        assert (work["searched"], Path("a.csv").read_bytes()) == (searches, table)
    assert caplog.text.count("made by an earlier version") == 1


def test_commands_share_it_and_load_no_pixels_that_they_do_not_need(photos, cli, work):
    cli("identify", "m.npz", "photos", "-o", "a.csv", "--index", "i.sqlite")
    assert work["searched"] == 5 and not Path("a.index.sqlite").exists()
    work.clear()
    cli("identify", "m.npz", "photos", "--all-faces", "--page", "p.html", "--index", "i.sqlite")
    cli("identify", "m.npz", "photos", "--index", "i.sqlite")
    cli("find", "photos", "--model", "m.npz", "--person", "Cy", "--index", "i.sqlite")
    assert not work
    cli("group", "photos", "--index", "i.sqlite")
    assert work == {"crops": 2}  # to see that the stranger's two pictures are not copies


def test_pictures_are_known_by_content(photos, cli, work):
    command = ["identify", "m.npz", "--all-faces", "--index", "i.sqlite", "--format", "csv"]
    before = cli(*command, "photos").data
    os.rename("photos", "moved")
    shutil.copytree("moved", "copied")
    shutil.make_archive("packed", "zip", "moved")
    work.clear()
    for source in ("moved", "copied", "packed.zip"):
        assert [row["distance"] for row in cli(*command, source).data] == [row["distance"] for row in before]
    assert not work["opened"] and pictures() == 5


def test_an_edit_that_keeps_the_size_and_the_date_is_noticed(workspace, cli):
    for number in (1, 2):
        Image.open(f"faces/synthetic-0{number}/1.png").save(f"{number}.pgm")
    command = ["identify", "model.npz", "1.pgm", "--index", "i.sqlite", "--format", "csv"]
    assert cli(*command).data[0]["name"] == "synthetic-01"
    dates = os.stat("1.pgm")
    shutil.copy("2.pgm", "1.pgm")
    os.utime("1.pgm", ns=(dates.st_atime_ns, dates.st_mtime_ns + (os.name == "nt") * 10**9))  # It has no other date.
    assert cli(*command).data[0]["name"] == "synthetic-02" and pictures() == 1


def test_only_a_finer_search_or_another_detector_searches_again(photos, cli, work):
    searches = []
    for options in ("--min-face 100", "--min-face 170", "--min-face 40", "--min-face 60", "--detector cascade"):
        work.clear()
        cli("identify", "m.npz", "photos/ab.jpg", "--all-faces", "--index", "i.sqlite", *options.split())
        searches.append(work["searched"])
    assert searches == [1, 0, 1, 0, 1]


def test_a_search_for_every_face_gives_what_a_search_for_the_main_one_would(photos, work, data):
    with Image.open("photos/cy.jpg") as picture:
        picture = picture.resize((1920, 1440))
    picture.paste(Image.open(data / "gt/s01/08.jpg").reduce(4))
    picture.save("two.jpg")
    model = FaceModel.load("m.npz")
    main = model.identify("two.jpg")
    assert (len(model.identify("two.jpg", all_faces=True, index="i.sqlite")), main[0].faces_found) == (2, 1)
    work.clear()
    assert model.identify("two.jpg", index="i.sqlite") == main and not work


def test_nothing_is_left_of_a_picture_that_is_gone(photos, cli):
    os.renames("photos/cy.jpg", "photos/secret/cy.jpg")
    cli("group", "photos", "--index", "i.sqlite")
    of_cy = "WHERE picture = (SELECT picture FROM files WHERE CAST(path AS TEXT) LIKE '%cy.jpg')"
    values = [each for table in index._TABLES for each in stored(f"SELECT value FROM {table} {of_cy}")]
    traces = [b"secret", *(value[-64:] for value in values if len(value) > 100)]
    assert len(traces) == 4 and all(trace in Path("i.sqlite").read_bytes() for trace in traces)
    os.remove("photos/secret/cy.jpg")  # The folder stays, and is empty.
    cli("identify", "m.npz", "photos/sky.jpg", "--index", "i.sqlite")
    assert pictures() == 4 and not any(trace in Path("i.sqlite").read_bytes() for trace in traces)


def test_python_forgets_too_but_not_what_was_only_touched(workspace):
    load_faces("faces", index="i.sqlite")
    os.remove("faces/synthetic-01/1.png")
    os.utime("faces/synthetic-01/2.png", (1e9, 1e9))
    FaceModel.load("model.npz").identify("faces/synthetic-02", index="i.sqlite")
    assert pictures() == 15


@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_the_pictures_on_an_absent_disk_stay(workspace, cli, monkeypatch, mount_point_stays):
    disk = os.path.abspath("faces/synthetic-01")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: not mount_point_stays and os.fsdecode(path) == disk)
        cli(*INDEXED)
    os.rename(disk, "unplugged")
    if mount_point_stays:
        os.mkdir(disk)
    shutil.rmtree("faces/synthetic-02")
    cli(*INDEXED)
    assert pictures() == 12


def test_it_is_private_and_announced_once(workspace, cli, caplog):
    assert "Created the index 'i.sqlite'" in cli(*INDEXED).stderr and not cli(*INDEXED).stderr
    assert os.name == "nt" or os.stat("i.sqlite").st_mode & 0o777 == 0o600
    load_faces("faces", index="other.db")
    assert caplog.records[-1].levelno == logging.WARNING and "other.db" in caplog.text


def test_it_is_never_taken_for_a_picture_or_for_a_users_file(workspace, cli):
    assert len(cli(*INDEXED[:4], "faces/seen", "--format", "csv").data) == 16
    assert (len(faces := load_faces("faces")), faces.strays) == (16, 0)
    listed = "\n".join(map(str, Path("faces").rglob("*"))).encode()
    subprocess.run([sys.executable, "-m", "eigenfaces", "identify", "model.npz", "-"], input=listed, check=True)
    cli("group", "faces", "-o", "groups", "--index", "groups/i.sqlite")
    load_faces("faces", index="sorted/i.sqlite")
    cli(*INDEXED[:4], "sorted/i.sqlite", "--sort", "sorted")


def test_it_never_replaces_another_file(workspace, cli):
    with closing(sqlite3.connect("mine.db")) as database:
        database.execute("CREATE TABLE notes (text)")
    Path("notes").write_text("x")
    for name in ("mine.db", "notes", "model.npz", "faces/synthetic-01/1.png"):
        before = Path(name).read_bytes()
        assert "is not an index" in cli(*INDEXED[:4], name, "--force", status=1).stderr
        assert Path(name).read_bytes() == before
    for name, error in {"faces": OutputError, "new.jpg": OptionError, "": OptionError, True: OptionError}.items():
        with pytest.raises(error):
            load_faces("faces", index=name)


@pytest.mark.parametrize("damage", ["cut", "header", "tables", "pixels", "version"])
def test_a_damaged_one_gives_a_clear_message(workspace, cli, damage):
    before, content = cli(*INDEXED).data, bytearray(Path("i.sqlite").read_bytes())
    if damage == "cut":
        del content[len(content) // 2 :]
    else:
        crop = stored("SELECT value FROM crops")[0]
        start = {"header": 0, "tables": 4096, "pixels": content.index(crop[:99]), "version": 60}[damage]
        length = 30_000 if damage == "tables" else 4
        content[start : start + length] = bytes(255 - byte for byte in content[start : start + length])
    Path("i.sqlite").write_bytes(content)
    message = cli(*INDEXED, status=1).stderr
    assert "i.sqlite" in message and "delete it" in message.lower()
    with pytest.raises((DataError, OutputError)):
        load_faces("faces", index="i.sqlite")
    os.remove("i.sqlite")
    assert cli(*INDEXED).data == before


def test_two_commands_at_once(workspace, cli):
    command = [sys.executable, "-m", "eigenfaces", *INDEXED]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    (first, said), (second, also_said) = (process.communicate() for process in processes)
    assert [process.returncode for process in processes] == [0, 0] and (said + also_said).count("Created") == 1
    assert first == second and len(first.splitlines()) == 17 and pictures() == 16


# The nightly job. Each test changes something after a first night.

NIGHT = ["identify", "m.npz", "photos", "-o", "a.csv", "--sort", "s", "--page", "p.html"]
SORTED = ["Ann/ab.jpg", "Bob/ab.jpg", "Cy/cy.jpg", "no_face/sky.jpg", "unknown/stranger1.jpg", "unknown/stranger2.jpg"]


def copies():
    names = (path.relative_to("s").as_posix() for path in Path("s").rglob("[!.]*") if path.is_file())
    return sorted("unknown/" + name.rpartition("/")[2] if name.startswith("maybe/") else name for name in names)


def replace_file(path, content):
    Path("new").write_bytes(content)
    os.replace("new", path)


def test_no_change_to_the_model_or_the_folders_name_has_a_picture_searched(photos, cli, work, data):
    def night(*options, source="photos"):
        work.clear()
        cli(*NIGHT[:2], source, *NIGHT[3:], *options)
        printed = dict(work), cli("identify", "m.npz", source, "--all-faces", "--format", "csv", *options).stdout
        assert Path("a.csv").read_text(encoding="utf-8") == printed[1]
        return printed[0]

    assert night()["searched"] == 5 and copies() == SORTED
    cli("rename", "m.npz", "Ann", "Anna")
    assert not night() and copies() == ["Anna/ab.jpg", *SORTED[1:]]
    cli("enroll", "m.npz", data / "gt/s04/03.jpg", data / "gt/s04/04.jpg", "--name", "Dee")
    cli("remove", "m.npz", "Cy")
    now = ["Anna/ab.jpg", "Bob/ab.jpg", "Dee/stranger1.jpg", "Dee/stranger2.jpg", "no_face/sky.jpg", "unknown/cy.jpg"]
    assert not night() and not night("--false-match-rate", 0.001) and copies() == now
    os.rename("photos", "library")
    assert night(source="library") == {"hashed": 5} and copies() == now


def test_unnamed_faces_wait_on_the_page(photos, cli, monkeypatch):
    os.rename("photos/cy.jpg", "cy.jpg")
    cli(*NIGHT)
    os.rename("cy.jpg", "photos/cy.jpg")
    with monkeypatch.context() as patch:
        patch.setattr("eigenfaces.albums.batches.Batch.add", lambda *_: sys.exit(9))
        cli(*NIGHT, status=9)
    cli(*NIGHT)
    page = Path("p.html").read_text(encoding="utf-8")
    cli(*NIGHT[:3], "--page", "q.html")
    assert "stranger1.jpg" in page and "cy.jpg" in page and page == Path("q.html").read_text(encoding="utf-8")


def test_deleted_folders_are_made_again(photos, cli):
    cli(*NIGHT, "--annotate", "marked", "--save-crops", "crops")
    before = {path for folder in ("marked", "crops") for path in Path(folder).iterdir()}
    for folder in ("s", "marked", "crops"):
        shutil.rmtree(folder)
    assert "; 0 are new" in cli(*NIGHT, "--annotate", "marked", "--save-crops", "crops").stdout
    assert copies() == SORTED and all(path.exists() for path in before)
    dates = {path: path.stat().st_mtime_ns for path in before if path.name[0] != "."}
    cli("rename", "m.npz", "Cy", "Cyril")
    cli(*NIGHT, "--annotate", "marked", "--save-crops", "crops")
    assert [path for path in dates if path.stat().st_mtime_ns != dates[path] and path.stem == "cy"] == [
        Path("marked/cy.jpg")
    ]
    assert Path("marked/sky.jpg").stat().st_mtime_ns == dates[Path("marked/sky.jpg")]


@pytest.mark.parametrize("link", [[], ["--link"]])
def test_a_rating_leaves_one_current_copy(photos, cli, link):
    cli(*NIGHT, *link)
    os.renames("photos/ab.jpg", "photos/best/ab.jpg")
    cli(*NIGHT, *link)
    original = Path("photos/best/ab.jpg")
    for stars, write in [(b"3", Path.write_bytes), (b"4", replace_file), (b"5", Path.write_bytes)]:
        content = original.read_bytes()
        write(original, content[:2] + b"\xff\xfe\0\3" + stars + content[2:])  # a JPEG comment
        cli(*NIGHT, *link)
        assert copies() == SORTED and Path("s/Bob/ab.jpg").read_bytes() == original.read_bytes()
    with Image.open(original) as picture:  # Some programs compress the picture again.
        picture.save("again.jpg", quality=80)
    os.replace("again.jpg", original)
    cli(*NIGHT, *link)
    assert copies() == SORTED and pictures("a.index.sqlite") == 5


@pytest.mark.parametrize("link", [[], ["--link"]])
def test_a_renamed_or_overwritten_original(photos, cli, link, data):
    cli(*NIGHT, *link)
    os.rename("photos/ab.jpg", "photos/party.jpg")
    cli(*NIGHT, *link)
    assert copies() == ["Ann/party.jpg", "Bob/party.jpg", *SORTED[2:]]
    cy = Path("photos/cy.jpg").read_bytes()
    Path("photos/cy.jpg").write_bytes((data / "gt/s01/08.jpg").read_bytes())
    replace_file("photos/party.jpg", (data / "gt/s02/08.jpg").read_bytes())
    cli(*NIGHT, *link)
    # A link was overwritten together with its original. Any other copy is now all that is left of its picture.
    last_copies = ["Ann/party.jpg", "Bob/party.jpg", *([] if link else ["Cy/cy.jpg"])]
    assert copies() == sorted(["Ann/cy.jpg", "Bob/party~2.jpg", *last_copies, *SORTED[3:]])
    assert link or Path("s/Cy/cy.jpg").read_bytes() == cy


def test_a_retouched_original_or_copy_loses_nothing(photos, cli):
    cli(*NIGHT)
    with Image.open("photos/cy.jpg") as picture:
        picture.paste("red", (0, 0, 12, 12))
        picture.save("new.jpg", quality=95)
    os.replace("new.jpg", "photos/cy.jpg")
    for path, mark in (("s/Ann/ab.jpg", b"mine"), ("photos/ab.jpg", b"rated")):
        Path(path).write_bytes(Path(path).read_bytes() + mark)
    cli(*NIGHT)
    assert copies() == sorted([*SORTED, "Ann/ab~2.jpg", "Cy/cy~2.jpg"])
    assert Path("s/Ann/ab.jpg").read_bytes().endswith(b"mine")


def test_two_sources_with_one_picture_can_share_the_folders(workspace, cli):
    shutil.copy("faces/synthetic-01/1.png", "same.png")
    for source in ("faces/synthetic-01/1.png", "same.png") * 2:
        cli("identify", "model.npz", source, "--sort", "s")
    assert copies() == ["synthetic-01/1.png", "synthetic-01/same.png"]


def test_a_night_with_the_cascade_is_made_up_for(photos, cli, work, monkeypatch, tmp_path):
    cli("identify", "m.npz", "photos", "--all-faces", "-o", "expected.csv")
    with monkeypatch.context() as patch:
        cache = shutil.copytree(os.environ["EIGENFACES_CACHE"], tmp_path / "cache")
        next(cache.glob("*yunet*.onnx")).write_bytes(b"damaged")
        patch.setenv("EIGENFACES_CACHE", str(cache))
        assert "cascade" in cli(*NIGHT).stderr
    assert Path("a.csv").read_bytes() != Path("expected.csv").read_bytes()
    work.clear()
    cli(*NIGHT)
    assert work["searched"] == 5 and Path("a.csv").read_bytes() == Path("expected.csv").read_bytes()
    assert copies() == SORTED


def test_files_of_one_name_and_size_are_not_compared_with_each_other(workspace, cli, monkeypatch):
    for number in range(40):
        Path(f"cards/{number}").mkdir(parents=True)
        Path(f"cards/{number}/1.png").write_bytes(Path("faces/synthetic-01/1.png").read_bytes() + bytes([number]))
    looks, lexists = [], os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: looks.append(str(path)) or lexists(path))
    for _ in range(2):
        cli("identify", "model.npz", "cards", "--sort", "s", "-o", "a.csv")
        assert len(copies()) == 40 and sum(path.endswith(".png") and "cards" not in path for path in looks) == 40


def test_the_table_of_main_faces_says_who_else_is_there(photos, cli):
    result = cli(*NIGHT[:5])
    [row] = [line for line in Path("a.csv").read_text(encoding="utf-8").splitlines() if "ab.jpg" in line]
    assert "the main one of 2 faces; see --all-faces; also recognised: " in row and "Ann" in row and "Bob" in row
    assert "only the main face of 1 picture" in result.stderr
    result = cli(*NIGHT[:5], "--all-faces")
    assert "; 0 are new" in result.stdout and not result.stderr


def test_the_rows_of_an_absent_disk_follow_the_model(workspace, cli):
    night = ["identify", "model.npz", "faces", "-o", "a.csv"]
    cli(*night)
    os.rename("faces/synthetic-01", "unplugged")
    os.mkdir("faces/synthetic-01")
    cli("rename", "model.npz", "synthetic-01", "Ann")
    cli(*night)
    table = Path("a.csv").read_text(encoding="utf-8")
    assert table.count(",match,Ann,") == 4
    os.remove("a.index.sqlite")  # Without it, they stay as they are.
    cli(*night)
    assert Path("a.csv").read_text(encoding="utf-8").splitlines()[-4:] == table.splitlines()[-4:]


@pytest.mark.parametrize("was_killed", [False, True])
def test_a_table_of_an_earlier_release_is_ours_and_its_journal_goes(workspace, cli, was_killed):
    table = "path,status\nfaces/synthetic-01/1.png,match\n"
    with writing_output("a.csv") as file:
        file.write(table.encode()[: 12 if was_killed else None])
    Path("a.csv").write_bytes(table.encode())
    Path(".a.csv.journal").write_text("".join(json.dumps(["key", line]) + "\n" for line in table.splitlines(True)))
    cli("identify", "model.npz", "faces", "-o", "a.csv")
    assert len(Path("a.csv").read_text().splitlines()) == 17 and not Path(".a.csv.journal").exists()
