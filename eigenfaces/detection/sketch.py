"""A sketch of a face, made of a few dark and light blobs, and how well a part of a picture resembles it.

It is a second opinion on the cascade, and finds the face in a crop so tight that the cascade cannot.
"""

from functools import cache
from itertools import product

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.detection.geometry import Pose, grid, neighbourhood, sample

LIKE_THE_SKETCH = 0.4

_SIDE = 28
_POINTS = (grid((_SIDE, _SIDE)) - complex(_SIDE, _SIDE) / 2) / _SIDE * 0.8 + 0.05j
# In face coordinates, and mirrored: x, y, half width, half height, brightness.
_BLOBS = [
    (0.2, -0.115, 0.095, 0.05, -1.0),  # eye
    (0.21, -0.2, 0.13, 0.035, -0.5),  # brow
    (0.11, -0.1, 0.05, 0.08, -0.3),  # beside the bridge of the nose
    (0, 0.02, 0.05, 0.14, 0.2),  # nose
    (0.21, 0.05, 0.12, 0.1, 0.3),  # cheek
    (0.05, 0.17, 0.07, 0.04, -0.35),  # nostril
    (0.07, 0.31, 0.11, 0.045, -0.45),  # mouth
    (0.1, -0.33, 0.25, 0.1, 0.25),  # forehead
    (0.47, 0.2, 0.13, 0.5, -0.6),  # side of the head
]


def resemblance(image: Image.Image, pose: Pose) -> float:
    """From −1 to 1: how well the slopes of brightness at `pose` agree with the sketch's."""
    return _best(image, pose, 0.04, (1,))[1]


def fit_sketch(image: Image.Image) -> Pose:
    """The upright pose at which a picture that is nearly all face is most like the sketch."""
    pose = Pose(complex(*image.size) / 2, complex(min(image.size)))
    starts = [_best(image, Pose(pose.centre, pose.axis * zoom), 0.07, (1,), 3) for zoom in 1.15 ** np.arange(-5, 5)]
    pose = max(starts, key=lambda start: start[1])[0]
    for step in (0.04, 0.02, 0.01):
        pose, _ = _best(image, pose, step, (1 - 1.5 * step, 1, 1 + 1.5 * step))
    return pose


def _best(image: Image.Image, pose: Pose, step: float, zooms: tuple[float, ...], reach: int = 1) -> tuple[Pose, float]:
    """The best of the poses up to `reach` steps from `pose`, and its score."""
    moves = product(range(-reach, reach + 1), range(-reach, reach + 1), zooms)
    poses = [Pose(pose.centre + step * complex(x, y) * pose.axis, pose.axis * zoom) for x, y, zoom in moves]
    region, corner, zoom = neighbourhood(image, pose.centre, 1.1 * pose.side, 0.9 * _SIDE / pose.side)
    views = sample(region, np.stack([(each.centre - corner + each.axis * _POINTS) * zoom for each in poses]))
    scores = (_slopes(np.sqrt(np.maximum(views, 0))) @ _sketch().conj()).real
    return poses[int(scores.argmax())], float(scores.max())


def _slopes(views: FloatArray) -> Array:
    """(m, s, s) pictures as unit rows of complex slopes, with strong edges toned down."""
    down, across = np.gradient(views, axis=(1, 2))
    slopes = (across + 1j * down).reshape(len(views), -1)
    slopes -= slopes.mean(axis=1, keepdims=True)  # Light from one side tips every slope the same way.
    slopes /= np.abs(slopes) + np.abs(slopes).mean(axis=1, keepdims=True) + 1e-6
    return slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-6)


@cache
def _sketch() -> Array:
    tones = np.zeros(_POINTS.shape)
    for (x, y, across, down, brightness), side in product(_BLOBS, (-1, 1)):
        tones += brightness * np.exp(-(((_POINTS.real - side * x) / across) ** 2) - ((_POINTS.imag - y) / down) ** 2)
    return _slopes(tones[None])[0]
