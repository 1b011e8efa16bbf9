import threading
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from eigenfaces.blocks import MappedRows, allocate, machine, ordered_map, running, spans, summed
from eigenfaces.errors import ResourceError


def blas_threads(_=None):
    return [library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]]


@given(st.integers(0, 500), st.integers(1, 60))
def test_spans_cover_everything_once(count, longest):
    parts = [range(count)[part] for part in spans(count, longest)]
    assert [index for part in parts for index in part] == list(range(count))
    assert all(0 < len(part) <= longest for part in parts)


def test_results_come_in_order_and_only_a_few_ahead():
    started = []
    with running(jobs=2):
        results = ordered_map(lambda item: started.append(item) or item**2, range(1000))
        assert list(islice(results, 5)) == [0, 1, 4, 9, 16]
        results.close()
    assert len(started) < 12


def test_one_job_is_one_thread(two_blas_threads):
    with running(jobs=1):
        assert set(ordered_map(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}
        assert blas_threads() in ([1], [])


def test_threads_do_not_fight_blas(two_blas_threads):
    before = blas_threads()
    assert all(threads in ([1], []) for threads in ordered_map(blas_threads, range(4)))
    assert blas_threads() == before


def test_progress_counts_up_to_the_total():
    steps = []
    with running(progress=lambda *step: steps.append(step)):
        assert summed(lambda item: [np.array([item])], [1, 2, 3], "Adding")[0] == 6
    assert steps == [("Adding", done, 3) for done in range(4)]


def test_mapped_rows_compute_only_what_is_read():
    seen = []
    rows = MappedRows(lambda block: seen.append(len(block)) or 2 * block, np.arange(600.0)[:, None], 1)
    assert np.asarray(rows[100:400:3])[:, 0].tolist() == list(range(200, 800, 6))
    assert sum(seen) == 100


def test_large_arrays_go_to_disk_or_are_refused(monkeypatch):
    monkeypatch.setattr(machine, "SPILL_BYTES", 100)
    assert isinstance(allocate((20, 20), np.uint8), np.memmap)
    with pytest.raises(ResourceError, match="TMPDIR"):
        allocate((10**9, 10**7), np.uint8)
