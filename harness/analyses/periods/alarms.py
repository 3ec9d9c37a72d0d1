"""The two alarms as results: a figure for each that a gate can limit, and tables of what they found."""

import math
from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.correction.estimates import JUDGE_ALONE, ScoreEstimate
from harness.analyses.figure import Figure, Measured, Outputs, Table, Undefined
from harness.analyses.keys import Metric, Slice, TableKind
from harness.analyses.periods.findings import Finding, State
from harness.analyses.periods.monitoring import (
    NO_LABELS,
    Monitoring,
    first_current_period,
    first_graded_period,
    monitoring,
    periods_of,
    watched_verdicts,
)
from harness.analyses.periods.watched import QualityFigure, RecallFigure
from harness.analyses.study import Study
from harness.stats.arrays import MISSING, Bools, Ints
from harness.stats.statistic import SHARE

if TYPE_CHECKING:
    from harness.stats.periods.episodes import Episode
    from harness.stats.periods.monitor import Watch

QUALITY_CHANGE = Metric("quality_change", "count", value_names=("no alarm", "alarm")).means(
    "1 while the corrected score in the latest period is worse than in the baseline periods, and otherwise 0. It is "
    "undefined with too few periods or labels."
)
JUDGE_CHANGE = Metric("judge_change", "count", value_names=("no alarm", "alarm")).means(
    "1 while the judge's recall of a label in the latest period is worse than in the baseline periods, and otherwise "
    "0. It is undefined with too few periods or labels."
)
ALARM_METRICS = (QUALITY_CHANGE, JUDGE_CHANGE)
ALARMS = TableKind("alarms", "What each alarm says of the latest period: since when, and by how much.")
PERIODS = TableKind("periods", "Each period's corrected score, the judge's own figure, its recall, and the alarms.")
RECENT_PERIODS = 4
"""A quiet alarm reports the smallest change that it would have found: in the latest period, and over this many."""
_OF_THE_PAST = (State.ACCEPTED, State.RECOVERED)
_FEWEST_LABELS = 40
_FEWEST_OF_A_LABEL = 5
_NO_JUDGE = Undefined("the alarms need a judge with verdicts")
_NO_PERIODS = Undefined("there are no periods; set `by` to a column of weeks, months, dates or numbers")


def analyse(study: Study) -> Outputs:
    whole = study.population
    if periods_of(whole) is None or not watched_verdicts(whole):
        gated = {gate.metric for gate in study.settings.gates}
        lack = _NO_JUDGE if periods_of(whole) else _NO_PERIODS
        yield from (Figure(metric, lack) for metric in ALARM_METRICS if metric.name in gated)
        return
    found, periods = list[Finding](), []
    for verdicts, pool in product(watched_verdicts(whole), whole.corpus.pools):
        watched = monitoring(whole, verdicts, pool)
        for alarm in _alarms(watched):
            own = list(alarm.findings())
            yield Figure(alarm.metric, alarm.value(own), **verdicts.key, pool=pool)
            found += own
        found += _unexplained(watched)
        periods.append(_periods(watched, first_current_period(whole, pool)))
    yield Table(ALARMS, pd.DataFrame(found, dtype=object))
    yield Table(PERIODS, pd.concat(periods, ignore_index=True))


class _Alarm(NamedTuple):
    """One alarm of one judge, with each figure that it watches."""

    watched: Monitoring
    metric: Metric
    figures: list[QualityFigure] | list[RecallFigure]
    watches: list["Watch"]

    def findings(self) -> Iterator[Finding]:
        """What holds in the latest period, with the clearest change first, and then the last recovery."""
        watched, found = self.watched, []
        if self.metric is QUALITY_CHANGE and watched.picked_by_label:
            yield self.blank(State.QUIET, 0)
            return
        for place, watch in enumerate(self.watches):
            if watch.ringing:
                found.append(self._change(State.WORSE if watch.worse else State.CHANGED, place, watch, watch.ringing))
        moves = [] if found else sorted(self._moves(), key=_clearest_first)
        # An earlier improvement must not hide a sign that it has ended.
        found += [one for one in moves if one.state is State.MAYBE_WORSE][:1]
        if not found:
            for place, watch in enumerate(self.watches):
                if watch.improved:
                    found.append(self._change(State.BETTER, place, watch, watch.improved))
        yield from sorted(found, key=_clearest_first) or moves[:1] or [self._quiet()]
        if any(watch.ringing for watch in self.watches):
            return
        for place, watch in enumerate(watched.of_all_periods.judge if self.metric is JUDGE_CHANGE else ()):
            if watch.ringing and watch.ringing.start <= watched.first:
                yield self._change(State.ACCEPTED, place, watch, watch.ringing)
        past = [(one.end, place, one) for place, watch in enumerate(self.watches) for one in watch.alarms]
        if past := [(end, place, one) for end, place, one in past if end > one.start]:
            _, place, episode = max(past, key=lambda one: one[:2])
            yield self._change(State.RECOVERED, place, self.watches[place], episode)

    def value(self, found: list[Finding]) -> Measured | Undefined:
        if reason := self._lack(found[0].state):
            return Undefined(reason)
        labels = int((self.watched.items.period[self.watched.items.labelled] >= self.watched.first).sum())
        return Measured(int(found[0].state is State.WORSE), labels)

    def _lack(self, state: State) -> str:
        """Why the alarm can say nothing of the latest period, or ""."""
        from harness.stats.periods.episodes import FEWEST_PERIODS

        watched = self.watched
        lacks = watched.lacks[watched.first :]
        if self.metric is QUALITY_CHANGE and watched.picked_by_label:
            return "the labelled items were picked by their label, so they do not show a period's quality"
        since = " from `baseline_from` on" if watched.first else ""
        if set(lacks) == {NO_LABELS}:
            return f"no period has labels{since}"
        if lacks[-1]:
            return "the latest period has no labels" if lacks[-1] == NO_LABELS else f"in the latest period, {lacks[-1]}"
        if (labelled := lacks.count("")) < FEWEST_PERIODS:
            return f"too few periods: it takes {FEWEST_PERIODS} with labels{since}, and there {_are(labelled)}"
        if state is State.CHANGED:
            return "quality has changed, and nothing in the config says which way is worse"
        if state is State.WORSE:
            return ""
        rows = watched.items.labelled[watched.items.period[watched.items.labelled] >= watched.first]
        if len(rows) < _FEWEST_LABELS:
            return f"too few labels: it takes {_FEWEST_LABELS} in all, and there {_are(len(rows))}"
        # A rare label that the user has not named as the failure does not silence the alarm.
        named = 1 if watched.study.settings.primary.failure else 0
        needed = self.figures if len(self.figures) == 2 else self.figures[:named]
        for figure in (one for one in needed if isinstance(one, RecallFigure)):
            if (given := int((watched.items.ratings[rows] @ figure.right.any(axis=1)).sum())) < _FEWEST_OF_A_LABEL:
                takes = f"it takes {_FEWEST_OF_A_LABEL} such items, and there {_are(given)}"
                return f"too few labels to watch {figure.words}: {takes}"
        return ""

    def blank(self, state: State, place: int) -> Finding:
        """A finding on the figure at this place in `figures`, with no numbers yet."""
        verdicts, figure = self.watched.verdicts, self.figures[place]
        key = (verdicts.judge, verdicts.condition.name, self.watched.pool)
        return Finding(*key, self.metric.name, state, figure.subject, figure.words)

    def span(self, place: int) -> tuple[float, float]:
        """The figure's lowest value, and its range."""
        figure = self.figures[place]
        low, high = figure.span if isinstance(figure, QualityFigure) else SHARE
        return low, high - low

    def _change(self, state: State, place: int, watch: "Watch", episode: "Episode") -> Finding:
        return self._between(state, place, watch, episode.baseline, episode.start, episode.end)

    def _moves(self) -> Iterator[Finding]:
        """The moves in the labels that fall short of an alarm."""
        for place, watch in enumerate(self.watches):
            if move := watch.moved:
                state = State.MAYBE_BETTER if watch.worse * move.z < 0 else State.MAYBE_WORSE
                found = self._between(state, place, watch, move.baseline, move.start, len(watch.usual))
                yield found._replace(more_labels=self._within_reach(move.more_labels, move.start))

    def _within_reach(self, labels: int, start: int) -> int:
        """So many labels, or else all that the periods from `start` still lack."""
        first = self.watched.first + start
        return min(labels, int(self.watched.groups.sizes[first:].sum() - self.watched.items.labels[first:].sum()))

    def _between(self, state: State, place: int, watch: "Watch", baseline: Bools, start: int, end: int) -> Finding:
        before, after, difference = watch.estimate(baseline, start, end)
        (least, width), skipped = self.span(place), len(self.watched.groups.names) - len(watch.usual)
        latest_level = skipped + (end if state is State.RECOVERED else start)
        return self.blank(state, place)._replace(
            after_graded_start=latest_level > first_graded_period(self.watched.rechecked),
            slice=_slice(self.watched, skipped + start),
            periods=end - start,
            baseline_periods=int(baseline.sum()),
            before=least + width * before,
            after=least + width * after,
            low=width * difference.low,
            high=width * difference.high,
            has_direction=bool(watch.worse),
            hidden=state not in _OF_THE_PAST and not self.watched.monitor.own_figure_moved(start),
        )

    def _quiet(self) -> Finding:
        watch, (least, width) = self.watches[0], self.span(0)
        size = len(watch.usual)
        recent = max(min(RECENT_PERIODS, size // 2), 1)
        baseline = watch.usual & (np.arange(size) < size - recent)
        before, after, difference = watch.estimate(baseline, size - recent, size)
        return self.blank(State.QUIET, 0)._replace(
            periods=recent,
            baseline_periods=int(baseline.sum()),
            before=least + width * before,
            after=least + width * after,
            low=width * difference.low,
            high=width * difference.high,
            detectable_latest=width * watch.detectable(size - 1),
            detectable_recently=width * watch.detectable(size - recent),
            labels_a_period=self._labels_a_period() if self.metric is JUDGE_CHANGE else 0,
        )

    def _labels_a_period(self) -> int:
        needed, watched = self.watches[0].labels_to_catch(RECENT_PERIODS), self.watched
        return needed if watched.items.labels[-RECENT_PERIODS:].mean() < needed <= watched.groups.sizes[-1] else 0


def _clearest_first(found: Finding) -> float:
    return -min(abs(found.low), abs(found.high))


def _alarms(watched: Monitoring) -> tuple[_Alarm, _Alarm]:
    return (
        _Alarm(watched, QUALITY_CHANGE, watched.figures.quality, watched.monitor.quality),
        _Alarm(watched, JUDGE_CHANGE, watched.figures.recalls, watched.monitor.judge),
    )


def _unexplained(watched: Monitoring) -> Iterator[Finding]:
    if (shift := watched.monitor.unexplained) is None:
        return
    alarm = _alarms(watched)[0]
    least, width = alarm.span(shift.figure)
    yield alarm.blank(State.UNEXPLAINED, shift.figure)._replace(
        slice=_slice(watched, watched.first + shift.start),
        periods=len(watched.groups.names) - watched.first - shift.start,
        before=least + width * shift.before,
        after=least + width * shift.after,
        labels_agree=shift.labels_agree,
        more_labels=shift.more_labels,
        more_baseline_labels=shift.more_baseline_labels,
    )


def _periods(watched: Monitoring, first_current: int) -> pd.DataFrame:
    """The rows of `PERIODS`, for the first figure that each alarm reports."""
    size, items = len(watched.groups.names), watched.items
    quality, judge = alarms = _alarms(watched)
    shown = [[one.subject for one in alarm.figures].index(next(alarm.findings()).subject) for alarm in alarms]
    scores = []
    for lack, (_, _, estimates) in zip(watched.lacks, watched.scores(watched.figures.quality[shown[0]]), strict=True):
        corrected, own = estimates[""], estimates[JUDGE_ALONE]
        values = [math.nan] * 3
        if isinstance(corrected, ScoreEstimate) and not (lack or watched.picked_by_label):
            values = [corrected.mean.estimate, *(corrected.mean.interval() or values[1:])]
        scores.append([*values, own.mean.estimate if isinstance(own, ScoreEstimate) else math.nan])
    table = pd.DataFrame({**watched.verdicts.key, "pool": watched.pool}, index=range(size)).assign(
        slice=pd.Series([_slice(watched, period) for period in range(size)], dtype=object),
        items=watched.groups.sizes,
        labels=items.labels,
        unrated=_unrated(watched),
    )
    table[["corrected", "low", "high", JUDGE_ALONE]] = scores
    table["recall"] = watched.of_all_periods.judge[shown[1]].by_period()
    table[["recall_low", "recall_high"]] = watched.of_all_periods.judge[shown[1]].recall_intervals()
    table["before_baseline"] = np.arange(size) < watched.first
    table["current"] = np.arange(size) >= first_current
    table["graded"] = np.arange(size) >= first_graded_period(watched.rechecked)
    for alarm in (quality, judge):
        rang: Bools = np.any([watch.rang for watch in alarm.watches], axis=0)
        if alarm is quality and watched.picked_by_label:
            rang = np.zeros_like(rang)
        table[f"{alarm.metric}_rang"] = np.append(np.zeros(watched.first, dtype=bool), rang)
    return table


def _unrated(watched: Monitoring) -> Ints:
    """For each period, how many items a labelling sheet can still draw."""
    corpus, period = watched.study.corpus, watched.groups.of_item
    inapplicable = [item for one in corpus.metadata.rounds for item in one.not_applicable]
    left = ~corpus.rated & ~corpus.items["item"].isin(inapplicable).to_numpy() & (period != MISSING)
    return np.bincount(period[left], minlength=len(watched.groups.names))


def _slice(watched: Monitoring, period: int) -> Slice:
    return Slice([(watched.groups.column, watched.groups.names[period])])


def _are(number: int) -> str:
    return "is 1" if number == 1 else f"are {number or 'none'}"
