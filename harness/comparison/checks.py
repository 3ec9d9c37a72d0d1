"""The differences that are searched for a change, and the test of each.

If the judge has not changed, its two verdicts on a cluster could as well have come the other way round. The test rests
on that alone, so it holds for a label that only a handful of items have.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.labels import RECALL
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.figure import Figure
from harness.analyses.replies.unusable import UNUSABLE_SHARE
from harness.analyses.stability.order import ORDER_CHANGE
from harness.analyses.study import Study, matches
from harness.analyses.verdicts import Verdicts
from harness.comparison.differences import Difference, members
from harness.comparison.pairing import Pair
from harness.stats.arrays import Bools, Floats, Numbers
from harness.stats.statistic import UNBOUNDED, Interval, Statistic
from harness.trials.reading import CAUSES


class Test(NamedTuple):
    p: float
    """One-sided, on the side where the difference lies."""
    least_p: float
    """Had every cluster that changed gone the same way."""


def checked(
    study: Study, pair: Pair, pool: str, found: Iterable[Difference]
) -> Iterator[tuple[Difference, Test | None]]:
    """Each difference, with a test if it is one of the headline figures for this pool."""
    for difference in found:
        figure = difference.figure
        headline = figure.pool in ("", pool) and figure.rule in ("", study.rule) and not figure.variant
        searched = headline and figure.metric in (AGREEMENT, CORRELATION, RECALL, UNUSABLE_SHARE, ORDER_CHANGE)
        if not (searched and isinstance(figure.value, Statistic) and math.isfinite(figure.value.estimate)):
            yield difference, None
        else:
            inside = study.once(members)[figure.slice] if figure.slice else np.ones(len(study.corpus), dtype=bool)
            (before, had), (after, has) = (_values(study, verdicts, figure) for verdicts in pair)
            test = _test(figure.value, study.weighted.clusters(inside & had & has & (before != after)))
            if figure.metric in (AGREEMENT, RECALL) and (lost := inside & had & pair.after.lost).any():
                counts = _counts(study, figure) * inside
                low = study.weighted.ratio((after * has - before) * inside, counts, (had & has) | lost, UNBOUNDED)
                ends = sorted((low.estimate, figure.value.estimate))
                difference = difference._replace(figure=replace(figure, worst=Interval(*ends)))
            yield difference, test


def _values(study: Study, verdicts: Verdicts, figure: Figure) -> tuple[Numbers, Bools]:
    """What each item brings to the figure, and the items that bring anything."""
    if figure.metric is UNUSABLE_SHARE:
        lost = verdicts.rows["position"][verdicts.rows["cause"].isin(list(CAUSES))]
        return np.bincount(lost, minlength=len(study.corpus)), verdicts.replies() > 0
    if figure.metric is ORDER_CHANGE:
        return verdicts.order_consistent, verdicts.both_orders
    pool = str(figure.pool)
    if figure.metric is CORRELATION:
        given = verdicts.label if verdicts.scores is None else verdicts.scores
        return given, verdicts.scored & study.corpus.by_pool[pool].rated
    counts = _counts(study, figure)
    if figure.metric is RECALL:
        return counts * (verdicts.label == study.scale.labels.index(str(figure.subject))), verdicts.scored & (
            counts > 0
        )
    return counts * matches(study, verdicts.label, pool, figure.rule), verdicts.scored & (counts > 0)


def _counts(study: Study, figure: Figure) -> Floats:
    """Each item's part in the figure's denominator."""
    if figure.metric is RECALL:
        return study.said(str(figure.pool), figure.rule)[:, study.scale.labels.index(str(figure.subject))]
    return study.labelled(str(figure.pool), figure.rule).astype(float)


def _test(value: Statistic, changed: int) -> Test:
    """The normal tail of Σd / √Σd² over the clusters' differences d, which is McNemar's test where they are alike."""
    clusters, least = value.clusters, 0.5**changed
    squares = float(np.nanvar(value.draws())) * (clusters + 1) / clusters + value.estimate**2 / clusters
    return Test(max(float(ndtr(-abs(value.estimate) / math.sqrt(squares))) if squares else 1.0, least), least)
