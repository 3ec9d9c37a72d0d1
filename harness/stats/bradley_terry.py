"""The Bradley–Terry model of paired comparisons (Bradley and Terry, 1952), fitted to many replicates at once."""

from typing import Literal

import numpy as np
from scipy import sparse

from harness.stats.arrays import Bools, Floats, Ints

_MOST_STEPS = 100
_LONGEST_STEP = 1.0
# Newton's method squares the error, so after a step this short the next would not show in six decimals.
_TOLERANCE = 1e-3
_CHEAP_STEPS, _FURTHEST_GUESS = 4, 3.0
_CELLS_A_CHUNK = 1_000_000
_FEW_PLAYERS = 12
"""Up to here, eliminating in all replicates at once is faster than calling LAPACK for each."""


def strong_components(sources: Ints, targets: Ints, players: int) -> Ints:
    """Name each player's strongly connected component, in the graph of these edges, by its first player.

    Warshall's (1962) algorithm is quick for a few hundred players, and SciPy's would import all its linear algebra.
    """
    reaches = np.eye(players, dtype=bool)
    reaches[sources, targets] = True
    for player in range(players):
        reaches[reaches[:, player]] |= reaches[player]
    first: Ints = (reaches & reaches.T).argmax(axis=1)
    return first


def comparable(first: Ints, second: Ints, credit: Floats, players: int) -> Bools:
    """Return the largest set of players whose strengths have a finite maximum-likelihood estimate.

    It is the largest strongly connected component of the graph of who took credit from whom (Ford, 1957). `credit` is
    the share of each game that went to `first`.
    """
    winner = np.concatenate([first[credit > 0], second[credit < 1]])
    loser = np.concatenate([second[credit > 0], first[credit < 1]])
    component = strong_components(winner, loser, players)
    inside: Bools = component == component[np.bincount(component)[component].argmax()]
    return inside


def strengths(first: Ints, second: Ints, wins: Floats, games: Floats, start: Floats) -> Floats:
    """Estimate Bradley–Terry strengths by maximum likelihood: replicates × players, in log odds that sum to zero.

    `first` and `second` list distinct pairs of `comparable` players. `wins` (of the first) and `games` are replicates ×
    pairs. `start` is a guess for each player that sums to zero.
    """
    step = max(1, _CELLS_A_CHUNK // len(start) ** 2)
    chunks = (slice(row, row + step) for row in range(0, len(wins), step))
    return np.concatenate([_newton(first, second, wins[rows], games[rows], start) for rows in chunks])


def _newton(first: Ints, second: Ints, wins: Floats, games: Floats, start: Floats) -> Floats:
    """Maximise the likelihood by Newton's method, or give NaN. Inside this function, replicates are the last axis."""
    players, wins, games = np.arange(len(start)), wins.T, games.T
    ends = np.column_stack([first, second]).ravel()
    signs = sparse.csr_array(
        (np.tile([1.0, -1.0], len(first)), ends, np.arange(0, len(ends) + 1, 2)), (len(first), len(start))
    )
    plays = abs(signs).T
    layout: Literal["C", "F"] = "F" if len(start) > _FEW_PLAYERS else "C"  # LAPACK reads one matrix at a time.
    fitted, moving = np.tile(start[:, None], wins.shape[1]), np.arange(wins.shape[1])
    if len(start) > _FEW_PLAYERS:
        fitted = _nearer(first, second, wins, games, fitted)
    for _ in range(_MOST_STEPS):
        odds = np.exp(fitted.take(moving, axis=1))
        probability = odds.take(first, axis=0) / (plays.T @ odds)
        expected = games.take(moving, axis=1) * probability
        variances = expected * (1 - probability)
        # Adding 1 to every entry pins the sum of the strengths, which the games leave free.
        information = np.ones((len(start), len(start), len(moving)), order=layout)
        information[first, second] = information[second, first] = 1 - variances
        information[players, players] += plays @ variances
        step = _solve(information, signs.T @ (wins.take(moving, axis=1) - expected))
        length = np.abs(step).max(axis=0)
        fitted[:, moving] += step / np.maximum(1, length / _LONGEST_STEP)
        moving = moving[length > _TOLERANCE]
        if not len(moving):
            break
    fitted[:, moving] = np.nan
    return fitted.T


def _nearer(first: Ints, second: Ints, wins: Floats, games: Floats, start: Floats) -> Floats:
    """Improve a guess by Newman's (2023) iteration, whose steps are far cheaper than Newton's with many players."""
    ones, pairs, shape = np.ones(len(first), np.float32), np.arange(len(first) + 1), (len(start), len(first))
    as_first, as_second = (sparse.csc_array((ones, side, pairs), shape) for side in (first, second))
    won, lost = (np.ascontiguousarray(part, np.float32) for part in (wins, games - wins))
    with np.errstate(all="ignore"):
        odds = np.exp(start, dtype=np.float32)
        for _ in range(_CHEAP_STEPS):
            of_first, of_second = odds.take(first, axis=0), odds.take(second, axis=0)
            both = of_first + of_second
            up, down = won / both, lost / both
            odds = (as_first @ (up * of_second) + as_second @ (down * of_first)) / (as_first @ down + as_second @ up)
        guess = np.log(odds, dtype=float)
        guess -= guess.mean(axis=0)
    # Where few pairs met, the iteration can swing, and Newton's method does better alone.
    return np.where(np.abs(guess - start).max(axis=0) < _FURTHEST_GUESS, guess, start)


def _solve(matrices: Floats, values: Floats) -> Floats:
    """Solve positive definite systems, one for each entry of the last axis. Both arguments are overwritten."""
    if len(values) > _FEW_PLAYERS:
        return np.linalg.solve(matrices.T, values.T[..., None])[..., 0].T
    for row in range(len(values) - 1):
        factors = matrices[row, row + 1 :] / matrices[row, row]
        matrices[row + 1 :, row + 1 :] -= factors[:, None] * matrices[row, row + 1 :]
        values[row + 1 :] -= factors * values[row]
    for row in reversed(range(len(values))):
        values[row] /= matrices[row, row]
        values[:row] -= matrices[:row, row] * values[row]
    return values
