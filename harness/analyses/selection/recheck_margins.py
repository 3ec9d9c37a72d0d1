"""How far a figure could be from the one that a re-check of every label would give.

Four things are unknown. Thirty agreements often show no error, though the others hold some. The errors that were found
might have been more or fewer. Another rater of the same item may share such an error. And a row that was skipped could
have had any label.

All that is needed of a figure is how it moves when labels change. `recheck_table_margins.py` finds that for the figures
of a table of labels × verdicts. The analysis of any other figure gives its influence function to `recheck_margins`.
"""

from collections import defaultdict
from typing import NamedTuple, Protocol

import numpy as np

from harness.analyses.rows import Margins
from harness.analyses.selection.selection import FoundErrors, UncheckedStratum
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import Floats, Ints, Numbers, one_hot
from harness.stats.statistic import Z_95

_SMALL = 1e-4
"""The part of an item's weight by which its label is changed to find a figure's slope."""


class Sensitivity(Protocol):
    """How a figure depends on the labels. Items are those of `study.population`, and amounts are in their weights."""

    def moves(self, items: Ints, changes: Floats) -> Floats:
        """How far the figure moves if a change, of ... × items × labels, is made to one of the items alone."""

    def worst_moves(self, stratum: UncheckedStratum, amount: float, ratings: Floats) -> Floats:
        """The furthest down and up that the figure moves if this `amount` of the stratum gets another label."""


class _LinearFigure(NamedTuple):
    slopes: Floats
    """Items × labels: how far the figure moves for each unit of weight that is added there."""

    def moves(self, items: Ints, changes: Floats) -> Floats:
        moves: Floats = (changes * self.slopes[items]).sum(axis=-1)
        return moves

    def worst_moves(self, stratum: UncheckedStratum, amount: float, ratings: Floats) -> Floats:
        """The items that move it most are changed first."""
        items = np.flatnonzero(stratum.weight)
        items = items[ratings[items].any(axis=1)]
        slopes, weight = self.slopes[items], stratum.weight[items]
        changes = slopes - (slopes * ratings[items]).sum(axis=1, keepdims=True)

        def furthest(gains: Floats) -> float:
            order = np.argsort(-gains)
            return float(gains[order] @ np.diff(np.minimum(weight[order].cumsum(), amount), prepend=0))

        return np.array([-furthest(-changes.min(axis=1)), furthest(changes.max(axis=1))])


def recheck_margins(study: Study, pool: str, rule: str, credit: Floats, weights: Floats) -> Margins | None:
    """The margins of a figure that moves as the weighted mean of what the pool's label earns, or None with no re-check.

    `credit` is items × labels, and `weights` are the items' weights in the figure.
    """
    selection = study.selections[pool]
    if not (selection.second_phase and weights.any()):
        return None
    shares, places = weights / weights.sum(), _places(study)
    centre = (shares @ (study.aggregated_labels(pool, rule, (pool,)) * credit)).sum()
    own = selection.weight[places]
    slopes = np.zeros((len(selection.weight), credit.shape[1]))
    slopes[places] = (credit - centre) * (shares / np.where(own > 0, own, np.inf))[:, None]
    figure = _LinearFigure(slopes)
    return margins_of(study, pool, rule, figure, figure)


def rate_credit(given: Floats, weights: Floats, members: Floats, values: Numbers) -> Floats:
    """The influence function, as items × labels, of the mean of `values` over the items whose label is a member.

    `given` is items × labels, and `members` has a 1 for each label that counts.
    """
    own = weights * (given @ members)
    if not own.any():
        return np.zeros(given.shape)
    return np.outer(values - np.average(values, weights=own), members) * float(weights.sum() / own.sum())


@memoised
def _places(study: Study) -> Ints:
    return study.population.corpus.positions(study.corpus.items["item"])


def margins_of(study: Study, pool: str, rule: str, figure: Sensitivity, resampled: Sensitivity | None) -> Margins:
    """The margins of a figure against a re-checked pool. `resampled` is the figure as its own interval treats it."""
    second_phase, ratings = study.selections[pool].second_phase, study.population.aggregated_labels(pool, rule, (pool,))
    assert second_phase
    skipped, unseen = np.zeros(2), defaultdict[int, Floats](lambda: np.zeros(2))
    for stratum in second_phase.strata:
        if stratum.skipped:
            skipped += figure.worst_moves(stratum, stratum.skipped, ratings)
        if stratum.unseen:
            moves = np.abs(figure.worst_moves(stratum, stratum.unseen, ratings))
            unseen[stratum.sheet] = np.maximum(unseen[stratum.sheet], moves)
    variance = _missing_variance(figure, resampled, second_phase.found, ratings.shape[1])
    # Each rater's sheet is a sample of its own, so their margins add as variances do.
    errors = np.sqrt(Z_95**2 * variance + sum(moves**2 for moves in unseen.values())) * np.array([-1, 1])
    outvoted = 0 if rule == "per_rater" else _outvoted_moves(figure, second_phase.found, ratings.shape[1])
    return Margins(skipped + outvoted, errors, bool(skipped.any()))


def _outvoted_moves(figure: Sensitivity, found: FoundErrors, labels: int) -> Floats:
    """The moves down and up if the errors that were found are shared by their items' other raters.

    Each rater's labels are drawn separately, so a re-check seldom corrects all of an item's. Under a rule that takes a
    vote, the one settled label is then outvoted by those that were not re-checked.
    """
    amount = found.weight * found.stands_for * found.unconfirmed
    moves = figure.moves(found.item, amount[:, None] * (one_hot(found.settled, labels) - one_hot(found.first, labels)))
    return np.array([moves.clip(max=0).sum(), moves.clip(min=0).sum()])


def _missing_variance(figure: Sensitivity, resampled: Sensitivity | None, found: FoundErrors, labels: int) -> float:
    """The part of the second phase's variance that a figure's own interval leaves out.

    That interval takes a corrected item for a heavy one that might not have been drawn. But its weight would then have
    stayed with the first label, which can move the figure much further.
    """
    first, settled = (_SMALL * found.weight[:, None] * one_hot(codes, labels) for codes in (found.first, found.settled))
    slope = figure.moves(found.item, settled - first) / _SMALL
    if resampled is None:
        return float(found.stands_for**2 @ slope**2)
    allowed = resampled.moves(found.item, settled) / _SMALL
    return max(float((found.stands_for * (found.stands_for - 1)) @ (slope**2 - allowed**2)), 0)
