"""The PCA estimator: it centres the data, runs a solver, and stores the components."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Self

import numpy as np

from eigenfaces.arrays import FloatArray, is_dask
from eigenfaces.blocks import MappedRows, Rows, require_memory, running
from eigenfaces.errors import DataError, OptionError, counted, require_choice
from eigenfaces.pca.blockwise import BLOCK_BYTES, Blocks, require_finite, working_type
from eigenfaces.pca.covariance import by_covariance
from eigenfaces.pca.eigen import Decomposition, by_svd, fix_signs
from eigenfaces.pca.gram import by_gram
from eigenfaces.pca.large import choose_solver, decompose_in_blocks, is_small
from eigenfaces.pca.projection import Components, centre, check_components, count_components, project, reconstruct
from eigenfaces.pca.rounding import clean_covariance, clean_gram, clean_svd
from eigenfaces.pca.transformer import Transformer, as_rows


class PCA(Transformer):
    """Exact principal component analysis of m samples with n features.

    The (m, n) data may be an array, a data frame, a memory map or a Dask array.

    Parameters
    ----------
    n_components : int, float or None
        The number of components to keep, or the share of the variance to keep, such as 0.95. None keeps every
        component whose variance is not zero.
    scale : bool
        Scale each feature to unit variance first.
    whiten : bool
        Scale the scores of each component to unit variance.
    ddof : {0, 1}
        Variances are divided by m − `ddof`.
    solver : {"auto", "gram", "covariance", "svd"}
        How to compute the components: from the (m, m) Gram matrix, from the (n, n) covariance matrix, or by singular
        value decomposition. They all give the same result, and "auto" chooses by the size of the data.

    Attributes
    ----------
    components_ : (k, n) array
        The principal components as orthonormal rows, by decreasing variance.
    explained_variance_ : (k,) array
        The variance along each component. These are the eigenvalues of the covariance matrix.
    explained_variance_ratio_ : (k,) array
        Each component's share of the total variance.
    singular_values_ : (k,) array
        The singular values of the centred data.
    mean_ : (n,) array
        The mean of each feature.
    scale_ : (n,) array or None
        The standard deviation of each feature, or None if `scale` is False.
    total_variance_ : float
        The sum of the variances of all the features.
    n_components_ : int
        The number of components that were kept, k.
    solver_ : str
        The solver that was used.

    References
    ----------
    K. Pearson, "On lines and planes of closest fit to systems of points in space", Philosophical Magazine 2, 1901.

    Examples
    --------
    >>> PCA(1).fit([[0, 0], [3, 4], [6, 8]]).components_.round(2).tolist()
    [[0.6, 0.8]]
    """

    def __init__(
        self,
        n_components: Components = None,
        *,
        scale: bool = False,
        whiten: bool = False,
        ddof: int = 1,
        solver: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.whiten = whiten
        self.ddof = ddof
        self.solver = solver

    def fit_up_to(self, X: Any) -> Self:
        """Like `fit`, but keep fewer than `n_components` if the (m, n) data `X` does not have that many."""
        self._fit(X, ceiling=True)
        return self

    def inverse_transform(self, X: Any) -> FloatArray:
        """Reconstruct (m, n) samples from their (m, k) scores `X`."""
        self._require_fitted()
        scores = np.asarray(_with_width(X, self.n_components_, "scores"))
        require_finite(scores)
        if self.whiten:
            scores = scores * np.sqrt(self.explained_variance_)
        components = self.components_ if self.scale_ is None else self.components_ * self.scale_
        return reconstruct(scores, components, self.mean_)

    def _fit(self, X: Any, y: Any = None, ceiling: bool = False) -> None:
        wanted = check_components(self.n_components)
        require_choice("solver", self.solver, ("auto", "gram", "covariance", "svd"))
        if self.ddof not in (0, 1):
            raise OptionError(f"ddof must be 0 or 1, not {self.ddof!r}.")
        rows = as_rows(X)
        m, n = rows.shape
        if m < 2:
            raise DataError(f"PCA needs at least 2 samples, and the data has {counted(m, 'sample')}.")
        solver = choose_solver(rows) if self.solver == "auto" else self.solver
        divisor = m - self.ddof
        most = min(m, n, wanted) if isinstance(wanted, int) else min(m, n)
        share = wanted if isinstance(wanted, float) and wanted < 1 else None
        with _on_its_cluster(rows), np.errstate(all="ignore"):  # `require_finite` reports NaN and overflow.
            if solver == "svd" or is_small(rows, most):
                found = _decompose(rows, solver, most, divisor if self.scale else None)
            else:
                found = decompose_in_blocks(rows, solver, most, share, divisor if self.scale else None)
        if not len(found.squares):
            raise DataError(f"All {m:,} samples are identical, so there are no components. Add samples that differ.")
        count = count_components(wanted, found.squares / found.total, ceiling=ceiling)
        squares, dtype = found.squares[:count], found.mean.dtype
        self.components_ = found.components if count == len(found.squares) else found.components[:count].copy()
        fix_signs(self.components_)
        self.explained_variance_ = (squares / divisor).astype(dtype)
        self.explained_variance_ratio_ = (squares / found.total).astype(dtype)
        self.singular_values_ = np.sqrt(squares).astype(dtype)
        self.mean_, self.scale_, self.total_variance_ = found.mean, found.scale, found.total / divisor
        self.solver_, self.n_samples_, self.n_features_in_, self.n_components_ = solver, m, n, count

    def _transform(self, X: Any) -> FloatArray:
        rows = _with_width(X, self.n_features_in_, "features")
        dtype = np.result_type(working_type(rows), self.components_.dtype)
        centring = Blocks(rows[:0], dtype, self.mean_, self.scale_)
        each_block = partial(_project_block, centring, self.components_.astype(dtype, copy=False))
        step = max(256, BLOCK_BYTES // (rows.shape[1] * dtype.itemsize))
        with _on_its_cluster(rows):
            scores = np.asarray(MappedRows(each_block, rows, self.n_components_, dtype, step, "Projecting"))
        require_finite(scores)
        if self.whiten:
            scores /= np.sqrt(self.explained_variance_)
        return scores


def _decompose(rows: Rows, solver: str, count: int, divisor: int | None) -> Decomposition:
    """Centre the (m, n) `rows` in memory, and find up to `count` components with the `solver`.

    With a `divisor`, which is m − ddof, each feature is first scaled to unit variance.
    """
    (m, n), dtype = rows.shape, working_type(rows)
    if solver == "svd":
        require_memory(8 * (4 * m * n + 4 * min(m, n) ** 2), f"The SVD of {m:,} × {n:,} numbers", "Use solver='auto'.")
    X = np.asarray(rows)
    mean = X.mean(axis=0, dtype=np.float64).astype(dtype)
    A = centre(X, mean, np.float64 if solver == "svd" else dtype)
    residual = A.mean(axis=0)
    A -= residual  # Centre again, because the rounding error of the mean would look like a component.
    column_squares, scale = np.einsum("ij,ij->j", A, A).astype(np.float64), None
    require_finite(column_squares)
    if divisor:
        scale = np.where(column_squares > 0, np.sqrt(column_squares / divisor), 1).astype(dtype)
        A /= scale
        column_squares /= np.square(scale, dtype=np.float64)
    # After each solver, the components that are only rounding error are dropped.
    if solver == "gram":
        found = clean_gram(*by_gram(A, min(count, m - 1)))
    elif solver == "covariance":
        found = clean_covariance(*by_covariance(A, count), column_squares, Blocks(A, dtype), np.zeros_like(mean))
    else:
        found = clean_svd(*by_svd(A, min(m, n)), m, mean if scale is None else mean / scale, column_squares)
    return Decomposition((mean + residual).astype(dtype), scale, float(column_squares.sum()), *found)


def _with_width(X: Any, width: int, kind: str) -> Rows:
    rows = as_rows(X)
    if rows.shape[1] != width:
        raise DataError(f"X has {rows.shape[1]} {kind}, but PCA is expecting {width} {kind} as input.")
    return rows


def _project_block(centring: Blocks, components: FloatArray, block: Rows) -> FloatArray:
    with np.errstate(invalid="ignore", over="ignore"):
        return project(centring.load(block), components)


def _on_its_cluster(rows: Rows) -> AbstractContextManager[None]:
    """If `rows` is a Dask array, run the work on the cluster that holds it."""
    if not is_dask(rows) or "distributed" not in sys.modules:
        return nullcontext()
    from eigenfaces.blocks.cluster import default_client

    return running(scheduler=default_client())
