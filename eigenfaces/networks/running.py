"""Getting a network when it is first needed, and running it with onnxruntime."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eigenfaces.arrays import FloatArray
from eigenfaces.errors import EigenfacesError, ResourceError
from eigenfaces.storage.downloads import Download

_SILENT_SECONDS = 5  # Nobody should wait longer than this to learn that they are offline.

_lock = threading.RLock()
_networks: dict[Path, "Network"] = {}
_sessions: dict[bytes, Any] = {}  # by the checksum of the network
_failures: dict[object, str] = {}  # what has gone wrong in this process, and would go wrong again


class Network:
    """The network whose ONNX file has this `content`. Threads may share it, and a cluster's workers can be sent it."""

    def __init__(self, content: bytes) -> None:
        self._content, self._checksum = content, hashlib.sha256(content).digest()

    def run(self, outputs: list[str], **inputs: FloatArray) -> list[FloatArray]:
        """The `outputs` with these names, for the named `inputs`."""
        return self.session().run(outputs, inputs)

    def session(self) -> Any:
        """onnxruntime's session, of which each process starts one."""
        with _lock:
            if self._checksum not in _sessions:
                with _onnxruntime() as onnxruntime:
                    options = onnxruntime.SessionOptions()
                    options.intra_op_num_threads = 1  # Each of our threads has pictures of its own.
                    options.log_severity_level = 3  # Errors only; it would remark on every output of another size.
                    # Weights that are stored in 8 bits are then unpacked once, and not for every picture.
                    options.add_session_config_entry("session.disable_quant_qdq", "1")
                    session = onnxruntime.InferenceSession(self._content, options, providers=["CPUExecutionProvider"])
                    _sessions[self._checksum] = session
            return _sessions[self._checksum]


def load_network(file: Download, prepare: Callable[[Path], bytes], download: bool) -> Network:
    """The network that `prepare` makes of `file`, which is in the cache or, with `download`, is fetched.

    If it cannot be had, the `ResourceError` gives the cause and the way out, on one line.
    """
    with _lock:
        if file.path not in _networks:
            with _onnxruntime():  # Without it, a download would be in vain.
                pass
            if not file.is_cached():
                _fetch(file, download)
            network = Network(prepare(file.path))
            network.session()  # Fail now, while the caller can still do without it.
            _networks[file.path] = network
        return _networks[file.path]


def _fetch(file: Download, is_allowed: bool) -> None:
    attempt = file.path, file.address
    if is_allowed and attempt not in _failures:
        try:
            file.fetch(_SILENT_SECONDS)
            return
        except EigenfacesError as error:
            _failures[attempt] = str(error).rstrip(".")
    cause = _failures.get(attempt, f"{file.name} has not been downloaded")
    raise ResourceError(f"{cause}. To get it, run this again online, or save {file.address} in {file.path.parent}.")


@contextmanager
def _onnxruntime() -> Iterator[Any]:
    """The library, with its reports to its makers turned off. Any failure in the block is a `ResourceError`."""
    if "onnxruntime" in _failures:
        raise ResourceError(_failures["onnxruntime"])
    switch = "ORT_DISABLE_TELEMETRY"
    was_set = switch in os.environ
    os.environ.setdefault(switch, "1")  # It is read while the library starts.
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # On Windows, only this counts.
        yield onnxruntime
    except Exception as error:  # A missing DLL or a clash of versions can raise anything.
        _failures["onnxruntime"] = how_to_repair("onnxruntime", error)
        raise ResourceError(_failures["onnxruntime"]) from error
    finally:
        if not was_set:
            del os.environ[switch]


def how_to_repair(library: str, error: Exception) -> str:
    """One line on a `library` that failed with this `error`."""
    cause = " ".join(str(error).split()) or type(error).__name__
    needs = ", and install Microsoft's Visual C++ Redistributable" if os.name == "nt" else ""
    return f"{library} does not work here ({cause}). To get it, run `pip install --force-reinstall {library}`{needs}."
