"""One figure and its interval, drawn as a dot on a bar beside a finding."""

import math
from typing import NamedTuple

from harness.analyses.rows import Row
from harness.report.units import NUMBER, PERCENT, Unit


class Gauge(NamedTuple):
    """A dot and its interval on a bar. Positions run from 0, at the bar's left end, to 1."""

    value: str
    noun: str
    estimate: float
    low: float
    high: float
    ends: tuple[str, str]
    zero: float | None = None
    clear: bool = True
    """False where the interval leaves the direction open."""


def share_gauge(row: Row, unit: Unit = PERCENT) -> Gauge:
    return Gauge(unit(row.estimate), "", *_places(row, 0, 1), ("0%", "100%"))


def correlation_gauge(row: Row, ends: tuple[str, str] = ("−1", "1"), noun: str = "") -> Gauge:
    return Gauge(NUMBER(row.estimate), noun, *_places(row, -1, 1), ends, zero=0.5)


def difference_gauge(row: Row, unit: Unit, sides: tuple[str, str] | None = None) -> Gauge:
    """Return a gauge with zero at its centre. `sides` name the two directions."""
    widest = max(abs(value) for value in (row.estimate, *(row.interval or ())))
    reach = 0.2 * (math.floor(widest / 0.2) + 1)
    value = unit(abs(row.estimate) if sides else row.estimate)
    ends = sides or (unit.tick(-reach), unit.tick(reach))
    return Gauge(value, unit.noun, *_places(row, -reach, reach), ends, zero=0.5)


def _places(row: Row, start: float, end: float) -> tuple[float, float, float]:
    values = (row.estimate, *(row.interval or (row.estimate, row.estimate)))
    estimate, low, high = (min(max((value - start) / (end - start), 0), 1) for value in values)
    return estimate, low, high
