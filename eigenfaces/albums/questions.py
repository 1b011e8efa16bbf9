"""Finding the piles of a naming page that may show one person, so that the page can ask about them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenfaces.albums.grouping import Grouped
from eigenfaces.arrays import Array, sums_by
from eigenfaces.images.saving import data_url
from eigenfaces.model import FaceModel
from eigenfaces.recognition.features.gabor.rule import GaborRule
from eigenfaces.recognition.features.sface import SFaceRule
from eigenfaces.recognition.strangers.peers import as_units

_CANDIDATES = 2  # for each pile, so that a "no" leaves a second guess


def questions_about(faces: Sequence[Grouped], piles: Sequence[str], model: FaceModel | None) -> dict[str, Any]:
    """The pairs that may be one person, most likely first, and portraits of the `model`'s people in those pairs.

    `piles` gives the pile that each of the `faces` starts in. Each end of a pair is the number of a face, or one of the
    model's people as "name:Ann".
    """
    owners = [_owner(pile, at) for at, pile in enumerate(piles)]
    guesses = {
        owner: f"name:{face.guess or ''}"
        for owner, pile, face in zip(owners, piles, faces, strict=True)
        if pile == "loose" or pile.startswith("group:")
    }
    signatures, crops = np.array([face.signature for face in faces]), {}
    if model:
        gallery = model.faces
        named = [at for at, label in enumerate(gallery.labels) if label]
        owners += [f"name:{gallery.labels[at]}" for at in named]
        signatures = np.concatenate([signatures, model.strangers.signatures[named]])
        crops = {row: gallery.images[at] for row, at in enumerate(named, len(faces))}
    keys, numbers = np.unique(owners, return_inverse=True)
    units = as_units(signatures)
    means = sums_by(numbers, units) / np.bincount(numbers)[:, None]
    rule = GaborRule if signatures.dtype == np.uint8 else SFaceRule  # The rows do not say which method made them.
    likely = _likely_pairs(keys, means.astype(np.float32), guesses, rule.least_plausible_cosine)
    # The user renames and merges piles, so a question refers to a pile by its most typical face (sorted last).
    order = np.argsort(np.vecdot(units, means[numbers])).tolist()
    typical = {owners[row]: row for row in order}
    known = {owners[row]: crops[row] for row in order if row in crops}
    questions = [[owner if owner in known else typical[owner] for owner in pair] for pair in likely]
    portraits = {owner: data_url(known[owner]) for owner in sorted(known.keys() & set().union(*likely))}
    return {"questions": questions, "portraits": portraits}


def _owner(pile: str, face: int) -> str:
    """A key for the person whom a `face` in a `pile` is assumed to show: "name:Ann", its group, or else "face:12"."""
    kind, _, name = pile.partition(":")
    return {"name": pile, "guess": f"name:{name}", "group": pile}.get(kind, f"face:{face}")


def _likely_pairs(owners: Array, means: Array, guesses: dict[str, str], hopeless: float) -> list[tuple[str, ...]]:
    """The pairs of owners (see `_owner`) that may be one person, most likely first.

    `means` holds the (p, s) mean signatures of the p `owners`. `guesses` has a key for each owner that has no name yet,
    with the model's guess as its value. Pairs whose score is below `hopeless` are left out.
    """
    is_a_person = ~np.strings.startswith(owners, "face:")
    people, peoples_means, found = owners[is_a_person], means[is_a_person], {}
    for owner, mean in zip(owners.tolist(), means, strict=True):
        if owner in guesses:
            # The mean cosine between two piles' faces, plus 1 for the model's own guess, which is more reliable.
            scores = peoples_means @ mean + (people == guesses[owner])
            hopeful = np.flatnonzero((scores >= hopeless) & (people != owner))
            for at in hopeful[np.argsort(-scores[hopeful])[:_CANDIDATES]]:
                found[tuple(sorted([owner, str(people[at])]))] = scores[at]
    return sorted(found, key=lambda pair: -found[pair])
