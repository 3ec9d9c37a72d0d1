"""Looks up corrected scores, and gives their units and names, for the topics on the true score and on groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.analyses.correction.corrected import CORRECTED_SCORE, CORRECTED_SHARE
from harness.analyses.correction.estimates import JUDGE_ALONE, LABELS_ALONE
from harness.analyses.keys import Metric, Name
from harness.analyses.rows import Row
from harness.corpus.tables.pools import ONLY_POOL
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Mark
from harness.report.charts.style import GREEN, MUTED, PURPLE
from harness.report.context import ReportContext
from harness.report.subsection import marks
from harness.report.units import FINE_PERCENT, NUMBER, SIGNED_NUMBER, SIGNED_POINTS, Unit

_SERIES = (
    Series("the judge alone", MUTED, "s", hollow=True),
    Series("the labels alone", PURPLE, "D", hollow=True),
    Series("corrected", GREEN),
)


class Score(NamedTuple):
    """One score by the judge alone, by the labels alone, and corrected. Any of them may be undefined."""

    judge: Row
    labels: Row
    corrected: Row
    key: dict[str, object]
    model: Name

    @property
    def marks(self) -> list[Mark]:
        return marks(*((series, row) for series, row in zip(_SERIES, self[:3], strict=True) if row.defined))


def scored_conditions(context: ReportContext, rows: Sequence[Row]) -> dict[Name, Name]:
    """Each judge that these rows score, with its primary condition or else the first that has a row."""
    conditions: dict[Name, Name] = {row.judge: row.condition for row in reversed(rows)}
    conditions |= {judge: name for judge, name in context.results.primary.items() if judge in conditions}
    return conditions


def score_at(context: ReportContext, key: dict[str, object], model: Name) -> Score:
    judge, labels, corrected = (
        context.index.row(score_metric(context), **key, variant=v) for v in (JUDGE_ALONE, LABELS_ALONE, "")
    )
    return Score(judge, labels, corrected, key, model)


def score_metric(context: ReportContext) -> Metric:
    return CORRECTED_SHARE if context.scale.credit is None else CORRECTED_SCORE


def score_range(context: ReportContext) -> float:
    """The distance from the lowest possible score to the highest. Margins are shares of it."""
    credit = context.scale.credit
    return 1 if credit is None else float(np.ptp(credit))


def interval_width(row: Row) -> float:
    return row.high - row.low if row.interval else np.inf


def score_unit(context: ReportContext) -> Unit:
    return NUMBER if context.scale.kind == "ordinal" else FINE_PERCENT


def gap_unit(context: ReportContext) -> Unit:
    return SIGNED_NUMBER if context.scale.kind == "ordinal" else SIGNED_POINTS


def measure_name(context: ReportContext, score: Score) -> str:
    if context.scale.credit is None:
        return f"the share of “{score.key['subject']}”"
    return f"the win rate of {score.model or 'response A'}" if context.scale.paired else "the mean rating"


def whose_score(context: ReportContext, row: Row) -> str:
    return "people" if context.pools == (ONLY_POOL,) else f"the {row.pool} pool"


def range_with_lost(own: Row, unit: Unit) -> str:
    if own.worst is None:
        return ""
    return (
        f" (anything from {unit(own.worst.low)} to {unit.amount(own.worst.high)}, counting the items with no verdict)"
    )
