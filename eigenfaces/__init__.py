"""Face space by PCA: recognise and reconstruct faces."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigenfaces.pca import PCA

__version__ = "0.1.0"

# Imported on first use, so that `eigenfaces --help` loads no numeric library.
_HOMES = {
    "PCA": "pca",
}
__all__ = ["PCA"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eigenfaces' has no attribute {name!r}")
    return getattr(import_module(f"eigenfaces.{_HOMES[name]}"), name)
