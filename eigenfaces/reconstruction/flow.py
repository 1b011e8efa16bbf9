"""Optical flow: where each point of the mean face lies in another face.

A flow is an (h, w, 2) array. It says how many pixels down, and how many to the right, each point has moved.
B. Lucas and T. Kanade, "An iterative image registration technique with an application to stereo vision", IJCAI 1981.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, FloatArray

# Flows are computed on a small copy of the face, of about `_SIDE` × `_SIDE` pixels. Lengths are in those pixels.
# All the values were chosen on ORL's people 1–34 and on the training half of `lfw62`.
_SIDE = 50
_FINEST, _COARSEST = 0.5, 4  # the sizes of the details that are matched
_LEAST_CONTRAST = 4  # in grey levels. Fainter details are mostly noise.
_ROUNDS = [(1.5, 10, 5), (0, 4, 3)]  # coarse, then fine: the pictures' blur, the window's radius and the flow's blur
_INVERTING_STEPS = 6


def warp(picture: Array, flow: Array, order: int = 3) -> FloatArray:
    """Sample the (h, w) or (h, w, c) `picture` at each pixel's position plus the `flow`, by splines of this `order`."""
    from scipy.ndimage import map_coordinates

    places = np.indices(picture.shape[:2]) + np.moveaxis(flow, -1, 0)
    layers = np.moveaxis(np.atleast_3d(picture), -1, 0)
    warped = [map_coordinates(layer, places, np.float32, order, mode="nearest") for layer in layers]
    return np.stack(warped, axis=-1).reshape(picture.shape)


def inverse(flow: Array) -> FloatArray:
    """The flow that undoes `flow`. It solves back(x) = −flow(x + back(x)) by fixed-point iteration."""
    back = -flow
    for _ in range(_INVERTING_STEPS):
        back = -warp(flow, back, order=1)
    return back


def edges(face: Array) -> FloatArray:
    """A small, band-pass filtered copy of the grey (h, w) `face`. Its contrast is evened out to remove the lighting."""
    from scipy.ndimage import gaussian_filter

    small = resized_to(face, [max(2, round(side * _SIDE / np.sqrt(face.size))) for side in face.shape])
    details = gaussian_filter(small, _FINEST) - gaussian_filter(small, _COARSEST)
    return details / np.sqrt(gaussian_filter(details**2, _COARSEST) + _LEAST_CONTRAST**2)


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
    small = lucas_kanade(template, edges(face))
    return np.dstack([resized_to(small[..., i], face.shape) * face.shape[i] / small.shape[i] for i in range(2)])


def lucas_kanade(start: Array, end: Array) -> FloatArray:
    """The smooth (h, w, 2) flow that warps the (h, w) picture `end` onto `start`."""
    from scipy.ndimage import gaussian_filter
    from skimage.registration import optical_flow_ilk

    flow = np.zeros((*start.shape, 2), np.float32)
    for blur, radius, smoothing in _ROUNDS:
        moved = warp(gaussian_filter(end, blur), flow, order=1)
        step = optical_flow_ilk(gaussian_filter(start, blur), moved, radius=radius, num_warp=2)
        flow = gaussian_filter(flow + np.dstack(list(step)), smoothing, axes=(0, 1))
    return flow


def resized_to(picture: Array, shape: Sequence[int]) -> FloatArray:
    """Resize a 2-D array to this (h, w) `shape` by bilinear interpolation."""
    image = Image.fromarray(picture.astype(np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))
