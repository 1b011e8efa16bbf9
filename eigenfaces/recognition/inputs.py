"""What a method computes its features from."""

from dataclasses import dataclass

from eigenfaces.blocks import Rows
from eigenfaces.images.embedding import embeddings_of, with_framing
from eigenfaces.images.faces import Faces


@dataclass(frozen=True)
class GreyCrop:
    """The grey crop at the model's size, from which the eigenfaces are made too."""

    def of(self, faces: Faces) -> Rows:
        """The (m, h, w) crops of these `faces`."""
        return faces.images

    def framed(self, faces: Faces) -> Faces:
        """The training `faces`, with everything in their preparation that later faces will need."""
        return faces


@dataclass(frozen=True)
class Embedding(GreyCrop):
    """The 128 numbers that the SFace network gives each face."""

    def of(self, faces: Faces) -> Rows:
        """The (m, 128) embeddings of these `faces`."""
        return embeddings_of(faces)

    def framed(self, faces: Faces) -> Faces:
        """The `faces`, with a preparation that says where the face lies, even if they were cropped by somebody else."""
        return with_framing(faces)
