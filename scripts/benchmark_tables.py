"""The whole `pca` command on large CSV files, beside a script with pandas and scikit-learn."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarking import EIGENFACES, MIB, print_table, race, run, watch

PEER = """
import sys, pandas, sklearn.decomposition
pca = sklearn.decomposition.PCA(10).fit(pandas.read_csv(sys.argv[1]).select_dtypes("number"))
print(pca.mean_, pca.explained_variance_, pca.components_)
"""


def rows(folder: Path) -> Iterator[list[str]]:
    for shape, digits in (((200_000, 30), None), ((200_000, 30), "%.4f"), ((500, 10_000), "%.4f"), ((150, 10), "%.4f")):
        random = np.random.default_rng(0)
        values = random.normal(size=(shape[0], 10)) @ random.normal(size=(10, shape[1])) + random.normal(size=shape)
        frame = pd.DataFrame(values).add_prefix("x").assign(kind=random.choice(["a", "b"], shape[0]))
        frame.to_csv(path := folder / "table.csv", index=False, float_format=digits)
        commands = [*EIGENFACES, "pca", path, "-k", 10], [sys.executable, "-c", PEER, path]
        ours, theirs = race([partial(run, *command) for command in commands])
        memory = watch(*commands[0])[1] / watch(*commands[1])[1]
        title = f"{shape[0]:,} × {shape[1]:,}, {path.stat().st_size / MIB:.0f} MiB"
        yield [title, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}×", f"{memory:.1f}×"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["table", "`pca`", "the script", "faster", "memory, over the script's"], rows(Path(scratch)))
