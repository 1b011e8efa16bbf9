"""The embeddings that the SFace network gives faces, and the limits that are tuned to them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray, Size
from eigenfaces.detection.cascade import shows_a_face
from eigenfaces.images.embedding import detector_for, embeddings_of, located, with_framing
from eigenfaces.images.faces import Face, Faces, preparation_of
from eigenfaces.networks.pretrained import FEATURES
from eigenfaces.recognition.features import Features
from eigenfaces.recognition.features.sface_grouping import cluster
from eigenfaces.recognition.linkage import ALL_ALONE
from eigenfaces.recognition.rule import FaceTest, StrangerRule
from eigenfaces.recognition.strangers import SimilarityJudge

_SURELY_A_FACE = 0.45  # A picture that has this cosine with a known face is a face.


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
    """The distribution of strangers' cosines, as measured on the training halves of the splits."""

    usual_mean, usual_deviation = 0.14, 0.098


class SFaceRule(StrangerRule):
    """The rule for SFace's embeddings, which are their own signatures."""

    judge = SFaceJudge
    least_plausible_cosine = 0.3  # Below it, fewer than one suggestion in ten was right on the training halves.

    def face_test(self, known: Array, people: IntArray) -> FaceTest:
        """A test for faces, given the `known` signatures of the gallery's `people`."""
        return partial(_are_faces, known[people >= 0] if people.min() < 0 else known)

    def groups(
        self,
        signatures: Array,
        coordinates: FloatArray | None,
        qualities: FloatArray | None = None,
        shown_in: IntArray = ALL_ALONE,
    ) -> IntArray:
        """The (m,) groups of different faces with these `signatures` and `qualities`."""
        return cluster(signatures, qualities, shown_in)


def _are_faces(known: Array, signatures: Array, faces: Faces) -> BoolArray:
    """Which of the `faces` really are faces. The network gives an embedding to any picture, so it cannot tell.

    A picture counts if it was detected, is similar to a known face, or a detector sees a face in it now.
    """
    records = faces.records()
    is_face = np.array([face.is_detected for face in records])
    for row in np.flatnonzero(~is_face):
        is_near = faces.images[row].std() > 1 and (known @ signatures[row]).max(initial=0) >= _SURELY_A_FACE
        is_face[row] = is_near or _is_seen(records[row], faces)
    return is_face


def _is_seen(face: Face, among: Faces) -> bool:
    """Whether a detector sees a cropped `face`. The cascade suits research sets, but misses turned and masked faces."""
    if (preparation := preparation_of(among)).in_colour and face.source[0] is not face.crop:
        is_detected = located(face, detector_for(among), preparation).is_detected
        if is_detected or preparation.is_for_colour_crops:  # Among photographs, a grey crop has not been searched.
            return is_detected
    return shows_a_face(face.crop)
