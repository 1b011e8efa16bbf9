"""Reconstructing grey or colour faces, with classic eigenfaces or with shape and texture.

Grey pictures in a colour model need care. Skin is reddish, so PCA would describe a grey face as "the mean face plus
blue". A grey picture is therefore tinted like the mean face first, and the tint is removed from the result.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, Size, brightness
from eigenfaces.blocks import allocate
from eigenfaces.errors import warn
from eigenfaces.pca.projection import Components
from eigenfaces.reconstruction.blending import per_channel
from eigenfaces.reconstruction.fitting import Fit
from eigenfaces.reconstruction.flow import Warp, edges, inverse
from eigenfaces.reconstruction.in_place import FEWEST_PIXELS, Patterns, light_for
from eigenfaces.reconstruction.pixels import KEPT_EIGENFACES, PixelSpace
from eigenfaces.reconstruction.repair import fill_in
from eigenfaces.reconstruction.shape import ShapeSpace
from eigenfaces.storage.stored import Stored, fields_of, prefixed

_FAINTEST_COLOUR = 1  # in grey levels. JPEG compression leaves about this much colour in a grey picture.


@dataclass(frozen=True)
class Drawing:
    """Reconstructs (h, w) or (h, w, 3) faces with the `shaped` space if there is one, or else the `plain` one."""

    plain: PixelSpace
    shaped: ShapeSpace | None = None

    @classmethod
    def fit(cls, faces: Grey, grey: PixelSpace, shape: bool) -> "Drawing":
        """Learn from grey or colour `faces` whose `grey` eigenfaces are known. With `shape`, learn their shapes too."""
        plain, count = grey, max(KEPT_EIGENFACES, len(grey.eigenvalues))
        if faces.ndim == 4:
            faces = _all_tinted(faces)
            plain = PixelSpace.fit(faces, count)
        return cls(plain, ShapeSpace.fit(faces, count) if shape else None)

    def arrays(self) -> dict[str, Any]:
        """The arrays that a model file must store in addition to the grey eigenfaces."""
        arrays = prefixed("colour", fields_of(self.plain)) if self.in_colour else {}
        if space := self.shaped:
            arrays |= {"shape_template": space.template, **prefixed("shape", fields_of(space.shapes))}
            arrays |= prefixed("texture", fields_of(space.textures))
        return arrays

    @classmethod
    def restore(cls, stored: Stored, size: Size, grey: PixelSpace | None, shape: bool) -> "Drawing":
        """Load what `arrays` stored, for faces of this `size`. It is in colour unless `grey` eigenfaces are given."""
        plain = grey or PixelSpace.restore(stored.under("colour"), (*size[::-1], 3))
        if not shape:
            return cls(plain)
        template = stored.array("shape_template", *edges(np.zeros(size[::-1])).shape)
        shapes = PixelSpace.restore(stored.under("shape"), (*size[::-1], 2))
        textures = PixelSpace.restore(stored.under("texture"), plain.mean_face.shape)
        return cls(plain, ShapeSpace(template, shapes, textures))

    @property
    def space(self) -> PixelSpace | ShapeSpace:
        """The space that reconstructs and generates faces."""
        return self.shaped or self.plain

    @property
    def in_colour(self) -> bool:
        """Whether faces are (h, w, 3)."""
        return self.plain.mean_face.ndim == 3

    @property
    def knows_colours(self) -> bool:
        """Whether the training faces had any colour. They may have had three channels and still been grey."""
        return self.in_colour and not is_grey(self.plain.mean_face)

    def redraw(self, faces: Array, k: Components = None, exaggerate: float = 1) -> FloatArray:
        """Reconstruct the `faces` from `k` coordinates each. An `exaggerate` above 1 makes caricatures."""
        tinted, are_grey = np.array([self._tinted(face) for face in faces]), [is_grey(face) for face in faces]
        count = self.space.count(k)
        if space := self.shaped:
            described = (space.describe(face, count, grey) for face, grey in zip(tinted, are_grey, strict=True))
            drawn = [space.draw(shape, texture, exaggerate) for shape, texture in described]
        else:
            drawn = list(self.plain.redraw(tinted, count, exaggerate))
        return np.array(list(map(_faded, drawn, are_grey)))

    def redraw_in_place(self, face: Array, count: int, oval: Array) -> FloatArray:
        """Reconstruct the (h, w) `oval` of a `face` from `count` coordinates, in its own light, for pasting."""
        tinted, light = self._tinted(face), light_for(count, oval)
        if space := self.shaped:
            # The shape is found best with a light and a background like those of the training faces. So they are
            # taken from a fit with every eigenface, and the real face is relit and blended into that fit.
            everything = len(self.plain.eigenvalues)
            all_light = light_for(everything, oval)
            usual = Patterns.of(self.plain, everything).fitted(tinted, all_light)
            usual += per_channel(oval, face) * (all_light.matched(tinted, usual) - usual)
            shape, texture = space.describe(usual, count)
            warp = Warp(inverse(space.shapes.inverse_transform(shape)[0]))
            patterns = Patterns.in_bands(space.textures, len(texture)).warped(warp)
        else:
            patterns = Patterns.in_bands(self.plain, count)
        return _faded(light.matched(patterns.fitted(tinted, light), tinted), is_grey(face))

    def fits(self, face: Array) -> Iterator[Fit]:
        """The fits of shape and texture from which `redraw` draws the `face`, for every k. Without shape, none."""
        return self.shaped.fits(self._tinted(face), is_grey(face)) if self.shaped else iter(())

    def fill_in(self, face: Array, missing: BoolArray, k: Components = None, oval: Array | None = None) -> FloatArray:
        """Fill in the pixels of the `face` that the (h, w) mask `missing` marks, using `k` classic eigenfaces.

        For a whole face, the (h, w) `oval` says which pixels are the face and not its background.
        """
        visible = face.astype(np.float32)
        visible[missing] = 0  # A red scribble must not make a grey picture count as a colour one.
        if oval is None or np.count_nonzero(oval * ~missing) < FEWEST_PIXELS:
            filled = fill_in(self.plain, self._tinted(visible), missing, k)
        else:
            filled = Patterns.of(self.plain, self.plain.count(k)).filled_in(self._tinted(visible), missing, oval)
        visible[missing] = _faded(filled, is_grey(visible))[missing]
        return visible

    def morph(self, first: Array, second: Array, steps: int, k: Components = None) -> FloatArray:
        """Generate `steps` faces that change gradually from the `first` face to the `second`."""
        frames = self.space.morph(self._tinted(first), self._tinted(second), steps, k)
        return np.array(list(map(_faded, frames, np.linspace(is_grey(first), is_grey(second), steps))))

    def _tinted(self, face: Array) -> Array:
        return _tinted_like(face, self.plain.mean_face)


def _all_tinted(faces: Grey) -> Grey:
    """The (m, h, w, 3) `faces`, with the grey ones tinted like the mean of the others."""
    grey = np.array([is_grey(face) for face in faces])
    if grey.all():
        warn("None of the pictures has any colour, so --colour only makes the model larger.")
    if grey.all() or not grey.any():
        return faces
    mean, result = faces.mean(axis=0, where=~grey[:, None, None, None]), allocate(faces.shape, np.uint8)
    for index, face in enumerate(faces):
        result[index] = np.rint(_tinted_like(face, mean))
    return result


def hues(face: Array) -> FloatArray:
    """The colour in an (h, w, 3) `face`: each channel minus the brightness."""
    return face - brightness(face)[..., None]


def is_grey(face: Array) -> bool:
    """Whether the `face` has three channels but no visible colour."""
    return face.ndim == 3 and bool(np.abs(hues(face)).mean() < _FAINTEST_COLOUR)


def _tinted_like(face: Array, like: Array) -> Array:
    """Give a grey (h, w, 3) `face` the hues of the face `like`. Any other face is returned unchanged."""
    if not is_grey(face):
        return face
    tint = np.clip(hues(like) / (brightness(like)[..., None] + 1), -1, 1)
    return face + tint * np.minimum(face, 255 - face)  # Tinting a black or white pixel would leave the range.


def _faded(face: Array, share: float) -> Array:
    """Remove this `share` of the colour from the `face`."""
    return face - np.float32(share) * hues(face) if share else face
