"""Choosing the cheapest route. The break-even points were read from `scripts/benchmark_pca.py grid`."""

import numpy as np

from eigenfaces.blocks import Rows, in_memory, require_memory
from eigenfaces.pca.tuning.blocks import COPY_BYTES, Blocks, has_columns
from eigenfaces.pca.tuning.lanczos import expected_basis, iteration_pays

_ORDINARY_VALUES = 2**24  # Up to here, a centred copy of the data costs nothing to speak of.
_ORDINARY_SIDE = 500
SQUARE_BYTES = 2**29
"""A Gram or covariance matrix larger than this is not formed if iterating over the data will do."""


def choose_solver(rows: Rows) -> str:
    """The name of the route that suits the (m, n) `rows`: the one with the smaller square matrix, as a rule."""
    m, n = rows.shape
    if min(m, n) <= 32 and (m * n <= 10_000 or (n <= 32 and in_memory(rows) and _has_mixed_units(rows))):
        return "svd"  # It costs little here, and squaring would lose a column whose units are tiny.
    return "gram" if m < n and (has_columns(rows) or 4 * m * n <= COPY_BYTES) else "covariance"


def is_ordinary(rows: Rows, count: int) -> bool:
    """Whether the textbook's way to `count` components of (m, n) `rows` costs about as little as any."""
    m, n = rows.shape
    is_small = m * n <= (_ORDINARY_VALUES if m < n else _ORDINARY_VALUES // 16)
    return is_small and in_memory(rows) and (min(m, n) <= _ORDINARY_SIDE or not iteration_pays(min(m, n), count))


def memory_needed(m: int, n: int, wanted: int | float, itemsize: int = 4, size: int = 0) -> float:
    """About how many bytes `wanted` components of (m, n) data take, if the square matrix has `size` rows."""
    size = size or min(m, n)
    count = min(wanted, size) if isinstance(wanted, int) else size // 8
    if iteration_pays(size, count):
        square = 2.0 * size**2 * itemsize
        solving = (square if square <= 2 * SQUARE_BYTES else 0) + 8.0 * count * (size * itemsize + 200 * count)
    else:
        solving = size**2 * (itemsize + 32.0)  # LAPACK's copy, result and work space, in float64
    return solving + 2.0 * count * n * itemsize + min(m * n * itemsize, COPY_BYTES)


def should_iterate(blocks: Blocks, size: int, wanted: int | float) -> bool:
    """Whether to multiply by the data again and again, instead of forming the (size, size) matrix.

    Raises if there is too little memory for `wanted` components either way.
    """
    m, n = blocks.shape
    require_memory(
        memory_needed(m, n, wanted, blocks.dtype.itemsize, size),
        f"PCA of {m:,} × {n:,} numbers",
        "Ask for fewer components, or use fewer features (a lower --size).",
    )
    count = wanted if isinstance(wanted, int) else 64
    if size**2 * blocks.dtype.itemsize > SQUARE_BYTES and iteration_pays(size, count):
        return True
    # Each vector costs 4mn operations. The matrix costs size·mn, and those run about twice as fast.
    return isinstance(wanted, int) and in_memory(blocks.rows) and size > 9 * expected_basis(count)


def _has_mixed_units(rows: Rows) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        spreads = np.asarray(rows[:: max(1, rows.shape[0] // 32)], np.float64).std(axis=0)
    return bool(((spreads > 0) & (spreads < 1e-3 * spreads.max())).any())
