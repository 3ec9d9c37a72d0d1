"""A subsection of the page: a question, the claims that answer it, and a chart, a table or both."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from harness.analyses.history.tables import PromptEdit
from harness.analyses.rows import Row
from harness.report.charts.canvas import Axis, Canvas, Series, series_for
from harness.report.charts.forest import Mark
from harness.report.claims import Claim
from harness.report.context import Numbered, ReportContext
from harness.report.links import Link
from harness.report.page_tables import PageTable
from harness.report.units import PERCENT, Unit

MOST_PAIRS = 6
"""Further pairs of pools get their sentences, but no charts of their own."""


class Drawing(Protocol):
    def __bool__(self) -> bool:
        """Whether there is anything to draw."""

    def draw(self, canvas: Canvas) -> None: ...


@dataclass(frozen=True)
class Subsection:
    """What a topic yields for one question.

    It is shown only if it has a drawing, a table, a note, a step or a claim.
    """

    name: str | Numbered
    """Its anchor in the page, and its file in charts/."""
    question: str
    """Its heading. Empty if the claims point to a fixed part of the page, and need no subsection there."""
    drawing: Drawing | None = None
    guide: str = ""
    """How to read the drawing."""
    notes: tuple[str, ...] = ()
    page_table: PageTable | None = None
    claims: Sequence[Claim] = ()
    steps: tuple[str, ...] = ()
    """Things to do, as a list."""
    links: Sequence[Link] = ()
    """Links to the items behind it."""
    edits: Sequence[PromptEdit] = ()
    """Differences between prompts."""
    on_page: Literal["always", "if found", "without chart", "folded", "never"] = "always"
    """When the page shows it. Its chart is saved in charts/, and its claims in tables/claims.csv, in every case.

    "if found" is for a secondary check, which gets one line under "Other checks" if it finds nothing. "folded" puts its
    table there in any case.
    """

    def answered(self, claims: Iterable[Claim]) -> "Subsection":
        return replace(self, claims=list(claims))


def marks(*entries: tuple[Series, Row | None], null: Row | None = None) -> list[Mark]:
    """Make a forest plot's mark of each row that is not None. `null` is the value to read them against."""
    return [
        Mark(
            series,
            row.estimate,
            row.interval,
            null.estimate if null else None,
            row.unreliable,
            covers_raters=row.covers_raters,
        )
        for series, row in entries
        if row
    ]


def pool_series(context: ReportContext) -> dict[str, Series]:
    """Give each pool its colour and marker. A single pool needs no name in the legend."""
    series = series_for(context.pools)
    return series if context.pairs else {pool: one._replace(name="") for pool, one in series.items()}


def interval_of(low: float, high: float) -> tuple[float, float] | None:
    return None if math.isnan(low) else (low, high)


def share_axis(title: str, *includes: float) -> Axis:
    return Axis(title, PERCENT, PERCENT.tick, (0, *includes))


def difference_axis(title: str, unit: Unit, sides: tuple[str, str] | None = None) -> Axis:
    return Axis(title, unit, unit.tick, reference=0, sides=sides)
