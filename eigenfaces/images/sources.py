"""A SOURCE, of whichever kind, as a list of pictures and their people."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from eigenfaces.arrayfiles import ARRAY_SUFFIXES
from eigenfaces.arrays import Size
from eigenfaces.errors import DataError
from eigenfaces.files import PathLike
from eigenfaces.images.decode import PictureLike, is_picture
from eigenfaces.images.entries import Entry, Listing
from eigenfaces.images.folders import list_folder
from eigenfaces.images.levels import is_colour, to_levels
from eigenfaces.images.manifests import list_manifest
from eigenfaces.images.names import compile_labels, person_by_pattern, person_in, without_suffix
from eigenfaces.images.packed import list_packed

Sources: TypeAlias = PictureLike | Listing | Iterable[PictureLike]
"""A picture, a folder, a manifest, a packed set or an (m, h, w) array; or several of those."""

_MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".ext", ".lst")


def list_sources(
    sources: Sources,
    *,
    labels: str | None = None,
    size: Size | None = None,
    exclude: Iterable[PathLike | None] = (),
    keep_going: bool = False,
) -> Listing:
    """List the pictures in `sources`, in order.

    `labels` is a regular expression for the person in a path. `size` is the shape of faces that are stored
    as vectors. Folders in `exclude` are passed over when they are met inside a source. With `keep_going`,
    one unusable source among several becomes an entry that fails when it is read.
    """
    if isinstance(sources, Listing):
        return sources
    pattern = None if labels is None else compile_labels(labels)
    excluded = {os.path.realpath(path) for path in exclude if path is not None}
    whole = Listing()
    several = list(_each(sources, size))
    for source in several:
        if not isinstance(source, str | os.PathLike):
            is_image = isinstance(source, Image.Image)
            name = getattr(source, "filename", "") or f"#{len(whole.entries) + 1}"
            whole.entries.append(Entry(os.fspath(name), None, source if is_image else np.asarray(source)))
            continue
        path = os.fspath(source)
        try:
            part = _list_path(path, size, excluded)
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
        whole.layout = whole.layout or part.layout
    return whole


def _each(sources: PictureLike | Iterable[PictureLike], size: Size | None) -> Iterable[PictureLike]:
    if isinstance(sources, np.ndarray):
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


def _list_path(path: str, size: Size | None, excluded: set[str]) -> Listing:
    if os.path.isdir(path):  # Unlike Path, it does not raise on a name that is too long
        return list_folder(path, excluded)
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
