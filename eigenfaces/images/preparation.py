"""The settings that turn a picture into a face of the model's size, for training and queries alike."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Size
from eigenfaces.detection.cascade import place_in_crop
from eigenfaces.detection.geometry import Pose
from eigenfaces.errors import OptionError

DETECT_MODES = ("auto", "always", "never")
LONGEST_SIDE = 256
PHOTO_CROP = (96, 96)
DETECTION_SIDE = 720  # A larger picture is decoded small, down to this short side.
_SIDE_RANGE = range(4, 2049)


@dataclass(frozen=True)
class Preparation:
    """The faces' size, and where the face lies in them."""

    size: Size
    detect: str = "auto"
    ready_size: Size | None = None  # the usual size of the training pictures, if they were ready crops
    framing: Pose | None = None  # where the face lies in a crop; for ready crops, found once a photograph needs it

    def with_framing(self, mean_face: Array) -> "Preparation":
        """The same, with the framing of the (h, w) `mean_face` if it has none yet."""
        if self.framing:
            return self
        return replace(self, framing=place_in_crop(Image.fromarray(np.rint(mean_face).astype(np.uint8))))


def check_size(size: Size | str | None) -> Size | None:
    """A (width, height) pair, from a pair or from text such as "92x112"."""
    if size is None:
        return None
    try:
        width, height = map(int, size.lower().replace("×", "x").split("x") if isinstance(size, str) else size)
    except (TypeError, ValueError):
        width = height = 0
    if width not in _SIDE_RANGE or height not in _SIDE_RANGE:
        raise OptionError(f"The size must be a width and a height from 4 to 2048, such as 92x112, not {size!r}.")
    return width, height


def is_thumbnail(size: Size) -> bool:
    """Small, and not shaped like a landscape photograph: nearly always a face and little else."""
    return max(size) < 100 or (max(size) <= 200 and size[0] <= 1.15 * size[1])


def is_photograph(size: Size, span: float) -> bool:
    """Whether a picture of this `size`, whose face takes up that `span` of it, has more than a face in it."""
    # A small studio portrait is recognised better whole; a large one is somebody's selfie.
    return span < (0.8 if max(size) > 400 else 0.55)


def photo_framing(size: Size) -> Pose:
    """Where the face lies in a crop of this `size` that is cut from a photograph."""
    return Pose(complex(*size) / 2, complex(0.9 * min(size)))
