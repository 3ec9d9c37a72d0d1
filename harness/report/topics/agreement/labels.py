"""Which labels does each judge miss?"""

from collections.abc import Iterator

import pandas as pd

from harness.analyses.agreement.labels import CONFUSION, RECALL
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.replies.unusable import REFUSAL_SHARE
from harness.report.charts.canvas import series_for
from harness.report.charts.forest import Forest, Line
from harness.report.charts.grids import MOST_GRIDS, Grid, Grids
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, Finding, marks, share_axis
from harness.report.gauge import share_gauge
from harness.report.units import PERCENT
from harness.report.wording import RULES, joined
from harness.stats.arrays import Floats


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    yield Exhibit(
        "labels",
        "Which labels does each judge miss?",
        _recall(evidence) if evidence.scale.measure == "agreement" else None,
        "Of the items to which a pool gave each label, the share to which the judge gave it too. This is its recall.",
        claims=[
            found
            for judge in evidence.real_judges
            for of in (_missed_label, _refusals)
            for found in of(evidence, judge)
        ],
    )
    grids = [
        Grid(f"{judge} and {pool}", pool, "judge", cross_table(evidence, cells, "pool_label", "verdict"))
        for judge in evidence.real_judges
        for pool in evidence.pools
        if len(cells := evidence.table(CONFUSION, **evidence.headline(judge), pool=pool, rule=evidence.rule))
    ]
    yield Exhibit(
        "confusion",
        "What does the judge say when the people say otherwise?",
        Grids(grids, evidence.scale.labels),
        f"Rows are the pool's label, {RULES[evidence.rule].manner}, and columns the judge's verdict. Each grid adds up "
        "to 100%, and its diagonal to the agreement."
        + " Further judges are in the tables."
        * (len(grids) > MOST_GRIDS),
    )


def _missed_label(evidence: Evidence, judge: str) -> Iterator[Claim]:
    key = evidence.headline(judge)
    missed = [row for row in evidence.all(RECALL, **key, rule=evidence.rule) if row.side_of(0.5) < 0]
    if evidence.scale.kind != "nominal" or not missed or evidence.only_label(**key):
        return
    row = max(missed, key=lambda row: row.n * (1 - row.estimate))
    overall = evidence.one(AGREEMENT, **key, pool=row.pool, rule=row.rule)
    yield Finding(
        f"{judge} misses most of the items that the {row.pool} pool labels “{row.subject}”.",
        joined(
            f"It gives that label to {PERCENT.figure(row, 'of them')}.",
            f"Its overall agreement with this pool, {PERCENT(overall.estimate)}, hides that."
            if overall and overall.estimate > 0.5
            else "",
        ),
        82,
        judge,
        gauge=share_gauge(row),
    )


def _refusals(evidence: Evidence, judge: str) -> Iterator[Claim]:
    rows = evidence.all(REFUSAL_SHARE, **evidence.headline(judge), rule=evidence.rule)
    if rows := [row for row in rows if row.estimate and not row.shaky]:
        row = max(rows, key=lambda row: row.estimate)
        yield Finding(
            f"{judge} refuses {PERCENT(row.estimate)} of the calls on items that the {row.pool} pool labels "
            f"“{row.subject}”.",
            f"The 95% interval is {PERCENT.span(row)}. Refused calls are left out of its agreement.",
            (55 + 40 * row.estimate) * (row.estimate > 0.05),
            judge,
            gauge=share_gauge(row),
        )


def cross_table(evidence: Evidence, cells: pd.DataFrame, down: str, across: str) -> Floats:
    labels = list(evidence.scale.labels)
    return cells.pivot(index=down, columns=across, values="share").loc[labels, labels].to_numpy(float)


def _recall(evidence: Evidence) -> Forest:
    series = series_for(evidence.pools)
    lines = [
        Line(
            label,
            marks(
                *(
                    (series[str(row.pool)], row)
                    for row in evidence.all(RECALL, **evidence.headline(judge), rule=evidence.rule, subject=label)
                )
            ),
            judge,
        )
        for judge in evidence.real_judges
        for label in evidence.scale.labels
    ]
    return Forest(lines, share_axis("Share of the label that the judge finds", 1))
