"""Files from the network: fetched once, checked against their SHA-256, and kept in the user's cache folder."""

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eigenfaces.blocks import report_progress
from eigenfaces.errors import ResourceError
from eigenfaces.storage.files import require_writable


class Download(NamedTuple):
    """A public file: its name in the cache, its address, and its checksum."""

    name: str
    url: str
    sha256: str

    @property
    def path(self) -> Path:
        """Where the file is kept. One that was put there by hand is used too."""
        from platformdirs import user_cache_dir

        return Path(os.environ.get("EIGENFACES_CACHE") or user_cache_dir("eigenfaces"), self.name)

    @property
    def address(self) -> str:
        """The `url`, or the same last part of it on the server that EIGENFACES_MIRROR names."""
        mirror = os.environ.get("EIGENFACES_MIRROR")
        return f"{mirror.rstrip('/')}/{self.url.rpartition('/')[2]}" if mirror else self.url

    def cached(self) -> bytes | None:
        """The content of a small file, if it is in the cache with the right checksum."""
        with suppress(OSError):
            if hashlib.sha256(content := self.path.read_bytes()).hexdigest() == self.sha256:
                return content
        return None

    def fetch(self, timeout: float) -> Path:
        """The path of the file, which is downloaded if need be. The server may be silent for `timeout` seconds."""
        import pooch

        require_writable(self.path.parent)
        downloader = pooch.HTTPDownloader(
            progressbar=_Bar(f"Downloading {self.name}"), chunk_size=2**16, timeout=timeout
        )
        pooch.get_logger().addFilter(quiet := logging.Filter("nobody"))  # It announces each download; we show a bar.
        try:
            return Path(
                pooch.retrieve(
                    self.address, f"sha256:{self.sha256}", self.name, self.path.parent, downloader=downloader
                )
            )
        except OSError as error:
            raise ResourceError(f"{self.name} could not be downloaded ({type(error).__name__})") from error
        except ValueError as error:
            raise ResourceError(f"{self.name} came with the wrong checksum, and was deleted") from error
        finally:
            pooch.get_logger().removeFilter(quiet)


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
