"""Which labels does a judge miss, and are its probabilities spread over them as a pool's ratings are?"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from harness.analyses.figure import Figure, Outputs, Table
from harness.analyses.keys import Metric, TableKind
from harness.analyses.selection.recheck_margins import recheck_margins
from harness.analyses.study import Study, worst_case
from harness.corpus.scale import failing_labels
from harness.memo import memoised
from harness.stats.arrays import Floats, one_hot
from harness.stats.statistic import Interval, Statistic
from harness.verdicts.by_item import Verdicts

RECALL = Metric("recall", "share", better="higher").means(
    "Of the items to which the pool gave this label, the share to which the judge gave it too. For the failure it is "
    "the true positive rate, and for the other of two labels the true negative rate. On a rating scale, the variant "
    "`cut` takes `primary.failure` with all worse ratings, and the next rating with all better ones."
)
PRECISION = Metric("precision", "share", better="higher").means(
    "Of the items to which the judge gave this label, the share to which the pool gave it too."
)
CONFUSION = TableKind("confusion", "Each pool's label against each verdict.")
_COLUMNS = ["judge", "condition", "pool", "rule", "pool_label", "verdict", "items", "share"]
JS_DISTANCE = Metric("js_distance", "share", better="lower").means(
    "The mean Jensen–Shannon distance between the judge's probabilities and the pool's label shares: 0 where they are "
    "the same, 1 where they do not overlap."
)


class LabelGroup(NamedTuple):
    """Labels whose recall counts as one: a single label, or all the ratings on one side of the failure's cut."""

    subject: str
    members: tuple[bool, ...]
    """For each label of the scale."""
    words: str


@memoised
def groups_to_catch(study: Study) -> tuple[LabelGroup, ...]:
    """Return the groups of labels whose recalls a grade checks, the failure first."""
    scale, failure = study.scale, study.settings.primary.failure
    if scale.graded and failure is not None and scale.credit is not None:
        failing = failing_labels(scale, failure)
        from_failure = np.abs(scale.credit - scale.credit[scale.labels.index(failure)])
        next_better = scale.labels[int(np.where(failing, np.inf, from_failure).argmin())]
        return tuple(
            LabelGroup(label, tuple(side.tolist()), f"“{label}” or {word}" if side.sum() > 1 else f"“{label}”")
            for label, side, word in ((failure, failing, "worse"), (next_better, ~failing, "better"))
        )
    checked = [label for label in scale.labels if label == failure or len(scale.labels) == 2]
    return tuple(
        LabelGroup(label, tuple(label == other for other in scale.labels), f"“{label}”")
        for label in sorted(checked, key=lambda label: label != failure)
    )


def group_recall(
    study: Study, verdicts: Verdicts, pool: str, rule: str, group: LabelGroup
) -> tuple[Statistic, Interval | None]:
    """Estimate the recall of a group of labels in single calls, and its worst-case bounds given the lost replies."""
    given = study.aggregated_labels(pool, rule) @ group.members
    recall = study.weighted.ratio(given * (verdicts.single_call @ group.members), given, verdicts.scored)
    return recall, worst_case(study, verdicts, np.outer(given, group.members), given)


def analyse(study: Study) -> Outputs:
    cells = []
    for verdicts in study.unprobed:
        for pool in study.corpus.pools:
            for rule in study.main_rules if study.scale.paired else study.rules:
                yield from _figures(study, verdicts, pool, rule)
                if study.scale.graded and rule in study.main_rules:
                    yield from _across_the_cut(study, verdicts, pool, rule)
                cells += _confusion(study, verdicts, pool, rule)
    if cells:
        yield Table(CONFUSION, pd.DataFrame(cells, columns=_COLUMNS))
    yield from _distances(study)


def _figures(study: Study, verdicts: Verdicts, pool: str, rule: str) -> Outputs:
    for index, label in enumerate(study.scale.labels):
        label_shares = study.aggregated_labels(pool, rule)[:, index]
        picked = (verdicts.label == index) & study.labelled(pool, rule)
        figure = partial(Figure, **verdicts.key, pool=pool, rule=rule, subject=label)
        recall, precision = (
            study.weighted.ratio(label_shares * picked, given, verdicts.scored) for given in (label_shares, picked)
        )
        worst = worst_case(
            study, verdicts, np.outer(label_shares, np.arange(len(study.scale.labels)) == index), label_shares
        )
        yield figure(RECALL, recall, worst=worst, if_undefined="the pool gave this label to no item with a verdict")
        yield figure(PRECISION, precision, if_undefined="the judge gave this label to no labelled item")


def _across_the_cut(study: Study, verdicts: Verdicts, pool: str, rule: str) -> Outputs:
    for group in groups_to_catch(study):
        figure = partial(Figure, **verdicts.key, pool=pool, rule=rule, subject=group.subject, variant="cut")
        recall, worst = group_recall(study, verdicts, pool, rule, group)
        picked = (verdicts.single_call @ group.members) * study.labelled(pool, rule)
        precision = study.weighted.ratio(
            picked * (study.aggregated_labels(pool, rule) @ group.members), picked, verdicts.scored
        )
        yield figure(RECALL, recall, worst=worst, if_undefined="no item with a verdict has such a rating")
        yield figure(PRECISION, precision, if_undefined="the judge gave no labelled item such a rating")


def _confusion(study: Study, verdicts: Verdicts, pool: str, rule: str) -> list[tuple[object, ...]]:
    """Return the cells of a confusion matrix.

    `items` counts the sample as drawn, in fractions under `per_rater`; `share` is weighted to the corpus.
    """
    labels, label_shares = study.scale.labels, study.aggregated_labels(pool, rule)
    picked = one_hot(verdicts.label, len(labels))
    items, weighted = label_shares.T @ picked, (label_shares.T * study.weighted.weights(verdicts.scored)) @ picked
    if not items.any():
        return []
    key, shares = (verdicts.judge, verdicts.condition.name, pool, rule), weighted / weighted.sum()
    return [(*key, labels[i], labels[j], items[i, j], shares[i, j]) for i, j in np.ndindex(items.shape)]


def _distances(study: Study) -> Outputs:
    for verdicts in study.unprobed:
        if verdicts.probabilities is None:
            continue
        codes = verdicts.probabilities.mean(axis=0) if study.scale.paired else verdicts.probabilities[0]
        scored = np.isfinite(codes).all(axis=1)
        judge = np.nan_to_num(codes) @ one_hot(study.scale.label_of_code, len(study.scale.labels))
        credit = np.column_stack([_distance(judge, label) for label in np.eye(len(study.scale.labels))])
        for pool in study.corpus.pools:
            distance = _distance(judge, study.aggregated_labels(pool, "per_rater"))
            labelled = study.labelled(pool, "per_rater")
            mean = study.weighted.mean(distance, scored, labelled)
            margins = recheck_margins(study, pool, "per_rater", credit, study.weighted.weights(scored) * labelled)
            yield Figure(JS_DISTANCE, mean, **verdicts.key, pool=pool, margins=margins)


def _distance(first: Floats, second: Floats) -> Floats:
    """Return the Jensen–Shannon distance between each pair of rows.

    SciPy's `jensenshannon` gives NaN where rounding makes the divergence of equal rows negative.
    """
    middle = (first + second) / 2
    divergence = (special.rel_entr(first, middle) + special.rel_entr(second, middle)).sum(axis=1) / (2 * np.log(2))
    distance: Floats = np.sqrt(divergence.clip(0, 1))
    return distance
