"""Telling faces from other things, by their Gabor signatures."""

import math

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray, unit_rows
from eigenfaces.detection.cascade import shows_a_face
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.features.gabor import CELLS, CHANNELS
from eigenfaces.recognition.features.gabor.signatures import STEPS
from eigenfaces.recognition.strangers.peers import as_units

_TYPICAL_PICTURES = 128
# These let nearly all faces of the training sets through, and stop blanks, noise and scikit-image's sample pictures.
_LEAST_LAYOUT = 0.39  # of the correlation that the known faces reach
_USUAL_LAYOUT = 0.7
_FARTHEST_FACE = 0.033  # cosine distance
_GLANCE = 160  # Every so-manyth value of a signature is enough to rule out nearly all pictures.


class LikeKnownFaces:
    """Whether a picture is like the faces with (m, LENGTH) `known` signatures, of (m,) `people`.

    Two tests are needed. Noise fails the one on where the edges lie; a cup passes that, and fails on texture.
    """

    def __init__(self, known: Array, people: IntArray) -> None:
        step = math.ceil(len(people) / _TYPICAL_PICTURES)
        units, layouts = as_units(known[::step]), _layout(known[::step])
        self._mean, total = unit_rows(units.sum(axis=0)), layouts.sum(axis=0)
        usual = float(np.median(np.vecdot(layouts, unit_rows(total - layouts))))
        # The mean of a few people is further from a stranger than the mean of many.
        slack = 1 + 0.5 / (len(np.unique(people[::step])) if people.min() >= 0 else len(units))
        self._farthest = slack * max(_FARTHEST_FACE, 1.4 * float(np.quantile(1 - units @ self._mean, 0.9)))
        # Unless they share no layout to test.
        self._least = _LEAST_LAYOUT * min(usual, _USUAL_LAYOUT) / slack if usual > 0.15 else -1
        self._layout, self._known, self._is_named = unit_rows(total), known, people >= 0

    def __call__(self, signatures: Array, faces: Faces) -> BoolArray:
        """(q,) whether each of the q `faces`, which have these `signatures`, truly is one."""
        is_face = 1 - as_units(signatures) @ self._mean <= self._farthest
        is_face &= _layout(signatures) @ self._layout >= self._least
        # A face from another camera can be unlike all the known ones, so those pictures get a second opinion.
        for row in np.flatnonzero(~is_face):
            is_face[row] = self._is_enrolled(signatures[row].astype(int)) or shows_a_face(faces.images[row])
        return is_face

    def _is_enrolled(self, signature: IntArray) -> bool:
        alike = self._is_named & (np.abs(self._known[:, ::_GLANCE] - signature[::_GLANCE]) <= 1).all(axis=1)
        return bool((np.abs(self._known[alike] - signature) <= 1).all(axis=1).any())


def _layout(signatures: Array) -> FloatArray:
    """Where in the face each kind of stripe lies: unit rows, less the overall texture."""
    inner = signatures.reshape(-1, CHANNELS, CELLS // 2, CELLS // 4)[..., 1:-1, 1:]  # All borders look alike.
    cells = inner.reshape(len(signatures), CHANNELS, -1) / np.float32(STEPS)
    cells -= cells.mean(axis=1, keepdims=True)
    rows = (cells - cells.mean(axis=2, keepdims=True)).reshape(len(signatures), -1)
    # In a blank picture there is only rounding error, which must not be scaled up.
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 4)
