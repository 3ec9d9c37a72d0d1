"""The lowest confidence at which a judge's error rate is shown to stay under a limit.

The method is learn-then-test (Angelopoulos et al. 2021): each candidate threshold is a hypothesis, and a multiple test
controls the chance of accepting any whose error rate is above the limit.
"""

import math
from decimal import ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np
from scipy import special

from harness.stats.arrays import Bools, Floats, Ints
from harness.stats.sample_size import POWER

SIGNIFICANCE_LEVEL = 0.05
_SHARES = np.arange(1, 21) / 20
"""The candidates are the confidences that take these shares of the items."""
_STARTS = {0.1: 0.2, 0.3: 0.5, 0.6: 0.3}
"""The shares of the items at which testing starts anew, each with its part of the significance level."""
_USEFUL_RANK = 0.35
"""Where errors are few, this mean rank is an area under the ROC curve of about 0.65."""
_FEWEST_DIGITS, _MOST_DIGITS = 3, 17


class Rate(NamedTuple):
    """A weighted share, and the beta distribution whose upper quantiles are confidence bounds on it."""

    estimate: float
    events: float
    others: float
    """`events` and `others` are the beta distribution's two parameters. With equal weights and no clusters, they are
    the count of events plus 1, and the count of the rest.
    """

    def upper_bound(self, level: float) -> float:
        """The bound that the true share exceeds with a probability of `level`."""
        return float(special.betaincinv(self.events, self.others, 1 - level)) if self.others > 0 else 1.0


def weighted_rate(values: Floats, weights: Floats, clusters: Ints, unseen_weight: float = 0) -> Rate:
    """Estimate the mean of values from 0 to 1, allowing for unequal weights and for clusters.

    Clopper and Pearson's bound adds one event to those seen. This adds one heavy cluster that is all events, as Fay
    and Feuer (1997) do for weighted counts, and takes the beta distribution with the mean and the cluster variance of
    the result. So it is their bound for independent items of equal weight, and counts whole clusters where no event
    shows how alike their items are. Each item of the added cluster weighs at least `unseen_weight`.
    """
    mass, events = np.bincount(clusters, weights), np.bincount(clusters, weights * values)
    if not mass.sum() > 0:
        return Rate(math.nan, 1, 0)
    cluster_size = np.bincount(clusters) @ mass / mass.sum()
    heavy = max(mass @ mass / mass.sum(), cluster_size * max(_heavy_weight(weights), unseen_weight))
    total = mass.sum() + heavy
    mean = min((events.sum() + heavy) / total, 1)
    squares = ((events - mean * mass) ** 2).sum() + (heavy * (1 - mean)) ** 2
    size = mean * (1 - mean) * total**2 / squares if mean < 1 - 1e-12 else 0
    return Rate(float(events.sum() / mass.sum()), float(mean * size), float((1 - mean) * size))


def _heavy_weight(weights: Floats) -> float:
    """The mean weight, where each item counts by its part in the variance. It lies near the largest."""
    return float((weights**3).sum() / (weights**2).sum())


def rate_interval(values: Floats, weights: Floats, clusters: Ints) -> tuple[float, float]:
    """The two-sided 95% interval of `weighted_rate`."""
    below, above = (weighted_rate(side, weights, clusters).upper_bound(0.025) for side in (1 - values, values))
    return 1 - below, above


class Labelled(NamedTuple):
    """The labelled items on which thresholds are tested."""

    confidence: Floats
    """NaN for an item that no threshold takes, and infinity for one that every threshold takes."""
    error: Floats
    """From 0 to 1: the share of the item's labels that differ from the verdict."""
    weight: Floats
    cluster: Ints
    unseen_weight: float = 0
    """What an error could weigh that the labels do not show, if that is more than their own weights suggest."""

    def where(self, kept: Bools) -> "Labelled":
        return Labelled(self.confidence[kept], self.error[kept], self.weight[kept], self.cluster[kept])


class ThresholdTest(NamedTuple):
    """One threshold and its test."""

    threshold: float
    error: Rate
    """Among the labelled items with at least this confidence."""
    starting_level: float
    """Its own part of the significance level; 0 unless testing starts here."""
    level: float
    """The significance level at which it was tested; 0 if it was not."""
    safe: bool
    """Whether its error rate is shown to be at most the limit."""


def assess_thresholds(items: Labelled, max_error: float, level: float = SIGNIFICANCE_LEVEL) -> list[ThresholdTest]:
    """Test each candidate, from the fewest items to the most. All that are `safe` hold at once with 1 − `level`.

    This is the fallback procedure (Wiens 2003). A few candidates start with a part of the significance level, and one
    that passes hands its level on to the next. One with so few labels that it would fail even without an error hands
    its part on untested, which takes no look at the labels.
    """
    thresholds, masses = _candidates(items)
    if not len(thresholds):
        return []
    nearest = np.abs(np.subtract.outer(masses / masses[-1], list(_STARTS))).argmin(axis=0)
    parts = np.bincount(nearest, list(_STARTS.values()), len(thresholds))
    candidates: list[ThresholdTest] = []
    carried = unused = 0.0
    for threshold, own in zip(thresholds.tolist(), (parts * level).tolist(), strict=True):
        taken = items.confidence >= threshold
        unused += own
        if unused and _rate(items, taken, np.zeros(len(taken))).upper_bound(unused) <= max_error:
            carried, unused = carried + unused, 0.0
        error = _rate(items, taken, items.error)
        safe = carried > 0 and error.upper_bound(carried) <= max_error
        candidates.append(ThresholdTest(threshold, error, own, carried, safe))
        carried = carried if safe else 0.0
    return candidates


def error_bound(chosen: ThresholdTest, among: int, max_error: float, level: float = SIGNIFICANCE_LEVEL) -> float:
    """An upper bound on the error rate of a safe candidate that the same labels chose from `among` candidates.

    Its own bound would be too low, since the last candidate to pass is often one that was lucky. So this is
    Bonferroni's bound over all the candidates, or `max_error` if that is lower.
    """
    return min(chosen.error.upper_bound(level / among), max_error)


def _rate(items: Labelled, taken: Bools, values: Floats) -> Rate:
    # A threshold also takes items of the rarely drawn kinds, even if none of the labelled ones is among them.
    unseen_weight = max(_heavy_weight(items.weight), items.unseen_weight)
    return weighted_rate(values[taken], items.weight[taken], items.cluster[taken], unseen_weight)


def _candidates(items: Labelled) -> tuple[Floats, Floats]:
    """The candidate thresholds in falling order, and the weight that each takes. Equal confidences are never parted."""
    known = np.isfinite(items.confidence)
    if not known.any():
        return np.empty(0), np.empty(0)
    negated, place = np.unique(-items.confidence[known], return_inverse=True)
    values, mass = -negated, np.bincount(place, items.weight[known]).cumsum()
    chosen = np.unique(np.searchsorted(mass / mass[-1], _SHARES - 1e-9))
    following = np.append(values[1:], -np.inf)
    thresholds = [rounded_down(float(values[one]), float(following[one])) for one in chosen]
    return np.array(thresholds), mass[chosen]


def rounded_down(value: float, following: float) -> float:
    """The value rounded down to three digits, or as many more as keep it above the `following` one."""
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS):
        if (rounded := float(Context(digits, ROUND_FLOOR).create_decimal(repr(value)))) > following:
            return rounded
    return value


def growth_needed(candidate: ThresholdTest, max_error: float) -> float:
    """How many times as many labels would give a test that starts here 80% power, if the error rate is as estimated.

    It is infinite where the estimate is not under the limit.
    """
    error, size = candidate.error.estimate, candidate.error.events + candidate.error.others
    if not (candidate.starting_level and size and error < max_error):
        return math.inf
    spread = special.ndtri(1 - candidate.starting_level) * math.sqrt(max_error * (1 - max_error))
    spread += special.ndtri(POWER) * math.sqrt(error * (1 - error))
    return float((spread / (max_error - error)) ** 2 / size)


def tells_nothing(items: Labelled) -> bool:
    """Whether the labels show that the confidence says little or nothing about which verdicts are wrong.

    The errors' mean rank by confidence, from 0 to 1, is a half if it says nothing. Its interval must hold a half, and
    rule out `_USEFUL_RANK`.
    """
    known = items.where(np.isfinite(items.confidence))
    errors = known.weight * known.error
    if not errors.any():
        return False
    place = np.unique(known.confidence, return_inverse=True)[1]
    mass = np.bincount(place, known.weight)
    low, high = rate_interval(((mass.cumsum() - mass / 2) / mass.sum())[place], errors, known.cluster)
    return _USEFUL_RANK < low <= 0.5 <= high


def fewest_labels(max_error: float) -> int:
    """How many independent labels it takes to show that an error rate is under the limit, if none is an error."""
    return math.ceil(math.log(SIGNIFICANCE_LEVEL) / math.log1p(-max_error))
