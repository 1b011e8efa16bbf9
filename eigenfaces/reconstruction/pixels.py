"""Classic eigenfaces: the principal components of the pixels of a set of faces.

An (h, w) face is flattened into a row of n = h·w pixels. The components of those rows, reshaped to (h, w), are the
eigenfaces. A face is reconstructed as the mean face plus a weighted sum of them. The weights are its coordinates.
"""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.errors import DataError, warn
from eigenfaces.pca import PCA
from eigenfaces.pca.projection import Components, centre, check_components, count_components, project, reconstruct
from eigenfaces.recognition.subspaces import Linear, Projection
from eigenfaces.reconstruction.caricature import posed_like
from eigenfaces.storage.stored import Stored, require

KEPT_EIGENFACES = 400  # This keeps all the eigenfaces of a set like ORL, and limits the size of a large model.
_SAMPLED_SHARE = 0.9  # Random faces use this share of the variance. Weaker eigenfaces would only add noise.
_ROUNDING = 1e-5  # A smaller share of the variance is rounding error.


@dataclass(frozen=True)
class PixelSpace:
    """The mean face and k eigenfaces. Wherever (h, w) is written, (h, w, 3) colours or (h, w, 2) flows also work."""

    mean_face: FloatArray  # (h, w)
    eigenfaces: FloatArray  # (k, h, w), orthonormal
    eigenvalues: FloatArray  # (k,) the variance of the training faces along each eigenface, largest first
    total_variance: float  # of the training faces, in all directions

    @classmethod
    def fit(cls, faces: Array, count: int = KEPT_EIGENFACES) -> "PixelSpace":
        """Compute the mean face and up to `count` eigenfaces of the (m, h, w) `faces`."""
        pca = PCA(count).fit_up_to(faces.reshape(len(faces), -1))
        mean, eigenfaces = pca.mean_.reshape(faces.shape[1:]), pca.components_.reshape(-1, *faces.shape[1:])
        return cls(mean, eigenfaces, pca.explained_variance_, pca.total_variance_)

    @classmethod
    def only(cls, face: Array) -> "PixelSpace":
        """The space of a single (h, w) `face`. Nothing varies, so there are no eigenfaces."""
        return cls(face.astype(np.float32), np.zeros((0, *face.shape), np.float32), np.zeros(0, np.float32), 0.0)

    @classmethod
    def of(cls, principal: Projection, size: Size) -> "PixelSpace":
        """Reuse the `principal` components that were computed for recognition, as eigenfaces of this `size`."""
        mean, pictures = principal.mean.reshape(size[::-1]), principal.directions().reshape(-1, *size[::-1])
        return cls(mean, pictures, principal.variances.astype(np.float32), principal.variances[0] / principal.shares[0])

    def projection(self, count: int) -> Linear:
        """The first `count` eigenfaces as a projection for recognition."""
        whole = Linear(self.mean_face.ravel(), self.eigenvalues.astype(np.float64), self.shares, self.basis())
        return whole.first(count)

    @classmethod
    def restore(cls, stored: Stored, shape: tuple[int, ...], count: int | None = None) -> "PixelSpace":
        """Load eigenfaces of this `shape` from a model file, and check their `count` if it is given."""
        if count == 0:
            return cls.only(stored.array("mean_face", *shape))
        eigenvalues, total = stored.array("eigenvalues", count), stored.number("total_variance")
        require(len(eigenvalues) and min(total, eigenvalues.min()) > 0, "an eigenvalue is not positive")
        eigenfaces = stored.array("eigenfaces", len(eigenvalues), *shape)
        return cls(stored.array("mean_face", *shape), eigenfaces, eigenvalues, total)

    @property
    def shares(self) -> FloatArray:
        """The (k,) shares of the total variance that the eigenfaces explain."""
        return self.eigenvalues.astype(np.float64) / self.total_variance

    def count(self, k: Components) -> int:
        """The number of eigenfaces that `k` asks for. It is a number, a share of the variance, or None for all."""
        return count_of(k, self.shares)

    def basis(self, count: int | None = None) -> FloatArray:
        """The first `count` eigenfaces, flattened into (count, n) rows."""
        return self.eigenfaces.reshape(len(self.eigenfaces), -1)[:count]

    def transform(self, faces: Array, k: Components = None) -> FloatArray:
        """Project (m, h, w) `faces` onto the first `k` eigenfaces, and return their (m, k) coordinates."""
        vectors = faces.reshape(len(faces), self.mean_face.size)
        return project(centre(vectors, self.mean_face.ravel()), self.basis(self.count(k)))

    def inverse_transform(self, coordinates: Array) -> FloatArray:
        """Reconstruct (m, h, w) faces from their (m, k) `coordinates` along the first k eigenfaces."""
        coordinates = np.atleast_2d(np.asarray(coordinates, np.float32))
        if coordinates.ndim != 2 or coordinates.shape[1] > len(self.eigenfaces) or not np.isfinite(coordinates).all():
            raise DataError(f"Coordinates must be rows of at most {len(self.eigenfaces)} finite numbers.")
        vectors = reconstruct(coordinates, self.basis(coordinates.shape[1]), self.mean_face.ravel())
        return vectors.reshape(-1, *self.mean_face.shape)

    def redraw(self, faces: Array, count: int, exaggerate: float = 1) -> FloatArray:
        """Reconstruct (m, h, w) `faces` from `count` eigenfaces, and `exaggerate` their difference from the mean."""
        drawn = self.inverse_transform(self.transform(faces, count))
        if exaggerate == 1:
            return drawn
        means = np.array([posed_like(self.mean_face, face) for face in drawn])
        return means + np.float32(exaggerate) * (drawn - means)

    def morph(self, first: Array, second: Array, steps: int, k: Components = None) -> FloatArray:
        """Generate (steps, h, w) faces along the straight line between the coordinates of two (h, w) faces."""
        start, end = self.transform(np.stack([first, second]), k)
        return self.inverse_transform(np.linspace(start, end, steps))

    def sampled(self, k: Components = None) -> int:
        """The number of eigenfaces in a random face."""
        return self.count(_SAMPLED_SHARE if k is None else k)

    def sample(self, count: int, seed: int, k: Components = None) -> FloatArray:
        """Generate (count, h, w) random faces. Each coordinate is Gaussian, with its eigenvalue as the variance."""
        spread = np.sqrt(self.eigenvalues[: self.sampled(k)])
        return self.inverse_transform(np.random.default_rng(seed).standard_normal((count, len(spread))) * spread)

    def average(self, faces: Array) -> FloatArray:
        """The (h, w) mean of (m, h, w) `faces`."""
        return faces.mean(axis=0)


def count_of(k: Components, shares: FloatArray) -> int:
    """Like `count_components`, but allows 0, and explains when `k` asks for more than the model has kept."""
    if isinstance(k, Integral) and not isinstance(k, bool) and k == 0:
        return 0
    if (wanted := check_components(k)) and (note := limit_note(shares)):
        if wanted > len(shares):
            raise DataError(f"You asked for {wanted:,} components. {note}")
        if isinstance(wanted, float) and wanted > shares.sum():
            warn(f"{100 * wanted:g}% of the variance cannot be reached. {note}")
    return count_components(wanted, shares, "the model")


def limit_note(shares: FloatArray) -> str:
    """A note for the user if the model has kept only some components, which have these `shares`. Otherwise empty."""
    if len(shares) < KEPT_EIGENFACES or shares.sum() > 1 - _ROUNDING:
        return ""
    return (
        f"The model keeps only {len(shares):,} components, which hold {shares.sum():.2%} of the variance. "
        "To keep all components, train with `--method eigen -k 1.0`."
    )
