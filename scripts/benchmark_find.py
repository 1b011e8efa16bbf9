"""How many of a person's photographs `find` lists, and how many photographs of other people.

python benchmark_find.py [SET...]     # unposed, lfw62p, gt and lookalikes by default

The faces to search for come from the training half of each set, and the test half is searched. Nothing is tuned here:
every search uses the default limit, or the one that a `--false-match-rate` gives.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from benchmarking import data_folder, print_table

from eigenfaces import EigenfacesWarning, FaceModel, find, load_faces
from eigenfaces.sources.listing import list_sources

SETS = ("unposed", "lfw62p", "gt", "lookalikes")
RATES = (0.01, 0.001)
QUERIES = 3  # pictures of each person, each of which is searched for on its own


def percentages(listed: np.ndarray, own: np.ndarray, strangers: np.ndarray) -> list[str]:
    """The shares of the `own` photographs and of the `strangers` that are `listed`. All are Boolean arrays."""
    return [f"{listed[own].mean():.1%}", f"{listed[strangers].mean():.2%}"]


def measure(name: str, index: Path) -> Iterator[list[object]]:
    known, album = load_faces(data_folder() / f"{name}-train.csv"), list_sources(data_folder() / f"{name}-test.csv")
    paths, labels = (np.array(each) for each in zip(*((each.path, each.label) for each in album.entries), strict=True))

    def listed(rate: float, **query: object) -> np.ndarray:
        return np.isin(paths, [row.path for row in find(album, false_match_rate=rate, index=index, **query)])

    queries = [at for person in known.people for at in np.flatnonzero(np.array(known.labels) == person)[:QUERIES]]
    own = np.array([labels == known.labels[at] for at in queries])
    found = [np.array([listed(rate, face=known.paths[at]) for at in queries]) for rate in RATES]
    yield [name, "`--face`", *(cell for each in found for cell in percentages(each, own, ~own))]

    # Each half of the people is in a model in turn. A stranger counts if the search for anybody in it lists them.
    found, own, strangers = [[] for _ in RATES], [], []
    for people in (known.people[::2], known.people[1::2]):
        search = partial(listed, model=FaceModel.train(known[np.isin(known.labels, people)]))
        own.append(np.isin(labels, people))
        strangers.append(~own[-1])
        for rate, results in zip(RATES, found, strict=True):
            counts = [search(rate, person=person) & ((labels == person) | strangers[-1]) for person in people]
            results.append(np.any(counts, axis=0))
    cells = (percentages(np.array(each), np.array(own), np.array(strangers)) for each in found)
    yield [name, "`--person`", *(cell for pair in cells for cell in pair)]


if __name__ == "__main__":
    warnings.simplefilter("ignore", EigenfacesWarning)
    header = ["set", "search", *(f"{what} at {rate:g}" for rate in RATES for what in ("found", "strangers"))]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (row for name in sys.argv[1:] or SETS for row in measure(name, Path(folder, "faces.db"))))
