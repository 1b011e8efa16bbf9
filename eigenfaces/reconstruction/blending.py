"""What makes a pasted face blend in: its outline, the light on it, and filling a gap from its surroundings.

These are the small tools, on plain arrays, that `pasting.py` and `in_place.py` are built from. Positions are given in
the face coordinates of `Pose`, in which the face's square has its centre at 0 and sides of 1.
"""

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, Size, brightness
from eigenfaces.detection.geometry import Pose

# The oval within which a face is pasted, chosen by eye. It is opaque from the hairline to the chin, and has faded out
# before the edge of a whole crop.
_CENTRE, _HALF_WIDTH, _HALF_HEIGHT = 0.035j, 0.53, 0.63
_SQUARENESS = 2.4  # the exponent of a superellipse, since a jaw is wider than an ellipse
_FADING = 0.2  # the share of its radius over which it fades out
_MIDDLE, _MIDDLE_TAPER = 0.85, 0.45  # An oval of this relative size and this taper lies within even a narrow jaw.
_OUTLINE_AGREEMENT = 30  # grey levels; two people's jaws differ by less than this, and a jaw and a collar by more
_AGREEMENT_REACH = 0.03  # Faces are compared over this share of their width, so that single pixels do not count.
# The lips in face coordinates, and their red, green and blue. All were read from a mean of `gt` faces.
_MOUTH, _LIPS_HALF_WIDTH, _LIPS_HALF_HEIGHT = 0.3j, 0.14, 0.045
_LIP_HUE = np.array([0.13, -0.06, 0.01], np.float32)
_BACKGROUND_BLUR = 0.06  # as a share of the width; enough to hide the stripes of a shirt
_AVERAGING_STEPS = 12  # at each size; with fewer, the blocks of the smaller size show
_SMEAR = 2  # pixels; compression spreads damage about this far beyond its mask


def face_oval(size: Size, framing: Pose, taper: float = 0) -> FloatArray:
    """The (h, w) weights, 1 on the face and 0 well outside it, for a crop of `size` with the face at `framing`.

    Towards the chin, the oval narrows by the share `taper`, like an egg.
    """
    places = _in_face_coordinates(size, framing) - _CENTRE
    down = places.imag / _HALF_HEIGHT
    across = places.real / _HALF_WIDTH / (1 - taper * down.clip(0, 1))
    radius = np.linalg.norm([across, down], _SQUARENESS, axis=0)
    weights = np.sin(np.pi / 2 * np.clip((1 - radius) / _FADING, 0, 1)) ** 2
    return (np.rint(255 * weights) / 255).astype(np.float32)  # Less than one level of opacity is none.


def lip_hues(size: Size, framing: Pose) -> FloatArray:
    """The (h, w, 3) hues that lips usually add to the skin, as shares of its brightness. See `face_oval`."""
    places = _in_face_coordinates(size, framing) - _MOUTH
    radius = np.hypot(places.real / _LIPS_HALF_WIDTH, places.imag / _LIPS_HALF_HEIGHT)
    return np.exp(-(radius**4))[..., None] * _LIP_HUE


def agreement(face: Array, other: Array, levels: float) -> FloatArray:
    """How well two faces match around each pixel, as (h, w) weights.

    A weight is 1 where the faces are equally bright, and falls to 1/e where they are so many grey `levels` apart.
    """
    from scipy.ndimage import gaussian_filter

    difference = brightness(face) / 1.0 - brightness(other)  # The division turns bytes into floats, which cannot wrap.
    errors = np.square(difference / levels)
    return np.exp(-gaussian_filter(errors, _AGREEMENT_REACH * face.shape[1]))


def without_surroundings(face: Array, host: Array, framing: Pose) -> FloatArray:
    """A whole `face` that is to replace the face `host`, without the collar and the background that it came with.

    The middle is kept. Towards the outline it is kept only where it is fairly like the host, as a jaw or a beard is.
    """
    middle = face_oval((face.shape[1], face.shape[0]), Pose(framing.centre, _MIDDLE * framing.axis), _MIDDLE_TAPER)
    # Give the face the host's average brightness and colour, so that the two can be compared.
    lit = face * (np.average(host, (0, 1), middle) + 1) / (np.average(face, (0, 1), middle) + 1)
    kept = middle + (1 - middle) * agreement(lit, host, _OUTLINE_AGREEMENT)
    return host + per_channel(kept, face) * (lit - host)


class Light:
    """A model of the lighting on a face, as a sum of smooth changes of brightness and colour.

    The changes are the `count` two-dimensional cosines of lowest frequency. They are fitted by least squares, in which
    the face's (h, w) `oval` gives the weight of each pixel.
    """

    EVEN = 3  # the `count` for even light: overall brightness, a left-to-right slope and a top-to-bottom slope

    def __init__(self, oval: Array, count: int = EVEN) -> None:
        self._inside = oval > 0
        self._weights = oval[self._inside][:, None]
        down, across = (np.pi * (at + 0.5) / side for at, side in zip(self._inside.nonzero(), oval.shape, strict=True))
        slowest = sorted(np.ndindex(count, count), key=sum)[:count]
        cosines = np.array([np.cos(rows * down) * np.cos(columns * across) for rows, columns in slowest])
        self._basis = np.linalg.qr(cosines.T * self._weights)[0].astype(np.float32)  # (pixels, count), orthonormal

    def removed(self, faces: Array) -> FloatArray:
        """What the lighting cannot explain of (m, h, w) or (m, h, w, 3) `faces`, as m rows of weighted pixels."""
        channels = np.moveaxis(faces, 3, 1) if faces.ndim == 4 else faces[:, None]
        rows = (channels[:, :, self._inside] * self._weights.T).reshape(-1, len(self._weights))
        rows -= (rows @ self._basis) @ self._basis.T
        return rows.reshape(len(faces), channels.shape[1] * len(self._weights))

    def matched(self, face: Array, like: Array) -> FloatArray:
        """The (h, w) or (h, w, 3) `face`, relit to match the face `like`. Outside the oval, the result is `like`."""
        drawn, result = np.atleast_3d(face)[self._inside], np.atleast_3d(like).astype(np.float32)
        difference = (result[self._inside] - drawn) * self._weights
        result[self._inside] = drawn + self._basis @ (self._basis.T @ difference) / self._weights
        return result.reshape(face.shape)


def per_channel(weights: Array, face: Array) -> Array:
    """The (h, w) `weights`, shaped so that they can multiply an (h, w) or (h, w, 3) `face`."""
    return weights[..., None] if face.ndim == 3 else weights


def blurred_beside(face: Array, kept: Array) -> FloatArray:
    """An (h, w) or (h, w, 3) `face` that stays sharp where the (h, w) weights `kept` are 1, and is blurred at 0."""
    from scipy.ndimage import gaussian_filter

    blurred = gaussian_filter(face.astype(np.float32), _BACKGROUND_BLUR * face.shape[1], axes=(0, 1))
    return blurred + per_channel(kept, face) * (face - blurred)


def filled_smoothly(values: Array, known: BoolArray) -> FloatArray:
    """The (h, w) or (h, w, c) `values`, with all but the (h, w) `known` pixels filled in smoothly from those.

    Each unknown pixel is repeatedly replaced by the mean of its neighbourhood. That spreads values only slowly, so the
    first guess comes from solving the same problem at half the size.
    """
    from scipy.ndimage import uniform_filter

    is_known = per_channel(known, values)
    result = np.where(is_known, values, 0).astype(np.float32)
    if known.all() or not known.any():
        return result
    counts = _halved(is_known.astype(np.float32))
    coarse = filled_smoothly(_halved(result) / np.maximum(counts, 1), _halved(known) > 0)
    guess = coarse.repeat(2, 0).repeat(2, 1)[: known.shape[0], : known.shape[1]]
    for _ in range(_AVERAGING_STEPS):
        np.copyto(result, guess, where=~is_known)
        guess = uniform_filter(result, 3, axes=(0, 1))
    return result


def painted_over(picture: Grey, wanted: BoolArray, hidden: BoolArray, layer: Grey | None = None) -> Grey:
    """A `picture` whose `wanted` pixels are filled smoothly from nearby ones that are not `hidden`.

    They get the detail of a `layer` of the same size, if there is one. This is the seamless cloning of P. Pérez,
    M. Gangnet and A. Blake, "Poisson image editing", SIGGRAPH 2003.
    """
    from scipy.ndimage import binary_dilation, find_objects

    result = picture.copy()
    for box in find_objects(wanted.astype(np.uint8)):
        near = tuple(slice(max(0, side.start - 2 * _SMEAR), side.stop + 2 * _SMEAR) for side in box)
        detail = np.float32(0) if layer is None else layer[near].astype(np.float32)
        filled = detail + filled_smoothly(picture[near] - detail, ~binary_dilation(hidden[near], iterations=_SMEAR))
        result[near][wanted[near]] = np.rint(filled[wanted[near]]).clip(0, 255)
    return result


def _in_face_coordinates(size: Size, framing: Pose) -> Array:
    """The (h, w) places of the pixels in a crop of `size`, as `Pose` measures them on a face at `framing`."""
    rows, columns = np.ogrid[: size[1], : size[0]]
    return (columns + 0.5 + 1j * (rows + 0.5) - framing.centre) / framing.axis


def _halved(values: Array) -> Array:
    """The sums of the 2×2 blocks of (h, w) or (h, w, c) `values`."""
    for axis in range(2):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], 2), axis)
    return values
