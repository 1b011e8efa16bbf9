"""Names for the kinds of array that the package passes around, and a few small helpers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]
Grey: TypeAlias = NDArray[np.uint8]
"""Grey levels from 0 to 255: one (h, w) picture or an (m, h, w) stack."""

Size: TypeAlias = tuple[int, int]
"""Width, then height, as Pillow and the command line give them; an array's shape is the reverse."""

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # Pillow's weights for red, green and blue

_WORTH_SCIPY = 2**21  # values. SciPy adds them up faster, but for fewer its import takes longer than it saves.


def is_dask(value: object) -> bool:
    """Whether `value` is a Dask collection, found out without importing Dask."""
    return hasattr(value, "__dask_graph__")


def read_only(array: Array) -> Array:
    """A view of `array` through which it cannot be changed."""
    view = array.view()
    view.flags.writeable = False
    return view


def unit_rows(rows: FloatArray) -> FloatArray:
    """Scale (..., n) `rows` to unit length. A row of zeros stays as it is."""
    lengths = np.sqrt(np.vecdot(rows, rows))[..., None]
    return rows / np.where(lengths > 0, lengths, 1)


def brightness(face: Array) -> Array:
    """The (h, w) grey levels of an (h, w) or (h, w, 3) `face`."""
    return face @ _LUMA if face.ndim == 3 else face


def sums_by(groups: IntArray, vectors: FloatArray) -> FloatArray:
    """The (g, d) sums of the (m, d) `vectors` in each of the (m,) `groups`, which are numbered without gaps."""
    if vectors.size > _WORTH_SCIPY:
        from scipy.sparse import csr_array

        return csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups))))) @ vectors
    sums = np.zeros((groups.max(initial=-1) + 1, vectors.shape[1]), vectors.dtype)
    cells = groups[:, None] * sums.shape[1] + np.arange(sums.shape[1])
    np.add.at(sums.ravel(), cells.ravel(), vectors.ravel())  # This is much faster on flat arrays than on rows.
    return sums
