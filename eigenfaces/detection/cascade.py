"""Finding faces with scikit-image's frontal-face cascade, which needs no download.

The cascade only says yes or no to an upright window of 24 pixels. A coarse scan gives candidates. Each is then
shown to the cascade at many sizes, tilts and positions. Each accepted view is a vote. The mean of the votes
gives an exact position, and their number separates real faces from false ones.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Grey
from eigenfaces.detection.geometry import Found, Patch, Pose, distinct, rotated

WINDOW = 24
_BLANK_RANGE = 8  # grey levels; Yale B's frames in which the lamp failed have up to 6

# Each search covers the faces that are one to two windows wide at these long sides. The first takes larger ones too.
_LONG_SIDES = (96, 192, 384, 768, 1536)
_SIZE_STEP = 2 ** (1 / 3)  # The cascade accepts a face at sizes about this far apart.
_TILTS = (0, -22, 22)  # degrees; it accepts a face within about 12° of each
_LARGEST_TILTED = 400  # pixels; turning a larger level takes too long
_MARGIN = 4  # pixels round each level, for a face that overflows the picture
_VIEWS = [1.13**size * cmath.rect(1, math.radians(10 * tilt)) for size, tilt in product(range(-3, 4), range(-2, 3))]
_VIEW = (33, 33)  # so each view holds 9×9 windows
# These were chosen on LFW people outside the benchmark splits, and on pictures of objects.
_GAMMA = 0.5  # brightens the shadows, in which dark faces lose their contrast
_LIFTED = [round(255 * (level / 255) ** _GAMMA) for level in range(256)]
_ENOUGH_VOTES = 12
_CERTAIN_VOTES = 60
_UPRIGHT_VOTES, _TURNED_VOTES = 24, 40  # Turned the wrong way, one in 25 of those faces gets 24, and none 40.
# A picture has far more small windows than large ones. So a face under this share of its short side needs more
# votes, up to three times as many.
_LARGE_FACE = 0.4
# The widths at which the face in a crop fits the window, the likeliest first.
_CROP_WIDTHS = (20, 23, 18, 26, 16, 21, 19, 17, 14, 30)


class Cascade:
    """The detector that needs no neural network. It misses faces that are turned away or partly covered."""

    # These mean what they do in `YuNet`.
    sure, enough_if_turned = _UPRIGHT_VOTES, _TURNED_VOTES
    clear_side, smallest_share, largest_zoom = WINDOW, 0.85 * WINDOW / _LONG_SIDES[-1], 1

    def long_sides(self, full: int) -> list[int]:
        """The long sides at which a picture with the long side `full` is usually searched."""
        return [side for side in _LONG_SIDES if side == _LONG_SIDES[0] or side < 2 * full]

    def refined(self, image: Image.Image, pose: Pose) -> Pose:
        """The same `pose` in `image`, since `search` has placed it as exactly as the cascade can."""
        return pose

    def search(self, image: Image.Image, long_side: int, known: list[Pose], turns: Sequence[int] = (0,)) -> list[Found]:
        """The faces in `image`, as in `YuNet.search`. Of two that overlap, the one with more votes is kept."""
        image = image.convert("L").point(_LIFTED)
        faces = []
        for view, in_turned, in_original in (rotated(image, quarters) for quarters in turns):
            found = self._upright(view, long_side, [pose.carried(in_original, in_turned) for pose in known])
            faces += [Found(face.pose.carried(in_turned, in_original), face.score) for face in found]
        return distinct(sorted(faces, key=lambda face: -face.score))

    def _upright(self, image: Image.Image, long_side: int, known: list[Pose]) -> list[Found]:
        smallest = WINDOW * max(image.size) / long_side
        largest = 1.2 * min(image.size) if long_side == _LONG_SIDES[0] else min(1.9 * smallest, 1.2 * min(image.size))
        faces: list[Found] = []
        for step in reversed(range(math.floor(math.log(largest / smallest, _SIZE_STEP)) + 1)):
            if (side := smallest * _SIZE_STEP**step) < 0.85 * WINDOW:
                break
            is_small = side < _LARGE_FACE / 2 * min(image.size)
            for candidate in _agreeing(_scan(image, side), fewest=2 if is_small else 1):
                settled = known + [face.pose for face in faces if face.score >= _CERTAIN_VOTES]
                if not any(map(candidate.overlaps, settled)):
                    faces = _with(faces, _refine(image, candidate), min(image.size))
        new = [face for face in faces if not any(map(face.pose.overlaps, known))]
        return [Found(face.pose, face.score / _doubt(face.pose, min(image.size))) for face in new]


def shows_a_face(crop: Grey) -> bool:
    """A quick look at an (h, w) `crop`: whether the cascade accepts any window that takes up most of it."""
    if np.ptp(crop) <= _BLANK_RANGE:
        return False
    # With this many tries the cascade would even accept noise. Noise is ruled out as it loses contrast when shrunk.
    if (
        np.asarray(Image.fromarray(crop).resize((WINDOW // 2, WINDOW // 2), Image.Resampling.BOX)).std()
        <= crop.std() / 2
    ):
        return False
    # The cascade is not quite symmetric, so try the mirror image too. The last view evens out side lighting.
    views = crop, crop[:, ::-1], np.maximum(crop, crop[:, ::-1])
    for tilt, pixels, width in product((0, -11, 11), views, _CROP_WIDTHS):
        size = width, min(max(1, round(width * crop.shape[0] / crop.shape[1])), 2 * width)
        small = Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR).point(_LIFTED)
        padded = Image.fromarray(np.pad(np.asarray(small), _MARGIN + max(3, (31 - width) // 2), "edge"))
        if _accepted(np.asarray(padded.rotate(tilt, Image.Resampling.BILINEAR))[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]):
            return True
    return False


def _doubt(pose: Pose, short_side: int) -> float:
    """The factor, from 1 to 3, by which a face at `pose` needs more votes than a large face does."""
    return min(max(1, _LARGE_FACE * short_side / pose.side), 3)


def _with(faces: list[Found], new: Found, short_side: int) -> list[Found]:
    """The `faces`, with `new` added if it has enough votes. It replaces overlapping faces that have fewer."""
    needed = _ENOUGH_VOTES * _doubt(new.pose, short_side)
    rivals = [face for face in faces if face.pose.overlaps(new.pose)]
    if new.score < needed or any(face.score >= new.score for face in rivals):
        return faces
    return [*(face for face in faces if face not in rivals), new]


def _scan(image: Image.Image, side: float) -> list[Pose]:
    """Every window of `side` pixels that the cascade accepts."""
    size = max(1, round(image.width * WINDOW / side)), max(1, round(image.height * WINDOW / side))
    small = np.asarray(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))
    level = Image.fromarray(np.pad(small, _MARGIN, "edge"))
    hits = []
    for tilt in _TILTS if max(size) <= _LARGEST_TILTED else _TILTS[:1]:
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
    """Move `pose` to the mean of the accepted views round it, twice. Its score is the number of those views."""
    room = 4 * WINDOW  # for the largest view, turned, after the first move
    patch = Patch(image, pose, (room, room), Pose((1 + 1j) * room / 2, 1.15 * WINDOW), "L", Image.Resampling.BILINEAR)
    window = Pose(complex(*_VIEW) / 2, WINDOW)
    for _ in range(2):
        views = [Pose(pose.centre, pose.axis * change) for change in _VIEWS]
        hits = [
            window.shifted(offset).carried(window, view)
            for view in views
            for offset in _accepted(patch.view(view, _VIEW, window))
        ]
        if len(hits) < _ENOUGH_VOTES / 4:
            break
        pose = _mean(hits)
    return Found(pose, len(hits))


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
