"""PCA of large data: choosing the fastest solver, and running it in blocks or by iteration.

The sizes at which one way becomes faster than another were measured with `scripts/benchmark_pca.py grid`.
"""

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
from eigenfaces.pca.rounding import above_noise, clean_covariance, clean_gram, rounding_noise

_SMALL_VALUES = 2**24  # A centred copy of up to this many numbers is cheap.
_SMALL_SIDE = 500  # Finding all eigenvectors of a matrix with up to this many rows is fast.
SQUARE_BYTES = 2**29  # A larger Gram or covariance matrix is not formed if iteration can be used instead.
_FIRST_TRY = 64  # The number of components that is tried first when a share of the variance is wanted.


def choose_solver(rows: Rows) -> str:
    """The name of the best solver for the (m, n) `rows`. Usually it is the one with the smaller square matrix."""
    m, n = rows.shape
    if min(m, n) <= 32 and (m * n <= 10_000 or (n <= 32 and in_memory(rows) and _has_mixed_units(rows))):
        return "svd"  # The SVD is cheap at this size, and the other solvers can lose a feature with tiny units.
    return "gram" if m < n and (has_columns(rows) or 4 * m * n <= COPY_BYTES) else "covariance"


def is_small(rows: Rows, count: int) -> bool:
    """Whether the (m, n) `rows` are so small that blocks and iteration would not find `count` components faster."""
    m, n = rows.shape
    is_cheap_to_copy = m * n <= (_SMALL_VALUES if m < n else _SMALL_VALUES // 16)
    is_quick_to_solve = min(m, n) <= _SMALL_SIDE or not iteration_pays(min(m, n), count)
    return in_memory(rows) and is_cheap_to_copy and is_quick_to_solve


def memory_needed(m: int, n: int, wanted: int | float, itemsize: int = 4, size: int = 0) -> float:
    """Estimate the bytes needed for `wanted` components of (m, n) data, with a square matrix of `size` rows."""
    size = size or min(m, n)
    count = min(wanted, size) if isinstance(wanted, int) else size // 8
    if iteration_pays(size, count):
        square = 2.0 * size**2 * itemsize
        solving = (square if square <= 2 * SQUARE_BYTES else 0) + 8.0 * count * (size * itemsize + 200 * count)
    else:
        solving = size**2 * (itemsize + 32.0)  # LAPACK's copy, result and work space, in float64
    return solving + 2.0 * count * n * itemsize + min(m * n * itemsize, COPY_BYTES)


def should_iterate(blocks: Blocks, size: int, wanted: int | float) -> bool:
    """Whether to multiply vectors by the data repeatedly, instead of forming the (size, size) matrix.

    Raises `ResourceError` if there is too little memory for `wanted` components either way.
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
    # Each vector takes 4mn operations. Forming the matrix takes size·mn operations, which run about twice as fast.
    return isinstance(wanted, int) and in_memory(blocks.rows) and size > 9 * expected_basis(count)


def _has_mixed_units(rows: Rows) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        spreads = np.asarray(rows[:: max(1, rows.shape[0] // 32)], np.float64).std(axis=0)
    return bool(((spreads > 0) & (spreads < 1e-3 * spreads.max())).any())


def decompose_in_blocks(rows: Rows, solver: str, count: int, share: float | None, divisor: int | None) -> Decomposition:
    """Find up to `count` components of the (m, n) `rows`, or fewer if they explain this `share` of the variance.

    With a `divisor`, which is m − ddof, each feature is first scaled to unit variance.
    """
    dtype = working_type(rows)
    # Uncentred data loses some precision. That matters more if weak components are wanted too.
    tolerable = 16 if count <= min(rows.shape) / 8 else 4
    origin, scale = choose_origin(rows, dtype, 0 if divisor else tolerable), None
    if divisor:
        spread = np.sqrt(Blocks(rows, dtype, origin).moments()[1] / divisor).astype(dtype)
        scale = np.where(spread > 0, spread, dtype.type(1))
    found = (_by_gram if solver == "gram" else _by_covariance)(Blocks(rows, dtype, origin, scale), count, share)
    mean = found.mean * (1 if scale is None else scale) + (0 if origin is None else origin)
    return found._replace(mean=mean.astype(dtype), scale=scale)


def _by_gram(A: Blocks, count: int, share: float | None) -> Decomposition:
    A = A.copied() if has_columns(A.rows) else Blocks(A.load(A.rows), A.dtype)
    m = A.shape[0]
    if should_iterate(A, m, share or count):
        total = float(A.moments()[1].sum())
        solve = partial(_iterate, A, lambda vectors: _without_mean(A.times_gram(_without_mean(vectors))), m)
        values, weights = _solve_for_enough(solve, count, share and share * total)
        noise = np.finfo(A.dtype).eps * values[0]
    else:
        gram = A.gram()
        total = float(gram.trace(dtype=np.float64))
        values, weights = _solve_for_enough(partial(quick_eigenpairs, gram), count, share and share * total)
        noise = rounding_noise(values, weights, gram.diagonal())
    real = above_noise(values, noise, m)
    # Weights that sum to zero cancel the small mean of A. An extra row of equal weights computes that mean.
    weights = _without_mean(weights[real]) / np.sqrt(values[real]).astype(A.dtype)[:, None]
    combined = A.combine(np.vstack([weights, np.full((1, m), 1 / m, A.dtype)]))
    return Decomposition(combined[-1].copy(), None, total, *clean_gram(values[real], combined[:-1]))


def _by_covariance(A: Blocks, count: int, share: float | None) -> Decomposition:
    if should_iterate(A, A.shape[1], share or count):
        A = A.copied()
        mean, diagonal = A.moments()
        solve = partial(_iterate, A, partial(A.times_scatter, mean), A.shape[1])
    else:
        mean, scatter = A.scatter()
        diagonal, solve = scatter.diagonal(), partial(quick_eigenpairs, scatter)
    total = float(diagonal.sum(dtype=np.float64))
    values, vectors = _solve_for_enough(solve, count, share and share * total)
    # Weak components can only be checked against centred data.
    centred, residual = (replace(A, origin=mean.astype(A.dtype)), 0 * mean) if A.origin is None else (A, mean)
    return Decomposition(mean, None, total, *clean_covariance(values, vectors, diagonal, centred, residual))


def _solve_for_enough(solve: Callable[[int], Eigenpairs], count: int, squares: float | None) -> Eigenpairs:
    """Solve for `count` eigenpairs, or for more and more until their eigenvalues add up to `squares`."""
    trying = _FIRST_TRY if squares else count
    while True:
        trying = count if count < 4 * expected_basis(trying) else trying
        values, vectors = solve(trying)
        if trying == count or values.sum() >= squares:
            return values, vectors
        trying *= 3


def _iterate(blocks: Blocks, product: Product, size: int, count: int) -> Eigenpairs:
    # If each pass must read or compute the data again, multiply many vectors at once to need fewer passes.
    vectors = block_size(count) if in_memory(blocks.rows) else count + 16
    if isinstance(blocks.rows, MappedRows):
        vectors = max(vectors, 64)
    return krylov_eigenpairs(product, size, count, blocks.dtype, vectors)


def _without_mean(vectors: FloatArray) -> FloatArray:
    return vectors - vectors.mean(axis=1, keepdims=True)
