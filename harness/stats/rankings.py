"""Ranks, and how two rankings of the same things compare, for many replicates at once.

Scores are things × replicates. Those within `tolerance` of each other are tied, and NaN ties with everything.
"""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from scipy import special

from harness.stats.arrays import Floats, Ints

_ALL_ORDERS_UP_TO = 6
_RANDOM_ORDERS = 200
_TOLERANCE = 1e-13
_PAIRS_A_CHUNK = 15
"""Few enough to stay in the cache, and for their signs to be summed in a byte."""


def rank_scores(masses: Floats) -> Floats:
    """Return the standardised mid-rank of each value, given the mass on each in rising order. NaN if one has it all."""
    shares = masses / masses.sum(axis=-1, keepdims=True)
    centred = shares.cumsum(axis=-1) - shares / 2 - 0.5
    variance = (shares * centred**2).sum(axis=-1, keepdims=True)
    scores: Floats = centred / np.sqrt(np.where(variance > 1e-14, variance, np.nan))
    return scores


def spearman(table: Floats) -> Floats:
    """Estimate Spearman's (1904) rank correlation from a contingency table, with mid-ranks for ties.

    The last two axes hold the mass on each pair of values, both in rising order.
    """
    rows, columns = rank_scores(table.sum(axis=-1)), rank_scores(table.sum(axis=-2))
    correlation: Floats = np.einsum("...ij,...i,...j->...", table, rows, columns) / table.sum(axis=(-2, -1))
    return correlation


def influence(first: Floats, second: Floats, correlation: float) -> Floats:
    """Return the influence function of the correlation of two standardised variables, at each pair of values.

    The formula is that of Devlin, Gnanadesikan and Kettenring (1975).
    """
    parts: Floats = first * second - correlation * (first**2 + second**2) / 2
    return parts


@dataclass(frozen=True)
class RankingComparison:
    """How two rankings of the same things differ, in each replicate."""

    tau: Floats
    """Kendall's τ-b in each replicate; NaN where one ranking ties everything."""
    _swapped: NDArray[np.uint8]
    """Things × things × replicates, packed as bits: whether the two rankings order that pair differently."""

    def any_swapped(self) -> float:
        """The share of replicates in which some pair is ordered differently."""
        return self._share(np.bitwise_or.reduce(self._swapped, axis=(0, 1)))

    def swapped(self, one: int, other: int) -> float:
        """The share of replicates in which these two things are ordered differently."""
        return self._share(self._swapped[one, other])

    def any_swapped_by_size(self, generator: np.random.Generator) -> dict[int, float]:
        """The mean of `any_swapped` over subsets of each size: all subsets of a few things, else random ones."""
        things = len(self._swapped)
        if things <= _ALL_ORDERS_UP_TO:
            orders = np.array(list(permutations(range(things))))
        else:
            orders = generator.permuted(np.tile(np.arange(things), (_RANDOM_ORDERS, 1)), axis=1)
        so_far, shares = np.zeros((len(orders), self._swapped.shape[2]), dtype=np.uint8), {}
        for last in range(1, things):
            so_far |= np.bitwise_or.reduce(self._swapped[orders[:, last, None], orders[:, :last]], axis=1)
            shares[last + 1] = self._share(so_far) / len(orders)
        return shares

    def _share(self, bits: NDArray[np.uint8]) -> float:
        return float(np.bitwise_count(bits).sum()) / len(self.tau)


def compare(first: Floats, second: Floats, tolerance: float = 0.0) -> RankingComparison:
    """Compare two rankings in each replicate: Kendall's (1945) τ-b, and which pairs they order differently."""
    things, replicates = first.shape
    swapped = np.zeros((things, things, -(-replicates // 8)), dtype=np.uint8)
    products = np.zeros((3, replicates), dtype=np.int32)
    for start in range(0, things, _PAIRS_A_CHUNK):
        for later in range(start + 1, things):
            earlier = slice(start, min(start + _PAIRS_A_CHUNK, later))
            one, other = (_order(scores[later], scores[earlier], tolerance) for scores in (first, second))
            products += [part.sum(axis=0, dtype=np.int8) for part in (one * other, one * one, other * other)]
            swapped[later, earlier] = swapped[earlier, later] = np.packbits(one != other, axis=1)
    untied = np.sqrt(products[1].astype(float) * products[2])
    return RankingComparison(products[0] / np.where(untied > 0, untied, np.nan), swapped)


def ranks(scores: Floats, tolerance: float = 0.0) -> Ints:
    """Rank the scores from 1 for the highest. Tied scores share the best of their ranks."""
    places, raised = np.ones(scores.shape, dtype=np.min_scalar_type(len(scores))), scores + tolerance
    for other in scores:
        places += (other > raised).view(np.uint8)
    return places.astype(int)


def chance_of_any_swap(things: int, span: float, shift: float) -> float:
    """Return the probability that noise changes the order of things that are evenly spaced over `span`.

    Each is moved by independent Gaussian noise with standard deviation `shift`. Neighbouring swaps share a noise term,
    so the probability of keeping the order is integrated numerically along the chain.
    """
    if shift == 0:
        return 0.0
    spacing = span / (things - 1) / shift
    edges = np.linspace(-8, 8, 3201)
    mass = in_order = np.diff(special.ndtr(edges))
    # On an even grid, the mass below each middle plus the spacing is read at the same distance from every edge.
    part, whole = math.modf(min(spacing / (edges[-1] - edges[0]) * len(mass) + 0.5, len(mass)))
    nearer, further, below = mass * (1 - part), mass * part, np.zeros(len(mass) + int(whole) + 1)
    kept, factor = float(mass.sum()), 0.0
    for left in reversed(range(things - 1)):
        in_order.cumsum(out=below[1 : len(edges)])
        below[len(edges) :] = below[len(mass)]
        in_order = nearer * below[int(whole) : -1] + further * below[int(whole) + 1 :]
        # Each further thing soon multiplies the chance by the same factor.
        total, before = float(in_order.sum()), factor
        factor = total / kept
        kept = total
        if abs(factor - before) * kept * left < _TOLERANCE:
            break
    return max(0.0, 1 - kept * factor**left)


def _order(one: Floats, others: Floats, tolerance: float) -> NDArray[np.int8]:
    """1 where `one` is above each of the others, -1 where it is below, and 0 for a tie."""
    return (others < one - tolerance).view(np.int8) - (others > one + tolerance).view(np.int8)
