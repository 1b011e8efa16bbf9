"""Public face sets: downloaded, checked, and written as a folder per person."""

import os
import re
import tarfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from eigenfaces.arrayfiles import read_arrays
from eigenfaces.blocks import report_progress
from eigenfaces.errors import DataError, ResourceError, require_choice
from eigenfaces.files import PathLike, replacing, require_writable
from eigenfaces.images.packed import unpack_faces
from eigenfaces.images.saving import save_picture
from eigenfaces.samples.synthetic import write_sample

MIRROR = "https://ndownloader.figshare.com/files/"


class Download(NamedTuple):
    name: str
    number: str
    sha256: str


FILES = {
    "olivetti": Download(
        "olivettifaces.mat", "5976027", "b612fb967f2dc77c9c62d3e1266e0c73d5fca46a4b8906c18e454d41af987794"
    ),
    "lfw": Download("lfw-funneled.tgz", "5976015", "b47c8422c8cded889dc5a13418c4bc2abbda121092b3533a83306f90d900100a"),
    "pairs": Download("pairs.txt", "5976006", "ea42330c62c92989f9d7c03237ed5d591365e89b3e649747777b70e692dc1592"),
}
CREDITS = {
    "sample": "Synthetic people, drawn by eigenfaces. None of them exists.",
    "olivetti": "The Olivetti (ORL) faces, by AT&T Laboratories Cambridge; Samaria and Harter 1994.",
    "lfw": "Labeled Faces in the Wild, funneled; Huang, Ramesh, Berg and Learned-Miller 2007.",
}


def fetch(name: str, folder: PathLike) -> int:
    """Write "sample", "olivetti" or "lfw" into `folder`, and return the number of pictures."""
    writers: dict[str, Callable[[PathLike], int]] = {"sample": write_sample, "olivetti": _olivetti, "lfw": _lfw}
    require_choice("The set", name, writers)
    require_writable(folder)
    return writers[name](folder)


def _olivetti(folder: PathLike) -> int:
    faces = unpack_faces(read_arrays(_download(FILES["olivetti"]))["faces"], (64, 64), None)
    for index, face in enumerate(faces):
        save_picture(face, Path(folder, f"s{index // 10 + 1}", f"{index % 10 + 1}.png"))
    return len(faces)


def _lfw(folder: PathLike) -> int:
    pairs, archive = _download(FILES["pairs"]), _download(FILES["lfw"])
    count = 0
    with archive.open("rb") as packed, tarfile.open(fileobj=packed, mode="r|gz") as members:
        for member in members:
            report_progress("Unpacking", packed.tell(), archive.stat().st_size + 1)
            # Only plain files, under names that we build from plain parts, so nothing can land outside.
            parts = PurePosixPath(member.name).parts[1:]
            safe = len(parts) == 2 and all(re.fullmatch(r"\w[\w.'-]*", part) for part in parts)
            if safe and member.isfile() and member.name.endswith(".jpg") and (picture := members.extractfile(member)):
                with replacing(Path(folder, *parts)) as file:
                    file.write(picture.read())
                count += 1
    report_progress("Unpacking", 1, 1)
    with replacing(Path(folder, "pairs.txt")) as file:
        file.write(pairs.read_bytes())
    return count


def _download(wanted: Download) -> Path:
    """The file in the cache, fetched if it is missing or its checksum is wrong."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    url = f"{os.environ.get('EIGENFACES_MIRROR', MIRROR).rstrip('/')}/{wanted.number}"
    cache = Path(os.environ.get("EIGENFACES_CACHE") or pooch.os_cache("eigenfaces"))
    require_writable(cache)
    downloader = pooch.HTTPDownloader(progressbar=_Bar(f"Downloading {wanted.name}"), chunk_size=2**16, timeout=15)
    try:
        return Path(pooch.retrieve(url, f"sha256:{wanted.sha256}", wanted.name, cache, downloader=downloader))
    except OSError as error:
        raise ResourceError(
            f"{wanted.name} could not be downloaded from {url} ({type(error).__name__}). "
            "Check the network connection; `eigenfaces fetch sample` works offline."
        ) from error
    except ValueError as error:
        raise DataError(
            f"{wanted.name} from {url} has the wrong checksum, and was deleted. Try again later."
        ) from error


class _Bar:
    """The part of tqdm's interface that pooch uses, passed on to our own progress."""

    def __init__(self, stage: str) -> None:
        self.stage, self.total, self.done = stage, 0, 0

    def update(self, count: int) -> None:
        self.done += count
        report_progress(self.stage, min(self.done, self.total), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        report_progress(self.stage, self.total, self.total)
