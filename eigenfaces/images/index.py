"""The index: one SQLite file that remembers what was seen in each picture, so that it is looked at only once.

A picture is known by the SHA-256 of its file. Each thing that is worked out from it is stored under a name that spells
out every setting that it depends on, so a stored value is always what a new look would give. The index holds no names
of people and no answers, because those change with the model.
"""

import hashlib
import logging
import os
import sqlite3
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Self, TypeAlias
from urllib.parse import quote

from eigenfaces.arrays import Size
from eigenfaces.errors import DataError, EigenfacesError, OptionError, OutputError, PictureError, ResourceError
from eigenfaces.images.decode import Picture, open_picture
from eigenfaces.sources.entries import Entry
from eigenfaces.storage.files import INDEX_MARK, PathLike, cannot_write, is_index
from eigenfaces.storage.outputs import INDEX, file_digest
from eigenfaces.storage.paths import file_holding, nearest_existing

Table: TypeAlias = Literal["findings", "crops", "thumbnails"]
"""Findings are small: boxes, poses and embeddings. The other two hold pixels, and are read only if needed."""

_TABLES: tuple[Table, ...] = ("findings", "crops", "thumbnails")
_APPLICATION_ID = int.from_bytes(INDEX_MARK)
# Raise this whenever faces are aligned, cut or embedded in a new way. An index of an earlier format is then emptied.
_FORMAT = 2
_SCHEMA = [
    "CREATE TABLE pictures (id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE)",
    "CREATE TABLE files (path BLOB PRIMARY KEY, version TEXT, picture INTEGER) WITHOUT ROWID",
    "CREATE TABLE folders (path BLOB PRIMARY KEY, inode TEXT, is_mount_point INTEGER) WITHOUT ROWID",
    "CREATE TABLE outputs (path BLOB, digest TEXT, settings TEXT)",
    *(
        f"CREATE TABLE {table} (picture INTEGER, name TEXT, checksum INTEGER, value BLOB, PRIMARY KEY (picture, name))"
        + (" WITHOUT ROWID" if table == "findings" else "")
        for table in _TABLES
    ),
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_FORMAT}",
]
_UNUSED_PICTURES = "SELECT id FROM pictures EXCEPT SELECT picture FROM files"
_HASHED_BLOCK = 4  # pixels. Hashing the means of such blocks is far quicker than hashing every pixel.
_SMALLEST_DATABASE = 512  # bytes; SQLite would take some shorter files for empty ones, and overwrite them
_WAITING_SECONDS = 600  # Another command holds the lock for a moment at a time, unless it is deleting very many faces.
_CANNOT_WRITE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")

_postponed: ContextVar[set["Index"] | None] = ContextVar("postponed", default=None)


class Seen:
    """What is known about the picture of an `entry`. The picture is opened only if something else is asked for.

    Without a `database`, nothing is known and nothing is kept. Use it in a `with` block, which closes the picture.
    """

    def __init__(self, entry: Entry, database: sqlite3.Connection | None = None) -> None:
        self.entry, self.is_indexed, self.was_opened = entry, False, False
        self.path, self.version, self.number = b"", "", None  # of its file, and its row in `pictures`
        self.is_new_file = False
        self.new: list[tuple[Table, str, bytes]] = []
        self._database, self._digest = database, ""
        self._findings: dict[str, bytes] = {}
        self._picture: Picture | None = None
        self._stack: ExitStack | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stack:
            self._stack.close()
        self._picture = self._stack = None

    @property
    def picture(self) -> Picture:
        """The picture itself."""
        if self._picture is None:
            self.was_opened, self._stack = True, ExitStack()
            self._picture = self._stack.enter_context(open_picture(self.entry.picture, self.entry.path))
        return self._picture

    @property
    def digest(self) -> str:
        """The SHA-256 of the picture."""
        return self._digest or self.picture.digest

    @property
    def pixel_digest(self) -> str:
        """A hash of the picture's upright pixels. Unlike `digest`, it stays the same when only tags are changed."""
        if "pixels" not in self._findings:
            small = self.picture.at_least(1).reduce(_HASHED_BLOCK)  # The search for faces starts with these pixels.
            self._findings["pixels"] = hashlib.sha256(b"%d %d " % self.picture.size + small.tobytes()).digest()[:16]
            self.put("findings", "pixels", self._findings["pixels"])
        return self._findings["pixels"].hex()

    def header(self) -> tuple[Size, bool, bool]:
        """The picture's upright size, whether it has more frames, and whether browsers can show its file."""
        if (stored := self.get("findings", "header")) is None:
            picture = self.picture
            stored = b"%d %d %d %d" % (*picture.size, picture.has_more_frames(), picture.suits_browsers())
            self.put("findings", "header", stored)
        width, height, has_more_frames, suits_browsers = map(int, stored.split())
        return (width, height), bool(has_more_frames), bool(suits_browsers)

    def get(self, table: Table, name: str) -> bytes | None:
        """The value that is stored under this `name`, if there is one."""
        if table == "findings" or self._database is None or self.number is None:
            return self._findings.get(name)
        query = f"SELECT checksum, value FROM {table} WHERE picture = ? AND name = ?"
        rows = self._database.execute(query, (self.number, name)).fetchall()
        return self._checked(name, *rows[0]) if rows else None

    def names(self, start: str) -> list[str]:
        """The names of the findings that begin with `start`."""
        return [name for name in self._findings if name.startswith(start)]

    def put(self, table: Table, name: str, value: bytes) -> None:
        """Keep a `value` under this `name`."""
        if self.is_indexed:
            self.new.append((table, name, value))
            if table == "findings":
                self._findings[name] = value

    def recall(self, table: Table, name: str, work_out: Callable[[], bytes]) -> bytes:
        """The value that is stored under this `name`, or else the result of `work_out`, which is then kept."""
        if (value := self.get(table, name)) is None:
            self.put(table, name, value := work_out())
        return value

    def look_up(self, absent: frozenset[str]) -> None:
        """Find the picture in the database: by its file's path, size and dates, or else by its content."""
        source, database = self.entry.picture, self._database
        if database is None or self.entry.fault or not isinstance(source, str | bytes):
            return
        # A picture in an archive counts as present while the archive is unchanged.
        path = os.path.abspath(source if isinstance(source, str) else self.entry.path)
        self.path, self.version = os.fsencode(path), _version(source if isinstance(source, str) else file_holding(path))
        query = "SELECT version, id, digest FROM files JOIN pictures ON id = picture WHERE path = ?"
        [(version, number, digest)] = database.execute(query, (self.path,)).fetchall() or [(None, None, "")]
        is_absent = path in absent and not self.version
        if isinstance(source, bytes) or (version != self.version and not is_absent):
            now = file_digest(source) if isinstance(source, str) else hashlib.sha256(source).hexdigest()
            self.is_new_file, digest = (version, digest) != (self.version, now), now if self.version else ""
            [(number,)] = database.execute("SELECT id FROM pictures WHERE digest = ?", (digest,)).fetchall() or [[None]]
        self.is_indexed, self.number, self._digest = bool(digest), number, digest or ""
        rows = database.execute("SELECT name, checksum, value FROM findings WHERE picture = ?", (number,))
        self._findings = {name: self._checked(name, checksum, value) for name, checksum, value in rows.fetchall()}

    def _checked(self, name: str, checksum: int, value: bytes) -> bytes:
        """SQLite notices damage to its own structure, but not to the values."""
        if not (isinstance(value, bytes) and checksum == _checksum(self._digest, name, value)):
            raise sqlite3.DatabaseError("a stored value has changed")
        return value


@dataclass(frozen=True)
class Index:
    """The index in the file at `path`. Get one with `at`.

    It keeps no connection open, so that threads, a cluster's workers and other commands can all use the file.
    """

    path: str  # absolute
    name: str  # as the user gave it
    absent: frozenset[str] = frozenset()  # the full paths of files on absent disks, which count as they were last seen

    @classmethod
    def at(cls, path: "PathLike | Index") -> "Index":
        """The index at `path`. If there is no file, one is made that only its owner can read, and the user is told."""
        if isinstance(path, Index):
            return path
        if not isinstance(path, str | os.PathLike) or not os.fspath(path).strip():
            raise OptionError(f"The index must be the name of a file, such as faces.sqlite, not {path!r}.")
        if os.path.exists(path) and not os.path.isfile(path):
            raise OutputError(f"{path} is a folder or a device. Give --index the name of a file, such as faces.sqlite.")
        index = cls(os.path.realpath(path), os.fspath(path))
        if 0 < (size := os.path.getsize(path) if os.path.exists(path) else 0) < _SMALLEST_DATABASE:
            raise index._not_an_index()
        if not size:
            INDEX.check(path)
            try:
                Path(index.path).parent.mkdir(parents=True, exist_ok=True)
                Path(index.path).touch(0o600)
                with suppress(OSError):  # The empty file may have been there already. Some disks have no permissions.
                    os.chmod(index.path, 0o600)
            except OSError as error:
                raise cannot_write(path, error) from error
        index._set_up()
        if (postponed := _postponed.get()) is not None:
            postponed.add(index)
        return index

    def _set_up(self) -> None:
        """Check that the file is an index, or make it one if it is empty."""
        with self._connected() as database:
            if not database.execute("PRAGMA page_count").fetchone()[0]:
                with _writing(database):
                    if is_new := not os.path.getsize(self.path):  # Another command may have been quicker.
                        for statement in _SCHEMA:
                            database.execute(statement)
                if is_new:  # Python shows this level even if the program has not set up logging.
                    logging.getLogger("eigenfaces").warning(
                        f"Created the index {self.name!r}, so that no picture has to be searched twice. It holds the "
                        "faces that are found, and only you can read it. You can delete it at any time."
                    )
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise self._not_an_index()
            if (stored_format := database.execute("PRAGMA user_version").fetchone()[0]) not in range(1, _FORMAT + 1):
                raise DataError(
                    f"The index {self.name} was made by another version of eigenfaces. Delete it to start a new one, "
                    "or give another --index."
                )
            if stored_format < _FORMAT:
                with _writing(database):  # The record of files and outputs stays, since a batch needs it to go on.
                    for table in _TABLES:
                        database.execute(f"DELETE FROM {table}")
                    database.execute(f"PRAGMA user_version = {_FORMAT}")
                logging.getLogger("eigenfaces").warning(
                    f"The index {self.name!r} was made by an earlier version of eigenfaces, so each picture will be "
                    "searched once more."
                )

    @contextmanager
    def looking_at(self, entries: Sequence[Entry]) -> Iterator[list[Seen]]:
        """What is known about each of the `entries`. Whatever the block adds to that is stored after it."""
        if not self._is_within_reach():
            yield list(map(Seen, entries))
            return
        with self._connected() as database:
            pictures = [Seen(entry, database) for entry in entries]
            for seen in pictures:
                seen.look_up(self.absent)
            yield pictures
            # If a file has changed since it was looked up, what was seen may belong to either version.
            learnt = [seen for seen in pictures if seen.new or (seen.is_new_file and seen.number)]
            if learnt := [seen for seen in learnt if seen.version == _version(file_holding(os.fsdecode(seen.path)))]:
                with _writing(database):
                    _add_files(database, learnt)
                    _add_values(database, [(seen.digest, *value) for seen in learnt for value in seen.new])

    def add(self, values: Sequence[tuple[str, Table, str, bytes]]) -> None:
        """Store more `values` for pictures that are in the index. Each is a digest, a table, a name and a value."""
        if values and self._is_within_reach():
            with self._connected() as database, _writing(database):
                _add_values(database, values)

    def outputs(self, path: PathLike) -> dict[str, str]:
        """The digest of each table that was noted for `path`, with the settings that it was written with."""
        with self._connected() as database:
            query = "SELECT digest, settings FROM outputs WHERE path = ?"
            return dict(database.execute(query, (os.fsencode(os.path.realpath(path)),)))

    def note_outputs(self, path: PathLike, tables: dict[str, str]) -> None:
        """Replace what `outputs` gives for `path` with these `tables`."""
        key = os.fsencode(os.path.realpath(path))
        with self._connected() as database, _writing(database):
            database.execute("DELETE FROM outputs WHERE path = ?", (key,))
            database.executemany("INSERT INTO outputs VALUES (?, ?, ?)", [(key, *each) for each in tables.items()])

    def tidy(self) -> None:
        """Forget the pictures that are gone, unless their disk is absent. Within `tidying_afterwards`, do so later."""
        if (postponed := _postponed.get()) is not None:
            postponed.add(Index(self.path, self.name))
            return
        if not self._is_within_reach():
            return
        with self._connected() as database:
            folders = {path: known for path, *known in database.execute("SELECT * FROM folders").fetchall()}
            is_absent, gone, touched = cache(lambda folder: _is_on_absent_disk(folder, folders)), [], []
            query = "SELECT path, version, digest FROM files JOIN pictures ON id = picture"
            for key, version, digest in database.execute(query).fetchall():
                if not isinstance(key, bytes):
                    raise sqlite3.DatabaseError("a stored path has changed")
                if (now := _version(path := os.fsdecode(key)) or _version(file_holding(path))) == version:
                    continue
                if now and os.path.isfile(path):
                    if (content := file_digest(path)) == digest:  # Only its dates have changed.
                        touched.append((now, key, version))
                    elif content is not None:
                        gone.append((key, version))
                elif now or not is_absent(os.path.dirname(path)):  # A changed archive may have lost the picture.
                    gone.append((key, version))
            if gone or touched or database.execute(_UNUSED_PICTURES).fetchall():
                with _writing(database):
                    database.executemany("UPDATE files SET version = ? WHERE path = ? AND version = ?", touched)
                    database.executemany("DELETE FROM files WHERE path = ? AND version = ?", gone)
                    _delete_unused(database)

    def _is_within_reach(self) -> bool:
        """A cluster's worker may not have the file, and the user may delete it. The work then goes on without it."""
        return os.access(self.path, os.R_OK)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            address = f"file:{quote(os.fsencode(self.path), safe='')}?mode=rw"  # This mode never creates the file.
            with closing(sqlite3.connect(address, _WAITING_SECONDS, isolation_level=None, uri=True)) as database:
                database.execute("PRAGMA secure_delete = ON")  # Overwrite what is deleted, since it is people's faces.
                yield database
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def _explained(self, error: sqlite3.Error) -> EigenfacesError:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(_CANNOT_WRITE):
            return OutputError(
                f"The index {self.name} cannot be written: {error}. Check that its disk has room and that you may "
                "change the file, and run the command again. The pictures that it holds will not be searched again."
            )
        if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return ResourceError(f"The index {self.name} is locked by another program. Close that one, and try again.")
        if code == "SQLITE_NOTADB" or not is_index(self.path):
            return self._not_an_index()
        return DataError(
            f"The index {self.name} is damaged ({error}). Delete it and run the command again. "
            "Nothing is lost, but the pictures will be searched again."
        )

    def _not_an_index(self) -> EigenfacesError:
        # Never advise deleting a photograph, a model, or the database of another program.
        may_be_one = _has_mark(self.path)
        return OutputError(
            f"{self.name} is not an index of faces{', or is a damaged one' * may_be_one}, so it was left as it is. "
            "Give --index the name of a new file, such as faces.sqlite."
            + " If the file was an index, delete it to start a new one."
            * may_be_one
        )


@contextmanager
def looking_at(entries: Sequence[Entry], index: Index | None) -> Iterator[list[Seen]]:
    """Like `Index.looking_at`, but the `index` may be None."""
    if index is None:
        yield list(map(Seen, entries))
    else:
        with index.looking_at(entries) as pictures:
            yield pictures


def with_sizes(entries: Sequence[Entry], index: Index | None = None) -> list[tuple[Entry, Size]]:
    """Those of the `entries` that can be opened, each with the size that its file's header or the `index` gives."""
    sized = []
    with looking_at(entries, index) as pictures:
        for seen in pictures:
            with suppress(PictureError), seen:
                sized.append((seen.entry, seen.header()[0]))
    return sized


@contextmanager
def tidying_afterwards() -> Iterator[None]:
    """Tidy the indexes that the block uses only when it has finished.

    A picture that was moved looks as if it is gone until it has been met in its new place. So a command that reads
    several sources must read them all first.
    """
    used: set[Index] = set()
    token, has_finished = _postponed.set(used), False
    try:
        yield
        has_finished = True
    except SystemExit:  # A batch ends in this way if some of its files could not be read.
        has_finished = True
        raise
    finally:
        _postponed.reset(token)
        for index in used if has_finished else ():
            index.tidy()


@contextmanager
def _writing(database: sqlite3.Connection) -> Iterator[None]:
    """One transaction, which a kill or a full disk undoes completely. Other writers wait for it."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _add_files(database: sqlite3.Connection, pictures: Sequence[Seen]) -> None:
    database.executemany("INSERT OR IGNORE INTO pictures (digest) VALUES (?)", [(seen.digest,) for seen in pictures])
    database.executemany(
        "REPLACE INTO files SELECT ?, ?, id FROM pictures WHERE digest = ?",
        [(seen.path, seen.version, seen.digest) for seen in pictures],
    )
    for folder in _folders_above(seen.path for seen in pictures):
        with suppress(OSError):
            known = folder, str(os.stat(folder).st_ino), os.path.ismount(os.fsdecode(folder))
            database.execute("REPLACE INTO folders VALUES (?, ?, ?)", known)


def _add_values(database: sqlite3.Connection, values: Iterable[tuple[str, Table, str, bytes]]) -> None:
    for digest, table, name, value in values:
        statement = f"REPLACE INTO {table} SELECT id, ?, ?, ? FROM pictures WHERE digest = ?"
        database.execute(statement, (name, _checksum(digest, name, value), value, digest))


def _delete_unused(database: sqlite3.Connection) -> None:
    """Delete everything about the pictures that are in no file any more, and the folders that hold no file."""
    unused = database.execute(_UNUSED_PICTURES).fetchall()
    for table in _TABLES:
        database.executemany(f"DELETE FROM {table} WHERE picture = ?", unused)
    database.executemany("DELETE FROM pictures WHERE id = ?", unused)
    in_use = _folders_above(path for (path,) in database.execute("SELECT path FROM files"))
    folders = [row for row in database.execute("SELECT path FROM folders").fetchall() if row[0] not in in_use]
    database.executemany("DELETE FROM folders WHERE path = ?", folders)


def _folders_above(paths: Iterable[bytes]) -> set[bytes]:
    folders: set[bytes] = set()
    while paths := set(map(os.path.dirname, paths)) - folders:
        folders |= paths
    return folders


def _is_on_absent_disk(folder: str, known: dict[bytes, list[object]]) -> bool:
    """Whether the files in `folder` are missing because their disk is. `known` says what the folders used to be."""
    for place in (Path(folder), *Path(folder).parents):
        _, was_mount_point = known.get(os.fsencode(place), (None, False))
        if was_mount_point and not (os.path.isdir(place) and os.path.ismount(place)):
            return True
    if (left := absent_folder(folder)) is None:
        return False
    with suppress(OSError):  # A folder whose pictures were deleted is empty too, but it is still the same folder.
        inode, _ = known.get(os.fsencode(left), (None, False))
        return bool(os.listdir(left)) or inode != str(left.stat().st_ino)
    return True


def absent_folder(folder: str) -> Path | None:
    """What is left of `folder` if that looks like an absent disk: an empty mount point, or a link to nowhere."""
    place = nearest_existing(folder)
    try:
        return None if place.is_file() or any(place.iterdir()) else place
    except OSError:
        return place


def _has_mark(path: str) -> bool:
    """Whether the file at `path` has the mark of an index where SQLite keeps it, even if the rest is damaged."""
    with suppress(OSError), open(path, "rb") as file:
        return file.read(72)[68:] == INDEX_MARK
    return False


def _version(path: str) -> str:
    """A text that changes whenever the file at `path` does, or "" if there is no such file.

    Some programs put the date of the last edit back. They cannot do that with the date of the last change of any kind.
    """
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if stat.S_ISREG(status.st_mode) else ""


def _checksum(digest: str, name: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(f"{digest}{name}".encode()))
