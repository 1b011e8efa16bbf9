"""Everything that a model consists of."""

from dataclasses import dataclass

from eigenfaces.arrays import Array, Grey
from eigenfaces.model.header import Header
from eigenfaces.recognition.gallery import Gallery
from eigenfaces.recognition.space import FaceSpace
from eigenfaces.recognition.strangers import StrangerRule
from eigenfaces.reconstruction.pixels import PixelSpace


@dataclass(frozen=True)
class Contents:
    """A model in memory."""

    header: Header  # with the preparation, which turns a picture into a face
    paths: list[str]
    crops: Grey  # (m, h, w) the gallery's faces, from which the model can be trained again
    pixels: PixelSpace  # the classic eigenfaces, for reconstruction
    space: FaceSpace
    gallery: Gallery
    strangers: StrangerRule
    version: int | None = None  # the format of the file that it was read from

    @property
    def mean_face(self) -> Array:
        """(h, w)"""
        return self.pixels.mean_face
