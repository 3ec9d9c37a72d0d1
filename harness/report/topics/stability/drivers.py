"""Which choice moves a judge's verdicts most, and what do the figures suggest changing?"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.keys import Pair
from harness.analyses.stability.drivers import DRIVERS
from harness.analyses.stability.probes import PROBE_CHANGE
from harness.analyses.stability.steadiness import ONE_ORDER_AGREEMENT_CHANGE, ONE_ORDER_CHANGE, STEADINESS_CHANGE
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line, Mark
from harness.report.charts.style import MUTED, PURPLE
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, Finding, interval_of
from harness.report.topics.pools import pools_differ
from harness.report.units import PERCENT, POINTS
from harness.report.wording import listed

_OF_THE_JUDGE = ("order", "format", "probe", "rerun")
_MOVED, _AGREEMENT = Series("labels changed, of 100", PURPLE), Series("change in agreement", MUTED, "D", hollow=True)
_FEW_VERDICTS, _SMALL_MOVE = 0.05, 0.02
"""One order would do if it changes fewer verdicts than this, and moves no agreement further than that."""


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    yield _drivers(evidence).answered(_findings(evidence))
    yield from _advice(evidence)


def _findings(evidence: Evidence) -> Iterator[Claim]:
    """The chart has the intervals. These sentences rank estimates, and say no more than that."""
    for judge in evidence.real_judges:
        rows = [row for row in evidence.table(DRIVERS, judge=judge).to_dict("records") if pd.notna(row["moved"])]
        own = [row for row in rows if row["kind"] in _OF_THE_JUDGE]
        behind = (
            *evidence.all(AGREEMENT, **evidence.headline(judge), rule=evidence.rule),
            *evidence.format_changes(judge).values(),
            *evidence.all(PROBE_CHANGE, judge=judge),
        )
        if len(own) < 2 or not own[0]["moved"] or any(row.shaky for row in behind):
            continue
        (first, next_one), shares = (_name(evidence, row) for row in own[:2]), [row["moved"] for row in own]
        if shares[1] >= own[0]["moved_low"]:
            claim = f"Of what was tried, {first} and {next_one} move {judge} most."
            detail = f"They change {PERCENT(shares[0])} and {PERCENT(shares[1])} of its answers."
        else:
            claim = f"Of what was tried, {first} moves {judge} most."
            detail = f"It changes {PERCENT(shares[0])} of the answers. Next comes {next_one}, at {PERCENT(shares[1])}."
        yield Finding(claim, detail, judge=judge, more=tuple(_pools(evidence, rows)))


def _pools(evidence: Evidence, rows: list[dict[Any, Any]]) -> Iterator[str]:
    """A pool can top the chart although its raters differ no more than any two people do."""
    moved = {row["factor"].detail: row["moved"] for row in rows if row["kind"] == "pool"}
    for pair in (pair for pair in evidence.pairs if pair in moved):
        noise = "" if pools_differ(evidence, pair) else ", which rater noise could explain"
        share = PERCENT(moved[pair])
        yield f"Asking the {pair.second} pool instead of the {pair.first} pool changes {share} of the labels{noise}."


def _name(evidence: Evidence, row: dict[Any, Any]) -> str:
    """`row` is from the table `drivers`."""
    detail = row["factor"].detail
    return {
        "pool": f"the pool ({detail})" if len(evidence.pairs) > 1 else "the pool",
        "tie rule": "the tie rule",
        "order": "the order",
        "format": f"the “{detail}” format",
        "probe": f"the “{detail}” probe",
        "rerun": "a plain rerun",
    }[row["kind"]]


def _drivers(evidence: Evidence) -> Exhibit:
    lines, unmeasured = [], []
    for judge in evidence.real_judges:
        rows = evidence.table(DRIVERS, judge=judge).to_dict("records")
        lines += [Line(_name(evidence, row), list(_driver_marks(row)), judge) for row in rows]
        if missing := [_name(evidence, row) for row in rows if pd.isna(row["moved"])]:
            unmeasured.append(f"Not measured for {judge}: {listed(missing)}.")
    return Exhibit(
        "drivers",
        "What matters most?",
        Forest(lines, Axis("Percentage points", POINTS, POINTS.tick, reference=0)),
        "Every choice on one scale, the largest first: how many labels in a hundred it changes, and how far it moves "
        "the agreement that you would report. The pool and the tie rule change the people's labels; the others "
        "change the judge's."
        + " Agreement here counts exact matches alone."
        * (evidence.scale.measure == "correlation"),
        tuple(unmeasured),
    )


def _driver_marks(row: dict[Any, Any]) -> Iterator[Mark]:
    for column, series in (("moved", _MOVED), ("agreement_move", _AGREEMENT)):
        if pd.notna(row[column]):
            yield Mark(series, row[column], interval_of(row[f"{column}_low"], row[f"{column}_high"]))


def _advice(evidence: Evidence) -> Iterator[Exhibit]:
    advice = [
        Finding(claim, detail, 0, judge)
        for judge in evidence.real_judges
        for claim, detail in (*_orders(evidence, judge), *_formats(evidence, judge), *_reruns(evidence, judge))
    ]
    yield Exhibit("advice", "What should you change?", claims=advice)


def _orders(evidence: Evidence, judge: str) -> Iterator[tuple[str, str]]:
    key = evidence.headline(judge)
    if (change := evidence.one(ONE_ORDER_CHANGE, **key)) is None or change.shaky:
        return
    moves = evidence.all(ONE_ORDER_AGREEMENT_CHANGE, **key, rule=evidence.rule, variant=None)
    figure = f"One order alone gives another verdict on {PERCENT.figure(change, 'of items')}"
    if change.side_of(_FEW_VERDICTS) > 0:
        yield f"Keep both orders for {judge}.", f"{figure}."
    elif change.side_of(_FEW_VERDICTS) < 0 and all(
        row.side_of(-_SMALL_MOVE) > 0 > row.side_of(_SMALL_MOVE) for row in moves
    ):
        yield f"One order would do for {judge}, at half the calls.", f"{figure}, and moves agreement by under 2 points."
    else:
        yield f"This sample cannot tell whether one order would do for {judge}.", f"{figure}."


def _formats(evidence: Evidence, judge: str) -> Iterator[tuple[str, str]]:
    headline, *others = evidence.formats(judge)
    gains = {
        other: row.toward(sign)
        for other in others
        for name, sign in ((Pair(headline, other), 1), (Pair(other, headline), -1))
        if (row := evidence.one(STEADINESS_CHANGE, judge=judge, condition=name)) and not row.shaky
    }
    if better := {other: row for other, row in gains.items() if row.found and row.sign > 0}:
        best = max(better, key=lambda other: better[other].estimate)
        size = POINTS.figure(better[best], f"more often than under “{headline}”")
        yield (
            f"Consider the “{best}” format for {judge}: it is the steadiest.",
            f"Beyond chance, its answers hold {size}.",
        )
    elif gains:
        tried = listed([f"“{other}”" for other in gains])
        yield f"No format is clearly steadier than “{headline}” for {judge}.", f"It was compared with {tried}."


def _reruns(evidence: Evidence, judge: str) -> Iterator[tuple[str, str]]:
    rerun = evidence.rerun_change(**evidence.headline(judge))
    if rerun is None and evidence.records[judge].prompts_hash:
        yield f"Measure {judge}'s rerun noise.", "Set “repeats: 2” under “conditions”, to tell changes from noise."
    elif rerun and rerun.side_of(_FEW_VERDICTS) > 0:
        detail = f"The same call made again changes {PERCENT.figure(rerun, 'of its answers')}."
        yield f"Do not rely on a single call to {judge}.", detail
