"""Three routes from centred data to its principal components. docs/mathematics.md says why they agree."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.blocks import MappedRows, Rows, in_memory, require_memory
from eigenfaces.pca.centred import COPY_BYTES, Centred, has_columns, require_finite
from eigenfaces.pca.eigen import Eigenpairs, Product, block_size, expected_basis, krylov_eigenpairs, leading_eigenpairs

SQUARE_BYTES = 2**29
"""A Gram or covariance matrix larger than this is not formed if iterating over the data will do."""

_LOWER_IT = "Ask for fewer components, or use fewer features (a lower --size)."


@dataclass(frozen=True)
class Decomposition:
    """Sums of squares are not yet divided by the number of samples. Null directions are left out."""

    offset: FloatArray  # (n,) what was left of the mean
    total: float  # the sum of squares in all directions
    squares: FloatArray  # (k,) the sum of squares along each component, largest first
    components: FloatArray  # (k, n) orthonormal rows


def choose_solver(rows: Rows) -> str:
    m, n = rows.shape
    if min(m, n) <= 32 and (m * n <= 10_000 or (n <= 32 and in_memory(rows) and _has_mixed_units(rows))):
        return "svd"  # Costs little here, and squaring would lose a column whose units are tiny.
    return "gram" if m < n and (has_columns(rows) or 4 * m * n <= COPY_BYTES) else "covariance"


def _has_mixed_units(rows: Rows) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        spreads = np.asarray(rows[:: max(1, rows.shape[0] // 32)], np.float64).std(axis=0)
    return bool(((spreads > 0) & (spreads < 1e-3 * spreads.max())).any())


def solve_svd(data: Centred, wanted: int | float) -> Decomposition:
    """The reference: the right singular vectors of A, found without squaring it."""
    m, n = data.shape
    require_memory(8 * (4 * m * n + 4 * min(m, n) ** 2), f"The SVD of {m:,} × {n:,} numbers", "Use solver='auto'.")
    matrix = data.load(data.rows).astype(np.float64, copy=False)
    offset = matrix.mean(axis=0)
    require_finite(offset)
    matrix = matrix - offset
    column_squares = np.einsum("ij,ij->j", matrix, matrix)
    require_finite(column_squares)
    triangle = np.linalg.qr(matrix, mode="r") if m > 2 * n else matrix  # Same vectors, less work.
    _, singular, components = np.linalg.svd(triangle, full_matrices=False)
    # A direction is null when rounding the input, or the SVD itself, could have made it.
    origin = np.zeros(n) if data.origin is None else data.origin / (1 if data.scale is None else data.scale)
    magnitudes = np.where(column_squares > 0, column_squares + m * np.square(origin, dtype=np.float64), 0)
    noise = 2 * np.finfo(data.dtype).eps * np.sqrt(components**2 @ magnitudes)
    real = singular > noise + 8 * np.finfo(np.float64).eps * singular[0]
    real[m - 1 :] = False
    return Decomposition(offset, column_squares.sum(), singular[real] ** 2, components[real].astype(data.dtype))


def solve_gram(data: Centred, wanted: int | float) -> Decomposition:
    """If u is an eigenvector of the (m, m) matrix AAᵀ, then uᵀA is a component, with the same eigenvalue."""
    m, _ = data.shape
    if not has_columns(data.rows):
        data = Centred(data.load(data.rows), data.dtype)
    data = data.copied()
    if _should_iterate(data, m, wanted):
        total = float(data.moments()[1].sum())

        def product(vectors: FloatArray) -> FloatArray:
            return _without_mean(data.times_gram(_without_mean(vectors)))

        values, weights = _leading(partial(_iterate, data, product, m), wanted, total, m)
        real = values > 4 * np.finfo(data.dtype).eps * values[0]
    else:
        gram = data.gram()
        total = float(gram.trace(dtype=np.float64))
        values, weights = _leading(partial(leading_eigenpairs, gram), wanted, total, m)
        real = values > 4 * _rounding_noise(values, weights, gram.diagonal())
    values, weights = values[real][: m - 1], _without_mean(weights[real][: m - 1])
    combined = data.combine(np.vstack([weights, np.full((1, m), 1 / m, data.dtype)]))
    components, offset = combined[:-1], combined[-1].copy()
    # |uᵀA|² is the eigenvalue again, from the data itself: it is more exact, and exposes false directions.
    squares = np.vecdot(components, components).astype(np.float64)
    order = np.argsort(-squares, kind="stable")
    order = order[squares[order] > values[order] / 2]
    if not np.array_equal(order, np.arange(len(squares))):
        squares, components = squares[order], components[order]
    components /= np.sqrt(squares).astype(data.dtype)[:, None]
    _straighten_weak(components, squares)
    return Decomposition(offset, total, squares, components)


def solve_covariance(data: Centred, wanted: int | float) -> Decomposition:
    """The components are the eigenvectors of the (n, n) matrix AᵀA."""
    m, n = data.shape
    if _should_iterate(data, n, wanted):
        data = data.copied()
        offset, diagonal = data.moments()
        solve = partial(_iterate, data, partial(data.times_scatter, offset), n)
    else:
        offset, scatter = data.scatter()
        diagonal = scatter.diagonal()
        solve = partial(leading_eigenpairs, scatter)
    total = float(diagonal.sum(dtype=np.float64))
    squares, components = _leading(solve, wanted, total, min(m, n))
    noise = _rounding_noise(squares, components, diagonal)
    real = squares > 4 * noise
    real[m - 1 :] = False
    if (weak := real & (squares < 256 * noise)).any():
        real[weak] = _borne_out(data, offset, squares[weak], components[weak])
    return Decomposition(offset, total, squares[real], components if real.all() else components[real])


def _borne_out(data: Centred, offset: FloatArray, squares: FloatArray, components: FloatArray) -> BoolArray:
    """Whether the data varies along weak directions. Rounding errors that all lean one way can fake one."""
    m = data.shape[0]
    if data.origin is None:
        data, offset = Centred(data.rows, data.dtype, offset.astype(data.dtype)), np.zeros_like(offset)
    seen = (data.load(data.rows[:: max(1, m // 64)]) @ components.T).var(axis=0) > squares / m / 4
    if not seen.all():  # A few rows settle nearly all of them; the rest need every row.
        rest = components[~seen]
        seen[~seen] = np.vecdot(data.times_scatter(offset, rest), rest) > squares[~seen] / 2
    return seen


SOLVERS: dict[str, Callable[[Centred, int | float], Decomposition]] = {
    "gram": solve_gram,
    "covariance": solve_covariance,
    "svd": solve_svd,
}


def fix_signs(components: FloatArray) -> FloatArray:
    """Flip each row of a (k, n) basis, in place, so that its largest entry is positive. Return the (k,) signs."""
    # An eigenvector's sign is arbitrary and differs between LAPACK builds.
    highest, lowest = components.max(axis=1), -components.min(axis=1)
    flip = lowest > highest
    # Where only rounding tells the largest entries apart, as in (0.707, −0.707), the first one decides.
    close = 1 - 64 * np.finfo(components.dtype).eps
    for row in np.flatnonzero(np.minimum(highest, lowest) >= close * np.maximum(highest, lowest)):
        flip[row] = components[row, np.argmax(np.abs(components[row]) >= close * max(highest[row], lowest[row]))] < 0
    signs = np.where(flip, -1, 1).astype(components.dtype)
    components *= signs[:, None]
    return signs


def memory_needed(m: int, n: int, wanted: int | float, itemsize: int = 4, size: int = 0) -> float:
    """About how many bytes a solver takes beside the data, if its square matrix has `size` rows."""
    size = size or min(m, n)
    count = min(wanted, size) if isinstance(wanted, int) else size // 8
    if size <= 1.7 * expected_basis(count):
        solving = size**2 * (itemsize + 32.0)  # LAPACK's copy, result and work space, in float64
    else:
        square = 2.0 * size**2 * itemsize
        solving = (square if square <= 2 * SQUARE_BYTES else 0) + 8.0 * count * (size * itemsize + 200 * count)
    return solving + 2.0 * count * n * itemsize + min(m * n * itemsize, COPY_BYTES)


def _should_iterate(data: Centred, size: int, wanted: int | float) -> bool:
    """Whether to multiply by the data again and again instead of forming the (size, size) matrix."""
    m, n = data.shape
    needed = memory_needed(m, n, wanted, data.dtype.itemsize, size)
    require_memory(needed, f"PCA of {m:,} × {n:,} numbers", _LOWER_IT)
    count = wanted if isinstance(wanted, int) else 64
    if size**2 * data.dtype.itemsize > SQUARE_BYTES and size > 1.7 * expected_basis(count):
        return True
    # A vector costs 4mn operations, and the matrix size·mn at a better pace.
    return isinstance(wanted, int) and in_memory(data.rows) and size > 9 * expected_basis(count)


def _iterate(data: Centred, product: Product, size: int, count: int) -> Eigenpairs:
    # Where a pass means reading or computing the data again, large blocks make for few passes.
    block = block_size(count) if in_memory(data.rows) else count + 16
    if isinstance(data.rows, MappedRows):
        block = max(block, 64)
    return krylov_eigenpairs(product, size, count, data.dtype, block)


def _leading(solve: Callable[[int], Eigenpairs], wanted: int | float, total: float, limit: int) -> Eigenpairs:
    """`wanted` eigenpairs or, for a share of the `total`, at least as many as make it up."""
    if isinstance(wanted, int):
        return solve(min(wanted, limit))
    count = 64
    while True:
        count = limit if limit < 4 * expected_basis(count) else count
        values, vectors = solve(count)
        if count == limit or values.sum() >= wanted * total:
            return values, vectors
        count *= 3


def _rounding_noise(values: FloatArray, vectors: FloatArray, diagonal: FloatArray) -> FloatArray:
    """How large an eigenvalue rounding alone gives each of the (k, d) vectors.

    The usual bound, d·ε·λ₁, throws away most real components in float32. An entry of the matrix is in
    fact off by about ε times the lengths of its two rows.
    """
    reach = np.square(np.abs(vectors) @ np.sqrt(np.abs(diagonal)), dtype=np.float64)
    noise: FloatArray = np.finfo(vectors.dtype).eps * np.minimum(reach, abs(values[0]))
    return noise + np.finfo(np.float64).eps * abs(values[0])


def _without_mean(vectors: FloatArray) -> FloatArray:
    centred: FloatArray = vectors - vectors.mean(axis=1, keepdims=True)
    return centred


def _straighten_weak(components: FloatArray, squares: FloatArray) -> None:
    """Make the weakest components orthogonal again, in place: uᵀA magnifies the rounding error in u."""
    strong = np.count_nonzero(squares > 256 * np.finfo(components.dtype).eps * squares[:1].sum())
    if strong < len(components):
        weak = components[strong:] - (components[strong:] @ components[:strong].T) @ components[:strong]
        values, axes = np.linalg.eigh(weak @ weak.T)
        components[strong:] = (axes / np.sqrt(values)) @ axes.T @ weak
