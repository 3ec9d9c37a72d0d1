"""Weighted means under a stratified sample, with their cluster bootstrap."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from harness.stats.arrays import MISSING, Bools, Floats, Ints, Numbers
from harness.stats.statistic import SHARE, Span, Statistic
from harness.stats.weights import ClusterWeights

_COLUMNS_A_PRODUCT, _COLUMNS_REMEMBERED = 512, 1024
_SPARSE_ONE_IN = 40
"""A column with fewer entries than one in this many cells, as one model of hundreds has, is treated as sparse."""


@dataclass(eq=False)
class _Column:
    """One quantity's bootstrap totals. Statistics hold their own, so replicates take room only while figures do."""

    sums: Floats | None = None
    """Strata × replicates, once the product is made."""


@dataclass(frozen=True, eq=False)
class _Base:
    """What ratios with one denominator share."""

    weights: Floats
    scored: _Column
    below: _Column
    total: float
    n: int
    clusters: int
    typical: Floats
    """For each stratum, what an item adds to the denominator. A pseudo-item counts as much."""


@dataclass(frozen=True)
class Replicated:
    """Several values at once: `estimate` has one entry for each, and `draws` a row of them for each replicate."""

    estimate: Floats
    draws: Floats

    def statistic(self, index: int, n: int, clusters: int, span: Span) -> Statistic:
        return Statistic(float(self.estimate[index]), lambda: self.draws[:, index], n, clusters, span)


@dataclass(frozen=True, eq=False)
class PostStrata:
    """Groups of items whose shares of the population are known from outside the sample."""

    group: Ints
    """Of each item; `MISSING` for one that is in none."""
    factors: Floats
    """Groups × replicates: the replicates of a group's share, over its estimate."""


class Estimator:
    """Estimates for the whole of the strata from the items that were `scored`.

    A scored item weighs its stratum's size over the number scored in it. In each replicate, the scored items
    of a stratum are scaled to that stratum's reweighted mass. A stratum with no scored item drops out.
    With a single stratum, these are plain means. Every array has an entry for each item.

    With `item_weights`, such as inverse inclusion probabilities, sizes and numbers are sums of those weights.
    With `post_strata`, a group's total weight varies as its share does, and not as the number of its items.
    """

    def __init__(
        self,
        weights: ClusterWeights,
        strata: Ints,
        item_weights: Floats | None = None,
        post_strata: PostStrata | None = None,
    ) -> None:
        self._item_weights = np.ones(len(strata)) if item_weights is None else item_weights
        self._equal = bool((self._item_weights == 1).all())
        self._weights, self._inside = weights, (strata != MISSING) & (self._item_weights > 0)
        self._post_strata = post_strata
        if post_strata:
            strata = strata * (len(post_strata.factors) + 1) + post_strata.group - MISSING
        present, first, inverse = np.unique(strata[self._inside], return_index=True, return_inverse=True)
        self._first_items = np.flatnonzero(self._inside)[first]
        # Items outside the strata go to one extra stratum and one extra cell, which no product reads.
        self._strata = np.full(len(strata), len(present))
        self._strata[self._inside] = inverse
        self._sizes = np.bincount(self._strata, self._item_weights, minlength=len(present) + 1)[:-1]
        cells, self._cell = np.unique(self._strata * weights.count + weights.clusters, return_inverse=True)
        self._cell_cluster = cells % max(weights.count, 1)
        self._bounds = np.searchsorted(cells, np.arange(len(present) + 1) * weights.count)
        self._pending: dict[_Column, Floats] = {}
        self._recent: dict[bytes, _Column] = {}
        self._masses = self._column(self._inside)
        self._of_scored = lru_cache(maxsize=16)(self._weigh)
        self._base = lru_cache(maxsize=32)(self._base_of)
        self._lower = lru_cache(maxsize=32)(self._lower_of)
        self._scale = lru_cache(maxsize=16)(self._scale_of)

    def weights(self, scored: Bools) -> Floats:
        """Each item's weight in the estimate: 0 unless scored."""
        return self._of_scored(np.packbits(scored).tobytes())[0]

    def _weigh(self, packed: bytes) -> tuple[Floats, _Column]:
        """The weights of a set of scored items, and its column. Many figures in a row share one set."""
        scored = np.unpackbits(np.frombuffer(packed, np.uint8), count=len(self._strata)) & self._inside
        own = scored * self._item_weights
        counts = np.bincount(self._strata, own, minlength=len(self._sizes) + 1)[:-1]
        weights = np.append(self._sizes / np.where(counts > 0, counts, 1), 0.0)[self._strata] * own
        weights.flags.writeable = False
        return weights, self._masses if (counts == self._sizes).all() else self._column(scored)

    def clusters(self, items: Bools) -> int:
        """How many clusters these items lie in."""
        return int(np.count_nonzero(np.bincount(self._weights.clusters, items & self._inside)))

    def mean(self, values: Numbers, scored: Bools, where: Bools | None = None, span: Span = SHARE) -> Statistic:
        """The mean over the items `where` something holds. That is a finding about them, not a way of
        sampling, so it leaves their weights alone."""
        where = scored if where is None else where
        return self.ratio(np.where(where, values, 0), where, scored, span)

    def ratio(self, numerator: Numbers, denominator: Numbers, scored: Bools, span: Span = SHARE) -> Statistic:
        """One weighted total over another. `n` counts the denominator, rounded up within each item."""
        scored = scored & self._inside
        above, below = np.where(scored, numerator, 0.0), np.where(scored, denominator, 0.0)
        if (base := self._base(np.packbits(scored).tobytes(), np.asarray(below, float).tobytes())) is None:
            return Statistic(np.nan, lambda: np.full(self._weights.replicates, np.nan), 0, 0, span)
        if span == SHARE and not base.typical.all():
            # A stratum whose sample missed a rare label still has items with it, of which nothing is known.
            unseen = self._typical(np.nan_to_num(np.asarray(denominator, float)) * self._inside)
            base = replace(base, typical=np.where(base.typical > 0, base.typical, unseen))
        draws = partial(self._draws, self._column(above), base)
        padded = partial(draws, padded=True) if span == SHARE else None
        if span[0] == -span[1]:
            padded = partial(self._either_way, draws, base, self._typical(above, power=2))
        return Statistic(float(base.weights @ above) / base.total, draws, base.n, base.clusters, span, padded)

    def _draws(self, above: _Column, base: _Base, padded: bool = False) -> Floats:
        upper, (hits, lower) = self._total(self._sum(above), base), self._lower(base, padded)
        ratios: Floats = (upper + hits if padded else upper) / lower
        return ratios

    def _either_way(self, draws: Callable[[], Floats], base: _Base, typical: Floats) -> Floats:
        """The replicates of a signed ratio, with half a pseudo-item of each sign added to each stratum.

        It is as large as the stratum's `typical` item that is not zero. A stratum with no such item gets none: where
        the pools agree, there can be no lean.
        """
        added = self._total(typical[:, None] * (self._halves[0] - self._halves[1]), base)
        padded: Floats = draws() + added / self._lower(base, False)[1]
        return padded

    def _lower_of(self, base: _Base, padded: bool) -> tuple[Floats | float, Floats]:
        """What the pseudo-items add to the numerator, and the denominator."""
        lower = self._total(self._sum(base.below), base)
        if not padded:
            return 0, lower
        hits, misses = (self._total(base.typical[:, None] * half, base) for half in self._halves)
        return hits, lower + hits + misses

    def _total(self, by_stratum: Floats, base: _Base) -> Floats:
        """The replicates of a total over all strata, each scaled from its scored items to its mass."""
        whole = base.scored is self._masses and self._post_strata is None
        first, *others = by_stratum if whole else by_stratum * self._scale(base.scored)
        total: Floats = sum(others, first.astype(float))
        return total

    def _base_of(self, packed: bytes, denominator: bytes) -> _Base | None:
        """What ratios with this denominator share, or None if it is zero. The arguments are bytes so as to be
        cached."""
        below = np.frombuffer(denominator)
        weights, scored = self._of_scored(packed)
        if not (total := float(weights @ below)) > 0:
            return None
        n = int(np.ceil(below - 1e-9).sum())
        return _Base(weights, scored, self._column(below), total, n, self.clusters(below > 0), self._typical(below))

    def _typical(self, values: Floats, power: int = 1) -> Floats:
        """In each stratum, the mean (or root mean square) of those that are not zero, times such an item's weight."""

        def mean(above: Numbers, below: Numbers) -> Floats:
            upper, lower = (np.bincount(self._strata, part, len(self._sizes) + 1)[:-1] for part in (above, below))
            return upper / np.where(lower > 0, lower, 1)

        typical = mean(values**power, values != 0) ** (1 / power)
        if self._equal:
            return typical
        weights = self._item_weights * (values != 0)
        return typical * mean(weights**2, weights)

    @cached_property
    def _halves(self) -> Floats:
        """The random weights of half a pseudo-item (Jeffreys's prior): two outcomes × strata × replicates."""
        return np.random.default_rng(0).gamma(0.5, size=(2, len(self._sizes), self._weights.replicates))

    def through(
        self, function: Callable[[Floats], Floats], matrix: "sparse.sparray | Numbers", scored: Bools, stride: int = 1
    ) -> Replicated:
        """Pass the weighted column totals of `matrix` (items × k, dense or sparse) through a function.

        It maps replicates × k to replicates × m, and is given the replicates a chunk at a time. With a `stride`, it is
        given one replicate in that many.
        """
        scored = scored & self._inside
        entries = sparse.coo_array(matrix)  # type: ignore[arg-type]
        kept = scored[entries.row]
        item, column, value = entries.row[kept], entries.col[kept], entries.data[kept].astype(float)
        k, strata = entries.shape[1], len(self._sizes)
        place = (self._strata[item] * k + column, self._weights.clusters[item])
        # By column and in the weights' own precision, the product is several times faster.
        weighed = (value * self._item_weights[item]).astype(np.float32)
        by_cluster = sparse.csc_array((weighed, place), shape=(strata * k, self._weights.count))
        scale = self._scale(self._of_scored(np.packbits(scored).tobytes())[1])
        scales = self._weights.in_chunks(scale, stride)
        draws = []
        with np.errstate(divide="ignore", invalid="ignore"):
            observed = np.bincount(column, value * self.weights(scored)[item], minlength=k).astype(float)
            estimate = function(observed[None])[0]
            for chunk, own_scale in zip(self._weights.totals(by_cluster, stride), scales, strict=True):
                totals = chunk.astype(float).reshape(strata, k, chunk.shape[1])
                draws.append(function(np.einsum("skb,sb->bk", totals, own_scale)))
        return Replicated(estimate, np.concatenate(draws))

    def _scale_of(self, scored: _Column) -> Floats:
        """Strata × replicates: the factor that takes a stratum's scored items to its whole mass."""
        mass = self._sum(scored)
        scale: Floats = self._sum(self._masses) / np.where(mass > 0, mass, np.inf)
        return scale * self._to_shares(self._post_strata) if self._post_strata else scale

    def _to_shares(self, post_strata: PostStrata) -> Floats:
        """Strata × replicates: what brings each group's reweighted mass to its replicated share."""
        group, masses = post_strata.group[self._first_items], self._sum(self._masses)
        factors = np.ones(masses.shape)
        for index in np.unique(group[group != MISSING]):
            own = group == index
            factors[own] = self._sizes[own].sum() * post_strata.factors[index] / masses[own].sum(axis=0)
        return factors

    def _column(self, values: Numbers) -> _Column:
        """Queue the values' sums by cell for the next product. A column equal to a recent one is not computed again."""
        values = values if self._equal else values * self._item_weights
        by_cell = np.bincount(self._cell, values)[: self._bounds[-1]].astype(np.float32)
        key = hashlib.sha1(by_cell.data, usedforsecurity=False).digest()
        if (column := self._recent.pop(key, None)) is None:
            self._pending[column := _Column()] = by_cell
            if len(self._pending) >= _COLUMNS_A_PRODUCT:
                self._multiply()
            if len(self._recent) >= _COLUMNS_REMEMBERED:
                del self._recent[next(iter(self._recent))]
        self._recent[key] = column
        return column

    def _sum(self, column: _Column) -> Floats:
        if column.sums is None:
            self._multiply()
        assert column.sums is not None
        return column.sums

    def _multiply(self) -> None:
        """Computes the replicates of all the queued columns in one matrix product."""
        columns = np.stack(list(self._pending.values()))
        sums = np.empty((len(columns), len(self._sizes), self._weights.replicates), dtype=np.float32)
        dense = np.count_nonzero(columns, axis=1) >= columns.shape[1] // _SPARSE_ONE_IN
        if not dense.all():
            totals = np.hstack(list(self._weights.totals(self._by_cluster(columns[~dense]))))
            sums[~dense] = totals.reshape(-1, *sums.shape[1:])
        if dense.any():
            sums[dense] = self._dense_sums(columns[dense])
        for column, by_stratum in zip(self._pending, sums, strict=True):
            column.sums = by_stratum.copy()  # A view would keep the whole product alive.
        self._pending = {}

    def _dense_sums(self, columns: Floats) -> Floats:
        """Columns × strata × replicates: the weighted totals of columns × cells."""
        sums = np.empty((len(columns), len(self._sizes), self._weights.replicates), dtype=np.float32)
        if self._weights.patterns is not None:
            by_pattern = self._weights.totals_by_pattern(self._by_cluster(columns))
            if by_pattern is not None:
                return by_pattern.reshape(sums.shape)
        start = 0
        for chunk in self._weights.chunks():
            stop = start + chunk.shape[1]
            for stratum, cells in enumerate(map(slice, self._bounds[:-1], self._bounds[1:])):
                rows = self._cell_cluster[cells]
                own = chunk if len(rows) == len(chunk) else chunk[rows]
                np.matmul(columns[:, cells], own, out=sums[:, stratum, start:stop])
            start = stop
        return sums

    def _by_cluster(self, columns: Floats) -> "sparse.csc_array[Any]":
        """Rearrange columns × cells as a matrix with a row for each column in each stratum, and clusters across."""
        (column, cell), strata = np.divmod(np.flatnonzero(columns != 0), columns.shape[1]), len(self._sizes)
        place = (column * strata + self._bounds.searchsorted(cell, "right") - 1, self._cell_cluster[cell])
        return sparse.csc_array((columns[column, cell], place), shape=(len(columns) * strata, self._weights.count))
