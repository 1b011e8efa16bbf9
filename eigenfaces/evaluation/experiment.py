"""`evaluate`: lay out the folds, sweep the options over them, and gather the results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, product
from typing import Any, TypeVar

import numpy as np

from eigenfaces.arrays import Size
from eigenfaces.blocks import Rows, ordered_map, report_progress
from eigenfaces.errors import DataError, OptionError, counted, listed, require_count, warn
from eigenfaces.evaluation.pairs import Pairs, PairSweep, read_pairs
from eigenfaces.evaluation.results import Combination, FoldResult, Result
from eigenfaces.evaluation.sweep import Fold, Outcomes, Sweep
from eigenfaces.files import PathLike
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Faces, joined
from eigenfaces.images.loading import FaceSource, as_listing, preparation_of, read_faces, warn_skipped
from eigenfaces.images.splits import Split, Splitter
from eigenfaces.model.background import BackgroundSource, Origin, origin_of
from eigenfaces.pca.checks import Components, check_components
from eigenfaces.recognition.features import kept_if_small
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.strangers import PLAIN
from eigenfaces.sources.entries import Listing, people_among
from eigenfaces.sources.listing import Labels

Item = TypeVar("Item")

DEFAULT_SPLIT = "kfold:5"
_SIDE_BY_SIDE_PICTURES = 1000  # Folds of so few pictures are too small to fill the cores one at a time.


def evaluate(
    source: FaceSource,
    split: str | None = None,
    *,
    probe: FaceSource | None = None,
    pairs: PathLike | None = None,
    method: str | Iterable[str] | None = None,
    metric: str | Iterable[str | None] | None = None,
    k: Components | Iterable[Components] = None,
    neighbors: int | Iterable[int] = 1,
    known: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    lighting: str = "none",
    drop_first: int = 0,
    false_match_rate: float = 0.01,
    size: Size | str | None = None,
    detect: str = "auto",
    detector: str = "auto",
    labels: Labels = None,
    encoding: str | None = None,
    background: BackgroundSource | None = None,
) -> list[Result]:
    """Measure how well methods do on pictures that they were not trained on.

    Parameters
    ----------
    source : path, Faces, (m, h, w) array, or a list of pictures
    split : str or None
        "first:N" or "random:N" pictures of each person to train on; "kfold:N"; or "loo". The default is "kfold:5".
    probe : source or None
        Instead of a split, train on all of `source` and test on these.
    pairs : path or None
        Instead of a split, test on the pairs in a file like LFW's pairs.txt.
    method, metric, k, neighbors : one value or several
        As in `FaceModel.train` and `identify`. Every combination is tested.
    known : int or None
        Train on only so many people, drawn at random. The others play the strangers.
    repeats, seed : int
        How often to draw the random choices, and from which seed.
    lighting, drop_first, false_match_rate, size, detect, detector, labels, encoding, background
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
    how = Split.parse(DEFAULT_SPLIT if split is None else split)
    counts, votes = [check_components(each) for each in _several(k)], _several(neighbors)
    if pairs is not None and (known is not None or votes != [1]):
        raise OptionError("Pairs have no gallery, so --known and --neighbors do not apply.")
    if (
        require_count("repeats", repeats) > 1
        and known is None
        and (probe is not None or pairs is not None or not how.is_random)
    ):
        warn("Nothing in this experiment is random, so it is run once.")
        repeats = 1
    origin, tuning = origin_of(background), {"lighting": lighting, "drop_first": drop_first}
    recipes = [origin.recipe(name, **tuning, false_match_rate=false_match_rate) for name in _several(method)]
    recipes = [replace(recipe, components=_largest(recipe, counts)) for recipe in dict.fromkeys(recipes)]
    sweeps = {recipe: _combinations(recipe, _several(metric), counts, votes) for recipe in recipes}

    faces = origin.load(recipes, source, size=size, detect=detect, detector=detector, labels=labels, encoding=encoding)
    if not faces.people:
        raise DataError("No picture has a person in its path. Use a folder per person, a manifest or --labels.")
    random = np.random.default_rng(require_count("seed", seed, least=0))
    if pairs is not None:
        return _gathered(_on_pairs(faces, read_pairs(pairs, faces, encoding), sweeps, origin))
    if probe is not None:
        faces, held_back = _with_probe(
            faces, as_listing(probe, labels, preparation_of(faces).ready_size, encoding=encoding), detector
        )
        draws = [[held_back]] * repeats
    else:
        splitter = Splitter(how, faces.labels, faces.fingerprints())
        draws = [list(splitter(random)) for _ in range(repeats)]
    folds = [fold for masks in draws for fold in _folds(faces, masks, known, random)]
    # Leaving one out would calibrate as often as there are pictures, and shows no stranger to judge it by.
    thresholds = how.kind != "loo" or known is not None
    return _gathered(_on_folds(faces, folds, sweeps, thresholds, origin))


def _several(value: Any) -> list[Any]:
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise OptionError("A list of options is empty.")
    return values


def _largest(recipe: Recipe, counts: list[Components]) -> Components:
    """The request that covers all the others."""
    if len(counts) == 1:
        return counts[0]
    if any(isinstance(count, float) for count in counts):
        return max(count for count in counts if count) if all(isinstance(c, float) for c in counts) else 1.0
    return max(count or recipe.steps.subspace.usual_components or 1 for count in counts)


def _combinations(
    recipe: Recipe, metrics: list[str | None], counts: list[Components], votes: list[int]
) -> list[Combination]:
    distances = dict.fromkeys(replace(recipe, metric=metric).metric_name for metric in metrics)
    return [
        Combination(recipe.method, metric, count, require_count("neighbors", vote))
        for metric, count, vote in product(distances, counts, votes)
    ]


def _with_probe(faces: Faces, probe: Listing, detector: str) -> tuple[Faces, np.typing.NDArray[np.bool_]]:
    """Both sets as one, and the mask of the probe's pictures."""
    preparation = preparation_of(faces)
    cropper = Cropper(preparation, faces.images.mean(axis=0), detector=detector)
    probe.require_no_doubt()
    probes = read_faces(probe, cropper)
    warn_skipped(probes)
    trained = set(faces.fingerprints())
    fresh = np.array([fingerprint not in trained for fingerprint in probes.fingerprints()])
    if not fresh.any():
        raise DataError("Every probe picture is identical to a training picture. Give other pictures to test on.")
    if not fresh.all():
        warn(f"Left out {counted(int((~fresh).sum()), 'probe picture')} identical to a training picture.")
        probes = probes[fresh]
    if not probes.people:
        raise DataError(
            "No probe picture has a person in its path, so none can be marked. Use --labels, or `identify`."
        )
    both = joined([(faces, np.arange(len(faces))), (probes, np.arange(len(probes)))])
    return both, np.arange(len(both)) >= len(faces)


def _folds(faces: Faces, masks: list[Any], known: int | None, random: np.random.Generator) -> Iterator[Fold]:
    named = np.array([label is not None for label in faces.labels])
    enrolled = np.ones(len(faces), bool)
    if known is not None:
        people = people_among(compress(faces.labels, ~masks[0]))
        if require_count("known", known) > len(people):
            raise DataError(f"--known {known} is more than the {len(people)} people there are.")
        chosen = {None, *(people[index] for index in random.choice(len(people), known, replace=False))}
        enrolled = np.array([label in chosen for label in faces.labels])
    if (nameless := np.flatnonzero(masks[0] & ~named)).size:
        warn(f"Not tested, with no person in the path: {listed([faces.paths[index] for index in nameless])}.")
    return (Fold(np.flatnonzero(enrolled & ~mask), np.flatnonzero(mask & named)) for mask in masks)


def _on_folds(
    faces: Faces, folds: list[Fold], sweeps: dict[Recipe, list[Combination]], thresholds: bool, origin: Origin
) -> Iterator[tuple[Combination, Sequence[FoldResult | str]]]:
    _warn_of_shared_names(faces, origin)
    plain: Rows | None = kept_if_small(PLAIN.rows(faces.images)) if thresholds else None
    for recipe, combinations in sweeps.items():
        if plain is not None and recipe.features == PLAIN:
            features = plain
        else:
            features = kept_if_small(recipe.features.rows(faces.images))
        small = max(len(fold.train) for fold in folds) <= _SIDE_BY_SIDE_PICTURES
        yield from _run(
            Sweep(faces, recipe, combinations, features, plain, origin.space(recipe)), combinations, folds, small
        )


def _on_pairs(
    faces: Faces, pairs: Pairs, sweeps: dict[Recipe, list[Combination]], origin: Origin
) -> Iterator[tuple[Combination, Sequence[FoldResult | str]]]:
    _warn_of_shared_names(faces, origin)
    used, places = np.unique(pairs.pictures, return_inverse=True)
    faces, pairs = faces[used], pairs._replace(pictures=places.reshape(-1, 2))
    for recipe, combinations in sweeps.items():
        sweep = PairSweep(
            faces, recipe, combinations, kept_if_small(recipe.features.rows(faces.images)), pairs, origin.space(recipe)
        )
        yield from _run(sweep, combinations, range(pairs.fold.max() + 1), len(faces) <= _SIDE_BY_SIDE_PICTURES)


def _warn_of_shared_names(faces: Faces, origin: Origin) -> None:
    if shared := people_among(set(faces.labels).intersection(origin.names())):
        warn(f"The background has people called {listed(shared, 3)} too. If they are the same, the result flatters.")


def _run(
    sweep: Callable[[Item], Outcomes], combinations: list[Combination], folds: Sequence[Item], side_by_side: bool
) -> Iterator[tuple[Combination, Sequence[FoldResult | str]]]:
    stage = f"Evaluating {combinations[0].method}"
    outcomes: list[Outcomes] = []
    report_progress(stage, 0, len(folds))
    for outcome in ordered_map(sweep, folds) if side_by_side and len(folds) > 1 else map(sweep, folds):
        outcomes.append(outcome)
        report_progress(stage, len(outcomes), len(folds))
    return zip(combinations, zip(*outcomes, strict=True), strict=True)


def _gathered(outcomes: Iterable[tuple[Combination, Sequence[FoldResult | str]]]) -> list[Result]:
    results: list[Result] = []
    impossible: dict[str, tuple[list[str], str]] = {}
    for combination, folds in outcomes:
        if reason := next((fold for fold in folds if isinstance(fold, str)), None):
            skipped, _ = impossible.setdefault(combination.method, ([], reason))
            skipped.append(f"{combination.metric}, k {combination.k or 'default'}, neighbors {combination.neighbors}")
        else:
            results.append(Result(combination, [fold for fold in folds if not isinstance(fold, str)]))
    for name, (skipped, reason) in impossible.items():
        if not results:
            raise DataError(reason)
        more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
        warn(f"Skipped {name} ({skipped[0]}){more}: {reason}")
    return results
