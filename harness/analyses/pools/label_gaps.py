"""Does one pool give a label more often than the other?"""

from functools import partial

import numpy as np

from harness.analyses.figure import Figure, Measured, Outputs
from harness.analyses.keys import Metric
from harness.analyses.pools.gap import NO_OVERLAP
from harness.analyses.rater_terms import rater_term, to_mean_credit
from harness.analyses.study import Study
from harness.stats.arrays import MISSING, Bools, one_hot
from harness.stats.statistic import SIGNED

LABEL_GAP = Metric("label_gap", "points").means(
    "The second pool's share of a label minus the first's, on the items that both rated. If a pool has only one rater, "
    "that rater is assumed to vary as the other pool's raters do. The variant `raters_as_far` then counts those of "
    "them who differ by as much."
)


def analyse(study: Study) -> Outputs:
    for pools in study.pairs:
        shared = study.corpus.rated_by_both(pools)
        first, second = (study.aggregated_labels(pool, "per_rater") for pool in pools)
        for index, label in enumerate(study.scale.labels):
            figure = partial(Figure, LABEL_GAP, pool=pools, subject=label, if_undefined=NO_OVERLAP)
            gap = study.plain.mean((second - first)[:, index], np.ones_like(shared), shared, SIGNED)
            credit = one_hot(np.full(len(shared), index), len(study.scale.labels))
            parts = {pool: to_mean_credit(study, pool, "per_rater", credit, shared * 1.0) for pool in pools}
            yield figure(
                gap, raters=rater_term(study, parts | {pools.first: -parts[pools.first]}, borrow=True), family="labels"
            )
            for lone, other in (pools, pools[::-1]):
                if shared.any() and len(study.corpus.by_pool[lone].raters) == 1 < len(
                    study.corpus.by_pool[other].raters
                ):
                    yield figure(_as_far(study, lone, other, index, shared), variant="raters_as_far")


def _as_far(study: Study, lone: str, other: str, label: int, shared: Bools) -> Measured:
    """Count the other pool's raters whose use of a label lies as far out as the lone rater's, on their own items."""
    ratings, theirs = study.corpus.by_pool[other], study.aggregated_labels(lone, "per_rater")[:, label]
    counted = shared[ratings.item] & (ratings.rater != MISSING)
    beyond = np.bincount(ratings.rater[counted], ((ratings.label == label) - theirs[ratings.item])[counted])
    side, active = -np.sign(beyond.sum()), np.bincount(ratings.rater[counted]) > 0
    return Measured(int((active & (side * beyond >= 0)).sum()), int(active.sum()))
