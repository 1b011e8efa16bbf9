"""Telling the user how the pictures were read and split, since both change the accuracy."""

from collections.abc import Sequence

from eigenfaces.arrays import Size
from eigenfaces.errors import counted, inform
from eigenfaces.images.faces import Faces, preparation_of
from eigenfaces.images.splits import Split


def count_aligned(faces: Faces) -> int:
    """How many of the `faces` were cut out of their pictures. The other pictures were used whole."""
    return sum(face.is_in_photograph for face in faces.records()) if preparation_of(faces).framing else 0


def describe_reading(faces: Faces, noun: str) -> None:
    """Say how the pictures became these `faces`. The `noun` is "picture" or "probe picture"."""
    aligned, size, original = count_aligned(faces), _size(faces.size), preparation_of(faces).ready_size
    skipped = f", and skipped {len(faces.skipped):,}" if faces.skipped else ""
    if aligned == len(faces):
        how = f"Each face was detected, aligned and cropped to {size}."
    elif aligned:
        how = f"The face was detected, aligned and cropped to {size} in {aligned:,}, and the rest were used whole."
    elif original is None or original == faces.size:
        how = f"Each picture was used whole, at the most common size, {size}."
    else:
        how = f"Each picture was used whole, resized from {_size(original)} to {size} (see --size)."
    inform(f"Read {counted(len(faces), noun)} of {counted(len(faces.people), 'person', 'people')}{skipped}. {how}")


def describe_split(split: Split, trained: int, tested: int, duplicates: int) -> None:
    """Say how many pictures a `split` with one fold trains on and tests on, and how many `duplicates` it leaves out."""
    left_out = f", and leaves out {counted(duplicates, 'duplicate')}" if duplicates else ""
    inform(f"The split {split} trains on {counted(trained, 'picture')} and tests on {tested:,}{left_out}.")


def suggest_textbook_protocol(was_aligned: bool, moved_duplicates: Sequence[Split]) -> None:
    """Name the options that use the files as they are, if faces were aligned or some splits moved duplicates."""
    exact = [
        str(Split("pictures", pictures=tuple(range(1, split.number + 1))))
        for split in moved_duplicates
        if split.kind == "first" and isinstance(split.number, int)
    ]
    changes = {f"--split {','.join(exact)}": "keep the duplicates"} if exact else {}
    if was_aligned:
        changes["--detect never"] = "use the pictures whole"
    if changes:
        inform(
            f"To {' and '.join(changes.values())}, as the textbook protocol does, use `{' '.join(changes)}` instead."
        )


def _size(size: Size) -> str:
    return "{}×{}".format(*size)
