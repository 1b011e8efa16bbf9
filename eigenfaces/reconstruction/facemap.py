"""Turk and Pentland's face map: the distance from face space at every position of a picture.

A window x lies |x − μ|² − Σ (vᵢ·(x − μ))² from face space, squared. For all the windows at once, each dot product in
that is a correlation of the picture with one eigenface, and the Fourier transform does those quickly.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import DataError
from eigenfaces.reconstruction.pixels import PixelSpace

# With more, any smooth patch can be drawn well too. Chosen for how often the nearest window was the face, among
# photographs of `gt-train` and `lfw62p-train`.
USUAL_EIGENFACES = 3
_LONGEST_SIDE = 64  # pixels; larger eigenfaces are shrunk first, which saves time
_LEAST_CONTRAST = 8  # grey levels. A flatter window is made up with noise, so a plain wall is no pattern.
_MOST_PIXELS = 2**24  # in the scaled picture


@dataclass(frozen=True)
class FaceMap:
    """The distances for windows of one size, and the `box` of the nearest, in the pixels of the `picture`."""

    picture: Image.Image = field(repr=False)
    distances: FloatArray = field(repr=False)  # (rows, columns) root mean square, in grey levels
    step: float  # pixels of the picture from one window to the next
    box: Box
    components: int


def face_map(space: PixelSpace, picture: Image.Image, count: int, window: float, frame: Size) -> FaceMap:
    """The map of the grey `picture` by the first `count` eigenfaces in `space`, for windows `window` pixels wide.

    They have the proportions of the `frame`.
    """
    space = _shrunk(space, count, frame)
    height, width = space.mean_face.shape
    step = min(window / width, picture.width / width, picture.height / height)  # The window must fit.
    size = max(width, round(picture.width / step)), max(height, round(picture.height / step))
    if size[0] * size[1] > _MOST_PIXELS:
        raise DataError(
            "The window has too many positions in a picture this large. Crop the picture, or use a larger --window."
        )
    distances = window_distances(space, np.asarray(picture.resize(size, Image.Resampling.BILINEAR)))
    top, left = np.unravel_index(distances.argmin(), distances.shape)
    box = round(left * step), round(top * step), round(width * step), round(height * step)
    return FaceMap(picture, distances, step, box, len(space.eigenfaces))


def window_distances(space: PixelSpace, pixels: Array) -> FloatArray:
    """The (H − h + 1, W − w + 1) distances from `space` of all the (h, w) windows in (H, W) `pixels`.

    Each window is first given the mean face's brightness and a face's usual contrast. Otherwise a blank wall, which
    is hardly more than a paler mean face, would be nearer than any real one.
    """
    from scipy import fft

    mean, size = space.mean_face, space.mean_face.size
    shape = [fft.next_fast_len(side, real=True) for side in pixels.shape]
    levels = pixels.astype(np.float32) - np.float32(pixels.mean())
    spectrum = fft.rfft2(levels, shape)

    def dot_products(pattern: Array, of: Array = spectrum) -> FloatArray:
        products = fft.irfft2(of * fft.rfft2(pattern.astype(np.float32), shape).conj(), shape)
        return products[: pixels.shape[0] - mean.shape[0] + 1, : pixels.shape[1] - mean.shape[1] + 1]

    box = np.full(mean.shape, 1 / size)
    variances = np.maximum(dot_products(box, fft.rfft2(levels**2, shape)) - dot_products(box) ** 2, 0)
    contrast = usual_contrast(space)
    gain = contrast / np.maximum(np.sqrt(variances), _LEAST_CONTRAST)
    # A pattern whose own mean is 0 is blind to a window's brightness, so no window needs centring.
    relief = mean - mean.mean()
    squares = contrast**2 * size - 2 * gain * dot_products(relief) + np.sum(relief**2)
    for eigenface in space.eigenfaces:
        squares -= (gain * dot_products(eigenface - eigenface.mean()) - np.sum(eigenface * relief)) ** 2
    return np.sqrt(np.maximum(squares, 0) / size)


def usual_contrast(space: PixelSpace) -> float:
    """About the standard deviation of the grey levels within one of the training faces."""
    return float(np.sqrt(space.mean_face.var() + space.eigenvalues @ space.eigenfaces.var(axis=(1, 2))))


def _shrunk(space: PixelSpace, count: int, frame: Size) -> PixelSpace:
    """The first `count` eigenfaces of `space`, made small in the shape of the `frame`, and orthonormal again."""
    width, height = frame
    zoom = min(1, _LONGEST_SIDE / max(height, width))
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    pictures = (Image.fromarray(each.astype(np.float32)) for each in (space.mean_face, *space.eigenfaces[:count]))
    small = np.array([np.asarray(each.resize(size, Image.Resampling.BILINEAR)) for each in pictures])
    axes, lengths = np.linalg.qr(small[1:].reshape(count, small[0].size).T)
    eigenvalues = space.eigenvalues[: len(lengths)] * lengths.diagonal() ** 2
    eigenfaces = axes.T.reshape(len(lengths), *small[0].shape)
    return replace(space, mean_face=small[0], eigenfaces=eigenfaces, eigenvalues=eigenvalues)
