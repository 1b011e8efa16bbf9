"""PCA of a table, with its names and labels kept."""

from typing import Any

import numpy as np

from eigenfaces.errors import DataError
from eigenfaces.pca import PCA
from eigenfaces.pca.projection import Components
from eigenfaces.tables.table import Table

_SVD_CELLS = 2_000_000  # The SVD is too slow for a larger table.
_WIDEST_COVARIANCE = 2000  # columns. A larger covariance matrix is too big to print.


class TableAnalysis:
    """The `PCA` of an (m, n) `table`. `k` is passed to it as `n_components`, along with the other options."""

    def __init__(
        self, table: Table, k: Components = None, *, scale: bool = False, whiten: bool = False, ddof: int = 1
    ) -> None:
        self.table = table
        # A table's columns often have very different units, and only the SVD stays accurate then.
        solver = "svd" if table.values.size <= _SVD_CELLS else "auto"
        self.pca = PCA(k, scale=scale, whiten=whiten, ddof=ddof, solver=solver).fit(table.values)
        self.names = [f"PC{number}" for number in range(1, self.pca.n_components_ + 1)]

    def at_least(self, count: int) -> PCA:
        """The same PCA with `count` components or more, if the data has them."""
        if self.pca.n_components_ >= count:
            return self.pca
        return PCA(**self.pca.get_params()).set_params(n_components=count).fit_up_to(self.table.values)

    def scores(self) -> Table:
        """The (m, k) scores, with the table's labels."""
        return Table(self.pca.transform(self.table.values), self.names, self.table.labels)

    def reconstruction(self) -> Table:
        """The (m, n) samples as reconstructed from their scores, with the table's labels."""
        return Table(self.pca.inverse_transform(self.scores().values), self.table.columns, self.table.labels)

    def summary(self, covariance: bool = False) -> dict[str, Any]:
        """The results as plain lists. `covariance` adds the covariance matrices of the columns and of the scores."""
        pca = self.pca
        arrays = {
            "mean": pca.mean_,
            "eigenvalues": pca.explained_variance_,
            "explained_variance_ratio": pca.explained_variance_ratio_,
            "components": pca.components_,
        }
        if pca.scale_ is not None:
            arrays["scale"] = pca.scale_
        if covariance:
            if len(self.table.columns) > _WIDEST_COVARIANCE:
                raise DataError(
                    f"--covariance is limited to {_WIDEST_COVARIANCE:,} columns. Choose some with --columns."
                )
            analysed = self.table.values / (1 if pca.scale_ is None else pca.scale_)
            for key, values in (("covariance", analysed), ("covariance_after", self.scores().values)):
                arrays[key] = np.atleast_2d(np.cov(values, rowvar=False, ddof=pca.ddof))
        lists = {key: array.tolist() for key, array in arrays.items()}
        return {"columns": self.table.columns, "samples": pca.n_samples_, **lists}
