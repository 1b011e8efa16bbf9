"""From features to coordinates. A `Subspace` says how to learn that map, and a `Projection` is the map learnt."""

from eigenfaces.recognition.subspaces.base import Fit, Projection, RepeatableFit, Subspace, TrainingSet

__all__ = ["Fit", "Projection", "RepeatableFit", "Subspace", "TrainingSet"]
