import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from PIL import Image
from skimage.data import camera

from eigenfaces import FaceModel, load_faces, sample_faces
from eigenfaces.errors import DataError, OptionError
from eigenfaces.reconstruction.facemap import usual_contrast, window_distances
from eigenfaces.reconstruction.pixels import PixelSpace

SPACE = PixelSpace.fit(sample_faces(4, 4, size=(10, 12)).images, 5)


@given(st.integers(0, 999), st.integers(12, 30), st.integers(10, 30))
def test_the_map_is_the_error_of_each_windows_reconstruction(seed, height, width):
    picture = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    windows = sliding_window_view(picture, (12, 10)).reshape(-1, 12, 10)
    standard = (windows - windows.mean(axis=(1, 2), keepdims=True)) / windows.std(axis=(1, 2), keepdims=True)
    evened = SPACE.mean_face.mean() + usual_contrast(SPACE) * standard
    errors = np.sqrt(np.mean((SPACE.inverse_transform(SPACE.transform(evened)) - evened) ** 2, axis=(1, 2)))
    assert_allclose(window_distances(SPACE, picture).ravel(), errors, rtol=1e-3)


def test_the_nearest_window_is_on_a_pasted_face(orl, orl_model):
    picture = Image.fromarray(camera()[:300, 300:])
    picture.paste(Image.fromarray(orl[1].images[0]), (60, 150))
    assert orl_model.face_map(picture, window=92).box == pytest.approx((60, 150, 92, 112), abs=6)
    with pytest.raises(OptionError):
        orl_model.face_map(picture, window=0)
    with pytest.raises(DataError, match="too many positions"):
        orl_model.face_map(picture, window=1)


def test_the_nearest_window_is_mostly_the_face_in_new_peoples_photographs(data):
    model = FaceModel.train(load_faces(data / "gt-train.csv")[:91])
    paths, hits = sorted((data / "gt").glob("s*/1[05].jpg"))[26:], []
    for path, answer in zip(paths, model.identify(paths), strict=True):
        (left, top, width, height), face = model.face_map(path).box, answer.box
        hits.append(0 < left + width / 2 - face[0] < face[2] and 0 < top + height / 2 - face[1] < face[3])
    assert np.mean(hits) >= 0.7


def test_no_eigenfaces_give_the_mean_face_and_anything_can_be_redrawn(workspace, cli):
    Image.fromarray(camera()[256:]).save("tripod.png")
    model, options = FaceModel.load("model.npz"), ["model.npz", "tripod.png", "--format", "json", "-o", "out"]
    assert cli("reconstruct", *options).data[0]["status"] == "no_face"
    [row] = cli("reconstruct", *options, "--detect", "never", "-k", 0).data
    assert row["components"] == 0
    assert_allclose(np.asarray(Image.open(row["output"])), model.mean_face, atol=0.5)
    cli("plot", "model.npz", "reconstruction", "--probe", "tripod.png", "--detect", "never", "-o", "ladder.png")
    hole = np.indices((48, 40))[0] < 10
    assert np.isfinite(model.reconstruct(model.faces[0], 0, mask=hole * 255)).all()


def test_the_distance_separates_faces_from_objects(data, tmp_path):
    script = Path(__file__).parents[2] / "scripts/examples/faces_or_objects.py"
    printed = subprocess.check_output([sys.executable, script, data / "orl", data / "objects"], cwd=tmp_path, text=True)
    assert float(printed.split()[-1].rstrip("%")) >= 85
