"""Verification: deciding whether two pictures show the same person, for pairs in the format of LFW's pairs.txt."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray, IntArray
from eigenfaces.blocks import Rows
from eigenfaces.errors import DataError, counted, warn
from eigenfaces.evaluation.grid import Family
from eigenfaces.evaluation.measures import Roc
from eigenfaces.evaluation.results import FoldResult, PairPrediction
from eigenfaces.evaluation.sweep import ResultsOrReasons
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.recogniser import number_people
from eigenfaces.recognition.training import Space
from eigenfaces.sources.entries import clean_name
from eigenfaces.storage.delimited import read_delimited
from eigenfaces.storage.files import PathLike

_DEFAULT_FOLDS = 10


class PairList(NamedTuple):
    """The contents of a pairs file: p pairs of pictures, whether each pair shows one person, and the pair's fold."""

    pictures: IntArray  # (p, 2)
    same: BoolArray
    fold: IntArray


def read_pairs(path: PathLike, faces: Faces, encoding: str | None = None) -> PairList:
    """Read lines of `name 1 2` (one person) or `name 1 other 2`. A heading may give the number and size of folds."""
    lines = [(line.number, [cell for cell in line.cells if cell]) for line in read_delimited(path, encoding)[0]]
    start = next((index for index, (_, cells) in enumerate(lines) if _as_pair(cells)), len(lines))
    heading = " ".join(lines[start - 1][1]).split() if start else []
    count = len(lines) - start
    if len(heading) == 2 and all(map(str.isdecimal, heading)) and 2 * int(heading[0]) * int(heading[1]) == count:
        folds = np.arange(count) // (2 * int(heading[1]))
    else:
        folds = np.arange(count) % _DEFAULT_FOLDS
    finder = _PictureFinder(faces)
    rows = []
    for (number, cells), fold in zip(lines[start:], folds, strict=True):
        if not (pair := _as_pair(cells)):
            raise DataError(f"{path}, line {number}: expected `name 1 2` (one person) or `name 1 other 2` (two).")
        first, second = (finder.find(name, picture, f"{path}, line {number}") for name, picture in pair)
        if first is not None and second is not None:
            rows.append((first, second, pair[0][0] == pair[1][0], fold))
    if len(rows) < count:
        warn(f"Left out {counted(count - len(rows), 'pair')} in which a picture could not be used.")
    table = np.array(rows, int).reshape(-1, 4)
    if len(set(table[:, 3])) < 3 or len(set(table[:, 2])) < 2:
        raise DataError(
            f"{path} must list both same-person and different-person pairs, in at least 3 folds: "
            "one to train on, one to set the threshold and one to test."
        )
    return PairList(table[:, :2], table[:, 2].astype(bool), np.unique(table[:, 3], return_inverse=True)[1])


def sweep_pairs(
    faces: Faces, family: Family, features: Rows, pairs: PairList, background: Space | None, fold: int
) -> ResultsOrReasons:
    """Test every combination in a `family` on one `fold` of the `pairs`.

    The next fold sets the threshold. The face space is fitted to the people who are in neither of the two folds.
    """
    (pictures, same, folds), (shared, combinations) = pairs, family
    testing, tuning = folds == fold, folds == (fold + 1) % (folds.max() + 1)
    unseen = np.unique(pictures[testing | tuning])
    labels, fingerprints = faces.labels, faces.fingerprints()
    held_out = {labels[index] for index in unseen} | {fingerprints[index] for index in unseen}
    train = np.array([i for i in np.unique(pictures) if held_out.isdisjoint((labels[i], fingerprints[i]))], int)
    try:
        if (len(train) < 2 and not background) or len(set(same[tuning])) < 2:
            raise DataError(
                "The folds of the pairs file must not share their people, "
                "and each fold needs both same-person and different-person pairs."
            )
        people = number_people([labels[index] for index in train], faces.people)
        whole = (background or shared.learn(features[train], people, faces.size)).projection
    except DataError as error:
        return [str(error)] * len(combinations)
    coordinates = whole.over(features[unseen])
    outcomes: ResultsOrReasons = []
    for recipe, _ in combinations:
        try:
            projection = recipe.shortened(whole)
            metric = recipe.metric_for(projection, coordinates)
        except DataError as error:
            outcomes.append(str(error))
            continue
        prepared = metric.prepare(coordinates[:, : projection.width])
        tuned, tested = (
            metric.between(*prepared[np.searchsorted(unseen, pictures[part].T)]) for part in (tuning, testing)
        )
        accepted = tested <= Roc.of(tuned[same[tuning]], tuned[~same[tuning]]).best_threshold
        paths = ([faces.paths[index] for index in side] for side in pictures[testing].T)
        columns = (*paths, same[testing].tolist(), accepted.tolist(), tested.tolist())
        predictions = [PairPrediction(*row) for row in zip(*columns, strict=True)]
        genuine, impostor = np.where(same[testing], tested, np.nan), np.where(same[testing], np.nan, tested)
        units = [str(fold)] * len(tested)
        outcomes.append(FoldResult(len(projection), units, genuine, impostor[:, None], pairs=predictions))
    return outcomes


class _PictureFinder:
    """Finds a person's picture by its number. Picture 3 is the file `Name_0003`, or else the person's third."""

    def __init__(self, faces: Faces) -> None:
        self._by_stem: dict[str, int | None] = {Path(path).stem: None for path, _ in faces.skipped}
        self._by_stem |= {Path(path).stem: index for index, path in enumerate(faces.paths)}
        self._by_person: defaultdict[str | None, list[int]] = defaultdict(list)
        for index, label in enumerate(faces.labels):
            self._by_person[label].append(index)

    def find(self, name: str, number: int, place: str) -> int | None:
        if (stem := f"{name}_{number:04d}") in self._by_stem:
            return self._by_stem[stem]
        own = self._by_person[clean_name(name)]
        if not 1 <= number <= len(own) or any(f"{name}_{n:04d}" in self._by_stem for n in range(1, len(own) + 2)):
            raise DataError(
                f"{place}: the source has no picture {number} of {name}. "
                "Check that the pairs file is meant for these pictures."
            )
        return own[number - 1]


def _as_pair(cells: list[str]) -> tuple[tuple[str, int], tuple[str, int]] | None:
    if len(cells) == 3:
        cells = [*cells[:2], cells[0], cells[2]]
    if len(cells) == 4 and cells[1].isdecimal() and cells[3].isdecimal():
        return (cells[0], int(cells[1])), (cells[2], int(cells[3]))
    return None
