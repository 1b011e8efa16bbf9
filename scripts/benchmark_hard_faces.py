"""Recognising and grouping profiles, masked faces, relatives, blurred strangers and pets, with the default options.

python benchmark_hard_faces.py [recognise] [group] [junk]     # all three by default
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
from benchmark_albums import grouped
from benchmarking import data_folder, print_table
from PIL import Image, ImageFilter
from scipy.ndimage import uniform_filter1d

from eigenfaces import EigenfacesWarning, FaceModel, evaluate, group, load_faces
from eigenfaces.sources.listing import list_sources

DRAWS = 40
STRANGERS = 100
# The faces in LFW's photographs are about 100 pixels wide.
SPOILERS = {
    "out of focus": lambda picture: picture.filter(ImageFilter.GaussianBlur(5)),
    "shaken": lambda picture: Image.fromarray(uniform_filter1d(np.asarray(picture), 15, axis=1)),
    "20 pixels wide": lambda picture: picture.reduce(5).crop((-100, -100, 150, 150)),
}


def among_strangers(train: list[Path], test: list[Path]) -> list[str]:
    """Two thirds of the people are known. A picture in which no face is found counts as not recognised."""
    known, probes = (load_faces(paths, labels=[path.parent.name for path in paths]) for paths in (train, test))
    [result] = evaluate(known, probe=probes, known=len(known.people) * 2 // 3, repeats=DRAWS)
    return [f"{share * len(probes) / len(test):.1%}" for share in (result.known_named, result.strangers_named)]


def side_by_side(first: Path, second: Path, path: Path) -> Path:
    sheet = Image.new("RGB", (640, 400), "grey")
    for left, source in [(40, first), (360, second)]:
        with Image.open(source) as picture:
            sheet.paste(picture.resize((240, 240 * picture.height // picture.width)), (left, 40))
    sheet.save(path)
    return path


def relatives(data: Path, scratch: Path) -> Iterator[list[str]]:
    """Each family has its own model, made of the first five pictures of one relative or of both."""
    people = sorted((data / "relatives").iterdir(), key=lambda person: person.name.split("_")[::-1])
    alone, together, both = [], [], []
    for _, family in groupby(people, key=lambda person: person.name.split("_")[1]):
        pictures = {person.name: sorted(person.iterdir()) for person in family}
        pairs = zip(*(each[5:] for each in pictures.values()), strict=True)
        sheets = [side_by_side(*pair, scratch / f"{number}.png") for number, pair in enumerate(pairs)]
        options = {"index": scratch / "faces.sqlite"}
        for side, (name, other) in enumerate([pictures, reversed(pictures)]):
            model = FaceModel.train(pictures[name][:5], labels=[name] * 5, **options)
            own, others = (model.identify(pictures[each][5:], **options) for each in (name, other))
            alone += [(one.name == name, two.name == name) for one, two in zip(own, others, strict=True)]
            for answers in model.identify_each(sheets, all_faces=True, **options):
                named = {int(answer.box[0] > 300) for answer in answers if answer.name}
                together.append((side in named, 1 - side in named))
            given = model.enroll(pictures[other][:5], other, **options).identify(pictures[name][5:], **options)
            both += [(answer.name == name, answer.name == other) for answer in given]
    cases = {"one enrolled": alone, "one enrolled, both in the photograph": together, "both enrolled": both}
    for title, outcomes in cases.items():
        yield [f"`relatives`, {title}", *(f"{share:.0%}" for share in np.mean(outcomes, axis=0))]


def recognising(data: Path, scratch: Path) -> Iterator[list[str]]:
    frontal = sorted(data.glob("profiles/*/frontal-0[1-5].jpg"))
    others = sorted(set(data.glob("profiles/*/frontal-*")) - set(frontal))
    yield ["`profiles`, from the front", *among_strangers(frontal, others)]
    yield ["`profiles`, from the side", *among_strangers(frontal, sorted(data.glob("profiles/*/profile-*")))]
    masked = [sorted(person.iterdir()) for person in sorted((data / "masked").iterdir())]
    train, test = ([path for paths in masked for path in paths[part]] for part in (np.s_[:2], np.s_[2:]))
    yield ["`masked`", *among_strangers(train, test)]
    yield from relatives(data, scratch)


def grouping(data: Path, scratch: Path) -> Iterator[list[str]]:
    for name in ("profiles", "masked", "relatives", "lookalikes"):
        [scores] = grouped(list_sources(data / name).entries, scratch / name, with_peer=False)
        yield [f"`{name}`", " / ".join(f"{score:.3f}" for score in scores[:3])]


def junk(data: Path, scratch: Path) -> Iterator[list[object]]:
    """Albums in which nobody appears twice, so that every group is a mistake."""
    people = {entry.label: entry.path for entry in list_sources(data / "background.csv").entries}
    albums = {"`pets`": data / "pets"}
    for title, spoil in SPOILERS.items():
        (folder := scratch / title).mkdir()
        for number, path in enumerate(list(people.values())[3::7][:STRANGERS]):
            with Image.open(path) as picture:
                spoil(picture).save(folder / f"{number}.jpg", quality=90)
        albums[f"{STRANGERS} strangers, {title}"] = folder
    for title, folder in albums.items():
        faces = [row for row in group(folder, method="sface") if row.face]
        yield [title, len(faces), sum(row.group is not None for row in faces)]


if __name__ == "__main__":
    warnings.simplefilter("ignore", EigenfacesWarning)
    parts = {
        "recognise": (recognising, ["Pictures", "Known people recognised", "Strangers or relatives accepted"]),
        "group": (grouping, ["Data set", "BCubed precision / recall / F"]),
        "junk": (junk, ["Album", "Faces found", "Faces in a group"]),
    }
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as temporary:
            print_table(parts[part][1], parts[part][0](data_folder(), Path(temporary)))
