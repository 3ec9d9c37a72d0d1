"""Which choice moves a judge's verdicts most, beyond what a rerun does?"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from harness.analyses.claim_rules import LARGEST_CAUSE, VERDICT_MARGIN
from harness.analyses.stability.drivers import DRIVERS
from harness.analyses.stability.factors import FACTOR_CHANGE
from harness.analyses.trust.grades import MOST_SWAYED
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line, Mark
from harness.report.charts.style import MUTED, PURPLE
from harness.report.claims import Claim, strongest
from harness.report.context import ReportContext
from harness.report.subsection import Subsection, interval_of
from harness.report.topics.stability.causes import Cause, causes
from harness.report.topics.stability.probes import successes
from harness.report.topics.trust.ranking import ranked
from harness.report.units import PERCENT, POINTS
from harness.report.wording import condition_name, joined, listed

_MOVED = Series("labels changed, of 100", PURPLE)
_AGREEMENT = Series("change in agreement", MUTED, "D", hollow=True)
_MOST_JUDGES = 3


def subsections(context: ReportContext) -> Iterator[Subsection]:
    """Yield the ranking of what changes the labels. A judge is drawn only if two things or more change some."""
    lines, unmeasured = [], []
    judges = [judge for judge in ranked(context) if judge in context.real_judges]
    for judge in judges[:_MOST_JUDGES]:
        rows = context.index.table(DRIVERS, judge=judge).to_dict("records")
        lesser_pairs = [row for row in rows if row["factor"][0] == "pool"][1:]
        rows = [row for row in rows if not any(row is other for other in lesser_pairs)]
        if sum(row["moved"] > 0 for row in rows) < 2:
            continue
        lines += [Line(_name(context, row), list(_marks(row)), judge) for row in rows]
        if missing := [_name(context, row) for row in rows if pd.isna(row["moved"])]:
            unmeasured.append(f"Not measured for {judge}: {listed(missing)}.")
    if lines and judges[_MOST_JUDGES:]:
        unmeasured.append("The other judges are in tables/drivers.csv.")
    yield Subsection(
        "drivers",
        "What changes the labels most?",
        Forest(lines, Axis("Percentage points", POINTS, POINTS.tick, reference=0), "a plain rerun"),
        joined(_guide(context), *unmeasured),
        claims=[claim for judge in context.real_judges for claim in _ranking(context, judge)],
        on_page="without chart",
    )


def _guide(context: ReportContext) -> str:
    if not context.has_ratings or DRIVERS.of_unrated_items() in context.index.tables:
        return "How many verdicts in a hundred each choice changes. The largest excess over a rerun comes first."
    return (
        "Every choice on one scale: how many labels in a hundred it changes, and how far it moves the agreement that "
        "you would report. The largest excess over a rerun comes first. The pool and the tie rule change the people's "
        "labels; the others change the judge's. For the pool, the upright stroke is what rater noise alone "
        "would change."
        + (" Agreement here counts exact matches alone." if context.scale.measure == "correlation" else "")
    )


def _ranking(context: ReportContext, judge: str) -> Iterator[Claim]:
    by_kind = causes(context, judge)
    tried = [cause for some in by_kind.values() for cause in some if _is_a_choice(cause)]
    if len(tried) < 2:
        return
    # A probe can change few answers, and yet work nearly every time that it could.
    attempts = (one.row for one in successes(context) if one.row.judge == judge)
    swayed = any(row.estimate >= VERDICT_MARGIN or row.high > MOST_SWAYED for row in attempts)
    if swayed and all(cause.decision.absent for cause in tried):
        return
    found = sorted((cause for cause in tried if cause.decision.found), key=lambda cause: -cause.excess)
    worst = strongest(cause.decision for cause in tried)
    first = found[0] if found else next(cause for cause in tried if cause.decision is worst)
    # Those that the largest is not clearly above share its place.
    level = [one for one in found if one.decision.row.high >= first.decision.row.low]
    names = list(dict.fromkeys(cause.name for cause in level))
    sizes = [f"{one.name} {PERCENT(one.excess)}" for one in found or [first]]
    yield first.decision._replace(kind=LARGEST_CAUSE, suggestive=False).claim(
        f"whether anything that was tried moves {judge} more than a rerun does",
        f"Of what was tried, {listed(names)} {'moves' if len(names) == 1 else 'move'} {judge} most.",
        f"Nothing that was tried changes 5% of {judge}'s answers{first.beyond}.",
        figure=f"The share of answers changed{' beyond a rerun' if first.beyond else ''}: {', '.join(sizes)}."
        if found
        else "",
        rows=[cause.moved for cause in tried],
    )


def _is_a_choice(cause: Cause) -> bool:
    """Whether a cause is ranked on its own. Most factors are parts of a format, which stands for them."""
    return cause.moved.metric is not FACTOR_CHANGE or cause.moved.subject == "placement"


def _name(context: ReportContext, row: dict[Any, Any]) -> str:
    kind, detail = row["factor"]
    if kind == "format":
        return condition_name(context, row["judge"], detail)
    return {
        "pool": f"the pool ({detail})" if len(context.pairs) > 1 else "the pool",
        "probe": f"the “{detail}” probe",
        "rerun": "the recorded repeats" if context.records[row["judge"]].backend == "recorded" else "a plain rerun",
    }.get(kind, f"the {kind}")


def _marks(row: dict[Any, Any]) -> Iterator[Mark]:
    rerun = None if pd.isna(row["excess"]) else row["moved"] - row["excess"]
    for column, series, stroke in (("moved", _MOVED, rerun), ("agreement_move", _AGREEMENT, None)):
        if pd.notna(row[column]):
            yield Mark(series, row[column], interval_of(row[f"{column}_low"], row[f"{column}_high"]), stroke)
