"""The two alarms, for a change in quality and for a change in the judge, with what each could have missed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.periods import LARGE_FALL
from harness.stats.periods.episodes import FEWEST_PERIODS, MARGIN, CriticalValues, Episode, episodes, latest_shifts
from harness.stats.periods.series import RECALL_CORRELATION, CorrectedMean, PeriodItems, Recall, within
from harness.stats.sample_size import POWER
from harness.stats.statistic import SHARE, Z_95, Interval, wilson_interval

_TESTS_A_YEAR = 250
_TESTS_AT_A_SHIFT = 25
"""The tests of 52 looks overlap, and ring falsely about as often as this many independent ones: with every start, and
with one. Both were set by simulation, in benchmarks/alarms.py."""
_TESTS_OF_QUALITY = 2500
"""The same for quality, with every start. It is larger since the variation between periods is estimated, and an
estimate that is too low by chance stays so for many looks."""
_TESTS_OF_A_SHIFT = 1500
"""The same for a shift in the judge's own figure."""
_FOR_WORSE = 0.8
"""The part of an alarm's false-alarm rate that goes to changes for the worse."""
_MOVED = 2.33
"""The normal score at which a move in the judge's own figure is mentioned. That rings no alarm."""
_TESTS_OF_A_MOVE = 7
"""A move in the labels is mentioned at an alarm's level divided by this. That rings no alarm either."""
_RECENT_STARTS = 8
"""How many of the latest periods are tried as the start of such a move."""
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


class LabelShift(NamedTuple):
    """A move in a watched figure, by the labels, that is too small or too new to ring its alarm."""

    start: int
    baseline: Bools
    z: float
    """Its normal score, positive for a rise."""
    more_labels: int
    """How many more labels since the start would ring the alarm, if the move is as large as it seems."""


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
        return CriticalValues(_critical(level / self._tests), _critical(level / _TESTS_AT_A_SHIFT))

    @property
    def _tests(self) -> int:
        return _TESTS_OF_QUALITY if isinstance(self.series, CorrectedMean) else _TESTS_A_YEAR

    @property
    def alarms(self) -> list[Episode]:
        """The changes for the worse or, where there is no such direction, in either."""
        return self._replayed[0]

    @cached_property
    def _replayed(self) -> tuple[list[Episode], int]:
        """The alarms, and the period from which their baseline runs after the last improvement.

        An improvement that lasts starts a new baseline. Otherwise the periods before it would hide a later fall back.
        """
        periods, found, first = np.arange(len(self.shifts)), list[Episode](), 0
        while True:
            usable = _outside(found, periods >= first)
            later = episodes(self.series, self.worse, self.critical, self.shifts, usable)
            gains = [one for one in self._gains(usable) if _length(one) >= FEWEST_PERIODS]
            if gains and gains[0].start > first and (not later or gains[0].rang < later[0].rang):
                first = gains[0].start
            elif lasting := [place for place, one in enumerate(later[:-1]) if one.end > one.start]:
                found += later[: lasting[0] + 1]
            elif later and later[-1].start < later[-1].end < len(periods):
                found += later
            else:
                return found + later, first

    def _gains(self, usable: Bools) -> list[Episode]:
        if not self.worse:
            return []
        strict = _critical(self.level * (1 - _FOR_WORSE) / self._tests)
        return episodes(self.series, -self.worse, CriticalValues(strict, strict), self.shifts, usable)

    @cached_property
    def improvements(self) -> list[Episode]:
        """The changes for the better since the last alarm. A recovery is none."""
        return self._gains(self.usual)

    @cached_property
    def usual(self) -> Bools:
        """The periods that are in the last alarm's baseline or follow its episode. Without an alarm, all."""
        periods = np.arange(len(self.shifts))
        return self.alarms[-1].baseline | (periods >= self.alarms[-1].end) if self.alarms else periods >= 0

    @property
    def new_levels(self) -> list[int]:
        """The periods in which the figure came back after a change, or took a level that it still has."""
        last = (one for one in (*self.alarms, *self.improvements) if one.end > one.start)
        return [self._replayed[1], *(one.start if one.stopped == len(self.shifts) else one.end for one in last)]

    @property
    def steady_from(self) -> int:
        """The first period since which the figure has kept its latest level."""
        return max(self.new_levels)

    def steady_before(self, start: int) -> Bools:
        """The periods before `start` that are in no alarm's episode, and follow the last improvement before it."""
        periods, first = np.arange(len(self.shifts)), self._replayed[1]
        return self.usual & (periods < start) & (periods >= (first if first < start else 0))

    @cached_property
    def moved(self) -> LabelShift | None:
        """The clearest recent move in either direction, if it seldom comes by chance and no alarm reports it."""
        periods, found = np.arange(len(self.shifts)), []
        if self.ringing or len(periods) < FEWEST_PERIODS:
            return None
        for start in periods[self.steady_from + 1 :][-_RECENT_STARTS:].tolist():
            baseline = self.steady_before(start)
            first, second, z = (float(one.item()) for one in self.series.compare(*self._sums(baseline, start)))
            if abs(z) >= _critical(self.level / _TESTS_OF_A_MOVE) and abs(second - first) > MARGIN:
                labels = float(self.series.labels[start:].sum())
                more = max(labels * (((self.critical.anywhere + _Z_POWER) / z) ** 2 - 1), _FEWEST_MORE_LABELS)
                found.append(LabelShift(start, baseline, z, _in_tens(more)))
        return max(found, key=lambda one: abs(one.z), default=None)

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

    def recall_intervals(self) -> list[Interval]:
        """Wilson's 95% interval around each of a recall's values in `by_period`."""
        sizes = _as_counted(Recall.strata(self.series.sums)[0]).sum(axis=1)
        return [
            wilson_interval(min(recall, 1), SHARE, size, Z_95) if size > 0 else Interval(math.nan, math.nan)
            for recall, size in zip(self.by_period().tolist(), sizes.tolist(), strict=True)
        ]

    def labels_to_catch(self, periods: int) -> int:
        """The labels a period with which a `LARGE_FALL` in a recall would ring within so many, with the usual power.

        The baseline is taken to be twice that long. It is 0 where no number would do.
        """
        sums, labels = self.series.sums[self.usual], self.series.labels[self.usual].sum()
        sizes, hits = Recall.strata(sums)
        if not sizes.sum():
            return 0
        recall, tried = hits.sum(axis=0) / np.maximum(sizes.sum(axis=0), 1e-12), np.arange(10, 1001, 10)
        each = tried[:, None] * _as_counted(sizes).sum(axis=0) / labels
        each /= 1 + RECALL_CORRELATION * each
        before, after = (
            length * np.column_stack([each.sum(axis=1), each, each * rate])
            for length, rate in ((2 * periods, recall), (periods, (recall - LARGE_FALL).clip(0)))
        )
        enough = -self.series.compare(before, after, np.array([0])).z >= self.critical.anywhere + _Z_POWER
        return int(tried[enough.argmax()]) if enough.any() else 0

    def estimate(self, baseline: Bools, start: int, end: int) -> Estimate:
        """The figure in the `baseline` periods, and in those from `start` until before `end`."""
        before, after, look = self._sums(baseline, start, end)
        if min(before[0], after[0]) <= 0:
            return Estimate(math.nan, math.nan, Interval(math.nan, math.nan))
        first, second, _ = (float(one.item()) for one in self.series.compare(before, after, look))
        if isinstance(self.series, CorrectedMean):
            *_, of_labels, of_periods, degrees_of_freedom = self.series.estimates(before, after, look)
            below = above = float((special.stdtrit(degrees_of_freedom, 0.975) * np.sqrt(of_labels + of_periods)).item())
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
            mean, _, *variances, _ = (float(one.item()) for one in self.series.estimates(before, after, look))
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
        self._critical_shift = _critical(of_quality / 2 / _TESTS_OF_A_SHIFT)
        shifts = [latest_shifts(mean.own, self._critical_shift) for mean in self._means]
        self.quality = [Watch(mean, worse, of_quality, own) for mean, own in zip(self._means, shifts, strict=True)]
        self.judge = [Watch(Recall(items, right), -1, of_recall, np.max(shifts, axis=0)) for right in recalls]

    @cached_property
    def _ended(self) -> list[Episode]:
        """The changes after which the figure came back. They explain the judge's own figure in their periods."""
        found = (one for watch in (*self.quality, *self.judge) for one in (*watch.alarms, *watch.improvements))
        return [one for one in found if one.start < one.end < len(one.baseline)]

    @cached_property
    def _kept(self) -> Bools:
        """The periods outside those changes, on which a move in the judge's own figure may rest."""
        return _outside(self._ended, np.ones(len(self.judge[0].usual), dtype=bool))

    def _shifts(self, mean: CorrectedMean, watch: Watch) -> list[int]:
        """The kept periods in which the judge's own figure shifted.

        With none since the last change ended, its end is one too, since the figure may have come only part way back.
        """
        shifts = latest_shifts(within(mean.own, self._kept), self._critical_shift) if self._ended else watch.shifts
        last = max((one.end for one in self._ended), default=MISSING)
        found = np.unique(np.append(shifts, max(last, shifts.max())))
        return [int(start + self._kept[start:].argmax()) for start in found if start != MISSING]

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
            starts = [start for start in (*self._shifts(mean, watch), len(periods) - 1) if start > explained_until]
            for start in starts[-2:]:
                if shift := _own_shift(place, mean, current & (periods < starts[0]), start, self._kept):
                    return shift
        return None

    @property
    def judge_in_doubt(self) -> bool:
        """Whether the judge's own figure has moved or a recall seems to have fallen, and the fall may be large."""
        periods = len(self.judge[0].usual)
        falls = ((watch, watch.moved) for watch in self.judge if watch.moved and watch.moved.z < 0)
        changes = [watch.estimate(fall.baseline, fall.start, periods) for watch, fall in falls]
        if shift := self.unexplained:
            watches = (replace(watch, series=within(watch.series, self._kept)) for watch in self.judge)
            changes += [watch.estimate(np.arange(periods) < shift.start, shift.start, periods) for watch in watches]
        return not all(change.difference.low > -LARGE_FALL for change in changes)

    @property
    def judge_steady_from(self) -> int:
        """The first period after the judge's last recovery or improvement, or 0 with none or while its alarm rings."""
        return 0 if any(watch.ringing for watch in self.judge) else max(watch.steady_from for watch in self.judge)

    @property
    def judge_baseline(self) -> int:
        """The first period after the last recovery or improvement that has lasted long enough to start a baseline.

        An improvement tends to be found on lucky labels, so its time is counted from after the look that found it.
        """
        latest = len(self.judge[0].usual) - FEWEST_PERIODS
        untested = (one.start - 1 for watch in self.judge if (one := watch.improved) and one.rang >= latest)
        latest = min(latest, self.judge_steady_from, *untested)
        return max((start for watch in self.judge for start in watch.new_levels if start <= latest), default=0)

    def own_figure_moved(self, start: int) -> bool:
        """Whether the judge's own figure since `start` differs from that before, by a single test at 5%."""
        look = np.array([len(self.judge[0].usual) - 1])
        pairs = zip(self._means, self.quality, strict=True)
        owns = ((within(mean.own, self._kept), watch.steady_before(start)) for mean, watch in pairs)
        changes = (own.compare(own.sums[base].sum(axis=0), own.sums[start:].sum(axis=0), look) for own, base in owns)
        return any(abs(change.z.item()) >= Z_95 for change in changes)

    @property
    def steady_from(self) -> int:
        """The first period after the last change in quality, or after a move in the judge's figure that may be one."""
        return max((self.unexplained.start if self.unexplained else 0, *(one.steady_from for one in self.quality)))


def _own_shift(place: int, mean: CorrectedMean, baseline: Bools, start: int, kept: Bools) -> OwnShift | None:
    mean, own, look = within(mean, kept), within(mean.own, kept), np.array([len(baseline) - 1])
    change = own.compare(own.sums[baseline].sum(axis=0), own.sums[start:].sum(axis=0), look)
    first, second, z = (float(one.item()) for one in change)
    if abs(z) < _MOVED or abs(second - first) <= MARGIN:
        return None
    before, after = mean.sums[baseline].sum(axis=0), mean.sums[start:].sum(axis=0)
    of_labels, of_periods = (float(one.item()) for one in mean.estimates(before, after, look)[2:4])
    old, new = float(before[0]), float(after[0])
    per_label = of_labels / sum(1 / labels for labels in (old, new) if labels) if old + new else 0.25
    if new < _FEWEST_MORE_LABELS:
        # If it is the judge that changed, it errs on that many more items, which so few labels cannot show yet.
        per_label += abs(second - first) * (1 - abs(second - first))
    # The variance at which a change of quality that accounts for all of the shift would show with the usual power.
    target = ((second - first) / mean.response[-1] / (_MOVED + _Z_POWER)) ** 2
    each = 2 * per_label / max(target - of_periods, target / 4)
    since = 1 / (2 / each - 1 / old) if old >= each else each
    # Labels that should have been enough, and were not, are unlikely to be outweighed by a few more.
    more = max(since - new, new / 2, _FEWEST_MORE_LABELS), max(each - old, 0)
    labels_agree = bool(np.sign(z) * mean.compare(before, after, look).z.item() >= Z_95)
    return OwnShift(place, start, first, second, labels_agree, *map(_in_tens, more))


def _outside(found: Sequence[Episode], periods: Bools) -> Bools:
    """Those of the `periods` that are in none of these episodes."""
    kept = periods.copy()
    for episode in found:
        kept[episode.start : episode.end] = False
    return kept


def _length(episode: Episode) -> int:
    """For how many periods a change held: until the figure was back, or else until its alarm faded."""
    return (episode.end if episode.end > episode.start else episode.stopped) - episode.start


def _as_counted(sizes: Floats) -> Floats:
    """Undo the reduction of a `Recall`'s counts for the variation between periods."""
    return sizes / (1 - RECALL_CORRELATION * sizes)


def _in_tens(labels: float) -> int:
    return 10 * math.ceil(labels / 10)


def _critical(level: float) -> float:
    return float(-special.ndtri(level))
