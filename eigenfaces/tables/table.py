"""A table of numbers, with its text columns carried along."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.storage.delimited import write_csv
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.receipts import replacing_with_receipt


@dataclass(frozen=True)
class Table:
    """m samples of n numbers each."""

    values: FloatArray  # (m, n), a row per sample
    columns: list[str]  # n names
    labels: dict[str, list[str]] = field(default_factory=dict)  # the text columns, m cells each

    def save(self, path: PathLike) -> None:
        """Write CSV with the labels first or, to a .npy file, the numbers alone."""
        if Path(path).suffix.lower() == ".npy":
            with replacing_with_receipt(path) as file:
                np.save(file, self.values)
            return
        labels = self.labels.values()
        rows = ([*(cells[index] for cells in labels), *row.tolist()] for index, row in enumerate(self.values))
        write_csv(path, [*self.labels, *self.columns], rows)

    def swamping_column(self) -> str | None:
        """The column, if any, whose units are so large that PCA would see little else."""
        variances = self.values.var(axis=0)
        varying = variances[variances > 0]
        if len(varying) > 1 and varying.max() > 0.9 * varying.sum() and varying.max() > 100 * varying.min():
            return self.columns[int(variances.argmax())]
        return None
