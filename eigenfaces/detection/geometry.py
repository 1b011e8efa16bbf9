"""Cutting a face out of a picture: scaled, shifted and turned, but never stretched."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from PIL import Image

from eigenfaces.arrays import FloatArray, Grey, Size

Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, width and height, in the pixels of the upright picture."""


@dataclass(frozen=True)
class Pose:
    """Where a face is: a square from the brow to below the mouth. It maps face coordinates to pixels.

    Points are complex numbers x + iy. In face coordinates the square has its centre at 0 and sides of 1.
    """

    centre: complex
    axis: complex  # the square's top edge, left to right: its length is the size and its angle the tilt

    @property
    def side(self) -> float:
        """The square's side, in pixels."""
        return abs(self.axis)

    def scaled(self, factor: float) -> "Pose":
        """The same face in a picture that is `factor` times as large."""
        return Pose(self.centre * factor, self.axis * factor)

    def overlaps(self, other: "Pose") -> bool:
        """Whether `other` lies so near that it must be the same face."""
        return abs(self.centre - other.centre) < 0.55 * max(self.side, other.side)

    def box(self, size: Size) -> Box:
        """The upright square, as far as it lies inside a picture of this `size`."""
        corner = (1 + 1j) * self.side / 2
        first, last = self.centre - corner, self.centre + corner
        left, top = max(0, round(first.real)), max(0, round(first.imag))
        return left, top, min(size[0], round(last.real)) - left, min(size[1], round(last.imag)) - top


def fit_whole(image: Image.Image, size: Size) -> Grey:
    """Scale a picture until it covers `size`, and keep its centre."""
    if image.size == size:
        return np.asarray(image)
    scale = min(image.width / size[0], image.height / size[1])
    left, top = max(0, (image.width - scale * size[0]) / 2), max(0, (image.height - scale * size[1]) / 2)
    box = (left, top, image.width - left, image.height - top)
    return np.asarray(image.resize(size, Image.Resampling.LANCZOS, box, reducing_gap=3))


def cut(image: Image.Image, pose: Pose, size: Size, framing: Pose) -> Grey:
    """An (h, w) crop of `size` in which the face, at `pose` in the picture, comes to lie at `framing`."""
    step = pose.axis / framing.axis
    corner = pose.centre - framing.centre * step
    reach = abs(step) * math.hypot(*size) / 2
    centre = corner + complex(*size) / 2 * step
    region, origin, zoom = neighbourhood(image, centre, reach, min(1, 1 / abs(step)))
    points = (corner + grid(size) * step - origin) * zoom
    return np.rint(sample(region, points, smooth=True)).clip(0, 255).astype(np.uint8)


def neighbourhood(image: Image.Image, centre: complex, reach: float, zoom: float) -> tuple[FloatArray, complex, float]:
    """The picture within `reach` of `centre`, resampled by about `zoom`; its top left corner; the exact zoom."""
    zoom = max(zoom, 2 / min(image.size))
    left = min(max(0, centre.real - reach), max(0, image.width - 2 / zoom))
    top = min(max(0, centre.imag - reach), max(0, image.height - 2 / zoom))
    width = max(1, int((min(image.width, centre.real + reach) - left) * zoom))
    height = max(1, int((min(image.height, centre.imag + reach) - top) * zoom))
    box = (left, top, min(image.width, left + width / zoom), min(image.height, top + height / zoom))
    region = image.resize((width, height), Image.Resampling.BICUBIC, box)
    return np.asarray(region, np.float32), complex(left, top), zoom


def grid(size: Size) -> np.typing.NDArray[np.complex128]:
    """The (h, w) centres of a picture's pixels."""
    return np.arange(size[0]) + 0.5 + 1j * (np.arange(size[1])[:, None] + 0.5)


def sample(pixels: FloatArray, points: np.typing.NDArray[np.complex128], smooth: bool = False) -> FloatArray:
    """The values at `points`. Beyond its border, a picture continues as it ends."""
    from scipy.ndimage import map_coordinates

    values: FloatArray = map_coordinates(
        pixels, [points.imag - 0.5, points.real - 0.5], order=3 if smooth else 1, mode="nearest"
    )
    return values
