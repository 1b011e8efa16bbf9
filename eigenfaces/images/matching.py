"""Telling whether two faces were cut from the very same picture.

Two detectors frame the same photograph a little differently, so its crops need not be equal. But one crop can be
rotated, scaled and shifted until it lies exactly on the other. That is not possible for two different photographs of a
living face.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PIL import Image

from eigenfaces.arrays import FloatArray, Grey, IntArray, unit_rows
from eigenfaces.blocks import ordered_map, spans
from eigenfaces.images.faces import Faces

# Chosen on the training halves of `gt` and `lfw62p`, cut by both detectors and by the release 0.1.
_CANDIDATES = 5
_SKETCH = 6  # pixels; so coarse that the framing hardly shows
_SAME_DETAIL = 0.935  # correlation; other pictures of the same person reached 0.92
_HOPELESS = 0.6  # the correlation below which the search gives up early
_BLURS = (6, 3, 1.5)  # pixels; a blurred picture gives the rough position, and a sharper one refines it
_STEPS = 6
_SIDE = 48

EDGE_SIDE = 20  # pixels; detail that survives resizing, and that a turn of the head changes


def same_faces(wanted: Faces, held: Faces) -> IntArray:
    """For each of the m `wanted` faces, the place of the same face among the `held` ones, or −1.

    Two faces are the same if their crops are equal, or if they are from the same spot in the same picture. If the
    picture has been saved again, or its digest was not recorded, the crops are laid over each other.
    """
    places = {fingerprint: place for place, fingerprint in reversed(list(enumerate(held.fingerprints())))}
    found = np.array([places.get(fingerprint, -1) for fingerprint in wanted.fingerprints()], int)
    if not any(faces.preparation and faces.preparation.framing for faces in (wanted, held)):
        return found  # Cropped faces are never framed again, so only equal pixels count.
    spots = defaultdict(list)
    for place, face in enumerate(held.records()):
        spots[face.origin.digest].append((place, face.origin.pose))
    for index, face in enumerate(wanted.records()):
        if found[index] < 0 and (pose := face.origin.pose):
            found[index] = next((at for at, other in spots[face.origin.digest] if other and pose.overlaps(other)), -1)
    rest, free = np.flatnonzero(found < 0), np.setdiff1d(np.arange(len(held)), found)
    if not (len(rest) and len(free)):
        return found
    sketches = np.concatenate([_shrunk(held.images[free[part]], _SKETCH) for part in spans(len(free), 1024)])

    def search(face: Grey) -> int:
        candidates = free[np.argsort(np.square(sketches - _shrunk(face[None], _SKETCH)).sum(axis=(1, 2)))[:_CANDIDATES]]
        return next((int(place) for place in candidates if overlay(face, held.images[place]) >= _SAME_DETAIL), -1)

    found[rest] = list(ordered_map(search, [wanted.images[index] for index in rest], "Comparing"))
    return found


def are_copies(first: Grey, second: Grey) -> bool:
    """Whether two (h, w) faces from the same detector show one picture, which may be resized or compressed again."""
    one, other = (unit_rows((face - face.mean(dtype=np.float32)).ravel()) for face in (first, second))
    return bool(one @ other >= _SAME_DETAIL) and overlay(first, second) >= _SAME_DETAIL


def overlay(first: Grey, second: Grey) -> float:
    """How well the fine detail of two (h, w) faces correlates, once the `second` has been moved onto the `first`.

    The move is found as in B. Lucas and T. Kanade, "An iterative image registration technique", IJCAI, 1981.
    """
    from scipy.ndimage import gaussian_filter, map_coordinates

    faces = _shrunk(np.stack([first, second]), _SIDE)
    y, x = np.mgrid[:_SIDE, :_SIDE][:, _SIDE // 6 : -_SIDE // 6, _SIDE // 6 : -_SIDE // 6]  # without the borders
    aspect, middle = first.shape[0] / first.shape[1], (_SIDE - 1) / 2
    points = ((x - middle) + 1j * aspect * (y - middle)).ravel()
    turn, shift, correlation = 1 + 0j, 0j, 0.0
    for blur in _BLURS:
        fixed, moving = gaussian_filter(faces, (0, blur / 3, blur / 3)) - gaussian_filter(faces, (0, blur, blur))
        down, across = (slope[y, x].ravel() for slope in np.gradient(fixed))
        slope = across + 1j * down / aspect
        # How the picture changes with the scale, the turn, and the shift each way.
        effects = np.stack([(slope.conj() * points).real, -(slope.conj() * points).imag, slope.real, slope.imag])
        solver, target = np.linalg.pinv(effects.T), fixed[y, x].ravel()
        for _ in range(_STEPS):
            at = turn * points + shift
            seen = map_coordinates(moving, [at.imag / aspect + middle, at.real + middle], order=1, mode="nearest")
            change = solver @ (target - seen)
            turn, shift = turn * complex(1 + change[0], change[1]), shift + turn * complex(*change[2:])
        if (correlation := float(unit_rows(seen) @ unit_rows(target))) < _HOPELESS:
            break
    return correlation


def edge_sketches(images: Grey | Sequence[Grey]) -> FloatArray:
    """The edges of each of the `images` at a small size, as a unit vector, whatever their brightness and contrast."""
    small = _shrunk(images, EDGE_SIDE)
    return unit_rows(np.hstack([np.diff(small, axis=axis).reshape(len(images), -1) for axis in (1, 2)]))


def _shrunk(faces: Grey | Sequence[Grey], side: int) -> FloatArray:
    pictures = (Image.fromarray(face).convert("F") for face in faces)
    return np.array([picture.resize((side, side), Image.Resampling.BILINEAR) for picture in pictures])
