"""Optical flow: where each point of the mean face lies in another face.

A flow is an (h, w, 2) array. It says how many pixels down, and how many to the right, each point has moved.
B. Lucas and T. Kanade, "An iterative image registration technique with an application to stereo vision", IJCAI 1981.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, FloatArray, IntArray

SMALLEST_SIDE = 8  # pixels. A smaller face has no features to follow.
# Flows are computed on a small copy of the face, of about `_SIDE` × `_SIDE` pixels. Lengths are in those pixels.
# All the values were chosen on ORL's people 1–34 and on the training half of `lfw62`.
_SIDE = 50
_FINEST, _COARSEST = 0.5, 4  # the sizes of the details that are matched
_LEAST_CONTRAST = 4  # in grey levels. Fainter details are mostly noise.
_ROUNDS = [(1.5, 10, 5), (0, 4, 3)]  # coarse, then fine: the pictures' blur, the window's radius and the flow's blur

_INVERTING_STEPS = 8
_DAMPING = 0.7  # Full steps do not converge where a flow stretches the picture to twice its size.
_INVERTING_POINTS = 32  # along each side. Flows are smooth, so the rest is interpolated.
_BORDER = 0.15  # the share of each side over which a flow fades out. It leaves room for ORL's largest shifts.
# Keys's cubic convolution: the weights of four neighbouring pixels are (1, t, t², t³) times this matrix.
_CUBIC = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]], np.float32) / 2


def warp(picture: Array, flow: Array, order: int = 3) -> FloatArray:
    """Sample the (h, w) or (h, w, c) `picture` at each pixel's position plus the `flow`, by splines of this `order`."""
    return sampled(picture, np.indices(picture.shape[:2]) + np.moveaxis(flow, -1, 0), order)


def sampled(picture: Array, places: Array, order: int = 1) -> FloatArray:
    """The values of an (h, w) or (h, w, c) `picture` at (2, ...) `places`, which are rows and columns."""
    from scipy.ndimage import map_coordinates

    layers = np.atleast_3d(picture)
    values = np.empty((*places.shape[1:], layers.shape[2]), np.float32)
    for layer in range(layers.shape[2]):
        map_coordinates(layers[..., layer], places, values[..., layer], order, mode="nearest")
    return values.reshape(places.shape[1:] + picture.shape[2:])


class Warp:
    """Warping by one `flow` as a sparse matrix, which is much quicker than `warp` for many pictures."""

    def __init__(self, flow: Array) -> None:
        from scipy.sparse import csr_array

        height, width = flow.shape[:2]
        rows, down = _neighbours(np.arange(height, dtype=np.float32)[:, None] + flow[..., 0], height)
        columns, across = _neighbours(np.arange(width, dtype=np.float32) + flow[..., 1], width)
        weights, pixels = down[:, None] * across, width * rows[:, None] + columns
        starts = np.arange(0, weights.size + 1, 16, dtype=np.int32)
        by_row = [each.reshape(16, -1).T.ravel() for each in (weights, pixels)]  # Each pixel has 4 × 4 neighbours.
        self._matrix = csr_array((*by_row, starts), (height * width,) * 2)

    def __call__(self, picture: Array) -> FloatArray:
        """Warp an (h, w) or (h, w, c) `picture`."""
        return (self._matrix @ picture.reshape(self._matrix.shape[0], -1)).reshape(picture.shape)

    def transposed(self, picture: Array) -> FloatArray:
        """Hand each pixel of a warped `picture` back to the pixels that it was sampled from."""
        return (self._matrix.T @ picture.reshape(self._matrix.shape[0], -1)).reshape(picture.shape)


def _neighbours(places: Array, length: int) -> tuple[IntArray, FloatArray]:
    """The (4, n) pixels around n `places` on a line of this `length`, and their (4, n) weights."""
    places = places.ravel().clip(0, length - 1)
    whole = np.floor(places)
    t = places - whole
    pixels = whole.astype(np.int32) + np.arange(-1, 3, dtype=np.int32)[:, None]
    return pixels.clip(0, length - 1), _CUBIC.T @ np.array([np.ones_like(t), t, t * t, t * t * t])


def inverse(flow: Array) -> FloatArray:
    """The flow that undoes `flow`. It solves back(x) = −flow(x + back(x)) by fixed-point iteration."""
    rows, columns = (np.linspace(0, side - 1, min(side, _INVERTING_POINTS)) for side in flow.shape[:2])
    grid = np.array(np.meshgrid(rows, columns, indexing="ij"))
    back = -sampled(flow, grid).transpose(2, 0, 1)
    for _ in range(_INVERTING_STEPS):
        back -= _DAMPING * (back + sampled(flow, grid + back).transpose(2, 0, 1))
    return np.dstack(list(_spreading(rows) @ back @ _spreading(columns).T))


def _spreading(places: Array) -> FloatArray:
    """The matrix that interpolates values at evenly spaced `places` to every pixel from the first to the last."""
    distances = np.abs(np.arange(places[-1] + 1)[:, None] - places) / places[1]
    return np.maximum(1 - distances, 0).astype(np.float32)


def within_frame(flow: Array, border: float = _BORDER) -> FloatArray:
    """The `flow`, faded over a `border` share of each side, so that points slide along the edge but never cross it.

    There is nothing to sample beyond the border, and repeating the last pixel there would draw streaks.
    """
    rows, columns = (np.linspace(0, 1, side, dtype=np.float32) for side in flow.shape[:2])
    to_border = 0.5 - np.abs(np.dstack(np.meshgrid(rows, columns, indexing="ij")) - 0.5)
    return flow * np.sin(np.pi / 2 * np.minimum(to_border / border, 1))


def symmetrical(flow: Array) -> FloatArray:
    """The part of a `flow` that looks the same in a mirror. A head that moves sideways, tilts or turns is not in it."""
    return (flow + flow[:, ::-1] * np.array([1, -1], np.float32)) / 2


def chained(first: Array, second: Array) -> FloatArray:
    """The flow that follows the `first` flow, and then the `second` from where that one ends."""
    return first + warp(second, first, order=1)


def edges(face: Array, side: int = _SIDE) -> FloatArray:
    """A small, band-pass filtered copy of the grey (h, w) `face`. Its contrast is evened out to remove the lighting."""
    small = shrunk(face, side)
    details = blurred(small, _FINEST) - blurred(small, _COARSEST)
    return details / np.sqrt(blurred(details**2, _COARSEST) + _LEAST_CONTRAST**2)


def mean_edges(faces: Array) -> FloatArray:
    """The mean of the `edges` of grey (m, h, w) `faces`, sharpened by warping them onto it and averaging again."""
    each = [edges(face) for face in faces]
    mean = np.mean(each, axis=0)
    for _ in range(2):
        flows = np.array([lucas_kanade(mean, one) for one in each])
        flows -= flows.mean(axis=0)  # Otherwise the mean would drift.
        mean = np.mean([warp(one, flow, order=1) for one, flow in zip(each, flows, strict=True)], axis=0)
    return mean


def flow_to(face: Array, template: Array) -> FloatArray:
    """The (h, w, 2) flow from a `template`, which comes from `edges` or `mean_edges`, to a grey (h, w) `face`."""
    return within_frame(enlarged(lucas_kanade(template, edges(face)), face.shape))


def enlarged(flow: Array, shape: Sequence[int]) -> FloatArray:
    """The same `flow` for a picture of this (h, w) `shape`."""
    return np.dstack([resized_to(flow[..., i], shape) * shape[i] / flow.shape[i] for i in range(2)])


def lucas_kanade(start: Array, end: Array) -> FloatArray:
    """The smooth (h, w, 2) flow that warps the (h, w) picture `end` onto `start`."""
    from skimage.registration import optical_flow_ilk

    flow = np.zeros((*start.shape, 2), np.float32)
    for blur, radius, smoothing in _ROUNDS:
        moved = warp(blurred(end, blur), flow, order=1)
        step = optical_flow_ilk(blurred(start, blur), moved, radius=radius, num_warp=2)
        flow = blurred(flow + np.dstack(list(step)), smoothing)
    return flow


def blurred(picture: Array, radius: float) -> FloatArray:
    """An (h, w) or (h, w, c) `picture` after a Gaussian blur."""
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(picture, radius, axes=(0, 1))


def shrunk(picture: Array, side: int) -> FloatArray:
    """A copy of an (h, w) `picture` with the same proportions and about `side` × `side` pixels."""
    return resized_to(picture, [max(2, round(length * side / np.sqrt(picture.size))) for length in picture.shape])


def resized_to(picture: Array, shape: Sequence[int]) -> FloatArray:
    """Resize a 2-D array to this (h, w) `shape` by bilinear interpolation."""
    image = Image.fromarray(picture.astype(np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))
