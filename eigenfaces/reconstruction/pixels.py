"""The classic face space: the mean face and the eigenfaces of the pixels themselves."""

from dataclasses import dataclass

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Grey
from eigenfaces.errors import DataError
from eigenfaces.pca import PCA
from eigenfaces.pca.checks import Components, check_components, count_components

KEPT_EIGENFACES = 400


@dataclass(frozen=True)
class PixelSpace:
    mean_face: FloatArray  # (h, w)
    eigenfaces: FloatArray  # (k, h, w), orthonormal
    eigenvalues: FloatArray  # (k,)
    total_variance: float  # of the training faces, in all directions

    @classmethod
    def fit(cls, faces: Grey, count: int = KEPT_EIGENFACES) -> "PixelSpace":
        pca = PCA(count).fit_up_to(faces.reshape(len(faces), -1))
        shape = faces.shape[1:]
        return cls(
            pca.mean_.reshape(shape), pca.components_.reshape(-1, *shape), pca.explained_variance_, pca.total_variance_
        )

    @property
    def shares(self) -> FloatArray:
        """Each eigenface's share of the variance."""
        return self.eigenvalues.astype(np.float64) / self.total_variance

    def count(self, k: Components) -> int:
        return count_components(check_components(k), self.shares, "the model")

    def basis(self, count: int | None = None) -> FloatArray:
        """The first eigenfaces as (count, n) rows."""
        return self.eigenfaces.reshape(len(self.eigenfaces), -1)[:count]

    def transform(self, faces: Array, k: Components = None) -> FloatArray:
        """The (m, k) coordinates of (m, h, w) faces."""
        centred = np.subtract(faces, self.mean_face, dtype=np.float32).reshape(len(faces), self.mean_face.size)
        return centred @ self.basis(self.count(k)).T

    def inverse_transform(self, coordinates: Array) -> FloatArray:
        """The (m, h, w) faces at (m, k) coordinates, for any k up to the number of eigenfaces."""
        coordinates = np.atleast_2d(np.asarray(coordinates, np.float32))
        if coordinates.ndim != 2 or coordinates.shape[1] > len(self.eigenfaces) or not np.isfinite(coordinates).all():
            raise DataError(f"Coordinates must be rows of at most {len(self.eigenfaces)} finite numbers.")
        changes = coordinates @ self.basis(coordinates.shape[1])
        return changes.reshape(-1, *self.mean_face.shape) + self.mean_face

    def morph(self, first: Array, second: Array, steps: int, k: Components = None) -> FloatArray:
        """(steps, h, w) faces along the straight line between two faces' coordinates."""
        start, end = self.transform(np.stack([first, second]), k)
        return self.inverse_transform(np.linspace(start, end, steps))

    def sample(self, count: int, seed: int, k: Components = None) -> FloatArray:
        """(count, h, w) new faces, from the Gaussian that has the training faces' mean and variances."""
        # The weak eigenfaces only add grain.
        spread = np.sqrt(self.eigenvalues[: self.count(0.9 if k is None else k)])
        return self.inverse_transform(np.random.default_rng(seed).standard_normal((count, len(spread))) * spread)
