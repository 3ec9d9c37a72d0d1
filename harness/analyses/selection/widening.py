"""Intervals that allow for what the labels do not show: skipped items, errors among the items that weigh most, and
errors among the labels that a re-check left out."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np

from harness.analyses.claim_rules import p_from_interval
from harness.analyses.rows import Margins, Row
from harness.analyses.selection.confusion_tables import (
    ADJUSTED,
    JudgeTable,
    compared_judges,
    figure_of_table,
    judge_tables,
    labels_to_try,
    weighted_labels,
)
from harness.analyses.selection.recheck_table_margins import margins_of_change, table_margins
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import Floats, one_hot
from harness.stats.label_weights import unequal, weight_classes
from harness.stats.mean_estimate import Widening, stretched
from harness.stats.statistic import UNBOUNDED, Z_95, Interval
from harness.verdicts.by_item import Verdicts

_UNSEEN_ITEMS = 2.5
"""How many items with an error a sample could be expected to hold, and still show none (Jeffreys's upper bound)."""
_COVERS_SKIPS = "the interval covers skipped items"


def widened(study: Study, row: Row) -> Row:
    """The row with intervals that allow for what the labels do not show."""
    if row.pool not in study.selections or row.variant == "between_raters":
        return row
    row = row if row.slice else _allowing_for_unlabelled(study, row)
    return _after_recheck(study, row, row.margins or table_margins(study, row))


def widened_change(study: Study, row: Row, before: Verdicts, after: Verdicts) -> Row:
    """The difference of two runs' figures, with intervals that allow for the labels that were not re-checked."""
    return _after_recheck(study, row, row.margins or margins_of_change(study, row, before, after), is_change=True)


def _after_recheck(study: Study, row: Row, margins: Margins | None, is_change: bool = False) -> Row:
    if margins and row.interval:
        row = _stretched(study, row, margins.figure, margins.shifts, margins.errors, 0, is_change)
        row = _noting_skips(row) if margins.covers_skips else row
    return row._replace(margins=None) if row.margins else row


def _allowing_for_unlabelled(study: Study, row: Row) -> Row:
    """The row with intervals that allow for any labels of the skipped items, and for unseen kinds of heavy item.

    That is done for the figures on all items that follow from the table of labels against verdicts. A difference
    between two judges or prompts allows for the unseen items alone.
    """
    pool, compared = str(row.pool), compared_judges(row)
    skips = study.selections[pool].skips if len(compared) == 1 else 0
    if not (row.judge and row.interval and (skips or _unequal(study, pool))):
        return row
    if (figure := figure_of_table(study, row)) is None:
        return row
    if not (judges := judge_tables(study, row)):
        return row
    labels = labels_to_try(study, row)
    with np.errstate(divide="ignore", invalid="ignore"):
        as_it_is = float(figure(judges[0].table))
        shifts = np.nan_to_num(figure(_completions(judges[0], labels)) - as_it_is) if skips else np.zeros(1)
        errors = _moves_by_unseen_items(study, pool, row.rule, judges, labels, figure)
    row = _stretched(study, row, as_it_is, shifts, errors, skips)
    return _noting_skips(row) if skips else row


def _noting_skips(row: Row) -> Row:
    return row if _COVERS_SKIPS in row.note else row._replace(note="; ".join(filter(None, (row.note, _COVERS_SKIPS))))


def _stretched(
    study: Study, row: Row, as_it_is: float, shifts: Floats, errors: Floats, skips: int, is_change: bool = False
) -> Row:
    """The row with its intervals widened on each side.

    Each end moves by the worst of the `shifts`, and its margin grows by the worst of the `errors`, added as variances
    are. `as_it_is` is the figure of the unchanged table, from which both are measured.
    """
    if row.metric.name in ADJUSTED and min(as_it_is, row.estimate) > 0:
        shifts, errors = (one * max(row.estimate / as_it_is, 1) for one in (shifts, errors))
    below, above = (
        Widening(shift, (shift**2 / skips if skips else 0) + (error / Z_95) ** 2)
        for shift, error in ((max((sign * shifts).max(), 0), max((sign * errors).max(), 0)) for sign in (-1, 1))
    )
    least, most = UNBOUNDED if row.variant == "bradley_terry" else row.metric.span(study.scale)
    span = (least - most, most - least) if row.sides or is_change else (least, most)
    wider = partial(stretched, estimate=row.estimate, below=below, above=above, span=span)
    low, high = wider(Interval(row.low, row.high))
    rater_low, rater_high = wider(row.interval) if row.interval and row.covers_raters else (math.nan, math.nan)
    row = row._replace(low=low, high=high, rater_low=rater_low, rater_high=rater_high)
    if (row.margins or len(compared_judges(row)) > 1) and (p := p_from_interval(row.for_these_raters(), 0)) > row.p > 0:
        # The replicates know nothing of unseen items, so their p-value must not claim more than the interval does.
        row = row._replace(p=p, p_adjusted=min(row.p_adjusted * p / row.p, 1))
    return row


@memoised
def _unequal(study: Study, pool: str) -> bool:
    """Whether the pool's labelled items have clearly unequal weights."""
    selection = study.selections[pool]
    return study.scale.categorical and unequal(selection.first_weight[weighted_labels(selection)])


def _moves_by_unseen_items(
    study: Study,
    pool: str,
    rule: str,
    judges: list[JudgeTable],
    labels: list[int],
    figure: Callable[[Floats], Floats],
) -> Floats:
    """How far each unseen kind of item could move one judge's figure, or the second judge's minus the first's.

    A kind is a label with a verdict of each judge. Each class of weights is taken by itself, since a miss among the
    flagged items, which may all be labelled, says nothing of the misses among the others.
    """
    if not _unequal(study, pool):
        return np.zeros(1)
    selection, size = study.selections[pool], len(study.scale.labels)
    labelled = np.flatnonzero(weighted_labels(selection))
    ratings = study.population.aggregated_labels(pool, rule or "per_rater", (pool,))
    label, *verdicts = np.array(list(product(labels, repeat=1 + len(judges)))).T
    classes, unseen = weight_classes(selection.first_weight[labelled]), np.zeros(len(label))
    for number in range(classes.max() + 1):
        rows = labelled[classes == number]
        weight, seen, room = selection.first_weight[rows], ratings[rows][:, label] > 0, np.full(len(label), np.inf)
        for judge, verdict in zip(judges, verdicts, strict=True):
            seen &= judge.calls[rows][:, verdict] > 0
            room = np.minimum(room, (weight @ judge.calls[rows] + judge.unrepresented)[verdict])
        if selection.true_shares:
            room = (weight @ ratings[rows])[label]
        unseen = np.maximum(unseen, np.where(seen.any(axis=0), 0, np.minimum(_UNSEEN_ITEMS * weight.mean(), room)))
    moves = []
    for judge, verdict in zip(judges, verdicts, strict=True):
        added = np.einsum("k,kl,kv->klv", unseen, one_hot(label, size), one_hot(verdict, size))
        moves.append(np.nan_to_num(figure(judge.table + added) - figure(judge.table)))
    return moves[0] if len(moves) == 1 else moves[1] - moves[0]


def _cells(labels: list[int], size: int) -> Floats:
    """A table with a single 1 for each pair of these labels."""
    return np.array([np.outer(*one_hot(np.array(cell), size)) for cell in product(labels, repeat=2)])


def _completions(judge: JudgeTable, labels: list[int]) -> Floats:
    """The table with the skipped items labelled in each extreme way: as the judge has them, as far from that as can
    be, or all with one label, with or without those to which the judge gave that label."""
    size = len(judge.table)
    verdict = np.arange(size)
    farthest = np.where(verdict < size / 2, size - 1, 0)
    ways = [verdict, farthest]
    for label in labels:
        ways += [np.full(size, label), np.where(verdict == label, farthest, label)]
    known = judge.table + np.array([one_hot(way, size).T * judge.skipped for way in ways])
    completed: Floats = (known[:, None] + judge.unknown * _cells(labels, size)).reshape(-1, size, size)
    return completed
