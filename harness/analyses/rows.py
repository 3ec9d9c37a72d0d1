"""A row of results.csv. `inference.py` computes rows, and `claim_rules.py` tests them."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.keys import Metric, Name, Pair, Probe, Slice
from harness.stats.arrays import MISSING, Floats
from harness.stats.mean_estimate import Widening, stretched
from harness.stats.statistic import FEW_CLUSTERS, Z_95, Interval, Span

SIGNIFICANCE_LEVEL = 0.05
"""The significance level of the p-values in the tables. Claims have stricter ones, in `claim_rules.py`."""
UNCOUNTED = 10**9
"""Stands for the number of clusters of a figure that is not estimated from a sample of them."""
ROUNDED_Z_95 = 1.96
KEY = ("metric", "judge", "pool", "condition", "rule", "subject", "slice", "variant")
VALUES = ("estimate", "low", "high", "rater_low", "rater_high", "p", "p_adjusted", "n", "note")
_TYPES = dict.fromkeys(KEY, "str") | dict.fromkeys(VALUES, "float") | {"n": "Int64", "note": "str"}


class InferenceBasis(NamedTuple):
    """What a significance test needs to know about a row, beyond its estimate and its interval."""

    critical_value: float = ROUNDED_Z_95
    """How many standard errors the interval reaches on either side."""
    degrees_of_freedom: float = math.inf
    least_p: float = 0
    """About the smallest p-value that the analysis's own test could have given, with so few raters."""


class Margins(NamedTuple):
    """What a re-check leaves unknown of a figure. Each array has the move down and the move up."""

    shifts: Floats
    """The worst cases for the skipped rows, and for settled labels that other raters outvote."""
    errors: Floats
    """The 95% margins that the row's own interval lacks."""
    covers_skips: bool
    figure: float = math.nan
    """The figure as computed from a table of labels × verdicts, if the moves were measured there."""

    def either_way(self) -> "Margins":
        """Return the margins with the larger move of each kind on both sides."""
        shifts, errors = (np.abs(moves).max() * np.array([-1, 1]) for moves in (self.shifts, self.errors))
        return self._replace(shifts=shifts, errors=errors)

    def around(self, interval: Interval, estimate: float, span: Span) -> Interval:
        """Return the interval with these margins. It is for a table's cells, since `widening.py` widens the rows."""
        below, above = (
            Widening(max((sign * self.shifts).max(), 0), (max((sign * self.errors).max(), 0) / Z_95) ** 2)
            for sign in (-1, 1)
        )
        return stretched(interval, estimate, below, above, span)


class Row(NamedTuple):
    """One result: its key, its estimate and its intervals. A value that is undefined is NaN.

    The fields up to `note` are the columns of results.csv, and the rest are kept in memory only.
    """

    metric: Metric
    judge: Name
    pool: Name
    condition: Name
    rule: str
    subject: Name
    slice: Slice
    variant: str
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    rater_low: float = math.nan
    rater_high: float = math.nan
    p: float = math.nan
    p_adjusted: float = math.nan
    n: int = MISSING
    note: str = ""
    probe: Probe | None = None
    worst: Interval | None = None
    """The lowest and the highest estimate that the items with no verdict could make it."""
    clusters: int = UNCOUNTED
    basis: InferenceBasis = InferenceBasis()
    withheld: bool = False
    """Whether it has no estimate because of how the labelled items were chosen."""
    as_drawn: bool = False
    """Whether it holds a withheld figure's value on the labelled items alone, which the report must not show."""
    margins: Margins | None = None
    """Those that its analysis gave, until `selection.widening` has added them to its intervals."""

    @property
    def key(self) -> tuple[object, ...]:
        """The values of the `KEY` columns, which tell it from every other result."""
        return self[: len(KEY)]

    @property
    def defined(self) -> bool:
        return not math.isnan(self.estimate)

    @property
    def sides(self) -> Pair | None:
        """The two models or groups of which it is the difference, if it is one."""
        names = (self.subject, *(value for _, value in self.slice))
        return next((name for name in names if isinstance(name, Pair)), None)

    @property
    def few_clusters(self) -> bool:
        return self.clusters < FEW_CLUSTERS

    @property
    def covers_raters(self) -> bool:
        """Whether it has an interval that allows for which raters were hired."""
        return not math.isnan(self.rater_low)

    @property
    def interval(self) -> Interval | None:
        """The 95% interval for raters like these where that is known, and otherwise that for these raters."""
        if self.covers_raters:
            return Interval(self.rater_low, self.rater_high)
        return None if math.isnan(self.low) else Interval(self.low, self.high)

    @property
    def unreliable(self) -> bool:
        """Whether too little data lies behind it for a confident sentence."""
        return self.interval is None or self.few_clusters

    def side_of(self, value: float) -> int:
        """Return 1 or -1 where a reliable interval lies wholly above or below the value, and otherwise 0."""
        if self.unreliable or self.interval is None:
            return 0
        return int(self.interval.low > value) - int(self.interval.high < value)

    @property
    def sign(self) -> int:
        return self.side_of(0)

    def for_these_raters(self) -> "Row":
        """Return the row without the interval that allows for other raters."""
        if not self.covers_raters:
            return self
        basis = InferenceBasis(least_p=self.basis.least_p)
        return self._replace(rater_low=math.nan, rater_high=math.nan, basis=basis)

    def emptied(self, reason: str) -> "Row":
        """Return the row with its values withheld for this reason."""
        return Row(**{part: getattr(self, part) for part in (*KEY, "probe")}, note=f"withheld: {reason}", withheld=True)

    def complement(self) -> "Row":
        """Return the row of one minus this share."""
        return self._reflected(1)

    def toward(self, sign: int) -> "Row":
        """Return the row of this difference, negated if `sign` is negative."""
        return self._reflected(0) if sign < 0 else self

    def _reflected(self, total: float) -> "Row":
        ends = {"low": self.high, "high": self.low, "rater_low": self.rater_high, "rater_high": self.rater_low}
        reflected: dict[str, Any] = {end: total - value for end, value in ends.items()}
        worst = self.worst and Interval(total - self.worst.high, total - self.worst.low)
        return self._replace(estimate=total - self.estimate, worst=worst, **reflected)


def tabulate(rows: Iterable[Row]) -> pd.DataFrame:
    """Return the rows as results.csv has them. A part of the key that does not apply is ""."""
    cells = [(*map(str, row.key), *row[len(KEY) : len(_TYPES)]) for row in rows]
    table = pd.DataFrame(cells, columns=list(_TYPES)).astype(_TYPES)
    return table.assign(n=table["n"].mask(table["n"] == MISSING))
