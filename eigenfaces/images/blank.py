"""Finding blank frames in a set of faces, without mistaking a very dark face for one."""

import os
import re
from collections.abc import Sequence

import numpy as np

from eigenfaces.arrays import Array, BoolArray, Grey
from eigenfaces.blocks import spans
from eigenfaces.images.matching import edge_sketches

_FLAT_RANGE = 12  # grey levels; so little contrast looks blank on a screen
_NEIGHBOURS = 32  # pictures on each side in the listing, which usually include others of the same person
# Correlation of edges. The darkest faces of Extended Yale B reach 0.51 to 0.80, noise 0.1, and a vignetted wall 0.47.
_SHOWS_A_FACE = 0.5


def are_blank(images: Grey, paths: Sequence[str]) -> BoolArray:
    """Which of the (m, h, w) `images`, read from these `paths`, are blank.

    A frame is suspect if it is nearly one grey all over, in a set where that is unusual. It is still kept if it
    belongs with the pictures around it: its file is named in the same way, and its faint edges are like theirs.
    """
    ranges = np.concatenate([_grey_range(images[part]) for part in spans(len(images), 1024)])
    is_flat = (ranges <= _FLAT_RANGE) & (ranges < np.median(ranges) / 8)
    is_blank = is_flat.copy()
    for index in np.flatnonzero(is_flat).tolist():
        nearby = range(max(0, index - _NEIGHBOURS), min(len(images), index + _NEIGHBOURS + 1))
        pattern = _name_pattern(paths[index])
        if alike := [at for at in nearby if not is_flat[at] and _name_pattern(paths[at]) == pattern]:
            sketches = edge_sketches(images[[index, *alike]])
            is_blank[index] = (sketches[1:] @ sketches[0]).max() < _SHOWS_A_FACE
    return is_blank


def _grey_range(images: Grey) -> Array:
    """The (m,) differences between light and dark, leaving out the most extreme 1% of pixels at each end."""
    step = 1 + max(images.shape[1:]) // 32
    pixels = np.sort(images[:, ::step, ::step].reshape(len(images), -1), kind="stable")
    outliers = pixels.shape[1] // 100
    return pixels[:, -1 - outliers] - pixels[:, outliers]


def _name_pattern(path: str) -> str:
    """The shape of a file name, which is "a_0.a" for both Ann_1.jpg and Bob_27.png."""
    return re.sub(r"[+-]?\d+", "0", re.sub(r"[^\W\d_]+", "a", os.path.basename(path)))
