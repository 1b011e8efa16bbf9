"""`find`, and the model of one photograph that `find --face` is built on."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eigenfaces import EigenfacesWarning, FaceModel, find, load_faces
from eigenfaces.errors import DataError, OptionError, PictureError

PEOPLE = {"Ann": "s01", "Bob": "s02", "Cy": "s03"}


@pytest.fixture(scope="module")
def originals(data, tmp_path_factory):
    """One `known` photograph of Ann and of Bob, and an `album` of them and a stranger, alone and in pairs."""
    root = tmp_path_factory.mktemp("find")
    (root / "album").mkdir()
    for name, person in PEOPLE.items():
        for number in (2, 3):
            shutil.copy(data / "gt" / person / f"0{number}.jpg", root / "album" / f"{name.lower()}{number}.jpg")
        if name != "Cy":
            (root / "known" / name).mkdir(parents=True)
            shutil.copy(data / "gt" / person / "01.jpg", root / "known" / name / "beach.jpg")
    for pair in ("ann2 bob2", "ann2 ann3", "cy2 bob3"):
        halves = [np.asarray(Image.open(root / "album" / f"{each}.jpg")) for each in pair.split()]
        Image.fromarray(np.hstack(halves)).save(root / "album" / f"{pair.replace(' ', '+')}.jpg", quality=95)
    FaceModel.train(root / "known").save(root / "two.npz")
    return root


@pytest.fixture
def home(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "home"))


def stems(rows):
    return [Path(row["path"] if isinstance(row, dict) else row.path).stem for row in rows]


def test_a_face_is_found_once_in_each_photograph_best_first(home, cli):
    result = cli("find", "album", "album/ann2.jpg", "--face", "album/ann3.jpg", "--format", "json")
    rows = result.data
    assert list(rows[0]) == ["path", "box", "similarity", "name", "full_path", "file_bytes", "pixels"]
    assert stems(rows[:2]) == ["ann3", "ann2+ann3"] and sorted(stems(rows[2:])) == ["ann2", "ann2+bob2"]
    assert rows[0]["similarity"] == pytest.approx(1, abs=1e-4)
    assert rows[1]["box"][0] > 640, "the better of her two faces"
    assert rows == sorted(rows, key=lambda row: -row["similarity"])
    assert "in 9 pictures, and found 4 matches" in result.stderr
    assert stems(find("album", face=Image.open("album/ann3.jpg"))) == stems(rows)


def test_the_index_and_the_smallest_face(home, cli, monkeypatch):
    words = "find", "album", "--face", "known/Ann/beach.jpg", "--format", "json"
    expected = cli(*words).data
    assert cli(*words, "--index", "faces.sqlite").data == expected
    assert cli(*words, "--min-face", 400).data == []
    monkeypatch.setattr("eigenfaces.images.cropping.find_faces", None)  # Nothing may be searched again.
    rows = find("album", model=FaceModel.load("two.npz"), person="Ann", index="faces.sqlite")
    assert sorted(stems(rows)) == sorted(stems(expected))


def test_the_rate_sets_the_limit(home):
    counts = [len(find("album", face="known/Ann/beach.jpg", false_match_rate=rate)) for rate in (1e-30, None, 0.999)]
    assert counts == [0, 4, 9]


def test_people_together_are_different_faces(home, cli):
    rows = cli("find", "album", "--model", "two.npz", "--person", "bob", "--person", "ANN", "--format", "json").data
    assert [(row["name"], row["box"][0] > 640) for row in rows] == [("Bob", True), ("Ann", False)]
    assert stems(rows) == ["ann2+bob2"] * 2
    model = FaceModel.load("two.npz")
    assert sorted(stems(find("album", model=model, person=["Bob", "bob"]))) == ["ann2+bob2", "bob2", "bob3", "cy2+bob3"]


def test_a_query_with_several_faces(home):
    with pytest.warns(EigenfacesWarning, match="shows 2 faces.*--box") as caught:
        main = set(stems(find("album", face="album/cy2+bob3.jpg")))
    other = set(stems(find("album", face="album/cy2+bob3.jpg", box=str(caught[0].message).split("--box ")[1][1:-2])))
    assert sorted([main, other], key=len) == [{"cy2", "cy3", "cy2+bob3"}, {"bob2", "bob3", "ann2+bob2", "cy2+bob3"}]


def test_a_query_that_is_a_cropped_face(home, data):
    left, top, width, height = find("known", face="known/Bob/beach.jpg")[0].box
    crop = Image.open("known/Bob/beach.jpg").crop((left, top, left + width, top + height)).resize((100, 100))
    assert sorted(stems(find("album", face=crop))) == ["ann2+bob2", "bob2", "bob3", "cy2+bob3"]
    rows = find([data / "orl/s5", data / "orl/s6"], face=data / "orl/s5/1.pgm")
    assert [Path(row.path).parent.name for row in rows] == ["s5"] * 10


def test_a_poor_query_gets_a_warning(home, data):
    for face, words in [
        (Image.open("album/ann2.jpg").resize((128, 96)), "very small"),
        (data / "yaleb/yaleB01/yaleB01_P00A+000E+00.pgm", "tightly cropped"),
    ]:
        with pytest.warns(EigenfacesWarning, match=words):
            find("known", face=face)


@pytest.mark.parametrize("size", [(640, 480), (80, 96), (100, 100)])
def test_a_query_without_a_face(home, size):
    with pytest.raises(PictureError, match="no face found"):
        find("album", face=Image.linear_gradient("L").resize(size))


def test_nothing_found_is_normal_and_an_unreadable_file_is_not(home, cli):
    words = "find", "known", "--face", "album/cy2.jpg"
    assert cli(*words).stdout == "" and cli(*words, "--format", "json").data == []
    Path("known/bad.jpg").write_text("text")
    result = cli("find", "known", "gone", "--face", "album/bob2.jpg", "--format", "csv", status=1)
    assert stems(result.data) == ["beach"] and "bad.jpg" in result.stderr and "2 files" in result.stderr
    assert "bad.jpg" in cli("find", "album", "--face", "known/bad.jpg", status=1).stderr
    assert "takes one picture" in cli("find", "album", "--face", "album", status=1).stderr


def test_the_table_is_a_manifest_from_any_folder(home, cli, tmp_path, monkeypatch):
    def saved(name, *words):
        (tmp_path / name).write_text(cli("find", "album", *words, "--format", "csv").stdout, "utf-8")

    saved("pair.csv", "--model", "two.npz", "--person", "Ann", "--person", "Bob")
    saved("cy.csv", "--face", "album/cy2.jpg", "--name", "Cy")
    saved("nameless.csv", "--face", "known/Ann/beach.jpg")
    monkeypatch.chdir(tmp_path)
    model = FaceModel.train("pair.csv").enroll("cy.csv")
    assert model.faces.labels == ["Ann", "Bob", "Cy", "Cy", "Cy"]
    assert [answer.name for answer in model.identify("home/known")] == ["Ann", "Bob"]
    assert load_faces("nameless.csv").labels == [None] * 4
    Path("short.csv").write_text("path,box,similarity\nhome/album/ann2.jpg,220 151 144 144,0.8\n")
    assert load_faces("short.csv").labels == [None]


def test_a_model_of_another_method_agrees_with_identify(sample, sample_model):
    probes = sample.split("first:4")[1]
    expected = [answer for answer in sample_model.identify(probes) if answer.name == "synthetic-02"]
    rows = find(probes, model=sample_model, person="Synthetic-02")
    assert rows and {row.path: row.similarity for row in rows} == pytest.approx({a.path: a.score for a in expected})


def test_wrong_questions(sample, sample_model):
    for query in [{}, {"person": "Ann"}, {"model": sample_model}, {"face": "a.jpg", "model": sample_model}]:
        with pytest.raises(OptionError, match="either --face"):
            find(sample, **query)
    with pytest.raises(OptionError, match="only work together with --face"):
        find(sample, model=sample_model, person="synthetic-01", name="Ann")
    for name, hint in [("synthetc-03", "Did you mean synthetic-03"), ("Zed", "It knows synthetic-01")]:
        with pytest.raises(DataError, match=hint):
            find(sample, model=sample_model, person=name)


def test_without_the_network(workspace, cli, monkeypatch):
    monkeypatch.setenv("EIGENFACES_CACHE", str(workspace / "empty"))
    words = "find", "faces", "--detector", "cascade"
    assert "--face needs" in cli(*words, "--face", "faces/synthetic-01/1.png", status=1).stderr
    assert len(cli(*words, "--model", "model.npz", "--person", "synthetic-01", "--format", "csv").data) == 4


@pytest.mark.parametrize("options", [[], ["--colour", "--shape"]])
def test_a_model_of_one_photograph(home, cli, options):
    shutil.rmtree("known/Bob")
    assert "no eigenfaces" in cli("train", "known", "-o", "one.npz", *options).stdout
    for change in (["enroll", "one.npz", "album/bob2.jpg", "--name", "Bob"], ["remove", "one.npz", "Bob"]):
        facts = cli("info", "one.npz", "--format", "json").data
        assert (facts["eigenfaces"], facts["colour"]) == (facts["images"] - 1, bool(options))
        cli(*change)
    FaceModel.load("one.npz").save("copy.npz")
    rows = cli("identify", "copy.npz", "album/ann3.jpg", "album/bob2.jpg", "--format", "json").data
    assert [row["name"] for row in rows] == ["Ann", None]


def test_commands_that_need_eigenfaces_say_so(home, cli):
    cli("remove", "two.npz", "Bob")
    for command in [
        "reconstruct two.npz known -o out",
        "reconstruct two.npz known -o out --denoise",
        "morph two.npz album/ann2.jpg album/bob2.jpg -o out.gif",
        "sample two.npz -o out",
        "report two.npz -o out.html",
        "project two.npz known --space pixels -o out.csv",
        *(f"plot two.npz {kind} -o out.png" for kind in ("eigenfaces", "spectrum", "reconstruction", "error")),
    ]:
        assert "has no eigenfaces" in cli(*command.split(), status=1).stderr, command
    assert not list(Path().glob("out*"))
    assert "--method sface" in cli("train", "album/ann2.jpg", "-o", "g.npz", "--method", "gabor", status=1).stderr
