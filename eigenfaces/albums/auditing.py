"""`audit`: finding labelling mistakes, duplicate pictures, and people who have two names."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, IntArray
from eigenfaces.blocks import MappedRows, ordered_map
from eigenfaces.errors import DataError, inform
from eigenfaces.images.decode import open_picture
from eigenfaces.images.faces import Faces
from eigenfaces.images.matching import EDGE_SIDE, edge_sketches
from eigenfaces.images.reading import Reading
from eigenfaces.model.background import BackgroundSource, opened, recipe_for
from eigenfaces.model.contents import Contents
from eigenfaces.model.pipeline import method_in_words, prepare_training
from eigenfaces.recognition.linkage import nearest_pairs
from eigenfaces.recognition.recipe import Descriptions, Recipe, describe
from eigenfaces.recognition.recogniser import SHORTLIST, Gallery, Recogniser, number_people, renumbered
from eigenfaces.recognition.strangers import Candidates
from eigenfaces.recognition.subspaces import Fit, Projection
from eigenfaces.sources.opening import PictureLike

_FOLDS = 10
# These were chosen by planting labelling mistakes in the training halves of the benchmark sets.
_CHANCE_FINDINGS = 1.5  # the number of false alarms of each kind to allow for, in the whole set
_HIGHEST_RATE = 0.3
_AS_NEAR = 1.35  # If two names are one person, a picture is at most this many times as far from the other name.
_FAR_RANK = 4  # A picture is far from its own person if this many other people are nearer.
_RARE = 0.03  # If a larger share of the pictures is that far, the set is simply hard, and none is reported.
_NEIGHBOURS = 4
# On the training halves, copies at half the size and a JPEG quality of 50 lie within these distances. The faces may
# differ more than the whole pictures, since each is aligned anew.
_SAME_FACE = 0.06
_SAME_PICTURE = 0.005


@dataclass(frozen=True)
class Finding:
    """One finding of `audit`. `kind` is "mislabelled", "duplicate" or "same_person"."""

    kind: str
    path: str
    label: str | None
    other_path: str | None  # the copy, or the other person's nearest picture
    other_label: str | None
    doubt: float  # roughly the share of correctly labelled pictures that look equally suspicious


class _Looks(NamedTuple):
    """The results of identifying each of q `pictures` without training on it. Every array is (q,)."""

    pictures: IntArray
    own: FloatArray  # the distance to their own person, or NaN if that person has no other picture
    rank: IntArray  # how many other people are nearer
    other: IntArray  # the nearest other person's nearest picture
    distance: FloatArray  # to that person
    rate: FloatArray  # the share of strangers who come as near to somebody


def audit(source: BackgroundSource, *, method: str | None = None, **reading: Any) -> list[Finding]:
    """Find labelling mistakes, duplicates and people with two names, in a `source` or in a model.

    The most certain finding comes first. `method` and the `reading` options are as in `FaceModel.train`.

    Examples
    --------
    >>> from eigenfaces import sample_faces
    >>> faces = sample_faces(4, 6)
    >>> faces.labels[0] = "synthetic-03"
    >>> [(each.kind, each.path, each.other_label) for each in audit(faces)]
    [('mislabelled', 'synthetic-01/1.png', 'synthetic-01')]
    """
    if isinstance(given := opened(source), Contents):
        faces, recipe = given.faces, recipe_for(None, method or given.header.recipe.method)
    else:
        faces, _, recipe, why, _ = prepare_training(() if given is None else given, Reading(**reading), method)
        inform(method_in_words(recipe.method, why))
    copies = _copies(faces, was_just_read=not isinstance(given, Faces | Contents))
    findings = [_finding("duplicate", faces, copy, first, doubt) for copy, (first, doubt) in copies.items()]
    # A duplicate would always confirm the label of its original, even a wrong one.
    kept = np.array([label is not None and index not in copies for index, label in enumerate(faces.labels)])
    faces = faces[kept]
    if len(faces.people) > 1 and (looks := _look_up_each(recipe, faces, describe(recipe, faces))):
        twins = list(_two_names(faces, looks))
        pairs = {frozenset((each.label, each.other_label)) for each in twins}
        mistakes = [
            each for each in _wrong_names(faces, looks) if frozenset((each.label, each.other_label)) not in pairs
        ]
        findings += twins + mistakes
    return sorted(findings, key=lambda finding: finding.doubt)


def _copies(faces: Faces, was_just_read: bool) -> dict[int, tuple[int, float]]:
    """For each picture that is a duplicate of an earlier one, the earlier one's place and the doubt."""
    firsts: dict[bytes, int] = {}
    originals = [firsts.setdefault(fingerprint, index) for index, fingerprint in enumerate(faces.fingerprints())]
    copies = {index: (first, 0.0) for index, first in enumerate(originals) if first != index}
    distinct = list(firsts.values())
    kept = faces[distinct]
    pictures = [face.source[0] if was_just_read else face.crop for face in kept.records()]
    for first, second, distance in sorted(near_copies(kept.images, pictures), reverse=True):
        if kept.paths[first] != kept.paths[second]:  # Two people in one photograph are not duplicates.
            copies[distinct[second]] = distinct[first], distance**2
    return copies


def _look_up_each(recipe: Recipe, faces: Faces, described: Descriptions) -> _Looks | None:
    (features, signatures), people = described, number_people(faces.labels, faces.people)
    # Each person's pictures are dealt out to the folds in turn.
    folds = np.argsort(np.argsort(people, kind="stable")) % _FOLDS
    try:
        look_up = partial(_look_up, recipe, recipe.learn(features, people, faces.size), people, signatures)
        masks = [folds == fold for fold in np.unique(folds) if len(set(people[folds != fold])) > 1]
        seen = list(ordered_map(look_up, masks, "Auditing"))
        return _Looks(*map(np.concatenate, zip(*seen, strict=True))) if seen else None
    except DataError:  # Too few pictures to learn anything from.
        return None


def _look_up(recipe: Recipe, fit: Fit[Projection], people: IntArray, signatures: Array, held_out: BoolArray) -> _Looks:
    again, pictures, others = fit.without(held_out), np.flatnonzero(held_out), renumbered(people, held_out)
    gallery, probes = Gallery(recipe, again.projection, again.coordinates, others), again.coordinates[held_out]
    numbers = np.full(people.max() + 1, -1)
    numbers[people[~held_out]] = others[~held_out]
    own = numbers[people[pictures]][:, None]
    own_distance = np.where(own < 0, np.nan, gallery.measure(probes, np.maximum(own, 0))[1])
    # The ranking as if the picture's own person were unknown.
    ranked = gallery.rank(probes, SHORTLIST + 1)
    order = np.argsort(ranked.people == own, axis=1, kind="stable")[:, :-1]
    people, distances = np.take_along_axis(ranked.people, order, 1), np.take_along_axis(ranked.distances, order, 1)
    nearest, distance = gallery.measure(probes, people[:, :1])
    judge = Recogniser.of(gallery, signatures).judge
    rate = judge.identify(Candidates(signatures[pictures], people, distances, distance, gallery.chance)).rates
    rank = (distances < own_distance).sum(axis=1)
    return _Looks(pictures, own_distance[:, 0], rank, nearest[:, 0], distance[:, 0], rate[:, 0])


def _wrong_names(faces: Faces, looks: _Looks) -> Iterator[Finding]:
    """The pictures that are suspiciously near to somebody else, or unusually far from their own person."""
    is_nearer, is_far = looks.rank > 0, looks.rank >= _FAR_RANK
    limit = min(_HIGHEST_RATE, _CHANCE_FINDINGS / max(is_nearer.sum(), 1))
    suspect_distances = dict(zip(looks.pictures[is_nearer], looks.own[is_nearer], strict=True))
    sizes = Counter(faces.labels)
    for row in np.flatnonzero(is_nearer):
        picture, other = looks.pictures[row], looks.other[row]
        # A mislabelled picture makes its nearest picture look suspicious too. Blame the one further from its person.
        if suspect_distances.get(other, 0) > looks.own[row]:
            continue
        if looks.rate[row] <= limit:
            yield _finding("mislabelled", faces, picture, other, looks.rate[row])
        elif is_far[row] and is_far.mean() <= _RARE and sizes[faces.labels[picture]] > 2:
            yield _finding("mislabelled", faces, picture, None, _HIGHEST_RATE + 1 / looks.rank[row])


def _two_names(faces: Faces, looks: _Looks) -> Iterator[Finding]:
    """The pairs of names whose pictures are mistaken for each other: most of the rarer name's, or a third of all."""
    sizes, rows = Counter(faces.labels), defaultdict(list)
    for row in np.flatnonzero(~(looks.distance > _AS_NEAR * looks.own) & (looks.rate <= _HIGHEST_RATE)):
        rows[frozenset(faces.labels[index] for index in (looks.pictures[row], looks.other[row]))].append(row)
    for pair, seen in rows.items():
        passing = Counter(faces.labels[index] for index in looks.pictures[seen])
        fewer = min(sizes[name] for name in pair)
        is_common = any(sizes[name] == fewer and passing[name] > fewer / 2 for name in pair)
        is_common |= min(passing[name] for name in pair) > 1 and len(seen) >= sum(sizes[name] for name in pair) / 3
        doubt, best = float(np.median(looks.rate[seen])), seen[looks.rate[seen].argmin()]
        # With many people and few pictures of each, two look-alikes are likely, so more evidence is needed.
        chances = max(len(sizes) / fewer**2, 1 / _HIGHEST_RATE)
        if is_common and doubt <= _CHANCE_FINDINGS / 10 / chances:
            yield _finding("same_person", faces, looks.pictures[best], looks.other[best], doubt)


def _finding(kind: str, faces: Faces, picture: int, other: int | None, doubt: float) -> Finding:
    path, label = (None, None) if other is None else (faces.paths[other], faces.labels[other])
    return Finding(kind, faces.paths[picture], faces.labels[picture], path, label, float(f"{min(doubt, 1):.2g}"))


def near_copies(faces: Grey, pictures: Sequence[PictureLike]) -> Iterator[tuple[int, int, float]]:
    """Each pair of `pictures` that are near duplicates, and their distance. Only similar `faces` are compared."""

    @cache
    def whole(index: int) -> FloatArray:
        with open_picture(pictures[index]) as picture:
            return edge_sketches([np.asarray(picture.grey(8 * EDGE_SIDE))])[0]

    sketches = np.asarray(MappedRows(edge_sketches, faces, 2 * EDGE_SIDE * (EDGE_SIDE - 1), stage="Looking for copies"))
    for first, second in nearest_pairs(sketches, _NEIGHBOURS).tolist():
        is_candidate = 1 - sketches[first] @ sketches[second] <= _SAME_FACE
        if is_candidate and (distance := 1 - float(whole(first) @ whole(second))) <= _SAME_PICTURE:
            yield first, second, max(distance, 0)
