"""Finding the upright faces in an array whose axes may be in any order. The smoothest pictures are the right ones."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array, Grey, Size
from eigenfaces.errors import DataError
from eigenfaces.sources.levels import to_grey, to_levels

_SAMPLED_FACES = 200
_SHORTEST_SIDE = 4
_LONGEST_SHAPE = 3  # The largest ratio between the sides of a face.
_ROUGHEST = 0.6  # Faces of 16 pixels reach 0.5, and pixels in the wrong order come near 1.
_CHANNEL_CORRELATION = 0.8  # Edges correlate above this in the channels of one picture, and far less in two pictures.
_FAINTEST = 64  # grey levels; a whole set that spans fewer has been scaled, for example to unit length


class _Layout(NamedTuple):
    """One way to read an array."""

    faces: Grey  # (m, h, w), or (m, w, h)
    counts: tuple[int, ...]  # the lengths of the axes that count the faces, the slowest first
    was_vector: bool  # whether the pixels came as one long vector


def unpack_faces(array: Array, sizes: Sequence[Size] = ()) -> tuple[Grey, tuple[int, ...]]:
    """The upright (m, h, w) faces in an `array`, and its axes that count them: (m,), or (people, pictures).

    Faces that are vectors must be square, or have one of the `sizes` or its proportions.
    """
    option = "--stored-size" if sizes else "--size"
    layouts = sorted(_layouts(_grey(array)), key=lambda each: _roughness(each.faces))
    if not layouts:
        raise DataError(f"an array of shape {array.shape} cannot hold faces, whichever way it is read.")
    limit = _ROUGHEST if _roughness(layouts[0].faces) <= _ROUGHEST else math.inf
    plausible = [each for each in layouts if _roughness(each.faces) <= limit]
    sized = [each for each in plausible if any(sorted(each.faces.shape[1:]) == sorted(size) for size in sizes)]
    # If no layout looks like pictures, a vector is reshaped only to a size that was given.
    best = next(iter(sized or [each for each in plausible if limit <= _ROUGHEST or not each.was_vector]), None)
    if best is None:
        raise DataError(
            f"an array of shape {array.shape} does not look like pictures at any width and height. "
            f"Give the size of one face with {option} WxH."
        )
    faces, height, width = best.faces, *best.faces.shape[1:]
    if not best.was_vector:
        faces = _upright(faces, factor=3)  # The axes of a stack are usually in the right order.
    elif sized and height != width and ((width, height) in sizes) != ((height, width) in sizes):
        faces = faces if (width, height) in sizes else faces.transpose(0, 2, 1)
    else:
        faces = _upright(faces)
        height, width = faces.shape[1:]
        if not sized and height != width and not any(width * down == height * across for across, down in sizes):
            raise DataError(
                f"each face has {height * width:,} pixels, but its width and height are not certain. "
                f"Give them with {option} WxH; it looks like {option} {width}x{height}."
            )
    return np.ascontiguousarray(faces), best.counts


def scale_set(pixels: Array) -> Grey:
    """The `pixels` of a whole set, in any shape, as grey levels with an ordinary contrast."""
    levels = to_levels(pixels)
    if pixels.dtype == np.uint8 or np.ptp(levels) >= _FAINTEST:
        return levels
    low, high = min(pixels.min(), 0), pixels.max()
    return to_levels((pixels - low) / (high - low)) if high > low else levels


def _grey(array: Array) -> Grey:
    """The `array` without its axes of length 1, and without the one of colour."""
    levels = scale_set(array).squeeze() if array.ndim > 2 else scale_set(array)
    for axis in reversed(range(levels.ndim) if levels.ndim > 2 else ()):
        if levels.shape[axis] in (3, 4) and _are_channels(channels := np.moveaxis(levels, axis, -1)):
            return to_grey(channels)
    return levels


def _are_channels(pixels: Grey) -> bool:
    edges = np.diff(pixels[:_SAMPLED_FACES, :_SAMPLED_FACES, ..., :2].astype(np.float32), axis=pixels.ndim - 2)
    first, second = edges.reshape(-1, 2).T
    return bool(first @ second >= _CHANNEL_CORRELATION * math.sqrt(first @ first) * math.sqrt(second @ second))


def _layouts(levels: Grey) -> Iterator[_Layout]:
    """Every way to read an array. The pixels' axes come last, as is usual in numpy, or first, as in MATLAB."""
    for pixel_axes in (1, 2):
        if (counting := levels.ndim - pixel_axes) not in (1, 2):
            continue
        pixels_first = levels.transpose(*reversed(range(pixel_axes, levels.ndim)), *range(pixel_axes))
        for array in (levels, pixels_first):
            index, pixels = array.shape[:counting], math.prod(array.shape[counting:])
            rows = array.reshape(-1, pixels)
            for width in range(_SHORTEST_SIDE, pixels // _SHORTEST_SIDE + 1) if pixel_axes == 1 else array.shape[-1:]:
                sides = width, pixels // width
                if pixels % width == 0 and _SHORTEST_SIDE <= min(sides) >= max(sides) / _LONGEST_SHAPE:
                    yield _Layout(rows.reshape(len(rows), -1, width), index, pixel_axes == 1)


def _upright(stack: Grey, factor: float = 1) -> Grey:
    """Transpose the faces if that makes them `factor` times more symmetric from left to right."""
    transposed = stack.transpose(0, 2, 1)
    return transposed if _asymmetry(stack) > factor * _asymmetry(transposed) else stack


def _sample(stack: Grey) -> Array:
    return stack[:: math.ceil(len(stack) / _SAMPLED_FACES)].astype(np.float32)


def _asymmetry(stack: Grey) -> float:
    # Edges are compared, because light from one side makes the brightness itself asymmetric.
    edges = np.hypot(*np.gradient(np.sqrt(_sample(stack)), axis=(1, 2))).mean(axis=0)
    return float(np.square(edges - edges[:, ::-1]).mean())


def _roughness(stack: Grey) -> float:
    """How much neighbouring pixels differ: near 0 for pictures, near 1 for pixels in the wrong order."""
    sample = _sample(stack)
    steps = max(np.abs(np.diff(sample, axis=axis)).mean() for axis in (1, 2))
    return float(steps / (np.sqrt(2) * np.abs(sample - sample.mean(axis=(1, 2), keepdims=True)).mean() + 1e-9))
