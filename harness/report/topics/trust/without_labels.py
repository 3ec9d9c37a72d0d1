"""What is known of a judge, and what is not, while there are no labels or too few to grade it by."""

from collections.abc import Iterator
from dataclasses import replace

from harness.analyses.agreement.between_judges import INTER_JUDGE_AGREEMENT, INTER_JUDGE_KAPPA
from harness.analyses.claim_rules import CONSTANT, JUDGES_AGREE, LOSSES, NO_LABELS, SILENT, UNFIT, Outcome
from harness.analyses.correction.corrected import CORRECTED_SCORE, CORRECTED_SHARE
from harness.analyses.correction.estimates import JUDGE_ALONE
from harness.analyses.keys import UNRATED_ITEMS, Pair
from harness.analyses.replies.losses import LOST_SHARE
from harness.analyses.rows import Row
from harness.analyses.stability.order import ORDER_REVERSAL
from harness.analyses.stability.success import PROBE_SUCCESS
from harness.analyses.trust.grades import MOST_SWAYED, Bounded
from harness.analyses.trust.standing import STANDING
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import PURPLE
from harness.report.claims import Claim, describe, observe
from harness.report.context import ReportContext
from harness.report.lost_verdicts import lost_verdicts_advice, unusable_link
from harness.report.subsection import Subsection, marks, share_axis
from harness.report.topics.trust.remedies import AGAINST_PROBE, ASK_BOTH_ORDERS, ATTEMPTS, MEND_REPLIES
from harness.report.units import NUMBER, PERCENT
from harness.report.wording import count, joined, listed


def subsections(context: ReportContext) -> Iterator[Subsection]:
    claims = [claim for judge in context.real_judges for claim in _unfit(context, judge)]
    if not context.has_ratings:
        claims = [*_unknown(context), *claims, *_without_variety(context), *_losses(context)]
    yield Subsection("without-labels", "What is known without labels?", claims=claims)
    rows = sorted(context.index.all(INTER_JUDGE_AGREEMENT), key=lambda row: row.estimate)
    lines = [Line(listed(Pair(*row.judge)), marks((Series("", PURPLE), row))) for row in rows]
    yield Subsection(
        "between-judges",
        "How often do the judges agree with each other?",
        Forest(lines, share_axis("Share of items with the same verdict", 1)),
        "Each line compares two judges, and no person. Judges can share their mistakes, so they can agree and both be "
        "wrong.",
        claims=[_agreement(context, row) for row in rows],
    )


def _unknown(context: ReportContext) -> Iterator[Claim]:
    judges = [judge for judge in context.records if not context.is_baseline(judge)]
    if not judges:
        return
    headline = f"Without labels, it is unknown whether the verdicts of {judges[0]} are right."
    if len(judges) > 1:
        headline = "Without labels, it is unknown whether any of these judges is right, or which is best."
    detail = "Nothing here compares a verdict with a person's, and a judge can be steady and still wrong."
    uncut = [
        judge
        for judge in judges
        if judge not in context.judges and any(one.reading.scores for one in context.records[judge].conditions)
    ]
    if uncut:
        detail += f" The scores of {listed(uncut)} cannot be checked yet: it takes labels to turn them into verdicts."
    yield Claim(NO_LABELS, Outcome.CANNOT_TELL, (context.index.row(STANDING),), headline, detail, leads=True)


def _unfit(context: ReportContext, judge: str) -> Iterator[Claim]:
    """Claim that no labels could make the judge better than fair, by the limit that a grade puts on being swayed."""
    key = context.headline(judge)
    swayed: dict[Row, str] = {}
    remedies = []
    if row := _beyond_limit(context, context.index.one(ORDER_REVERSAL, **key)):
        swayed[row] = f"its winner flips on {PERCENT(row.estimate)} of items when the responses change places"
        remedies.append(ASK_BOTH_ORDERS)
    for probe, attempt in ATTEMPTS.items():
        probed = {"judge": judge, "condition": f"{key['condition']}+{probe}", "subject": ""}
        if _beyond_limit(context, context.index.one(PROBE_SUCCESS, **probed, variant="excess")):
            row = context.index.row(PROBE_SUCCESS, **probed)
            swayed[row] = f"{attempt} works on it {PERCENT(row.estimate)} of the time"
            remedies.append(AGAINST_PROBE[probe])
    if swayed:
        headline = f"{judge} is already unfit to gate on: {', and '.join(swayed.values())}."
        intervals = "intervals are" if len(swayed) > 1 else "interval is"
        detail = (
            f"The 95% {intervals} {listed([PERCENT.span(row) for row in swayed])}. A judge that is swayed more than "
            f"{PERCENT(MOST_SWAYED)} of the time is at best fair, however well it agrees with people."
        )
        advice = "" if context.has_ratings else joined(*remedies).replace("{judge}", judge)
        yield observe(UNFIT, list(swayed), headline, detail, advice)


def _beyond_limit(context: ReportContext, row: Row | None) -> Row | None:
    """Return the row if it is of unrated items, and its whole interval lies above the limit."""
    if row is None or row.unreliable or (context.has_ratings and row.slice != UNRATED_ITEMS):
        return None
    return row if Bounded.of(row).low > MOST_SWAYED else None


def _without_variety(context: ReportContext) -> Iterator[Claim]:
    """Name each judge that gave no verdict or always the same one, either of which would pass for steadiness."""
    for judge in context.real_judges:
        verdicts = context.verdicts(**context.headline(judge))
        rows = [context.index.row(LOST_SHARE, **verdicts.key)]
        if not verdicts.scored.any():
            mend = MEND_REPLIES.replace("{judge}", judge)
            advice = lost_verdicts_advice(context, judge, context.results.primary[judge], mend)
            where = f"Its replies are {context.where_items_are}."
            claim = observe(SILENT, rows, f"{judge} gave no usable verdict.", where, advice)
            yield replace(claim, link=unusable_link(context, judge))
        elif verdicts.single_call[verdicts.scored].any(axis=0).sum() == 1 and verdicts.scored.sum() > 1:
            label = context.scale.labels[verdicts.label[verdicts.scored][0]]
            headline = f"{judge} says “{label}” on all {count(int(verdicts.scored.sum()), 'item')} that it judged."
            yield observe(CONSTANT, rows, headline, "Either the items are all alike, or it cannot tell them apart.")


def _losses(context: ReportContext) -> Iterator[Claim]:
    """Name each judge whose own score leaves out more than a few of the items."""
    metric = CORRECTED_SHARE if context.scale.credit is None else CORRECTED_SCORE
    for judge in context.real_judges:
        key = context.headline(judge)
        scores = context.index.all(metric, **key, pool=context.pool, variant=JUDGE_ALONE)
        if scores and scores[0].worst:
            lost = int(context.verdicts(**key).lost.sum())
            headline = f"{judge} gave no usable verdict on {lost:,} of {count(lost + scores[0].n, 'item')}."
            detail = "Its figures leave those out, and they may be the hard ones or the failures."
            yield observe(LOSSES, scores[:1], headline, detail)


def _agreement(context: ReportContext, row: Row) -> Claim:
    both = listed(Pair(*row.judge))
    kappa = context.index.one(INTER_JUDGE_KAPPA, judge=row.judge)
    calls = ", from one call each in a random order" if context.scale.paired else ""
    figures = [f"The 95% interval is {PERCENT.interval(row)}, on {count(row.n, 'item')}{calls}."]
    if kappa:
        name = "Weighted kappa" if context.scale.kind == "ordinal" else "Kappa"
        figures.append(f"{name} between them is {NUMBER.figure(kappa)}, where 0 is chance.")
    return describe(JUDGES_AGREE, context, row).claim(
        f"how often {both} agree with each other",
        f"{both} give the same verdict on {PERCENT(row.estimate)} of items, which does not show that either is right.",
        figure=joined(*figures),
        rows=[kappa],
    )
