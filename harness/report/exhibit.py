"""An exhibit is a question with its answers and their evidence: a chart, a table or both."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from harness.analyses.rows import Row
from harness.report.charts.canvas import Axis, Canvas, Series
from harness.report.charts.forest import Mark
from harness.report.claims import Claim
from harness.report.evidence import Numbered
from harness.report.links import Link
from harness.report.sheets import Sheet
from harness.report.units import PERCENT, Unit

MOST_PAIRS = 6
"""Further pairs of pools get their sentences and tables, but no charts of their own."""


class Drawing(Protocol):
    def __bool__(self) -> bool:
        """Whether there is anything to draw."""

    def draw(self, canvas: Canvas) -> None: ...


@dataclass(frozen=True)
class Exhibit:
    """It is shown only if it has a drawing, a sheet, a note or a claim."""

    name: str | Numbered
    """Its anchor in the page, and its file in charts/."""
    question: str
    """Empty where the evidence is a fixed part of the page."""
    drawing: Drawing | None = None
    guide: str = ""
    """How to read the drawing."""
    notes: tuple[str, ...] = ()
    sheet: Sheet | None = None
    claims: Sequence[Claim] = ()
    steps: tuple[str, ...] = ()
    """Things to do, as a list."""
    links: Sequence[Link] = ()
    """To the items behind it."""

    def answered(self, claims: Iterable[Claim]) -> "Exhibit":
        return replace(self, claims=list(claims))


def marks(*entries: tuple[Series, Row | None], floor: Row | None = None) -> list[Mark]:
    return [
        Mark(series, row.estimate, row.interval, floor.estimate if floor else None, row.shaky)
        for series, row in entries
        if row
    ]


def interval_of(low: float, high: float) -> tuple[float, float] | None:
    return None if math.isnan(low) else (low, high)


def share_axis(title: str, *includes: float) -> Axis:
    return Axis(title, PERCENT, PERCENT.tick, (0, *includes))


def difference_axis(title: str, unit: Unit, sides: tuple[str, str] | None = None) -> Axis:
    return Axis(title, unit, unit.tick, reference=0, sides=sides)
