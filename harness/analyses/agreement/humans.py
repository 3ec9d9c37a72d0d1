"""A human baseline: each rater is scored as if a judge, against the other raters.

A noisier pool agrees less with everyone, so a judge's lean is read beside the lean of a person.
"""

from functools import partial

import numpy as np

from harness.analyses.agreement.correlation import CONSTANT, single_correlation
from harness.analyses.figure import Figure, Outputs
from harness.analyses.keys import Metric, Pair
from harness.analyses.study import Study
from harness.corpus.rules import majority, shared_items
from harness.stats.arrays import Bools, Floats, one_hot, row_shares
from harness.stats.statistic import SHARE, SIGNED, Span, Statistic

HUMAN_AGREEMENT = Metric("human_agreement", "share").means(
    "The agreement of one rater, scored as if a judge, with the pool's other raters. The subject is the pool that the "
    "rater comes from."
)
HUMAN_LEAN = Metric("human_lean", "points").means(
    "The lean of one rater, scored as if a judge against the other raters of each pool. The subject is the pool that "
    "the rater comes from."
)
HUMAN_CORRELATION_LEAN = Metric("human_correlation_lean", "coefficient").means(
    "The `correlation_lean` of one rater, scored as if a judge against the other raters of each pool. The subject is "
    "the pool that the rater comes from."
)
_ALONE = "no item has a rating from this pool beside other raters' ratings"


def analyse(study: Study) -> Outputs:
    for own in study.corpus.pools:
        person = _Person(study, own)
        for rule in dict.fromkeys(rule for rule in study.main_rules if rule not in ("unanimous", "dawid_skene")):
            yield from person.figures(rule)
        if study.scale.measure == "correlation":
            yield from person.correlation_leans()


class _Person:
    """A rater of the pool `own`. Arrays follow that pool's ratings, and each item counts once."""

    def __init__(self, study: Study, own: str) -> None:
        self.study, self.own, self.ratings = study, own, study.corpus.by_pool[own]
        self.shared = shared_items(study.corpus)[self.ratings.item]
        self.others = {
            pool: ratings.others if pool == own else ratings.counts[self.ratings.item]
            for pool, ratings in study.corpus.by_pool.items()
        }

    def figures(self, rule: str) -> Outputs:
        figure = partial(Figure, rule=rule, subject=self.own, if_undefined=_ALONE)
        agrees, labelled = {}, {}
        for pool, counts in self.others.items():
            label_shares = (
                row_shares(counts) if rule == "per_rater" else one_hot(majority(counts, rule), counts.shape[1])
            )
            agrees[pool] = label_shares[np.arange(len(label_shares)), self.ratings.label]
            labelled[pool] = self.shared & label_shares.any(axis=1)
            yield figure(HUMAN_AGREEMENT, self._mean(agrees[pool], labelled[pool], SHARE), pool=pool)
        for first, second in self.study.pairs:
            lean = self._mean(agrees[second] - agrees[first], labelled[first] & labelled[second], SIGNED)
            yield figure(HUMAN_LEAN, lean, pool=Pair(first, second))

    def correlation_leans(self) -> Outputs:
        everything = np.ones(len(self.study.corpus), dtype=bool)
        for pools in self.study.pairs:
            used = self.others[pools[0]].any(axis=1) & self.others[pools[1]].any(axis=1)
            item, label = self.ratings.item[used], self.ratings.label[used]
            shares = (row_shares(self.others[pool][used]) / np.bincount(item)[item, None] for pool in pools)
            first, second = (single_correlation(self.study.plain, everything, item, label, each) for each in shares)
            note = CONSTANT if used.any() else _ALONE
            yield Figure(HUMAN_CORRELATION_LEAN, second - first, pool=pools, subject=self.own, if_undefined=note)

    def _mean(self, values: Floats, used: Bools, span: Span) -> Statistic:
        """Estimate the mean of a per-rating value, with each of an item's k ratings weighing 1 / k.

        A rating that the rule leaves out passes its weight to no other. Of three ratings split two to one, `plurality`
        can score the dissenter alone, who would otherwise stand for the whole item.
        """
        by_item = partial(np.bincount, self.ratings.item, minlength=len(self.study.corpus))
        weight = used / self.ratings.per_item[self.ratings.item]
        return self.study.plain.ratio(by_item(values * weight), by_item(weight), self.ratings.rated, span)
