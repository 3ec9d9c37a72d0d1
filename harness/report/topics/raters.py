"""Which raters are a problem?"""

from collections.abc import Iterator
from operator import attrgetter

import pandas as pd

from harness.analyses.agreement.correlation import CORRELATION, CORRELATION_LEAN
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.pools.divergence import POOLS_DIFFER
from harness.analyses.pools.gap import POOL_GAP
from harness.analyses.pools.within import ALPHA_WITHIN
from harness.analyses.raters.drift import DRIFT, DRIFT_TABLE, LABEL_DRIFT
from harness.analyses.raters.flags import FLAGGED_SHARE, RATER_FLAG, RATERS_TABLE
from harness.report.charts.canvas import Axis, Series, series_for
from harness.report.charts.curves import Curve, Curves
from harness.report.charts.style import INK
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, Finding, share_axis
from harness.report.gauge import difference_gauge
from harness.report.sheets import Sheet, excerpt, sheet
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT, SIGNED_NUMBER, SIGNED_POINTS

_MOST_DOTS = 400


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    yield _raters(evidence).answered(_flagged(evidence))
    without = Exhibit("without-flagged", "What changes without those raters?", sheet=_without_flagged(evidence))
    yield without.answered(_leans_without(evidence))
    yield _drift(evidence).answered(_trends(evidence))


def _flagged(evidence: Evidence) -> Iterator[Claim]:
    for row in evidence.all(FLAGGED_SHARE):
        if flags := evidence.all(RATER_FLAG, pool=row.pool):
            busiest = evidence.table(RATERS_TABLE, pool=row.pool, rater=max(flags, key=attrgetter("estimate")).subject)
            flagged, reason = len(flags), busiest["reason"].iloc[0][0]
            verb = "stands" if flagged == 1 else "stand"
            yield Finding(
                f"{flagged:,} of the {row.n:,} {row.pool} raters tested {verb} out from the rest.",
                f"That covers {FINE_PERCENT(row.estimate)} of the pool's ratings, which the main figures keep. "
                f"One reason: {reason}.",
                44 + 40 * row.estimate,
            )
        else:
            yield Finding(f"No {row.pool} rater stands out, among the {row.n:,} with enough ratings to test.", "")


def _leans_without(evidence: Evidence) -> Iterator[Claim]:
    unit = SIGNED_NUMBER if evidence.scale.measure == "correlation" else SIGNED_POINTS
    for pair, main, rows in evidence.leans(variant="without_flagged"):
        for without in (row for row in rows if not (row.shaky or main.shaky)):
            verb, weight = ("holds", 0) if main.sign == without.sign else ("changes", 66)
            yield Finding(
                f"Without the raters who stand out, the finding on {main.judge}'s lean {verb}.",
                f"Toward {pair.second} and away from {pair.first}, it is {unit.figure(without, 'without them')}, "
                f"and {unit(main.estimate)} with them.",
                weight,
                main.judge,
            )


def _trends(evidence: Evidence) -> Iterator[Claim]:
    for row in evidence.all(DRIFT):
        detail = f"From its first rating to its last, disagreement moves by {SIGNED_POINTS.figure(row)}."
        if row.found:
            claim = f"The {row.pool} raters disagree with others {'more' if row.sign > 0 else 'less'} as time goes on."
            detail += " The raters may have changed, or the later items may be of another kind."
            yield Finding(claim, detail, 30, gauge=difference_gauge(row, SIGNED_POINTS))
        elif not row.shaky:
            yield Finding(f"The {row.pool} pool shows no clear drift over time.", detail)
    for pool in evidence.pools:
        if rows := [row for row in evidence.all(LABEL_DRIFT, pool=pool) if row.found]:
            row = max(rows, key=lambda row: abs(row.estimate))
            claim = f"The {pool} pool says “{row.subject}” {'more' if row.sign > 0 else 'less'} often as time goes on."
            yield Finding(claim, f"Against the other pools, its share moves by {SIGNED_POINTS.figure(row)}.", 48)


def _raters(evidence: Evidence) -> Exhibit:
    table, question = evidence.table(RATERS_TABLE), "Do any raters stand out?"
    tested = table[table["p"].notna()] if len(table) else table
    if tested.empty:
        return Exhibit("raters", question)
    flagged = tested[tested["flagged"]].sort_values("p_adjusted", kind="stable")
    column, up = "ratings", Axis("Ratings given", str, "{:,.0f}".format, (0,), whole=True)
    if tested["ratings"].max() < 1.5 * tested["ratings"].min() and tested["agreement_own_pool"].notna().any():
        column, up = "agreement_own_pool", share_axis("Agreement with their own pool")

    def dots(rows: pd.DataFrame, series: Series) -> Curve:
        rows = rows.iloc[:: len(rows) // _MOST_DOTS + 1].dropna(subset=column)
        # A rater who always says the same has no correlation, and tracks nobody.
        return Curve(series, rows["correlation_with_others"].fillna(0).tolist(), rows[column].tolist(), "points")

    others = tested[~tested["flagged"]]
    curves = [
        dots(others[others["pool"] == pool], series._replace(hollow=True))
        for pool, series in series_for(evidence.pools).items()
    ]
    return Exhibit(
        "raters",
        question,
        Curves(
            [*curves, dots(flagged, Series("stands out", INK, "X"))],
            Axis("Correlation with other raters of the same items", NUMBER, NUMBER.tick, (0,)),
            up,
        ),
        "Each mark is a rater with enough ratings to test; one near zero does not track the others at all. Standing "
        "out is a reason to look, not proof of bad work." + " Large pools are thinned." * (len(tested) >= _MOST_DOTS),
        sheet=excerpt(flagged, "Raters who stand out", ["pool", "rater", "reason"], RATERS_TABLE),
    )


def _without_flagged(evidence: Evidence) -> Sheet | None:
    ordinal, rows = evidence.scale.measure == "correlation", []
    headlines = {
        ALPHA_WITHIN: ("Agreement beyond chance (α)", NUMBER, ""),
        POOL_GAP: ("Gap between the pools, in points", SIGNED_POINTS, ""),
        POOLS_DIFFER: ("Items with different labels", PERCENT, evidence.majority),
    }
    if ordinal:
        headlines |= {CORRELATION: ("Correlation", NUMBER, ""), CORRELATION_LEAN: ("Lean", SIGNED_NUMBER, "")}
    else:
        headlines |= {
            AGREEMENT: ("Agreement", FINE_PERCENT, evidence.rule),
            LEAN: ("Lean, in points", SIGNED_POINTS, evidence.rule),
        }
    for metric, (title, unit, rule) in headlines.items():
        for row in evidence.all(metric, rule=rule, variant="without_flagged"):
            if row.condition == evidence.results.primary.get(str(row.judge), ""):
                main = evidence.one(metric, judge=row.judge, pool=row.pool, condition=row.condition, rule=rule)
                rows.append((title, row.judge, str(row.pool), unit.cell(main), unit.cell(row)))
    table = pd.DataFrame(rows, columns=["figure", "judge", "pool", "with everyone", "without them"])
    note = "Brackets hold 95% intervals." + " A lean above zero is toward the second pool." * bool(evidence.judges)
    return sheet("The headline figures", table, note) if rows else None


def _drift(evidence: Evidence) -> Exhibit:
    curves = [
        Curve(series, rows["period"].tolist(), rows["disagreement"].tolist())
        for pool, series in series_for(evidence.pools).items()
        if len(rows := evidence.table(DRIFT_TABLE, pool=pool)) and len(rows := rows.dropna(subset="disagreement"))
    ]
    return Exhibit(
        "drift",
        "Do the raters drift over time?",
        Curves(
            curves,
            Axis("Period, from each pool's first ratings to its last", str, whole=True),
            share_axis("Disagreement with other raters of the same item"),
        ),
        "A steady climb can mean tiring raters, changed guidance, or simply harder items.",
    )
