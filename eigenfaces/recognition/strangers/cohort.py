"""Scoring a match by comparing it with the other known people, who are called its cohort. `score.py` has the formula.

This is cohort score normalisation: A. Rosenberg and others, "The use of cohort normalized scores for speaker
verification", ICSLP, 1992; R. Auckenthaler, M. Carey and H. Lloyd-Thomas, "Score normalization for text-independent
speaker verification systems", Digital Signal Processing 10, 2000.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray
from eigenfaces.recognition.strangers import COHORT, CandidatePairs, Candidates, HeldOut, Judge, Judgement
from eigenfaces.recognition.strangers.peers import KnownSignatures, as_units
from eigenfaces.recognition.strangers.score import NEAR, NEIGHBOURS, RIVALS, Evidence, Scoring
from eigenfaces.storage.stored import Stored, fields_of, prefixed, require

FEWEST_PEOPLE = 8  # Holding out people from a smaller gallery would show almost nothing.

# The rest were set by hand, on the galleries of scripts/derive_stranger_rule.py and benchmark_strangers.py.
_UNDERSTATED = 1.4  # True strangers pass about this much more often than held-out people.
_COMPARED_RATES = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
# Weights of the prior, as numbers of held-out people. Small galleries stay close to the prior.
_PEOPLE_FOR_LEVEL = 4
_PEOPLE_FOR_STRETCH = 20
# A small sample may hold no look-alikes, so trust it when it says "be stricter" more than when it says "be looser".
_CAUTION = 1.75
_PEOPLE_FOR_LENIENCY = 18
_PICTURES_A_PERSON = 3  # A held-out person with fewer pictures counts as less than one person for leniency.
_CHANCE_SUSPECTS = 0.3  # the most suspects expected by chance in a gallery without labelling mistakes
_MISLABELLED_RATE = 1e-6  # A held-out picture that matches even at this rate is taken for a labelling mistake.
_MARGIN = 0.7  # A fixed threshold must leave room for look-alikes that were not among the held-out people.


class Seen(NamedTuple):
    """The `evidence` for the (q,) `pictures` of a gallery that acted as strangers in one fold."""

    pictures: IntArray
    evidence: Evidence


@dataclass(frozen=True)
class Calibration:
    """A correction for one gallery, in which strangers score `stretch` × their usual score + `shift`."""

    shift: float = 0.0
    stretch: float = 1.0
    people: float = 0  # the effective number of held-out people behind this estimate

    @classmethod
    def fit(cls, scoring: Scoring, folds: Sequence[Seen], people: IntArray) -> "Calibration":
        """Estimate it from the `scoring` of the held-out pictures in the `folds`, for a gallery of (m,) `people`."""
        # The correction is scaled by `Evidence.trust` when it is applied, so it is measured where that is highest.
        trusted = (scoring.score(seen)[seen.trust >= 0.8 * seen.trust.max()] for _, seen in folds)
        scores = np.concatenate([[], *trusted])
        if len(scores := scores[scores < scoring.limit(_MISLABELLED_RATE)]) < FEWEST_PEOPLE / 2:
            return cls()
        rates = np.maximum(_COMPARED_RATES, 1 / (len(scores) + 1))  # A small sample cannot show lower rates.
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
        """The (q, r) `scores`, corrected in proportion to the `trust`."""
        change = (scores - self.shift) / self.stretch - scores
        leniency = 1 - math.exp(-((self.people / _PEOPLE_FOR_LENIENCY) ** 2))
        return scores + trust * np.where(change > 0, leniency * change, _CAUTION * change)


def suspects(scoring: Scoring, folds: Sequence[Seen], people: IntArray, signatures: Array) -> list[int]:
    """The pictures in the `folds` that may be mislabelled: they match somebody else better than their own person.

    The `scoring` must also be too high for chance. `people` and `signatures` are those of the whole gallery.
    """
    limit, found = scoring.limit(_CHANCE_SUSPECTS / max(1, sum(len(fold.pictures) for fold in folds))), []
    for pictures, seen in folds:
        for row in np.flatnonzero(scoring.score(seen) > max(limit, 0)):
            own = np.setdiff1d(np.flatnonzero(people == people[pictures[row]]), pictures[row])
            cosines = as_units(signatures[own]) @ as_units(signatures[pictures[row]])
            if 1 - cosines.max(initial=0) > seen.signature_distances[row, 0]:
                found.append(int(pictures[row]))
    return found


@dataclass(frozen=True)
class CohortJudge(Judge):
    """The judge that uses the cohort. A subclass gives the values that are tuned to one kind of signature."""

    for_people: ClassVar[Scoring]
    for_pairs: ClassVar[Scoring]
    caution_in_photographs: ClassVar[float]  # taken off the score, unless the space is a background's
    usual_distance: ClassVar[float]  # between the signatures of two faces

    calibration: Calibration = field(default_factory=Calibration)

    @abstractmethod
    def backdrop(self, means: Array) -> FloatArray:
        """The trait `backdrop` of the people whose signatures have these (p, n) `means`."""

    def identify(self, candidates: Candidates) -> Judgement:
        """The (q, r) judgement of the `candidates`."""
        caution = self.caution_in_photographs if self.are_photographs and not self.background else 0
        return self._judge(self.for_people, candidates, self.evidence(candidates), caution)

    def verify(self, pairs: CandidatePairs) -> Judgement:
        """The (q, 1) judgement of the `pairs`."""
        return self._judge(self.for_pairs, pairs, self.pair_evidence(pairs))

    def calibrated(self, hold_out: Callable[[], Sequence[HeldOut]], chance: FloatArray) -> Self:
        """This judge, corrected by the scores of the strangers from `hold_out`. `chance` is as in `Candidates`."""
        folds = list(map(self.as_strangers, hold_out()))
        # Strangers come at least as near as random points do, even if the few held-out people did not.
        seen = [np.concatenate([fold.evidence.distances for fold in folds])] if folds else []
        return replace(
            self,
            usual_threshold=_MARGIN * min(float(np.quantile(distances, self.rate)) for distances in (chance, *seen)),
            suspects=suspects(self.for_people, folds, self.people, self.signatures),
            calibration=Calibration.fit(self.for_people, folds, self.people),
        )

    def arrays(self) -> dict[str, Any]:
        """The calibration."""
        return prefixed("calibration", fields_of(self.calibration))

    def restored(self, stored: Stored) -> Self:
        """This judge with the calibration in `stored`."""
        return replace(self, calibration=Calibration.restore(stored.under("calibration")))

    def as_strangers(self, fold: HeldOut) -> Seen:
        """The evidence for the held-out pictures of a `fold`."""
        return Seen(fold.pictures, replace(self, people=fold.others).evidence(fold.candidates))

    def evidence(self, candidates: Candidates) -> Evidence:
        """The evidence from which the scores of the `candidates` are computed."""
        top = candidates.distances.shape[1]
        compared = candidates.people[:, : max(top, 1 + RIVALS)]
        apart, traits = self._by_person.compare(as_units(candidates.signatures), compared)
        return Evidence(
            candidates.distances,
            candidates.shortlist[:, 1:COHORT],
            apart[:, :top],
            apart[:, 1 : 1 + RIVALS],
            traits.at(np.s_[:, :top]),
            traits.peers[:, :top] / NEIGHBOURS,
            *self._context,
        )

    def pair_evidence(self, pairs: CandidatePairs) -> Evidence:
        """The evidence from which the scores of the `pairs` are computed.

        The face that is more like the known people acts as a person with one picture, and the other is the probe.
        One picture cannot show that the known people are its peers, so the trust is 0. With a background the known
        people still count, except for the nearest one, who may be the same person.
        """
        units, each = as_units(pairs.signatures), np.arange(len(pairs.distances))
        known = (units @ self.signatures.mean(axis=0, dtype=np.float32)).argmax(axis=0)
        person, probe, others = units[known, each], units[1 - known, each], pairs.shortlists[1 - known, each, 1:]
        return Evidence(
            pairs.distances,
            others,
            np.maximum(1 - np.vecdot(person, probe), 0)[:, None],
            others[:, :0],
            self._by_person.describe(person, np.ones(len(each), int)).at(np.s_[:, None]),
            np.zeros((len(each), 1)),
            *self._context,
        )

    def _judge(
        self, scoring: Scoring, seen: Candidates | CandidatePairs, evidence: Evidence, caution: float = 0
    ) -> Judgement:
        scores = self.calibration.applied(scoring.score(evidence), evidence.trust) - caution
        return Judgement.of(seen, scores, scoring.limit(self.rate), scoring.rate(scores), scoring.weights[NEAR])

    @cached_property
    def _context(self) -> tuple[int, int, float]:
        return int(self.people.max()) + 1, self.background, self.usual_distance

    @cached_property
    def _by_person(self) -> KnownSignatures:
        return KnownSignatures(self.signatures, self.people, self.backdrop)
