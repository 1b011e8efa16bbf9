"""The report's two charts: the probes by their score, and the same probes by their distance."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from eigenfaces.figures.probes import GROUPS, Probe

_BINS_PER_TICK = 5
_STEPS_PER_BIN = 10  # This gives the threshold's slider a few hundred positions.
_SHORTEST_AXIS = 0.01  # An axis needs some length even if all the values are equal.


class Row(NamedTuple):
    """One of the `GROUPS` of probes: their `values`, their `bars`, and how many of them were `recognised`."""

    group: str
    values: list[float]
    bars: dict[int, int]  # the number of pictures in each bin that has any
    recognised: int


class Histogram(NamedTuple):
    """A row of bars for each group, over an axis from `low` to `high`, with a line at the value `line`."""

    rows: list[Row]
    low: float
    high: float
    bins: int
    step: float  # the distance by which the line moves, if the reader can move it
    ticks: list[float]
    line: float

    def place(self, value: float) -> float:
        """Where `value` lies on the axis, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)

    @property
    def tallest(self) -> int:
        """The number of pictures in the tallest bar."""
        return max(max(row.bars.values()) for row in self.rows)


def shared_limit(probes: Sequence[Probe]) -> float | None:
    """The limit that the scores of all the `probes` must reach, or None if it differs from person to person."""
    limits = {probe.answers[0].score_limit for probe in probes} - {None}
    return limits.pop() if len(limits) == 1 else None


def by_score(probes: Sequence[Probe]) -> Histogram | None:
    """The chart of scores. If each person has their own limit, it shows the score minus that limit."""
    limit = shared_limit(probes)
    if limit is None:
        return _histogram(probes, lambda probe: probe.margin, 0)
    return _histogram(probes, lambda probe: probe.answers[0].score or 0, limit)


def by_distance(probes: Sequence[Probe]) -> Histogram | None:
    """The chart of distances to the closest person. Its line accepts about as many pictures as the score does."""
    if not (chart := _histogram(probes, lambda probe: probe.answers[0].distance or 0)):
        return None
    ordered = [chart.low, *sorted(value for row in chart.rows for value in row.values), chart.high]
    recognised = sum(row.recognised for row in chart.rows)
    return chart._replace(line=(ordered[recognised] + ordered[recognised + 1]) / 2)


def _histogram(probes: Sequence[Probe], value: Callable[[Probe], float], line: float | None = None) -> Histogram | None:
    """The chart of the `value` of those `probes` that have a score. No bar crosses the `line`."""
    if not (scored := [probe for probe in probes if probe.answers[0].score is not None]):
        return None
    shown = [*map(value, scored), *([] if line is None else [line])]
    least, most = min(shown), max(*shown, min(shown) + _SHORTEST_AXIS, 1.05 * min(shown))
    ticks = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(least, most))
    width, origin = float(ticks[1] - ticks[0]) / _BINS_PER_TICK, line or 0

    def bin_of(number: float) -> int:
        return int((number - origin) // width)

    first, end = bin_of(least), bin_of(most) + 1
    rows = []
    for group in GROUPS:
        if own := [probe for probe in scored if probe.group == group]:
            values = list(map(value, own))
            bars = Counter(bin_of(each) - first for each in sorted(values))
            rows.append(Row(group, values, bars, sum(probe.answers[0].status == "match" for probe in own)))
    low, high = origin + first * width, origin + end * width
    visible = [tick for tick in ticks.tolist() if low <= tick <= high]
    return Histogram(rows, low, high, end - first, width / _STEPS_PER_BIN, visible, origin)
