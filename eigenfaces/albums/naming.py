"""A web page for naming the faces in an album. It saves the names in a file that `train` and `enroll` read.

This module gathers the page's data, and the scripts in `page/` do the rest in the browser. The page shows the faces in
*piles*, such as a group or all the faces with one name; `page/album.js` lists the kinds. `known.py` finds the names
that the page starts with, and `questions.py` chooses the questions that it asks.
"""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from eigenfaces import shell
from eigenfaces.albums.grouping import Grouped, group_faces
from eigenfaces.albums.known import Names, as_list, starts_of
from eigenfaces.albums.questions import questions_about
from eigenfaces.blocks import ordered_map, spans
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import DataError, OptionError, warn
from eigenfaces.images.cropping import thumbnail
from eigenfaces.images.faces import Origin
from eigenfaces.images.index import Index, Seen, looking_at
from eigenfaces.images.labelling import names_in_tags
from eigenfaces.images.saving import data_url
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import Answer
from eigenfaces.sources.entries import Entry, natural_key
from eigenfaces.storage.files import PathLike, is_model
from eigenfaces.storage.outputs import writing_output
from eigenfaces.storage.paths import widest_mode

_NO_FILE = (
    "is not a separate picture file, so the naming page cannot refer to it. "
    "Unpack the archive first, or use `eigenfaces group -o DIR`, which makes copies of the pictures."
)
_MOST_FACES = 20_000  # about 70 MB, which a browser still opens
_PREVIEW_PIXELS = 20_000**2  # in all, which is about 50 MB
_PREVIEW_SIDES = (160, 240, 320, 480, 640, 800)
_PICTURES_AT_ONCE = 4
# The page suggests the nearest person for a rejected face up to this stranger rate. In tests, four in five of those
# suggestions were right for the people whom the model knew.
_HOPEFUL_RATE = 0.3

_Thumbnails: TypeAlias = dict[tuple[str, Box | None], str]  # by a face's path and box


def save_page(
    rows: Iterable[Grouped | Answer],
    path: PathLike,
    *,
    model: FaceModel | None = None,
    model_path: PathLike | None = None,
    names: Names = (),
) -> Path:
    """Write a page for naming the faces in the `rows` of `group` or `identify`, and return its `path`.

    The page contains the faces and the full paths of their pictures. It starts with the names in their face tags.

    Parameters
    ----------
    rows, path
    model : FaceModel or None
        The model that gave the rows. The page offers its names, and starts with the corrections that it has recorded.
    model_path : path or None
        The model that the page's command trains or updates. By default it is `path` with the suffix `.npz`.
        If that model exists, the page starts with its names for these faces.
    names : path, or a list of paths and entries
        Names to start with: files that a page has saved, or entries with a path, a box and a label.
    """
    from jinja2 import Environment, PackageLoader

    grouped = list(_as_grouped([row for row in rows if isinstance(row, Grouped) or row.rank in (1, None)], model))
    found = sorted(((row, _pile(row)) for row in grouped if row.signature is not None), key=_order)
    faces, piles = [row for row, _ in found[:_MOST_FACES]], [pile for _, pile in found[:_MOST_FACES]]
    if not faces:
        raise DataError(f"No face was found in the pictures, so {path} was not written. Check the paths that you gave.")
    if inside := [face.path for face in faces if not os.path.isfile(face.path)]:
        raise OptionError(f"{inside[0]} {_NO_FILE}")
    if omitted := len(found) - len(faces):
        warn(
            f"A naming page holds at most {_MOST_FACES:,} faces, so {path} leaves out {omitted:,}. "
            "To name them all, make a separate page for each part of the album."
        )
    names = [*_face_tags(grouped), *as_list(names)]
    data = _album(faces, piles, model, os.path.abspath(model_path or Path(path).with_suffix(".npz")), names)
    template = Environment(loader=PackageLoader("eigenfaces.albums", "page"), autoescape=True).get_template("page.html")
    page = template.render(data=data, faceless=[row for row in grouped if row.signature is None], omitted=omitted)
    with writing_output(path, widest=widest_mode([each["path"] for each in data["pictures"]], path)) as file:
        file.write(page.encode(errors="replace"))
    return Path(path)


def require_files(entries: Iterable[Entry]) -> None:
    """Raise if one of the `entries` is not a file of its own, because a manifest could not refer to it."""
    if inside := [entry.path for entry in entries if not isinstance(entry.picture, str | os.PathLike)]:
        raise OptionError(f"{inside[0]} {_NO_FILE}")


def _as_grouped(rows: Sequence[Grouped | Answer], model: FaceModel | None) -> Iterator[Grouped]:
    """The `rows`, with answers turned into rows of `group`. Faces that the `model` does not know are grouped."""
    unknown = {at: row for at, row in enumerate(rows) if isinstance(row, Answer) and row.status == "unknown"}
    numbers = {}
    if model and len(unknown) > 1:
        records = [row.face for row in unknown.values() if row.face]
        groups = group_faces(
            model.recipe.steps.strangers, records, np.array([row.signature for row in unknown.values()])
        )
        ranks = {label: rank for rank, (label, size) in enumerate(Counter(groups).most_common(), 1) if size > 1}
        numbers = {at: ranks.get(label) for at, label in zip(unknown, groups, strict=True)}
    for at, row in enumerate(rows):
        if isinstance(row, Answer):
            signature = None if row.status == "no_face" else row.signature
            guess = row.nearest if (row.stranger_rate or 0) <= _HOPEFUL_RATE else None
            row = Grouped(
                row.path, row.box, numbers.get(at), row.note, row.name, row.face, signature=signature, guess=guess
            )
        yield row


def _order(placed: tuple[Grouped, str]) -> tuple[bool, float, tuple[Any, ...]]:
    """A key that puts the groups first, then the people whom a model has recognised, and blurred faces last."""
    face, pile = placed
    return pile == "unclear", face.group or np.inf, natural_key(face.name or "")


def _album(
    faces: Sequence[Grouped],
    piles: Sequence[str],
    model: FaceModel | None,
    model_path: str,
    names: list[PathLike | Entry],
) -> dict[str, Any]:
    """Everything that the page's scripts need to know."""
    paths = [str(Path(face.path).absolute()) for face in faces]
    pictures, thumbnails = _pictures(paths, faces)
    spots = [
        Origin(path, pictures[path]["digest"], face.box, pixels=pictures[path]["pixels"])
        for path, face in zip(paths, faces, strict=True)
    ]
    has_model = is_model(model_path)
    model_time = os.path.getmtime(model_path) if has_model else 0
    with FaceModel.open(model_path) if has_model and model is None else nullcontext(model) as known:
        starts = starts_of(faces, spots, names, known, model_time)
        people, has_removed = (known.people, known.info()["removed"]) if known else ([], False)

    # Group numbers mean something only within one grouping, which this hash identifies.
    edition = _short_hash([(spot.digest, face.box, face.group) for spot, face in zip(spots, faces, strict=True)])
    numbers = {path: number for number, path in enumerate(pictures)}
    listed: list[dict[str, Any]] = []
    first_piles = []
    for at, (path, face, pile) in enumerate(zip(paths, faces, piles, strict=True)):
        pile += f"@{edition}" if pile.startswith("group:") else ""
        listed.append(
            {"picture": numbers[path], "box": face.box, "thumbnail": thumbnails[path, face.box], "pile": pile}
        )
        if start := starts.get(at):
            name, refused, is_left_out = start.decision
            chosen = "out" if is_left_out else f"name:{name}" if name else None
            listed[-1]["start"] = {"pile": chosen, "not": refused, "time": 1000 * start.time}
            pile = chosen or ("loose" if face.name in refused else pile)
        first_piles.append(pile)
    return {
        "faces": listed,
        "pictures": list(pictures.values()),
        **questions_about(faces, first_piles, model),
        "people": people,
        "model": model_path,
        "hasModel": has_model,
        "removedBy": 1000 * model_time if has_removed else 0,  # Nobody was removed from the model after this time.
        # The browser keeps the work under this key, so every page for one model goes on with the same work.
        "album": _short_hash(os.path.normcase(model_path)),
        "edition": edition,
        "shelf": (Path(__file__).absolute().parent / "page" / "shelf.html").as_uri(),
        "onWindows": shell.ON_WINDOWS,
    }


def _face_tags(rows: Sequence[Grouped]) -> list[Entry]:
    """The names that the faces in the `rows` have been given in a photo manager."""
    faces, faceless = [row for row in rows if row.signature is not None], [row for row in rows if row.signature is None]
    names = names_in_tags(list(map(_original, faces)), list(map(_original, faceless)), _index_of(rows))
    return [Entry(row.path, name, row.path, box=row.box) for row, name in zip(faces, names, strict=True) if name]


def _original(row: Grouped) -> Entry:
    """The picture and the box in which a face was found. If that is in an archive, its `row` is about a copy."""
    if row.entry and row.face and isinstance(row.entry.picture, bytes):
        return row.entry._replace(box=row.face.origin.box)
    return Entry(row.path, None, row.path, box=row.box)


def _index_of(rows: Sequence[Grouped]) -> Index | None:
    return next((row.face.kept_by.index for row in rows if row.face and row.face.kept_by), None)


def _short_hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]


def _pile(face: Grouped) -> str:
    """The pile that a face is in until the user decides otherwise. album.js explains the piles."""
    if face.name:
        return f"guess:{face.name}"
    if face.group:
        return f"group:{face.group}"
    return "unclear" if face.is_unclear else "loose"


def _pictures(paths: Sequence[str], faces: Sequence[Grouped]) -> tuple[dict[str, Any], _Thumbnails]:
    """What the page needs to know about the picture at each of the `paths`, and the thumbnails of the `faces` there.

    Each picture is read once, unless an index has all that.
    """
    index = _index_of(faces)
    by_path = defaultdict(list)
    for path, face in zip(paths, faces, strict=True):
        by_path[path].append(face)
    # There are only a few sizes, so that the previews in an index stay useful while the album grows.
    fitting = [side for side in _PREVIEW_SIDES if side**2 * len(by_path) <= _PREVIEW_PIXELS]
    items, look = list(by_path.items()), partial(_look_at, max(fitting, default=_PREVIEW_SIDES[0]), index)
    blocks = [items[part] for part in spans(len(items), _PICTURES_AT_ONCE)]
    pictures, thumbnails = {}, {}
    for picture, its_thumbnails in chain.from_iterable(ordered_map(look, blocks, "Drawing")):
        pictures[picture["path"]] = picture
        thumbnails.update(its_thumbnails)
    return pictures, thumbnails


def _look_at(
    side: int, index: Index | None, block: Sequence[tuple[str, list[Grouped]]]
) -> list[tuple[dict[str, Any], _Thumbnails]]:
    """The description and the thumbnails of each picture in a `block`.

    A picture that browsers cannot show gets a preview with this longest `side`, in place of its file's URL.
    """
    described = []
    with looking_at([Entry(path, None, path) for path, _ in block], index) as pictures:
        for seen, (path, faces) in zip(pictures, block, strict=True):
            with seen:
                size, _, suits_browsers = seen.header()
                url = Path(path).as_uri() if suits_browsers else _preview(seen, side)
                pixels = seen.pixel_digest if faces[0].box else ""
                picture = {"path": path, "url": url, "size": size, "digest": seen.digest, "pixels": pixels}
                described.append((picture, {(path, face.box): thumbnail(seen, face.box) for face in faces}))
    return described


def _preview(seen: Seen, side: int) -> str:
    def draw() -> bytes:
        return data_url(np.asarray(seen.picture.at_least(side)), side).encode()

    return seen.recall("thumbnails", f"preview {side}", draw).decode()
