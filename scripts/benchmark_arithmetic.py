"""Face arithmetic on people who are held out of Yale A, beside plain arithmetic on the pixels.

Each third of the 15 people is held out in turn. The model and the examples come from the other ten. The figures are the
root mean square difference, in grey levels, from the held-out person's real picture with that expression or light.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from eigenfaces import FaceModel

# What to add, and what to subtract. Two people wear glasses in their `normal` pictures.
CHANGES = {"happy": "normal", "surprised": "normal", "glasses": "noglasses", "leftlight": "normal"}
MORE_CHANGES = {"sad": "normal", "sleepy": "normal", "wink": "normal", "rightlight": "normal", "centerlight": "normal"}
PEOPLE = range(1, 16)
INNER_FACE = np.s_[:, 22:84, 18:62]  # from the brow to the chin of an 80×96 crop, without hair or background


def squared_errors(folder: Path, held_out: Sequence[int], changes: dict[str, str]) -> dict[str, np.ndarray]:
    """For each change, the mean squared errors of: no change, pixel arithmetic, `edit`, and `edit` with shape.

    Each of the four has two errors, for the whole crop and for the inner face.
    """

    def pictures(people: Sequence[int], kind: str) -> list[Path]:
        return [path for person in people for path in sorted(folder.glob(f"subject{person:02}.{kind}"))]

    known = [person for person in PEOPLE if person not in held_out]
    plain = FaceModel.train(pictures(known, "*"), method="eigen")
    shaped = FaceModel.train(plain.faces, method="eigen", shape=True)
    errors = {}
    for after, before in changes.items():
        sets, faces = {"add": pictures(known, after), "subtract": pictures(known, before)}, pictures(held_out, before)
        unchanged, truth = plain.crop(faces), plain.crop(pictures(held_out, after)).astype(float)
        by_pixels = unchanged + plain.crop(sets["add"]).mean(axis=0) - plain.crop(sets["subtract"]).mean(axis=0)
        results = unchanged, by_pixels.clip(0, 255), plain.edit(faces, **sets), shaped.edit(faces, **sets)
        errors[after] = np.array(
            [[np.mean((each - truth)[part] ** 2) for part in (..., INNER_FACE)] for each in results]
        )
    return errors


def rows(folder: Path) -> Iterator[list[str]]:
    thirds = [squared_errors(folder, PEOPLE[start : start + 5], CHANGES | MORE_CHANGES) for start in (0, 5, 10)]
    for change in thirds[0]:
        yield [
            f"`{change}`",
            *(
                f"{whole:.1f}, {inner:.1f}"
                for whole, inner in np.sqrt(np.mean([third[change] for third in thirds], axis=0))
            ),
        ]


if __name__ == "__main__":
    from benchmarking import data_folder, print_table

    print_table(["added", "no change", "pixel arithmetic", "`edit`", "with `--shape`"], rows(data_folder() / "yalea"))
