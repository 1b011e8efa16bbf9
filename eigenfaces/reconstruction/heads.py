"""How a whole head has moved between two pictures: down, to the right, nearer and tilted.

Face arithmetic and caricatures use this to tell the motion of the head from a change in the face itself.
"""

from collections.abc import Sequence

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.reconstruction.flow import blurred, shrunk, warp

# Lengths are in the pixels of a copy of about `_SIDE` × `_SIDE` pixels. The fit had converged on Yale A.
_SIDE = 88
_BLURS = (3, 1.5, 0.7)  # coarse to fine
_STEPS = 4  # at each blur


def head_flows(shape: Sequence[int]) -> FloatArray:
    """Four flows, as (h, w, 2, 4), whose weighted sums give the small motions of a head in a picture of `shape`.

    They move it down by its own size, move it to the right by its own size, double its size, and tilt it.
    """
    down, across = (places - (side - 1) / 2 for places, side in zip(np.indices(shape), shape, strict=True))
    size = np.full(shape, np.sqrt(down.size))
    flows = (size, 0 * size), (0 * size, size), (down, across), (across, -down)
    return np.stack([np.dstack(flow) for flow in flows], axis=-1).astype(np.float32)


def head_motion(before: Array, after: Array) -> FloatArray:
    """The amounts of the four `head_flows` that bring one grey (h, w) picture nearest to another, by Gauss–Newton."""
    before, after = shrunk(before, _SIDE), shrunk(after, _SIDE)
    flows = head_flows(before.shape)
    amounts: FloatArray = np.zeros(4, np.float32)
    for blur in _BLURS:
        start, end = blurred(before, blur), blurred(after, blur)
        for _ in range(_STEPS):
            moved = warp(start, -flows @ amounts, order=1)
            slopes = np.dstack(list(np.gradient((moved + end) / 2)))
            jacobian = np.einsum("hwd,hwdk->hwk", slopes, flows).reshape(-1, 4)
            amounts += np.linalg.lstsq(jacobian, (moved - end).ravel())[0]
    return amounts
