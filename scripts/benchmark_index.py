"""Time and peak memory of the commands on an index of 50,000 photographs with 100,000 made-up faces.

python benchmark_index.py     # needs 2 GiB of temporary space

Searching that many photographs would take hours. So one real photograph of two people is indexed, and its entries are
stored again for each file, with other embeddings and crops. No command may open these files, since the index has them.
"""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from benchmarking import EIGENFACES, MIB, data_folder, print_table, run, watch
from PIL import Image

from eigenfaces import FaceModel
from eigenfaces.arrays import unit_rows
from eigenfaces.images.index import Index
from eigenfaces.sources.entries import Entry

PHOTOGRAPHS, IN_A_FOLDER, PEOPLE = 50_000, 500, 10_000
QUALITY = 11.9, 2.1  # the mean and spread of the lengths of SFace's outputs for ordinary photographs


def made_up_embeddings(model: FaceModel, random: np.random.Generator) -> np.ndarray:
    """Ten faces of each person, as far apart as real ones, in random order. The model knows the first few people."""

    def directions(count: int) -> np.ndarray:
        return unit_rows(random.standard_normal((count, 128), np.float32))

    people = 0.37 * directions(1) + 0.75 * directions(PEOPLE)
    for person in range(len(model.people)):
        people[person] = model.strangers.signatures[model.gallery.people == person].mean(axis=0)
    faces = people.repeat(2 * PHOTOGRAPHS // PEOPLE, axis=0)
    lengths = random.normal(*QUALITY, (len(faces), 1))
    return random.permutation(lengths * unit_rows(faces + 0.6 * directions(len(faces)))).astype("<f4")


def build(folder: Path) -> None:
    """Write `photos/`, their index `faces.sqlite`, and `model.npz` into the `folder`."""
    data, random = data_folder(), np.random.default_rng(0)
    (model := FaceModel.train(data / "gt-train.csv")).save(folder / "model.npz")
    pair = [np.asarray(Image.open(data / f"gt/s0{person}/15.jpg"))[:, 170:470] for person in (1, 2)]
    Image.fromarray(np.hstack(pair)).reduce(2).save(real := folder / "real.jpg", quality=50)
    assert len(model.identify(real, all_faces=True, index=folder / "real.sqlite")) == 2
    with closing(sqlite3.connect(folder / "real.sqlite")) as database:
        tables = ("findings", "crops", "thumbnails")
        stored = [(table, *row) for table in tables for row in database.execute(f"SELECT name, value FROM {table}")]
    index, embeddings = Index.at(folder / "faces.sqlite"), iter(made_up_embeddings(model, random))
    for start in range(0, PHOTOGRAPHS, IN_A_FOLDER):
        (album := folder / "photos" / f"album-{start // IN_A_FOLDER}").mkdir(parents=True)
        paths = [album / f"IMG_{number}.jpg" for number in range(start, start + IN_A_FOLDER)]
        for path in paths:
            path.write_bytes(real.read_bytes() + path.name.encode())  # Each file has other content.
        with index.looking_at([Entry(str(path), None, str(path)) for path in paths]) as pictures:
            for seen in pictures:
                for table, name, value in stored:
                    if name.startswith("embedding"):
                        value = next(embeddings).tobytes()
                    seen.put(table, name, random.bytes(len(value)) if table == "crops" else value)


def rows(folder: Path) -> Iterator[list[str]]:
    build(folder)
    model, photos = folder / "model.npz", [folder / "photos", "--index", folder / "faces.sqlite"]
    nightly = ["identify", model, *photos, "--all-faces", "-o", folder / "answers.csv"]
    assert "; 0 are new" in run(*EIGENFACES, *nightly)
    first, second = FaceModel.load(model).people[-2:]
    run(*EIGENFACES, "rename", model, first, first := f"{first}x")
    commands = {
        "`identify --all-faces -o`, after a `rename`": nightly,
        "`find --face`": ["find", *photos, "--face", data_folder() / "gt/s01/14.jpg"],
        "`find --person`": ["find", *photos, "--model", model, "--person", first, "--person", second],
        "`group`": ["group", *photos, "--format", "csv"],
    }
    for title, command in commands.items():
        seconds, peak = watch(*EIGENFACES, *command)
        yield [title, f"{seconds:.1f} s", f"{peak:,.0f} MiB"]
    yield ["the index file", "", f"{(folder / 'faces.sqlite').stat().st_size / MIB:,.0f} MiB"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["command", "time", "memory"], rows(Path(scratch)))
