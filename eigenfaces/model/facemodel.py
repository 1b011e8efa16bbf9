"""The model as users meet it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size, read_only
from eigenfaces.errors import DataError, PictureError, listed, require_choice, require_count
from eigenfaces.files import PathLike, clear_dead_drafts, locked
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.decode import PictureLike
from eigenfaces.images.entries import Entry, Listing
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import NO_FACE, FaceSource, as_listing, preparation_of, read_faces, warn_skipped
from eigenfaces.images.preparation import DETECT_MODES, Preparation
from eigenfaces.images.sources import Labels
from eigenfaces.model.contents import Parts, fit_contents, load_for, require_room
from eigenfaces.model.editing import adding, removing, with_names
from eigenfaces.model.file import FORMAT_VERSION, open_model, write_model
from eigenfaces.model.identifying import Answer, Identifier, Verification, verify_pair
from eigenfaces.model.projecting import Projected, project_entries
from eigenfaces.model.restoring import Restoration, Restorer
from eigenfaces.pca.checks import Components, check_components, count_components
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Recogniser, Threshold
from eigenfaces.reconstruction.denoise import Denoiser
from eigenfaces.reconstruction.pixels import PixelSpace


class FaceModel:
    """A face space, and the people who are known in it. Make one with `train` or `load`.

    Wherever a method takes `pictures`, it takes paths, Pillow images, arrays, `Faces` or any source.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    @classmethod
    def train(
        cls,
        source: FaceSource,
        *,
        method: str = "gabor",
        k: Components = None,
        metric: str | None = None,
        lighting: str = "none",
        drop_first: int = 0,
        false_match_rate: float = 0.01,
        size: Size | str | None = None,
        detect: str = "auto",
        labels: Labels = None,
        strict: bool = False,
    ) -> Self:
        recipe = Recipe(method, k, metric, lighting, drop_first, false_match_rate)
        faces = load_for([recipe], source, size=size, detect=detect, labels=labels, strict=strict)
        # The model keeps these crops, so they must not change with the caller's array.
        return cls.fit(faces.copy() if faces is source else faces, recipe)

    @classmethod
    def fit(cls, faces: Faces, recipe: Recipe) -> Self:
        """Train by `recipe` on `faces`, which the model takes over without a copy."""
        return cls(fit_contents(faces, preparation_of(faces), recipe))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the whole file and close it, so that others may replace it."""
        with open_model(path) as file:
            return cls(file.read_all())

    @classmethod
    @contextmanager
    def open(cls, path: PathLike) -> Iterator[Self]:
        """Within the block, read only those parts of the file that are used."""
        with open_model(path) as file:
            if os.name != "nt":
                yield cls(file)
                return
            model = cls(file.read_all())
        yield model  # On Windows, nobody could have replaced the file while it was open.

    @classmethod
    @contextmanager
    def editing(cls, path: PathLike) -> Iterator[Self]:
        """Load, let the block change the model, and save, while other editors of the file wait."""
        with open_model(path):
            pass  # A wrong path gets its error before a lock file is left beside it.
        with locked(path):
            clear_dead_drafts([path])
            model = cls.load(path)
            before = model._parts
            yield model
            if model._parts is not before:
                model.save(path)

    def save(self, path: PathLike) -> None:
        write_model(self._parts, path)

    def __repr__(self) -> str:
        header = self._parts.header
        return f"<FaceModel: {header.recipe.method}, {len(header.people):,} known, {header.images:,} pictures>"

    def info(self) -> dict[str, Any]:
        header = self._parts.header
        return {
            "format_version": FORMAT_VERSION,
            "method": header.recipe.method,
            "metric": header.recipe.distance,
            "lighting": header.recipe.lighting,
            "drop_first": header.recipe.drop_first,
            "size": list(self.size),
            "detect": header.preparation.detect,
            "trained_on": "crops" if header.preparation.ready_size else "photographs",
            "people": self.people,
            "images": header.images,
            "components": header.components,
            "eigenfaces": header.eigenfaces,
            "threshold": header.threshold,
            "false_match_rate": header.recipe.false_match_rate,
            "enrolled": header.enrolled,
            "removed": header.removed,
        }

    @property
    def people(self) -> list[str]:
        return list(self._parts.header.people)

    @property
    def paths(self) -> list[str]:
        """Where each of the gallery's pictures came from."""
        return list(self._parts.paths)

    @property
    def size(self) -> Size:
        return self._parts.header.preparation.size

    @property
    def threshold(self) -> float | None:
        """The threshold for a typical face; each answer carries its own."""
        return self._parts.header.threshold

    @property
    def mean_face(self) -> FloatArray:
        """(h, w)"""
        return self._parts.mean_face.copy()

    @property
    def eigenfaces(self) -> FloatArray:
        """(k, h, w), orthonormal, whatever the method."""
        return self.pixels.eigenfaces.copy()

    @property
    def eigenvalues(self) -> FloatArray:
        """(k,) the variance along each eigenface."""
        return self.pixels.eigenvalues.copy()

    @property
    def pixels(self) -> PixelSpace:
        return self._parts.pixels

    @property
    def recogniser(self) -> Recogniser:
        return self._parts.recogniser

    @property
    def faces(self) -> Faces:
        """The gallery, as the model saw it."""
        names = [*self._parts.header.people, None]  # Nobody is number −1.
        faces = Faces(
            read_only(self._parts.crops), [names[person] for person in self.recogniser.people], self._parts.paths
        )
        faces.preparation = self._parts.header.preparation
        return faces

    def identify(self, pictures: FaceSource, **options: Any) -> list[Answer]:
        """An answer for each picture, or each face or rank. The options are those of `identify_each`."""
        return list(chain.from_iterable(self.identify_each(pictures, **options)))

    def identify_each(
        self,
        pictures: FaceSource,
        *,
        top: int = 1,
        neighbors: int = 1,
        threshold: Threshold = "auto",
        all_faces: bool = False,
        detect: str | None = None,
    ) -> Iterator[list[Answer]]:
        """Yield each picture's answers as soon as they are ready. A bad picture gets the status "error"."""
        cropper = self.cropper(detect, all_faces)
        identifier = Identifier(
            cropper, self.recogniser, self.people, self._parts.paths, top, neighbors, threshold, all_faces
        )
        return identifier.stream(self.listing(pictures).entries)

    def verify(self, first: PictureLike, second: PictureLike, *, threshold: Threshold = "auto") -> Verification:
        """Do two pictures show one person? The model need not know either."""
        entries = [self._one(first), self._one(second)]
        outcomes = self.cropper()(entries)
        for entry, outcome in zip(entries, outcomes, strict=True):
            if outcome.error:
                raise PictureError(entry.path, outcome.error)
        return verify_pair(self.recogniser, [entry.path for entry in entries], outcomes, threshold)

    def enroll(
        self, pictures: FaceSource, name: str | None = None, *, labels: Labels = None, strict: bool = False
    ) -> Self:
        """Add pictures, under `name` or the names in their paths, and train again."""
        preparation = self._parts.header.preparation.with_framing(self.mean_face)
        new = read_faces(with_names(self.listing(pictures, labels), name), Cropper(preparation), strict)
        warn_skipped(new)
        faces = adding(self.faces, new)
        return self if faces is None else self._refit(faces, preparation, True, self._parts.header.removed)

    def remove(self, *names: str) -> Self:
        """Take people out, and train again so that nothing of them remains."""
        header = self._parts.header
        return self._refit(removing(self.faces, names), header.preparation, header.enrolled, True)

    def crop(self, pictures: FaceSource) -> Array:
        """The (m, h, w) faces that the model sees in `pictures`. Raises if one has none."""
        width, height = self.size
        if isinstance(pictures, np.ndarray) and pictures.shape[-2:] == (height, width) and _is_unrounded(pictures):
            return pictures.reshape(-1, height, width)
        faces = []
        for outcome, entry in self.cropper().each(self.listing(pictures).entries):
            if not outcome.crops:
                raise PictureError(entry.path, outcome.error or NO_FACE)
            faces.append(outcome.crops[0].pixels)
        return np.array(faces, np.uint8).reshape(-1, height, width)

    def project(self, pictures: FaceSource, k: Components = None, *, space: str = "recogniser") -> Projected:
        """Paths, labels and coordinates, in the space where faces are compared or in that of the "pixels"."""
        require_choice("space", space, ("recogniser", "pixels"))
        encode: Callable[[Array], FloatArray]
        if space == "pixels":
            encode, count = partial(self.pixels.transform, k=k), self.pixels.count(k)
        else:
            encode = self.recogniser.coordinates
            count = count_components(check_components(k), self.recogniser.projection.shares, "the model")
        return project_entries(self.listing(pictures).entries, self.cropper(), encode, count)

    def transform(self, pictures: FaceSource, k: Components = None) -> FloatArray:
        """(m, k) coordinates along the eigenfaces."""
        return self.pixels.transform(self.crop(pictures), k)

    def inverse_transform(self, coordinates: Array) -> FloatArray:
        """The (m, h, w) faces at (m, k) coordinates."""
        return self.pixels.inverse_transform(coordinates)

    def reconstruct(
        self, pictures: FaceSource, k: Components = None, *, mask: PictureLike | None = None, denoise: bool = False
    ) -> FloatArray:
        """(m, h, w) faces drawn with `k` eigenfaces; or with `mask`'s white pixels filled in; or denoised."""
        restored = []
        for result in self.reconstruct_each(pictures, k, mask=mask, denoise=denoise):
            if result.restored is None:
                raise PictureError(result.path, result.note or NO_FACE)
            restored.append(result.restored)
        return np.array(restored, np.float32).reshape(-1, *self.mean_face.shape)

    def reconstruct_each(
        self, pictures: FaceSource, k: Components = None, *, mask: PictureLike | None = None, denoise: bool = False
    ) -> Iterator[Restoration]:
        restorer = Restorer(self.cropper(), self.pixels, k, mask, self._denoiser if denoise else None)
        return restorer.stream(self.listing(pictures).entries)

    def morph(self, first: PictureLike, second: PictureLike, steps: int = 9, k: Components = None) -> FloatArray:
        """(steps, h, w) faces on the straight way from one face to another."""
        start, end = self.crop(Listing([self._one(first), self._one(second)]))
        return self.pixels.morph(start, end, require_count("steps", steps, least=2), k)

    def sample(self, count: int = 16, *, seed: int = 0, k: Components = None) -> FloatArray:
        """(count, h, w) new faces, drawn at random from face space."""
        return self.pixels.sample(require_count("count", count), require_count("seed", seed, least=0), k)

    def listing(self, pictures: FaceSource, labels: Labels = None, **options: Any) -> Listing:
        """The pictures in a source, undecoded. The options are those of `list_sources`."""
        return as_listing(pictures, labels, self._parts.header.preparation.ready_size or self.size, **options)

    def _one(self, picture: PictureLike) -> Entry:
        entries = self.listing(picture).entries
        if len(entries) != 1:
            raise DataError(
                f"Expected one picture, not {len(entries)} ({listed([e.path for e in entries], 1) or 'none'})."
            )
        return entries[0]

    def cropper(self, detect: str | None = None, every_face: bool = False) -> Cropper:
        preparation = self._parts.header.preparation
        if detect is not None:
            require_choice("detect", detect, DETECT_MODES)
            preparation = replace(preparation, detect=detect)
        return Cropper(preparation, self.mean_face, every_face)

    @cached_property
    def _denoiser(self) -> Denoiser:
        return Denoiser(self._parts.crops)

    def _refit(self, faces: Faces, preparation: Preparation, enrolled: bool, removed: bool) -> Self:
        recipe = self._parts.header.recipe
        require_room(recipe, len(faces), faces.size)
        try:
            self._parts = fit_contents(faces, preparation, recipe, ceiling=True, enrolled=enrolled, removed=removed)
        except DataError as error:
            raise DataError(f"Nothing was changed, as the result could not be trained. {error}") from error
        vars(self).pop("_denoiser", None)
        return self


def _is_unrounded(pictures: Array) -> bool:
    """Floats on the scale 0 to 255, such as reconstructions, which rounding would move in face space."""
    return (
        pictures.dtype.kind == "f"
        and pictures.size > 0
        and bool(np.isfinite(pictures).all())
        and 2 < pictures.max() <= 510
    )
