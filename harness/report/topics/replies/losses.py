"""Do lost replies go with a label, an order, a format or a probe?"""

from collections.abc import Iterator

from harness.analyses.claim_rules import LOSSES
from harness.analyses.keys import Pair
from harness.analyses.replies.losses import LOSS_GAP, LOST_SHARE
from harness.analyses.replies.unusable import UNUSABLE_SHARE
from harness.analyses.rows import Row
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import INK
from harness.report.claims import Claim, Decision, decide, strongest
from harness.report.context import ReportContext
from harness.report.gauge import share_gauge
from harness.report.lost_verdicts import lost_verdicts_advice, unusable_link
from harness.report.subsection import Subsection, difference_axis, marks
from harness.report.units import PERCENT, SIGNED_POINTS
from harness.report.wording import people, swapping


def subsections(context: ReportContext) -> Iterator[Subsection]:
    rows = [row for row in context.index.all(LOSS_GAP) if row.judge in context.real_judges]
    decisions = [decide(LOSSES, context, row, side=1 if row.pool else 0, comparisons=len(rows)) for row in rows]
    claims = []
    for judge in context.real_judges:
        own = [one for one in decisions if one.row.judge == judge]
        by_label = strongest(one for one in own if one.row.pool and one.found)
        found = [*filter(None, [by_label]), *(one for one in own if one.found and not one.row.pool)]
        claims += [_claim(context, judge, one) for one in found or filter(None, [strongest(own)])]
    lines = [
        Line(_where(claim.rows[0]), marks((Series("", INK), claim.rows[0])), str(claim.judge))
        for claim in claims
        if claim.found
    ]
    yield Subsection(
        "losses",
        "Are the replies that gave no verdict lost at random?",
        Forest(lines, difference_axis("More replies lost, in percentage points", SIGNED_POINTS)),
        "Figures leave out the items with no verdict. Where those are of one kind, the figures flatter the judge.",
        claims=claims,
        on_page="if found",
    )


def _where(row: Row) -> str:
    if row.pool:
        return f"items that {row.pool} labelled “{row.subject}”, against the rest"
    first, second = Pair(*(row.subject or row.condition))
    return f"{'order ' if row.subject else ''}{second}, against {first}"


def _claim(context: ReportContext, judge: str, decision: Decision) -> Claim:
    row = decision.row
    size = context.points.figure(decision.row.toward(decision.sign))
    advice = (
        f"Read {judge}'s lost replies {context.where_items_are}, and mend the prompt or how they are parsed before you "
        "trust its figures."
    )
    if decision.found:
        lost_under = row.condition if row.pool or row.subject else Pair(*row.condition).favoured(decision.sign).first
        advice = lost_verdicts_advice(context, judge, str(lost_under), advice)
    share, found = None, ""
    if row.pool:
        share = context.index.row(LOST_SHARE, judge=judge, condition=row.condition, pool=row.pool, subject=row.subject)
        items = f"the items that {people(context, str(row.pool))} labelled “{row.subject}”"
        found = f"{judge} gives no verdict on {PERCENT(share.estimate)} of {items}."
        figure = f"That is {size} more than on the other items. Its recall and agreement leave those items out."
    elif row.subject:
        shown = {"ab": "in the first order", "ba": f"when {swapping(context)}"}[
            Pair(*row.subject).favoured(decision.sign).first
        ]
        found = f"{judge} loses more replies {shown}."
        figure = f"The orders differ by {size}."
    else:
        worse, better = Pair(*row.condition).favoured(decision.sign)
        share = context.index.row(UNUSABLE_SHARE, judge=judge, condition=worse)
        probe = context.verdicts(judge, worse).condition
        under = f"the “{probe.departure}” probe" if probe.probe else f"“{worse}”"
        found = f"{judge} gives no verdict on {PERCENT(share.estimate)} of its calls under {under}."
        figure = f"That is {size} more than under “{better}”. Whatever causes that can silence the judge."
        advice = (
            f"Count an unusable reply from {judge} as a failure, or send it to a person: do not drop it."
            if probe.alters_item
            else advice
        )
    a_label, no_label = ("a label, ", "label, ") if context.has_ratings else ("", "")
    return decision.claim(
        f"whether {judge}'s lost replies go with {a_label}an order or a condition",
        found,
        f"{judge}'s lost replies go with no {no_label}order or condition, to within 5 {context.points.noun}.",
        figure=figure
        if decision.found
        else f"The largest gap is {context.signed_points.figure(row)}, for {_where(row)}.",
        rows=[share],
        gauge=share_gauge(share) if share and decision.found else None,
        advice=advice,
        link=unusable_link(context, judge),
    )
