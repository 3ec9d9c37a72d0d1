"""The permutation distribution of counts, when each unit's values are split again into two groups of the same sizes.

It is the multivariate hypergeometric distribution, and independent between units. A permutation here is one such split,
known by how many of each label it puts into the first group.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from harness.stats.arrays import Bools, Floats, Ints

_MOST_LISTED = 256
_SAMPLED = 128
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(64)


@dataclass(frozen=True)
class Permutations:
    """The possible permutations of every unit, with their probabilities.

    Units with the same counts and group sizes have one pattern, and share its permutations. The arrays other than
    `unit_pattern` have an entry for each permutation, and are sorted by pattern.
    """

    unit_pattern: Ints
    pattern: Ints
    probability: Floats
    first: Ints
    """Permutations × labels: the counts in the first group."""
    second: Ints

    @cached_property
    def _starts(self) -> Ints:
        return np.searchsorted(self.pattern, np.arange(self.pattern[-1] + 2))

    def expected(self, values: Floats) -> Floats:
        """Return each unit's expected value under permutation, given a value for each permutation."""
        return np.bincount(self.pattern, self.probability * values)[self.unit_pattern].astype(float)

    def expected_ratio(self, values: Floats, counted: Bools, units: Bools) -> float:
        """Return the expected mean of `values` over those `units` whose permutation is `counted`, given that any is.

        It needs no sampling: 1 / n is the integral of tⁿ⁻¹ over [0, 1], and the units are permuted independently.
        """
        patterns = np.flatnonzero(copies := np.bincount(self.unit_pattern[units]))
        value, probability = (
            np.bincount(self.pattern, self.probability * each)[patterns] for each in (values * counted, counted)
        )
        copies = copies[patterns]
        if not copies @ probability > 0:
            return np.nan
        # Beyond this reach, the integrand is below e⁻⁴⁰.
        upper_limit = min(1.0, 40 / float(copies @ probability))
        factors = 1 - np.outer(upper_limit * (_NODES + 1) / 2, probability)
        integrand = np.exp(np.log(factors) @ copies) * ((value / factors) @ copies)
        return float(upper_limit / 2 * _NODE_WEIGHTS @ integrand / (1 - np.prod((1 - probability) ** copies)))

    def draw(self, n_resamples: int, generator: np.random.Generator) -> Ints:
        """Draw a random permutation of each unit, `n_resamples` times. The result is units × resamples, of indices."""
        edges = np.cumsum(self.probability)
        points = self.unit_pattern[:, None] + generator.random((len(self.unit_pattern), n_resamples))
        least, most = self._starts[self.unit_pattern, None], self._starts[self.unit_pattern + 1, None] - 1
        drawn: Ints = np.clip(np.searchsorted(edges, points), least, most)
        return drawn

    @cached_property
    def by_position(self) -> Ints:
        """Positions × patterns: each pattern's permutations in order. A pattern with fewer than the others repeats its
        last.
        """
        positions = np.arange(np.diff(self._starts).max())[:, None]
        return np.minimum(self._starts[:-1] + positions, self._starts[1:] - 1)

    def draw_cumulative(self, n_resamples: int, generator: np.random.Generator) -> Iterator[Bools]:
        """Make the same draws as `draw`. For each row of `by_position` but the first, yield whether a draw is at or
        past it.
        """
        points, edges = (
            generator.random((len(self.unit_pattern), n_resamples)),
            np.cumsum(self.probability) - self.pattern,
        )
        return (points > edges[position[self.unit_pattern], None] for position in self.by_position[:-1])

    def totals(self, values: Floats, n_resamples: int, generator: np.random.Generator) -> Floats:
        """Draw from the permutation distribution of a sum over the units, given a value for each permutation."""
        totals = np.zeros(n_resamples)
        for units, rows in zip(np.bincount(self.unit_pattern), map(slice, self._starts, self._starts[1:]), strict=True):
            probability = self.probability[rows]
            if units > len(probability):
                totals += generator.multinomial(units, probability, n_resamples) @ values[rows]
            else:
                totals += generator.choice(values[rows], (units, n_resamples), p=probability).sum(axis=0)
        return totals


def permutations_of(
    pooled: Floats, first_size: Floats, generator: np.random.Generator, mirrored: Bools | None = None
) -> Permutations:
    """Build the permutation distribution of each unit.

    `pooled` is units × labels, and `first_size` the size of each unit's first group. A pattern with few permutations
    has them all enumerated, and so is exact. Any other unit is a pattern of its own, with a random sample of them.
    `mirrored` units are split from the last label down, so that reversing a unit's labels reverses its draws.
    """
    mirrored = np.zeros(len(first_size), dtype=bool) if mirrored is None else mirrored
    pooled = np.where(mirrored[:, None], pooled[:, ::-1], pooled)
    alone = np.where(_most_permutations(pooled, first_size) > _MOST_LISTED, np.arange(1, len(first_size) + 1), 0)
    keys = np.column_stack([alone, mirrored, first_size, pooled]).astype(np.int32)
    order = np.lexsort(keys.T[::-1])  # `np.unique` of rows is several times slower.
    new = np.append(True, np.diff(keys[order], axis=0).any(axis=1))
    patterns, unit_pattern = keys[order[new]], (new.cumsum() - 1)[np.argsort(order)]
    listed = int((patterns[:, 0] == 0).sum())
    first_sizes, counts = patterns[:, 2], patterns[:, 3:]
    pattern, first, probability = _enumerate(counts[:listed], first_sizes[:listed])
    sampled = np.repeat(np.arange(listed, len(patterns)), _SAMPLED)
    pattern, probability = np.append(pattern, sampled), np.append(probability, np.ones(len(sampled)))
    first = np.concatenate([first, _sample(counts[sampled], first_sizes[sampled], generator)])
    second, back = counts[pattern] - first, patterns[pattern, 1] == 1
    first[back], second[back] = first[back, ::-1], second[back, ::-1]
    return Permutations(unit_pattern, pattern, probability / np.bincount(pattern, probability)[pattern], first, second)


def _most_permutations(pooled: Floats, first_size: Floats) -> Floats:
    """Return an upper bound on the number of each unit's distinct permutations."""
    values, labels = pooled.sum(axis=1), np.count_nonzero(pooled, axis=1)
    by_group_size = special.comb(np.minimum(first_size, values - first_size) + labels - 1, labels - 1)
    by_label = (pooled + 1).prod(axis=1) / (pooled.max(axis=1) + 1)
    most: Floats = np.min([by_group_size, by_label, special.comb(values, first_size)], axis=0)
    return most


def _enumerate(counts: Ints, first_sizes: Ints) -> tuple[Ints, Ints, Floats]:
    """List every permutation's pattern, first-group counts and probability, the last up to a factor for each
    pattern."""
    pattern, first, log_ways = np.arange(len(counts)), np.zeros_like(counts), np.zeros(len(counts))
    later, wanted = counts.sum(axis=1), first_sizes
    for label, available in enumerate(counts.T):
        later = later - available
        least = np.maximum(0, wanted - later[pattern])
        options = np.minimum(wanted, available[pattern]) - least + 1
        parent = np.repeat(np.arange(len(pattern)), options)
        taken = least[parent] + np.arange(len(parent)) - (options.cumsum() - options)[parent]
        pattern, first, wanted = pattern[parent], first[parent], wanted[parent] - taken
        first[:, label] = taken
        log_ways = log_ways[parent] - special.gammaln(taken + 1) - special.gammaln(available[pattern] - taken + 1)
    peak = np.maximum.reduceat(log_ways, np.searchsorted(pattern, np.arange(len(counts))))
    return pattern, first, np.exp(log_ways - peak[pattern])


def _sample(counts: Ints, first_sizes: Ints, generator: np.random.Generator) -> Ints:
    """Draw first-group counts from the multivariate hypergeometric distribution, a label at a time."""
    first, later = np.zeros_like(counts), counts.sum(axis=1)
    for label, available in enumerate(counts.T):
        later = later - available
        first[:, label] = generator.hypergeometric(available, later, first_sizes)
        first_sizes = first_sizes - first[:, label]
    return first
