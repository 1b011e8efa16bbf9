"""The one rule for what a command may write. `claim` applies it before any work is done."""

import mimetypes
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from eigenfaces.errors import OptionError, OutputError
from eigenfaces.storage.files import PathLike, clear_dead_drafts, is_model, require_replaceable, require_writable
from eigenfaces.storage.paths import identity, name_key
from eigenfaces.storage.receipts import Receipts, remember_versions

# Formats that our users have, and that Python's own table of suffixes lacks.
_MORE_SUFFIXES = ".docx .xlsx .pptx .odt .ods .odp .rtf .md .ipynb .yaml .yml .toml .npy .npz .mat .pkl .pickle .webp"


class Format(NamedTuple):
    """A kind of output, and the suffixes that suit it.

    Where the suffix `chooses` between formats, the name needs one of them. Elsewhere any name will do that
    does not say another format, such as `people.model`.
    """

    name: str
    suffixes: tuple[str, ...]
    chooses: bool = False

    def check(self, path: PathLike) -> str:
        """The suffix of `path` in lower case. Raises `OptionError` unless it suits this format."""
        suffix = Path(path).suffix.lower()
        if suffix in self.suffixes or not (self.chooses or suffix in _known_suffixes()):
            return suffix
        advice = f"must end in {' or '.join(self.suffixes)}" if self.suffixes else f"must not end in {suffix}"
        raise OptionError(f"{path} is to be {self.name}, so its name {advice}.")


FOLDER = Format("a folder", ())
MODEL = Format("a model", (".npz",))
PAGE = Format("a web page", (".html", ".htm"))
CSV = Format("a CSV table", (".csv", ".txt"))
NUMBERS = Format("a table of numbers", (".csv", ".txt", ".npy"))
COORDINATES = Format("a table of coordinates", (".csv", ".npz"), chooses=True)
FIGURE = Format("a figure", (".png", ".svg", ".pdf"), chooses=True)
PICTURE = Format("a picture", (".png", ".gif", ".jpg", ".jpeg", ".pgm", ".tif", ".tiff", ".bmp"), chooses=True)
CROP = Format("a cropped face", (".png",), chooses=True)


def claim(
    outputs: Iterable[tuple[PathLike | None, Format]], inputs: Iterable[PathLike | None] = (), *, force: bool = False
) -> None:
    """Make ready to write `outputs`, or raise if that would harm anything.

    Parameters
    ----------
    outputs : pairs of a path and its `Format`
        Every file and folder that may be written. A path of None is an output that was not asked for.
    inputs : paths
        The files and folders that are read. They are never replaced.
    force : bool
        Also replace files that are not as we wrote them.
    """
    wanted = [(path, kind) for path, kind in outputs if path is not None]
    if not all(os.fspath(path).strip() for path, _ in wanted):
        raise OptionError("The name of an output is empty. Give a name, or . for the current folder.")
    _refuse_sharing_a_place(wanted)
    _refuse_inputs([path for path, _ in wanted], inputs)
    receipts_in = cache(Receipts)
    for path, kind in wanted:
        if kind is not FOLDER:
            require_replaceable(path, by_a_model=kind is MODEL)
            kind.check(path)
            if not force and not _may_go(path, kind, receipts_in):
                raise OutputError(
                    f"{path} already exists, and may be a file of yours or the only copy of a picture. "
                    "Choose another output, or use --force to replace it."
                )
        elif not os.path.isdir(path):
            kind.check(path)
    for folder in {path if kind is FOLDER else Path(path).parent for path, kind in wanted}:
        require_writable(folder)
    files = [path for path, kind in wanted if kind is not FOLDER]
    clear_dead_drafts(files)
    remember_versions(files)


def _may_go(path: PathLike, kind: Format, receipts_in: Callable[[Path], Receipts]) -> bool:
    """Whether an output of this `kind` can be written at `path` without losing anything of the user's.

    A copy or a crop may be all that is left of its picture. Models and crops are allowed here because the code that
    writes them makes its own check.
    """
    if not os.path.isfile(path) or not os.path.getsize(path) or is_model(path):
        return True
    places = dict.fromkeys([Path(os.path.realpath(path)), Path(os.path.abspath(path))])
    found = (receipts_in(home).of(place.relative_to(home).as_posix()) for place in places for home in place.parents)
    return any(each and (each.kind == "result" or (each.kind == "crop" and kind is CROP)) for each in found)


def _refuse_sharing_a_place(outputs: Sequence[tuple[PathLike, Format]]) -> None:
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
