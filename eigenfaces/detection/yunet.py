"""Finding faces, and five landmarks in each, with the small neural network YuNet.

W. Wu, H. Peng and S. Yu, "YuNet: a tiny millisecond-level face detector", Machine Intelligence Research 20, 2023.

A first look at the whole picture gives candidates. Each is then shown to the network again as a close-up, which rejects
most false faces. The network expects faces to be upright, so the close-up is turned until the face in it is. Two
further close-ups, one of them mirrored, make the landmarks more exact. They are used to decide a doubtful candidate,
and to align a face for training.

In this module, a "look" is one run of the network on one close-up. Scores range from 0 to 1.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, FloatArray, Grey
from eigenfaces.detection.geometry import Found, Patch, Pose, reduction, rotated, scaled_to
from eigenfaces.networks.running import Network

# The eyes, the tip of the nose and the corners of the mouth, in face coordinates. They are placed so that the
# square is the one that the cascade finds for the same face, on average.
LANDMARKS = np.array([-0.174 - 0.116j, 0.174 - 0.116j, 0.083j, -0.144 + 0.287j, 0.144 + 0.287j])
_MIRRORED = [1, 0, 2, 4, 3]  # the order of the landmarks in a mirror image, where left and right change places
_NOSE = 2  # its index among the landmarks
_FITTING = np.linalg.pinv(np.c_[np.ones(5), LANDMARKS])  # solves landmarks = centre + axis·LANDMARKS

_STRIDES = (8, 16, 32)  # The network answers on three grids, whose cells have these sides.
# It finds faces of about 20 to 300 pixels, so a picture is searched at these long sides first.
_COARSE_SIDES = (256, 768)
# The last search is at the full size, a half, a quarter or less, since a JPEG can be decoded at those without resizing.
# It has at least this long side, at which YuNet sees most faces that are 1% as wide.
FINE_SIDE = 1400
_NEARLY_FULL_SIZE = 0.99  # Halving an odd size leaves a pixel more or less, which is not worth resizing for.
_MARGIN = 32  # pixels round the picture, for a face that fills it
# Tiles bound the memory, and the network is a third quicker on them than on large pictures. A face that is larger than
# the overlap was found at an earlier scale.
_TILE, _TILE_OVERLAP = _COARSE_SIDES[-1] + 2 * _MARGIN, 96
# The close-up and both scores were chosen on LFW people outside the benchmark splits, and on pictures of objects.
_CLOSE_UP = (128, 128)
_IN_CLOSE_UP = Pose(64 + 64j, 70)
_ROOM_TO_TURN, _IN_ROOM_TO_TURN = (182, 182), Pose(91 + 91j, 70)  # holds the close-up at any angle
_CANDIDATE_SCORE = 0.6
_WEAK_SCORE = 0.3  # A face that is tiny, or tilted by 45°, often scores no more than this at a first look.
_FACE_SCORE = 0.8
# On those LFW people and on the training photographs, nine in ten upright faces reach the first of these scores, and
# hardly any upside-down face does. No rotated picture of an object reaches the second.
_SURE_SCORE = 0.91
_TURNED_SCORE = 0.88
# The rest was chosen on faces from six sets, which were shown to the network at known angles.
_BETTER_BY = 0.02  # Each of 195 faces scored at least 0.03 more upright than any other way up.
_SCORE_NOISE = 0.01  # between two close-ups of one face
# The angles, in degrees, at which a close-up is tried again. They are close enough, as a face is seen when 25° off.
_DIAGONALS = (-45, 45)
_OTHER_WAYS = (-45, 45, -90, 90, -135, 135, 180)
_SIDEWAYS = 60  # degrees; the upright search hardly sees a face that is tilted further
_TILT_FACTOR = 3  # The landmarks show only a third of a face's tilt in a close-up.
_STRAIGHT = 9  # degrees; a smaller tilt is within the noise, so it is not corrected
_LARGEST_STEP = 30  # degrees; turning a close-up further in one step could overshoot
_MOST_STEPS = 3  # enough for a tilt of 45°
_LARGEST_GROWTH = 1.4  # A face's size changes by up to 15% when its close-up is turned.
_NOSE_ASIDE = 0.1  # of a face's side; a nose that is further from the middle belongs to a face that looks to one side
# Such a face is straightened only if its score rises this much. With a lower limit, straightening made these faces less
# similar to other pictures of the same person.
_SIDE_GAIN = 0.015
# A real face is still detected in a wider close-up, but an ear or some dogs are not. These are the factor by which the
# close-up is widened for that test, and the score that is needed to pass it.
_WIDER, _WIDER_SCORE = 1.5, 0.72
# The score that an upright face needs in a box that the user gave. Even a search's most doubtful faces reach it there.
_PRESUMED_SCORE = 0.7
_TINY = 40  # pixels; at the finest scale of a large picture, a smaller face may score low only because it is small


class Cells(NamedTuple):
    """The c cells of the network's grids that see a face."""

    scores: FloatArray  # (c,) from 0 to 1
    landmarks: Array  # (c, 5) complex, in pixels


class _Look(NamedTuple):
    """A face that the network saw in one close-up, which was cut out as if the face had the pose `view`."""

    score: float
    landmarks: Array  # (5,) complex, in the pixels of the picture
    view: Pose

    @property
    def pose(self) -> Pose:
        return pose_of(self.landmarks)

    @property
    def keeps_its_size(self) -> bool:
        """Whether the face is not much larger than was expected.

        If it is, the network has taken in more than the face, such as streaks beyond the picture's edge.
        """
        return self.pose.side < _LARGEST_GROWTH * self.view.side

    @property
    def is_from_the_side(self) -> bool:
        """Whether the person looks to one side, judging by how far the nose is from the middle of the face."""
        pose = self.pose
        nose = (self.landmarks[_NOSE] - pose.centre) / pose.axis  # in face coordinates
        return bool(abs(nose.real) > _NOSE_ASIDE)


class YuNet:
    """Finds faces with this `network`."""

    sure = _FACE_SCORE  # A face with this score is the right way up. `search` makes sure of that for every face.
    enough_if_turned = _TURNED_SCORE  # the score that a face needs if no other face is that way up
    clear_side = 20  # pixels; it sees over nine in ten faces of this size, and fewer than half at half the size
    smallest_share = 0.0085  # of the long side; faces of 1% are wanted, but a face's size is only an estimate
    largest_zoom = 2  # Enlarging a picture further shows no more faces.

    def __init__(self, network: Network) -> None:
        self._network = network

    def long_sides(self, full: int) -> list[int]:
        """The long sides at which a picture with the long side `full` is usually searched."""
        fine = full // reduction(full, FINE_SIDE)
        return [*(side for side in _COARSE_SIDES if side < fine), fine]

    def search(self, image: Image.Image, long_side: int, known: list[Pose], turns: Sequence[int] = (0,)) -> list[Found]:
        """The faces in `image` that show when it is scaled to `long_side`, other than the `known` ones.

        The picture is looked at once for each of the `turns`, which count anticlockwise quarter turns.
        """
        faces: list[Found] = []
        # The best candidates come first, so that a face is taken from the turn in which it is upright.
        for candidate in sorted(self.candidates(image, long_side, turns), key=lambda each: -each.score):
            taken = known + [face.pose for face in faces]
            if any(map(candidate.pose.overlaps, taken)):
                continue
            is_tiny = long_side >= FINE_SIDE and candidate.pose.side * long_side / max(image.size) < _TINY
            face = self._best_way_up(image, candidate.pose, is_tiny or candidate.score >= _CANDIDATE_SCORE)
            if face and not any(map(face.pose.overlaps, taken)):  # Close-ups can lead to a face that is known already.
                faces.append(face)
        return faces

    def candidates(self, image: Image.Image, long_side: int, turns: Sequence[int] = (0,)) -> Iterator[Found]:
        """What may be faces at a first look, however weak. The arguments are as in `search`."""
        zoom = long_side / max(image.size)
        zoom = round(zoom) if zoom > _NEARLY_FULL_SIZE else zoom
        scaled = scaled_to(image, long_side) if zoom < 1 else image
        # At the middle scale, a margin would add up to a quarter to the time, and it shows no more faces.
        margin = 0 if _COARSE_SIDES[0] < long_side <= _COARSE_SIDES[-1] else _MARGIN
        for quarters in turns:
            view, in_turned, in_original = rotated(scaled, quarters)
            for tile, corner in _tiles(view, max(1, int(zoom)), margin):
                for score, landmarks in _agreeing(self.cells(tile, _WEAK_SCORE)):
                    pose = pose_of(landmarks + corner).scaled(1 / max(1, zoom)).carried(in_turned, in_original)
                    yield Found(pose.scaled(1 / min(1, zoom)), score)

    def cells(self, pixels: Grey, least: float = _CANDIDATE_SCORE) -> Cells:
        """Run the network on (h, w) grey or (h, w, 3) RGB `pixels`. A cell needs a score of `least`."""
        height, width = pixels.shape[:2]
        batch = np.zeros((1, 3, *(-(-side // _STRIDES[-1]) * _STRIDES[-1] for side in (height, width))), np.float32)
        batch[0, :, :height, :width] = pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)[::-1]  # It takes BGR.
        names = [f"{kind}_{stride}" for kind in ("cls", "obj", "kps") for stride in _STRIDES]
        outputs = self._network.run(names, input=batch)
        scores, landmarks = [], []
        for stride, is_face, is_object, offsets in zip(_STRIDES, outputs[:3], outputs[3:6], outputs[6:], strict=True):
            score = np.sqrt(is_face * is_object).ravel()
            seen = np.flatnonzero(score >= least)
            rows, columns = np.divmod(seen, batch.shape[3] // stride)
            scores.append(score[seen])
            landmarks.append(stride * ((columns + 1j * rows)[:, None] + offsets[0, seen].view(np.complex64)))
        return Cells(np.concatenate(scores), np.concatenate(landmarks))

    def refined(self, image: Image.Image, pose: Pose) -> Pose:
        """A more exact pose for the face that `search` found at `pose` in `image`."""
        return look.pose if (look := self._two_more_looks(image, pose)) else pose

    def presumed(self, image: Image.Image, pose: Pose) -> Pose | None:
        """The face that somebody has marked at about `pose` in `image`, if the network sees one there at all."""
        if (look := self._look(image, pose, least=_PRESUMED_SCORE)) and look.keeps_its_size:
            return self._straightened(image, look).pose
        as_marked = _Look(score=0, landmarks=pose.centre + pose.axis * LANDMARKS, view=pose)
        turned = self._turned(image, as_marked, _OTHER_WAYS, _FACE_SCORE)
        return turned and turned.pose

    def _best_way_up(self, image: Image.Image, pose: Pose, is_expected: bool) -> Found | None:
        """The face at about a candidate's `pose`, turned the way that scores best, or None if there is none.

        Each extra angle is another chance to accept a false face. So a weak candidate, for which `is_expected` is
        false, is tried at fewer angles and needs a higher score.
        """
        if (look := self._look(image, pose, least=_WEAK_SCORE)) is None:
            return None
        face = self._confirmed(image, look, _FACE_SCORE if is_expected else _TURNED_SCORE)
        face = face or self._turned(image, look, _OTHER_WAYS if is_expected else _DIAGONALS, _TURNED_SCORE)
        if face and face.score < _SURE_SCORE:
            face = self._turned(image, face, _OTHER_WAYS, face.score + _BETTER_BY) or face
        return face and Found(face.pose, face.score)

    def _turned(self, image: Image.Image, look: _Look, angles: Sequence[int], needed: float) -> _Look | None:
        """Turn the close-up of a `look` by each of the `angles`, and return the face that scores best.

        The result is None unless that face scores about as well as the `look`, and is confirmed at the `needed` score.
        """
        pose, least = look.pose, max(look.score - _SCORE_NOISE, _CANDIDATE_SCORE)
        patch = Patch(image, pose, _ROOM_TO_TURN, _IN_ROOM_TO_TURN, image.mode, Image.Resampling.BILINEAR)
        looks = [each for angle in angles if (each := self._look(patch, pose.turned(angle), least=least))]
        looks = [each for each in looks if each.keeps_its_size]
        return self._confirmed(image, max(looks, key=lambda each: each.score), needed) if looks else None

    def _confirmed(self, image: Image.Image, look: _Look, needed: float) -> _Look | None:
        """The face that a `look` shows, straightened, if it reaches the `needed` score."""
        if look.score < _CANDIDATE_SCORE:
            return None
        look = self._straightened(image, look)
        if look.score < _SURE_SCORE:
            again = self._two_more_looks(image, look.pose)
            look = look._replace(score=again.score if again else 0)
        return look if look.score >= needed and not self._vanishes_from_afar(image, look) else None

    def _straightened(self, image: Image.Image, look: _Look) -> _Look:
        """Turn the close-up that gave a `look` until the face in it is upright."""
        for _ in range(_MOST_STEPS):
            measured = look.pose.tilt(look.view)
            estimated = _TILT_FACTOR * measured
            if abs(estimated) < _STRAIGHT:
                break
            step = np.clip(estimated, -_LARGEST_STEP, _LARGEST_STEP)
            again = self._look(image, look.pose.turned(step - measured))  # The pose includes the measured tilt already.
            # A face that looks to one side seems tilted even when it is not, so its score has to show the gain.
            gain = _SIDE_GAIN if look.is_from_the_side else -_SCORE_NOISE
            if not (again and again.keeps_its_size and again.score >= look.score + gain):
                break
            look = again
        return look

    def _vanishes_from_afar(self, image: Image.Image, look: _Look) -> bool:
        """Whether the face in a `look` is doubtful, and does not show in a wider close-up."""
        pose = look.pose
        x, y = pose.centre.real, pose.centre.imag
        has_room = min(x, y, image.width - x, image.height - y) >= pose.side
        if abs(pose.tilt()) > _SIDEWAYS:
            trusted_score = _SURE_SCORE
        elif has_room:
            trusted_score = _TURNED_SCORE
        else:  # Near the edge of the picture, real faces fail this test too, so upright ones are not tested.
            trusted_score = 0
        if look.score >= trusted_score:
            return False
        return self._look(image, Pose(pose.centre, _WIDER * pose.axis), least=_WIDER_SCORE) is None

    def _two_more_looks(self, image: Image.Image, pose: Pose) -> _Look | None:
        """The mean of what a mirrored and a plain close-up show at about `pose`, or None if one shows no face."""
        first = self._look(image, pose, in_a_mirror=True)
        if first is None or (second := self._look(image, first.pose)) is None:
            return None
        return _Look((first.score + second.score) / 2, (first.landmarks + second.landmarks) / 2, pose)

    def _look(
        self, pixels: Image.Image | Patch, view: Pose, in_a_mirror: bool = False, least: float = _CANDIDATE_SCORE
    ) -> _Look | None:
        """Run the network on a close-up of the pose `view`, and return the face in the middle of it.

        The result is None if that face scores less than `least`. Other faces in the close-up are ignored.
        """
        if not isinstance(pixels, Patch):
            pixels = Patch(pixels, view, _CLOSE_UP, _IN_CLOSE_UP, pixels.mode, Image.Resampling.BILINEAR)
        close_up = pixels.view(view, _CLOSE_UP, _IN_CLOSE_UP)
        cells = self.cells(close_up[:, ::-1] if in_a_mirror else close_up, min(least, _CANDIDATE_SCORE))
        for score, landmarks in _agreeing(cells):
            if in_a_mirror:
                landmarks = _CLOSE_UP[0] - landmarks.conj()[_MIRRORED]
            if score >= least and pose_of(landmarks).overlaps(_IN_CLOSE_UP):
                in_picture = view.centre + (landmarks - _IN_CLOSE_UP.centre) * view.axis / _IN_CLOSE_UP.axis
                return _Look(score, in_picture, view)
        return None


def pose_of(landmarks: Array) -> Pose:
    """The pose that puts `LANDMARKS` nearest to the (5,) complex `landmarks`, by least squares."""
    return Pose(*(_FITTING @ landmarks).tolist())


def _agreeing(cells: Cells) -> Iterator[tuple[float, Array]]:
    """For each face, its best score and the mean landmarks of all the cells that see it. The best comes first."""
    centres, free = cells.landmarks.mean(axis=1), np.ones(len(cells.scores), bool)
    for best in np.argsort(-cells.scores):
        if free[best]:
            # Two faces cannot lie nearer to each other than a face's landmarks lie to their own centre.
            group = free & (np.abs(centres - centres[best]) <= np.abs(cells.landmarks[best] - centres[best]).max())
            free &= ~group
            if cells.scores[best] >= _CANDIDATE_SCORE:  # Weak cells would only blur the landmarks.
                group &= cells.scores >= _CANDIDATE_SCORE
            yield float(cells.scores[best]), cells.landmarks[group].mean(axis=0)


def _tiles(image: Image.Image, zoom: int, margin: int) -> Iterator[tuple[Grey, complex]]:
    """Overlapping parts of an `image` that is enlarged `zoom` times, and where each one's corner lies in it."""
    for (top, bottom), (left, right) in product(*(_spans(zoom * side, margin) for side in image.size[::-1])):
        tile = image.crop((left // zoom, top // zoom, right // zoom, bottom // zoom))  # The margin becomes black.
        yield np.asarray(scaled_to(tile, zoom * max(tile.size))), complex(left, top)


def _spans(length: int, margin: int) -> list[tuple[int, int]]:
    """The starts and ends of the fewest equal tiles that cover a `length` and its margins."""
    to_cover = length + 2 * margin - _TILE_OVERLAP
    count = max(1, math.ceil(to_cover / (_TILE - _TILE_OVERLAP)))
    step = _STRIDES[-1] * math.ceil(to_cover / count / _STRIDES[-1])
    starts = [index * step - margin for index in range(count)]
    return [(start, min(start + step + _TILE_OVERLAP, length + margin)) for start in starts]
