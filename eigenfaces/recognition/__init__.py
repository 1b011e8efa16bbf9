"""From faces to names, in steps: faces → features → coordinates → distances → match or unknown.

`features/`, `subspaces/`, `classifiers/` and `strangers/` hold the choices for those steps, and each file in `methods/`
makes one choice of each. `describing.py`, `training.py` and `recogniser.py` run them.
"""
