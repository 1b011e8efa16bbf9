"""Reading a model of an earlier format as if it had today's. Format 2 differs only by members that it lacks."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from eigenfaces.arrays import Grey
from eigenfaces.errors import DataError
from eigenfaces.images.faces import Faces
from eigenfaces.model.header import Header
from eigenfaces.recognition.describing import Descriptions, describe_in
from eigenfaces.recognition.gallery import Gallery
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.training import enrol, learn
from eigenfaces.storage.stored import Stored

_CALIBRATED_PICTURES = 700  # It takes a second or two, each time that the file is opened.

# For each member, its name in format 1. The others have kept their names, and all their meanings.
_FORMAT_1_NAMES = {
    "gallery_coordinates": "codes",
    "gallery_people": "people",
    "space_basis": "space_basis0",
    "space_even": "space_basis0",
    "space_odd": "space_basis1",
    "space_half": "space_part",
}


def migrate(version: int, header: dict[str, Any], stored: Stored) -> tuple[dict[str, Any], Stored]:
    """The `header` and the `stored` members of a file of format `version`, as today's format has them."""
    if version == 1:
        # Format 1 kept no record of `remove`, and had no backgrounds.
        header, stored = {"removed": False, "background": None} | header, replace(stored, aliases=_FORMAT_1_NAMES)
    return header, stored


def recogniser_for_format_1(header: Header, crops: Grey, gallery: Gallery) -> Recogniser:
    """A `gallery` of format 1 with today's stranger rule, which is made from its (m, h, w) `crops`."""
    recipe, signatures = header.recipe, describe_in(None, header.recipe, Faces(crops)).signatures
    judge = Recogniser.of(gallery, signatures, 0, header.threshold, header.preparation.ready_size is None).judge
    named = np.flatnonzero(gallery.people >= 0)
    turns = np.random.default_rng(0).permutation(len(gallery))[gallery.people[named]]
    chosen = np.sort(named[np.argsort(turns, kind="stable")][:_CALIBRATED_PICTURES])  # person by person
    people = np.unique(gallery.people[chosen], return_inverse=True)[1]
    with suppress(DataError):  # Too few or too alike to learn from, so there is nothing to calibrate on.
        space = learn(recipe, features := recipe.features.rows(crops[chosen]), people, header.preparation.size)
        some = enrol(recipe, space, Descriptions(space.coordinates(features), signatures[chosen]), people, ceiling=True)
        judge = replace(some.judge, known=judge.known, usual_threshold=header.threshold, suspects=())
    return Recogniser(gallery, judge)
