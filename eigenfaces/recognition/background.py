"""A face space that was learnt from other people, in which the gallery is only enrolled."""

from typing import NamedTuple

from eigenfaces.blocks import Rows
from eigenfaces.recognition.subspaces.base import Projection, RepeatableFit, fit_in


class Background(NamedTuple):
    """The `projection`, and how many named `people` it was learnt from. Nothing else of them is kept."""

    projection: Projection
    people: int

    def fit(self, features: Rows) -> RepeatableFit[Projection]:
        """Where faces with (m, n) `features` lie in this space."""
        return fit_in(self.projection, features)
