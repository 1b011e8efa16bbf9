"""Finding the faces in a picture with either detector, and telling which is the main one."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Size
from eigenfaces.detection.choice import Detector, choose_detector
from eigenfaces.detection.geometry import Pose

_AT_THE_EDGE = 0.4  # A face at the picture's edge counts as one in the middle that is this many times as large.
_MEAN_FACE_WIDTH = 128  # pixels, at which both detectors see a face well
_USUAL_SPAN = 1.1  # of a research crop's width: about midway between those of ORL and Yale B


def find_faces(
    detector: Detector, at_least: Callable[[int], Image.Image], size: Size, every: bool = False
) -> list[Pose]:
    """The faces that `detector` finds in a picture of `size`, in its own pixels, the main one first.

    `at_least(n)` gives the picture with a long side of n pixels or more, as far as it has them. Small faces take
    most of the time. Unless `every` face is wanted, they are looked for only if there is no larger one.
    """
    faces: list[Pose] = []
    for long_side in detector.long_sides():
        image = at_least(long_side)
        zoom = max(image.size) / max(size)
        found = detector.search(image, long_side, [face.scaled(zoom) for face in faces])
        faces += [face.scaled(1 / zoom) for face in found]
        if (faces and not every) or long_side >= max(size):
            break
    return sorted(faces, key=lambda face: -_prominence(face, size))


def place_in_crops(detector: Detector, mean_face: Array) -> Pose:
    """The upright pose of the face in ready crops, which `detector` finds in their (h, w) `mean_face`."""
    height, width = mean_face.shape
    zoom = _MEAN_FACE_WIDTH / max(width, height / 2)
    face = Image.fromarray(np.rint(mean_face).astype(np.uint8))
    face = face.resize((max(1, round(zoom * width)), max(1, round(zoom * height))), Image.Resampling.BICUBIC)
    margin = _MEAN_FACE_WIDTH // 2  # Detectors expect a head round the face.
    image = Image.fromarray(np.pad(np.asarray(face), margin, "edge"))
    # YuNet misses a face that is cut as tightly as Yale B's, which the cascade finds.
    for finder in (detector, choose_detector("cascade")):
        for pose in find_faces(finder, lambda _: image, image.size):
            pose = pose.shifted(-(1 + 1j) * margin).scaled(1 / zoom)
            if pose.side > min(width, height) / 3:
                return Pose(pose.centre, complex(pose.side))
    return Pose(complex(width, height) / 2, complex(_USUAL_SPAN * width))


def _prominence(face: Pose, size: Size) -> float:
    """The main face is the large one near the middle."""
    from_middle = abs(complex(2 * face.centre.real / size[0] - 1, 2 * face.centre.imag / size[1] - 1))
    return face.side * _AT_THE_EDGE**from_middle
