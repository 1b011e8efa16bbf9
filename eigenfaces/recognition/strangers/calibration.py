"""Correcting the scores for the gallery in hand, by seeing how high its own people score when they are held out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.recognition.strangers.peers import as_units
from eigenfaces.recognition.strangers.score import Evidence, Scoring
from eigenfaces.storage.stored import Stored, require

FEWEST_PEOPLE = 8  # Fewer would show next to nothing.

# The rest were set by hand, on the galleries of scripts/derive_stranger_rule.py and benchmark_strangers.py.
_UNDERSTATED = 1.4  # True strangers pass about this much more often than held-out people.
_COMPARED_RATES = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
# Weights of the prior, as numbers of held-out people. Small galleries stay close to the prior.
_PEOPLE_FOR_LEVEL = 4
_PEOPLE_FOR_STRETCH = 20
# A small sample may hold no look-alikes, so trust it when it says "be stricter" more than when it says "be looser".
_CAUTION = 1.75
_PEOPLE_FOR_LENIENCY = 18
_PICTURES_A_PERSON = 3  # With fewer, a held-out person counts for less there.
_CHANCE_SUSPECTS = 0.3  # the most suspects expected by chance in a gallery without labelling mistakes
_SLIP_RATE = 1e-6  # A held-out picture that passes even at this rate is a labelling mistake, not a stranger.


class Seen(NamedTuple):
    """The `evidence` for those (q,) `pictures` of a gallery that played the strangers in one fold."""

    pictures: IntArray
    evidence: Evidence


@dataclass(frozen=True)
class Calibration:
    """How the strangers' scores in one gallery differ from the usual ones: they are `stretch` × those + `shift`."""

    shift: float = 0.0
    stretch: float = 1.0
    people: float = 0  # how many held-out people that is worth

    @classmethod
    def fit(cls, scoring: Scoring, folds: Sequence[Seen], people: IntArray) -> "Calibration":
        """From the scores of the held-out pictures in the `folds`, for a gallery of (m,) `people`."""
        # The calibration is applied where there is trust, so that is where it is measured.
        trusted = (scoring.score(seen)[seen.trust >= 0.8 * seen.trust.max()] for _, seen in folds)
        scores = np.concatenate([[], *trusted])
        if len(scores := scores[scores < scoring.limit(_SLIP_RATE)]) < FEWEST_PEOPLE / 2:
            return cls()
        rates = np.maximum(_COMPARED_RATES, 1 / (len(scores) + 1))  # which is the rate of the highest of them
        usual = [scoring.limit(_UNDERSTATED * min(rate, 0.5)) for rate in rates]
        found = np.quantile(scores, 1 - rates, method="weibull")
        count = len(np.unique(people[np.concatenate([fold.pictures for fold in folds])]))
        stretch = np.clip(np.polyfit(usual, found, 1)[0], 0.5, 2) ** (count / (count + _PEOPLE_FOR_STRETCH))
        level = np.mean(usual) + (np.mean(found) - np.mean(usual)) * count / (count + _PEOPLE_FOR_LEVEL)
        return cls(
            float(level - stretch * np.mean(usual)), float(stretch), min(count, len(scores) / _PICTURES_A_PERSON)
        )

    @classmethod
    def restore(cls, stored: Stored) -> "Calibration":
        """The calibration whose fields are in `stored`."""
        require(stored.number("stretch") > 0, "the calibration's stretch is not positive")
        return cls(stored.number("shift"), stored.number("stretch"), stored.number("people"))

    def applied(self, scores: FloatArray, trust: FloatArray) -> FloatArray:
        """The (q, r) `scores` on the usual scale. What the held-out people showed holds as far as there is `trust`."""
        change = (scores - self.shift) / self.stretch - scores
        leniency = 1 - math.exp(-((self.people / _PEOPLE_FOR_LENIENCY) ** 2))
        return scores + trust * np.where(change > 0, leniency * change, _CAUTION * change)


def suspects(scoring: Scoring, folds: Sequence[Seen], people: IntArray, signatures: Array) -> list[int]:
    """The held-out pictures in the `folds` that pass for somebody else beyond chance, and are less like their own.

    `people` and `signatures` are those of the gallery's m pictures.
    """
    limit, found = scoring.limit(_CHANCE_SUSPECTS / max(1, sum(len(fold.pictures) for fold in folds))), []
    for pictures, seen in folds:
        for row in np.flatnonzero(scoring.score(seen) > max(limit, 0)):
            own = np.setdiff1d(np.flatnonzero(people == people[pictures[row]]), pictures[row])
            cosines = as_units(signatures[own]) @ as_units(signatures[pictures[row]])
            if 1 - cosines.max(initial=0) > seen.signature_distances[row, 0]:
                found.append(int(pictures[row]))
    return found
