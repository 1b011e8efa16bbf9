"""How often strangers score as low as a given score, estimated from a few of them."""

from dataclasses import dataclass

import numpy as np

from eigenfaces.arrays import FloatArray
from eigenfaces.stored import Stored, require

# The lowest scores nearly always belong to one or two look-alikes. The tail is read from above this many.
_LOOK_ALIKES = 5


@dataclass(frozen=True)
class ScoreDistribution:
    """Points on the distribution, rising. Below the first one it goes on falling exponentially."""

    scores: FloatArray
    rates: FloatArray

    @classmethod
    def fit(cls, scores: FloatArray, people: int, understated: float = 1) -> "ScoreDistribution":
        """From the `scores` of pictures that show so many different `people`.

        The true rates are taken to be `understated` times those seen.
        """
        lowest = float(np.clip(_LOOK_ALIKES / people, 0.01, 0.17))
        rates = np.r_[lowest, np.linspace(3 * lowest, 1, 24)]
        quantiles = np.quantile(scores, rates)
        rising = quantiles + 1e-9 * (1 + np.abs(quantiles).max()) * np.arange(len(rates))
        # With a dozen people or fewer, the closest strangers have most likely not been met.
        return cls(rising, rates * understated * (1 + (12 / people) ** 3))

    @classmethod
    def restore(cls, stored: Stored) -> "ScoreDistribution":
        """The distribution in `stored`."""
        rates = stored.array("rates", None)
        scores = stored.array("scores", len(rates))
        require(
            len(rates) > 1 and rates[0] > 0 and (np.diff([scores, rates]) > 0).all(), "the calibration does not rise"
        )
        return cls(scores, rates)

    def rate(self, scores: FloatArray) -> FloatArray:
        """The share of strangers who score as low as each of the `scores`."""
        below = np.minimum(scores - self.scores[0], 0) / self._decay
        return np.minimum(1, np.exp(np.interp(scores, self.scores, np.log(self.rates)) + below))

    def score(self, rate: float) -> float:
        """The score that this `rate` of strangers reach."""
        below = min(np.log(rate / self.rates[0]), 0) * self._decay
        return float(np.interp(np.log(rate), np.log(self.rates), self.scores) + below)

    @property
    def _decay(self) -> float:
        return float((self.scores[1] - self.scores[0]) / np.log(self.rates[1] / self.rates[0]))
