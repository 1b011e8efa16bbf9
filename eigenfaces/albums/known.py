"""What is known about the faces of a naming page before it is opened."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

from eigenfaces.albums.grouping import Grouped
from eigenfaces.detection.geometry import Box
from eigenfaces.sources.entries import Entry


def entries_by_face(faces: Sequence[Grouped], entries: Iterable[Entry]) -> dict[int, Entry]:
    """For each place among the `faces`, the last of the `entries` that is about that face, if there is one."""
    by_path = defaultdict(list)
    for at, face in enumerate(faces):
        by_path[os.path.realpath(face.path)].append(at)
    found = {}
    for entry in entries:
        places = by_path.get(os.path.realpath(entry.path), [])
        gap, nearest = min(((_gap(entry.box, faces[at].box), at) for at in places), default=(1, 0))
        if gap < 0.5 and (entry.box or len(places) == 1):
            found[nearest] = entry
    return found


def _gap(first: Box | None, second: Box | None) -> float:
    """The distance between the centres of two boxes, as a share of their longest side. None is a whole picture."""
    if first is None or second is None:
        return 0
    one, other = (complex(left + width / 2, top + height / 2) for left, top, width, height in (first, second))
    return abs(one - other) / max(*first[2:], *second[2:])
