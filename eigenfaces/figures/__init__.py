"""Figures and the HTML report. Each figure is a matplotlib `Figure`, made without pyplot or a screen."""

from eigenfaces.figures.annotation import annotate
from eigenfaces.figures.canvas import save
from eigenfaces.figures.experiments import accuracy, cmc, confusion, evaluation, roc
from eigenfaces.figures.faces import average, error, facemap, mean_face, plain_and_shape, reconstruction, shapes
from eigenfaces.figures.points import scatter, table
from eigenfaces.figures.probes import matches
from eigenfaces.figures.reporting import report
from eigenfaces.figures.spaces import basis, eigenfaces, save_eigenfaces, spectrum

__all__ = [
    "accuracy",
    "annotate",
    "average",
    "basis",
    "cmc",
    "confusion",
    "eigenfaces",
    "error",
    "evaluation",
    "facemap",
    "matches",
    "mean_face",
    "plain_and_shape",
    "reconstruction",
    "report",
    "roc",
    "save",
    "save_eigenfaces",
    "scatter",
    "shapes",
    "spectrum",
    "table",
]
