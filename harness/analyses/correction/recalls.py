"""What share of each label does a judge catch, in each group of `by`?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.analyses.agreement.labels import RECALL, groups_to_catch
from harness.analyses.figure import Figure, Measured, Outputs, Undefined
from harness.analyses.keys import Slice
from harness.analyses.selection.by_group import groups_of
from harness.analyses.study import Study
from harness.stats.arrays import Floats, Ints, one_hot
from harness.stats.statistic import SHARE, Z_95, wilson_interval
from harness.verdicts.by_item import Verdicts

_NONE_GIVEN = Undefined("the pool gave this label to no item of the group that has a verdict")


def analyse(study: Study) -> Outputs:
    if (groups := groups_of(study)) is None:
        return
    study = study.with_all_periods
    positions = study.population.corpus.positions(study.corpus.items["item"])
    members = groups.split(positions)
    for pool in study.corpus.pools:
        sampling = study.selections[pool].groups
        for verdicts in study.primary.values():
            weight = study.weighted.weights(verdicts.scored)
            if sampling and study.selections[pool].post_strata:
                weight = study.selections[pool].weight_in_group[positions] * verdicts.scored
            for key, given, caught in _labels(study, verdicts, pool):
                for group, (name, rows) in enumerate(zip(groups.names, members, strict=True)):
                    value = _recall(weight[rows] * given[rows], caught[rows], study.corpus.clusters[rows])
                    if sampling and group in sampling.lacks:
                        value = Undefined(sampling.lacks[group])
                    yield Figure(RECALL, value, **verdicts.key, pool=pool, slice=Slice([(groups.column, name)]), **key)


def _labels(study: Study, verdicts: Verdicts, pool: str) -> Iterator[tuple[dict[str, Any], Floats, Floats]]:
    """For each recall: its part of the key, each item's share of ratings with the label, and whether it was caught."""
    labels = study.scale.labels
    for rule in dict.fromkeys(("per_rater", study.rule)):
        given, said = study.aggregated_labels(pool, rule), one_hot(verdicts.label, len(labels))
        for index, label in enumerate(labels):
            yield {"rule": rule, "subject": label}, given[:, index], said[:, index]
        for side in groups_to_catch(study) if study.scale.graded else ():
            key = {"rule": rule, "subject": side.subject, "variant": "cut"}
            yield key, given @ side.members, verdicts.single_call @ side.members


def _recall(weight: Floats, caught: Floats, clusters: Ints) -> Measured | Undefined:
    """The weighted share that was caught, with Wilson's interval for its effective number of clusters.

    A group may have only a handful of items with the label, all of them caught, where a bootstrap gives no interval.
    """
    if not (counted := weight > 0).any():
        return _NONE_GIVEN
    totals = np.bincount(np.unique(clusters[counted], return_inverse=True)[1], weight[counted])
    estimate = float(np.average(caught[counted], weights=weight[counted]))
    interval = wilson_interval(estimate, SHARE, float(totals.sum() ** 2 / (totals @ totals)), Z_95)
    return Measured(estimate, int(counted.sum()), interval, len(totals))
