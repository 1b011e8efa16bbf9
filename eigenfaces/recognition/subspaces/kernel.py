"""Kernel eigenfaces: the Gram trick, with a Gaussian similarity in place of the dot product.

That is PCA in a space of far more dimensions than there are pixels, whose vectors are never computed.

M.-H. Yang, "Kernel eigenfaces vs. kernel Fisherfaces: face recognition using kernel methods", IEEE Conference on
Automatic Face and Gesture Recognition, 2002.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenfaces.arrays import FloatArray, Size
from eigenfaces.errors import DataError
from eigenfaces.pca.eigen import fix_signs, leading_eigenpairs
from eigenfaces.pca.projection import Components, centre, project
from eigenfaces.recognition.subspaces import (
    NO_COMPONENTS,
    Fit,
    Projection,
    RotationInvariant,
    TrainingSet,
    fit_by,
)
from eigenfaces.recognition.subspaces.principal import KEPT
from eigenfaces.storage.stored import Stored, require

MOST_PICTURES = 5000  # The time grows with the cube of their number, and here it passes a minute.
_ROUNDING = 1e-6  # An eigenvalue below this share of the largest is rounding error in float32.


def gaussian_kernel(first: FloatArray, second: FloatArray, gamma: float) -> FloatArray:
    """The (p, q) values exp(−γ·|a − b|²) for the rows a of (p, n) `first` and b of (q, n) `second`."""
    squares = np.vecdot(first, first)[:, None] + np.vecdot(second, second) - 2 * (first @ second.T)
    return np.exp(-gamma * np.maximum(squares, 0))


@dataclass(frozen=True)
class KernelProjection(Projection):
    """A coordinate is a weighted sum of a face's similarities to the m training `faces`."""

    faces: FloatArray  # (m, n) centred
    gamma: float
    usual_likeness: FloatArray  # (m,) each training face's mean similarity to all of them
    weights: FloatArray  # (k, m)

    def project(self, centred: FloatArray) -> FloatArray:
        """The (q, k) coordinates of (q, n) `centred` features."""
        similarity = gaussian_kernel(centred, self.faces, self.gamma) - self.usual_likeness
        return project(similarity - similarity.mean(axis=1, keepdims=True), self.weights)

    def directions(self) -> FloatArray:
        """The (k, n) weighted sums of the training faces. Near the mean face, these are the components' directions."""
        return self.weights @ self.faces

    def first(self, count: int) -> Self:
        """The same map with only its first `count` components."""
        return replace(super().first(count), weights=self.weights[:count])


class KernelComponents(RotationInvariant):
    """The eigenvectors of the centred kernel matrix. γ is 1 over the mean squared distance between training faces."""

    usual_components = KEPT

    def fit(self, training: TrainingSet) -> Fit[KernelProjection]:
        """The kernel components of the faces in `training`."""
        if (count := len(training.people)) > MOST_PICTURES:
            raise DataError(
                f"The kernel method can learn from at most {MOST_PICTURES:,} pictures, but there are {count:,}. "
                "Use fewer pictures or another method."
            )
        return fit_by(_learn, training)

    def restore(self, stored: Stored, size: Size, n: int, k: int) -> KernelProjection:
        """The `k` components in `stored`, for `n` features."""
        usual, gamma = stored.array("usual_likeness", None), stored.number("gamma")
        require(gamma > 0, "the kernel's gamma is not positive")
        faces, weights = stored.array("faces", len(usual), n), stored.array("weights", k, len(usual))
        return KernelProjection(*KernelProjection.stored_fields(stored, n, k), faces, gamma, usual, weights)

    def memory_needed(self, m: int, n: int, components: Components) -> float:
        """About how many bytes (m, n) features take: their copies, and the eigensolver's (m, m) matrices."""
        return 12.0 * m * n + 40.0 * min(m, MOST_PICTURES) ** 2


def _learn(training: TrainingSet) -> KernelProjection:
    features = np.asarray(training.features)
    mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    faces = centre(features, mean)
    gamma = 1 / (2 * float(np.vecdot(faces, faces).mean()) or 1)
    kernel = gaussian_kernel(faces, faces, gamma)
    usual = kernel.mean(axis=0)
    squares, vectors = leading_eigenpairs(kernel - usual - usual[:, None] + usual.mean(), len(faces))
    kept = slice(training.drop_first, np.count_nonzero(squares > _ROUNDING * max(squares[0], 1)))
    squares, vectors = squares[kept], vectors[kept]
    if not len(squares):
        raise DataError(NO_COMPONENTS)
    fix_signs(vectors)
    weights = vectors / np.sqrt(squares, dtype=np.float32)[:, None]
    return KernelProjection(mean, squares / (len(faces) - 1), squares / squares.sum(), faces, gamma, usual, weights)
