"""From faces to names, in steps: faces → features → coordinates → distances → match or unknown.

`features/`, `subspaces/` and `classifiers/` hold the choices for the first three steps, and each file in `methods/`
makes one choice of each. `strangers/` takes the last step, for any method.
"""
