"""Which pool does a judge follow? Its lean is its agreement with the second pool minus that with the first."""

from collections.abc import Hashable
from functools import cached_property, partial
from typing import Any

import numpy as np

from harness.analyses.figure import Figure, Measured, Outputs, Undefined
from harness.analyses.keys import Metric, Pair
from harness.analyses.pools.permutation_null import pool_permutations, why_no_null
from harness.analyses.rater_terms import rater_term, to_mean_credit
from harness.analyses.study import Study, labelled_by_both, matches, worst_case
from harness.corpus.rules import is_majority
from harness.memo import memoised
from harness.stats.arrays import Bools, Floats, one_hot
from harness.stats.estimator import Estimator
from harness.stats.rater_variance import RaterVariance
from harness.stats.statistic import SIGNED, Interval, Statistic, combine
from harness.verdicts.by_item import Verdicts

LEAN = Metric("lean", "points").means(
    "Agreement with the second pool minus agreement with the first, on the same items. The variant `net` subtracts "
    "`lean_floor`, and a claim rests on it where it exists. The other variants are sensitivity checks: `as_drawn` is "
    "unweighted, `order_consistent` takes only the items on which both orders agree, and `order_consistent_as_drawn` "
    "does both."
)
LEAN_FLOOR = Metric("lean_floor", "points").means(
    "The permutation null of `lean`: its mean when each item's ratings are reassigned to the pools at random. Under a "
    "majority rule it can differ from zero, because any judge agrees more with a majority of many ratings than with "
    "one of few."
)
LEAN_EXCESS = Metric("lean_excess", "points").means(
    "The lean, minus the lean that the judge's and the pools' label frequencies alone predict."
)
SPLIT_FIRST = Metric("split_first", "share").means(
    "Of the items on which the pools differ, the share on which the judge sides with the first."
)
SPLIT_SECOND = Metric("split_second", "share").means(
    "Of the items on which the pools differ, the share on which the judge sides with the second."
)
SPLIT_NEITHER = Metric("split_neither", "share").means(
    "Of the items on which the pools differ, the share on which the judge sides with neither."
)
_NO_ITEMS = "no item has a verdict and a label from both pools"


def analyse(study: Study) -> Outputs:
    for verdicts in study.verdicts:
        for pools in study.pairs:
            for rule in study.rules_of(verdicts):
                yield from _Lean(study, verdicts, pools, rule).figures()


class _Lean:
    """The figures of one judge and condition, for one pair of pools under one rule."""

    def __init__(self, study: Study, verdicts: Verdicts, pools: Pair, rule: str) -> None:
        self.study, self.verdicts, self.pools, self.rule = study, verdicts, pools, rule
        self.shared = labelled_by_both(study, pools, rule)
        self.first, self.second = (matches(study, verdicts.label, pool, rule) for pool in pools)
        self.picked = one_hot(verdicts.label, len(study.scale.labels))
        self.figure = partial(Figure, **verdicts.key, pool=pools, rule=rule, if_undefined=_NO_ITEMS)
        self.memo: dict[Hashable, Any] = {}

    def figures(self) -> Outputs:
        study, verdicts = self.study, self.verdicts
        yield self._lean("", study.weighted, self.shared)
        if verdicts.condition.base:
            return
        yield self._lean("as_drawn", study.plain, self.shared)
        for variant, estimator in (("order_consistent", study.weighted), ("order_consistent_as_drawn", study.plain)):
            if verdicts.one_order:
                yield self.figure(LEAN, Undefined(verdicts.one_order), variant=variant)
            else:
                yield self._lean(variant, estimator, self.shared & verdicts.order_consistent)
        yield self._excess()
        yield from self._against_null()
        if is_majority(self.rule):
            yield from self._on_split_items()

    def _mean(self, estimator: Estimator, where: Bools) -> Statistic:
        return estimator.mean(self.second - self.first, self.verdicts.scored, where, SIGNED)

    def _family(self, variant: str) -> str:
        """Name the family for Holm's adjustment. It spans judges and conditions, with probed conditions apart."""
        return f"{self.pools} {self.rule} {variant} {bool(self.verdicts.condition.base)}"

    def _raters(
        self, credit: Floats, estimator: Estimator, where: Bools, borrow: bool = False
    ) -> RaterVariance | Undefined:
        weights = estimator.weights(self.verdicts.scored) * where
        return self._rater_term(credit.astype(float).tobytes(), weights.astype(float).tobytes(), borrow)

    @memoised
    def _rater_term(self, credit_bytes: bytes, weight_bytes: bytes, borrow: bool) -> RaterVariance | Undefined:
        """Memoised by value, since the variants as drawn have the same weights where every item was judged."""
        credit = np.frombuffer(credit_bytes).reshape(self.picked.shape)
        weights = np.frombuffer(weight_bytes)
        parts = {pool: to_mean_credit(self.study, pool, self.rule, credit, weights) for pool in self.pools}
        return rater_term(self.study, parts | {self.pools.first: -parts[self.pools.first]}, borrow)

    def _lean(self, variant: str, estimator: Estimator, where: Bools) -> Figure:
        return self.figure(
            LEAN,
            self._mean(estimator, where),
            variant=variant,
            raters=self._raters(self.picked, estimator, where),
            family=self._family(variant),
            worst=None if variant else self._worst,
            note=self.verdicts.one_order if self.study.scale.paired else "",
        )

    @cached_property
    def _worst(self) -> Interval | None:
        first, second = (self.study.aggregated_labels(pool, self.rule, (pool,)) for pool in self.pools)
        return worst_case(self.study, self.verdicts, (second - first) * self.shared[:, None], self.shared)

    def _against_null(self) -> Outputs:
        """Yield the lean's mean under the permutation null, and where it is needed the lean net of that."""
        study, label = self.study, self.verdicts.label
        lean = self._mean(study.weighted, self.shared)
        if not lean.n:
            yield self.figure(LEAN_FLOOR, lean)
            return
        # A rule that cannot be applied to permuted ratings is read against the default majority's null.
        gains, kept = _null_gains(study, self.pools, study.scale.majority if why_no_null(self.rule) else self.rule)
        null_mean = study.weighted.ratio(gains[np.arange(len(label)), label], kept, self.verdicts.scored, SIGNED)
        yield self.figure(LEAN_FLOOR, why_no_null(self.rule) or Measured(round(null_mean.estimate, 12) + 0.0, lean.n))
        lone = any(len(study.corpus.by_pool[pool].raters) == 1 for pool in self.pools)
        if self.rule in study.main_rules and (lone or self.rule != "per_rater"):
            yield self.figure(
                LEAN,
                lean - null_mean,
                variant="net",
                raters=self._raters(self.picked, study.weighted, self.shared, borrow=True),
                family=self._family("net"),
                worst=self._worst and Interval(*(end - null_mean.estimate for end in self._worst)),
            )

    def _excess(self) -> Figure:
        study = self.study
        mean = partial(study.weighted.mean, scored=self.verdicts.scored, where=self.shared)
        first, second = (study.aggregated_labels(pool, self.rule, self.pools) for pool in self.pools)
        judge = [mean(column) for column in self.picked.T]
        gaps = [mean(column) for column in (second - first).T]
        by_chance = [combine(np.multiply, *pair) for pair in zip(judge, gaps, strict=True)]
        lean = self._mean(study.weighted, self.shared)
        excess = combine(lambda lean, *chance: lean - sum(chance), lean, *by_chance, span=(-2.0, 2.0))
        credit = self.picked - np.nan_to_num([share.estimate for share in judge])
        raters = self._raters(credit, study.weighted, self.shared)
        return self.figure(LEAN_EXCESS, excess, raters=raters, family=self._family(""))

    def _on_split_items(self) -> Outputs:
        first, second = (self.study.aggregated_labels(pool, self.rule).argmax(axis=1) for pool in self.pools)
        split = self.shared & (first != second)
        sides = {SPLIT_FIRST: self.first, SPLIT_SECOND: self.second, SPLIT_NEITHER: 1 - self.first - self.second}
        for side, values in sides.items():
            share = self.study.weighted.mean(values, self.verdicts.scored, split)
            yield self.figure(side, share, if_undefined="the pools differ on no item with a verdict")


@memoised
def _null_gains(study: Study, pools: Pair, rule: str) -> tuple[Floats, Floats]:
    """Return, under the permutation null, what each verdict adds to an item's lean, and how often the item counts."""
    gains, kept = np.zeros((len(study.corpus), len(study.scale.labels))), study.corpus.rated_by_both(pools) * 1.0
    if rule != "per_rater":
        permuted = pool_permutations(study, pools)
        *by_label, counted = permuted.measure(rule, lambda one, other: np.vstack([(other - one).T, one.any(axis=1)]))
        gains[permuted.items] = np.column_stack([permuted.permutations.expected(values) for values in by_label])
        kept[permuted.items] = permuted.permutations.expected(counted)
    return gains, kept
