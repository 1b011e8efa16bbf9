"""Reading a model of an earlier format as if it had today's."""

from dataclasses import replace
from typing import Any

from eigenfaces.stored import Stored

# For each member of format 2, its name in format 1. The others have kept their names, and all their meanings.
_FORMAT_1_NAMES = {
    "gallery_coordinates": "codes",
    "gallery_people": "people",
    "space_basis": "space_basis0",
    "space_even": "space_basis0",
    "space_odd": "space_basis1",
    "space_half": "space_part",
    "strangers_farthest": "calibration_farthest",
    **{f"strangers_impostor_{name}": f"strangers_{name}" for name in ("scores", "rates")},
    **{f"strangers_{kind}_{name}": f"{kind}_{name}" for kind in ("nearest", "pairs") for name in ("scores", "rates")},
    **{f"strangers_face_{name}": f"face_test_{name}" for name in ("mean", "farthest", "layout", "least")},
    **{
        f"strangers_fixed_{name}": f"likeness_{name}"
        for name in ("features", "pictures", "people", "strictness", "near_a_picture")
    },
}


def migrate(version: int, header: dict[str, Any], stored: Stored) -> tuple[dict[str, Any], Stored]:
    """The `header` and the `stored` members of a file of format `version`, as today's format has them."""
    if version == 1:
        # Format 1 kept no record of `remove`.
        header, stored = {"removed": False} | header, replace(stored, aliases=_FORMAT_1_NAMES)
    return header, stored
