"""Caricatures, which exaggerate how a face differs from the mean face, but not how the head is posed.

The pose is the head's position, size and turn. There are three ways to make a caricature: exaggerate the flow of a
shape model `without_pose`, move plain eigenfaces away from a mean face that is `posed_like` the face, or apply a
`stretching` to a photograph's own pixels.
"""

import numpy as np

from eigenfaces.arrays import Array, FloatArray, brightness
from eigenfaces.reconstruction.flow import (
    SMALLEST_SIDE,
    blurred,
    chained,
    inverse,
    resized_to,
    symmetrical,
    warp,
    within_frame,
)
from eigenfaces.reconstruction.heads import head_flows, head_motion
from eigenfaces.reconstruction.matching import flow_between

# Both were chosen by eye on `gt`.
_SMOOTHING = 0.05  # as a share of the width. With less, brows and the rims of glasses come out wavy.
_DOUBLINGS = 4  # The face is stretched in 2⁴ small steps, because one large step would fold it.


def without_pose(flow: Array, template: Array) -> FloatArray:
    """The part of an (h, w, 2) `flow` from the mean face that describes the person. `template` is its `edges`."""
    flow = symmetrical(flow)
    # A symmetrical flow can hold only two changes of pose: a vertical shift and a change of size. Both are fitted by
    # least squares, with most weight on the features of the mean face, and subtracted.
    places = np.dstack(list(np.indices(flow.shape[:2]))) - (np.array(flow.shape[:2]) - 1) / 2
    motions = np.stack([within_frame(np.ones_like(places) * [1, 0]), within_frame(places)], axis=-1)
    weights = resized_to(np.abs(template), flow.shape[:2])[..., None]
    amounts = np.linalg.lstsq((weights[..., None] * motions).reshape(-1, 2), (weights * flow).ravel())[0]
    return (flow - motions @ amounts).astype(np.float32)


def stretching(mean_face: Array, face: Array, weights: Array, factor: float) -> FloatArray:
    """The flow by which to `warp` a grey (h, w) `face`, to multiply the difference of its shape from the `mean_face`.

    Only what lies under the (h, w) `weights` is exaggerated.
    """
    flow = flow_between(mean_face, face, weights)
    own = warp(symmetrical(flow), inverse(flow), order=1)  # at each pixel of the face, and not of the mean

    def softened(flow: Array) -> FloatArray:
        return within_frame(blurred(weights[..., None] * flow, _SMOOTHING * face.shape[1]))

    # Subtract the part of the flow that a change of pose explains.
    poses = np.stack([softened(pose) for pose in np.moveaxis(head_flows(face.shape), -1, 0)], axis=-1)
    own = softened(own)
    own -= poses @ np.linalg.lstsq(poses.reshape(-1, 4), own.ravel())[0]
    # Start with a small step. Each time that it is chained with itself, it goes twice as far.
    step = (1 - factor) / 2**_DOUBLINGS * own
    for _ in range(_DOUBLINGS):
        step = chained(step, step)
    return step


def posed_like(mean_face: Array, face: Array) -> FloatArray:
    """The `mean_face`, moved into the pose of the `face`. Both are (h, w) or (h, w, 3)."""
    if min(face.shape[:2]) < SMALLEST_SIDE:
        return mean_face
    motion = head_flows(face.shape[:2]) @ head_motion(brightness(mean_face), brightness(face))
    return warp(mean_face, -within_frame(motion))
