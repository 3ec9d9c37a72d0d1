"""Which differences between two runs are tested, and the paired significance test (McNemar's) of each.

If the judge has not changed, its two verdicts on a cluster could as well have come the other way round. The test
assumes only that, so it holds even for a label that a handful of items have.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.labels import RECALL
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.figure import Figure
from harness.analyses.stability.order import ORDER_CHANGE
from harness.analyses.study import Study, matches
from harness.comparison.differences import NO_VERDICT_SHARE, label_group, members
from harness.comparison.pairing import VerdictPair
from harness.stats.arrays import Bools, Ints, Numbers
from harness.stats.statistic import Statistic
from harness.verdicts.by_item import Verdicts

_TESTED = (AGREEMENT, CORRELATION, RECALL, NO_VERDICT_SHARE, ORDER_CHANGE)


class McNemarResult(NamedTuple):
    """The outcome of the paired test of one difference."""

    p: float
    """The one-sided p-value, on the side where the difference lies."""
    least_p: float
    """The smallest p-value possible: that of every changed cluster going the same way."""
    changed: Ints
    """The positions of the items whose contribution to the figure changed."""


def is_tested(study: Study, figure: Figure, pool: str) -> bool:
    """Whether the figure is one of the headline figures for this pool, which are the ones tested.

    On a rating scale with a failure, the recalls on the two sides of its cut take the place of each rating's own.
    """
    has_cut = study.scale.graded and study.settings.primary.failure is not None
    variant = "cut" if has_cut and figure.metric is RECALL else ""
    headline = figure.pool in ("", pool) and figure.rule in ("", study.rule) and figure.variant == variant
    return headline and figure.metric in _TESTED


def paired_test(study: Study, pair: VerdictPair, figure: Figure, asked: Bools) -> McNemarResult | None:
    """Test a difference, or return None if it is undefined. `asked` marks the items in both runs' samples."""
    inside = asked & members(study)[figure.slice] if figure.slice else asked
    (before, had), (after, has) = (_values(study, verdicts, figure) for verdicts in pair)
    return mcnemar_test(study, figure, inside & had & has & (before != after))


def mcnemar_test(study: Study, figure: Figure, changed: Bools) -> McNemarResult | None:
    """Run McNemar's test over clusters. `changed` marks the items whose contribution to the difference is not zero."""
    if not (isinstance(figure.value, Statistic) and math.isfinite(figure.value.estimate)):
        return None
    least_p = 0.5 ** study.weighted.clusters(changed)
    return McNemarResult(max(_mcnemar(figure.value), least_p), least_p, np.flatnonzero(changed))


def _values(study: Study, verdicts: Verdicts, figure: Figure) -> tuple[Numbers, Bools]:
    """Return each item's contribution to the figure, and a mask of the items that contribute at all."""
    pool = str(figure.pool)
    if figure.metric is ORDER_CHANGE:
        return verdicts.order_consistent, verdicts.both_orders
    if figure.metric is CORRELATION:
        given = verdicts.label if verdicts.scores is None else verdicts.scores
        return given, verdicts.scored & study.corpus.by_pool[pool].rated
    if figure.metric is AGREEMENT:
        return matches(study, verdicts.label, pool, figure.rule), verdicts.scored & study.labelled(pool, figure.rule)
    if not figure.subject:
        return ~verdicts.scored, np.ones(len(study.corpus), dtype=bool)
    group = label_group(study, str(figure.subject))
    has_label = study.aggregated_labels(pool, figure.rule or "per_rater") @ group > 0
    if figure.metric is NO_VERDICT_SHARE:
        return ~verdicts.scored, has_label
    return group[verdicts.label], verdicts.scored & has_label


def _mcnemar(value: Statistic) -> float:
    """The normal tail of Σd / √Σd² over the clusters' differences d, which is McNemar's test where they are alike."""
    clusters = value.clusters
    squares = float(np.nanvar(value.draws())) * (clusters + 1) / clusters + value.estimate**2 / clusters
    return float(ndtr(-abs(value.estimate) / math.sqrt(squares))) if squares else 1.0
