"""What the benchmarks share: the real face sets, clocks, memory readings and tables."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import psutil

EIGENFACES = [sys.executable, "-m", "eigenfaces"]
MIB = 2**20


def data_folder() -> Path:
    if "EIGENFACES_DATA" not in os.environ:
        sys.exit("Set EIGENFACES_DATA to the folder of real face sets; see datasets/README.md.")
    os.environ["EIGENFACES_CACHE"] = os.path.join(os.environ["EIGENFACES_DATA"], "models")  # YuNet is there.
    return Path(os.environ["EIGENFACES_DATA"])


def race(runners: Sequence[Callable[[], object]], repeats: int = 3) -> list[float]:
    """The median seconds of each runner. They take turns, so that a busy spell hits them all alike."""
    seconds: list[list[float]] = [[] for _ in runners]
    for _ in range(repeats):
        for runner, taken in zip(runners, seconds, strict=True):
            time.sleep(0.15)  # The last runner's BLAS threads spin for a while before they sleep.
            start = time.perf_counter()
            runner()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in seconds]


def run(*command: object) -> str:
    """Run a command to its end and return its output."""
    done = subprocess.run([str(word) for word in command], capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def watch(*command: object) -> tuple[float, float]:
    """Run a command; return its seconds, and its peak resident memory in MiB as sampled every 20 ms."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"Failed: {command}")
    return time.perf_counter() - start, peak / MIB


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row as soon as it is measured."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
