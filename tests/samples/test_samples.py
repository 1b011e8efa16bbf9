import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from eigenfaces import evaluate, fetch, load_faces, running, sample_faces
from eigenfaces.samples import fetching


@pytest.mark.unshared
def test_the_sample_is_seeded_and_a_person_does_not_depend_on_the_counts(sample):
    assert_array_equal(sample_faces(2, 3).images[3:], sample.images[6:9])
    assert not np.array_equal(sample_faces(1, 1, seed=1).images[0], sample.images[0])


@pytest.mark.slow
@pytest.mark.unshared
def test_the_sample_is_hard_enough_for_plain_eigenfaces(cli, tmp_path):
    assert "Synthetic" in cli("fetch", "sample", tmp_path).stdout
    faces = load_faces(tmp_path)
    assert_array_equal(faces.images, sample_faces().images)
    eigen, gabor = evaluate(faces, "first:5", method=["eigen", "gabor"])
    assert 0.6 < eigen.accuracy < 0.95 < gabor.accuracy


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server, and a function that publishes one of the files on it."""
    (served := tmp_path / "served").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("EIGENFACES_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("EIGENFACES_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")

        def publish(key, content):
            (served / fetching.FILES[key].url.rpartition("/")[2]).write_bytes(content)
            monkeypatch.setitem(
                fetching.FILES, key, fetching.FILES[key]._replace(sha256=hashlib.sha256(content).hexdigest())
            )

        yield server, served, publish
        server.shutdown()


def test_olivetti(mirror, cli, tmp_path):
    faces, packed, stages = sample_faces(3, 10, size=(64, 64)).images, io.BytesIO(), set()
    savemat(packed, {"faces": faces.transpose(2, 1, 0).reshape(4096, 30)})
    mirror[2]("olivetti", packed.getvalue())
    with running(progress=lambda stage, *_: stages.add(stage)):
        assert fetch("olivetti", tmp_path / "out") == 30
    assert "Downloading olivettifaces.mat" in stages
    assert "AT&T" in cli("fetch", "olivetti", tmp_path / "out").stdout
    loaded = load_faces(tmp_path / "out")
    assert_array_equal(loaded.images, faces)
    assert loaded.people == ["s1", "s2", "s3"]


def test_lfw_is_unpacked_safely(mirror, cli, tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name in ("lfw_funneled/Ann/Ann_0001.jpg", "lfw_funneled/../out.jpg", "lfw_funneled/a/../../../up.jpg"):
            archive.addfile(tarfile.TarInfo(name))
        link = tarfile.TarInfo("lfw_funneled/Ann/link.jpg")
        link.type, link.linkname = tarfile.SYMTYPE, "../../elsewhere"
        archive.addfile(link)
    mirror[2]("lfw", packed.getvalue())
    mirror[2]("pairs", b"10\t300\n")
    cli("fetch", "lfw", tmp_path / "deep/out")
    assert list(tmp_path.rglob("*.jpg")) == [tmp_path / "deep/out/Ann/Ann_0001.jpg"]
    assert (tmp_path / "deep/out/pairs.txt").read_bytes() == b"10\t300\n"


def test_a_wrong_checksum_and_no_network(mirror, cli, tmp_path):
    server, served, _ = mirror
    (served / fetching.FILES["olivetti"].url.rpartition("/")[2]).write_text("something else")
    assert "checksum" in cli("fetch", "olivetti", tmp_path / "out", status=1).stderr
    server.shutdown()
    server.server_close()
    assert "Check the network" in cli("fetch", "olivetti", tmp_path / "out", status=1).stderr
    assert not (tmp_path / "out").exists()
