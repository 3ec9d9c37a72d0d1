"""The names of the periods, and which of them the true score covers."""

from typing import NamedTuple

import pandas as pd

from harness.analyses.keys import CURRENT, WHOLE, Name, Slice
from harness.analyses.periods.alarms import ALARMS, JUDGE_CHANGE, PERIODS
from harness.analyses.periods.findings import State, findings
from harness.report.context import ReportContext


class Span(NamedTuple):
    """The items that a pool's true score speaks of."""

    slice: Slice = WHOLE
    words: str = ""
    """Such as "from 2026-W09 to 2026-W11". It is empty without periods."""


def period_names(periods: pd.DataFrame) -> dict[Slice, str]:
    """Name each row of the table `periods`. A redacted name is replaced by its place in time."""
    names = {part: str(part[0][1]) for part in periods["slice"]}
    return {
        part: f"period {place}" if name.startswith("#") else name for place, (part, name) in enumerate(names.items(), 1)
    }


def period_in_words(periods: pd.DataFrame, period: Slice) -> str:
    """A period's name, after that of its column if it is a bare number."""
    name = period_names(periods)[period]
    return f"{period[0][0]} {name}" if name.lstrip("-").replace(".", "").isdigit() else name


def current_span(context: ReportContext, pool: Name) -> Span:
    """The periods since the baseline or the last change in quality."""
    periods = context.index.table(PERIODS, pool=pool)
    if not len(periods):
        return Span()
    first, last = (period_in_words(periods, periods["slice"][periods["current"]].iloc[end]) for end in (0, -1))
    words = f"in {last}" if first == last else f"from {first} to {last}"
    return Span(WHOLE if periods["current"].all() else CURRENT, words)


def current_labels_rechecked(context: ReportContext, pool: str) -> bool:
    """Whether a re-check reached the periods that the pool's true score covers."""
    if (second_phase := context.results.selections[pool].second_phase) is None:
        return False
    periods = context.index.table(PERIODS, pool=pool)
    return not len(periods) or bool(periods.drop_duplicates("slice")["current"].iloc[second_phase.last_period])


def graded_from(context: ReportContext) -> str:
    """The first period on which the judges are measured, or "" if they are measured on all."""
    periods = context.index.table(PERIODS)
    if not len(periods) or periods["graded"].all():
        return ""
    periods = periods.drop_duplicates("slice")
    return period_in_words(periods, periods["slice"][periods["graded"]].iloc[0])


def graded_periods_in_words(context: ReportContext) -> str:
    """A sentence on which periods a judge's figures rest on and why, or "" if they rest on all."""
    if not (first := graded_from(context)):
        return ""
    periods = context.index.table(PERIODS)
    if (periods["graded"] | periods["before_baseline"]).all():
        return f"This rests on the periods from the baseline, {first}, on."
    who = "a judge" if len(context.real_judges) > 1 else "the judge"
    return f"This rests on the periods from {first} on: a lasting change in {who} started a new baseline there."


def may_have_improved(context: ReportContext, judge: Name) -> bool:
    """Whether the labels point to an improvement in the judge within the graded periods, short of an alarm."""
    found = findings(context.index.table(ALARMS, judge=judge, pool=context.pool))
    moves = (one for one in found if one.alarm == JUDGE_CHANGE.name and one.state is State.MAYBE_BETTER)
    return any(one.after_graded_start for one in moves)


def judge_changed_in(context: ReportContext, judge: Name) -> str:
    """The period in which the judge last got worse, if it still is and the baseline comes before that. Otherwise ""."""
    periods = context.index.table(PERIODS, judge=judge, pool=context.pool).drop_duplicates("slice")
    found = findings(context.index.table(ALARMS, judge=judge, pool=context.pool))
    worse = (one for one in found if one.state is State.WORSE)
    starts = {one.slice for one in worse if one.alarm == JUDGE_CHANGE.name}
    return next((period_in_words(periods, one) for one in reversed(list(periods["slice"])) if one in starts), "")


def judge_moved(context: ReportContext, judge: Name, pool: Name) -> bool:
    """Whether the judge has got worse, or may have, so that its own figure over the periods means little."""
    found = findings(context.index.table(ALARMS, judge=judge, pool=pool))
    return any(one.alarm == JUDGE_CHANGE.name and one.state in (State.WORSE, State.MAYBE_WORSE) for one in found)
