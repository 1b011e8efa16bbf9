"""Finding faces, and five landmarks in each, with the small neural network YuNet.

W. Wu, H. Peng and S. Yu, "YuNet: a tiny millisecond-level face detector", Machine Intelligence Research 20, 2023.

A first look at the whole picture gives candidates. Each is then shown to the network again as an upright close-up,
which rejects most false faces. Two further close-ups, one of them mirrored, make the landmarks more exact. They are
used to decide a doubtful candidate, and to align a face for the methods that compare pixels.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, FloatArray, Grey
from eigenfaces.detection.geometry import Found, Patch, Pose
from eigenfaces.networks.running import Network

# The eyes, the tip of the nose and the corners of the mouth, in face coordinates. They are placed so that the
# square is the one that the cascade finds for the same face, on average.
LANDMARKS = np.array([-0.174 - 0.116j, 0.174 - 0.116j, 0.083j, -0.144 + 0.287j, 0.144 + 0.287j])
_MIRRORED = [1, 0, 2, 4, 3]

_STRIDES = (8, 16, 32)  # The network answers on three grids, whose cells have these sides.
# It finds faces of about 20 to 300 pixels, so a picture is searched at these long sides in turn.
_LONG_SIDES = (256, 768, 2304, 4608)
_MARGIN = 32  # pixels round the picture, for a face that fills it
_TILE, _TILE_OVERLAP = 1024, 128  # pixels; tiles bound the memory, and larger faces were found at an earlier size
# The close-up and both scores were chosen on LFW people outside the benchmark splits, and on pictures of objects.
_CLOSE_UP = (128, 128)
_IN_CLOSE_UP = Pose(64 + 64j, 70)
_CANDIDATE_SCORE = 0.6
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

    long_sides, sure, enough_if_turned = _LONG_SIDES, _SURE_SCORE, _TURNED_SCORE  # See `find_faces`.

    def __init__(self, network: Network) -> None:
        self._network = network

    def search(self, image: Image.Image, long_side: int, known: list[Pose]) -> list[Found]:
        """The faces in `image` that show when it is scaled down to `long_side`, other than the `known` ones."""
        zoom = min(1, long_side / max(image.size))
        size = max(1, round(zoom * image.width)), max(1, round(zoom * image.height))
        pixels = np.asarray(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1))
        faces: list[Found] = []
        for tile, corner in _tiles(pixels):
            for _, landmarks in _agreeing(self.cells(tile)):
                candidate = pose_of(landmarks + corner).scaled(1 / zoom)
                taken = known + [face.pose for face in faces]
                if not any(map(candidate.overlaps, taken)) and (face := self._confirmed(image, candidate)):
                    faces.append(face)
        return faces

    def cells(self, pixels: Grey) -> Cells:
        """Run the network on (h, w) grey or (h, w, 3) RGB `pixels`."""
        height, width = pixels.shape[:2]
        batch = np.zeros((1, 3, *(-(-side // _STRIDES[-1]) * _STRIDES[-1] for side in (height, width))), np.float32)
        batch[0, :, :height, :width] = pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)[::-1]  # It takes BGR.
        names = [f"{kind}_{stride}" for kind in ("cls", "obj", "kps") for stride in _STRIDES]
        outputs = self._network.run(names, input=batch)
        scores, landmarks = [], []
        for stride, is_face, is_object, offsets in zip(_STRIDES, outputs[:3], outputs[3:6], outputs[6:], strict=True):
            score = np.sqrt(is_face * is_object).ravel()
            seen = np.flatnonzero(score >= _CANDIDATE_SCORE)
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


def _tiles(pixels: Grey) -> Iterator[tuple[Grey, complex]]:
    """Overlapping parts of the picture with a margin round it, and where each one's corner lies in the picture."""
    padded = np.pad(pixels, ((_MARGIN, _MARGIN), (_MARGIN, _MARGIN), (0, 0))[: pixels.ndim])
    starts = (range(0, max(1, side - _TILE_OVERLAP), _TILE - _TILE_OVERLAP) for side in padded.shape[:2])
    for top, left in product(*starts):
        yield padded[top : top + _TILE, left : left + _TILE], complex(left - _MARGIN, top - _MARGIN)
