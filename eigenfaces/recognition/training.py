"""The two halves of training: `learn` a face space, and `enrol` people in it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array, BoolArray, IntArray, Size
from eigenfaces.blocks import Rows, ordered_map
from eigenfaces.errors import DataError
from eigenfaces.recognition.recipe import Descriptions, Recipe
from eigenfaces.recognition.recogniser import Gallery, Recogniser, renumbered
from eigenfaces.recognition.strangers import Candidates, HeldOut
from eigenfaces.recognition.strangers.cohort import FEWEST_PEOPLE
from eigenfaces.recognition.subspaces import Fit, Projection, RepeatableFit

_FOLDS = 10
_STRANGER_PICTURES = 2000  # These two bound the cost of calibration in a large gallery.
_STRANGER_PEOPLE = 200
# With some eighty differences within people for each of 600 coordinates, a space is hardly fitted to any one person.
_MANY_PEOPLE, _MANY_SECOND_PICTURES = 1000, 50_000


class Space(NamedTuple):
    """A `projection` that was learnt from so many named `people`. Without their `fit`, it is a background."""

    projection: Projection
    people: int
    fit: Fit[Projection] | None = None

    def coordinates(self, features: Rows) -> Array:
        """Those of the faces to be enrolled, which have these (m, n) `features`."""
        return self.fit.coordinates if self.fit else self.projection.over(features, "Projecting")


def learn(recipe: Recipe, features: Rows, people: IntArray, size: Size, ceiling: bool = False) -> Space:
    """The space that `recipe` learns. The other arguments are those of `Recipe.learn`."""
    fit: Fit[Projection] = recipe.learn(features, people, size, ceiling)
    count = len(np.unique(people[people >= 0]))
    if count > _MANY_PEOPLE and np.count_nonzero(people >= 0) - count > _MANY_SECOND_PICTURES:
        fit = Fit(fit.projection, fit.coordinates)  # Learning it again would double the memory.
    return Space(fit.projection, count, fit)


def enrol(
    recipe: Recipe,
    space: Space,
    described: Descriptions,
    people: IntArray,
    ceiling: bool = False,
    photographs: bool = False,
) -> Recogniser:
    """Make the (m,) `people` known, whose faces are `described` in `space`.

    They may be from `photographs`. With `ceiling`, fewer components than the `recipe` asks for will do.
    """
    gallery = Gallery(recipe, recipe.shortened(space.projection, ceiling), np.asarray(described.vectors), people)
    return calibrate(space, [gallery], described.signatures, photographs)[0]


def calibrate(space: Space, galleries: Sequence[Gallery], signatures: Array, photographs: bool) -> list[Recogniser]:
    """A recogniser for each of the `galleries`, which hold the faces with these `signatures` in one `space`."""
    folds = cache(partial(hold_out, space, galleries, signatures))

    def calibrated(place: int, gallery: Gallery) -> Recogniser:
        judge = Recogniser.of(gallery, signatures, 0 if space.fit else space.people, None, photographs).judge
        if len(gallery):  # A copy is asked, so that a large gallery does not hold its index while it is calibrated.
            judge = judge.calibrated(lambda: [fold[place] for fold in folds() if place in fold], copy(gallery).chance)
        return Recogniser(gallery, judge)

    return [calibrated(place, gallery) for place, gallery in enumerate(galleries)]


def hold_out(space: Space, galleries: Sequence[Gallery], signatures: Array) -> list[dict[int, HeldOut]]:
    """For each fold, and in it by the place of each of the `galleries`, what some of their people do as strangers.

    Distances between the people that a `space` was fitted to say nothing: it was fitted to push exactly them apart.
    So people are held out, the space is learnt again without them, and they are looked up with their `signatures`.
    """
    uses, people = [(each.recipe, len(each.projection)) for each in galleries], galleries[0].people
    fit = space.fit or Fit(space.projection, max((each.coordinates for each in galleries), key=np.size))
    return list(ordered_map(partial(_play_strangers, fit, uses, people, signatures), _folds(people), "Calibrating"))


def _folds(people: IntArray) -> list[tuple[BoolArray, IntArray]]:
    """For seeded groups of people, the mask of all their pictures, and those to look up. None if they are too few."""
    count, pictures = people.max() + 1, np.count_nonzero(people >= 0)
    if count < FEWEST_PEOPLE:
        return []
    random = np.random.default_rng(0)
    groups = np.array_split(random.permutation(count), min(_FOLDS, count))
    # Where a few groups give enough strangers, and enough different ones, the others are not needed.
    needed = math.ceil(_FOLDS * max(_STRANGER_PICTURES / pictures, _STRANGER_PEOPLE / count))
    masks = [np.isin(people, group[:_STRANGER_PICTURES]) for group in groups[:needed]]
    return [(mask, random.permutation(np.flatnonzero(mask))[: _STRANGER_PICTURES // len(masks)]) for mask in masks]


def _play_strangers(
    fit: Fit[Projection],
    uses: list[tuple[Recipe, int]],
    people: IntArray,
    signatures: Array,
    fold: tuple[BoolArray, IntArray],
) -> dict[int, HeldOut]:
    held_out, strangers = fold
    others, seen = renumbered(people, held_out), {}
    with suppress(DataError):  # The others alone may be too few or too alike to learn from,
        fit = fit.without(held_out) if isinstance(fit, RepeatableFit) else fit
        for place, (recipe, count) in enumerate(uses):
            with suppress(DataError):  # or leave one classifier too few components.
                gallery = Gallery(recipe, fit.projection.first(count), fit.coordinates, others)
                nearest, apart = gallery.rank(fit.coordinates[strangers])
                candidates = Candidates(signatures[strangers], nearest, apart, apart[:, :1], apart)
                seen[place] = HeldOut(strangers, others, candidates)
    return seen
