"""The figures of one board: scores, ranks and strengths."""

from collections.abc import Callable

import numpy as np
from scipy import sparse, special

from harness.analyses.figure import Figure, Measured, Outputs, Undefined
from harness.analyses.inference import ONE_CLUSTER
from harness.analyses.leaderboards.board import Leaderboard
from harness.analyses.rater_terms import rater_term, to_mean_credit
from harness.analyses.rows import Margins
from harness.analyses.selection.recheck_margins import recheck_margins
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import Bools, Floats, Ints
from harness.stats.bradley_terry import comparable, strengths
from harness.stats.estimator import Replicated
from harness.stats.rankings import ranks
from harness.stats.rater_variance import RaterVariance
from harness.stats.statistic import UNBOUNDED, Interval, Statistic, percentile_interval

MakeFigure = Callable[..., Figure]
_ABSENT = "no item of this model counts here"
_SMALL_BOARD = 20
_REPLICATES_FOR_LARGE = 500
_UNBOUNDED = Undefined("no finite strength: against the main group of models, it only won, only lost or never played")


def score_figures(
    board: Leaderboard,
    figure: MakeFigure,
    raters: Callable[[int], RaterVariance | Undefined] | None = None,
    note: str = "",
) -> Outputs:
    for model, (name, score) in enumerate(zip(board.entrants.models, board.scores, strict=True)):
        term = raters(model) if raters and board.present[model] else None
        yield figure(score, subject=name, raters=term, margins=board.margins[model], note=note, if_undefined=_ABSENT)


def score_raters(study: Study, board: Leaderboard, pool: str, rule: str, model: int) -> RaterVariance | Undefined:
    """Estimate the variance that rater effects add to one model's score."""
    return rater_term(study, {pool: to_mean_credit(study, pool, rule, *_credit_and_weights(study, board, model))})


def score_margins(study: Study, board: Leaderboard, pool: str, rule: str) -> list[Margins | None]:
    """Return each score's margins after a re-check. The errors that were not seen may all be those of one model."""
    models = range(len(board.scores))
    return [recheck_margins(study, pool, rule, *_credit_and_weights(study, board, model)) for model in models]


def _credit_and_weights(study: Study, board: Leaderboard, model: int) -> tuple[Floats, Floats]:
    entrants = board.entrants
    credit = entrants.credit.take(entrants.side_of(model), axis=0)
    return credit, (board.items & entrants.plays(model)) * study.sample.weight


def rank_figures(board: Leaderboard, figure: MakeFigure) -> Outputs:
    return (figure(rank, subject=model, note=note) for model, rank, note in _ranks(board))


@memoised
def _ranks(board: Leaderboard) -> list[tuple[str, Measured, str]]:
    """Return each model's name, its rank and a note."""
    found = []
    for group in board.groups:
        note = f"among the {len(group)} models that met each other" if len(board.groups) > 1 else ""
        observed, drawn = ranks(board.estimates[group]), ranks(board.draws[group], board.tolerance)
        middles = np.quantile(drawn, (0.025, 0.975), axis=1, method="inverted_cdf").T
        for model, own, middle in zip(group.tolist(), observed.tolist(), middles, strict=True):
            score = board.scores[model]
            interval = _rank_interval(board, model, group, middle, own)
            rank = Measured(own, score.n, interval or ONE_CLUSTER, score.clusters if interval else None)
            found.append((board.entrants.models[model], rank, note))
    return found


def strength_figures(study: Study, board: Leaderboard, figure: MakeFigure, pool: str = "", rule: str = "") -> Outputs:
    """Yield each model's strength. `pool` and `rule` are those of a board that rests on labels."""
    if study.scale.paired:
        values, note = board_strengths(board, study.weights.replicates)
        margins = _strength_margins(study, board, values, pool, rule) if any(board.margins) else board.margins
        for name, value, own, present in zip(board.entrants.models, values, margins, board.present, strict=True):
            value = value if present else Undefined(_ABSENT)
            yield figure(value, subject=name, variant="bradley_terry", margins=own, note=note)


def _strength_margins(
    study: Study, board: Leaderboard, values: list[Statistic | Undefined], pool: str, rule: str
) -> list[Margins | None]:
    """Return each strength's margins after a re-check.

    Its influence function is the inverse of the Fisher information, times an item's win minus its expected win.
    """
    strength = np.array([value.estimate if isinstance(value, Statistic) else np.nan for value in values])
    first, second = board.entrants.sides
    expected = special.expit(strength[first] - strength[second])
    weights = (board.items & np.isfinite(expected)) * study.sample.weight
    expected, information = np.nan_to_num(expected), np.zeros((len(values), len(values)))
    np.add.at(information, (first, second), -weights * expected * (1 - expected) / (weights.sum() or 1))
    information += information.T
    inverse = np.linalg.pinv(information - np.diag(information.sum(axis=1)), 1e-9, hermitian=True)
    surprise = board.entrants.credit[0] - expected[:, None]
    credits = ((own[first] - own[second])[:, None] * surprise for own in inverse)
    return [recheck_margins(study, pool, rule, credit, weights) for credit in credits]


def _rank_interval(board: Leaderboard, model: int, group: Ints, middle: Floats, observed: int) -> Interval | None:
    """Return the 95% bootstrap interval of a model's rank, given the ends of the `middle` 95% of its replicates.

    A model that only lost does so in every replicate, so its rank's interval follows that of its score.
    """
    draws = board.draws[model]
    scores = percentile_interval(board.scores[model], draws)
    if scores is None:
        return None
    ends = [observed, *middle]
    if np.ptp(draws) <= 2 * board.tolerance:
        others = board.estimates[group[group != model]]
        ends += [1 + (others > end).sum() for end in scores]
    return Interval(float(min(ends)), float(max(ends)))


@memoised
def board_strengths(board: Leaderboard, replicates: int) -> tuple[list[Statistic | Undefined], str]:
    """Return each model's Bradley–Terry strength, and a note for them all. A large board uses part of the
    replicates."""
    sides, size = board.entrants.sides, len(board.entrants.models)
    inside = comparable(sides[0, board.items], sides[1, board.items], board.earned[0, board.items], size)
    if inside.sum() < 2:
        return [_UNBOUNDED] * size, ""
    items = board.items & inside[sides].all(axis=0)
    stride = max(1, replicates // _REPLICATES_FOR_LARGE) if inside.sum() > _SMALL_BOARD else 1
    place = inside.cumsum() - 1
    fitted = _fit(board, items, place[sides], stride)
    values: list[Statistic | Undefined] = []
    for model in range(size):
        played = items & board.entrants.plays(model)
        strength = fitted.statistic(place[model], int(played.sum()), board.estimator.clusters(played), UNBOUNDED)
        values.append(strength if inside[model] else _UNBOUNDED)
    return values, f"interval from {len(fitted.draws)} replicates" if stride > 1 else ""


def _fit(board: Leaderboard, items: Bools, sides: Ints, stride: int) -> Replicated:
    item, players = np.flatnonzero(items), int(sides[:, items].max()) + 1
    low, high = np.sort(sides[:, item], axis=0)
    pairs, pair = np.unique(low * players + high, return_inverse=True)
    first, second = np.divmod(pairs, players)
    won = board.earned[board.entrants.mirrored[item] * 1, item]
    entries = (np.append(won, np.ones(len(item))), (np.tile(item, 2), np.append(pair, pair + len(pairs))))
    matrix = sparse.csr_array(entries, shape=(len(items), 2 * len(pairs)))

    def fit(totals: Floats, start: Floats) -> Floats:
        return strengths(first, second, totals[:, : len(pairs)], totals[:, len(pairs) :], start)

    start = fit((board.estimator.weights(board.scored) @ matrix)[None], np.zeros(players))[0]
    return board.estimator.through(lambda totals: fit(totals, start), matrix, board.scored, stride)
