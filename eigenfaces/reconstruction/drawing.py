"""The one way in to drawing faces: grey or in colour, from plain eigenfaces or from shape and texture."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, Size, brightness
from eigenfaces.blocks import allocate
from eigenfaces.errors import warn
from eigenfaces.pca.projection import Components
from eigenfaces.reconstruction.flow import edges
from eigenfaces.reconstruction.pixels import KEPT_EIGENFACES, PixelSpace
from eigenfaces.reconstruction.repair import fill_in
from eigenfaces.reconstruction.shape import ShapeSpace
from eigenfaces.storage.stored import Stored, fields_of, prefixed


@dataclass(frozen=True)
class Drawing:
    """Draws faces by `shaped`, if there is one, or else by the `plain` eigenfaces. A face is (h, w) or (h, w, 3)."""

    plain: PixelSpace
    shaped: ShapeSpace | None = None

    @classmethod
    def fit(cls, faces: Grey, grey: PixelSpace, shape: bool) -> "Drawing":
        """Learn from grey or colour `faces`, whose `grey` eigenfaces are known; with `shape` or without."""
        plain, count = grey, max(KEPT_EIGENFACES, len(grey.eigenvalues))
        if faces.ndim == 4:
            plain = PixelSpace.fit(faces := _all_tinted(faces), count)
        return cls(plain, ShapeSpace.fit(faces, count) if shape else None)

    def arrays(self) -> dict[str, Any]:
        """What a file must hold beside the grey eigenfaces."""
        arrays = prefixed("colour", fields_of(self.plain)) if self.in_colour else {}
        if space := self.shaped:
            arrays |= {"shape_template": space.template, **prefixed("shape", fields_of(space.shapes))}
            arrays |= prefixed("texture", fields_of(space.textures))
        return arrays

    @classmethod
    def restore(cls, stored: Stored, size: Size, grey: PixelSpace | None, shape: bool) -> "Drawing":
        """The inverse of `arrays`, for faces of this `size`. It is in colour unless `grey` eigenfaces are given."""
        plain = grey or PixelSpace.restore(stored.under("colour"), (*size[::-1], 3))
        if not shape:
            return cls(plain)
        template = stored.array("shape_template", *edges(np.zeros(size[::-1])).shape)
        shapes = PixelSpace.restore(stored.under("shape"), (*size[::-1], 2))
        textures = PixelSpace.restore(stored.under("texture"), plain.mean_face.shape)
        return cls(plain, ShapeSpace(template, shapes, textures))

    @property
    def space(self) -> PixelSpace | ShapeSpace:
        """What draws. Ask it for the mean face, for samples and averages, and for what a k stands for."""
        return self.shaped or self.plain

    @property
    def in_colour(self) -> bool:
        """Whether faces are (h, w, 3)."""
        return self.plain.mean_face.ndim == 3

    @property
    def knows_colours(self) -> bool:
        """Whether it has learnt any colours. With `colour`, grey pictures give (h, w, 3) faces that are still grey."""
        return self.in_colour and not lacks_colour(self.plain.mean_face)

    def redraw(self, faces: Array, k: Components = None, exaggerate: float = 1) -> FloatArray:
        """The m `faces` from `k` numbers each. A caricature `exaggerate`s how they differ from the mean."""
        drawn = self.space.redraw(np.array([self._tinted(face) for face in faces]), self.space.count(k), exaggerate)
        return np.array([faded(new, lacks_colour(old)) for old, new in zip(faces, drawn, strict=True)])

    def fill_in(self, face: Array, missing: BoolArray, k: Components = None) -> FloatArray:
        """The `face` with its (h, w) `missing` pixels filled in by `k` plain eigenfaces, and the others kept."""
        visible = face.astype(np.float32)
        visible[missing] = 0  # A red scribble must not make a grey picture count as a colour one.
        filled = faded(fill_in(self.plain, self._tinted(visible), missing, k), lacks_colour(visible))
        visible[missing] = filled[missing]
        return visible

    def morph(self, first: Array, second: Array, steps: int, k: Components = None) -> FloatArray:
        """`steps` faces on the way from the `first` to the `second`."""
        frames = self.space.morph(self._tinted(first), self._tinted(second), steps, k)
        return np.array(list(map(faded, frames, np.linspace(lacks_colour(first), lacks_colour(second), steps))))

    def _tinted(self, face: Array) -> Array:
        return tinted(face, self.plain.mean_face)


def _all_tinted(faces: Grey) -> Grey:
    """The (m, h, w, 3) `faces`, with the grey ones tinted like the mean of the others."""
    is_grey = np.array([lacks_colour(face) for face in faces])
    if is_grey.all():
        warn("None of the pictures has any colour, so --colour only makes the model larger.")
    if is_grey.all() or not is_grey.any():
        return faces
    mean, result = faces.mean(axis=0, where=~is_grey[:, None, None, None]), allocate(faces.shape, np.uint8)
    for index, face in enumerate(faces):
        result[index] = np.rint(tinted(face, mean))
    return result


_FAINTEST_COLOUR = 1  # grey levels; JPEG leaves about so much in a grey picture


def hues(face: Array) -> FloatArray:
    """What an (h, w, 3) `face` has beyond its brightness."""
    return face - brightness(face)[..., None]


def lacks_colour(face: Array) -> bool:
    """Whether a `face` has red, green and blue, but is grey all the same."""
    return face.ndim == 3 and bool(np.abs(hues(face)).mean() < _FAINTEST_COLOUR)


def tinted(face: Array, like: Array) -> Array:
    """The `face` or, if it lacks colour, one as bright with the hues of the face that it is to be `like`."""
    if not lacks_colour(face):
        return face
    tint = np.clip(hues(like) / (brightness(like)[..., None] + 1), -1, 1)
    return face + tint * np.minimum(face, 255 - face)  # Black and white have no room for colour.


def faded(face: Array, share: float) -> Array:
    """The `face` without this `share` of its colour."""
    return face - np.float32(share) * hues(face) if share else face
