"""The figures that are watched over periods, and the test of whether one differs between two sets of periods.

Each series keeps sums for every period. The sums of any set of periods are then found by adding, so that every
possible start of a change is tested at every look in a few array operations.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from scipy import sparse, special

from harness.stats.arrays import Bools, Floats, Ints

PERIOD_CORRELATION = 0.0025
"""The least share of the items' variance that is taken to lie between periods, by chance. At 20% failures, that is a
standard deviation of 2 points from one period to the next."""
RECALL_CORRELATION = 0.01
"""The same for whether the judge is right. At a recall of 90%, that is a standard deviation of 3 points."""
_TINY = 1e-12
_UNSEEN_ERROR = 0.5
"""Added to the sum of squared errors, since a few labels often show none of the judge's."""
_PRIOR_PERIODS = 1
"""The degrees of freedom that `PERIOD_CORRELATION` counts for, beside the periods that were seen."""
_STEP = 12
"""A difference between neighbouring periods is a step if its square is this many times the usual one."""
_MOST_EXCESS = 2
"""By how many standard errors the variance within sets of periods may exceed that between neighbouring periods."""
_LEAST_RESPONSE = 0.5
"""The least slope of the judge's own mean on people's: it is taken to show at least this share of a change."""
_CONTINUITY = 0.2
"""Moves a count toward its expected value, since the likelihood-ratio test overrates one or two rare events."""
_MEDIAN_SQUARE = 0.455
"""The median of the square of a standard normal variable."""


@dataclass(frozen=True)
class PeriodItems:
    """One judge's items and one pool's labels, by period. Each array has a row for every item."""

    period: Ints
    """From 0, in time order."""
    periods: int
    cluster: Ints
    stands_for: Floats
    """How many items of the corpus it stands for."""
    weight: Floats
    """What its label weighs beside the others of its period; 0 without a label."""
    ratings: Floats
    """Items × labels: the share of its ratings that gave each label."""
    verdicts: Floats
    """Items × labels: the share of the judge's calls that gave each label. A row of zeros is no verdict."""
    asked: Bools
    """Whether the judge was asked about it, so that the lack of a verdict is its fault."""

    def since(self, first: int) -> "PeriodItems":
        """The items of the periods from `first` on, which are numbered from 0 again."""
        rows = self.period >= first
        floats = (array[rows] for array in (self.stands_for, self.weight, self.ratings, self.verdicts))
        stands_for, weight, ratings, verdicts = floats
        period, cluster, asked = self.period[rows] - first, self.cluster[rows], self.asked[rows]
        return PeriodItems(period, self.periods - first, cluster, stands_for, weight, ratings, verdicts, asked)

    @cached_property
    def labelled(self) -> Ints:
        return np.flatnonzero(self.weight)

    @cached_property
    def counts(self) -> Floats:
        """For each labelled item, how many independent labels it is worth, which is at most one.

        The heaviest label of a period counts as one, since a targeted sheet gives the most weight to the very items
        among which the judge's misses lie. Labels of one cluster count as one together.
        """
        period, weight = self.period[self.labelled], self.weight[self.labelled]
        heaviest = np.zeros(self.periods)
        np.maximum.at(heaviest, period, weight)
        squares = np.bincount(period, weight**2, self.periods).astype(float)
        clustering = _ratio(self.cluster_squares(weight, self.labelled), squares)
        counts: Floats = weight / (heaviest * clustering)[period]
        return counts

    @cached_property
    def labels(self) -> Ints:
        """The number of labelled items in each period."""
        return np.bincount(self.period[self.labelled], minlength=self.periods)

    def label_sums(self, values: Floats) -> Floats:
        """Periods × columns: the sums of `values`, which has a row for each labelled item, weighted by `counts`."""
        sums = np.zeros((self.periods, values.shape[1]))
        np.add.at(sums, self.period[self.labelled], self.counts[:, None] * values)
        return sums

    def cluster_squares(self, values: Floats, rows: Ints | slice) -> Floats:
        """For each period, the sum over its clusters of the square of their total. `values` follows `rows`."""
        shape = (self.periods, int(self.cluster.max(initial=0)) + 1)
        totals = sparse.csr_array((values, (self.period[rows], self.cluster[rows])), shape)
        squares: Floats = totals.power(2).sum(axis=1)
        return squares


class PeriodContrast(NamedTuple):
    """A figure in two sets of periods, and the test of their difference."""

    before: Floats
    after: Floats
    z: Floats
    """A standard normal score, positive for a rise. It is 0 where either set has no data."""


class PeriodSeries(Protocol):
    """A figure between 0 and 1 that is watched over periods."""

    sums: Floats
    """Periods × columns."""

    def compare(self, before: Floats, after: Floats, look: Ints) -> PeriodContrast:
        """Compare two sets of periods, given their sums, with what was known after the period `look`.

        The last axis of the sums is that of the columns. The others are broadcast, with `look` too.
        """


_Series = TypeVar("_Series", bound=PeriodSeries)


def within(series: _Series, periods: Bools) -> _Series:
    """The series in which only these periods add to either side of a comparison."""
    part = copy(series)
    part.sums = series.sums * periods[:, None]
    return part


class OwnMean:
    """The mean of the judge's own verdicts on all items, which needs no labels. `credit` is what each label earns."""

    def __init__(self, items: PeriodItems, credit: Floats) -> None:
        def total(values: Floats) -> Floats:
            return np.bincount(items.period, values, items.periods).astype(float)

        earned, weight = items.verdicts @ credit, items.stands_for * (items.verdicts @ np.ones(len(credit)))
        self.mean = _ratio(total(weight * earned), total(weight))
        residual = weight * (earned - self.mean[items.period])
        clustering = np.maximum(_ratio(items.cluster_squares(residual, slice(None)), total(residual**2)), 1)
        self.size = _ratio(total(weight) ** 2, total(weight**2)) / clustering
        """For each period, how many independent items its verdicts are worth."""
        self.item_variance = _ratio(total(residual**2).cumsum(), total(weight**2).cumsum())
        """The variance between items of a period, as known at each look."""
        precision = self.size / (1 + PERIOD_CORRELATION * self.size)
        sampling = _ratio(precision, self.size)
        for_mean = [precision, precision * self.mean, precision**2, precision * sampling]
        self.sums = np.column_stack([*for_mean, self.size > 0, precision * self.mean**2, sampling])

    @cached_property
    def _most_variance(self) -> Floats:
        """For each look, a limit on the variance between periods, from the differences between neighbouring ones.

        A drift hardly adds to those, and the few that are so large that they are steps are left out. Without either,
        the two variances have a ratio of 1, with a standard error of 1 / √periods (von Neumann's ratio).
        """
        seen = np.flatnonzero(self.size)
        if len(seen) < 2:
            return np.zeros(len(self.size))
        squares = np.diff(self.mean[seen]) ** 2 / 2
        # From here on, arrays are looks × differences.
        known = seen[1:] <= np.arange(len(self.size))[:, None]
        sampling = self.item_variance[:, None] * (1 / self.size[seen[1:]] + 1 / self.size[seen[:-1]]) / 2
        expected = np.maximum(PERIOD_CORRELATION * self.item_variance[:, None] + sampling, _TINY)
        ordered = np.sort(np.where(known, squares / expected, np.inf), axis=1)
        median = ordered[np.arange(len(ordered)), np.maximum(known.sum(axis=1) - 1, 0) // 2]
        usual = known & (squares / expected <= _STEP * np.maximum(median / _MEDIAN_SQUARE, 1)[:, None])
        weight, ratio = usual / expected**2, 1 + _MOST_EXCESS / np.sqrt(known.sum(axis=1, keepdims=True) + 1)
        return _ratio((weight * (ratio * squares - sampling)).sum(axis=1), weight.sum(axis=1))

    def period_variance(self, before: Floats, after: Floats, look: Ints) -> tuple[Floats, Floats]:
        """The variance of the mean between periods, beyond that from their items, and its degrees of freedom.

        As in a two-sample t-test, it is pooled from within the two sets, so the change that is tested does not add to
        it. This is DerSimonian and Laird's estimator, with a limit in case a set holds another change.
        """
        excess, scale, degrees_of_freedom = np.zeros(1), np.zeros(1), np.full(1, float(_PRIOR_PERIODS))
        for sums in (before, after):
            precision, total, squares, over_size, periods, total_squares, sampling = _columns(sums)
            inverse = _ratio(1, precision)
            of_items = self.item_variance[look] * (sampling - over_size * inverse)
            excess = excess + total_squares - total**2 * inverse - of_items
            scale = scale + (precision - squares * inverse) * (periods > 1)
            degrees_of_freedom = degrees_of_freedom + np.maximum(periods - 1, 0)
        variance = np.minimum(_ratio(excess, scale), self._most_variance[look])
        return np.maximum(variance, PERIOD_CORRELATION * self.item_variance[look]), degrees_of_freedom

    def compare(self, before: Floats, after: Floats, look: Ints) -> PeriodContrast:
        period_variance, spare_periods = self.period_variance(before, after, look)
        means, between, within = [], np.zeros(1), np.zeros(1)
        for precision, total, squares, over_size, *_ in (_columns(before), _columns(after)):
            means.append(_ratio(total, precision))
            between = between + period_variance * _ratio(squares, precision**2)
            within = within + self.item_variance[look] * _ratio(over_size, precision**2)
        z = _normal_score(
            means[1] - means[0], between + within, _satterthwaite((between, spare_periods), (within, np.inf))
        )
        return PeriodContrast(means[0], means[1], z * _both_have_data(before, after))


class CorrectedEstimates(NamedTuple):
    """People's mean in two sets of periods, and the two parts of the variance of their difference."""

    before: Floats
    after: Floats
    of_labels: Floats
    """From which items were labelled."""
    of_periods: Floats
    """From the chance variation between periods."""
    degrees_of_freedom: Floats
    """Satterthwaite's, for the sum of the two."""


class CorrectedMean:
    """People's mean on all items: the mean of their labels, adjusted by how the labelled items' verdicts differ from
    those of their periods.

    This is a regression estimator. The adjustment has a mean of zero whatever the judge does, so a change in the judge
    does not look like one in quality.
    """

    def __init__(self, items: PeriodItems, credit: Floats) -> None:
        self.own = own = OwnMean(items, credit)
        self.labels = items.labels
        rows = items.labelled
        people, of_period = items.ratings[rows] @ credit, own.mean[items.period[rows]]
        judge = np.where(items.verdicts[rows].any(axis=1), items.verdicts[rows] @ credit - of_period, 0)
        moments = items.label_sums(
            np.column_stack([np.ones(len(rows)), people, judge, people**2, people * judge, judge**2])
        )
        labels = moments[:, 0]
        self.sums = np.column_stack([moments, labels**2, _ratio(labels**2, own.size), own.sums])
        people_squares, products, _ = (one.cumsum() for one in _centred(self.sums))
        self.response = np.maximum(_ratio(products, people_squares), _LEAST_RESPONSE)
        """How far the judge's own mean moves with people's, as known at each look."""
        self._least_variance = PERIOD_CORRELATION * _ratio(people_squares, labels.cumsum())

    def compare(self, before: Floats, after: Floats, look: Ints) -> PeriodContrast:
        first, second, of_labels, of_periods, degrees_of_freedom = self.estimates(before, after, look)
        z = _normal_score(second - first, of_labels + of_periods, degrees_of_freedom)
        return PeriodContrast(first.clip(0, 1), second.clip(0, 1), z * _both_have_data(before, after))

    def estimates(self, before: Floats, after: Floats, look: Ints) -> CorrectedEstimates:
        """Estimate the two means. The judge's own means show how much periods vary, far more precisely than labels.

        Each set of periods is given at least the error variance of both together, since a few labels may show too
        little of it.
        """
        centred = _centred(before), _centred(after)
        slope = _ratio(centred[0][1] + centred[1][1], centred[0][2] + centred[1][2]).clip(-1, 1)
        errors = [people - 2 * slope * products + slope**2 * judge for people, products, judge in centred]
        spare_labels = np.maximum(before[..., 0] + after[..., 0] - 3, 1)
        pooled = (errors[0] + errors[1] + _UNSEEN_ERROR) / spare_labels
        own, own_columns = self.own, slice(-self.own.sums.shape[1], None)
        own_variance, spare_periods = own.period_variance(before[..., own_columns], after[..., own_columns], look)
        beyond_least = (own_variance - PERIOD_CORRELATION * own.item_variance[look]) / self.response[look] ** 2
        period_variance = self._least_variance[look] + beyond_least
        means, of_labels, of_periods = [], np.zeros(1), np.zeros(1)
        for sums, error in zip((before, after), errors, strict=True):
            labels, people, judge, *_, squares, over_size = _columns(sums[..., : own_columns.start])
            per_label = _ratio(1, labels)
            means.append((people - slope * judge) * per_label)
            of_labels = of_labels + np.maximum(error * per_label, pooled) * per_label
            of_items = slope**2 * own.item_variance[look] * over_size
            of_periods = of_periods + (period_variance * squares + of_items) * per_label**2
        degrees_of_freedom = _satterthwaite((of_labels, spare_labels), (of_periods, spare_periods))
        return CorrectedEstimates(means[0], means[1], of_labels, of_periods, degrees_of_freedom)


class Recall:
    """How often the judge is right on the items that people gave some labels. A reply with no verdict is a miss.

    `right` is labels × verdicts, and says which verdicts are right for each label. A label with none is not watched.
    Each label is a stratum, so that a new mix of labels does not look like a change in the judge.
    """

    def __init__(self, items: PeriodItems, right: Bools) -> None:
        self.labels = items.labels
        watched = right.any(axis=1)
        ratings = items.ratings[items.labelled][:, watched] * items.asked[items.labelled, None]
        size = items.label_sums(ratings)
        hits = items.label_sums(ratings * (items.verdicts[items.labelled] @ right[watched].T))
        design_effect = 1 + RECALL_CORRELATION * size
        size, hits = size / design_effect, hits / design_effect
        self.sums = np.column_stack([size.sum(axis=1), size, hits])

    def compare(self, before: Floats, after: Floats, look: Ints) -> PeriodContrast:
        """The likelihood-ratio test of hits and misses against their numbers expected under no change.

        The two recalls weight the strata alike, with Mantel and Haenszel's weights.
        """
        (first_size, first_hits), (second_size, second_hits) = (self.strata(one) for one in (before, after))
        pooled = _ratio(first_hits + second_hits, first_size + second_size)
        weight = _ratio(first_size * second_size, first_size + second_size)
        recalls, deviance = [], np.zeros(1)
        for size, hits in ((first_size, first_hits), (second_size, second_hits)):
            recalls.append(_ratio((weight * _ratio(hits, size)).sum(axis=-1), weight.sum(axis=-1)))
            total, observed, expected = size.sum(axis=-1), hits.sum(axis=-1), (size * pooled).sum(axis=-1)
            observed = observed - (observed - expected).clip(-_CONTINUITY, _CONTINUITY)
            deviance = deviance + _deviance(observed, expected) + _deviance(total - observed, total - expected)
        return PeriodContrast(recalls[0], recalls[1], np.sign(recalls[1] - recalls[0]) * np.sqrt(deviance.clip(0)))

    @staticmethod
    def strata(sums: Floats) -> tuple[Floats, Floats]:
        """Split sums into each label's number of items and its number of hits."""
        size, hits = np.split(sums[..., 1:], 2, axis=-1)
        return size, hits


def _columns(sums: Floats) -> list[Floats]:
    return [sums[..., column] for column in range(sums.shape[-1])]


def _centred(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """A `CorrectedMean`'s sums of squares and products about their means: people's, both, and the judge's."""
    labels, people, judge, people_squares, products, judge_squares, *_ = _columns(sums)
    per_label = _ratio(1, labels)
    return (
        people_squares - people**2 * per_label,
        products - people * judge * per_label,
        judge_squares - judge**2 * per_label,
    )


def _both_have_data(before: Floats, after: Floats) -> Bools:
    return np.asarray((before[..., 0] > 1e-9) & (after[..., 0] > 1e-9))


def _satterthwaite(*parts: tuple[Floats, Floats | float]) -> Floats:
    """The degrees of freedom of a sum of variances, each of which comes with its own."""
    total = np.asarray(sum(variance for variance, _ in parts))
    return np.maximum(_ratio(total**2, np.asarray(sum(variance**2 / own for variance, own in parts))), 1)


def _normal_score(difference: Floats, variance: Floats, degrees_of_freedom: Floats) -> Floats:
    """The normal score of Student's t, by Wallace's approximation."""
    t_squared = _ratio(difference**2, variance)
    score: Floats = np.sign(difference) * np.sqrt(degrees_of_freedom * np.log1p(t_squared / degrees_of_freedom))
    return score


def _deviance(observed: Floats, expected: Floats) -> Floats:
    deviance: Floats = 2 * special.rel_entr(observed.clip(0), np.maximum(expected, _TINY))
    return deviance


def _ratio(numerator: Floats | float, denominator: Floats) -> Floats:
    """The quotient, or 0 where the denominator is not positive."""
    return numerator / np.where(denominator > _TINY**2, denominator, np.inf)
