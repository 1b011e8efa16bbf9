"""The usual kind of projection: one matrix."""

from dataclasses import dataclass, replace
from typing import Self

from eigenfaces.arrays import FloatArray
from eigenfaces.pca.projection import project
from eigenfaces.recognition.subspaces.base import Projection
from eigenfaces.storage.stored import Stored


@dataclass(frozen=True)
class Linear(Projection):
    """Each coordinate is the dot product of the centred features with one row of the `basis`."""

    basis: FloatArray  # (k, n)

    @classmethod
    def restore(cls, stored: Stored, n: int, k: int) -> Self:
        """The projection in `stored`, from `n` features to `k` coordinates."""
        return cls(*cls.stored_fields(stored, n, k), stored.array("basis", k, n))

    def project(self, centred: FloatArray) -> FloatArray:
        """The (m, k) coordinates of (m, n) `centred` features."""
        return project(centred, self.basis)

    def directions(self) -> FloatArray:
        """The (k, n) basis."""
        return self.basis

    def first(self, count: int) -> Self:
        """The same map with only its first `count` components."""
        return replace(super().first(count), basis=self.basis[:count])
