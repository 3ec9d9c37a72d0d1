"""What do the figures suggest changing? The first screen adds the next step for each weakness found."""

from collections.abc import Iterator

from harness.analyses.agreement.changes import AGREEMENT_CHANGE
from harness.analyses.claim_rules import (
    COST,
    ONE_ORDER,
    ORDER,
    RERUNS,
    STEADIER,
)
from harness.analyses.keys import Pair
from harness.analyses.stability.steadiness import ONE_ORDER_AGREEMENT_CHANGE, ONE_ORDER_CHANGE, STEADINESS_CHANGE
from harness.report.claims import Claim, decide, strongest
from harness.report.context import ReportContext
from harness.report.gauge import share_gauge
from harness.report.subsection import Subsection
from harness.report.topics.stability.causes import asking_again, causes, how_to_repeat
from harness.report.units import PERCENT
from harness.report.wording import condition_name, format_or_prompt, people

ADVICE = "advice"


def subsections(context: ReportContext) -> Iterator[Subsection]:
    claims: list[Claim] = []
    repeats: list[Claim] = []
    for judge in context.real_judges:
        # Where the order is found to change a pair's verdicts, asking in both orders is a step already.
        advised = context.scale.paired and any(cause.decision.found for cause in causes(context, judge)[ORDER])
        for claim in _orders(context, judge):
            (repeats if advised and claim.found else claims).append(claim)
        claims += [*_formats(context, judge), *_reruns(context, judge)]
    unrepeated = [
        f"{judge}'s rerun noise is unknown. {how_to_repeat(context)}"
        for judge in context.real_judges
        if context.records[judge].prompts_hash and not context.rerun_change(**context.headline(judge))
    ]
    yield Subsection(ADVICE, "What else could you change?", claims=claims, steps=tuple(unrepeated))
    yield Subsection("orders", "Would one order do?", claims=repeats, on_page="never")


def _orders(context: ReportContext, judge: str) -> Iterator[Claim]:
    key = context.headline(judge)
    comparisons = len(context.real_judges)
    if (change := context.index.one(ONE_ORDER_CHANGE, **key)) is None:
        return
    decision = decide(ONE_ORDER, context, change, side=1, comparisons=comparisons)
    figure = f"One order alone gives another verdict on {PERCENT.figure(change, 'of items')}."
    moves = context.index.all(ONE_ORDER_AGREEMENT_CHANGE, **key, rule="per_rater", variant=None)
    move = strongest(decide(COST, context, row, side=-1, comparisons=comparisons * len(moves)) for row in moves)
    if decision.absent and not move and not context.has_ratings:
        return  # Whether one order would cost agreement is unknown.
    if decision.absent and move:
        size = context.signed_points.figure(move.row)
        whom = people(context, str(move.row.pool))
        figure += (
            f" That moves agreement with {whom} by {size}, and losing up to 2 {context.points.noun} would not matter."
        )
        decision = decision if move.absent else move
    yield decision.claim(
        f"whether one order would do for {judge}",
        f"Keep both orders for {judge}.",
        f"One order would do for {judge}, at half the calls.",
        figure=figure,
    ).resting_on(change)


def _formats(context: ReportContext, judge: str) -> Iterator[Claim]:
    """Claim whether a steadier format is worth a switch.

    A format is steady if it ignores the item, so none is advised unless it is shown to agree as well.
    """
    headline = context.results.primary[judge]
    pool = context.pool
    rows = context.index.all(STEADINESS_CHANGE, judge=judge)
    for row in rows:
        other = row.condition[1]
        steadier = decide(STEADIER, context, row, side=1, comparisons=len(rows) * len(context.real_judges))
        gains = [
            each.toward(sign)
            for pair, sign in ((Pair(headline, other), 1), (Pair(other, headline), -1))
            for each in context.index.all(
                AGREEMENT_CHANGE, judge=judge, pool=pool, condition=pair, rule="per_rater", variant="single_call"
            )
        ]
        if not (steadier.found and gains):
            continue
        word = format_or_prompt(context, judge, other)
        yield decide(COST, context, gains[0], side=-1, comparisons=len(rows) * len(context.real_judges)).claim(
            f"whether the steadier “{other}” {word} would cost {judge} agreement",
            f"Keep {condition_name(context, judge, headline)} for {judge}: “{other}” is steadier, but agrees less "
            "with people.",
            f"Consider the “{other}” {word} for {judge}: it is steadier than “{headline}”, and agrees about as well "
            f"or better.",
            figure=f"Beyond chance, its answers hold {context.points.figure(row, 'more often')}. A single call's "
            f"agreement with {people(context, pool)} changes by {context.signed_points.figure(gains[0])}.",
            rows=[row],
        )


def _reruns(context: ReportContext, judge: str) -> Iterator[Claim]:
    if (rerun := context.rerun_change(**context.headline(judge))) is None:
        return
    recorded = context.records[judge].backend == "recorded"
    yield decide(
        RERUNS, context, rerun, side=1, comparisons=len(context.real_judges), items=max(rerun.n // 2, 1)
    ).claim(
        f"whether a single call to {judge} can be relied on",
        f"{judge}'s answers are not the same each time." if recorded else f"Do not rely on a single call to {judge}.",
        f"{judge}'s repeats give the same answer over 95% of the time.",
        figure=f"{asking_again(context, judge)} {PERCENT.figure(rerun, 'of its answers')}.",
        gauge=share_gauge(rerun),
        advice=f"Lower {judge}'s temperature, or take the commonest of several calls." if not recorded else "",
    )
