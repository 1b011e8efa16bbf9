"""Experiments: how well a method does on pictures that it was not trained on."""

from eigenfaces.evaluation.comparison import Comparison, compare
from eigenfaces.evaluation.experiment import evaluate
from eigenfaces.evaluation.results import Result
from eigenfaces.evaluation.typesetting import typeset

__all__ = ["Comparison", "Result", "compare", "evaluate", "typeset"]
