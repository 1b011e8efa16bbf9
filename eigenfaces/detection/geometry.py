"""Where a face is, and how to cut it out: scaled, shifted and turned."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from eigenfaces.arrays import Grey, Size

Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, width and height, in the pixels of the upright picture."""

_RIM = 3  # pixels; how far interpolation reaches beyond the points that it is asked for


@dataclass(frozen=True)
class Pose:
    """Where a face is: a square from the brow to below the mouth.

    Points are complex numbers x + iy, so that multiplying by one turns and scales at once. In face coordinates the
    square has its centre at 0 and sides of 1, and the point z lies at the pixel centre + z·axis.
    """

    centre: complex
    axis: complex  # the square's top edge, left to right: its length is the size and its angle the tilt

    @classmethod
    def of(cls, x: float, y: float, across: float, down: float) -> "Pose":
        """The pose with its centre at (`x`, `y`) and the top edge (`across`, `down`)."""
        return cls(complex(x, y), complex(across, down))

    @classmethod
    def around(cls, box: Box) -> "Pose":
        """The upright square that just holds a `box`."""
        left, top, width, height = box
        return cls(complex(left + width / 2, top + height / 2), max(width, height))

    def numbers(self) -> list[float]:
        """The four numbers that `of` takes."""
        return [self.centre.real, self.centre.imag, self.axis.real, self.axis.imag]

    @property
    def side(self) -> float:
        """The square's side, in pixels."""
        return abs(self.axis)

    def scaled(self, factor: float) -> "Pose":
        """The same face in a picture that is `factor` times as large."""
        return Pose(self.centre * factor, self.axis * factor)

    def shifted(self, offset: complex) -> "Pose":
        """The same face, moved by `offset`."""
        return Pose(self.centre + offset, self.axis)

    def turned(self, degrees: float) -> "Pose":
        """The same square, turned clockwise about its centre."""
        return Pose(self.centre, self.axis * cmath.rect(1, math.radians(degrees)))

    def tilt(self, other: "Pose | None" = None) -> float:
        """The clockwise angle from the `other` pose, or from upright, to this one, in degrees from −180 to 180."""
        return math.degrees(cmath.phase(self.axis / (other.axis if other else 1)))

    def carried(self, start: "Pose", end: "Pose") -> "Pose":
        """This pose after the turn, scaling and shift that take the pose `start` to `end`."""
        change = end.axis / start.axis
        return Pose(end.centre + (self.centre - start.centre) * change, self.axis * change)

    def overlaps(self, other: "Pose") -> bool:
        """Whether `other` lies so near that it must be the same face: its centre is within the larger square."""
        return abs(self.centre - other.centre) < 0.5 * max(self.side, other.side)

    def box(self, size: Size) -> Box:
        """The upright square, as far as it lies inside a picture of this `size`."""
        corner = (1 + 1j) * self.side / 2
        first, last = self.centre - corner, self.centre + corner
        left, top = max(0, round(first.real)), max(0, round(first.imag))
        return left, top, min(size[0], round(last.real)) - left, min(size[1], round(last.imag)) - top


class Found(NamedTuple):
    """A face, and how sure its detector is of it, on that detector's own scale.

    The last two fields say whether a shorter search would have found this face too. With them, an index can answer such
    a search from the stored result of a full one.
    """

    pose: Pose
    score: float
    found_up_to: float = math.inf  # the largest `min_face` with which `find_faces` finds it
    found_after: float = 0  # the side of the largest face found before it, at which a search may have stopped


def distinct(faces: list[Found]) -> list[Found]:
    """The `faces` without repeats. Of two that overlap, the first stays."""
    kept: list[Found] = []
    for face in faces:
        if not any(face.pose.overlaps(other.pose) for other in kept):
            kept.append(face)
    return kept


def reduction(long_side: int, least: int) -> int:
    """The largest of 1, 2, 4, 8 and so on by which a `long_side` can be divided without falling below `least`."""
    return 1 << (max(1, long_side // least).bit_length() - 1)


def scaled_to(image: Image.Image, long_side: int) -> Image.Image:
    """The `image` with this `long_side`, scaled quickly and well enough for a detector."""
    zoom = long_side / max(image.size)
    size = max(1, round(zoom * image.width)), max(1, round(zoom * image.height))
    return image if size == image.size else image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)


def rotated(image: Image.Image, quarters: int) -> tuple[Image.Image, Pose, Pose]:
    """The `image` after so many anticlockwise quarter turns, and two poses, `in_turned` and `in_original`.

    For a pose in the turned image, `pose.carried(in_turned, in_original)` is the same face in the original.
    """
    result = image.rotate(90 * quarters, expand=True) if quarters else image
    return result, Pose(complex(*result.size) / 2, 1), Pose(complex(*image.size) / 2, 1j**quarters)


def scaled_to_cover(image: Image.Image, size: Size) -> Grey:
    """Scale `image` until it covers `size`, and keep its (h, w) centre."""
    if image.size == size:
        return np.asarray(image)
    scale = min(image.width / size[0], image.height / size[1])
    left, top = max(0, (image.width - scale * size[0]) / 2), max(0, (image.height - scale * size[1]) / 2)
    box = (left, top, image.width - left, image.height - top)
    return np.asarray(image.resize(size, Image.Resampling.LANCZOS, box, reducing_gap=3))


def resized(image: Image.Image, size: Size) -> Grey:
    """All of `image` at this `size`, even if that changes its proportions."""
    return np.asarray(image if image.size == size else image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3))


def cut(image: Image.Image, pose: Pose, size: Size, framing: Pose, mode: str = "L") -> Grey:
    """The crop of `size`, in Pillow's `mode`, in which the face at `pose` in `image` comes to lie at `framing`."""
    patch = Patch(image, pose, size, framing, mode, Image.Resampling.BICUBIC)
    return patch.view(pose, size, framing)


class Patch:
    """The part of `image` that a crop of `size` covers, when the face at `pose` is to lie at `framing`.

    It is shrunk to the crop's scale first, since turning alone would skip pixels. Beyond the picture's border, its
    edge pixels are repeated. `mode` and `resampling` are Pillow's.
    """

    def __init__(
        self, image: Image.Image, pose: Pose, size: Size, framing: Pose, mode: str, resampling: Image.Resampling
    ) -> None:
        whole = Pose(complex(*size) / 2, 1).carried(framing, pose)
        across, down = abs(whole.axis.real), abs(whole.axis.imag)
        self._step, self._resampling = max(1, whole.side), resampling  # pixels of the picture in one of the patch
        reach = complex(size[0] * across + size[1] * down, size[0] * down + size[1] * across) / 2
        first, last = (whole.centre - reach) / self._step, (whole.centre + reach) / self._step
        columns, left, right = _inside(first.real, last.real, image.width / self._step)
        rows, top, bottom = _inside(first.imag, last.imag, image.height / self._step)
        self._corner = complex(columns.start - left, rows.start - top)
        box = [min(self._step * edge, most) for edge, most in ((columns.stop, image.width), (rows.stop, image.height))]
        start = self._step * columns.start, self._step * rows.start
        cropped = image.crop((int(start[0]), int(start[1]), math.ceil(box[0]), math.ceil(box[1]))).convert(mode)
        inner = (start[0] % 1, start[1] % 1, box[0] - int(start[0]), box[1] - int(start[1]))
        self._image = cropped.resize((len(columns), len(rows)), resampling, inner, reducing_gap=2)
        if left or right or top or bottom:
            pixels = np.asarray(self._image)
            self._image = Image.fromarray(np.pad(pixels, ((top, bottom), (left, right), (0, 0))[: pixels.ndim], "edge"))

    def view(self, pose: Pose, size: Size, framing: Pose) -> Grey:
        """The (h, w) or (h, w, 3) crop of `size` in which `pose`, in the whole picture, comes to lie at `framing`."""
        origin = Pose(0, 1).carried(framing, pose.scaled(1 / self._step).shifted(-self._corner))
        turn, shift = origin.axis, origin.centre
        matrix = (turn.real, -turn.imag, shift.real, turn.imag, turn.real, shift.imag)
        return np.asarray(self._image.transform(size, Image.Transform.AFFINE, matrix, self._resampling))


def _inside(first: float, last: float, length: float) -> tuple[range, int, int]:
    """Of the pixels from `first` to `last`: those within `length`, and how many lie before and after them."""
    start, stop, whole = math.floor(first) - _RIM, math.ceil(last) + _RIM, max(1, int(length))
    inside = range(min(max(start, 0), whole - 1), max(min(stop, whole), 1))
    return inside, max(0, inside.start - start), max(0, stop - inside.stop)
