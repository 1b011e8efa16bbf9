"""The recogniser as a scikit-learn classifier."""

import warnings
from typing import Any, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.errors import DataError, EigenfacesWarning, require_count
from eigenfaces.pca.projection import Components
from eigenfaces.pca.transformer import Estimator, also_scikit_learns
from eigenfaces.recognition import DEFAULT_METHOD
from eigenfaces.recognition.recipe import NEAREST, Recipe
from eigenfaces.recognition.recogniser import Gallery, Ranking
from eigenfaces.recognition.space import FaceSpace


class FaceClassifier(Estimator):
    """Names the nearest known person, for `cross_val_score`, `GridSearchCV` and pipelines.

    Like any scikit-learn classifier it always gives one of the known labels. To reject strangers, use `FaceModel`.

    Parameters
    ----------
    method, n_components, lighting, drop_first, pca_components, ridge, size
        As in `FaceSpace`, which also says what the faces can be.
    metric, classifier
        As in `FaceModel.train`.
    neighbors : int
        The number of nearest pictures that vote.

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
        pca_components: int | None = None,
        ridge: float | None = None,
        size: Size | None = None,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.metric = metric
        self.classifier = classifier
        self.neighbors = neighbors
        self.lighting = lighting
        self.drop_first = drop_first
        self.pca_components = pca_components
        self.ridge = ridge
        self.size = size

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the m faces in `X` and their (m,) labels `y`."""
        recipe = Recipe(self.method, metric=self.metric, classifier=self.classifier)
        recipe.check_vote(require_count("neighbors", self.neighbors))
        self.classes_, people = np.unique(_as_labels(y), return_inverse=True)
        if np.asarray(y).ndim == 2:  # scikit-learn expects this warning, in these words, from every estimator.
            kind = also_scikit_learns(EigenfacesWarning, "DataConversionWarning")
            warnings.warn("A column-vector y was passed when a 1d array was expected.", kind, stacklevel=2)
        space = FaceSpace(**{name: getattr(self, name) for name in FaceSpace().get_params()})
        coordinates = space.learn(X, people)
        self._note_columns(X)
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
        predicted, labels = self.predict(X), _as_labels(y)
        if len(labels) != len(predicted):
            raise DataError(f"There are {len(predicted)} faces and {len(labels)} labels. Give one label for each face.")
        return float(np.average(predicted == labels, weights=sample_weight))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing is to pass a `sample_weight` to `score`, or under which name."""
        self._metadata_request = self.get_metadata_routing()  # The name under which `clone` copies it.
        self._metadata_request.score.add_request(param="sample_weight", alias=sample_weight)
        return self

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn which arguments the methods take besides `X` and `y`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=None)
        return getattr(self, "_metadata_request", request)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def _rank(self, X: Any, everybody: bool) -> Ranking:
        self._require_fit_for(X)
        return self.gallery_.rank(self.space_.transform(X), len(self.classes_) if everybody else 1, self.neighbors)


def _as_labels(y: Any) -> Array:
    """The (m,) labels in `y`, which may be a column. Some wordings are those that scikit-learn's checks look for."""
    labels = np.asarray(y)
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise DataError("y should be a 1d array, with one label for each face.")
    if any(label is None or (label == label) is not True for label in labels.ravel().tolist()):
        raise DataError("A classifier needs a label for every face, and none may be missing (None or NaN).")
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise DataError("Labels must be names or whole numbers, not continuous values or infinity.")
    return labels.ravel()
