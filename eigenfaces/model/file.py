"""The model file: one uncompressed .npz, in which each step stores its own arrays. See docs/model-format.md.

Files of earlier formats are read as if they had today's. Formats 2 to 4 differ only in the members that they lack.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.arrays import Array, Grey
from eigenfaces.detection.geometry import Pose
from eigenfaces.errors import DataError, ModelError
from eigenfaces.images.faces import FINGERPRINT_BYTES, Faces, Origin
from eigenfaces.model.contents import SIGNATURE, Contents, Header
from eigenfaces.model.decisions import Refusal
from eigenfaces.recognition import METHODS
from eigenfaces.recognition.recipe import Descriptions, describe_in
from eigenfaces.recognition.recogniser import Gallery, Recogniser
from eigenfaces.recognition.strangers import Judge
from eigenfaces.recognition.subspaces import Projection
from eigenfaces.recognition.training import enrol, learn
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pixels import PixelSpace
from eigenfaces.storage.files import PathLike, delete_stale_temporaries, replacing
from eigenfaces.storage.stored import Damage, Stored, as_json, fields_of, prefixed, require

FORMAT_VERSION = 5
_CALIBRATED_PICTURES = 700  # It takes a second or two, each time that the file is opened.

# For each member, its name in format 1. The others have kept their names, and all their meanings.
_FORMAT_1_NAMES = {
    "gallery_coordinates": "codes",
    "gallery_people": "people",
    "space_basis": "space_basis0",
    "space_even": "space_basis0",
    "space_odd": "space_basis1",
    "space_half": "space_part",
}


def write_model(parts: Contents, path: PathLike) -> None:
    """Save the `parts` of a model at `path`, whole or not at all."""
    projection, (gallery, judge) = parts.projection, (parts.recogniser.gallery, parts.recogniser.judge)
    is_stored_already = parts.header.recipe.uses_eigenfaces and np.array_equal(
        projection.directions(), parts.pixels.basis(len(projection))
    )
    members = {
        "format_version": FORMAT_VERSION,
        "header": as_json(parts.header.to_json()),
        "paths": as_json(parts.paths),
        "origins": as_json(list(map(_origin_to_json, parts.origins))),
        "refusals": as_json([[_origin_to_json(spot), *rest] for spot, *rest in parts.refusals]),
        "crops": parts.crops,
        "background_fingerprints": np.frombuffer(b"".join(parts.background_fingerprints), np.uint8),
        **prefixed("pixels", fields_of(parts.pixels)),
        **prefixed("space", {} if is_stored_already else projection.arrays()),
        **prefixed("gallery", gallery.arrays()),
        **prefixed("strangers", judge.arrays()),
        # SFace's embeddings are both the coordinates and the signatures, so they are stored only as the coordinates.
        **({} if parts.header.recipe.uses_embeddings else {"strangers_signatures": judge.signatures}),
        **parts.drawing.arrays(),
        _drawn_member(parts.header): parts.drawn_crops,
    }
    delete_stale_temporaries([path])
    with replacing(path, is_a_model=True) as file:
        np.savez(file, **members)


class ModelFile(Contents):
    """The model in an open `archive`, which is called `path` in errors. Each part is read when it is first used."""

    version: int

    def __init__(self, archive: zipfile.ZipFile, path: PathLike) -> None:
        self._path, self._archive, stored = path, archive, Stored(archive)
        if "format_version" not in stored:
            raise _foreign(path)
        with self._reading():
            vars(self)["version"] = int(stored.number("format_version"))
            if self.version > FORMAT_VERSION:
                raise ModelError(
                    f"{path} has model format {self.version}, "
                    f"which is newer than this release can read ({FORMAT_VERSION}). "
                    "Upgrade eigenfaces."
                )
            header = stored.json("header") if "header" in stored else None
            if not isinstance(header, dict) or header.get("kind") != SIGNATURE:
                raise _foreign(path)
            require(self.version >= 1, f"there is no format {self.version}")
            header, self._stored = migrate(self.version, header, stored)
            method = header["recipe"].get("method") if isinstance(header.get("recipe"), dict) else None
            if isinstance(method, str) and method not in METHODS:
                raise ModelError(
                    f"{path} uses the method {method!r}, which this release does not have. Upgrade eigenfaces."
                )
            vars(self)["header"] = Header.from_json(header)
        self._size = self.header.preparation.size

    @cached_property
    def paths(self) -> list[str]:
        """Where each of the m pictures came from."""
        with self._reading():
            paths, count = self._stored.json("paths"), self.header.images
            require(
                isinstance(paths, list) and all(isinstance(path, str) for path in paths), "paths is not a list of text"
            )
            require(len(paths) == count, f"paths has {len(paths):,} entries for {count:,} pictures")
            return paths

    @cached_property
    def origins(self) -> list[Origin]:
        """Which picture each of the m faces came from, and where in it. Earlier formats did not record that."""
        if self.version < 4:
            return [Origin()] * self.header.images
        with self._reading():
            rows = self._stored.json("origins")
            require(isinstance(rows, list) and len(rows) == self.header.images, "origins lacks a row for each picture")
            return list(map(_origin_from_json, rows))

    @cached_property
    def refusals(self) -> list[Refusal]:
        """The names that were taken away from faces. Earlier formats did not record that."""
        if "refusals" not in self._stored:
            return []
        with self._reading():
            rows = self._stored.json("refusals")
            require(isinstance(rows, list), "refusals is not a list")
            return list(map(_refusal_from_json, rows))

    @cached_property
    def crops(self) -> Grey:
        """The (m, h, w) faces."""
        with self._reading():
            return self._stored.pictures("crops", self.header.images, *self._size[::-1])

    @cached_property
    def mean_face(self) -> Array:
        """(h, w), without the cost of reading the eigenfaces."""
        with self._reading():
            return self._stored.array("pixels_mean_face", *self._size[::-1])

    @cached_property
    def pixels(self) -> PixelSpace:
        """The eigenfaces of the pixels."""
        with self._reading():
            return PixelSpace.restore(self._stored.under("pixels"), self._size[::-1], self.header.eigenfaces)

    @cached_property
    def drawing(self) -> Drawing:
        """The part that reconstructs faces."""
        if not self.header.eigenfaces:
            return Drawing(self.pixels)
        grey = None if self.header.colour else self.pixels
        with self._reading():
            return Drawing.restore(self._stored, self._size, grey, self.header.shape)

    @cached_property
    def drawn_crops(self) -> Grey:
        """The (m, h, w) or (m, h, w, 3) faces as they are drawn."""
        if (member := _drawn_member(self.header)) == "crops":
            return self.crops
        with self._reading():
            return self._stored.pictures(member, self.header.images, *self._size[::-1], *[3] * self.header.colour)

    @cached_property
    def projection(self) -> Projection:
        """The space in which faces are compared."""
        recipe, stored, count = self.header.recipe, self._stored.under("space"), self.header.components
        with self._reading():
            if recipe.uses_eigenfaces and "basis" not in stored:
                require(count <= self.header.eigenfaces, "the space has more components than there are eigenfaces")
                return self.pixels.projection(count)
            return recipe.steps.subspace.restore(stored, self._size, recipe.features.width(self._size), count)

    @cached_property
    def recogniser(self) -> Recogniser:
        """The known faces in that space, and the rule that rejects strangers."""
        header, stored, rule = self.header, self._stored.under("strangers"), self.header.recipe.steps.strangers
        with self._reading():
            gallery = Gallery.restore(
                self._stored.under("gallery"), header.recipe, self.projection, header.images, len(header.people)
            )
            if self.version == 1:
                return recogniser_for_format_1(header, self.crops, gallery)
            signatures = gallery.coordinates
            if not header.recipe.uses_embeddings:
                like = rule.signatures(np.zeros((0, rule.looks_at(header.recipe.features).width(self._size)), "f4"))
                signatures = stored.array("signatures", header.images, like.shape[1], kinds=like.dtype.kind)
            return Recogniser(gallery, _judge(header, gallery, signatures).restored(stored))

    @cached_property
    def background_fingerprints(self) -> list[bytes]:
        """The fingerprints of the background's faces. Formats 1 and 2 did not store them."""
        with self._reading():
            joined = self._stored.array("background_fingerprints", None, kinds="u") if self.version > 2 else np.zeros(0)
            require(joined.nbytes % FINGERPRINT_BYTES == 0, "background_fingerprints is cut short")
            return [each.tobytes() for each in joined.view(np.uint8).reshape(-1, FINGERPRINT_BYTES)]

    def read_all(self) -> Contents:
        """Every part, in memory."""
        return self.changed()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        if self._archive.fp is None:
            raise ModelError(f"{self._path} was closed when its `with` block ended. Use FaceModel.load() instead.")
        try:
            yield
        except Damage as damage:
            raise _damaged(self._path, f"damaged: {damage}") from damage


@contextmanager
def open_model(path: PathLike) -> Iterator[ModelFile]:
    """Keep the model file at `path` open within the block."""
    try:
        archive = zipfile.ZipFile(path)
    except FileNotFoundError as error:
        raise ModelError(f"{path}: no such model file. Check the path, or make one with `eigenfaces train`.") from error
    except OSError as error:
        raise ModelError(f"{path} cannot be read as a model: {error.strerror}. Give the .npz file.") from error
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        with Path(path).open("rb") as file:
            raise (_damaged(path, "cut off or damaged") if file.read(2) in (b"PK", b"") else _foreign(path)) from error
    with archive:
        yield ModelFile(archive, path)


def _drawn_member(header: Header) -> str:
    """The name of the member that holds the faces as they are drawn."""
    if header.whole_framing:
        return "whole_crops"
    return "colour_crops" if header.colour else "crops"


def _origin_to_json(origin: Origin) -> list[object]:
    full_path, digest, box, pose, pixels, tag = origin
    return [full_path, digest, box, pose and pose.numbers(), pixels, tag]


def _origin_from_json(row: Any) -> Origin:
    try:
        full_path, digest, box, pose, *newer = row
        pixels, tag = newer + [""] * (2 - len(newer))  # Format 4 has neither.
        are_texts = all(isinstance(each, str) for each in (full_path, digest, pixels, tag))
        require(are_texts, "origins has a path that is not text")
        left, top, width, height = map(int, box or (0,) * 4)
        box = (left, top, width, height) if box else None
        return Origin(full_path, digest, box, pose and Pose.of(*pose), pixels, tag)
    except (TypeError, ValueError, OverflowError) as error:
        raise Damage("origins has a row that makes no sense") from error


def _refusal_from_json(row: Any) -> Refusal:
    match row:
        case [spot, [*names], bool(is_left_out)] if all(isinstance(name, str) for name in names):
            return Refusal(_origin_from_json(spot), tuple(names), is_left_out)
    raise Damage("refusals has a row that makes no sense")


def _foreign(path: PathLike) -> ModelError:
    return ModelError(f"{path} is not an eigenfaces model. Give a file that `eigenfaces train` wrote.")


def _damaged(path: PathLike, how: str) -> ModelError:
    return ModelError(f"{path} is {how}. Restore it from a copy, or train a new model under another name.")


def migrate(version: int, header: dict[str, Any], stored: Stored) -> tuple[dict[str, Any], Stored]:
    """The `header` and the `stored` members of a file of format `version`, as today's format has them."""
    if version == 1:
        # Format 1 kept no record of `remove`, and had no backgrounds.
        header, stored = {"removed": False, "background": None} | header, replace(stored, aliases=_FORMAT_1_NAMES)
    return header, stored


def _judge(header: Header, gallery: Gallery, signatures: Array) -> Judge:
    """The judge that a `header` describes, for a `gallery` with these `signatures`, before its calibration."""
    return Recogniser.of(
        gallery,
        signatures,
        background=header.background or 0,
        are_photographs=header.preparation.ready_size is None,
        usual_threshold=header.threshold,
    ).judge


def recogniser_for_format_1(header: Header, crops: Grey, gallery: Gallery) -> Recogniser:
    """A `gallery` of format 1 with today's rule for strangers, which is calibrated on its (m, h, w) `crops`."""
    recipe, signatures = header.recipe, describe_in(None, header.recipe, Faces(crops)).signatures
    judge = _judge(header, gallery, signatures)
    named = np.flatnonzero(gallery.people >= 0)
    turns = np.random.default_rng(0).permutation(len(gallery))[gallery.people[named]]
    chosen = np.sort(named[np.argsort(turns, kind="stable")][:_CALIBRATED_PICTURES])  # person by person
    people = np.unique(gallery.people[chosen], return_inverse=True)[1]
    with suppress(DataError):  # Too few or too alike to learn from, so there is nothing to calibrate on.
        space = learn(recipe, features := recipe.features.rows(crops[chosen]), people, header.preparation.size)
        some = enrol(recipe, space, Descriptions(space.coordinates(features), signatures[chosen]), people, ceiling=True)
        whole = {name: getattr(judge, name) for name in ("signatures", "people", "are_photographs", "usual_threshold")}
        judge = replace(some.judge, suspects=(), **whole)  # Only the calibration of the smaller gallery is kept.
    return Recogniser(gallery, judge)
