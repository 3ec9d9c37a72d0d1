"""How often do two pools give an item different labels, and how often would they by chance?"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.figure import Figure, Measured, Outputs, Table, Undefined
from harness.analyses.keys import Metric, Pair, TableKind
from harness.analyses.leaderboards.board import entrants_of
from harness.analyses.pools.gap import NO_OVERLAP
from harness.analyses.pools.permutation_null import pool_permutations, why_no_null
from harness.analyses.rater_terms import rater_term, to_mean_credit
from harness.analyses.study import Study, labelled_by_both
from harness.corpus.corpus import Corpus
from harness.memo import memoised
from harness.stats.arrays import Bools, Floats, row_shares
from harness.stats.rater_variance import RaterVariance
from harness.stats.statistic import Interval, Statistic, percentile_interval

POOLS_DIFFER = Metric("pools_differ", "share").means(
    "The share of items to which the two pools give different labels. Under `per_rater`, the chance that one rating "
    "from each pool differs."
)
POOLS_REVERSE = Metric("pools_reverse", "share").means(
    "The share of items on which the two pools name opposite winners."
)
POOLS_DIFFER_FLOOR = Metric("pools_differ_floor", "share").means(
    "The permutation null of `pools_differ`: its mean when each item's ratings are reassigned to the pools at random. "
    "It gives context, and is not a test."
)
POOLS_REVERSE_FLOOR = Metric("pools_reverse_floor", "share").means(
    "The permutation null of `pools_reverse`: its mean when each item's ratings are reassigned to the pools at random."
)
ONE_RATING_ITEMS = Metric("one_rating_items", "count").means(
    "How many of the items compared have just one rating from each pool. No permutation changes whether those two "
    "differ, so these items carry any real effect into the permutation null too."
)
DIVERGENCE_BY_QUALITY_GAP = TableKind(
    "divergence_by_quality_gap", "`pools_differ` by how far apart the two models stand."
)
_NULL_METRICS = {POOLS_DIFFER: POOLS_DIFFER_FLOOR, POOLS_REVERSE: POOLS_REVERSE_FLOOR}
_NO_ITEMS = "this rule leaves no item with a label from both pools"
_OPPOSITE = np.array([[0.0, 0, 1], [0, 0, 0], [1, 0, 0]])
_BANDS, _BANDS_A_PRODUCT = 4, 200


def analyse(study: Study) -> Outputs:
    by_band: list[dict[str, Any]] = []
    waiting: list[tuple[dict[str, Any], Statistic]] = []
    for pools in study.pairs:
        if not study.corpus.rated_by_both(pools).any():
            for rule in study.rules:
                yield from (
                    Figure(name, Undefined(NO_OVERLAP), pool=pools, rule=rule)
                    for name in (*_NULL_METRICS, *_NULL_METRICS.values(), ONE_RATING_ITEMS)
                )
            continue
        bands = quality_bands(study.corpus, pools)
        for rule in study.rules:
            divergence = _Divergence(study, pools, rule)
            yield from divergence.figures()
            if rule in study.main_rules:
                waiting += (row for band in bands for row in divergence.in_band(*band))
        if len(waiting) >= _BANDS_A_PRODUCT:
            by_band, waiting = by_band + _with_intervals(waiting), []
    if by_band := by_band + _with_intervals(waiting):
        yield Table(DIVERGENCE_BY_QUALITY_GAP, pd.DataFrame(by_band))


def _with_intervals(bands: list[tuple[dict[str, Any], Statistic]]) -> list[dict[str, Any]]:
    ends = (percentile_interval(differ, differ.for_interval()) or Interval(np.nan, np.nan) for _, differ in bands)
    return [row | interval._asdict() for (row, _), interval in zip(bands, ends, strict=True)]


def shares(study: Study) -> Iterator[Figure]:
    """Yield `pools_differ` and `pools_reverse` alone, without the work of their permutation nulls."""
    for pools in study.pairs:
        for rule in study.rules:
            divergence = _Divergence(study, pools, rule)
            yield from (divergence.share(metric) for metric in divergence.diverging)


def differ_by_chance(study: Study, pools: Pair, rule: str, items: Bools) -> float:
    """Return the mean of `pools_differ` under the permutation null on these items, or NaN where there is none."""
    return np.nan if why_no_null(rule) else _Divergence(study, pools, rule)._null_mean(POOLS_DIFFER, items)


class _Divergence:
    """The figures of one pair of pools under one rule."""

    def __init__(self, study: Study, pools: Pair, rule: str) -> None:
        self.study, self.pools, self.rule = study, pools, rule
        self.first, self.second = (study.aggregated_labels(pool, rule, pools) for pool in pools)
        self.compared = labelled_by_both(study, pools, rule)
        self.figure = partial(Figure, pool=pools, rule=rule, if_undefined=_NO_ITEMS)
        self.diverging = {POOLS_DIFFER: 1 - np.eye(len(study.scale.labels))}
        """For each metric, labels × labels: 1 where the two labels count."""
        if study.scale.paired:
            self.diverging[POOLS_REVERSE] = _OPPOSITE

    def figures(self) -> Outputs:
        singles = np.logical_and(*(self.study.corpus.by_pool[pool].per_item == 1 for pool in self.pools))
        single, compared = int((singles & self.compared).sum()), int(self.compared.sum())
        note = ""
        if single:
            note = f"{single:,} of {compared:,} items have one rating from each pool, so permuting cannot change them"
        for metric in self.diverging:
            yield self.share(metric)
            null_mean = why_no_null(self.rule) or Measured(self._null_mean(metric, np.ones_like(singles)), compared)
            yield self.figure(_NULL_METRICS[metric], null_mean, note=note)
        if not self.study.scale.paired:
            yield self.figure(POOLS_REVERSE, Undefined("only pairs have a winner"))
        yield self.figure(ONE_RATING_ITEMS, Measured(single, compared))

    def in_band(self, gap_from: float, gap_to: float, items: Bools) -> Iterator[tuple[dict[str, Any], Statistic]]:
        if (where := items & self.compared).any():
            differ = self._mean(POOLS_DIFFER, where)
            row = {
                "pool": self.pools,
                "rule": self.rule,
                "gap_from": gap_from,
                "gap_to": gap_to,
                "items": differ.n,
                "differ": differ.estimate,
                **dict.fromkeys(Interval._fields),
                "floor": np.nan if why_no_null(self.rule) else self._null_mean(POOLS_DIFFER, items),
                "reverse": self._probability(POOLS_REVERSE)[where].mean(),
            }
            yield row, differ

    def share(self, metric: Metric) -> Figure:
        """Return the figure of `pools_differ` or `pools_reverse`.

        In simulations with few raters, a rule's own rater term alone covers the truth about 86% of the time, so the
        term of `per_rater` is added to it.
        """
        raters = self.raters(metric)
        if self.rule != "per_rater" and not isinstance(raters, Undefined):
            each = _per_rater_term(self.study, self.pools, metric)
            raters = each if isinstance(each, Undefined) else raters._replace(variance=raters.variance + each.variance)
        return self.figure(metric, self._mean(metric, self.compared), raters=raters)

    def raters(self, metric: Metric) -> RaterVariance | Undefined:
        parts = {
            pool: to_mean_credit(self.study, pool, self.rule, other @ self.diverging[metric], self.compared * 1.0)
            for pool, other in zip(self.pools, (self.second, self.first), strict=True)
        }
        return rater_term(self.study, parts)

    def _mean(self, metric: Metric, where: Bools) -> Statistic:
        return self.study.plain.mean(self._probability(metric), np.ones_like(where), where)

    def _probability(self, metric: Metric) -> Floats:
        return _probability(self.first, self.diverging[metric], self.second)

    def _null_mean(self, metric: Metric, items: Bools) -> float:
        if not (self.compared & items).any():
            return np.nan
        permuted, (kept, *values) = pool_permutations(self.study, self.pools), self._by_permutation
        return permuted.permutations.expected_ratio(
            values[list(self.diverging).index(metric)], kept > 0, items[permuted.items]
        )

    @cached_property
    def _by_permutation(self) -> Floats:
        """For each permutation: whether the rule leaves both pools a label, and then the value of each metric."""

        def measured(first: Floats, second: Floats) -> Floats:
            return np.stack(
                [first.any(axis=1), *(_probability(first, counts, second) for counts in self.diverging.values())]
            )

        return pool_permutations(self.study, self.pools).measure(self.rule, measured)


@memoised
def _per_rater_term(study: Study, pools: Pair, metric: Metric) -> RaterVariance | Undefined:
    return _Divergence(study, pools, "per_rater").raters(metric)


def _probability(first: Floats, counts: Floats, second: Floats) -> Floats:
    """Return each item's probability that the two pools' labels are a pair for which `counts` has a 1."""
    probability: Floats = np.einsum("il,il->i", first @ counts, second)
    return probability


class Band(NamedTuple):
    """The items on which the two models' scores differ by an amount in this range."""

    gap_from: float
    gap_to: float
    items: Bools


def quality_bands(corpus: Corpus, pools: Pair) -> list[Band]:
    """Group the items into bands of about equal size by the gap in quality between their models, the closest first.

    The gap is in `per_rater` score, with both pools weighing the same, so that neither defines quality.
    """
    entrants = entrants_of(corpus)
    if isinstance(entrants, Undefined) or not corpus.scale.paired:
        return []
    first, second = (corpus.by_pool[pool] for pool in pools)
    items = corpus.rated_by_both(pools) & entrants.entered
    if not items.any():
        return []
    label_shares = (row_shares(first.counts) + row_shares(second.counts))[items] / 2
    model, size = entrants.sides[:, items].ravel(), len(entrants.models)
    scores = np.bincount(model, (entrants.credit @ label_shares.T).ravel(), size) / np.bincount(model, None, size).clip(
        1
    )
    gaps = np.abs(np.subtract(*scores[entrants.sides])).round(10)
    band = np.searchsorted(np.quantile(gaps[items], np.arange(1, _BANDS) / _BANDS, method="lower"), gaps)
    members = (items & (band == index) for index in np.unique(band[items]))
    return [Band(float(gaps[inside].min()), float(gaps[inside].max()), inside) for inside in members]
