"""Face arithmetic on people who are held out of Yale A, beside plain arithmetic on the pixels.

Each third of the 15 people is held out in turn. The model and the examples come from the other ten. The figures are the
root mean square difference, in grey levels, from the held-out person's real picture with that expression or light.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces import FaceModel

CHANGES = "happy", "surprised", "glasses", "sad", "sleepy", "wink", "leftlight", "rightlight", "centerlight"
PEOPLE = range(1, 16)
THIRDS = PEOPLE[:5], PEOPLE[5:10], PEOPLE[10:]
OTHER_MODELS = {
    "--shape": {"shape": True},
    "--size 160x192": {"size": (160, 192)},
    "--detect never": {"detect": "never"},
}


def inner(faces: np.ndarray) -> np.ndarray:
    """The part of (m, h, w) `faces` from the brow to the chin, without hair or background."""
    _, height, width = faces.shape
    return faces[:, round(0.23 * height) : round(0.875 * height), round(0.225 * width) : round(0.775 * width)]


def squared_errors(folder: Path, change: str, groups: Sequence[Sequence[int]] = THIRDS, **options: Any) -> np.ndarray:
    """The mean squared errors for one `change`, with a model that is trained with these `options`.

    The three axes are: the `groups` that are held out; no change, pixel arithmetic and `edit`; the whole crop and the
    inner face.
    """

    def pictures(people: Sequence[int], kind: str) -> list[Path]:
        return [folder / f"subject{person:02}.{kind}" for person in people]

    neutral = "noglasses" if change == "glasses" else "normal"  # Two people wear glasses in their `normal` pictures.
    errors = []
    for held_out in groups:
        known = [person for person in PEOPLE if person not in held_out]
        added, subtracted, faces = pictures(known, change), pictures(known, neutral), pictures(held_out, neutral)
        model = FaceModel.train(added + subtracted, method="eigen", **options)
        unchanged, truth = model.crop(faces), model.crop(pictures(held_out, change)).astype(float)
        by_pixels = unchanged + model.crop(added).mean(axis=0) - model.crop(subtracted).mean(axis=0)
        results = unchanged, by_pixels.clip(0, 255), model.edit(faces, add=added, subtract=subtracted)
        errors.append([[squares.mean(), inner(squares).mean()] for squares in np.square(np.array(results) - truth)])
    return np.array(errors)


def rows(folder: Path) -> Iterator[list[str]]:
    cases = [(f"`{change}`", change, {}) for change in CHANGES]
    cases += [(f"`happy`, with `{words}`", "happy", options) for words, options in OTHER_MODELS.items()]
    for name, change, options in cases:
        errors = squared_errors(folder, change, **options)
        cells = (f"{whole:.1f}, {part:.1f}" for whole, part in np.sqrt(errors.mean(axis=0)))
        yield [name, *cells, f"{np.sum(errors[:, 2] < errors[:, 1])} of {errors[:, 2].size}"]


if __name__ == "__main__":
    from benchmarking import data_folder, print_table

    print_table(["added", "no change", "pixel arithmetic", "`edit`", "comparisons won"], rows(data_folder() / "yalea"))
