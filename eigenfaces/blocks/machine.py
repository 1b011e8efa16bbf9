"""Staying within the cores and the memory that this process may use.

Python and psutil see the whole machine, so the limits of a Linux container are read from its control groups.
"""

import math
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.errors import ResourceError

GIB = 2**30
SPILL_BYTES = GIB  # `allocate` puts a larger array in a temporary file.
_NEVER_REFUSED = GIB // 4  # The free memory is not checked for a job that needs less.
_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# What versions 2 and 1 of control groups call the memory limit, the memory in use, and the file cache within it.
_MEMORY_NAMES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)

# BLAS, which multiplies NumPy's matrices, has one thread count for the whole process. So all limits on it are collected
# here. The lowest limit applies, and the original count is restored when the last limit is released.
_blas_lock = threading.RLock()
_blas_limits: dict[object, int] = {}
_blas_originals: dict[str, int] = {}


@cache
def cores() -> int:
    """The number of cores that this process can use."""
    affinity = getattr(os, "sched_getaffinity", None)  # Only Linux has it.
    counts = [len(affinity(0)) if affinity else os.cpu_count() or 1]
    for group in _own_groups("cpu"):
        with suppress(ValueError):  # No such files, or the quota is "max".
            quota, period = map(int, _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
            if quota > 0:
                counts.append(math.ceil(quota / period))
    return min(counts)


def available_memory() -> int:
    """The number of bytes that this process can still allocate."""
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
    """The folders of this process's control groups and of their parents, any of which may set a limit."""
    for line in _words(_MEMBERSHIP.parent, _MEMBERSHIP.name):
        resources, _, name = line.partition(":")[2].partition(":")
        if not resources or resource in resources.split(","):
            own = Path(name.lstrip("/"))
            yield from (_GROUPS / (resources and resource) / group for group in (own, *own.parents))


def _words(folder: Path, *names: str) -> list[str]:
    """The words in the files with these `names`. Missing files are skipped."""
    words: list[str] = []
    for name in names:
        with suppress(OSError):
            words += (folder / name).read_text("latin-1").split()
    return words


def require_memory(needed: float, job: str, advice: str) -> None:
    """Raise `ResourceError`, with the `advice`, if a `job` needs more bytes than are free."""
    if needed > _NEVER_REFUSED and needed > (available := available_memory()):
        raise ResourceError(
            f"{job} needs about {needed / GIB:,.1f} GiB of memory, "
            f"but only {available / GIB:,.1f} GiB is free. {advice}"
        )


def allocate(shape: tuple[int, ...], dtype: Any) -> Array:
    """An uninitialised array. A large one is mapped to a temporary file, which is deleted with the array."""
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


def hold_blas(threads: int) -> object:
    """Limit BLAS to this many `threads`, and return a key for `release_blas`."""
    with _blas_lock:
        _blas_limits[key := object()] = threads
        _apply_blas_limits()
    return key


def release_blas(*keys: object) -> None:
    """Remove the limits with these `keys`. A limit that was already removed is ignored."""
    with _blas_lock:
        for key in keys:
            _blas_limits.pop(key, None)
        _apply_blas_limits()


def _apply_blas_limits() -> None:
    controller = _blas_libraries(len(sys.modules))
    # threadpoolctl obeys only the first thread that sets a limit, until that thread leaves a `limit` block.
    # This block limits no library. It is here so that the next change may come from any thread.
    with controller.select(filepath=[]).limit():
        for library in controller.lib_controllers:
            original = _blas_originals.setdefault(library.filepath, library.num_threads)
            library.set_num_threads(min([original, *_blas_limits.values()]))
            if not _blas_limits and library.num_threads == original:
                del _blas_originals[library.filepath]


@lru_cache(1)
def _blas_libraries(modules: int) -> Any:
    """The loaded BLAS libraries. Finding them is slow, so it is repeated only when the number of `modules` changes."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
