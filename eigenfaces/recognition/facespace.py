"""A recogniser's space as a scikit-learn transformer."""

import math
from typing import Any, Self

import numpy as np

from eigenfaces.arrays import FloatArray, Grey, Size
from eigenfaces.errors import DataError
from eigenfaces.images.entries import clean_name
from eigenfaces.images.levels import to_levels
from eigenfaces.pca.checks import Components
from eigenfaces.pca.transformer import Transformer
from eigenfaces.recognition.gabor import gabor_features
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.space import Analysis, number_people


class FaceSpace(Transformer):
    """Turns faces into the coordinates that a `method` compares.

    Faces are (m, h, w), or (m, h·w) with `size` as (width, height); square faces need no `size`.
    After `fit`: `n_components_`, and `metric_`, the distance that suits the space.
    """

    def __init__(
        self,
        method: str = "gabor",
        n_components: Components = None,
        *,
        lighting: str = "none",
        drop_first: int = 0,
        size: Size | None = None,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.lighting = lighting
        self.drop_first = drop_first
        self.size = size

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from faces `X` and their (m,) labels `y`."""
        recipe = Recipe(self.method, self.n_components, None, self.lighting, self.drop_first)
        faces = self._as_faces(X, recipe, self.size)
        labels = [None] * len(faces) if y is None else [clean_name(label) for label in y]
        if len(labels) != len(faces):
            raise DataError(f"There are {len(faces)} faces and {len(labels)} labels.")
        people = number_people(labels, sorted({label for label in labels if label is not None}))
        analysis = Analysis(recipe.feature_rows(faces), people, recipe)
        self._projection, _ = analysis.projection(analysis.count(recipe.components))
        self._recipe, self._size = recipe, (faces.shape[2], faces.shape[1])
        self.metric_, self.n_features_in_, self.n_components_ = (recipe.distance, faces[0].size, len(self._projection))
        return self

    def transform(self, X: Any) -> FloatArray:
        """The (m, k) coordinates of faces `X`."""
        self._require_fitted()
        return self._projection.over(self._recipe.feature_rows(self._as_faces(X, self._recipe, self._size)))

    @staticmethod
    def _as_faces(X: Any, recipe: Recipe, size: Size | None) -> Grey:
        faces = to_levels(np.asarray(X))
        if faces.ndim == 2 and size is None:
            side = math.isqrt(faces.shape[1])
            if side**2 == faces.shape[1]:
                size = side, side
            elif recipe.steps.features is not gabor_features and recipe.lighting == "none":
                size = faces.shape[1], 1  # Plain pixels have no use for the shape.
        if size and faces.ndim in (2, 3) and faces.shape[1:] in (size[::-1], (size[0] * size[1],)):
            return faces.reshape(-1, size[1], size[0])
        if faces.ndim != 3 or size:
            expected = f"(m, {size[1]}, {size[0]})" if size else "(m, h, w), or vectors with size=(w, h)"
            raise DataError(f"Expected faces of shape {expected}, not {faces.shape}.")
        return faces
