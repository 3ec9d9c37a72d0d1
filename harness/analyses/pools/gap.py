"""Do the pools differ by more than their raters do?"""

from functools import partial

import numpy as np

from harness.analyses.figure import Caveat, Figure, Outputs, Undefined
from harness.analyses.keys import Metric, Pair
from harness.analyses.pools.comparisons import RatingPairs
from harness.analyses.rows import ALPHA
from harness.analyses.study import Study
from harness.stats.arrays import MISSING
from harness.stats.group_gap import GapTest, gap_test

POOL_GAP = Metric("pool_gap", "points").means(
    "How much more often two raters of different pools disagree than two raters of one pool. Its one-sided permutation "
    "test decides whether the pools differ."
)
DISAGREEMENT_BETWEEN = Metric("disagreement_between", "share").means(
    "Of the pairs of ratings of one item from different pools, the share that disagree."
)
DISAGREEMENT_WITHIN = Metric("disagreement_within", "share").means(
    "Of the pairs of ratings of one item by two raters of one pool, the share that disagree, on the items that both "
    "pools rated."
)
NO_OVERLAP = "no item was rated by both pools"
TOO_FEW_RATERS = "too few raters for the test to show a pool effect"
_NO_PAIRS_WITHIN = "no shared item has two raters from one pool, so a pool effect cannot be told from rater noise"


def analyse(study: Study) -> Outputs:
    if len(study.corpus.pools) < 2:
        yield Caveat("There is one pool, so pools and their leaderboards are not compared.")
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
    inside = pairs.share(within.differing, within)
    yield figure(DISAGREEMENT_WITHIN, inside, raters=pairs.raters(within.contributions))
    if np.ptp(pairs.codings.label) == 0:
        yield figure(POOL_GAP, Undefined("every rating of the shared items has the same label"))
        return
    test = gap_test(pairs.codings, study.generator("pool_gap"))
    raters, note = pairs.raters(between.contributions - within.contributions), _note(pools, pairs, test)
    yield figure(POOL_GAP, across - inside, raters=raters, p=test.p, least_p=test.least_p, family="pools", note=note)
    if test.least_p >= ALPHA:
        yield Caveat(
            f"{pools[0]} and {pools[1]} have {TOO_FEW_RATERS}: however they rated, p would be about "
            f"{test.least_p:.2f} or more. These data cannot tell the pools from the few people in them."
        )


def _note(pools: Pair, pairs: RatingPairs, test: GapTest) -> str:
    notes = []
    if test.least_p >= ALPHA:
        notes.append(TOO_FEW_RATERS)
    if (pairs.codings.coder == MISSING).any():
        notes.append("without rater ids, the test shuffles ratings within items, which is lenient if raters recur")
    for group, pool in enumerate(pools):
        if not pairs.within.pairs[pairs.codings.group == group].any():
            notes.append(f"{pool} has one rater an item, so disagreement within pools is that of {pools[1 - group]}")
    return "; ".join(notes)
