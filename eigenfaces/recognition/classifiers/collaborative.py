"""Collaborative representation (CRC): draw the probe from all the known faces at once, and see whose did the work.

L. Zhang, M. Yang and X. Feng, "Sparse representation or collaborative representation: which helps face
recognition?", IEEE International Conference on Computer Vision, 2011.
"""

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray, unit_rows
from eigenfaces.recognition.classifiers import EveryPerson
from eigenfaces.recognition.classifiers.search import Index

RIDGE_A_PICTURE = 0.001 / 700  # the paper's λ, for each picture in the gallery
_LEAST_WEIGHT = 1e-9  # Somebody who does none of the work is very far, but not infinitely.


class Collaborative(EveryPerson):
    """A person's distance is the error that their share of the drawing leaves, over the length of their weights."""

    def __init__(self, pictures: Index) -> None:
        super().__init__(pictures)
        self._own = [unit_rows(pictures.members(person)[1].astype(np.float64)) for person in range(len(pictures))]
        known = np.concatenate(self._own)
        (m, k), ridge = known.shape, RIDGE_A_PICTURE * len(known)
        # The weights w make |probe − w·known|² + λ|w|² least. Both forms give them, and the smaller matrix is quicker.
        if m <= k:
            solver = np.linalg.solve(known @ known.T + ridge * np.eye(m), known)
        else:
            solver = np.linalg.solve(known.T @ known + ridge * np.eye(k), known.T).T
        self._solvers = np.split(solver, np.cumsum([len(own) for own in self._own[:-1]], dtype=int))

    def distances(self, probes: FloatArray, people: IntArray) -> FloatArray:
        """The (q, p) distances from the (q, k) `probes` to each of the (p,) `people`."""
        probes, distances = unit_rows(probes.astype(np.float64)), np.empty((len(probes), len(people)))
        for column, person in enumerate(people):
            weights = probes @ self._solvers[person].T
            error = probes - weights @ self._own[person]
            distances[:, column] = np.sqrt(np.vecdot(error, error) / (np.vecdot(weights, weights) + _LEAST_WEIGHT))
        return distances
