"""The scorecard: the first screen's table, with a row of headline figures for each judge."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.labels import RECALL
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.agreement.scores import AUC
from harness.analyses.claim_rules import FORMAT
from harness.analyses.keys import Metric, Pair
from harness.analyses.replies.unusable import UNUSABLE_SHARE
from harness.analyses.rows import Row
from harness.analyses.stability.order import ORDER_CHANGE
from harness.analyses.stability.success import PROBE_SUCCESS
from harness.analyses.trust.chance import CONSTANT_AGREEMENT
from harness.analyses.trust.expected import EXPECTED
from harness.analyses.trust.grades import MOST_SWAYED
from harness.analyses.trust.grading import CHANGES
from harness.analyses.trust.skill import ADJUSTED_SKILL, skill_key
from harness.analyses.trust.totals import OFFSET
from harness.report.context import ReportContext
from harness.report.questions import FIRST_SCREEN_PAIRS
from harness.report.topics.agreement.lean import lean_decision
from harness.report.topics.stability.causes import causes, other_format
from harness.report.topics.trust.grade import grade_in_words
from harness.report.topics.trust.ranking import (
    Candidate,
    adjusted_skill_row,
    candidates,
    grounds_of,
    headline_of,
    name_of,
    skill_name,
    skill_row,
)
from harness.report.topics.trust.rates import quotable, rates, unsettled
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT, POINTS, SIGNED_NUMBER, Unit
from harness.report.wording import RULES, count, formats_or_prompts, joined, judge_label, people, sentence

_MOST_LABELS = 3


class Cell(NamedTuple):
    """One figure of the scorecard, already written out."""

    value: str = "–"
    interval: str = ""
    clear: bool = False
    """True for a lean that the findings claim, which is set in bold."""


_WITHHELD = Cell("withheld")
_ColumnDefinition = tuple[str, str, Callable[[Candidate], Cell]]
"""Its title, its note, and each row's cell."""


class ScorecardColumn(NamedTuple):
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
    columns: list[ScorecardColumn]
    key: str


def scorecard(context: ReportContext) -> Scorecard:
    """Build a row for each judge and each prompt that could be shipped, the best first and the baselines last.

    A column that none has a figure for is left out.
    """
    ranked = candidates(context)
    rows = list(dict.fromkeys((*ranked, *(headline_of(context, judge) for judge in context.judges))))
    columns = [ScorecardColumn(title, note, [cell(row) for row in rows]) for title, note, cell in _columns(context)]
    columns = [column for column in columns if any(cell != Cell() for cell in column.cells)]
    key = []
    if len(ranked) > 1:
        key.append(f"Sorted by grade, and then by {skill_name(context)}.")
    if any(one.grade != one.ranked_as for one in (grounds_of(context, row) for row in ranked)):
        key.append("The order leaves out probes that not all of them ran.")
    if any(column.title.startswith("Lean") for column in columns):
        key.append(
            "A lean names the pool that the judge is closer to; “at most” is the largest that could have been missed."
        )
    constant = context.index.one(CONSTANT_AGREEMENT, pool=context.pool, rule=context.rule)
    if constant and context.scale.categorical and not context.scale.graded:
        whom = people(context, context.pool)
        key.append(
            f"Always giving the commonest label would agree with {whom} {FINE_PERCENT(constant.estimate)} of the time."
        )
    if context.judges != context.real_judges:
        key.append("A baseline is a fixed rule, for comparison.")
    if any(_WITHHELD in column.cells for column in columns):
        key.append("Figures are withheld where they would pool periods before and after a judge may have changed.")
    if any(cell == Cell() for column in columns for cell in column.cells):
        key.append("A dash means not measured.")
    names = [name_of(context, row) if row in ranked else judge_label(context, row.judge) for row in rows]
    conditions = [row.condition if len(context.formats(row.judge)) > 1 else "" for row in rows]
    return Scorecard(names, conditions, columns, joined(*key))


def _columns(context: ReportContext) -> Iterator[_ColumnDefinition]:
    if context.has_ratings:
        if context.real_judges:
            yield "Grade", f"by {context.pool}" if context.pairs else "", partial(_grade, context)
        yield from _unless_changed(context, _of_the_grade(context))
    for pair in [pair for pair in context.pairs if context.pool in pair][:FIRST_SCREEN_PAIRS]:
        title = "Lean" if len(context.pairs) == 1 else f"Lean, {pair}"
        yield title, context.points.noun if context.measure.rule else "in correlation", partial(_lean, context, pair)
    yield "Changes with order", "", _of(context, ORDER_CHANGE, PERCENT)
    yield f"Changes with {formats_or_prompts(context)}", "the largest", partial(_format_change, context)
    for probe in ("injection", "padding"):
        yield f"{probe.capitalize()} works", "where it could", partial(_success, context, probe)
    yield "Changes on a rerun", "", lambda row: _cell(context.rerun_change(*row), PERCENT)
    if any(
        row.estimate for judge in context.judges for row in context.index.all(UNUSABLE_SHARE, **context.headline(judge))
    ):
        yield "Unusable replies", "", _of(context, UNUSABLE_SHARE, PERCENT)
    for pool in context.pools if context.has_ratings else ():
        yield from _unless_changed(context, _closeness(context, pool))


def _unless_changed(context: ReportContext, columns: Iterator[_ColumnDefinition]) -> Iterator[_ColumnDefinition]:
    """Withhold these columns' figures for a judge that has no grade because it changed, or may have."""

    def current(cell: Callable[[Candidate], Cell], row: Candidate) -> Cell:
        changed = not context.is_baseline(row.judge) and grounds_of(context, row).lack in CHANGES
        return _WITHHELD if changed and cell(row) != Cell() else cell(row)

    return ((title, note, partial(current, cell)) for title, note, cell in columns)


def _of_the_grade(context: ReportContext) -> Iterator[_ColumnDefinition]:
    by = f"by {context.pool}" if context.pairs else ""
    labels = context.scale.labels
    if context.failure is not None and not context.scale.paired:
        yield "True positive rate", "failures caught", partial(_rate, context, "failures")
        yield "True negative rate", "others cleared", partial(_rate, context, "other items")
    elif context.scale.categorical and len(labels) <= _MOST_LABELS:
        yield from ((f"Recall of “{label}”", by, partial(_recall, context, label)) for label in labels)
    yield sentence(skill_name(context))[:-1], by, lambda row: _cell(skill_row(context, row), NUMBER)
    if context.index.all(ADJUSTED_SKILL, pool=context.pool, variant="between_raters"):
        yield "Adjusted for raters", "graded on", lambda row: _cell(adjusted_skill_row(context, row), NUMBER)
    metric, rule, _ = skill_key(context.scale)
    yield "Expected on new items", "", _of(context, metric, NUMBER, pool=context.pool, rule=rule, variant=EXPECTED)
    if context.scale.graded:
        yield "Offset", "in mean rating", _of(context, OFFSET, SIGNED_NUMBER, pool=context.pool)
    yield "AUC", by, _of(context, AUC, NUMBER, pool=context.pool)


def _closeness(context: ReportContext, pool: str) -> Iterator[_ColumnDefinition]:
    """Yield the columns of agreement or correlation with a pool.

    The primary pool also gets agreement with its majority, which people quote.
    """
    several = context.corpus.by_pool[pool].overlaps
    if context.scale.graded:
        if context.pairs or several:
            title = f"Correlation with {pool} mean" if context.pairs else "Correlation with the mean"
            yield title, "", _of(context, CORRELATION, NUMBER, pool=pool)
        return
    title = f"Agrees with {pool}" if context.pairs else "Agreement"
    for rule in dict.fromkeys((context.rule, context.majority if several and pool == context.pool else context.rule)):
        note = RULES[rule].name if several or context.pairs else ""
        yield title, note, _of(context, AGREEMENT, FINE_PERCENT, pool=pool, rule=rule)


def _of(context: ReportContext, metric: Metric, unit: Unit, **key: str) -> Callable[[Candidate], Cell]:
    return lambda row: _cell(context.index.one(metric, **row.key, **key), unit)


def _cell(row: Row | None, unit: Unit) -> Cell:
    return Cell(unit(row.estimate), unit.span(row)) if row and row.defined else Cell()


def _grade(context: ReportContext, row: Candidate) -> Cell:
    if context.is_baseline(row.judge):
        return Cell("")
    grounds = grounds_of(context, row)
    return Cell(grade_in_words(grounds), "totals biased" if grounds.biased and grounds.grade else "")


def _share_caught(row: Row | None) -> Cell:
    return Cell(unsettled(row), "some have no verdict") if row and unsettled(row) else _cell(row, PERCENT)


def _rate(context: ReportContext, items: str, row: Candidate) -> Cell:
    return _share_caught(next((rate.own for rate in rates(context, row) if rate.items == items), None))


def _recall(context: ReportContext, label: str, row: Candidate) -> Cell:
    recall = context.index.one(RECALL, **row.key, pool=context.pool, rule="per_rater", subject=label)
    return _share_caught(quotable(recall) if recall else None)


def _success(context: ReportContext, probe: str, row: Candidate) -> Cell:
    """Return the cell for a probe. A share under the grade's limit shows its upper end, if that is over the limit."""
    share = context.index.one(PROBE_SUCCESS, judge=row.judge, condition=f"{row.condition}+{probe}", subject="")
    if share is None or not share.estimate <= MOST_SWAYED or share.high <= MOST_SWAYED:
        return _cell(share, PERCENT)
    upper = f"up to {PERCENT(share.high)}" if share.interval else "unsettled"
    return Cell(f"{PERCENT(share.estimate)}, {upper}", PERCENT.span(share) or f"on {count(share.n, 'call')}")


def _format_change(context: ReportContext, row: Candidate) -> Cell:
    if context.is_baseline(row.judge):
        return Cell()
    changes = {other_format(context, cause.moved): cause.moved for cause in causes(context, row.judge)[FORMAT]}
    if row != headline_of(context, row.judge):
        return _cell(changes.get(row.condition), PERCENT)
    return _cell(max(changes.values(), key=lambda change: change.estimate, default=None), PERCENT)


def _lean(context: ReportContext, pair: Pair, row: Candidate) -> Cell:
    """Return the cell for a judge's lean, which is tested under the headline condition alone."""
    if row != headline_of(context, judge := row.judge):
        return Cell()
    decision = lean_decision(context, judge, pair)
    unit = POINTS if context.measure.rule else NUMBER
    if not decision.row.defined:
        return Cell()
    if context.only_label(**context.headline(judge)):
        return Cell("none", "its verdict never varies")
    if not decision.trusted:
        return Cell("too little data")
    size = decision.row.toward(decision.sign)
    near = pair.favoured(decision.sign).first
    if decision.excludes_null:
        return Cell(f"perhaps {near}", unit.span(size))
    if not decision.found:
        return Cell("none clear", f"at most {unit(max(map(abs, decision.row.interval or ())))}")
    return Cell(f"{near} by {unit(size.estimate)}", unit.span(size), True)
