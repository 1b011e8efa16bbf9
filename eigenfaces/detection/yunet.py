"""Finding faces, and five landmarks in each, with the small neural network YuNet.

W. Wu, H. Peng and S. Yu, "YuNet: a tiny millisecond-level face detector", Machine Intelligence Research 20, 2023.

A first look at the whole picture gives candidates. Each is then shown to the network again as an upright close-up,
which rejects most false faces. Two further close-ups, one of them mirrored, make the landmarks more exact. They are
used to decide a doubtful candidate, and to align a face for the methods that compare pixels.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, FloatArray, Grey
from eigenfaces.detection.geometry import Found, Patch, Pose, reduction, scaled_to
from eigenfaces.networks.running import Network

# The eyes, the tip of the nose and the corners of the mouth, in face coordinates. They are placed so that the
# square is the one that the cascade finds for the same face, on average.
LANDMARKS = np.array([-0.174 - 0.116j, 0.174 - 0.116j, 0.083j, -0.144 + 0.287j, 0.144 + 0.287j])
_MIRRORED = [1, 0, 2, 4, 3]

_STRIDES = (8, 16, 32)  # The network answers on three grids, whose cells have these sides.
# It finds faces of about 20 to 300 pixels, so a picture is searched at these long sides first.
_COARSE_SIDES = (256, 768)
# The last search is at the full size, a half, a quarter or less, since a JPEG can be decoded at those without resizing.
# It has at least this long side, at which YuNet sees most faces that are 1% as wide.
FINE_SIDE = 1400
_NEARLY_WHOLE = 0.99  # Halving an odd size leaves a pixel more or less, which is not worth resizing for.
_MARGIN = 32  # pixels round the picture, for a face that fills it
# Tiles bound the memory, and the network is a third quicker on them than on large pictures. A face that is larger than
# the overlap was found at an earlier scale.
_TILE, _TILE_OVERLAP = _COARSE_SIDES[-1] + 2 * _MARGIN, 96
# The close-up and both scores were chosen on LFW people outside the benchmark splits, and on pictures of objects.
_CLOSE_UP = (128, 128)
_IN_CLOSE_UP = Pose(64 + 64j, 70)
_CANDIDATE_SCORE = 0.6
_FAINT_SCORE = 0.3  # for tiny candidates in a large picture; at 14 pixels this raises the faces seen from 82% to 92%
_FACE_SCORE = 0.8
_CERTAIN_SCORE = 0.88  # Further looks hardly ever lower a score by as much as the gap to `_FACE_SCORE`.
# On those LFW people and on the training photographs, nine in ten upright faces reach the first of these scores, and
# hardly any upside-down face does. No rotated picture of an object reaches the second.
_SURE_SCORE = 0.91
_TURNED_SCORE = 0.87


class Cells(NamedTuple):
    """The c cells of the network's grids that see a face."""

    scores: FloatArray  # (c,) from 0 to 1
    landmarks: Array  # (c, 5) complex, in pixels


class YuNet:
    """Finds faces with this `network`."""

    sure, enough_if_turned = _SURE_SCORE, _TURNED_SCORE  # scores that decide whether a picture is rotated
    clear_side = 20  # pixels; it sees over nine in ten faces of this size, and fewer than half at half the size
    smallest_share = 0.0085  # of the long side; faces of 1% are wanted, but a face's size is only an estimate
    largest_zoom = 2  # Enlarging a picture further shows no more faces.

    def __init__(self, network: Network) -> None:
        self._network = network

    def long_sides(self, full: int) -> list[int]:
        """The long sides at which a picture with the long side `full` is usually searched."""
        fine = full // reduction(full, FINE_SIDE)
        return [*(side for side in _COARSE_SIDES if side < fine), fine]

    def search(self, image: Image.Image, long_side: int, known: list[Pose]) -> list[Found]:
        """The faces in `image` that show when it is scaled to `long_side`, other than the `known` ones."""
        faces: list[Found] = []
        for candidate, *_ in self.candidates(image, long_side):
            taken = known + [face.pose for face in faces]
            if not any(map(candidate.overlaps, taken)) and (face := self._confirmed(image, candidate)):
                faces.append(face)
        return faces

    def candidates(self, image: Image.Image, long_side: int, least: float = _CANDIDATE_SCORE) -> Iterator[Found]:
        """What may be faces, at a first look at the `image` scaled to `long_side`."""
        zoom = long_side / max(image.size)
        zoom = round(zoom) if zoom > _NEARLY_WHOLE else zoom
        tiles = _tiles(scaled_to(image, long_side)) if zoom < 1 else _tiles(image, int(zoom))
        tiny_score = _FAINT_SCORE if long_side >= FINE_SIDE else _CANDIDATE_SCORE
        for tile, corner in tiles:
            for score, landmarks in _agreeing(self.cells(tile, tiny_score, least)):
                yield Found(pose_of(landmarks + corner).scaled(1 / zoom), score)

    def cells(self, pixels: Grey, tiny_score: float = _CANDIDATE_SCORE, least: float = _CANDIDATE_SCORE) -> Cells:
        """Run the network on (h, w) grey or (h, w, 3) RGB `pixels`. Cells need `least`, or `tiny_score` if fine."""
        height, width = pixels.shape[:2]
        batch = np.zeros((1, 3, *(-(-side // _STRIDES[-1]) * _STRIDES[-1] for side in (height, width))), np.float32)
        batch[0, :, :height, :width] = pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)[::-1]  # It takes BGR.
        names = [f"{kind}_{stride}" for kind in ("cls", "obj", "kps") for stride in _STRIDES]
        outputs = self._network.run(names, input=batch)
        scores, landmarks = [], []
        for stride, is_face, is_object, offsets in zip(_STRIDES, outputs[:3], outputs[3:6], outputs[6:], strict=True):
            score = np.sqrt(is_face * is_object).ravel()
            seen = np.flatnonzero(score >= (tiny_score if stride == _STRIDES[0] else least))
            rows, columns = np.divmod(seen, batch.shape[3] // stride)
            scores.append(score[seen])
            landmarks.append(stride * ((columns + 1j * rows)[:, None] + offsets[0, seen].view(np.complex64)))
        return Cells(np.concatenate(scores), np.concatenate(landmarks))

    def refined(self, image: Image.Image, pose: Pose) -> Pose:
        """A more exact pose for the face that `search` found at `pose` in `image`."""
        return face.pose if (face := self._two_more_looks(image, pose)) else pose

    def _confirmed(self, image: Image.Image, pose: Pose) -> Found | None:
        """The face at about the candidate's `pose`, or None if there is none."""
        if (look := self._close_look(image, pose, in_a_mirror=False)) is None:
            return None
        score, pose = look[0], pose_of(look[1])
        if score < _CERTAIN_SCORE:
            score = again.score if (again := self._two_more_looks(image, pose)) else 0
        return Found(pose, score) if score >= _FACE_SCORE else None

    def _two_more_looks(self, image: Image.Image, pose: Pose) -> Found | None:
        """The mean of what a mirrored and a plain close-up show at about `pose`, or None if one shows no face."""
        looks = []
        for in_a_mirror in (True, False):
            if (look := self._close_look(image, pose, in_a_mirror)) is None:
                return None
            looks.append(look)
            pose = pose_of(look[1])
        scores, landmarks = zip(*looks, strict=True)
        return Found(pose_of(np.mean(landmarks, axis=0)), float(np.mean(scores)))

    def _close_look(self, image: Image.Image, pose: Pose, in_a_mirror: bool) -> tuple[float, Array] | None:
        """The score and the landmarks in `image` of the face at about `pose`, and not of its neighbour."""
        patch = Patch(image, pose, _CLOSE_UP, _IN_CLOSE_UP, image.mode, Image.Resampling.BILINEAR)
        close_up = patch.view(pose, _CLOSE_UP, _IN_CLOSE_UP)
        for score, landmarks in _agreeing(self.cells(close_up[:, ::-1] if in_a_mirror else close_up)):
            if in_a_mirror:
                landmarks = _CLOSE_UP[0] - landmarks.conj()[_MIRRORED]
            if pose_of(landmarks).overlaps(_IN_CLOSE_UP):
                return score, pose.centre + (landmarks - _IN_CLOSE_UP.centre) * pose.axis / _IN_CLOSE_UP.axis
        return None


def pose_of(landmarks: Array) -> Pose:
    """The pose that puts `LANDMARKS` nearest to the (5,) complex `landmarks`, by least squares."""
    template = LANDMARKS - LANDMARKS.mean()
    axis = np.vdot(template, landmarks) / np.vdot(template, template)
    return Pose(complex(landmarks.mean() - axis * LANDMARKS.mean()), complex(axis))


def _agreeing(cells: Cells) -> Iterator[tuple[float, Array]]:
    """For each face, its best score and the mean landmarks of all the cells that see it. The best comes first."""
    centres, free = cells.landmarks.mean(axis=1), np.ones(len(cells.scores), bool)
    for best in np.argsort(-cells.scores):
        if free[best]:
            # Two faces cannot lie nearer to each other than a face's landmarks lie to their own centre.
            group = free & (np.abs(centres - centres[best]) <= np.abs(cells.landmarks[best] - centres[best]).max())
            free &= ~group
            yield float(cells.scores[best]), cells.landmarks[group].mean(axis=0)


def _tiles(image: Image.Image, zoom: int = 1) -> Iterator[tuple[Grey, complex]]:
    """Overlapping parts of an `image` that is enlarged `zoom` times, and where each one's corner lies in it."""
    for (top, bottom), (left, right) in product(_spans(zoom * image.height), _spans(zoom * image.width)):
        tile = image.crop((left // zoom, top // zoom, right // zoom, bottom // zoom))  # The margin becomes black.
        yield np.asarray(scaled_to(tile, zoom * max(tile.size))), complex(left, top)


def _spans(length: int) -> list[tuple[int, int]]:
    """The starts and ends of the fewest equal tiles that cover a `length` and its margins."""
    to_cover = length + 2 * _MARGIN - _TILE_OVERLAP
    count = max(1, math.ceil(to_cover / (_TILE - _TILE_OVERLAP)))
    step = _STRIDES[-1] * math.ceil(to_cover / count / _STRIDES[-1])
    starts = [index * step - _MARGIN for index in range(count)]
    return [(start, min(start + step + _TILE_OVERLAP, length + _MARGIN)) for start in starts]
