"""What a method's features are taken from."""

from dataclasses import dataclass

from eigenfaces.blocks import Rows
from eigenfaces.images.faces import Faces


@dataclass(frozen=True)
class GreyCrop:
    """The grey face of the model's size, from which eigenfaces are made too."""

    def of(self, faces: Faces) -> Rows:
        """The (m, h, w) inputs for these `faces`."""
        return faces.images
