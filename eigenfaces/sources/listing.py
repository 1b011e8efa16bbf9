"""`list_sources`, which recognises each kind of source and lists its pictures with their labels."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from eigenfaces.arrays import Size
from eigenfaces.errors import DataError, NoPicturesError, OptionError, counted
from eigenfaces.sources.entries import Entry, Listing, clean_labels, clean_name
from eigenfaces.sources.folders import ARCHIVE_SUFFIXES, list_archive, list_folder, list_standard_input
from eigenfaces.sources.levels import is_colour, to_levels
from eigenfaces.sources.manifests import heading_key, list_manifest
from eigenfaces.sources.opening import PictureLike, is_picture
from eigenfaces.sources.packed import holds_pixels, list_packed, list_pixel_table
from eigenfaces.sources.people import BY_FILE_NAME, compile_pattern, has_picture_suffix, person_by_pattern, person_in
from eigenfaces.sources.sidecars import is_sidecar
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.stored import ARRAY_SUFFIXES

Sources: TypeAlias = PictureLike | Listing | Iterable[PictureLike]
"""A picture, a folder, a manifest, a packed set or an (m, h, w) array; or several of those."""

Labels: TypeAlias = str | Iterable[object] | None
"""A regular expression for the person in each path, or a name for each picture."""

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".ext", ".lst")


def list_sources(
    sources: Sources,
    *,
    labels: Labels = None,
    size: Size | None = None,
    encoding: str | None = None,
    keep_going: bool = False,
    library: PathLike | None = None,
) -> Listing:
    """List the pictures in `sources`, in order.

    `size` is the shape of faces that are stored as vectors, and `encoding` is that of text files and of the names in
    archives. With `keep_going`, one unusable source among several becomes an entry that fails when it is read.
    `library` is the folder to which the pictures of a manifest have been moved.
    """
    if isinstance(sources, Listing):
        return sources if labels is None else _with_labels(sources, labels)
    several, pattern = _without_sidecars(_split_sources(sources, size)), labels if isinstance(labels, str) else None
    whole = Listing(name=os.fsdecode(sources) if isinstance(sources, str | os.PathLike) else None, pattern=pattern)
    whole.asked = [os.fspath(each) for each in several if isinstance(each, str | os.PathLike) and each != "-"]
    empty: NoPicturesError | None = None
    for source in several:
        try:
            part = _list_one(source, len(whole.entries) + 1, pattern, size, encoding, library)
        except NoPicturesError as error:
            if not keep_going:
                raise
            empty, part = error, Listing()
            whole.empty.append(str(source))
        except DataError as error:
            if not keep_going or len(several) == 1 or not isinstance(source, str | os.PathLike):
                raise
            part = Listing([Entry(os.fspath(source), None, os.fspath(source), fault=str(error))])
        whole.entries += part.entries
        whole.files += part.files
        for heading, cells in part.columns.items():
            whole.columns.setdefault(heading, {}).update(cells)
        whole.other_files += part.other_files
        whole.results += part.results
        whole.guessed |= part.guessed
        whole.layout, whole.ambiguity = whole.layout or part.layout, whole.ambiguity or part.ambiguity
    if empty and not whole.entries:
        raise empty
    return _require_a_match(whole, labels) if labels is None or isinstance(labels, str) else _with_labels(whole, labels)


def _without_sidecars(sources: Iterable[PictureLike]) -> list[PictureLike]:
    """The `sources` without the sidecars that a wildcard gives along with their pictures."""
    given = list(sources)
    kept = [each for each in given if not (isinstance(each, str | os.PathLike) and is_sidecar(os.fspath(each)))]
    if given and not kept:
        raise DataError(f"{given[0]!s} is an XMP sidecar. Give the picture, and its sidecar is read with it.")
    return kept


def _with_labels(listing: Listing, labels: Labels) -> Listing:
    """The same pictures with other `labels`."""
    if isinstance(labels, str):
        return _require_a_match(_by_pattern(listing, labels), labels)
    names = clean_labels(labels)
    if len(names) != len(listing.entries):
        raise DataError(
            f"There are {counted(len(names), 'label')} for {counted(len(listing.entries), 'picture')}. "
            "Give one label for each picture. If each face is one row of pixels, also give size=(width, height)."
        )
    return _relabelled(listing, names, "the labels that were given")


def found_in(listing: Listing, where: str, option: str) -> list[str | None]:
    """For each entry, its cell in the manifest's column `where`, or else the match of that expression in its path.

    `option` is the option that gave `where`, for errors.
    """
    if (cells := listing.columns.get(heading_key(where))) is not None:
        return [clean_name(cells.get(entry.path)) for entry in listing.entries]
    pattern = compile_pattern(where, option)
    if any(re.fullmatch(r"#\d+", entry.path) for entry in listing.entries):
        raise OptionError(f"Pictures in memory have no path for {option} to search. Give a list of names.")
    return [person_by_pattern(pattern, entry.below or Path(entry.path).as_posix()) for entry in listing.entries]


def _by_pattern(listing: Listing, labels: str) -> Listing:
    return _relabelled(listing, found_in(listing, labels, "--labels"), f"the person matched by {labels}")


def _require_a_match(listing: Listing, labels: str | None) -> Listing:
    if labels is not None and listing.entries and not any(entry.label for entry in listing.entries):
        first = listing.entries[0]
        raise DataError(
            f"--labels {labels} finds nobody: it matches none of the paths. One of them is {first.below or first.path}."
        )
    return listing


def _relabelled(listing: Listing, names: list[str | None], layout: str) -> Listing:
    entries = [entry._replace(label=name) for entry, name in zip(listing.entries, names, strict=True)]
    return replace(listing, entries=entries, layout=layout, guessed=False, ambiguity="")


def _split_sources(sources: PictureLike | Iterable[PictureLike], size: Size | None) -> Iterable[PictureLike]:
    if hasattr(sources, "to_numpy"):  # Iterating over a data frame would give its column names.
        sources = sources.to_numpy()
    if isinstance(sources, np.ndarray) and sources.dtype.kind not in "OU":
        if size and sources.ndim <= 2 and sources.shape[-1:] == (size[0] * size[1],):
            sources = sources.reshape(-1, size[1], size[0])
        if sources.ndim == 4 or (sources.ndim == 3 and not is_colour(sources)):
            try:
                return list(to_levels(sources))  # Scale them together, so that a dark picture stays dark.
            except DataError:
                return list(sources)  # The error is then reported for each picture that has it.
        return [sources]
    if isinstance(sources, str | os.PathLike | Image.Image | bytes):
        return [sources]
    if not isinstance(sources, Iterable):
        raise DataError(f"Expected paths, Pillow images or arrays, not {type(sources).__name__}.")
    return sources


def _list_one(
    source: PictureLike,
    number: int,
    labels: str | None,
    size: Size | None,
    encoding: str | None,
    library: PathLike | None,
) -> Listing:
    """The listing of one `source`. If that is a picture in memory, it is known by its `number`."""
    if not isinstance(source, str | os.PathLike):
        is_ready = isinstance(source, Image.Image | bytes)
        if not is_ready and (not isinstance(source, Iterable) or hasattr(source, "fingerprints")):
            raise DataError(f"Expected paths, Pillow images or arrays, not a list of {type(source).__name__}.")
        name = os.fspath(getattr(source, "filename", "") or f"#{number}")
        listing = Listing([Entry(name, None, source if is_ready else np.asarray(source))])
    elif source == "-":
        listing = list_standard_input()
    elif os.path.isdir(path := os.fspath(source)):  # Path.is_dir would raise if the name were too long.
        listing = list_folder(path)
    elif path.lower().endswith(ARCHIVE_SUFFIXES):
        listing = list_archive(path, encoding)
    # Faces in arrays have no paths, so there the `labels` name an array or a column.
    elif path.lower().endswith(ARRAY_SUFFIXES):
        return list_packed(path, size, labels)
    elif path.lower().endswith(_TEXT_SUFFIXES) and holds_pixels(path):
        return list_pixel_table(path, size, labels, encoding)
    else:
        listing = _list_file(path, encoding, needs_names=labels is None, library=library)
    return listing if labels is None else _by_pattern(listing, labels)


def _list_file(path: str, encoding: str | None, needs_names: bool, library: PathLike | None) -> Listing:
    """A manifest or a picture."""
    if path.lower().endswith(_TEXT_SUFFIXES):
        return list_manifest(path, encoding, needs_names, library)
    if not has_picture_suffix(path) and os.path.isfile(path) and not is_picture(path):
        # If it is neither, reading it as a picture will say so, without stopping a batch.
        with suppress(DataError):
            return list_manifest(path, encoding, needs_names, library)
    return Listing([Entry(path, person_in(Path(path).name), path)], layout=BY_FILE_NAME, guessed=True)
