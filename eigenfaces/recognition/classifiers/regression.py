"""Linear regression classification (LRC): draw the probe from each person's own pictures, and see whose do it best.

I. Naseem, R. Togneri and M. Bennamoun, "Linear regression for face recognition", IEEE Transactions on Pattern
Analysis and Machine Intelligence 32(11), 2010.
"""

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.errors import DataError
from eigenfaces.recognition.classifiers import EveryPerson
from eigenfaces.recognition.classifiers.metrics import Cosine
from eigenfaces.recognition.classifiers.search import Index

_ROUNDING = 1e-6  # A singular value below this share of the largest is rounding error in float32, as from a copy.


class NearestSubspace(EveryPerson):
    """A person's distance is that from the probe to the subspace which their pictures span."""

    def __init__(self, pictures: Index) -> None:
        from scipy.linalg import orth

        super().__init__(pictures)
        own = (pictures.members(person)[1].astype(np.float64) for person in range(len(pictures)))
        self._bases = [orth(rows.T, _ROUNDING) for rows in own]  # each (k, pictures), with orthonormal columns

    @classmethod
    def check(cls, most_pictures: int, width: int) -> None:
        """Raise an error if a person's `most_pictures` span all `width` coordinates, and so would match any probe."""
        if most_pictures >= width:
            raise DataError(
                f"The lrc classifier needs more components than anybody has pictures. One person has {most_pictures:,} "
                f"pictures, and the number of components is {width:,}. Raise -k or --size, or use another classifier."
            )

    def distances(self, probes: FloatArray, people: IntArray) -> FloatArray:
        """The (q, p) distances from the (q, k) `probes` to each of the (p,) `people`, by Pythagoras."""
        probes = probes.astype(np.float64)
        drawn = np.stack([np.square(probes @ self._bases[person]).sum(axis=1) for person in people], axis=1)
        if isinstance(self.pictures.metric, Cosine):  # The order is the same, and the units stay the metric's.
            return np.maximum(1 - np.sqrt(drawn), 0)
        return np.sqrt(np.maximum(np.vecdot(probes, probes)[:, None] - drawn, 0))
