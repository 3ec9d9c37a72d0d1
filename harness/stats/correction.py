"""People's mean over all items, from a judge's scores on all of them and people's labels on a random few.

This is prediction-powered inference: the mean of a prediction, plus its mean error on the labelled items.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.label_weights import weight_classes
from harness.stats.mean_estimate import NO_VARIANCE, MeanEstimate, Widening
from harness.stats.statistic import Z_95, Span, wilson_interval

_FEWEST_IN_A_STRATUM = 5
RARE_SHARE = 0.2
"""An outcome is rare where fewer than this share of the labels differ from the commonest."""


@dataclass(frozen=True)
class WeightedItems:
    """The judged items, with their clusters and weights. Each array has an entry for every one."""

    cluster: Ints
    clusters: int
    """An upper bound on `cluster`."""
    stands_for: Floats
    """How many items of the corpus it stands for."""
    weight: Floats
    """What its label weighs, with a mean of 1 over the labelled items; 0 without a label."""
    drawn: Bools
    """Whether it was drawn at random for labelling. Any other label counts for its own item alone."""
    cluster_ids: Ints | None = None
    """After `compact`, the number that each cluster has among all the items."""

    def __getitem__(self, rows: Ints | Bools) -> "WeightedItems":
        values = {name: getattr(self, name)[rows] for name in ("cluster", "stands_for", "weight", "drawn")}
        return replace(self, **values)

    def compact(self) -> "WeightedItems":
        """The same items with their clusters numbered anew, so that work on a small part of a corpus stays small."""
        ids, cluster = np.unique(self.cluster, return_inverse=True)
        return replace(self, cluster=cluster, clusters=len(ids), cluster_ids=ids)

    @property
    def labelled(self) -> Ints:
        return np.flatnonzero(self.weight)


def standardise(scores: Floats, stands_for: Floats) -> Floats:
    """The scores (items × columns) with mean 0 and variance 1 over the corpus. Constant columns are dropped.

    A missing score (NaN) becomes 0, and gets an indicator: which items a judge fails on may say something too.
    """
    missing = {column.tobytes(): column.astype(float) for column in np.isnan(scores.T) if column.any()}
    columns = []
    for column in (*scores.T, *missing.values()):
        known = ~np.isnan(column)
        if known.any() and np.ptp(column[known]) > 0:
            centred = np.where(known, column - np.average(column[known], weights=stands_for[known]), 0)
            columns.append(centred / math.sqrt(stands_for @ centred**2 / stands_for[known].sum()))
    return np.column_stack(columns) if columns else np.empty((len(scores), 0))


def predict(items: WeightedItems, z: Floats, outcome: Floats, system: Ints | None = None) -> Floats:
    """Predict each item's outcome from its standardised scores `z`, by a cross-fitted ridge regression.

    The slope for an item is fitted to the labels outside its cluster, so that its residual is not understated. With
    `system`, it is the slope within systems, since each system's own labels set its level.
    """
    rows, size = items.labelled, z.shape[1]
    if not size or not len(rows):
        return np.zeros(len(z))
    weight, both = items.weight[rows], np.column_stack([z[rows], outcome[rows]])
    group = np.zeros(len(rows), dtype=int) if system is None else np.unique(system[rows], return_inverse=True)[1]
    both -= (_sums(group, weight[:, None] * both) / np.bincount(group, weight)[:, None])[group]
    labelled, cluster = np.unique(items.cluster[rows], return_inverse=True)
    inside = _sums(cluster, np.einsum("i,ij,ik->ijk", weight, both[:, :size], both))
    # The last slope is for the clusters without a label, and so at `MISSING`.
    outside = inside.sum(axis=0) - np.concatenate([inside, np.zeros((1, size, size + 1))])
    slopes = np.linalg.solve(outside[:, :, :size] + size * np.eye(size), outside[:, :, size:])[:, :, 0]
    slope_of = np.full(items.clusters, MISSING)
    slope_of[labelled] = np.arange(len(labelled))
    prediction: Floats = np.einsum("ij,ij->i", z, slopes[slope_of[items.cluster]])
    return prediction


def corrected_mean(
    items: WeightedItems, prediction: Floats, outcome: Floats, span: Span, share: bool = False
) -> MeanEstimate:
    """The mean prediction over all items, plus its mean error on the labelled ones, of which there must be one.

    With a prediction of zeros it is the mean of the labels alone. The variance is that over other clusters like these
    and other draws of the labels.
    """
    rows, size = items.labelled, items.stands_for / items.stands_for.sum()
    weight, residual = items.weight[rows] / items.weight.sum(), (outcome - prediction)[rows]
    predicted, missed = float(size @ prediction), float(weight @ residual)
    errors = np.bincount(items.cluster, size * (prediction - predicted), items.clusters).astype(float)
    errors += np.bincount(items.cluster[rows], weight * (residual - missed), items.clusters)
    labelled = np.unique(items.cluster[items.drawn])
    errors *= math.sqrt(len(labelled) / max(len(labelled) - 1, 1))
    yes_no = share or bool(np.isin(outcome[rows], span).all())
    estimate, ids = float(np.clip(predicted + missed, *span)), items.cluster_ids
    labelled = labelled if ids is None else ids[labelled]
    return MeanEstimate(estimate, errors, labelled, len(labelled) - 1, span, yes_no, cluster_ids=ids)


def among_applicable(items: WeightedItems, outcome: Floats) -> Floats:
    """Outcomes whose mean over all items is the mean of `outcome` over those to which it applies (it is NaN for the
    others). This linearises a ratio, since nobody knows to which unlabelled items it applies."""
    rows = items.labelled
    applies = ~np.isnan(outcome[rows])
    if applies.all() or not applies.any():
        return np.nan_to_num(outcome)
    mean = np.average(outcome[rows][applies], weights=items.weight[rows][applies])
    share = np.average(applies, weights=items.weight[rows])
    return np.where(np.isnan(outcome), mean, mean + (outcome - mean) / share)


def no_narrower_than(mean: MeanEstimate, labels_alone: MeanEstimate) -> MeanEstimate:
    """The mean of a rare outcome, with at least the variance of the labels alone.

    A few labels of such an outcome often show none of the judge's errors, and would overrate the judge. The interval is
    Wilson's on any scale, since it must reach further on one side.
    """
    if mean.variance <= NO_VARIANCE:
        return mean._replace(errors=labels_alone.errors, yes_no=True)
    return mean._replace(errors=mean.errors * math.sqrt(max(labels_alone.variance / mean.variance, 1)), yes_no=True)


def with_unseen_outcomes(
    mean: MeanEstimate, items: WeightedItems, outcome: Floats, verdict: Ints, share: float = 1
) -> MeanEstimate:
    """Widens the interval for outcomes that a heavily weighted stratum may hold, though its labels show few or none.

    Sixty labels with no failure add nothing to the variance, however many items they stand for. So each stratum (a
    verdict and a class of weights) with a rare outcome gets Wilson's interval, and on each side the largest excess
    over Wald's is added to the variance, or this `share` of it.
    """
    rows = items.labelled
    strata = np.unique(np.c_[weight_classes(items.weight[rows]), verdict[rows]], axis=0, return_inverse=True)[1].ravel()
    excess = np.zeros(2)
    for stratum in range(strata.max() + 1):
        own = rows[strata == stratum]
        commonest = np.unique(outcome[own], return_counts=True)[1].max()
        if len(own) < _FEWEST_IN_A_STRATUM or len(own) - commonest >= RARE_SHARE * len(own):
            continue
        weight = items.weight[own]
        effective_size = weight.sum() ** 2 / _squares(items.cluster[own], weight)
        average = float(np.clip(np.average(outcome[own], weights=weight), *mean.span))
        wilson = (np.array(wilson_interval(average, mean.span, effective_size, Z_95)) - average) / Z_95
        wald = (average - mean.span[0]) * (mean.span[1] - average) / effective_size
        excess = np.maximum(excess, (weight.sum() / items.weight.sum()) ** 2 * (wilson**2 - wald))
    below, above = (Widening(0, variance) for variance in (share * excess).tolist())
    return mean._replace(below=mean.below.plus(below), above=mean.above.plus(above))


def with_worst_cases(
    mean: MeanEstimate, expected: Floats, skipped: Floats, unknown: float, unknown_items: int
) -> MeanEstimate:
    """Lets the skipped items have any outcome, where the estimate took them to have the `expected` one.

    `skipped` is each item's share of the whole that is so unlabelled. `unknown` is the share of those that could be
    any items, and `unknown_items` their number where they were drawn.
    """
    widenings = []
    for distance in (expected - mean.span[0], mean.span[1] - expected):
        parts, worst = skipped * distance, unknown * min(float(distance.max()), mean.span[1] - mean.span[0])
        variance = float(parts @ parts) + (worst**2 / unknown_items if unknown_items else 0)
        widenings.append(Widening(max(float(parts.sum()) + worst, 0), variance))
    return mean._replace(below=mean.below.plus(widenings[0]), above=mean.above.plus(widenings[1]))


def labels_to_halve(items: WeightedItems, prediction: Floats, outcome: Floats, variance: float) -> int | None:
    """How many more labels like these would halve the interval. None if labelling every item would not.

    More labels leave the part of the variance that comes from which clusters the corpus happens to hold. What
    errors within a cluster share counts only as far as the labels show it clearly, so with clusters this is a floor.
    """
    rows, size = items.labelled, items.stands_for / items.stands_for.sum()
    weight, residual, cluster = items.weight[rows], (outcome - prediction)[rows], items.cluster[rows]
    residual = weight * (residual - np.average(residual, weights=weight))
    pairs = _squares(cluster, weight) - weight @ weight
    together = np.bincount(cluster, residual) ** 2 - np.bincount(cluster, residual**2)
    shared = max(float(together.sum() - 2 * math.sqrt(together @ together)), 0) / pairs if pairs > 1e-9 else 0
    left = _squares(items.cluster, size * (prediction - size @ prediction))
    left += shared * (_squares(items.cluster, size) - size @ size)
    needed = len(rows) * (variance - left) / (variance / 4 - left) if variance / 4 > left else math.inf
    return math.ceil(needed) - len(rows) if needed <= items.stands_for.sum() else None


def _sums(group: Ints, values: Floats) -> Floats:
    sums = np.zeros((group.max() + 1, *values.shape[1:]))
    np.add.at(sums, group, values)
    return sums


def _squares(cluster: Ints, values: Floats) -> float:
    return float((np.bincount(cluster, values) ** 2).sum())
