"""Eigenfaces of shape and of texture.

Adding up faces whose eyes lie in different places gives a blur. So each face is first warped onto the mean face. Its
*shape* is the flow that does that, its *texture* is the warped picture, and each gets a PCA of its own.

I. Craw and P. Cameron, "Parameterising images for recognition and reconstruction", BMVC 1991.
D. Beymer and T. Poggio, "Image representations for visual learning", Science 272, 1996.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, brightness
from eigenfaces.blocks import allocate, ordered_map
from eigenfaces.errors import DataError
from eigenfaces.pca.projection import Components
from eigenfaces.reconstruction.caricature import without_pose
from eigenfaces.reconstruction.fitting import Fit, Fitter
from eigenfaces.reconstruction.flow import (
    SMALLEST_SIDE,
    Warp,
    blurred,
    chained,
    edges,
    flow_to,
    inverse,
    mean_edges,
    warp,
)
from eigenfaces.reconstruction.matching import details, from_rest, mismatch, refined
from eigenfaces.reconstruction.pixels import PixelSpace, count_of
from eigenfaces.reconstruction.retouching import filling_oval

# The next two values were chosen on ORL's people 1–34 and on the training half of `lfw62`.
_SHAPES = 25  # the number of shape components
_SHAPES_SHARE = 0.3  # the share of a face's k coordinates that describe its shape
_SAMPLED_SHARE = 0.8  # of the variance, chosen by eye. More adds faint glasses to a random face.
_MORPH_SMOOTHING = 0.025  # of the width, chosen by eye. With less, block matching leaves a ragged outline.
_TEMPLATE_FACES, _SHAPE_FACES = 100, 250  # Using at most this many faces limits the time and memory for a large set.


@dataclass(frozen=True)
class ShapeSpace:
    """Reconstructs faces with the same methods as `PixelSpace`. Its k counts shape and texture components together."""

    template: FloatArray  # the mean face's edges, from which every flow starts
    shapes: PixelSpace  # of (h, w, 2) flows
    textures: PixelSpace  # of the faces after they are warped onto the mean face

    @classmethod
    def fit(cls, faces: Grey, count: int) -> "ShapeSpace":
        """Compute the shape components and up to `count` texture components of (m, h, w) or (m, h, w, 3) `faces`."""
        if min(faces.shape[1:3]) < SMALLEST_SIDE:
            raise DataError(
                f"--shape needs faces of at least {SMALLEST_SIDE} pixels in width and height. Use a larger --size."
            )
        template = mean_edges(np.array([brightness(face) for face in _some_of(faces, _TEMPLATE_FACES)]))
        greys = [brightness(face) for face in _some_of(faces, _SHAPE_FACES)]
        flows = np.array(list(ordered_map(partial(flow_to, template=template), greys, "Learning shapes")))
        if not np.ptp(flows, axis=0).any():
            raise DataError("All these faces have the same shape. Add pictures of other faces, or leave out --shape.")
        shapes, textures = PixelSpace.fit(flows, _SHAPES), allocate(faces.shape, np.uint8)
        for index, texture in enumerate(ordered_map(partial(_texture, template, shapes), list(faces), "Warping")):
            textures[index] = np.rint(texture).clip(0, 255)
        return cls(template, shapes, PixelSpace.fit(textures, count))

    @property
    def mean_face(self) -> FloatArray:
        """The mean texture in the mean shape."""
        return self.draw(np.zeros(0), np.zeros(0))

    def count(self, k: Components) -> int:
        """The number of components that `k` asks for. A share refers to the variance of the textures."""
        is_shape = self._is_shape()
        shares = np.zeros(len(is_shape))
        shares[~is_shape] = self.textures.shares  # The shape components get a share of 0.
        return count_of(k, shares)

    def draw(self, shape: Array, texture: Array, exaggerate: float = 1) -> FloatArray:
        """Reconstruct a face from its `shape` and `texture` coordinates, and `exaggerate` its shape by a factor."""
        flow = self.shapes.inverse_transform(shape)[0]
        if exaggerate != 1:
            flow += (exaggerate - 1) * without_pose(flow - self.shapes.mean_face, self.template)
        return Warp(inverse(flow))(self.textures.inverse_transform(texture)[0])

    def fits(self, face: Array, as_grey: bool = False) -> Iterator[Fit]:
        """Yield the reconstructions of a `face` from 0, 1, 2 and up to all components. Their error never rises.

        If a colour face is to be shown `as_grey`, that is the error of its brightness.
        """
        return Fitter(self.shapes, self.textures, face, self._flow_to(face), as_grey).fits(self._is_shape().tolist())

    def describe(self, face: Array, count: int, as_grey: bool = False) -> tuple[FloatArray, FloatArray]:
        """The shape and texture coordinates, `count` in all, that reconstruct the `face`."""
        fit = next(islice(self.fits(face, as_grey), count, None))
        return fit.shape, fit.texture

    def redraw(self, faces: Array, count: int) -> FloatArray:
        """Reconstruct the `faces` from `count` coordinates each."""
        return np.array([self.draw(*self.describe(face, count)) for face in faces])

    def morph(self, first: Array, second: Array, steps: int, k: Components = None) -> FloatArray:
        """Generate `steps` faces whose features move from the `first` face to the `second` as the pictures blend."""
        start, end = self._flows_to_both(brightness(first), brightness(second))
        if k is not None:
            first, second = self.redraw(np.stack([first, second]), self.count(k))
        frames = []
        for share in np.linspace(0, 1, steps):
            # The whole motion, from the first face to the second, of the point that is at each pixel of this frame.
            motion = warp(end - start, inverse(start + share * (end - start)), order=1)
            frames.append((1 - share) * warp(first, -share * motion) + share * warp(second, (1 - share) * motion))
        return np.array(frames, np.float32)

    def sampled(self, k: Components = None) -> tuple[int, int]:
        """The numbers of shape and of texture components in a random face."""
        shapes, textures = self._split(self.count(_SAMPLED_SHARE if k is None else k))
        return int(shapes), int(textures)

    def sample(self, count: int, seed: int, k: Components = None) -> FloatArray:
        """Generate `count` faces, each with a random shape and a random texture."""
        shapes, textures = self.sampled(k)
        spreads = np.sqrt(np.r_[self.shapes.eigenvalues[:shapes], self.textures.eigenvalues[:textures]])
        coordinates = np.random.default_rng(seed).standard_normal((count, len(spreads))) * spreads
        return np.array([self.draw(row[:shapes], row[shapes:]) for row in coordinates])

    def average(self, faces: Array) -> FloatArray:
        """The mean texture of the `faces`, in their mean shape."""
        flows = [self._flow_to(face) for face in _some_of(faces, _SHAPE_FACES)]
        textures = list(map(warp, _some_of(faces, _SHAPE_FACES), flows))
        return warp(np.mean(textures, axis=0), inverse(np.mean(flows, axis=0)))

    def _flow_to(self, face: Array) -> FloatArray:
        return flow_to(brightness(face), self.template)

    def _flows_to_both(self, first: Array, second: Array) -> tuple[FloatArray, FloatArray]:
        """The flows from one shape to the same features of two grey faces."""
        start, end = self._flow_to(first), self._flow_to(second)
        # Both faces are aligned with the mean face. Aligning them with each other corrects what that missed.
        end += flow_to(warp(second, end), edges(warp(first, start)))
        # Optical flow can take a low mouth for a chin, and the morph then has two mouths. Block matching may do better.
        still, everywhere = np.zeros_like(start), np.ones(first.shape, np.float32)
        matching = second, details(first, still), filling_oval(first.shape[::-1])
        by_blocks = from_rest(first, second, everywhere)
        by_flow = refined(chained(inverse(start), end), second, matching[1], everywhere)
        if mismatch(by_blocks, *matching) < mismatch(by_flow, *matching):
            return still, blurred(by_blocks, _MORPH_SMOOTHING * first.shape[1])
        return start, end

    def _is_shape(self) -> BoolArray:
        """For each component in the order in which they are used, whether it describes shape and not texture."""
        shapes, _ = self._split(np.arange(len(self.shapes.shares) + len(self.textures.shares) + 1))
        return np.diff(shapes) > 0

    def _split(self, count: int | Array) -> tuple[Array, Array]:
        """Divide `count` components into the number for shape and the number for texture."""
        shapes = np.clip(np.floor(_SHAPES_SHARE * count), count - len(self.textures.shares), len(self.shapes.shares))
        return shapes.astype(int), count - shapes.astype(int)


def _some_of(faces: Array, most: int) -> Array:
    """An evenly spaced selection of at most `most` of the `faces`."""
    return faces[:: math.ceil(len(faces) / most)]


def _texture(template: Array, shapes: PixelSpace, face: Array) -> FloatArray:
    """Warp a `face` by its flow as the `shapes` reconstruct it, so that the texture keeps what they cannot explain."""
    return warp(face, shapes.redraw(flow_to(brightness(face), template)[None], len(shapes.shares))[0])
