"""Finding and recognising faces in photographs with both detectors, beside dlib's detector and deep network.

The peer needs `pip install dlib-bin face-recognition-models`. Without them it is left out.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from benchmarking import EIGENFACES, data_folder, print_table, race, run, watch
from PIL import Image

from eigenfaces import FaceModel, load_faces, running

DETECTORS = ("yunet", "cascade")
DLIB = [sys.executable, Path(__file__).with_name("dlib_faces.py")] if find_spec("dlib") else None


def moved(path: str, random: np.random.Generator) -> Image.Image:
    """Rescaled by 0.6 to 2, tilted by up to 15°, and put anywhere on a larger plain canvas."""
    grey, zoom = int(random.integers(40, 220)), random.uniform(0.6, 2)
    with Image.open(path) as photograph:
        scaled = photograph.convert("L").resize((round(zoom * photograph.width), round(zoom * photograph.height)))
    tilted = scaled.rotate(random.uniform(-15, 15), Image.Resampling.BICUBIC, expand=True, fillcolor=grey)
    margins = (np.array(tilted.size) * random.uniform(0.1, 0.8, 2)).astype(int)
    canvas = Image.new("L", tuple((margins + tilted.size).tolist()), grey)
    canvas.paste(tilted, tuple(random.integers(margins).tolist()))
    return canvas


def shares(found: list[bool], nearest: list[str | None], labels: list[str | None]) -> str:
    return f"{np.mean(found):.1%} / {np.mean(np.array(nearest, object) == labels):.1%}"


def accuracy(data: Path, scratch: Path) -> Iterator[list[str]]:
    for name in ("lfw62p", "gt"):
        train, test = data / f"{name}-train.csv", data / f"{name}-test.csv"
        models = {detector: FaceModel.train(load_faces(train, detector=detector)) for detector in DETECTORS}
        for detector, model in models.items():
            model.save(scratch / f"{name}-{detector}.npz")
        entries, random = models["yunet"].listing(test).entries, np.random.default_rng(0)
        labels, paths = [entry.label for entry in entries], [entry.path for entry in entries]
        cases = {f"`{name}`": paths} | (
            {"`gt`, moved": [moved(path, random) for path in paths]} if name == "gt" else {}
        )
        for title, pictures in cases.items():
            row = [title]
            for trained, asked in (
                ("yunet", "yunet"),
                ("cascade", "cascade"),
                ("yunet", "cascade"),
                ("cascade", "yunet"),
            ):
                answers = models[trained].identify(pictures, detector=asked)
                row.append(
                    shares([each.box is not None for each in answers], [each.nearest for each in answers], labels)
                )
            names = []
            if DLIB and pictures is paths:
                run(*DLIB, "train", train, scratch / f"{name}-dlib.npz")
                names = run(*DLIB, "identify", test, scratch / f"{name}-dlib.npz").splitlines()
            yield [*row, shares(list(map(bool, names)), names, labels) if names else ""]
    found = [sum(each.box is not None for each in model.identify(data / "objects", detector=d)) for d in DETECTORS]
    yield ["`objects/` with a face found, of 148", *map(str, found), "", "", ""]


def speed(data: Path, scratch: Path) -> Iterator[list[str]]:
    test = data / "gt-test.csv"
    commands = {
        title: [*EIGENFACES, "identify", scratch / f"gt-{detector}.npz", test, "--detector", detector, "--jobs", jobs]
        for title, detector, jobs in (
            ("YuNet", "yunet", 1),
            ("YuNet, two cores", "yunet", 2),
            ("cascade", "cascade", 1),
        )
    }
    if DLIB:
        commands["dlib"] = [*DLIB, "identify", test, scratch / "gt-dlib.npz"]
    seconds = race([partial(run, *command) for command in commands.values()])
    for (title, command), taken in zip(commands.items(), seconds, strict=True):
        yield [title, f"{taken:.2f} s", f"{seconds[-1] / taken:.1f}×" if DLIB else "", f"{watch(*command)[1]:.0f} MiB"]


def in_python(data: Path, scratch: Path) -> Iterator[list[str]]:
    model, large = FaceModel.load(scratch / "gt-yunet.npz"), scratch / "large.jpg"
    with Image.open(data / "gt/s01/08.jpg") as photograph:
        photograph.resize((4000, 3000), Image.Resampling.LANCZOS).save(large, quality=92)

    def identify(jobs: int, pictures: object, all_faces: bool) -> None:
        with running(jobs=jobs):
            model.identify(pictures, all_faces=all_faces)

    for title, pictures, all_faces in (
        ("`gt-test`, 200 photographs", data / "gt-test.csv", False),
        ("8 JPEGs of 12 megapixels", [large] * 8, False),
        ("the same with `all_faces`", [large] * 8, True),
    ):
        one, two = race([partial(identify, jobs, pictures, all_faces) for jobs in (1, 2)], 5)
        yield [title, f"{one:.2f} s", f"{one / two:.2f}×"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        places = data_folder(), Path(folder)
        header = ["YuNet", "cascade", "trained by YuNet, asked by the cascade", "the reverse", "dlib"]
        print_table(["faces found / rank-1", *header], accuracy(*places))
        print_table(["`identify` on `gt-test`", "time", "faster than dlib", "peak memory"], speed(*places))
        print_table(["`model.identify`", "one core", "gain from a second"], in_python(*places))
