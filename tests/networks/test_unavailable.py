"""What the commands do when a network cannot be downloaded or run. The method must never change unasked."""

import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from PIL import Image

from eigenfaces import EigenfacesWarning, FaceModel, audit, evaluate, group, load_faces
from eigenfaces.errors import ResourceError
from eigenfaces.model import pipeline
from eigenfaces.networks.pretrained import SFACE_WEIGHTS as SFACE
from eigenfaces.networks.pretrained import YUNET_WEIGHTS as YUNET
from eigenfaces.storage import transfer

COMMANDS = [["train", "-o", "new.npz"], ["group"], ["audit"], ["evaluate", "--split", "first:2"]]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache. The mirror refuses connections unless a test starts one, and pauses take no time."""
    (folder := tmp_path / "cache").mkdir()
    monkeypatch.setenv("EIGENFACES_CACHE", str(folder))
    monkeypatch.setattr(transfer, "sleep", lambda _: None)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def photos(data):
    for person in ("s01", "s02"):
        shutil.copytree(data / "gt" / person, f"photos/{person}", ignore=shutil.ignore_patterns("1*", "0[4-9]*"))
    return "photos"


@pytest.fixture
def busy(data, monkeypatch):
    """A mirror of both networks. The dictionary says how many more requests for each file get the status 503."""
    refusals = {}

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if refusals.get(name := self.path[1:]):
                refusals[name] -= 1
                self.send_error(503)
            else:
                super().do_GET()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=data / "models")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("EIGENFACES_MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield refusals
        server.shutdown()


def test_a_busy_server_changes_nothing(photos, busy, cli):
    busy |= {YUNET.name: 2, SFACE.name: 2}
    assert not cli("train", photos, "-o", "new.npz").stderr and not any(busy.values())
    assert FaceModel.load("new.npz").info()["method"] == "sface" and YUNET.is_cached()


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[0])
def test_offline_one_line_names_both_files_and_its_advice_works(photos, cache, cli, command):
    result = cli(*command, photos, status=1)
    [line] = result.stderr.splitlines()
    assert all(part in line for part in (YUNET.address, SFACE.address, str(cache), "`--method gabor` works"))
    assert not result.stdout and not os.path.exists("new.npz")
    assert cli(*command, photos, "--method", "gabor").stderr.count("cascade detector") == 1


@pytest.mark.parametrize("method", ["auto", "sface"])
@pytest.mark.parametrize(("network", "advice"), [(SFACE, "--method gabor"), (YUNET, "--detector cascade")])
def test_one_missing_network_stops_training_before_it_reads(
    photos, data, cache, busy, cli, monkeypatch, network, advice, method
):
    shutil.copy(data / "models" / (YUNET if network == SFACE else SFACE).name, cache)
    busy[network.name] = 1000
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "read_faces", lambda *_: pytest.fail("The photographs were read."))
        [line] = cli("train", photos, "-o", "new.npz", "--method", method, status=1).stderr.splitlines()
    assert "HTTP error 503" in line and network.address in line and f"`{advice}` works" in line
    assert busy[network.name] == 1000 - 6  # one round of attempts
    cli("train", photos, "-o", "new.npz", *advice.split())


@pytest.mark.parametrize("function", [FaceModel.train, group, audit, partial(evaluate, split="first:2")])
def test_python_raises_too(photos, function):
    with pytest.raises(ResourceError, match="--method gabor"):
        function(photos)


def test_faces_that_are_already_loaded_do_not_change_the_method_either(photos):
    with pytest.warns(EigenfacesWarning, match="cascade detector"):
        faces = load_faces(photos)
    with pytest.raises(ResourceError, match="--method gabor"):
        FaceModel.train(faces)


def test_python_can_try_again_once_the_server_is_back(photos, busy):
    busy |= {YUNET.name: 6, SFACE.name: 6}
    for network in (YUNET, SFACE):
        with pytest.raises(ResourceError, match=f"{network.name} could not be downloaded"):
            FaceModel.train(photos)
    assert FaceModel.train(photos).info()["method"] == "sface"


def test_the_cascade_option_stays_offline_and_says_what_it_costs(photos, busy, cache, cli):
    warnings = cli("train", photos, "-o", "new.npz", "--detector", "cascade").stderr
    assert warnings.count("gabor is used in place of sface") == 1 and not os.listdir(cache)
    assert FaceModel.load("new.npz").info()["method"] == "gabor"


def test_large_cropped_faces_are_still_learnt_offline(data, cli):
    for path in data.glob("orl/s[12]/[1-3].pgm"):
        os.makedirs(f"large/{path.parent.name}", exist_ok=True)
        with Image.open(path) as face:
            face.resize((276, 336)).save(f"large/{path.parent.name}/{path.stem}.png")
    assert cli("train", "large", "-o", "new.npz").stderr.count("cascade detector") == 1
    assert FaceModel.load("new.npz").info()["method"] == "gabor"


def test_a_cache_that_cannot_be_written_is_named(photos, busy, cli, monkeypatch):
    monkeypatch.setenv("EIGENFACES_CACHE", os.path.join(photos, "s01", "01.jpg"))
    [line] = cli("train", photos, "-o", "new.npz", status=1).stderr.splitlines()
    assert "EIGENFACES_CACHE" in line and "--method gabor" in line


def without_onnxruntime(*commands):
    """Run the commands in one process that can import neither onnxruntime nor onnx, until one of them fails."""
    program = (
        "import sys; sys.modules.update(onnx=None, onnxruntime=None)\n"
        "from eigenfaces.cli import main\n"
        "for command in sys.argv[1:]:\n"
        "    try: main(command.split())\n"
        "    except SystemExit as end:\n"
        "        if end.code: raise\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, "-c", program, *commands], env=environment, capture_output=True, text=True)


def test_cropped_faces_need_no_onnxruntime(workspace):
    result = without_onnxruntime(
        "train faces -o new.npz",
        "evaluate faces --split first:2",
        "group faces",
        "audit faces",
        "reconstruct new.npz faces/synthetic-01 -o again",
        "identify new.npz faces -o answers.csv",
    )
    assert result.returncode == 0 and "onnx" not in result.stderr, result.stderr
    assert len((workspace / "answers.csv").read_text().splitlines()) == 17


def test_photographs_without_onnxruntime_stop_with_advice_that_works(photos):
    result = without_onnxruntime("train photos -o new.npz")
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "pip install onnxruntime" in line and "`--method gabor` works" in line
    result = without_onnxruntime("train photos -o new.npz --method gabor", "identify new.npz photos")
    assert result.returncode == 0 and "cascade detector" in result.stderr
    assert FaceModel.load("new.npz").people == ["s01", "s02"]
