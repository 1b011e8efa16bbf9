"""Keeping BLAS, which multiplies numpy's matrices, off the cores that our own threads use.

Its number of threads is one setting for the whole process. So everybody who wants a limit registers it here.
The lowest limit holds, and the original setting returns when the last one is released.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

_lock = threading.RLock()
_limits: dict[object, int] = {}
_originals: dict[str, int] = {}


def hold(holder: object, threads: int) -> None:
    """Allow BLAS at most so many `threads` until `holder`, which is any key, is released."""
    with _lock:
        _limits[holder] = threads
        _apply()


def release(*holders: object) -> None:
    """Drop the limits of those `holders` that still have one."""
    with _lock:
        for holder in holders:
            _limits.pop(holder, None)
        _apply()


@contextmanager
def limited(threads: int) -> Iterator[None]:
    """Allow BLAS at most so many `threads` within the block."""
    hold(holder := object(), threads)
    try:
        yield
    finally:
        release(holder)


def _apply() -> None:
    controller = _controller(len(sys.modules))
    # threadpoolctl obeys only the first thread that sets a limit, until that thread leaves a `limit` block.
    # This block limits no library. It is here so that the next change may come from any thread.
    with controller.select(filepath=[]).limit():
        for library in controller.lib_controllers:
            original = _originals.setdefault(library.filepath, library.num_threads)
            library.set_num_threads(min([original, *_limits.values()]))
            if not _limits and library.num_threads == original:
                del _originals[library.filepath]


@lru_cache(1)
def _controller(modules: int) -> Any:
    """The loaded BLAS libraries. Finding them is slow, and a new one can only arrive with new `modules`."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
