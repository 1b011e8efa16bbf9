"""Dropping the components that are only rounding error, and correcting the others."""

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.pca.blockwise import Blocks
from eigenfaces.pca.eigen import Eigenpairs


def rounding_noise(values: FloatArray, vectors: FloatArray, diagonal: FloatArray) -> FloatArray:
    """The (k,) rounding errors in the eigenvalues of a matrix, given its (k, d) eigenvectors and its (d,) `diagonal`.

    The usual bound, d·ε·λ₁, would reject most real components in float32. This bound is tighter, because the error in a
    dot product is only about ε times the lengths of its two vectors.
    """
    bound = np.square(np.abs(vectors) @ np.sqrt(np.abs(diagonal)), dtype=np.float64)
    noise: FloatArray = np.finfo(vectors.dtype).eps * np.minimum(bound, abs(values[0]))
    return noise + np.finfo(np.float64).eps * abs(values[0])


def above_noise(values: FloatArray, noise: FloatArray | float, m: int) -> BoolArray:
    """A (k,) mask of the eigenvalues that are clearly above their `noise`. `m` centred rows have at most m − 1."""
    return (values > 4 * noise) & (np.arange(len(values)) < m - 1)


def clean_covariance(
    values: FloatArray, vectors: FloatArray, diagonal: FloatArray, A: Blocks, mean: FloatArray
) -> Eigenpairs:
    """Drop the eigenpairs of AᵀA that are rounding error. `diagonal` is that of AᵀA, and `mean` is that of `A`."""
    m, noise = A.shape[0], rounding_noise(values, vectors, diagonal)
    real = above_noise(values, noise, m)
    # Rounding errors can add up to a weak false component, so weak components are checked against the data.
    # A sample of the rows confirms nearly all of them. The rest are checked against every row.
    if len(weak := np.flatnonzero(real & (values < 256 * noise))):
        scores = A.load(A.rows[:: max(1, m // 64)]) @ vectors[weak].T
        weak = weak[scores.var(axis=0) <= values[weak] / m / 4]
    if len(weak):
        real[weak] = np.vecdot(A.times_scatter(mean, vectors[weak]), vectors[weak]) > values[weak] / 2
    return values[real], vectors if real.all() else vectors[real]


def clean_gram(squares: FloatArray, components: FloatArray) -> Eigenpairs:
    """Correct the (k,) `squares` and (k, n) `components` that the Gram trick gave.

    Each component should have unit length. Its actual length is computed from the data, so it can be used to correct
    the eigenvalue. A component that is far too short or too weak is only rounding error, and is dropped.
    """
    lengths = np.vecdot(components, components)
    squares = squares * lengths
    order = np.argsort(-squares, kind="stable")
    order = order[(lengths[order] > 0.5) & (squares[order] > np.finfo(components.dtype).eps * squares[:1].sum())]
    if not np.array_equal(order, np.arange(len(squares))):
        squares, lengths, components = squares[order], lengths[order], components[order]
    components /= np.sqrt(lengths)[:, None]
    # uᵀA magnifies the rounding error in u, so the weakest components are made orthogonal again.
    strong = np.count_nonzero(squares > 256 * np.finfo(components.dtype).eps * squares[:1].sum())
    if strong < len(components):
        weak = components[strong:] - (components[strong:] @ components[:strong].T) @ components[:strong]
        values, axes = np.linalg.eigh(weak @ weak.T)
        components[strong:] = (axes / np.sqrt(values)) @ axes.T @ weak
    return squares, components


def clean_svd(
    squares: FloatArray, components: FloatArray, m: int, mean: FloatArray, column_squares: FloatArray
) -> Eigenpairs:
    """Drop the (k, n) `components` that could be rounding error in the SVD, or in `m` rows with this (n,) `mean`."""
    magnitudes = np.where(column_squares > 0, column_squares + m * np.square(mean, dtype=np.float64), 0)
    noise = 2 * np.finfo(mean.dtype).eps * np.sqrt(components**2 @ magnitudes)
    real = np.sqrt(squares) > noise + (8 + np.sqrt(m)) * np.finfo(np.float64).eps * np.sqrt(squares[0])
    real[m - 1 :] = False
    return squares[real], components[real].astype(mean.dtype)
