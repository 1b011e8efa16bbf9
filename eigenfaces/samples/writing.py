"""Writing a face set into a folder.

A face set is training data, so its files are not recorded as outputs. Other commands treat them as the user's own.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from eigenfaces.storage.files import PathLike, holds, replacing
from eigenfaces.storage.outputs import CSV, FOLDER, PICTURE, claim


def write_set(folder: PathLike, files: Callable[[], Iterable[tuple[str, bytes]]], force: bool = False) -> int:
    """Write each (relative path, content) that `files()` gives into `folder`; return the number of pictures.

    If one of the files already exists with different contents, nothing is written without `force`.
    """
    claim([(folder, FOLDER)])
    if os.path.isdir(folder) and os.listdir(folder):
        changed = [Path(folder, name) for name, content in files() if not holds(Path(folder, name), content)]
        claim([(path, CSV if path.suffix == ".txt" else PICTURE) for path in changed], force=force)
    count = 0
    for name, content in files():
        if not holds(path := Path(folder, name), content):
            with replacing(path) as file:
                file.write(content)
        count += path.suffix in PICTURE.suffixes
    return count
