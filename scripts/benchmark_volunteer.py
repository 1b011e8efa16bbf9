"""How like themselves people look to SFace when a model that has never seen them pastes their reconstruction.

The first model is the manual's recipe for a volunteer. The others are trained on 25 people, and
--recipe-only leaves them out.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from benchmarking import EIGENFACES, data_folder, print_table, watch

from eigenfaces import FaceModel, load_faces
from eigenfaces.images.embedding import embeddings_of

RECIPE = "--max-pictures 3000 --method eigen -k 1500 --size 120x144"
MODELS = {
    "The recipe": ("background.csv", RECIPE),
    "`gt-train`": ("gt-train.csv", "--method eigen --size 120x144"),
    "`gt-train`, `--shape`": ("gt-train.csv", "--method eigen --size 120x144 --shape"),
}
VOLUNTEERS = {"gt": 8, "unposed": 4, "lfw62p": 25}  # Every so many test pictures are used, which leaves 25 of each set.


def embeddings(pictures: list[object]) -> np.ndarray:
    """The embedding of each picture's main face, or zeros if no face is found in it."""
    faces, result = load_faces(pictures, labels=range(len(pictures)), detect="always"), np.zeros((len(pictures), 128))
    result[np.array(faces.labels, int)] = embeddings_of(faces)
    return result


def rows(folder: Path, names: list[str]) -> Iterator[list[str]]:
    for number, name in enumerate(names):
        (source, options), path = MODELS[name], folder / f"{number}.npz"
        seconds, memory = watch(*EIGENFACES, "train", data_folder() / source, "-o", path, *options.split())
        model = FaceModel.load(path)
        for volunteers, step in VOLUNTEERS.items():
            if source == f"{volunteers}-train.csv":
                continue
            pictures = [entry.path for entry in model.listing(data_folder() / f"{volunteers}-test.csv").entries[::step]]
            own = embeddings(pictures)
            found = [np.vecdot(own, embeddings(model.reconstruct(pictures, k, paste=True))) for k in (None, 0)]
            cells = [f"{each.mean():.2f} ({each.min():.2f} to {each.max():.2f})" for each in found]
            yield [name, f"{seconds:.0f} s, {memory:.0f} MiB", f"`{volunteers}`", *cells]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Used only the main face")
    with tempfile.TemporaryDirectory() as scratch:
        chosen = list(MODELS)[:1] if "--recipe-only" in sys.argv else list(MODELS)
        print_table(["model", "training", "volunteers", "all components", "`-k 0`"], rows(Path(scratch), chosen))
