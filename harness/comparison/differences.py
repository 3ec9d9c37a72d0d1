"""The paired difference in each of a judge's figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from harness.analyses.agreement import correlation, labels, lean, levels, scores
from harness.analyses.agreement.changes import AGREEMENT_CHANGE, LEAN_CHANGE, paired_changes
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.figure import Analysis, Figure, Undefined, declared
from harness.analyses.keys import Metric, Slice, one_or_pair
from harness.analyses.replies import unusable
from harness.analyses.replies.missing import counted_wrong
from harness.analyses.slices.groups import item_attributes
from harness.analyses.stability import order, repeats, success
from harness.analyses.study import Study, matches
from harness.analyses.trust import chance, totals
from harness.comparison.pairing import VerdictPair, restricted
from harness.memo import memoised
from harness.stats.arrays import Bools, Floats
from harness.stats.statistic import Statistic
from harness.verdicts.by_item import Verdicts

_OF_VERDICTS: tuple[Analysis, ...] = (levels, lean, correlation, labels, repeats, chance, totals, scores)
_LEFT_OUT = (
    labels.JS_DISTANCE,
    lean.LEAN_FLOOR,  # Two permutation nulls differ by chance, even for the same verdicts.
    unusable.REFUSAL_SHARE,
    repeats.SELF_AGREEMENT,
    repeats.FORMAT_CHANGE,
    chance.CONSTANT_AGREEMENT,
    scores.THRESHOLD,
)
NO_VERDICT_SHARE = Metric("no_verdict_share", "share", better="lower").means(
    "The share of items with no verdict, whether the reply was unusable or missing: of all items, or of the failures."
)
METRICS = [one for one in declared((*_OF_VERDICTS, order, unusable), Metric) if one not in _LEFT_OUT]
METRICS += (NO_VERDICT_SHARE, success.PROBE_SUCCESS)
_VARIANTS = {(correlation.CORRELATION_LEAN, "pool_mean"), (labels.RECALL, "cut"), (labels.PRECISION, "cut")}
_CHANGED = {AGREEMENT_CHANGE: AGREEMENT, LEAN_CHANGE: LEAN}


class Difference(NamedTuple):
    """One figure's change from run A to run B, as B minus A."""

    figure: Figure
    a: float | None
    b: float | None
    """`a` and `b` are each run's own figure, on the items that are compared."""


def differences(study: Study, pair: VerdictPair) -> Iterator[Difference]:
    """Yield the difference in each of the judge's figures, taken on the items for which both runs have it."""
    before, after = pair
    raters = {
        (_CHANGED[change.metric], change.pool, change.rule): change.raters
        for change in paired_changes(study, before, after)
        if not change.variant
    }
    groups: list[tuple[tuple[Analysis, ...], Bools]] = [
        (_OF_VERDICTS, before.scored & after.scored),
        ((order,), before.both_orders & after.both_orders),
        ((unusable,), (before.replies() > 0) & (after.replies() > 0)),
    ]
    for analyses, items in groups:
        first, second = restricted(before, items), restricted(after, items)
        earlier = _figures(study, first, analyses)
        for key, later in _figures(study, second, analyses).items():
            if key in earlier:
                term = raters.get((later.metric, later.pool, later.rule))
                is_auc = later.metric is scores.AUC
                margins = scores.auc_change_margins(study, first, second, str(later.pool)) if is_auc else None
                own = replace(later, raters=term, margins=margins, family=f"compared {key[1:]}")
                yield subtract(pair, earlier[key], own)


def slice_differences(study: Study, pair: VerdictPair, pool: str) -> Iterator[Difference]:
    """Yield each slice's difference in agreement with this pool or, on a graded scale, in correlation."""
    scored = pair.before.scored & pair.after.scored
    both = [restricted(verdicts, scored) for verdicts in pair]

    def within(verdicts: Verdicts, part: Slice, inside: Bools) -> Figure:
        figure = partial(Figure, pool=pool, slice=part, family="compared slices")
        if study.scale.graded:
            value, _ = correlation.with_pool(study, verdicts, pool, inside & study.corpus.by_pool[pool].rated)
            return figure(correlation.CORRELATION, value, if_undefined=correlation.CONSTANT)
        agrees = matches(study, verdicts.label, pool, study.rule)
        labelled = study.labelled(pool, study.rule)
        return figure(AGREEMENT, study.weighted.mean(agrees, scored, inside & labelled), rule=study.rule)

    for part, inside in members(study).items():
        if (inside & scored).any():
            yield subtract(pair, *(within(verdicts, part, inside) for verdicts in both))


def lost_verdicts(study: Study, pair: VerdictPair, pool: str, asked: Bools) -> Iterator[Difference]:
    """Yield the change in the share of the `asked` items that have no verdict, which other figures leave out."""
    figure = partial(Figure, NO_VERDICT_SHARE, family="compared losses")
    yield subtract(pair, *(figure(study.weighted.mean(~verdicts.scored, asked)) for verdicts in pair))
    failure = study.settings.primary.failure
    if failure in study.scale.labels and (asked & ~(pair.before.scored & pair.after.scored)).any():
        failed = study.aggregated_labels(pool, "per_rater") @ label_group(study, failure)
        shares = (study.weighted.ratio(failed * ~verdicts.scored, failed, asked) for verdicts in pair)
        yield subtract(pair, *(figure(share, pool=pool, subject=failure) for share in shares))


def label_group(study: Study, label: str) -> Floats:
    """Return a 0/1 vector over the labels that marks this one.

    On a rating scale with a failure, it also marks the others on the same side of the cut.
    """
    groups = {group.subject: group.members for group in labels.groups_to_catch(study)}
    return np.array(groups.get(label, [other == label for other in study.scale.labels]), dtype=float)


def if_wrong(study: Study, pair: VerdictPair, asked: Bools) -> Iterator[Figure]:
    """The differences against each pool, with an item that has no verdict counted as judged wrongly.

    There are none unless B lost a verdict that A gave. Items on which A has no reply at all stay out.
    """
    if not (asked & pair.before.scored & ~pair.after.scored).any():
        return
    items = asked & (pair.before.scored | pair.before.lost)
    for pool in study.corpus.pools:
        filled = VerdictPair(*(counted_wrong(study, verdicts, items & ~verdicts.scored, pool) for verdicts in pair))
        for figure, _, _ in (*differences(study, filled), *slice_differences(study, filled, pool)):
            if figure.pool == pool and figure.metric.better:
                yield figure


@memoised
def members(study: Study) -> dict[Slice, Bools]:
    """Return a mask of the items in each slice."""
    return {part: one.codes == code for one in item_attributes(study) for code, part in enumerate(one.slices)}


def _figures(study: Study, verdicts: Verdicts, analyses: tuple[Analysis, ...]) -> dict[tuple[object, ...], Figure]:
    outputs = (output for analysis in analyses for output in analysis.analyse(study.subset(verdicts=verdicts)))
    return {
        (figure.metric, figure.pool, figure.rule, figure.subject, figure.variant): figure
        for figure in outputs
        if isinstance(figure, Figure) and figure.metric in METRICS
        if not figure.variant or (figure.metric, figure.variant) in _VARIANTS
    }


def subtract(pair: VerdictPair, before: Figure, after: Figure) -> Difference:
    """Return `after` minus `before`, paired by bootstrap replicate. It is undefined if either figure is."""
    judge = one_or_pair(pair.before.judge, pair.after.judge)
    condition = one_or_pair(pair.before.condition.name, pair.after.condition.name)
    after = replace(after, judge=judge, condition=condition, worst=None)
    if isinstance(before.value, Statistic) and isinstance(after.value, Statistic):
        return Difference(replace(after, value=after.value - before.value), before.value.estimate, after.value.estimate)
    undefined = before.value if isinstance(before.value, Undefined) else after.value
    return Difference(replace(after, value=undefined), None, None)
