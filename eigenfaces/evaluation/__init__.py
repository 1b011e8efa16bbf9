"""Experiments: how well a method does on pictures that it was not trained on."""

from eigenfaces.evaluation.comparison import Comparison, compare, typeset
from eigenfaces.evaluation.experiment import evaluate
from eigenfaces.evaluation.results import Result

__all__ = ["Comparison", "Result", "compare", "evaluate", "typeset"]
