import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenfaces.arrays import unit_rows
from eigenfaces.errors import ResourceError
from eigenfaces.networks.pretrained import CROP_SIZE, SFACE_WEIGHTS, SFace, _tidy
from eigenfaces.networks.running import rewritten
from eigenfaces.storage.downloads import Download

pytestmark = pytest.mark.unshared


@pytest.fixture(scope="module")
def crops(data):
    """Nine faces in RGB, which is no whole number of batches."""
    pictures = [cv2.imread(str(path)) for path in sorted(data.glob("unposed/*/*"))[::23]]
    return np.array([cv2.resize(picture, CROP_SIZE)[..., ::-1] for picture in pictures])


@pytest.fixture
def original(data, tmp_path):
    return tmp_path / os.path.basename(shutil.copy(data / "models" / SFACE_WEIGHTS.name, tmp_path))


def test_the_features_are_opencvs(data, crops, tmp_path):
    model = onnx.load(data / "models" / SFACE_WEIGHTS.name)
    del model.graph.input[1:]  # OpenCV too would ask for the weights.
    onnx.save(model, tmp_path / "sface.onnx")
    recogniser = cv2.FaceRecognizerSF.create(str(tmp_path / "sface.onnx"), "")
    theirs = np.concatenate([recogniser.feature(crop[..., ::-1].copy()).copy() for crop in crops])
    ours = SFace()(crops)
    assert (ours.shape, ours.dtype) == ((9, 128), np.float32)
    assert (unit_rows(ours) * unit_rows(theirs)).sum(axis=1).min() > 0.9999
    assert SFace()(crops[:0]).shape == (0, 128)


def test_threads_and_batches_change_nothing(crops):
    network = SFace()
    with ThreadPoolExecutor(3) as pool:
        assert_allclose(np.concatenate(list(pool.map(network, crops[:, None]))), network(crops), atol=1e-4)


def test_a_worker_needs_neither_the_cache_nor_onnx(crops, tmp_path):
    program = "import pickle, sys; sys.modules['onnx'] = None; network, crops = pickle.load(sys.stdin.buffer);"
    program += "pickle.dump(network(crops), sys.stdout.buffer)"
    answer = subprocess.check_output(
        [sys.executable, "-c", program],
        input=pickle.dumps((SFace(), crops)),
        env=os.environ | {"EIGENFACES_CACHE": str(tmp_path)},
    )
    assert_array_equal(pickle.loads(answer), SFace()(crops))


def test_the_prepared_copy_is_used_unless_it_is_damaged_or_stale(original, monkeypatch):
    right, copy = rewritten(original, _tidy), original.with_suffix(".prepared")
    kept = copy.read_bytes()
    for damaged in (b"", kept[:-1], kept[:5_000_000] + bytes(64) + kept[5_000_064:]):
        copy.write_bytes(damaged)
        assert rewritten(original, _tidy) == right and copy.read_bytes() == kept
    assert rewritten(original, lambda graph: None) != right
    assert rewritten(original, _tidy) == right
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert rewritten(original, _tidy) == right
    copy.unlink()
    with pytest.raises(ResourceError, match=r"pip install .* onnx`"):
        rewritten(original, _tidy)


def test_a_read_only_cache_works(original, crops, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    expected = SFace()(crops)
    monkeypatch.setenv("EIGENFACES_CACHE", str(original.parent))
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)  # A folder's mode would not stop an administrator.
        assert_array_equal(SFace()(crops), expected)
    assert os.listdir(original.parent) == [SFACE_WEIGHTS.name]


def test_a_failed_download_is_tried_again_when_it_is_allowed(data, tmp_path, monkeypatch):
    attempts, fetch = [], Download.fetch
    monkeypatch.setenv("EIGENFACES_CACHE", str(tmp_path))
    monkeypatch.setattr(Download, "fetch", lambda *arguments: attempts.append(1) or fetch(*arguments))
    for download, count in ((False, 0), (True, 1), (True, 2)):
        with pytest.raises(ResourceError) as failure:
            SFace(download)
        assert f"save {SFACE_WEIGHTS.address} in {tmp_path}" in str(failure.value) and len(attempts) == count
    shutil.copy(data / "models" / SFACE_WEIGHTS.name, tmp_path)
    assert SFace()(np.zeros((1, 112, 112, 3), np.uint8)).shape == (1, 128)
