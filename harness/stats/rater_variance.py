"""The variance that comes from which raters were hired, for intervals that generalise to "raters like these".

Raters and items are crossed random effects. The bootstrap covers the items, and this adds the rater effects.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from harness.stats import arrays
from harness.stats.arrays import Floats, Ints
from harness.stats.statistic import Interval, Statistic, t_critical_value


class RaterVariance(NamedTuple):
    """The variance that rater effects add to an estimate."""

    variance: float
    raters: float
    """How many equally loaded raters would pin that variance down as well."""

    def degrees_of_freedom(self, of_items: float) -> float:
        """Return Satterthwaite's (1946) degrees of freedom for the sum of this variance and that of the items."""
        return min((1 + of_items / self.variance) ** 2 * self.raters, 1e9) if self.variance else 1e9


def rater_variance(pools: Iterable[tuple[Floats, Ints]]) -> RaterVariance:
    """Estimate the variance from rater effects, by clustering on raters.

    Each pool gives the centred contribution of each rating to the estimate, and who gave it. It needs two raters or
    more. As in two-way clustering (Cameron, Gelbach and Miller, 2011), the sum of squares is taken off, because it is
    item noise that the cluster bootstrap already counts. Dividing by 1 − load undoes the pull of a busy rater on the
    centre.
    """
    variance, loads = 0.0, []
    for contributions, rater in pools:
        load = np.bincount(rater) / len(rater)
        variance += float(((np.bincount(rater, contributions) / (1 - load)) ** 2).sum() - contributions @ contributions)
        loads.append(load)
    squares = np.concatenate(loads) ** 2
    return RaterVariance(max(0.0, variance), float(squares.sum() ** 2 / (squares @ squares)))


def rater_interval(statistic: Statistic, draws: Floats, these: Interval, term: RaterVariance) -> Interval:
    """Return the 95% interval for raters like these, by Student's t on the item and rater variances together.

    It is never narrower than `these`, the interval for the raters who were hired.
    """
    of_items = arrays.variance(draws, 1)
    margin = t_critical_value(term.degrees_of_freedom(of_items)) * (of_items + term.variance) ** 0.5
    low, high = min(statistic.estimate - margin, these.low), max(statistic.estimate + margin, these.high)
    return Interval(max(low, statistic.span[0]), min(high, statistic.span[1]))


def effective_raters(rater: Ints) -> float:
    """Return Kish's (1965) effective number of raters: how many equally loaded ones would average out as well."""
    load = np.bincount(np.maximum(rater, 0)) / len(rater)
    return 1 / float(load @ load)


def blend(per_item: Floats, rater: Ints) -> tuple[Floats, Floats]:
    """Return the weights of a rating's between-item contribution, and of its within-item one.

    A rater effect shows in how a rater's items differ from the others' items, but less so the more of the pool rates
    each item, and not at all where everyone rates everything. There it shows only in what leaving the rater out would
    change. The two weights, which are the project's own, keep the expected contribution the same however many raters an
    item has.
    """
    raters = effective_raters(rater)
    between = 1 - np.clip((per_item - 1) / max(raters - 1, 1e-9), 0, 1)
    return between, (1 - 1 / raters) * (1 - between**2)
