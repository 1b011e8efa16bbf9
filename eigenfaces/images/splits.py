"""Dividing a set into pictures to train on and pictures to test."""

import re
import reprlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray, IntArray
from eigenfaces.errors import DataError, OptionError, counted, listed, warn

_MOST_LEFT_OUT = 5000
_LONGEST_RANGE = 1000


class Split(NamedTuple):
    """A way to divide a set, such as kfold:5."""

    kind: str  # first, random, kfold or loo
    number: int | float  # a count or, of the pictures to train on, a share

    @classmethod
    def parse(cls, text: str) -> "Split":
        """The split that `text` names."""
        kind, _, amount = (part.strip() for part in str(text).lower().partition(":"))
        if kind == "loo" and not amount:
            return cls(kind, 0)
        if kind in ("first", "random", "kfold") and re.fullmatch("[0-9]{1,9}", amount):
            if int(amount) >= (2 if kind == "kfold" else 1):
                return cls(kind, int(amount))
        elif kind in ("first", "random") and (share := read_share(amount)) and share < 1:
            return cls(kind, share)
        raise OptionError(
            "A split is first:N or random:N (a count, or a share such as 50%), kfold:N (from 2) or loo, "
            f"not {reprlib.repr(text)}."
        )

    @classmethod
    def several(cls, text: str) -> list["Split"]:
        """The splits in a `text` with ranges and commas, such as random:1-9, first:2,4 or random:10-30:10,loo."""
        splits: list[Split] = []
        for part in str(text).split(","):
            whole = f"{splits[-1].kind}:{part}" if splits and re.match(r"\s*[\d.]", part) else part
            if span := re.fullmatch(r"([^:]*):\s*([0-9]{1,9})\s*[-–]\s*([0-9]{1,9})(?::([1-9][0-9]*))?\s*", whole):
                counts = range(int(span[2]), int(span[3]) + 1, int(span[4] or 1))
                if not 0 < len(counts) <= _LONGEST_RANGE:
                    raise OptionError(f"The range in {whole.strip()} must rise, in at most {_LONGEST_RANGE:,} steps.")
                splits += [cls.parse(f"{span[1]}:{count}") for count in counts]
            else:
                splits.append(cls.parse(whole))
        return splits

    def __str__(self) -> str:
        return f"{self.kind}:{self.number}" if self.number else self.kind

    @property
    def is_random(self) -> bool:
        """Whether another seed gives other folds."""
        return self.kind in ("random", "kfold")

    @property
    def has_one_fold(self) -> bool:
        """Whether it cuts once, rather than testing each part of the set in turn."""
        return self.kind in ("first", "random")

    def trained_on(self, available: int) -> int:
        """How many of somebody's `available` pictures a single cut trains on. A share leaves one on each side."""
        if isinstance(self.number, int):
            return self.number
        return min(max(int(self.number * available + 0.5), 1), available - 1)


def read_share(text: str) -> float | None:
    """The share from 0 to 1 in a `text` such as 0.3 or 30%, or None if it is none."""
    if not (found := re.fullmatch(r"([0-9]*\.?[0-9]+)\s*(%?)", text.strip())):
        return None
    share = round(float(found[1]) / (100 if found[2] else 1), 12)
    return share if share <= 1 else None


class Splitter:
    """Deals out bundles of pictures, which are never on both sides.

    Identical pictures, which have the same `fingerprints`, are one bundle. So are those in one of the `groups`.
    """

    def __init__(
        self,
        split: Split,
        labels: Sequence[str | None],
        fingerprints: Sequence[bytes],
        groups: Sequence[str] | None = None,
    ) -> None:
        self._split, originals = split, _first_of_each(fingerprints)
        self._bundles = originals if groups is None else _joined(originals, _first_of_each(groups))
        held: defaultdict[int, set[str]] = defaultdict(set)  # the labels in each bundle
        for index in np.unique(originals):
            if (label := labels[index]) is not None:
                held[self._bundles[index]].add(label)
        self._piles = self._in_piles(held, labels, "different pictures" if groups is None else "groups")
        if split.kind == "loo" and len(np.unique(self._bundles)) > _MOST_LEFT_OUT:
            raise DataError(f"loo trains once for each picture, so it takes at most {_MOST_LEFT_OUT:,}. Use kfold:10.")
        is_copy, is_counted = originals != np.arange(len(labels)), split.has_one_fold and groups is None
        self.spare = is_copy & is_counted
        """The (m,) mask of the copies that are never trained on, as somebody would then have more than their share."""
        if is_copy.any():
            fate = " Where that is trained on, the copy is left out, to keep the count." if is_counted else ""
            warn(f"{counted(is_copy.sum(), 'picture')} identical to an earlier one, and kept on the same side.{fate}")

    def __call__(self, random: np.random.Generator) -> Iterator[BoolArray]:
        """For each fold, the (m,) mask of the pictures that are held back from training."""
        split = self._split
        piles = [random.permutation(pile) if split.is_random else pile for pile in self._piles]
        if split.has_one_fold:
            folds = [np.concatenate([pile[split.trained_on(len(pile)) :] for pile in piles])]
        else:
            everything = np.concatenate(piles)
            step = len(everything) if split.kind == "loo" else min(int(split.number), len(everything))
            folds = [everything[start::step] for start in range(step)]
        return (np.isin(self._bundles, fold) for fold in folds)

    def _in_piles(self, held: dict[int, set[str]], labels: Sequence[str | None], what: str) -> list[IntArray]:
        """The bundles that can be tested, in a pile for each label. One more pile has the mixed ones."""
        split, places = self._split, Counter(name for names in held.values() for name in names)
        piles: defaultdict[str | None, list[int]] = defaultdict(list)
        for bundle, names in held.items():
            piles[min(names) if len(names) == 1 else None].append(bundle)
        needed = split.number + 1 if split.has_one_fold and isinstance(split.number, int) else 2
        usable = [
            np.array(pile)
            for name, pile in piles.items()
            if (len(pile) if split.has_one_fold else len(held) if name is None else places[name]) >= needed
        ]
        if not usable:
            raise DataError(f"Nobody has the {needed} {what} that {split} needs. Add some, or change the split.")
        tested = {name for pile in usable for bundle in pile for name in held[bundle]}
        everybody = dict.fromkeys(label for label in labels if label is not None)
        if untested := [name for name in everybody if name not in tested]:
            warn(f"Trained on but not tested, with fewer than {needed} {what}: {_people(untested)}.")
        if split.kind == "kfold" and (sparse := [n for n in everybody if n in tested and places[n] < split.number]):
            warn(f"Tested in only some folds, with fewer than {split.number} {what}: {_people(sparse)}.")
        return usable


def _first_of_each(keys: Sequence[Hashable]) -> IntArray:
    """For each of the (m,) `keys`, the position at which it is first seen."""
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(key, index) for index, key in enumerate(keys)], int)


def _joined(first: IntArray, second: IntArray) -> IntArray:
    """(m,) numbers that are equal for pictures that a chain of `first` and `second` positions links."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    own = np.tile(np.arange(len(first)), 2)
    links = coo_array((np.ones(len(own)), (own, np.r_[first, second])), (len(first),) * 2)
    return connected_components(links, directed=False)[1]


def _people(names: list[str]) -> str:
    return f"{counted(len(names), 'person', 'people')} ({listed(names)})"
