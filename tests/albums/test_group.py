import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from eigenfaces import FaceModel, group, load_faces, sort_pictures
from eigenfaces.albums.copies import folders_for
from eigenfaces.arrays import unit_rows
from eigenfaces.blocks import spans
from eigenfaces.errors import DataError
from eigenfaces.recognition.linkage import link, nearest_pairs


@given(st.integers(0, 999), st.integers(2, 60), st.floats(0.05, 0.9))
def test_with_all_pairs_it_is_scipys_average_linkage(seed, count, cut):
    units = unit_rows(np.random.default_rng(seed).normal(size=(count, 4)))
    expected = fcluster(linkage(units, "average", "cosine"), cut, "distance")
    assert adjusted_rand_score(link(units, nearest_pairs(units, count), 1 - cut), expected) == 1


def bcubed(rows, people):
    groups = np.array([row.group or -number for number, row in enumerate(rows, 1)])
    together, same = groups[:, None] == groups, np.array(people)[:, None] == people
    precision, recall = (((together & same).sum(1) / each.sum(1)).mean() for each in (together, same))
    return precision, 2 * precision * recall / (precision + recall)


@pytest.mark.parametrize(("name", "count", "least"), [("orl", 400, 0.91), ("gt", 375, 0.75)])
def test_real_sets_by_gabor(data, name, count, least):
    faces = load_faces(data / name)[:count]
    precision, f = bcubed(group(faces, method="gabor"), faces.labels)
    assert precision >= 0.96 and f >= least


def test_albums_of_five_people(data):
    faces = load_faces(data / "orl")
    precision, f = np.mean([bcubed(group(few), few.labels) for few in map(faces.__getitem__, spans(400, 50))], axis=0)
    assert precision >= 0.96 and f >= 0.82


def test_a_crowd_of_people_seen_once_is_not_paired_off(data):
    faces = load_faces(sorted((data / "lfw/faces").glob("*_0001.pgm"))[:3000])
    assert np.mean([row.group is not None for row in group(faces)]) < 0.05


def test_the_order_of_the_files_plays_no_part(orl):
    order, rows = np.random.default_rng(0).permutation(200), group(orl[0].images)
    assert [row.group for row in group(orl[0].images[order])] == [rows[index].group for index in order]
    sizes = np.bincount([row.group for row in rows if row.group])[1:]
    assert (np.diff(sizes) <= 0).all() and sizes.min() > 1


def test_one_person_everybody_different_copies_and_no_faces(orl):
    images, random = orl[0].images, np.random.default_rng(0)
    assert {row.group for row in group(images[5:10])} == {1}
    assert sum(row.group is not None for row in group(images[::5])) <= 2
    assert [row.group for row in group(images[[0, 50, 0]])] == [None] * 3
    assert [row.group for row in group(images[[5, 50, 5, 6]])] == [1, None, 1, 1]
    assert [row.group for row in group(images[:1])] == [None]
    things = [np.zeros_like(images[0]), *random.integers(0, 256, (3, 112, 92), np.uint8)]
    for faces in (images[:30], images[:0]):
        assert {(row.group, row.note) for row in group([*faces, *things])[-4:]} == {(None, "no face found")}


@pytest.fixture
def album(data, tmp_path, monkeypatch):
    """Portraits of three people, a photograph of two of them, and one of nobody."""
    monkeypatch.chdir(tmp_path)
    Path("album").mkdir()
    for person in (1, 2, 3):
        for number in range(1, 7):
            shutil.copy(data / f"gt/s0{person}/0{number}.jpg", f"album/IMG_{person}{number}.jpg")
    pair = [np.asarray(Image.open(data / f"gt/s0{person}/07.jpg"))[:, 170:470] for person in (1, 2)]
    Image.fromarray(np.hstack(pair)).save("album/both.jpg", quality=92)
    Image.new("RGB", (640, 480), "skyblue").save("album/sky.jpg")
    return {path: path.read_bytes() for path in Path("album").iterdir()}


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("[!.]*") if path.is_file())


def test_from_an_album_to_a_model(album, cli, data):
    rows = cli("group", "album", "-o", "album/out", "--format", "json").data
    assert list(rows[0]) == ["path", "box", "group", "note", "name", "full_path", "file_bytes", "pixels", "guess"]
    assert len(rows) == 21
    assert rows[-1]["note"] == "no face found"
    assert "sky.jpg: no face" in Path("album/out/groups.html").read_text(encoding="utf-8")
    written = files("album/out")
    assert cli("group", "album", "-o", "album/out", "--format", "json").data == rows and files("album/out") == written
    assert all(path.read_bytes() == content for path, content in album.items())
    # As the user would: each picture goes to its person's folder, and the cut-outs by their place in the photograph.
    for name in written:
        path = Path("album/out", name)
        if path.suffix != ".html":
            who = path.name[4] if path.suffix == ".jpg" else "12"[int(path.name.split("-")[1]) > 300]
            assert path.suffix == ".png" or path.read_bytes() == album[Path("album", path.name)]
            Path("album/out", f"P{who}").mkdir(exist_ok=True)
            path.rename(Path("album/out", f"P{who}", path.name))
    assert "by hand" in cli("group", "album", "-o", "album/out", status=1).stderr
    assert "Read 20 faces of 3 people" in cli("train", "album/out", "-o", "model.npz").stdout
    assert [a.name for a in FaceModel.load("model.npz").identify("album/both.jpg", all_faces=True)] in (
        ["P1", "P2"],
        ["P2", "P1"],
    )

    rows = cli("group", "album", "--model", "model.npz", "-o", "named", "--format", "json").data
    assert [row["name"] for row in rows[2:20]] == [f"P{person}" for person in (1, 2, 3) for _ in range(6)]
    assert {Path(name).parent.name for name in files("named")} == {"P1", "P2", "P3", ""}

    for _ in range(2):
        cli("identify", "model.npz", "album", "--sort", "album/sorted")
        assert [name for name in files("album/sorted") if "IMG" not in name] == [
            "P1/both.jpg",
            "P2/both.jpg",
            "no_face/sky.jpg",
        ]
        assert len(files("album/sorted")) == 21


def test_copies_that_may_be_the_last_are_kept(workspace, cli):
    cli("group", "faces", "-o", "out")
    assert "being grouped" in cli("group", *Path("out").glob("group-*"), "-o", "out", status=1).stderr
    Path("faces/synthetic-01/1.png").unlink()
    assert "only copy of 1 picture" in cli("group", "faces", "-o", "out", status=1).stderr
    assert "holds other files" in cli("group", "faces/synthetic-01", "-o", "faces/synthetic-02", status=1).stderr
    assert len(files("out")) == 17


def test_names_stay_inside_the_folder_and_stay_text(sample, tmp_path, cli):
    names = ["../up", "unknown", "CON", "<b>Ann</b>", "ann", "Ann"]
    assert list(folders_for(names).values()) == ["_._up", "unknown~2", "_CON", "_b_Ann__b_", "ann", "Ann~2"]
    model = FaceModel.train(sample.images[:36], labels=np.repeat(names, 6))
    sort_pictures(model, sample.images[:42:6], tmp_path / "out")
    assert len(files(tmp_path)) == len(files(tmp_path / "out")) == len(list((tmp_path / "out").glob("*/"))) == 7
    # Windows allows no < or > in a file name.
    markup, escaped = ("&lt;", r"\u0026lt;") if os.name == "nt" else ("<i>", r"\u003ci\u003e")
    for number in (1, 2):
        Image.fromarray(sample.images[number]).save(tmp_path / f"{markup}{number}.png")
    cli("group", *tmp_path.glob("*.png"), "-o", tmp_path / "groups")
    page = (tmp_path / "groups/groups.html").read_text(encoding="utf-8")
    assert f"{escaped}1.png" in page and f"{markup}1.png" not in page
    with pytest.raises(DataError):
        group(tmp_path / "nothing.zip")
