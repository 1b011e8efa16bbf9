"""The report's chart of what decides whether a face is named: the share of strangers who do as well."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenfaces.figures.probes import Probe

_BINS_A_DECADE = 4
_LOWEST_SHOWN = 1e-4  # the lowest rate that a model gives, unless it was asked for a lower one
_TITLES = {"known": "known people", "strangers": "strangers", "unlabelled": "without a label"}


class Bar(NamedTuple):
    """So many `pictures`, between two places on the axis, which runs from 0 to 1."""

    start: float
    end: float
    pictures: int


class Row(NamedTuple):
    """The `bars` of one `group` of probes, of which so many were `named`."""

    group: str
    title: str
    bars: list[Bar]
    named: int
    total: int
    tallest: int


class Histogram(NamedTuple):
    """A row for each group, over a logarithmic axis with these `ticks`, and the place of the `line` on it."""

    rows: list[Row]
    ticks: list[tuple[float, float]]  # a place, and the rate there
    line: float


def histogram(probes: Sequence[Probe], limit: float) -> Histogram | None:
    """That of the `probes` that were judged, for a model that names a face up to the stranger rate `limit`."""
    judged = [p for p in probes if p.answers[0].status in ("match", "unknown") and p.answers[0].stranger_rate]
    if not judged:
        return None
    # The bins are counted from the limit, so that none lies across the line. Bin b ends b steps above it.
    first, last = (int(np.ceil(_steps(rate, limit))) for rate in (min(_LOWEST_SHOWN, limit), 1))
    edges = np.minimum(np.arange(first - 1, last + 1), _steps(1, limit))

    def place(steps: float) -> float:
        return float((steps - edges[0]) / (edges[-1] - edges[0]))

    rows = []
    for group, title in _TITLES.items():
        if answers := [probe.answers[0] for probe in judged if probe.group == group]:
            named = np.array([answer.status == "match" for answer in answers])
            bins = np.ceil([_steps(answer.stranger_rate or 1, limit) for answer in answers])
            # A rate is rounded up to two digits, which could carry it over a limit that has more.
            bins = np.where(named, np.clip(bins, first, 0), np.clip(bins, 1, last)).astype(int)
            counts = np.bincount(bins - first, minlength=len(edges) - 1).tolist()
            bars = [Bar(place(a), place(b), n) for (a, b), n in zip(pairwise(edges), counts, strict=True) if n]
            rows.append(Row(group, title, bars, int(named.sum()), len(answers), max(counts)))
    powers = range(0, int(np.floor(np.log10(min(_LOWEST_SHOWN, limit)))) - 1, -1)
    ticks = [(place(_steps(10.0**power, limit)), 10.0**power) for power in powers]
    return Histogram(rows, [tick for tick in ticks if tick[0] >= 0], place(0))


def _steps(rate: float, limit: float) -> float:
    return round(_BINS_A_DECADE * float(np.log10(rate / limit)), 9)
