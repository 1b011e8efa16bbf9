"""The search that `identify` uses, on a million codes, beside faiss's exact flat index."""

from collections.abc import Iterator
from functools import partial

import faiss
import numpy as np
from benchmarking import print_table, race

from eigenfaces.blocks import ordered_map, spans
from eigenfaces.model.identifying import probe_block
from eigenfaces.recognition.classifiers import Index
from eigenfaces.recognition.metrics import METRICS
from eigenfaces.recognition.recogniser import SHORTLIST

CODES, QUERIES = 1_000_000, 1024


def in_blocks(index: Index, queries: np.ndarray, block: int) -> np.ndarray:
    """As `identify` calls it: a block of queries on each core."""
    found = ordered_map(partial(index.search, count=SHORTLIST), [queries[part] for part in spans(len(queries), block)])
    return np.concatenate([groups for groups, _ in found])


def rows() -> Iterator[list[str]]:
    random = np.random.default_rng(0)
    for name, width, per_person in (("euclidean", 128, 1), ("cosine", 128, 10), ("cosine", 600, 10)):
        metric = METRICS[name](np.ones(width), width)
        codes, queries = (metric.prepare(random.standard_normal((m, width), np.float32)) for m in (CODES, QUERIES))
        ours = Index(codes, np.arange(CODES) // per_person, metric)
        theirs = (faiss.IndexFlatL2 if name == "euclidean" else faiss.IndexFlatIP)(width)
        theirs.add(codes)
        search = partial(in_blocks, ours, queries, probe_block(CODES))
        mine, other = race([search, partial(theirs.search, queries, SHORTLIST)])
        agree = np.mean(search()[:, 0] == theirs.search(queries, 1)[1][:, 0] // per_person)
        yield [
            name,
            str(width),
            str(per_person),
            f"{mine:.2f} s",
            f"{other:.2f} s",
            f"{other / mine:.2f}",
            f"{agree:.1%}",
        ]


if __name__ == "__main__":
    print(f"The {SHORTLIST} nearest for {QUERIES:,} queries among {CODES:,} codes.\n")
    print_table(
        ["metric", "dimensions", "pictures a person", "eigenfaces", "faiss", "speed-up", "same nearest"], rows()
    )
