"""Turning lists of options into the combinations to test, grouped by the face space that they share."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from eigenfaces.errors import OptionError, require_count, warn
from eigenfaces.evaluation.own_recipe import RAW, OwnRecipe, OwnSteps
from eigenfaces.model.background import recipe_for
from eigenfaces.model.contents import Contents
from eigenfaces.pca.projection import Components, check_components
from eigenfaces.recognition import AUTO
from eigenfaces.recognition.recipe import NEAREST, SHAPING, Recipe


class Combination(NamedTuple):
    """One recogniser: its `recipe`, and the number of `neighbors` that vote."""

    recipe: OwnRecipe
    neighbors: int

    def settings(self) -> dict[str, Any]:
        """The fields of `Settings` that this combination decides."""
        recipe = self.recipe
        shared = {name: getattr(recipe, name) for name in ("method", "classifier", *SHAPING)}
        renamed = {"metric": recipe.metric_name, "k": recipe.components, "features": recipe.function}
        return shared | renamed | {"neighbors": self.neighbors}


class Family(NamedTuple):
    """The `combinations` that share one fit of `recipe`, which has enough components for all of them."""

    recipe: Recipe
    combinations: list[Combination]


def several(value: Any) -> list[Any]:
    """An option's values as a list. A string counts as one value, and so does an estimator, even an iterable one."""
    is_one = isinstance(value, str) or hasattr(value, "fit") or not isinstance(value, Iterable)
    if not (values := [value] if is_one else list(value)):
        raise OptionError("An option was given an empty list. Give at least one value, or leave the option out.")
    return values


def list_families(background: object, rate: float, **lists: list[Any]) -> list[Family]:
    """Combine the `lists` of values of `evaluate`'s options, and group the combinations into families.

    `rate` is the false match rate. If the `background` is a model, it decides the method.
    """
    own = OwnSteps()
    counts = [check_components(count) for count in lists["k"]]
    votes = [require_count("neighbors", vote) for vote in lists["neighbors"]]
    metrics = [own.add_metric(metric) for metric in lists["metric"]]
    classifiers = [own.add_classifier(classifier) or NEAREST for classifier in lists["classifier"]]
    functions, methods = map(own.add_features, lists["features"]), map(own.add_method, lists["method"])
    families: dict[tuple[Recipe, type], Family] = {}
    refusals: list[str] = []
    for function, method, *values in product(functions, methods, *(lists[name] for name in SHAPING)):
        shaping = dict(zip(SHAPING, values, strict=True))
        # The user's features are compared as they are, unless components are asked for.
        if function and method in (None, AUTO):
            method = "eigen" if any(counts) or shaping["drop_first"] else RAW
        space = _base_recipe(background, own, function, method, **shaping, false_match_rate=rate)
        # A built-in method is fitted once and cut short for each k. A user's transformer is fitted for each k.
        for shared in ([count] for count in counts) if space.is_own_transformer else [counts]:
            recipes = (
                replace(space, classifier=classifier, metric=metric or space.metric_name, components=count)
                for classifier, metric, count in product(classifiers, metrics, shared)
            )
            # The keys include the type, because Python treats the count 1 and the share 1.0 as equal.
            distinct = {(recipe, type(recipe.components)): recipe for recipe in recipes}.values()
            combinations = []
            for recipe, vote in product(distinct, dict.fromkeys(votes)):
                try:
                    _check(recipe, vote)
                    combinations.append(Combination(recipe, vote))
                except OptionError as error:
                    refusals.append(str(error))
            if combinations:
                whole = replace(space, components=_largest_request(space, shared))
                families[whole, type(whole.components)] = Family(whole, combinations)
    if not families:
        raise OptionError(refusals[0])
    for reason in dict.fromkeys(refusals):
        warn(f"Skipped some combinations: {reason}")
    return list(families.values())


def _base_recipe(
    background: object, own: OwnSteps, function: str | None, method: str | None, **options: Any
) -> OwnRecipe:
    if isinstance(background, Contents) and (function or method in own.methods):
        raise OptionError(
            "A background model fixes the method and the features. "
            "To use others, give the background's pictures instead of the model."
        )
    recipe = recipe_for(background, None if method in own.methods else method, **options)
    fields: dict[str, Any] = vars(recipe) | {"method": method if method in own.methods else recipe.method}
    return OwnRecipe(**fields, own=own, function=function)


def _check(recipe: OwnRecipe, neighbors: int) -> None:
    """Raise an error if one step would override another, because the row would then name a step that was not used."""
    if recipe.function and recipe.steps.subspace.needs_shape:
        raise OptionError(
            f"{recipe.method} works only on its own features. With --features, use eigen, fisher or kernel."
        )
    if recipe.classifier != NEAREST and not replace(recipe, classifier=NEAREST).goes_by_nearest:
        raise OptionError(f"{recipe.method} is a classifier already. Leave out --classifier.")
    recipe.check_vote(neighbors)


def _largest_request(recipe: Recipe, counts: list[Components]) -> Components:
    """The number of components, or the share of the variance, that is enough for all the `counts`."""
    if len(counts) == 1:
        return counts[0]
    if any(isinstance(count, float) for count in counts):
        return max(count for count in counts if count) if all(isinstance(c, float) for c in counts) else 1.0
    return max(count or recipe.steps.subspace.usual_components or 1 for count in counts)
