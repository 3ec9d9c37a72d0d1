"""Intervals that allow for what the labels do not show: skipped items, errors among the items that weigh most, and
errors among the labels that a re-check left out."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from harness.analyses.agreement.labels import groups_to_catch
from harness.analyses.claim_rules import p_from_interval
from harness.analyses.keys import WHOLE, Pair
from harness.analyses.rows import KEY, Row
from harness.analyses.selection.judged import judges_of_all_items
from harness.analyses.selection.selection import Selection
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import Bools, Floats, one_hot, row_shares
from harness.stats.correction import Widening, stretched, unequal, weight_classes
from harness.stats.rankings import spearman
from harness.stats.statistic import Z_95, Interval

_ALL_LABELS_UP_TO = 5
_UNSEEN_ITEMS = 2.5
"""How many items with an error a sample could be expected to hold, and still show none (Jeffreys's upper bound)."""
_ADJUSTED = ("adjusted_skill", "relative_recall")
"""These are divided by a figure of the raters, and so move further."""
_DIFFERENCES = {
    "recall_change": "recall",
    "kappa_change": "judge_kappa",
    "correlation_change": "correlation",
    "agreement_change": "agreement",
}
"""The metrics that compare two judges or prompts, each with the figure of which it is a difference."""
_MEAN_CREDITS = ("corrected_score",)
_LABEL_SHARES = ("corrected_share", "label_share")
_COVERS_SKIPS = "the interval covers skipped items"


class _JudgeTable(NamedTuple):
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


def widened(study: Study, row: Row) -> Row:
    """The row with intervals that allow for what the labels do not show."""
    if row.pool not in study.selections or row.variant == "between_raters":
        return row
    row = row if row.slice else _allowing_for_unlabelled(study, row)
    return _allowing_for_unchecked(study, row) if study.selections[str(row.pool)].second_phase else row


def _allowing_for_unlabelled(study: Study, row: Row) -> Row:
    """The row with intervals that allow for any labels of the skipped items, and for unseen kinds of heavy item.

    That is done for the figures on all items that follow from the table of labels against verdicts. A difference
    between two judges or prompts allows for the unseen items alone.
    """
    pool, compared = str(row.pool), _compared(row)
    skips = study.selections[pool].skips if len(compared) == 1 else 0
    if not (row.judge and row.interval and (skips or _unequal(study, pool))):
        return row
    if (figure := _of_table(study, row)) is None:
        return row
    if not (judges := _judge_tables(study, row)):
        return row
    labels = _labels_to_try(study, row)
    with np.errstate(divide="ignore", invalid="ignore"):
        as_it_is = float(figure(judges[0].table))
        shifts = np.nan_to_num(figure(_completions(judges[0], labels)) - as_it_is) if skips else np.zeros(1)
        errors = _moves_by_unseen_items(study, pool, row.rule, judges, labels, figure)
    return _stretched(study, row, as_it_is, shifts, errors, skips)


def _allowing_for_unchecked(study: Study, row: Row) -> Row:
    """The row with intervals that allow for errors among the labels that a re-check left out or skipped.

    Thirty agreements often show no error, though the others hold some. So in each stratum, as many labels as could be
    wrong are changed in the way that moves the figure most. A slice shares the moves of its figure on all items.
    """
    is_score = row.metric.name in (*_MEAN_CREDITS, *_LABEL_SHARES)
    if not row.interval or row.variant == "judge_alone" or (row.sides and not is_score):
        return row
    subject = "" if row.metric.name in _MEAN_CREDITS else row.subject
    key = row._replace(slice=WHOLE, subject=subject)[: len(KEY)]
    if (moves := _moves_by_unchecked_labels(study, key)) is None:
        return row
    as_it_is, shifts, errors = moves
    if row.sides or (study.scale.paired and row.metric.name in _MEAN_CREDITS):
        # The errors may lie on either side of a difference, and a model stands on either side of its pairs.
        shifts, errors = (np.append(one, -one) for one in (shifts, errors))
    if is_score and (row.slice or row.subject != subject):
        # Shared errors may gather in one model or group. Their margin grows as a standard error does with fewer labels.
        fewer = max(study.selections[str(row.pool)].draws.rated.sum() / max(row.n, 1), 1)
        errors = errors * math.sqrt(2 * fewer if row.sides else fewer)
    return _stretched(study, row, as_it_is, shifts, errors, skips=0)


def _stretched(study: Study, row: Row, as_it_is: float, shifts: Floats, errors: Floats, skips: int) -> Row:
    """The row with intervals that reach the worst of the `shifts` on each side, and take the worst of the `errors` as a
    further margin. `as_it_is` is the figure of the table from which they were worked out."""
    if row.metric.name in _ADJUSTED and min(as_it_is, row.estimate) > 0:
        shifts, errors = (one * max(row.estimate / as_it_is, 1) for one in (shifts, errors))
    below, above = (
        Widening(shift, (shift**2 / skips if skips else 0) + (error / Z_95) ** 2)
        for shift, error in ((max((sign * shifts).max(), 0), max((sign * errors).max(), 0)) for sign in (-1, 1))
    )
    wider = partial(stretched, estimate=row.estimate, below=below, above=above, span=row.metric.span(study.scale))
    low, high = wider(Interval(row.low, row.high))
    rater_low, rater_high = wider(row.interval) if row.interval and row.covers_raters else (math.nan, math.nan)
    covers_skips = (skips or shifts.any()) and _COVERS_SKIPS not in row.note
    note = "; ".join(filter(None, (row.note, _COVERS_SKIPS))) if covers_skips else row.note
    row = row._replace(low=low, high=high, rater_low=rater_low, rater_high=rater_high, note=note)
    if len(_compared(row)) > 1 and (p := p_from_interval(row.for_these_raters(), 0)) > row.p > 0:
        # The replicates know nothing of unseen items, so their p-value must not claim more than the interval does.
        row = row._replace(p=p, p_adjusted=min(row.p_adjusted * p / row.p, 1))
    return row


def _compared(row: Row) -> list[tuple[str, str]]:
    """The judge and the condition of a figure, or of both sides of a difference."""
    if not (isinstance(row.judge, Pair) or isinstance(row.condition, Pair)):
        return [(row.judge, row.condition)]
    judges, conditions = (name if isinstance(name, Pair) else (name, name) for name in (row.judge, row.condition))
    return list(zip(judges, conditions, strict=True))


def _labelled(selection: Selection) -> Bools:
    return np.asarray(selection.draws.rated & (selection.weight > 0))


@memoised
def _unequal(study: Study, pool: str) -> bool:
    """Whether the pool's labelled items have clearly unequal weights."""
    selection = study.selections[pool]
    return study.scale.categorical and unequal(selection.first_weight[_labelled(selection)])


def _judge_tables(study: Study, row: Row) -> list[_JudgeTable]:
    """The table of the row's judge, or of both sides of its difference. There is none if the run lacks one."""
    single_call = row.variant in ("single_call", "expected") or row.metric.name in (*_ADJUSTED, "recall_change")
    compared = _compared(row)
    judges = [table for key in compared if (table := _judge_table(study, *key, str(row.pool), row.rule, single_call))]
    return judges if len(judges) == len(compared) else []


@memoised
def _judge_table(
    study: Study, judge: str, condition: str, pool: str, rule: str, single_call: bool
) -> _JudgeTable | None:
    """The judge's weighted confusion table against the pool, or None for verdicts that the run does not have."""
    selection, whole = study.selections[pool], study.population
    verdicts = next((one for one in whole.verdicts if one.key == {"judge": judge, "condition": condition}), None)
    if verdicts is None:
        return None
    calls = verdicts.single_call if single_call else one_hot(verdicts.label, len(study.scale.labels))
    calls = calls * verdicts.scored[:, None]
    table = (whole.aggregated_labels(pool, rule or "per_rater", (pool,)).T * selection.weight) @ calls
    # A judge that saw part of the rated items stands for them all.
    table *= selection.weight[_labelled(selection)].sum() / max(table.sum(), 1e-12)
    skipped = selection.weight * selection.draws.skipped
    unknown = float(skipped[~verdicts.scored].sum() + selection.unlisted_weight)
    unrepresented = np.zeros(len(table))
    judged = None if selection.draws.drawn.all() else judges_of_all_items(whole).get(verdicts)
    if judged is not None and not judged.too_few:
        of_all_items = row_shares(judged.stands_for @ calls[judged.rows]) * table.sum()
        of_drawn = row_shares(selection.weight @ calls) * table.sum()
        sampling_error = np.sqrt(selection.weight**2 @ calls)
        unrepresented = np.maximum(of_all_items - of_drawn - Z_95 * sampling_error, 0)
    return _JudgeTable(calls, table, skipped @ calls, unknown, unrepresented)


def _moves_by_unseen_items(
    study: Study,
    pool: str,
    rule: str,
    judges: list[_JudgeTable],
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
    labelled = np.flatnonzero(_labelled(selection))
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


@memoised
def _moves_by_unchecked_labels(study: Study, key: tuple[Any, ...]) -> tuple[float, Floats, Floats] | None:
    """A figure, how far down and up a re-check's skipped rows could move it, and how far its unseen errors could.

    Labels of one kind are changed at a time: those with the same label and the same verdicts.
    """
    row, whole = Row(*key), study.population
    selection = study.selections[str(row.pool)]
    ratings = whole.aggregated_labels(str(row.pool), row.rule or "per_rater", (str(row.pool),))
    calls: list[Floats]
    tables: list[Floats]
    if of_labels := _of_labels(study, row):
        figure, calls, tables = of_labels, [np.ones((len(ratings), 1))], [(selection.weight @ ratings)[:, None]]
    elif (of_table := _of_table(study, row)) and (judges := _judge_tables(study, row)):
        figure, calls, tables = of_table, [one.calls for one in judges], [one.table for one in judges]
    else:
        return None
    assert selection.second_phase
    to_label = one_hot(np.array(_labels_to_try(study, row)), ratings.shape[1])
    shifts, errors = np.zeros(2), [0.0]
    for stratum in selection.second_phase.strata:
        items = np.flatnonzero(stratum.weight * ratings.any(axis=1))
        cells = np.column_stack([values[items] for values in (ratings, *calls)])
        _, first, kind = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        room, example = np.bincount(kind.ravel(), stratum.weight[items]), items[first]
        change = to_label[:, None] - ratings[example]
        # The interval of a set that was picked by the label comes from its true shares, and not from the items.
        seen = stratum.seen if selection.true_shares and of_labels else 0
        moves = []
        for amount in (np.minimum(stratum.skipped, room), np.minimum(math.hypot(stratum.unseen, seen), room)):
            with np.errstate(divide="ignore", invalid="ignore"):
                sides = [
                    figure(table + np.einsum("k,tkl,kv->tklv", amount, change, own[example])) - figure(table)
                    for table, own in zip(tables, calls, strict=True)
                ]
            moves.append(np.append(np.nan_to_num(sides[0] if len(sides) == 1 else sides[1] - sides[0]), 0))
        shifts += moves[0].min(), moves[0].max()
        errors += [moves[1].min(), moves[1].max(), *(-moves[1] * seen / max(stratum.unseen, seen) if seen else ())]
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(figure(tables[0])), shifts, np.array(errors)


def _of_labels(study: Study, row: Row) -> Callable[[Floats], Floats] | None:
    """The row's figure as a function of tables of labels × verdicts, where it is a mean of the labels alone."""
    if row.metric.name in _LABEL_SHARES:
        credit = np.array([label == row.subject for label in study.scale.labels], dtype=float)
    elif row.metric.name in _MEAN_CREDITS and study.scale.credit is not None:
        credit = study.scale.credit
    else:
        return None
    return lambda tables: tables.sum(axis=-1) @ credit / tables.sum(axis=(-2, -1))


def _labels_to_try(study: Study, row: Row) -> list[int]:
    """The labels among which worst cases are sought. On a long scale, its ends and the row's own label suffice."""
    labels = study.scale.labels
    if len(labels) <= _ALL_LABELS_UP_TO:
        return list(range(len(labels)))
    return [0, len(labels) - 1, *(index for index, label in enumerate(labels) if label == row.subject)]


def _cells(labels: list[int], size: int) -> Floats:
    """A table with a single 1 for each pair of these labels."""
    return np.array([np.outer(*one_hot(np.array(cell), size)) for cell in product(labels, repeat=2)])


def _completions(judge: _JudgeTable, labels: list[int]) -> Floats:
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


def _of_table(study: Study, row: Row) -> Callable[[Floats], Floats] | None:
    """The row's figure as a function of tables of labels × verdicts, where it is one."""
    scale, name = study.scale, row.metric.name
    if len(_compared(row)) > 1:
        name = _DIFFERENCES.get(name, "")
    own = np.array([label == row.subject for label in scale.labels], dtype=float)
    if row.variant == "cut" or (
        scale.graded and (row.metric.name in ("relative_recall", "recall_change") or row.variant == "expected")
    ):
        sides = {group.subject: group.members for group in groups_to_catch(study)}
        own = np.array(sides.get(str(row.subject), own), dtype=float)
    if name == "adjusted_skill":
        name = "correlation" if scale.graded else "judge_kappa"
    place = np.arange(len(own))

    def ratio(above: Floats, below: Floats | float = 1) -> Callable[[Floats], Floats]:
        return lambda tables: (tables * above).sum(axis=(-2, -1)) / (tables * below).sum(axis=(-2, -1))

    if name in ("recall", "relative_recall"):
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
