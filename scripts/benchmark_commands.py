"""Whole commands on the yaleb split, start-up and files included, beside an OpenCV script.

python benchmark_commands.py [CHECKOUT]     # beside another checkout of eigenfaces instead
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarking import EIGENFACES, MIB, data_folder, print_table, race, run


def rows(data: Path, scratch: Path) -> Iterator[list[str]]:
    train, test = data / "yaleb-train.csv", data / "yaleb-test.csv"
    ours, theirs = scratch / "model.npz", scratch / "model.yml"
    opencv = [sys.executable, Path(__file__).with_name("opencv_eigen.py")]
    identify = [*EIGENFACES, "identify", ours, "--format", "csv"]
    picture = data / "yaleb/yaleB01/yaleB01_P00A+020E+10.pgm"
    races = [
        ("train", [*EIGENFACES, "train", train, "-o", ours], "OpenCV", [*opencv, "train", train, theirs], 3),
        ("identify", [*identify, test], "OpenCV", [*opencv, "identify", test, theirs], 3),
        ("identify", [*identify, test], "`--jobs 1`", [*identify, test, "--jobs", "1"], 3),
        (
            "identify one picture",
            [*identify, picture],
            "`import numpy, PIL.Image`",
            [sys.executable, "-c", "import numpy, PIL.Image"],
            9,
        ),
    ]
    for task, command, peer, peer_command, repeats in races:
        mine, other = race([partial(run, *command), partial(run, *peer_command)], repeats)
        ratio = f"{other / mine:.1f}× faster" if mine < other else f"{mine / other:.1f}× the time"
        yield [task, f"{mine:.2f} s", peer, f"{other:.2f} s", ratio]
    mine, other = ours.stat().st_size / MIB, theirs.stat().st_size / MIB
    yield ["model file", f"{mine:.1f} MiB", "OpenCV", f"{other:.1f} MiB", f"{mine / other:.2f} of the size"]


def beside(checkout: str, data: Path, scratch: Path) -> Iterator[list[str]]:
    other = [sys.executable, "-c", f"import sys; sys.path[0] = {checkout!r}; from eigenfaces.cli import main; main()"]
    for task, words in {
        "train": lambda model: ["train", data / "yaleb-train.csv", "-o", model, "--force"],
        "identify": lambda model: ["identify", model, data / "yaleb-test.csv", "--format", "csv"],
        "group `lfw62-train`": lambda model: ["group", data / "lfw62-train.csv"],
    }.items():
        runs = [partial(run, *each, *words(scratch / f"{n}.npz")) for n, each in enumerate((EIGENFACES, other))]
        mine, theirs = race(runs, 7)
        yield [task, f"{mine:.2f} s", checkout, f"{theirs:.2f} s", f"{theirs / mine:.2f}× faster"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure = partial(beside, sys.argv[1]) if sys.argv[1:] else rows
        print_table(["task", "eigenfaces", "peer", "its figure", "ratio"], measure(data_folder(), Path(folder)))
