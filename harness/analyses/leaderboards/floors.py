"""How alike two pools' boards would be if the pool names meant nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from harness.analyses.leaderboards.board import Entrants, rounded
from harness.analyses.pools.shuffles import Shuffles
from harness.stats.arrays import MISSING, Floats, Ints
from harness.stats.rankings import compare, ranks

_LEAST_SHUFFLES, _MOST_SHUFFLES = 200, 2000
_DEALS_IN_ALL, _DEALS_A_CHUNK = 1_600_000, 400_000


class BoardFloor(NamedTuple):
    tau: float
    models_displaced: float
    taus: Floats
    """Of the shuffles in which both boards had an order."""

    def p(self, tau: float) -> float | None:
        """The share of shuffles that leave the boards as unlike. Past the last of them, the normal tail takes over."""
        if not len(self.taus):
            return None
        normal = float(special.ndtr((tau - self.tau) / max(float(self.taus.std()), 1e-9)))
        as_unlike, finest = int((self.taus <= tau + 1e-9).sum()), 1 / (len(self.taus) + 1)
        return (as_unlike + 1) * finest if as_unlike else min(normal, finest)


def board_floors(
    entrants: Entrants, shuffles: Shuffles, rules: Sequence[str], generator: np.random.Generator
) -> dict[str, BoardFloor]:
    """The same shuffles serve every rule. A small corpus gets more of them, as its boards vary more."""
    sides, credit = entrants.sides[:, shuffles.items], entrants.credit[0]
    plays = [_membership(side, len(entrants.models)) for side in sides]
    values = {
        rule: shuffles.measure(rule, lambda one, other: np.stack([one @ credit, other @ credit, one.any(axis=1)]))
        for rule in rules
    }
    count = int(np.clip(_DEALS_IN_ALL // len(shuffles.items), _LEAST_SHUFFLES, _MOST_SHUFFLES))
    step = max(1, _DEALS_A_CHUNK // len(shuffles.items))
    scores: dict[str, list[Floats]] = {rule: [] for rule in rules}
    for start in range(0, count, step):
        dealt = shuffles.deals.draw(min(step, count - start), generator)
        for rule in rules:
            scores[rule].append(_scores(plays, [column.take(dealt) for column in values[rule]]))
    return {rule: _floor(*rounded(np.concatenate(scores[rule], axis=2))) for rule in rules}


def _membership(side: Ints, models: int) -> sparse.csc_array:
    item = np.flatnonzero(side != MISSING)
    return sparse.csc_array((np.ones(len(item)), (side[item], item)), shape=(models, len(side)))


def _scores(plays: list[sparse.csc_array], dealt: list[Floats]) -> Floats:
    """Pair × models × shuffles, from each pool's credit to the first side and whether the item counts."""
    totals = np.array([plays[0] @ column for column in dealt])
    for side_b in plays[1:]:
        against = np.array([side_b @ column for column in dealt])
        totals[:2] += against[2] - against[:2]
        totals[2] += against[2]
    scores: Floats = totals[:2] / np.where(totals[2] > 0, totals[2], np.nan)
    return scores


def _floor(first: Floats, second: Floats) -> BoardFloor:
    tau = compare(first, second).tau
    ordered = np.isfinite(tau)
    if not ordered.any():
        return BoardFloor(np.nan, np.nan, tau[ordered])
    displaced = (ranks(first) != ranks(second)).sum(axis=0)
    return BoardFloor(float(tau[ordered].mean()), float(displaced[ordered].mean()), tau[ordered])
