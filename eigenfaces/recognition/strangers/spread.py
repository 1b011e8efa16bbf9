"""A match score for features of any kind, based on the distances between the gallery's own pictures."""

from functools import cached_property

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.recognition.strangers import CandidatePairs, Candidates, Judge, Judgement

_COMPARED_PICTURES = 1000
# Set by hand, and not fitted to any set.
# A first guess at the limit lies this share of the way, on a log scale, from one person's distances to random ones.
_TOWARDS_CHANCE = 0.15
_PEOPLE_FOR_TRUST = 6  # Weight of that guess, as a number of people. Larger galleries rely on their own distances.
_STEEPNESS = 12  # The share of strangers grows with this power of the distance.
_USUAL_RATE = 0.01
_WEIGHT = 10  # This only sets the unit of the score: a face that is 10% nearer gains about one point.


class SpreadJudge(Judge):
    """The score depends on the Euclidean distance from a face's signature to the person's nearest signature."""

    def identify(self, candidates: Candidates) -> Judgement:
        """The (q, r) judgement of the `candidates`."""
        signatures, people = self.signatures, self.people
        apart = np.empty(candidates.distances.shape)
        for row, rank in np.ndindex(apart.shape):
            own = signatures[people == candidates.people[row, rank]]
            apart[row, rank] = np.linalg.norm(own - candidates.signatures[row], axis=1).min()
        return self._judge(candidates, apart)

    def verify(self, pairs: CandidatePairs) -> Judgement:
        """The (q, 1) judgement of the `pairs`."""
        return self._judge(pairs, np.linalg.norm(np.subtract(*pairs.signatures), axis=1, keepdims=True))

    def _judge(self, seen: Candidates | CandidatePairs, apart: FloatArray) -> Judgement:
        ratios = np.clip((apart + 1e-12) / (self._limit + 2e-12), 0.01, 100)
        rates = _USUAL_RATE * ratios**_STEEPNESS
        limit = -_WEIGHT * np.log(self.rate / _USUAL_RATE) / _STEEPNESS
        return Judgement.of(seen, -_WEIGHT * np.log(ratios), limit, np.minimum(rates, 1), _WEIGHT)

    @cached_property
    def _limit(self) -> float:
        """The distance within which `_USUAL_RATE` of strangers come."""
        named = np.flatnonzero(self.people >= 0)
        signatures, people = self.signatures[named].astype(np.float64), self.people[named]
        some = np.arange(0, len(named), 1 + len(named) // _COMPARED_PICTURES)
        squares = np.vecdot(signatures, signatures)
        apart = np.sqrt(np.maximum(squares[some, None] + squares - 2 * signatures[some] @ signatures.T, 0))
        apart[np.arange(len(some)), some] = np.inf
        is_same = people[some, None] == people
        own, others = (np.where(which, apart, np.inf).min(axis=1) for which in (is_same, ~is_same))
        # Shuffling a signature's numbers would move it this far.
        chance = float(np.sqrt(2 * signatures.shape[1] * signatures.var(axis=1).mean()))
        within = max(float(np.median(own[np.isfinite(own)])) if np.isfinite(own).any() else chance / 8, chance / 100)
        guess = within ** (1 - _TOWARDS_CHANCE) * max(chance, within) ** _TOWARDS_CHANCE
        if not (count := people.max()):
            return guess
        # Each known picture is a stranger to the other people, so its distance from them refines the guess.
        seen, trust = float(np.quantile(others, _USUAL_RATE)), count / (count + _PEOPLE_FOR_TRUST)
        return min(guess, seen) ** (1 - trust) * (0.97 * seen) ** trust
