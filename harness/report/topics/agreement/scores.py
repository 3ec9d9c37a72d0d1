"""How well does each score rank the items, and where should it be cut?"""

from collections.abc import Iterator

from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.scores import AUC, THRESHOLD
from harness.analyses.claim_rules import CUTS, RANKS
from harness.analyses.rows import Row
from harness.report.charts.canvas import Axis
from harness.report.charts.forest import Forest, Line
from harness.report.claims import Claim, decide, observe
from harness.report.context import ReportContext
from harness.report.subsection import Subsection, marks, pool_series
from harness.report.units import NUMBER, PERCENT
from harness.report.wording import joined, listed, people
from harness.verdicts.scores import rising_labels

_CHANCE = 0.5


def subsections(context: ReportContext) -> Iterator[Subsection]:
    series = pool_series(context)
    rows = {judge: context.index.all(AUC, **context.headline(judge)) for judge in context.real_judges}
    rows = {judge: found for judge, found in rows.items() if found}
    lines = [Line(judge, marks(*((series[str(row.pool)], row) for row in found))) for judge, found in rows.items()]
    yield Subsection(
        "auc",
        "How well does each score rank the items, and where should it be cut?",
        Forest(lines, Axis("Area under the ROC curve", NUMBER, NUMBER.tick, (_CHANCE, 1), reference=_CHANCE)),
        "The chance that an item with the better label has the higher score or probability. A coin gets 0.5.",
        claims=[
            claim
            for judge in context.real_judges
            for claim in (*_ranking(context, judge, rows), *_thresholds(context, judge))
        ],
    )


def _ranking(context: ReportContext, judge: str, rows: dict[str, list[Row]]) -> Iterator[Claim]:
    if judge not in rows:
        return
    failure, pool = context.failure, context.pool
    worse, better = (context.scale.labels[label] for label in rising_labels(context.scale, failure))
    is_score = context.verdicts(**context.headline(judge)).own_scale
    what = f"{judge}'s {'score' if is_score else 'probability'}"
    row = context.index.row(AUC, **context.headline(judge), pool=pool)
    decision = decide(RANKS, context, row, against=_CHANCE, comparisons=len(rows))
    yield decision.claim(
        f"whether {what} tells “{better}” from “{worse}”",
        found=f"{what} ranks “{better}” {'above' if decision.sign > 0 else 'below'} “{worse}” more often than chance.",
        absent=f"{what} tells “{better}” from “{worse}” hardly better than a coin.",
        figure=f"Of two items to which {people(context, pool)} gave these labels, “{better}” ranks higher in "
        f"{PERCENT.figure(row, 'of cases')}.",
        rows=[other for other in rows[judge] if other is not row],
    )


def _thresholds(context: ReportContext, judge: str) -> Iterator[Claim]:
    """Say where to cut a score, but only one that is shown to rise with the labels.

    Any other is no use wherever it is cut.
    """
    pool, failure = context.pool, context.failure
    rows, auc, correlation = (
        context.index.all(metric, **context.headline(judge), pool=pool) for metric in (THRESHOLD, AUC, CORRELATION)
    )
    if not rows or not any([*(row.side_of(_CHANCE) > 0 for row in auc), *(row.sign > 0 for row in correlation)]):
        return
    highest = context.scale.labels[rising_labels(context.scale, failure)[-1]]
    cuts = listed([f"“{row.subject or highest}” from {row.estimate:.4g}" for row in rows])
    row = rows[0]
    yield observe(
        CUTS,
        rows,
        f"To give each label about as often as {people(context, pool)} did, read {judge}'s score as {cuts}.",
        joined(
            f"The 95% interval is {row.low:.4g} to {row.high:.4g}." if len(rows) == 1 and not row.unreliable else "",
            "Its verdicts here use thresholds fitted on other items, so that its agreement is not flattered.",
            "Fitting them to one pool can still make it seem closer to that pool." if context.pairs else "",
        ),
    )
