"""A table of answers that is kept up to date from run to run.

The table is worked out afresh on every run, and replaced in one step. The slow part, looking at the pictures, is saved
by an index beside the table. That is also how a run resumes after a crash.
"""

import csv
import hashlib
import io
import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from eigenfaces.errors import DataError, counted, listed, warn
from eigenfaces.images.index import Index, absent_folder, tidying_afterwards
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import FIELDS, Answer, for_main_face
from eigenfaces.sources.entries import Entry, Listing
from eigenfaces.sources.manifests import FILE_FIELDS, with_file_fields
from eigenfaces.storage.delimited import csv_line, unescaped
from eigenfaces.storage.files import PathLike, locked
from eigenfaces.storage.outputs import CSV, claim, noticing_edits, writing_output
from eigenfaces.storage.paths import is_inside, widest_mode

_COLUMNS = (*FIELDS, *FILE_FIELDS)


class Batch:
    """The table at `path` for the pictures in `listing`. It must not replace them, or the model at `model_path`.

    `force` allows replacing a table that was edited, or dropping the rows of a source that has become empty.
    `also` describes the other outputs of the run. If it differs from the last run's, every picture counts as changed.
    """

    def __init__(
        self, path: PathLike, listing: Listing, model_path: PathLike, force: bool = False, also: str = ""
    ) -> None:
        if missing := [each.path for each in listing.entries if each.fault] or [
            each for each in listing.asked if not os.path.exists(each)
        ]:
            raise DataError(f"{missing[0]} cannot be read, so {path} was not changed. Check the path.")
        claim([(path, CSV)], [model_path, *listing.inputs()], force=True)  # `update` checks whose file it is.
        self._path, self._listing, self._force, self._also = Path(path), listing, force, also
        self._journal = self._path.with_name(f".{self._path.name}.journal")  # what releases before 0.4 kept
        self._table = io.BytesIO()
        self._earlier_lines: set[bytes] = set()
        self.pictures_read = self.pictures_with_more_faces = 0

    def update(
        self, model: FaceModel, options: dict[str, Any], each: Callable[[Entry, list[Answer], bool], object]
    ) -> None:
        """Write the table that the `model` gives with the `options` of `identify`. Other writers of it wait.

        `each` is called with every entry, its answers, and whether the picture or its rows have changed.
        """
        model.identify(Listing(), **options | {"index": None})  # A wrong option must fail before anything is written.
        place = self._path.with_suffix(".index.sqlite") if options.get("index") is None else options["index"]
        with locked(self._path), noticing_edits(), tidying_afterwards():
            earlier, ours = self._claim(place)
            absent = {} if self._force else self._rows_to_keep(earlier)
            index, entries = Index.at(place), self._listing.entries
            if self._also in ours.values() or not self._also:
                self._earlier_lines = set(earlier.splitlines())
            del earlier
            index = replace(index, absent=frozenset(os.path.abspath(str(entry.picture)) for entry in absent))
            # Every face is identified, so that a row for the main face can say who else is there.
            wanted = replace(self._listing, entries=[*entries, *absent])
            settings: dict[str, Any] = options | {"index": index, "all_faces": True}
            results = model.identify_each(wanted, **settings)
            self._table.write(_line(_COLUMNS))
            for number, (entry, found) in enumerate(zip(wanted.entries, results, strict=True)):
                answers = found if options.get("all_faces") or options.get("xmp") else for_main_face(found)
                self.pictures_with_more_faces += len(answers) < len(found)
                if number < len(entries):
                    self.pictures_read += answers[0].was_read
                    each(entry, answers, self.add(answers))
                else:
                    self._add_absent(answers, absent[entry])
            # The index learns of the new table first. Whichever of the two a crash leaves is then known to be ours.
            index.note_outputs(self._path, ours | {_digest(self._table.getvalue()): self._also})
            # The table says who is in the pictures, so it is as private as they are.
            with writing_output(self._path, widest=widest_mode(self._listing.inputs(), self._path)) as file:
                file.write(self._table.getbuffer())
            self._journal.unlink(missing_ok=True)
        if self.pictures_with_more_faces:
            warn(
                f"{self._path} lists only the main face of {counted(self.pictures_with_more_faces, 'picture')} with "
                "several faces. The `note` column says who else is there. To give every face a row, use --all-faces."
            )

    def add(self, answers: Sequence[Answer]) -> bool:
        """Add the rows for one picture's `answers`. Returns whether the picture or its rows have changed."""
        file = with_file_fields({"path": answers[0].path, "face": answers[0].face})
        ending = [file[name] for name in FILE_FIELDS]
        lines = [_line([*map(vars(answer).get, FIELDS), *ending]) for answer in answers]
        self._table.writelines(lines)
        return answers[0].was_read or not self._earlier_lines.issuperset(line[:-1] for line in lines)

    def _add_absent(self, answers: Sequence[Answer], earlier: list[dict[str, str]]) -> None:
        """Add the rows of a picture on an absent disk. If the index does not hold it, its `earlier` rows stay."""
        file = {name: earlier[0].get(name) for name in FILE_FIELDS}
        rows = earlier if answers[0].status == "error" else [vars(answer) | file for answer in answers]
        self._table.writelines(_line([row.get(name) for name in _COLUMNS]) for row in rows)

    def _claim(self, index: PathLike | Index) -> tuple[bytes, dict[str, str]]:
        """Check that the table may be replaced. Returns it, and what the `index` has noted about it."""
        table = self._path.read_bytes() if self._path.is_file() else b""
        noted = Index.at(index).outputs(self._path) if isinstance(index, Index) or os.path.isfile(index) else {}
        ours = {digest: noted[digest]} if (digest := _digest(table)) in noted else {}
        is_ours = bool(ours)
        with suppress(OSError, ValueError, TypeError):  # A killed run of an old release left the start of its journal.
            rows = (json.loads(line)[1] for line in self._journal.read_bytes().split(b"\n")[:-1])
            is_ours |= "".join(rows).encode(errors="backslashreplace").startswith(table)
        claim([(self._path, CSV)], force=self._force or is_ours)
        return table, ours

    def _rows_to_keep(self, table: bytes) -> dict[Entry, list[dict[str, str]]]:
        """The rows of the earlier `table` for pictures in a subfolder that is now empty or cannot be opened."""
        listing, gone = self._listing, defaultdict(list)
        present = {entry.path for entry in listing.entries}
        lines = csv.reader(io.TextIOWrapper(io.BytesIO(table), "utf-8", "replace", newline=""))
        headings = next(lines, [])
        with suppress(csv.Error):  # One of our other outputs may have been there.
            for cells in lines if headings[:1] == ["path"] else ():
                if cells and (path := unescaped(cells[0])) not in present:
                    row = dict(zip(headings, cells, strict=False))
                    gone[Entry(path, None, row.get("full_path") or path)].append(row)
        # A source that has suddenly become empty is more likely an absent disk than a deleted library.
        for source in listing.empty:
            if count := sum(not listing.entries or is_inside(str(entry.picture), source) for entry in gone):
                raise DataError(
                    f"No pictures were found in {'standard input' if source == '-' else source}, but {self._path} "
                    f"lists {counted(count, 'picture')} from an earlier run, so it was not changed. "
                    "Check that the disk is connected. If the pictures are really gone, use --force."
                )

        @cache
        def absent_subfolder(folder: str) -> str:
            left = absent_folder(folder)
            return str(left) if left and any(is_inside(left.parent, source) for source in listing.asked) else ""

        kept = {entry: folder for entry in gone if (folder := absent_subfolder(os.path.dirname(str(entry.picture))))}
        if kept:
            warn(
                f"Kept the rows of {counted(len(kept), 'picture')} in {listed(sorted(set(kept.values())), 3)}, "
                "which is empty or cannot be opened, as when a disk is not connected. "
                "If the pictures are really gone, --force drops their rows."
            )
        return {entry: gone[entry] for entry in kept}


def identify_into(
    model_path: PathLike, pictures: FaceSource, output: PathLike, *, force: bool = False, **options: Any
) -> list[Answer]:
    """Bring the CSV table `output` up to date for the `pictures`, using the model at `model_path`.

    Returns the answers for the pictures that are new or changed, or whose rows are. The `options` are those of
    `FaceModel.identify`. Unless they name an `index`, one is kept beside the table: `a.index.sqlite` for `a.csv`.
    `force` allows replacing a table that was edited, or dropping the rows of a source that has become empty.
    """
    changed: list[Answer] = []
    with FaceModel.open(model_path) as model:
        listing = model.listing(pictures, keep_going=True, **Reading.among(options))
        batch = Batch(output, listing, model_path, force)
        batch.update(model, options, lambda _, answers, has_changed: changed.extend(answers if has_changed else ()))
    return changed


def _line(cells: Sequence[object]) -> bytes:
    return csv_line(cells).encode(errors="backslashreplace")


def _digest(table: bytes) -> str:
    return hashlib.sha256(table).hexdigest()
