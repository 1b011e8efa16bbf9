import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat

from eigenfaces import Faces, load_faces
from eigenfaces.errors import DataError, EigenfacesWarning, PictureError
from eigenfaces.images.saving import PictureFolder
from eigenfaces.sources.entries import natural_key
from eigenfaces.sources.names import person_in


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
    ],
)
def test_people_in_folders(put, names, labels):
    assert load_faces(put(*names)).labels == labels


@given(st.lists(st.integers(0, 10**12)))
def test_numbers_sort_by_value(numbers):
    assert sorted((f"a{n}.png" for n in numbers), key=natural_key) == [f"a{n}.png" for n in sorted(numbers)]


def test_a_messy_folder(put):
    root = put(
        "José/1.png", f"x/{unicodedata.normalize('NFD', 'José')}/2.png", "Bo/happy", "Bo/._1.png", "__MACOSX/Bo/1.png"
    )
    for stray in (".DS_Store", "Bo/Thumbs.db", "README", "Bo/WS_FTP.LOG"):
        (root / stray).write_text("P5 is no header")
    (root / "Bo/broken.jpg").write_text("?")
    (root / "Bo/loop").symlink_to(root)
    (root / "Bo/self").symlink_to(root / "Bo/self")
    (root / "Again").symlink_to(root / "Bo")
    faces = load_faces(root)
    assert faces.labels == ["Bo", "José", "José"]
    assert ([Path(path).name for path, _ in faces.skipped], faces.strays) == (["broken.jpg"], 6)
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
    [("path,label\n1.png,Lee, Ann\n", "quotes"), ("1.png,Ann,3\n", "several columns"), ("", "no pictures")],
)
def test_an_ambiguous_manifest_names_the_cause(put, text, words):
    (put("1.png") / "list.csv").write_text(text)
    with pytest.raises(DataError, match=words):
        load_faces(put() / "list.csv")


LAYOUTS = {
    "stack": lambda faces: faces,
    "stack last": lambda faces: faces.transpose(1, 2, 0),
    "rows": lambda faces: faces.reshape(len(faces), -1),
    "rows, column-major": lambda faces: faces.transpose(0, 2, 1).reshape(len(faces), -1) / 255,
    "columns": lambda faces: faces.reshape(len(faces), -1).T,
    "columns, column-major": lambda faces: faces.transpose(2, 1, 0).reshape(-1, len(faces)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(("square", "suffix"), [(True, "mat"), (False, "npz")])
def test_packed_sets_come_out_upright(tmp_path, sample, layout, labelled, square, suffix):
    images, path = sample.images[:, 8:88] if square else sample.images, tmp_path / f"set.{suffix}"
    arrays = {"fea": LAYOUTS[layout](images)} | ({"gnd": np.arange(len(images)) // 6 + 1.0} if labelled else {})
    savemat(path, arrays) if suffix == "mat" else np.savez(path, **arrays)
    ambiguous = not square and "stack" not in layout
    if ambiguous:
        with pytest.raises(DataError, match="--size 80x96"):
            load_faces(path)
    faces = load_faces(path, size="80x96" if ambiguous else None)
    assert_array_equal(faces.images, images)
    assert faces.labels[-1] == ("12" if labelled else None)


def test_real_packed_sets(data, orl):
    faces = load_faces(data / "tables/ORL_32x32.mat")
    assert_array_equal(faces.images, load_faces(data / "odd/ORL_32x32_keys_X_Y.mat").images)
    assert (len(faces.people), faces.size) == (40, (32, 32))
    mean = faces.images.mean(axis=0)
    assert np.abs(mean - mean[:, ::-1]).mean() < np.abs(mean - mean[::-1]).mean() / 2
    with pytest.raises(DataError, match="damaged"):
        load_faces(data / "odd/ex7data1_utf8_mangled.mat")


def test_research_sets_as_distributed(data):
    yale = load_faces(data / "yaleb")
    assert (len(yale.people), yale.size) == (38, (168, 192))
    assert sum("Ambient" in path for path, _ in yale.skipped) >= 37
    assert {reason for _, reason in yale.skipped} == {"blank frame", "no face found"}
    assert len(yale) >= 2400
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
    assert (train.paths, test.paths) == ([faces.paths[i] for i in (0, 1, 3, 4)], [faces.paths[2]])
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
