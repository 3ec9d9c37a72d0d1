"""Do the pools differ by more than their raters do? Only `pool_gap` and its test may say."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from harness.analyses.keys import Metric, Pair
from harness.analyses.pools.coefficients import AC1, KAPPA, LABEL_SHARE
from harness.analyses.pools.divergence import DIVERGENCE_BY_QUALITY_GAP, POOLS_DIFFER, POOLS_DIFFER_FLOOR, POOLS_REVERSE
from harness.analyses.pools.gap import DISAGREEMENT_BETWEEN, DISAGREEMENT_WITHIN, POOL_GAP, TOO_FEW_RATERS
from harness.analyses.pools.systematic import DISAGREEMENT_RANDOM, DISAGREEMENT_SYSTEMATIC
from harness.analyses.pools.within import ALPHA_WITHIN, RAW_AGREEMENT
from harness.analyses.rows import ALPHA, Row
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line, Mark
from harness.report.charts.stacks import Stack, Stacks
from harness.report.charts.style import BLUE, FAINT, GOLD, GREEN, INK, MUTED, ORANGE, SKY
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, Finding, interval_of, marks, share_axis, too_few
from harness.report.gauge import correlation_gauge, difference_gauge, share_gauge
from harness.report.sheets import sheet
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT, POINTS, SIGNED_POINTS, p_value
from harness.report.wording import RULES, joined, listed, sentence

_POOR_ALPHA = 0.25
_FLOOR = "with the ratings shuffled between the pools"
_RAMP = (ORANGE, GOLD, FAINT, SKY, BLUE)
_COEFFICIENTS = {ALPHA_WITHIN: "Krippendorff's α", KAPPA: "Fleiss's κ", AC1: "Gwet's AC1"}


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    yield Exhibit(
        "pools",
        "Do the pools differ, or do raters just disagree?",
        Forest(
            [line for pair in evidence.pairs for line in _between_and_within(evidence, pair)],
            Axis("How often two raters of one item disagree", FINE_PERCENT, PERCENT.tick, (0,)),
        ),
        "People disagree even within a pool. The pools differ only if two raters from different pools disagree more "
        "often than two from the same one.",
        claims=[found for pair in evidence.pairs for found in (_gap(evidence, pair), *_systematic(evidence, pair))],
    )
    yield Exhibit(
        "divergence",
        "How often do the pools end up with different labels?",
        Forest(
            [line for pair in evidence.pairs for line in _by_rule(evidence, pair)], share_axis("Share of items"), _FLOOR
        ),
        "Each line is one rule for turning a pool's ratings into a label. The upright stroke is what the figure "
        "would be if the pool names meant nothing. It is context, not a test.",
        claims=[found for pair in evidence.pairs for found in _labels_differ(evidence, pair)],
    )
    yield Exhibit(
        "quality-gap",
        "Do the pools part ways more when two models are close?",
        Forest(
            [line for pair in evidence.pairs for line in _by_gap(evidence, pair)],
            share_axis("Share of items with different labels"),
            _FLOOR,
        ),
        "Pairs are grouped by how far apart their two models' win rates are. "
        f"Labels are {RULES[evidence.majority].manner}.",
    )
    yield _within(evidence).answered((*_one_pool(evidence), *_poor_agreement(evidence)))


def _one_pool(evidence: Evidence) -> Iterator[Claim]:
    for row in evidence.all(RAW_AGREEMENT, pool=evidence.pools[0]) if not evidence.pairs else ():
        figure = f"Two {row.pool} raters give an item the same label {PERCENT.figure(row, 'of the time')}"
        if row.shaky:
            yield too_few("how well the raters agree", figure, 65)
        else:
            yield Finding(
                f"{figure}.", "With one pool, a bias that its raters share cannot be seen.", 65, gauge=share_gauge(row)
            )


def pools_differ(evidence: Evidence, pair: Pair) -> bool:
    gap = evidence.one(POOL_GAP, pool=pair)
    return gap is not None and not gap.shaky and gap.estimate > 0 and gap.p_adjusted <= ALPHA


def _gap(evidence: Evidence, pair: Pair) -> Claim:
    gap, pools = evidence.one(POOL_GAP, pool=pair), f"the {listed(pair)} pools"
    cannot_tell = f"These data cannot tell a pool effect from rater noise, for {pools}."
    if gap is None:
        return Finding(cannot_tell, sentence(evidence.why_not(POOL_GAP, pool=pair)), 72)
    figure = _gap_figure(evidence, gap)
    if gap.shaky or gap.interval is None:
        return too_few(f"whether {pools} differ", figure, 72)
    more = (
        f"The test, which shuffles raters or ratings between the pools, gives {p_value(gap.p_adjusted)}.",
        sentence(gap.note),
    )
    gauge = difference_gauge(gap, SIGNED_POINTS)._replace(clear=pools_differ(evidence, pair))
    if pools_differ(evidence, pair):
        doubt = f"The test finds it ({p_value(gap.p_adjusted)}), though the interval reaches zero." * (gap.sign <= 0)
        claim = f"{sentence(pools)[:-1]} differ by more than rater noise."
        return Finding(claim, joined(f"{figure}.", doubt), 84, more=more, gauge=gauge)
    if gap.least_p >= ALPHA:
        return Finding(cannot_tell, f"{figure}. There are {TOO_FEW_RATERS}.", 72, more=more[:1], gauge=gauge)
    # A gap that lies wholly below zero does so by chance, and rules out no more than its margin of error does.
    reach = gap.interval.high if gap.interval.high > 0 else gap.interval.high - gap.estimate
    missed = f"An effect of up to {POINTS.amount(reach)} could have been missed."
    return Finding(
        f"The data show no pool effect: {listed(pair)} raters do not clearly differ.",
        joined(f"{figure}.", missed, _lone_raters(evidence, pair)),
        78,
        more=more,
        gauge=gauge,
    )


def _lone_raters(evidence: Evidence, pair: Pair) -> str:
    """Such a pool is only shown to be no further from the other's raters than they are from each other."""
    for pool, other in (pair, pair[::-1]):
        if evidence.one(RAW_AGREEMENT, pool=pool) is None:
            return f"The {pool} pool has one rater an item, so the noise is that of the {other} pool alone."
    return ""


def _gap_figure(evidence: Evidence, gap: Row) -> str:
    between, within = (evidence.one(each, pool=gap.pool) for each in (DISAGREEMENT_BETWEEN, DISAGREEMENT_WITHIN))
    assert between and within
    return (
        f"Two raters from different pools disagree {FINE_PERCENT(between.estimate)} of the time, and two from the "
        f"same pool {FINE_PERCENT(within.estimate)}: a gap of {SIGNED_POINTS.figure(gap)}"
    )


def _labels_differ(evidence: Evidence, pair: Pair) -> Iterator[Claim]:
    key = {"pool": pair, "rule": evidence.majority}
    differ, floor, reverse = (evidence.one(name, **key) for name in (POOLS_DIFFER, POOLS_DIFFER_FLOOR, POOLS_REVERSE))
    if differ is None or differ.shaky:
        return
    claim = f"The {listed(pair)} pools give different labels to {PERCENT(differ.estimate)} of items"
    noise = f"Shuffling the ratings between the pools would still give {PERCENT(floor.estimate)}." if floor else ""
    yield Finding(
        f"{claim}." if pools_differ(evidence, pair) else f"{claim}, but rater noise could explain it.",
        joined(f"Labels are {RULES[evidence.majority].manner}, and the 95% interval is {PERCENT.span(differ)}.", noise),
        41 * (differ.estimate > 0),
        more=(
            f"They name opposite winners on {PERCENT.figure(reverse, 'of items')}." if reverse else "",
            sentence(floor.note) if floor else "",
        ),
        gauge=share_gauge(differ),
    )


def _poor_agreement(evidence: Evidence) -> Iterator[Claim]:
    for row in evidence.all(ALPHA_WITHIN):
        raw = evidence.one(RAW_AGREEMENT, pool=row.pool)
        if raw and row.side_of(_POOR_ALPHA) < 0:
            yield Finding(
                f"The {row.pool} raters agree poorly with each other.",
                f"Two of them give the same label {PERCENT(raw.estimate)} of the time. Where 0 is chance and 1 is "
                f"perfect agreement, that scores {NUMBER.figure(row)}.",
                54,
                gauge=correlation_gauge(row),
            )


def _systematic(evidence: Evidence, pair: Pair) -> Iterator[Claim]:
    lasting, random, bound, least = (
        evidence.one(part, pool=pair, variant=variant)
        for part, variant in zip(
            (DISAGREEMENT_SYSTEMATIC, DISAGREEMENT_RANDOM) * 2, ("", "", "at_most", "at_least"), strict=True
        )
    )
    if lasting and random and not lasting.shaky:
        clear = lasting.sign > 0 and pools_differ(evidence, pair)
        yield Finding(
            f"More raters would not bring {listed(pair)} together."
            if clear
            else f"No lasting difference between {listed(pair)} is clear.",
            f"Of their disagreement, {POINTS.figure(lasting, 'are systematic')} and would remain with any number of "
            f"raters. The other {POINTS(random.estimate)} are random, and would average out."
            + " An estimate of a part near zero can fall below it."
            * (lasting.estimate < 0),
        )
    elif bound and least and not bound.shaky:
        yield Finding(
            f"More raters would remove part of the disagreement between {listed(pair)}.",
            f"Of their disagreement, at most {POINTS.figure(bound, 'are systematic')}, and at least "
            f"{POINTS(least.estimate)} are random and would average out.",
        )


def _group(evidence: Evidence, pair: Pair) -> str:
    return str(pair) if len(evidence.pairs) > 1 else ""


def _between_and_within(evidence: Evidence, pair: Pair) -> Iterator[Line]:
    for label, where, series in (
        ("from different pools", DISAGREEMENT_BETWEEN, Series("", INK)),
        ("from the same pool", DISAGREEMENT_WITHIN, Series("", MUTED, hollow=True)),
    ):
        yield Line(label, marks((series, evidence.one(where, pool=pair))), _group(evidence, pair))


def _by_rule(evidence: Evidence, pair: Pair) -> Iterator[Line]:
    for row in evidence.all(POOLS_DIFFER, pool=pair):
        floor = evidence.one(POOLS_DIFFER_FLOOR, pool=pair, rule=row.rule)
        yield Line(RULES[row.rule].name, marks((Series("", GREEN), row), floor=floor), _group(evidence, pair))


def _by_gap(evidence: Evidence, pair: Pair) -> Iterator[Line]:
    bands = evidence.table(DIVERGENCE_BY_QUALITY_GAP, pool=pair, rule=evidence.majority).to_dict("records")
    for band in bands if len(bands) > 1 else ():
        ends = " to ".join(dict.fromkeys(f"{band[end] * 100:.0f}" for end in ("gap_from", "gap_to")))
        floor = None if pd.isna(band["floor"]) else band["floor"]
        mark = Mark(Series("", GREEN), band["differ"], interval_of(band["low"], band["high"]), floor)
        yield Line(f"{ends} points apart", [mark], _group(evidence, pair))


def _label_series(labels: Sequence[str]) -> list[Series]:
    """Spread over a run of colours, so that ordered labels look ordered."""
    steps = np.linspace(0, len(_RAMP) - 1, len(labels)).round().astype(int)
    return [Series(label, _RAMP[step]) for label, step in zip(labels, steps, strict=True)]


def _within(evidence: Evidence) -> Exhibit:
    def written(metric: Metric, pool: str) -> str:
        return (PERCENT if metric == RAW_AGREEMENT else NUMBER).cell(evidence.one(metric, pool=pool))

    titles = {RAW_AGREEMENT: "two raters agree", **_COEFFICIENTS}
    rows = [
        {"pool": pool} | {title: written(metric, pool) for metric, title in titles.items()}
        for pool in evidence.pools
        if evidence.one(RAW_AGREEMENT, pool=pool)
    ]
    note = "The last three allow for chance: 1 is perfect agreement, and 0 is guessing. Brackets hold 95% intervals."
    labels = evidence.scale.labels
    shares = {
        pool: {row.subject: row.estimate for row in evidence.all(LABEL_SHARE, pool=pool)} for pool in evidence.pools
    }
    stacks = [Stack(pool, [found.get(label, 0) for label in labels]) for pool, found in shares.items() if found]
    return Exhibit(
        "within",
        "How does each pool use the labels, and does it agree with itself?",
        Stacks(stacks, _label_series(labels)) if len(labels) <= len(_RAMP) else None,
        "The share of each pool's ratings that give each label.",
        sheet=sheet("Agreement within each pool", pd.DataFrame(rows), note) if rows else None,
    )
