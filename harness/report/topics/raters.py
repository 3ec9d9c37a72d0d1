"""Which raters are a problem?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.analyses.agreement.correlation import CORRELATION, CORRELATION_LEAN
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.claim_rules import (
    COPIED,
    CORRELATION_MARGIN,
    DISAGREEMENT_DRIFT,
    LEFT_OUT,
    POOL_DRIFT,
    STANDING_OUT,
    VERDICT_MARGIN,
    ClaimRule,
    p_from_interval,
)
from harness.analyses.keys import Pair
from harness.analyses.leaderboards.rankings import BOARD_TAU
from harness.analyses.pools.coefficients import LABEL_SHARE
from harness.analyses.pools.divergence import POOLS_DIFFER
from harness.analyses.pools.gap import POOL_GAP
from harness.analyses.pools.within import ALPHA_WITHIN
from harness.analyses.raters.drift import DRIFT, DRIFT_TABLE, LABEL_DRIFT
from harness.analyses.raters.flags import FLAGGED_SHARE, RATER_FLAG, RATERS_TABLE
from harness.analyses.raters.identical import IDENTICAL_SHARE, SUSPECT_ITEMS
from harness.analyses.raters.without_flagged import LEAN_SHIFT, WITHOUT_FLAGGED, WITHOUT_SUSPECT
from harness.analyses.rows import Row
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.curves import Curve, Curves
from harness.report.charts.style import INK
from harness.report.claims import Claim, Decision, decide, decide_from_p, observe, strongest
from harness.report.context import ReportContext
from harness.report.gauge import difference_gauge
from harness.report.page_tables import PageTable, page_table
from harness.report.subsection import Subsection, pool_series, share_axis
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT, SIGNED_NUMBER, SIGNED_POINTS
from harness.report.wording import count, joined, listed, raters_of, ratings_of

_MOST_DOTS = 400
_MOST_FLAGGED = 12
_MOST_NEXT = 3
_FEW_RATERS = 6
"""The fewest raters among whom one is tested.

Fewer show the spread of honest raters so poorly that even a gross fault passes the test.
"""
_LEFT_OUT = {WITHOUT_FLAGGED: "the raters who stand out", WITHOUT_SUSPECT: "the ratings that look copied"}


def subsections(context: ReportContext) -> Iterator[Subsection]:
    raters = _raters(context).answered(_flagged(context))
    # Among too few raters to test, the table's concerns are all that there is to go by.
    yield raters if raters.page_table and not raters.drawing else replace(raters, on_page="if found")
    for variant, words in _LEFT_OUT.items():
        yield Subsection(
            variant.replace("_", "-"),
            f"What changes without {words}?",
            page_table=_without(context, variant),
            claims=[*(_copied(context) if variant == WITHOUT_SUSPECT else ()), *_lean_shifts(context, variant)],
        )
    yield _drift(context).answered((*_trends(context), *_label_trends(context)))


def _flagged(context: ReportContext) -> Iterator[Claim]:
    for pool in context.pools:
        raters = context.index.table(RATERS_TABLE, pool=pool)
        row = context.index.row(FLAGGED_SHARE, pool=pool)
        if raters.empty or not (row.defined or raters["one_choice"].any()):
            continue
        flagged = raters[raters["flagged"]]
        few = row.n < _FEW_RATERS
        first = _named(flagged, "reason")
        following = _named(_next(raters), "concern")
        unclear = joined(
            f"The most unusual is {first or following}" if first or following else "",
            "There are too few raters to test one against the rest."
            if few
            else (f"The test of {count(row.n, 'rater')} singles out nobody." if flagged.empty else ""),
        )
        claim = decide_from_p(STANDING_OUT, context, row, raters["p_adjusted"].min(), unclear).claim(
            f"whether any of the {raters_of(context, pool)} is a problem",
            f"{len(flagged):,} of the {row.n:,} {raters_of(context, pool)} tested "
            f"{'stands' if len(flagged) == 1 else 'stand'} out from the rest.",
            figure=f"That covers {FINE_PERCENT(row.estimate)} of {ratings_of(context, pool)}, which the main "
            "figures keep.",
            rows=context.index.all(RATER_FLAG, pool=pool),
            more=[
                f"The clearest is {first}" if first else "",
                f"Next, just short of the test, comes {following}" if first and following else "",
            ],
            advice=f"Read some ratings by the {raters_of(context, pool)} who stand out, whom tables/raters.csv "
            "lists first, before you retrain or replace anyone.",
        )
        # A rater who always gives one label is a fact, which the first screen repeats though no test could flag it.
        yield replace(claim, passes_screen_level=True) if few and raters["one_choice"].any() else claim


def _next(raters: pd.DataFrame) -> pd.DataFrame:
    """Return the raters who come closest to being flagged."""
    return raters[~raters["flagged"] & (raters["concern"] != "")].head(_MOST_NEXT)


def _named(raters: pd.DataFrame, column: str) -> str:
    if raters.empty:
        return ""
    said = raters[column].iloc[0]
    return f"{raters['rater'].iloc[0]}, who {said[0] if column == 'reason' else said}."


def _copied(context: ReportContext) -> Iterator[Claim]:
    """Yield a claim for each pool whose ratings look copied. The first screen has this as a warning."""
    for pool in context.pools:
        if warning := context.copied(row := context.index.row(IDENTICAL_SHARE, pool=pool)):
            alpha = [context.index.row(ALPHA_WITHIN, pool=pool, variant=variant) for variant in ("", WITHOUT_SUSPECT)]
            falls = " with them and ".join(NUMBER(one.estimate) for one in alpha)
            yield observe(
                COPIED,
                [row, *alpha],
                warning,
                f"Their agreement beyond chance is {falls} without." if all(one.defined for one in alpha) else "",
                advice=f"Before you rely on {ratings_of(context, pool)}, check how they were exported and merged: "
                f"tables/{SUSPECT_ITEMS.name}.csv lists the items whose ratings look copied.",
            )


def _lean_shifts(context: ReportContext, variant: str) -> Iterator[Claim]:
    ordinal = context.scale.measure == "correlation"
    words = _LEFT_OUT[variant]
    unit, margin = (SIGNED_NUMBER, CORRELATION_MARGIN) if ordinal else (context.signed_points, VERDICT_MARGIN)
    shifts = [row for row in context.index.all(LEAN_SHIFT, variant=None) if row.judge in context.real_judges]
    for shift in (row for row in shifts if row.variant == variant):
        assert isinstance(shift.pool, Pair)
        key = {"judge": shift.judge, "pool": shift.pool, "condition": shift.condition, "rule": shift.rule}
        main, without = (context.index.row(context.measure.lean, **key, variant=each) for each in ("", variant))
        decision = decide(LEFT_OUT, context, shift, comparisons=len(shifts), margin=margin)
        yield decision.claim(
            f"whether {shift.judge}'s lean depends on {words}",
            f"Without {words}, {shift.judge}'s lean moves toward the {shift.pool.favoured(decision.sign).first} pool.",
            f"{shift.judge}'s lean is much the same without {words}.",
            figure=f"Toward {shift.pool.second} and away from {shift.pool.first}, it is {unit(without.estimate)} "
            f"without them and {unit(main.estimate)} with them: a change of {unit.figure(shift)}.",
            rows=(main, without),
            advice=f"Quote {shift.judge}'s lean both with and without {words}.",
        )


def _trend(context: ReportContext, kind: ClaimRule, row: Row, comparisons: int) -> Decision:
    """Decide on a trend over time, by the larger of two p-values if its interval covers raters.

    The analysis's own test is the more careful where raters are few, and the interval's can give smaller values.
    """
    p = max(p_from_interval(row, 0), row.p if row.covers_raters else 0) if row.interval and row.p >= 0 else None
    return decide(kind, context, row, comparisons=comparisons, p=p)


def _trends(context: ReportContext) -> Iterator[Claim]:
    for row in (rows := context.index.all(DRIFT)):
        decision = _trend(context, DISAGREEMENT_DRIFT, row, len(rows))
        yield decision.claim(
            f"whether disagreement with {ratings_of(context, row.pool)} changes over time",
            f"Disagreement with {ratings_of(context, row.pool)} {'grows' if decision.sign > 0 else 'falls'} over time.",
            f"Disagreement with {ratings_of(context, row.pool)} stays level over time.",
            figure=f"From the first rating to the last, that moves by {context.signed_points.figure(row)}.",
            more=["The raters, those whom they meet, or the items may have changed." if decision.found else ""],
            gauge=difference_gauge(row, SIGNED_POINTS),
            advice=f"Have the {raters_of(context, row.pool)} label some early items again, to tell a change in them "
            "from one in the items."
            if decision.sign > 0
            else "",
        )


def _label_trends(context: ReportContext) -> Iterator[Claim]:
    """Claim whether the pools' use of a label moves apart over time.

    A pool that drifts gives the steady one the opposite trend against it, so a pool is named only if its own rate
    moves.
    """
    rows = context.index.all(LABEL_DRIFT)
    decisions = [_trend(context, POOL_DRIFT, row, len(rows)) for row in rows]

    def own(decision: Decision) -> Row:
        return context.index.row(LABEL_DRIFT, pool=decision.row.pool, subject=decision.row.subject, variant="own")

    def moved(decision: Decision) -> bool:
        alone = _trend(context, POOL_DRIFT, own(decision), len(context.pools))
        return decision.found and alone.found and alone.sign == decision.sign

    if not (decision := strongest(list(filter(moved, decisions)) or decisions)):
        return
    row = decision.row
    label = f"“{decision.row.subject}”"
    others = listed([pool for pool in context.pools if pool != row.pool])
    which = "These data do not show which pool moved." if decision.found else ""
    if moved(decision):
        which = f"The {row.pool} pool's own share moves by {context.signed_points.figure(own(decision))}."
    yield decision.claim(
        "whether the pools move apart over time",
        f"The pools move {'together' if _converges(context, row) else 'apart'} over time"
        + (f": {row.pool} says {label} {'more' if decision.sign > 0 else 'less'} often." if moved(decision) else "."),
        "The pools keep in step over time, on every label.",
        figure=joined(
            f"From its first rating to its last, the {row.pool} pool's share of {label} moves by "
            f"{context.signed_points.figure(row, f'against {others}')}.",
            which,
        ),
        rows=[own(decision)],
        gauge=difference_gauge(row, SIGNED_POINTS),
        advice=f"Check whether the guidance on {label}, or who rates, changed while the work went on.",
    )


def _converges(context: ReportContext, trend: Row) -> bool:
    """Whether the pool's gap from the others, on either side of them, is clearly smaller at the end of the work."""
    shares = {row.pool: row.estimate for row in context.index.all(LABEL_SHARE, subject=trend.subject)}
    middle = shares.pop(trend.pool) - float(np.mean(list(shares.values())))
    return middle * trend.estimate < 0 and abs(middle) > abs(trend.estimate) / 4


def _raters(context: ReportContext) -> Subsection:
    table = context.index.table(RATERS_TABLE)
    question = "Do any raters stand out?"
    tested = table[table["p"].notna()] if len(table) else table
    if len(tested) < _FEW_RATERS:
        return Subsection("raters", question, page_table=_concerns(context, table))
    flagged = tested[tested["flagged"]]
    column = "ratings"
    up = Axis("Ratings given", str, "{:,.0f}".format, (0,), whole=True)
    if tested["ratings"].max() < 1.5 * tested["ratings"].min() and tested["agreement_own_pool"].notna().any():
        column = "agreement_own_pool"
        up = share_axis("Agreement with their own pool" if context.pairs else "Agreement with the others")

    def dots(rows: pd.DataFrame, series: Series) -> Curve:
        rows = rows.iloc[:: len(rows) // _MOST_DOTS + 1].dropna(subset=column)
        # A rater who always says the same has no correlation, and tracks nobody.
        return Curve(series, rows["correlation_with_others"].fillna(0).tolist(), rows[column].tolist(), "points")

    others = tested[~tested["flagged"]]
    curves = [
        dots(others[others["pool"] == pool], series._replace(hollow=True))
        for pool, series in pool_series(context).items()
    ]
    return Subsection(
        "raters",
        question,
        Curves(
            [*curves, dots(flagged, Series("stands out", INK, "X"))],
            Axis("Correlation with other raters of the same items", NUMBER, NUMBER.tick, (0,)),
            up,
        ),
        "Each mark is a rater with enough ratings to test; one near zero does not track the others at all. Standing "
        "out is a reason to look, not proof of bad work."
        + (" Only a sample of the raters is drawn." if len(tested) >= _MOST_DOTS else ""),
        page_table=_concerns(context, table),
    )


def _concerns(context: ReportContext, raters: pd.DataFrame) -> PageTable | None:
    rows = []
    for pool, own in raters.groupby("pool", sort=False) if len(raters) else ():
        unflagged = "too few raters to test" if own["p"].count() < _FEW_RATERS else "short of the test"
        for row in pd.concat([own[own["flagged"]].head(_MOST_FLAGGED), _next(own)]).to_dict("records"):
            outcome, why = ("stands out", str(row["reason"])) if row["flagged"] else (unflagged, row["concern"])
            rows.append((pool if context.pairs else "", row["rater"], outcome, why))
    table = pd.DataFrame(rows, columns=["pool", "rater", "outcome", "why"])
    note = "tables/raters.csv has every rater, in order of concern."
    return page_table("Raters who stand out, and who comes next", table, note) if rows else None


def _without(context: ReportContext, variant: str) -> PageTable | None:
    """Tabulate the headline figures with and without the ratings that this variant leaves out."""
    ordinal = context.scale.measure == "correlation"
    rows = []
    headlines = {
        ALPHA_WITHIN: ("Agreement beyond chance (α)", NUMBER, ""),
        POOL_GAP: ("Gap between the pools, in percentage points", SIGNED_POINTS, ""),
        BOARD_TAU: ("Kendall's τ between the leaderboards", NUMBER, context.board_rule),
        POOLS_DIFFER: ("Items with different labels", PERCENT, context.majority),
    }
    if ordinal:
        headlines |= {CORRELATION: ("Correlation", NUMBER, ""), CORRELATION_LEAN: ("Lean", SIGNED_NUMBER, "")}
    else:
        headlines |= {
            AGREEMENT: ("Agreement", FINE_PERCENT, context.rule),
            LEAN: ("Lean, in points", SIGNED_POINTS, context.rule),
        }
    for metric, (title, unit, rule) in headlines.items():
        for row in context.index.all(metric, rule=rule, variant=variant):
            if row.condition == context.results.primary.get(str(row.judge), ""):
                main = context.index.one(metric, judge=row.judge, pool=row.pool, condition=row.condition, rule=rule)
                rows.append((title, row.judge, str(row.pool) if context.pairs else "", unit.cell(main), unit.cell(row)))
    table = pd.DataFrame(rows, columns=["figure", "judge", "pool", "with them", "without them"])
    note = joined(
        "Brackets hold 95% intervals.",
        "A lean above zero is toward the second pool." if context.judges and context.pairs else "",
        "What is left out was picked by its agreement, so agreement changes partly by construction.",
    )
    return page_table("The headline figures", table, note) if rows else None


def _drift(context: ReportContext) -> Subsection:
    curves = [
        Curve(series, rows["period"].tolist(), rows["disagreement"].tolist())
        for pool, series in pool_series(context).items()
        if len(rows := context.index.table(DRIFT_TABLE, pool=pool)) and len(rows := rows.dropna(subset="disagreement"))
    ]
    return Subsection(
        "drift",
        "Do the raters drift over time?",
        Curves(
            curves,
            Axis("Period, from the first ratings to the last", str, whole=True),
            share_axis("Disagreement with other raters of the same item"),
        ),
        "A steady climb can mean tiring raters, changed guidance, or simply harder items.",
        on_page="if found",
    )
