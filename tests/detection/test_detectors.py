import cmath
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image

from eigenfaces import load_faces
from eigenfaces.detection.geometry import Pose, cut
from eigenfaces.detection.yunet import LANDMARKS, YuNet, pose_of
from eigenfaces.networks.pretrained import YUNET_WEIGHTS, load_yunet

pytestmark = pytest.mark.unshared


@pytest.fixture
def photograph(data):
    return data / "gt/s01/01.jpg"


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENFACES_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(data, monkeypatch):
    """A local server of YuNet's file, and the paths that it was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=data / "models")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("EIGENFACES_MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield asked
        server.shutdown()


@pytest.mark.parametrize("size", [(640, 480), (320, 224), (192, 160)])
def test_yunets_outputs_are_read_as_opencv_reads_them(data, photograph, size):
    pixels = cv2.resize(cv2.imread(str(photograph)), size)
    [theirs] = cv2.FaceDetectorYN.create(str(data / "models" / YUNET_WEIGHTS.name), "", size, 0.8).detect(pixels)[1]
    cells = YuNet(load_yunet()).cells(pixels[..., ::-1])
    assert cells.scores.max() == pytest.approx(theirs[-1], abs=1e-4)
    assert_allclose(cells.landmarks[cells.scores.argmax()], theirs[4:14].copy().view(np.complex64), atol=0.01)


POINTS = st.complex_numbers(max_magnitude=150)
AXES = st.builds(cmath.rect, st.floats(10, 300), st.floats(-3, 3))


@given(POINTS, AXES)
def test_landmarks_give_back_their_pose(centre, axis):
    found = pose_of(centre + axis * LANDMARKS)
    assert (found.centre, found.axis) == pytest.approx((centre, axis), abs=1e-9)


@given(POINTS, AXES)
def test_a_cut_is_opencvs_warp(offset, axis):
    y, x = np.mgrid[:240, :320]
    smooth = (128 + 60 * np.sin(x / 40) + 60 * np.cos(y / 30)).astype(np.uint8)
    pose, framing = Pose(160 + 120j + offset, axis), Pose(20 + 25j, 50)
    origin = Pose(0.5 + 0.5j, 1).carried(framing, pose).shifted(-0.5 - 0.5j)  # OpenCV counts from pixel centres.
    turn, shift = origin.axis, origin.centre
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    expected = cv2.warpAffine(smooth, matrix, (40, 48), flags=cv2.WARP_INVERSE_MAP | 1, borderMode=cv2.BORDER_REPLICATE)
    assert_allclose(cut(Image.fromarray(smooth), pose, (40, 48), framing), expected, atol=1.5 + 3 * abs(turn))


def test_yunet_is_downloaded_once(empty_cache, server, photograph):
    assert len(load_faces([photograph] * 20)) == 20 and len(load_faces(photograph)) == 1
    assert server == [f"/{YUNET_WEIGHTS.name}"] and os.listdir(empty_cache) == [YUNET_WEIGHTS.name]


def test_a_damaged_copy_is_replaced(empty_cache, server, photograph):
    empty_cache.mkdir()
    (empty_cache / YUNET_WEIGHTS.name).write_text("half")
    load_faces(photograph, detector="yunet")
    assert YUNET_WEIGHTS.is_cached()


def test_crops_and_the_demo_never_ask_for_it(empty_cache, server, data, cli, tmp_path):
    model, odd_one = tmp_path / "m.npz", data / "yaleb/yaleB12/yaleB12_P00_Ambient.pgm"
    assert len(load_faces([*sorted(odd_one.parent.glob("*E+00.pgm")), odd_one]).images[0]) == 192
    cli("train", data / "orl-train.csv", "-o", model)
    cli(
        "identify",
        model,
        data / "orl/s1",
        data / "lfw/faces/Aaron_Eckhart_0001.pgm",
        next(odd_one.parent.glob("*0.pgm")),
    )
    cli("demo", "-o", tmp_path / "demo")
    assert not server


def test_offline_the_cascade_takes_over_with_one_line(empty_cache, data, cli, tmp_path):
    result = cli("train", data / "gt/s02", "-o", tmp_path / "m.npz", "--method", "gabor")
    [line] = result.stderr.splitlines()
    assert "cascade" in line and str(empty_cache) in line and "from 15 photographs" in result.stdout
    assert not cli("identify", tmp_path / "m.npz", data / "gt/s01/02.jpg", "--detector", "cascade").stderr
    refusal = cli("identify", tmp_path / "m.npz", data / "gt/s01/02.jpg", "--detector", "yunet", status=1).stderr
    assert "could not be downloaded" in refusal


@pytest.mark.parametrize("failure", ["ImportError('DLL load failed')", "SystemError('two\\nlines')"])
def test_without_onnxruntime_the_cascade_takes_over_with_one_line(photograph, tmp_path, failure):
    (tmp_path / "onnxruntime.py").write_text(f"print('imported'); raise {failure}")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    command = [sys.executable, "-m", "eigenfaces", "train", photograph.parent.with_name("s02")]
    command += ["--method", "gabor", "-o"]
    result = subprocess.run([*command, tmp_path / "a.npz"], env=environment, capture_output=True, text=True, check=True)
    [line] = result.stderr.splitlines()
    assert "cascade" in line and "pip install" in line and result.stdout.count("imported") == 1
    command += [tmp_path / "b.npz", "--detector", "yunet"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1 and "onnxruntime does not work" in result.stderr and "Traceback" not in result.stderr


def test_onnxruntime_reports_to_nobody(photograph, tmp_path):
    """With telemetry on, it writes a device number and a queue of events into the home folder."""
    program = f"import os, eigenfaces; eigenfaces.load_faces({str(photograph)!r});"
    program += "print('ORT_DISABLE_TELEMETRY' in os.environ)"
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "ORT_", "CI"))}
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=environment | {"HOME": str(tmp_path)}).strip()
        == b"False"
    )
    assert not list(Path(tmp_path).rglob("*"))
