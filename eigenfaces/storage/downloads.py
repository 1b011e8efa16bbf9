"""Files from the network: fetched once, checked against their SHA-256, and kept in the user's cache folder."""

import hashlib
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from eigenfaces.blocks import report_progress
from eigenfaces.errors import ResourceError
from eigenfaces.storage.files import clear_dead_drafts, replacing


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

    def is_cached(self) -> bool:
        """Whether the file is in the cache, with the right checksum."""
        with suppress(OSError), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        return False

    def fetch(self, patience: float) -> Path:
        """The path of the file, which is downloaded if need be. The server may be silent for `patience` seconds."""
        if not self.is_cached():
            clear_dead_drafts([self.path])
            with replacing(self.path) as file:
                checksum = hashlib.sha256()
                for piece in self._pieces(patience):
                    file.write(piece)
                    checksum.update(piece)
                if checksum.hexdigest() != self.sha256:
                    raise ResourceError(f"{self.name} came with the wrong checksum, and was deleted")
        return self.path

    def _pieces(self, patience: float) -> Iterator[bytes]:
        from http.client import HTTPException

        stage, done, total = f"Downloading {self.name}", 0, 0
        try:
            with _open(self.address, patience) as response:
                total = int(response.headers.get("Content-Length", 0))
                while piece := response.read1(2**16):
                    report_progress(stage, min(done, total), total)
                    done += len(piece)
                    yield piece
            if done < total:
                raise ConnectionError(f"cut off after {done:,} of {total:,} bytes")
        except (OSError, HTTPException, ValueError) as error:
            cause = f"no answer for {patience:g} seconds" if isinstance(error, TimeoutError) else str(error).strip()
            raise ResourceError(f"{self.name} could not be downloaded ({cause})") from error
        finally:
            report_progress(stage, total, total)


def _open(address: str, patience: float) -> Any:
    """The server's response. A thread asks for it, since no time-out covers the look-up of a host's name."""
    import ssl
    from urllib.error import HTTPError, URLError
    from urllib.request import urlopen

    import certifi

    trusted = ssl.create_default_context()
    trusted.load_verify_locations(certifi.where())  # On macOS, Python may come without any certificates.
    response: Future[Any] = Future()

    def ask() -> None:
        try:
            response.set_result(urlopen(address, timeout=patience, context=trusted))
        except HTTPError as error:
            error.close()
            response.set_exception(error)
        except Exception as error:
            response.set_exception(OSError(error.reason) if isinstance(error, URLError) else error)

    threading.Thread(target=ask, daemon=True).start()
    return response.result(patience)
