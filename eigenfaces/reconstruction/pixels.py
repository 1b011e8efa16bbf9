"""The classic face space: the mean face and the eigenfaces of the pixels themselves."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.errors import DataError, warn
from eigenfaces.pca import PCA
from eigenfaces.pca.projection import Components, centre, check_components, count_components, project, reconstruct
from eigenfaces.recognition.subspaces import Linear, Projection
from eigenfaces.storage.stored import Stored, require

KEPT_EIGENFACES = 400  # That is every one for a set of ORL's size, and it bounds the file for a large set.
_SAMPLED_SHARE = 0.9  # of the variance; the weaker eigenfaces only add grain to a random face
_ROUNDING = 1e-5  # of the variance


@dataclass(frozen=True)
class PixelSpace:
    """A PCA of pictures. Where (h, w) is written, they may also be (h, w, 3) colours or (h, w, 2) flows."""

    mean_face: FloatArray  # (h, w)
    eigenfaces: FloatArray  # (k, h, w), orthonormal
    eigenvalues: FloatArray  # (k,)
    total_variance: float  # of the training faces, in all directions

    @classmethod
    def fit(cls, faces: Array, count: int = KEPT_EIGENFACES) -> "PixelSpace":
        """The mean and up to `count` eigenfaces of (m, h, w) `faces`."""
        pca = PCA(count).fit_up_to(faces.reshape(len(faces), -1))
        shape = faces.shape[1:]
        return cls(
            pca.mean_.reshape(shape), pca.components_.reshape(-1, *shape), pca.explained_variance_, pca.total_variance_
        )

    @classmethod
    def of(cls, principal: Projection, size: Size) -> "PixelSpace":
        """The `principal` components of the pixels of faces of this `size`, without a copy."""
        mean, pictures = principal.mean.reshape(size[::-1]), principal.directions().reshape(-1, *size[::-1])
        return cls(mean, pictures, principal.variances.astype(np.float32), principal.variances[0] / principal.shares[0])

    def projection(self, count: int) -> Linear:
        """The first `count` eigenfaces as a face space to recognise in."""
        return Linear(self.mean_face.ravel(), self.eigenvalues.astype(np.float64), self.shares, self.basis()).first(
            count
        )

    @classmethod
    def restore(cls, stored: Stored, shape: tuple[int, ...], count: int | None = None) -> "PixelSpace":
        """The eigenfaces of this `shape` in `stored`, of which there must be `count`, if that is given."""
        eigenvalues, total = stored.array("eigenvalues", count), stored.number("total_variance")
        require(len(eigenvalues) and min(total, eigenvalues.min()) > 0, "an eigenvalue is not positive")
        eigenfaces = stored.array("eigenfaces", len(eigenvalues), *shape)
        return cls(stored.array("mean_face", *shape), eigenfaces, eigenvalues, total)

    @property
    def shares(self) -> FloatArray:
        """Each eigenface's share of the variance."""
        return self.eigenvalues.astype(np.float64) / self.total_variance

    def count(self, k: Components) -> int:
        """How many eigenfaces `k` stands for: a count from 0, a share of the variance, or None for all."""
        return count_of(k, self.shares)

    def basis(self, count: int | None = None) -> FloatArray:
        """The first eigenfaces as (count, n) rows."""
        return self.eigenfaces.reshape(len(self.eigenfaces), -1)[:count]

    def transform(self, faces: Array, k: Components = None) -> FloatArray:
        """The (m, k) coordinates of (m, h, w) faces."""
        vectors = faces.reshape(len(faces), self.mean_face.size)
        return project(centre(vectors, self.mean_face.ravel()), self.basis(self.count(k)))

    def inverse_transform(self, coordinates: Array) -> FloatArray:
        """The (m, h, w) faces at (m, k) coordinates, for any k up to the number of eigenfaces."""
        coordinates = np.atleast_2d(np.asarray(coordinates, np.float32))
        if coordinates.ndim != 2 or coordinates.shape[1] > len(self.eigenfaces) or not np.isfinite(coordinates).all():
            raise DataError(f"Coordinates must be rows of at most {len(self.eigenfaces)} finite numbers.")
        vectors = reconstruct(coordinates, self.basis(coordinates.shape[1]), self.mean_face.ravel())
        return vectors.reshape(-1, *self.mean_face.shape)

    def redraw(self, faces: Array, count: int, exaggerate: float = 1) -> FloatArray:
        """The (m, h, w) `faces` from their first `count` coordinates, multiplied by `exaggerate`."""
        return self.inverse_transform(exaggerate * self.transform(faces, count))

    def morph(self, first: Array, second: Array, steps: int, k: Components = None) -> FloatArray:
        """(steps, h, w) faces along the straight line between two faces' coordinates."""
        start, end = self.transform(np.stack([first, second]), k)
        return self.inverse_transform(np.linspace(start, end, steps))

    def sample(self, count: int, seed: int, k: Components = None) -> FloatArray:
        """(count, h, w) new faces, from the Gaussian that has the training faces' mean and variances."""
        spread = np.sqrt(self.eigenvalues[: self.count(_SAMPLED_SHARE if k is None else k)])
        return self.inverse_transform(np.random.default_rng(seed).standard_normal((count, len(spread))) * spread)

    def average(self, faces: Array) -> FloatArray:
        """The (h, w) mean of (m, h, w) `faces`."""
        return faces.mean(axis=0)


def count_of(k: Components, shares: FloatArray) -> int:
    """How many components `k` stands for, given their `shares` of the variance. It says so if too few were kept."""
    if isinstance(k, Integral) and not isinstance(k, bool) and k == 0:
        return 0
    if (wanted := check_components(k)) and (note := limit_note(shares)):
        if wanted > len(shares):
            raise DataError(f"You asked for {wanted:,} components. {note}")
        if isinstance(wanted, float) and wanted > shares.sum():
            warn(f"{100 * wanted:g}% of the variance cannot be reached. {note}")
    return count_components(wanted, shares, "the model")


def limit_note(shares: FloatArray) -> str:
    """What to tell the user if the components with these `shares` are not all that there were, or else nothing."""
    if len(shares) < KEPT_EIGENFACES or shares.sum() > 1 - _ROUNDING:
        return ""
    return (
        f"The model keeps only {len(shares):,} components, which hold {shares.sum():.2%} of the variance. "
        "To keep all components, train with `--method eigen -k 1.0`."
    )
