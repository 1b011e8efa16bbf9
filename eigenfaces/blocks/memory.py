"""Staying within the machine's memory."""

import math
import shutil
import tempfile
from typing import Any

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.blocks.machine import available_memory
from eigenfaces.errors import ResourceError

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
