"""How often do the order and the format change a verdict, beside how often a plain rerun does?"""

from collections.abc import Iterator

from harness.analyses.agreement.changes import AGREEMENT_CHANGE
from harness.analyses.keys import Pair
from harness.analyses.rows import Row
from harness.analyses.stability.order import FIRST_SLOT_SHARE, ORDER_CHANGE, ORDER_REVERSAL
from harness.analyses.stability.repeats import MOVES
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.grids import MOST_GRIDS, Grid, Grids
from harness.report.charts.style import GREEN, MUTED, PURPLE
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, Finding, marks, share_axis, too_few
from harness.report.gauge import share_gauge
from harness.report.topics.agreement.labels import cross_table
from harness.report.units import PERCENT, POINTS
from harness.report.wording import joined, swapping
from harness.stats.arrays import MISSING

_NEARLY_ALL = 0.95
"""Rerun noise on fewer of the items than this is given, but not set against a change on them all."""
_ORDER, _FORMAT, _RERUN = Series("", PURPLE), Series("", GREEN, "s"), Series("", MUTED, "D", hollow=True)


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    yield Exhibit(
        "steadiness",
        "How often does a verdict change when the item does not?",
        Forest(
            [line for judge in evidence.real_judges for line in _lines(evidence, judge)],
            share_axis("Share of verdicts that change", 0.2),
        ),
        f"An ideal judge would sit at zero on every line. A change of order means that {swapping(evidence)}; a change "
        "of format, that the same question asks for its answer in another form. Only what exceeds a plain rerun can "
        "be put down to either.",
        claims=[
            _order(evidence, judge, row)
            for judge in evidence.real_judges
            for row in evidence.all(ORDER_CHANGE, **evidence.headline(judge))
        ],
    )
    grids = [grid for judge in evidence.real_judges for grid in _moves(evidence, judge)]
    yield Exhibit(
        "moves",
        "Where do the answers go when the format changes?",
        Grids(grids, evidence.scale.labels),
        "Rows are the answer in one format, and columns the answer to the same call in another. Each grid adds up to "
        "100%; whatever lies off its diagonal has moved."
        + " Further pairs are in the tables."
        * (len(grids) > MOST_GRIDS),
        claims=[
            _format(evidence, judge, rows) for judge in evidence.real_judges if (rows := evidence.format_changes(judge))
        ],
    )


def _beside_rerun(evidence: Evidence, judge: str, change: Row) -> str:
    rerun = evidence.rerun_change(**evidence.headline(judge))
    if rerun is None:
        return ""
    verdicts = evidence.verdicts(**evidence.headline(judge))
    repeated = verdicts.scored & (verdicts.codes[1:] != MISSING).any(axis=(0, 1))
    if repeated.sum() < _NEARLY_ALL * verdicts.scored.sum():
        items = f"{repeated.sum():,} of the {verdicts.scored.sum():,} items"
        return f"On the {items} that were repeated, simply asking again changes {PERCENT(rerun.estimate)}."
    if not rerun.estimate > 1e-9:
        return "Simply asking again changes none."
    noise = ", so this may be noise alone" * (change.estimate > 0 and change.side_of(rerun.estimate) <= 0)
    return f"Simply asking again changes {PERCENT(rerun.estimate)}{noise}."


def _order(evidence: Evidence, judge: str, change: Row) -> Claim:
    key, when = evidence.headline(judge), f"when {swapping(evidence)}"
    if change.shaky:
        figure = f"It changes its verdict on {PERCENT.figure(change, 'of items')} {when}"
        return too_few(f"how much the order matters to {judge}", figure, 40, judge)
    if not change.estimate:
        claim = f"{judge} never changed its verdict {when}."
        detail = f"On more items like these, it might on {PERCENT.span(change)} of them (95% interval)."
        return Finding(claim, detail, 42, judge, gauge=share_gauge(change))
    reversal, slot = (evidence.one(metric, **key) for metric in (ORDER_REVERSAL, FIRST_SLOT_SHARE))
    liking = _slot(slot) if slot else ""
    strong = bool(slot and abs(slot.estimate - 0.5) > 0.1) and not evidence.only_label(**key)
    return Finding(
        f"{judge} changes its verdict on {PERCENT(change.estimate)} of items {when}.",
        joined(f"The 95% interval is {PERCENT.span(change)}.", liking * strong, _beside_rerun(evidence, judge, change)),
        55 + 40 * change.estimate,
        judge,
        (
            *(
                [f"The winner reverses on {PERCENT.figure(reversal, 'of items')}."]
                if reversal and reversal.estimate
                else ()
            ),
            *([liking] if liking and not strong else ()),
        ),
        share_gauge(change),
    )


def favoured_slot(first: Row) -> tuple[str, Row]:
    return ("first", first) if first.estimate >= 0.5 else ("second", first.complement())


def _slot(first: Row) -> str:
    place, share = favoured_slot(first)
    return f"The response shown {place} wins {PERCENT.figure(share, 'of the calls that name a winner')}."


def _format(evidence: Evidence, judge: str, changes: dict[str, Row]) -> Claim:
    headline = evidence.results.primary[judge]
    other, change = max(changes.items(), key=lambda entry: (not entry[1].shaky, entry[1].estimate))
    when = f"when asked to reply in the “{other}” format instead of “{headline}”"
    if change.shaky:
        figure = f"It changes {PERCENT.figure(change, 'of its answers')} {when}"
        return too_few(f"how much the format matters to {judge}", figure, 35, judge)
    claim = f"{judge} changes {PERCENT(change.estimate)} of its answers {when}."
    return Finding(
        claim if change.estimate > 1e-9 else f"{judge} gave the same answers in every format.",
        joined(
            f"The 95% interval for the change is {PERCENT.span(change)}.",
            _rut(evidence, judge, other),
            _beside_rerun(evidence, judge, change),
        ),
        50 + 40 * change.estimate,
        judge,
        tuple(_agreement_changes(evidence, judge, Pair(headline, other))),
        share_gauge(change),
    )


def _rut(evidence: Evidence, judge: str, condition: str) -> str:
    """A format under which the judge hardly heeds the item explains its own changes."""
    slot = evidence.one(FIRST_SLOT_SHARE, judge=judge, condition=condition)
    if slot and (slot.side_of(0.75) > 0 or slot.side_of(0.25) < 0):
        place, share = favoured_slot(slot)
        wins = f"wins {PERCENT(share.estimate)} of the calls that name a winner"
        return f"Under “{condition}”, the response shown {place} {wins}."
    label = evidence.only_label(judge, condition)
    return f"Under “{condition}”, its verdict is always “{label}”." if label else ""


def _agreement_changes(evidence: Evidence, judge: str, formats: Pair) -> Iterator[str]:
    for pair, sign in ((formats, 1), (formats.favoured(1), -1)):
        for row in evidence.all(AGREEMENT_CHANGE, judge=judge, condition=pair, rule=evidence.rule):
            if row.found:
                direction = "higher" if row.sign == sign else "lower"
                size = POINTS.figure(row.toward(row.sign), direction)
                yield f"Under “{formats.second}”, its agreement with the {row.pool} pool is {size}."


def _lines(evidence: Evidence, judge: str) -> Iterator[Line]:
    headline, *others = formats = evidence.formats(judge)
    for condition in formats:
        change = evidence.one(ORDER_CHANGE, judge=judge, condition=condition)
        yield Line(f"order, in {condition}" if others else "order", marks((_ORDER, change)), judge)
    for other, change in evidence.format_changes(judge).items():
        yield Line(f"format, {headline} to {other}", marks((_FORMAT, change)), judge)
    for condition in formats:
        rerun = evidence.rerun_change(judge, condition)
        yield Line(f"plain rerun, in {condition}" if others else "plain rerun", marks((_RERUN, rerun)), judge)


def _moves(evidence: Evidence, judge: str) -> Iterator[Grid]:
    headline, *others = evidence.formats(judge)
    for other in others:
        for down, across in ((headline, other), (other, headline)):
            if len(cells := evidence.table(MOVES, judge=judge, condition=Pair(down, across))):
                yield Grid(judge, down, across, cross_table(evidence, cells, "from", "to"))
