"""On which items does a judge hold an opinion, and does it know when it is unsure?"""

from collections.abc import Iterator
from dataclasses import replace

from harness.analyses.claim_rules import (
    CONFIDENCE_GAP,
    HARD_ITEMS,
    OPINIONS,
    UNSURE,
)
from harness.analyses.keys import Pair
from harness.analyses.stability.confidence import OVERCONFIDENCE, RELIABILITY, UNSURE_FLIPS
from harness.analyses.stability.kinds import KIND_RATER_DISAGREEMENT, KIND_SHARE
from harness.report.charts.canvas import Series, series_for
from harness.report.charts.curves import Curve, Curves
from harness.report.charts.stacks import Stack, Stacks
from harness.report.charts.style import FAINT, GOLD, GREEN, MUTED, OTHERS
from harness.report.claims import Claim, decide, describe
from harness.report.context import ReportContext
from harness.report.gauge import difference_gauge
from harness.report.subsection import Subsection, share_axis
from harness.report.units import PERCENT, SIGNED_POINTS
from harness.report.wording import listed, people, sentence

_FEWEST_CALLS = 5
_WHERE = {"stable": "it is stable", "constructed": "the framing sets it", "no_opinion": "it has no opinion"}
_KINDS = {
    "stable": Series("stable", GREEN),
    "constructed": Series("set by the framing", GOLD),
    "no_opinion": Series("no opinion", FAINT),
}


def subsections(context: ReportContext) -> Iterator[Subsection]:
    claims = [found for judge in context.real_judges for found in _unsteady(context, judge)]
    # The page has this already, as what the order and the reruns change, and as the judge's doubt where raters split.
    yield replace(_kinds(context), claims=claims, on_page="never")
    yield _confidence(context).answered(
        found for judge in context.real_judges for found in _calibration(context, judge)
    )


def _unsteady(context: ReportContext, judge: str) -> Iterator[Claim]:
    key = context.headline(judge)
    if (unsteady := context.index.one(KIND_SHARE, **key, subject="no_opinion")) is None:
        return
    yield describe(OPINIONS, context, unsteady).claim(
        f"how often {judge} holds a steady opinion",
        f"{judge} has no steady opinion on {PERCENT(unsteady.estimate)} of items.",
        figure=f"The 95% interval is {PERCENT.interval(unsteady)}.",
        rows=context.index.all(KIND_SHARE, **key),
        more=[sentence(unsteady.note)],
    )
    if people := context.index.one(KIND_RATER_DISAGREEMENT, **key, subject=Pair("stable", "no_opinion")):
        decision = decide(HARD_ITEMS, context, people, comparisons=len(context.real_judges))
        rows = {
            where: context.index.one(KIND_RATER_DISAGREEMENT, **key, subject=kind) for kind, where in _WHERE.items()
        }
        levels = [
            f"{PERCENT(row.estimate)} of the time where {where}"
            for where, row in rows.items()
            if row and not row.unreliable
        ]
        yield decision.claim(
            f"whether {judge} wavers on the items that divide people",
            f"People disagree {'more' if decision.sign > 0 else 'less'} on the items where {judge} wavers.",
            f"People disagree about as often where {judge} wavers as where it is stable.",
            figure=f"Two raters disagree {listed(levels)}. The last minus the first is "
            f"{context.signed_points.figure(people)}.",
            rows=list(rows.values()),
        )


def _calibration(context: ReportContext, judge: str) -> Iterator[Claim]:
    pool = context.pool
    comparisons = len(context.real_judges)
    for row in context.index.all(OVERCONFIDENCE, judge=judge, pool=pool, rule=context.rule)[:1]:
        decision = decide(
            CONFIDENCE_GAP, context, row, comparisons=comparisons, items=row.n // 2 if context.scale.paired else row.n
        )
        word, side = ("overconfident", "above") if decision.sign > 0 else ("underconfident", "below")
        size = context.points.figure(row.toward(decision.sign), f"{side} its agreement with {people(context, pool)}")
        yield decision.claim(
            f"whether {judge}'s confidence can be taken at its word",
            f"{judge} is {word}.",
            f"On average, {judge}'s confidence is within 5 {context.points.noun} of its agreement.",
            figure=f"Under “{row.condition}”, its confidence is {size}.",
            gauge=difference_gauge(row, SIGNED_POINTS),
            advice=f"Read {judge}'s probabilities as a ranking, and not as the chance that a person would agree.",
        )
    for row in context.index.all(UNSURE_FLIPS, judge=judge, subject="order")[:1]:
        key = {"judge": judge, "condition": row.condition, "subject": "order"}
        unsure, sure = (context.index.row(UNSURE_FLIPS, **key, variant=half) for half in ("unsure", "sure"))
        warns = f"that {judge} will change its answer"
        yield decide(UNSURE, context, row, side=1, comparisons=comparisons).claim(
            f"whether low confidence warns {warns}",
            f"Low confidence warns {warns}.",
            f"Low confidence is no warning {warns}.",
            figure=f"The order changes {PERCENT(unsure.estimate)} of its less confident answers, and "
            f"{PERCENT(sure.estimate)} of the rest: a difference of {context.points.figure(row)}.",
            rows=[unsure, sure],
        )


def _kinds(context: ReportContext) -> Subsection:
    found = {
        judge: {row.subject: row.estimate for row in context.index.all(KIND_SHARE, **context.headline(judge))}
        for judge in context.real_judges
    }
    kinds = [kind for kind in _KINDS if any(kind in shares for shares in found.values())]
    stacks = [Stack(judge, [shares.get(kind, 0) for kind in kinds]) for judge, shares in found.items() if shares]
    return Subsection(
        "kinds",
        "On how many items does the judge hold an opinion?",
        Stacks(stacks, [_KINDS[kind] for kind in kinds]),
        "With no opinion, the verdict changes with the order or on a rerun. "
        + (
            "Set by the framing, it survives both, but another format or wording gives another. "
            if "constructed" in kinds
            else ""
        )
        + "A stable one survives all that was tried.",
    )


def _confidence(context: ReportContext) -> Subsection:
    table = context.index.table(RELIABILITY)
    points = {}
    for judge in context.real_judges if len(table) else ():
        rows = table[(table["judge"] == judge) & (table["calls"] >= _FEWEST_CALLS)]
        for condition, rule in rows[["condition", "rule"]].head(1).itertuples(index=False):
            for pool in context.pools:
                bins = rows[(rows["condition"] == condition) & (rows["rule"] == rule) & (rows["pool"] == pool)]
                name = f"{judge} ({condition})" + (f" and {pool}" if context.pairs else "")
                points[name] = bins["confidence"].tolist(), bins["agreement"].tolist()
    curves = [Curve(series, *points[name]) for name, series in series_for(list(points), OTHERS).items()]
    ideal = [Curve(Series("", MUTED), [0, 1], [0, 1], "dashes")] if curves else []
    return Subsection(
        "confidence",
        "When the judge is sure, is it right?",
        Curves(ideal + curves, share_axis("The judge's confidence", 1), share_axis("Agreement with people", 1)),
        f"On the dashed line, confidence can be taken at its word. Below it, the judge is surer than it should be. "
        f"Points with fewer than {_FEWEST_CALLS} calls are left out.",
        on_page="if found",
    )
