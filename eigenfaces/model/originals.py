"""Which undamaged original belongs to which picture."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from eigenfaces.errors import DataError
from eigenfaces.sources.entries import Entry


def paired(entries: Sequence[Entry], originals: Sequence[Entry]) -> list[Entry]:
    """For each of the `entries`, the one of the `originals` whose path ends most alike, or else the next in order."""
    if len(originals) == 1:
        return list(originals) * len(entries)
    by_ending = defaultdict(list)
    for original in originals:
        for ending in _endings(original.path):
            by_ending[ending].append(original)
    likest = [next((by_ending[end] for end in _endings(entry.path) if end in by_ending), []) for entry in entries]
    if not any(likest) and len(entries) == len(originals):
        return list(originals)
    for entry, candidates in zip(entries, likest, strict=True):
        if len(candidates) != 1:
            raise DataError(
                f"{len(candidates)} originals have the same file name as {entry.path}, but there must be exactly one."
            )
    return [candidates[0] for candidates in likest]


def _endings(path: str) -> list[tuple[str, ...]]:
    """For "a/b.png": ("a", "b"), and then ("b",)."""
    parts = (*PurePath(path).parent.parts, PurePath(path).stem)
    return [parts[start:] for start in range(len(parts))]
