"""Pictures that are copies of each other, perhaps resized or compressed again."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from PIL import Image

from eigenfaces.arrays import FloatArray, Grey, unit_rows
from eigenfaces.blocks import MappedRows
from eigenfaces.images.decode import open_picture
from eigenfaces.recognition.linkage import nearest_pairs
from eigenfaces.sources.opening import PictureLike

_SIDE = 20  # pixels; detail that survives resizing, and that a turn of the head changes
_NEIGHBOURS = 4
# On the training halves, copies at half the size and a JPEG quality of 50 lie within these distances. The faces may
# differ more than the whole pictures, since each is aligned anew.
_SAME_FACE = 0.06
_SAME_PICTURE = 0.005


def near_copies(faces: Grey, pictures: Sequence[PictureLike]) -> Iterator[tuple[int, int, float]]:
    """Each two of the `pictures` that are one, and their distance. Their (m, h, w) `faces` say which to compare."""

    @cache
    def whole(index: int) -> FloatArray:
        with open_picture(pictures[index]) as picture:
            return _sketches([np.asarray(picture.grey(8 * _SIDE))])[0]

    sketches = np.asarray(MappedRows(_sketches, faces, 2 * _SIDE * (_SIDE - 1), stage="Looking for copies"))
    for first, second in nearest_pairs(sketches, _NEIGHBOURS).tolist():
        is_candidate = 1 - sketches[first] @ sketches[second] <= _SAME_FACE
        if is_candidate and (distance := 1 - float(whole(first) @ whole(second))) <= _SAME_PICTURE:
            yield first, second, max(distance, 0)


def _sketches(images: Grey | Sequence[Grey]) -> FloatArray:
    """The edges of each of the `images` at a small size, as a unit vector, whatever their brightness and contrast."""
    small = np.array(
        [Image.fromarray(image).convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR) for image in images]
    )
    return unit_rows(np.hstack([np.diff(small, axis=axis).reshape(len(images), -1) for axis in (1, 2)]))
