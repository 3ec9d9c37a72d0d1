"""The permutation test of the pool gap: do raters of different pools disagree more than raters of one pool?

`analyses/pools/gap.py` reports the result as `pool_gap`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from harness.stats.arrays import MISSING, Bools, Floats, Ints, cross_count
from harness.stats.permutations import permutations_of

N_PERMUTATIONS = 1999
_SIGNS = np.array([1, -0.5, -0.5])
"""The gap's weights on the pairs between the pools, within the first pool and within the second."""
_DENSE_RATERS = 1000
_CELLS_A_CHUNK = 2_000_000


class Ratings(NamedTuple):
    """Parallel arrays, with an entry for each time that a rater labelled an item."""

    item: Ints
    label: Ints
    rater: Ints
    """`MISSING` where unknown. Equal numbers in the two pools are two raters."""
    pool: Bools
    """Whether it is from the second of the two pools."""


class Partners(NamedTuple):
    """For each rating, how many ratings of its item it is paired with, and how many of those have another label.

    A rater is never paired with themself, and each pair is counted from both ends.
    """

    pairs: Floats
    differing: Floats

    def of(self, ratings: Bools) -> "Partners":
        """Keep the pairs of these ratings alone."""
        return Partners(self.pairs * ratings, self.differing * ratings)

    @property
    def share(self) -> float:
        """The share of the pairs that disagree."""
        return float(self.differing.sum() / self.pairs.sum()) if self.pairs.any() else math.nan

    @property
    def contributions(self) -> Floats:
        """Each rating's centred contribution to `share`. Either rater could have changed a pair, so each gets the whole
        of it.
        """
        centred: Floats = 2 * (self.differing - self.share * self.pairs) / self.pairs.sum()
        return centred


class GapTest(NamedTuple):
    """The result of the permutation test."""

    p: float
    least_p: float
    """About the smallest p-value that so few raters could give; 0 where ratings were permuted within items."""


def partners(ratings: Ratings) -> tuple[Partners, Partners]:
    """Count each rating's pairs with raters of the other pool, and then those with raters of its own."""
    item, label, rater, pool = ratings
    side = item.astype(np.int64) * 2 + pool
    labels = label.max(initial=0) + 1
    counts = cross_count(side, label, (2 * item.max(initial=0) + 2, labels))
    sizes = counts.sum(axis=1)
    visit = np.where(rater == MISSING, -1 - np.arange(len(rater)), side * (rater.max(initial=0) + 1) + rater)
    across, own = sizes[side ^ 1], sizes[side] - _occurrences(visit)
    own_agreeing = counts[side, label] - _occurrences(visit * labels + label)
    return Partners(across, across - counts[side ^ 1, label]), Partners(own, own - own_agreeing)


def item_disagreement(ratings: Ratings, between: Partners, within: Partners) -> Floats:
    """Return, for each rating, the share of all its item's pairs that disagree.

    It is the probability that any one of those pairs disagrees once the item's ratings are permuted.
    """
    differing, pairs = (
        np.bincount(ratings.item, one + other) for one, other in zip(between[::-1], within[::-1], strict=True)
    )
    probability: Floats = differing[ratings.item] / pairs[ratings.item]
    return probability


def gap_permutation_test(
    ratings: Ratings, generator: np.random.Generator, n_resamples: int = N_PERMUTATIONS
) -> GapTest:
    """Run the one-sided Monte Carlo permutation test of the pool gap.

    The gap is the share of pairs that disagree between the pools, minus the mean of the two pools' own shares. Each
    pair counts by how far it departs from its item's own disagreement, so that it does not matter which items have the
    most pairs.

    Under the null hypothesis, pool membership makes no difference. So whole raters are reassigned to the pools at
    random or, if any rater is unknown, single ratings are within their item. The p-value is (b + 1) / (m + 1), where b
    of the m permutations give a gap as large as the observed one (Phipson and Smyth, 2010).

    Every item must have ratings from both pools, and each pool some item with two.
    """
    between, within = partners(ratings)
    null_disagreement = item_disagreement(ratings, between, within)
    kinds = (between, within.of(~ratings.pool), within.of(ratings.pool))
    pairs = np.array([kind.pairs.sum() for kind in kinds])
    observed = _SIGNS @ ([(kind.differing - null_disagreement * kind.pairs).sum() for kind in kinds] / pairs)
    if (ratings.rater == MISSING).any():
        gaps, least_p = _permute_within_items(ratings, generator, n_resamples), 0.0
    else:
        rater, pool = _renumber_raters(ratings, between.differing + within.differing)
        gaps = _permute_raters(ratings._replace(rater=rater), null_disagreement, pool, generator, n_resamples)
        # Groups of equal size give the same gap when they are swapped.
        as_extreme = 2 if 2 * pool.sum() == len(pool) else 1
        least_p = as_extreme / math.comb(len(pool), int(pool.sum()))
    gaps = gaps[np.isfinite(gaps)]
    return GapTest((1 + int((gaps >= observed - 1e-12).sum())) / (len(gaps) + 1), least_p)


def _occurrences(keys: Ints) -> Ints:
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[inverse]


def _renumber_raters(ratings: Ratings, differing: Floats) -> tuple[Ints, Bools]:
    """Number the raters by what they did, so that renaming them moves no random draw. Also return their pools."""
    names, rater = np.unique(ratings.rater.astype(np.int64) * 2 + ratings.pool, return_inverse=True)
    mark = ratings.item.astype(np.int64) * 2654435761 % 1_000_003 + 1
    order = np.lexsort((np.bincount(rater, mark * differing), np.bincount(rater, mark), names % 2))
    return np.argsort(order)[rater], names[order] % 2 == 1


def _permute_raters(
    ratings: Ratings, null_disagreement: Floats, pool: Bools, generator: np.random.Generator, n_resamples: int
) -> Floats:
    """Return the gap under each random reassignment of the raters, or NaN where that leaves no pair of some kind."""
    same_label = ratings.item.astype(np.int64) * (ratings.label.max() + 1) + ratings.label
    ones = np.ones(len(null_disagreement))
    counters = [
        _pairs(cell, ratings.rater, weight)
        for cell, weight in ((ratings.item, ones), (ratings.item, 1 - null_disagreement), (same_label, ones))
    ]
    step = max(1, _CELLS_A_CHUNK // (len(pool) if len(pool) <= _DENSE_RATERS else len(ratings.item)))
    gaps = []
    for start in range(0, n_resamples, step):
        pools = generator.permuted(np.tile(pool * 1.0, (min(step, n_resamples - start), 1)), axis=1).T
        pairs, expected, agreeing = (count(pools) for count in counters)
        gaps.append(_SIGNS @ ((expected - agreeing) / np.where(pairs > 0.5, pairs, np.nan)))
    return np.concatenate(gaps)


def _pairs(cell: Ints, rater: Ints, weight: Floats) -> Callable[[Floats], Floats]:
    """Return a function that sums the weights of the ordered pairs of two raters who share a cell.

    It takes raters × permutations of 0 and 1, the raters' pools, and gives 3 × permutations in the order of `_SIGNS`.
    """
    members = sparse.csr_array((np.sqrt(weight.clip(0)), (np.unique(cell, return_inverse=True)[1], rater)))
    alone, met = members.power(2).sum(axis=0), members.T @ members.sum(axis=1)
    meetings = (members.T @ members).toarray() if members.shape[1] <= _DENSE_RATERS else None

    def count(pools: Floats) -> Floats:
        sides = (members @ pools,) * 2 if meetings is None else (meetings @ pools, pools)
        second = np.einsum("cs,cs->s", *sides)
        across = 2 * (met @ pools - second)
        return np.stack([across, met.sum() - across - second - alone @ (1 - pools), second - alone @ pools])

    return count


def _permute_within_items(ratings: Ratings, generator: np.random.Generator, n_resamples: int) -> Floats:
    """Return the gap, less its null mean, under each random permutation of the ratings within their items."""
    item = np.unique(ratings.item, return_inverse=True)[1]
    pooled = cross_count(item, ratings.label, (item.max() + 1, ratings.label.max() + 1))
    second = np.bincount(item, ratings.pool).astype(float)
    first = pooled.sum(axis=1) - second
    # Agreement does not depend on which label is which, so sorting the counts merges kinds.
    permutations = permutations_of(np.sort(pooled, axis=1), first, generator)
    pairs = np.array([first @ second, first @ (first - 1), second @ (second - 1)])
    agreeing = [
        permutations.first * permutations.second,
        permutations.first * (permutations.first - 1),
        permutations.second * (permutations.second - 1),
    ]
    values = -(_SIGNS / pairs) @ np.sum(agreeing, axis=2)
    return permutations.totals(values, n_resamples, generator) - float(permutations.expected(values).sum())
