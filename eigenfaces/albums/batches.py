"""A table of answers that is kept up from run to run.

A hidden journal beside the table has each picture's rows, and what its file was like. Rows go there first, so after a
kill the table is still the start of what the journal says, and is known to be ours.
"""

import json
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from eigenfaces.albums.copies import digest_of
from eigenfaces.errors import DataError
from eigenfaces.images.reading import FaceSource
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import FIELDS, Answer
from eigenfaces.sources.entries import Entry, Listing
from eigenfaces.storage.delimited import csv_line
from eigenfaces.storage.files import PathLike, locked, replacing
from eigenfaces.storage.outputs import CSV, claim
from eigenfaces.storage.receipts import replacing_with_receipt


class Batch:
    """The table at `path` for the pictures in `listing`, by the model at `model_path` with these `options`.

    `pending` lists the pictures that it has no answer for. `force` replaces a table that is not as we wrote it.
    """

    def __init__(
        self, path: PathLike, listing: Listing, model_path: PathLike, options: dict[str, Any], force: bool = False
    ) -> None:
        if missing := [each.path for each in listing.entries if each.fault] or [
            each for each in listing.asked if not os.path.exists(each)
        ]:
            raise DataError(f"{missing[0]} cannot be read, so {path} stays as it is. Check the path.")
        self._path, self._journal = Path(path), Path(path).with_name(f".{Path(path).name}.journal")
        with zipfile.ZipFile(model_path) as model:  # Its checksums tell one model from another without reading it.
            checksums = [each.CRC for each in model.infolist()]
        self._job = repr((checksums, FIELDS, sorted(options.items()), import_module("eigenfaces").__version__))
        earlier = self._read_journal()
        written = "".join(rows for _, rows in earlier).encode(errors="backslashreplace")
        is_ours = self._path.is_file() and written.startswith(self._path.read_bytes())
        claim([(path, CSV)], [model_path, *listing.inputs()], force=force or is_ours)
        known = dict(earlier) if earlier and earlier[0][0] == self._job else {}
        self._keys = list(map(_key_of, listing.entries))
        self._rows = {self._job: csv_line(FIELDS)} | {key: known[key] for key in self._keys if key in known}
        waiting = [(key, entry) for key, entry in zip(self._keys, listing.entries, strict=True) if key not in known]
        self._waiting, self.pending = iter(key for key, _ in waiting), replace(listing, entries=[e for _, e in waiting])
        self._failed: set[str] = set()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Within the block, `add` the answers for the `pending` pictures in turn. Other writers of the table wait."""
        self._rewrite()
        with locked(self._path), self._journal.open("ab", 0) as self._notes, self._path.open("ab", 0) as self._table:
            yield
        self._rewrite()

    def add(self, answers: Sequence[Answer]) -> None:
        """Write the `answers` for the next of the `pending` pictures."""
        key, rows = next(self._waiting), "".join(csv_line(getattr(each, name) for name in FIELDS) for each in answers)
        self._rows[key] = rows
        if answers[0].status == "error":  # It may only have been half copied, so it is tried again next time.
            self._failed.add(key)
        self._notes.write(self._line(key))
        self._table.write(rows.encode(errors="backslashreplace"))

    def _rewrite(self) -> None:
        keys = [self._job, *(key for key in self._keys if key in self._rows)]
        with replacing_with_receipt(self._path) as file:
            file.write("".join(map(self._rows.__getitem__, keys)).encode(errors="backslashreplace"))
        with replacing(self._journal) as file:
            file.writelines(map(self._line, keys))

    def _line(self, key: str) -> bytes:
        return f"{json.dumps(['' if key in self._failed else key, self._rows[key]])}\n".encode()

    def _read_journal(self) -> list[tuple[str, str]]:
        lines = []
        with suppress(OSError, ValueError, TypeError), self._journal.open("rb") as file:  # The last may be cut off.
            for key, rows in map(json.loads, file):
                lines.append((str(key), str(rows)))
        return lines


def identify_into(
    model_path: PathLike, pictures: FaceSource, output: PathLike, *, force: bool = False, **options: Any
) -> list[Answer]:
    """Bring the CSV table `output` up to date for the `pictures`, by the model at `model_path`.

    Returns the answers for those that are new or changed. The `options` are those of `FaceModel.identify`, and `force`
    replaces a table that is not as we wrote it.
    """
    every: list[Answer] = []
    with FaceModel.open(model_path) as model:
        listing = model.listing(pictures, encoding=options.get("encoding"), stored_size=options.get("stored_size"))
        batch = Batch(output, listing, model_path, options, force)
        results = model.identify_each(batch.pending, **options)
        with batch.writing():
            for answers in results:
                batch.add(answers)
                every += answers
    return every


def _key_of(entry: Entry) -> str:
    """What changes whenever the picture in `entry` does. For a file, its size and date save reading it."""
    if isinstance(entry.picture, str):
        with suppress(OSError):
            status = os.stat(entry.picture)
            return repr((entry.path, entry.box, status.st_size, status.st_mtime_ns))
    return repr((entry.path, entry.box, digest_of(entry)))
