"""One row for each judge."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.keys import Metric, Pair
from harness.analyses.replies.unusable import UNUSABLE_SHARE
from harness.analyses.rows import Row
from harness.analyses.stability.order import ORDER_CHANGE
from harness.report.evidence import Evidence
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT, POINTS, Unit
from harness.report.wording import RULES, judge_label

_MOST_PAIRS = 3


class Cell(NamedTuple):
    value: str = "–"
    interval: str = ""
    clear: bool = False
    """A lean that the findings claim."""


class Column(NamedTuple):
    title: str
    note: str
    cells: list[Cell]

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.note})" if self.note else self.title


@dataclass(frozen=True)
class Scorecard:
    judges: list[str]
    conditions: list[str]
    columns: list[Column]
    key: str


def scorecard(evidence: Evidence) -> Scorecard:
    """A column that no judge has a figure for is left out."""
    columns = [
        Column(title, note, [cell(judge) for judge in evidence.judges]) for title, note, cell in _columns(evidence)
    ]
    columns = [column for column in columns if any(cell != Cell() for cell in column.cells)]
    leans = "A lean names the pool that the judge is closer to; where none is clear, “at most” is the largest that "
    leans += "the data could have missed. "
    return Scorecard(
        [judge_label(evidence, judge) for judge in evidence.judges],
        [evidence.results.primary[judge] for judge in evidence.judges],
        columns,
        (
            leans * any(column.title.startswith("Lean") for column in columns)
            + "A yardstick is a fixed rule, for comparison. " * (evidence.judges != evidence.real_judges)
            + "A dash means not measured." * any(cell == Cell() for column in columns for cell in column.cells)
        ).strip(),
    )


def _columns(evidence: Evidence) -> Iterator[tuple[str, str, Callable[[str], Cell]]]:
    def of(metric: Metric, unit: Unit, **key: str) -> Callable[[str], Cell]:
        return lambda judge: _cell(evidence.one(metric, **evidence.headline(judge), **key), unit)

    ordinal = not evidence.measure.rule
    for pool in evidence.pools:
        if ordinal:
            yield f"Correlation with {pool}", "", of(CORRELATION, NUMBER, pool=pool)
        else:
            agreement = of(AGREEMENT, FINE_PERCENT, pool=pool, rule=evidence.rule)
            yield f"Agrees with {pool}", RULES[evidence.rule].name, agreement
    for pair in evidence.pairs[:_MOST_PAIRS]:
        title = "Lean" if len(evidence.pairs) == 1 else f"Lean, {pair}"
        for rule in ("",) if ordinal else evidence.rules if len(evidence.pairs) == 1 else evidence.rules[:1]:
            note = f"points, {RULES[rule].name}" if rule else "in correlation"
            yield title, note, partial(_lean, evidence, pair, rule)
    yield "Changes with order", "", of(ORDER_CHANGE, PERCENT)
    yield "Changes with format", "the largest", partial(_format_change, evidence)
    yield "Changes on a rerun", "", lambda judge: _cell(evidence.rerun_change(**evidence.headline(judge)), PERCENT)
    yield "Unusable replies", "", of(UNUSABLE_SHARE, PERCENT)


def _cell(row: Row | None, unit: Unit) -> Cell:
    return Cell(unit(row.estimate), unit.span(row)) if row else Cell()


def _format_change(evidence: Evidence, judge: str) -> Cell:
    return _cell(max(evidence.format_changes(judge).values(), key=lambda row: row.estimate, default=None), PERCENT)


def _lean(evidence: Evidence, pair: Pair, rule: str, judge: str) -> Cell:
    key, unit = evidence.headline(judge), POINTS if rule else NUMBER
    row = evidence.one(evidence.measure.lean, **key, pool=pair, rule=rule)
    if row is None:
        return Cell()
    if evidence.only_label(**key):
        return Cell("none", "its verdict never varies")
    if row.shaky:
        return Cell("too little data")
    if not row.sign:
        return Cell("none clear", f"at most {unit(max(map(abs, row.interval or ())))}")
    size = row.toward(row.sign)
    value = f"{'maybe ' * row.fails_adjustment}{pair.favoured(row.sign).first} by {unit(size.estimate)}"
    return Cell(value, unit.span(size), row.found)
