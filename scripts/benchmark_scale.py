"""Time and peak memory of whole commands as the set grows. Writes 100,000 synthetic faces first.

python benchmark_scale.py [FOLDER]     # keeps the faces in FOLDER, for the next run
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarking import EIGENFACES, MIB, data_folder, print_table, watch

from eigenfaces.samples.fetching import write_sample

LARGEST = 100_000


def synthetic(folder: Path, count: int) -> Path:
    """A folder of `count` 64×64 faces, ten a person."""
    faces = folder / str(count)
    if not faces.exists():
        write_sample(faces, count // 10, 10, size=(64, 64))
    return faces


def rows(folder: Path) -> Iterator[list[str]]:
    def measure(title: str, *command: object) -> tuple[list[str], float, float]:
        seconds, peak = watch(*EIGENFACES, *command)
        return [title, f"{seconds:.1f} s", f"{peak:,.0f} MiB"], seconds, peak

    small, large = folder / "small.npz", folder / "large.npz"
    row, _, _ = measure("`train`, all of LFW", "train", data_folder() / "lfw", "-o", folder / "lfw.npz")
    yield [*row, ""]
    row, base, _ = measure("`train`, 10,000 faces", "train", synthetic(folder, LARGEST // 10), "-o", small)
    yield [*row, f"model {small.stat().st_size / MIB:,.0f} MiB"]
    row, seconds, _ = measure("`train`, 100,000 faces", "train", synthetic(folder, LARGEST), "-o", large)
    yield [*row, f"model {large.stat().st_size / MIB:,.0f} MiB; {seconds / base:.1f}× the time"]
    identify = ["identify", "--format", "csv", small]
    row, _, base = measure("`identify` 1,000 among 10,000", *identify, synthetic(folder, LARGEST // 100))
    yield [*row, ""]
    row, _, peak = measure("`identify` 100,000 among 10,000", *identify, synthetic(folder, LARGEST))
    yield [*row, f"{(peak - base) * MIB / (0.99 * LARGEST):.0f} bytes more a path"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["command", "time", "peak memory", ""], rows(Path(sys.argv[1] if sys.argv[1:] else scratch)))
