"""Is a judge that does well overall poor on a slice of the items, or does it miss far more there?"""

from collections.abc import Iterator

from harness.analyses.claim_rules import POOR_SLICE, SLICE_RECALL
from harness.analyses.keys import Slice
from harness.analyses.rows import Row
from harness.analyses.trust.grades import FAIR_SKILL
from harness.analyses.trust.skill import ADJUSTED_SKILL
from harness.analyses.trust.slices import RECALL_GAP, is_the_judges_fault
from harness.report.claims import Claim, decide
from harness.report.context import ReportContext
from harness.report.topics.trust.ranking import (
    Candidate,
    grounds_of,
    name_of,
    skill_name,
)
from harness.report.topics.trust.rates import quotable, rates
from harness.report.units import NUMBER, PERCENT
from harness.report.wording import count, listed, slice_name

_ADVICE = "Read the misses of {who} on {name}, and have people check those items until it does better."


def weak_slices(context: ReportContext, candidate: Candidate) -> list[Claim]:
    """Claim the slices on which the judge is found to do badly, unless it is poor or ungraded overall.

    A slice that the first screen calls poor is not named again for its recall.
    """
    if not grounds_of(context, candidate).grade:
        return []
    poor = list(_poor(context, candidate))
    named = {row.slice for claim in poor if claim.passes_screen_level for row in claim.rows}
    return [*poor, *_low_recall(context, candidate, named)]


def _poor(context: ReportContext, candidate: Candidate) -> Iterator[Claim]:
    rows = [
        row for row in context.index.all(ADJUSTED_SKILL, **candidate.key, pool=context.pool, slice=None) if row.slice
    ]
    decisions = (decide(POOR_SLICE, context, row, against=FAIR_SKILL, side=-1, comparisons=len(rows)) for row in rows)
    if found := sorted((one for one in decisions if one.found), key=lambda one: one.row.estimate):
        worst = found[0]
        who = name_of(context, candidate)
        names = [f"“{slice_name(one.row.slice)}”" for one in found]
        yield worst._replace(passes_screen_level=any(one.passes_screen_level for one in found)).claim(
            "",
            f"But {who} is poor within {listed(names, 4)}, so do not rely on it there.",
            figure=f"On the {count(worst.row.n, 'item')} of {names[0]}, its adjusted {skill_name(context)} is "
            f"{NUMBER.figure(worst.row)}.",
            rows=[one.row for one in found[1:]],
            advice=_ADVICE.format(who=who, name=names[0]),
        )


def _low_recall(context: ReportContext, candidate: Candidate, named: set[Slice]) -> Iterator[Claim]:
    """Yield a claim if a recall is found to be far lower in a slice than elsewhere, other than in those `named`."""
    gaps = context.index.all(RECALL_GAP, **candidate.key, pool=context.pool, slice=None)
    decisions = (
        decide(SLICE_RECALL, context, gap, side=-1, comparisons=len(gaps))
        for gap in gaps
        if gap.slice not in named and is_the_judges_fault(_variants(context, gap))
    )
    if not (found := [one for one in decisions if one.found]):
        return
    worst = min(found, key=lambda one: (not one.passes_screen_level, one.row.estimate))
    gap = worst.row
    others = [one.row for one in found if one is not worst and one.row.subject == gap.subject]
    names = [f"“{slice_name(row.slice)}”" for row in (gap, *others)]
    inside = quotable(_variants(context, gap)["inside"])
    rate = next(rate for rate in rates(context, candidate) if rate.own.subject == gap.subject)
    fault = "raises far more false alarms" if rate.items == "other items" else f"misses far more of the {rate.items}"
    who = name_of(context, candidate)
    yield worst.claim(
        "",
        f"But {who} {fault} within {listed(names, 4)}, so do not rely on it there.",
        figure=f"Within {names[0]} it {rate.verb} {PERCENT.figure(inside, f'of the {rate.items}')}, against "
        f"{PERCENT(inside.estimate - gap.estimate)} elsewhere.",
        rows=[inside, *others],
        advice=_ADVICE.format(who=who, name=names[0]),
    )


def _variants(context: ReportContext, gap: Row) -> dict[str, Row]:
    key = {"judge": gap.judge, "condition": gap.condition, "pool": gap.pool, "subject": gap.subject}
    return {row.variant: row for row in context.index.all(RECALL_GAP, **key, slice=gap.slice, variant=None)}
