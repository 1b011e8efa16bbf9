"""Staying within the cores and the memory that this process may use."""

import math
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.errors import ResourceError

_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# In versions 2 and 1 of control groups: the limit, the use, and the part of that which is only cached files.
_MEMORY_NAMES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


@cache
def cores() -> int:
    """How many cores this process can keep busy."""
    affinity = getattr(os, "sched_getaffinity", None)  # Only Linux has it.
    counts = [len(affinity(0)) if affinity else os.cpu_count() or 1]
    for group in _own_groups("cpu"):
        with suppress(ValueError):  # No such files, or the quota is "max".
            quota, period = map(int, _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
            if quota > 0:
                counts.append(math.ceil(quota / period))
    return min(counts)


def available_memory() -> int:
    """How many more bytes this process can take."""
    import psutil

    room = [int(psutil.virtual_memory().available)]
    for group in _own_groups("memory"):
        statistics = _words(group, "memory.stat")
        amounts = dict(zip(statistics[::2], statistics[1::2], strict=False))
        for limit_name, use_name, cache_name in _MEMORY_NAMES:
            with suppress(ValueError):  # No such files, or the limit is "max".
                limit, use = map(int, _words(group, limit_name, use_name))
                room.append(max(0, limit - use + int(amounts.get(cache_name, 0))))
    return min(room)


def _own_groups(resource: str) -> Iterator[Path]:
    """The folders of this process's groups and of the groups round them, any of which may set a limit."""
    for line in _words(_MEMBERSHIP.parent, _MEMBERSHIP.name):
        resources, _, name = line.partition(":")[2].partition(":")
        if not resources or resource in resources.split(","):
            own = Path(name.lstrip("/"))
            yield from (_GROUPS / (resources and resource) / group for group in (own, *own.parents))


def _words(folder: Path, *names: str) -> list[str]:
    """The words in those of the files that exist."""
    words: list[str] = []
    for name in names:
        with suppress(OSError):
            words += (folder / name).read_text("latin-1").split()
    return words


GIB = 2**30
SPILL_BYTES = GIB
_NEVER_REFUSED = GIB // 4


def require_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a `job` that needs more bytes than are free; `advice` says what to lower."""
    if needed > _NEVER_REFUSED and needed > (available := available_memory()):
        raise ResourceError(
            f"{job} needs about {needed / GIB:,.1f} GiB of memory, "
            f"but only {available / GIB:,.1f} GiB is free. {advice}"
        )


def allocate(shape: tuple[int, ...], dtype: Any) -> Array:
    """An empty array: in memory or, when large, mapped onto a private file that vanishes with it."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= SPILL_BYTES:
        return np.empty(shape, dtype)
    folder = tempfile.gettempdir()
    if size > shutil.disk_usage(folder).free:  # A full disk under a memory map would kill the process.
        raise ResourceError(
            f"This job needs {size / GIB:,.1f} GiB of temporary space, but {folder} does not have that much free. "
            "Lower --size, or set the environment variable TMPDIR to a folder on a larger disk."
        )
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)


_lock = threading.RLock()
_limits: dict[object, int] = {}
_originals: dict[str, int] = {}


def hold_blas(holder: object, threads: int) -> None:
    """Allow BLAS at most so many `threads` until `holder`, which is any key, is released."""
    with _lock:
        _limits[holder] = threads
        _apply()


def release_blas(*holders: object) -> None:
    """Drop the limits of those `holders` that still have one."""
    with _lock:
        for holder in holders:
            _limits.pop(holder, None)
        _apply()


@contextmanager
def blas_limit(threads: int) -> Iterator[None]:
    """Allow BLAS at most so many `threads` within the block."""
    hold_blas(holder := object(), threads)
    try:
        yield
    finally:
        release_blas(holder)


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
