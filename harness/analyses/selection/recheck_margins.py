"""How far a figure could be from the one that a re-check of every label would give.

Three things are unknown. Thirty agreements often show no error, though the others hold some. The errors that were found
might have been more or fewer. And a row that was skipped could have had any label.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from harness.analyses.keys import WHOLE
from harness.analyses.rows import KEY, Row
from harness.analyses.selection.confusion_tables import figure_of_table, judge_tables, labels_to_try
from harness.analyses.selection.selection import FoundErrors, UncheckedStratum
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import MISSING, Floats, Ints, one_hot, row_shares
from harness.stats.statistic import Z_95
from harness.verdicts.by_item import Verdicts

_MEAN_CREDIT = "corrected_score"
_SCORES = (_MEAN_CREDIT, "corrected_share", "label_share")
"""The figures that are a mean of the labels alone."""
_SMALL = 1e-4
"""The part of an item's weight by which a table is changed to find a figure's slope."""


class Margins(NamedTuple):
    """What a re-check leaves unknown of a figure. Each array has the move down and the move up."""

    figure: float
    """The figure as computed from the table of labels × verdicts."""
    skipped: Floats
    """The worst cases for the skipped rows."""
    errors: Floats
    """The 95% margins that the row's own interval lacks."""


class _TableFigure(NamedTuple):
    """A figure of one judge's table of labels × verdicts, or the difference of two judges' figures."""

    of_table: Callable[[Floats], Floats]
    tables: list[Floats]
    calls: list[Floats]
    """For each table, items × verdicts."""

    def moves(self, items: Ints, changes: Floats) -> Floats:
        """How far the figure moves if a change, of ... × items × labels, is made to one of the items alone."""
        with np.errstate(divide="ignore", invalid="ignore"):
            sides = [
                self.of_table(table + np.einsum("...il,iv->...ilv", changes, calls[items])) - self.of_table(table)
                for table, calls in zip(self.tables, self.calls, strict=True)
            ]
        return np.nan_to_num(sides[0] if len(sides) == 1 else sides[1] - sides[0])


def margins_after_recheck(study: Study, row: Row) -> Margins | None:
    """The row's margins, or None if its pool has no re-check or its figure does not follow from a table.

    A slice shares the margins of its figure on all items.
    """
    selection, is_score = study.selections[str(row.pool)], row.metric.name in _SCORES
    if not (selection.second_phase and row.interval) or row.variant == "judge_alone" or (row.sides and not is_score):
        return None
    subject = "" if row.metric.name == _MEAN_CREDIT else row.subject
    if (margins := _of_all_items(study, row._replace(slice=WHOLE, subject=subject)[: len(KEY)])) is None:
        return None
    figure, skipped, errors = margins
    if row.sides or (study.scale.paired and row.metric.name == _MEAN_CREDIT):
        # The errors may lie on either side of a difference, and a model stands on either side of its pairs.
        skipped, errors = (np.abs(one).max() * np.array([-1, 1]) for one in (skipped, errors))
    if is_score and (row.slice or row.subject != subject):
        # Shared errors may gather in one model or group. Their margin grows as a standard error does with fewer labels.
        fewer = max(selection.draws.rated.sum() / max(row.n, 1), 1)
        errors = errors * math.sqrt(2 * fewer if row.sides else fewer)
    return Margins(figure, skipped, errors)


@memoised
def _of_all_items(study: Study, key: tuple[Any, ...]) -> Margins | None:
    row = Row(*key)
    selection, ratings = study.selections[str(row.pool)], _ratings(study, row)
    judges, is_score = judge_tables(study, row), row.metric.name in _SCORES
    if is_score:
        table, calls = (selection.weight @ ratings)[:, None], np.ones((len(ratings), 1))
        figure = resampled = _TableFigure(_mean_of(_credit(study, row)), [table], [calls])
        if judges and not row.variant:
            of_table = _mean_of(_credit(study, row), row_shares(judges[0].table.sum(axis=0)))
            resampled = _TableFigure(of_table, [judges[0].table], [judges[0].calls])
    elif judges and (found := figure_of_table(study, row)):
        figure = resampled = _TableFigure(found, [one.table for one in judges], [one.calls for one in judges])
    else:
        return None
    # The interval of a score from items that were picked by their label rests on the true shares, and not on the items.
    return _margins(study, row, figure, None if is_score and selection.true_shares else resampled)


def margins_of_change(study: Study, row: Row, before: Verdicts, after: Verdicts) -> Margins | None:
    """The margins of a row that is the difference of two runs' figures. The verdicts follow `study.corpus`."""
    selection = study.selections.get(str(row.pool))
    if not (selection and selection.second_phase and row.interval):
        return None
    if (of_table := figure_of_table(study, row._replace(judge="", condition=""))) is None:
        return None
    ratings, whole = _ratings(study, row), study.population.corpus
    calls = np.zeros((2, *ratings.shape))
    for own, verdicts in zip(calls, (before, after), strict=True):
        label = np.where(before.scored & after.scored, verdicts.label, MISSING)
        own[whole.positions(study.corpus.items["item"])] = one_hot(label, ratings.shape[1])
    tables = [(ratings.T * selection.weight) @ own for own in calls]
    tables = [table * (selection.weight @ ratings).sum() / max(table.sum(), 1e-12) for table in tables]
    figure = _TableFigure(of_table, tables, list(calls))
    return _margins(study, row, figure, figure)


def _ratings(study: Study, row: Row) -> Floats:
    return study.population.aggregated_labels(str(row.pool), row.rule or "per_rater", (str(row.pool),))


def _margins(study: Study, row: Row, figure: _TableFigure, resampled: _TableFigure | None) -> Margins:
    selection, ratings = study.selections[str(row.pool)], _ratings(study, row)
    assert selection.second_phase
    labels = one_hot(np.array(labels_to_try(study, row)), ratings.shape[1])
    skipped, unseen = np.zeros(2), np.zeros(2)
    for stratum in selection.second_phase.strata:
        skipped += _worst_moves(figure, stratum, stratum.skipped, ratings, labels)
        unseen = np.maximum(unseen, np.abs(_worst_moves(figure, stratum, stratum.unseen, ratings, labels)))
    variance = _missing_variance(figure, resampled, selection.second_phase.found, ratings.shape[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        as_it_is = float(figure.of_table(figure.tables[0]))
    return Margins(as_it_is, skipped, np.hypot(unseen, Z_95 * math.sqrt(variance)) * [-1, 1])


def _worst_moves(
    figure: _TableFigure, stratum: UncheckedStratum, amount: float, ratings: Floats, labels: Floats
) -> Floats:
    """The furthest down and up that the figure moves if this `amount` of the stratum gets one of the `labels`.

    Items of one kind are changed at a time: those with the same ratings and the same verdicts.
    """
    if not amount:
        return np.zeros(2)
    items = np.flatnonzero(stratum.weight * ratings.any(axis=1))
    cells = np.column_stack([values[items] for values in (ratings, *figure.calls)])
    _, first, kind = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    changed = np.minimum(amount, np.bincount(kind.ravel(), stratum.weight[items]))
    moves = figure.moves(items[first], changed[:, None] * (labels[:, None] - ratings[items[first]]))
    return np.array([moves.min(initial=0), moves.max(initial=0)])


def _missing_variance(figure: _TableFigure, resampled: _TableFigure | None, found: FoundErrors, labels: int) -> float:
    """The part of the second phase's variance that a figure's own interval leaves out.

    That interval takes a corrected item for a heavy one that might not have been drawn. But its weight would then have
    stayed with the first label, which can move the figure much further. `resampled` is the figure as that interval
    treats it.
    """
    first, settled = (_SMALL * found.weight[:, None] * one_hot(codes, labels) for codes in (found.first, found.settled))
    slope = figure.moves(found.item, settled - first) / _SMALL
    if resampled is None:
        return float(found.stands_for**2 @ slope**2)
    allowed = resampled.moves(found.item, settled) / _SMALL
    return max(float((found.stands_for * (found.stands_for - 1)) @ (slope**2 - allowed**2)), 0)


def _credit(study: Study, row: Row) -> Floats:
    """What each label adds to the row's score."""
    if row.metric.name == _MEAN_CREDIT and study.scale.credit is not None:
        return study.scale.credit
    return np.array([label == row.subject for label in study.scale.labels], dtype=float)


def _mean_of(credit: Floats, verdict_shares: Floats | float = 1) -> Callable[[Floats], Floats]:
    """The mean credit as a function of tables of labels × verdicts, in which each verdict keeps its share."""
    return lambda tables: (np.nan_to_num(credit @ tables / tables.sum(axis=-2)) * verdict_shares).sum(axis=-1)
