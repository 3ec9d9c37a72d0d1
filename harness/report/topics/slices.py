"""On which kinds of item, or of rater, do things differ?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd

from harness.analyses.claim_rules import (
    CORRELATION_MARGIN,
    HOTSPOT,
    RATER_GROUP,
    SLICE_LEAN,
    SLICE_MARGIN,
    WEAK_SLICE,
    ClaimRule,
)
from harness.analyses.keys import Name, Pair
from harness.analyses.pools.within import RAW_AGREEMENT
from harness.analyses.rows import SIGNIFICANCE_LEVEL, Row
from harness.analyses.slices.differences import LABEL_SHIFT
from harness.analyses.slices.groups import SLICE_GAP
from harness.analyses.slices.hotspots import HOTSPOT_EXAMPLES, HOTSPOTS, HOTSPOTS_TABLE
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import INK
from harness.report.claims import Claim, Decision, decide, strongest
from harness.report.context import ReportContext
from harness.report.gauge import difference_gauge, share_gauge
from harness.report.links import Link, items_link
from harness.report.page_tables import PageTable, excerpt
from harness.report.subsection import Subsection, marks
from harness.report.units import PERCENT, POINTS, SIGNED_NUMBER, SIGNED_POINTS
from harness.report.wording import count, joined, listed, raters_of, slice_name

_MOST_SLICES = 12
_MARGIN = f"{POINTS.tick(SLICE_MARGIN)} percentage points"


def subsections(context: ReportContext) -> Iterator[Subsection]:
    rows = context.index.every(SLICE_GAP, slice=None)
    gaps = [_decide_low_agreement(context, WEAK_SLICE, row, len(rows)) for row in rows]
    weak = [_weak_slice(context, gaps)] if any(gap.row.defined for gap in gaps) else []
    claims = [*weak, *_rater_groups(context), *_slice_leans(context)]
    yield replace(_slices(context, weak), claims=claims, on_page="if found")
    yield replace(_hotspots(context), on_page="if found")


def _decide_low_agreement(context: ReportContext, kind: ClaimRule, gap: Row, comparisons: int) -> Decision:
    """Decide whether a slice's agreement is low, from the p-value that the analysis adjusted by Holm's method."""
    return decide(
        kind,
        context,
        gap,
        side=-1,
        comparisons=comparisons,
        p=gap.p_adjusted / comparisons if gap.p_adjusted < 1 else 1,
    )


def _lowest(decisions: Sequence[Decision]) -> Decision:
    """Pick the decision to report on a search for low agreement.

    A group that agrees more than the rest is picked only if no low one is found or open.
    """
    low = [each for each in decisions if each.row.estimate < 0 and not each.absent]
    chosen = strongest(low or decisions)
    assert chosen
    return chosen


def _weak_slice(context: ReportContext, gaps: Sequence[Decision]) -> Claim:
    decision = _lowest(gaps)
    gap = decision.row
    name = _quoted(decision.row)
    level = context.index.row(RAW_AGREEMENT, pool=gap.pool, slice=gap.slice)
    others = [each.row for each in gaps if each.found and each is not decision]
    also = [f"{_quoted(row)} ({row.pool})" if context.pairs else _quoted(row) for row in others]
    there = (
        f"There, {_two_raters(context, gap.pool)} agree {PERCENT(level.estimate)} of the time, against "
        f"{PERCENT(level.estimate - gap.estimate)} elsewhere: a gap of {context.signed_points.figure(gap)}."
    )
    return decision.claim(
        f"whether agreement is lower in some slice, such as {name}",
        f"Overall agreement hides a weak spot: {name}.",
        f"In no slice is agreement {_MARGIN} or more below the rest.",
        figure=f"Each of the {count(len(gaps), 'comparison')} rules that out." if decision.absent else there,
        rows=(level, *others),
        more=[f"It is also lower for {listed(also, 4)}." if others else ""],
        gauge=None if decision.absent else share_gauge(level),
        advice=f"Read the disputed items of {name}, and say in the guidelines how such items are to be rated.",
        link=_link(context, gap),
    )


def _link(context: ReportContext, row: Row) -> Link | None:
    return items_link("Open these items", part=row.slice) if context.can_list(row.slice) else None


def _rater_groups(context: ReportContext) -> Iterator[Claim]:
    rows = context.index.all(LABEL_SHIFT, slice=None)
    decisions = (
        decide(RATER_GROUP, context, row, comparisons=len(rows), p=row.p, obstacle=_of_few_raters(row)) for row in rows
    )
    if decision := strongest(decisions):
        row = decision.row
        more = "more" if decision.sign > 0 else "less"
        raters = f"{raters_of(context, row.pool)} with {_quoted(row)}"
        yield decision.claim(
            f"whether some kind of rater labels differently, such as the {raters}",
            f"The {raters} say “{row.subject}” {more} often than the others.",
            f"No kind of rater gives a label {_MARGIN} more or less often than the others.",
            figure=f"On the same items, the share of “{row.subject}” differs by {context.signed_points.figure(row)}"
            + (f" for the {raters}, and less for any other kind" if decision.absent else "")
            + ".",
            gauge=difference_gauge(row, SIGNED_POINTS),
            advice=f"Decide whose view of “{row.subject}” you want, and give each item raters of both kinds.",
        )


def _of_few_raters(shift: Row) -> str:
    """Return why too few raters leave a group's shift open, or "".

    Its interval is for these raters, and its p-value for others like them, so more items would not close the gap
    between the two.
    """
    if not shift.p >= 0:
        return "a test takes rater ids, and two raters on each side"
    if shift.p > SIGNIFICANCE_LEVEL and shift.sign and abs(shift.estimate) >= SLICE_MARGIN / 2:
        return "with so few raters, who was hired could explain it"
    return ""


def _two_raters(context: ReportContext, pool: Name) -> str:
    return f"{listed(pool)} raters" if isinstance(pool, Pair) else f"two {raters_of(context, pool)}"


def _quoted(row: Row) -> str:
    return f"“{slice_name(row.slice)}”"


def _slice_leans(context: ReportContext) -> Iterator[Claim]:
    """Claim whether a judge's lean in some slice differs from its overall lean.

    It is taken on single ratings, since a majority's permutation null differs from slice to slice. One claim stands for
    all the judges and pairs that are left open.
    """
    ordinal = context.scale.measure == "correlation"
    metric = context.measure.lean
    searches = []
    unit, margin = (SIGNED_NUMBER, CORRELATION_MARGIN) if ordinal else (SIGNED_POINTS, SLICE_MARGIN)
    for judge, pair in product(context.real_judges, context.pairs):
        key = {**context.headline(judge), "pool": pair, "rule": "" if ordinal else "per_rater"}
        if (overall := context.index.one(metric, **key)) and not context.only_label(**context.headline(judge)):
            searches.append(
                (pair, overall, [row for row in context.index.every(metric, **key, slice=None) if row.slice])
            )
    comparisons = sum(len(rows) for _, _, rows in searches)
    overalls = {}
    decisions = []
    for pair, overall, rows in searches:
        each = (
            decide(SLICE_LEAN, context, row, against=overall.estimate, comparisons=comparisons, margin=margin)
            for row in rows
        )
        if decision := strongest(each):
            decisions.append(decision)
            overalls[decision.row] = pair, overall
    unclear = strongest(each for each in decisions if not each.absent)
    for decision in (each for each in decisions if each.found or each.absent or each is unclear):
        row = decision.row
        pair, overall = overalls[decision.row]
        judge = str(overall.judge)
        near = pair.favoured(decision.sign).first
        between = f" between {listed(pair)}" if len(context.pairs) > 1 else ""
        yield decision.claim(
            f"whether {judge}'s lean{between} differs in some slice, such as {_quoted(row)}",
            f"On {_quoted(row)}, {judge}'s lean{between} shifts toward the {near} pool.",
            f"{judge}'s lean{between} is much the same in every slice.",
            figure=f"Toward {pair.second} and away from {pair.first}, it is "
            f"{unit.figure(row, f'on {_quoted(row)}' if decision.absent else 'there')}, and "
            f"{unit(overall.estimate)} overall.",
            rows=[overall],
            gauge=difference_gauge(row, unit, pair),
            advice=f"Give {judge}'s figures for {_quoted(row)} separately.",
        )


def _hotspots(context: ReportContext) -> Subsection:
    question = "Where does disagreement cluster?"
    search = context.index.row(HOTSPOTS)
    rows = [
        row for variant in ("hotspot", "widest") for row in context.index.all(SLICE_GAP, slice=None, variant=variant)
    ]
    if not rows:
        return Subsection("hotspots", question)
    decisions = [_decide_low_agreement(context, HOTSPOT, row, search.n) for row in rows]
    decision = _lowest(decisions)
    found = [each.row for each in decisions if each.found]
    gap = decision.row
    comparisons = count(search.n, "comparison")
    if not search.estimate:
        figure = f"Of the search's {comparisons}, none is beyond chance."
        if not decision.absent and not context.copied(gap):
            hidden = "Most groups are too small, though, to rule out a weak spot."
            decision = decision._replace(reason=hidden if decision.trusted else joined(figure, hidden))
    else:
        spot = context.index.table(HOTSPOTS_TABLE, slice=gap.slice, pool=gap.pool).iloc[0]
        figure = (
            f"On {_quoted(gap)}, {_two_raters(context, gap.pool)} disagree {PERCENT(spot['disagreement'])} of the "
            f"time, against {PERCENT(spot['elsewhere'])} elsewhere. The search allowed for its {comparisons}."
        )
    # A hotspot that is a single attribute's value already has a claim as a weak slice, with this advice.
    is_new = not context.index.all(SLICE_GAP, slice=gap.slice) and gap.estimate <= -SLICE_MARGIN
    claim = decision.claim(
        f"whether disagreement clusters in {_quoted(gap) if search.estimate else 'some group of items'}",
        f"Disagreement clusters in {listed(list(dict.fromkeys(map(_quoted, (gap, *found)))), 3)}.",
        f"No group of items has {_MARGIN} more disagreement than the rest.",
        figure=figure,
        rows=(search, *found),
        advice=f"Read the disputed items of {_quoted(gap)}, and say in the guidelines how to rate them."
        if is_new
        else "",
        link=_link(context, gap),
    )
    return Subsection(
        "hotspots", question, page_table=_examples(context, [gap, *found] if claim.found else []), claims=[claim]
    )


def _examples(context: ReportContext, spots: Sequence[Row]) -> PageTable | None:
    groups = dict.fromkeys((spot.slice, spot.pool) for spot in spots)
    if not groups:
        return None
    table = pd.concat([context.index.table(HOTSPOT_EXAMPLES, slice=part, pool=pool) for part, pool in groups])
    table = table.assign(slice=table["slice"].map(slice_name))
    columns = ["slice", "item", "example", *context.scale.responses, "ratings"]
    return excerpt(table, "The most disputed items", columns, HOTSPOT_EXAMPLES)


def _slices(context: ReportContext, weak: Sequence[Claim]) -> Subsection:
    """Chart the slices with the lowest agreement, including those that the claim names."""
    question = "Where do people agree least?"
    if not weak:
        return Subsection("slices", question)
    gap = weak[0].rows[0]
    named = {row.slice for row in weak[0].rows}
    sliced = [row for row in context.index.all(RAW_AGREEMENT, pool=gap.pool, slice=None) if row.slice]
    shown = sorted(sliced, key=lambda row: (row.slice not in named, row.estimate))[:_MOST_SLICES]
    overall = context.index.one(RAW_AGREEMENT, pool=gap.pool)
    return Subsection(
        "slices",
        question,
        Forest(
            [
                Line(slice_name(row.slice), marks((Series("", INK), row)))
                for row in sorted(shown, key=lambda row: row.estimate)
            ],
            Axis(
                f"How often {_two_raters(context, gap.pool)} agree",
                PERCENT,
                PERCENT.tick,
                reference=overall.estimate if overall else None,
            ),
        ),
        joined(
            f"The lowest of {len(sliced):,} slices of the data." if len(sliced) > _MOST_SLICES else "",
            "The upright line is all items together. Among many slices, some are low by chance.",
            context.copied(gap),
        ),
    )
