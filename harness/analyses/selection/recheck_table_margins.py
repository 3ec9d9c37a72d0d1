"""The margins after a re-check for the figures that follow from a table of labels × verdicts."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from harness.analyses.keys import WHOLE, Slice
from harness.analyses.rows import KEY, Margins, Row
from harness.analyses.selection.by_group import groups_of
from harness.analyses.selection.confusion_tables import figure_of_table, judge_tables, labels_to_try
from harness.analyses.selection.recheck_margins import margins_of
from harness.analyses.selection.selection import UncheckedStratum
from harness.analyses.slices.attributes import attributes
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Floats, Ints, one_hot, row_shares
from harness.verdicts.by_item import Verdicts

_MEAN_CREDIT, _LABEL_SHARE = "corrected_score", "label_share"
_SCORES = (_MEAN_CREDIT, "corrected_share", _LABEL_SHARE)
"""The figures that are a mean of the labels alone."""


class _TableFigure(NamedTuple):
    """A figure of one table of labels × verdicts, or its value on a second table minus that on the first."""

    of_table: Callable[[Floats], Floats]
    tables: list[Floats]
    calls: list[Floats]
    """For each table, items × verdicts."""
    labels: list[int]
    """The labels among which worst cases are sought."""

    def moves(self, items: Ints, changes: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            sides = [
                self.of_table(table + np.einsum("...il,iv->...ilv", changes, calls[items])) - self.of_table(table)
                for table, calls in zip(self.tables, self.calls, strict=True)
            ]
        return np.nan_to_num(sides[0] if len(sides) == 1 else sides[1] - sides[0])

    def worst_moves(self, stratum: UncheckedStratum, amount: float, ratings: Floats) -> Floats:
        """Items of one kind are changed at a time: those with the same ratings and the same verdicts."""
        items = np.flatnonzero(stratum.weight * ratings.any(axis=1) * np.hstack(self.calls).any(axis=1))
        cells = np.column_stack([values[items] for values in (ratings, *self.calls)])
        _, first, kind = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        changed = np.minimum(amount, np.bincount(kind.ravel(), stratum.weight[items]))
        labels = one_hot(np.array(self.labels), ratings.shape[1])
        moves = self.moves(items[first], changed[:, None] * (labels[:, None] - ratings[items[first]]))
        return np.array([moves.min(initial=0), moves.max(initial=0)])


def table_margins(study: Study, row: Row) -> Margins | None:
    """The row's margins, or None if its pool has no re-check or its figure does not follow from a table."""
    selection = study.selections[str(row.pool)]
    if not (selection.second_phase and row.interval) or row.variant == "judge_alone" or row.sides:
        return None
    if (inside := _items_of(study, row.slice)) is not None:
        return _of_a_slice(study, row, inside)
    margins = _of_all_items(study, row._replace(slice=WHOLE)[: len(KEY)])
    if margins and row.metric.name == _LABEL_SHARE and row.slice:
        # A slice of ratings has no items of its own. Its margin grows as a standard error does with fewer labels.
        fewer = max(selection.draws.rated.sum() / max(row.n, 1), 1)
        return margins._replace(errors=margins.errors * math.sqrt(fewer))
    return margins


@memoised
def _items_of(study: Study, part: Slice) -> Bools | None:
    """Which of the population's items are in a group or a slice of items. None for any other slice."""
    if len(part) != 1:
        return None
    ((column, value),) = part
    if (groups := groups_of(study)) and groups.column == column and value in groups.names:
        return np.asarray(groups.of_item == groups.names.index(str(value)))
    for attribute in attributes(study):
        if attribute.of_items and attribute.name == column and value in attribute.values:
            items = study.corpus.items["item"][attribute.codes == attribute.values.index(value)]
            return study.population.corpus.items["item"].isin(items).to_numpy()
    return None


def _of_a_slice(study: Study, row: Row, inside: Bools) -> Margins | None:
    """The margins of a figure within a slice, or of its gap from the other items. All the errors may lie in either."""
    if row.metric.name in _SCORES:
        return _of_calls(study, row, _mean_of(_credit(study, row)), [inside[:, None] * 1.0])
    judges, of_table = judge_tables(study, row), figure_of_table(study, row)
    if not (judges and of_table):
        return None
    sides = (~inside, inside) if row.metric.name == "recall_gap" and row.variant != "inside" else (inside,)
    return _of_calls(study, row, of_table, [one.calls * side[:, None] for one in judges for side in sides])


def _of_calls(study: Study, row: Row, of_table: Callable[[Floats], Floats], calls: list[Floats]) -> Margins:
    weighted = _ratings(study, row).T * study.selections[str(row.pool)].weight
    figure = _TableFigure(of_table, [weighted @ own for own in calls], calls, labels_to_try(study, row))
    return _margins(study, row, figure, figure)


@memoised
def _of_all_items(study: Study, key: tuple[Any, ...]) -> Margins | None:
    row = Row(*key)
    selection, ratings, labels = study.selections[str(row.pool)], _ratings(study, row), labels_to_try(study, row)
    judges, is_score = judge_tables(study, row), row.metric.name in _SCORES
    if is_score:
        table, calls = (selection.weight @ ratings)[:, None], np.ones((len(ratings), 1))
        figure = resampled = _TableFigure(_mean_of(_credit(study, row)), [table], [calls], labels)
        if judges and not row.variant:
            of_table = _mean_of(_credit(study, row), row_shares(judges[0].table.sum(axis=0)))
            resampled = _TableFigure(of_table, [judges[0].table], [judges[0].calls], labels)
    elif judges and (found := figure_of_table(study, row)):
        figure = resampled = _TableFigure(found, [one.table for one in judges], [one.calls for one in judges], labels)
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
    if (inside := _items_of(study, row.slice)) is not None:
        return _of_calls(study, row, of_table, list(calls * inside[:, None]))
    tables = [(ratings.T * selection.weight) @ own for own in calls]
    tables = [table * (selection.weight @ ratings).sum() / max(table.sum(), 1e-12) for table in tables]
    figure = _TableFigure(of_table, tables, list(calls), labels_to_try(study, row))
    return _margins(study, row, figure, figure)


def _ratings(study: Study, row: Row) -> Floats:
    return study.population.aggregated_labels(str(row.pool), row.rule or "per_rater", (str(row.pool),))


def _margins(study: Study, row: Row, figure: _TableFigure, resampled: _TableFigure | None) -> Margins:
    with np.errstate(divide="ignore", invalid="ignore"):
        as_it_is = float(figure.of_table(figure.tables[0]))
    return margins_of(study, str(row.pool), row.rule or "per_rater", figure, resampled)._replace(figure=as_it_is)


def _credit(study: Study, row: Row) -> Floats:
    """What each label adds to the row's score."""
    if row.metric.name == _MEAN_CREDIT and study.scale.credit is not None:
        return study.scale.credit
    return np.array([label == row.subject for label in study.scale.labels], dtype=float)


def _mean_of(credit: Floats, verdict_shares: Floats | float = 1) -> Callable[[Floats], Floats]:
    """The mean credit as a function of tables of labels × verdicts, in which each verdict keeps its share."""
    return lambda tables: (np.nan_to_num(credit @ tables / tables.sum(axis=-2)) * verdict_shares).sum(axis=-1)
