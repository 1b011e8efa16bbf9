"""A few leading eigenpairs of a large matrix, by block Lanczos iteration.

SciPy has `eigsh` and `lobpcg` for this. The first multiplies one vector at a time, and the second needs more
products. `scripts/benchmark_pca.py eigenpairs` times them beside this routine.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.errors import DataError
from eigenfaces.pca.eigen import Eigenpairs, leading_eigenpairs

Product: TypeAlias = Callable[[FloatArray], FloatArray]
"""Multiplies (b, d) rows by the (d, d) matrix."""

# By bytes per float: a pair has converged when |Mv − λv| / λ is this small. The error in λ is about its square.
_TOLERANCE = {4: 1e-4, 8: 1e-8}
_MOST_RESTARTS = 200


def quick_eigenpairs(matrix: FloatArray, count: int) -> Eigenpairs:
    """The `count` leading eigenpairs of a (d, d) `matrix`, by iteration if that is quicker."""
    if iteration_pays(len(matrix), count):
        return krylov_eigenpairs(lambda rows: rows @ matrix, len(matrix), count, matrix.dtype, block_size(count))
    return leading_eigenpairs(matrix, count)


def iteration_pays(size: int, count: int) -> bool:
    """Whether iterating for `count` pairs of a (size, size) matrix is quicker than finding all of its pairs."""
    return size > 1.7 * expected_basis(count)


def block_size(count: int) -> int:
    """How many vectors to multiply at once. Small blocks converge sooner, but large blocks multiply faster."""
    return min(128, 8 * max(2, count // 40))


def expected_basis(count: int) -> int:
    """About how many vectors `krylov_eigenpairs` multiplies before `count` pairs have converged."""
    return 3 * count + 100


def krylov_eigenpairs(product: Product, size: int, count: int, dtype: Any, block: int) -> Eigenpairs:
    """The `count` leading eigenpairs of a (size, size) matrix M that is known only through its `product`.

    Start from a `block` of random vectors V. The Krylov subspace, spanned by V, VM, VM², ..., soon contains the leading
    eigenvectors. Projected onto that subspace, M is a small matrix whose eigenpairs are quick to find.
    """
    if count + 5 * block > size:  # The matrix is too small for iteration.
        return leading_eigenpairs(product(np.eye(size, dtype=dtype)), count)
    capacity = min(size - block, max(count + 6 * block, 3 * expected_basis(count) // 2, 400))
    epsilon, tolerance = np.finfo(dtype).eps, _TOLERANCE[np.dtype(dtype).itemsize]
    random = np.random.default_rng(0)
    basis = np.empty((capacity, size), dtype)
    projected = np.zeros((capacity, capacity))  # Its lower triangle is basis @ M @ basis.T.
    directions = _new_directions(np.zeros((block, size), dtype), basis[:0], random)
    used, restarts = 0, 0
    next_check = count + 2 * block if block > count else 5 * count // 2 + 2 * block
    while restarts < _MOST_RESTARTS:
        newest = slice(used, used + block)
        basis[newest] = directions
        used += block
        remainder = product(directions)
        overlap = remainder @ basis[:used].T
        projected[newest, :used] = overlap
        remainder -= overlap @ basis[:used]
        directions = _new_directions(remainder, basis[:used], random)
        full = used + block > capacity
        if used < next_check and not full:
            continue
        values, weights = np.linalg.eigh(projected[:used, :used])
        values, weights = values[::-1], np.ascontiguousarray(weights.T[::-1], dtype)
        residuals = np.linalg.norm(weights[:count, newest] @ (remainder @ directions.T).astype(np.float64), axis=1)
        unconverged = np.count_nonzero(residuals > tolerance * values[:count] + epsilon * values[0] / 16)
        if not unconverged:
            if _may_hide_repeats(values[:count], block, tolerance, epsilon):
                return krylov_eigenpairs(product, size, count, dtype, count)
            return values[:count], weights[:count] @ basis[:used]
        next_check = used + max(block, 2 * int(unconverged), min(used // 5, 4 * block))
        if full:  # Restart from the best vectors so far.
            kept = min(used - block, count + (capacity - count) // 4)
            basis[:kept] = weights[:kept] @ basis[:used]
            projected[:kept, :kept] = np.diag(values[:kept])
            next_check, used, restarts = next_check - used + kept, kept, restarts + 1
    raise DataError("The eigenvalues did not converge. Use solver='svd'.")


def _may_hide_repeats(values: FloatArray, block: int, tolerance: float, epsilon: float) -> bool:
    """Whether `block` of the `values` are equal. Iteration finds at most that many copies, so there may be more."""
    if block >= len(values):
        return False
    first, last = values[: len(values) - block + 1], values[block - 1 :]
    return bool(np.any((first - last <= 10 * tolerance * first) & (last > epsilon * values[0])))


def _new_directions(rows: FloatArray, basis: FloatArray, random: np.random.Generator) -> FloatArray:
    """Orthonormal rows that span `rows` and are orthogonal to `basis`. Random rows replace any dependent ones."""
    for attempt in range(8):
        if attempt:
            rows = rows - (rows @ basis.T) @ basis
        exact = rows.astype(np.float64, copy=False)
        lengths, axes = np.linalg.eigh(exact @ exact.T)
        lost = lengths <= 1e-14 * lengths[-1]
        rows = ((axes / np.sqrt(np.where(lost, 1, lengths))).T @ exact).astype(rows.dtype, copy=False)
        if lost.any():
            rows[lost] = random.standard_normal((lost.sum(), rows.shape[1])) / np.sqrt(rows.shape[1])
        elif attempt and lengths[0] > 0.25:  # Little was removed, so little rounding error was magnified.
            break
    return rows
