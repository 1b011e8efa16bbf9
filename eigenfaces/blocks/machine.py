"""The cores and the memory that this process may use.

Python and psutil see the whole machine. A Linux container is held to less by its control groups.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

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
