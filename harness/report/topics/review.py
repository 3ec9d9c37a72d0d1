"""Is a review by people worth its cost?"""

from collections.abc import Iterator

from harness.analyses.review.routing import REVIEW_CURVE, REVIEW_GAIN
from harness.report.charts.canvas import Axis, Series, series_for
from harness.report.charts.curves import Curve, Curves
from harness.report.charts.style import MUTED, OTHERS
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, Finding, share_axis
from harness.report.gauge import difference_gauge
from harness.report.units import PERCENT, SIGNED_POINTS
from harness.report.wording import RULES


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    yield _curves(evidence).answered(_gains(evidence))


def _gains(evidence: Evidence) -> Iterator[Claim]:
    for judge in evidence.real_judges:
        for row in evidence.all(REVIEW_GAIN, judge=judge):
            if not row.shaky:
                verdict = "beats" if row.sign > 0 else "does not clearly beat"
                yield Finding(
                    f"Sending {judge}'s most doubtful verdicts to people {verdict} sending a random set.",
                    f"With a fifth of the items reviewed, choosing them so moves agreement with the {row.pool} pool by "
                    f"{SIGNED_POINTS.figure(row)}.",
                    32 * (row.sign > 0),
                    judge,
                    gauge=difference_gauge(row, SIGNED_POINTS),
                )


def _curves(evidence: Evidence) -> Exhibit:
    curves, pool, rule = [], "", evidence.majority
    for judge, series in series_for(evidence.real_judges[:3], OTHERS).items():
        if len(rows := evidence.table(REVIEW_CURVE, judge=judge, variant="")):
            shares, pool, rule = rows["share"].tolist(), rows["pool"].iloc[0], rows["rule"].iloc[0]
            curves += [
                Curve(Series("a random set", MUTED, "_"), shares, rows["random"].tolist(), "dashes"),
                Curve(series, shares, rows["agreement"].tolist()),
            ]
    return Exhibit(
        "review",
        "How much would a review by people help?",
        Curves(
            curves,
            share_axis("Share of items sent to people"),
            Axis(f"Agreement with the {pool} pool", PERCENT, PERCENT.tick),
        ),
        f"The items on which the judge is likeliest to be wrong go first, and a reviewed item counts as right. Labels "
        f"are {RULES[rule].manner}. The file review.csv lists the items most worth an expert's time.",
    )
