"""How often does a judge say what a pool said?"""

from functools import partial

import numpy as np

from harness.analyses.figure import Figure, Outputs
from harness.analyses.keys import Metric
from harness.analyses.rater_terms import rater_term, to_agreement, to_mean_credit
from harness.analyses.study import Study, matches, worst_case
from harness.corpus.rules import is_majority
from harness.verdicts.by_item import Verdicts

AGREEMENT = Metric("agreement", "share", better="higher").means(
    "The share of items on which the verdict is the pool's label. The variant `single_call` is the mean over the two "
    "orders, which does not count a flip as a tie. `subsample` is the headline "
    "condition's figure on the `conditions.items` items that the other conditions saw."
)
ERASURE = Metric("erasure", "share").means(
    "The share of items on which the verdict is a label that one of the pool's raters gave, but that is not the pool's "
    "majority. A majority rule counts these verdicts as simply wrong."
)
_NO_ITEMS = "no item has both a verdict and this pool's label"


def analyse(study: Study) -> Outputs:
    for verdicts in study.verdicts:
        for pool in study.corpus.pools:
            for rule in study.rules_of(verdicts):
                yield from _figures(study, verdicts, pool, rule)


def _figures(study: Study, verdicts: Verdicts, pool: str, rule: str) -> Outputs:
    labelled, agrees = study.labelled(pool, rule), matches(study, verdicts.label, pool, rule)
    weights = study.weighted.weights(verdicts.scored) * labelled
    note = verdicts.one_order if study.scale.paired else ""
    yield Figure(
        AGREEMENT,
        study.weighted.mean(agrees, verdicts.scored, labelled),
        **verdicts.key,
        pool=pool,
        rule=rule,
        raters=rater_term(study, {pool: to_agreement(study, verdicts.label, pool, rule, weights)}),
        worst=worst_case(study, verdicts, study.aggregated_labels(pool, rule, (pool,)) * labelled[:, None], labelled),
        note=note,
        if_undefined=_NO_ITEMS,
    )
    if not verdicts.condition.base:
        credit = verdicts.single_call
        single = study.weighted.mean(
            (credit * study.aggregated_labels(pool, rule, (pool,))).sum(axis=1), verdicts.scored, labelled
        )
        raters = rater_term(study, {pool: to_mean_credit(study, pool, rule, credit, weights)})
        figure = partial(Figure, AGREEMENT, **verdicts.key, pool=pool, rule=rule, if_undefined=_NO_ITEMS)
        yield figure(single, variant="single_call", raters=raters, note=note)
    if is_majority(rule) and not verdicts.condition.base:
        erased = np.logical_and(matches(study, verdicts.label, pool, "per_rater") > 0, agrees == 0)
        erasure = study.weighted.mean(erased, verdicts.scored, labelled)
        yield Figure(ERASURE, erasure, **verdicts.key, pool=pool, rule=rule, if_undefined=_NO_ITEMS)
