"""Everything that a model consists of."""

from dataclasses import dataclass

from eigenfaces.arrays import Array, Grey, read_only
from eigenfaces.images.faces import Face, Faces, Origin
from eigenfaces.model.header import Header
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.subspaces import Projection
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pixels import PixelSpace


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """A model in memory. One in an open file has the same parts."""

    header: Header  # with the preparation, which turns a picture into a face
    paths: list[str]
    origins: list[Origin]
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
        gallery, names = self.recogniser.gallery, [*self.header.people, None]  # Unlabelled faces have the number −1.
        faces = Faces(read_only(self.crops), [names[person] for person in gallery.people], self.paths)
        faces.preparation, nothing = self.header.preparation, [None] * len(faces)
        colours = nothing if self.colour_crops is None else read_only(self.colour_crops)
        embeddings = read_only(gallery.coordinates) if self.header.recipe.uses_embeddings else nothing
        faces.attach(map(Face, faces.paths, faces.labels, faces.images, self.origins, colours, embeddings))
        return faces
