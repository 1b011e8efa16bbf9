"""Which detector to use."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias

from eigenfaces.detection.cascade import Cascade
from eigenfaces.detection.yunet import YuNet
from eigenfaces.errors import ResourceError, require_choice, warn
from eigenfaces.networks.yunet import WEIGHTS, load_yunet

DETECTORS = ("auto", "yunet", "cascade")

Detector: TypeAlias = YuNet | Cascade

# The cache files and addresses for which YuNet has failed, so that a command waits and warns only once.
_failed: set[tuple[Path, str]] = set()
_held: ContextVar[list[ResourceError] | None] = ContextVar("held", default=None)


def choose_detector(name: str, download: bool = True) -> Detector:
    """The detector with this `name`.

    "auto" is YuNet if it is in the cache or, with `download`, can be downloaded. Otherwise it is the cascade, and a
    failed download gives a warning.
    """
    require_choice("detector", name, DETECTORS)
    if name == "cascade":
        return Cascade()
    attempt = WEIGHTS.path, WEIGHTS.address
    download = name == "yunet" or (download and attempt not in _failed)
    try:
        return YuNet(load_yunet(download))
    except ResourceError as error:
        if name == "yunet":
            raise ResourceError(f"{error} `--detector cascade` works without it.") from error
        if download:
            _failed.add(attempt)
            _report(error)
        return Cascade()


@contextmanager
def holding_failures() -> Iterator[list[ResourceError]]:
    """Give YuNet a new chance, and collect its failure in a list, so that the block can decide to stop.

    The warning about the cascade is given after the block, and only if the block raises no error.
    """
    failures: list[ResourceError] = []
    _failed.clear()
    token = _held.set(failures)
    try:
        yield failures
    except BaseException:
        _failed.clear()  # Nobody has been warned, so the next use of the cascade must not be silent.
        raise
    finally:
        _held.reset(token)
    for failure in failures:
        _report(failure)


def _report(failure: ResourceError) -> None:
    if (held := _held.get()) is None:
        warn(f"Faces are found with the cascade detector, which is slower and misses more than YuNet. {failure}")
    else:
        held.append(failure)
