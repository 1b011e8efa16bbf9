"""A web page for naming the faces in an album. It saves a manifest, `names.csv`."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces import shell
from eigenfaces.albums.grouping import Grouped
from eigenfaces.albums.known import entries_by_face
from eigenfaces.arrays import Array, sums_by
from eigenfaces.blocks import ordered_map, spans
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import DataError, OptionError, warn
from eigenfaces.images.cropping import thumbnail
from eigenfaces.images.index import Index, Seen, looking_at
from eigenfaces.images.saving import data_url
from eigenfaces.model import FaceModel
from eigenfaces.model.identifying import Answer
from eigenfaces.recognition.features.gabor.rule import GaborRule
from eigenfaces.recognition.features.sface import SFaceRule
from eigenfaces.recognition.strangers.peers import as_units
from eigenfaces.sources.entries import Entry
from eigenfaces.storage.files import PathLike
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
_CANDIDATES = 2  # for each pile, so that a "no" leaves a second guess
_HOPEFUL_RATE = 0.3  # Up to this stranger rate, four in five of a model's guesses at its own people were right there.


def save_page(
    rows: Iterable[Grouped | Answer],
    path: PathLike,
    *,
    model: FaceModel | None = None,
    model_path: PathLike | None = None,
    names: Iterable[Entry] = (),
) -> Path:
    """Write a page for naming the faces in the `rows` of `group` or `identify`, and return its `path`.

    The page also offers the names in the `model` that gave the rows. With a `model_path` it shows the command to enroll
    the names, and otherwise the command to train. It contains the faces and the full paths of their pictures.
    `names` are entries with a path, a box and a label. The face in each box starts with that name.
    """
    from jinja2 import Environment, PackageLoader

    grouped = list(_as_grouped([row for row in rows if isinstance(row, Grouped) or row.rank in (1, None)], model))
    found = sorted((row for row in grouped if row.signature is not None), key=lambda row: row.group or np.inf)
    if not (faces := found[:_MOST_FACES]):
        raise DataError(f"No face was found in the pictures, so {path} was not written. Check the paths that you gave.")
    if inside := [face.path for face in faces if not os.path.isfile(face.path)]:
        raise OptionError(f"{inside[0]} {_NO_FILE}")
    if omitted := len(found) - len(faces):
        warn(
            f"A naming page holds at most {_MOST_FACES:,} faces, so {path} leaves out {omitted:,}. "
            "To name them all, make a separate page for each part of the album."
        )
    for at, entry in entries_by_face(faces, names).items():
        faces[at] = replace(faces[at], name=entry.label or faces[at].name)
    listed = [{"path": str(Path(face.path).absolute()), "box": face.box, "pile": _pile(face)} for face in faces]
    index = next((row.face.kept_by.index for row in faces if row.face and row.face.kept_by), None)
    data = {"faces": listed, "pictures": _pictures(listed, index), **_questions(faces, model)}
    # The browser keeps the work under this key, so that it is never applied to other faces.
    data["album"] = hashlib.sha256(ascii([listed, data["pictures"]]).encode()).hexdigest()
    data["model"] = os.path.abspath(model_path or Path(path).with_suffix(".npz"))
    data |= {"enrols": model_path is not None, "people": model.people if model else [], "onWindows": shell.ON_WINDOWS}
    template = Environment(loader=PackageLoader("eigenfaces.albums", "page"), autoescape=True).get_template("page.html")
    page = template.render(data=data, faceless=[row for row in grouped if row.signature is None], omitted=omitted)
    with writing_output(path, widest=widest_mode(data["pictures"], path)) as file:
        file.write(page.encode(errors="replace"))
    return Path(path)


def require_files(entries: Iterable[Entry]) -> None:
    """Raise if one of the `entries` is not a file of its own, because a manifest could not refer to it."""
    if inside := [entry.path for entry in entries if not isinstance(entry.picture, str | os.PathLike)]:
        raise OptionError(f"{inside[0]} {_NO_FILE}")


def _as_grouped(rows: Sequence[Grouped | Answer], model: FaceModel | None) -> Iterator[Grouped]:
    """The `rows`, with answers turned into rows of `group`. Faces that the `model` does not know are grouped."""
    unknown = {at: row.signature for at, row in enumerate(rows) if isinstance(row, Answer) and row.status == "unknown"}
    numbers = {}
    if model and len(unknown) > 1:
        groups = model.recipe.steps.strangers.groups(np.array(list(unknown.values())), None)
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


def _pile(face: Grouped) -> str:
    """The key of a face's pile on the page. Each person has a pile, and all the lone faces share one."""
    return f"name:{face.name}" if face.name else f"group:{face.group}" if face.group else "loose"


def _pictures(faces: Sequence[dict[str, Any]], index: Index | None) -> dict[str, Any]:
    """What the page needs to know about each picture. Unless the `index` has that, each is read once."""
    boxes = defaultdict(list)
    for face in faces:
        boxes[face["path"]].append(face["box"])
    # There are only a few sizes, so that the previews in an index stay useful while the album grows.
    side = max([each for each in _PREVIEW_SIDES if each**2 * len(boxes) <= _PREVIEW_PIXELS], default=_PREVIEW_SIDES[0])
    items = list(boxes.items())
    blocks = [items[part] for part in spans(len(items), _PICTURES_AT_ONCE)]
    return dict(zip(boxes, chain(*ordered_map(partial(_look_at, side, index), blocks, "Drawing")), strict=True))


def _look_at(side: int, index: Index | None, block: Sequence[tuple[str, list[Box | None]]]) -> list[dict[str, Any]]:
    """Each picture's size, a thumbnail for each box, and a URL: the file's own, or a preview of this `side`."""
    described = []
    with looking_at([Entry(path, None, path) for path, _ in block], index) as pictures:
        for seen, (path, boxes) in zip(pictures, block, strict=True):
            with seen:
                size, _, suits_browsers = seen.header()
                url = Path(path).as_uri() if suits_browsers else _preview(seen, side)
                thumbnails = {" ".join(map(str, box or ())): thumbnail(seen, box) for box in boxes}
            described.append({"url": url, "size": size, "thumbnails": thumbnails})
    return described


def _preview(seen: Seen, side: int) -> str:
    def draw() -> bytes:
        return data_url(np.asarray(seen.picture.at_least(side)), side).encode()

    return seen.recall("thumbnails", f"preview {side}", draw).decode()


def _questions(faces: Sequence[Grouped], model: FaceModel | None) -> dict[str, Any]:
    """The pairs of piles that may be one person, most likely first, and portraits of the model's people in them."""
    piles = [f"face:{at}" if _pile(face) == "loose" else _pile(face) for at, face in enumerate(faces)]
    guesses = {pile: f"name:{face.guess or ''}" for pile, face in zip(piles, faces, strict=True) if not face.name}
    signatures, known = np.array([face.signature for face in faces]), {}
    if model:
        gallery = model.faces
        named = [at for at, label in enumerate(gallery.labels) if label]
        piles += [f"name:{gallery.labels[at]}" for at in named]
        signatures = np.concatenate([signatures, model.strangers.signatures[named]])
        known = {f"name:{gallery.labels[at]}": gallery.images[at] for at in named}
    keys, numbers = np.unique(piles, return_inverse=True)
    units = as_units(signatures)
    means = sums_by(numbers, units) / np.bincount(numbers)[:, None]
    rule = GaborRule if signatures.dtype == np.uint8 else SFaceRule  # The rows do not say which method made them.
    likely = _likely_pairs(keys, means.astype(np.float32), guesses, rule.least_plausible_cosine)
    # The user renames and merges piles, so a question refers to a pile by its most typical face (sorted last).
    typical = {piles[at]: at for at in np.argsort(np.vecdot(units, means[numbers])).tolist()}
    questions = [[pile if pile in known else typical[pile] for pile in pair] for pair in likely]
    portraits = {pile: data_url(known[pile]) for pile in sorted(known.keys() & set().union(*likely))}
    return {"questions": questions, "portraits": portraits}


def _likely_pairs(piles: Array, means: Array, guesses: dict[str, str], hopeless: float) -> list[tuple[str, ...]]:
    """Pair each pile in `guesses` with the most likely people among the p `piles`, which have (p, s) `means`."""
    is_a_person = ~np.strings.startswith(piles, "face:")
    people, peoples_means, found = piles[is_a_person], means[is_a_person], {}
    for pile, mean in zip(piles.tolist(), means, strict=True):
        if pile in guesses:
            # The mean cosine between two piles' faces, plus 1 for the model's own guess, which is more reliable.
            scores = peoples_means @ mean + (people == guesses[pile])
            hopeful = np.flatnonzero((scores >= hopeless) & (people != pile))
            for at in hopeful[np.argsort(-scores[hopeful])[:_CANDIDATES]]:
                found[tuple(sorted([pile, str(people[at])]))] = scores[at]
    return sorted(found, key=lambda pair: -found[pair])
