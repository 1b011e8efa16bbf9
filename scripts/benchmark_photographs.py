"""Naming people in photographs, beside dlib (the face_recognition package) and OpenCV's YuNet with SFace.

python benchmark_photographs.py [named] [speed]     # both by default
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from benchmarking import EIGENFACES, data_folder, print_table, race, run, watch

from eigenfaces import FaceModel, Faces, evaluate, load_faces

DLIB = [sys.executable, Path(__file__).with_name("dlib_faces.py")]
OPENCV = [sys.executable, Path(__file__).with_name("opencv_sface.py")]
DLIB_THRESHOLD = 0.5  # stricter than face_recognition's default of 0.6, which names far more strangers
DRAWS = 40
GALLERIES = [("unposed", 7), ("unposed", 1), ("lfw62p", 46), ("lookalikes", 11)]


def first(labels: list, count: int) -> np.ndarray:
    return np.array([labels[:index].count(label) < count for index, label in enumerate(labels)])


def by_us(train: Faces, test: Faces, known: int, pictures: int) -> Iterator[str]:
    """A picture in which no face is found counts as one that is not named."""
    found = len(test) / (len(test) + len(test.skipped))
    options = {"probe": test, "known": known, "repeats": DRAWS}
    for method in ("sface", "gabor"):
        try:
            [result] = evaluate(train[first(train.labels, pictures)], method=method, **options)
            yield f"{found * result.known_named:.1%} / {found * result.strangers_named:.1%}"
        except ValueError:  # One picture makes no face space.
            yield ""


def by_dlib(train: dict, test: dict, known: int, pictures: int) -> str:
    random, shares = np.random.default_rng(0), []
    for _ in range(DRAWS):
        people = random.choice(np.unique(train["labels"]), known, replace=False)
        kept = first(list(train["labels"]), pictures) & np.isin(train["labels"], people)
        distances = np.linalg.norm(test["embeddings"][:, None] - train["embeddings"][kept], axis=2)
        is_named, is_known = distances.min(axis=1) <= DLIB_THRESHOLD, np.isin(test["labels"], people)
        is_right = train["labels"][kept][distances.argmin(axis=1)] == test["labels"]
        shares.append([(is_named & is_right)[is_known].mean(), is_named[~is_known].mean()])
    return "{:.1%} / {:.1%}".format(*np.mean(shares, axis=0) * len(test["labels"]) / test["pictures"])


def named(data: Path, scratch: Path) -> Iterator[list[str]]:
    @cache
    def half(name: str) -> tuple[Faces, dict]:
        run(*DLIB, "train", data / f"{name}.csv", scratch / "dlib.npz")
        faces = load_faces(data / f"{name}.csv")
        with np.load(scratch / "dlib.npz") as embedded:
            return faces, {**embedded, "pictures": len(faces) + len(faces.skipped)}

    for name, known in GALLERIES:
        ours, theirs = zip(half(f"{name}-train"), half(f"{name}-test"), strict=True)
        for pictures in (10, 1):
            yield [f"`{name}`, {known} × {pictures}", *by_us(*ours, known, pictures), by_dlib(*theirs, known, pictures)]
    model, test = FaceModel.train(half("unposed-train")[0]), half("lfw62p-test")[0]
    same, other = (np.mean([model.verify(test[n], test[n - step]).same for n in range(1, 620, 2)]) for step in (1, 10))
    yield ["`verify` on `lfw62p`: one person's pairs / others", f"{same:.1%} / {other:.1%}", "", ""]


def speed(data: Path, scratch: Path) -> Iterator[list[str]]:
    train, test = data / "gt-train.csv", data / "gt-test.csv"
    for method in ("sface", "gabor"):
        run(*EIGENFACES, "train", train, "--method", method, "-o", scratch / f"{method}.npz")
    commands = {
        "`sface`": [*EIGENFACES, "identify", scratch / "sface.npz", test, "--jobs", 1],
        "`sface`, two cores": [*EIGENFACES, "identify", scratch / "sface.npz", test, "--jobs", 2],
        "`gabor`": [*EIGENFACES, "identify", scratch / "gabor.npz", test, "--jobs", 1],
    }
    for title, peer in (("OpenCV", OPENCV), ("dlib", DLIB)):
        run(*peer, "train", train, scratch / f"{title}.npz")
        commands[title] = [*peer, "identify", test, scratch / f"{title}.npz"]
    seconds = race([partial(run, *command) for command in commands.values()])
    for (title, command), taken in zip(commands.items(), seconds, strict=True):
        yield [
            title,
            f"{taken:.2f} s",
            *(f"{peer / taken:.1f}×" for peer in seconds[-2:]),
            f"{watch(*command)[1]:.0f} MiB",
        ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {
        "named": (named, ["known named / strangers named", "`sface`", "`gabor`", "dlib at 0.5"]),
        "speed": (speed, ["`identify` on `gt-test`", "time", "faster than OpenCV", "than dlib", "peak memory"]),
    }
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or parts:
            print_table(parts[part][1], parts[part][0](data_folder(), Path(folder)))
