"""Everything that a model consists of."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from eigenfaces.arrays import Array, Grey, read_only
from eigenfaces.images.faces import Faces
from eigenfaces.model.header import Header
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.subspaces import Projection
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pixels import PixelSpace


class SourceFile(NamedTuple):
    """The file that a face was read from. It is equal for the faces of one picture, and tells namesakes apart."""

    path: str  # absolute, unless the model is from a release that did not record that
    size: int | None = None  # in bytes; None if it was not a file of its own, or is not known

    @classmethod
    def at(cls, path: str) -> "SourceFile":
        """The file that is at `path` now."""
        return cls(os.path.abspath(path), os.path.getsize(path)) if os.path.isfile(path) else cls(path)


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """A model in memory. One in an open file has the same parts."""

    header: Header  # with the preparation, which turns a picture into a face
    paths: list[str]
    files: list[SourceFile]
    crops: Grey  # (m, h, w) the gallery's faces, from which the model can be trained again
    pixels: PixelSpace  # the classic grey eigenfaces
    recogniser: Recogniser
    background_fingerprints: list[bytes]  # of the faces that the space was learnt from, unless those are the crops
    drawing: Drawing
    colour_crops: Grey | None  # (m, h, w, 3) the same faces, if they are drawn in colour
    version: int | None = None  # the format of the file that it was read from

    @property
    def mean_face(self) -> Array:
        """(h, w)"""
        return self.pixels.mean_face

    @property
    def projection(self) -> Projection:
        """The face space."""
        return self.recogniser.gallery.projection

    @property
    def faces(self) -> Faces:
        """The gallery's faces, with a read-only array."""
        names = [*self.header.people, None]  # Nobody is number −1.
        faces = Faces(read_only(self.crops), [names[person] for person in self.recogniser.gallery.people], self.paths)
        faces.preparation = self.header.preparation
        if self.colour_crops is not None:
            faces.keep_colours(read_only(self.colour_crops))
        return faces
