"""A library call leaves the process as it found it, and keeps to a container's limits."""

import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

from eigenfaces import FaceModel, running
from eigenfaces.blocks import machine, ordered_map

pytestmark = pytest.mark.usefixtures("two_blas_threads")


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]]


@pytest.mark.parametrize("jobs", [None, 1])
def test_blas_comes_back_when_the_first_caller_ends_first(jobs):
    before, second_began, first_ended = blas_threads(), threading.Event(), threading.Event()

    def second():
        with running(jobs=jobs):
            list(ordered_map(lambda _: second_began.set() or first_ended.wait(9), range(2)))

    thread, start = threading.Thread(target=second), threading.Lock()
    with running(jobs=jobs):
        list(ordered_map(lambda _: (start.acquire(False) and thread.start()) or second_began.wait(9), range(2)))
    first_ended.set()
    thread.join()
    assert blas_threads() == before
    with threadpool_limits(1):  # No thread of ours still claims the setting.
        assert blas_threads() in ([1], [])


def test_blas_comes_back_when_the_results_are_left_unread():
    before, results = blas_threads(), ordered_map(abs, range(99))
    next(results)
    deadline = time.monotonic() + 9
    while blas_threads() != before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert blas_threads() == before


def test_the_callers_own_blas_limit_is_kept():
    with threadpool_limits(1):
        with running(jobs=2):
            list(ordered_map(abs, range(9)))
        assert blas_threads() in ([1], [])


def test_overlapping_calls_leave_pillow_and_the_warning_filters_alone(workspace, monkeypatch):
    model = FaceModel.load("model.npz")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    before = list(warnings.filters), blas_threads()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(model.identify, [["faces"] * 9] * 8))
    assert {answer.status for each in answers for answer in each} == {"match"}
    assert (Image.MAX_IMAGE_PIXELS, warnings.filters, blas_threads()) == (100, *before)


def test_importing_changes_nothing():
    program = (
        "import warnings, numpy; from PIL import Image; state = lambda: (Image.MAX_IMAGE_PIXELS, warnings.filters[:]);"
        "before = state(); from eigenfaces import EigenfacesWarning, FaceModel; print(state() == before)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "True"


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/batch/job\n",
            {
                "batch/job/cpu.max": "max 100000",
                "batch/job/memory.max": "max",
                "batch/job/memory.current": "1",
                "batch/cpu.max": "50000 100000",
                "batch/memory.max": "9000",
                "batch/memory.current": "5000",
                "batch/memory.stat": "anon 4000\ninactive_file 1000\n",
            },
        ),
        (
            "4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n",
            {
                "cpu/cpu.cfs_quota_us": "100000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "9000",
                "memory/memory.usage_in_bytes": "5000",
                "memory/memory.stat": "total_inactive_file 1000\n",
            },
        ),
    ],
)
def test_a_containers_limits(tmp_path, monkeypatch, membership, files):
    for name, text in {"cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "cgroup")
    assert (machine.cores.__wrapped__(), machine.available_memory()) == (1, 5000)
