"""An estimated mean with its cluster-robust interval, and the difference of two such means."""

import math
from typing import NamedTuple

import numpy as np

from harness.stats.arrays import Floats, Ints
from harness.stats.rater_variance import RaterVariance
from harness.stats.statistic import Z_95, Interval, Span, t_critical_value, wilson_interval

NO_VARIANCE = 1e-18
"""A variance up to this is only rounding error."""


class Widening(NamedTuple):
    """How far items without a label could move an estimate in one direction, and the variance of that distance."""

    shift: float = 0
    variance: float = 0

    def plus(self, other: "Widening") -> "Widening":
        return Widening(self.shift + other.shift, self.variance + other.variance)


def stretched(interval: Interval, estimate: float, below: Widening, above: Widening, span: Span) -> Interval:
    """The interval widened on each side: the end moves by the shift, and its margin grows with the variance."""
    low, high = (
        estimate + sign * (widening.shift + math.sqrt((end - estimate) ** 2 + Z_95**2 * widening.variance))
        if any(widening)
        else end
        for sign, end, widening in ((-1, interval.low, below), (1, interval.high, above))
    )
    return Interval(max(low, min(span[0], interval.low)), min(high, max(span[1], interval.high)))


class MeanEstimate(NamedTuple):
    """An estimated mean, with what its cluster-robust interval needs."""

    estimate: float
    errors: Floats
    """Each cluster's part in the estimate's error, scaled so that the squares sum to its variance."""
    labelled: Ints
    """The clusters whose labels it rests on."""
    degrees_of_freedom: float
    span: Span
    yes_no: bool
    """Whether the outcomes are treated as a proportion, which takes Wilson's interval in place of Student's."""
    below: Widening = Widening()
    above: Widening = Widening()
    cluster_ids: Ints | None = None
    """The clusters of `errors`, in order, where those are not all the clusters."""
    skew: tuple[float, float] = (1, 1)
    """What multiplies the margins of Student's interval, below and above."""

    @property
    def variance(self) -> float:
        return float(self.errors @ self.errors)

    def minus(self, other: "MeanEstimate") -> "MeanEstimate":
        """The difference of two means, with Satterthwaite's degrees of freedom, so that neither borrows the other's."""
        labelled, width = np.union1d(self.labelled, other.labelled), self.span[1] - self.span[0]
        variances = np.array([mean.variance + mean.unseen for mean in (self, other)])
        degrees_of_freedom = (
            variances.sum() ** 2
            / (variances**2 / np.maximum([self.degrees_of_freedom, other.degrees_of_freedom], 1)).sum()
        )
        # What Wilson's interval adds is an error of its own, shared with no cluster.
        errors = np.append(self._errors_minus(other), math.sqrt(self.unseen + other.unseen))
        estimate = self.estimate - other.estimate
        below, above = self.below.plus(other.above), self.above.plus(other.below)
        difference = MeanEstimate(
            estimate, errors, labelled, min(degrees_of_freedom, len(labelled) - 1), (-width, width), False, below, above
        )
        return difference._replace(skew=self._newcombes_skew(other, difference))

    def _newcombes_skew(self, other: "MeanEstimate", difference: "MeanEstimate") -> tuple[float, float]:
        """The skew that builds a difference's interval from the ends of the two Wilson intervals (Newcombe 1998).

        A few labels that happen to hold few failures also give a small variance. A symmetric interval would then
        favour the side with the fewer labels.
        """
        own, others = self._sampling_interval(None), other._sampling_interval(None)
        if not (own and others and (self.yes_no or other.yes_no)) or difference.variance <= NO_VARIANCE:
            return 1, 1
        first, second = self.variance + self.unseen, other.variance + other.unseen
        correlation = (first + second - difference.variance) / (2 * math.sqrt(max(first * second, NO_VARIANCE)))
        margin = t_critical_value(difference.degrees_of_freedom) * math.sqrt(difference.variance)
        low, high = (
            math.sqrt(max(one**2 + two**2 - 2 * correlation * one * two, 0)) / margin
            for one, two in (
                (self.estimate - own.low, others.high - other.estimate),
                (own.high - self.estimate, other.estimate - others.low),
            )
        )
        return low, high

    def _errors_minus(self, other: "MeanEstimate") -> Floats:
        """Each cluster's part in the error of the difference. What a cluster adds to both means cancels."""
        if self.cluster_ids is None or other.cluster_ids is None:
            return self.errors - other.errors
        cluster = np.unique(np.concatenate([self.cluster_ids, other.cluster_ids]), return_inverse=True)[1]
        return np.bincount(cluster, np.concatenate([self.errors, -other.errors])).astype(float)

    @property
    def unseen(self) -> float:
        """The variance that Wilson's interval allows for beyond the one seen, as where all labels are the same."""
        low, high = self._sampling_interval(None) or self.span
        return max(((high - low) / 2 / t_critical_value(max(self.degrees_of_freedom, 1))) ** 2 - self.variance, 0)

    def interval(self, raters: RaterVariance | None = None) -> Interval | None:
        """The 95% interval for these raters or, given their variance, for raters in general.

        It is None with labels on fewer than two clusters.
        """
        interval = self._sampling_interval(raters)
        return interval and stretched(interval, self.estimate, self.below, self.above, self.span)

    def _sampling_interval(self, raters: RaterVariance | None) -> Interval | None:
        if len(self.labelled) < 2:
            return None
        variance, degrees_of_freedom, (least, most) = self.variance, self.degrees_of_freedom, self.span
        if raters and raters.variance:
            variance += raters.variance
            degrees_of_freedom = min(degrees_of_freedom, (variance / raters.variance) ** 2 * raters.raters)
        if not self.yes_no and variance > NO_VARIANCE:
            margin = t_critical_value(degrees_of_freedom) * math.sqrt(variance)
            below, above = (margin * side for side in self.skew)
            return Interval(max(self.estimate - below, least), min(self.estimate + above, most))
        spread = (self.estimate - least) * (most - self.estimate)
        size = spread / variance if min(spread, variance) > NO_VARIANCE else len(self.labelled)
        return wilson_interval(self.estimate, self.span, size, t_critical_value(degrees_of_freedom))
