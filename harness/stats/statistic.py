"""An estimate with its bootstrap replicates, and the interval and p-value that they give."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from harness.stats.arrays import Floats, variance

Span = tuple[float, float]
SHARE: Span = (0.0, 1.0)
SIGNED: Span = (-1.0, 1.0)
UNBOUNDED: Span = (-math.inf, math.inf)

# Replicates are summed in single precision, so a constant one wobbles in the seventh digit.
_NO_WIDTH = 1e-5
Z_95 = 1.959964
"""The normal critical value of a two-sided 95% interval."""
FEW_CLUSTERS = 20
"""With fewer clusters than this, a 95% percentile interval covers the truth clearly less often than it should."""


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Statistic:
    """An estimate and its bootstrap replicates.

    `estimate` is NaN where the figure is undefined. `draws` is lazy, so that many statistics share one matrix product.
    """

    estimate: float
    draws: Callable[[], Floats]
    n: int
    clusters: int
    """How many clusters it rests on."""
    span: Span = UNBOUNDED
    """The values that it could take."""
    padded: Callable[[], Floats] | None = None
    """Its replicates with half a pseudo-item of each outcome, or for a difference of each sign, in each stratum. Its
    own interval takes these, since an outcome that no sampled item has would otherwise seem to be impossible."""

    def for_interval(self) -> Floats:
        """Return the finite replicates from which its interval is taken, with pseudo-items if it has them."""
        draws = (self.padded or self.draws)()
        finite: Floats = draws[np.isfinite(draws)]
        return finite

    @property
    def unanimous(self) -> bool:
        """Whether every cluster says the same, so that the replicates do not vary."""
        draws = self.draws()
        return bool(np.nanmax(draws) - np.nanmin(draws) <= _NO_WIDTH)

    def moved_to(self, estimate: float) -> "Statistic":
        """Shift the replicates to centre on an exact `estimate`, where they are those of a coarser figure."""
        return replace(self, estimate=estimate, draws=lambda: self.draws() + (estimate - self.estimate))

    def __sub__(self, other: "Statistic") -> "Statistic":
        """Return the paired difference, replicate by replicate.

        Each side keeps its pseudo-items. Those share their weights, and would cancel unless they were set apart.
        """
        span = (self.span[0] - other.span[1], self.span[1] - other.span[0])

        def padded() -> Floats:
            plain = other.draws()
            pull = np.nan_to_num(other.padded() - plain) if other.padded else np.zeros(1)
            return (self.padded or self.draws)() - plain - np.roll(pull, 1)

        difference = combine(np.subtract, self, other, span=span)
        return replace(difference, padded=padded) if self.padded or other.padded else difference


def combine(function: Callable[..., Floats], *parts: Statistic, span: Span = UNBOUNDED) -> Statistic:
    """Apply a function to statistics, replicate by replicate. The result rests on as little data as its smallest
    part."""

    def evaluate(arguments: list[Floats]) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return function(*arguments)

    return Statistic(
        float(evaluate([np.array([part.estimate]) for part in parts])[0]),
        lambda: evaluate([part.draws() for part in parts]),
        min(part.n for part in parts),
        min(part.clusters for part in parts),
        span,
    )


def percentile_interval(statistic: Statistic, draws: Floats) -> Interval | None:
    """Return the 95% bootstrap percentile interval (Efron and Tibshirani, 1993), or None where it would say nothing.

    It is widened to hold the estimate, which exact ties between ranks can leave outside it. The interval of a share is
    widened to hold Wilson's too, which covers better near 0 and 1.

    Where all clusters agree, so do all replicates. The interval then allows for the largest share of contrary clusters
    that so many draws would miss 2.5% of the time, which is Clopper and Pearson's (1934) bound.
    """
    if statistic.clusters < 2 or not len(draws):
        return None
    low, high = _middle(draws)
    estimate, (least, most) = statistic.estimate, statistic.span
    varies = high - low > _NO_WIDTH * max(1.0, abs(estimate))
    ends = [low, high, estimate]
    if varies and statistic.span == SHARE and 0 <= estimate <= 1:
        mean = float(draws.mean())
        # Weights from the exponential make a share of n items vary as one of n + 1, and padding adds one more.
        size = mean * (1 - mean) / variance(draws) - 1
        if statistic.padded:
            size -= 1
        ends += wilson_interval(estimate, SHARE, max(size, 1), Z_95)
    if not varies or (statistic.padded and abs(estimate - round(estimate)) < 1e-9 and statistic.unanimous):
        if math.isinf(most - least):
            return None
        unseen = 1 - 0.025 ** (1 / statistic.clusters)
        ends += [estimate - unseen * (estimate - least), estimate + unseen * (most - estimate)]
    return Interval(max(min(ends), least), min(max(ends), most))


def _middle(draws: Floats) -> tuple[float, float]:
    """`np.quantile` at 2.5% and 97.5%, in a quarter of its time."""
    ordered, ends = np.sort(draws), []
    for share in (0.025, 0.975):
        part, index = math.modf((len(ordered) - 1) * share)
        below, above = ordered[int(index)], ordered[min(int(index) + 1, len(ordered) - 1)]
        step = float(above - below)
        ends.append(float(below) + step * part if part < 0.5 else float(above) - step * (1 - part))
    return (math.nan, math.nan) if math.isnan(ordered[-1]) else (ends[0], ends[1])


def t_critical_value(degrees_of_freedom: float) -> float:
    """Return the critical value of Student's t for a two-sided 95% interval."""
    return float(special.stdtrit(degrees_of_freedom, 0.975))


def wilson_interval(estimate: float, span: Span, size: float, quantile: float) -> Interval:
    """Return Wilson's (1927) score interval for a mean of `size` values that lie at the two ends of `span`.

    `quantile` is the critical value, such as 1.96.
    """
    least, width = span[0], span[1] - span[0]
    share, pull = min((estimate - least) / width, 1.0), quantile**2 / size
    middle, margin = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (least + width * end / (1 + pull) for end in (middle - margin, middle + margin))
    return Interval(min(max(low, least), estimate), max(min(high, span[1]), estimate))


def p_value(estimate: float, draws: Floats) -> float:
    """Return the two-sided bootstrap p-value against zero.

    It is the share of replicates that lie as far from the estimate as zero does (Hall and Wilson, 1991).
    """
    return (1 + int((np.abs(draws - estimate) >= abs(estimate) - 1e-9).sum())) / (len(draws) + 1)
