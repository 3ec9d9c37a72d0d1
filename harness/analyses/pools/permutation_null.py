"""The permutation null of two pools: what they would have said if it made no difference which pool a rater is in.

Each item's ratings are permuted between the pools. A metric named `*_floor` is a mean under this null.
"""

from collections.abc import Callable

import numpy as np

from harness.analyses.figure import Undefined
from harness.analyses.keys import Pair
from harness.analyses.leaderboards.board import entrants_of
from harness.analyses.study import Study
from harness.corpus.rules import is_majority, majority
from harness.memo import memoised
from harness.stats.arrays import Floats, Ints, one_hot, row_shares
from harness.stats.permutations import permutations_of

_CELLS_A_CHUNK = 1_000_000


class PoolPermutations:
    """The permutations of the ratings of the `items` that two pools share, of which there must be at least one."""

    def __init__(self, study: Study, pools: Pair) -> None:
        first, second = (study.corpus.by_pool[pool] for pool in pools)
        self.items = np.flatnonzero(study.corpus.rated_by_both(pools))
        entrants = entrants_of(study.corpus)
        mirrored = None if isinstance(entrants, Undefined) else entrants.mirrored[self.items]
        pooled = (first.counts + second.counts)[self.items]
        # The name "deals" seeds the generator, so changing it would change the results.
        self.permutations = permutations_of(pooled, first.per_item[self.items], study.generator("deals"), mirrored)

    def measure(self, rule: str, function: Callable[[Floats, Floats], Floats]) -> Floats:
        """Apply a function to both pools' aggregated labels under each permutation, giving values × permutations.

        Where the rule leaves either pool without a label, the function is given zeros for both.
        """
        first, second = self.permutations.first, self.permutations.second
        step = _CELLS_A_CHUNK // first.shape[1]
        chunks = (slice(start, start + step) for start in range(0, len(first), step))
        return np.concatenate([function(*_aggregate(first[rows], second[rows], rule)) for rows in chunks], axis=1)


def why_no_null(rule: str) -> Undefined | None:
    """Return why this rule has no permutation null, or None if it has one."""
    if rule == "dawid_skene":
        return Undefined("this rule weighs each rater, so it cannot be applied to permuted ratings")
    return None


def _aggregate(first: Ints, second: Ints, rule: str) -> tuple[Floats, Floats]:
    """Apply the rule to each group's counts. Both results are zero where it leaves either without a label."""
    counts = np.stack([first, second]).astype(float)
    label_shares = one_hot(majority(counts, rule), counts.shape[2]) if is_majority(rule) else row_shares(counts)
    labels = np.count_nonzero(label_shares, axis=2)
    kept = labels == 1 if rule == "unanimous" else labels > 0
    label_shares = label_shares * (kept[0] & kept[1])[:, None]
    return label_shares[0], label_shares[1]


@memoised
def pool_permutations(study: Study, pools: Pair) -> PoolPermutations:
    return PoolPermutations(study, pools)
