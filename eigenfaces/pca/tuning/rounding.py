"""Telling weak components from rounding error, and mending what rounding has bent."""

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.pca.eigen import Eigenpairs
from eigenfaces.pca.tuning.blocks import Blocks


def rounding_noise(values: FloatArray, vectors: FloatArray, diagonal: FloatArray) -> FloatArray:
    """How large an eigenvalue rounding alone gives each of the (k, d) `vectors` of a matrix with that `diagonal`.

    The usual bound, d·ε·λ₁, throws away most real components in float32. An entry of the matrix is in
    fact off by about ε times the lengths of its two rows.
    """
    reach = np.square(np.abs(vectors) @ np.sqrt(np.abs(diagonal)), dtype=np.float64)
    noise: FloatArray = np.finfo(vectors.dtype).eps * np.minimum(reach, abs(values[0]))
    return noise + np.finfo(np.float64).eps * abs(values[0])


def mend_gram(squares: FloatArray, components: FloatArray) -> Eigenpairs:
    """Correct the (k,) `squares` and (k, n) `components` that the Gram trick gave.

    Each component should have the length 1. Its true length comes from the data itself, so it corrects the
    eigenvalue. If it is far too short, the component was only rounding error.
    """
    lengths = np.vecdot(components, components)
    squares = squares * lengths
    order = np.argsort(-squares, kind="stable")
    order = order[lengths[order] > 0.5]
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


def mend_svd(squares: FloatArray, components: FloatArray, blocks: Blocks, column_squares: FloatArray) -> Eigenpairs:
    """Drop those of the (k, n) `components` that rounding the data in `blocks`, or the SVD itself, could have made."""
    m, n = blocks.shape
    origin = np.zeros(n) if blocks.origin is None else blocks.origin / (1 if blocks.scale is None else blocks.scale)
    magnitudes = np.where(column_squares > 0, column_squares + m * np.square(origin, dtype=np.float64), 0)
    noise = 2 * np.finfo(blocks.dtype).eps * np.sqrt(components**2 @ magnitudes)
    real = np.sqrt(squares) > noise + 8 * np.finfo(np.float64).eps * np.sqrt(squares[0])
    real[m - 1 :] = False
    return squares[real], components[real].astype(blocks.dtype)
