"""The Gram and covariance routes for large data: a block at a time, and by iteration where that is quicker."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.blocks import MappedRows, Rows, in_memory, require_memory
from eigenfaces.pca.blockwise import COPY_BYTES, Blocks, choose_origin, has_columns, working_type
from eigenfaces.pca.eigen import Decomposition, Eigenpairs
from eigenfaces.pca.lanczos import (
    Product,
    block_size,
    expected_basis,
    iteration_pays,
    krylov_eigenpairs,
    quick_eigenpairs,
)
from eigenfaces.pca.rounding import are_real, mend_covariance, mend_gram, rounding_noise

_FIRST_TRY = 64  # components, when a share of the variance is wanted; each further try takes three times as many


def decompose_in_blocks(rows: Rows, solver: str, count: int, share: float | None, divisor: int | None) -> Decomposition:
    """As `decompose` does. With a `share`, it may stop once the components hold so much variance."""
    dtype = working_type(rows)
    # Leaving the mean in costs precision, of which weak components have less to spare than the leading ones.
    origin, scale = choose_origin(rows, dtype, 0 if divisor else 16 if count <= min(rows.shape) / 8 else 4), None
    if divisor:
        spread = np.sqrt(Blocks(rows, dtype, origin).moments()[1] / divisor).astype(dtype)
        scale = np.where(spread > 0, spread, dtype.type(1))
    found = (_by_gram if solver == "gram" else _by_covariance)(Blocks(rows, dtype, origin, scale), count, share)
    mean = found.mean * (1 if scale is None else scale) + (0 if origin is None else origin)
    return found._replace(mean=mean.astype(dtype), scale=scale)


def _by_gram(A: Blocks, count: int, share: float | None) -> Decomposition:
    A, m = (A if has_columns(A.rows) else Blocks(A.load(A.rows), A.dtype)).copied(), A.shape[0]
    if should_iterate(A, m, share or count):
        total = float(A.moments()[1].sum())
        solve = partial(_iterate, A, lambda vectors: _without_mean(A.times_gram(_without_mean(vectors))), m)
        values, weights = _enough(solve, count, share and share * total)
        noise = np.finfo(A.dtype).eps * values[0]
    else:
        total = float((gram := A.gram()).trace(dtype=np.float64))
        values, weights = _enough(partial(quick_eigenpairs, gram), count, share and share * total)
        noise = rounding_noise(values, weights, gram.diagonal())
    real = are_real(values, noise, m)
    # Weights that add up to zero cancel what is left of the mean. One more row of equal weights finds it.
    weights = _without_mean(weights[real]) / np.sqrt(values[real]).astype(A.dtype)[:, None]
    combined = A.combine(np.vstack([weights, np.full((1, m), 1 / m, A.dtype)]))
    return Decomposition(combined[-1].copy(), None, total, *mend_gram(values[real], combined[:-1]))


def _by_covariance(A: Blocks, count: int, share: float | None) -> Decomposition:
    if should_iterate(A, A.shape[1], share or count):
        mean, diagonal = (A := A.copied()).moments()
        solve = partial(_iterate, A, partial(A.times_scatter, mean), A.shape[1])
    else:
        mean, scatter = A.scatter()
        diagonal, solve = scatter.diagonal(), partial(quick_eigenpairs, scatter)
    total = float(diagonal.sum(dtype=np.float64))
    values, vectors = _enough(solve, count, share and share * total)
    exact, rest = (replace(A, origin=mean.astype(A.dtype)), 0 * mean) if A.origin is None else (A, mean)
    return Decomposition(mean, None, total, *mend_covariance(values, vectors, diagonal, exact, rest))


def _enough(solve: Callable[[int], Eigenpairs], count: int, squares: float | None) -> Eigenpairs:
    """`solve(count)` or, where a sum of `squares` is wanted, at least as many pairs as make it up."""
    trying = _FIRST_TRY if squares else count
    while True:
        trying = count if count < 4 * expected_basis(trying) else trying
        values, vectors = solve(trying)
        if trying == count or values.sum() >= squares:
            return values, vectors
        trying *= 3


def _iterate(blocks: Blocks, product: Product, size: int, count: int) -> Eigenpairs:
    # Where a pass means reading or computing the data again, many vectors at a time make for few passes.
    vectors = block_size(count) if in_memory(blocks.rows) else count + 16
    if isinstance(blocks.rows, MappedRows):
        vectors = max(vectors, 64)
    return krylov_eigenpairs(product, size, count, blocks.dtype, vectors)


def _without_mean(vectors: FloatArray) -> FloatArray:
    return vectors - vectors.mean(axis=1, keepdims=True)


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
