"""Finding and recognising faces in the Georgia Tech photographs, also moved about and at 12 megapixels."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from benchmarking import data_folder, print_table, race
from PIL import Image
from skimage import data, feature

from eigenfaces import FaceModel, running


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


def accuracy(model: FaceModel) -> Iterator[list[str]]:
    entries, random = model.listing(data_folder() / "gt-test.csv").entries, np.random.default_rng(0)
    paths = [entry.path for entry in entries]
    for title, pictures in (("as taken", paths), ("moved", [moved(path, random) for path in paths])):
        answers = model.identify(pictures)
        right = np.mean([answer.nearest == entry.label for answer, entry in zip(answers, entries, strict=True)])
        yield [title, f"{np.mean([answer.box is not None for answer in answers]):.1%}", f"{right:.1%}"]


def large_photograph(model: FaceModel, path: Path) -> Iterator[list[str]]:
    with Image.open(data_folder() / "gt/s01/08.jpg") as photograph:
        photograph.resize((4000, 3000), Image.Resampling.LANCZOS).save(path, quality=92)
    cascade = feature.Cascade(data.lbp_frontal_face_cascade_filename())

    def at_full_size() -> None:  # For the same range of face sizes, but upright only.
        with Image.open(path) as picture:
            cascade.detect_multi_scale(np.asarray(picture.convert("L")), 1.25, 1, (100, 100), (3000, 3000))

    with running(jobs=1):
        ours, theirs = race([lambda: model.identify(path), at_full_size], 5)
    yield [f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"]


if __name__ == "__main__":
    trained = FaceModel.train(data_folder() / "gt-train.csv")
    print_table(["`gt` test photographs", "face found", "rank-1"], accuracy(trained))
    with tempfile.TemporaryDirectory() as folder:
        header = ["`identify`, 12-megapixel JPEG", "the cascade at full size", "ratio"]
        print_table(header, large_photograph(trained, Path(folder, "large.jpg")))
