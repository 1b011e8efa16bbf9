"""Turk and Pentland's face map: the distance from face space at every position in a picture.

The squared distance of a window x from face space is |x − μ|² − Σ (vᵢ·(x − μ))², where μ is the mean face and vᵢ are
the eigenfaces. Taken over all windows, each dot product is a correlation, which the Fourier transform makes fast.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import DataError
from eigenfaces.reconstruction.flow import resized_to
from eigenfaces.reconstruction.pixels import PixelSpace

# More eigenfaces would reconstruct any smooth patch too. This number found the most faces in the photographs of
# `gt-train` and `lfw62p-train`.
USUAL_EIGENFACES = 3
_LONGEST_SIDE = 64  # in pixels. Larger eigenfaces are shrunk first, to save time.
_LEAST_CONTRAST = 8  # in grey levels. A flatter window, such as a plain wall, is not amplified any further.
_MOST_PIXELS = 2**24  # in the scaled picture, to limit the memory


@dataclass(frozen=True)
class FaceMap:
    """The distance of each window from face space, and the `box` of the nearest window in the `picture`."""

    picture: Image.Image = field(repr=False)
    distances: FloatArray = field(repr=False)  # (rows, columns) root mean square, in grey levels
    step: float  # pixels of the picture from one window to the next
    box: Box
    components: int


def face_map(space: PixelSpace, picture: Image.Image, count: int, window: float, frame: Size) -> FaceMap:
    """Map the grey `picture` with `count` eigenfaces. The windows are `window` pixels wide and shaped like `frame`."""
    space = _shrunk(space, count, frame)
    height, width = space.mean_face.shape
    step = min(window / width, picture.width / width, picture.height / height)  # The window must fit.
    size = max(width, round(picture.width / step)), max(height, round(picture.height / step))
    if size[0] * size[1] > _MOST_PIXELS:
        raise DataError(
            "The window has too many positions in a picture this large. Give a cropped copy, or a larger --window."
        )
    distances = window_distances(space, np.asarray(picture.resize(size, Image.Resampling.BILINEAR)))
    top, left = np.unravel_index(distances.argmin(), distances.shape)
    box = round(left * step), round(top * step), round(width * step), round(height * step)
    return FaceMap(picture, distances, step, box, len(space.eigenfaces))


def window_distances(space: PixelSpace, pixels: Array) -> FloatArray:
    """The (H − h + 1, W − w + 1) distances from `space` of all the (h, w) windows in (H, W) `pixels`.

    Each window is first given the brightness of the mean face and the contrast of a typical face. Otherwise a blank
    wall, which resembles a pale mean face, would be nearer to face space than any real face.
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
    # The dot product with a zero-mean pattern ignores a window's brightness, so the windows need no centring.
    centred_mean = mean - mean.mean()
    squares = contrast**2 * size - 2 * gain * dot_products(centred_mean) + np.sum(centred_mean**2)
    for eigenface in space.eigenfaces:
        squares -= (gain * dot_products(eigenface - eigenface.mean()) - np.sum(eigenface * centred_mean)) ** 2
    return np.sqrt(np.maximum(squares, 0) / size)


def usual_contrast(space: PixelSpace) -> float:
    """The typical standard deviation of the grey levels within one training face."""
    return float(np.sqrt(space.mean_face.var() + space.eigenvalues @ space.eigenfaces.var(axis=(1, 2))))


def _shrunk(space: PixelSpace, count: int, frame: Size) -> PixelSpace:
    """Shrink the first `count` eigenfaces to the proportions of the `frame`, and make them orthonormal again."""
    width, height = frame
    zoom = min(1, _LONGEST_SIDE / max(height, width))
    shape = max(1, round(height * zoom)), max(1, round(width * zoom))
    small = np.array([resized_to(each, shape) for each in (space.mean_face, *space.eigenfaces[:count])])
    axes, lengths = np.linalg.qr(small[1:].reshape(count, small[0].size).T)
    eigenvalues = space.eigenvalues[: len(lengths)] * lengths.diagonal() ** 2
    eigenfaces = axes.T.reshape(len(lengths), *shape)
    return replace(space, mean_face=small[0], eigenfaces=eigenfaces, eigenvalues=eigenvalues)
