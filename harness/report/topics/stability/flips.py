"""How often do the order and the format change a verdict, beside how often a plain rerun does?"""

from collections.abc import Iterator

from harness.analyses.rows import Row
from harness.analyses.stability.order import FIRST_SLOT_SHARE, ORDER_CHANGE, ORDER_REVERSAL
from harness.analyses.stability.repeats import MOVES, MOVES_AS_SHOWN, as_shown
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.grids import MOST_GRIDS, Grid, Grids
from harness.report.charts.style import GREEN, MUTED, PURPLE
from harness.report.claims import VERDICT_MARGIN, Claim, Kind, Weights, strongest
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, marks, share_axis
from harness.report.gauge import share_gauge
from harness.report.topics.stability.causes import FORMAT, ORDER, Cause, causes, other_format
from harness.report.units import PERCENT
from harness.report.wording import listed, swapping

SLOT = Kind("slot", VERDICT_MARGIN)
_ORDER, _FORMAT, _RERUN = Series("", PURPLE), Series("", GREEN, "s"), Series("", MUTED, "D", hollow=True)


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    found = {judge: evidence.once(causes, judge) for judge in evidence.real_judges}
    yield Exhibit(
        "steadiness",
        "How often does a verdict change when the item does not?",
        Forest(
            [line for judge in found for line in _lines(evidence, judge, found[judge][FORMAT])],
            share_axis("Share of verdicts that change", 0.2),
        ),
        f"An ideal judge would sit at zero on every line. A change of order means that {swapping(evidence)}; a change "
        "of format, that the same question asks for its answer in another form. Only what exceeds a plain rerun can "
        "be put down to either.",
        claims=[claim for judge in found for cause in found[judge][ORDER] for claim in _order(evidence, judge, cause)],
    )
    grids = [_grid(evidence, cause.moved) for judge in found for cause in found[judge][FORMAT]]
    yield Exhibit(
        "moves",
        "Where do the answers go when the format changes?",
        Grids(grids, as_shown(evidence.scale)),
        "Rows are the answer in one format, and columns the answer to the same call in another. Each grid adds up to "
        "100%; whatever lies off its diagonal has moved."
        + " An answer names the response shown first or second." * evidence.scale.paired
        + " Further pairs are in the tables." * (len(grids) > MOST_GRIDS),
        claims=[_format(evidence, judge, found[judge][FORMAT]) for judge in found if found[judge][FORMAT]],
    )


def _order(evidence: Evidence, judge: str, cause: Cause) -> Iterator[Claim]:
    key, when, change = evidence.headline(judge), f"when {swapping(evidence)}", cause.moved
    reversal, first = (evidence.one(metric, **key) for metric in (ORDER_REVERSAL, FIRST_SLOT_SHARE))
    slot = SLOT.decide(evidence, first, against=0.5, among=len(evidence.real_judges)) if first else None
    wins = ""
    if slot:
        place, share = favoured_slot(slot.row)
        wins = f"The response shown {place} wins {PERCENT.figure(share, 'of the calls that name a winner')}."
    yield cause.claim(
        f"whether the order changes {judge}'s verdicts",
        f"{judge} changes its verdict on {PERCENT(change.estimate)} of items {when}.",
        f"The order changes under 5% of {judge}'s verdicts{cause.beyond}.",
        wins * bool(slot and slot.sure and not evidence.only_label(**key)),
        weights=Weights(55 + 40 * cause.excess if cause.excess >= ORDER.margin else 40, 42, 40),
        more=[
            f"The winner reverses on {PERCENT.figure(reversal, 'of items')}." if reversal and reversal.estimate else ""
        ],
        gauge=share_gauge(change),
        advice=f"Ask {judge} in both orders and combine the answers, or send the items on which they differ to a "
        f"person."
        if evidence.scale.paired
        else f"Keep the options in one order for {judge}, and say in its prompt what each of them means.",
    )
    if slot and slot.trusted:
        yield slot.claim(
            f"whether {judge} favours a slot",
            f"{judge} favours the response shown {place}.",
            f"{judge} favours neither slot by as much as 5 points.",
            figure=wins,
        )


def favoured_slot(first: Row) -> tuple[str, Row]:
    return ("first", first) if first.estimate >= 0.5 else ("second", first.complement())


def _format(evidence: Evidence, judge: str, formats: list[Cause]) -> Claim:
    headline, worst = evidence.results.primary[judge], strongest(cause.decision for cause in formats)
    cause = next(cause for cause in formats if cause.decision is worst)
    other, tried = other_format(evidence, cause.moved), [f"“{other_format(evidence, one.moved)}”" for one in formats]
    return cause.claim(
        f"whether the “{other}” format changes {judge}'s answers",
        f"{judge} changes {PERCENT(cause.moved.estimate)} of its answers when asked to reply in the “{other}” format "
        f"instead of “{headline}”.",
        f"Replying in {listed(tried).replace(' and ', ' or ')} instead of “{headline}” changes under 5% of {judge}'s "
        f"answers{cause.beyond}.",
        _direction(evidence, cause.moved) * cause.decision.found,
        weights=Weights(50 + 40 * cause.excess, 40, 35),
        rows=[one.moved for one in formats],
        gauge=share_gauge(cause.moved),
        advice=f"Audit {judge} in the format that you ship: what holds under “{headline}” may not under “{other}”.",
    )


def _direction(evidence: Evidence, change: Row) -> str:
    """Only where one answer gains most of all that moves."""
    shares = _grid(evidence, change).shares
    gains, names = shares.sum(axis=0) - shares.sum(axis=1), as_shown(evidence.scale)
    if gains.max() < change.estimate / 2:
        return ""
    name = names[int(gains.argmax())]
    target = f"“{name}”" if not evidence.scale.paired else "a tie" if name == "tie" else f"the response shown {name}"
    before, after = (PERCENT(float(side[gains.argmax()])) for side in (shares.sum(axis=1), shares.sum(axis=0)))
    return f"They move toward {target}, which goes from {before} to {after} of its answers."


def _grid(evidence: Evidence, change: Row) -> Grid:
    """From the headline format."""
    judge, names = str(change.judge), list(as_shown(evidence.scale))
    cells = evidence.table(MOVES_AS_SHOWN if evidence.scale.paired else MOVES, judge=judge, condition=change.condition)
    shares = cells.pivot(index="from", columns="to", values="share").loc[names, names].to_numpy(float)
    other = other_format(evidence, change)
    return Grid(judge, evidence.results.primary[judge], other, shares.T if other == change.condition[0] else shares)


def _lines(evidence: Evidence, judge: str, changes: list[Cause]) -> Iterator[Line]:
    headline, *others = formats = evidence.formats(judge)
    for condition in formats:
        change = evidence.one(ORDER_CHANGE, judge=judge, condition=condition)
        yield Line(f"order, in {condition}" if others else "order", marks((_ORDER, change)), judge)
    for cause in changes:
        yield Line(f"format, {headline} to {other_format(evidence, cause.moved)}", marks((_FORMAT, cause.moved)), judge)
    again = "recorded repeats" if evidence.records[judge].backend == "recorded" else "plain rerun"
    for condition in formats:
        rerun = evidence.rerun_change(judge, condition)
        yield Line(f"{again}, in {condition}" if others else again, marks((_RERUN, rerun)), judge)
