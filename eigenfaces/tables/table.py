"""A table of numbers, with its text columns carried along."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.storage.delimited import write_csv
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import writing_output


@dataclass(frozen=True)
class Table:
    """A table of m samples with n numeric columns, as `read_table` returns it.

    Attributes
    ----------
    values : (m, n) array
        The numbers, with a row for each sample.
    columns : list of str
        The names of the n numeric columns.
    labels : dict
        The text columns by name. Each is a list of m strings.
    """

    values: FloatArray
    columns: list[str]
    labels: dict[str, list[str]] = field(default_factory=dict)

    def save(self, path: PathLike) -> None:
        """Write the table to `path` as CSV, with the labels first. A .npy file gets only the numbers."""
        if Path(path).suffix.lower() == ".npy":
            with writing_output(path) as file:
                np.save(file, self.values)
            return
        labels = self.labels.values()
        rows = ([*(cells[index] for cells in labels), *row.tolist()] for index, row in enumerate(self.values))
        write_csv(path, [*self.labels, *self.columns], rows)

    def swamping_column(self) -> str | None:
        """The name of the column that has nearly all of the variance and would dominate a PCA, or None."""
        variances = self.values.var(axis=0)
        varying = variances[variances > 0]
        if len(varying) > 1 and varying.max() > 0.9 * varying.sum() and varying.max() > 100 * varying.min():
            return self.columns[int(variances.argmax())]
        return None
