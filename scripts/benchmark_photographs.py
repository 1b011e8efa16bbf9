"""Naming people in photographs, beside dlib (the face_recognition package) and OpenCV's YuNet with SFace.

python benchmark_photographs.py [named] [speed] [camera] [turned]     # all by default
"""

import csv
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pillow_heif
from benchmarking import EIGENFACES, data_folder, print_table, race, run, watch
from PIL import Image

from eigenfaces import FaceModel, Faces, evaluate, load_faces

DLIB = [sys.executable, Path(__file__).with_name("dlib_faces.py")]
OPENCV = [sys.executable, Path(__file__).with_name("opencv_sface.py")]
DLIB_THRESHOLD = 0.5  # stricter than face_recognition's default of 0.6, which names far more strangers
DRAWS = 40
NOBODY = ["Soyuz TMA-08M", "STS-111 Landing", "View of Turkey from the ISS Cupola", "X-38 Lakebed Touchdown"]
CROWD, CROWD_SIZE, CROWD_COLUMNS = 100, (4032, 3024), 10  # a phone's picture, with faces about 50 to 100 pixels wide
TURNS = (0, 25, 45, 65, 90, 135, 180)  # degrees
COLLAGES = [((800, 600), 55), ((4000, 3000), 160), ((4000, 3000), 80)]  # the picture's size, and the width of its faces
GT_FACE = 165  # the usual width of a face in `gt`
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


def draw_crowd(data: Path, path: Path) -> None:
    """Paste portraits of several sizes on a photograph of nobody."""
    crowd = Image.open(data / f"camera/{NOBODY[-1]}.jpg").resize(CROWD_SIZE)
    across, down = CROWD_SIZE[0] // CROWD_COLUMNS, CROWD_SIZE[1] * CROWD_COLUMNS // CROWD
    for place, portrait in enumerate(sorted(data.glob("gt/*/1[0-3].jpg"))[:CROWD]):
        row, column = divmod(place, CROWD_COLUMNS)
        width = round(across * (0.5 + 0.05 * row))
        crowd.paste(Image.open(portrait).resize((width, width * 3 // 4)), (column * across, row * down))
    crowd.save(path, quality=92)


def large_photographs(data: Path, scratch: Path) -> dict[str, list[Path]]:
    photographs = sorted(data.glob("camera/*.jpg"))
    as_heic = [scratch / f"{path.stem}.heic" for path in photographs[::3]]
    for path, copy in zip(photographs[::3], as_heic, strict=True):
        pillow_heif.from_pillow(Image.open(path)).save(copy, quality=50, enc_params={"preset": "ultrafast"})
    draw_crowd(data, scratch / "crowd.jpg")
    return {
        "`camera`": photographs,
        "Those of nobody": [path for path in photographs if path.stem in NOBODY],
        "Every third one, as HEIC": as_heic,
        f"A crowd of {CROWD}, four times": [shutil.copy(scratch / "crowd.jpg", scratch / f"{n}.jpg") for n in range(4)],
    }


def cpu_seconds(*command: object) -> tuple[float, str]:
    """The processor time that a command takes, in all its threads, and its output."""
    before, output, after = os.times(), run(*command), os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, output


def camera(data: Path, scratch: Path) -> Iterator[list[str]]:
    """Times are processor times, because the HEIC decoder uses several cores whatever --jobs says."""
    train, ours, theirs, listed = data / "gt-train.csv", scratch / "ours.npz", scratch / "cv.npz", scratch / "large.csv"
    run(*EIGENFACES, "train", train, "-o", ours)
    run(*OPENCV, "train", train, theirs)
    commands = [
        [*EIGENFACES, "identify", ours, listed, "--all-faces", "--jobs", 1, "--format", "csv"],
        [*EIGENFACES, "group", listed, "--jobs", 1],
        [*OPENCV, "all-faces", listed, theirs],
    ]
    for title, paths in large_photographs(data, scratch).items():
        listed.write_text("path,label\n" + "".join(f"{path},\n" for path in paths), encoding="utf-8")
        turns = [[cpu_seconds(*command) for command in commands] for _ in range(3)]
        *seconds, peer = np.median([[taken for taken, _ in turn] for turn in turns], axis=0)
        (_, answers), _, (_, names) = turns[0]
        found = sum(bool(row["box"]) for row in csv.DictReader(answers.splitlines()))
        times = [f"{taken:.2f} s ({peer / taken:.1f}×)" for taken in seconds]
        yield [title, str(len(paths)), *times, f"{peer:.2f} s", f"{found} / {len(names.split())}"]


def turned(data: Path, scratch: Path) -> Iterator[list[str]]:
    """Pictures of six people, of whom the first is upright and the others are turned one way or the other."""
    model, random = FaceModel.train(data / "gt-train.csv"), np.random.default_rng(0)
    portraits = sorted(data.glob("gt/*/14.jpg"))
    for (width, height), side in COLLAGES:
        cells = []
        for degrees in TURNS:
            collage, chosen = Image.new("RGB", (width, height), "grey"), random.choice(portraits, 6, replace=False)
            for place, path in enumerate(chosen):
                portrait = Image.open(path).resize((640 * side // GT_FACE, 480 * side // GT_FACE))
                portrait = portrait.rotate(degrees * (-1) ** place if place else 0, Image.Resampling.BICUBIC)
                collage.paste(portrait, (width * (place % 3) // 3, height * (place // 3) // 2))
            names = {answer.name for answer in model.identify(collage, all_faces=True)}
            cells.append(str(sum(path.parent.name in names for path in chosen[1:])))
        yield [f"{side} pixels in {width}×{height}", *cells]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {
        "named": (named, ["known named / strangers named", "`sface`", "`gabor`", "dlib at 0.5"]),
        "speed": (speed, ["`identify` on `gt-test`", "time", "faster than OpenCV", "than dlib", "peak memory"]),
        "camera": (camera, ["", "pictures", "`identify --all-faces`", "`group`", "OpenCV", "faces: ours / OpenCV's"]),
        "turned": (turned, ["recognised, of 5", *(f"{degrees}°" for degrees in TURNS)]),
    }
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or parts:
            print_table(parts[part][1], parts[part][0](data_folder(), Path(folder)))
