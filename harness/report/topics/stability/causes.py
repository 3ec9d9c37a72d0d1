"""Each thing that was changed, and whether it moves more of a judge's answers than a plain rerun does."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from harness.analyses.claim_rules import FACTOR, FORMAT, ORDER, PROBE, VERDICT_MARGIN, ClaimRule
from harness.analyses.keys import Pair
from harness.analyses.rows import Row
from harness.analyses.stability.factors import FACTOR_CHANGE
from harness.analyses.stability.order import ORDER_CHANGE
from harness.analyses.stability.probes import PROBE_CHANGE
from harness.analyses.stability.repeats import FORMAT_CHANGE
from harness.memo import memoised
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Line
from harness.report.claims import Claim, Decision, decide
from harness.report.context import ReportContext
from harness.report.provenance import temperature
from harness.report.subsection import marks
from harness.report.units import PERCENT
from harness.report.wording import condition_name, count, joined

_NEARLY_ALL = 0.95
"""The share of items that recorded repeats must cover to be set against a change on all items.

Repeats on fewer may be on the hard ones, so their noise is only quoted.
"""


class Cause(NamedTuple):
    """One thing that was varied, such as the order or a format, with the test of whether it changes verdicts."""

    name: str
    """Its name in a sentence, such as "the order"."""
    decision: Decision
    moved: Row
    rerun: Row | None
    """The share of the same calls that a plain rerun changes, if that was measured."""
    noise: str
    """What is known of rerun noise, in a sentence."""

    @property
    def excess(self) -> float:
        return self.moved.estimate - (self.rerun.estimate if self.rerun else 0)

    @property
    def beyond(self) -> str:
        return " beyond what a rerun does" if self.rerun and self.rerun.estimate else ""

    def claim(self, question: str, found: str, absent: str, *details: str, **rest: Any) -> Claim:
        share = f"It changes {PERCENT.figure(self.moved, 'of them')}."
        figure = f"The 95% interval is {PERCENT.interval(self.moved)}." if self.decision.found else share
        claim = self.decision.claim(question, found, absent, figure=joined(figure, self.noise, *details), **rest)
        return claim.resting_on(self.moved, self.rerun)


@memoised
def causes(context: ReportContext, judge: str) -> dict[ClaimRule, list[Cause]]:
    """Test everything that was varied for this judge, and return the causes by claim rule."""
    key = context.headline(judge)
    rows = _measured(context, judge)
    names: dict[ClaimRule, Callable[[Row], str]] = {
        ORDER: lambda _: "the order",
        FORMAT: lambda row: condition_name(context, judge, other_format(context, row)),
        FACTOR: lambda row: f"the {row.subject}",
        PROBE: lambda row: f"the “{row.probe}” probe",
    }
    rows[ORDER] = [row for row in rows[ORDER] if row.condition == key["condition"]]
    rows[FORMAT] = [row for row in rows[FORMAT] if key["condition"] in Pair(*row.condition)]
    comparisons = {kind: len(some) * len(context.real_judges) for kind, some in rows.items()}
    return {
        kind: [_cause(context, kind, names[kind](row), row, comparisons[kind]) for row in some]
        for kind, some in rows.items()
    }


def other_format(context: ReportContext, row: Row) -> str:
    """Of the two formats that the row compares, return the one that is not the judge's headline format."""
    first, second = Pair(*row.condition)
    return second if first == context.results.primary[str(row.judge)] else first


def _measured(context: ReportContext, judge: str) -> dict[ClaimRule, list[Row]]:
    return {
        ORDER: context.index.all(ORDER_CHANGE, judge=judge),
        FORMAT: context.index.all(FORMAT_CHANGE, judge=judge),
        FACTOR: context.index.all(FACTOR_CHANGE, judge=judge),
        PROBE: [row for row in context.index.all(PROBE_CHANGE, judge=judge) if row.probe and not row.probe.version],
    }


def _cause(context: ReportContext, kind: ClaimRule, name: str, moved: Row, comparisons: int) -> Cause:
    judge = str(moved.judge)
    key = {"judge": moved.judge, "condition": moved.condition, "subject": moved.subject}
    rerun, excess = (context.index.one(moved.metric, **key, variant=variant) for variant in ("rerun", "excess"))
    test = partial(decide, kind, context, side=1, comparisons=comparisons, items=_items(moved))
    live = context.records[judge].backend != "recorded"
    if rerun and excess and (excess.n >= _NEARLY_ALL * moved.n or (live and not excess.unreliable)):
        size = PERCENT(rerun.estimate) if rerun.estimate else "none"
        return Cause(name, test(excess), moved, rerun, f"{asking_again(context, judge)} {size}.")
    plain = test(moved)
    if moved.probe and moved.probe.name == "identical":
        return Cause(name, plain, moved, None, "")
    ceiling = _noise_ceiling(context, judge)
    noise = "" if ceiling <= VERDICT_MARGIN else "Some of that may be rerun noise, which was not measured."
    if rerun and not rerun.unreliable:
        noise = f"On the {count(rerun.n, 'item' if kind is ORDER else 'call')} that have repeats, "
        noise += f"{asking_again(context, judge).lower()} {PERCENT(rerun.estimate)}."
    # The order is changed in every run, and what it changes matters to users whatever the cause.
    if plain.absent or kind is ORDER:
        return Cause(name, plain, moved, None, noise if not plain.absent else "")
    if moved.estimate > ceiling:
        return Cause(name, test(moved, against=ceiling, margin=0), moved, None, noise)
    return Cause(name, test(moved, obstacle=f"that may all be rerun noise. {how_to_repeat(context)}"), moved, None, "")


def _items(row: Row) -> int:
    """Return about how many items a figure rests on. Most of these figures count calls, two to an item."""
    return row.n if row.metric is ORDER_CHANGE else max(row.n // 2, 1)


def _noise_ceiling(context: ReportContext, judge: str) -> float:
    """Return an upper bound on rerun noise, for a judge without repeats.

    Noise is a part of every change, so it is no more than the least of them.
    """
    rows = [row for some in _measured(context, judge).values() for row in some if not row.unreliable]
    least = min((row.high for row in rows if not (row.probe and row.probe.name == "identical")), default=1.0)
    return min(least, VERDICT_MARGIN) if temperature(context.records[judge]) == 0 else least


def asking_again(context: ReportContext, judge: str) -> str:
    """Return the words that introduce the share of answers that a rerun changes.

    We did not make a recorded judge's repeats, so its wording does not say that only chance differed.
    """
    return (
        "The recorded repeats differ on"
        if context.records[judge].backend == "recorded"
        else "Simply asking again changes"
    )


def how_to_repeat(context: ReportContext) -> str:
    if context.results.manifest.config.get("conditions", {}).get("repeats", 1) > 1:
        return "These calls have no usable repeats to measure it by."
    return "Set `repeats: 2` under `conditions` to measure it."


def against_rerun(cause: Cause, label: str, series: Series, group: str = "") -> Line:
    """Return a forest plot's line for a cause, with rerun noise as its upright stroke."""
    return Line(label, marks((series, cause.moved), null=cause.rerun), group or str(cause.moved.judge))
