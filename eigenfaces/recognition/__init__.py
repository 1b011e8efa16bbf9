"""From faces to names, in four steps: faces → features → coordinates → distances → match or unknown.

`features/`, `subspaces/`, `classifiers.py` and `strangers/` hold the choices for those steps, and each method in
`methods.py` makes one choice of each. `training.py` fits the steps, and `recogniser.py` uses them to name a face.
"""

# The names are listed here, apart from the definitions, so that `--help` can show them without importing numpy.
METHODS = ("gabor", "sface", "eigen", "fisher", "2dpca", "kernel", "lbph")
DEFAULT_METHOD = "gabor"
FOR_PHOTOGRAPHS = "sface"
AUTO = "auto"  # whichever of those two suits the pictures
