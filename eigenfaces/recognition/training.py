"""The two stages of training: `learn` a face space, and `enrol` people in it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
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
from eigenfaces.recognition.subspaces import ENOUGH_PEOPLE, ENOUGH_SECOND_PICTURES, Fit, Projection

_FOLDS = 10
_STRANGER_PICTURES, _STRANGER_PEOPLE = 2000, 200  # Calibration needs no more. This bounds its cost in a large gallery.


class Space(NamedTuple):
    """A face space, and the number of named people that it was learnt from."""

    projection: Projection
    people: int
    fit: Fit[Projection] | None = None  # None for a background, which was not learnt from the people to be enrolled

    def coordinates(self, features: Rows) -> Array:
        """The coordinates of the faces to be enrolled, which have these (m, n) `features`."""
        return self.fit.coordinates if self.fit else self.projection.over(features, "Projecting")


def learn(recipe: Recipe, features: Rows, people: IntArray, size: Size, ceiling: bool = False) -> Space:
    """Learn a face space by this `recipe`. The other arguments are those of `Recipe.learn`."""
    fit = recipe.learn(features, people, size, ceiling)
    count = len(np.unique(people[people >= 0]))
    if count > ENOUGH_PEOPLE and np.count_nonzero(people >= 0) - count > ENOUGH_SECOND_PICTURES:
        fit = replace(fit, refit=None)
    return Space(fit.projection, count, fit)


def enrol(
    recipe: Recipe,
    space: Space,
    described: Descriptions,
    people: IntArray,
    ceiling: bool = False,
    photographs: bool = False,
) -> Recogniser:
    """A calibrated recogniser for the (m,) `people`, whose faces are `described` in this `space`.

    `photographs` says whether the faces were found in photographs. `ceiling` is as in `Recipe.shortened`.
    """
    gallery = Gallery(recipe, recipe.shortened(space.projection, ceiling), np.asarray(described.vectors), people)
    signatures = gallery.coordinates if recipe.uses_embeddings else described.signatures  # One copy is enough.
    return calibrate(space, [gallery], signatures, photographs)[0]


def calibrate(space: Space, galleries: Sequence[Gallery], signatures: Array, photographs: bool) -> list[Recogniser]:
    """A recogniser for each of the `galleries`, which hold the faces with these `signatures` in one `space`."""
    folds = cache(partial(hold_out, space, galleries, signatures))  # computed at most once, and only if a judge asks
    background = 0 if space.fit else space.people

    def calibrated(place: int, gallery: Gallery) -> Recogniser:
        judge = Recogniser.of(gallery, signatures, background=background, are_photographs=photographs).judge
        if len(gallery):
            chance = copy(gallery).chance  # This builds a search index, which is freed with the copy to save memory.
            judge = judge.calibrated(lambda: [fold[place] for fold in folds() if place in fold], chance)
        return Recogniser(gallery, judge)

    return [calibrated(place, gallery) for place, gallery in enumerate(galleries)]


def hold_out(space: Space, galleries: Sequence[Gallery], signatures: Array) -> list[dict[int, HeldOut]]:
    """Let the known people act as strangers. Each fold maps the index of each of the `galleries` to its results.

    The distances between known people do not show how near a stranger comes, because the `space` was fitted to push
    exactly those people apart. So each fold learns the space again without some people, and then looks them up.
    """
    uses, people = [(each.recipe, len(each.projection)) for each in galleries], galleries[0].people
    fit = space.fit or Fit(space.projection, max((each.coordinates for each in galleries), key=np.size))
    return list(ordered_map(partial(_play_strangers, fit, uses, people, signatures), _folds(people), "Calibrating"))


def _folds(people: IntArray) -> list[tuple[BoolArray, IntArray]]:
    """Split the people into folds. Each is a mask of its people's pictures, and the indices of those to look up."""
    count, pictures = people.max() + 1, np.count_nonzero(people >= 0)
    if count < FEWEST_PEOPLE:
        return []
    random = np.random.default_rng(0)
    groups = np.array_split(random.permutation(count), min(_FOLDS, count))
    # In a large gallery, the first few folds already give enough pictures and enough people.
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
    others, results = renumbered(people, held_out), {}
    with suppress(DataError):  # The remaining people may be too few or too alike to learn from.
        fit = fit.without(held_out)
        for place, (recipe, components) in enumerate(uses):
            with suppress(DataError):  # The smaller space may have too few components for this classifier.
                gallery = Gallery(recipe, fit.projection.first(components), fit.coordinates, others)
                nearest, distances = gallery.rank(fit.coordinates[strangers])
                candidates = Candidates(signatures[strangers], nearest, distances, distances[:, :1], distances)
                results[place] = HeldOut(strangers, others, candidates)
    return results
