"""How well does a score rank the items, whatever its threshold; and where should that threshold lie?"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from harness.analyses.agreement.correlation import mean_rating, rank_correlation
from harness.analyses.figure import Caveat, Figure, Measured, Outputs
from harness.analyses.inference import rows_of
from harness.analyses.keys import Metric
from harness.analyses.rater_terms import rater_term, to_mean_credit
from harness.analyses.rows import Margins
from harness.analyses.selection.recheck_margins import recheck_margins
from harness.analyses.study import Study
from harness.messages import public
from harness.stats.arrays import Bools, Floats, row_shares
from harness.stats.statistic import SHARE, UNBOUNDED
from harness.stats.thresholds import area_under_curve, binned, cuts_of, fit_cuts
from harness.verdicts.by_item import Verdicts
from harness.verdicts.scores import rising_labels

AUC = Metric("auc", "share", better="higher").means(
    "The chance that the judge's score, or its probability, ranks a rating of the better label above one of the other. "
    "Ties count half."
)
THRESHOLD = Metric("threshold", "score").means(
    "The score from which the judge gives the higher label, so that it gives each as often as the pool does. With more "
    "than two labels, the subject is the one that begins there."
)
_BANDWIDTH = 0.1
"""The share of the items on each side of a threshold from which the density of the scores is estimated."""


def analyse(study: Study) -> Outputs:
    panels = {judge.name for judge in study.manifest.judges if judge.members}
    for verdicts in study.verdicts:
        if (values := _values(study, verdicts)) is None or verdicts.judge in panels:
            continue
        for pool in study.corpus.pools:
            if len(study.scale.labels) == 2:
                yield _auc(study, verdicts, values, pool)
            if verdicts.own_scale and not study.scale.paired and not verdicts.condition.base:
                yield from _thresholds(study, verdicts, values, pool)
        if verdicts.own_scale and not verdicts.condition.base:
            yield from _backwards(study, verdicts)


def _values(study: Study, verdicts: Verdicts) -> Floats | None:
    """What the judge ranks the items by: its score, or its probability of the better label."""
    if verdicts.scores is not None or verdicts.probabilities is None or len(study.scale.labels) != 2:
        return verdicts.scores
    probability: Floats = verdicts.probabilities[0, :, rising_labels(study.scale, study.settings.primary.failure)[-1]]
    return probability


def _shares(study: Study, pool: str) -> Floats:
    """Return the pool's label shares as items × labels, starting with the label that the lowest scores mean."""
    return row_shares(study.corpus.by_pool[pool].counts)[:, rising_labels(study.scale, study.settings.primary.failure)]


def _by_bin(values: Floats, shares: Floats) -> tuple[Floats, sparse.coo_array]:
    """Bin the scores. Return each bin's mean, and each item's label shares placed in its bin: items × (bins ×
    labels)."""
    item = np.flatnonzero(np.isfinite(values))
    place, labels = binned(values[item]), shares.shape[1]
    centres = np.bincount(place, values[item], minlength=1) / np.maximum(np.bincount(place, minlength=1), 1)
    entries = (item.repeat(labels), (place[:, None] * labels + np.arange(labels)).ravel())
    return centres, sparse.coo_array((shares[item].ravel(), entries), shape=(len(values), len(centres) * labels))


def _auc(study: Study, verdicts: Verdicts, values: Floats, pool: str) -> Figure:
    shares, scored = _shares(study, pool), np.isfinite(values)
    used, weights = scored & shares.any(axis=1), study.weighted.weights(scored)
    centres, matrix = _by_bin(values, shares)
    found = study.weighted.through(
        lambda totals: area_under_curve(totals.reshape(-1, len(centres), 2))[:, None], matrix, scored
    )
    # It rests on no more clusters than hold the rarer label.
    clusters = min(study.weighted.clusters(used & (share > 0)) for share in shares.T)
    area, credit = _area_and_credit(study, values, pool)
    if np.isnan(area):
        undefined = "the scored items do not have both labels"
        return Figure(AUC, Measured(np.nan, int(used.sum())), **verdicts.key, pool=pool, if_undefined=undefined)
    return Figure(
        AUC,
        found.statistic(0, int(used.sum()), clusters, SHARE).moved_to(area),
        **verdicts.key,
        pool=pool,
        raters=rater_term(study, {pool: to_mean_credit(study, pool, "per_rater", credit, weights * used)}),
        margins=recheck_margins(study, pool, "per_rater", credit, weights * used),
    )


def _area_and_credit(study: Study, values: Floats, pool: str) -> tuple[float, Floats]:
    """The area under the curve, or NaN without both labels, and its influence function as items × labels."""
    shares, scored = _shares(study, pool), np.isfinite(values)
    used, weights, credit = scored & shares.any(axis=1), study.weighted.weights(scored), np.zeros(shares.shape)
    distinct, rank = np.unique(values[used], return_inverse=True)
    table = np.column_stack([np.bincount(rank, (weights * share)[used], len(distinct)) for share in shares.T])
    if not (mass := table.sum(axis=0)).all():
        return np.nan, credit
    area = float(area_under_curve(table.astype(float)))
    # Each rating's part in the area, by its label: the share of the other label's ratings that it outranks.
    below = (table.cumsum(axis=0) - table / 2) / mass
    credit[used] = (np.column_stack([1 - below[:, 1], below[:, 0]])[rank] - area) / mass * mass.sum()
    return area, credit[:, np.argsort(rising_labels(study.scale, study.settings.primary.failure))]


def auc_change_margins(study: Study, before: Verdicts, after: Verdicts, pool: str) -> Margins | None:
    """The margins after a re-check of the second AUC minus the first. Both verdicts are of the same items."""
    first, second = _values(study, before), _values(study, after)
    assert first is not None and second is not None
    credit = _area_and_credit(study, second, pool)[1] - _area_and_credit(study, first, pool)[1]
    weights = study.weighted.weights(np.isfinite(second)) * study.labelled(pool, "per_rater")
    return recheck_margins(study, pool, "per_rater", credit, weights)


def _thresholds(study: Study, verdicts: Verdicts, values: Floats, pool: str) -> Outputs:
    shares, scored = _shares(study, pool), np.isfinite(values)
    used, (centres, matrix) = scored & shares.any(axis=1), _by_bin(values, shares)
    weights = study.weighted.weights(scored) * used
    cuts = fit_cuts(values[used], (shares * weights[:, None])[used])
    found = study.weighted.through(
        lambda totals: cuts_of(centres, totals.reshape(len(totals), len(centres), -1)), matrix, scored
    )
    rising = rising_labels(study.scale, study.settings.primary.failure)
    for index, cut in enumerate(cuts.tolist()):
        credit = _threshold_credit(values, weights, cut, np.argsort(rising) <= index)
        yield Figure(
            THRESHOLD,
            replace(found.statistic(index, int(used.sum()), study.weighted.clusters(used), UNBOUNDED), estimate=cut),
            **verdicts.key,
            pool=pool,
            subject=study.scale.labels[rising[index + 1]] if len(cuts) > 1 else "",
            margins=recheck_margins(study, pool, "per_rater", credit, weights),
            if_undefined="the scores, or the pool's labels, all lie on one side of it",
        )


def _threshold_credit(values: Floats, weights: Floats, cut: float, lower: Bools) -> Floats:
    """A threshold's influence function, as items × labels. It is the scores' quantile at the `lower` labels' share."""
    if not np.isfinite(cut):
        return np.zeros((len(values), len(lower)))
    below, used = values < cut, weights > 0
    shares = np.clip(np.average(below, weights=weights) + np.array([-_BANDWIDTH, _BANDWIDTH]), 0, 1)
    order = np.argsort(values[used])
    quantiles = np.interp(shares, weights[used][order].cumsum() / weights.sum(), values[used][order])
    credit: Floats = np.ptp(quantiles) / np.ptp(shares) * (lower * 1.0 - below[:, None])
    return credit


def _backwards(study: Study, verdicts: Verdicts) -> Outputs:
    """Warn if the judge's scores are shown to correlate negatively with the ratings."""
    pool, scale = study.graded_pool, study.scale
    ratings, rank = study.corpus.by_pool[pool], verdicts.rank
    item = np.flatnonzero(ratings.rated & (rank >= 0))
    if scale.kind == "nominal":
        mean, better = _shares(study, pool)[:, 1], scale.labels[rising_labels(scale, study.settings.primary.failure)[1]]
    else:
        mean, better = mean_rating(study, ratings.counts) * (-1 if scale.paired else 1), scale.labels[-1]
    value = rank_correlation(study.weighted, rank >= 0, item, rank[item], mean[item], np.ones(len(item)))
    (row,) = rows_of([Figure(AUC, value)])
    if row.sign < 0:
        meant = "the better response" if scale.paired else f"'{better}'"
        fix = "Negate its scores"
        if scale.kind == "nominal":
            fix += ", or set `primary.failure` to the label that low scores mean"
        yield Caveat(
            public(
                f"{verdicts.judge}'s scores run the other way: higher is taken to mean {meant}, but they correlate "
                f"−{-row.estimate:.2f} with that in the {pool} pool's ratings, so its verdicts are upside down. {fix}."
            ),
            serious=True,
        )
