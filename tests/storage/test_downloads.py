"""Downloads, from servers that these tests start on this machine."""

import hashlib
import os
import select
import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from eigenfaces import running
from eigenfaces.errors import ResourceError
from eigenfaces.networks.pretrained import SFACE_WEIGHTS, YUNET_WEIGHTS
from eigenfaces.samples import fetching
from eigenfaces.storage import transfer
from eigenfaces.storage.downloads import Download

CONTENT = bytes(range(250))
FILE = Download("file", "http://127.0.0.1/file", hashlib.sha256(CONTENT).hexdigest())
SETTINGS = ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR", "HF_ENDPOINT"]
SETTINGS += [case(f"{kind}_proxy") for kind in ("http", "https", "all") for case in (str.lower, str.upper)]


class Handler(BaseHTTPRequestHandler):
    """Answers each request with the server's next reply, and repeats the last reply from then on."""

    def do_GET(self):
        replies, asked = self.server.replies, self.server.asked
        asked.append((self.path, self.headers["Range"]))
        with suppress(OSError):  # The client may have given up.
            replies[min(len(asked), len(replies)) - 1](self)

    do_CONNECT = do_GET

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def body(content=CONTENT, most=None, resumes=True, measured=True, then_stalls=False):
    """A reply with the file, or with at `most` so many bytes of it."""

    def reply(handler):
        start = int(handler.headers.get("Range", "bytes=0-")[6:-1]) if resumes else 0
        headers = {"Content-Length": len(content) - start} if measured else {}
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        handler.begin(206 if start else 200, headers)
        handler.wfile.write(content[start:][:most])
        if then_stalls:
            silence(handler)

    return reply


def status(code, **headers):
    return lambda handler: handler.begin(code, {name.replace("_", "-"): value for name, value in headers.items()})


def silence(handler):
    handler.server.finished.wait()


def hang_up(handler):
    handler.close_connection = True


def tunnel(handler):
    """A proxy's reply to CONNECT."""
    with socket.create_connection(("127.0.0.1", int(handler.path.rpartition(":")[2]))) as onward:
        handler.begin(200, {})
        other_end = {onward: handler.connection, handler.connection: onward}
        while piece := (ready := select.select(list(other_end), [], [])[0][0]).recv(2**16):
            other_end[ready].sendall(piece)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    for name in SETTINGS:
        monkeypatch.delenv(name, raising=False)
    (folder := tmp_path / "cache").mkdir()
    monkeypatch.setenv("EIGENFACES_CACHE", str(folder))
    return folder


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses between attempts. They take no time, and nothing else advances the downloader's clock."""
    taken = []
    monkeypatch.setattr(transfer, "sleep", taken.append)
    monkeypatch.setattr(transfer, "monotonic", lambda: sum(taken))
    return taken


@pytest.fixture
def serve(monkeypatch):
    """Start a server with these replies, and make it the mirror. With an `authority`, it uses HTTPS."""
    with ExitStack() as stack:

        def start(*replies, authority=None):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.replies, server.asked, server.finished = replies, [], threading.Event()
            server.url = f"{'https' if authority else 'http'}://127.0.0.1:{server.server_port}"
            if authority:
                authority.issue_cert("127.0.0.1").configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
                server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(server.finished.set)
            monkeypatch.setenv("EIGENFACES_MIRROR", server.url)
            return server

        yield start


def test_progress_is_shown_and_the_file_is_downloaded_once(serve):
    server, steps = serve(body(most=100)), []
    with running(progress=lambda *step: steps.append(step)):
        assert FILE.fetch().read_bytes() == CONTENT
    assert steps == sorted(steps) and len(steps) > 2 and steps[-1] == ("Downloading file", 250, 250)
    assert FILE.fetch().read_bytes() == CONTENT
    assert [part for _, part in server.asked] == [None, "bytes=100-", "bytes=200-"]


def test_a_download_has_the_mode_of_any_new_file(serve, cache):
    serve(body(measured=False))
    (cache / "usual").touch()
    assert FILE.fetch().stat().st_mode == (cache / "usual").stat().st_mode


@pytest.mark.parametrize(
    "replies",
    [
        *([status(code), body()] for code in (408, 429, 500, 502, 503, 504)),
        [status(503, Retry_After="soon"), body()],
        [hang_up, body()],
        [body(most=100), status(503), body()],
        [body(most=100), body(resumes=False)],
        [body(most=100), status(416), body()],
        [body(most=100, measured=False), body()],
        [body(CONTENT[::-1], most=100), body()],
        [body(most=10)],  # Every attempt gets further, so their number is not limited.
    ],
)
def test_a_passing_failure_is_overcome(serve, cache, replies):
    serve(*replies)
    assert FILE.fetch().read_bytes() == CONTENT and os.listdir(cache) == ["file"]


def test_a_stalled_download_resumes_through_a_redirect(serve, monkeypatch):
    monkeypatch.setattr(transfer, "_SILENT_SECONDS", 0.3)
    store = serve(silence, body(most=100, then_stalls=True), body())
    serve(status(302, Location=f"{store.url}/stored"))
    assert FILE.fetch().read_bytes() == CONTENT
    assert store.asked[-1] == ("/stored", "bytes=100-")


@pytest.mark.slow
def test_a_redirect_that_takes_six_seconds_is_waited_for(serve):
    def slow_redirect(handler):
        time.sleep(6)
        handler.begin(302, {"Location": "/stored"})

    server = serve(slow_redirect, body())
    assert FILE.fetch().read_bytes() == CONTENT and [path for path, _ in server.asked] == ["/file", "/stored"]


def test_retry_after_is_honoured_in_seconds_and_as_a_date(serve, pauses):
    serve(status(429, Retry_After=7), status(503, Retry_After=formatdate(time.time() + 60, usegmt=True)), body())
    assert FILE.fetch().read_bytes() == CONTENT
    assert pauses[0] == 7 and 8 < pauses[1] <= 60


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        (status(404), "HTTP error 404", 1),
        (status(403), "HTTP error 403", 1),
        (status(503), "HTTP error 503", 6),
        (status(429, Retry_After=40), "pause of 40 s", 3),
        (status(429, Retry_After=3600), "pause of 3,600 s", 1),
        (status(302, Location="/file"), "redirects", 31),
        (body(CONTENT[::-1]), "checksum", 2),
        (body(most=100, resumes=False), "before the end of the file", 6),
    ],
)
def test_a_lasting_failure_gives_its_cause_and_leaves_nothing(serve, cache, pauses, reply, cause, requests):
    server = serve(reply)
    with pytest.raises(ResourceError, match=cause):
        FILE.fetch()
    assert len(server.asked) == requests and sum(pauses) <= 90 and not os.listdir(cache)


def test_a_server_that_stays_silent_is_given_up(serve, cache, monkeypatch):
    monkeypatch.setattr(transfer, "_SILENT_SECONDS", 0.05)
    serve(body(most=100, then_stalls=True), silence)
    with pytest.raises(ResourceError, match="no answer"):
        FILE.fetch()
    assert not os.listdir(cache)


def test_a_refused_connection_is_reported_at_once(cache, pauses):
    with pytest.raises(ResourceError, match="no connection to the server"):
        FILE.fetch()  # In all tests, the mirror is a local port that refuses connections.
    assert sum(pauses) <= 1 and not os.listdir(cache)


def test_an_unknown_host_is_reported_at_once(pauses, monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(ResourceError, match=r"\(no connection to the server: Name or service not known\)"):
        FILE.fetch()
    assert sum(pauses) <= 1


def test_a_look_up_that_hangs_is_given_up(cache, monkeypatch):
    monkeypatch.setattr(transfer, "_ANSWER_SECONDS", 0.1)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: time.sleep(600))
    with pytest.raises(ResourceError, match="no answer"):
        FILE.fetch()
    assert not os.listdir(cache)


@pytest.mark.parametrize("mirror", ["not an address", "http://", "http://127.0.0.1:port"])
def test_a_malformed_mirror_is_a_plain_error(monkeypatch, pauses, mirror):
    monkeypatch.setenv("EIGENFACES_MIRROR", mirror)
    with pytest.raises(ResourceError, match="could not be downloaded"):
        FILE.fetch()
    assert not pauses


def test_hf_endpoint_moves_the_networks_only_and_the_mirror_comes_first(serve, monkeypatch):
    hub = serve(body())
    monkeypatch.setenv("HF_ENDPOINT", f"{hub.url}/hub/")
    assert YUNET_WEIGHTS.address == f"{hub.url}/{YUNET_WEIGHTS.name}"
    monkeypatch.delenv("EIGENFACES_MIRROR")
    assert fetching.FILES["lfw"].address == fetching.FILES["lfw"].url
    for network in (YUNET_WEIGHTS, SFACE_WEIGHTS):
        assert network.address.startswith(f"{hub.url}/hub/opencv/")
        assert network._replace(sha256=FILE.sha256).fetch().read_bytes() == CONTENT
    assert hub.asked[-1][0] == f"/hub/opencv/face_recognition_sface/resolve/main/{SFACE_WEIGHTS.name}"


@pytest.fixture
def authority(tmp_path):
    """A certificate authority that nobody trusts yet. Its certificate is in `authority.pem`."""
    if os.name == "nt":
        pytest.importorskip("trustme", reason="Wine 8 lacks a DLL that trustme needs", exc_type=ImportError)
    import trustme

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    return authority


@pytest.mark.parametrize("setting", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_certificate_is_trusted_only_if_a_setting_names_it(serve, authority, tmp_path, monkeypatch, pauses, setting):
    serve(body(), authority=authority)
    with pytest.raises(ResourceError, match="certificate is not trusted"):
        FILE.fetch()
    monkeypatch.setenv(setting, str(tmp_path / "authority.pem"))
    assert FILE.fetch().read_bytes() == CONTENT and not pauses


def test_the_certificate_settings_reach_the_context_that_macos_uses(serve, authority, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "sys", SimpleNamespace(platform="darwin"))
    serve(body(), authority=authority)
    with pytest.raises(ResourceError, match="certificate is not trusted"):
        FILE.fetch()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    assert FILE.fetch().read_bytes() == CONTENT


def test_a_missing_certificate_file_is_named(serve, authority, tmp_path, monkeypatch):
    serve(body(), authority=authority)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "absent.pem"))
    with pytest.raises(ResourceError, match=r"absent\.pem"):
        FILE.fetch()


def test_https_proxy_and_no_proxy(serve, authority, tmp_path, monkeypatch):
    proxy, server = serve(tunnel), serve(body(), authority=authority)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    for exempt, through_the_proxy in (("127.0.0.1", []), ("", [(f"127.0.0.1:{server.server_port}", None)])):
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.setenv("NO_PROXY", exempt)
        assert FILE.fetch().read_bytes() == CONTENT and proxy.asked == through_the_proxy
        FILE.path.unlink()
