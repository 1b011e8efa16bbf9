import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from eigenfaces import load_faces
from eigenfaces.errors import DataError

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


def cells(items, shape):
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array.reshape(shape)


def records(faces, people):
    return np.array(list(zip(faces, people, strict=True)), [("picture", object), ("who", object)])


def columns(faces):
    return faces.transpose(2, 1, 0).reshape(-1, len(faces)).astype(float)


# Each takes (72, 80, 80) faces of 12 people, and their (72,) numbers.
PACKINGS = {
    "any key.mat": lambda f, p: {"X": columns(f), "l": p[None], "n": 72},
    "counts.mat": lambda f, p: {"faces": columns(f), "nfaces": np.full(12, 6), "person": 12},
    "person axis.mat": lambda f, p: {"illum": columns(f).reshape(-1, 6, 12, order="F")},
    "pictures by person.mat": lambda f, p: {"A": f.reshape(12, 6, 80, 80).transpose(2, 3, 1, 0)},
    "person first.npz": lambda f, p: {"A": f.reshape(12, 6, 80, 80), "names": np.arange(1, 13)},
    "cells.mat": lambda f, p: {"faces": cells(list(f), (1, 72)), "labels": p},
    "cell grid.mat": lambda f, p: {"faces": cells(list(f), (12, 6))},
    "cell per person.mat": lambda f, p: {"faces": cells([columns(each) for each in np.split(f, 12)], (12, 1))},
    "struct array.mat": lambda f, p: {"db": records(f, p)},
    "one struct.mat": lambda f, p: {"db": {"pixels": columns(f), "ids": p}},
    "channel first.npz": lambda f, p: {"images": f[:, None], "labels": p},
    "colour first.npz": lambda f, p: {"images": np.stack([f] * 3, 1), "y": p},
    "colour last.npz": lambda f, p: {"images": np.stack([f] * 3, 3) / 255, "y": p},
    "colour before count.mat": lambda f, p: {"images": np.stack([f] * 3, 3).transpose(1, 2, 3, 0), "y": p},
    "twice.npz": lambda f, p: {
        "data": f.reshape(72, -1),
        "images": f,
        "target": p - 1,
        "target_names": np.arange(1, 13),
    },
    "split.npz": lambda f, p: {"trainX": f[:36], "trainY": p[:36], "testX": f[36:], "testY": p[36:]},
}


@pytest.fixture(scope="module")
def square(sample):
    return sample.images[:, 8:88], np.arange(72) // 6 + 1


def assert_whole(faces, square):
    assert_array_equal(faces.images, square[0])
    assert faces.labels == list(map(str, square[1]))


@pytest.mark.parametrize("name", PACKINGS)
def test_sets_as_their_authors_packed_them(tmp_path, square, name):
    arrays = PACKINGS[name](*square)
    savemat(tmp_path / name, arrays) if name.endswith("mat") else np.savez(tmp_path / name, **arrays)
    assert_whole(load_faces(tmp_path / name), square)


def test_labels_in_the_file_beside(tmp_path, square):
    for name, array in {"X_train": square[0], "y_train": square[1], "y_test": square[1][::-1]}.items():
        np.save(tmp_path / name, array)
    assert_whole(load_faces(tmp_path / "X_train.npy"), square)


def test_the_size_may_be_among_the_variables(tmp_path, sample):
    savemat(tmp_path / "set.mat", {"faces": columns(sample.images), "m": 80, "n": 96})
    assert_array_equal(load_faces(tmp_path / "set.mat").images, sample.images)


def test_faces_of_unit_length_get_their_contrast_back(tmp_path, sample):
    np.savez(tmp_path / "set.npz", fea=sample.images / np.linalg.norm(sample.images, axis=(1, 2), keepdims=True))
    assert load_faces(tmp_path / "set.npz").images.std() > 0.7 * sample.images.std()


@pytest.mark.parametrize("form", ["pandas", "label first", "no header", "strings"])
def test_tables_of_pixels(tmp_path, square, form):
    faces = square[0][:, ::2, ::2]
    rows, path = faces.reshape(72, -1), tmp_path / "faces.csv"
    if form == "pandas":
        pd.DataFrame(rows).assign(target=square[1]).to_csv(path)
    elif form == "strings":
        pd.DataFrame({"who": square[1], "pixels": [" ".join(map(str, row)) for row in rows]}).to_csv(path, index=False)
    else:
        frame = pd.DataFrame(np.c_[square[1], rows], columns=["label", *(f"pixel{n}" for n in range(1600))])
        frame.to_csv(path, index=False, header=form != "no header")
    assert_whole(load_faces(path), (faces, square[1]))


def test_what_is_refused_says_why(tmp_path, square):
    faces, people = square
    np.savez(tmp_path / "two.npz", faces=faces, a=people, b=people % 2)
    np.savez(tmp_path / "short.npz", faces=faces, labels=people[:-1])
    np.savez(tmp_path / "strips.npz", faces=faces.reshape(72, 2, 3200)[..., :3197])
    (tmp_path / "octave.mat").write_text("# Created by Octave 6.1.0\n# name: X\n# type: matrix\n")
    (tmp_path / "page.npz").write_text("<!DOCTYPE html>")
    for name, words in [
        ("two.npz", "could be in any of the arrays a, b.*--labels"),
        ("short.npz", "71 values, but there are 72 faces"),
        ("strips.npz", "cannot hold faces|--size"),
        ("octave.mat", "Octave's own format"),
        ("page.npz", "web page"),
    ]:
        with pytest.raises(DataError, match=words):
            load_faces(tmp_path / name)
