"""What each fold of an experiment trains on and tests on, including the spoilt copies of its test faces."""

import reprlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray, Grey, IntArray
from eigenfaces.errors import DataError, OptionError, counted, inform, listed, require_count, warn
from eigenfaces.evaluation.dataset import Dataset
from eigenfaces.images.faces import Faces, fingerprint, joined
from eigenfaces.images.splits import Split, Splitter, read_share
from eigenfaces.sources.entries import people_among


class Fold(NamedTuple):
    """The positions of the faces to train on, and of those to test."""

    train: IntArray
    test: IntArray


class SplitFolds(NamedTuple):
    """The `folds` of all the `repeats` of one `split`. If the split is None, one fold tests the probe pictures."""

    split: Split | None
    repeats: int
    folds: list[Fold]


def draw_folds(
    data: Dataset, splits: Sequence[Split | None], known: int | None, repeats: int, seed: int
) -> list[SplitFolds]:
    """Draw the folds of each possible split. Each split starts from the `seed`, so it can be repeated alone."""
    drawn_splits, errors = [], []
    fingerprints = data.faces.fingerprints()
    for split in splits:
        random, draws = np.random.default_rng(seed), repeats
        if repeats > 1 and known is None and not (split and split.is_random):
            warn(f"Nothing in {split or 'this experiment'} is random, so it is run once and --repeats is ignored.")
            draws = 1
        try:
            splitter = split and Splitter(split, data.faces.labels, fingerprints, data.groups, data.numbers)
        except DataError as error:
            errors.append(error)
            continue
        drawn = [list(splitter(random)) if splitter else [data.is_probe] for _ in range(draws)]
        usable = ~splitter.spare if splitter else np.ones(len(data.faces), bool)
        folds = [fold for masks in drawn for fold in _folds(data.faces, masks, usable, known, random)]
        drawn_splits.append(SplitFolds(split, draws, folds))
        if split and len(splits) == len(folds) == 1:
            trained, duplicates = counted(len(folds[0].train), "picture"), int((~usable & ~drawn[0][0]).sum())
            left_out = f", and leaves out {counted(duplicates, 'duplicate')}" if duplicates else ""
            inform(f"The split {split} trains on {trained} and tests on {len(folds[0].test):,}{left_out}.")
        if split and (split.pictures or (split.kind == "first" and len(splits) == 1)):
            _name_training_pictures(split, data.faces, folds[0].train)
    if not drawn_splits:
        raise errors[0]
    if errors:
        warn(f"Skipped {len(errors)} of the splits. {errors[0]}")
    return drawn_splits


def _name_training_pictures(split: Split, faces: Faces, train: IntArray) -> None:
    """Show with one person which files a `split` chose by their order."""
    labels = [faces.labels[index] for index in train]
    for person, _ in Counter(filter(None, labels)).most_common(1):
        own = [faces.paths[index] for index, label in zip(train, labels, strict=True) if label == person]
        inform(
            f"For {person}, {split} trains on {listed([PurePath(path).name for path in own])}. "
            "In a folder, the pictures are counted in the order of their file names."
        )


class Spoiling(NamedTuple):
    """Damage to a `share` of the pixels, by a black "block" or by "noise".

    Both kinds follow J. Wright, A. Yang, A. Ganesh, S. Sastry and Y. Ma, "Robust face recognition via sparse
    representation", IEEE Transactions on Pattern Analysis and Machine Intelligence 31(2), 2009. Their block shows an
    unrelated picture, and ours is black.
    """

    kind: str
    share: float

    @classmethod
    def several(cls, text: str) -> list["Spoiling | None"]:
        """Parse a `text` such as "none,block:0.1,0.2,noise:30%". None stands for no spoiling."""
        spoilings: list[Spoiling | None] = []
        kind = ""
        for part in str(text).lower().split(","):
            named, _, amount = part.rpartition(":")
            kind, share = named.strip() or kind, read_share(amount)
            if part.strip() != "none" and (kind not in ("block", "noise") or share is None):
                raise OptionError(
                    f"--spoil takes none, block:SHARE or noise:SHARE, such as block:30%, not {reprlib.repr(part)}."
                )
            spoilings.append(cls(kind, share) if share else None)
        return spoilings

    def __str__(self) -> str:
        return f"{self.kind}:{self.share}"

    def apply(self, face: Grey, seed: int) -> None:
        """Spoil an (h, w) `face` in place. The damage depends only on the face and the `seed`."""
        random, (height, width) = np.random.default_rng([seed, int.from_bytes(fingerprint(face))]), face.shape
        if self.kind == "noise":
            lost = random.permutation(face.size)[: round(self.share * face.size)]
            face.flat[lost] = random.integers(0, 256, len(lost))
        else:
            down = max(1, round(height * self.share**0.5))
            across = min(width, round(self.share * face.size / down))
            top, left = random.integers(height - down + 1), random.integers(width - across + 1)
            face[top : top + down, left : left + across] = 0


class Copies(NamedTuple):
    """The m faces of a data set, followed by a spoilt copy of the test faces for each spoiling."""

    faces: Faces
    originals: IntArray  # for each of the `faces`, the position of its original in the data set
    positions: IntArray  # (spoilings, m): where to find each original's copy for each spoiling
    units: list[str]  # see `Dataset.units`

    @classmethod
    def of(cls, data: Dataset, folds: Sequence[Fold], spoilings: Sequence[Spoiling | None], seed: int) -> "Copies":
        """Copy and spoil the faces that any of the `folds` tests. The spoiling None uses the originals."""
        faces = data.faces
        everything, tested = np.arange(len(faces)), np.unique(np.concatenate([fold.test for fold in folds]))
        parts = [everything, *(tested for spoiling in spoilings if spoiling)]
        whole = joined([(faces, part) for part in parts]) if len(parts) > 1 else faces
        positions, start = np.tile(everything, (len(spoilings), 1)), len(faces)
        for row, spoiling in zip(positions, spoilings, strict=True):
            if spoiling:
                row[tested] = start + np.arange(len(tested))
                start += len(tested)
                for position in row[tested]:
                    spoiling.apply(whole.images[position], seed)
        return cls(whole, np.concatenate(parts), positions, data.units)


def _folds(
    faces: Faces, masks: list[BoolArray], usable: BoolArray, known: int | None, random: np.random.Generator
) -> Iterator[Fold]:
    """Make a fold that tests each of the `masks`. It trains on the other `usable` faces, of `known` random people."""
    named = np.array([label is not None for label in faces.labels])
    if known is not None:
        people = people_among(compress(faces.labels, ~masks[0]))
        if require_count("known", known) > len(people):
            raise DataError(f"--known is {known}, but there are only {len(people)} people. Use a smaller number.")
        chosen = {None, *(people[index] for index in random.choice(len(people), known, replace=False))}
        usable = usable & np.array([label in chosen for label in faces.labels])
    if (nameless := np.flatnonzero(masks[0] & ~named)).size:
        warn(f"Pictures without a label are not tested: {listed([faces.paths[index] for index in nameless])}.")
    return (Fold(np.flatnonzero(usable & ~mask), np.flatnonzero(mask & named)) for mask in masks)
