"""Finding the faces in a picture with either detector, and deciding which is the main one."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Size
from eigenfaces.detection.cascade import Cascade
from eigenfaces.detection.choice import Detector
from eigenfaces.detection.geometry import Box, Found, Pose

_AT_THE_EDGE = 0.4  # In choosing the main face, a face at the edge counts as this fraction of its size.
_TURNED_SIDES = 2  # Rotated pictures are searched at this many scales only, since the finer ones are slow.
_CROP_WIDTH = 128  # pixels, at which both detectors see a face well
_USUAL_SPAN = 1.1  # A face's side as a multiple of its crop's width, about midway between ORL and Yale B.


class _Search(NamedTuple):
    faces: list[Pose]
    best_score: float
    long_sides: Sequence[int]  # the scales that were searched


def find_faces(
    detector: Detector, at_least: Callable[[int], Image.Image], size: Size, every: bool = False
) -> list[Pose]:
    """The faces that `detector` finds in a picture of `size`, in the picture's pixels, main face first.

    `at_least(n)` gives the picture with a long side of n pixels or more, if it is that large. It is searched at
    each of the detector's `long_sides` in turn. Small faces take most of the time. Unless `every` face is wanted, they
    are looked for only if there is no larger one.

    A scan may be sideways or upside down. If no face reaches the detector's `sure` score, the other three rotations
    are tried. The best of them is used if its score is above both the upright score and `enough_if_turned`.
    """

    def search(quarters: int, long_sides: Sequence[int], every: bool) -> _Search:
        found: list[Found] = []
        for count, long_side in enumerate(long_sides, 1):
            image = at_least(long_side)
            image = image.rotate(90 * quarters, expand=True) if quarters else image
            # The same central square in the rotated and the original picture, used to convert poses between them.
            turned = Pose(complex(*image.size) / 2, max(image.size))
            own = Pose(complex(*size) / 2, max(size) * 1j**quarters)
            new = detector.search(image, long_side, [face.pose.carried(own, turned) for face in found])
            found += [Found(face.pose.carried(turned, own), face.score) for face in new]
            if (found and not every) or long_side >= max(size):
                long_sides = long_sides[:count]
                break
        return _Search([face.pose for face in found], max((face.score for face in found), default=0), long_sides)

    best = search(0, detector.long_sides, every)
    if best.best_score < detector.sure:
        turns = {quarters: search(quarters, best.long_sides[:_TURNED_SIDES], False) for quarters in (1, 2, 3)}
        quarters = max(turns, key=lambda quarters: turns[quarters].best_score)
        if turns[quarters].best_score > max(best.best_score, detector.enough_if_turned):
            best = search(quarters, detector.long_sides, every) if every else turns[quarters]
    return sorted(best.faces, key=lambda face: -prominence(face, size))


def find_in_box(detector: Detector, at_least: Callable[[int], Image.Image], size: Size, box: Box) -> list[Pose]:
    """The one face in a `box`, if there is one. The other arguments are as in `find_faces`."""
    left, top, width, height = box
    wanted = Pose(complex(left + width / 2, top + height / 2), max(width, height))
    image = at_least(round(max(size) * _CROP_WIDTH / wanted.side))
    zoom = max(image.size) / max(size)
    corner, side = (wanted.centre - (1 + 1j) * wanted.side) * zoom, max(1, round(2 * wanted.side * zoom))
    x, y = round(corner.real), round(corner.imag)
    around = image.crop((x, y, x + side, y + side))
    found = find_faces(detector, lambda _: around, around.size, every=True)
    faces = [face.shifted(complex(x, y)).scaled(1 / zoom) for face in found]
    return sorted(filter(wanted.overlaps, faces), key=lambda face: abs(face.centre - wanted.centre))[:1]


def find_in_crop(detector: Detector, crop: Array) -> Pose | None:
    """The pose of the face that fills an (h, w) `crop`, if the `detector` or, failing that, the cascade finds it."""
    height, width = crop.shape
    zoom = _CROP_WIDTH / max(width, height / 2)
    face = Image.fromarray(np.rint(crop).astype(np.uint8))
    face = face.resize((max(1, round(zoom * width)), max(1, round(zoom * height))), Image.Resampling.BICUBIC)
    margin = _CROP_WIDTH // 2  # Detectors expect a head round the face.
    image = Image.fromarray(np.pad(np.asarray(face), margin, "edge"))
    # YuNet misses a face that is cut as tightly as Yale B's, which the cascade finds.
    finders: list[Detector] = [detector] if isinstance(detector, Cascade) else [detector, Cascade()]
    for finder, scale in product(finders, range(2)):  # The second scale finds smaller faces.
        if scale and finder.long_sides[0] >= max(image.size):  # The first search has seen every pixel.
            continue
        found = (each.pose for each in finder.search(image, finder.long_sides[scale], []))
        for pose in sorted(found, key=lambda each: -prominence(each, image.size)):
            pose = pose.shifted(-(1 + 1j) * margin).scaled(1 / zoom)
            if pose.side > min(width, height) / 3 and pose.axis.real > abs(pose.axis.imag):  # large and upright
                return pose
    return None


def place_in_crops(detector: Detector, mean_face: Array) -> Pose:
    """The upright pose of the face in a set of cropped faces, which `detector` finds in their (h, w) `mean_face`."""
    height, width = mean_face.shape
    if pose := find_in_crop(detector, mean_face):
        return Pose(pose.centre, complex(pose.side))
    return Pose(complex(width, height) / 2, complex(_USUAL_SPAN * width))


def prominence(face: Pose, size: Size) -> float:
    """How much a `face` stands out in a picture of this `size`. The main face is the large one near the middle."""
    from_middle = abs(complex(2 * face.centre.real / size[0] - 1, 2 * face.centre.imag / size[1] - 1))
    return face.side * _AT_THE_EDGE**from_middle
