"""The faces that a model has after somebody is added or taken out."""

from collections.abc import Iterable

import numpy as np

from eigenfaces.errors import DataError, OptionError, counted, listed, warn
from eigenfaces.images.faces import Faces, joined
from eigenfaces.sources.entries import Listing, clean_name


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
    labels = list(known.labels)
    added, clashes = [], []
    for index, fingerprint in enumerate(new.fingerprints()):
        place = places.setdefault(fingerprint, len(labels))
        if place == len(labels):
            added.append(index)
            labels.append(new.labels[index])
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
    faces = joined([(known, np.arange(len(known))), (new, np.array(added, int))])
    faces.labels = labels
    return faces


def removing(known: Faces, names: Iterable[str]) -> Faces:
    """The `known` faces without those of the people with these `names`."""
    leaving = {clean_name(name) or "" for name in names}
    if unknown := sorted(leaving - set(known.people)):
        raise DataError(f"The model does not know {listed(unknown)}. `eigenfaces info` lists its people.")
    return known[np.array([label not in leaving for label in known.labels])]
