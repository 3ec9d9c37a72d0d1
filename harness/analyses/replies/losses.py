"""Do the replies that gave no verdict go with a label, an order, a format or a probe?"""

from functools import partial

import numpy as np

from harness.analyses.figure import Caveat, Figure, Outputs
from harness.analyses.keys import Metric, Pair
from harness.analyses.replies.missing import MANY_LOST, without_verdict
from harness.analyses.selection.recheck_margins import rate_credit, recheck_margins
from harness.analyses.study import Study, matches
from harness.corpus.scale import ORDERS
from harness.messages import public
from harness.stats.arrays import Bools, Floats
from harness.stats.statistic import SIGNED, Statistic
from harness.trials.parsing import CAUSES
from harness.verdicts.by_item import Verdicts
from harness.verdicts.table import UNANSWERED

LOST_SHARE = Metric("lost_share", "share", better="lower").means(
    "The share of items that an unusable reply left with no verdict. With a label, it is of the items to which "
    "the pool "
    "gave that label, and counts those with no reply too."
)
LOSS_GAP = Metric("loss_gap", "points", better="zero").means(
    "The difference between two shares of unusable replies. It compares the items that have this label with the rest, "
    "the second order with the first, or the second condition with the first."
)


def analyse(study: Study) -> Outputs:
    for verdicts in study.unprobed:
        yield Figure(
            LOST_SHARE,
            _share(study, verdicts, verdicts.lost, np.ones(len(study.corpus))),
            **verdicts.key,
            if_undefined="no replies",
        )
    for judge, primary in study.primary.items():
        if (without_verdict(study, primary) & ~primary.left_out).any():
            yield from _by_label(study, primary)
        if primary.lost.any() and study.corpus.pools:
            yield from _warning(study, primary)
        if primary.replies(*CAUSES).any() and not primary.one_order:
            gap = _gap(study, *(_unusable(primary, order) for order in ORDERS))
            yield Figure(LOSS_GAP, gap, **primary.key, subject=Pair(*ORDERS), family=judge)
        own = {verdicts.condition.name: verdicts for verdicts in study.verdicts if verdicts.judge == judge}
        for name, other in own.items():
            base = own.get(other.condition.base, primary)
            if other is not base and (other.replies(*CAUSES) + base.replies(*CAUSES)).any():
                gap = _gap(study, _unusable(base), _unusable(other))
                yield Figure(LOSS_GAP, gap, judge=judge, condition=Pair(base.condition.name, name), family=judge)


def _share(study: Study, verdicts: Verdicts, lost: Bools, members: Floats) -> Statistic:
    return study.weighted.ratio(members * lost, members, verdicts.scored | lost)


def _by_label(study: Study, verdicts: Verdicts) -> Outputs:
    lost = without_verdict(study, verdicts) & ~verdicts.left_out
    for pool in study.corpus.pools:
        label_shares = study.aggregated_labels(pool, "per_rater")
        weights = study.weighted.weights(verdicts.scored | lost) * study.labelled(pool, "per_rater")
        margins = partial(recheck_margins, study, pool, "per_rater", weights=weights)
        for label, own in zip(study.scale.labels, np.eye(len(study.scale.labels)), strict=True):
            figure = partial(
                Figure, **verdicts.key, pool=pool, subject=label, if_undefined="no item has this label, or every item"
            )
            inside, outside = (_share(study, verdicts, lost, label_shares @ side) for side in (own, 1 - own))
            credit, elsewhere = (rate_credit(label_shares, weights, side, lost) for side in (own, 1 - own))
            yield figure(LOST_SHARE, inside, margins=margins(credit))
            yield figure(LOSS_GAP, inside - outside, margins=margins(credit - elsewhere), family=verdicts.judge)


def _unusable(verdicts: Verdicts, order: str = "") -> Floats:
    """Return the share of each item's replies that are unusable, or NaN where it has none."""
    rows = verdicts.rows[(verdicts.rows["repeat"] == 0) & (verdicts.rows["cause"] != UNANSWERED)]
    rows = rows[rows["order"] == order] if order else rows
    by_item = partial(np.bincount, rows["position"], minlength=len(verdicts.label))
    shares: Floats = by_item(rows["cause"].isin(CAUSES)) / np.where(by_item() > 0, by_item(), np.nan)
    return shares


def _gap(study: Study, before: Floats, after: Floats) -> Statistic:
    return study.weighted.mean(after - before, ~np.isnan(after - before), span=SIGNED)


def _warning(study: Study, verdicts: Verdicts) -> Outputs:
    """Warn where many items have no verdict, with worst-case bounds on the judge's agreement.

    One unusable order loses a whole pair, so few replies can be many items. Items with no reply count too.
    """
    lacking = without_verdict(study, verdicts)
    lost, asked = int(lacking.sum()), int((lacking | verdicts.scored).sum())
    pool = study.graded_pool
    earns, labelled = study.aggregated_labels(pool, study.rule, (pool,)), study.labelled(pool, study.rule)
    weights = study.weighted.weights(lacking | verdicts.scored) * labelled
    if MANY_LOST * asked < lost < asked and weights @ lacking > 0:
        own = matches(study, verdicts.label, pool, study.rule)
        low, high = (np.average(np.where(lacking, end, own), weights=weights) for end in (earns.min(1), earns.max(1)))
        text = f"{verdicts.judge} has no verdict on {lost:,} of {asked:,} items ({lost / asked:.1%})."
        if not study.withheld(verdicts.judge, pool).problem:
            text += f" Counting them, its agreement with {pool} could be anything from {low:.0%} to {high:.0%}."
        yield Caveat(public(text), serious=True)
