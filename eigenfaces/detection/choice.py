"""Which detector to use, and getting YuNet's file when it is first needed."""

import threading
from concurrent.futures import Future
from typing import TypeAlias

from eigenfaces.detection.cascade import Cascade
from eigenfaces.detection.yunet import WEIGHTS, YuNet
from eigenfaces.errors import EigenfacesError, ResourceError, require_choice, warn

DETECTORS = ("auto", "yunet", "cascade")

Detector: TypeAlias = YuNet | Cascade

# Nobody should wait longer than this to learn that they are offline. The file takes a second or two on a slow line.
_SILENT_SECONDS = 3
_ALL_SECONDS = 6

_lock = threading.Lock()
_given_up: set[tuple[object, ...]] = set()  # each cache and address that has failed in this process


def choose_detector(name: str, download: bool = True) -> Detector:
    """The detector with this `name`. "auto" is YuNet if its file is cached or, with `download`, can be fetched."""
    require_choice("detector", name, DETECTORS)
    if name == "cascade":
        return Cascade()
    with _lock:
        if weights := WEIGHTS.cached():
            return YuNet(weights)
        attempt = WEIGHTS.path, WEIGHTS.address
        if name == "auto" and (not download or attempt in _given_up):
            return Cascade()
        try:
            return YuNet(_download())
        except EigenfacesError as error:
            cause = str(error).rstrip(".")
            way_out = f"run this again online, or save {WEIGHTS.address} in {WEIGHTS.path.parent}"
            if name == "yunet":
                raise ResourceError(
                    f"{cause}. To get it, {way_out}. `--detector cascade` needs no download."
                ) from error
            _given_up.add(attempt)
            warn(f"{cause}, so the slower and less accurate cascade finds the faces. To get YuNet, {way_out}.")
            return Cascade()


def _download() -> bytes:
    """YuNet's file. A thread fetches it, since looking up a host's name can hang for longer than any time-out."""
    outcome: Future[bytes] = Future()

    def fetch() -> None:
        try:
            outcome.set_result(WEIGHTS.fetch(_SILENT_SECONDS).read_bytes())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=fetch, daemon=True).start()
    try:
        return outcome.result(_ALL_SECONDS)
    except TimeoutError as error:
        raise ResourceError(f"{WEIGHTS.name} could not be downloaded in {_ALL_SECONDS} seconds") from error
