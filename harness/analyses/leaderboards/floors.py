"""How alike two pools' boards would be if the pool names meant nothing."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from harness.analyses.leaderboards.board import Entrants, rounded
from harness.analyses.pools.shuffles import Shuffles
from harness.stats.arrays import MISSING, Floats, Ints
from harness.stats.rankings import compare, ranks

_LEAST_SHUFFLES, _MOST_SHUFFLES = 200, 2000
_DEALS_IN_ALL, _DEALS_A_CHUNK = 1_600_000, 400_000
_DENSE = 4
"""The most cells for each item at which a dense table of deals is faster than a sparse one."""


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

    def earned(one: Floats, other: Floats) -> Floats:
        return np.stack([one @ credit, other @ credit, one.any(axis=1)])

    values = np.array([shuffles.measure(rule, earned) for rule in rules])
    of_sides = [values, np.concatenate([values[:, 2:] - values[:, :2], values[:, 2:]], axis=1)]
    count = int(np.clip(_DEALS_IN_ALL // len(shuffles.items), _LEAST_SHUFFLES, _MOST_SHUFFLES))
    step, chunks = max(1, _DEALS_A_CHUNK // len(shuffles.items)), []
    for start in range(0, count, step):
        dealt = shuffles.deals.draw(min(step, count - start), generator)
        dealt *= dealt.shape[1]
        dealt += np.arange(dealt.shape[1])
        chunks.append(reduce(np.add, map(partial(_totals, dealt, len(entrants.models)), sides, of_sides)))
    totals = np.concatenate(chunks, axis=-1).reshape(len(entrants.models), len(rules), 3, count).transpose(1, 2, 0, 3)
    scores = rounded(totals[:, :2] / np.where(totals[:, 2:] > 0, totals[:, 2:], np.nan))
    return {rule: _floor(*pair) for rule, pair in zip(rules, scores, strict=True)}


def _totals(dealt: Ints, models: int, side: Ints, values: Floats) -> Floats:
    """Values of each deal, summed over the items of each model: models × values × shuffles.

    `dealt` is items × shuffles, and holds places in a table of deals × shuffles.
    """
    shuffles, deals = dealt.shape[1], values.shape[-1]
    values, side = values.reshape(-1, deals), np.where(side == MISSING, models, side)[:, None]
    totals: Floats
    if models * deals <= _DENSE * len(dealt):
        times = np.bincount((side * deals * shuffles + dealt).ravel(), minlength=(models + 1) * deals * shuffles)
        totals = values @ times.reshape(-1, deals, shuffles).astype(float)
    else:
        places: Any = ((side * shuffles + np.arange(shuffles)).ravel(), dealt.ravel() // shuffles)
        few = sparse.coo_array((np.ones(dealt.size), places), ((models + 1) * shuffles, deals))
        totals = (few @ values.T).reshape(models + 1, shuffles, -1).transpose(0, 2, 1)
    return totals[:models]


def _floor(first: Floats, second: Floats) -> BoardFloor:
    tau = compare(first, second).tau
    ordered = np.isfinite(tau)
    if not ordered.any():
        return BoardFloor(np.nan, np.nan, tau[ordered])
    displaced = (ranks(first) != ranks(second)).sum(axis=0)
    return BoardFloor(float(tau[ordered].mean()), float(displaced[ordered].mean()), tau[ordered])
