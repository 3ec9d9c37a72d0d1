"""How often do the order and the format change a verdict, beside how often a plain rerun does?"""

from collections.abc import Iterator

from harness.analyses.claim_rules import FORMAT, FORMAT_DIRECTION, ORDER, SLOT, ClaimRule
from harness.analyses.rows import Row
from harness.analyses.stability.order import FIRST_SLOT_SHARE, ORDER_CHANGE, ORDER_REVERSAL
from harness.analyses.stability.repeats import FORMAT_SHIFT, MOVES, MOVES_AS_SHOWN, as_shown
from harness.memo import memoised
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.heatmaps import MOST_HEATMAPS, Heatmap, Heatmaps
from harness.report.charts.style import GREEN, MUTED, PURPLE
from harness.report.claims import Claim, Decision, decide, strongest
from harness.report.context import ReportContext
from harness.report.gauge import share_gauge
from harness.report.subsection import Subsection, marks, share_axis
from harness.report.topics.stability.causes import Cause, causes, other_format
from harness.report.topics.trust.remedies import ASK_BOTH_ORDERS
from harness.report.units import NUMBER, PERCENT
from harness.report.wording import (
    condition_name,
    format_or_prompt,
    formats_or_prompts,
    joined,
    listed,
    sentence,
    swapping,
)

_ORDER = Series("", PURPLE)
_FORMAT = Series("", GREEN, "s")
_RERUN = Series("", MUTED, "D", hollow=True)


def subsections(context: ReportContext) -> Iterator[Subsection]:
    found = {judge: causes(context, judge) for judge in context.real_judges}
    yield Subsection(
        "steadiness",
        "How often does a verdict change when the item does not?",
        Forest(
            [line for judge in found for line in _lines(context, judge, found[judge][FORMAT])],
            share_axis("Share of verdicts that change", 0.2),
        ),
        _guide(context, found),
        claims=[claim for judge in found for cause in found[judge][ORDER] for claim in _order(context, judge, cause)],
    )
    word = formats_or_prompts(context)
    heatmaps = [_heatmap(context, cause.moved) for judge in found for cause in found[judge][FORMAT]]
    yield Subsection(
        "moves",
        f"Where do the answers go when the {word} changes?",
        Heatmaps(heatmaps, as_shown(context.scale)),
        f"Rows are the answer with one {word}, and columns the answer to the same call with another. Each grid adds "
        "up to 100%; whatever lies off its diagonal has moved."
        + (" An answer names the response shown first or second." if context.scale.paired else "")
        + (" Further pairs are in tables/moves.csv." if len(heatmaps) > MOST_HEATMAPS else ""),
        claims=[claim for judge in found for claim in _formats(context, judge, found[judge][FORMAT])],
        on_page="without chart",
    )


def _guide(context: ReportContext, found: dict[str, dict[ClaimRule, list[Cause]]]) -> str:
    varied = {kind for by_kind in found.values() for kind, some in by_kind.items() if some}
    return joined(
        "An ideal judge would sit at zero on every line.",
        f"A change of order means that {swapping(context)}." if ORDER in varied else "",
        "A change of format asks the same question for an answer in another form."
        if FORMAT in varied and "format" in formats_or_prompts(context)
        else "",
        "Only what exceeds a plain rerun can be put down to a change." if varied & {ORDER, FORMAT} else "",
    )


def _order(context: ReportContext, judge: str, cause: Cause) -> Iterator[Claim]:
    key = context.headline(judge)
    when = f"when {swapping(context)}"
    change = cause.moved
    reversal, first = (context.index.one(metric, **key) for metric in (ORDER_REVERSAL, FIRST_SLOT_SHARE))
    slot = decide(SLOT, context, first, against=0.5, comparisons=len(context.real_judges)) if first else None
    wins = ""
    if slot:
        place, share = favoured_slot(slot.row)
        wins = f"The response shown {place} wins {PERCENT.figure(share, 'of the calls that name a winner')}."
    flips = reversal is not None and 0 < reversal.estimate < change.estimate
    verb = "flips its winner" if reversal and reversal.estimate == change.estimate else "changes its verdict"
    changes = cause.claim(
        f"whether the order changes {judge}'s verdicts",
        f"{judge} {verb} on {PERCENT(change.estimate)} of items {when}.",
        f"The order changes under 5% of {judge}'s verdicts{cause.beyond}.",
        f"Its winner flips on {PERCENT.figure(reversal, 'of items')}." if reversal and flips else "",
        wins if slot and slot.found and not context.only_label(**key) else "",
        gauge=share_gauge(change),
        advice=ASK_BOTH_ORDERS.replace("{judge}", judge)
        if context.scale.paired
        else f"Keep the options in one order for {judge}, and say in its prompt what each of them means.",
    )
    yield changes
    if slot and slot.trusted:
        yield slot.claim(
            f"whether {judge} favours a slot",
            f"{judge} favours the response shown {place}.",
            f"{judge} favours neither slot by as much as 5 points.",
            figure="" if wins in changes.detail else wins,
        )


def favoured_slot(first: Row) -> tuple[str, Row]:
    """Return the slot that wins more often, "first" or "second", and its share of the wins."""
    return ("first", first) if first.estimate >= 0.5 else ("second", first.complement())


def _formats(context: ReportContext, judge: str, formats: list[Cause]) -> Iterator[Claim]:
    """Yield a claim for each format. The user's own prompts may be many, so only the one that changes most gets one."""
    prompts = [one for one in formats if context.verdicts(judge, other_format(context, one.moved)).condition.template]
    most = strongest(cause.decision for cause in prompts)
    for cause in formats:
        if cause.decision is most or not any(cause is prompt for prompt in prompts):
            yield _format(context, judge, cause)


def _format(context: ReportContext, judge: str, cause: Cause) -> Claim:
    headline = context.results.primary[judge]
    other = other_format(context, cause.moved)
    under = condition_name(context, judge, other)
    shifts = [
        shift
        for shift in _shifts(context)
        if shift.found and (shift.row.judge, shift.row.condition) == (judge, cause.moved.condition)
    ]
    moves = [_direction(context, cause.moved, shift.row) for shift in shifts]
    trend = listed(list(dict.fromkeys(words for words, _ in moves)))
    figures = joined(*(figure for _, figure in moves))
    advice = f"Audit {judge} in the form that you ship: what holds under “{headline}” may not under “{other}”"
    advice += f", where {trend}." if trend else "."
    if shifts and not cause.decision.found:
        # Noise has no direction, so a shift shows an effect that the count of changes alone could not.
        changed = f"In all, {PERCENT.figure(cause.moved, 'of its answers change')}."
        found = f"When {judge} gets {under} in place of “{headline}”, {trend}."
        return shifts[0].claim("", found, figure=joined(figures, changed), rows=[cause.moved], advice=advice)
    return cause.claim(
        f"whether {under} changes {judge}'s answers",
        f"{judge} changes {PERCENT(cause.moved.estimate)} of its answers under {under} in place of “{headline}”"
        + (f": {trend}." if trend else "."),
        f"Using {under} in place of “{headline}” changes under 5% of {judge}'s answers{cause.beyond}.",
        figures or ("They move in no clear direction." if cause.decision.found else ""),
        rows=[shift.row for shift in shifts],
        gauge=share_gauge(cause.moved),
        advice=advice,
    )


@memoised
def _shifts(context: ReportContext) -> list[Decision]:
    """Test whether each format moves answers toward a label, against the judge's headline format.

    With two labels, one's share gives the other's, so only the failure's is tested.
    """
    labels = context.scale.labels
    mirror = [label for label in labels if label != context.failure][-1] if len(labels) == 2 else None
    rows = [
        row
        for row in context.index.all(FORMAT_SHIFT, variant=None)
        if context.results.primary[str(row.judge)] in row.condition and row.subject != mirror
    ]
    return [decide(FORMAT_DIRECTION, context, row, comparisons=len(rows)) for row in rows]


def _direction(context: ReportContext, change: Row, shift: Row) -> tuple[str, str]:
    """Which answers gain or lose under the other format: as a clause, and as a sentence with the figures."""
    shift = shift.toward(1 if other_format(context, change) == change.condition[1] else -1)
    rises = shift.estimate > 0
    shares = _heatmap(context, change).shares
    if context.scale.graded:
        words = f"its ratings {'rise' if rises else 'fall'}"
        return words, sentence(f"{words} by {NUMBER.figure(shift.toward(1 if rises else -1), 'on average')}")
    if shift.variant:
        name = "first" if rises else "second"
        words = f"it favours the response shown {name} more"
        answers = f"Wins for the response shown {name} go"
    elif context.scale.paired:
        name = str(shift.subject)
        words = f"it calls {'more' if rises else 'fewer'} ties"
        answers = "Ties go"
    else:
        name = str(shift.subject)
        words = f"it says “{name}” {'more' if rises else 'less'} often"
        answers = f"“{name}” goes"
    index = as_shown(context.scale).index(name)
    before, after = (PERCENT(float(shares.sum(axis=axis)[index])) for axis in (1, 0))
    return words, f"{answers} from {before} to {after} of its answers."


def _heatmap(context: ReportContext, change: Row) -> Heatmap:
    """Return the heatmap of answers in the headline format against those in the other."""
    judge = str(change.judge)
    names = list(as_shown(context.scale))
    cells = context.index.table(
        MOVES_AS_SHOWN if context.scale.paired else MOVES, judge=judge, condition=change.condition
    )
    shares = cells.pivot(index="from", columns="to", values="share").loc[names, names].to_numpy(float)
    other = other_format(context, change)
    return Heatmap(judge, context.results.primary[judge], other, shares.T if other == change.condition[0] else shares)


def _lines(context: ReportContext, judge: str, changes: list[Cause]) -> Iterator[Line]:
    headline, *others = formats = context.formats(judge)
    for condition in formats:
        change = context.index.one(ORDER_CHANGE, judge=judge, condition=condition)
        yield Line(f"order, in {condition}" if others else "order", marks((_ORDER, change)), judge)
    for cause in changes:
        other = other_format(context, cause.moved)
        yield Line(
            f"{format_or_prompt(context, judge, other)}, {headline} to {other}", marks((_FORMAT, cause.moved)), judge
        )
    again = "recorded repeats" if context.records[judge].backend == "recorded" else "plain rerun"
    for condition in formats:
        rerun = context.rerun_change(judge, condition)
        yield Line(f"{again}, in {condition}" if others else again, marks((_RERUN, rerun)), judge)
