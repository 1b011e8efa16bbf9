"""Pixel values of any type and range, as grey levels from 0 to 255."""

import numpy as np

from eigenfaces.arrays import Array, Grey
from eigenfaces.errors import DataError

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # the weights of red, green and blue in ITU-R BT.601


def to_levels(pixels: Array) -> Grey:
    """Scale an array of any shape, as a whole, to uint8."""
    if pixels.dtype == np.uint8:
        return pixels
    black, white = black_and_white(pixels)
    levels = np.subtract(pixels, black, dtype=np.float32, casting="unsafe")
    levels *= 255 / (white - black)
    return np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)


def black_and_white(pixels: Array) -> tuple[float, float]:
    """The values that stand for black and for white in an array of any shape, judged by its type and range."""
    if pixels.dtype == np.uint8:
        return 0, 255
    if pixels.dtype.kind not in "biuf" or not pixels.size:
        raise DataError(f"pixels must be numbers, but these are {pixels.size} values of type {pixels.dtype}")
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise DataError("the pixels hold NaN or infinity; replace those values")
    is_float = pixels.dtype.kind == "f"
    # Each pair is a usual value for white, and the largest value that is still taken for that range. Noise and
    # reconstruction push floats somewhat outside their range, and those are clipped instead of rescaled.
    ranges = [(1, 2), (255, 510)] if is_float else [(1, 1), (255, 255)]
    for white, most in [*ranges, (1023, 1023), (4095, 4095), (65535, 65535)]:
        if high <= most:
            if low >= (-0.75 * white if is_float else 0) and (low >= 0 or high > -1.5 * low):
                return 0, white
            break
    return min(low, 0), max(high, low + 1)


def is_colour(pixels: Array) -> bool:
    """Whether the last axis of `pixels` holds colour channels."""
    return pixels.ndim >= 3 and pixels.shape[-1] in (1, 3, 4)


def to_grey(pixels: Array) -> Grey:
    """One (h, w) picture, or one with a last axis of 1, 3 (RGB) or 4 (RGBA) channels, as (h, w) grey."""
    levels = to_levels(pixels)
    if not is_colour(levels):
        return levels
    if levels.shape[-1] == 1:
        return levels[..., 0]
    grey = levels[..., :3] @ _LUMA
    if levels.shape[-1] == 4:
        grey = 255 - (255 - grey) * (levels[..., 3] / np.float32(255))
    return np.rint(grey).astype(np.uint8)
