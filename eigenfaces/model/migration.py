"""Reading a model of an earlier format as if it had today's."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from eigenfaces.arrays import Grey
from eigenfaces.errors import DataError
from eigenfaces.model.header import Header
from eigenfaces.recognition.gallery import Gallery
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.strangers import PLAIN, StrangerRule
from eigenfaces.recognition.strangers.calibration import Calibration
from eigenfaces.recognition.strangers.evidence import Known
from eigenfaces.recognition.strangers.face_test import FaceTest
from eigenfaces.recognition.strangers.rule import all_signatures
from eigenfaces.storage.stored import Stored

_CALIBRATED_PICTURES = 700  # It takes a second or two, each time that the file is opened.

# For each member of format 2, its name in format 1. The others have kept their names, and all their meanings.
_FORMAT_1_NAMES = {
    "gallery_coordinates": "codes",
    "gallery_people": "people",
    "space_basis": "space_basis0",
    "space_even": "space_basis0",
    "space_odd": "space_basis1",
    "space_half": "space_part",
    **{f"strangers_face_{name}": f"face_test_{name}" for name in ("mean", "farthest", "layout", "least")},
}


def migrate(version: int, header: dict[str, Any], stored: Stored) -> tuple[dict[str, Any], Stored]:
    """The `header` and the `stored` members of a file of format `version`, as today's format has them."""
    if version == 1:
        # Format 1 kept no record of `remove`, and had no backgrounds.
        header, stored = {"removed": False, "background": None} | header, replace(stored, aliases=_FORMAT_1_NAMES)
    return header, stored


def rule_for_format_1(stored: Stored, header: Header, crops: Grey, gallery: Gallery) -> StrangerRule:
    """Today's stranger rule for a `gallery` of format 1, from its (m, h, w) `crops`. Only the face test is `stored`."""
    face_test, calibration = FaceTest.restore(stored.under("face")), Calibration()
    named = np.flatnonzero(gallery.people >= 0)
    turns = np.random.default_rng(0).permutation(len(gallery))[gallery.people[named]]
    chosen = np.sort(named[np.argsort(turns, kind="stable")][:_CALIBRATED_PICTURES])  # person by person
    people = np.unique(gallery.people[chosen], return_inverse=True)[1]
    with suppress(DataError):  # Too few or too alike to learn from, so there is nothing to calibrate on.
        calibration = Recogniser.train(crops[chosen], people, header.recipe, ceiling=True).strangers.calibration
    known = Known(gallery, all_signatures(PLAIN.rows(crops)))
    return StrangerRule(header.recipe.false_match_rate, known, face_test, calibration, header.threshold)
