"""From faces to names: features, learnt spaces, nearest-neighbour search and thresholds."""
