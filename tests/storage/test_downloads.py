import hashlib
import os
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from eigenfaces import running
from eigenfaces.errors import ResourceError
from eigenfaces.storage.downloads import Download

CONTENT = bytes(range(250))
PATIENCE = 1  # second


def named(name):
    return Download(name, f"http://127.0.0.1/{name}", hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, and a local server that behaves as the name of the file says."""
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/absent":
                self.send_error(404)
                return
            self.send_response(200)
            if self.path != "/unmeasured":
                self.send_header("Content-Length", len(CONTENT))
            self.end_headers()
            content = {"/other": CONTENT[::-1], "/cut": CONTENT[:100], "/stalled": CONTENT[:100]}.get(
                self.path, CONTENT
            )
            for start in range(0, len(content), 10):
                self.wfile.write(content[start : start + 10])
                time.sleep(PATIENCE / 15 if self.path == "/slow" else 0)
            if self.path == "/stalled":
                finished.wait()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("EIGENFACES_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("EIGENFACES_CACHE", str(tmp_path))
        yield tmp_path
        finished.set()
        server.shutdown()


def test_a_slow_download_goes_on_and_shows_its_progress(cache):
    steps = []
    with running(progress=lambda *step: steps.append(step)):
        assert named("slow").fetch(PATIENCE).read_bytes() == CONTENT
    assert steps == sorted(steps) and len(steps) > 2 and steps[-1] == ("Downloading slow", 250, 250)


def test_a_download_has_the_mode_of_any_new_file(cache):
    (cache / "usual").touch()
    assert named("unmeasured").fetch(PATIENCE).stat().st_mode == (cache / "usual").stat().st_mode


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent", "HTTP Error 404"), ("other", "checksum"), ("cut", "100 of 250 bytes"), ("stalled", "no answer")],
)
def test_a_failure_gives_its_cause_and_leaves_nothing(cache, name, cause):
    with pytest.raises(ResourceError, match=cause):
        named(name).fetch(PATIENCE)
    assert not os.listdir(cache)


def test_a_look_up_that_hangs_is_given_up(cache, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: time.sleep(600))
    with pytest.raises(ResourceError, match="no answer"):
        named("any").fetch(0.1)
    assert not os.listdir(cache)
