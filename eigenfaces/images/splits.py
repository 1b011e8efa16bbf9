"""Dividing a set into pictures to train on and pictures to test."""

import re
import reprlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import BoolArray, IntArray
from eigenfaces.errors import DataError, OptionError, counted, listed, warn

_MOST_LEFT_OUT = 5000  # Leave-one-out trains once for each picture, which takes hours beyond this many.
_LONGEST_RANGE = 1000  # A longer range is almost certainly a typing mistake.
_RANGE = re.compile(r"\s*([0-9]{1,9})\s*[-–]\s*([0-9]{1,9})(?::([1-9][0-9]{0,8}))?\s*")


class Split(NamedTuple):
    """A way to divide a set into training and test pictures, such as kfold:5."""

    kind: str  # first, random, pictures, kfold or loo
    number: int | float = 0  # the number of folds, or the number or share of each person's pictures to train on
    pictures: tuple[int, ...] = ()  # which of each person's pictures to train on, counted from 1

    @classmethod
    def parse(cls, text: str) -> "Split":
        """The single split that `text` names."""
        kind, _, amount = (part.strip() for part in str(text).lower().partition(":"))
        if kind == "loo" and not amount:
            return cls(kind)
        if kind == "pictures":
            numbers = [_count(each) for part in amount.split(",") for each in _expanded(part)]
            if all(numbers):
                return cls(kind, pictures=tuple(sorted(set(numbers))))
        if kind in ("first", "random", "kfold") and _count(amount) >= (2 if kind == "kfold" else 1):
            return cls(kind, _count(amount))
        if kind in ("first", "random") and 0 < (share := read_share(amount) or 0) < 1:
            return cls(kind, share)
        raise OptionError(
            f"{reprlib.repr(text)} is not a valid split. Use first:N or random:N (N is a count, or a share such as "
            "50%), pictures:1,3,5 or pictures:1-5, kfold:N (N is at least 2), or loo."
        )

    @classmethod
    def several(cls, text: str) -> list["Split"]:
        """The splits in a `text` with ranges and commas, such as random:1-9, first:2,4 or pictures:1,3,5,loo."""
        splits: list[Split] = []
        for part in re.split(r",(?!\s*[\d.])", str(text)):  # A number after a comma belongs to the kind before it.
            kind, colon, amounts = part.partition(":")
            if not colon or kind.strip().lower() == "pictures":
                splits.append(cls.parse(part))
            else:
                splits += [cls.parse(f"{kind}:{each}") for amount in amounts.split(",") for each in _expanded(amount)]
        return splits

    def __str__(self) -> str:
        if self.pictures:
            first, last = self.pictures[0], self.pictures[-1]
            is_range = last - first + 1 == len(self.pictures) > 1
            return f"{self.kind}:" + (f"{first}-{last}" if is_range else ",".join(map(str, self.pictures)))
        return f"{self.kind}:{self.number}" if self.number else self.kind

    @property
    def is_random(self) -> bool:
        """Whether another seed gives other folds."""
        return self.kind in ("random", "kfold")

    @property
    def has_one_fold(self) -> bool:
        """Whether the set is divided once, rather than tested part by part."""
        return self.kind in ("first", "random", "pictures")

    def trained_on(self, available: int) -> int:
        """How many of a person's `available` pictures are trained on. A share leaves at least one on each side."""
        if isinstance(self.number, int):
            return self.number
        return min(max(int(self.number * available + 0.5), 1), available - 1)


def read_share(text: str) -> float | None:
    """The share from 0 to 1 in a `text` such as 0.3 or 30%, or None if the text is not a share."""
    if not (found := re.fullmatch(r"([0-9]*\.?[0-9]+)\s*(%?)", text.strip())):
        return None
    share = round(float(found[1]) / (100 if found[2] else 1), 12)
    return share if share <= 1 else None


def picture_numbers(labels: Iterable[str | None]) -> list[int]:
    """For each of the `labels`, which picture of that person it is, counted from 1."""
    counters: defaultdict[str | None, Iterator[int]] = defaultdict(lambda: count(1))
    return [next(counters[label]) for label in labels]


class Splitter:
    """Divides m pictures into training and test pictures, for each fold of a `split`.

    Identical pictures, which have equal `fingerprints`, form a bundle that stays on one side. So do the pictures in
    each of the `groups`. The exception is the split "pictures", which goes only by the `numbers` of the pictures. By
    default, each person's pictures are numbered in the order given.
    """

    def __init__(
        self,
        split: Split,
        labels: Sequence[str | None],
        fingerprints: Sequence[bytes],
        groups: Sequence[str] | None = None,
        numbers: Sequence[int] | None = None,
    ) -> None:
        self._split, originals = split, _first_of_each(fingerprints)
        self.spare = np.zeros(len(labels), bool)
        """The (m,) mask of the duplicates that are never trained on, so that nobody has extra training pictures."""
        if split.pictures:
            if groups is not None:
                raise OptionError(f"{split} fixes the training pictures, so it cannot be used with --groups.")
            self._tested = _all_but(split, labels, numbers or picture_numbers(labels), originals)
            return
        self._bundles = originals if groups is None else _joined(originals, _first_of_each(groups))
        held: defaultdict[int, set[str]] = defaultdict(set)  # the labels in each bundle
        for index in np.unique(originals):
            if (label := labels[index]) is not None:
                held[self._bundles[index]].add(label)
        self._piles = self._in_piles(held, labels, "different pictures" if groups is None else "groups")
        if split.kind == "loo" and len(np.unique(self._bundles)) > _MOST_LEFT_OUT:
            raise DataError(
                f"loo trains once for each picture, so it is limited to {_MOST_LEFT_OUT:,} pictures. Use kfold:10."
            )
        if (is_duplicate := originals != np.arange(len(labels))).any():
            message = (
                f"Found {counted(is_duplicate.sum(), 'duplicate picture')}. "
                "Copies of one picture are never put in both training and testing."
            )
            if split.has_one_fold and groups is None:
                self.spare = is_duplicate
                message += " Duplicates of training pictures are left out."
            warn(message)

    def __call__(self, random: np.random.Generator) -> Iterator[BoolArray]:
        """For each fold, the (m,) mask of the pictures that are held back from training."""
        split = self._split
        if split.pictures:
            return iter([self._tested])
        piles = [random.permutation(pile) if split.is_random else pile for pile in self._piles]
        if split.has_one_fold:
            folds = [np.concatenate([pile[split.trained_on(len(pile)) :] for pile in piles])]
        else:
            everything = np.concatenate(piles)
            step = len(everything) if split.kind == "loo" else min(int(split.number), len(everything))
            folds = [everything[start::step] for start in range(step)]
        return (np.isin(self._bundles, fold) for fold in folds)

    def _in_piles(self, held: dict[int, set[str]], labels: Sequence[str | None], what: str) -> list[IntArray]:
        """The bundles that can be tested, in a pile for each label. Bundles with several labels share one more pile."""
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
            raise DataError(f"Nobody has the {needed} {what} that {split} needs. Add pictures, or change the split.")
        tested = {name for pile in usable for bundle in pile for name in held[bundle]}
        everybody = dict.fromkeys(label for label in labels if label is not None)
        if untested := [name for name in everybody if name not in tested]:
            warn(f"People with fewer than {needed} {what} are trained on but not tested: {_people(untested)}.")
        if split.kind == "kfold" and (sparse := [n for n in everybody if n in tested and places[n] < split.number]):
            warn(f"People with fewer than {split.number} {what} are tested in only some folds: {_people(sparse)}.")
        return usable


def _all_but(split: Split, labels: Sequence[str | None], numbers: Sequence[int], originals: IntArray) -> BoolArray:
    """The (m,) mask of the labelled pictures whose `numbers` the `split` does not train on."""
    names = np.array(labels, object)
    is_labelled, is_chosen = np.array([label is not None for label in labels]), np.isin(numbers, split.pictures)
    tested, trained = is_labelled & ~is_chosen, is_labelled & is_chosen
    if absent := sorted(set(split.pictures) - set(compress(numbers, trained))):
        raise DataError(f"Nobody has a picture number {absent[0]}, which {split} trains on. Choose other numbers.")
    if not tested.any():
        raise DataError(f"{split} trains on every picture, so none is left to test. Choose fewer pictures.")
    everybody, have, with_tests = dict.fromkeys(names[is_labelled]), Counter(names[trained]), set(names[tested])
    if short := [name for name in everybody if have[name] < len(split.pictures)]:
        warn(f"Some people lack one or more of the training pictures in {split}: {_people(short)}.")
    if untested := [name for name in everybody if name not in with_tests]:
        warn(f"People with no picture outside {split} are trained on but not tested: {_people(untested)}.")
    if leaked := int(np.isin(originals[tested], originals[trained]).sum()):
        warn(
            f"{split} tests on {counted(leaked, 'duplicate')} of training pictures, which can make the accuracy look "
            "better than it is. Other splits never put copies of one picture in both training and testing."
        )
    return tested


def _count(text: str) -> int:
    """The whole number in `text`, or 0 if there is none."""
    return int(text) if re.fullmatch("[0-9]{1,9}", text.strip()) else 0


def _expanded(text: str) -> list[str]:
    """The numbers in a range such as 1-5 or 10-30:10. Any other `text` is returned as it is."""
    if not (span := _RANGE.fullmatch(text)):
        return [text]
    numbers = range(int(span[1]), int(span[2]) + 1, int(span[3] or 1))
    if not 0 < len(numbers) <= _LONGEST_RANGE:
        raise OptionError(
            f"The range {text.strip()} in the split must go from low to high, with at most {_LONGEST_RANGE:,} values."
        )
    return list(map(str, numbers))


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
