"""The paired difference in each of a judge's figures."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from harness.analyses.agreement import correlation, labels, lean, levels
from harness.analyses.agreement.changes import AGREEMENT_CHANGE, LEAN_CHANGE, paired_changes
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.figure import Analysis, Figure, Undefined, declared
from harness.analyses.keys import Metric, one_or_pair
from harness.analyses.replies import unusable
from harness.analyses.stability import order, repeats
from harness.analyses.study import Study
from harness.analyses.verdicts import Verdicts
from harness.comparison.pairing import Pair, restricted
from harness.stats.arrays import Bools
from harness.stats.statistic import Statistic

_OF_VERDICTS: tuple[Analysis, ...] = (levels, lean, correlation, labels, repeats)
_LEFT_OUT = (labels.JS_DISTANCE, unusable.REFUSAL_SHARE, repeats.SELF_AGREEMENT, repeats.FORMAT_CHANGE)
METRICS = [one for one in declared((*_OF_VERDICTS, order, unusable), Metric) if one not in _LEFT_OUT]
_CHANGED = {AGREEMENT_CHANGE: AGREEMENT, LEAN_CHANGE: LEAN}


class Difference(NamedTuple):
    figure: Figure
    a: float | None
    b: float | None
    """Each run's own figure, on the items that are compared."""


def differences(study: Study, pair: Pair) -> Iterator[Difference]:
    """Each figure is taken on the items for which both runs have it."""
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
        earlier = _figures(study, restricted(before, items), analyses)
        for key, later in _figures(study, restricted(after, items), analyses).items():
            figure = replace(
                later,
                judge=one_or_pair(before.judge, after.judge),
                condition=one_or_pair(before.condition.name, after.condition.name),
                raters=raters.get((later.metric, later.pool, later.rule)),
                family=f"compared {key[1:]}",
            )
            yield _subtract(earlier[key], figure)


def _figures(study: Study, verdicts: Verdicts, analyses: tuple[Analysis, ...]) -> dict[tuple[object, ...], Figure]:
    outputs = (output for analysis in analyses for output in analysis.analyse(study.narrowed_to(verdicts)))
    return {
        (figure.metric, figure.pool, figure.rule, figure.subject): figure
        for figure in outputs
        if isinstance(figure, Figure) and figure.metric in METRICS and not figure.variant
    }


def _subtract(before: Figure, after: Figure) -> Difference:
    if isinstance(before.value, Statistic) and isinstance(after.value, Statistic):
        return Difference(replace(after, value=after.value - before.value), before.value.estimate, after.value.estimate)
    undefined = before.value if isinstance(before.value, Undefined) else after.value
    return Difference(replace(after, value=undefined), None, None)
