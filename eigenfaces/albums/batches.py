"""A table of answers that is kept up to date from run to run.

A hidden journal beside the table holds each picture's rows, with the size and date of its file. Rows are written to the
journal first. So after a crash or a full disk the table is still the start of what the journal says, which shows that
nobody has edited it.
"""

import csv
import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from eigenfaces.albums.copies import digest_of
from eigenfaces.errors import DataError, counted, listed, warn
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import FIELDS, Answer
from eigenfaces.sources.entries import Entry, Listing
from eigenfaces.sources.manifests import FILE_FIELDS, with_file_fields
from eigenfaces.storage.delimited import csv_line
from eigenfaces.storage.files import PathLike, cannot_write, holds, locked, replacing
from eigenfaces.storage.outputs import CSV, claim, edited_meanwhile, writing_output
from eigenfaces.storage.paths import is_inside, nearest_existing, version_of, widest_mode

_COLUMNS = (*FIELDS, *FILE_FIELDS)


class Batch:
    """The table at `path` for the pictures in `listing`, as the model at `model_path` answers with these `options`.

    `force` allows replacing a table that was edited, or dropping the rows of a source that has become empty.
    """

    def __init__(
        self, path: PathLike, listing: Listing, model_path: PathLike, options: dict[str, Any], force: bool = False
    ) -> None:
        if missing := [each.path for each in listing.entries if each.fault] or [
            each for each in listing.asked if not os.path.exists(each)
        ]:
            raise DataError(f"{missing[0]} cannot be read, so {path} was not changed. Check the path.")
        claim([(path, CSV)], [model_path, *listing.inputs()], force=True)  # `updating` checks whose file it is.
        self._path, self._journal = Path(path), Path(path).with_name(f".{Path(path).name}.journal")
        self._listing, self._force = listing, force
        with zipfile.ZipFile(model_path) as model:  # Its checksums tell one model from another without reading it.
            checksums = [each.CRC for each in model.infolist()]
        self._job = repr((checksums, _COLUMNS, sorted(options.items()), import_module("eigenfaces").__version__))
        self._widest = widest_mode(listing.inputs(), path)  # The table says who is in the pictures.
        self._failed: set[str] = set()
        self._version, self._was_edited = version_of(path), False

    @contextmanager
    def updating(self) -> Iterator[Listing]:
        """Give the pictures that have no answer yet. Within the block, `add` their answers in that order.

        Other commands that write this table wait until the block ends.
        """
        with locked(self._path):
            pending = self._plan()
            self._rewrite()
            yield pending
            if self._was_edited or not holds(self._path, bytes(self._table)):
                raise edited_meanwhile(self._path)
            self._rewrite()  # The new rows were added at the end; this puts them in order.

    def add(self, answers: Sequence[Answer]) -> None:
        """Write the `answers` for the next picture."""
        key, records = next(self._waiting), (with_file_fields(vars(answer)) for answer in answers)
        self._rows[key] = "".join(csv_line(record[name] for name in _COLUMNS) for record in records)
        if answers[0].status == "error":  # The file may have been only half copied, so it is tried again next time.
            self._failed.add(key)
        self._append(self._journal, self._line(key))
        self._was_edited |= version_of(self._path) != self._version
        if not self._was_edited:
            self._append(self._path, rows := _encoded(self._rows[key]))
            self._table += rows
            self._version = version_of(self._path)

    def _plan(self) -> Listing:
        """Check that the table may be replaced, keep the rows that still hold, and return the other pictures."""
        listing, earlier = self._listing, self._read_journal()
        self._table = bytearray(self._path.read_bytes() if self._path.is_file() else b"")
        self._is_ours = _encoded("".join(rows for _, rows in earlier)).startswith(self._table) or any(
            key == _table_key(self._table) for key, _ in earlier[-1:]
        )
        claim([(self._path, CSV)], force=self._force or self._is_ours)
        known = dict(earlier) if earlier and earlier[0][0] == self._job else {}
        self._keys = list(map(_key_of, listing.entries))
        if not self._force:
            self._refuse_emptied_sources()
            self._keys += self._on_absent_disks(known)
        self._rows = {self._job: csv_line(_COLUMNS)} | {key: known[key] for key in self._keys if key in known}
        waiting = [(key, entry) for key, entry in zip(self._keys, listing.entries, strict=False) if key not in known]
        self._waiting = iter(key for key, _ in waiting)
        return replace(listing, entries=[entry for _, entry in waiting])

    def _refuse_emptied_sources(self) -> None:
        """A source that has suddenly become empty is more likely an absent disk than a deleted library."""
        for source in self._listing.empty:
            rows = csv.DictReader(io.StringIO(self._table.decode(errors="replace"), newline=""))
            paths = {row.get("full_path") or row["path"] for row in rows if row.get("path")}
            if self._listing.entries:  # Only the rows from this source matter.
                paths = {path for path in paths if is_inside(path, source)}
            if paths:
                raise DataError(
                    f"No pictures were found in {'standard input' if source == '-' else source}, but {self._path} "
                    f"lists {counted(len(paths), 'picture')} from an earlier run, so it was not changed. "
                    "Check that the disk is connected. If the pictures are really gone, use --force."
                )

    def _on_absent_disks(self, known: dict[str, str]) -> list[str]:
        """The keys of `known` pictures that were in a subfolder which is now empty or cannot be opened."""
        present, absent_folder, absent = {*self._keys, self._job, ""}, cache(_absent_folder), {}
        for key in (key for key, rows in known.items() if rows and key not in present):
            folder = absent_folder(os.path.dirname(json.loads(key)[0]))
            if folder and any(is_inside(folder.parent, source) for source in self._listing.asked):
                absent[key] = str(folder)
        if absent:
            warn(
                f"Kept the rows of {counted(len(absent), 'picture')} in {listed(sorted(set(absent.values())), 3)}, "
                "which is empty or cannot be opened, as when a disk is not connected. "
                "If the pictures are really gone, delete that folder."
            )
        return list(absent)

    def _rewrite(self) -> None:
        keys = [self._job, *(key for key in self._keys if key in self._rows)]
        with replacing(self._journal, widest=self._widest) as file:
            file.writelines(map(self._line, keys))
            if self._is_ours:  # If the next step fails, this shows that the old table is still ours.
                file.write(f"{json.dumps([_table_key(self._table), ''])}\n".encode())
        self._table = bytearray(_encoded("".join(self._rows[key] for key in keys)))
        with writing_output(self._path, widest=self._widest) as file:
            file.write(self._table)
        self._is_ours, self._version = True, version_of(self._path)

    def _append(self, path: Path, content: bytes) -> None:
        try:
            with path.open("ab") as file:
                file.write(content)
        except OSError as error:
            raise cannot_write(self._path, error) from error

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
    """Bring the CSV table `output` up to date for the `pictures`, using the model at `model_path`.

    Returns the answers for the pictures that are new or changed. The `options` are those of `FaceModel.identify`.
    `force` allows replacing a table that was edited, or dropping the rows of a source that has become empty.
    """
    every: list[Answer] = []
    with FaceModel.open(model_path) as model:
        listing = model.listing(pictures, keep_going=True, **Reading.among(options))
        batch = Batch(output, listing, model_path, options, force)
        model.identify(Listing(), **options)  # A wrong option must fail before the table is touched.
        with batch.updating() as pending:
            for answers in model.identify_each(pending, **options):
                batch.add(answers)
                every += answers
    return every


def _key_of(entry: Entry) -> str:
    """A text that changes whenever the picture in `entry` does. For a file, its size and date save reading it."""
    if isinstance(entry.picture, str):
        with suppress(OSError):
            status = os.stat(entry.picture)
            return json.dumps([entry.path, entry.box, status.st_size, status.st_mtime_ns])
    return json.dumps([entry.path, entry.box, digest_of(entry)])


def _table_key(table: bytearray) -> str:
    return hashlib.sha256(table).hexdigest()


def _encoded(rows: str) -> bytes:
    return rows.encode(errors="backslashreplace")


def _absent_folder(folder: str) -> Path | None:
    """What is left of `folder` if that looks like an absent disk: an empty mount point, or a link to nowhere."""
    place = nearest_existing(folder)
    try:
        return None if place.is_file() or any(place.iterdir()) else place
    except OSError:
        return place
