"""Figures and the HTML report. Each figure is a matplotlib `Figure`, made without pyplot or a screen."""

from eigenfaces.figures.annotation import annotate
from eigenfaces.figures.canvas import save
from eigenfaces.figures.experiments import accuracy, cmc, confusion, evaluation, roc
from eigenfaces.figures.faces import eigenfaces, mean_face, reconstruction, save_eigenfaces, scatter, spectrum
from eigenfaces.figures.points import table
from eigenfaces.figures.reporting import report

__all__ = [
    "accuracy",
    "annotate",
    "cmc",
    "confusion",
    "eigenfaces",
    "evaluation",
    "mean_face",
    "reconstruction",
    "report",
    "roc",
    "save",
    "save_eigenfaces",
    "scatter",
    "spectrum",
    "table",
]
