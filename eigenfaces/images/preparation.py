"""The settings that turn a picture into a face of the model's size, and the rules for which pictures are searched."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Grey, Size
from eigenfaces.detection.geometry import Pose, resized, scaled_to_cover
from eigenfaces.errors import OptionError, require_choice
from eigenfaces.images.saving import as_image

DETECT_MODES = ("auto", "always", "never")
LONGEST_SIDE = 256  # Larger faces cost time and memory, and are not recognised any better.

# A face from a photograph is cut from the brow to the chin, with its eyes half the width apart. Of the framings tried
# on `gt` and on LFW people who are in no split, this one had the most recognised.
PHOTO_CROP = (80, 96)
_IN_A_PHOTO_CROP = Pose(40 + 50.5j, 116)
# For reconstruction, a second crop holds the whole face. It was chosen by eye, so that long chins and foreheads fit.
_IN_A_WHOLE_CROP = Pose(40 + 46.5j, 74)

_THUMBNAIL = 200  # pixels; research crops reach 168×192, and a webcam's pictures start at 320×240
_FILLED = 0.5  # of a picture's area; ORL's faces take about 0.7 of theirs, and those in portraits 0.2 to 0.4
_SHARING = 0.75  # The two commonest sizes cover at least this share of a research set, and 0.3 of web crops.
_SIDE_RANGE = range(4, 2049)
_COLOURFUL = 4  # levels between a pixel's channels, on average; a grey JPEG has under 1, and a pale face over 10


@dataclass(frozen=True)
class Preparation:
    """The size of the faces, and where the face lies in each crop."""

    size: Size
    detect: str = "auto"
    ready_size: Size | None = None  # the usual size of the training pictures, if they were cropped faces
    framing: Pose | None = None  # where the face lies in a crop; for cropped faces, None until it is needed
    stretched: bool = False  # whether a picture of other proportions is stretched to `size`, instead of trimmed
    in_colour: bool = False  # whether SFace sees cropped faces in colour; not so in grey sets and in older models

    @property
    def frame(self) -> Size:
        """The size of a face before it is `stretched`. The `framing` is measured in these pixels."""
        if not (self.stretched and self.ready_size) or same_shape(self.size, self.ready_size):
            return self.size
        zoom = max(self.size[0] / self.ready_size[0], self.size[1] / self.ready_size[1])
        return round(zoom * self.ready_size[0]), round(zoom * self.ready_size[1])

    @property
    def is_for_colour_crops(self) -> bool:
        """Whether the training pictures were cropped faces in colour."""
        return self.in_colour and self.ready_size is not None

    def fitted(self, image: Image.Image) -> Grey:
        """A whole `image`, resized to an (h, w) or (h, w, 3) face."""
        return resized(image, self.size) if self.stretched else scaled_to_cover(image, self.size)

    def unstretched(self, face: Array) -> Array:
        """An (h, w) `face` in its true proportions, at the size of the `frame`."""
        return face if self.frame == self.size else resized(as_image(face), self.frame)

    def detecting(self, detect: str | None) -> "Preparation":
        """The same preparation with another `detect` mode, if one is given."""
        if detect is not None:
            require_choice("detect", detect, DETECT_MODES)
        return replace(self, detect=detect or self.detect)

    def needs_search(self, size: Size, is_crop: bool = False, is_unaligned: bool = False) -> bool:
        """Whether to look for faces in a picture of this `size`. The other arguments are the fields of its `Entry`."""
        if self.detect != "auto":
            return self.detect == "always"
        if size in (self.size, self.ready_size):
            return False
        return self.ready_size is None or not (is_crop or (is_thumbnail(size) and not is_unaligned))

    def is_crop_after_all(self, size: Size, faces: list[Pose], is_unaligned: bool = False) -> bool:
        """Whether a picture of this `size`, in which the search found these `faces`, is a cropped face after all."""
        if self.detect != "auto":
            return False
        if not faces:
            return is_thumbnail(size) or self._is_rescaled(size)
        return not is_unaligned and self._is_rescaled(size) and fills(faces[0], size)

    def are_unaligned_crops(self, sizes: list[Size]) -> bool:
        """Whether pictures of these `sizes` were cropped one by one, and are not the training crops resized."""
        return are_of_many_sizes(sizes) and sum(map(self._is_rescaled, sizes)) < _SHARING * len(sizes)

    def _is_rescaled(self, size: Size) -> bool:
        """Whether this `size` has the same proportions as the cropped faces that were trained on."""
        return self.ready_size is not None and any(same_shape(size, known) for known in (self.frame, self.ready_size))


def check_size(size: Size | str | None) -> Size | None:
    """A (width, height) pair, from a `size` that is a pair or text such as "92x112"."""
    if size is None:
        return None
    try:
        width, height = map(int, size.lower().replace("×", "x").split("x") if isinstance(size, str) else size)
    except (TypeError, ValueError):
        width = height = 0
    if width not in _SIDE_RANGE or height not in _SIDE_RANGE:
        raise OptionError(
            f"The size must be a width and a height between 4 and 2048 pixels, such as 92x112, not {size!r}."
        )
    return width, height


def is_thumbnail(size: Size) -> bool:
    """Whether a picture of this `size` is too small to hold much more than a face. A wide one has room at its sides."""
    return max(size) <= (_THUMBNAIL if size[0] <= 1.15 * size[1] else _THUMBNAIL / 2)


def are_of_many_sizes(sizes: list[Size]) -> bool:
    """Whether these `sizes` suggest pictures that were cropped one by one. A research set has one or two sizes."""
    return sum(count for _, count in Counter(sizes).most_common(2)) < _SHARING * len(sizes)


def are_in_colour(pictures: Sequence[Grey | None]) -> bool:
    """Whether most of these (h, w, 3) `pictures` have real colours, and are not None or grey ones stored as RGB."""
    colourful = [each for each in pictures if each is not None and np.ptp(each, axis=2).mean() >= _COLOURFUL]
    return len(colourful) > len(pictures) / 2


def fills(face: Pose, size: Size) -> bool:
    """Whether the `face` takes up so much of a picture of this `size` that no real background is left."""
    return face.side**2 >= _FILLED * size[0] * size[1]


def same_shape(first: Size, second: Size) -> bool:
    """Whether the sizes `first` and `second` have the same proportions, as far as rounding to pixels allows."""
    return math.isclose(first[0] * second[1], first[1] * second[0], rel_tol=0.01)


def photo_framing(size: Size, whole: bool = False) -> Pose:
    """Where the face lies in a crop of this `size` that is cut from a photograph, either tightly or `whole`."""
    zoom = min(size[0] / PHOTO_CROP[0], size[1] / PHOTO_CROP[1])
    usual = _IN_A_WHOLE_CROP if whole else _IN_A_PHOTO_CROP
    return usual.carried(Pose(complex(*PHOTO_CROP) / 2, 1), Pose(complex(*size) / 2, zoom))
