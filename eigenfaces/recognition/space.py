"""A face space: the first two steps of a method, from faces to coordinates."""

import math
from typing import Any, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.blocks import Rows
from eigenfaces.errors import DataError, require_count
from eigenfaces.images.faces import Faces
from eigenfaces.images.preparation import Preparation
from eigenfaces.pca.projection import Components
from eigenfaces.pca.transformer import Transformer, as_rows
from eigenfaces.recognition import DEFAULT_METHOD
from eigenfaces.recognition.features import Features, flatten
from eigenfaces.recognition.features.sface import Embeddings
from eigenfaces.recognition.recipe import SHAPING, Recipe, require_two
from eigenfaces.recognition.recogniser import number_people
from eigenfaces.recognition.subspaces import Projection
from eigenfaces.sources.entries import clean_labels, people_among
from eigenfaces.sources.levels import black_and_white

_EIGHT_BITS = (0, 255)


class FaceSpace(Transformer):
    """Turns faces into the coordinates that a method compares, as a scikit-learn transformer.

    Faces are (m, h, w) pictures or (m, h·w) vectors, on any grey scale. `fit` finds out which scale that is.

    Parameters
    ----------
    method : str
        The name of a method, such as "gabor" or "eigen". `methods.py` cites the papers.
    n_components : int, float or None
        A count; a share of the variance; or None for the method's usual number.
    lighting : {"none", "equalize", "tan-triggs"}
        How to even out the light first.
    drop_first : int
        How many principal components to leave out. The first few are mostly light.
    pca_components, ridge : int, float or None
        For "fisher": how many principal components LDA gets, and what is added to its within-person scatter, as a
        share of the mean eigenvalue. None is 400 and 0.3. The textbook's ridge is 0.
    size : (width, height) or None
        The shape of faces that come as vectors. Square faces need none.

    Attributes
    ----------
    n_components_ : int
    components_ : (k, n) array
        The method's own basis. `basis_pictures` has it as pictures.
    metric_ : str
        The distance that suits the space.
    projection_ : Projection
        The learnt map from features to coordinates.

    Examples
    --------
    >>> from eigenfaces import sample_faces
    >>> faces = sample_faces(people=3, pictures=4)
    >>> FaceSpace("fisher").fit(faces.images, faces.labels).transform(faces.images).shape
    (12, 2)
    """

    _kept_types = ("float32",)
    _preparation: Preparation | None

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        n_components: Components = None,
        *,
        lighting: str = "none",
        drop_first: int = 0,
        pca_components: int | None = None,
        ridge: float | None = None,
        size: Size | None = None,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.lighting = lighting
        self.drop_first = drop_first
        self.pca_components = pca_components
        self.ridge = ridge
        self.size = size

    @classmethod
    def of(cls, recipe: Recipe, preparation: Preparation, projection: Projection) -> Self:
        """The fitted space of a `projection` that was learnt by `recipe`, from 8-bit faces of this `preparation`."""
        space = cls(recipe.method, recipe.components, size=preparation.size, **_shaping(recipe))
        space._adopt(recipe, preparation.size, projection, _EIGHT_BITS)
        space._preparation = preparation
        return space

    @property
    def components_(self) -> FloatArray:
        """The (k, n) basis: the weight of each of the method's features in each component."""
        self._require_fitted()
        return np.array(self.projection_.directions())

    def basis_pictures(self, count: int | None = None) -> FloatArray:
        """The first `count` components as (k, h, w) pictures: the eigenfaces for "eigen", and Fisherfaces for "fisher".

        Gabor features have 40 weights for each place, so their pictures show how strong those are, without a sign.
        """
        self._require_fitted()
        projection = self.projection_ if count is None else self.projection_.first(require_count("count", count))
        return np.array(self.features_.as_pictures(projection.directions(), self.size_))

    def learn(self, X: Any, y: Any = None) -> FloatArray:
        """Fit to the m faces `X` and their labels `y`, and return their (m, k) coordinates at no extra cost."""
        recipe = Recipe(self.method, self.n_components, **_shaping(self))
        values = _as_numbers(X)
        require_two(len(values), "sample")  # This is the word that scikit-learn's checks look for.
        scale, size = black_and_white(values), self.size or _size_of(values, recipe)
        faces = _as_faces(values, size, scale)
        labels = [None] * len(faces) if y is None else clean_labels(y)
        if len(labels) != len(faces):
            raise DataError(f"There are {len(faces)} faces and {len(labels)} labels. Give one label for each face.")
        self._preparation = None
        fit = recipe.learn(self._features_of(faces, recipe.features), number_people(labels, people_among(labels)), size)
        self._adopt(recipe, size, recipe.shortened(fit.projection), scale)
        return fit.coordinates[:, : self.projection_.width]

    def _fit(self, X: Any, y: Any) -> None:
        self.learn(X, y)

    def _transform(self, X: Any) -> FloatArray:
        faces = _as_faces(_as_numbers(X), self.size_, self._scale)
        return self.projection_.over(self._features_of(faces, self.features_))

    def _features_of(self, images: Array, features: Features) -> Rows:
        if not isinstance(features, Embeddings):
            return features.rows(images)  # `Faces` would round the grey levels to whole numbers.
        faces = Faces(images)
        faces.preparation = self._preparation
        faces = features.framed(faces)
        self._preparation = faces.preparation
        return features.of(faces)

    def _adopt(self, recipe: Recipe, size: Size, projection: Projection, scale: tuple[float, float]) -> None:
        self.features_, self.projection_, self.metric_ = recipe.features, projection, recipe.metric_name
        self.size_, self._scale = size, scale
        self.n_features_in_, self.n_components_ = size[0] * size[1], len(projection)

    @property
    def _output_width(self) -> int:
        return self.projection_.width


def _shaping(options: Recipe | FaceSpace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in SHAPING}


def _as_numbers(X: Any) -> Array:
    """`X` as (m, n) or (m, h, w) finite numbers."""
    values = X if hasattr(X, "columns") or hasattr(X, "toarray") else np.asarray(X)
    if isinstance(values, np.ndarray) and values.dtype.kind in "SU":
        raise DataError("Faces must be numbers. For pictures in files, use load_faces() first.")
    rows = as_rows(flatten(values) if len(values.shape) == 3 else values)
    if rows.dtype.kind == "f" and not np.isfinite(np.asarray(rows)).all():
        raise DataError("Faces must be finite numbers, without NaN or infinity.")
    return np.asarray(rows).reshape(values.shape)


def _size_of(values: Array, recipe: Recipe) -> Size:
    if values.ndim == 3:
        return values.shape[2], values.shape[1]
    if (side := math.isqrt(values.shape[1])) ** 2 == values.shape[1]:
        return side, side
    if not recipe.features.needs_shape and not recipe.steps.subspace.needs_shape:
        return values.shape[1], 1
    raise DataError(f"Expected faces of shape (m, h, w), or vectors with size=(w, h), not {values.shape}.")


def _as_faces(values: Array, size: Size, scale: tuple[float, float]) -> Array:
    """(m, h, w) faces with black at 0 and white at 255, neither rounded nor clipped."""
    (width, height), (black, white) = size, scale
    if values.ndim == 2 and (count := values.shape[1]) != height * width:
        raise DataError(f"X has {count} features, but FaceSpace is expecting {height * width} features as input.")
    if values.ndim == 3 and values.shape[1:] != (height, width):
        raise DataError(f"Expected faces of shape (m, {height}, {width}), not {values.shape}.")
    if scale != _EIGHT_BITS or values.dtype != np.uint8:
        values = ((values - np.float64(black)) * (255 / (white - black))).astype(np.float32)
    return values.reshape(-1, height, width)
