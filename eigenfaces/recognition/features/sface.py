"""The 128 features that the SFace network gives a face, and all that is tuned to them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray, Size
from eigenfaces.detection.cascade import shows_a_face
from eigenfaces.images.embedding import embeddings_of, with_framing
from eigenfaces.images.faces import Faces
from eigenfaces.networks.pretrained import FEATURES
from eigenfaces.recognition.features import Features
from eigenfaces.recognition.linkage import link, nearest_pairs
from eigenfaces.recognition.rule import FaceTest, StrangerRule
from eigenfaces.recognition.strangers import SimilarityJudge

# The mean cosine at which groups are joined, chosen on the training halves. The more faces, the nearer a stranger
# comes, so it rises with each tenfold beyond a small album, as chosen on LFW people who are in no split.
_ONE_PERSON, _RISE, _SMALL_ALBUM = 0.41, 0.05, 600
_SURELY_A_FACE = 0.45  # cosine with a known face


@dataclass(frozen=True)
class Embeddings(Features):
    """The 128 numbers that the SFace network gives each face."""

    def __call__(self, faces: Array) -> FloatArray:
        """The (m, 128) embeddings of (m, h, w) `faces`, of which nothing is known but the grey crops."""
        return self.of(Faces(faces))

    def of(self, faces: Faces) -> FloatArray:
        """The (m, 128) embeddings of `faces`. Most are on the faces' records already, made from the colour pictures."""
        return embeddings_of(faces)

    def framed(self, faces: Faces) -> Faces:
        """The `faces`, with a preparation that says where the face lies, even if somebody else cropped them."""
        return with_framing(faces)

    def width(self, size: Size) -> int:
        """128, whatever the `size`."""
        return FEATURES


class SFaceJudge(SimilarityJudge):
    """What strangers' cosines are like, as measured on the training halves of the splits."""

    usual_mean, usual_deviation = 0.14, 0.098


class SFaceRule(StrangerRule):
    """The features are their own signatures."""

    judge = SFaceJudge
    least_plausible_cosine = 0.3  # Below it, fewer than one suggestion in ten was right on the training halves.

    def face_test(self, typical: Array, people: IntArray) -> FaceTest:
        """A test for faces, given the `typical` signatures of some `people`."""
        return partial(_are_faces, typical[people >= 0] if people.min() < 0 else typical)

    def groups(self, signatures: Array, coordinates: FloatArray | None) -> IntArray:
        """The (m,) groups of different faces with these `signatures`, by average linkage."""
        least = _ONE_PERSON + _RISE * np.log10(max(len(signatures) / _SMALL_ALBUM, 1))
        return link(signatures, nearest_pairs(signatures, stage="Comparing"), least)


def _are_faces(known: Array, signatures: Array, faces: Faces) -> BoolArray:
    """The network describes anything as a face. So it must have been found as one, or be near one, or look like one."""
    is_face = np.array([face.is_in_photograph for face in faces.records()])
    for row in np.flatnonzero(~is_face):
        is_near = faces.images[row].std() > 1 and (known @ signatures[row]).max(initial=0) >= _SURELY_A_FACE
        is_face[row] = is_near or shows_a_face(faces.images[row])
    return is_face
