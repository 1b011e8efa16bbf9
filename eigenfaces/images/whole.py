"""A whole picture as its file holds it, for the commands that change one part and must leave the rest alone."""

from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.sources.levels import black_and_white


class WholePicture(NamedTuple):
    """Upright pixels that keep their bit depth, their transparency and their ICC colour `profile`."""

    pixels: Array  # uint8 or uint16; (h, w), or (h, w, c) with grey and alpha, RGB, or RGB and alpha
    profile: bytes | None = None

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def in_colour(self) -> bool:
        """Whether it has red, green and blue channels."""
        return np.atleast_3d(self.pixels).shape[2] >= 3

    def with_layer(self, layer: Array, opacity: Array, *, fills_holes: bool = False) -> "WholePicture":
        """This picture under an 8-bit `layer` of the same size, which has an (h, w) `opacity` from 0 to 255.

        Transparent pixels stay transparent, unless the layer `fills_holes`.
        """
        pixels, covered = np.atleast_3d(self.pixels).copy(), opacity > 0
        colours, alpha = np.dsplit(pixels, [3 if self.in_colour else 1])
        weight = opacity[covered, None] / np.float32(255)
        white = black_and_white(colours)[1] if pixels.dtype == np.uint16 else 255
        new = np.atleast_3d(layer)[covered] * np.float32(max(white, 255) / 255)
        colours[covered] = np.rint(weight * new + (1 - weight) * colours[covered])
        if fills_holes:
            alpha[covered] = np.iinfo(pixels.dtype).max
        return self._replace(pixels=pixels.reshape(self.pixels.shape))
