"""The PCA class: options in, fitted attributes out."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Self

import numpy as np

from eigenfaces.arrays import FloatArray, is_dask
from eigenfaces.blocks import MappedRows, Rows, running
from eigenfaces.errors import DataError, OptionError, counted
from eigenfaces.pca.centred import BLOCK_BYTES, Centred, choose_origin, require_finite
from eigenfaces.pca.checks import Components, as_rows, check_components, count_components, working_type
from eigenfaces.pca.solvers import SOLVERS, choose_solver, fix_signs
from eigenfaces.pca.transformer import Transformer


class PCA(Transformer):
    """Exact principal component analysis of m samples with n features.

    `n_components` is a count, a share of the variance, or None for every direction that is not null.
    `scale` gives each feature unit variance first; `whiten` gives each score unit variance.
    Variances are divided by m − `ddof`. `solver` is "auto", "gram", "covariance" or "svd".

    After `fit`: `components_` (k, n), `explained_variance_` (k,), `explained_variance_ratio_` (k,),
    `singular_values_` (k,), `mean_` (n,), `scale_` (n,) or None, `total_variance_`, `n_components_`, `solver_`.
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
        """As `fit`, but settle for fewer components if the (m, n) data `X` has fewer than were asked for."""
        self._fit(X, ceiling=True)
        return self

    def _transform(self, X: Any) -> FloatArray:
        rows = self._checked(X, "features")
        dtype = np.result_type(working_type(rows), self.components_.dtype)
        recipe = Centred(rows[:0], dtype, self.mean_, self.scale_)
        project = partial(_project, recipe, self.components_.astype(dtype, copy=False))
        step = BLOCK_BYTES // (rows.shape[1] * dtype.itemsize)
        with _on_its_cluster(rows):
            scores = np.asarray(MappedRows(project, rows, self.n_components_, dtype, max(step, 256), "Projecting"))
        require_finite(scores)
        if self.whiten:
            scores /= np.sqrt(self.explained_variance_)
        return scores

    def inverse_transform(self, X: Any) -> FloatArray:
        """The (m, n) samples that have the (m, k) scores `X`."""
        scores = np.asarray(self._checked(X, "scores"))
        require_finite(scores)
        if self.whiten:
            scores = scores * np.sqrt(self.explained_variance_)
        samples: FloatArray = scores @ self.components_
        if self.scale_ is not None:
            samples *= self.scale_
        samples += self.mean_
        return samples

    def _fit(self, X: Any, y: Any = None, ceiling: bool = False) -> None:
        wanted = check_components(self.n_components)
        if self.solver != "auto" and self.solver not in SOLVERS:
            raise OptionError(f"solver must be one of auto, {', '.join(SOLVERS)}, not {self.solver!r}.")
        if self.ddof not in (0, 1):
            raise OptionError(f"ddof must be 0 or 1, not {self.ddof!r}.")
        rows = as_rows(X)
        m, n = rows.shape
        if m < 2:
            raise DataError(f"PCA needs at least 2 samples, and the data has {counted(m, 'sample')}.")
        solver = choose_solver(rows) if self.solver == "auto" else self.solver
        dtype, divisor = working_type(rows), m - self.ddof
        everything = wanted is None or (isinstance(wanted, float) and wanted == 1)
        with _on_its_cluster(rows), np.errstate(invalid="ignore", over="ignore"):  # NaN gets its own error.
            # Weak components have less precision to spare than the leading ones.
            few = isinstance(wanted, int) and wanted <= min(m, n) / 8
            origin = choose_origin(rows, dtype, 0 if self.scale or solver == "svd" else 16 if few else 4)
            data = Centred(rows, dtype, origin)
            if self.scale:
                spread = np.sqrt(data.moments()[1] / divisor).astype(dtype)
                data = Centred(rows, dtype, origin, np.where(spread > 0, spread, dtype.type(1)))
            found = SOLVERS[solver](data, min(m, n) if everything or wanted is None else wanted)
        if not len(found.squares):
            raise DataError(f"All {m:,} samples are identical, so there are no components. Add some that differ.")
        if ceiling and isinstance(wanted, int):
            wanted = min(wanted, len(found.squares))
        count = count_components(wanted, found.squares / found.total)
        squares = found.squares[:count]
        self.components_ = found.components if count == len(found.squares) else found.components[:count].copy()
        fix_signs(self.components_)
        self.explained_variance_ = (squares / divisor).astype(dtype)
        self.explained_variance_ratio_ = (squares / found.total).astype(dtype)
        self.singular_values_ = np.sqrt(squares).astype(dtype)
        self.total_variance_ = float(found.total / divisor)
        self.scale_ = data.scale
        offset = found.offset if data.scale is None else found.offset * data.scale
        self.mean_ = (offset if origin is None else offset + origin).astype(dtype)
        self.solver_, self.n_samples_, self.n_features_in_, self.n_components_ = solver, m, n, count

    def _checked(self, X: Any, kind: str) -> Rows:
        self._require_fitted()
        rows = as_rows(X)
        width = self.n_features_in_ if kind == "features" else self.n_components_
        if rows.shape[1] != width:
            raise DataError(f"X has {rows.shape[1]} {kind}, but PCA is expecting {width} {kind} as input.")
        return rows


def _project(recipe: Centred, components: FloatArray, block: Rows) -> FloatArray:
    with np.errstate(invalid="ignore", over="ignore"):
        return recipe.load(block) @ components.T


def _on_its_cluster(rows: Rows) -> AbstractContextManager[None]:
    """A Dask array is worked on where it lives."""
    if not is_dask(rows) or "distributed" not in sys.modules:
        return nullcontext()
    from eigenfaces.blocks.cluster import default_client

    return running(scheduler=default_client())
