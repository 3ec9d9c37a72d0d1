"""One row for each judge."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.agreement.scores import AUC
from harness.analyses.keys import Metric, Pair
from harness.analyses.replies.unusable import UNUSABLE_SHARE
from harness.analyses.rows import Row
from harness.analyses.stability.order import ORDER_CHANGE
from harness.analyses.trust.chance import JUDGE_KAPPA
from harness.analyses.trust.totals import OFFSET
from harness.report.evidence import Evidence
from harness.report.topics.agreement.labels import recalls, unsettled
from harness.report.topics.agreement.lean import lean_decision
from harness.report.topics.trust.ranking import merit_of, merit_row, ranked
from harness.report.topics.trust.standing import in_brief
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT, POINTS, SIGNED_NUMBER, Unit
from harness.report.wording import RULES, judge_label

_MOST_PAIRS, _MOST_LABELS = 3, 3


class Cell(NamedTuple):
    value: str = "–"
    interval: str = ""
    clear: bool = False
    """A lean that the findings claim."""


_Column = tuple[str, str, Callable[[str], Cell]]
"""Its title, its note, and each judge's cell."""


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
    """The best judge first. A column that no judge has a figure for is left out."""
    judges = evidence.once(ranked)
    columns = [Column(title, note, [cell(judge) for judge in judges]) for title, note, cell in _columns(evidence)]
    columns = [column for column in columns if any(cell != Cell() for cell in column.cells)]
    leans = "A lean names the pool that the judge is closer to; “at most” is the largest that could have been missed. "
    return Scorecard(
        [judge_label(evidence, judge) for judge in judges],
        [evidence.results.primary[judge] for judge in judges],
        columns,
        (
            f"Sorted by {merit_of(evidence).name}{f' with {evidence.pool}' * bool(evidence.pairs)}. "
            * (len(evidence.real_judges) > 1 and bool(evidence.pools))
            + leans * any(column.title.startswith("Lean") for column in columns)
            + "A yardstick is a fixed rule, for comparison. " * (evidence.judges != evidence.real_judges)
            + "A dash means not measured." * any(cell == Cell() for column in columns for cell in column.cells)
        ).strip(),
    )


def _columns(evidence: Evidence) -> Iterator[_Column]:
    if evidence.pools and evidence.real_judges:
        yield "Standing", f"by {evidence.pool}" * bool(evidence.pairs), partial(_standing, evidence)
    if evidence.pools:
        yield from _of_pools(evidence) if evidence.pairs else _of_one_pool(evidence)
    yield "Changes with order", "", _of(evidence, ORDER_CHANGE, PERCENT)
    yield "Changes with format", "the largest", partial(_format_change, evidence)
    yield "Changes on a rerun", "", lambda judge: _cell(evidence.rerun_change(**evidence.headline(judge)), PERCENT)
    if any(
        row.estimate for judge in evidence.judges for row in evidence.all(UNUSABLE_SHARE, **evidence.headline(judge))
    ):
        yield "Unusable replies", "", _of(evidence, UNUSABLE_SHARE, PERCENT)


def _of_one_pool(evidence: Evidence) -> Iterator[_Column]:
    labels, pool = evidence.scale.labels, evidence.pool
    if evidence.scale.graded:
        yield "Correlation", "", _of(evidence, CORRELATION, NUMBER, pool=pool)
        yield "Offset", "of the mean rating", _of(evidence, OFFSET, SIGNED_NUMBER, pool=pool)
        return
    for label in sorted(labels, key=lambda label: label != evidence.failure) * evidence.scale.categorical:
        if label == evidence.failure or len(labels) <= _MOST_LABELS:
            yield f"Recall of “{label}”", "", partial(_recall, evidence, label)
    yield "Kappa", "", _of(evidence, JUDGE_KAPPA, NUMBER, pool=pool, rule="per_rater")
    yield "AUC", "", _of(evidence, AUC, NUMBER, pool=pool)
    yield from _agreements(evidence, pool)


def _of_pools(evidence: Evidence) -> Iterator[_Column]:
    ordinal = not evidence.measure.rule
    for pool in evidence.pools:
        if ordinal:
            yield f"Correlation with {pool} mean", "", _of(evidence, CORRELATION, NUMBER, pool=pool)
        else:
            yield from _agreements(evidence, pool)
    if evidence.scale.categorical and len(evidence.real_judges) > 1:
        yield "Kappa", f"with {evidence.pool}", lambda judge: _cell(merit_row(evidence, judge), NUMBER)
    for pair in evidence.pairs[:_MOST_PAIRS]:
        title = "Lean" if len(evidence.pairs) == 1 else f"Lean, {pair}"
        yield title, "on single ratings" if ordinal else "points", partial(_lean, evidence, pair)


def _agreements(evidence: Evidence, pool: str) -> Iterator[_Column]:
    """For the primary pool, also by majority, which people quote, and in one call, by which pairs are ranked."""
    title, primary = f"Agrees with {pool}" if evidence.pairs else "Agreement", pool == evidence.pool
    several = evidence.corpus.by_pool[pool].overlaps
    for rule in dict.fromkeys((evidence.rule, evidence.majority if several and primary else evidence.rule)):
        note = RULES[rule].name * (several or bool(evidence.pairs))
        yield title, note, _of(evidence, AGREEMENT, FINE_PERCENT, pool=pool, rule=rule)
    if evidence.scale.paired and primary and len(evidence.real_judges) > 1:
        note = f"with {pool}" * bool(evidence.pairs)
        yield "Agrees in one call", note, lambda judge: _cell(merit_row(evidence, judge), FINE_PERCENT)


def _of(evidence: Evidence, metric: Metric, unit: Unit, **key: str) -> Callable[[str], Cell]:
    return lambda judge: _cell(evidence.one(metric, **evidence.headline(judge), **key), unit)


def _cell(row: Row | None, unit: Unit) -> Cell:
    return Cell(unit(row.estimate), unit.span(row)) if row and row.defined else Cell()


def _standing(evidence: Evidence, judge: str) -> Cell:
    return Cell("" if evidence.is_baseline(judge) else in_brief(evidence, judge))


def _recall(evidence: Evidence, label: str, judge: str) -> Cell:
    row = next(iter(recalls(evidence, judge, pool=evidence.pool, subject=label)), None)
    return Cell(unsettled(row), "some have no verdict") if row and unsettled(row) else _cell(row, PERCENT)


def _format_change(evidence: Evidence, judge: str) -> Cell:
    return _cell(max(evidence.format_changes(judge).values(), key=lambda row: row.estimate, default=None), PERCENT)


def _lean(evidence: Evidence, pair: Pair, judge: str) -> Cell:
    decision, unit = lean_decision(evidence, judge, pair), POINTS if evidence.measure.rule else NUMBER
    if not decision.row.defined:
        return Cell()
    if evidence.only_label(**evidence.headline(judge)):
        return Cell("none", "its verdict never varies")
    if not decision.trusted:
        return Cell("too little data")
    if not decision.found:
        return Cell("none clear", f"at most {unit(max(map(abs, decision.row.interval or ())))}")
    size = decision.row.toward(decision.sign)
    return Cell(f"{pair.favoured(decision.sign).first} by {unit(size.estimate)}", unit.span(size), True)
