"""`FaceModel`, which joins preparation, recognition and reconstruction, and its file."""

from eigenfaces.model.facemodel import FaceModel

__all__ = ["FaceModel"]
