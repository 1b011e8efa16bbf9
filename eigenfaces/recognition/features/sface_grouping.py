"""Grouping faces by their SFace embeddings.

To SFace, all blurred faces look alike, and so do all dogs. Their quality is low, but so is that of a face in profile.
So only the clear faces can start a group, and the others can then join one.
"""

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray
from eigenfaces.recognition.linkage import link, nearest_pairs, reunited

# Groups are joined if their mean cosine reaches `_ONE_PERSON`, which was chosen on the training halves of the splits.
# A larger album holds closer look-alikes, so the limit rises with each factor of ten beyond a small album. The rise was
# chosen on people of LFW who are in no split.
_ONE_PERSON, _RISE, _SMALL_ALBUM = 0.41, 0.05, 600
# A face whose quality is below `_FULL_QUALITY` gets less weight. Only a group whose mean quality reaches `_CLEAR_GROUP`
# can take in such faces at full weight. Both were chosen on the photograph sets and on blurred copies of other faces.
_FULL_QUALITY, _CLEAR_GROUP = 12, 10.5
_CLOSER_THAN_RELATIVES = 0.5  # The pictures of two close relatives have a mean cosine of up to about 0.4.


def cluster(embeddings: FloatArray, qualities: FloatArray | None, shown_in: IntArray) -> IntArray:
    """Group faces by person, from their (m, 128) `embeddings` and their (m,) `qualities`, which are NaN if unknown.

    `shown_in` is as in `link`.
    """
    least = _ONE_PERSON + _RISE * np.log10(max(len(embeddings) / _SMALL_ALBUM, 1))
    if qualities is None:
        qualities = np.full(len(embeddings), np.nan)
    qualities = np.nan_to_num(qualities, nan=_FULL_QUALITY)
    weights = np.minimum(qualities / _FULL_QUALITY, 1).astype(np.float32) ** 2
    pairs = nearest_pairs(embeddings, stage="Comparing")
    groups = link(embeddings * weights[:, None], pairs, least, shown_in=shown_in)
    sizes = np.bincount(groups)
    is_in_clear_group = ((sizes > 1) & (np.bincount(groups, qualities) >= _CLEAR_GROUP * sizes))[groups]
    for _ in range(2):  # The second round adds the faces that are near to those of the first, such as further profiles.
        groups = link(embeddings, pairs[is_in_clear_group[pairs].any(axis=1)], least, groups, shown_in)
        is_in_clear_group = np.isin(groups, groups[is_in_clear_group])
    pairs = pairs[is_in_clear_group[pairs].any(axis=1)]
    return reunited(embeddings, pairs, max(least, _CLOSER_THAN_RELATIVES), groups, shown_in)
