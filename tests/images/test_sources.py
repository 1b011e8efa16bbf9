import os
import re
import shutil
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from eigenfaces import Faces, load_faces
from eigenfaces.errors import DataError, EigenfacesWarning, PictureError
from eigenfaces.images.saving import PictureFolder
from eigenfaces.sources.entries import natural_key
from eigenfaces.sources.people import person_in


@pytest.fixture
def put(tmp_path, sample):
    """Write a different face under each name."""

    def write(*names):
        for name, face in zip(names, sample.images, strict=False):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(face).save(tmp_path / name, "PNG")
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("name", "person"),
    [
        ("Ann_Lee_0001.jpg", "Ann_Lee"),
        ("subject01.happy", "subject01"),
        ("subject01.happy.gif", "subject01"),
        ("Ann Lee.jpg", "Ann Lee"),
        ("Ann (2).JPG", "Ann"),
        ("Ann - Copy.jpg", "Ann"),
        ("Ann-3.png", "Ann"),
        ("J. R. Smith.jpg", "J. R. Smith"),
        ("s12_3.pgm", "s12"),
        ("10_1.png", None),
        ("Imogen_1.jpg", "Imogen"),
        ("Sam_0001.jpg", "Sam"),
        ("IMG_0001.jpg", None),
        ("IMG_20240102_101500 (1).jpg", None),
        ("DSC00412.JPG", None),
        ("PXL_20240102_101500123.MP.jpg", None),
        ("Screenshot 2024-01-02 at 10.15.00.png", None),
        ("2024-01-02 10.15.00.jpg", None),
        ("20240102_101500.jpg", None),
        ("17.png", None),
    ],
)
def test_the_person_in_a_file_name(name, person):
    assert person_in(name) == person


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["b/10.png", "b/2.png", "007/1.png", "7/1.png"], ["007", "7", "b", "b"]),
        (["set/day1/ann/1.png", "set/day2/ann/1.png", "set/bob/1.png"], ["bob", "ann", "ann"]),
        (["faces/Ann_1.png", "faces/Bob_1.png"], ["Ann", "Bob"]),
        (["faces/1.png", "faces/2.png"], [None, None]),
        (["Ann/IMG_1.png", "Ann/IMG_2.png"], ["Ann", "Ann"]),
        (["b01/b01_left.png", "b01/b01_right.png"], ["b01", "b01"]),
        (["Ann/1.png", "loose.png"], ["Ann", None]),
        (["ann1.png", "ann2.png", "bob1.png", "bob2.png"], ["ann", "ann", "bob", "bob"]),
        (["emp1.png", "emp2.png", "emp3.png"], ["emp1", "emp2", "emp3"]),
        (["img_align_celeba/000001.png", "img_align_celeba/000002.png"], [None, None]),
        (["Ann/1.png", "Bob/1.png", "Val/1.png"], ["Ann", "Bob", "Val"]),
        (["Ann/1.png", "Ann/2.png", "Ann/trip/3.png", "Bob/1.png"], ["Ann", "Ann", "Ann", "Bob"]),
        (["female/Ann/1.png", "male/Bob/1.png", "male/Cy/1.png"], ["Ann", "Bob", "Cy"]),
        (
            ["Ann_Kim_1.png", "Ann_Lee_1.png", "Ann_Lee_2.png", "Bo_Lee_1.png"],
            ["Ann_Kim", "Ann_Lee", "Ann_Lee", "Bo_Lee"],
        ),
        (["20240102_101500.png", "20240102_101501.png", "20240103_090000.png", "20240103_090001.png"], [None] * 4),
    ],
)
def test_people_in_folders(put, names, labels):
    assert load_faces(put(*names)).labels == labels


MOODS = ["sad", "wink", "happy", "normal"]


@pytest.mark.parametrize(
    ("path", "person"),
    [
        ("{part}/subject0{n}.{mood}.png", "subject0{n}"),
        ("{mood}/subject0{n}.png", "subject0{n}"),
        ("{part}/{name}/{i}.png", "{name}"),
        ("{part}/{name}_{i}.png", "{name}"),
        ("{name}/{part}/{i}.png", "{name}"),
        ("{name}/{year}/{i}.png", "{name}"),
        ("{year}/{name}/{i}.png", "{name}"),
        ("{name}/Bilder/{i}.png", "{name}"),
        ("{name}/{side}/images/{i}.png", "{name}"),
        ("{name}/{mood}.png", "{name}"),
        ("{name}_{mood}.png", "{name}"),
        ("{name}_Lee_{side}_{i}.png", "{name}_Lee"),
        ("yaleB0{n}_P00A+0{i}0E-{i}0.png", "yaleB0{n}"),
        ("0000{n}_930831_{mood}.png", "0000{n}"),
        ("{n}-{i}.png", "{n}"),
    ],
)
@pytest.mark.parametrize("suffix", ["", ".zip", ".tar.gz"])
def test_the_part_of_the_path_that_behaves_like_a_person(put, path, person, suffix):
    fields = [
        {"n": n, "name": name, "i": i, "mood": mood, "year": 2023 + i % 2, "side": ["left", "right"][i % 2]}
        | {"part": "Testing" if i == 3 else "Training"}
        for n, name in enumerate(["Ann", "Bob", "Cy"], 1)
        for i, mood in enumerate(MOODS)
    ]
    expected = {f"set/{path.format(**each)}": person.format(**each) for each in fields}
    root = put(*expected)
    if suffix:
        shutil.make_archive(root / "all", "zip" if suffix == ".zip" else "gztar", root, "set")
    faces = load_faces(root / f"all{suffix}" if suffix else root)
    assert {
        re.sub(".*/set/", "set/", Path(path).as_posix()): label
        for path, label in zip(faces.paths, faces.labels, strict=True)
    } == expected
    assert ("file name" in faces.layout) == (person.format(**fields[0]) not in Path(faces.paths[0]).parts)


def test_two_levels_that_could_be_the_people_are_refused_only_where_it_matters(put, sample_model):
    root = put(*(f"{outer}/{inner}/1.png" for outer in ("Lee", "Kim") for inner in ("north", "south", "west")))
    with pytest.raises(DataError, match=r"could be Kim, Lee, or north, south, west.*--labels"):
        load_faces(root)
    assert load_faces(root, labels="^([^/]+)/").people == ["Kim", "Lee"]
    assert load_faces(root, labels="([^/]+)/[^/]+$").people == ["north", "south", "west"]
    assert len(sample_model.identify(root)) == 6


def test_labels_are_never_ignored(put, sample):
    root = put("a/x-17.png", "b/x-18.png")
    (root / "list.csv").write_text("a/x-17.png,Ann,3\nb/x-18.png,Bob,4\n")
    np.savez(root / "set.npz", faces=sample.images[:4], age=[20, 20, 30, 30], who=[1, 2, 1, 2])
    for source in (root / "list.csv", shutil.make_archive(root / "all", "zip", root), load_faces(root)):
        assert load_faces(source, labels=r"-(\d+)\.").labels == ["17", "18"]
    assert load_faces(root / "set.npz", labels="age").people == ["20", "30"]
    for source, words in ((root, "finds nobody"), (root / "set.npz", "one of age, who"), (sample.images, "in memory")):
        with pytest.raises(ValueError, match=words):
            load_faces(source, labels="z+z")


def test_an_archive_stays_inside_and_within_its_limit(put, monkeypatch, sample_model, cli):
    root = put("1.png")
    with zipfile.ZipFile(root / "set.zip", "w") as archive:
        for name in ("../../Zoë/1.png", "/Bob/1.png", "__MACOSX/Bob/._1.png"):
            archive.write(root / "1.png", name)
    sample_model.save(root / "model.npz")
    cli("identify", root / "model.npz", root / "set.zip", "--annotate", root / "out")
    assert sorted(path.relative_to(root).as_posix() for path in root.rglob("*/1.png")) == [
        "out/Bob/1.png",
        "out/Zoë/1.png",
    ]
    (root / "cut.zip").write_bytes((root / "set.zip").read_bytes()[:-40])
    with pytest.raises(DataError, match="cut off"):
        load_faces(root / "cut.zip")
    monkeypatch.setattr("eigenfaces.sources.folders.LARGEST_UNPACKED", 100)
    for archive in (root / "set.zip", shutil.make_archive(root / "set", "xztar", root / "out")):
        with pytest.raises(DataError, match="over the limit"):
            load_faces(archive)


def test_where_a_manifests_paths_start(put, monkeypatch):
    root = put("pictures/1.png", "pictures/2.png")
    monkeypatch.setenv("USERPROFILE" if os.name == "nt" else "HOME", str(root))
    for text in ("1.png 7\n2.png 8\n", "~/pictures/1.png,7\n~/pictures/2.png,8\n"):
        (root / "identity.txt").write_text(text)
        assert load_faces(root / "identity.txt").labels == ["7", "8"]
    (put("other/1.png") / "identity.txt").write_text("1.png 7\n2.png 8\n")
    with pytest.raises(DataError, match=r"other or .*pictures"):
        load_faces(root / "identity.txt")


@pytest.mark.parametrize(("name", "encoding"), [("Łukasz", "cp1250"), ("Γιώργος", "cp1253"), ("Ayşe Yılmaz", "cp1254")])  # noqa: RUF001
def test_a_guessed_code_page_is_named_and_can_be_given(put, name, encoding):
    (manifest := put("1.png") / "list.csv").write_bytes(f"path,label\n1.png,{name}\n".encode(encoding))
    assert load_faces(manifest, encoding=encoding).labels == [name]
    with pytest.warns(EigenfacesWarning, match=r"cp\d+ was guessed.*--encoding"):
        load_faces(manifest)
    for wrong, words in (("utf-8", "is not in utf-8"), ("klingon", "no encoding"), ("rot13", "no encoding")):
        with pytest.raises(ValueError, match=words):
            load_faces(manifest, encoding=wrong)


@given(st.lists(st.integers(0, 10**12)))
def test_numbers_sort_by_value(numbers):
    assert sorted((f"a{n}.png" for n in numbers), key=natural_key) == [f"a{n}.png" for n in sorted(numbers)]


@pytest.mark.parametrize("with_links", [False, True])
def test_a_messy_folder(put, symlink, with_links):
    root = put(
        "José/1.png", f"x/{unicodedata.normalize('NFD', 'José')}/2.png", "Bo/happy", "Bo/._1.png", "__MACOSX/Bo/1.png"
    )
    for stray in (".DS_Store", "Bo/Thumbs.db", "README", "Bo/WS_FTP.LOG"):
        (root / stray).write_text("P5 is no header")
    (root / "Bo/broken.jpg").write_text("?")
    if with_links:
        symlink(root, root / "Bo/loop")
        symlink(root / "Bo/self", root / "Bo/self")
        symlink(root / "Bo", root / "Again")
    faces = load_faces(root)
    assert faces.labels == ["Bo", "José", "José"]
    assert ([Path(path).name for path, _ in faces.skipped], faces.strays) == (["broken.jpg"], 5 + with_links)
    with pytest.raises(PictureError, match=r"broken\.jpg"):
        load_faces(root, strict=True)


def test_labels_by_regular_expression(put):
    root = put("a/x-17-left.png", "b/y-18-right.png", "b/z.png")
    assert load_faces(root, labels=r"-(\d+)-").labels == ["17", "18", None]
    assert load_faces(root, labels=r"^([^/]+)/").labels == ["a", "b", "b"]


def test_an_empty_folder(tmp_path):
    with pytest.raises(DataError, match="holds no pictures"):
        load_faces(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'path,label\na/1.png,"Lee, José"\nb b/2.png,007\n',
        "a/1.png;Lee, José\r\nb b/2.png;007\r\n",
        'My faces, 2024\n\nLabel,Path\n"Lee, José",a\\1.png\n,\n\n007, b b\\2.png\n',
        "sep=;\nid;File;Name;\n1;./a/1.png;Lee, José;\n2;b b/2.png;007;\n",
        "# made by a script\nimage\tperson\na/1.png\tLee, José\nb b/2.png\t007",
        "a/1.png Lee, José\nb b/2.png 007\n",
    ],
)
@pytest.mark.filterwarnings("ignore:.*cp1252 was guessed")
def test_manifests_as_people_save_them(put, text, encoding):
    root = put("a/1.png", "b b/2.png")
    (root / "list.csv").write_bytes(text.encode(encoding))
    faces = load_faces(root / "list.csv")
    assert (faces.labels, faces.paths) == (["Lee, José", "007"], [str(root / "a/1.png"), str(root / "b b/2.png")])


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Dië Gâné-Nuçmüdô", "utf-8"),
        ("Zoë−Åsa", "utf-8"),
        ("Müller", "cp1252"),
        ("François Bjørn", "cp1252"),
        ("Zoë", "cp1252"),
        ("Åsa Öberg", "cp1252"),
        ("Ann\xa0Lee", "cp1252"),
        ("Иван Петров", "utf-16-le"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*cp1252 was guessed")
def test_names_survive_their_encoding(put, name, encoding):
    (put("1.png") / "list.csv").write_bytes(f"path,label\n1.png,{name}\n".encode(encoding))
    assert load_faces(put() / "list.csv").labels == [name.replace("\xa0", " ")]


def test_a_missing_picture_is_reported_with_its_line(put):
    root = put("1.png")
    (root / "list.csv").write_text("path,label\n\ngone.png,b\n1.png,a\n")
    [(path, reason)] = load_faces(root / "list.csv").skipped
    assert path.endswith("gone.png") and "line 3 of" in reason


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("path,label\n1.png,Lee, Ann\n", "quotes"),
        ("1.png,Ann,3\n", "several columns"),
        ("", "no pictures"),
        ('path,label\n1.png,"Ann\n1.png,Bob\n', "line 2: a quote"),
        ('1.png,"Ann\n1.png,"Bob"\n', "line 1: a quote"),
    ],
)
def test_an_ambiguous_manifest_names_the_cause(put, text, words):
    (put("1.png") / "list.csv").write_text(text)
    with pytest.raises(DataError, match=words):
        load_faces(put() / "list.csv")


def test_research_sets_as_distributed(data):
    yale = load_faces(data / "yaleb")
    assert (len(yale.people), yale.size) == (38, (168, 192))
    assert sum("Ambient" in path for path, _ in yale.skipped) >= 37
    assert {reason for _, reason in yale.skipped} == {"blank frame", "no face found"}
    assert len(yale) == 2414 and not any("Ambient" in path or ".bad" in path for path in yale.paths)
    lfw = load_faces(data / "lfw")
    assert (len(lfw), len(lfw.people)) == (13_233, 5749)


def test_other_shapes_are_scaled_and_cropped_never_stretched():
    def disc(width, height):
        y, x = np.ogrid[:height, :width]
        return np.hypot(x - (width - 1) / 2, y - (height - 1) / 2) < 0.3 * min(width, height)

    faces = load_faces([disc(40, 40), disc(40, 40), disc(90, 60), disc(30, 47)])
    assert np.abs(faces.images - 255.0 * disc(40, 40)).mean(axis=(1, 2)).max() < 8
    assert load_faces([disc(600, 400)], detect="never").size == (256, 171)


def test_faces_from_arrays(sample):
    faces = Faces(sample.images / 255, np.arange(len(sample)))
    assert_array_equal(faces.vectors, sample.images.reshape(len(sample), -1))
    assert faces.labels[:2] == ["0", "1"]
    with pytest.raises(DataError, match="3 labels"):
        Faces(sample.images, "abc")


def test_splits_keep_copies_together_and_report_small_people(sample):
    faces = sample[[0, 1, 2, 0, 6]]
    with pytest.warns(EigenfacesWarning) as caught:
        train, test = faces.split("first:2")
    assert (train.paths, test.paths) == ([faces.paths[i] for i in (0, 1, 4)], [faces.paths[2]])
    assert "synthetic-02" in str(caught[0].message)


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        (["a/1.pgm"], ["1.png"]),
        (["a/1.pgm", "b/1.pgm"], ["a/1.png", "b/1.png"]),
        (["subject01.happy", "subject01.sad", "x.gif"], ["subject01.happy.png", "subject01.sad.png", "x.png"]),
        (["a.JPG", "a.jpg"], ["a.JPG.png", "a.jpg~2.png"]),
        (["p/q/../1.pgm", "p/q/2.pgm"], ["1.png", "q/2.png"]),
    ],
)
def test_output_names(inputs, outputs):
    assert PictureFolder.for_inputs("out", inputs).paths == [Path("out", name) for name in outputs]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("remark", ["a; b", "a, b", "a | b", 'a ""b""; c'])
def test_a_separator_inside_quotes_is_not_the_manifests(workspace, separator, remark):
    rows = [["path", "label", "remark"], *([f"faces/synthetic-01/{n}.png", "Ann", f'"{remark}"'] for n in range(1, 5))]
    Path("list.csv").write_text("\n".join(["```csv", *map(separator.join, rows), "```"]))
    faces = load_faces("list.csv")
    assert (faces.labels, faces.skipped) == (["Ann"] * 4, [])


def test_the_table_of_identify_is_a_manifest(workspace, cli):
    cli("identify", "model.npz", "faces", "-o", "answers.csv")
    assert load_faces("answers.csv").labels == load_faces("faces").labels
    Path("turned.csv").write_text("nearest_path,name,Path\nfaces/synthetic-01/1.png,Ann,faces/synthetic-01/2.png")
    assert [Path(path).name for path in load_faces("turned.csv").paths] == ["2.png"]
