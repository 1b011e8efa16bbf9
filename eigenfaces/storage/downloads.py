"""Public files that are downloaded once, checked against their SHA-256, and kept in the user's cache folder."""

import os
from pathlib import Path
from typing import NamedTuple

from eigenfaces.blocks import report_progress
from eigenfaces.errors import ResourceError
from eigenfaces.storage.files import delete_stale_temporaries, replacing
from eigenfaces.storage.outputs import file_digest

HUGGING_FACE = "https://huggingface.co"


class Download(NamedTuple):
    """A public file: its name in the cache, its address, and its checksum."""

    name: str
    url: str
    sha256: str

    @property
    def path(self) -> Path:
        """Where the file is kept. A copy that the user saved there is used too."""
        from platformdirs import user_cache_dir

        return Path(os.environ.get("EIGENFACES_CACHE") or user_cache_dir("eigenfaces"), self.name)

    @property
    def address(self) -> str:
        """Where to get the file: from the folder at EIGENFACES_MIRROR, from the hub at HF_ENDPOINT, or from `url`."""
        if mirror := os.environ.get("EIGENFACES_MIRROR"):
            return f"{mirror.rstrip('/')}/{self.url.rpartition('/')[2]}"
        if (hub := os.environ.get("HF_ENDPOINT")) and self.url.startswith(f"{HUGGING_FACE}/"):
            return hub.rstrip("/") + self.url.removeprefix(HUGGING_FACE)
        return self.url

    def is_cached(self) -> bool:
        """Whether the file is in the cache, with the right checksum."""
        return file_digest(self.path) == self.sha256

    def fetch(self) -> Path:
        """The path of the file, which is downloaded unless it is in the cache. A failed download leaves no file."""
        if self.is_cached():
            return self.path
        from eigenfaces.storage.transfer import TransferError, transfer

        stage, size = f"Downloading {self.name}", 0

        def progress(done: int, total: int) -> None:
            nonlocal size
            size = total
            report_progress(stage, min(done, total), total)

        delete_stale_temporaries([self.path])
        try:
            with replacing(self.path) as file:
                transfer(self.address, file, self.sha256, progress)
        except TransferError as error:
            raise ResourceError(f"{self.name} could not be downloaded ({error})") from error
        finally:
            report_progress(stage, size, size)
        return self.path
