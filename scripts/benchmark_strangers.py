"""How the stranger rule holds: with a second camera, for pairs, in awkward galleries, and at other rates.

python benchmark_strangers.py [cameras] [faceless] [awkward] [rates] [background]     # all by default
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from benchmarking import data_folder, print_table

from eigenfaces import FaceModel, Faces, evaluate, load_faces, sample_faces

SETS = ("orl", "yaleb", "lfw62", "gt", "sample")
RATES = (0.001, 0.01, 0.05, 0.2)
DRAWS = 10


@cache
def split(name: str) -> tuple[Faces, Faces]:
    if name == "sample":
        return sample_faces().split("first:5")
    return load_faces(data_folder() / f"{name}-train.csv"), load_faces(data_folder() / f"{name}-test.csv")


@cache
def seen_by(first: str, second: str) -> tuple[Faces, Faces]:
    """The second set's pictures as a model of the first crops them. Its people get names of their own."""
    model, halves = FaceModel.train(split(first)[0], method="eigen", k=1), []
    for half, faces in zip(("train", "test"), split(second), strict=True):
        pictures = faces.images if second == "sample" else data_folder() / f"{second}-{half}.csv"
        crops = [answer.crop for answer in model.identify(pictures)] if first != second else faces.images
        found = [
            (crop, f"{second} {label}") for crop, label in zip(crops, faces.labels, strict=True) if crop is not None
        ]
        halves.append(Faces(*zip(*found, strict=True)))
    return tuple(halves)


def of(faces: Faces, people: list[str], invert: bool = False) -> Faces:
    return faces[np.isin(faces.labels, people, invert=invert)]


def some(faces: Faces, count: int, random: np.random.Generator) -> Faces:
    return faces[random.permutation(len(faces))[:count]]


def draw(faces: Faces, count: int, random: np.random.Generator) -> Faces:
    return of(faces, random.choice(faces.people, count, replace=False))


def together(*parts: Faces) -> Faces:
    return Faces(np.concatenate([part.images for part in parts]), [name for part in parts for name in part.labels])


def train(*parts: Faces) -> FaceModel:
    with warnings.catch_warnings(action="ignore"):
        return FaceModel.train(together(*parts), method="gabor")


def named(model: FaceModel, probes: Faces) -> tuple[float, float]:
    """The share of strangers who get a name, and of the known who get theirs."""
    names, known = (
        np.array([answer.name for answer in model.identify(probes.images)]),
        np.isin(probes.labels, model.people),
    )
    return np.mean(names[~known].astype(bool)), np.mean(names[known] == np.array(probes.labels)[known])


def verified(model: FaceModel, faces: Faces, random: np.random.Generator) -> tuple[float, float]:
    """The share of pairs of two people that match, and of pairs of one."""
    labels, recogniser = np.array(faces.labels), model._contents.recogniser
    pairs = random.integers(len(faces), size=(2, 20_000))
    same = np.equal(*labels[pairs])
    pairs = np.c_[pairs[:, ~same][:, :400], pairs[:, same & np.not_equal(*pairs)][:, :200]]
    matches = recogniser.verify(recogniser.probes(faces), pairs).statuses == "match"
    return matches[:400].mean(), matches[400:].mean()


def shares(draws: list[tuple[float, ...]]) -> str:
    return " / ".join(f"{share:.1%}" for share in np.mean(draws, axis=0))


def print_by_camera(title: str, cells: dict[tuple[str, str], str]) -> None:
    print(f"A model of the row's set, and pictures of the column's. {title}\n")
    print_table(["", *(f"`{name}`" for name in SETS)], ([f"`{a}`", *(cells[a, b] for b in SETS)] for a in SETS))


def cameras() -> None:
    enrolled, pairs = {}, {}
    for first, second in product(SETS, SETS):
        random, (others, probes), results = np.random.default_rng(0), seen_by(first, second), []
        for number in range(DRAWS):
            own = draw(seen_by(first, first)[0], 20, random)
            unknown = some(of(probes, own.people, invert=True), 300, random)
            new = draw(of(others, own.people, invert=True), 1 + number % 2, random)
            asked = together(of(unknown, new.people, invert=True), of(probes, new.people))
            results.append((named(train(own, new), asked), verified(train(own), unknown, random)))
        enrolled[first, second], pairs[first, second] = map(shares, zip(*results, strict=True))
    print_by_camera("20 people, and one or two of the column's: strangers named / those themselves", enrolled)
    print_by_camera("`verify`: two people matched / one person", pairs)


def faceless() -> None:
    cells = {}
    for first in SETS:
        model = train(split(first)[0])
        for second in SETS:
            statuses = [answer.status for answer in model.identify(seen_by(first, second)[0].images)]
            cells[first, second] = f"{statuses.count('no_face') / len(statuses):.1%}"
    print_by_camera("`no_face`", cells)


def burst(faces: Faces, random: np.random.Generator) -> Faces:
    """Five nearly identical copies of each person's first picture."""
    first = faces.split("first:1")[0]
    copies = [np.roll(image, random.integers(-1, 2, 2), (0, 1)) for image in first.images for _ in range(5)]
    return Faces(np.clip(copies + random.normal(0, 2, np.shape(copies)), 0, 255), np.repeat(first.labels, 5))


def unequal(faces: Faces, random: np.random.Generator) -> Faces:
    """Every fourth person keeps all their pictures, and the others one."""
    firsts = np.unique(faces.labels, return_index=True)[1]
    return faces[np.isin(np.arange(len(faces)), firsts) | np.isin(faces.labels, faces.people[::4])]


def slipped(faces: Faces, how: str) -> tuple[Faces, list[str]]:
    """The `faces` with one slip in their labels, and the people who have no part in it."""
    labels, (first, second, *others) = list(faces.labels), faces.people
    if how == "one picture under a wrong name":
        labels[labels.index(first)] = second
        return Faces(faces.images, labels), others
    labels[:2] = ["alias"] * 2
    return Faces(faces.images, labels), [second, *others]


def awkward() -> Iterator[list[str]]:
    changes = {
        "bursts": burst,
        "one picture each": lambda faces, _: faces.split("first:1")[0],
        "unequal counts": unequal,
    }
    for (title, change), count in product([("as they are", lambda faces, _: faces), *changes.items()], (3, 10, 20)):
        random, row = np.random.default_rng(0), []
        for known, probes in map(split, SETS):
            models = (train(change(draw(known, count, random), random)) for _ in range(2 * DRAWS))
            row.append(shares([named(model, probes[:: 1 + len(probes) // 250]) for model in models]))
        yield [f"{count} people, {title}", *row]
    for how, count in product(("one picture under a wrong name", "one person under two names"), (3, 5)):
        random, row = np.random.default_rng(0), []
        for known, probes in map(split, SETS):
            losses = []
            for _ in range(2 * DRAWS):
                faces = draw(known, count, random)
                wrong, others = slipped(faces, how)
                asked = of(probes, others)
                right = [[a.name for a in train(each).identify(asked.images)] for each in (faces, wrong)]
                losses.append(np.subtract(*np.mean(np.array(right) == asked.labels, axis=1)))
            row.append(f"{-round(100 * np.mean(losses)):+} points")
        yield [f"{count} people, {how}: the others", *row]


def rates() -> Iterator[list[str]]:
    for name, known in (("orl", 30), ("lfw62", 46), ("gt", 18), ("orl", 3), ("lfw62", 3), ("gt", 3)):
        options = {"probe": split(name)[1], "known": known, "repeats": 4 * DRAWS if known < 10 else DRAWS}
        results = [evaluate(split(name)[0], method="gabor", false_match_rate=rate, **options)[0] for rate in RATES]
        yield [f"{known} of `{name}`", *(f"{each.strangers_named:.2%} / {each.known_named:.1%}" for each in results)]


def background() -> None:
    start, data = time.perf_counter(), data_folder()
    with warnings.catch_warnings(action="ignore"):
        others = FaceModel.train(data / "background.csv", method="gabor")
        seconds, rows = {"learning the background": time.perf_counter() - start}, []
        for name, known, pictures in (("lfw62p", None, 1), ("lfw62p", 46, 1), ("gt", 3, 5), ("gt", 6, 1)):
            faces, probes = split(name)[0].split(f"first:{pictures}")[0], split(name)[1]
            options = {"probe": probes, "known": known, "repeats": 4 * DRAWS if known else 1}
            results = [evaluate(faces, method="gabor", background=each, **options)[0] for each in (None, others)]
            cells = [
                shares([(r.strangers_named, r.known_named)]) if known else f"rank-1 {r.accuracy:.1%}" for r in results
            ]
            rows.append([f"{known or 62} of `{name}`, {pictures} each", *cells])
        print_table(["strangers named / known named", "without", "with `background.csv`"], rows)
        folders = [each for each in sorted((data / "lfw-photos").iterdir()) if each.name not in others.people][:41]
        with tempfile.TemporaryDirectory() as folder:
            others.save(path := Path(folder, "background.npz"))
            start = time.perf_counter()
            model = FaceModel.train(
                [each for one in folders[1:] for each in sorted(one.iterdir())[:4]], background=path
            )
            seconds[f"`train`, {model.info()['images']} photographs of {len(model.people)} people"] = (
                time.perf_counter() - start
            )
        for title, change in (
            ("`enroll`", lambda: model.enroll(folders[0], "Ann")),
            ("`remove`", lambda: model.remove("Ann")),
        ):
            start = time.perf_counter()
            change()
            seconds[title] = time.perf_counter() - start
    whole = max(seconds.values())
    print_table(
        ["", "time", "share"], ([job, f"{taken:.2f} s", f"{taken / whole:.0%}"] for job, taken in seconds.items())
    )


if __name__ == "__main__":
    parts = {
        "cameras": cameras,
        "faceless": faceless,
        "awkward": lambda: print_table(["strangers named / known named", *(f"`{name}`" for name in SETS)], awkward()),
        "rates": lambda: print_table(["`--false-match-rate`", *(f"{rate:.1%}" for rate in RATES)], rates()),
        "background": background,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
