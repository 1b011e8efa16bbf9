"""Getting a network when it is first needed, and running it with onnxruntime."""

import hashlib
import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from eigenfaces.arrays import FloatArray
from eigenfaces.errors import OutputError, ResourceError
from eigenfaces.storage.downloads import Download
from eigenfaces.storage.files import delete_stale_temporaries, replacing

_lock = threading.RLock()
_networks: dict[Path, "Network"] = {}
_sessions: dict[bytes, Any] = {}  # by the checksum of the network
_failures: dict[str, str] = {}  # by library, so that a failed import is not tried again


class DownloadError(ResourceError):
    """A network's file is not in the cache, and was not downloaded."""


class Network:
    """The network whose ONNX file has this `content`. It can be shared by threads and sent to a cluster's workers."""

    def __init__(self, content: bytes) -> None:
        self._content, self._checksum = content, hashlib.sha256(content).digest()

    def run(self, outputs: list[str], **inputs: FloatArray) -> list[FloatArray]:
        """The `outputs` with these names, for the named `inputs`."""
        return self.session().run(outputs, inputs)

    def session(self) -> Any:
        """onnxruntime's session for this network. Each process starts only one."""
        with _lock:
            if self._checksum not in _sessions:
                with _onnxruntime() as onnxruntime:
                    options = onnxruntime.SessionOptions()
                    options.intra_op_num_threads = 1  # Pictures are already spread over the cores.
                    options.log_severity_level = 3  # Errors only, or it would warn about every new picture size.
                    # This unpacks 8-bit weights once, instead of once for every picture.
                    options.add_session_config_entry("session.disable_quant_qdq", "1")
                    session = onnxruntime.InferenceSession(self._content, options, providers=["CPUExecutionProvider"])
                    _sessions[self._checksum] = session
            return _sessions[self._checksum]


def load_network(file: Download, prepare: Callable[[Path], bytes], download: bool) -> Network:
    """Load the network in `file`, after `prepare` has adapted it. With `download`, a missing file is downloaded.

    If the network is not available, the `ResourceError` says in one line why, and what to do.
    """
    with _lock:
        if file.path not in _networks:
            with _onnxruntime():  # Check this first, since the file is useless without it.
                pass
            if not file.is_cached():
                _fetch(file, download)
            network = Network(prepare(file.path))
            network.session()  # If the network cannot start, fail before any picture is read.
            _networks[file.path] = network
        return _networks[file.path]


def _fetch(file: Download, is_allowed: bool) -> None:
    manual_way = f"save {file.address} in {file.path.parent}."
    if not is_allowed:
        raise DownloadError(f"{file.name} has not been downloaded. To get it, {manual_way}")
    try:
        file.fetch()
    except OutputError as error:
        raise DownloadError(f"{error} To get it, set EIGENFACES_CACHE to a folder that you can write to.") from error
    except ResourceError as error:
        raise DownloadError(
            f"{error}. To get it, run this again when the server can be reached, or {manual_way}"
        ) from error


@contextmanager
def _onnxruntime() -> Iterator[Any]:
    """Import onnxruntime with its telemetry turned off. Any failure in the block becomes a `ResourceError`."""
    if "onnxruntime" in _failures:
        raise ResourceError(_failures["onnxruntime"])
    switch = "ORT_DISABLE_TELEMETRY"
    was_set = switch in os.environ
    os.environ.setdefault(switch, "1")  # It is read while the library starts.
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # On Windows, the environment variable has no effect.
        yield onnxruntime
    except Exception as error:  # A missing DLL or a clash of versions can raise anything.
        _failures["onnxruntime"] = _how_to_repair("onnxruntime", error)
        raise ResourceError(_failures["onnxruntime"]) from error
    finally:
        if not was_set:
            del os.environ[switch]


def _how_to_repair(library: str, error: Exception) -> str:
    """A one-line message about a `library` that failed with this `error`."""
    if isinstance(error, ModuleNotFoundError) and error.name == library:
        return (
            f"The neural networks need {library}, which is not installed. To get it, run "
            "`pip install onnxruntime onnx`. If pip finds no version, this Python is too new for it (3.13 works) or "
            "this system is not supported."
        )
    cause = " ".join(str(error).split()) or type(error).__name__
    needs = ", and install Microsoft's Visual C++ Redistributable" if os.name == "nt" else ""
    return (
        f"{library} does not work here ({cause}). To repair it, run `pip install --force-reinstall {library}`{needs}."
    )


def rewritten(path: Path, edit: Callable[[Any], None]) -> bytes:
    """The ONNX file at `path`, after `edit` has changed its graph.

    `onnx` takes most of a second to import, so the result is saved beside the file. It has a checksum of itself and of
    the module that defines `edit` and names the file's own checksum. A damaged or outdated copy is made again.
    """
    copy, source_code = path.with_suffix(".prepared"), inspect.getsource(sys.modules[edit.__module__]).encode()
    with suppress(OSError), copy.open("rb") as file:
        checksum, content = file.read(hashlib.sha256().digest_size), file.read()
        if checksum == hashlib.sha256(source_code + content).digest():
            return content
    try:
        import onnx
    except Exception as error:
        raise ResourceError(_how_to_repair("onnx", error)) from error
    model = onnx.load_from_string(path.read_bytes())
    edit(model.graph)
    content = model.SerializeToString()
    delete_stale_temporaries([copy])
    with suppress(OutputError), replacing(copy) as saved:  # A shared cache may be read-only.
        saved.write(hashlib.sha256(source_code + content).digest() + content)
    return content
