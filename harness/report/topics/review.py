"""Is a review by people worth its cost?"""

from collections.abc import Iterator
from dataclasses import replace

from harness.analyses.claim_rules import ROUTING
from harness.analyses.review.queue import REVIEW_TABLE
from harness.analyses.review.routing import REVIEW_CURVE, REVIEW_GAIN
from harness.report.charts.canvas import Axis, Series, series_for
from harness.report.charts.curves import Curve, Curves
from harness.report.charts.style import MUTED, OTHERS
from harness.report.claims import Claim, decide
from harness.report.context import ReportContext
from harness.report.gauge import difference_gauge
from harness.report.page_tables import PageTable, page_table
from harness.report.subsection import Subsection, share_axis
from harness.report.topics import automatic
from harness.report.units import PERCENT
from harness.report.wording import manner, people

_MOST_JUDGES = 3


def subsections(context: ReportContext) -> Iterator[Subsection]:
    gains = _curves(context).answered(_gains(context))
    # The chart of automatic decisions shows the same trade, against the user's own limit.
    yield replace(gains, on_page="without chart") if automatic.curves(context) else gains
    # With one rating an item, the queue would repeat the misses.
    if context.pairs or context.corpus.by_pool[context.pool].overlaps:
        yield Subsection("review-queue", "Which items deserve a second look?", page_table=_queue(context))


def _queue(context: ReportContext) -> PageTable | None:
    """Return the top of review.csv. With several judges the reasons are left out, since they run to many lines."""
    queue = context.index.table(REVIEW_TABLE)
    judges = context.real_judges
    label_columns = [
        *(f"ratings {pool}" for pool in context.pools),
        *(f"verdict {judge}" for judge in judges[:_MOST_JUDGES]),
    ]
    columns = ["item", *label_columns]
    if len(judges) < 2:
        columns.append("reason")
    table = queue.filter(columns)
    table = table.rename(columns={name: name.replace(" ", " by ", 1) for name in label_columns})
    return page_table("The top of review.csv", table, file="review.csv", most=5) if len(queue) else None


def _gains(context: ReportContext) -> Iterator[Claim]:
    rows = [row for judge in context.real_judges for row in context.index.all(REVIEW_GAIN, judge=judge)]
    for row in rows:
        signs = context.index.table(REVIEW_CURVE, judge=row.judge)["signs"].iloc[0]
        used = (
            f"They were picked by the label given, and by whether the judge {' or '.join(signs)}."
            if signs
            else "They were picked by the label given alone, since the judge showed no sign of doubt."
        )
        picking = f"{row.judge}'s likeliest errors"
        yield decide(ROUTING, context, row, side=1, comparisons=len(rows)).claim(
            f"whether a review of {picking} beats a random one",
            f"A review of {picking} beats a random one.",
            f"A review of {picking} does little better than a random one, if at all.",
            figure=f"Reviewing that fifth of the items, in place of a random fifth, moves agreement with "
            f"{people(context, str(row.pool))} by {context.signed_points.figure(row)}. {used}",
            gauge=difference_gauge(row, context.signed_points),
        )


def _curves(context: ReportContext) -> Subsection:
    curves = []
    pool = ""
    rule = context.majority
    for judge, series in series_for(context.real_judges[:_MOST_JUDGES], OTHERS).items():
        if len(rows := context.index.table(REVIEW_CURVE, judge=judge, variant="")):
            shares = rows["share"].tolist()
            pool = rows["pool"].iloc[0]
            rule = rows["rule"].iloc[0]
            curves += [
                Curve(Series("a random set", MUTED, "_"), shares, rows["random"].tolist(), "dashes"),
                Curve(series, shares, rows["agreement"].tolist()),
            ]
    return Subsection(
        "review",
        "How much would a review by people help?",
        Curves(
            curves,
            share_axis("Share of items sent to people"),
            Axis(f"Agreement with {people(context, pool)}", PERCENT, PERCENT.tick),
        ),
        "The items on which the judge is likeliest to be wrong go first. A reviewed item is given people's label"
        f"{manner(context, rule)}.",
        # With no sign of doubt, the curve shows only which of the judge's labels is wrong more often.
        on_page="always" if any(context.index.table(REVIEW_CURVE).get("signs", ())) else "never",
    )
