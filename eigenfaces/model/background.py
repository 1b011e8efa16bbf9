"""Where a face space comes from: the gallery, or a background of other people in the same framing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from eigenfaces.arrays import Array, Size
from eigenfaces.detection.choice import choose_detector
from eigenfaces.detection.finding import place_in_crops
from eigenfaces.errors import DataError, OptionError, counted, listed, warn
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import FaceSource, as_listing, preparation_of, read_faces, warn_skipped
from eigenfaces.images.preparation import check_size
from eigenfaces.model.file import Parts, open_model
from eigenfaces.model.training import load_for, require_room
from eigenfaces.recognition.background import Background
from eigenfaces.recognition.gallery import number_people
from eigenfaces.recognition.methods import DEFAULT_METHOD
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.reconstruction.pixels import PixelSpace
from eigenfaces.storage.files import is_model

# Two framings differ if the face's size or place does, by these shares of its size. The cascade is about half as
# unsteady on the mean of a few faces.
_OTHER_SIZE = 0.15
_OTHER_PLACE = 0.1


@runtime_checkable
class HasParts(Protocol):
    """A `FaceModel`, which this module cannot import."""

    _parts: Parts


BackgroundSource: TypeAlias = FaceSource | HasParts


class Origin:
    """Where a face space comes from. This one is the gallery itself, and the subclasses are backgrounds."""

    def recipe(self, method: str | None, **options: Any) -> Recipe:
        """The recipe with these `options`. No `method` is the default one."""
        return Recipe(DEFAULT_METHOD if method is None else method, **options)

    def load(self, recipes: Sequence[Recipe], source: FaceSource, **options: Any) -> Faces:
        """The gallery's faces in `source`, for training by the `recipes`. The `options` are those of `load_faces`."""
        faces = load_for(recipes, source, **options)
        self.meet(faces, recipes, options["detector"], options.get("encoding"))
        return faces

    def stored_size(self, size: Size | None) -> Size | None:
        """The shape of a gallery's faces that are stored as vectors, given the `size` that was asked for."""
        return size

    def cropper(self, size: Size | str | None, detect: str, detector: str) -> Cropper | None:
        """How the gallery must be cut out, given these options of `load_faces`; or None if it may choose."""
        return None

    def meet(self, faces: Faces, recipes: Sequence[Recipe], detector: str, encoding: str | None) -> None:
        """Make ready for a gallery of these `faces`, or raise if they are framed otherwise."""

    def names(self) -> list[str]:
        """The background's people, as far as their names are known."""
        return []

    def fingerprints(self) -> list[bytes]:
        """What tells this background from any other."""
        return []

    def space(self, recipe: Recipe) -> Background | None:
        """The background's face space, by `recipe`."""
        return None

    def pixels(self) -> PixelSpace | None:
        """The background's eigenfaces."""
        return None


class FromPictures(Origin):
    """A background that has yet to be learnt from a `source`. It takes on the gallery's size and framing."""

    def __init__(self, source: FaceSource) -> None:
        self._source = source

    def meet(self, faces: Faces, recipes: Sequence[Recipe], detector: str, encoding: str | None) -> None:
        """Read the background's pictures as the gallery's `faces` were read, to learn from by the `recipes`."""
        preparation, mean_face = preparation_of(faces), faces.images.mean(axis=0)
        listing = as_listing(self._source, None, preparation.ready_size, encoding=encoding)
        listing.require_no_doubt()
        for recipe in recipes:
            require_room(recipe, len(listing.entries), faces.size)
        others = read_faces(listing, Cropper(preparation, mean_face, detector=detector), crowds_expected=True)
        warn_skipped(others)
        _require_one_framing(others, mean_face, detector)
        self._faces = _without_those_in(faces, others)

    def names(self) -> list[str]:
        """The background's people."""
        return self._faces.people

    def fingerprints(self) -> list[bytes]:
        """Those of the background's faces."""
        return self._faces.fingerprints()

    def space(self, recipe: Recipe) -> Background:
        """The face space that `recipe` learns from the background."""
        faces, names = self._faces, self.names()
        fit = recipe.learn(recipe.features.rows(faces.images), number_people(faces.labels, names), faces.size)
        return Background(fit.projection, len(names))

    def pixels(self) -> PixelSpace:
        """The background's eigenfaces."""
        return PixelSpace.fit(self._faces.images)


@dataclass(frozen=True)
class FromModel(Origin):
    """A background that is ready in the `parts` of a model. The gallery takes on its size and framing."""

    parts: Parts

    def recipe(self, method: str | None, **options: Any) -> Recipe:
        """The recipe with these `options`. Those that shape the space, such as the `method`, are the model's."""
        own = self.parts.header.recipe
        asked = Recipe(method or own.method, **options)
        for name in ("method", "lighting", "drop_first"):
            if getattr(asked, name) not in (getattr(own, name), getattr(Recipe(own.method), name)):
                raise _not_the_models(name.replace("_", "-"), getattr(asked, name), getattr(own, name))
        components = asked.components or own.components
        return replace(asked, components=components, lighting=own.lighting, drop_first=own.drop_first)

    def load(self, recipes: Sequence[Recipe], source: FaceSource, **options: Any) -> Faces:
        """The gallery's faces in `source`, prepared as the model's were. The `options` are those of `load_faces`."""
        cropper = self.cropper(options["size"], options["detect"], options["detector"])
        listing = as_listing(source, options["labels"], self.stored_size(None), encoding=options.get("encoding"))
        listing.require_no_doubt()
        faces = read_faces(listing, cropper, options.get("strict", False))
        warn_skipped(faces)
        self.meet(faces, recipes, options["detector"], None)
        return faces

    def stored_size(self, size: Size | None) -> Size:
        """That of the model's own training pictures, whatever the `size`."""
        return self.parts.header.preparation.ready_size or self.parts.header.preparation.size

    def cropper(self, size: Size | str | None, detect: str, detector: str) -> Cropper:
        """The model's own. Of these options of `load_faces`, the `size` must agree with it."""
        preparation, size = self.parts.header.preparation, check_size(size)
        if size is not None and size != preparation.size:
            raise _not_the_models("size", "{}x{}".format(*size), "{}x{}".format(*preparation.size))
        return Cropper(
            preparation.detecting(None if detect == "auto" else detect), self.parts.mean_face, detector=detector
        )

    def meet(self, faces: Faces, recipes: Sequence[Recipe], detector: str, encoding: str | None) -> None:
        """Raise if the gallery's `faces` are framed otherwise than the model's, as the `detector` sees them."""
        _require_one_framing(faces, self.parts.mean_face, detector)

    def names(self) -> list[str]:
        """The people whom the space was learnt from, as far as their names are known."""
        return self.parts.header.people if self.parts.header.background is None else []

    def fingerprints(self) -> list[bytes]:
        """The variances in the model's face space, as bytes."""
        return [self.parts.space.projection_.variances.tobytes()]

    def space(self, recipe: Recipe | None = None) -> Background:
        """The model's face space."""
        header = self.parts.header
        people = len(header.people) if header.background is None else header.background
        return Background(self.parts.space.projection_, people)

    def pixels(self) -> PixelSpace:
        """The model's eigenfaces."""
        return self.parts.pixels


def origin_of(background: BackgroundSource | None) -> Origin:
    """The origin for a `background`, which is a model, a model's file, any source of pictures, or None."""
    if background is None:
        return Origin()
    if isinstance(background, HasParts) and not isinstance(background, os.PathLike):
        return FromModel(background._parts)
    if isinstance(background, str | os.PathLike) and is_model(background):
        with open_model(background) as file:
            _ = file.space, file.pixels, file.mean_face  # Its people's pictures are not even read.
            return FromModel(file)
    return FromPictures(background)


def _require_one_framing(faces: Faces, mean_face: Array, detector: str) -> None:
    """Faces that were found in photographs were cut to fit the `mean_face`. Ready crops must fit it as they are."""
    if faces.aligned > len(faces) / 2:
        return
    finder = choose_detector(detector, download=False)
    one, other = (place_in_crops(finder, mean) for mean in (faces.images.mean(axis=0), mean_face))
    if abs(np.log(one.side / other.side)) > _OTHER_SIZE or abs(one.centre - other.centre) > _OTHER_PLACE * other.side:
        raise DataError(
            "The background's faces are framed otherwise than the gallery's, and ready crops are not framed again. "
            "Use uncropped photographs as the background, or `--detect always` to find the faces in the crops."
        )


def _without_those_in(gallery: Faces, background: Faces) -> Faces:
    """The `background` without anybody who has a picture in the `gallery`. They would be no other people."""
    known = set(gallery.fingerprints())
    shared = np.array([fingerprint in known for fingerprint in background.fingerprints()])
    if not shared.any():
        return background
    people = background[shared].people
    shared |= np.isin(np.array(background.labels, object), people)
    if shared.all():
        raise DataError("Everybody in the background is in the source too. Give other people as the background.")
    whose = f": {listed(people, 3)}" if people else ""
    warn(f"Left {counted(int(shared.sum()), 'picture')} of the source's own people out of the background{whose}.")
    return background[~shared]


def _not_the_models(option: str, asked: object, own: object) -> OptionError:
    return OptionError(
        f"The background model was learnt with --{option} {own}, not {asked}. "
        "Leave that option out, or give the background's pictures instead."
    )
