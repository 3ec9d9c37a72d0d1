"""The groups, periods and slices to which a threshold does not apply. Its bound is for all the items together."""

from typing import NamedTuple

import numpy as np

from harness.analyses.figure import Measured
from harness.analyses.keys import Slice
from harness.analyses.selection.by_group import groups_of
from harness.analyses.selection.selection import SURELY_DRAWN
from harness.analyses.slices.attributes import items_in
from harness.analyses.study import Study
from harness.analyses.trust.slices import slices_failed
from harness.corpus.groups import Groups
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Ints
from harness.stats.risk_control import SIGNIFICANCE_LEVEL, Labelled, rate_interval, weighted_rate
from harness.stats.statistic import Interval

_GROUP_LEVEL = 0.2
"""The significance level at which a group goes to people. It is lenient, since a false alarm costs only that group's
automation, and a miss lets errors through. A span of periods takes a strict test, since it removes the threshold."""
_RECENT_PERIODS = (1, 2, 4, 8, 16)
"""The lengths of the spans of latest periods whose error rates are tested."""


@memoised
def in_labelled_groups(study: Study, pool: str) -> Bools:
    """The items of the groups of `by` that have labels.

    Without `by`, all items but those of a model that has no label although a random draw would have reached it.
    """
    labelled = study.selections[pool].draws.rated & study.selections[pool].by_chance
    if study.settings.sample.takes_unrated and (groups := groups_of(study)):
        return np.isin(groups.of_item, groups.of_item[labelled])
    names, models = study.corpus.models
    sizes, labels = (np.bincount(of.ravel() - MISSING, minlength=len(names) + 1) for of in (models, models[labelled]))
    missed = (labels == 0) & (sizes * labelled.mean() >= SURELY_DRAWN)
    missed[0] = False  # These items name no model.
    covered: Bools = ~missed[models - MISSING].any(axis=1)
    return covered


class WeakSlice(NamedTuple):
    """A slice on which the judge fails. Its items go to people, however sure the judge is."""

    part: Slice
    items: Bools
    is_period: bool
    """New items may resemble any period and belong to none, so a period's labels still test the threshold."""


def weak_slices_of(study: Study, judge: str) -> tuple[WeakSlice, ...]:
    """The slices on which the judge fails, in a `study` of all the items."""
    if (verdicts := study.rated.primary.get(judge)) is None:
        return ()
    groups = groups_of(study)
    periods = groups.column if groups and groups.periods else None
    return tuple(
        WeakSlice(part, items_in(study.rated, part), periods in dict(part))
        for part in slices_failed(study.rated, verdicts)
    )


class GroupErrors(NamedTuple):
    """The error rate among the automatic decisions of one group, or of the periods from this one on."""

    group: int
    error: Measured
    over_limit: bool
    """Whether a group is probably above the limit, or a span of periods is shown to be."""


def errors_by_group(groups: Groups, group: Ints, taken: Labelled, max_error: float) -> list[GroupErrors]:
    """Test each group, or else each span of the latest periods. `group` has an entry for each of the `taken` items."""
    if groups.periods:
        latest = int(group.max(initial=MISSING))
        members = {latest + 1 - span: group > latest - span for span in _RECENT_PERIODS if span <= latest}
    else:
        members = {int(one): group == one for one in np.unique(group[group != MISSING])}
    level = SIGNIFICANCE_LEVEL / max(len(members), 1) if groups.periods else _GROUP_LEVEL
    found = []
    for one, own in members.items():
        _, error, weight, cluster, _ = taken.where(own)
        interval = Interval(*rate_interval(error, weight, cluster))
        measured = Measured(weighted_rate(error, weight, cluster).estimate, len(error), interval)
        at_least = 1 - weighted_rate(1 - error, weight, cluster).upper_bound(level)
        found.append(GroupErrors(one, measured, at_least > max_error))
    return found
