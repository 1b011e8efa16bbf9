"""The model file: one uncompressed .npz. docs/model-format.md lists its members."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from eigenfaces.arrays import Array, Grey
from eigenfaces.blocks import allocate, spans
from eigenfaces.errors import ModelError
from eigenfaces.files import PathLike, clear_dead_drafts, replacing
from eigenfaces.images.geometry import Pose
from eigenfaces.images.preparation import Preparation
from eigenfaces.model.contents import Contents, Header, Parts
from eigenfaces.recognition.calibration import Calibration
from eigenfaces.recognition.likeness import FaceTest, Likeness
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.space import Projection
from eigenfaces.recognition.tail import Tail
from eigenfaces.reconstruction.pixels import PixelSpace

FORMAT_VERSION = 1
_SIGNATURE = "eigenfaces model"
_TAILS = ("strangers", "nearest", "pairs")


def write_model(parts: Parts, path: PathLike) -> None:
    recogniser, projection = parts.recogniser, parts.recogniser.projection
    members: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "header": _to_json(_header_fields(parts.header)),
        "paths": _to_json(parts.paths),
        "crops": parts.crops,
        "people": recogniser.people,
        "codes": recogniser.codes,
        **_members("pixels", parts.pixels),
        **_members("space", projection, without=("bases",)),
        **{f"space_basis{index}": basis for index, basis in enumerate(projection.bases)},
        **_members("face_test", recogniser.face_test),
        **_members("likeness", recogniser.likeness),
    }
    if calibration := recogniser.calibration:
        members |= _members("calibration", calibration, without=_TAILS)
        for name in _TAILS:
            members |= _members(name, getattr(calibration, name))
    clear_dead_drafts([path])
    with replacing(path, private=True) as file:
        np.savez(file, **members)


class ModelFile:
    """An open model file. Each part is read when it is first used."""

    def __init__(self, archive: zipfile.ZipFile, path: PathLike) -> None:
        self._archive, self._path = archive, path
        names = archive.namelist()
        if "format_version.npy" not in names:
            raise _foreign(path)
        with self._reading():
            self.version = int(self._array("format_version"))
        if self.version > FORMAT_VERSION:
            raise ModelError(
                f"{path} has model format {self.version}, newer than the {FORMAT_VERSION} that this release reads. "
                "Upgrade eigenfaces."
            )
        if "header.npy" not in names:
            raise _foreign(path)
        with self._reading():
            stored = json.loads(self._array("header").tobytes())
            if stored.pop("kind") != _SIGNATURE:
                raise _foreign(path)
            self.header = _header(stored)

    @cached_property
    def paths(self) -> list[str]:
        with self._reading():
            return list(json.loads(self._array("paths").tobytes()))

    @cached_property
    def crops(self) -> Grey:
        # In blocks, since a large gallery goes to a file rather than into memory.
        with self._reading(), self._archive.open("crops.npy") as member:
            np.lib.format.read_magic(member)
            shape, _, _ = np.lib.format.read_array_header_1_0(member)
            _require(shape == (self.header.images, *self.header.preparation.size[::-1]))
            crops = allocate(shape, np.uint8)
            for part in spans(len(crops), 1024):
                crops[part] = np.frombuffer(member.read(crops[part].size), np.uint8).reshape(crops[part].shape)
            return crops

    @cached_property
    def mean_face(self) -> Array:
        with self._reading():
            return self._array("pixels_mean_face")

    @cached_property
    def pixels(self) -> PixelSpace:
        with self._reading():
            pixels = PixelSpace(**self._fields("pixels", PixelSpace))
            _require(pixels.eigenfaces.shape == (len(pixels.eigenvalues), *self.header.preparation.size[::-1]))
            return pixels

    @cached_property
    def recogniser(self) -> Recogniser:
        with self._reading():
            recipe = self.header.recipe
            bases = tuple(self._array(f"space_basis{index}") for index in range(recipe.steps.parts))
            projection = Projection(bases=bases, **self._fields("space", Projection))
            codes, people = self._array("codes"), self._array("people")
            _require(codes.shape == (len(people), len(projection)) and people.max() == len(self.header.people) - 1)
            tails: dict[str, Any] = {name: self._record(name, Tail) for name in _TAILS}
            calibration = tails["strangers"] and Calibration(**tails, **self._fields("calibration", Calibration))
            face_test = FaceTest(**self._fields("face_test", FaceTest))
            return Recogniser(
                recipe, projection, codes, people, face_test, calibration, self._record("likeness", Likeness)
            )

    def read_all(self) -> Contents:
        return Contents(self.header, self.paths, self.crops, self.pixels, self.recogniser)

    def _array(self, name: str) -> Array:
        with self._archive.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    def _record(self, prefix: str, kind: Any) -> Any:
        """The dataclass `kind` that is stored under `prefix`, or None."""
        stored = self._fields(prefix, kind)
        return kind(**stored) if stored else None

    def _fields(self, prefix: str, kind: Any) -> dict[str, Any]:
        """Those fields of the dataclass `kind` that are stored under `prefix`."""
        stored = [field.name for field in fields(kind) if f"{prefix}_{field.name}.npy" in self._archive.namelist()]
        arrays = {name: self._array(f"{prefix}_{name}") for name in stored}
        return {name: array if array.ndim else array.item() for name, array in arrays.items()}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (
            OSError,
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            EOFError,
            RuntimeError,
            zipfile.BadZipFile,
        ) as error:
            raise _damaged(self._path) from error


@contextmanager
def open_model(path: PathLike) -> Iterator[ModelFile]:
    try:
        archive = zipfile.ZipFile(path)
    except FileNotFoundError as error:
        raise ModelError(f"{path}: no such model file. Check the path, or make one with `eigenfaces train`.") from error
    except OSError as error:
        raise ModelError(f"{path} cannot be read as a model: {error.strerror}. Give the .npz file.") from error
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        with Path(path).open("rb") as file:
            raise (_damaged if file.read(2) in (b"PK", b"") else _foreign)(path) from error
    with archive:
        yield ModelFile(archive, path)


def _members(prefix: str, record: Any, without: tuple[str, ...] = ()) -> dict[str, Any]:
    names = [] if record is None else [field.name for field in fields(record) if field.name not in without]
    return {f"{prefix}_{name}": getattr(record, name) for name in names}


def _to_json(value: object) -> Array:
    # As bytes: numpy's own strings give every path four bytes for each character of the longest.
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _header_fields(header: Header) -> dict[str, Any]:
    stored = {"kind": _SIGNATURE, **asdict(header)}
    if pose := header.preparation.framing:
        stored["preparation"]["framing"] = [pose.centre.real, pose.centre.imag, pose.axis.real, pose.axis.imag]
    return stored


def _header(stored: dict[str, Any]) -> Header:
    plan = stored.pop("preparation")
    framing = plan["framing"] and Pose(complex(*plan["framing"][:2]), complex(*plan["framing"][2:]))
    preparation = Preparation(
        tuple(plan["size"]), plan["detect"], plan["ready_size"] and tuple(plan["ready_size"]), framing
    )
    return Header(preparation, Recipe(**stored.pop("recipe")), **stored)


def _require(consistent: bool) -> None:
    if not consistent:
        raise ValueError("the parts do not fit together")


def _foreign(path: PathLike) -> ModelError:
    return ModelError(f"{path} is not an eigenfaces model. Give a file that `eigenfaces train` wrote.")


def _damaged(path: PathLike) -> ModelError:
    return ModelError(f"{path} is cut off or damaged. Restore it from a copy, or train it again.")
