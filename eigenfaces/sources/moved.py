"""`--library`: finding the pictures of a manifest after their folder has been moved."""

import os
import re
from collections import defaultdict
from functools import cache, cached_property
from itertools import chain

from eigenfaces.errors import OptionError
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import file_digest
from eigenfaces.storage.paths import name_key


class Library:
    """The `folder` to which the pictures have been moved."""

    def __init__(self, folder: PathLike) -> None:
        if not isinstance(folder, str | os.PathLike) or not os.path.isdir(folder):
            raise OptionError(f"--library must be the folder that holds the pictures now, but {folder} is no folder.")
        self._folder, self._digest_of = os.fspath(folder), cache(file_digest)

    def find(self, written: str, digest: str) -> str | None:
        """The present path of the file that a manifest lists at the `written` path, or None if it cannot be found.

        For /old/2020/a.jpg, this tries old/2020/a.jpg, 2020/a.jpg and a.jpg in the folder. If the file's SHA-256
        `digest` is known, files with the same name in any subfolder are tried too.
        """
        parts = [part for part in re.split(r"[/\\]", written) if part not in ("", os.curdir, os.pardir)]
        parts = parts[1:] if parts and parts[0].endswith(":") else parts  # a drive on Windows
        endings = (os.path.join(self._folder, *parts[start:]) for start in range(len(parts)))
        found = list(filter(os.path.isfile, endings))
        if digest and parts and not any(self._digest_of(path) == digest for path in found[:1]):
            namesakes = self._by_name[name_key(parts[-1])]
            same = [path for path in chain(found, namesakes) if self._digest_of(path) == digest]
            found = same or found or namesakes  # A changed picture is checked, and reported, when it is read.
        return found[0] if found else None

    @cached_property
    def _by_name(self) -> defaultdict[str, list[str]]:
        paths = defaultdict(list)
        for folder, _, names in sorted(os.walk(self._folder)):
            for name in names:
                paths[name_key(name)].append(os.path.join(folder, name))
        return paths
