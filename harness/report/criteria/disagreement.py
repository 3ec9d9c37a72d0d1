"""On which criteria do the people themselves disagree most?"""

import math
from collections.abc import Iterator, Mapping

from harness.analyses.claim_rules import DISPUTED
from harness.analyses.keys import Pair
from harness.analyses.pools.within import ALPHA_WITHIN, RAW_AGREEMENT
from harness.analyses.rows import InferenceBasis, Row
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import BLUE
from harness.report.claims import Claim, Decision, decide, strongest
from harness.report.context import ReportContext
from harness.report.gauge import correlation_gauge
from harness.report.subsection import Subsection, marks
from harness.report.units import NUMBER, PERCENT
from harness.report.wording import joined, listed


def subsection(audits: Mapping[str, ReportContext]) -> Subsection:
    alphas = _alphas(audits)
    lines = [
        Line(name, marks((Series("", BLUE), row)), pool if len(alphas) > 1 else "")
        for pool, rows in alphas.items()
        for name, row in rows.items()
    ]
    return Subsection(
        "criteria",
        "On which criteria do people themselves disagree most?",
        Forest(lines, Axis("Agreement between raters (Krippendorff's α)", NUMBER, NUMBER.tick, (0, 1))),
        "At 1 the raters of an item always agree, and at 0 no more than by chance. A judge cannot be shown to be much "
        "better than the labels, so a criterion on the left needs clearer guidelines before it needs a better judge.",
        claims=list(_claims(audits, alphas)),
    )


def _alphas(audits: Mapping[str, ReportContext]) -> dict[str, dict[str, Row]]:
    """Return Krippendorff's alpha by pool and criterion: the primary pool first, and the lowest alpha first."""
    primary = next(iter(audits.values())).pool
    found = {}
    for pool in dict.fromkeys((primary, *(pool for one in audits.values() for pool in one.pools))):
        rows = {name: row for name, one in audits.items() if (row := one.index.one(ALPHA_WITHIN, pool=pool))}
        if len(rows) > 1:
            found[pool] = dict(sorted(rows.items(), key=lambda entry: entry[1].estimate))
    return found


def _claims(audits: Mapping[str, ReportContext], alphas: Mapping[str, dict[str, Row]]) -> Iterator[Claim]:
    several = any(len(one.pools) > 1 for one in audits.values())
    for pool, rows in alphas.items():
        yield _claim(audits, rows, f"the {pool} raters" if several else "the raters")


def _claim(audits: Mapping[str, ReportContext], rows: Mapping[str, Row], who: str) -> Claim:
    """Claim on which criteria these raters disagree most, naming each that could be the most disputed.

    The test allows for any pair of criteria having been the furthest apart.
    """
    (worst, lowest), *others = rows.items()

    def against(name: str, row: Row) -> Decision:
        context = audits[name if audits[name].copied(row) else worst]
        return decide(DISPUTED, context, _gap(lowest, row, Pair(worst, name)), comparisons=len(others))

    decisions = {name: against(name, row) for name, row in others}
    clearer = [name for name, decision in decisions.items() if decision.found]
    disputed = [name for name in rows if name not in clearer]
    decision = strongest(decisions.values())
    raw = audits[worst].index.one(RAW_AGREEMENT, pool=lowest.pool)
    assert decision
    best = clearer[-1] if clearer else others[-1][0]
    unmeasured = [name for name in audits if name not in rows]
    claim = decision.claim(
        f"on which criterion {who} disagree most",
        f"Among themselves, {who} disagree most on {listed(disputed)}.",
        f"Among themselves, {who} agree about equally on {listed(list(rows)) if unmeasured else 'every criterion'}.",
        figure=joined(
            f"Where 0 is chance and 1 is perfect, they agree at {NUMBER.figure(lowest, f'on {worst}')}, against "
            f"{NUMBER.figure(rows[best], f'on {best}')}.",
            f"The data do not say which of {listed(disputed)} is worst." if clearer and disputed[1:] else "",
            f"On {worst}, one label is so common that two raters still agree {PERCENT(raw.estimate)} of the time."
            if raw and raw.estimate - lowest.estimate > 0.5 and raw.estimate > 0.8
            else "",
            f"This leaves out {listed(unmeasured)}, where their agreement cannot be measured." if unmeasured else "",
        ),
        gauge=correlation_gauge(lowest),
    )
    return claim.resting_on(*rows.values())


def _gap(lower: Row, higher: Row, subject: Pair) -> Row:
    """Return the difference of two alphas, with an interval that treats them as independent.

    On the same items they tend to err together, so the interval is on the wide side.
    """
    gap = higher.estimate - lower.estimate
    unknown = (math.nan, math.nan)
    lowest, above = lower.interval or unknown
    below, highest = higher.interval or unknown
    return higher._replace(
        subject=subject,
        estimate=gap,
        low=gap - math.hypot(higher.estimate - below, above - lower.estimate),
        high=gap + math.hypot(highest - higher.estimate, lower.estimate - lowest),
        rater_low=math.nan,
        rater_high=math.nan,
        n=min(lower.n, higher.n),
        clusters=min(lower.clusters, higher.clusters),
        basis=InferenceBasis(
            critical_value=min(lower.basis.critical_value, higher.basis.critical_value),
            degrees_of_freedom=min(lower.basis.degrees_of_freedom, higher.basis.degrees_of_freedom),
        ),
    )
