"""Face space by PCA: recognise and reconstruct faces."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigenfaces import figures as figures
    from eigenfaces.albums.auditing import audit as audit
    from eigenfaces.albums.batches import identify_into as identify_into
    from eigenfaces.albums.finding import find as find
    from eigenfaces.albums.grouping import group as group
    from eigenfaces.albums.naming import save_page as save_page
    from eigenfaces.albums.saving import save_groups as save_groups
    from eigenfaces.albums.sorting import sort_pictures as sort_pictures
    from eigenfaces.blocks import running as running
    from eigenfaces.errors import EigenfacesError as EigenfacesError
    from eigenfaces.errors import EigenfacesWarning as EigenfacesWarning
    from eigenfaces.evaluation import compare as compare
    from eigenfaces.evaluation import evaluate as evaluate
    from eigenfaces.evaluation import typeset as typeset
    from eigenfaces.images.faces import Faces as Faces
    from eigenfaces.images.loading import load_faces as load_faces
    from eigenfaces.images.saving import save_sequence as save_sequence
    from eigenfaces.model import FaceModel as FaceModel
    from eigenfaces.model.sequences import save_reconstruction as save_reconstruction
    from eigenfaces.pca import PCA as PCA
    from eigenfaces.recognition.estimator import FaceClassifier as FaceClassifier
    from eigenfaces.recognition.space import FaceSpace as FaceSpace
    from eigenfaces.samples.fetching import fetch as fetch
    from eigenfaces.samples.synthetic import sample_faces as sample_faces
    from eigenfaces.tables import read_table as read_table

__version__ = "0.5.0"

# Imported on first use, so that `eigenfaces --help` loads no numeric library.
_HOMES = {
    "albums.auditing": "audit",
    "albums.batches": "identify_into",
    "albums.finding": "find",
    "albums.grouping": "group",
    "albums.naming": "save_page",
    "albums.saving": "save_groups",
    "albums.sorting": "sort_pictures",
    "blocks": "running",
    "errors": "EigenfacesError EigenfacesWarning",
    "evaluation": "compare evaluate typeset",
    "images.faces": "Faces",
    "images.loading": "load_faces",
    "images.saving": "save_sequence",
    "model": "FaceModel",
    "model.sequences": "save_reconstruction",
    "pca": "PCA",
    "recognition.estimator": "FaceClassifier",
    "recognition.space": "FaceSpace",
    "samples.fetching": "fetch",
    "samples.synthetic": "sample_faces",
    "tables": "read_table",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
if not TYPE_CHECKING:
    __all__ = [*_MODULES, "figures"]


def __getattr__(name: str) -> Any:
    if name == "figures":
        return import_module("eigenfaces.figures")
    if name not in _MODULES:
        raise AttributeError(f"module 'eigenfaces' has no attribute {name!r}")
    return getattr(import_module(f"eigenfaces.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*_MODULES, "figures", "__version__"]
