"""A threshold for unit signatures whose cosines, between strangers, follow one known normal distribution."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist
from typing import ClassVar, NamedTuple, Self

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray, unit_rows
from eigenfaces.recognition.strangers import Candidates, HeldOut, Judge, Judgement, Pairs

# These were chosen on the training halves of the splits.
_MARGIN = 0.5  # standard deviations; look-alikes are commoner than the normal distribution says
_PEOPLE_FOR_TRUST = 3  # So many other people count as much as the usual mean.
# Where a person's own pictures agree very well, a face that agrees far less may be a relative. Up to a limit, since a
# burst of pictures agrees with nothing else that well.
_SHARE_OF_AGREEMENT, _MOST_DEMANDED = 0.68, 0.6


class _People(NamedTuple):
    means: FloatArray  # (p, n) not scaled to unit length
    demanded: FloatArray  # (p,) the least cosine with that mean, by how well their own pictures agree
    usual: float  # the mean cosine between the pictures of different people


class NormalJudge(Judge):
    """Nothing is fitted to the gallery, so its own pairs of different people show what strangers are like."""

    usual_mean: ClassVar[float]
    deviation: ClassVar[float]

    def identify(self, candidates: Candidates) -> Judgement:
        """The (q, r) judgement of the `candidates`."""
        means, demanded, _ = self._people
        people = candidates.people[:, : candidates.distances.shape[1]]
        cosines = np.vecdot(candidates.signatures[:, None], unit_rows(means[people]))
        return self._judge(candidates, cosines, np.linalg.norm(means[people], axis=2), len(means), demanded[people])

    def verify(self, pairs: Pairs) -> Judgement:
        """The (q, 1) judgement of the `pairs`, each of which is like a gallery of one picture."""
        return self._judge(pairs, np.vecdot(*pairs.signatures)[:, None], np.ones(1), 1, np.zeros(1))

    def calibrated(self, hold_out: Callable[[], Sequence[HeldOut]], chance: FloatArray) -> Self:
        """This judge, with its usual threshold. There is no need to `hold_out` anybody."""
        means, demanded, _ = self._people
        least = self._least_cosine(np.linalg.norm(means, axis=1), len(means), demanded, self.known.rate)
        return replace(self, usual_threshold=1 - float(np.median(least)))

    def _judge(
        self, seen: Candidates | Pairs, cosines: FloatArray, lengths: FloatArray, count: int, demanded: FloatArray
    ) -> Judgement:
        least = self._least_cosine(lengths, count, demanded, self.known.rate)
        z = _quantile(self.known.rate, count) + (cosines - least) / self.deviation
        rates = -np.expm1(count * np.log(np.maximum(np.vectorize(NormalDist().cdf)(z), 1e-300)))
        # By the cosine, the threshold is 1 − least. Any other distance gets one in proportion.
        apart = np.maximum(1 - cosines, 1e-6)
        return Judgement((1 - least) * np.where(apart > 1e-3, seen.distances / apart, 1 + seen.distances), rates)

    def _least_cosine(self, lengths: FloatArray, count: int, demanded: FloatArray, rate: float) -> FloatArray:
        """A stranger's dot product with a mean m is about `usual` ± `deviation`·|m|, and they get `count` tries."""
        by_chance = self._people.usual / np.maximum(lengths, 0.1) + self.deviation * (_quantile(rate, count) + _MARGIN)
        return np.minimum(np.maximum(by_chance, demanded), 0.99)

    @cached_property
    def _people(self) -> _People:
        named = self.known.people >= 0
        sizes, means = _means(self.known.signatures[named], self.known.people[named])
        count, squares = len(means), np.vecdot(means, means)
        among = (np.sum(np.square(means.sum(axis=0))) - squares.sum()) / max(count * (count - 1), 1)
        trust = max(count - 1, 0) / (max(count - 1, 0) + _PEOPLE_FOR_TRUST)
        # The mean cosine between two of a person's pictures, and from that, between a new one and their mean.
        within = (sizes * squares - 1) / np.maximum(sizes - 1, 1)
        demanded = np.minimum(_SHARE_OF_AGREEMENT * within / np.sqrt(squares + 1e-9), _MOST_DEMANDED)
        return _People(means, demanded, float(trust * among + (1 - trust) * self.usual_mean))


def _means(signatures: FloatArray, people: IntArray) -> tuple[IntArray, FloatArray]:
    sizes = np.bincount(people)
    sums = np.zeros((len(sizes), signatures.shape[1]), np.float32)
    np.add.at(sums, people, signatures)
    sums /= sizes[:, None]
    return sizes, sums


def _quantile(rate: float, count: int) -> float:
    """The standard score that the best of `count` tries passes at this `rate`."""
    return -NormalDist().inv_cdf(float(-np.expm1(np.log1p(-rate) / count)))
