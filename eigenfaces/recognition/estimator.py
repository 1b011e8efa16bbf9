"""The recogniser as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.errors import DataError, require_count
from eigenfaces.pca.checks import Components
from eigenfaces.pca.transformer import Estimator
from eigenfaces.recognition.gallery import Gallery, Ranking
from eigenfaces.recognition.methods import DEFAULT_METHOD
from eigenfaces.recognition.recipe import NEAREST, Recipe
from eigenfaces.recognition.space import FaceSpace


class FaceClassifier(Estimator):
    """Names the nearest known person, for `cross_val_score`, `GridSearchCV` and pipelines.

    Like any scikit-learn classifier it always gives one of the known labels. To turn strangers away, use `FaceModel`.

    Parameters
    ----------
    method, n_components, lighting, drop_first, size
        As in `FaceSpace`, which also says what the faces can be.
    metric, classifier
        As in `FaceModel.train`.
    neighbors : int
        Let so many nearest pictures vote.

    Attributes
    ----------
    classes_ : (p,) array
    space_ : FaceSpace
    gallery_ : Gallery

    Examples
    --------
    >>> from eigenfaces import sample_faces
    >>> train, test = sample_faces(people=3, pictures=5).split("first:4")
    >>> FaceClassifier().fit(train.images, train.labels).score(test.images, test.labels)
    1.0
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        n_components: Components = None,
        *,
        metric: str | None = None,
        classifier: str = NEAREST,
        neighbors: int = 1,
        lighting: str = "none",
        drop_first: int = 0,
        size: Size | None = None,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.metric = metric
        self.classifier = classifier
        self.neighbors = neighbors
        self.lighting = lighting
        self.drop_first = drop_first
        self.size = size

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the m faces in `X` and their (m,) labels `y`."""
        recipe = Recipe(self.method, metric=self.metric, classifier=self.classifier)
        recipe.check_vote(require_count("neighbors", self.neighbors))
        labels = np.asarray(y)
        if labels.ndim != 1 or any(label is None or label != label for label in labels):
            raise DataError("A classifier needs a list with a label for every face, and none may be missing.")
        self.classes_, people = np.unique(labels, return_inverse=True)
        space = FaceSpace(self.method, self.n_components, lighting=self.lighting, drop_first=self.drop_first)
        coordinates = space.set_params(size=self.size).learn(X, people)
        self.space_ = space.set_output(transform="default")
        self.gallery_ = Gallery(recipe, space.projection_, coordinates, people)
        self.n_features_in_, self.n_components_ = space.n_features_in_, space.n_components_
        return self

    def predict(self, X: Any) -> Array:
        """The (q,) labels of the people nearest to the q faces in `X`."""
        nearest = self._rank(X, everybody=False).people[:, 0]
        return self.classes_[nearest]

    def decision_function(self, X: Any) -> FloatArray:
        """The (q, p) distances from the faces `X` to each of `classes_`, negated. Votes play no part in them.

        For two classes it is (q,), and positive where the second is nearer.
        """
        people, distances = self._rank(X, everybody=True)
        nearness = -np.take_along_axis(distances, people.argsort(axis=1), 1)
        return nearness[:, 1] - nearness[:, 0] if len(self.classes_) == 2 else nearness

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the faces in `X` that get their label in `y`."""
        return float(np.average(self.predict(X) == np.asarray(y), weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def _rank(self, X: Any, everybody: bool) -> Ranking:
        self._require_fitted()
        return self.gallery_.rank(self.space_.transform(X), len(self.classes_) if everybody else 1, self.neighbors)
