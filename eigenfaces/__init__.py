"""Face space by PCA: recognise and reconstruct faces."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigenfaces import figures
    from eigenfaces.albums.auditing import audit
    from eigenfaces.albums.copies import sort_pictures
    from eigenfaces.albums.grouping import group
    from eigenfaces.albums.saving import save_groups
    from eigenfaces.blocks import running
    from eigenfaces.errors import EigenfacesError, EigenfacesWarning
    from eigenfaces.evaluation import compare, evaluate, typeset
    from eigenfaces.images.faces import Faces
    from eigenfaces.images.loading import load_faces
    from eigenfaces.model import FaceModel
    from eigenfaces.pca import PCA
    from eigenfaces.recognition.estimator import FaceClassifier
    from eigenfaces.recognition.space import FaceSpace
    from eigenfaces.samples.public import fetch
    from eigenfaces.samples.synthetic import sample_faces
    from eigenfaces.tables import read_table

__version__ = "0.3.0"

__all__ = [
    "PCA",
    "EigenfacesError",
    "EigenfacesWarning",
    "FaceClassifier",
    "FaceModel",
    "FaceSpace",
    "Faces",
    "audit",
    "compare",
    "evaluate",
    "fetch",
    "figures",
    "group",
    "load_faces",
    "read_table",
    "running",
    "sample_faces",
    "save_groups",
    "sort_pictures",
    "typeset",
]

# Imported on first use, so that `eigenfaces --help` loads no numeric library.
_HOMES = {
    "audit": "albums.auditing",
    "group": "albums.grouping",
    "save_groups": "albums.saving",
    "sort_pictures": "albums.copies",
    "PCA": "pca",
    "EigenfacesError": "errors",
    "EigenfacesWarning": "errors",
    "FaceClassifier": "recognition.estimator",
    "FaceModel": "model",
    "FaceSpace": "recognition.space",
    "Faces": "images.faces",
    "compare": "evaluation",
    "evaluate": "evaluation",
    "typeset": "evaluation",
    "fetch": "samples.public",
    "load_faces": "images.loading",
    "read_table": "tables",
    "running": "blocks",
    "sample_faces": "samples.synthetic",
}


def __getattr__(name: str) -> Any:
    if name == "figures":
        return import_module("eigenfaces.figures")
    if name not in _HOMES:
        raise AttributeError(f"module 'eigenfaces' has no attribute {name!r}")
    return getattr(import_module(f"eigenfaces.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
