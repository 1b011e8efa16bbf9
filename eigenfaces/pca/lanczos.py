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

# A pair has converged when |Mv - λv| is this share of λ. The error in λ is about the square of that.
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
    """How many vectors to multiply at once for `count` pairs. Few converge sooner, but many multiply faster."""
    return min(128, 8 * max(2, count // 40))


def expected_basis(count: int) -> int:
    """About how many vectors `krylov_eigenpairs` multiplies before `count` pairs have converged."""
    return 3 * count + 100


def krylov_eigenpairs(product: Product, size: int, count: int, dtype: Any, block: int) -> Eigenpairs:
    """The `count` leading eigenpairs of a (size, size) matrix M that is known only through its `product`.

    Start from a `block` of random vectors V. The span of V, VM, VM², ... soon holds the leading eigenvectors.
    Within that span M is a small matrix, whose eigenpairs are quick to find.
    """
    if count + 5 * block > size:  # No room to iterate.
        return leading_eigenpairs(product(np.eye(size, dtype=dtype)), count)
    room = min(size - block, max(count + 6 * block, 3 * expected_basis(count) // 2, 400))
    epsilon, tolerance = np.finfo(dtype).eps, _TOLERANCE[np.dtype(dtype).itemsize]
    random = np.random.default_rng(0)
    basis = np.empty((room, size), dtype)
    small = np.zeros((room, room))  # Its lower triangle is basis @ M @ basis.T.
    fresh = _new_directions(np.zeros((block, size), dtype), basis[:0], random)
    used, restarts = 0, 0
    next_check = count + 2 * block if block > count else 5 * count // 2 + 2 * block
    while restarts < _MOST_RESTARTS:
        newest = slice(used, used + block)
        basis[newest] = fresh
        used += block
        outside = product(fresh)
        overlap = outside @ basis[:used].T
        small[newest, :used] = overlap
        outside -= overlap @ basis[:used]
        fresh = _new_directions(outside, basis[:used], random)
        full = used + block > room
        if used < next_check and not full:
            continue
        values, mixes = np.linalg.eigh(small[:used, :used])
        values, mixes = values[::-1], np.ascontiguousarray(mixes.T[::-1], dtype)
        residuals = np.linalg.norm(mixes[:count, newest] @ (outside @ fresh.T).astype(np.float64), axis=1)
        unsettled = np.count_nonzero(residuals > tolerance * values[:count] + epsilon * values[0] / 16)
        if not unsettled:
            if _may_hide_repeats(values[:count], block, tolerance, epsilon):
                return krylov_eigenpairs(product, size, count, dtype, count)
            return values[:count], mixes[:count] @ basis[:used]
        next_check = used + max(block, 2 * int(unsettled), min(used // 5, 4 * block))
        if full:  # Start again from the best vectors so far.
            kept = min(used - block, count + (room - count) // 4)
            basis[:kept] = mixes[:kept] @ basis[:used]
            small[:kept, :kept] = np.diag(values[:kept])
            next_check, used, restarts = next_check - used + kept, kept, restarts + 1
    raise DataError("The eigenvalues did not converge. Use solver='svd'.")


def _may_hide_repeats(values: FloatArray, block: int, tolerance: float, epsilon: float) -> bool:
    """A block of b vectors finds at most b copies of a repeated eigenvalue, so b equal ones may be more."""
    if block >= len(values):
        return False
    first, last = values[: len(values) - block + 1], values[block - 1 :]
    return bool(np.any((first - last <= 10 * tolerance * first) & (last > epsilon * values[0])))


def _new_directions(rows: FloatArray, basis: FloatArray, random: np.random.Generator) -> FloatArray:
    """Orthonormal rows that span `rows` and are orthogonal to `basis`; random ones fill any that are lacking."""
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
