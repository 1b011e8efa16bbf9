"""Pictures that are copies of each other, perhaps resized or compressed again."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from eigenfaces.arrays import FloatArray, Grey
from eigenfaces.blocks import MappedRows
from eigenfaces.images.decode import open_picture
from eigenfaces.images.matching import EDGE_SIDE, edge_sketches
from eigenfaces.recognition.linkage import nearest_pairs
from eigenfaces.sources.opening import PictureLike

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
            return edge_sketches([np.asarray(picture.grey(8 * EDGE_SIDE))])[0]

    sketches = np.asarray(MappedRows(edge_sketches, faces, 2 * EDGE_SIDE * (EDGE_SIDE - 1), stage="Looking for copies"))
    for first, second in nearest_pairs(sketches, _NEIGHBOURS).tolist():
        is_candidate = 1 - sketches[first] @ sketches[second] <= _SAME_FACE
        if is_candidate and (distance := 1 - float(whole(first) @ whole(second))) <= _SAME_PICTURE:
            yield first, second, max(distance, 0)
