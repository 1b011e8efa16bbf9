"""Finding faces in a photograph, and their exact position, size and tilt.

scikit-image's cascade only says yes or no to an upright 24-pixel window. A coarse scan gives candidates.
Each is then shown to the cascade at many sizes, tilts and positions: the mean of the views that it accepts
is far steadier than any one of them, and their number tells a face from a bookshelf.
"""

import cmath
import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array
from eigenfaces.detection.geometry import Pose, grid, neighbourhood, sample
from eigenfaces.detection.sketch import fit_sketch, resemblance

WINDOW = 24
SMALLEST_FACE = 1 / 30  # of the picture's short side
_SMALLEST_TILTED = 1 / 22  # of its long side
_SIZE_STEP = 1.25
_COARSE_TILTS = (0, -22, 22)
_MARGIN = 4  # pixels round each level, for a face that overflows the picture
_VIEWS = [1.13**size * cmath.rect(1, math.radians(10 * tilt)) for size, tilt in product(range(-3, 4), range(-2, 3))]
_VIEW_SIDE = 33
_ENOUGH_VOTES = 22
_CERTAIN_VOTES = 60
_FEWEST_VIEWS = 10
_USUAL_SPAN = 0.18  # A picture has many small windows and few large ones, so a large one needs fewer votes.


class Found(NamedTuple):
    """A face, and how sure the cascade is of it."""

    pose: Pose
    votes: float
    span: float  # the share of the picture's short side that it takes up

    @property
    def is_certain(self) -> bool:
        """Whether it has so many votes that no other reading need be tried."""
        return self.votes >= _CERTAIN_VOTES


def find_faces(image: Image.Image, every: bool = False) -> list[Found]:
    """The faces in a grey picture, the main one first. Unless `every`, far smaller ones are not looked for."""
    faces: list[Found] = []
    short_side = min(image.size)
    smallest = max(SMALLEST_FACE * max(short_side, max(image.size) / 4), 0.85 * WINDOW)
    side, unused = 1.2 * short_side, list[Pose]()
    while side >= smallest:
        # Turning a level costs as much as the square of its long side.
        hits = _scan(image, side, _COARSE_TILTS if side > _SMALLEST_TILTED * max(image.size) else (0,))
        for candidate in _agreeing(unused + hits, 1 if side > _USUAL_SPAN * short_side else 2):
            if not any(candidate.overlaps(face.pose) and face.is_certain for face in faces):
                faces = _with(faces, _refine(image, candidate))
        certain = [face.pose.side for face in faces if face.is_certain]
        if certain and not every:
            smallest = max(smallest, 0.5 * max(certain))
        side, unused = side / _SIZE_STEP, hits
    return sorted(faces, key=lambda face: -face.pose.side * min(face.votes, _CERTAIN_VOTES) ** 2)


def place_in_crop(image: Image.Image) -> Pose:
    """The upright pose of the face that fills `image`, on the cascade's terms if it sees one."""
    guess = fit_sketch(image)
    found = _refine(image, guess)
    return Pose(found.pose.centre, complex(found.pose.side)) if found.votes >= _ENOUGH_VOTES else guess


def _with(faces: list[Found], new: Found) -> list[Found]:
    rivals = [face for face in faces if face.pose.overlaps(new.pose)]
    if new.votes < _ENOUGH_VOTES or any(face.votes >= new.votes for face in rivals):
        return faces
    return [*(face for face in faces if face not in rivals), new]


def _scan(image: Image.Image, side: float, tilts: tuple[int, ...]) -> list[Pose]:
    """Every window of `side` pixels that the cascade accepts."""
    size = max(1, round(image.width * WINDOW / side)), max(1, round(image.height * WINDOW / side))
    small = np.asarray(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))
    level = Image.fromarray(np.pad(small, _MARGIN, "edge"))
    hits = []
    for tilt in tilts:
        turned = level.rotate(tilt, Image.Resampling.BILINEAR, expand=True, fillcolor=128)
        turn = cmath.rect(1, math.radians(tilt))
        for offset in _accepted(np.asarray(turned)):
            at = offset * turn + complex(*size) / 2
            hits.append(Pose(complex(at.real * image.width / size[0], at.imag * image.height / size[1]), side * turn))
    return hits


def _agreeing(hits: list[Pose], fewest: int) -> Iterator[Pose]:
    """The mean of each group of at least `fewest` hits on one spot."""
    centres, sides = np.array([hit.centre for hit in hits]), np.array([hit.side for hit in hits])
    free = np.ones(len(hits), bool)
    for index in range(len(hits)):
        if free[index]:
            group = free & (np.abs(centres - centres[index]) < 0.25 * sides[index])
            free &= ~group
            if group.sum() >= fewest:
                yield _mean([hits[member] for member in np.flatnonzero(group)])


def _refine(image: Image.Image, pose: Pose) -> Found:
    """Move `pose` to the mean of the accepted views round it, and once more from there.

    The views are its votes, which count for less if it is unlike the sketch.
    """
    offsets = (grid((_VIEW_SIDE, _VIEW_SIDE)) - complex(_VIEW_SIDE, _VIEW_SIDE) / 2) / WINDOW
    region, corner, zoom = neighbourhood(image, pose.centre, 1.6 * pose.side, 1.15 * WINDOW / pose.side)
    for _ in range(2):
        axes = pose.axis * np.array(_VIEWS)
        views = sample(region, (pose.centre - corner + axes[:, None, None] * offsets) * zoom)
        hits = [
            Pose(pose.centre + offset * axis / WINDOW, axis)
            for axis, view in zip(axes.tolist(), views, strict=True)
            for offset in _accepted(view)
        ]
        if len(hits) < _FEWEST_VIEWS:
            break
        pose = _mean(hits)
    weight = float(np.clip((resemblance(image, pose) - 0.15) / 0.25, 0, 1)) if hits else 0
    span = pose.side / min(image.size)
    return Found(pose, len(hits) * weight * float(np.clip(span / _USUAL_SPAN, 0.5, 1.5)), span)


def _mean(poses: list[Pose]) -> Pose:
    centre = sum(pose.centre for pose in poses) / len(poses)
    return Pose(centre, cmath.exp(sum(cmath.log(pose.axis) for pose in poses) / len(poses)))


def _accepted(pixels: Array) -> list[complex]:
    """The centres of the accepted windows, measured from the middle of `pixels`."""
    height, width = pixels.shape
    if min(height, width) <= WINDOW:
        return []
    # One scale only, and an overlap that cannot be reached, so that the hits come back unmerged.
    hits = _cascade().detect_multi_scale(pixels, 2.0, 1, (WINDOW, WINDOW), (WINDOW + 1, WINDOW + 1), 1, 2.0)
    return [complex(hit["c"] + (WINDOW - width) / 2, hit["r"] + (WINDOW - height) / 2) for hit in hits]


@cache
def _cascade() -> Any:
    from skimage import data, feature

    return feature.Cascade(data.lbp_frontal_face_cascade_filename())
