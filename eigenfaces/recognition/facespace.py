"""A recogniser's space as a scikit-learn transformer."""

import math
from typing import Any

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.errors import DataError
from eigenfaces.images.entries import clean_labels
from eigenfaces.images.levels import black_and_white
from eigenfaces.pca.checks import Components, as_rows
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

    def _fit(self, X: Any, y: Any) -> None:
        recipe = Recipe(self.method, self.n_components, None, self.lighting, self.drop_first)
        values = _as_numbers(X)
        self._black, self._white = black_and_white(values)
        faces = self._as_faces(values, recipe, self.size)
        labels = [None] * len(faces) if y is None else clean_labels(y)
        if len(labels) != len(faces):
            raise DataError(f"There are {len(faces)} faces and {len(labels)} labels.")
        people = number_people(labels, sorted({label for label in labels if label is not None}))
        analysis = Analysis(recipe.feature_rows(faces), people, recipe)
        self._projection, _ = analysis.projection(analysis.count(recipe.components))
        self._recipe, self._size = recipe, (faces.shape[2], faces.shape[1])
        self.metric_, self.n_features_in_, self.n_components_ = (recipe.distance, faces[0].size, len(self._projection))

    def _transform(self, X: Any) -> FloatArray:
        return self._projection.over(
            self._recipe.feature_rows(self._as_faces(_as_numbers(X), self._recipe, self._size))
        )

    def _as_faces(self, faces: Array, recipe: Recipe, size: Size | None) -> Array:
        """(m, h, w), on the grey scale that `fit` found, and neither rounded nor clipped."""
        if (self._black, self._white) != (0, 255) or faces.dtype != np.uint8:
            faces = ((faces - np.float64(self._black)) * (255 / (self._white - self._black))).astype(np.float32)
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


def _as_numbers(X: Any) -> Array:
    values = np.asarray(as_rows(X) if hasattr(X, "columns") else X)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise DataError("Faces must be finite numbers, without NaN. For pictures in files, use load_faces() first.")
    return values
