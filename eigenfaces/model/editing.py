"""The faces that a model has after somebody is added or taken out."""

from collections.abc import Iterable, Sequence

import numpy as np

from eigenfaces.arrays import Grey, IntArray
from eigenfaces.blocks import allocate, spans
from eigenfaces.errors import DataError, OptionError, counted, listed, warn
from eigenfaces.images.entries import Listing, clean_name
from eigenfaces.images.faces import Faces


def with_names(listing: Listing, name: str | None) -> Listing:
    """Every picture under `name` or, without one, under its own."""
    if isinstance(name, Iterable) and not isinstance(name, str | bytes):
        raise OptionError("`name` is one person's name. Pass a name for each picture as labels=.")
    if name is not None:
        if (label := clean_name(name)) is None:
            raise OptionError("The name is empty.")
        return Listing([entry._replace(label=label) for entry in listing.entries], listing.strays, listing.layout)
    if nameless := [entry.path for entry in listing.entries if entry.label is None]:
        raise DataError(f"No person's name is in the path of {listed(nameless, 3)}. Say who it is with --name.")
    return listing


def adding(known: Faces, new: Faces) -> Faces | None:
    """`known` and the `new` faces that it lacks, or None if there are none."""
    places = {fingerprint: index for index, fingerprint in enumerate(known.fingerprints())}
    labels, paths = list(known.labels), list(known.paths)
    added, clashes = [], []
    for index, fingerprint in enumerate(new.fingerprints()):
        place = places.setdefault(fingerprint, len(labels))
        if place == len(labels):
            added.append(index)
            labels.append(new.labels[index])
            paths.append(new.paths[index])
        elif labels[place] is None:
            labels[place] = new.labels[index]
        elif labels[place] != new.labels[index]:
            clashes.append(f"{new.paths[index]} ({new.labels[index]}) is already known as {labels[place]}")
    if clashes:
        raise DataError(
            f"The same picture under two names: {listed(clashes, 3)}. "
            "Nothing was changed; correct the name, or remove that person first."
        )
    if repeats := len(new) - len(added):
        warn(f"{counted(repeats, 'picture')} already in the model.")
    if labels == known.labels:
        return None
    return Faces(_joined([(known, np.arange(len(known))), (new, np.array(added, int))]), labels, paths)


def removing(known: Faces, names: Iterable[str]) -> Faces:
    leaving = {clean_name(name) or "" for name in names}
    if unknown := sorted(leaving - set(known.people)):
        raise DataError(f"The model does not know {listed(unknown)}. `eigenfaces info` lists its people.")
    staying = np.flatnonzero([label not in leaving for label in known.labels])
    return Faces(_joined([(known, staying)]), [known.labels[i] for i in staying], [known.paths[i] for i in staying])


def _joined(parts: Sequence[tuple[Faces, IntArray]]) -> Grey:
    """The chosen faces of each set, copied in blocks since a gallery may be larger than memory."""
    images = allocate((sum(len(chosen) for _, chosen in parts), *parts[0][0].images.shape[1:]), np.uint8)
    start = 0
    for faces, chosen in parts:
        for part in spans(len(chosen), 1024):
            images[start + part.start : start + part.stop] = faces.images[chosen[part]]
        start += len(chosen)
    return images
