"""Figures, as a reader would say them."""

from dataclasses import dataclass

from harness.analyses.keys import Metric
from harness.analyses.rows import Row

OVER_RATERS = "over raters and items"
"""What the report calls the interval from `rater_low` to `rater_high`."""
_WIDER, _FAR_WIDER = 1.1, 2


@dataclass(frozen=True)
class Unit:
    """How one kind of figure is written."""

    factor: float
    digits: int
    symbol: str = ""
    noun: str = ""
    signed: bool = False

    def __call__(self, value: float) -> str:
        if self.symbol == "%" and self._hides(value, self.digits):
            return self._write(value, self.digits + 1)
        return self._write(value, self.digits)

    def tick(self, value: float) -> str:
        return self._finish(f"{value * self.factor:+g}")

    def amount(self, value: float) -> str:
        """Write a value with its noun, such as "3.0 points"."""
        return f"{self(value)} {self.noun}".strip()

    def span(self, row: Row) -> str:
        """Write a row's interval, with both ends to one precision, or "" if it cannot be trusted.

        It gets more digits if an end would round to zero, since its side of zero is what a claim rests on.
        """
        if row.unreliable or row.interval is None:
            return ""
        most = self.digits + (1 if self.symbol else 2)
        enough = (n for n in range(self.digits, most) if not any(self._hides(end, n) for end in row.interval or ()))
        digits = next(enough, most)
        return " to ".join(self._write(end, digits) for end in row.interval)

    def interval(self, row: Row) -> str:
        """Write a row's interval as `span` does, and say so if allowing for other raters has widened it.

        Where that has made it far wider, the interval for these raters follows.
        """
        if row.unreliable or row.interval is None or not row.covers_raters:
            return self.span(row)
        width, for_these = row.interval.high - row.interval.low, row.high - row.low
        if not width > _WIDER * for_these:
            return self.span(row)
        if width > _FAR_WIDER * for_these:
            return f"{self.span(row)} {OVER_RATERS}; {self.span(row.for_these_raters())} for these raters alone"
        return f"{self.span(row)} {OVER_RATERS}"

    def cell(self, row: Row | None) -> str:
        """Write an estimate and its interval for a table, whose note says what the brackets hold."""
        if row is None:
            return "–"
        return self(row.estimate) if row.unreliable else f"{self(row.estimate)} ({self.span(row)})"

    def figure(self, row: Row, then: str = "") -> str:
        """The estimate, the words that follow it, and its interval."""
        interval = f"(95% interval {self.interval(row)})" if not row.unreliable else ""
        return " ".join(filter(None, (self.amount(row.estimate), then, interval)))

    def _hides(self, value: float, digits: int) -> bool:
        """Whether rounding would pass the value off as none, or as all."""
        shown = round(value * self.factor, digits)
        return shown in ((0, 100) if self.symbol else (0,)) and abs(value * self.factor - shown) > 1e-7

    def _write(self, value: float, digits: int) -> str:
        return self._finish(f"{value * self.factor:+,.{digits}f}")

    def _finish(self, number: str) -> str:
        sign = "" if not number.strip("+-0.") else "−" if number[0] == "-" else "+" if self.signed else ""
        return f"{sign}{number[1:]}{self.symbol}"


ROUNDS_TO_ZERO = 0.0005
"""A difference of shares below this is written as 0.0 points, and has no direction worth naming."""
PERCENT = Unit(100, 0, "%")
FINE_PERCENT = Unit(100, 1, "%")
POINTS = Unit(100, 1, noun="points")
SIGNED_POINTS = Unit(100, 1, noun="points", signed=True)
NUMBER = Unit(1, 2)
SIGNED_NUMBER = Unit(1, 2, signed=True)


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def unit_of(metric: Metric) -> Unit:
    return {"share": PERCENT, "points": SIGNED_POINTS}.get(metric.unit, NUMBER)


def worst_case(row: Row) -> str:
    """Say how far the items with no verdict could move the figure, or return "" if there are none."""
    if row.worst is None:
        return ""
    unit = unit_of(row.metric)
    ends = f"{unit(row.worst.low)} to {unit.amount(row.worst.high)}"
    return f"Counting the items with no verdict, it could be anything from {ends}."
