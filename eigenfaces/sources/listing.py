"""A SOURCE, of whichever kind, as a list of pictures and their people."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from eigenfaces.arrayfiles import ARRAY_SUFFIXES
from eigenfaces.arrays import Size
from eigenfaces.errors import DataError, counted
from eigenfaces.levels import is_colour, to_levels
from eigenfaces.sources.entries import Entry, Listing, clean_labels
from eigenfaces.sources.folders import list_folder
from eigenfaces.sources.manifests import list_manifest
from eigenfaces.sources.names import compile_labels, person_by_pattern, person_in, without_suffix
from eigenfaces.sources.opening import PictureLike, is_picture
from eigenfaces.sources.packed import list_packed

Sources: TypeAlias = PictureLike | Listing | Iterable[PictureLike]
"""A picture, a folder, a manifest, a packed set or an (m, h, w) array; or several of those."""

Labels: TypeAlias = str | Iterable[object] | None
"""A regular expression for the person in each path, or a name for each picture."""

_MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".ext", ".lst")


def list_sources(
    sources: Sources,
    *,
    labels: Labels = None,
    size: Size | None = None,
    keep_going: bool = False,
) -> Listing:
    """List the pictures in `sources`, in order.

    `size` is the shape of faces that are stored as vectors. With `keep_going`, one unusable source among several
    becomes an entry that fails when it is read.
    """
    if isinstance(sources, Listing):
        return sources
    pattern = compile_labels(labels) if isinstance(labels, str) else None
    whole = Listing()
    several = list(_each(sources, size))
    for source in several:
        if not isinstance(source, str | os.PathLike):
            is_image = isinstance(source, Image.Image)
            name = getattr(source, "filename", "") or f"#{len(whole.entries) + 1}"
            if not is_image and (not isinstance(source, Iterable) or hasattr(source, "fingerprints")):
                raise DataError(f"Expected paths, Pillow images or arrays, not a list of {type(source).__name__}.")
            whole.entries.append(Entry(os.fspath(name), None, source if is_image else np.asarray(source)))
            continue
        path = os.fspath(source)
        try:
            part = _list_path(path, size)
        except DataError as error:
            if not keep_going or len(several) == 1:
                raise
            part = Listing([Entry(path, None, path, fault=str(error))])
        if pattern and not part.files:
            root = path if Path(path).is_dir() else None
            part.layout = f"the person matched by {labels}"
            part.entries = [
                entry._replace(label=person_by_pattern(pattern, _below(entry.path, root))) for entry in part.entries
            ]
        whole.entries += part.entries
        whole.files += part.files
        whole.strays += part.strays
        whole.results += part.results
        whole.layout = whole.layout or part.layout
    return whole if labels is None or pattern else with_labels(whole, labels)


def with_labels(listing: Listing, labels: Labels) -> Listing:
    """The same pictures under other `labels`."""
    if isinstance(labels, str):
        names = [person_by_pattern(compile_labels(labels), entry.path) for entry in listing.entries]
    else:
        names = clean_labels(labels)
    if len(names) != len(listing.entries):
        raise DataError(
            f"There are {counted(len(names), 'label')} for {counted(len(listing.entries), 'picture')}. "
            "Give one for each. Faces that are rows of pixels also need size=(width, height)."
        )
    entries = [entry._replace(label=name) for entry, name in zip(listing.entries, names, strict=True)]
    return replace(listing, entries=entries, layout="the labels that were given")


def _each(sources: PictureLike | Iterable[PictureLike], size: Size | None) -> Iterable[PictureLike]:
    if hasattr(sources, "to_numpy"):  # Going through a data frame would give its column names.
        sources = sources.to_numpy()
    if isinstance(sources, np.ndarray) and sources.dtype.kind not in "OU":
        if size and sources.ndim <= 2 and sources.shape[-1:] == (size[0] * size[1],):
            sources = sources.reshape(-1, size[1], size[0])
        if sources.ndim == 4 or (sources.ndim == 3 and not is_colour(sources)):
            try:
                return list(to_levels(sources))  # As a whole, or a dark picture would be scaled differently.
            except DataError:
                return list(sources)  # Each picture then answers for itself.
        return [sources]
    if isinstance(sources, str | os.PathLike | Image.Image):
        return [sources]
    if not isinstance(sources, Iterable):
        raise DataError(f"Expected paths, Pillow images or arrays, not {type(sources).__name__}.")
    return sources


def _list_path(path: str, size: Size | None) -> Listing:
    if os.path.isdir(path):  # Unlike Path, it does not raise on a name that is too long
        return list_folder(path)
    suffix = Path(path).suffix.lower()
    if suffix in ARRAY_SUFFIXES:
        return list_packed(path, size)
    if suffix in _MANIFEST_SUFFIXES:
        return list_manifest(path)
    if without_suffix(path) == path and os.path.isfile(path) and not is_picture(path):
        try:
            return list_manifest(path)
        except DataError:
            pass  # Neither: reading it as a picture will say so, without stopping a batch.
    return Listing([Entry(path, person_in(Path(path).name), path)], layout="the person in the file name")


def _below(path: str, root: str | None) -> str:
    return Path(path if root is None else os.path.relpath(path, root)).as_posix()
