"""Which pool does each judge follow within a slice? Primary conditions only, under the main rules."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from harness.analyses.agreement.correlation import CONSTANT, pool_means
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.agreement.measures import measure_of
from harness.analyses.figure import Figure, Undefined
from harness.analyses.rater_terms import Contributions, rater_term, to_agreement, to_item_mean, to_mean_credit
from harness.analyses.slices.of_pools import SliceData
from harness.analyses.study import Study, labelled_by_both, matches
from harness.stats.arrays import Bools, Floats, Ints, cross_count
from harness.stats.rankings import influence, rank_scores, spearman
from harness.stats.statistic import Span, Statistic, t_critical_value
from harness.verdicts.by_item import Verdicts


class PendingMean(NamedTuple):
    """A figure whose value is yet to be bootstrapped: the weighted mean of `values`, one for each of `items`."""

    figure: Figure
    items: Ints
    values: Floats
    span: Span


_Score = Callable[[Study, Verdicts, str, Bools, bool], tuple[Floats, Contributions | None]]


def judge_means(part: SliceData, verdicts: Verdicts) -> Iterator[PendingMean]:
    """Yield a judge's closeness to each pool and its leans within one slice, for `bootstrap_means` to finish."""
    study = part.study
    measure = measure_of(study.scale, study.rule)
    level, lean = (
        Figure(metric, Undefined(CONSTANT), **verdicts.key, slice=part.slice)
        for metric in (measure.closeness, measure.lean)
    )
    if measure.closeness is AGREEMENT:
        for rule in study.main_rules:
            yield from _levels(part, verdicts, replace(level, rule=rule), partial(_agreement, rule))
            yield from _leans(part, verdicts, replace(lean, rule=rule), partial(_agreement, rule))
    else:
        yield from _levels(part, verdicts, level, _correlation)
        yield from _leans(part, verdicts, lean, _single_correlation)
        yield from _leans(part, verdicts, replace(lean, variant="pool_mean"), _correlation)


def _levels(part: SliceData, verdicts: Verdicts, figure: Figure, score: _Score) -> Iterator[PendingMean]:
    study = part.study
    for pool in part.pools:
        if (where := part.items & verdicts.scored & study.labelled(pool, figure.rule or "per_rater")).any():
            values, _ = score(study, verdicts, pool, where, False)
            yield PendingMean(
                replace(figure, pool=pool), np.flatnonzero(where), values[where], figure.metric.span(study.scale)
            )


def _leans(part: SliceData, verdicts: Verdicts, figure: Figure, score: _Score) -> Iterator[PendingMean]:
    study, family = part.study, f"slices {figure.rule} {figure.variant}"
    least, most = measure_of(study.scale, study.rule).closeness.span(study.scale)
    for pools in filter(part.cuts, study.pairs):
        if (where := part.items & verdicts.scored & labelled_by_both(study, pools, figure.rule or "per_rater")).any():
            (before, less), (after, more) = (score(study, verdicts, pool, where, True) for pool in pools)
            raters = rater_term(study, {pools[0]: -less, pools[1]: more}) if less and more else None
            lean = replace(figure, pool=pools, raters=raters, family=family)
            yield PendingMean(lean, np.flatnonzero(where), (after - before)[where], (least - most, most - least))


def bootstrap_means(study: Study, verdicts: Verdicts, means: list[PendingMean]) -> Iterator[Figure]:
    """Bootstrap all of one judge's slices in one sparse product, and yield their figures."""
    yield from (mean.figure for mean in means if not np.isfinite(mean.values).all())
    means = [mean for mean in means if np.isfinite(mean.values).all()]
    if not means:
        return
    # Figures on the same items share a denominator.
    item_sets = {mean.items.tobytes(): mean.items for mean in means}
    places = {key: len(means) + index for index, key in enumerate(item_sets)}
    below = [places[mean.items.tobytes()] for mean in means]
    rows = [*(mean.items for mean in means), *item_sets.values()]
    entries = np.concatenate([*(mean.values for mean in means), *(np.ones(len(items)) for items in item_sets.values())])
    starts = np.cumsum([0, *map(len, rows)])
    matrix = sparse.csc_array((entries, np.concatenate(rows), starts), shape=(len(study.corpus), len(rows)))
    matrix.eliminate_zeros()
    found = study.weighted.through(lambda totals: totals[:, : len(means)] / totals[:, below], matrix, verdicts.scored)
    for index, mean in enumerate(means):
        clusters = np.count_nonzero(np.bincount(study.corpus.clusters[mean.items]))
        value = found.statistic(index, len(mean.items), int(clusters), mean.span)
        yield replace(mean.figure, value=_widened(value), p=_p_value(value) if mean.figure.family else None)


def _widened(value: Statistic) -> Statistic:
    """Stretch the replicates so that their middle 95% is as wide as Student's interval, since slices are small."""
    if value.clusters < 2:
        return value
    stretch = _undoing_shrinkage(value) * t_critical_value(value.clusters - 1) / special.ndtri(0.975)
    return replace(value, draws=lambda: value.estimate + stretch * (value.draws() - value.estimate))


def _undoing_shrinkage(value: Statistic) -> float:
    """A mean's replicates vary less than the mean itself does, by this factor in their standard deviation."""
    return math.sqrt((value.clusters + 1) / (value.clusters - 1))


def _p_value(value: Statistic) -> float | None:
    """Return the two-sided p-value by Student's t on the replicates' spread, and never below the sign test's least.

    Counting replicates is too coarse for a family of hundreds, and too bold for a slice of few clusters.
    """
    if value.clusters < 2:
        return None
    error = float(value.draws().std()) * _undoing_shrinkage(value)
    p = 2 * special.stdtr(value.clusters - 1, -abs(value.estimate) / max(error, 1e-9))
    return float(max(p, min(1.0, 2 * 0.5**value.clusters)))


def _agreement(
    rule: str, study: Study, verdicts: Verdicts, pool: str, where: Bools, with_parts: bool
) -> tuple[Floats, Contributions | None]:
    values = matches(study, verdicts.label, pool, rule)
    if not with_parts:
        return values, None
    return values, to_agreement(study, verdicts.label, pool, rule, study.weighted.weights(verdicts.scored) * where)


def _single_correlation(
    study: Study, verdicts: Verdicts, pool: str, where: Bools, with_parts: bool
) -> tuple[Floats, Contributions | None]:
    """As `_correlation`, over (verdict, rating) pairs, with each of an item's k ratings weighing 1 / k."""
    label_shares, weights = study.aggregated_labels(pool, "per_rater"), study.weighted.weights(verdicts.scored) * where
    table = np.zeros((verdicts.label.max() + 1, label_shares.shape[1]))
    np.add.at(table, verdicts.label[where], (weights[:, None] * label_shares)[where])
    estimate, judge = float(spearman(table)), rank_scores(table.sum(axis=1))[verdicts.label]
    credit = influence(judge[:, None], rank_scores(table.sum(axis=0)), estimate)
    parts = to_mean_credit(study, pool, "per_rater", credit, weights) if with_parts and np.isfinite(estimate) else None
    return estimate + (label_shares * credit).sum(axis=1), parts


def _correlation(
    study: Study, verdicts: Verdicts, pool: str, where: Bools, with_parts: bool
) -> tuple[Floats, Contributions | None]:
    """Linearise Spearman's correlation: each item gets it plus its own influence, so their mean is the correlation."""
    ratings, weights = study.corpus.by_pool[pool], study.weighted.weights(verdicts.scored) * where
    mean, of_others = pool_means(study, pool)
    values, rank = np.unique(mean[where], return_inverse=True)
    table = cross_count(verdicts.rank[where], rank, (max(verdicts.rank.max(), 0) + 1, len(values)), weights[where])
    estimate, scores = float(spearman(table)), rank_scores(table.sum(axis=0))
    judge = rank_scores(table.sum(axis=1))[verdicts.rank]
    whole = influence(judge, np.interp(mean, values, scores), estimate)
    if not (with_parts and np.isfinite(estimate)):
        return estimate + whole, None
    without = influence(judge[ratings.item], np.interp(of_others, values, scores), estimate)
    return estimate + whole, to_item_mean(study, pool, whole, weights, without)
