"""What a method consists of."""

from dataclasses import dataclass

from eigenfaces.recognition.classifiers import Classifier
from eigenfaces.recognition.classifiers.metrics import Metric
from eigenfaces.recognition.features import Features
from eigenfaces.recognition.inputs import GreyCrop
from eigenfaces.recognition.rule import StrangerRule
from eigenfaces.recognition.subspaces import Subspace


@dataclass(frozen=True)
class Method:
    """One choice for each step."""

    input: GreyCrop  # faces → pictures
    features: Features  # pictures → vectors
    subspace: Subspace  # vectors → coordinates
    classifier: type[Classifier]  # coordinates → a distance to each person
    metric: type[Metric]  # which the classifier measures by, unless another is asked for
    strangers: StrangerRule  # distances → match or unknown
