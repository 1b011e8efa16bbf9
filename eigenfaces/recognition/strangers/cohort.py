"""Scoring a match by comparing it with the other known people, who are called its cohort. `score.py` has the formula.

This is cohort score normalisation: A. Rosenberg and others, "The use of cohort normalized scores for speaker
verification", ICSLP, 1992; R. Auckenthaler, M. Carey and H. Lloyd-Thomas, "Score normalization for text-independent
speaker verification systems", Digital Signal Processing 10, 2000.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.recognition.strangers import Candidates, HeldOut, Judge, Judgement, Pairs
from eigenfaces.recognition.strangers.calibration import Calibration, Seen, suspects
from eigenfaces.recognition.strangers.peers import KnownSignatures, as_units
from eigenfaces.recognition.strangers.score import COHORT, NEAR, NEIGHBOURS, RIVALS, Evidence, Scoring
from eigenfaces.storage.stored import Stored, fields_of, prefixed

_MARGIN = 0.7  # A fixed threshold must leave room for look-alikes that were not among the held-out people.


@dataclass(frozen=True)
class CohortJudge(Judge):
    """A subclass gives what is tuned to one kind of signature."""

    for_people: ClassVar[Scoring]
    for_pairs: ClassVar[Scoring]
    caution_in_photographs: ClassVar[float]  # taken off the score, unless the space is a background's
    usual_distance: ClassVar[float]  # between the signatures of two faces

    calibration: Calibration = field(default_factory=Calibration)

    @abstractmethod
    def backdrop(self, means: Array) -> FloatArray:
        """(p,) the `backdrop` in the `Traits` of people whose signatures have these (p, n) `means`."""

    def identify(self, candidates: Candidates) -> Judgement:
        """The (q, r) judgement of the `candidates`."""
        caution = self.caution_in_photographs if self.known.are_photographs and not self.known.background else 0
        return self._judge(self.for_people, candidates, self.evidence(candidates), caution)

    def verify(self, pairs: Pairs) -> Judgement:
        """The (q, 1) judgement of the `pairs`."""
        return self._judge(self.for_pairs, pairs, self.pair_evidence(pairs))

    def calibrated(self, hold_out: Callable[[], Sequence[HeldOut]], chance: FloatArray) -> Self:
        """This judge, corrected by how the people that it may `hold_out` score. `chance` is as in `Candidates`."""
        known, folds = self.known, list(map(self.as_strangers, hold_out()))
        # Strangers come at least as near as random points do, even if the few held-out people did not.
        seen = [np.concatenate([fold.evidence.distances for fold in folds])] if folds else []
        return replace(
            self,
            usual_threshold=_MARGIN * min(float(np.quantile(distances, known.rate)) for distances in (chance, *seen)),
            suspects=suspects(self.for_people, folds, known.people, known.signatures),
            calibration=Calibration.fit(self.for_people, folds, known.people),
        )

    def arrays(self) -> dict[str, Any]:
        """The calibration."""
        return prefixed("calibration", fields_of(self.calibration))

    def restored(self, stored: Stored) -> Self:
        """This judge with the calibration in `stored`."""
        return replace(self, calibration=Calibration.restore(stored.under("calibration")))

    def as_strangers(self, fold: HeldOut) -> Seen:
        """The evidence for the held-out pictures of a `fold`."""
        return Seen(fold.pictures, type(self)(self.known._replace(people=fold.others)).evidence(fold.candidates))

    def evidence(self, candidates: Candidates) -> Evidence:
        """All that the score is made from, for the `candidates`."""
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

    def pair_evidence(self, pairs: Pairs) -> Evidence:
        """The same for `pairs`.

        The face that is more like the known people plays a person with one picture, and the other is the probe.
        One picture cannot show that the known people are its peers, so they get no trust. With a background they
        still count for something, but not the nearest of them, who may be the very same person.
        """
        units, each = as_units(pairs.signatures), np.arange(len(pairs.distances))
        known = (units @ self.known.signatures.mean(axis=0, dtype=np.float32)).argmax(axis=0)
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

    def _judge(self, scoring: Scoring, seen: Candidates | Pairs, evidence: Evidence, caution: float = 0) -> Judgement:
        scores = self.calibration.applied(scoring.score(evidence), evidence.trust) - caution
        return Judgement.of(seen, scores, scoring.limit(self.known.rate), scoring.rate(scores), scoring.weights[NEAR])

    @cached_property
    def _context(self) -> tuple[int, int, float]:
        return int(self.known.people.max()) + 1, self.known.background, self.usual_distance

    @cached_property
    def _by_person(self) -> KnownSignatures:
        return KnownSignatures(self.known.signatures, self.known.people, self.backdrop)
