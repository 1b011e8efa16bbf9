"""Aligning the lips, eyes and spectacles of two faces to about a pixel, after optical flow has aligned the heads.

The optical flow in `flow.py` (Lucas–Kanade) follows gradients of brightness, and can slide from the lips to the chin.
Block matching is used here instead: it tries every small shift of the patch around each pixel, and keeps the best.
"""

from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.reconstruction.flow import chained, edges, enlarged, flow_to, resized_to, warp, within_frame

# The values were chosen by eye on Yale A. Lengths are in the pixels of a copy of about `_SIDE` × `_SIDE` pixels.
_SIDE = 88
_PRICE_OF_MOVING = 0.004  # A shift costs this times its squared length, so that skin without detail stays where it is.
_TOLERANCE = 0.02  # Shifts that match almost equally well are averaged, which gives fractions of a pixel.


class Search(NamedTuple):
    """How far to look for a match, and how closely."""

    reach: int  # the largest shift
    window: float  # the radius of the patches that are compared
    smoothing: float  # the blur of the flow


WIDE, CLOSE = Search(3, 4, 2), Search(2, 2, 1.2)


def details(face: Array, flow: Array) -> FloatArray:
    """The fine `edges` of a grey (h, w) `face` after it is warped by the `flow`."""
    return edges(warp(face, flow, order=1), _SIDE)


def refined(flow: Array, face: Array, goal: Array, weights: Array, search: Search = WIDE) -> FloatArray:
    """Adjust a `flow` so that the `details` of the `face` match the `goal` wherever the (h, w) `weights` are high."""
    from scipy.ndimage import gaussian_filter

    side = 2 * search.reach + 1
    shifts = np.indices((side, side), np.float32).reshape(2, -1).T - search.reach
    padded = np.pad(details(face, flow), search.reach, "edge")
    shifted = np.lib.stride_tricks.sliding_window_view(padded, goal.shape).reshape(-1, *goal.shape)
    costs = gaussian_filter((shifted - goal) ** 2 * resized_to(weights, goal.shape), search.window, axes=(1, 2))
    costs += _PRICE_OF_MOVING * np.square(shifts).sum(axis=1)[:, None, None]
    # Each pixel gets a weighted mean of the shifts, in which those with the lowest costs count most.
    odds = np.exp((costs.min(axis=0) - costs) / _TOLERANCE)
    step = gaussian_filter(np.tensordot(odds / odds.sum(axis=0), shifts, (0, 0)), search.smoothing, axes=(0, 1))
    return chained(within_frame(enlarged(step, face.shape)), flow)


def flow_between(start: Array, end: Array, weights: Array) -> FloatArray:
    """The flow from one grey (h, w) face to another. It is most exact where the (h, w) `weights` are high."""
    return refined(flow_to(end, edges(start)), end, edges(start, _SIDE), weights)


def from_rest(start: Array, end: Array, weights: Array) -> FloatArray:
    """The flow between two grey (h, w) faces by block matching alone, for faces that are nearly aligned already."""
    flow, goal = np.zeros((*start.shape, 2), np.float32), edges(start, _SIDE)
    return refined(refined(flow, end, goal, weights), end, goal, weights)


def mismatch(flow: Array, face: Array, goal: Array, weights: Array) -> float:
    """How much the `details` of the warped `face` still differ from the `goal`, under the (h, w) `weights`."""
    return float(np.sum((details(face, flow) - goal) ** 2 * resized_to(weights, goal.shape)))
