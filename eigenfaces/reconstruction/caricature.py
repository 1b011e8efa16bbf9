"""Caricatures, which exaggerate how a face differs from the mean face, but not how the head is posed.

The pose is the head's position, size and turn. Optical flow from the mean face measures it together with the shape.
"""

import numpy as np

from eigenfaces.arrays import Array, FloatArray, brightness
from eigenfaces.reconstruction.flow import (
    SMALLEST_SIDE,
    edges,
    flow_to,
    inverse,
    resized_to,
    symmetrical,
    warp,
    within_frame,
)


def without_pose(flow: Array, template: Array) -> FloatArray:
    """The part of an (h, w, 2) `flow` from the mean face that describes the person. `template` is its `edges`."""
    flow = symmetrical(flow)
    # That leaves two motions, downwards and outwards. They are measured where the mean face has its features.
    places = np.dstack(list(np.indices(flow.shape[:2]))) - (np.array(flow.shape[:2]) - 1) / 2
    motions = np.stack([within_frame(np.ones_like(places) * [1, 0]), within_frame(places)], axis=-1)
    weights = resized_to(np.abs(template), flow.shape[:2])[..., None]
    amounts = np.linalg.lstsq((weights[..., None] * motions).reshape(-1, 2), (weights * flow).ravel())[0]
    return (flow - motions @ amounts).astype(np.float32)


def posed_like(mean_face: Array, face: Array) -> FloatArray:
    """The `mean_face`, moved into the pose of the `face`. Both are (h, w) or (h, w, 3)."""
    if min(face.shape[:2]) < SMALLEST_SIDE:
        return mean_face
    template = edges(brightness(mean_face))
    flow = flow_to(brightness(face), template)
    return warp(mean_face, inverse(flow - without_pose(flow, template)))
