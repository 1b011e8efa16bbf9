"""Dividing a set into pictures to train on and pictures to test."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray
from eigenfaces.errors import DataError, OptionError, counted, listed, warn

_MOST_LEFT_OUT = 5000


class Split(NamedTuple):
    """A way to divide a set, such as kfold:5."""

    kind: str  # first, random, kfold or loo
    number: int

    @classmethod
    def parse(cls, text: str) -> "Split":
        """The split that `text` names."""
        found = re.fullmatch(r"(first|random|kfold):([0-9]{1,9})|loo", str(text).strip().lower())
        if not found or (found[1] and int(found[2]) < (2 if found[1] == "kfold" else 1)):
            raise OptionError(f"A split is first:N, random:N, kfold:N (from 2) or loo, not {reprlib.repr(text)}.")
        return cls(found[1] or "loo", int(found[2] or 0))

    @property
    def is_random(self) -> bool:
        """Whether another seed gives other folds."""
        return self.kind in ("random", "kfold")


class Splitter:
    """Identical pictures have the same `fingerprints`, and move as one so as never to be on both sides."""

    def __init__(self, split: Split, labels: Sequence[str | None], fingerprints: Sequence[bytes]) -> None:
        self._split = split
        first_seen: dict[bytes, int] = {}
        self._original = np.array([first_seen.setdefault(mark, i) for i, mark in enumerate(fingerprints)], int)
        pictures: defaultdict[str, list[int]] = defaultdict(list)
        for index in first_seen.values():
            if (label := labels[index]) is not None:
                pictures[label].append(index)
        needed = split.number + 1 if split.kind in ("first", "random") else 2
        self._pictures = [np.array(own) for own in pictures.values() if len(own) >= needed]
        if not self._pictures:
            raise DataError(
                f"Nobody has the {needed} different pictures that this split needs. Add some, or change it."
            )
        if split.kind == "loo" and len(labels) > _MOST_LEFT_OUT:
            raise DataError(f"loo trains once for each picture, so it takes at most {_MOST_LEFT_OUT:,}. Use kfold:10.")
        everybody = dict.fromkeys(label for label in labels if label is not None)
        if untested := [name for name in everybody if len(pictures[name]) < needed]:
            warn(f"Trained on but not tested, with fewer than {needed} different pictures: {_people(untested)}.")
        if split.kind == "kfold" and (sparse := [n for n in everybody if needed <= len(pictures[n]) < split.number]):
            warn(f"Tested in only some folds, with fewer than {split.number} pictures: {_people(sparse)}.")
        if copies := len(labels) - len(first_seen):
            warn(f"{counted(copies, 'picture')} identical to an earlier one, and kept on the same side as it.")

    def __call__(self, random: np.random.Generator) -> Iterator[BoolArray]:
        """For each fold, the (m,) mask of the pictures that are held back from training."""
        kind, count = self._split
        people = [random.permutation(own) if self._split.is_random else own for own in self._pictures]
        if kind in ("first", "random"):
            folds = [np.concatenate([own[count:] for own in people])]
        else:
            everything = np.concatenate(people)
            step = len(everything) if kind == "loo" else min(count, len(everything))
            folds = [everything[start::step] for start in range(step)]
        return (np.isin(self._original, fold) for fold in folds)


def _people(names: list[str]) -> str:
    return f"{counted(len(names), 'person', 'people')} ({listed(names)})"
