"""How a method rejects strangers: the features that it looks at, and the judge that is tuned to them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, IntArray
from eigenfaces.errors import OptionError
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.features import Features
from eigenfaces.recognition.linkage import ALL_ALONE
from eigenfaces.recognition.strangers import Judge
from eigenfaces.recognition.strangers.spread import SpreadJudge
from eigenfaces.recognition.subspaces import Projection

FaceTest: TypeAlias = Callable[[Array, Faces], BoolArray]
"""A function that takes the signatures of q pictures and the pictures themselves, and says which are faces."""


@dataclass(frozen=True)
class StrangerRule:
    """The rule for any features, which serve as their own signatures. Subclasses are tuned to particular features."""

    judge: ClassVar[type[Judge]] = SpreadJudge
    least_plausible_cosine: ClassVar[float] = 0.0
    """Two groups of faces whose signatures have a lower mean cosine are not worth suggesting as one person."""

    def looks_at(self, own: Features) -> Features:
        """The features that signatures are made from, given the method's `own` features."""
        return own

    def signatures(self, features: Array) -> Array:
        """The (m, s) signatures of faces with those (m, n) `features`."""
        return features.astype(np.float32, copy=False)

    def face_test(self, known: Array, people: IntArray) -> FaceTest:
        """A test for faces, given the (m, s) `known` signatures of the gallery's (m,) `people`."""
        return _always

    def groups(
        self,
        signatures: Array,
        coordinates: FloatArray | None,
        qualities: FloatArray | None = None,
        shown_in: IntArray = ALL_ALONE,
    ) -> IntArray:
        """Group m faces by person, from their `signatures` and any `coordinates` in a background's space.

        `qualities` has each `Face.quality`, or NaN. `shown_in` says which faces share a photograph, as in `link`.
        """
        raise OptionError("This method cannot group faces. Use the sface or gabor method instead.")

    def groups_better_in(self, background: Projection) -> bool:
        """Whether coordinates in this `background` help `groups`."""
        return False


def _always(signatures: Array, faces: Faces) -> BoolArray:
    return np.ones(len(faces), bool)
