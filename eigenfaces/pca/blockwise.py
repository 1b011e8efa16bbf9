"""Products of the centred data, computed a block at a time so that the data need not fit in memory."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.blocks import MappedRows, Rows, in_memory, ordered_map, spans, summed
from eigenfaces.errors import DataError
from eigenfaces.pca.projection import centre

BLOCK_BYTES = 2**22  # A block of this size stays in the processor's cache while it is centred and multiplied.
COPY_BYTES = 2**29  # An array up to this size is centred once, in a copy. A larger one is centred in every pass.


@dataclass(frozen=True)
class Blocks:
    """The centred (m, n) data A = (rows − origin) / scale. Without an origin, A is `rows` itself.

    The (n,) origin is an estimate of the mean. Subtracting it before multiplying keeps float32 accurate when the mean
    is much larger than the spread. A still has a small mean, which is removed from each product afterwards.
    """

    rows: Rows
    dtype: np.dtype[Any]
    origin: FloatArray | None = None
    scale: FloatArray | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """(m, n)"""
        return self.rows.shape

    def copied(self) -> "Blocks":
        """The same matrix as a centred copy in memory, or unchanged if a copy would be too large."""
        if self.origin is None or not in_memory(self.rows) or np.prod(self.shape) * self.dtype.itemsize > COPY_BYTES:
            return self
        return Blocks(self.load(self.rows), self.dtype)

    def load(self, block: Rows) -> FloatArray:
        """Centre and scale a (b, n) `block` of the rows."""
        if self.origin is None:
            return np.asarray(block)
        values = centre(np.asarray(block), self.origin, self.dtype)
        if self.scale is not None:
            values /= self.scale
        return values

    def moments(self) -> tuple[FloatArray, FloatArray]:
        """The (n,) column means of A, and the (n,) sums of squared deviations from them."""
        sums, squares = summed(partial(_sums_and_squares, self._centring), self._row_blocks(), "Computing the mean")
        require_finite(squares)
        return sums / self.shape[0], np.maximum(squares - sums**2 / self.shape[0], 0)

    def scatter(self) -> tuple[FloatArray, FloatArray]:
        """The (n,) column means of A, and the (n, n) scatter matrix AᵀA with those means removed."""
        m, n = self.shape
        # Each block gives an (n, n) matrix. With small blocks, adding those up would cost as much as computing them.
        rows = min(4 * n, COPY_BYTES // (n * self.dtype.itemsize)) if in_memory(self.rows) else n // 2
        sums, scatter = summed(
            partial(_scatter, self._centring), self._row_blocks(rows), "Computing the covariance matrix"
        )
        require_finite(scatter.diagonal())
        mean = (sums / m).astype(self.dtype)
        for part in spans(n, 256):
            scatter[part] -= np.multiply.outer(m * mean[part], mean)
        return mean, scatter

    def gram(self) -> FloatArray:
        """The (m, m) Gram matrix AAᵀ with the column means removed."""
        [gram] = summed(_gram, self._column_blocks(), "Computing the Gram matrix")
        require_finite(gram.diagonal())
        offsets = gram.mean(axis=1, dtype=np.float64)
        offsets = (offsets - offsets.mean() / 2).astype(self.dtype)
        gram -= offsets
        gram -= offsets[:, None]
        return gram

    def combine(self, weights: FloatArray) -> FloatArray:
        """The (k, n) product `weights @ A`, for (k, m) `weights`."""
        blocks = self._column_blocks()
        if len(blocks) == 1:
            return _combine(weights, blocks[0])
        return np.hstack(list(ordered_map(partial(_combine, weights), blocks, "Computing components")))

    def times_scatter(self, mean: FloatArray, vectors: FloatArray) -> FloatArray:
        """Multiply (k, n) `vectors` by the scatter matrix without forming it. `mean` is the (n,) mean of A."""
        [product] = summed(partial(_times_scatter, self._centring, vectors), self._row_blocks(), "Finding eigenvectors")
        return product - np.multiply.outer(self.shape[0] * (vectors @ mean), mean).astype(self.dtype)

    def times_gram(self, vectors: FloatArray) -> FloatArray:
        """Multiply (k, m) `vectors` by AAᵀ without forming it."""
        [product] = summed(partial(_times_gram, vectors), self._column_blocks(0), "Finding eigenvectors")
        return product

    @property
    def _centring(self) -> "Blocks":
        """The origin and the scale without the rows, which is all that a worker needs to centre its own block."""
        return replace(self, rows=np.empty((0, 0)))

    def _row_blocks(self, at_least: int = 1) -> list[Rows]:
        m, n = self.shape
        if self.origin is None:
            return [self.rows]
        return [self.rows[part] for part in spans(m, max(at_least, BLOCK_BYTES // (n * self.dtype.itemsize)))]

    def _column_blocks(self, at_least: int | None = None) -> list["Blocks"]:
        m, n = self.shape
        if self.origin is None:
            return [self]
        width = max(m if at_least is None else at_least, BLOCK_BYTES // (m * self.dtype.itemsize))
        return [
            Blocks(self.rows[:, part], self.dtype, self.origin[part], None if self.scale is None else self.scale[part])
            for part in spans(n, width)
        ]


def choose_origin(rows: Rows, dtype: np.dtype[Any], tolerable: float) -> FloatArray | None:
    """Estimate the (n,) mean of the (m, n) `rows` from a few of them, which saves a pass over the data.

    Returns None if the rows need no centring before they are multiplied, which saves a copy. Rounding errors then grow
    by the ratio of the squared mean to the variance, so that ratio must be below `tolerable`.
    """
    sample = np.asarray(rows[:: max(1, rows.shape[0] // 32)]).astype(dtype, copy=False)
    # Subtracting the first row makes the mean of a constant column exact.
    mean = sample[0] + (sample - sample[0]).mean(axis=0)
    if tolerable and in_memory(rows) and rows.dtype == dtype and np.asarray(rows).flags.forc:
        squares, variances = np.square(mean), sample.var(axis=0)
        if squares.sum() < tolerable * variances.sum() and (squares <= 8 * tolerable * variances).all():
            return None
    return mean


def has_columns(rows: Rows) -> bool:
    """Whether a few columns can be read without computing the others."""
    return not isinstance(rows, MappedRows)


def require_finite(sums: FloatArray) -> None:
    """Raise `DataError` unless the `sums` are finite. This also checks the data from which they were computed."""
    if not np.isfinite(sums).all():
        raise DataError(
            "The data holds NaN or infinity, or numbers too large to square. Remove or replace those values."
        )


def _column_sums(block: FloatArray) -> FloatArray:
    return (np.ones(len(block), block.dtype) @ block).astype(np.float64)


def _sums_and_squares(centring: Blocks, rows: Rows) -> tuple[FloatArray, FloatArray]:
    block = centring.load(rows)
    squares = np.zeros(block.shape[1])
    for part in spans(len(block), 1024):  # A float32 sum is accurate only over a few rows at a time.
        squares += np.einsum("ij,ij->j", block[part], block[part])
    return _column_sums(block), squares


def _scatter(centring: Blocks, rows: Rows) -> tuple[FloatArray, FloatArray]:
    block = centring.load(rows)
    return _column_sums(block), block.T @ block


def _gram(columns: Blocks) -> tuple[FloatArray]:
    block = columns.load(columns.rows)
    return (block @ block.T,)


def _combine(weights: FloatArray, columns: Blocks) -> FloatArray:
    return weights @ columns.load(columns.rows)


def _times_scatter(centring: Blocks, vectors: FloatArray, rows: Rows) -> tuple[FloatArray]:
    block = centring.load(rows)
    return ((vectors @ block.T) @ block,)


def _times_gram(vectors: FloatArray, columns: Blocks) -> tuple[FloatArray]:
    block = columns.load(columns.rows)
    return ((vectors @ block) @ block.T,)


def working_type(rows: Rows) -> np.dtype[Any]:
    """The type to compute in: float32 for `rows` of bytes or of float32, otherwise float64."""
    return np.dtype(np.float32 if rows.dtype.type in (np.uint8, np.float32) else np.float64)
