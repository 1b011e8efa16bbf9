"""Finding a picture's sidecars: the `.xmp` files beside it, in which photo managers keep its tags.

digiKam, darktable and Immich call the sidecar of `a.jpg` `a.jpg.xmp`. Lightroom calls it `a.xmp`, which may equally
belong to `a.cr2` or `a.png`.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from eigenfaces.errors import XmpError
from eigenfaces.sources.entries import Sidecar
from eigenfaces.sources.opening import RAW_SUFFIXES
from eigenfaces.sources.people import has_picture_suffix, without_suffix
from eigenfaces.sources.xmp import LARGEST_PACKET
from eigenfaces.storage.paths import name_key

SUFFIX = ".xmp"


def is_sidecar(name: str) -> bool:
    """Whether a file with this `name` is a sidecar."""
    return name[-len(SUFFIX) :].lower() == SUFFIX


def content_of(sidecar: Sidecar) -> bytes:
    """The bytes of a `sidecar`. Of a huge file, only enough is read to show that it is too large."""
    if sidecar.content is not None:
        return sidecar.content
    if not os.path.isfile(sidecar.path):  # Opening a pipe would wait for ever.
        raise XmpError("it is not a file")
    try:
        with open(sidecar.path, "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, LARGEST_PACKET) + 1)
    except OSError as error:
        raise XmpError(str(error.strerror).lower()) from error


class SidecarFinder:
    """Finds sidecars on the disk, or among the `members` of an archive, which map each path to its content."""

    def __init__(self, members: Mapping[str, bytes] | None = None) -> None:
        self._members = members
        self._names: dict[str, list[str]] = {}
        self._has_sidecars: dict[str, bool] = {}
        self._suffixes: dict[str, dict[str, list[str]]] = {}
        for folder, name in map(os.path.split, members or ()):
            self._names.setdefault(folder, []).append(name)

    def any_in(self, folder: str) -> bool:
        """Whether `folder` had any sidecar when it was first listed. If not, `of` need not be asked."""
        if folder not in self._has_sidecars:
            self._has_sidecars[folder] = any(map(is_sidecar, self._names_in(folder)))
        return self._has_sidecars[folder]

    def of(self, path: str) -> tuple[Sidecar, ...]:
        """The sidecars of the picture at `path`: first `a.jpg.xmp`, and then `a.xmp`."""
        own, stem = self._at(path), without_suffix(path)
        # `a.jpg.xmp` is not the sidecar of `a.jpg.png`.
        short = None if stem == path or has_picture_suffix(stem) else self._at(stem)
        if short:
            folder, name = os.path.split(stem)
            others = set(self._suffixes_in(folder).get(name_key(name), ())) - {path[len(stem) :].lower()}
            short = short._replace(shared_with=tuple(sorted(others)))
        return tuple(filter(None, (own, short)))

    def _at(self, start: str) -> Sidecar | None:
        for path in (start + SUFFIX, start + SUFFIX.upper()):
            if os.path.lexists(path) if self._members is None else path in self._members:
                return Sidecar(path, None if self._members is None else self._members[path])
        return None

    def _names_in(self, folder: str) -> list[str]:
        if folder not in self._names:
            self._names[folder] = []
            with suppress(OSError, ValueError):
                self._names[folder] = os.listdir(folder or os.curdir)
        return self._names[folder]

    def _suffixes_in(self, folder: str) -> dict[str, list[str]]:
        """The suffixes of the pictures and raw files in `folder`, by the rest of their names."""
        if folder not in self._suffixes:
            self._suffixes[folder] = defaultdict(list)
            for stem, suffix in map(os.path.splitext, map(name_key, self._names_in(folder))):
                if suffix in RAW_SUFFIXES or has_picture_suffix(suffix):
                    self._suffixes[folder][stem].append(suffix)
        return self._suffixes[folder]
