"""`evaluate`: read the options, and run every combination of them."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from typing import Any

import numpy as np

from eigenfaces.arrays import Size
from eigenfaces.errors import OptionError, inform, require_count, warn
from eigenfaces.evaluation.dataset import Dataset, Tagging, read_dataset
from eigenfaces.evaluation.folds import Protocol, draw_protocols
from eigenfaces.evaluation.grid import lay_out, several
from eigenfaces.evaluation.notes import count_aligned, suggest_textbook_protocol
from eigenfaces.evaluation.pairs import read_pairs
from eigenfaces.evaluation.results import Result
from eigenfaces.evaluation.runner import Runner
from eigenfaces.evaluation.settings import Settings
from eigenfaces.evaluation.spoiling import Spoiling
from eigenfaces.images.faces import Faces
from eigenfaces.images.preparation import check_size
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.images.splits import Split
from eigenfaces.model.background import BackgroundSource, opened
from eigenfaces.model.choosing import choose_method
from eigenfaces.model.contents import Contents
from eigenfaces.pca.checks import Components
from eigenfaces.recognition.gallery import number_people
from eigenfaces.recognition.methods import AUTO
from eigenfaces.recognition.recipe import NEAREST, Recipe
from eigenfaces.recognition.strangers.decisions import Threshold, fixed_distance
from eigenfaces.sources.entries import Listing
from eigenfaces.storage.files import PathLike

DEFAULT_SPLIT = "kfold:5"


def evaluate(
    source: FaceSource,
    split: str | Iterable[str] | None = None,
    *,
    probe: FaceSource | None = None,
    pairs: PathLike | None = None,
    method: Any = None,
    features: Any = None,
    classifier: Any = NEAREST,
    metric: Any = None,
    k: Components | Iterable[Components] = None,
    neighbors: int | Iterable[int] = 1,
    known: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    by: Tagging = None,
    groups: Tagging = None,
    spoil: str | Iterable[str | None] | None = None,
    lighting: str | Iterable[str] = "none",
    drop_first: int | Iterable[int] = 0,
    pca_components: int | Iterable[int | None] | None = None,
    ridge: float | Iterable[float | None] | None = None,
    threshold: Threshold | Iterable[Threshold] = None,
    false_match_rate: float | None = None,
    size: Size | str | Iterable[Size | str | None] | None = None,
    background: BackgroundSource | None = None,
    **options: Any,
) -> list[Result]:
    """Measure how well methods do on pictures that they were not trained on.

    Parameters
    ----------
    source : path, Faces, (m, h, w) array, or a list of pictures
    split : str or None
        "first:N" or "random:N" pictures of each person to train on, where N may be a share or a range; "kfold:N"; or
        "loo". The default is "kfold:5".
    probe : source or None
        Instead of a split, train on all of `source` and test on these.
    pairs : path or None
        Instead of a split, test on the pairs in a file like LFW's pairs.txt.
    method, classifier, metric, k, neighbors, lighting, drop_first, pca_components, ridge, size : one value or several
        As in `FaceModel.train` and `identify`. Every combination is tested. A method may also be a scikit-learn
        transformer or classifier, a classifier may be one of those, and a metric may be a function of two vectors.
    features : function, None, or several
        Takes (m, h, w) uint8 faces and returns (m, n) vectors, which replace the method's own features.
    known : int or None
        Train on only so many people, drawn at random. The others play the strangers.
    repeats, seed : int
        How often to draw the random choices, and from which seed.
    by, groups : a manifest's column, a regular expression for the path, a function of it, or a value for each picture
        Also give the accuracy for each condition that `by` finds. Keep each of the `groups` on one side of a split.
    spoil : str, None, or several
        "block:0.3" or "noise:0.3" spoils that share of each test picture.
    threshold : a distance, "auto", or several
        A result for each, in which that one distance decides every test. "auto" is the method's own rule.
    false_match_rate : float or None
        Set thresholds for this rate. None sets them for 0.01 if strangers are tested, and otherwise not at all.
    background, **options
        As in `FaceModel.train`.

    Returns
    -------
    list of Result
        One for each combination.

    Examples
    --------
    >>> from eigenfaces import sample_faces
    >>> [result.components for result in evaluate(sample_faces(4, 4), "first:2", method="eigen", k=[2, 5])]
    [2, 5]
    """
    if sum(option is not None for option in (split, probe, pairs)) > 1:
        raise OptionError("Give only one of --split, --probe and --pairs.")
    splits = [None] if probe is not None else _parsed(Split.several, DEFAULT_SPLIT if split is None else split)
    spoilings = _parsed(Spoiling.several, [each or "none" for each in several(spoil)])
    others, sizes, reading = opened(background), _sizes(size), Reading(**options)
    rate = Recipe.false_match_rate if false_match_rate is None else false_match_rate
    steps = {"method": method, "features": features, "classifier": classifier, "metric": metric, "neighbors": neighbors}
    steps |= {"k": k, "lighting": lighting, "drop_first": drop_first, "pca_components": pca_components, "ridge": ridge}
    steps = {name: several(value) for name, value in steps.items()}
    asked = [] if threshold is None else several(threshold) + ["auto"] * (false_match_rate is not None)
    thresholds = list(dict.fromkeys(map(fixed_distance, asked)))  # None stands for the method's own rule.
    is_rule_wanted = false_match_rate is not None or None in thresholds
    families = lay_out(others, rate, **steps)
    if pairs is not None:
        votes = {(each.recipe.goes_by_nearest, each.neighbors) for family in families for each in family.combinations}
        if votes != {(True, 1)} or any(spoilings) or any(option is not None for option in (known, by, groups)):
            raise OptionError("Classifiers, --known, --neighbors, --by, --groups and --spoil do not apply to pairs.")
        if repeats != 1:
            warn("Nothing in this experiment is random, so it is run once.")
    named = {"source": source, "probe": probe, "pairs": pairs, "background": background, "by": by, "groups": groups}
    named["labels"] = source.pattern if isinstance(source, Listing) and reading.labels is None else reading.labels
    texts: dict[str, Any] = {name: _as_text(value) for name, value in named.items()}
    settings = Settings(
        **texts,
        detect=reading.detect or "auto",
        detector=reading.detector,
        encoding=reading.encoding,
        stored_size=reading.stored_size and "{}x{}".format(*reading.stored_size),
        known=None if known is None else require_count("known", known),
        seed=require_count("seed", seed, least=0),
        version=import_module("eigenfaces").__version__,
    )
    repeats, recipes = require_count("repeats", repeats), [family.recipe for family in families]

    if not isinstance(source, Faces):  # Listed once. Vectors have the stored size, or else the first of the sizes.
        like = others.header.preparation if isinstance(others, Contents) else None
        source = replace(reading, size=sizes[0]).listing(source, like)
    runner: Runner | None = None
    results: list[Result] = []
    for each in sizes:
        data = read_dataset(others, recipes, source, probe, by, groups, replace(reading, size=each))
        if runner is None:
            chosen = _with_auto_chosen(steps, data, reading)
            runner = Runner(families if chosen is None else lay_out(others, rate, **chosen), len(sizes))
        size_read = "{}x{}".format(*data.faces.size)
        about = replace(settings, size=size_read, aligned=count_aligned(data.faces), skipped=data.skipped)
        if pairs is not None:
            listed = read_pairs(pairs, data.faces, reading.encoding)
            digest = data.digest(part.tobytes() for part in listed)
            results += runner.on_pairs(data, listed, replace(about, digest=digest))
            continue
        protocols = draw_protocols(data, splits, known, repeats, seed)
        if is_rule_wanted or (threshold is None and (known is not None or _has_strangers(data, protocols))):
            about = replace(about, false_match_rate=float(rate))
        results += runner.on_folds(data, protocols, spoilings, replace(about, digest=data.digest()))
    assert runner  # There is at least one size.
    runner.report_impossible(is_all=not results)
    # A background model decides for itself how pictures are prepared.
    was_aligned = about.aligned > 0 and about.detect == "auto" and not isinstance(others, Contents)
    has_duplicates = groups is None and len(set(data.faces.fingerprints())) < len(data.faces)
    tested = [Split.parse(each) for each in dict.fromkeys(result.split for result in results) if each]
    suggest_textbook_protocol(was_aligned, tested if has_duplicates else [])
    return [result.at(each) for result in results for each in thresholds] if thresholds else results


def _with_auto_chosen(steps: dict[str, Any], data: Dataset, reading: Reading) -> dict[str, Any] | None:
    """The `steps` with the method that "auto" stands for on this `data`, or None if that is the default one."""
    if not any(map(_is_auto, steps["method"])) or any(steps["features"]) or not data.faces.are_photographs:
        return None
    is_shaped = any(steps["k"]) or any(steps["drop_first"]) or set(steps["lighting"]) != {"none"}
    recipe, why = choose_method(AUTO, Recipe(), data.faces, reading, is_shaped or data.background is not None)
    inform(f"The method is {recipe.method}, {why}.")
    if recipe == Recipe():
        return None
    return steps | {"method": [recipe.method if _is_auto(each) else each for each in steps["method"]]}


def _is_auto(method: object) -> bool:
    return method is None or method == AUTO


def _parsed(parse: Callable[[str], list[Any]], texts: Any) -> list[Any]:
    """The different things that `parse` finds in one text or in several."""
    return list(dict.fromkeys(each for text in several(texts) for each in parse(text)))


def _sizes(size: Any) -> list[Size | None]:
    sizes = several(size)
    if all(isinstance(each, Integral) for each in sizes):  # a width and a height
        sizes = [size]
    return list(dict.fromkeys(map(check_size, sizes)))


def _has_strangers(data: Dataset, protocols: list[Protocol]) -> bool:
    people = number_people(data.faces.labels, data.faces.people)
    return not all(np.isin(people[test], people[train]).all() for each in protocols for train, test in each.folds)


def _as_text(value: object) -> str | None:
    """How the command line would give `value`, if it could."""
    if isinstance(value, Listing):
        return value.name or ", ".join(value.asked) or None
    return os.fsdecode(value) if isinstance(value, str | os.PathLike) else None
