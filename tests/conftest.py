import base64
import csv
import io
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from threadpoolctl import ThreadpoolController

from eigenfaces import FaceModel, load_faces, sample_faces
from eigenfaces.blocks.machine import cores
from eigenfaces.cli import main
from eigenfaces.samples.fetching import write_sample

pytest_plugins = ["tests.sharing"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """The whole suite runs in a process for each core. For chosen files, that would cost more than it saves."""
    return 0 if config.option.file_or_dir else cores()


def pytest_configure(config):
    if config.option.numprocesses:  # The processes fill the cores, so further threads would only wait for each other.
        os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"data", "browser", "firefox", "cluster", "words_of"} & set(getattr(item, "fixturenames", ())):
            item.add_marker("slow")
        if os.name == "nt" and (posix := item.get_closest_marker("posix")):
            item.add_marker(pytest.mark.skip(posix.args[0]))


@pytest.fixture(scope="session", autouse=True)
def no_public_host(tmp_path_factory):
    """Downloads go to a local port that refuses them, and the cache holds YuNet if the real data does."""
    cache = tmp_path_factory.mktemp("cache")
    if "EIGENFACES_DATA" in os.environ:
        shutil.copytree(Path(os.environ["EIGENFACES_DATA"], "models"), cache, dirs_exist_ok=True)
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("EIGENFACES_CACHE", str(cache))
        patch.setenv("EIGENFACES_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="session")
def missing():
    """Call it when something that a test needs is absent: the test skips, except in CI, where it fails."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def data(missing):
    if not os.environ.get("EIGENFACES_DATA"):
        missing("needs the real face sets: set EIGENFACES_DATA (see datasets/README.md)")
    return Path(os.environ["EIGENFACES_DATA"])


@pytest.fixture(scope="session")
def orl(data):
    return load_faces(data / "orl-train.csv"), load_faces(data / "orl-test.csv")


@pytest.fixture(scope="session")
def orl_model(orl):
    return FaceModel.train(orl[0])


@pytest.fixture(scope="session")
def sample():
    return sample_faces(12, 6)


@pytest.fixture(scope="session")
def sample_model(sample):
    return FaceModel.train(sample.split("first:4")[0])


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """The current folder, with `faces/` (4 people, 4 pictures each) and `model.npz` trained on it."""
    monkeypatch.chdir(tmp_path)
    write_sample("faces", 4, 4, size=(40, 48))
    FaceModel.train("faces").save("model.npz")
    return tmp_path


@pytest.fixture
def two_blas_threads():
    """BLAS starts with two threads, so that a test can tell whether a limit of one was set and lifted."""
    controller = ThreadpoolController().select(user_api="blas")
    originals = [library.num_threads for library in controller.lib_controllers]

    def use(counts):
        # Inside a `limit` block, other threads could not change the setting. So this one is left at once.
        with controller.select(filepath=[]).limit():
            for library, count in zip(controller.lib_controllers, counts, strict=True):
                library.set_num_threads(count)

    use([2] * len(originals))
    yield
    use(originals)


@pytest.fixture
def symlink():
    """Call it as `os.symlink`. On Windows, the test skips if the user lacks the right to make symbolic links."""

    def make(target, link):
        try:
            os.symlink(target, link, target_is_directory=Path(link).parent.joinpath(target).is_dir())
        except OSError:
            if os.name != "nt":
                raise
        if not os.path.islink(link):  # Wine reports success without making a link.
            pytest.skip("this user may not make symbolic links")

    return make


@pytest.fixture(scope="session")
def words_of(missing):
    """Split an `eigenfaces` command as a real shell does: "sh", "powershell", or else the usual one here.

    It gives the arguments that a program in the place of `eigenfaces` receives.
    """

    def split(command, shell="powershell" if os.name == "nt" else "sh"):
        name, arguments = command.split(" ", 1)
        assert name == "eigenfaces"
        script = f"'{sys.executable}' -c 'import json, sys; print(json.dumps(sys.argv[1:]))' {arguments}"
        if shell == "sh":
            call = ["sh", "-c", script]
        elif program := shutil.which("pwsh") or shutil.which("powershell"):
            encoded = base64.b64encode(f"& {script}".encode("utf-16-le")).decode()
            call = [program, "-NoProfile", "-NonInteractive", "-EncodedCommand", encoded]
        else:
            missing("needs PowerShell on the PATH")
        offline = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        return json.loads(subprocess.check_output(call, env=os.environ | offline))

    return split


@pytest.fixture
def cli():
    """Run a command, check its exit status, and parse what it printed in the format that it was asked for."""

    def run(*words, status=0):
        words = [str(word) for word in words]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "json" in words and result.stdout:
            result.data = json.loads(result.stdout)
        elif "csv" in words:
            result.data = list(csv.DictReader(io.StringIO(result.stdout)))
        return result

    return run
