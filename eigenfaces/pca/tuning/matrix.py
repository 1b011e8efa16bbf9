"""The centred data A as an object that multiplies like an array, although it is never held as one.

`A @ A.T` and `A.T @ A` do no work. Only when their eigenvectors are asked for do they choose between forming
the square matrix and iterating over the data.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.blocks import MappedRows, in_memory, require_memory
from eigenfaces.pca.eigen import Eigenpairs
from eigenfaces.pca.tuning.blocks import Blocks, has_columns, require_finite
from eigenfaces.pca.tuning.costs import should_iterate
from eigenfaces.pca.tuning.lanczos import Product, block_size, expected_basis, krylov_eigenpairs, quick_eigenpairs
from eigenfaces.pca.tuning.rounding import rounding_noise

_FIRST_TRY = 64  # components, when a share of the variance is wanted; each further try takes three times as many


class CentredMatrix:
    """The (m, n) data in `blocks`, about its mean. With a `share`, eigenpairs stop once they hold so much of it.

    The products find two more things on their way, which saves a pass over the data for each: `offset`, the (n,)
    mean's distance from the blocks' origin, and `total`, the sum of squares in all directions.
    """

    __array_ufunc__ = None  # So numpy leaves `weights @ A` to us.
    offset: FloatArray
    total: float
    column_squares: FloatArray

    def __init__(self, blocks: Blocks, share: float | None = None) -> None:
        self.blocks, self.share = blocks, share

    @property
    def T(self) -> "_Transposed":
        """The (n, m) transpose."""
        return _Transposed()

    def __matmul__(self, transposed: "_Transposed") -> "_Gram":
        if not has_columns(self.blocks.rows):
            self.blocks = Blocks(self.blocks.load(self.blocks.rows), self.blocks.dtype)
        self.blocks = self.blocks.copied()
        return _Gram(self)

    def __rmatmul__(self, weights: FloatArray) -> FloatArray:
        # Weights that add up to zero cancel what is left of the mean. One more row of equal weights finds it.
        m = self.blocks.shape[0]
        combined = self.blocks.combine(np.vstack([_without_mean(weights), np.full((1, m), 1 / m, weights.dtype)]))
        self.offset = combined[-1].copy()
        return combined[:-1]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> FloatArray:
        m, n = self.blocks.shape
        require_memory(8 * (4 * m * n + 4 * min(m, n) ** 2), f"The SVD of {m:,} × {n:,} numbers", "Use solver='auto'.")
        matrix = self.blocks.load(self.blocks.rows).astype(np.float64, copy=False)
        self.offset = matrix.mean(axis=0)
        matrix = matrix - self.offset
        self.column_squares = np.einsum("ij,ij->j", matrix, matrix)
        require_finite(self.column_squares)
        self.total = float(self.column_squares.sum())
        return matrix

    def enough_eigenpairs(self, solve: Callable[[int], Eigenpairs], count: int) -> Eigenpairs:
        """`solve(count)` or, where a share of the variance is wanted, at least as many pairs as make it up."""
        if self.share is None:
            return solve(count)
        trying = _FIRST_TRY
        while True:
            trying = count if count < 4 * expected_basis(trying) else trying
            values, vectors = solve(trying)
            if trying == count or values.sum() >= self.share * self.total:
                return values, vectors
            trying *= 3


class _Transposed:
    def __matmul__(self, A: CentredMatrix) -> "_Scatter":
        return _Scatter(A)


class _Gram:
    """The (m, m) matrix AAᵀ."""

    def __init__(self, A: CentredMatrix) -> None:
        self._A = A

    def leading_eigenpairs(self, count: int) -> Eigenpairs:
        A, blocks, m = self._A, self._A.blocks, self._A.blocks.shape[0]
        if should_iterate(blocks, m, A.share or count):
            A.total = float(blocks.moments()[1].sum())
            values, vectors = A.enough_eigenpairs(partial(_iterate, blocks, self._times, m), count)
            noise = np.finfo(blocks.dtype).eps * values[0]
        else:
            gram = blocks.gram()
            A.total = float(gram.trace(dtype=np.float64))
            values, vectors = A.enough_eigenpairs(partial(quick_eigenpairs, gram), count)
            noise = rounding_noise(values, vectors, gram.diagonal())
        real = _are_real(values, noise, m)
        return values[real], vectors[real]

    def _times(self, vectors: FloatArray) -> FloatArray:
        return _without_mean(self._A.blocks.times_gram(_without_mean(vectors)))


class _Scatter:
    """The (n, n) matrix AᵀA."""

    def __init__(self, A: CentredMatrix) -> None:
        self._A = A

    def leading_eigenpairs(self, count: int) -> Eigenpairs:
        A, (m, n) = self._A, self._A.blocks.shape
        if should_iterate(A.blocks, n, A.share or count):
            A.blocks = A.blocks.copied()
            A.offset, diagonal = A.blocks.moments()
            solve = partial(_iterate, A.blocks, partial(A.blocks.times_scatter, A.offset), n)
        else:
            A.offset, scatter = A.blocks.scatter()
            diagonal, solve = scatter.diagonal(), partial(quick_eigenpairs, scatter)
        A.total = float(diagonal.sum(dtype=np.float64))
        values, vectors = A.enough_eigenpairs(solve, count)
        noise = rounding_noise(values, vectors, diagonal)
        real = _are_real(values, noise, m)
        if (weak := real & (values < 256 * noise)).any():
            real[weak] = self._data_varies_along(values[weak], vectors[weak])
        return values[real], vectors if real.all() else vectors[real]

    def _data_varies_along(self, values: FloatArray, vectors: FloatArray) -> BoolArray:
        """Check weak directions against the data, since rounding errors that all lean one way can fake one."""
        blocks, offset = self._A.blocks, self._A.offset
        m = blocks.shape[0]
        if blocks.origin is None:
            blocks, offset = Blocks(blocks.rows, blocks.dtype, offset.astype(blocks.dtype)), np.zeros_like(offset)
        seen = (blocks.load(blocks.rows[:: max(1, m // 64)]) @ vectors.T).var(axis=0) > values / m / 4
        if not seen.all():  # A few rows settle nearly all of them; the rest need every row.
            rest = vectors[~seen]
            seen[~seen] = np.vecdot(blocks.times_scatter(offset, rest), rest) > values[~seen] / 2
        return seen


def _are_real(values: FloatArray, noise: FloatArray | float, m: int) -> BoolArray:
    """Which eigenvalues are more than rounding error. Centred rows add up to zero, so at most m − 1 are."""
    return (values > 4 * noise) & (np.arange(len(values)) < m - 1)


def _iterate(blocks: Blocks, product: Product, size: int, count: int) -> Eigenpairs:
    # Where a pass means reading or computing the data again, many vectors at a time make for few passes.
    vectors = block_size(count) if in_memory(blocks.rows) else count + 16
    if isinstance(blocks.rows, MappedRows):
        vectors = max(vectors, 64)
    return krylov_eigenpairs(product, size, count, blocks.dtype, vectors)


def _without_mean(vectors: FloatArray) -> FloatArray:
    return vectors - vectors.mean(axis=1, keepdims=True)
