"""The two alarms, for a change in quality and for a change in the judge, with what each could have missed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.periods.episodes import FEWEST_PERIODS, MARGIN, CriticalValues, Episode, episodes, latest_shifts
from harness.stats.periods.series import CorrectedMean, PeriodItems, Recall
from harness.stats.sample_size import POWER
from harness.stats.statistic import SHARE, Z_95, Interval, wilson_interval

_TESTS_A_YEAR = 250
_TESTS_AT_A_SHIFT = 25
"""The tests of 52 looks overlap, and ring falsely about as often as this many independent ones: with every start, and
with one. Both were set by simulation, in benchmarks/alarms.py."""
_FOR_WORSE = 0.8
"""The part of an alarm's false-alarm rate that goes to changes for the worse."""
_MOVED = 2.33
"""The normal score at which a move in the judge's own figure is mentioned. That rings no alarm."""
_LARGE_FALL = 0.25
_FEWEST_MORE_LABELS = 20
_Z_POWER = float(special.ndtri(POWER))


class Estimate(NamedTuple):
    """A figure in the baseline and since, with the 95% interval of the difference."""

    before: float
    after: float
    difference: Interval


class OwnShift(NamedTuple):
    """A move in the judge's own figure that neither alarm accounts for yet."""

    figure: int
    """Which figure of quality it is, by its place in the `Monitor`'s `credits`."""
    start: int
    before: float
    after: float
    labels_agree: bool
    """Whether the corrected figure moved the same way, by a single test at 5%. Quality is then the likely cause."""
    more_labels: int
    more_baseline_labels: int
    """How many more labels, since the start and from before it, would show whether quality moved with it."""


@dataclass(frozen=True)
class Watch:
    """One series, and the changes that were found in it."""

    series: CorrectedMean | Recall
    worse: int
    """The direction of a change for the worse: 1, −1, or 0 where neither is known to be."""
    level: float
    """The share of years in which it may ring falsely."""
    shifts: Ints

    @cached_property
    def critical(self) -> CriticalValues:
        level = self.level * (_FOR_WORSE if self.worse else 0.5)
        return CriticalValues(_critical(level / _TESTS_A_YEAR), _critical(level / _TESTS_AT_A_SHIFT))

    @cached_property
    def alarms(self) -> list[Episode]:
        """The changes for the worse or, where there is no such direction, in either."""
        return episodes(self.series, self.worse, self.critical, self.shifts, np.ones(len(self.shifts), dtype=bool))

    @cached_property
    def improvements(self) -> list[Episode]:
        """The changes for the better since the last alarm. A recovery is none."""
        if not self.worse:
            return []
        strict = _critical(self.level * (1 - _FOR_WORSE) / _TESTS_A_YEAR)
        return episodes(self.series, -self.worse, CriticalValues(strict, strict), self.shifts, self.usual)

    @cached_property
    def usual(self) -> Bools:
        """The periods that are in no alarm's episode."""
        usual = np.ones(len(self.shifts), dtype=bool)
        for episode in self.alarms:
            usual[episode.start : episode.end] = False
        return usual

    @property
    def ringing(self) -> Episode | None:
        return self._lasting(self.alarms)

    @property
    def improved(self) -> Episode | None:
        return self._lasting(self.improvements)

    def _lasting(self, found: list[Episode]) -> Episode | None:
        return found[-1] if found and found[-1].stopped == len(self.shifts) else None

    @property
    def rang(self) -> Bools:
        """For each period, whether the alarm rang at the look that followed it."""
        rang = np.zeros(len(self.shifts), dtype=bool)
        for episode in self.alarms:
            rang[episode.rang : episode.stopped] = True
        return rang

    def by_period(self) -> Floats:
        """The figure in each period by itself, or NaN where it has no labels."""
        sums = self.series.sums
        return np.where(sums[:, 0] > 0, self.series.compare(sums, sums, np.arange(len(sums))).after, np.nan)

    def estimate(self, baseline: Bools, start: int, end: int) -> Estimate:
        """The figure in the `baseline` periods, and in those from `start` until before `end`."""
        before, after, look = self._sums(baseline, start, end)
        if min(before[0], after[0]) <= 0:
            return Estimate(math.nan, math.nan, Interval(math.nan, math.nan))
        first, second, _ = (float(one.item()) for one in self.series.compare(before, after, look))
        if isinstance(self.series, CorrectedMean):
            *_, of_labels, of_periods = self.series.estimates(before, after, look)
            below = above = Z_95 * math.sqrt((of_labels + of_periods).item())
        else:
            # Newcombe's interval, from Wilson's for each recall.
            old, new = (
                wilson_interval(min(recall, 1), SHARE, max(sums[0], 1e-9), Z_95)
                for recall, sums in ((first, before), (second, after))
            )
            below, above = (
                math.hypot(second - new.low, old.high - first),
                math.hypot(new.high - second, first - old.low),
            )
        return Estimate(first, second, Interval(max(second - first - below, -1), min(second - first + above, 1)))

    def detectable(self, start: int) -> float:
        """The smallest change for the worse since `start` that would ring by now with the usual power.

        It is infinite where not even the largest possible one would.
        """
        before, after, look = self._sums(self.usual & (np.arange(len(self.usual)) < start), start)
        needed, sizes = self.critical.anywhere + _Z_POWER, np.linspace(MARGIN, 1, 99)
        if min(before[0], after[0]) <= 0:
            return math.inf
        if isinstance(self.series, CorrectedMean):
            mean, _, *variances = (float(one.item()) for one in self.series.estimates(before, after, look))
            room = {1: 1 - mean, -1: mean, 0: max(mean, 1 - mean)}[self.worse]
            # The judge misses some of the items that change, which adds errors that no label has shown yet.
            missed = sizes * (1 - sizes) * max(1 - self.series.response[-1], 0) / after[0]
            enough = (sizes >= needed * np.sqrt(sum(variances) + missed)) & (sizes <= room)
        else:
            (old_size, old_hits), (size, _) = Recall.strata(before), Recall.strata(after)
            hits = size * (old_hits / np.maximum(old_size, 1e-12) - sizes[:, None]).clip(0)
            fallen = np.column_stack([np.tile(after[: 1 + len(size)], (len(sizes), 1)), hits])
            enough = -self.series.compare(before, fallen, look).z >= needed
        return float(sizes[enough.argmax()]) if enough.any() else math.inf

    def _sums(self, baseline: Bools, start: int, end: int | None = None) -> tuple[Floats, Floats, Ints]:
        sums = self.series.sums
        return sums[baseline].sum(axis=0), sums[start:end].sum(axis=0), np.array([len(sums) - 1])


class Monitor:
    """The alarms on one judge's verdicts and one pool's labels.

    `credits` are the figures of quality, as what each label earns between 0 and 1, and `worse` is their direction.
    `recalls` has the `right` verdicts of each `Recall`. `level` is the share of years in which either alarm may ring
    falsely, over 52 looks.
    """

    def __init__(
        self, items: PeriodItems, credits: Sequence[Floats], worse: int, recalls: Sequence[Bools], level: float
    ) -> None:
        self._means = [CorrectedMean(items, credit) for credit in credits]
        of_quality, of_recall = level / len(credits), level / len(recalls)
        shifts = [latest_shifts(mean.own, _critical(of_quality / 2 / _TESTS_A_YEAR)) for mean in self._means]
        self.quality = [Watch(mean, worse, of_quality, own) for mean, own in zip(self._means, shifts, strict=True)]
        self.judge = [Watch(Recall(items, right), -1, of_recall, np.max(shifts, axis=0)) for right in recalls]

    @cached_property
    def unexplained(self) -> OwnShift | None:
        """The latest move in the judge's own figure, if no change that an alarm has found since accounts for it."""
        periods = np.arange(len(self.judge[0].usual))
        if len(periods) < FEWEST_PERIODS:
            return None
        lasting = [one for watch in (*self.quality, *self.judge) for one in (watch.ringing, watch.improved) if one]
        explained_until = max((episode.rang for episode in lasting), default=MISSING)
        current = periods >= max((episode.start for episode in lasting), default=0)
        for place, (mean, watch) in enumerate(zip(self._means, self.quality, strict=True)):
            # A shift is compared with the level before the first one, so a move back needs no explanation. The latest
            # period is tried by itself too, since one period seldom passes the stricter test for a shift.
            starts = [int(start) for start in (*np.unique(watch.shifts), periods[-1]) if start > explained_until]
            for start in starts[-2:]:
                if shift := _own_shift(place, mean, current & (periods < starts[0]), start):
                    return shift
        return None

    @property
    def judge_in_doubt(self) -> bool:
        """Whether the judge's own figure has moved, and the labels since cannot rule out a large fall in a recall."""
        if (shift := self.unexplained) is None:
            return False
        periods = len(self.judge[0].usual)
        changes = (watch.estimate(np.arange(periods) < shift.start, shift.start, periods) for watch in self.judge)
        return not all(change.difference.low > -_LARGE_FALL for change in changes)


def _own_shift(place: int, mean: CorrectedMean, baseline: Bools, start: int) -> OwnShift | None:
    own, look = mean.own, np.array([len(baseline) - 1])
    change = own.compare(own.sums[baseline].sum(axis=0), own.sums[start:].sum(axis=0), look)
    first, second, z = (float(one.item()) for one in change)
    if abs(z) < _MOVED or abs(second - first) <= MARGIN:
        return None
    before, after = mean.sums[baseline].sum(axis=0), mean.sums[start:].sum(axis=0)
    of_labels, of_periods = (float(one.item()) for one in mean.estimates(before, after, look)[2:])
    old, new = float(before[0]), float(after[0])
    per_label = of_labels / sum(1 / labels for labels in (old, new) if labels) if old + new else 0.25
    # The variance at which a change of quality that accounts for all of the shift would show with the usual power.
    target = ((second - first) / mean.response[-1] / (_MOVED + _Z_POWER)) ** 2
    each = 2 * per_label / max(target - of_periods, target / 4)
    since = 1 / (2 / each - 1 / old) if old >= each else each
    # Labels that should have been enough, and were not, are unlikely to be outweighed by a few more.
    more = max(since - new, new / 2, _FEWEST_MORE_LABELS), max(each - old, 0)
    labels_agree = bool(np.sign(z) * mean.compare(before, after, look).z.item() >= Z_95)
    return OwnShift(place, start, first, second, labels_agree, *(10 * math.ceil(labels / 10) for labels in more))


def _critical(level: float) -> float:
    return float(-special.ndtri(level))
