"""Do the pools differ by more than their raters do?"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from harness.analyses.claim_rules import (
    LABEL_USE,
    LABELS_DIFFER,
    POOL_EFFECT,
    POOR,
    RELIABILITY,
    p_from_interval,
)
from harness.analyses.keys import Pair
from harness.analyses.pools.coefficients import LABEL_SHARE
from harness.analyses.pools.divergence import DIVERGENCE_BY_QUALITY_GAP, POOLS_DIFFER, POOLS_DIFFER_FLOOR, POOLS_REVERSE
from harness.analyses.pools.gap import DISAGREEMENT_BETWEEN, DISAGREEMENT_WITHIN, POOL_GAP, TOO_FEW_RATERS
from harness.analyses.pools.label_gaps import LABEL_GAP
from harness.analyses.pools.systematic import DISAGREEMENT_SYSTEMATIC
from harness.analyses.pools.within import ALPHA_WITHIN, RAW_AGREEMENT
from harness.analyses.rows import SIGNIFICANCE_LEVEL, Row
from harness.memo import memoised
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line, Mark
from harness.report.charts.stacks import Stack, Stacks
from harness.report.charts.style import FAINT, GREEN, INK, MINT, MUTED, PINK, PURPLE
from harness.report.claims import Claim, Decision, decide, describe, strongest
from harness.report.context import ReportContext
from harness.report.gauge import correlation_gauge, difference_gauge, share_gauge
from harness.report.subsection import Subsection, interval_of, marks, share_axis
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT, POINTS, ROUNDS_TO_ZERO, SIGNED_POINTS, p_value
from harness.report.wording import RULES, count, joined, listed, raters_of, sentence
from harness.stats.pool_gap import N_PERMUTATIONS

_POOR_ALPHA = 0.25
_NULL = "permutation null"
_RAMP = (PURPLE, PINK, FAINT, MINT, GREEN)


def subsections(context: ReportContext) -> Iterator[Subsection]:
    yield Subsection(
        "pools",
        "Do the pools differ, or do raters just disagree?",
        Forest(
            [line for pair in context.pairs for line in _between_and_within(context, pair)],
            Axis("How often two raters of one item disagree", FINE_PERCENT, PERCENT.tick, (0,)),
        ),
        "On the items that both pools rated. People disagree even within a pool. The pools differ only if two raters "
        "from different pools disagree more often than two from the same one.",
        claims=[found for pair in context.pairs for found in (gap_claim(context, pair), *_label_gap(context, pair))],
    )
    yield Subsection(
        "divergence",
        "How often do the pools end up with different labels?",
        Forest(
            [line for pair in context.pairs for line in _by_rule(context, pair)], share_axis("Share of items"), _NULL
        ),
        "Each line is one rule for turning a pool's ratings into a label. The upright stroke is what the figure "
        "would be with the ratings permuted between the pools. It is context, not a test.",
        on_page="without chart",
        claims=[found for pair in context.pairs for found in _labels_differ(context, pair)],
    )
    yield Subsection(
        "quality-gap",
        "Do the pools part ways more when two models are close?",
        Forest(
            [line for pair in context.pairs for line in _by_gap(context, pair)],
            share_axis("Share of items with different labels"),
            _NULL,
        ),
        "Pairs are grouped by how far apart their two models' win rates are. "
        f"Labels are {RULES[context.majority].manner}.",
        on_page="never",
    )


def within(context: ReportContext) -> Iterator[Subsection]:
    """Yield how each pool uses the labels, and how well its own raters agree."""
    yield _within(context).answered(_reliability(context))


def pool_effect(context: ReportContext, pair: Pair) -> Decision:
    """Decide whether two pools differ by more than rater noise.

    Both the bootstrap interval and the permutation test must show it, since each fails in designs where the other
    holds.
    """
    gap = context.index.one(POOL_GAP, pool=pair, variant="net") or context.index.row(POOL_GAP, pool=pair)
    comparisons = len(context.pairs)
    obstacle = ""
    if gap.basis.least_p > POOL_EFFECT.significance_level:
        obstacle = f"there are {TOO_FEW_RATERS}: they may only differ as any few people do"
    p = max(p_from_interval(gap, 0, 1), gap.p if gap.p > 1 / N_PERMUTATIONS else 0) if gap.interval else None
    items = context.shared_items(pair)
    return decide(POOL_EFFECT, context, gap, side=1, comparisons=comparisons, p=p, items=items, obstacle=obstacle)


def gap_claim(context: ReportContext, pair: Pair) -> Claim:
    """Word the decision of `pool_effect`, with the rates of disagreement between and within the pools."""
    decision = pool_effect(context, pair)
    gap = context.index.row(POOL_GAP, pool=pair)
    net = decision.row
    pools = f"the {listed(pair)} pools"
    rows = _disagreements(context, pair)
    between, first, second = (FINE_PERCENT(row.estimate) for row in rows)
    figure = (
        f"On the {count(context.shared_items(pair), 'item')} that both rated, raters from different pools disagree "
        f"{between} of the time, two {pair.first} raters {first} and two {pair.second} raters {second}: a gap of "
        f"{context.signed_points.figure(gap)} over their mean."
    )
    if abs(net.estimate - gap.estimate) > 0.01:
        figure += f" Allowing for which items have more ratings, it is {context.signed_points.figure(net)}."
    if net.interval and not (decision.found or decision.absent):
        reach = max(net.interval.high, net.interval.high - net.estimate, (net.interval.high - net.interval.low) / 2)
        figure += f" An effect of up to {context.points.amount(reach)} could have been missed."
    lasting = context.index.one(DISAGREEMENT_SYSTEMATIC, pool=pair)
    return decision.claim(
        f"whether {pools} differ by more than rater noise",
        f"{sentence(pools)[:-1]} differ by more than rater noise.",
        f"{sentence(pools)[:-1]} disagree with each other about as often as with themselves: any pool effect is under "
        f"5 {context.points.noun}.",
        unclear=f"The data show no clear pool effect between {listed(pair)} raters, but cannot rule one out.",
        toward=f"The data point toward a real difference between {pools}, but it is not settled.",
        figure=figure,
        rows=rows,
        more=(
            f"The permutation test gives {p_value(gap.p)}.",
            sentence(gap.note) if gap.basis.least_p < SIGNIFICANCE_LEVEL else "",
            f"Of their disagreement, {context.points.figure(lasting, 'would remain')} with any number of raters."
            if lasting and decision.found and lasting.sign > 0
            else "",
        ),
        gauge=difference_gauge(net, SIGNED_POINTS) if decision.trusted else None,
        advice=f"Decide whether {' or '.join(pair)} raters speak for your users, and set `primary.pool` to that pool.",
    ).resting_on(gap)


def _disagreements(context: ReportContext, pair: Pair) -> list[Row]:
    within = (context.index.row(DISAGREEMENT_WITHIN, pool=pair, variant=own) for own in Pair._fields)
    return [context.index.row(DISAGREEMENT_BETWEEN, pool=pair), *within]


def _label_gap(context: ReportContext, pair: Pair) -> Iterator[Claim]:
    rows = context.index.all(LABEL_GAP, pool=pair)
    labels = len(context.scale.labels)
    comparisons = len(context.pairs) * (labels if labels > 2 else 1)
    # With two labels, one gap mirrors the other.
    rows = rows if labels > 2 else [row for row in rows if row.subject == (context.failure or context.scale.labels[0])]
    if (decision := strongest(decide(LABEL_USE, context, row, comparisons=comparisons) for row in rows)) is None:
        return
    row = decision.row
    more, less = pair.favoured(decision.sign)
    shares = [context.index.row(LABEL_SHARE, pool=pool, subject=row.subject) for pool in (more, less)]
    size = context.points.figure(row.toward(decision.sign))
    label = f"“{row.subject}”"
    figure = f"On the {count(row.n, 'item')} that both rated, the {more} pool says {label} more often by {size}."
    if abs(shares[0].estimate - shares[1].estimate - abs(row.estimate)) < ROUNDS_TO_ZERO:
        high, low = (FINE_PERCENT(share.estimate) for share in shares)
        figure = f"The {more} pool says {label} on {high} and the {less} pool on {low}: a gap of {size}."
    others = context.index.one(LABEL_GAP, pool=pair, subject=row.subject, variant="raters_as_far")
    if others and others.estimate and row.low * row.high > 0 and not decision.absent:
        lone, many = sorted(pair, key=lambda pool: len(context.corpus.by_pool[pool].raters))
        figure += f" But the {lone} pool is one person, and {others.estimate:.0f} of the {others.n:,} {many} raters "
        figure += "lie as far out."
        decision = decision._replace(reason="" if decision.trusted else decision.reason)
    yield decision.claim(
        f"whether {more} raters in general say {label} more often than {less} raters",
        f"The {more} pool says {label} more often than the {less} pool does.",
        f"The {listed(pair)} pools use each label about equally often, to within 5 {context.points.noun}.",
        figure=figure,
        rows=[*shares, others],
        gauge=difference_gauge(row, POINTS, pair),
    )


def _labels_differ(context: ReportContext, pair: Pair) -> Iterator[Claim]:
    key = {"pool": pair, "rule": context.majority}
    differ, null, reverse = (
        context.index.one(name, **key) for name in (POOLS_DIFFER, POOLS_DIFFER_FLOOR, POOLS_REVERSE)
    )
    if differ is None or differ.unreliable:
        return
    claim = f"The {listed(pair)} pools give different labels to {PERCENT(differ.estimate)} of items"
    noise = differ.estimate > 0 and not pool_effect(context, pair).found
    manner = RULES[context.majority].manner
    yield describe(LABELS_DIFFER, context, differ).claim(
        "",
        f"{claim}, but rater noise could explain it." if noise else f"{claim}.",
        figure=joined(
            f"That is of the {count(differ.n, 'item')} on which both have a label {manner}, and the 95% interval is "
            f"{PERCENT.interval(differ)}.",
            f"Permuting the ratings between the pools would still give {PERCENT(null.estimate)}." if null else "",
        ),
        rows=[null],
        more=(
            f"They name opposite winners on {PERCENT.figure(reverse, 'of items')}." if reverse else "",
            sentence(null.note) if null else "",
        ),
        gauge=share_gauge(differ),
    )


def _reliability(context: ReportContext) -> Iterator[Claim]:
    for pool in context.pools:
        raw, alpha = (context.index.one(metric, pool=pool) for metric in (RAW_AGREEMENT, ALPHA_WITHIN))
        poor = alpha and decide(POOR, context, alpha, against=_POOR_ALPHA, side=-1, comparisons=len(context.pools))
        if raw and poor and poor.found:
            yield poor.claim(
                "",
                f"The {raters_of(context, pool)} agree poorly with each other.",
                figure=f"Two of them give the same label {PERCENT(raw.estimate)} of the time. Where 0 is chance and 1 "
                f"is perfect agreement, Krippendorff's α is {NUMBER.figure(poor.row)}.",
                rows=[raw],
                gauge=correlation_gauge(poor.row),
                advice=f"Sharpen the {raters_of(context, pool)}' guidelines on the items in review.csv, or add raters.",
            )
        elif raw:
            raters = raters_of(context, pool)
            yield describe(RELIABILITY, context, raw).claim(
                f"how well the {raters} agree",
                f"Two {raters} give an item the same label {PERCENT(raw.estimate)} of the time.",
                figure=joined(
                    f"The 95% interval is {PERCENT.interval(raw)}.",
                    f"Where 0 is chance and 1 is perfect agreement, Krippendorff's α is {NUMBER.figure(alpha)}."
                    if alpha
                    else "",
                    "A bias that they share cannot be seen in their labels.",
                ),
                gauge=share_gauge(raw),
            )


def _group(context: ReportContext, pair: Pair) -> str:
    return str(pair) if len(context.pairs) > 1 else ""


def _between_and_within(context: ReportContext, pair: Pair) -> Iterator[Line]:
    labels = ("from different pools", *(f"both {pool}" for pool in pair))
    for label, row in zip(labels, _disagreements(context, pair), strict=True):
        series = Series("", INK) if row.metric is DISAGREEMENT_BETWEEN else Series("", MUTED, hollow=True)
        yield Line(label, marks((series, row if row.defined else None)), _group(context, pair))


def _by_rule(context: ReportContext, pair: Pair) -> Iterator[Line]:
    for row in context.index.all(POOLS_DIFFER, pool=pair):
        null = context.index.one(POOLS_DIFFER_FLOOR, pool=pair, rule=row.rule)
        yield Line(RULES[row.rule].name, marks((Series("", GREEN), row), null=null), _group(context, pair))


@memoised
def _bands(context: ReportContext) -> dict[Pair, list[dict[Any, Any]]]:
    bands = context.index.table(DIVERGENCE_BY_QUALITY_GAP, rule=context.majority).to_dict("records")
    return {pair: list(own) for pair, own in groupby(bands, lambda band: band["pool"])}


def _by_gap(context: ReportContext, pair: Pair) -> Iterator[Line]:
    bands = _bands(context).get(pair, [])
    for band in bands if len(bands) > 1 else ():
        ends = " to ".join(dict.fromkeys(f"{band[end] * 100:.0f}" for end in ("gap_from", "gap_to")))
        null = None if pd.isna(band["floor"]) else band["floor"]
        mark = Mark(Series("", GREEN), band["differ"], interval_of(band["low"], band["high"]), null)
        yield Line(f"{ends} points apart", [mark], _group(context, pair))


def _label_series(labels: Sequence[str], failure: str | None) -> list[Series]:
    """Colour the labels along a ramp, so that ordered labels look ordered. The failure is never the green end."""
    steps = np.linspace(0, len(_RAMP) - 1, len(labels)).round().astype(int)[:: -1 if labels[-1] == failure else 1]
    return [Series(label, _RAMP[step]) for label, step in zip(labels, steps, strict=True)]


def _within(context: ReportContext) -> Subsection:
    rated_twice = bool(context.index.all(RAW_AGREEMENT))
    labels = context.scale.labels
    shares = {
        pool: {row.subject: row.estimate for row in context.index.all(LABEL_SHARE, pool=pool)} for pool in context.pools
    }
    stacks = [
        Stack(pool if context.pairs else "all ratings", [found.get(label, 0) for label in labels])
        for pool, found in shares.items()
        if found
    ]
    return Subsection(
        "within",
        f"How {'does each pool' if context.pairs else 'do people'} use the labels"
        + (", and do two raters agree" if rated_twice else "")
        + "?",
        Stacks(stacks, _label_series(labels, context.failure)) if len(labels) <= len(_RAMP) else None,
        "The share of the ratings that give each label.",
        on_page="always" if rated_twice or context.pairs or not context.judges else "never",
    )
