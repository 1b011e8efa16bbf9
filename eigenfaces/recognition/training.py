"""Training: the costly steps once, then a recogniser for any number of components and any metric."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from eigenfaces.arrays import Array, IntArray
from eigenfaces.blocks import Rows
from eigenfaces.pca.checks import Components
from eigenfaces.recognition.calibration import Fold, calibrate, make_folds
from eigenfaces.recognition.likeness import FaceTest, Likeness
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.space import Analysis, kept_if_small

# Up to either of these, calibration is too uncertain to be the only evidence.
_FEW_PEOPLE = 20
_FEW_PICTURES = 100


class Training:
    """(m, h, w) `faces` and their (m,) `people`. Their `features` and `plain` Gabor features may be at hand."""

    def __init__(
        self, faces: Array, people: IntArray, recipe: Recipe, features: Rows | None = None, plain: Rows | None = None
    ) -> None:
        features = kept_if_small(recipe.feature_rows(faces) if features is None else features)
        self.analysis = Analysis(features, people, recipe)
        if plain is None:
            plain = features if recipe.is_plain_gabor else Recipe().feature_rows(faces)
        self._face_test = FaceTest.fit(plain, people)
        self._likeness = Likeness.fit(plain, people) if is_small(people) else None

    def recogniser(
        self, components: Components, metric: str | None, *, ceiling: bool = False, calibrated: bool = True
    ) -> Recogniser:
        """With `ceiling`, fewer components will do. Without calibration, only the ranking is of use."""
        analysis = self.analysis
        recipe = replace(analysis.recipe, components=components, metric=metric)
        count = analysis.count(components, ceiling)
        calibration = calibrate(analysis, self._folds, count, recipe.distance) if calibrated else None
        projection, codes = analysis.projection(count)
        return Recogniser(recipe, projection, codes, analysis.people, self._face_test, calibration, self._likeness)

    @cached_property
    def _folds(self) -> list[Fold]:
        return make_folds(self.analysis)


def is_small(people: IntArray) -> bool:
    return bool(0 <= people.max() < _FEW_PEOPLE or 0 < np.count_nonzero(people >= 0) <= _FEW_PICTURES)
