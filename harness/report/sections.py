"""The page's sections in their order, and the topics that write each."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from harness.report.context import ReportContext
from harness.report.subsection import Subsection
from harness.report.topics import automatic, bias, correction, history, leaderboards, pools, raters, review, slices
from harness.report.topics.agreement import labels, lean, levels, scores
from harness.report.topics.groups import answer as groups
from harness.report.topics.periods import alarms
from harness.report.topics.replies import losses, parsing
from harness.report.topics.stability import advice, drivers, factors, flips, opinions, probes
from harness.report.topics.trust import choice, cost, errors, standing, without_labels


class ReportSection(NamedTuple):
    """A section of the page, and the topics that write its subsections."""

    title: str
    topics: list[Callable[[ReportContext], Iterable[Subsection]]]


SECTIONS = [
    ReportSection("Versions", [history.subsections]),
    ReportSection("Over time", [alarms.subsections]),
    ReportSection("Groups", [groups.subsections]),
    ReportSection("True score", [correction.subsections]),
    ReportSection("Further steps", [advice.subsections]),
    ReportSection(
        "Trust",
        [
            choice.subsections,
            standing.subsections,
            without_labels.subsections,
            choice.baselines,
            cost.subsections,
            levels.subsections,
        ],
    ),
    ReportSection("Lean", [lean.subsections, lean.splits]),
    ReportSection("Causes", [drivers.subsections, flips.subsections, factors.subsections, probes.subsections]),
    ReportSection("Labels", [labels.subsections, errors.subsections, scores.subsections]),
    ReportSection("Habits", [bias.subsections, opinions.subsections]),
    ReportSection("Pools", [pools.subsections]),
    ReportSection("Leaderboards", [leaderboards.subsections]),
    ReportSection("Raters", [pools.within, raters.subsections, slices.subsections]),
    ReportSection("Automatic decisions", [automatic.subsections]),
    ReportSection("Review", [review.subsections]),
    ReportSection("Replies", [losses.subsections, parsing.subsections]),
]
NEED_NO_LABELS = {
    alarms.subsections,
    groups.subsections,
    correction.subsections,
    advice.subsections,
    without_labels.subsections,
    automatic.subsections,
    drivers.subsections,
    flips.subsections,
    factors.subsections,
    probes.subsections,
    losses.subsections,
    parsing.subsections,
}
"""The topics that a run with no ratings has."""
