"""What a command may write, and the records that tell our outputs from the user's own files.

Each folder that we write into has a hidden file with a record of every output and its SHA-256. A file counts as ours
while its bytes match a record. Once somebody has changed it, it is theirs, and `claim` refuses to replace it.
"""

import hashlib
import json
import mimetypes
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, TypeAlias

from eigenfaces.errors import OptionError, OutputError
from eigenfaces.storage.files import (
    PathLike,
    delete_stale_temporaries,
    is_model,
    replacing,
    require_replaceable,
    require_writable,
)
from eigenfaces.storage.paths import OPEN_TO_ALL, identity, location, name_key, version_of

# Formats that our users have, and that Python's own table of suffixes lacks.
_MORE_SUFFIXES = ".docx .xlsx .pptx .odt .ods .odp .rtf .md .ipynb .yaml .yml .toml .npy .npz .mat .pkl .pickle .webp"

RECORDS_FILE = ".eigenfaces"

Kind: TypeAlias = Literal["result", "crop", "copy"]
"""A result can be computed again. A crop is a face as a model saw it. A copy is all or part of a user's picture."""

# The version that each output had when the running command checked it. See `noticing_edits`.
_checked_versions: ContextVar[dict[str, object] | None] = ContextVar("checked_versions", default=None)


class Format(NamedTuple):
    """A kind of output, and the suffixes that suit it.

    If the suffix selects the file format, the name must have one of them. Otherwise any name is allowed, such as
    `people.model`, unless its suffix belongs to a different format.
    """

    name: str
    suffixes: tuple[str, ...]
    needs_suffix: bool = False

    def check(self, path: PathLike) -> str:
        """The suffix of `path` in lower case. Raises `OptionError` unless it suits this format."""
        suffix = Path(path).suffix.lower()
        if suffix in self.suffixes or not (self.needs_suffix or suffix in _known_suffixes()):
            return suffix
        advice = f"must end in {' or '.join(self.suffixes)}" if self.suffixes else f"must not end in {suffix}"
        raise OptionError(f"{path} is to be {self.name}, so its name {advice}.")


FOLDER = Format("a folder", ())
MODEL = Format("a model", (".npz",))
INDEX = Format("an index", (".sqlite", ".db"))
PAGE = Format("a web page", (".html", ".htm"))
CSV = Format("a CSV table", (".csv", ".txt"))
NUMBERS = Format("a table of numbers", (".csv", ".txt", ".npy"))
COORDINATES = Format("a table of coordinates", (".csv", ".npz"), needs_suffix=True)
FIGURE = Format("a figure", (".png", ".svg", ".pdf"), needs_suffix=True)
PICTURE = Format("a picture", (".png", ".gif", ".jpg", ".jpeg", ".pgm", ".tif", ".tiff", ".bmp"), needs_suffix=True)
CROP = Format("a cropped face", (".png",), needs_suffix=True)


class OutputRecord(NamedTuple):
    """The record of one file that we wrote. It is stored as a line of JSON, with the fields in this order."""

    name: str  # its path below the folder
    kind: Kind
    digest: str
    size: int
    modified: int  # nanoseconds
    original: str = ""  # for a copy or a crop, the path of the picture that it was made from
    original_digest: str = ""


class OutputRecords:
    """The records in one `folder`. They may also cover files in its subfolders."""

    def __init__(self, folder: PathLike) -> None:
        self.folder, self.all = Path(folder), _read_records(Path(folder))
        self._by_name = {each.name: each for each in self.all}
        self._by_digest = {each.digest: each for each in self.all}
        self._sizes = {each.size for each in self.all}

    def of(self, name: str, trusting_dates: bool = False) -> OutputRecord | None:
        """The record that matches the present content of the file `name`, or None if it is not ours.

        `trusting_dates` skips reading a file whose size and date are unchanged. Never use it before deleting a file.
        """
        path, expected = self.folder / name, self._by_name.get(name)
        with suppress(OSError):
            status = path.stat()
            size_and_date = status.st_size, status.st_mtime_ns
            if trusting_dates and expected and size_and_date == (expected.size, expected.modified):
                return expected
            if status.st_size in self._sizes and (digest := file_digest(path)):
                return expected if expected and expected.digest == digest else self._by_digest.get(digest)
        return None

    def is_in_place(self, record: OutputRecord, name: str) -> bool:
        """Whether the file called `name` is where `record` says, and has not been moved or copied."""
        return record.name == name or location(self.folder / record.name) == location(self.folder / name)


def claim(
    outputs: Iterable[tuple[PathLike | None, Format]], inputs: Iterable[PathLike | None] = (), *, force: bool = False
) -> None:
    """Check that the `outputs` can be written without harming anything, before the work starts.

    Parameters
    ----------
    outputs : pairs of a path and its `Format`
        Every file and folder that may be written. A path of None is an output that was not asked for.
    inputs : paths
        The files and folders that are read. They are never replaced.
    force : bool
        Also replace files that we did not write, or that were edited since.
    """
    wanted = [(path, kind) for path, kind in outputs if path is not None]
    if not all(os.fspath(path).strip() for path, _ in wanted):
        raise OptionError("The name of an output is empty. Give a name, or . for the current folder.")
    _refuse_same_path(wanted)
    _refuse_inputs([path for path, _ in wanted], inputs)
    records_in = cache(OutputRecords)
    for path, kind in wanted:
        if kind is not FOLDER:
            require_replaceable(path, by_a_model=kind is MODEL)
            kind.check(path)
            if not force and (cause := _why_it_must_stay(path, kind, records_in)):
                raise OutputError(
                    f"{path} {cause}, so nothing was written. To keep it, move it or choose another output. "
                    "With --force, it would be replaced."
                )
        elif not os.path.isdir(path):
            kind.check(path)
    for folder in {path if kind is FOLDER else Path(path).parent for path, kind in wanted}:
        require_writable(folder)
    files = [path for path, kind in wanted if kind is not FOLDER]
    delete_stale_temporaries(files)
    if (versions := _checked_versions.get()) is not None:
        versions.update({os.path.abspath(path): version_of(path) for path in files})


def _why_it_must_stay(path: PathLike, kind: Format, records_in: Callable[[Path], OutputRecords]) -> str:
    """What the user would lose if an output of this `kind` were written at `path`, or "" if nothing.

    A copy or a crop may be all that is left of its picture. Models and crops are allowed here because the code that
    writes them makes its own check.
    """
    if not os.path.isfile(path) or not os.path.getsize(path) or is_model(path):
        return ""
    places = dict.fromkeys([Path(os.path.realpath(path)), Path(os.path.abspath(path))])
    names = [(records_in(home), place.relative_to(home).as_posix()) for place in places for home in place.parents]
    if kinds := {record.kind for records, name in names if (record := records.of(name))}:
        is_replaceable = "result" in kinds or ("crop" in kinds and kind is CROP)
        return "" if is_replaceable else "may be the only copy of a picture"
    if any(record.name == name for records, name in names for record in records.all):
        return "has been edited since eigenfaces wrote it"
    return "already exists and was not written by eigenfaces"


def _refuse_same_path(outputs: Sequence[tuple[PathLike, Format]]) -> None:
    taken: dict[Path, tuple[PathLike, Format]] = {}
    for path, kind in outputs:
        if (place := Path(name_key(os.path.realpath(path)))) in taken:
            raise OptionError(f"Two outputs, {taken[place][0]} and {path}, have the same path. Give each its own.")
        taken[place] = path, kind
    parents = {place.parent for place in taken}
    for folder in parents.union(*(parent.parents for parent in parents)):
        if folder in taken and taken[folder][1] is not FOLDER:
            raise OptionError(f"{taken[folder][0]} cannot be both a file and a folder. Give each output its own name.")


def _refuse_inputs(outputs: Sequence[PathLike], inputs: Iterable[PathLike | None]) -> None:
    existing = {found: path for path in outputs if (found := identity(path))}
    for path in inputs if existing else ():
        if path is not None and (found := identity(path)) in existing:
            raise OutputError(
                f"{existing[found]} is an input of this command, so it cannot be an output too. Choose another output."
            )


@cache
def _known_suffixes() -> set[str]:
    """The suffixes that name a format. Single letters are left out, since `run.a` and `run.b` name no format."""
    table = mimetypes.MimeTypes()
    typed = {suffix for suffix, kind in table.types_map[True].items() if kind != "application/octet-stream"}
    every = {*typed, *table.encodings_map, *table.suffix_map, *_MORE_SUFFIXES.split()}
    return {suffix for suffix in every if len(suffix) > 2}


@contextmanager
def noticing_edits() -> Iterator[None]:
    """Within the block, refuse to replace an output that somebody has edited since `claim` checked it.

    A command checks its outputs before it starts, and may write them hours later.
    """
    token = _checked_versions.set(_checked_versions.get() or {})
    try:
        yield
    finally:
        _checked_versions.reset(token)


@contextmanager
def writing_output(
    path: PathLike,
    folder: PathLike | None = None,
    kind: Kind = "result",
    *,
    widest: int = OPEN_TO_ALL,
    **origin: str,
) -> Iterator[BinaryIO]:
    """Like `files.replacing`, but also write a record of this `kind` beside the file, or in a `folder` above it.

    `origin` holds the record's `original` and `original_digest`, if it has them.
    """
    target = Path(os.path.realpath(path)) if folder is None else Path(path)
    home = target.parent if folder is None else Path(folder)
    name = target.relative_to(home).as_posix()
    with replacing(path, widest=widest) as file:
        yield file
        now = version_of(path)
        before = (_checked_versions.get() or {}).pop(os.path.abspath(path), now)
        if now not in (None, before) and not OutputRecords(home).of(name):
            raise edited_meanwhile(path)
        # Write the record before the rename, so that even a killed process leaves no output without a record.
        record = record_for(file, name, kind)._replace(**origin)  # type: ignore[arg-type]
        add_records(home, [record], OPEN_TO_ALL if folder is None else widest)


def edited_meanwhile(path: PathLike) -> OutputError:
    """The error for an output that somebody changed while the command was running."""
    return OutputError(
        f"{path} was edited while this command was running, so the edited version was kept. "
        "To get the new results, rename that file and run the command again."
    )


def record_for(file: BinaryIO, name: str, kind: Kind) -> OutputRecord:
    """A record of this `kind` for an open `file` that is completely written, and will be called `name`."""
    file.flush()
    file.seek(0)
    status = os.fstat(file.fileno())
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    return OutputRecord(name, kind, digest, status.st_size, status.st_mtime_ns)


def add_records(folder: Path, records: Iterable[OutputRecord], widest: int = OPEN_TO_ALL) -> None:
    """Add `records` to those of `folder`. They name people and pictures, so `widest` limits who may read them."""
    # In a shared folder the list may belong to another user. Replacing our file will then need --force.
    with suppress(PermissionError):
        _compact_once(folder.absolute())
        with (folder / RECORDS_FILE).open("ab") as file:
            if widest != OPEN_TO_ALL:
                os.chmod(file.name, os.stat(file.name).st_mode & widest)
            file.write(_lines(records))


def replace_records(folder: Path, records: Iterable[OutputRecord]) -> None:
    """Replace all the records of `folder` with these `records`."""
    with replacing(folder / RECORDS_FILE) as file:
        file.write(_lines(records))


def file_digest(path: PathLike) -> str | None:
    """The SHA-256 of the file at `path`, or None if there is none to read."""
    if os.path.isfile(path):  # Opening a pipe would wait for ever.
        with suppress(OSError), open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@cache
def _compact_once(folder: Path) -> None:
    """Keep only the latest record of each file, if a job that runs every night has made the list long."""
    records = _read_records(folder)
    if len(records) > 100 + 2 * len(latest := {each.name: each for each in records}):
        replace_records(folder, latest.values())


def _lines(records: Iterable[OutputRecord]) -> bytes:
    return "".join(f"\n{json.dumps(each)}" for each in records).encode()


def _read_records(folder: Path) -> list[OutputRecord]:
    records = []
    with suppress(OSError):
        for line in (folder / RECORDS_FILE).read_bytes().split(b"\n"):
            with suppress(ValueError, TypeError):  # A power cut can leave half a line.
                record = OutputRecord(*json.loads(line))
                hash(record)  # This fails if damage has turned a field into a list.
                records.append(record)
    return records
