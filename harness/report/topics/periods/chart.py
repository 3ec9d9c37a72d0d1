"""The chart of one judge over time: corrected quality, its own figure and its recall, with the alarms marked."""

import math

import pandas as pd

from harness.analyses.periods.alarms import ALARM_METRICS
from harness.analyses.periods.findings import Finding, State, in_ratings
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.style import GREEN, MUTED, PURPLE
from harness.report.charts.timeline import Level, Panel, Stretch, Timeline, Trace
from harness.report.context import ReportContext
from harness.report.topics.periods.span import period_names
from harness.report.units import NUMBER, PERCENT

GUIDE = (
    "Each period's figures rest on its own few labels, and the bars are 95% intervals. The alarms pool the periods. "
    "Where they find a change, black lines give the figure before it and since."
)
_NAMES = {
    State.WORSE: "alarm",
    State.CHANGED: "changed",
    State.BETTER: "better",
    State.MAYBE_WORSE: "unsettled",
    State.MAYBE_BETTER: "unsettled",
    State.RECOVERED: "past alarm",
}
_RANG = (State.WORSE, State.CHANGED, State.RECOVERED)


def timeline(context: ReportContext, periods: pd.DataFrame, found: list[Finding]) -> Timeline:
    """Draw one judge's rows of the table `periods`, with its findings."""
    quality, judge = ([one for one in found if one.alarm == metric.name] for metric in ALARM_METRICS)
    rated = in_ratings(quality[0], context.scale)
    unit = NUMBER if rated else PERCENT
    intervals = list(zip(periods["low"], periods["high"], strict=True))
    traces = [
        Trace(Series("corrected", GREEN), list(periods["corrected"]), intervals),
        Trace(Series("the judge alone", MUTED, "s", hollow=True), list(periods["judge_alone"]), dashed=True),
    ]
    above = Axis(f"Quality: {quality[0].figure}", unit, unit.tick, () if rated else (0,))
    below = Axis(f"The judge: {judge[0].figure}", PERCENT, PERCENT.tick, (0, 1))
    bars = list(zip(periods["recall_low"], periods["recall_high"], strict=True))
    recall = [Trace(Series("", PURPLE, "D"), list(periods["recall"]), bars)]
    return Timeline(
        list(period_names(periods).values()),
        [Panel(above, traces, 130, *_marks(periods, quality)), Panel(below, recall, 70, *_marks(periods, judge))],
    )


def _marks(periods: pd.DataFrame, found: list[Finding]) -> tuple[list[Level], list[Stretch]]:
    """The levels and the stretches of one alarm, for the figure that its panel shows."""
    lead, size, first = found[0], len(periods), int(periods["before_baseline"].sum())
    starts = {part: place for place, part in enumerate(periods["slice"])}
    stretches = [
        Stretch(starts[one.slice], starts[one.slice] + one.periods, _NAMES[one.state], one.state in _RANG)
        for one in found
        if one.state in _NAMES and one.subject == lead.subject
    ]
    start = size - lead.periods
    if lead.state is State.QUIET or not math.isfinite(lead.before):
        return [], stretches or ([Stretch(first, size, "since the baseline")] if first else [])
    # The baseline is interrupted by a past alarm, and starts anew at an improvement.
    past = [one for one in stretches if one.end < size]
    if not past and lead.state in (State.WORSE, State.MAYBE_WORSE) and not periods[f"{lead.alarm}_rang"][:start].any():
        first = start - lead.baseline_periods
    edges = [first, *(min(edge, start) for one in past for edge in one[:2]), start]
    spans = [span for span in zip(edges[::2], edges[1::2], strict=True) if span[0] < span[1]]
    labelled_until = int(periods["labels"].to_numpy().nonzero()[0][-1]) + 1
    levels = [*(Level(*span, lead.before) for span in spans), Level(start, labelled_until, lead.after)]
    return levels, [*stretches, *(Stretch(*span, "baseline") for span in spans)]
