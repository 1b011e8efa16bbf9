"""`evaluate`, which checks the options of an experiment and runs every combination of them."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from typing import Any

import numpy as np

from eigenfaces.arrays import Size
from eigenfaces.errors import OptionError, inform, require_count, warn
from eigenfaces.evaluation.dataset import Dataset, Tagging, count_aligned, read_dataset
from eigenfaces.evaluation.folds import SplitFolds, Spoiling, draw_folds
from eigenfaces.evaluation.grid import list_families, several
from eigenfaces.evaluation.pairs import read_pairs
from eigenfaces.evaluation.results import Result, Settings
from eigenfaces.evaluation.runner import Runner
from eigenfaces.images.faces import Faces, preparation_of
from eigenfaces.images.preparation import check_size
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.images.splits import Split
from eigenfaces.model.background import BackgroundSource, opened
from eigenfaces.model.contents import Contents
from eigenfaces.model.pipeline import Request, method_in_words
from eigenfaces.pca.projection import Components
from eigenfaces.recognition import AUTO
from eigenfaces.recognition.recipe import NEAREST, Recipe
from eigenfaces.recognition.recogniser import Threshold, fixed_distance, number_people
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
    """Measure how well methods recognise pictures that they were not trained on.

    Most options take one value or a list, and every combination of values is tested. How the pictures were read is
    logged to the "eigenfaces" logger at the level INFO.

    Parameters
    ----------
    source : path, Faces, (m, h, w) array, or a list of pictures
        The labelled pictures.
    split : str, list of str, or None
        How to divide `source`. "first:N" and "random:N" train on N pictures of each person, where N may also be a
        share or a range. "pictures:1,3,5" and "pictures:1-5" train on exactly those pictures of each person and test
        on all the others. "kfold:N" is cross-validation, and "loo" is leave-one-out. The default is "kfold:5".
    probe : source or None
        Instead of a split, train on all of `source` and test on these pictures.
    pairs : path or None
        Instead of a split, test same-or-different decisions on the pairs in a file like LFW's pairs.txt.
    method, classifier, metric, k, neighbors, lighting, drop_first, pca_components, ridge, size : value or list
        As in `FaceModel.train` and `FaceModel.identify`. A method may also be a scikit-learn transformer or classifier,
        a classifier may be a scikit-learn classifier, and a metric may be a function of two vectors.
    features : function, "sface", None, or a list
        Features that replace the method's own. A function takes (m, h, w) uint8 faces and returns (m, n) vectors.
    known : int or None
        Train on only this many people, chosen at random. The other people are tested as strangers.
    repeats : int
        How many times to repeat a random split. The results are pooled.
    seed : int
        The seed for the random choices.
    by : str, function, list or None
        Also report the accuracy for each condition, such as the lighting. Give a column of the manifest, a regular
        expression for the path, a function of the path, or a value for each picture.
    groups : str, function, list or None
        Keep each group of pictures on one side of the split. Groups are given in the same ways as `by`.
    spoil : str, None, or a list
        "block:0.3" covers 30% of each test picture with a black block, and "noise:0.3" replaces 30% with noise.
    threshold : float, "auto", None, or a list
        Count false accepts and false rejects at this distance threshold. "auto" is the rule that `identify` uses.
    false_match_rate : float or None
        Also decide between recognised and rejected, aiming to give a name to at most this share of strangers. None
        means 0.01 if strangers are tested, and no such decision otherwise.
    background, **options
        As in `FaceModel.train`. For example, detect="never" uses each picture whole.

    Returns
    -------
    list of Result
        One result for each combination.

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
    asked = [] if threshold is None else several(threshold)
    if asked and false_match_rate is not None:
        asked.append("auto")
    thresholds = list(dict.fromkeys(map(fixed_distance, asked)))  # None stands for the method's own rule.
    is_rule_wanted = false_match_rate is not None or None in thresholds
    families = list_families(others, rate, **steps)
    if pairs is not None:
        votes = {(each.recipe.goes_by_nearest, each.neighbors) for family in families for each in family.combinations}
        if votes != {(True, 1)} or any(spoilings) or any(option is not None for option in (known, by, groups)):
            raise OptionError(
                "--pairs cannot be used with a classifier, --known, --neighbors, --by, --groups or --spoil."
            )
        if repeats != 1:
            warn("Nothing in this experiment is random, so it is run once and --repeats is ignored.")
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

    if not isinstance(source, Faces):  # List the source only once. Rows of pixels may need a size to be read.
        like = others.header.preparation if isinstance(others, Contents) else None
        source = replace(reading, size=sizes[0]).listing(source, like)
    has_space_options = any(steps["k"]) or any(steps["drop_first"]) or set(steps["lighting"]) != {"none"}
    is_auto = any(map(_is_auto, steps["method"])) and not any(steps["features"])
    request = Request(recipes, is_auto, has_space_options or others is not None)
    runner = Runner(families, len(sizes))
    # --detect has no effect on faces that are already loaded, on boxes in a manifest, or with a background model.
    is_fixed = isinstance(source, Faces) or any(entry.box for entry in source.entries) or isinstance(others, Contents)
    results: list[Result] = []
    for each in sizes:
        data, choice = read_dataset(others, request, source, probe, by, groups, replace(reading, size=each))
        if each == sizes[0]:  # The first reading of the pictures decides the method "auto".
            if count_aligned(data.faces) and settings.detect == "auto" and not is_fixed:
                inform("Add `--detect never` to use the pictures whole, as textbooks do.")
            if is_auto and (data.faces.are_photographs or preparation_of(data.faces).in_colour):
                inform(method_in_words(choice.applied_to(Recipe()).method, choice.why))
            if choice.method:
                methods = [choice.method if _is_auto(each) else each for each in steps["method"]]
                runner = Runner(list_families(others, rate, **steps | {"method": methods}), len(sizes))
        size_read = "{}x{}".format(*data.faces.size)
        about = replace(settings, size=size_read, aligned=count_aligned(data.faces), skipped=data.skipped)
        if pairs is not None:
            listed = read_pairs(pairs, data.faces, reading.encoding)
            digest = data.digest(part.tobytes() for part in listed)
            results += runner.on_pairs(data, listed, replace(about, digest=digest))
            continue
        drawn = draw_folds(data, splits, known, repeats, seed)
        if is_rule_wanted or (threshold is None and (known is not None or _has_strangers(data, drawn))):
            about = replace(about, false_match_rate=float(rate))
        results += runner.on_folds(data, drawn, spoilings, replace(about, digest=data.digest()))
    runner.report_impossible(is_all=not results)
    has_duplicates = groups is None and len(set(data.faces.fingerprints())) < len(data.faces)
    tested = [Split.parse(each) for each in dict.fromkeys(result.split for result in results) if each]
    _suggest_keeping_duplicates(tested if has_duplicates else [])
    return [result.at(each) for result in results for each in thresholds] if thresholds else results


def _is_auto(method: object) -> bool:
    return method is None or method == AUTO


def _parsed(parse: Callable[[str], list[Any]], texts: Any) -> list[Any]:
    """Apply `parse` to one text or to a list of `texts`, and join the results without duplicates."""
    return list(dict.fromkeys(each for text in several(texts) for each in parse(text)))


def _sizes(size: Any) -> list[Size | None]:
    sizes = several(size)
    if all(isinstance(each, Integral) for each in sizes):  # Two numbers are one size: a width and a height.
        sizes = [size]
    return list(dict.fromkeys(map(check_size, sizes)))


def _has_strangers(data: Dataset, drawn: list[SplitFolds]) -> bool:
    people = number_people(data.faces.labels, data.faces.people)
    return not all(np.isin(people[test], people[train]).all() for each in drawn for train, test in each.folds)


def _as_text(value: object) -> str | None:
    """`value` as it would be written on the command line, or None if it exists only in Python."""
    if isinstance(value, Listing):
        return value.name or ", ".join(value.asked) or None
    return os.fsdecode(value) if isinstance(value, str | os.PathLike) else None


def _suggest_keeping_duplicates(splits: Sequence[Split]) -> None:
    """For `splits` that left out duplicates, suggest the ones that use the files as they are."""
    exact = [
        str(Split("pictures", pictures=tuple(range(1, split.number + 1))))
        for split in splits
        if split.kind == "first" and isinstance(split.number, int)
    ]
    if exact:
        inform(f"To use the duplicates too, as textbooks do, change the split to `--split {','.join(exact)}`.")
