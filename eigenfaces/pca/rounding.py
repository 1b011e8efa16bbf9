"""Telling weak components from rounding error, and mending what rounding has bent."""

import numpy as np

from eigenfaces.arrays import BoolArray, FloatArray
from eigenfaces.pca.blockwise import Blocks
from eigenfaces.pca.eigen import Eigenpairs


def rounding_noise(values: FloatArray, vectors: FloatArray, diagonal: FloatArray) -> FloatArray:
    """How large an eigenvalue rounding alone gives each of the (k, d) `vectors` of a matrix with that `diagonal`.

    The usual bound, d·ε·λ₁, throws away most real components in float32. An entry of the matrix is in
    fact off by about ε times the lengths of its two rows.
    """
    reach = np.square(np.abs(vectors) @ np.sqrt(np.abs(diagonal)), dtype=np.float64)
    noise: FloatArray = np.finfo(vectors.dtype).eps * np.minimum(reach, abs(values[0]))
    return noise + np.finfo(np.float64).eps * abs(values[0])


def are_real(values: FloatArray, noise: FloatArray | float, m: int) -> BoolArray:
    """Which eigenvalues are more than their `noise`. `m` centred rows add up to zero, so at most m − 1 are."""
    return (values > 4 * noise) & (np.arange(len(values)) < m - 1)


def mend_covariance(
    values: FloatArray, vectors: FloatArray, diagonal: FloatArray, A: Blocks, mean: FloatArray
) -> Eigenpairs:
    """Keep the real ones of the `values` and `vectors` of AᵀA, which has that `diagonal`. `A` has this small `mean`."""
    m, noise = A.shape[0], rounding_noise(values, vectors, diagonal)
    real = are_real(values, noise, m)
    # Rounding errors that all lean one way can fake a weak direction, so those are checked against the data.
    # A few rows settle nearly all of them; the rest need every row.
    if len(weak := np.flatnonzero(real & (values < 256 * noise))):
        weak = weak[(A.load(A.rows[:: max(1, m // 64)]) @ vectors[weak].T).var(axis=0) <= values[weak] / m / 4]
    if len(weak):
        real[weak] = np.vecdot(A.times_scatter(mean, vectors[weak]), vectors[weak]) > values[weak] / 2
    return values[real], vectors if real.all() else vectors[real]


def mend_gram(squares: FloatArray, components: FloatArray) -> Eigenpairs:
    """Correct the (k,) `squares` and (k, n) `components` that the Gram trick gave.

    Each component should have the length 1. Its true length comes from the data itself, so it corrects the
    eigenvalue. If it is far too short, or far too weak, the component was only rounding error.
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


def mend_svd(
    squares: FloatArray, components: FloatArray, m: int, mean: FloatArray, column_squares: FloatArray
) -> Eigenpairs:
    """Drop the (k, n) `components` that the SVD could have made, or the rounding of `m` rows with this `mean`."""
    magnitudes = np.where(column_squares > 0, column_squares + m * np.square(mean, dtype=np.float64), 0)
    noise = 2 * np.finfo(mean.dtype).eps * np.sqrt(components**2 @ magnitudes)
    real = np.sqrt(squares) > noise + (8 + np.sqrt(m)) * np.finfo(np.float64).eps * np.sqrt(squares[0])
    real[m - 1 :] = False
    return squares[real], components[real].astype(mean.dtype)
