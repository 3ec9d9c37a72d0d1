"""A row's figure as a function of its table of labels × verdicts, to show how far other labels would move it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from harness.analyses.agreement.labels import groups_to_catch
from harness.analyses.keys import Pair
from harness.analyses.rows import Row
from harness.analyses.selection.judged import judges_of_all_items
from harness.analyses.selection.selection import Selection
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import Bools, Floats, one_hot, row_shares
from harness.stats.rankings import spearman
from harness.stats.statistic import Z_95

_ALL_LABELS_UP_TO = 5
ADJUSTED = ("adjusted_skill", "relative_recall")
"""The metrics that are divided by the raters' agreement with each other, which magnifies any change in the table."""
_OF_GROUPS = ("relative_recall", "recall_change", "recall_gap")
"""The recalls that count single calls and, on a rating scale, are of all the ratings on one side of the cut."""
_DIFFERENCES = {
    "recall_change": "recall",
    "kappa_change": "judge_kappa",
    "correlation_change": "correlation",
    "agreement_change": "agreement",
}
"""The metrics that compare two judges or prompts, each with the figure of which it is a difference."""


class JudgeTable(NamedTuple):
    """One judge against one pool. Totals are in the items' weights."""

    calls: Floats
    """Items × labels: the share of the judge's calls that gave each label."""
    table: Floats
    """Labels × verdicts."""
    skipped: Floats
    """By verdict."""
    unknown: float
    """The skipped items whose verdict is not known."""
    unrepresented: Floats
    """By verdict: how much more of it there is among all items than the weighted labels, or chance, account for."""


def compared_judges(row: Row) -> list[tuple[str, str]]:
    """The judge and the condition of a figure, or of both sides of a difference."""
    if not (isinstance(row.judge, Pair) or isinstance(row.condition, Pair)):
        return [(row.judge, row.condition)]
    judges, conditions = (name if isinstance(name, Pair) else (name, name) for name in (row.judge, row.condition))
    return list(zip(judges, conditions, strict=True))


def weighted_labels(selection: Selection) -> Bools:
    return np.asarray(selection.draws.rated & (selection.weight > 0))


def judge_tables(study: Study, row: Row) -> list[JudgeTable]:
    """The table of the row's judge, or of both sides of its difference. There is none if the run lacks one."""
    single_call = row.variant in ("single_call", "expected") or row.metric.name in ("adjusted_skill", *_OF_GROUPS)
    compared = compared_judges(row)
    judges = [table for key in compared if (table := _judge_table(study, *key, str(row.pool), row.rule, single_call))]
    return judges if len(judges) == len(compared) else []


@memoised
def _judge_table(
    study: Study, judge: str, condition: str, pool: str, rule: str, single_call: bool
) -> JudgeTable | None:
    """The judge's weighted confusion table against the pool, or None for verdicts that the run does not have."""
    selection, whole = study.selections[pool], study.population
    verdicts = next((one for one in whole.verdicts if one.key == {"judge": judge, "condition": condition}), None)
    if verdicts is None:
        return None
    calls = verdicts.single_call if single_call else one_hot(verdicts.label, len(study.scale.labels))
    calls = calls * verdicts.scored[:, None]
    table = (whole.aggregated_labels(pool, rule or "per_rater", (pool,)).T * selection.weight) @ calls
    # A judge that saw part of the rated items stands for them all.
    table *= selection.weight[weighted_labels(selection)].sum() / max(table.sum(), 1e-12)
    skipped = selection.weight * selection.draws.skipped
    unknown = float(skipped[~verdicts.scored].sum() + selection.unlisted_weight)
    unrepresented = np.zeros(len(table))
    judged = None if selection.draws.drawn.all() else judges_of_all_items(whole).get(verdicts)
    if judged is not None and not judged.too_few:
        of_all_items = row_shares(judged.stands_for @ calls[judged.rows]) * table.sum()
        of_drawn = row_shares(selection.weight @ calls) * table.sum()
        sampling_error = np.sqrt(selection.weight**2 @ calls)
        unrepresented = np.maximum(of_all_items - of_drawn - Z_95 * sampling_error, 0)
    return JudgeTable(calls, table, skipped @ calls, unknown, unrepresented)


def labels_to_try(study: Study, row: Row) -> list[int]:
    """The labels among which worst cases are sought. On a long scale, its ends and the row's own label suffice."""
    labels = study.scale.labels
    if len(labels) <= _ALL_LABELS_UP_TO:
        return list(range(len(labels)))
    return [0, len(labels) - 1, *(index for index, label in enumerate(labels) if label == row.subject)]


def figure_of_table(study: Study, row: Row) -> Callable[[Floats], Floats] | None:
    """The row's figure as a function of tables of labels × verdicts, where it is one."""
    scale, name = study.scale, row.metric.name
    if len(compared_judges(row)) > 1:
        name = _DIFFERENCES.get(name, "")
    own = np.array([label == row.subject for label in scale.labels], dtype=float)
    if row.variant == "cut" or (scale.graded and (row.metric.name in _OF_GROUPS or row.variant == "expected")):
        sides = {group.subject: group.members for group in groups_to_catch(study)}
        own = np.array(sides.get(str(row.subject), own), dtype=float)
    if name == "adjusted_skill":
        name = "correlation" if scale.graded else "judge_kappa"
    place = np.arange(len(own))

    def ratio(above: Floats, below: Floats | float = 1) -> Callable[[Floats], Floats]:
        return lambda tables: (tables * above).sum(axis=(-2, -1)) / (tables * below).sum(axis=(-2, -1))

    if name == "recall_gap" and row.variant == "omission":
        return ratio(np.outer(own, 1 - own), 1 - own)
    if name in ("recall", "relative_recall", "recall_gap"):
        return ratio(np.outer(own, own), own[:, None])
    if name == "precision":
        return ratio(np.outer(own, own), own)
    if name == "agreement":
        return ratio(np.eye(len(own)))
    if name == "label_offset" or (name == "offset" and scale.credit is not None):
        earns = own if name == "label_offset" or scale.credit is None else scale.credit
        return ratio(earns - earns[:, None])
    if name == "judge_kappa":
        distance = np.subtract.outer(place, place) ** 2.0 if scale.kind == "ordinal" else 1 - np.eye(len(own))
        return partial(_kappa, distance)
    return spearman if name == "correlation" else None


def _kappa(distance: Floats, tables: Floats) -> Floats:
    by_chance = tables.sum(axis=-1, keepdims=True) * tables.sum(axis=-2, keepdims=True)
    expected = (by_chance * distance).sum(axis=(-2, -1)) / tables.sum(axis=(-2, -1))
    kappa: Floats = 1 - (tables * distance).sum(axis=(-2, -1)) / expected
    return kappa
