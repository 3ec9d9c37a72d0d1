"""When an alarm on one series starts and stops.

This is a sequential change-point test, with one look at the data after each period. No state is kept between runs: the
looks are replayed in order, each with only the data up to it.
"""

from typing import NamedTuple

import numpy as np

from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.periods.series import PeriodContrast, PeriodSeries

MARGIN = 0.02
"""A change must be estimated at more than this share of the figure's range."""
FEWEST_PERIODS = 3
"""The first look comes after this many periods."""
_RECOVERY = 3.6
_RECOVERY_AT_SHIFT = 2.3
"""The critical values for a figure's having moved back: at any period, and where the judge's own figure shifted."""
_MOST_LEFT = 1 / 3
"""A figure is not back while more than this share of its change is left."""
_FADED = 1.64
"""An alarm also stops once the periods since its start no longer pass a single one-sided test at 5%."""


class CriticalValues(NamedTuple):
    """The normal scores that a change must reach."""

    anywhere: float
    at_shift: float
    """For a change that starts where the judge's own figure shifted. That is one start, in place of all."""


class Episode(NamedTuple):
    """A change that rang an alarm. Periods are numbered from 0."""

    start: int
    """The period in which it most likely began."""
    rang: int
    """The period after which the alarm first rang."""
    stopped: int
    """The period after which it no longer rang, or the number of periods if it still does."""
    end: int
    """The first period that is back at the baseline, or the number of periods. If the alarm faded, `start`."""
    baseline: Bools
    """The periods with which it was compared."""


def episodes(series: PeriodSeries, side: int, critical: CriticalValues, shifts: Ints, usable: Bools) -> list[Episode]:
    """Find the changes in this direction: 1 for a rise, −1 for a fall, and 0 for either.

    At each look, every earlier period is tried as the start of a change that has lasted since, against all `usable`
    periods before it. So the baseline never slides past a change. An alarm rings until the figure is shown to be back,
    and the periods of its episode then stay out of the baseline.

    `shifts` has, for each look, the period of the latest shift in the judge's own figure, or `MISSING`.
    """
    periods = np.arange(len(series.sums))
    at_shift = periods[:, None] == shifts
    needed = np.where(at_shift, critical.at_shift, critical.anywhere)
    found: list[Episode] = []
    usable, look = usable.copy(), FEWEST_PERIODS - 1
    earliest = int(np.flatnonzero(np.append(True, ~usable))[-1])
    while look < len(periods):
        change = _every_start(series, usable)
        passes = _passes(change, side, needed) & (periods >= earliest)[:, None] & (periods >= look)
        if not passes.any():
            break
        rang = int(passes.any(axis=0).argmax())
        direction = side or int(np.sign(change.z[np.where(passes[:, rang], abs(change.z[:, rang]), 0).argmax(), rang]))
        # The judge's own figure dates a change better than the labels do, so its start is preferred.
        evidence = np.where(((periods >= earliest) & (periods <= rang))[:, None], direction * change.z + at_shift, -9)
        start = int(np.where(passes[:, rang], evidence[:, rang], -9).argmax())
        stopped, end = _recovery(series, direction, start, rang, usable, at_shift, direction * change.z[earliest:])
        if stopped == len(periods):
            start = int(evidence[:, -1].argmax())
        baseline = usable & (periods < start)
        usable[start:end] = False
        found.append(Episode(start, rang, stopped, end, baseline))
        earliest, look = max(earliest, end), stopped + 1
    return found


def latest_shifts(series: PeriodSeries, critical: float) -> Ints:
    """For each look, the period in which the series last moved to a new level, or `MISSING` if it has not."""
    periods = np.arange(len(series.sums))
    shifts, level_from, look = np.full(len(periods), MISSING), 0, FEWEST_PERIODS - 1
    while look < len(periods):
        change = _every_start(series, periods >= level_from)
        passes = _passes(change, 0, critical) & (periods >= look)
        if not passes.any():
            break
        look = int(passes.any(axis=0).argmax())
        level_from = int(np.where(passes[:, look], abs(change.z[:, look]), 0).argmax())
        shifts[look:] = level_from
        look += 1
    return shifts


def _passes(change: PeriodContrast, side: int, critical: Floats | float) -> Bools:
    score = side * change.z if side else abs(change.z)
    return np.asarray((score >= critical) & (abs(change.after - change.before) > MARGIN))


def _totals(series: PeriodSeries, usable: Bools | bool = True) -> Floats:
    """The sums of the usable periods before each period, and then of all."""
    totals = np.zeros((len(series.sums) + 1, series.sums.shape[1]))
    totals[1:] = (series.sums.T * usable).T.cumsum(axis=0)
    return totals


def _against(series: PeriodSeries, before: Floats) -> PeriodContrast:
    """Starts × looks: the periods from each start to each look, against `before`, which has a row for each start."""
    totals, looks = _totals(series), np.arange(len(series.sums))
    since = np.where((looks[:, None] <= looks)[..., None], totals[1:] - totals[:-1, None], 0)
    return series.compare(before[:, None], since, looks)


def _every_start(series: PeriodSeries, usable: Bools) -> PeriodContrast:
    return _against(series, _totals(series, usable)[:-1])


def _recovery(
    series: PeriodSeries, direction: int, start: int, rang: int, usable: Bools, at_shift: Bools, scores: Floats
) -> tuple[int, int]:
    """Return an episode's `stopped` and `end`. `scores` is starts × looks: the evidence for the change.

    The figure is back once the latest periods differ from the changed ones, and no longer from the baseline.
    """
    periods, totals = np.arange(len(series.sums)), _totals(series)
    changed = np.where((periods > start)[:, None], totals[:-1] - totals[start], 0)
    returned = _against(series, changed)
    excess = -direction * returned.z - np.where(at_shift, _RECOVERY_AT_SHIFT, _RECOVERY)
    end = excess.argmax(axis=0)
    latest = series.compare(_totals(series, usable)[start], totals[1:] - totals[end], periods)
    left, regained = direction * (latest.after - latest.before), abs(returned.after - returned.before)[end, periods]
    close = (left <= _MOST_LEFT * (left + regained)) & ~_passes(latest, direction, _RECOVERY)
    back = (excess.max(axis=0) >= 0) & close
    stops = (back | (scores.max(axis=0) < _FADED)) & (periods > rang)
    if not stops.any():
        return len(periods), len(periods)
    stopped = int(stops.argmax())
    return stopped, int(end[stopped]) if back[stopped] else start
