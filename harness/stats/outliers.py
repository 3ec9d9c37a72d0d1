"""Outlier tests under a random-effects model, in which each unit has its own true value, measured with noise.

Under the null hypothesis, a unit's true value comes from the same distribution as the others'. A test finds the true
value with the least total deviance, as a draw from that distribution and as the source of what was measured. The root
of that deviance is read as a normal score. This profile-likelihood test is the project's own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from harness.stats.arrays import Floats, Ints, Numbers

FEWEST_UNITS = 3
_GROSS = 3.2
"""A unit that lies more standard deviations than this from the median is left out of the fit."""
MAX_DEGREES_OF_FREEDOM = 30
"""Real distributions of raters have heavier tails than the normal, however many units measure them."""
_STEPS = np.linspace(0, 1, 65)[:, None]


class GroupedRows:
    """Means and variances by group, for rows that each belong to one of `count` groups and to a cluster."""

    def __init__(self, group: Ints, count: int, cluster: Ints) -> None:
        self.group = group
        self.sizes: Floats = np.bincount(group, minlength=count).astype(float)
        self._cell = np.unique(cluster.astype(np.int64) * count + group, return_inverse=True)[1]

    def total(self, values: Numbers) -> Floats:
        return np.bincount(self.group, values, minlength=len(self.sizes)).astype(float)

    def mean(self, values: Numbers) -> Floats:
        """Return each group's mean, or NaN for a group with no rows."""
        return self.total(values) / np.where(self.sizes > 0, self.sizes, np.nan)

    def centred(self, values: Numbers) -> Floats:
        """Subtract from each row the mean of its group."""
        centred: Floats = values - self.mean(values)[self.group]
        return centred

    def noise(self, values: Numbers) -> float:
        """Estimate the pooled within-group variance of one row, raised where the rows of a cluster move together."""
        centred = self.centred(values)
        by_cluster = np.bincount(self._cell, centred)
        degrees_of_freedom = max(len(centred) - int(np.count_nonzero(self.sizes)), 1)
        return max(float(centred @ centred), float(by_cluster @ by_cluster)) / degrees_of_freedom

    def variance(self, values: Numbers) -> Floats:
        """Estimate the variance of each group's mean, from its own scatter or the pooled one, whichever is larger.

        The pooled one misses a small group's wild row, and its own misses that a quiet run may be luck.
        """
        own = self.total(self.centred(values) ** 2) / np.maximum(self.sizes - 1, 1)
        return np.maximum(np.maximum(own, self.noise(values)) / np.maximum(self.sizes, 1), 1e-12)

    def slope_terms(self, values: Numbers, along: Floats) -> Floats:
        """Return terms whose mean in each group is its least-squares slope, or 0 where `along` does not vary."""
        centred = self.centred(along)
        scatter = self.mean(centred**2)[self.group]
        terms: Floats = centred * self.centred(values) / np.where(scatter > 1e-12, scatter, np.inf)
        return terms


class Spread(NamedTuple):
    """For each unit, the distribution of the true values as estimated from the other units."""

    centre: Floats
    deviation: Floats
    """The standard deviation of a true value about `centre`, the centre's own error included."""
    degrees_of_freedom: Floats


def spread(estimate: Floats, variance: Floats, min_deviation: float) -> Spread:
    """Estimate the mean and spread of the true values, leaving out each unit in turn.

    It is a random-effects fit by the method of moments (DerSimonian and Kacker, 2007), which also leaves out gross
    outliers, up to a third of the units. The true values are taken to have a standard deviation of at least
    `min_deviation`, so that a slight difference never stands out.
    """
    gap = estimate - np.median(estimate)
    weight = 1 / (variance + _robust_variance(gap, variance, min_deviation))
    size = np.abs(gap) * np.sqrt(weight)
    spared = max(FEWEST_UNITS, len(gap) - len(gap) // 3)
    kept = (size <= _GROSS) | (size <= np.sort(size)[spared - 1])
    terms = kept * np.stack([weight, weight**2]) * np.stack([np.ones(len(gap)), variance, gap, gap**2])[:, None]
    (w, ww), (wv, wwv), (wg, _), (wgg, _) = terms.sum(axis=-1, keepdims=True) - terms
    between = np.maximum((wgg - wg**2 / w - wv + wwv / w) / np.maximum(w - ww / w, 1e-12), min_deviation**2)
    of_centre = (wwv + ww * between) / w**2
    degrees_of_freedom = np.clip(w**2 / ww - 1, 1, MAX_DEGREES_OF_FREEDOM)
    return Spread(np.median(estimate) + wg / w, np.sqrt(between + of_centre), degrees_of_freedom)


def p_above(estimate: Floats, variance: Floats, rest: Spread, limit: Floats) -> Floats:
    """Return one-sided p-values for units that lie above the rest, given estimates with normal noise.

    Under the null hypothesis, no true value lies more than `limit` above the centre.
    """
    gap = estimate - rest.centre
    return _tail(gap, lambda true: (gap - true) ** 2 / variance, rest, limit)


def p_apart(estimate: Floats, variance: Floats, rest: Spread, limit: Floats) -> Floats:
    """Return the two-sided version of `p_above`."""
    return np.minimum(1, 2 * p_above(rest.centre + np.abs(estimate - rest.centre), variance, rest, limit))


def log_odds(count: Floats, trials: Floats) -> Floats:
    """Estimate the log odds of a binomial count, with half a count added to each side (Haldane, 1956)."""
    odds: Floats = np.log((count + 0.5) / (trials - count + 0.5))
    return odds


def p_count_above(count: Floats, trials: Floats, dispersion: float, rest: Spread, limit: Floats) -> Floats:
    """Return one-sided p-values as `p_above` does, for overdispersed binomial counts whose true values are log odds.

    It uses the binomial deviance, and so keeps its power at counts of all or none.
    """
    hits = np.clip(count - 0.5, 1e-3, None)
    misses = trials - hits
    best = hits * np.log(hits / trials) + misses * np.log(misses / trials)

    def deviance(true: Floats) -> Floats:
        odds = rest.centre + true
        fit: Floats = 2 * (best - hits * odds + trials * np.logaddexp(0, odds)) / dispersion
        return fit

    return _tail(np.log(hits / misses) - rest.centre, deviance, rest, limit)


def _tail(gap: Floats, deviance: Callable[[Floats], Floats], rest: Spread, limit: Floats) -> Floats:
    true = _STEPS * np.clip(gap, 0, limit)
    # The squared normal score of Student's t, to a close approximation.
    prior_deviance = (rest.degrees_of_freedom - 0.5) * np.log1p((true / rest.deviation) ** 2 / rest.degrees_of_freedom)
    statistic = np.maximum((deviance(true) + prior_deviance).min(axis=0), 0)
    return np.where(gap > 0, special.ndtr(-np.sqrt(statistic)), 1.0)


def _robust_variance(gap: Floats, variance: Floats, min_deviation: float) -> float:
    """Estimate the variance between units as that at which half of them lie within the normal's quartiles."""
    return max(float(np.median((gap / special.ndtri(0.75)) ** 2 - variance)), min_deviation**2)
