"""The pool gap: how much more often raters of different pools disagree than raters of one pool do.

Its p-value comes from a permutation test, `stats.pool_gap.gap_permutation_test`, which reassigns whole raters to the
pools at random. The variant `floor` is the gap's mean when each item's ratings are permuted between the pools.
"""

from functools import partial

import numpy as np

from harness.analyses.figure import Caveat, Figure, Measured, Outputs, Undefined
from harness.analyses.keys import Metric, Pair
from harness.analyses.pools.comparisons import RatingPairs
from harness.analyses.rows import SIGNIFICANCE_LEVEL
from harness.analyses.study import Study
from harness.messages import public
from harness.stats.arrays import MISSING
from harness.stats.pool_gap import GapTest, gap_permutation_test, item_disagreement
from harness.stats.statistic import SIGNED, Statistic, combine

POOL_GAP = Metric("pool_gap", "points").means(
    "How much more often two raters from different pools disagree than two from one pool do, with both pools counting "
    "alike. The variant `floor` is its permutation null, and `net` is the gap minus that. `p` is from a one-sided "
    "permutation test of `net`."
)
DISAGREEMENT_BETWEEN = Metric("disagreement_between", "share").means(
    "Of the pairs of ratings of one item from different pools, the share that disagree."
)
DISAGREEMENT_WITHIN = Metric("disagreement_within", "share").means(
    "Of the pairs of ratings of one item by two raters of one pool, the share that disagree, on the items that both "
    "pools rated. The variants `first` and `second` are each pool's own."
)
NO_OVERLAP = "no item was rated by both pools"
TOO_FEW_RATERS = "too few raters for the test to show a pool effect"
_NO_OWN_PAIRS = "no shared item has two raters from this pool"
_NO_PAIRS_WITHIN = "no shared item has two raters from one pool, so a pool effect cannot be told from rater noise"


def analyse(study: Study) -> Outputs:
    for pools in study.pairs:
        yield from _figures(study, pools)


def _figures(study: Study, pools: Pair) -> Outputs:
    pairs, figure = RatingPairs(study, pools), partial(Figure, pool=pools)
    between, within = pairs.between, pairs.within
    if not between.pairs.any():
        yield from (
            figure(metric, Undefined(NO_OVERLAP)) for metric in (POOL_GAP, DISAGREEMENT_BETWEEN, DISAGREEMENT_WITHIN)
        )
        return
    across = pairs.share(between.differing, between)
    yield figure(DISAGREEMENT_BETWEEN, across, raters=pairs.raters(between.contributions))
    if not within.pairs.any():
        yield from (figure(metric, Undefined(_NO_PAIRS_WITHIN)) for metric in (DISAGREEMENT_WITHIN, POOL_GAP))
        return
    yield figure(DISAGREEMENT_WITHIN, pairs.share(within.differing, within), raters=pairs.raters(within.contributions))
    kinds = (between, within.of(~pairs.ratings.pool), within.of(pairs.ratings.pool))
    for variant, own in zip(("first", "second"), kinds[1:], strict=True):
        yield figure(DISAGREEMENT_WITHIN, pairs.share(own.differing, own), variant=variant, if_undefined=_NO_OWN_PAIRS)
    for pool in (pool for pool, own in zip(pools, kinds[1:], strict=True) if not own.pairs.any()):
        yield figure(POOL_GAP, Undefined(f"the {pool} pool has one rater an item, so its own noise is unknown"))
        return
    if np.ptp(pairs.ratings.label) == 0:
        yield figure(POOL_GAP, Undefined("every rating of the shared items has the same label"))
        return
    null_disagreement = item_disagreement(pairs.ratings, between, within)
    gap = _gap(*(pairs.share(kind.differing, kind) for kind in kinds))
    null_mean = _gap(*(pairs.share(null_disagreement * kind.pairs, kind) for kind in kinds))
    test = gap_permutation_test(pairs.ratings, study.generator("pool_gap"))
    raters = pairs.raters(between.contributions - (kinds[1].contributions + kinds[2].contributions) / 2)
    tested = partial(figure, POOL_GAP, raters=raters, p=test.p, least_p=test.least_p, note=_note(pairs, test))
    yield tested(gap, family="pools")
    yield figure(POOL_GAP, Measured(null_mean.estimate, gap.n), variant="floor")
    yield tested(gap - null_mean, family="net", variant="net")
    if test.least_p >= SIGNIFICANCE_LEVEL:
        yield Caveat(
            public(
                f"{pools[0]} and {pools[1]} have {TOO_FEW_RATERS}: however they rated, p would be about "
                f"{test.least_p:.2f} or more. These data cannot tell the pools from the few people in them."
            )
        )


def _gap(*shares: Statistic) -> Statistic:
    return combine(lambda between, first, second: between - (first + second) / 2, *shares, span=SIGNED)


def _note(pairs: RatingPairs, test: GapTest) -> str:
    notes = []
    if test.least_p >= SIGNIFICANCE_LEVEL:
        notes.append(TOO_FEW_RATERS)
    if (pairs.ratings.rater == MISSING).any():
        notes.append("without rater ids, the test permutes ratings within items, which is lenient if raters recur")
    return "; ".join(notes)
