"""Which format is steadiest, and would one order do?"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from harness.analyses.figure import Figure, Outputs, Undefined
from harness.analyses.keys import Metric, Pair
from harness.analyses.selection.recheck_margins import recheck_margins
from harness.analyses.study import Study, labelled_by_both, matches
from harness.corpus.scale import ORDERS
from harness.stats.arrays import MISSING, Bools, Ints, one_hot
from harness.stats.statistic import SIGNED, Statistic, combine
from harness.verdicts.by_item import Verdicts

STEADINESS = Metric("steadiness", "points", better="higher").means(
    "The share of items with the same usable label in both orders, minus the share that the labels' frequencies alone "
    "would give. A judge that always says the same scores 0. The variant `raw` is the share itself."
)
STEADINESS_CHANGE = Metric("steadiness_change", "points", better="higher").means(
    "The second condition's `steadiness` minus the first's, on the same items."
)
ONE_ORDER_CHANGE = Metric("one_order_change", "share", better="lower").means(
    "The share of items on which one order alone gives another verdict than both together, averaged over the two "
    "orders. The variants `ab` and `ba` give each, also of the changes in agreement and lean."
)
ONE_ORDER_AGREEMENT_CHANGE = Metric("one_order_agreement_change", "points").means(
    "Agreement with the pool from one order alone, minus that from both orders."
)
ONE_ORDER_LEAN_CHANGE = Metric("one_order_lean_change", "points").means(
    "The lean from one order alone, minus that from both orders."
)
_NO_ITEMS = "no labelled item has a verdict in both orders"


def analyse(study: Study) -> Outputs:
    for judge, primary in study.primary.items():
        if primary.one_order:
            yield Figure(STEADINESS, Undefined(primary.one_order), **primary.key)
            continue
        yield from _of_formats(study, primary, [each for each in study.formats[judge] if not each.one_order])
        if study.scale.paired:
            yield from _of_one_order(study, primary, "", primary.labels[0])
            for order, labels in zip(ORDERS, primary.labels[0], strict=True):
                yield from _of_one_order(study, primary, order, labels[None])


def _of_formats(study: Study, primary: Verdicts, formats: list[Verdicts]) -> Iterator[Figure]:
    shared = np.asarray(np.all([verdicts.replies() == len(ORDERS) for verdicts in formats], axis=0))
    found = {verdicts.condition.name: _steadiness(study, verdicts, shared) for verdicts in formats}
    figure = partial(Figure, judge=primary.judge, if_undefined="no item was answered under every format")
    for name, (raw, steadiness) in found.items():
        yield figure(STEADINESS, steadiness, condition=name)
        yield figure(STEADINESS, raw, condition=name, variant="raw")
        if name != (base := primary.condition.name):
            change = steadiness - found[base][1]
            yield figure(STEADINESS_CHANGE, change, condition=Pair(base, name), family=primary.judge)


def _steadiness(study: Study, verdicts: Verdicts, scored: Bools) -> tuple[Statistic, Statistic]:
    """Estimate the share of items with one label in both orders, raw and less what chance would give.

    An unusable reply counts against a format, or one that answers only easy items would look steadiest.
    """
    (first, second), size = verdicts.labels[0], len(study.scale.labels)
    raw = study.weighted.mean((first == second) & (first != MISSING), scored)
    shares = [study.weighted.mean(side == label, scored) for side in (first, second) for label in range(size)]
    by_chance = combine(lambda *each: np.multiply(each[:size], each[size:]).sum(axis=0), *shares)
    return raw, combine(np.subtract, raw, by_chance, span=SIGNED)


def _of_one_order(study: Study, primary: Verdicts, variant: str, alone: Ints) -> Iterator[Figure]:
    """Yield what would change if only one order were asked. `alone` holds the labels of one order, or of each."""
    both, scored = primary.label, primary.scored
    figure = partial(Figure, **primary.key, variant=variant, if_undefined=_NO_ITEMS)
    yield figure(ONE_ORDER_CHANGE, study.weighted.mean((alone != both).mean(axis=0), scored))
    credit = one_hot(alone, len(study.scale.labels)).mean(axis=0) - one_hot(both, len(study.scale.labels))
    for rule in study.main_rules:
        gains = {}
        for pool in study.corpus.pools:
            combined, *single = (matches(study, label, pool, rule) for label in (both, *alone))
            gains[pool] = np.mean(single, axis=0) - combined
            labelled = study.labelled(pool, rule)
            change = study.weighted.mean(gains[pool], scored, labelled, SIGNED)
            margins = recheck_margins(study, pool, rule, credit, study.weighted.weights(scored) * labelled)
            yield figure(ONE_ORDER_AGREEMENT_CHANGE, change, pool=pool, rule=rule, margins=margins)
        for pools in study.pairs:
            shared = labelled_by_both(study, pools, rule)
            change = study.weighted.mean(gains[pools.second] - gains[pools.first], scored, shared, (-2.0, 2.0))
            yield figure(ONE_ORDER_LEAN_CHANGE, change, pool=pools, rule=rule)
