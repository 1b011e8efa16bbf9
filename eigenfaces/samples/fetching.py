"""Writing a face set as a folder per person: the built-in sample, or a public set that is downloaded."""

import os
import re
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from eigenfaces.arrays import Size
from eigenfaces.blocks import report_progress
from eigenfaces.errors import ResourceError, require_choice
from eigenfaces.images.saving import encode_png
from eigenfaces.samples.synthetic import SAMPLE_SIZE, sample_pictures
from eigenfaces.sources.folding import unpack_faces
from eigenfaces.storage.downloads import Download
from eigenfaces.storage.files import PathLike, holds, replacing
from eigenfaces.storage.outputs import CSV, FOLDER, PICTURE, claim
from eigenfaces.storage.stored import read_arrays

_Files = Iterator[tuple[str, bytes]]  # the relative path and the contents of each file of a set
_SERVER = "https://ndownloader.figshare.com/files"

FILES = {
    "olivetti": Download(
        "olivettifaces.mat", f"{_SERVER}/5976027", "b612fb967f2dc77c9c62d3e1266e0c73d5fca46a4b8906c18e454d41af987794"
    ),
    "lfw": Download(
        "lfw-funneled.tgz", f"{_SERVER}/5976015", "b47c8422c8cded889dc5a13418c4bc2abbda121092b3533a83306f90d900100a"
    ),
    "pairs": Download(
        "pairs.txt", f"{_SERVER}/5976006", "ea42330c62c92989f9d7c03237ed5d591365e89b3e649747777b70e692dc1592"
    ),
}
CREDITS = {
    "sample": "Synthetic people, drawn by eigenfaces. None of them exists.",
    "olivetti": "The Olivetti (ORL) faces, by AT&T Laboratories Cambridge; Samaria and Harter 1994.",
    "lfw": "Labeled Faces in the Wild, funneled; Huang, Ramesh, Berg and Learned-Miller 2007.",
}


def fetch(name: str, folder: PathLike, *, force: bool = False) -> int:
    """Write a face set as a folder per person.

    Parameters
    ----------
    name : {"sample", "olivetti", "lfw"}
        The synthetic people, or a public set, which is downloaded once and cached.
    folder : path
        Where the people's folders go.
    force : bool
        Replace existing files that have the same names but different contents.

    Returns
    -------
    int
        The number of pictures.
    """
    sets = {"sample": _sample, "olivetti": _olivetti, "lfw": _lfw}
    require_choice("The set", name, sets)
    return _write_set(folder, sets[name], force)


def write_sample(
    folder: PathLike, people: int = 40, pictures: int = 10, *, size: Size = SAMPLE_SIZE, seed: int = 0
) -> int:
    """Write the faces of `sample_faces` into `folder`, a folder per person, and return their number."""
    return _write_set(folder, partial(_sample, people, pictures, size, seed))


def _sample(people: int = 40, pictures: int = 10, size: Size = SAMPLE_SIZE, seed: int = 0) -> _Files:
    return ((path, encode_png(pixels)) for _, path, pixels in sample_pictures(people, pictures, size, seed))


def _olivetti() -> _Files:
    faces, _ = unpack_faces(read_arrays(_download(FILES["olivetti"]))["faces"], [(64, 64)])
    for index, face in enumerate(faces):
        yield f"s{index // 10 + 1}/{index % 10 + 1}.png", encode_png(face)


def _lfw() -> _Files:
    pairs, archive = _download(FILES["pairs"]), _download(FILES["lfw"])
    with archive.open("rb") as packed, tarfile.open(fileobj=packed, mode="r|gz") as members:
        for member in members:
            report_progress("Unpacking", packed.tell(), archive.stat().st_size + 1)
            # Only regular files with simple names are unpacked, so nothing can be written outside the folder.
            parts = PurePosixPath(member.name).parts[1:]
            safe = len(parts) == 2 and all(re.fullmatch(r"\w[\w.'-]*", part) for part in parts)
            if safe and member.isfile() and member.name.endswith(".jpg") and (picture := members.extractfile(member)):
                yield "/".join(parts), picture.read()
    report_progress("Unpacking", 1, 1)
    yield "pairs.txt", pairs.read_bytes()


def _download(wanted: Download) -> Path:
    try:
        return wanted.fetch()
    except ResourceError as error:
        raise ResourceError(
            f"{error}. Check the network connection and try again, or save {wanted.address} as {wanted.path}. "
            "`eigenfaces fetch sample` works offline."
        ) from error


def _write_set(folder: PathLike, files: Callable[[], _Files], force: bool = False) -> int:
    """Write the `files()` into `folder`, and return the number of pictures.

    If a file already exists with different contents, nothing is written without `force`. A face set is training data,
    so its files are not recorded as outputs. Other commands treat them as the user's own files.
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
